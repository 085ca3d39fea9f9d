"""Columns that are controls by their names: the corpus's own surprisal, and repetition."""

from collections import Counter
from math import log
from statistics import fmean

import numpy as np
import pandas as pd
import pytest

from horsa import HorsaWarning, InputError, read_corpus
from horsa.corpus.covariates import read_covariates
from horsa.data.variables import ItemTable
from tests.corpus.samples import MEASURES, saved, word_table

HEADERS = {
    "Surprisal": "surprisal",
    "SURPRISAL": "surprisal",
    "Log Frequency": "log_frequency",
    "word.senses": "word_senses",
}


@pytest.mark.parametrize("width", [0, 20])
@pytest.mark.parametrize("header", HEADERS)
def test_a_feature_of_words_is_kept_under_its_name(header, width):
    table = word_table().assign(**{f"note_{n}": "x" for n in range(width)})
    table[header] = table["word"].str.len()

    corpus = read_corpus(table)

    words = corpus.items("word").table
    assert words[HEADERS[header]].tolist() == words["word"].str.len().tolist()
    means = [fmean(map(len, sentence)) for sentence in corpus.words]
    np.testing.assert_allclose(corpus.sentences[HEADERS[header]], means)
    assert list(corpus.measures) == MEASURES


@pytest.mark.parametrize(("header", "columns"), [("Surprisal", {}), ("s", {"surprisal": "s"})])
def test_the_surprisal_of_sentences_is_a_control_and_no_measure(header, columns):
    table = pd.DataFrame({"text": ["A b.", "C d.", "E f."], "rt": [3, 1, 2], header: [4, 6, 5]})

    corpus = read_corpus(table, columns=columns)

    assert corpus.sentences["surprisal"].tolist() == [4, 6, 5]
    assert corpus.measures == ("rt",)
    assert "surprisal" in read_corpus(table, columns=columns, measures=["surprisal"]).measures


def test_a_stray_cell_does_not_cost_the_control(tmp_path):
    table = word_table().assign(Surprisal="2.5")
    table.loc[3, "Surprisal"] = "oops"
    with pytest.raises(InputError, match="row 5, column Surprisal: 'oops' is not a number"):
        read_corpus(saved(table, tmp_path / "words.csv"))


def test_a_factor_called_surprisal_is_not_taken_for_the_control():
    table = pd.DataFrame({"text": ["A b.", "C d.", "E f."], "surprisal": ["high", "low", "low"]})
    with pytest.warns(HorsaWarning, match="does not hold numbers"):
        assert "surprisal" not in read_corpus(table).sentences


def test_a_covariate_is_known_in_any_case():
    sentences = read_corpus(["A b.", "C d.", "E f."]).sentences
    given = pd.DataFrame({"sentence_id": [3, 2, 1], "Surprisal": [7.0, 8.0, 9.0]})
    assert read_covariates(given, sentences, reserved="")["surprisal"].tolist() == [9, 8, 7]


def test_repetition_equals_its_definition():
    rng = np.random.default_rng(1)
    vocabulary = ["the", "The", "cat", "cat,", "dog", "saw", "and", "it"]
    texts = [" ".join(rng.choice(vocabulary, rng.integers(5, 9))) for _ in range(30)]
    documents = rng.choice(list("abc"), 30)
    seen, expected = Counter(), []
    for document, text in zip(documents, texts, strict=True):
        values = []
        for word in text.lower().replace(",", "").split():
            values.append(log(1 + seen[document, word]))
            seen[document, word] += 1
        expected.append(fmean(values))

    sentences = read_corpus(pd.DataFrame({"text": texts, "document": documents})).sentences

    np.testing.assert_allclose(sentences["repetition"], expected)
    assert "repetition" in ItemTable.describe("sentence", sentences).default_controls
    again = read_corpus(sentences)
    assert again.measures == ()
    pd.testing.assert_frame_equal(again.sentences, sentences)


def test_sentences_that_stand_alone_have_no_repetition():
    assert "repetition" not in read_corpus(word_table()).sentences


def test_another_version_of_a_passage_is_no_earlier_occurrence():
    table = pd.DataFrame(
        {
            "reader": ["r1", "r1", "r2", "r2"],
            "document": "article",
            "passage": ["hard", "hard", "easy", "easy"],
            "text": ["Cats purr.", "Cats doze.", "Cats hum.", "Dogs nap."],
            "rt": [1, 2, 3, 4],
        }
    )
    np.testing.assert_allclose(read_corpus(table).sentences["repetition"], [0, log(2) / 2, 0, 0])
