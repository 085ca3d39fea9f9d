import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import horsa
from tests.studies import QUICK, assert_same_tables, vectors, word_table


@pytest.fixture(scope="module")
def result():
    return horsa.run(word_table(), {"A": vectors()}, **QUICK)


def rho(result, target):
    return result.correlations.set_index(["predictor", "target"]).loc["A1-A2", target]


def test_reanalysis_equals_a_run_with_those_settings(result):
    options = {
        "targets": ["first_pass"],
        "controls": ["n_words"],
        "exclude_readers": ["r1"],
        "exclude_sentences": ["s3"],
        "resamples": 50,
        "seed": 3,
    }
    direct = horsa.run(word_table(), {"A": vectors()}, **QUICK | options, sample_seed=0)
    assert_same_tables(result.analyze(**options), direct)
    assert result.manifest["settings"]["targets"] is None


def test_excluding_a_reader_equals_never_having_had_them(result):
    without = horsa.run(word_table().query("reader != 'r2'"), {"A": vectors()}, **QUICK)
    found = result.analyze(exclude_readers=["r2"])
    pd.testing.assert_frame_equal(found.sentences, without.sentences)
    pd.testing.assert_frame_equal(found.correlations, without.correlations)
    assert set(found.readings.query("excluded_from_analysis")["reader"]) == {"r2"}
    assert_same_tables(found.analyze(exclude_readers=[]), result)


def test_excluded_sentences_leave_the_statistics_only(result):
    found = result.analyze(exclude_sentences=["s0", "s1"])
    assert found.agreement.equals(result.agreement)
    expected = spearmanr(result.agreement["A1-A2"][2:], result.sentences["first_pass"][2:])
    assert rho(found, "first_pass")[["n", "rho"]].tolist() == pytest.approx(
        [38, expected.statistic]
    )
    with pytest.raises(horsa.InputError, match="leaves 2 sentences"):
        result.analyze(exclude_sentences=result.sentences["sentence_id"][2:])


@pytest.fixture
def covariates():
    rng = np.random.default_rng(0)
    ids = [f"s{k}" for k in range(40)]
    return pd.DataFrame({"sentence_id": ids, "eeg": rng.normal(size=40), "genre": ["a", "NA"] * 20})


def test_covariates_are_joined_by_id(result, covariates, tmp_path):
    covariates["text"] = result.sentences["text"].str.upper() + "."
    covariates[::-1].to_csv(tmp_path / "extra.csv", sep=";", decimal=",", index=False)
    found = result.analyze(covariates=tmp_path / "extra.csv", targets="eeg", controls="genre")
    assert found.sentences["genre"].tolist() == covariates["genre"].tolist()
    expected = spearmanr(result.agreement["A1-A2"], covariates["eeg"]).statistic
    assert rho(found, "eeg")["rho"] == pytest.approx(expected)
    (tmp_path / "extra.csv").unlink()
    assert rho(found.analyze(controls="none"), "eeg")["partial_rho"] == pytest.approx(expected)
    assert_same_tables(found.analyze(covariates=None, targets=None, controls=None), result)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["news", "News."], "'news', 'News.', which are kept apart"),
        (["1.5", "(2.5)"], "not a number"),
    ],
)
def test_doubtful_categories_are_reported(result, covariates, values, message):
    with pytest.warns(horsa.HorsaWarning, match=message):
        result.analyze(covariates=covariates.assign(genre=values * 20), controls="genre")


def test_a_sentence_without_covariates_is_missing(result, covariates):
    with pytest.warns(horsa.HorsaWarning, match="no row for 's0'"):
        found = result.analyze(covariates=covariates[1:].set_index("sentence_id"), targets="eeg")
    assert rho(found, "eeg")["n"] == 39
    assert found.analyze(seed=1).manifest["notices"] == found.manifest["notices"]
    assert (
        found.analyze(covariates=None, targets=None).manifest["notices"]
        == result.manifest["notices"]
    )


def test_sentences_without_a_document_are_reported(result, covariates):
    with pytest.warns(horsa.HorsaWarning, match="20 sentences have no document"):
        result.analyze(covariates=covariates.assign(document=[*range(20), *[None] * 20]))


def test_covariates_that_gave_a_feature_cannot_be_dropped(covariates):
    own = covariates.rename(columns={"eeg": "log_frequency"})
    found = horsa.run(word_table(), {"A": vectors()}, covariates=own, **QUICK)
    with pytest.raises(horsa.InputError, match="gave 'log_frequency'"):
        found.analyze(covariates=covariates)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(sentence_id=range(40)), "has the sentence ids '0'"),
        (lambda t: t.replace({"s7": "s07"}), "lacks the sentences 's7', and has 's07'"),
        (lambda t: t.replace({"s7": "s8"}), "more than one row for the ids 's8'"),
        (lambda t: t.rename(columns={"eeg": "n_words"}), "have already"),
        (lambda t: t.drop(columns="sentence_id"), "no column 'sentence_id'"),
        (lambda t: t.assign(text="Another sentence."), "row 1, column text: sentence 's0'"),
        (lambda t: t[["sentence_id"]], "no column besides"),
        (lambda t: t.assign(eeg=["1.5"] * 39 + ["high"]), "'high' is not a number"),
    ],
)
def test_bad_covariates_are_refused(result, covariates, change, message):
    with pytest.raises(horsa.InputError, match=message):
        result.analyze(covariates=change(covariates))


def test_reanalysis_cannot_change_what_it_does_not_redo(result):
    with pytest.raises(horsa.InputError, match="no setting 'distance' here"):
        result.analyze(distance="cosine")


@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_an_excluded_reader_is_not_in_a_model_made_of_readings(unit):
    table = word_table(n=12)
    models = {"R": "reading:first_pass", "T": "reading:total_fixation"}

    excluded = horsa.run(table, models, unit=unit, exclude_readers=["r1"], **QUICK)

    absent = horsa.run(table.query("reader != 'r1'"), models, unit=unit, **QUICK)
    assert excluded.agreement.equals(absent.agreement)
