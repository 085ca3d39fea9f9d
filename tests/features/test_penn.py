import random

import nltk
import pytest

from horsa.errors import InputError
from horsa.features.yngve.penn import MAX_TREE_DEPTH, parse_trees, read_trees
from horsa.features.yngve.trees import yngve_depths

DOG = "(ROOT (S (NP (DT The) (NN dog)) (VP (VBD saw) (NP (DT the) (NN cat))) (. .)))"


def depths(text, punctuation=False):
    (tree,) = parse_trees(text, "trees")
    return yngve_depths(tree, punctuation=punctuation)


def depths_by_definition(tree, dropped):
    """Count, for each kept word, the right siblings along its path that hold a kept word."""
    paths = [
        path for path in tree.treepositions("leaves") if tree[path[:-1]].label() not in dropped
    ]
    nodes = {path[:length] for path in paths for length in range(1, len(path) + 1)}
    return [
        sum(node[:-1] == path[: len(node) - 1] and node > path for node in nodes) for path in paths
    ]


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(["(NN dog)", "(VB run)", "(, ,)", "(-NONE- *T*-1)", "(-NONE- 0)"])
    children = [random_tree(rng, depth - 1) for _ in range(rng.randint(1, 4))]
    return "(X" + "".join(rng.choice([" ", "\n  ", "\t"]) + child for child in children) + ")"


def test_the_depths_of_a_simple_sentence():
    assert depths(DOG) == [2, 1, 1, 1, 0]
    assert depths(DOG, punctuation=True) == [3, 2, 2, 2, 1, 0]


@pytest.mark.parametrize("punctuation", [False, True])
def test_depths_equal_their_definition_on_random_trees(punctuation):
    rng = random.Random(1)
    dropped = {"-NONE-"} if punctuation else {"-NONE-", ","}
    for _ in range(200):
        text = random_tree(rng, 4)

        assert depths(text, punctuation) == depths_by_definition(
            nltk.Tree.fromstring(text), dropped
        )


def test_depths_equal_their_definition_on_natural_stories(shared):
    path = shared / "data" / "natural-stories" / "all-parses.txt.penn"
    gold = list(nltk.Tree.fromstring(f"(ALL {path.read_text()})"))
    for tree in gold:
        for comma in tree.subtrees(lambda node: list(node) == [","]):
            comma.set_label(",")  # six are tagged as conjunctions
    dropped = {"-NONE-", ",", ".", ":", "``", "''", "-LRB-", "-RRB-"}

    found = [yngve_depths(tree, punctuation=False) for tree in read_trees(path)]

    assert len(found) == 485
    assert found == [depths_by_definition(tree, dropped) for tree in gold]


@pytest.mark.parametrize(
    "text",
    [
        "( (S (NP (DT The) (NN dog)) (VP (VBD ran)) (. .)) )",
        "((S(NP(DT The)(NN dog))(VP(VBD ran))(. .)))",
        "(TOP\n (S\n  (NP (DT The)\n   (NN\ndog))\n\n  (VP (VBD ran))))\n",
        "# text = The dog (a pug) ran\n(S (NP The dog) (VP ran))",
        "(S (PUNCT «) (NP (DET The) (NOUN dog)) (VERB ran) (NN ”) ($. …))",
        "(S (NP (DT The) (NN dog) (SBAR (-NONE- 0) (S (-NONE- *T*-1)))) (VP (VBD ran)))",
    ],
)
def test_notation_does_not_change_depths(text):
    assert depths(text) == [2, 1, 0]


def test_signs_that_are_read_aloud_and_possessives_are_words():
    assert len(depths("(X ($ $) (CD 5) (NN %) (CC &) (NNS dogs) (POS ') ('' ') (: --))")) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{DOG}\n{DOG[:-1]}\n{DOG}", "line 2: the tree that starts here is unbalanced"),
        (f"{DOG}\n\n{DOG})\n{DOG}", "line 3: the tree that ends here is unbalanced"),
        (f"{DOG}\n(S (PUNCT () (NN a) (PUNCT )))", "line 2: .*-LRB-"),
        ("1\tThe\tthe\tDET\t_\t2\tdet", "line 1: '1' is outside any tree"),
        ("# nothing\n", "has no trees"),
        ("", "has no trees"),
    ],
)
def test_a_bad_tree_is_refused_with_its_line(write, text, message):
    with pytest.raises(InputError, match=rf"input\.txt.*{message}"):
        read_trees(write(text))


def test_a_tree_at_the_limit_of_depth_is_read_without_recursion():
    text = "(X " * MAX_TREE_DEPTH + "a) " * MAX_TREE_DEPTH

    assert depths(text) == list(reversed(range(MAX_TREE_DEPTH)))


@pytest.mark.parametrize("depth", [MAX_TREE_DEPTH + 1, 1_000_000])
def test_a_deeper_tree_is_refused(depth):
    with pytest.raises(InputError, match=r"line 2: .*deeper than the limit of 1,000"):
        parse_trees("\n" + "(X " * depth + "a" + ")" * depth, "trees")


def test_damaged_trees_are_refused_or_read_as_nltk_reads_them():
    rng = random.Random(2)
    compared = 0
    for _ in range(2000):
        text = list(random_tree(rng, 3))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(["(", ")", " ", "\n", "", "()", "é", "x"])
        try:
            trees = parse_trees("".join(text), "trees")
        except InputError:
            continue
        expected = nltk.Tree.fromstring(f"(ALL {''.join(text)})")
        assert [yngve_depths(tree, punctuation=True) for tree in trees] == [
            depths_by_definition(tree, {"-NONE-"}) for tree in expected
        ]
        compared += 1
    assert 100 < compared < 1900


@pytest.mark.parametrize("line", ["{} ($. .)", '($* ") {} ($. .) ($* -RRB-)'])
def test_punctuation_beside_the_root_belongs_to_its_lines_tree(line):
    line = line.format("(S (NP (ART Der) (NN Hund)) (VVFIN bellt))")
    trees = parse_trees(f"{line}\n{line}\n(S (X Ja)) (S (X Nein))", "trees")
    whole = depths(f"(ROOT {line})", punctuation=True)
    assert [yngve_depths(tree, punctuation=True) for tree in trees] == [whole, whole, [0], [0]]
    assert yngve_depths(trees[1], punctuation=False) == [2, 1, 0]
