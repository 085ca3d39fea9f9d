"""The third order for words, through whole runs on seeded vectors."""

import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pyarrow
import pytest
import statsmodels.api as sm
from scipy import stats

import horsa
from horsa.corpus.sample import take_sample
from horsa.data.variables import ItemTable
from horsa.inference.gain import cross_validate
from horsa.inference.options import AnalysisOptions
from horsa.inference.ranked import ranked_sets
from horsa.inference.resampling import Resampling
from horsa.inference.targets import make_targets
from horsa.inference.variance import Jackknife, SharedTypes
from tests.inference.studies import design_matrix, partial_by_statsmodels
from tests.studies import assert_same_tables, vectors

TARGET = "total_fixation"
PASSAGES, SENTENCES, WORDS = 24, 3, 10
N = PASSAGES * SENTENCES * WORDS


def word_table(readers=3):
    rng = np.random.default_rng(0)
    vocabulary = np.array(["w" * (1 + k % 9) + str(k) for k in range(150)])
    words = vocabulary[rng.zipf(1.3, N) % len(vocabulary)]
    rows = np.arange(N)
    text = {"document": rows // (SENTENCES * WORDS), "sentence_id": rows // WORDS, "word": words}
    base = 200 + 10 * np.char.str_len(words)
    return pd.concat(
        pd.DataFrame(text).assign(reader=f"r{k}", total_fixation=base + rng.normal(0, 30, N))
        for k in range(readers)
    )


def run(table, **options):
    options = {"features": "none", "resamples": 100, "unit": "word", **options}
    return horsa.run(table, {"A": vectors(N)}, **options)


@pytest.fixture(scope="module")
def result():
    return run(word_table())


def analysed(words, spillover=2):
    inside = words["position"].between(2, WORDS - 1)
    return inside & (words["passage_position"] > spillover)


def test_a_word_has_its_mean_over_readers(result):
    expected = word_table().groupby(level=0)[TARGET].mean()

    np.testing.assert_allclose(result.words[TARGET], expected)
    assert result.agreement["word_id"].tolist() == result.words["word_id"].tolist()


@pytest.mark.parametrize("lag", [0, 1, 2])
def test_each_lag_equals_a_regression_on_shifted_columns(result, lag):
    words, kept = result.words, analysed(result.words)
    controls = [words["word_length"].shift(back)[kept] for back in range(3)]
    controls += [words[name][kept] for name in ("position", "passage_position", "repetitions")]
    rows = result.correlations.query("target == @TARGET and lag == @lag").set_index("predictor")
    predictors = {
        "A1-A3": result.agreement["A1-A3"],
        "A:mean": result.agreement.iloc[:, 1:].mean(axis=1),
    }

    for name, values in predictors.items():
        expected = partial_by_statsmodels(
            values.shift(lag)[kept], words[TARGET][kept], numeric=controls
        )
        assert rows.loc[name, ["partial_rho", "partial_p"]].tolist() == pytest.approx(expected)
        assert rows.loc[name, "partial_n"] == kept.sum()


def test_the_words_that_are_left_out_are_counted(result):
    counts = result.manifest["analysis"]["left_out"]

    assert list(counts.values()) == [2 * PASSAGES * SENTENCES, PASSAGES]
    assert result.manifest["analysis"]["n_items"] + sum(counts.values()) == N


def test_all_lags_are_one_family_and_the_mean_is_another(result):
    rows = result.correlations.query("target == @TARGET")
    sizes = np.where(rows["kind"] == "mean", 3, 9)

    np.testing.assert_allclose(rows["p_bonferroni"], np.minimum(rows["p"] * sizes, 1))


@pytest.mark.parametrize("lag", [0, 2])
def test_a_planted_link_is_found_at_its_lag(result, lag):
    push = stats.zscore(result.agreement["A1-A2"])
    time = result.words[TARGET] - 10 * np.roll(push, lag)
    extra = pd.DataFrame({"word_id": result.words["word_id"], "time": time})[::-1]

    found = result.analyze(covariates=extra, targets="time")

    (row,) = found.findings.itertuples()
    assert (row.status, row.predictor, row.lag) == ("holds", "A1-A2", lag)
    assert row.ci_low < row.partial_rho < row.ci_high < 0
    assert found.gains.set_index("model").loc["A", "delta_ll_ci_low"] > 0
    assert result.findings["status"].tolist() == ["inconclusive"]
    assert (result.gains["delta_ll_ci_low"] == 0).all()


def test_with_few_passages_runs_of_whole_sentences_stand_in(result):
    inputs = result.inputs()
    few = replace(inputs.items, table=inputs.items.table.assign(passage=np.arange(N) * 4 // N))
    sample = replace(inputs, items=few).sample

    (target,) = make_targets(sample, [TARGET], AnalysisOptions())

    clusters = sample.items.table.assign(unit=target.clusters.labels)
    assert 30 <= target.clusters.count <= 40
    assert (clusters.groupby("sentence_id")["unit"].nunique() == 1).all()
    assert (clusters.groupby("unit")["passage"].nunique() == 1).all()
    assert target.controls[-1].name == "passage"


def test_exclusions_and_spillover_can_be_changed_afterwards(result):
    found = result.analyze(exclude_readers=["r2"], exclude_sentences=["3"], spillover=0)

    direct = run(word_table(readers=2), exclude_sentences=["3"], spillover=0)
    pd.testing.assert_frame_equal(found.correlations, direct.correlations)
    pd.testing.assert_frame_equal(found.ceilings, direct.ceilings)
    assert set(found.correlations["lag"]) == {0}
    assert set(found.correlations["n"]) == {analysed(result.words, 0).sum() - (WORDS - 2)}
    assert_same_tables(found.analyze(exclude_readers=[], exclude_sentences=[], spillover=2), result)


def test_the_ceiling_is_of_words(result):
    (row,) = result.ceilings.itertuples()

    assert (row.n, row.n_readers) == (analysed(result.words).sum(), 3)
    assert abs(row.partial_split_half) < 0.1 < 0.3 < row.split_half


def test_the_interval_of_delta_ll_is_for_all_lags_together(result):
    inputs = result.inputs()
    (target,) = make_targets(inputs.sample, [TARGET], AnalysisOptions(controls="position"))
    lags = inputs.predictors(inputs.agreement)[:3]
    values = np.column_stack([lag.values for lag in lags])
    y = stats.zscore(values).sum(axis=1) + np.random.default_rng(0).normal(0, 2, len(values))
    controls = design_matrix(len(y), numeric=[target.controls[0].values])
    without, full = (sm.OLS(y, x).fit() for x in (controls, np.hstack([controls, values])))

    found = cross_validate(lags, replace(target, values=y), Resampling(count=1, seed=0), 1e-6)

    nats = (full.llf - without.llf) / len(y)
    assert (found.delta_ll_ci_low, found.delta_ll_ci_high) == pytest.approx((nats, nats), rel=1e-4)


def test_one_long_passage_takes_linear_memory():
    n = 4000
    places = {"position": np.arange(n) % 10 + 1, "passage_position": np.arange(n) + 1}
    words = pd.DataFrame({"sentence_id": np.arange(n) // 10, "passage": "p", **places})
    items = ItemTable.describe("word", words.assign(word="word", word_type="word"))

    tracemalloc.start()
    before = pyarrow.total_allocated_bytes()
    take_sample(items)
    peak = tracemalloc.get_traced_memory()[1] + pyarrow.total_allocated_bytes() - before
    tracemalloc.stop()

    assert peak < 2000 * n


def test_sentences_have_no_spillover():
    with pytest.raises(horsa.InputError, match='needs unit="word"'):
        horsa.run(word_table(), {"T": "tfidf"}, features="none", spillover=1)


def test_sums_over_shared_types_equal_a_loop_over_pairs_of_words():
    rng = np.random.default_rng(1)
    types, clusters, x = rng.integers(12, size=(2, 40)), np.arange(40) // 7, rng.normal(size=40)
    expected = np.zeros((2, 2))
    for a, b, i, j in product(range(2), range(2), range(40), range(40)):
        expected[a, b] += x[i] * x[j] * (types[a, i] == types[b, j] and clusters[i] != clusters[j])

    np.testing.assert_allclose(SharedTypes(types, clusters).exposure(x[np.newaxis])[0], expected)


def test_the_covariance_of_a_types_effects_is_recovered():
    rng, n = np.random.default_rng(2), 40_000
    own = rng.integers(3000, size=n + 1)
    types, clusters, effects = (
        np.array([own[1:], own[:-1]]),
        np.arange(n) // 4000,
        rng.normal(size=3000),
    )
    y = np.array([0.6, 0.3]) @ effects[types] + rng.normal(size=10)[clusters] + rng.normal(size=n)

    found = SharedTypes(types, clusters).covariance((y - y.mean())[np.newaxis])[0]

    np.testing.assert_allclose(found, np.outer([0.6, 0.3], [0.6, 0.3]), atol=0.03)


def test_the_jackknife_equals_fitting_again_without_each_passage(result):
    inputs = result.inputs()
    targets = make_targets(inputs.sample, [TARGET], AnalysisOptions())
    (ranked,) = ranked_sets(inputs.means()[:1], targets)

    def rho(rows):
        left = (
            sm.OLS(v[0, rows], ranked.design.basis[rows]).fit().resid for v in (ranked.x, ranked.y)
        )
        return np.corrcoef(*left)[0, 1]

    changes = np.array(
        [rho(ranked.clusters != unit) - rho(slice(None)) for unit in range(PASSAGES)]
    )
    found = Jackknife(ranked, ranked.unexplained(ranked.x)).variance(
        ranked.unexplained(ranked.y)[0]
    )

    assert found.item() == pytest.approx(changes @ changes * (PASSAGES - 1) / PASSAGES)


def test_delta_ll_equals_held_out_gaussian_likelihoods(result):
    inputs, resampling = result.inputs(), Resampling(count=10, seed=4)
    (target,) = make_targets(inputs.sample, [TARGET], AnalysisOptions(controls="position"))
    controls = design_matrix(len(target.values), numeric=[target.controls[0].values])
    pairs = inputs.predictors(inputs.agreement)
    values = np.column_stack([pair.values for pair in pairs])
    designs = [np.hstack([controls, values[:, k : k + 3]]) for k in (0, 3, 6)]
    y, gains = target.values, []
    for folds, fold in product(resampling.folds(PASSAGES)[:, target.clusters.labels], range(10)):
        test = folds == fold
        fits = [(sm.OLS(y[~test], design[~test]).fit(), design) for design in (controls, *designs)]
        without, best = (
            stats.norm.logpdf(y[test], fit.predict(design[test]), np.sqrt(fit.ssr / fit.nobs))
            for fit, design in (fits[0], min(fits[1:], key=lambda one: one[0].ssr))
        )
        gains += list(best - without)

    found = cross_validate(pairs, target, resampling, critical=2).delta_ll

    assert found == pytest.approx(np.mean(gains))
