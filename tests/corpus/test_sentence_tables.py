import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.errors import InputError
from tests.corpus.samples import MEASURES, TEXTS, notices, word_table

SENTENCES = pd.DataFrame({"sentence_id": list(TEXTS), "text": list(TEXTS.values())})


def test_numeric_columns_are_measures_and_others_are_kept():
    table = SENTENCES.assign(rating=[1, 2, None, 4, -5], genre=list("aabbb"), document="d", trial=3)
    corpus = read_corpus(table)
    assert corpus.measures == ("rating",)
    pd.testing.assert_frame_equal(corpus.sentences[list(table)], table, check_dtype=False)
    assert corpus.readings.empty


@pytest.mark.parametrize("given", MEASURES[:2])
def test_either_form_of_a_fixation_measure_gives_both(given):
    full = read_corpus(word_table()).sentences
    corpus = read_corpus(full[["text", given]])
    np.testing.assert_allclose(corpus.sentences[MEASURES[:2]], full[MEASURES[:2]])
    assert ("mean per word" in notices(corpus)) == (given == "total_fixation")


@pytest.mark.parametrize("ids", [[], ["sentence_id"]], ids=["with ids", "by text"])
def test_a_row_per_reader_and_sentence(ids):
    full = read_corpus(word_table())
    corpus = read_corpus(full.readings.merge(SENTENCES).drop(columns=ids))
    np.testing.assert_allclose(corpus.sentences[MEASURES], full.sentences[MEASURES])
    np.testing.assert_allclose(corpus.readings[MEASURES], full.readings[MEASURES])


def test_a_renumbered_reader_is_matched_by_text():
    first = SENTENCES.assign(reader="a", time=[1, 2, 3, 4, 5], sentence_id=range(5))
    second = first.iloc[1:].assign(reader="b", time=[4, 5, 6, 7], sentence_id=range(4))
    assert read_corpus(pd.concat([first, second])).sentences["time"].tolist() == [1, 3, 4, 5, 6]


def test_a_sentence_twice_stays_twice():
    corpus = read_corpus(pd.DataFrame({"text": ["Yes.", "No.", "Yes."], "rating": [1, 2, 3]}))
    assert corpus.sentences["sentence_id"].tolist() == ["1", "2", "3"]
    assert corpus.provenance["counts"]["duplicate sentences"] == 1


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (SENTENCES.assign(sentence_id=list("abcda")), {}, "id 'a' has both"),
        (SENTENCES.assign(text=["A.", "", "B.", "C.", "D."]), {}, "row 2, column text"),
        (
            SENTENCES.assign(rating=["1", "2", "3", "high", "5"]),
            {"measures": ["rating"]},
            "row 4, column rating: 'high'",
        ),
        (SENTENCES.assign(total_fixation_sum=-1), {}, "negative"),
        (SENTENCES.assign(text=[*"ABCD", "Total"], time=[1, 2, 3, 4, 10]), {}, "holds totals"),
        (SENTENCES, {"skipped": "missing"}, "one row per sentence"),
    ],
)
def test_bad_input_is_explained(table, options, message):
    with pytest.raises(InputError, match=message):
        read_corpus(table, **options)


def test_a_text_has_one_sentence_a_line(tmp_path):
    lines = ['"Yes, he said, twice.', "In 1990, 12, or so.", "null", "a, b; c"]
    (tmp_path / "t.txt").write_text("\n\n".join(lines).replace(" ", " \u00a0"), "utf-16")
    corpus = read_corpus(tmp_path / "t.txt")
    assert corpus.sentences["text"].tolist() == lines
    assert (corpus.provenance["format"], corpus.measures) == ("text", ())
    assert len(read_corpus(tmp_path / "t.txt", first_sentences=3)) == 3


def test_each_text_in_a_folder_is_a_document(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"First of {name}.\nLast of {name}.\n")
    sentences = read_corpus(tmp_path).sentences
    assert sentences["sentence_id"].tolist() == ["a-1", "a-2", "b-1", "b-2"]
    assert sentences["document"].tolist() == list("aabb")


@pytest.mark.parametrize("separator", ["\t", ",", "  "])
def test_a_table_with_unknown_columns_is_not_taken_for_a_text(tmp_path, separator):
    rows = [["token", "a", "b"], *[["dog", "200", "100"]] * 4]
    (tmp_path / "t.txt").write_text("\n".join(map(separator.join, rows)))
    with pytest.raises(InputError, match='format="text"'):
        read_corpus(tmp_path / "t.txt")
    assert len(read_corpus(tmp_path / "t.txt", format="text")) == 5


def test_a_column_that_nobody_named_stops_nothing():
    corpus = read_corpus(
        SENTENCES.assign(question=["0", "0", "Who sang?", "0", "0"], rating=range(5))
    )
    assert corpus.measures == ("rating",)
    assert corpus.sentences["question"][2] == "Who sang?"


def test_readers_need_no_measure():
    corpus = read_corpus(pd.concat(SENTENCES.assign(reader=name, answer=name) for name in "abc"))
    assert (corpus.measures, corpus.sentences["n_readers"].tolist()) == ((), [3] * 5)
    assert corpus.readings["answer"].tolist() == corpus.readings["reader"].tolist()
