"""Readouts and columns as predictors, their slopes, and the derived targets."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import horsa
from horsa.corpus.sample import take_sample
from horsa.inference.design import design_on
from horsa.inference.options import AnalysisOptions
from tests.encoders.support import save_model
from tests.studies import assert_same_tables, word_table

QUICK = {"features": "log_frequency", "resamples": 200, "targets": ["total_fixation"]}


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("gpt"), "gpt2")


def with_cloze(seed=0, slope=-80, n=60):
    """Times fall with a word's cloze value, and half as much with that of the word before."""
    table = word_table(n, seed=seed)
    place = table.groupby("reader").cumcount()
    cloze, bits = np.random.default_rng(seed).random((2, place.max() + 1))
    table = table.assign(cloze=cloze[place], surprisal=bits[place])
    effect = slope * (table["cloze"] + table["cloze"].shift(fill_value=0) / 2)
    return table.assign(total_fixation=table["total_fixation"] + 200 + effect)


@pytest.fixture(scope="module")
def cloze():
    return horsa.run(with_cloze(), unit="word", predictors="cloze", **QUICK)


@pytest.fixture(scope="module")
def families(gpt):
    table, names = with_cloze().drop(columns="surprisal"), ["lens", "entropy", "cloze", "agreement"]
    return horsa.run(
        table, {"G": gpt}, unit="word", predictors=names, baselines="untrained", **QUICK
    )


def test_a_column_needs_no_model_and_its_slope_equals_least_squares(cloze, tmp_path):
    (finding,) = cloze.findings.itertuples()
    assert (finding.family, finding.status, finding.lag) == ("cloze", "holds", 0)
    inputs = cloze.inputs()
    (target,) = inputs.targets(["total_fixation"], AnalysisOptions())
    table, rows = inputs.sample.items.table, np.arange(len(target.values))
    controls = design_on(target.controls, rows, len(rows)).basis
    lags = [name + lag for name in ("cloze", "surprisal") for lag in ("", "_lag1", "_lag2")]
    fit = sm.OLS(target.values, np.column_stack([table[lags], controls]))
    fit = fit.fit(
        cov_type="cluster", cov_kwds={"groups": target.clusters.labels, "use_correction": False}
    )
    gain, sd = cloze.gains.set_index("family").loc["cloze"], table["cloze"].std(ddof=0)

    assert gain["per_sd"] == pytest.approx(fit.params[0] * sd)
    assert gain["per_sd_ci_low"] < -80 * sd < gain["per_sd_ci_high"] < 0
    # Readers and word types add to the variance between clusters.
    assert 1 <= round(gain["per_sd_se"] / (fit.bse[0] * sd), 6) < 1.5
    assert "Higher cloze goes with shorter reading" in cloze.verdict
    cloze.save(tmp_path)
    assert_same_tables(horsa.load(tmp_path), cloze)
    assert {"cloze", "cloze_lag2"} <= set(pd.read_csv(tmp_path / "long.csv"))


def test_each_family_gets_what_agreement_gets_and_shares_alpha(families, gpt):
    findings = families.findings.set_index("family")
    assert list(findings.index) == ["lens", "entropy", "cloze", "agreement"]
    assert_allclose(findings["alpha"], 0.05 / 4)
    assert findings[["bound", "ci_low", "p"]].notna().all(axis=None)
    tested = families.correlations.query("kind == 'lens'")
    assert set(tested["predictor"]) == {"G:lens0", "G:lens1", "G:lens2"}  # the top is the control
    assert set(tested["lag"]) == {0, 1, 2}
    assert list(families.baselines["family"]) == ["agreement", "lens", "entropy"]
    assert list(families.gains.query("family == 'lens'")["model"]) == [
        "G",
        *tested["predictor"].unique(),
    ]
    assert findings.loc["lens", "predictor"].replace(":", "_") in families.to_long()

    alone = horsa.run(with_cloze().drop(columns="surprisal"), {"G": gpt}, unit="word", **QUICK)
    same = ["predictor", "partial_rho", "p", "bound"]
    assert findings.loc["agreement", same].tolist() == pytest.approx(
        alone.findings.loc[0, same].tolist()
    )


def test_the_answer_has_a_row_for_each_family_and_for_surprisal(families, tmp_path):
    families.save(tmp_path)

    table = families.verdict.split("\n\n")[3].splitlines()
    assert len(table) == 6
    starts = ["G:lens", "G:entropy", "cloze", "G", "surprisal"]
    assert [row[: len(start)] for start, row in zip(starts, table[1:], strict=True)] == starts
    assert "ΔLL by layer" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "logit lens" in (tmp_path / "methods.txt").read_text(encoding="utf-8")
    assert_same_tables(horsa.load(tmp_path), families)


def test_surprisal_is_no_control_of_its_own_family(gpt):
    table = with_cloze().drop(columns="surprisal")

    result = horsa.run(table, {"G": gpt}, unit="word", predictors="surprisal", **QUICK)

    rows = result.correlations.query("target == 'total_fixation'").set_index("predictor")
    assert_allclose(rows.loc["G:surprisal", "partial_rho"], rows.loc["surprisal", "partial_rho"])
    assert_allclose(*result.gains.set_index("model").loc[["G", "surprisal"], "delta_ll"])


def test_a_reanalysis_takes_stored_predictors_and_refuses_others(families):
    again = families.analyze(predictors=["entropy", "word_length"])

    assert list(again.findings["family"]) == ["entropy", "word_length"]
    assert "G1-G2" not in again.verdict.split("\n")[0]
    with pytest.raises(horsa.InputError, match="no attention, which needs a new run"):
        families.analyze(predictors="attention")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"predictors": "clze"}, "predictor are .*'cloze'"),
        ({"predictors": "lens"}, "needs at least one model"),
        ({"predictors": "word_type"}, "holds text"),
        ({"predictors": "cloze", "targets": "cloze"}, "both a predictor and a target"),
        ({"predictors": "cloze", "targets": "skipping"}, "no reader skipped"),
        ({"predictors": "cloze", "targets": "log:nothing"}, "numeric columns are"),
    ],
)
def test_bad_predictors_and_targets_are_refused(options, cause):
    with pytest.raises(horsa.InputError, match=cause):
        horsa.run(with_cloze(n=10), unit="word", **QUICK | options)


def test_a_sentence_table_does_not_take_its_predictor_for_a_target():
    rng = np.random.default_rng(0)
    table = horsa.read_corpus(word_table()).sentences[["text", "total_fixation"]]

    result = horsa.run(
        table.assign(rating=rng.random(len(table))),
        predictors=["rating", "log_frequency"],
        features="none",
        resamples=0,
    )

    assert set(result.findings["target"]) == {"total_fixation"}
    assert list(result.findings["family"]) == ["rating", "log_frequency"]


@pytest.mark.parametrize("unit", ["word", "sentence"])
def test_log_times_and_skipping_come_from_single_readers(unit):
    table, names = with_cloze(), ["log:total_fixation", "skipping"]
    table.loc[
        np.random.default_rng(0).random(len(table)) < 0.2, ["total_fixation", "first_pass"]
    ] = 0
    options = QUICK | {"unit": unit, "predictors": "cloze", "targets": names, "resamples": 0}

    result = horsa.run(table, **options).analyze(exclude_readers=["r0"])

    rows = table.assign(place=table.groupby("reader").cumcount()).query("reader != 'r0'")
    times = rows["total_fixation"]
    rows = rows.assign(log=np.log(times.where(times > 0)), skipping=times == 0)
    expected = rows.groupby(["place", "sentence_id"])[["log", "skipping"]].mean()
    if unit == "sentence":
        expected = expected.groupby("sentence_id", sort=False).mean()
    assert_allclose(result.items[names], expected)
    assert list(result.ceilings["target"]) == names
    assert set(result.to_long()["skipping"]) == {0, 1} or unit == "sentence"
    assert_same_tables(result, horsa.run(table, **options, exclude_readers=["r0"]))


def test_corpora_pool_each_familys_gain_and_slope(gpt, tmp_path):
    corpora = {
        name: with_cloze(seed, n=40).drop(columns="surprisal") for seed, name in enumerate("ab", 1)
    }
    options = QUICK | {"unit": "word", "predictors": ["cloze", "lens"], "baselines": "untrained"}

    found = horsa.run_corpora(corpora, {"G": gpt}, out=tmp_path, **options)

    assert found.findings.set_index("family").loc["cloze", "status"] == "holds"
    gains = found.gains.fillna({"baseline": ""}).set_index(["family", "baseline"])
    assert set(gains.index) == {
        ("cloze", ""),
        ("lens", ""),
        ("lens", "untrained"),
        ("surprisal", ""),
    }
    each, (common, _) = (
        gains.loc[[("cloze", "")]].iloc[:2],
        gains.loc[[("cloze", "")]].iloc[2:].itertuples(),
    )
    own = pd.concat(one.gains.query("family == 'cloze'") for one in found.results.values())
    for size in ("delta_ll", "per_sd"):
        assert_allclose(each[size], own[size])
        assert getattr(common, size) == pytest.approx(np.average(own[size], weights=own["n"]))
    assert common.per_sd_se < own["per_sd_se"].max()
    assert "surprisal" in found.verdict.split("\n\n")[2]
    assert 'href="../../report.html"' in (tmp_path / "corpora/a/report.html").read_text(
        encoding="utf-8"
    )
    pd.testing.assert_frame_equal(horsa.Comparison.load(tmp_path).gains, found.gains)


def test_the_script_for_lme4_tests_every_family(families, rscript, tmp_path):
    families.save(tmp_path)

    def run(*arguments):
        status, output = rscript(tmp_path / "lmer.R", *arguments)
        assert status == 0, output
        return output

    tests = dict(part.split(" and ", 1) for part in run().split("== ")[1:])
    assert {"G:mean", "G:entropy", "cloze"} < set(tests)
    assert float(tests["cloze"].split(", p = ")[1].split()[0]) < 0.01
    assert "Likelihood-ratio test" in run("G:lens3")


def test_surprisal_costs_the_published_time_per_bit_in_the_maze(shared):
    columns = {"document": "item", "sentence_id": "item+sentence", "maze": "mean_rt"}

    result = horsa.run(
        shared / "data/natural-stories-maze/words.csv.gz",
        columns=columns | {"surprisal": "gpt2_surprisal"},
        unit="word",
        predictors="surprisal",
        features="log_frequency",
        targets="maze",
    )

    analysed = take_sample(result.inputs().items).items.table.dropna(subset="maze")
    assert result.gains["per_sd"].item() / analysed["surprisal"].std() == pytest.approx(24, abs=3)
