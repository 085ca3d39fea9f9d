import pandas as pd
import pytest

from horsa import read_corpus
from horsa.corpus.measures import summarize
from horsa.errors import InputError
from tests.corpus.samples import MEASURES, word_table


def _stored(table, path):
    table.to_parquet(path)
    return pd.read_parquet(path)


@pytest.mark.parametrize("skipped", ["zero", "missing"])
@pytest.mark.parametrize("per", ["word", "sentence"])
def test_excluding_a_reader_equals_never_reading_them(tmp_path, skipped, per):
    table, options = word_table(), {"skipped": skipped}
    table["trial"] = table.groupby(["reader", "sentence_id"]).ngroup()
    if per == "sentence":
        full = read_corpus(table, **options)
        table, options = full.readings.merge(full.sentences[["sentence_id", "text"]]), {}
    corpus = read_corpus(table, **options)
    expected = read_corpus(table[table["reader"] != "r2"], **options)

    sentences, readings = summarize(
        _stored(corpus.word_readings, tmp_path / "w"),
        _stored(corpus.readings, tmp_path / "r"),
        exclude_readers=["r2"],
    )

    columns = ["trial", "n_readers", *MEASURES]
    pd.testing.assert_frame_equal(sentences, expected.sentences.set_index("sentence_id")[columns])
    pd.testing.assert_frame_equal(readings, expected.readings)


def test_a_sentence_that_only_an_excluded_reader_read_is_missing():
    corpus = read_corpus(word_table().query("reader == 'r1' or sentence_id != 's1'"))
    sentences, _ = summarize(corpus.word_readings, corpus.readings, exclude_readers=["r1"])
    assert sentences.loc["s1", "n_readers"] == 0
    assert sentences.loc["s1", MEASURES].isna().all()


@pytest.mark.parametrize(
    ("readers", "message"), [(["r9"], "no reader 'r9'.*'r1'"), (["r1", "r2", "r3"], "Every reader")]
)
def test_wrong_exclusions_are_refused(readers, message):
    corpus = read_corpus(word_table())
    with pytest.raises(InputError, match=message):
        summarize(corpus.word_readings, corpus.readings, exclude_readers=readers)
