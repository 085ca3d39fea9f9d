import math
import sys
from importlib import metadata

import pytest
from scipy.stats import spearmanr

from horsa.corpus.loading import read_corpus
from horsa.features.yngve import dependencies
from horsa.runtime.work import Work
from tests.features.helpers import columns, compute, make_corpus, values
from tests.features.test_penn import DOG

SENTENCE = "The dog saw the cat."
SCORES = [
    ("mean", False, 1),
    ("sum", False, 5),
    ("max", False, 2),
    ("mean", True, 5 / 3),
    ("sum", True, 10),
    ("max", True, 3),
]


@pytest.mark.parametrize(("score", "punctuation", "expected"), SCORES)
def test_scores_from_trees(write, score, punctuation, expected):
    feature, _ = compute(
        "yngve", [SENTENCE], trees=write(DOG), yngve=score, yngve_punctuation=punctuation
    )

    assert feature.values.tolist() == pytest.approx([expected])
    assert feature.provenance["method"] == "trees"
    assert feature.provenance["unit"].startswith(score)
    assert ("without" in feature.provenance["unit"]) != punctuation


@pytest.mark.parametrize(("score", "punctuation", "expected"), SCORES)
def test_scores_from_the_parser(parser, score, punctuation, expected):
    feature, _ = compute("yngve", [SENTENCE], yngve=score, yngve_punctuation=punctuation)

    assert feature.values.tolist() == pytest.approx([expected])
    assert feature.provenance["method"] == "projection"
    assert "en_core_web_sm 3." in feature.provenance["source"]


def test_typography_and_hyphens_add_no_words(parser):
    texts = [
        "The old dog didn't bark.",
        "The well-known dog didn’t bark.",
        "The well- known dog didn't bark.",
        "The old\u00a0dog \u200b didn't bark.",
        "‘The old dog didn't bark.’",
    ]

    assert values("yngve", texts, yngve="sum") == [3 + 2 + 1 + 2 + 1 + 0] * 5


def test_only_a_full_stop_lets_the_parser_split_a_sentence(parser):
    texts = ["We ran home. They stayed there.", "We saw Dr. They stayed there", "We ran they hid"]

    parses = dict(dependencies.parse(texts, Work(cache=False)))

    roots = [sum(token.relation == "ROOT" for token in parses[row]) for row in range(3)]
    assert roots == [2, 1, 1]


def test_sentences_without_words_are_undefined(parser):
    found = values("yngve", ["\u200b", "?!", "Yes."])

    assert [math.isnan(value) for value in found] == [True, True, False]


def test_a_second_run_parses_only_new_blocks(parser, empty_cache, monkeypatch):
    monkeypatch.setattr(dependencies, "BLOCK_SENTENCES", 2)
    texts = [SENTENCE, "Yes.", "Birds that sing are happy.", "We ran.", "A very old man slept."]
    alone = [values("yngve", [text])[0] for text in texts]
    values("yngve", texts[2:4], yngve="max")
    parsed, parse_block = [], dependencies._parse_block

    def spy(block):
        parsed.extend(block)
        return parse_block(block)

    monkeypatch.setattr(dependencies, "_parse_block", spy)

    assert values("yngve", texts) == alone
    assert parsed == texts[:2]


def test_without_the_cache_nothing_is_stored(parser, empty_cache):
    steps = []

    work = Work(cache=False, progress=lambda *step: steps.append(step))
    columns(make_corpus([SENTENCE]), work=work, features="yngve")

    assert not empty_cache.exists()
    assert steps == [("Parsing", 0, 1), ("Parsing", 1, 1)]


def _absent(name):
    raise metadata.PackageNotFoundError(name)


@pytest.mark.parametrize("fault", ["absent", "broken"])
def test_without_a_parser_one_line_says_how_to_get_it(empty_cache, monkeypatch, fault):
    monkeypatch.setattr(metadata, "version", _absent if fault == "absent" else lambda name: "0")
    monkeypatch.setitem(sys.modules, dependencies.MODEL, None)
    monkeypatch.setattr(dependencies, "_load_parser", dependencies._load_parser.__wrapped__)

    feature, (notice,) = compute("yngve", [SENTENCE])

    assert feature is None
    assert "python -m spacy download en_core_web_sm" in notice
    assert "spacy-model-en_core_web_sm" in notice
    assert "\n" not in notice


@pytest.mark.slow
def test_the_projection_follows_the_gold_trees_as_documented(parser, shared):
    folder = shared / "data" / "natural-stories"
    corpus = read_corpus(folder)
    held_out = corpus.sentences["document"].astype(int).to_numpy() > 5

    gold = columns(corpus, features="yngve", trees=folder / "all-parses.txt.penn")["yngve"].values
    projected = columns(corpus, features="yngve")["yngve"].values

    # These guard the figures in docs/features.md. The aim for the held-out stories is 0.88.
    assert spearmanr(gold[held_out], projected[held_out]).statistic >= 0.85
    assert spearmanr(gold, projected).statistic >= 0.88
