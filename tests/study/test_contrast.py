"""Designed experiments: the effects, what makes one provisional, and bad designs."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import horsa
from horsa.cli.main import main
from horsa.inference.contrasts import over_items
from horsa.inference.contrasts import tested as with_tests
from horsa.inference.resampling import Resampling
from horsa.study.contrast.effects import judge, pick
from tests.encoders.support import save_model
from tests.studies import WORDS, benchmark

ITEMS, GPT2 = 12, {"G": "openai-community/gpt2"}
WITZEL = {
    "relative": ("relative_high", "relative_low"),
    "adverb": ("adverb_high", "adverb_low"),
    "and": ("and_no_comma", "and_comma"),
}


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return {"G": save_model(tmp_path_factory.mktemp("gpt"), "gpt2")}


def stimuli(conditions=("a", "b")):
    """The critical word is the condition's own, and each condition has one more word before it."""
    rng, rows = np.random.default_rng(0), []
    for item in range(ITEMS):
        start, end = (
            list(rng.choice(WORDS, 3, replace=False)),
            list(rng.choice(WORDS, 3, replace=False)),
        )
        for k, condition in enumerate(conditions):
            text = " ".join([*["every"] * k, *start, WORDS[k + 2], *end]) + "."
            rows.append((f"{item}{condition}", f"i{item}", condition, text, 4 + k))
    return pd.DataFrame(
        rows, columns=["sentence_id", "item", "condition", "text", "critical_position"]
    )


def readings(conditions=("a", "b"), readers=8):
    rng, table = np.random.default_rng(1), stimuli(conditions)
    words = table.assign(word=table["text"].str.split()).explode("word")
    words["position"] = words.groupby("sentence_id").cumcount() + 1
    words["region"] = words["position"] - words["critical_position"]
    number = words["item"].str[1:].astype(int) + words["condition"].map(conditions.index)
    rows = pd.concat(
        words[(number + k) % len(conditions) == 0].assign(reader=f"r{k}") for k in range(readers)
    )
    slow = 150 * ((rows["condition"] == "a") & (rows["region"] == 0))
    rows = rows.assign(rt=rng.normal(400, 40, len(rows)) + slow)
    return rows.drop(columns=["text", "critical_position"]).reset_index(drop=True)


def item_effects(rows, column, weights, region=0):
    cells = rows[rows["region"] == region].groupby(["item", "condition"])[column].mean().unstack()
    return (cells[list(weights)] @ pd.Series(weights)).dropna()


def own_effects(found):
    rows = found.effects[found.effects["baseline"].isna()]
    return rows.set_index(["contrast", "variable", "region"]).sort_index()


def test_a_models_effect_is_a_t_test_over_items_of_its_scores(gpt, tmp_path):
    names = ["surprisal", "lens", "agreement"]

    found = horsa.contrast(stimuli(), gpt, readouts=names, baseline_seeds=2, out=tmp_path)

    words = horsa.score(stimuli(), gpt, readouts=names)
    words["region"] = words["position"] - words["critical_position"]
    for name, region in (("G:surprisal", 0), ("G:lens1", 1), ("G:mean", -1)):
        test = stats.ttest_1samp(item_effects(words, name, {"a": 1, "b": -1}, region), 0)
        row = own_effects(found).loc["a-b", name, region]
        assert_allclose(
            row[["t", "p", "ci_low", "ci_high"]].to_numpy(float),
            [*test, *test.confidence_interval()],
            rtol=2e-2,
        )
    assert set(found.effects["region"]) == {-1, 0, 1, 2}
    assert set(found.effects["baseline"].dropna()) == {"untrained"}
    assert list(found.findings["family"]) == names
    assert (tmp_path / "figures" / "a_b-layers.png").exists()


def test_readers_alone_with_an_interaction_and_an_item_that_lacks_a_cell(tmp_path):
    rows = readings(("a", "b", "c", "d"))
    rows[rows["sentence_id"] != "3c"].to_csv(tmp_path / "times.csv", index=False)
    contrasts = {"both": ("a", "b", "c", "d"), "one": ("a", "b")}

    with pytest.warns(horsa.HorsaWarning, match="both: .* left out: 'i3'"):
        found = horsa.contrast(tmp_path / "times.csv", contrasts=contrasts, out=tmp_path / "out")

    expected = item_effects(rows, "rt", {"a": 1, "b": -1, "c": -1, "d": 1}).drop("i3")
    row = own_effects(found).loc["both", "rt", 0]
    assert (row["n_items"], row["estimate"]) == (ITEMS - 1, pytest.approx(expected.mean()))
    assert "both: readers show an effect" in found.verdict
    assert "1 more lack" in found.verdict
    for again in (horsa.load(tmp_path / "out"), horsa.contrast(tmp_path / "out" / "study.toml")):
        pd.testing.assert_frame_equal(again.effects, found.effects)


def test_regions_may_be_labels_of_several_words():
    rows = readings()
    labels = rows["region"].map({0: "verb", 1: "verb", 2: "spill"}).fillna("other")

    found = horsa.contrast(rows.assign(region=labels), critical="verb", resamples=0)

    merged = rows.assign(region=rows["region"].replace({1: 0, 2: 1}))
    for region in (0, 1):
        expected = item_effects(merged, "rt", {"a": 1, "b": -1}, region).mean()
        assert own_effects(found).loc[("a-b", "rt", region), "estimate"] == pytest.approx(expected)
    assert own_effects(found).loc[("a-b", "rt", 0), "p_maxstat"] < 0.05
    assert "Bonferroni" in found.report().methods()


def test_the_answer_names_the_measure_that_passes_and_its_skips():
    rows = readings().rename(columns={"rt": "first_pass"})
    rows["total_fixation"] = np.random.default_rng(2).normal(800, 40, len(rows))
    rows.loc[rows.query("condition == 'b' and region == 0").index[::4], "first_pass"] = 0

    verdict = horsa.contrast(rows).verdict

    assert re.search("readers show an effect, .* in first_pass", verdict)
    assert "count as 0 ms. In that region they are 0% in a and 25% in b" in verdict


def test_regions_that_count_from_the_start_need_the_critical_one():
    rows = readings().query("condition == 'a' or position > 1")
    rows = rows.assign(position=rows["region"] + 4, region=rows["region"] + 3)
    with pytest.raises(horsa.InputError, match="Region 0 starts every sentence"):
        horsa.contrast(rows)
    assert "readers show an effect" in horsa.contrast(rows, critical=3).verdict


def second_wording(table):
    return pd.concat(
        [table, table[:1].assign(sentence_id="x", text="the dog saw a cat under a house.")]
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"contrasts": {"x": ("a", "B")}}, "names 'B'.* are 'a', 'b'"),
        (None, {"contrasts": {"x": ("a", "a")}}, "two different ones"),
        (
            lambda t: t.assign(critical_position=[40, *t["critical_position"][1:]]),
            {},
            "'i0 in a' have no critical",
        ),
        (second_wording, {}, "'i0 in a' have two wordings"),
        (lambda t: t.drop(columns="critical_position"), {}, "where the critical word is"),
        (lambda t: t.drop(columns="item"), {}, "no column item"),
        (lambda t: stimuli(("a", "b", "c")), {}, "Say which to compare"),
    ],
)
def test_a_bad_design_is_refused_by_name(gpt, change, options, message):
    with pytest.raises(horsa.InputError, match=message):
        horsa.contrast((change or pd.DataFrame)(stimuli()), gpt, **options)


@pytest.mark.parametrize(
    ("before", "untrained", "own", "status", "reason"),
    [
        (0, 0, 3, "holds", None),
        (-4, 0, 3, "holds", None),
        (3, 0, 3, "provisional", "region −1"),
        (0, 4, 3, "provisional", "untrained"),
        (0, None, 3, "provisional", "not compared with the untrained"),
        (3, 0, 0, "inconclusive", None),
    ],
)
def test_an_effect_must_go_further_than_its_rivals(before, untrained, own, status, reason):
    columns = pd.MultiIndex.from_product([["G"], [-1, 0]], names=["variable", "region"])
    noise = stats.zscore(np.random.default_rng(0).normal(size=(2, 24, 2)), axis=1)
    effects = pd.DataFrame(noise[0] + [before, own], columns=columns)
    seeds = (
        {}
        if untrained is None
        else {"untrained": pd.DataFrame(noise[1] + untrained, columns=columns)}
    )
    draws = Resampling(count=500, seed=0)

    best = pick(with_tests(over_items(effects), effects, draws).reset_index())
    row = judge(best, effects, seeds, draws)

    assert row["status"] == status
    assert (reason or "") in (row.get("reason") or "")


@pytest.mark.slow
def test_a_small_latin_square_seldom_shows_an_effect_that_is_not_there():
    findings = benchmark("contrast.py").findings
    assert pd.DataFrame(findings(seed, 12, 12, 0.15) for seed in range(200)).mean().max() < 0.09


def test_witzels_maze_has_its_effects_and_the_intervals_of_lme4(shared, rscript, tmp_path):
    file = shared / "data" / "witzel" / "g_maze.csv.gz"

    found = horsa.contrast(file, where={"correct": 1}, contrasts=WITZEL, out=tmp_path)

    rows = own_effects(found).xs(("rt", 0), level=["variable", "region"]).loc[list(WITZEL)]
    assert_allclose(rows["estimate"], [144.5, 272.7, 10.9], atol=0.06)
    each = found.item_effects.query("region == 0").groupby("contrast", sort=False)["effect"]
    assert_allclose(each.mean() / each.sem(), [4.3, 6.3, 0.2], atol=0.06)
    for name, (a, b) in WITZEL.items():
        code = (
            f"d <- read.csv('{tmp_path}/long.csv');"
            f"d <- subset(d, region == 0 & condition %in% c('{a}', '{b}'));"
            f"d$x <- (d$condition == '{a}') - 0.5;"
            "m <- lme4::lmer(rt ~ x + (x | reader) + (x | item), d); cat('SE', sqrt(vcov(m)[2, 2]))"
        )
        se = float(re.search(r"SE (\S+)", rscript("-e", code)[1])[1])
        assert rows.loc[name, "se"] == pytest.approx(se, rel=0.2)
    status, output = rscript(tmp_path / "lmer.R")
    assert status == 0, output
    assert "adverb" in output


def test_saps_garden_paths_in_gpt2(shared, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    given = [str(shared / "data" / "sap" / "words.csv.gz"), "--model", f"G={GPT2['G']}"]
    contrasts = {name: (f"{name}_AMB", f"{name}_UAMB") for name in ("NPS", "NPZ", "MVRR")}
    flags = ["--contrast", "npz=NPZ_AMB,NPZ_UAMB", "--baseline-seeds", "1", "--out", str(tmp_path)]

    assert main(["contrast", *given, *flags]) == 0

    assert len(capsys.readouterr().out.splitlines()) <= 24
    assert list(horsa.load(tmp_path).findings["status"]) == ["holds"]
    for boundary, expected in (("trailing", [2.30, 6.55, 3.23]), ("leading", [2.32, 6.95, 3.02])):
        found = horsa.contrast(
            given[0], GPT2, contrasts=contrasts, word_boundary=boundary, baselines="none"
        )
        rows = found.effects.query("variable == 'G:surprisal' and region == 0")
        assert_allclose(rows["estimate"], expected, atol=0.02)


def test_saps_readers_have_their_published_effects(shared):
    data = shared / "data" / "sap"
    contrasts = {"npz": ("NPZ_AMB", "NPZ_UAMB"), "agreement": ("UNAGREE", "AGREE")}

    found = horsa.contrast(
        data / "spr_trials.csv.gz", stimuli=data / "sentences.csv", contrasts=contrasts
    )

    rows = found.effects.query("region >= 0")
    assert_allclose(rows["estimate"], [120.8, 150.2, 65.0, 20.0, 57.4, 20.7], atol=2)
