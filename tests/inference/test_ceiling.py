import numpy as np
import pytest
from scipy import stats

from tests.inference.studies import TARGET, make_inputs, partial_by_statsmodels, run, with_readers


def test_two_readers_give_their_own_correlation_corrected():
    inputs = make_inputs()
    values = inputs.items.table[TARGET].to_numpy() + np.random.default_rng(0).normal(size=(2, 120))
    values[0, :3] = np.nan
    half = stats.spearmanr(*values[:, 3:]).statistic
    partial, _ = partial_by_statsmodels(*values[:, 3:], numeric=[inputs.items.table["n_words"][3:]])

    (row,) = run(with_readers(inputs, values), controls="n_words").tables["ceilings"].itertuples()

    assert (row.n_readers, row.n) == (2, 117)
    assert (row.split_half, row.partial_split_half) == pytest.approx((half, partial))
    assert row.reliability == pytest.approx(2 * half / (1 + half))
    assert row.partial_ceiling == pytest.approx(np.sqrt(2 * partial / (1 + partial)))


def test_the_ceiling_is_what_the_noise_free_signal_reaches():
    rng = np.random.default_rng(1)
    signal = rng.normal(size=1500)
    values = signal + 3 * rng.normal(size=(10, 1500))

    found = run(with_readers(make_inputs(1500), values), controls="none", resamples=20)

    reached = stats.spearmanr(signal, values.mean(axis=0)).statistic
    assert found.tables["ceilings"]["ceiling"][0] == pytest.approx(reached, abs=0.03)


def test_readers_who_disagree_have_no_ceiling():
    signal, noise = np.random.default_rng(2).normal(size=(2, 120))

    table = run(with_readers(make_inputs(), [signal, noise - signal])).tables["ceilings"]

    assert table["split_half"][0] < 0
    assert table[["reliability", "ceiling"]].isna().all(axis=None)


def test_one_reader_has_no_row():
    assert run(with_readers(make_inputs(), [np.arange(120.0)])).tables["ceilings"].empty


def test_readers_who_share_no_sentence_have_no_reliability():
    values = np.random.default_rng(3).normal(size=(2, 120))
    values[0, :60] = values[1, 60:] = np.nan

    (row,) = run(with_readers(make_inputs(), values)).tables["ceilings"].itertuples()

    assert row.n == 0
    assert np.isnan(row.split_half)
