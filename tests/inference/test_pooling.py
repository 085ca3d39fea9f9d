import io
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import horsa
from horsa.inference.dependence import Dependence
from horsa.inference.meta_analysis import Evidence, synthesize
from horsa.inference.pooling import Effects, common_effect, heterogeneity, holm, random_effects
from tests.studies import benchmark

SIMULATED = benchmark("pooling.py")
METAFOR = """
d <- read.csv(file("stdin"))
for (own in split(d, d$predictor)) for (method in c("EE", "REML")) {
  f <- metafor::rma(fisher_z, sei = se, data = own, method = method,
                    test = if (method == "REML") "knha" else "z", control = list(threshold = 1e-12))
  cat(own$predictor[1], method, sprintf("%.12g",
      c(tanh(c(f$b, f$ci.lb, f$ci.ub)), f$pval, f$tau2, f$QE, f$QEp, f$I2 / 100)), "\\n")
}
"""


def effects(z, se=0.03, df=np.inf, target="time", ceiling=np.nan):
    """`z` is corpora × pairs, with NaN where a corpus lacks a pair."""
    z = np.array(z, float)
    corpus, pair = np.indices(z.shape).reshape(2, -1)
    table = pd.DataFrame(
        {"corpus": [f"c{k}" for k in corpus], "predictor": [f"p{k}" for k in pair]}
    )
    table = table.assign(fisher_z=z.ravel(), se=np.broadcast_to(se, z.shape).ravel(), df=df)
    table = table.assign(
        target=target, model="M", kind="pair", lag=0, n=100, lacks=None, family="agreement"
    )
    table = table.assign(ceiling=np.broadcast_to(ceiling, len(z))[corpus])
    return table.assign(partial_rho=np.tanh(table["fisher_z"])).dropna(subset="fisher_z")


def tables(given):
    """Pool independent corpora."""
    codes, names = pd.factorize(given["corpus"])
    apart = np.eye(len(names))
    return synthesize(Evidence(given, Dependence(apart[codes], apart)), 0.1, {})


def correlated(z, se, df=np.inf, correlation=0.0, overlap=0.0):
    k, shape = len(z), (len(z), *np.shape(z))
    matrices = (np.where(np.eye(k), 1, value)[..., None] for value in (correlation, overlap))
    arrays = np.broadcast_arrays(z, se, df)
    return Effects(*arrays, *(np.broadcast_to(matrix, shape) for matrix in matrices))


def has_metafor():
    check = ["Rscript", "-e", "library(metafor)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


@pytest.mark.slow
def test_both_models_equal_metafor():
    if not has_metafor():
        (pytest.fail if os.environ.get("HORSA_REQUIRE_ALL") else pytest.skip)("needs R's metafor")
    rng = np.random.default_rng(0)
    se = rng.uniform(0.02, 0.12, (7, 9))
    z = rng.normal(0.05, np.hypot(se, np.linspace(0, 0.2, 9)))
    z[2:, 0] = z[:4, 1] = z[::3, 5] = np.nan
    given = effects(z, se)
    done = subprocess.run(
        ["Rscript", "-e", METAFOR], input=given.to_csv(), capture_output=True, text=True, check=True
    )
    numbers = ["rho", "ci_low", "ci_high", "p", "tau2", "q", "p_q", "i2"]
    expected = pd.read_csv(io.StringIO(done.stdout), sep=r"\s+", names=["pair", "method", *numbers])

    pooled = tables(given)["pooled"].sort_values(["predictor", "method"])

    assert pooled["k"].tolist()[::2] == [2, 3, 7, 7, 7, 4, 7, 7, 7]
    assert (expected["tau2"] > 0.001).sum() > 3
    found = pooled[numbers[:-1]].fillna({"tau2": 0})
    np.testing.assert_allclose(found, expected[numbers[:-1]], rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(pooled["i2"][::2], expected["i2"][::2], atol=1e-9)


def test_holm_equals_statsmodels():
    p = np.random.default_rng(1).uniform(0, 0.4, 40).round(2) ** 3
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


def test_noisy_standard_errors_do_not_make_the_far_tail_liberal():
    rng, shape = np.random.default_rng(2), (5, 100_000)
    z, se = rng.normal(size=shape), np.sqrt(rng.chisquare(9, shape) / 9)
    allowing, textbook = (
        np.mean(common_effect(correlated(z, se, df)).p < 0.002) for df in (9, np.inf)
    )
    assert 0.001 < allowing < 0.0035
    assert textbook > 0.01


def test_statuses_follow_from_the_corrected_test_and_the_bound():
    given = pd.concat(
        [
            effects([[-0.1, 0.01], [-0.1, 0]], target="linked"),
            effects([[0.01, 0], [0.01, -0.01]], target="flat"),
            effects([[0.05, 0], [0.05, 0]], 0.05, target="unclear"),
            effects([[0.9, 0.9]], target="alone"),
        ]
    )
    found = tables(given)["findings"].set_index("target")
    assert found["status"].tolist() == ["holds", "ruled_out", "inconclusive", "untested"]
    se = 0.03 / np.sqrt(2)
    assert found.loc["linked", "p"] == pytest.approx(6 * 2 * stats.norm.sf(0.1 / se))
    assert found.loc["flat", "bound"] == pytest.approx(np.tanh(0.01 + stats.norm.isf(0.05) * se))
    assert found.loc["alone", "reason"] == "only c0 has it"


def test_noisy_times_rule_less_out():
    z, se = [[0.01], [0.01]], [[0.02], [0.04]]
    ceilings = {"none": np.nan, "high": 0.9, "low": [0.2, 0.5], "some": [0.1, np.nan], "noise": 0}
    given = pd.concat(effects(z, se, target=name, ceiling=own) for name, own in ceilings.items())

    found = tables(given)["findings"]

    bound = np.tanh(0.01 + stats.norm.isf(0.05) * (0.02**-2 + 0.04**-2) ** -0.5)
    np.testing.assert_allclose(found["bound"], bound)
    expected = [np.nan, bound / 0.9, bound / 0.26, bound / 0.28, 1]
    np.testing.assert_allclose(found["corrected_bound"], expected)
    assert found["status"].tolist() == ["ruled_out"] * 2 + ["inconclusive"] * 3


def test_a_findings_interval_excludes_0_exactly_when_it_passes():
    sizes = [*[0.3] * 30, *np.linspace(0.04, 0.075, 30)]
    given = pd.concat(effects([[z], [z]], target=str(k)) for k, z in enumerate(sizes))

    found = tables(given)["findings"]

    assert 35 < (found["p"] < 0.05).sum() < 60
    assert ((found["ci_low"] > 0) == (found["p"] < 0.05)).all()


def test_a_link_is_provisional_if_a_corpus_that_enters_it_lacks_a_guard():
    def finding(se):
        given = effects([[-0.2]] * 3, se).assign(lacks=[[], ["no x"], ["no x", "no y"]])
        return tables(given)["findings"].loc[0, ["status", "reason"]].tolist()

    assert finding(0.03) == ["provisional", "no x (in c1, c2); no y (in c2)"]
    assert finding([[0.03], [0.03], [np.nan]]) == ["provisional", "no x (in c1)"]


def test_heterogeneity_is_tested_as_in_welchs_anova():
    rng = np.random.default_rng(5)
    groups = [rng.normal(mean, sd, n) for mean, sd, n in ((0, 1, 8), (1, 2, 12), (0.5, 1, 30))]
    corpora = correlated(*np.array([[[g.mean(), stats.sem(g), len(g) - 1] for g in groups]]).T)

    found = heterogeneity(corpora, common_effect(corpora))["p_q"]

    np.testing.assert_allclose(found, stats.f_oneway(*groups, equal_var=False).pvalue)


def test_copies_of_a_corpus_are_worth_one():
    found = common_effect(correlated([[0.1], [0.1]], 0.05, 1e6, correlation=1, overlap=1))
    np.testing.assert_allclose([found.z, found.se, found.df], [[0.1], [0.05], [1e6]], rtol=1e-5)


def test_every_model_allows_for_shared_errors():
    rng, se = np.random.default_rng(4), np.array([[0.03], [0.04], [0.05], [0.04]])
    z = se * (np.sqrt(0.6) * rng.normal(size=4000) + np.sqrt(0.4) * rng.normal(size=(4, 4000)))
    corpora = correlated(z, se, correlation=0.6)
    common = common_effect(corpora)

    assert np.mean(common.p < 0.05) == pytest.approx(0.05, abs=0.01)
    assert np.mean(heterogeneity(corpora, common)["p_q"] < 0.05) == pytest.approx(0.05, abs=0.015)
    assert np.mean(random_effects(corpora)[0].se ** 2) == pytest.approx(common.z.var(), rel=0.15)


def test_a_corpus_has_no_say_in_the_pair_that_is_tested_on_it():
    z = [[0.9, -0.02, 0], [0, 0.2, 0], [0, 0.2, 0.1]]
    found = tables(effects(z, df=20))["transfer"]
    assert found["predictor"].tolist() == ["p1", "p0", "p0"]
    first = found.iloc[0]
    assert first["rho_elsewhere"] == pytest.approx(np.tanh(0.2))
    assert first["p"] == pytest.approx(2 * stats.t.sf(0.02 / 0.03, 20))
    assert not first["same_sign"]


def invented(unit):
    """A word's vectors are close to its type's, and the types' frequencies follow Zipf's law."""
    rng, (sentences, length) = (
        np.random.default_rng(3),
        {"word": (400, 12), "sentence": (750, 6)}[unit],
    )
    vocabulary = np.array(["".join(rng.choice(list("aeiklmnorst"), 6)) for _ in range(1000)])
    zipf = 1 / np.arange(1, 1001)
    types, row = (
        rng.choice(1000, sentences * length, p=zipf / zipf.sum()),
        np.arange(sentences * length),
    )
    table = pd.DataFrame({"document": row // (4 * length), "sentence_id": row // length})
    table = table.assign(word=vocabulary[types], total_fixation=rng.integers(150, 300, len(row)))
    layers = (rng.normal(size=(1000, 8)) + 0.7 * rng.normal(size=(3, 1000, 8)))[:, types]
    layers += rng.normal(0, 0.4, layers.shape)
    if unit == "sentence":
        layers = rng.normal(size=(3, sentences, 8)).cumsum(axis=0)
    return horsa.run(table, {"V": layers}, unit=unit, features="none", resamples=0).inputs()


@pytest.fixture(scope="module")
def inputs():
    return {unit: invented(unit) for unit in ("sentence", "word")}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
@pytest.mark.parametrize(
    ("unit", "scenario", "shares_errors"),
    [
        ("sentence", SIMULATED.Scenario(), False),
        ("sentence", SIMULATED.Scenario(corpora=SIMULATED.SAME_TEXTS), True),
        ("sentence", SIMULATED.Scenario(corpora=SIMULATED.SOME_TEXTS), True),
        ("word", SIMULATED.Scenario(shares_types=False), False),
        ("word", SIMULATED.Scenario(), True),
        ("word", SIMULATED.Scenario(corpora=SIMULATED.SAME_TEXTS), True),
    ],
)
def test_without_a_link_the_error_rates_are_as_stated(inputs, unit, scenario, shares_errors):
    found = SIMULATED.rates(inputs[unit], scenario, 400)
    assert (found["taken as independent"] > 0.075) == shares_errors
    assert 0 < found["a link passes"] < 0.07
    assert 0.02 < found["transfer passes"] < 0.07
    assert 0.01 < found["Q passes"] < 0.08
    assert 0.93 < found["common covers"] < 0.99
    assert found["random covers"] > 0.92


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
@pytest.mark.parametrize(("unit", "link"), [("sentence", -0.12), ("word", -0.09)])
def test_the_allowance_costs_independent_corpora_little_power(inputs, unit, link):
    found = SIMULATED.rates(inputs[unit], SIMULATED.Scenario(shares_types=False, link=link), 200)
    assert 0.4 < found["taken as independent"] < 0.98
    assert found["a link passes"] > found["taken as independent"] - 0.1
