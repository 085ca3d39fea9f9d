import math
import random

import pytest

from horsa.corpus.loading import read_corpus
from horsa.errors import InputError, collect_notices
from horsa.features.yngve.penn import read_trees
from horsa.features.yngve.trees import yngve_depths
from tests.features.helpers import columns, compute

TEXTS = ["Yes.", "Dogs bark.", "The cat sat.", "A bird sang loudly."]
SCORES = [0, 0.5, 1, 1.5]


def flat(*texts):
    """One tree a line, with all words as siblings, so that n words score (n - 1) / 2."""
    return "\n".join(
        "(S " + " ".join(f"(X {word})" for word in text.split()) + ")" for text in texts
    )


@pytest.fixture
def score(write):
    def score_with_trees(texts, trees, language="en"):
        feature, notices = compute("yngve", texts, language, trees=write(trees))
        return feature.values.tolist(), notices

    return score_with_trees


@pytest.mark.parametrize(
    ("text", "leaves", "words"),
    [
        ("Hansen (R., Idaho) left.", "Hansen -LRB- R. , Idaho -RRB- left .", 4),
        ("I don’t, and won't.", "I do n't , and wo n't .", 6),
        ("“Stop—now…” [sic]", "`` Stop -- now ... '' -lsb- sic -rsb-", 3),
        ("A well-known café", "a well - known cafe\u0301", 4),
        ("Add 1/2 cup", r"Add 1\/2 cup", 3),
        ("It was in the U.S.", "It was in the U.S. .", 5),
        ("Он ушёл.", "Он ушёл .", 2),
    ],
)
def test_a_parsers_tokens_are_matched_to_the_words(score, text, leaves, words):
    assert score([text], flat(leaves)) == ([(words - 1) / 2], [])


def test_trees_serve_in_any_language(score):
    assert score(["Hunden løb."], flat("Hunden løb ."), "da") == ([0.5], [])


def test_a_sentence_that_a_parser_split_pools_its_trees(score):
    trees = flat("Stop !", "Come back here .", "''", "Dogs bark")

    assert score(['Stop! Come back here."', "Dogs bark"], trees) == ([(0 + 2 + 1) / 4, 0.5], [])


@pytest.mark.parametrize("kept", [[0, 1], [2, 3], [0, 3]])
def test_the_corpus_may_be_a_part_of_the_trees(score, kept):
    found, notices = score([TEXTS[i] for i in kept], flat(*TEXTS))

    assert found == [SCORES[i] for i in kept]
    assert notices[0].startswith("2 tree(s) in")


@pytest.mark.parametrize("first", [0, 1, 2])
def test_swapped_trees_are_refused(score, first):
    texts = list(TEXTS)
    texts[first : first + 2] = texts[first + 1], texts[first]

    with pytest.raises(InputError, match=f"'s{first + 2}' comes after sentence 's{first + 1}'"):
        score(TEXTS, flat(*texts))


@pytest.mark.parametrize("missing", [0, 1, 2, 3])
def test_a_missing_tree_is_refused(score, missing):
    with pytest.raises(InputError, match=f"sentence 's{missing + 1}', '{TEXTS[missing]}'"):
        score(TEXTS, flat(*TEXTS[:missing], *TEXTS[missing + 1 :]))


def test_each_copy_of_a_sentence_needs_and_gets_its_own_tree(score):
    texts = ["a b c", "Yes.", "a b c"]

    assert score(texts, "(S a (X b c)) (S Yes) (S (X a b) c)")[0] == [2 / 3, 0, 1]
    with pytest.raises(InputError, match="'s1'"):
        score(texts, "(S Yes) (S a b c)")
    with pytest.raises(InputError, match="'s3'"):
        score(texts, "(S a b c) (S Yes)")


def test_a_typo_is_matched_with_a_notice(score):
    found, notices = score(["Yes.", "The sun peaked out."], flat("Yes", "The sun peeked out"))

    assert found == [0, 1.5]
    assert notices == [
        "1 sentence(s) were matched to trees that are spelt slightly differently: 's2'."
    ]


@pytest.mark.parametrize(
    "leaves",
    [
        "The old farmer walked to the market",
        "The old farmer walked up to a market",
        "The old farmer walked to market",
        "The old former talked to a marker",
    ],
)
def test_another_sentence_is_not_taken_for_a_typo(score, leaves):
    with pytest.raises(InputError, match="'s1'"):
        score(["The old farmer walked to a market."], flat(leaves))


def test_stimuli_that_differ_by_a_letter_are_never_confused(score):
    pair = ["The key to the cabinet was rusty", "The key to the cabinets was rusty"]

    for texts, trees in [(pair, pair[::-1]), (pair, pair[1:]), (pair, [pair[0]] * 2)]:
        with pytest.raises(InputError):
            score(texts, flat(*trees))


def test_a_failed_parse_or_a_sentence_without_words_is_undefined(score):
    found, notices = score(
        ["Dogs bark.", "Hard one.", "...", "Yes."], "(S Dogs bark) (()) (X ...) (S Yes)"
    )

    assert [math.isnan(value) for value in found] == [False, True, True, False]
    assert "undefined for 2 sentence(s)" in notices[0]


def test_no_shuffling_or_loss_of_trees_gives_a_sentence_anothers_score(score):
    rng = random.Random(3)
    texts = [" ".join([word] * n) for n, word in enumerate(["ab", "cd", "abc", "e", "xy"], start=1)]
    accepted = 0
    for _ in range(200):
        rows = sorted(rng.sample(range(5), rng.randint(1, 3)))
        trees = rng.sample(texts, rng.randint(1, 5))
        kept = [texts[row] for row in rows]
        if [text for text in trees if text in kept] == kept:
            assert score(kept, flat(*trees))[0] == [row / 2 for row in rows]
            accepted += 1
        else:
            with pytest.raises(InputError):
                score(kept, flat(*trees))
    assert accepted > 20


@pytest.mark.parametrize("name", ["all-parses.txt.penn", "all-parses-aligned.txt.penn"])
@pytest.mark.parametrize("first", [None, 100])
def test_natural_stories_as_it_lies(shared, name, first):
    folder = shared / "data" / "natural-stories"
    corpus = read_corpus(folder, first_sentences=first)
    trees = read_trees(folder / "all-parses.txt.penn")[:first]

    with collect_notices() as notices:
        found = columns(corpus, features="yngve", trees=folder / name, yngve="sum")["yngve"]

    assert found.values.tolist() == [sum(yngve_depths(tree, punctuation=False)) for tree in trees]
    assert len(found.values) == (first or 485)
    assert any("385 tree(s)" in notice for notice in notices) == (first is not None)
