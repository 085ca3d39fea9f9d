"""The built-in features with the word as the item."""

import numpy as np
import pytest
import wordfreq
from scipy.stats import spearmanr

from horsa.corpus.loading import read_corpus
from horsa.features.yngve.penn import parse_trees
from horsa.features.yngve.trees import yngve_depths
from tests.features.helpers import columns, compute, values

NAN = float("nan")
TREE = """(S (NP (DT The) (NN dog))
(VP (VBD did) (RB n't) (: --) (VP (VB pay) (NP ($ $) (CD 5)))) (. .))"""


def test_frequency_and_senses_are_each_words_own():
    texts = ["The bank,", "-- was"]
    the, bank, was = (wordfreq.zipf_frequency(word, "en") for word in ("the", "bank", "was"))

    senses, notices = compute("word_senses", texts, unit="word")

    np.testing.assert_array_equal(
        values("log_frequency", texts, unit="word"), [the, bank, NAN, was]
    )
    np.testing.assert_array_equal(senses.values, [0, 18, NAN, 14])
    assert (senses.provenance["unit"], senses.provenance["summary"]) == ("synsets", None)
    assert notices == ["word_senses is undefined for 1 word(s): 's2:1'."]


@pytest.mark.parametrize(
    ("text", "punctuation", "expected"),
    [
        ("The dog didn’t -- pay $5.", False, [2, 1, 1.5, NAN, 1, 0.5]),
        ("“The dog did n't pay $ 5 .", False, [2, 1, 2, 1, 1, 1, 0, NAN]),
        ("The dog didn't -- pay $5.", True, [3, 2, 3.5, NAN, 2, 1.5]),
        ("The dug didn't pay 5", False, [2, 1, 1.5, 1, 0]),
    ],
)
def test_a_word_gets_the_mean_depth_of_its_leaves(write, text, punctuation, expected):
    options = {"trees": write(TREE), "yngve_punctuation": punctuation, "yngve": "sum"}

    np.testing.assert_array_equal(values("yngve", [text], unit="word", **options), expected)


def test_a_sentences_score_is_over_leaves_not_words(write):
    assert values("yngve", ["The dog didn't pay $5."], trees=write(TREE)) == [8 / 7]


def test_words_that_the_parser_joins_share_a_depth(parser):
    assert values("yngve", ["The well- known dog barked."], unit="word") == [3, 2, 2, 1, 0]


@pytest.mark.slow
def test_depths_follow_the_alignment_that_natural_stories_publishes(shared):
    folder = shared / "data" / "natural-stories"
    text = (folder / "all-parses-aligned.txt.penn").read_text()
    expected = {}
    # A leaf ends in /story.position, which the reader of trees removes unless it is altered.
    for tree, marked in zip(
        parse_trees(text, ""), parse_trees(text.replace("/", "/@"), ""), strict=True
    ):
        places = [
            m.word
            for t, m in zip(tree.leaves, marked.leaves, strict=True)
            if not t.is_punctuation and t.word != "'"
        ]
        depths = zip(
            tree.words(punctuation=False), yngve_depths(tree, punctuation=False), strict=True
        )
        for place, depth in zip(places, [d for leaf, d in depths if leaf.word != "'"], strict=True):
            story, position = place.rpartition("/@")[2].split(".")[:2]
            expected.setdefault((int(story), int(position)), []).append(depth)

    found = columns(
        read_corpus(folder), "word", features="yngve", trees=folder / "all-parses.txt.penn"
    )

    np.testing.assert_allclose(
        found["yngve"].values, [np.mean(expected[key]) for key in sorted(expected)]
    )


@pytest.mark.slow
def test_projected_depths_follow_the_gold_ones_word_by_word(parser, shared):
    folder = shared / "data" / "natural-stories"
    corpus, trees = read_corpus(folder), folder / "all-parses.txt.penn"

    gold = columns(corpus, "word", features="yngve", trees=trees)["yngve"].values
    projected = columns(corpus, "word", features="yngve")["yngve"].values

    assert spearmanr(gold, projected).statistic > 0.8  # NaN, and so false, if any word has none
