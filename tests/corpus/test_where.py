"""Choosing rows and files."""

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa import InputError, read_corpus
from tests.corpus.samples import assert_reads_as, notices, saved, word_table

TABLE = word_table(readers=[1, 2, 3, 4, 5])


def readers(corpus):
    return sorted(set(corpus.readings["reader"]))


@pytest.mark.parametrize(
    "values",
    [
        *("1,2,3", [1, 2, 3], ("1", "2", "3"), {1, 2, 3}, range(1, 4)),
        *(np.array([1.0, 2.0, 3.0]), pd.Series([1, 2, 3])),
    ],
    ids=lambda values: type(values).__name__,
)
def test_values_may_be_any_list(values):
    kept = read_corpus(TABLE, where={"reader": values})
    assert_reads_as(kept, TABLE[TABLE["reader"] <= 3])
    assert not notices(kept)
    assert readers(read_corpus(TABLE, where={"reader!": values})) == ["4", "5"]


@pytest.mark.parametrize("value", [2, 2.0, np.int64(2), np.array(2), [2]])
def test_a_value_may_be_a_number(value):
    assert readers(read_corpus(TABLE, where={"reader": value})) == ["2"]


@pytest.mark.slow
def test_a_list_survives_study_files(tmp_path):
    saved(TABLE, tmp_path / "words.csv")
    (tmp_path / "first.toml").write_text(
        'corpus = "words.csv"\nfeatures = ["none"]\nresamples = 0\nwhere = {reader = [1, 2, 3]}\n'
    )
    first = horsa.run(tmp_path / "first.toml", {"T": "tfidf"}, out=tmp_path / "out")
    again = horsa.run(tmp_path / "out/study.toml")
    assert readers(first) == readers(again) == ["1", "2", "3"]


def test_the_items_of_a_list_keep_their_commas():
    groups = {1: "a,b", 2: "a", 3: "b", 4: "c,d", 5: "e"}
    table = TABLE.assign(group=TABLE["reader"].map(groups))
    assert readers(read_corpus(table, where={"group": ["a,b", "c,d"]})) == ["1", "4"]
    whole = read_corpus(table, where={"group": "c,d"})
    assert (readers(whole), notices(whole)) == (["4"], "")
    assert "matched both 'a,b' and 'a', 'b'" in notices(read_corpus(table, where={"group": "a,b"}))


@pytest.mark.parametrize("key", ["reader", "reader!"])
def test_a_value_that_no_file_has_is_reported(tmp_path, key):
    for reader, own in TABLE.groupby("reader"):
        saved(own, tmp_path / f"{reader}.csv")
    assert not notices(read_corpus(tmp_path, where={key: [1, 5]}))
    assert "names '9', which no row has" in notices(read_corpus(tmp_path, where={key: [1, 9]}))


@pytest.mark.parametrize(
    "setting",
    [
        {"where": {"reader!": None}},
        {"where": {"reader!": [[1, 2], 3]}},
        {"where": {"reader!": {"min": 2}}},
        {"where": {"reader!": lambda reader: reader > 2}},
        {"where": {"reader!": b"12"}},
        {"where": {"reader": TABLE["reader"] > 2}},
        {"where": {("reader", "word"): 1}},
        {"columns": {"sentence_id": ["sentence_id", "position"]}},
        {"measures": [["first_pass"]]},
        {"measures": b"first_pass"},
    ],
)
def test_what_is_no_text_is_not_turned_into_text(setting):
    with pytest.raises(InputError, match=r"must be (one text|a list)|mask of rows"):
        read_corpus(TABLE, **setting)


def test_a_readers_file_is_read_whatever_its_name(tmp_path):
    names = ["recitation_3.csv", "citation.csv", "notice_1.txt", "licensed.csv", "readme2.csv"]
    for name, (_, own) in zip(names, TABLE.groupby("reader"), strict=True):
        saved(own, tmp_path / name)
    (tmp_path / "README.txt").write_text("word\nThe word that was shown.\n")
    corpus = read_corpus(tmp_path)
    assert_reads_as(corpus, TABLE)
    assert not notices(corpus)


def test_among_texts_what_is_taken_for_documentation_is_named(tmp_path):
    for name in ("recitation", "unnoticed", "story", "LICENSE"):
        (tmp_path / f"{name}.txt").write_text(f"This is the {name}.\n")
    corpus = read_corpus(tmp_path)
    assert corpus.sentences["document"].tolist() == ["recitation", "story", "unnoticed"]
    assert "documentation: 'LICENSE.txt'" in notices(corpus)
