from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import rankdata, zscore

from horsa.errors import collect_notices
from tests.inference.studies import (
    TARGET,
    design_matrix,
    guarded,
    make_inputs,
    partial_by_statsmodels,
    row_of,
    run,
    with_columns,
    with_items,
    with_readers,
)

SUM = f"{TARGET}_sum"


def finding(inputs, **options):
    (row,) = run(inputs, **{"resamples": 200, **options}).tables["findings"].itertuples()
    return row


def with_sum(inputs, mean):
    inputs = with_columns(inputs, **{TARGET: mean, SUM: mean * inputs.items.table["n_words"]})
    return with_items(inputs, measures=(TARGET, SUM))


def test_a_planted_link_holds():
    found = finding(guarded(make_inputs(300, effect=-1)))

    assert (found.status, found.predictor, found.model) == ("holds", "B1-B2", "B")
    assert found.ci_low < -found.bound < found.partial_rho < found.ci_high < 0
    assert found.p < found.alpha == 0.05


@pytest.mark.parametrize(
    ("controls", "reason"),
    [
        (("n_words", "log_frequency"), "surprisal is not controlled"),
        (("n_words", "surprisal"), "frequency is not controlled"),
        (("log_frequency", "surprisal"), "length is not controlled"),
    ],
)
def test_a_link_without_a_guard_is_provisional(controls, reason):
    inputs = guarded(make_inputs(300, effect=-1))
    other = with_columns(inputs, rating=inputs.items.table[TARGET])

    found = finding(inputs, controls=controls)

    assert (found.status, found.reason) == ("provisional", reason)
    assert finding(other, controls=controls, targets="rating").status == "holds"


def test_so_is_one_of_a_model_that_sees_ahead_or_without_folds():
    inputs = guarded(make_inputs(300, effect=-1))

    ahead = finding(replace(inputs, seeing_ahead=["B"]))
    unfolded = finding(replace(inputs, reference_folds=pd.DataFrame()))

    assert ahead.status == unfolded.status == "provisional"
    assert "B has seen later words" in ahead.reason
    assert "references" in unfolded.reason


def test_the_bound_is_the_largest_of_the_pairs_one_sided_limits():
    inputs = make_inputs(100, effect=0.1)
    table = inputs.items.table.merge(inputs.agreement)
    design = design_matrix(100, numeric=[table["n_words"]])
    limits = []
    for pair in inputs.pairs["pair"]:
        x, y = rankdata(table[pair]), rankdata(table[TARGET])
        rho, *without = (
            np.corrcoef(*(sm.OLS(v[rows], design[rows]).fit().resid for v in (x, y)))[0, 1]
            for rows in np.arange(100) != np.arange(-1, 100)[:, None]
        )
        error = np.sqrt(0.99 * np.sum((np.array(without) - rho) ** 2)) / (1 - rho**2)
        limits.append(np.tanh(np.arctanh(abs(rho)) + 1.69 * error))  # t with about 35 df

    found = finding(inputs, controls="n_words")

    assert found.bound == pytest.approx(max(limits), abs=0.003)
    assert found.bound < max(-found.ci_low, found.ci_high)
    assert np.isnan(found.corrected_bound)


@pytest.mark.parametrize(("noise", "status"), [(0.5, "ruled_out"), (8, "inconclusive")])
def test_noisy_times_rule_nothing_out(noise, status):
    inputs = make_inputs(3000)
    errors = np.random.default_rng(0).normal(0, noise, (4, 3000))
    inputs = with_readers(inputs, inputs.items.table[TARGET].to_numpy() + errors)

    found = run(inputs, resamples=30).tables

    (row,) = found["findings"].itertuples()
    assert (row.status, row.bound < 0.1) == (status, True)
    assert row.corrected_bound == row.bound / found["ceilings"]["partial_ceiling"][0]


@pytest.mark.parametrize(("slopes", "passes"), [((1, 1, 1, 1), True), ((7, -3, 3, -3), False)])
def test_a_link_must_be_the_readers_own(slopes, passes):
    inputs = guarded(make_inputs(400))
    link = inputs.agreement["B1-B2"] - 2 * np.log(inputs.items.table["n_words"])
    times = np.outer(slopes, link) / 3 + np.random.default_rng(0).normal(size=(4, 400))
    inputs = with_readers(inputs, times)

    assert (finding(inputs).status == "holds") == passes
    assert finding(replace(inputs, readings=pd.DataFrame())).status == "holds"


@pytest.mark.slow
def test_words_that_sentences_share_are_not_independent_evidence():
    """Agreement and time are each a mean of their own effects of the same few words."""
    inputs, passed = make_inputs(400, models=(("B", 2),)), []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        words = rng.integers(30, size=(400, 4))
        x, y = rng.normal(size=(2, 30))[:, words].mean(axis=2) + rng.normal(0, 0.3, (2, 400))
        inputs.agreement["B1-B2"] = x
        texts = [" ".join(f"w{word}" for word in row) for row in words]
        found = run(with_columns(inputs, text=texts, **{TARGET: y}), controls="none", resamples=60)
        passed.append(row_of(found)[["p", "p_maxstat"]] < 0.05)

    as_independent, by_the_test = np.sum(passed, axis=0)
    assert by_the_test <= 2 < 5 <= as_independent


@pytest.mark.parametrize(("n", "status"), [(200, "inconclusive"), (4000, "ruled_out")])
def test_only_a_large_sample_rules_a_link_out(n, status):
    found = finding(make_inputs(n))

    assert found.status == status
    assert found.ci_low < 0 < found.ci_high
    assert (found.bound < 0.1) == (status == "ruled_out")
    assert 2.5 < found.detectable * np.sqrt(n) < 4.5


def test_a_measure_counts_once_and_its_finding_rests_on_the_mean():
    inputs = make_inputs(200)
    inputs = with_sum(inputs, 300 + 10 * inputs.items.table[TARGET])
    both = with_items(
        with_columns(inputs, first_pass=inputs.items.table["word_length"] ** 2),
        measures=(TARGET, SUM, "first_pass"),
    )

    assert (finding(inputs).target, finding(inputs).alpha) == (TARGET, 0.05)
    assert finding(inputs, targets=SUM).target == SUM
    found = run(both, resamples=100).tables["findings"]
    assert found[["target", "alpha"]].to_numpy().tolist() == [
        [TARGET, 0.025],
        ["first_pass", 0.025],
    ]


def test_given_length_a_sum_is_tested_per_word():
    """Both the sum and this agreement are products with length, and nothing else links them."""
    inputs = make_inputs(400)
    length, letters = inputs.items.table["n_words"], inputs.items.table["word_length"]
    noise = np.random.default_rng(0).normal(size=(2, 400))
    inputs = with_sum(inputs, 300 + 60 * letters + 10 * noise[0])
    inputs.agreement["B1-B2"] = letters * length / 20 + 0.2 * noise[1]
    controls = [inputs.items.table[name] for name in ("n_words", "word_length", "log_frequency")]
    additive = partial_by_statsmodels(
        inputs.agreement["B1-B2"], inputs.items.table[SUM], numeric=controls
    )

    found = run(inputs, resamples=100)

    assert additive[1] < 1e-6
    summed, mean = row_of(found, target=SUM), row_of(found)
    assert summed["partial_p_maxstat"] > 0.05
    pd.testing.assert_series_equal(
        summed.filter(like="partial_"), mean.filter(like="partial_"), check_names=False
    )
    assert summed["rho"] != pytest.approx(mean["rho"], abs=0.1)


@pytest.mark.parametrize("scale", [np.positive, np.negative, np.log, zscore])
def test_a_total_is_told_by_its_values_on_any_scale(scale):
    inputs = make_inputs(400)
    length, letters = inputs.items.table["n_words"], inputs.items.table["word_length"]
    noise = np.random.default_rng(0).normal(size=(2, 400))
    mean = 300 + 40 * letters + 10 * noise[0]
    inputs.agreement["B1-B2"] = letters * np.log(length) + 0.2 * noise[1]
    inputs = with_columns(inputs, time=scale(mean * length), mean_sum=mean)
    with collect_notices() as notices:
        found = run(inputs, targets=("time", "mean_sum"), resamples=100)

    assert found.provenance.divided == ["time"]
    assert row_of(found, target="time")["partial_p_maxstat"] > 0.05
    assert [notice for notice in notices if "as a total" in notice] == notices[-1:]
    if scale in (np.positive, np.negative):
        of_mean = row_of(found, target="mean_sum")["partial_rho"]
        assert row_of(found, target="time")["partial_rho"] == pytest.approx(scale(of_mean))


def test_the_share_of_length_shows_a_curve_that_rho_hides():
    inputs = make_inputs(300)
    length = inputs.items.table["n_words"]
    curve = (length - 21) ** 2 + np.random.default_rng(0).normal(0, 30, 300)
    inputs.agreement["B1-B2"] = curve

    row = row_of(run(inputs))

    expected = sm.OLS(rankdata(curve), design_matrix(300, numeric=[length])).fit().rsquared
    assert row["r2_length"] == pytest.approx(expected)
    assert abs(row["rho_length"]) < 0.15 < 0.75 < row["r2_length"]


@pytest.mark.parametrize("documents", ["none", "by text", "by reader"])
def test_copies_of_a_text_are_not_more_evidence(documents):
    once = with_items(make_inputs(40, effect=-0.3), features=())
    rows, ids = np.tile(np.arange(40), 10), [f"s{row}" for row in range(400)]
    sentences = once.items.table.iloc[rows].assign(
        sentence_id=ids, who=np.repeat(list("abcdefghij"), 40)
    )
    if documents != "none":
        sentences["document"] = sentences["text" if documents == "by text" else "who"]
    repeated = replace(
        with_items(once, sentences.reset_index(drop=True)),
        agreement=once.agreement.iloc[rows].assign(sentence_id=ids),
    )

    with collect_notices() as notices:
        found = finding(repeated)

    alone = finding(once)
    assert (found.p, found.bound) == pytest.approx((alone.p, alone.bound))
    assert any("--column reader=who" in notice for notice in notices)


def test_without_a_controlled_test_nothing_is_ruled_out():
    inputs = with_columns(
        make_inputs(200), cloze=np.where(np.arange(200) < 8, np.arange(200), np.nan)
    )

    found = finding(inputs, controls=("default", "cloze"))

    assert (found.status, found.reason) == ("untested", "only 8 sentences have all controls")
    assert np.isnan([found.p, found.ci_low, found.bound, found.detectable]).all()


def test_rounding_noise_is_not_ranked():
    inputs = make_inputs(200)
    mean = pd.Series([sum([200.1] * n) / n for n in inputs.items.table["n_words"]])
    assert mean.nunique() > 1

    found = run(with_columns(inputs, **{TARGET: mean}), resamples=100)

    assert np.isnan(row_of(found)["rho"])
    assert found.tables["findings"]["reason"].tolist() == ["the target is constant"]


@pytest.mark.parametrize(("n", "resamples"), [(300, 0), (300, 10), (8, 100)])
def test_a_test_that_could_not_pass_is_no_test(n, resamples):
    assert finding(make_inputs(n, effect=-3), resamples=resamples).status == "untested"


def test_pairs_made_of_reading_times_are_not_judged():
    inputs = replace(make_inputs(200, models=(("R", 1), ("B", 2)), effect=-2), circular={"R"})

    found = run(inputs, resamples=100).tables["findings"].set_index("model")["status"]

    assert found.to_dict() == {"R-B": "untested", "B": "inconclusive"}
