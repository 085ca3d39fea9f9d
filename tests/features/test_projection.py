import random

import pytest

from horsa.features.yngve.dependencies import Token
from horsa.features.yngve.penn import parse_trees
from horsa.features.yngve.projection import project
from horsa.features.yngve.trees import yngve_depths


def tokens_of(parse):
    """Read word/tag/relation/head, where the head is named by its word."""
    rows = [item.split("/") for item in parse.split()]
    words = [row[0] for row in rows]
    return [Token(word, tag, relation, words.index(head)) for word, tag, relation, head in rows]


def depth_of_each_word(tree):
    words = [leaf.word for leaf in tree.leaves]
    return dict(zip(words, yngve_depths(tree, punctuation=True), strict=True))


@pytest.mark.parametrize(
    ("parse", "expected"),
    [
        (
            "The/DT/det/dog dog/NN/nsubj/saw saw/VBD/ROOT/saw a/DT/det/cat cat/NN/dobj/saw "
            "././punct/saw",
            "(S (NP The dog) (VP saw (NP a cat)) .)",
        ),
        (
            "It/PRP/nsubj/seen may/MD/aux/seen not/RB/neg/seen have/VB/aux/seen "
            "seen/VBN/ROOT/seen us/PRP/dobj/seen",
            "(S It (VP may not (VP have (VP seen us))))",
        ),
        (
            "Did/VBD/aux/go you/PRP/nsubj/go go/VB/ROOT/go home/RB/advmod/go",
            "(SQ Did you (VP go home))",
        ),
        (
            "the/DT/det/dog dog/NN/poss/bone 's/POS/case/dog bone/NN/ROOT/bone "
            "which/WDT/dobj/hid we/PRP/nsubj/hid hid/VBD/relcl/bone",
            "(NP (NP (NP the dog 's) bone) (SBAR which (S we hid)))",
        ),
        (
            "We/PRP/nsubj/came came/VBD/ROOT/came ,/,/punct/came saw/VBD/conj/came "
            "it/PRP/dobj/saw and/CC/cc/saw left/VBD/conj/saw ././punct/left",
            "(S We (VP came , (VP saw it) and left) .)",
        ),
        (
            "We/PRP/nsubj/ran ran/VBD/ROOT/ran and/CC/cc/ran she/PRP/nsubj/sang "
            "sang/VBD/conj/ran or/CC/cc/sang danced/VBD/conj/sang",
            "(S (S We ran) and (S she (VP sang or danced)))",
        ),
        (
            "If/IN/mark/rains it/PRP/nsubj/rains rains/VBZ/advcl/stay we/PRP/nsubj/stay "
            "can/MD/aux/stay stay/VB/ROOT/stay and/CC/cc/stay read/VB/conj/stay",
            "(S (SBAR If (S it rains)) we (VP can (VP stay and read)))",
        ),
        (
            "It/PRP/nsubj/rained rained/VBD/ccomp/went so/RB/advmod/went we/PRP/nsubj/went "
            "went/VBD/ROOT/went in/RB/advmod/went",
            "(S (S It rained) (S so we (VP went in)))",
        ),
        (
            "It/PRP/nsubj/rained rained/VBD/ccomp/said she/PRP/nsubj/said said/VBD/ROOT/said",
            "(S (S It rained) she said)",
        ),
        (
            "It/PRP/nsubj/rained rained/VBD/ccomp/said said/VBD/ROOT/said Ann/NNP/dobj/said",
            "(SINV (S It rained) said Ann)",
        ),
        (
            "But/CC/cc/trips no/DT/det/trips mystery/NN/compound/shopping "
            "shopping/NN/compound/trips trips/NNS/ROOT/trips today/NN/npadvmod/trips",
            "(FRAG But (NP (NP no mystery shopping trips) today))",
        ),
        (
            "It/PRP/nsubj/rained rained/VBD/ccomp/left ;/:/punct/left we/PRP/nsubj/left "
            "left/VBD/ROOT/left and/CC/cc/left they/PRP/nsubj/sat sat/VBD/conj/left",
            "(S (S It rained) ; (S (S we left) and (S they sat)))",
        ),
        (
            "We/PRP/nsubj/saw saw/VBD/ROOT/saw it/PRP/dobj/saw ;/:/punct/saw "
            "they/PRP/nsubj/hid hid/VBD/parataxis/saw",
            "(S (S We (VP saw it)) ; (S they hid))",
        ),
        (
            "Go/VB/ccomp/said \"/''/punct/said she/PRP/nsubj/said said/VBD/ROOT/said "
            "softly/RB/advmod/said",
            '(S Go " she (VP said softly))',
        ),
        (
            "We/PRP/nsubj/call call/VBP/ROOT/call it/PRP/dobj/call fog/NN/oprd/call "
            "here/RB/advmod/call",
            "(S We (VP call (S it fog) here))",
        ),
        (
            "It/PRP/nsubj/was was/VBD/ROOT/was only/RB/advmod/wall a/DT/det/wall "
            "wall/NN/attr/was of/IN/prep/wall ice/NN/pobj/of",
            "(S It (VP was only (NP (NP a wall) (PP of ice))))",
        ),
        # The parses from here on need repair.
        (
            "We/PRP/nsubj/ate ate/VBD/ROOT/ate figs/NNS/dobj/ate and/CC/cc/ate "
            "a/DT/det/pear pear/NN/conj/ate",
            "(S We (VP ate (NP figs and (NP a pear))))",
        ),
        (
            "We/PRP/nsubj/went went/VBD/ROOT/went by/IN/prep/went bus/NN/pobj/by or/CC/cc/went "
            "on/IN/conj/went foot/NN/pobj/on",
            "(S We (VP went (PP (PP by bus) or (PP on foot))))",
        ),
        (
            "We/PRP/nsubj/saw saw/VBD/ROOT/saw it/PRP/dobj/saw and/CC/cc/it "
            "they/PRP/nsubj/hid hid/VBD/parataxis/saw",
            "(S (S We (VP saw it)) and (S they hid))",
        ),
        (
            "We/PRP/nsubj/saw saw/VBD/ROOT/saw men/NNS/dobj/saw today/NN/npadvmod/saw "
            "who/WP/nsubj/sang sang/VBD/relcl/men",
            "(S We (VP saw men today (SBAR who sang)))",
        ),
    ],
)
def test_constructions_get_the_treebanks_structure(parse, expected):
    (gold,) = parse_trees(expected, "expected")

    assert depth_of_each_word(project(tokens_of(parse))) == depth_of_each_word(gold)


def test_any_forest_projects_to_a_tree_with_each_word_once():
    rng = random.Random(4)
    relations = ["nsubj", "aux", "conj", "conj", "cc", "punct", "punct", "mark", "ccomp", "det"]
    relations += ["cc", "dobj", "oprd", "attr", "advmod"]
    for _ in range(5000):
        order = rng.sample(range(size := rng.randint(0, 12)), size)
        heads = {place: rng.choice(order[: rank + 1]) for rank, place in enumerate(order)}
        tokens = [
            Token(str(place), rng.choice(["NN", "VBD", "WP"]), rng.choice(relations), heads[place])
            for place in range(size)
        ]

        tree = project(tokens)

        assert sorted(int(leaf.word) for leaf in tree.leaves) == list(range(size))
        assert all(parent < node for node, parent in enumerate(tree.parents))


def test_a_long_chain_needs_no_recursion():
    tokens = [Token("of", "IN", "prep", max(place - 1, 0)) for place in range(5000)]

    assert sorted(yngve_depths(project(tokens), punctuation=False)) == [0] + [1] * 4999
