import numpy as np
import pandas as pd
import pytest

from horsa.errors import InputError
from horsa.result.long import r_names
from tests.report.word_records import make_study, word_shaped


def test_each_row_has_its_readers_time_and_its_words_values_at_each_lag():
    record = make_study(exclude_readers=["r2"], exclude_sentences=["s5"])
    words = record.words.join(record.agreement.drop(columns="word_id"))
    words["G_mean"] = words[["G1-G2", "G1-G3", "G2-G3"]].mean(axis=1)
    words = words.rename(columns={"G1-G3": "G1_G3"}).drop(columns="total_fixation")
    spilling = ["G_mean", "G1_G3", "surprisal", "log_frequency", "word_length", "word_type"]
    for lag in (1, 2):
        words = words.join(words.groupby("passage")[spilling].shift(lag).add_suffix(f"_lag{lag}"))
    words = words.assign(item=words.index + 1).dropna().query("1 < position < 10")
    readings = record.word_readings.astype({"reader": str, "sentence_id": str, "skipped": int})
    readings = readings.query("reader != 'r2' and sentence_id != 's5'").drop(columns="word")
    expected = readings.merge(words, on=["sentence_id", "position"])

    long = record.to_long(pairs="G1-G3")

    assert list(long.columns[-3:]) == ["G1_G3", "G1_G3_lag1", "G1_G3_lag2"]
    assert {"G_mean_lag2", "surprisal_lag1", "skipped", "passage", "repetitions"} <= set(long)
    pd.testing.assert_frame_equal(long, expected[long.columns], check_dtype=False)
    assert long["item"].nunique() == record.provenance.analysis.n_items


def test_sentences_have_each_readers_own_measures_and_trial():
    def with_trials(table):
        return table.assign(trial=table["document"].str[1].astype(int) * table.index // 240)

    record = make_study(unit="sentence", edit=with_trials, exclude_sentences=["s0"])
    long = record.to_long()
    expected = record.readings.query("sentence_id != 's0'").reset_index(drop=True)
    assert "trial" in expected
    pd.testing.assert_frame_equal(long[expected.columns], expected, check_dtype=False)
    means = record.agreement.set_index("sentence_id").mean(axis=1)
    np.testing.assert_allclose(long["G_mean"], means[long["sentence_id"]])


@pytest.mark.parametrize("shape", ["no spillover", "unread words"])
def test_without_readers_there_is_a_row_per_item(shape):
    long = word_shaped(shape).to_long()
    assert "reader" not in long
    assert len(long) == word_shaped(shape).provenance.analysis.n_items


def test_a_users_column_never_takes_the_place_of_another():
    def with_clashes(table):
        place = table.index % 240
        return table.assign(G_mean=place % 7, repetitions=place % 5)

    record = make_study(
        edit=with_clashes, controls=["G_mean", "corpus_repetitions"], targets=["repetitions"]
    )
    long = record.to_long()
    np.testing.assert_array_equal(long["G_mean"], (long["item"] - 1) % 7)
    np.testing.assert_array_equal(long["corpus_repetitions"], (long["item"] - 1) % 5)
    np.testing.assert_array_equal(
        long["repetitions"], record.words["repetitions"][long["item"] - 1]
    )
    assert long["G_mean_2"].between(0, 1).all()


def test_names_never_collide():
    names = r_names(["a b", "a-b", "a_b_2", "a_b", "模型", "型", "NA", "é" * 200, "e" * 201])
    assert len(set(names)) == len(names)
    assert names[2:4] == ["a_b_2", "a_b"]


def test_an_unknown_pair_is_refused():
    with pytest.raises(InputError, match=r"no pair 'G1-G9'.*G1-G2"):
        word_shaped("words").to_long(pairs=["G1-G9"])
