from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.errors import InputError
from horsa.features.options import FEATURES, FeatureOptions
from tests.corpus.installing import install
from tests.corpus.samples import word_table
from tests.features.helpers import columns, make_corpus

CORPUS = make_corpus(["A big dog.", "-- Yes", "--"])
NAN = float("nan")


class Size:
    name, label, unit, citation = "size", "word size", "characters", "Us (2020)."

    def __init__(self, summary="mean"):
        self.summary, self.settings = summary, {"dashes": False}

    def word_values(self, items):
        return [None if word == "--" else len(word) for word in items.words["word"]]


def giving(values, **about):
    return SimpleNamespace(**{"name": "mine", **about}, word_values=lambda items: values)


@pytest.mark.parametrize(
    ("unit", "summary", "expected", "described"),
    [
        ("word", "sum", [1, 3, 4, NAN, 3, NAN], "characters"),
        ("sentence", "mean", [8 / 3, 3, NAN], "characters per word"),
        ("sentence", "sum", [8, 3, NAN], "characters, summed over words"),
        ("sentence", "max", [4, 3, NAN], "characters, the largest among words"),
    ],
)
def test_a_sentence_sums_up_its_words(unit, summary, expected, described):
    found = columns(CORPUS, unit, features=[Size(summary)])["size"]

    np.testing.assert_array_equal(found.values, expected)
    recorded = found.provenance
    assert (recorded.unit, recorded.label, recorded.citation) == (
        described,
        "word size",
        "Us (2020).",
    )
    assert recorded.summary == (summary if unit == "sentence" else None)
    assert recorded.settings == {"dashes": False}


def test_default_stands_for_the_built_in_features():
    mine = Size()

    assert FeatureOptions(features=["default", mine, "yngve"]).features == (*FEATURES, mine)


def test_an_installed_feature_is_found_by_name(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "horsa.features", size=f"{__name__}:Size", odd="math:pi")

    assert list(columns(CORPUS, features=["size", "word_senses"])) == ["word_senses", "size"]
    with pytest.raises(InputError, match="'odd' is no feature"):
        columns(CORPUS, features="odd")


@pytest.mark.parametrize(
    "given",
    [
        iter([1, 0, 1, None, 0, 1]),
        [True, 0, 1.0, pd.NA, np.False_, np.float32(1)],
        pd.Series([1, 0, 1, None, 0, 1], list("abcdef"), "Int64"),
        np.ma.masked_equal([1, 0, 1, 9, 0, 1], 9),
    ],
)
def test_numbers_may_come_in_any_container(given):
    found = columns(CORPUS, "word", features=giving(given))["mine"].values

    np.testing.assert_array_equal(found, [1, 0, 1, NAN, 0, 1])


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (giving([1, 2, 3]), "gave 3 values.*each of the 6 rows"),
        (giving(None), "gave None"),
        (giving(np.ones((6, 2))), r"shape \(6, 2\)"),
        (giving([[1, 2, 3], [4, 5], [6]]), "gave 3 values"),
        (giving([1, "2", 3, 4, 5, 6]), r"gave '2' for the word s1:2 \('big'\)"),
        (giving([1, 2, -np.inf, 4, 5, 6]), "infinite value for the word s1:3"),
        (giving([NAN] * 6), "no value for any word"),
        (giving(pd.Series(range(6)).sort_values(ascending=False)), "another order"),
        (giving([1] * 6, name="a-b"), "letters, digits and underscores"),
        (giving([1] * 6, name="text"), "another name"),
        (giving([1] * 6, name="surprisal"), "another name"),
        (giving([1] * 6, summary="median"), "summary .* 'median'"),
        (giving([1] * 6, unit=3), "unit .* is 3"),
        (giving([1] * 6, settings={"f": len}), "cannot be recorded"),
        ([Size(), Size()], "another name"),
    ],
)
def test_a_wrong_feature_is_explained(feature, message):
    with pytest.raises(InputError, match=message):
        columns(CORPUS, features=feature)


def test_a_feature_cannot_change_the_words_of_the_next():
    def erase(items):
        items.words["word"] = ""
        return [1] * 6

    found = columns(CORPUS, features=[SimpleNamespace(name="rude", word_values=erase), Size()])

    assert found["size"].values[1] == 3


@pytest.mark.slow
def test_an_own_feature_is_a_predictor():
    rng = np.random.default_rng(0)
    texts = {
        str(n): " ".join("x" * rng.integers(1, 9, 5).item(k) for k in range(5)) for n in range(40)
    }
    layers = rng.normal(size=(2, 40, 8))

    result = horsa.run(
        word_table(texts=texts), {"M": layers}, features=[Size("max")], surprisal="none"
    )

    assert result.sentences["size"].tolist() == [max(map(len, t.split())) for t in texts.values()]
    assert "size" in set(result.correlations["predictor"])
