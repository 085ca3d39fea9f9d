"""Models against groups of subjects: the values, the joining of items, and the conclusion."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rsatoolbox.inference import boot_noise_ceiling, eval_dual_bootstrap, eval_fixed
from rsatoolbox.model import ModelFixed
from rsatoolbox.rdm import RDMs
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import horsa
from horsa.cli.main import main
from tests.encoders.support import save_model
from tests.studies import WORDS, benchmark

N = 14
IDS = [f"i{number:02}" for number in range(N)]
READY = {"distance": "precomputed", "resamples": 0}


def make(count=5, n=N, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n, 6))
    subjects = {f"s{k}": features + rng.normal(size=(n, 6)) for k in range(count)}
    models = {"good": features, "half": features[:, :3], "tied": features[:, :1] > 0}
    return [{k: squareform(pdist(v)) for k, v in own.items()} for own in (subjects, models)]


def framed(rdm, keep=slice(None)):
    return pd.DataFrame(rdm, IDS, IDS).iloc[keep, keep]


def for_rsatoolbox(subjects, models):
    fixed = [ModelFixed(name, RDMs(rdm[np.newaxis])) for name, rdm in models.items()]
    return fixed, RDMs(np.array(list(subjects.values())))


def assert_same_scores(one, other):
    numbers = ["score", "ceiling_lower", "ceiling_upper"]
    assert_allclose(one.evaluations[numbers], other.evaluations[numbers], atol=1e-12)
    own, others = (found.item_evaluations.set_index(["layer", "item_id"]) for found in (one, other))
    assert_allclose(own["gap"], others["gap"][own.index], atol=1e-12)


@pytest.mark.filterwarnings("ignore:Noise ceiling for tau")
@pytest.mark.parametrize("comparison", ["rho-a", "spearman", "tau-a", "tau-b", "pearson"])
def test_scores_and_ceilings_equal_rsatoolbox(comparison):
    subjects, models = make()
    method = {"pearson": "corr", "tau-b": "kendall"}.get(comparison, comparison)

    rows = horsa.evaluate(subjects, models, comparison=comparison, **READY).evaluations

    fixed, data = for_rsatoolbox(subjects, models)
    assert list(rows["layer"]) == list(models)
    assert_allclose(rows["score"], eval_fixed(fixed, data, method=method).get_means())
    ceilings = rows.loc[0, ["ceiling_lower", "ceiling_upper"]].to_numpy(float)
    assert_allclose(ceilings, boot_noise_ceiling(data, method=method))


@pytest.mark.slow
def test_errors_agree_with_the_dual_bootstrap_of_rsatoolbox():
    subjects, models = make(count=8, n=20)

    found = horsa.evaluate(subjects, models, distance="precomputed", resamples=3000)

    np.random.seed(0)  # noqa: NPY002 (rsatoolbox draws from it)
    peer = eval_dual_bootstrap(*for_rsatoolbox(subjects, models), method="rho-a", N=300)
    assert_allclose(found.evaluations["se"], np.sqrt(peer.model_var), rtol=0.2)
    assert_allclose(found.differences["se"], np.sqrt(peer.diff_var), rtol=0.2)
    below = found.evaluations["ceiling_lower"] - found.evaluations["score"]
    se = below.abs() / stats.t.isf(found.evaluations["p_ceiling"] / 2, 7)
    assert_allclose(se, np.sqrt(peer.noise_ceil_var[:, 0]), rtol=0.25)


def plain_gaps(subjects, model):
    gaps = []
    for item in range(len(model)):
        ranks = np.array([stats.rankdata(np.delete(one[item], item)) for one in subjects])
        others = [stats.spearmanr(own, ranks.sum(axis=0) - own)[0] for own in ranks]
        scores = [stats.spearmanr(own, np.delete(model[item], item))[0] for own in ranks]
        gaps.append(np.mean(others) - np.mean(scores))
    return np.array(gaps)


def test_gaps_and_their_jackknife_equal_brute_force():
    subjects, models = make()
    people = list(subjects.values())
    columns = pd.DataFrame(
        {"item_id": range(1, N + 1), "kind": ["a", "b"] * 7, "x": np.cos(range(N))}
    )

    found = horsa.evaluate(
        subjects, models, comparison="spearman", covariates=columns, by=["kind", "x"], **READY
    )

    rows, gaps = found.item_evaluations.query("layer == 'half'"), plain_gaps(people, models["half"])
    each = np.array([plain_gaps(people[:k] + people[k + 1 :], models["half"]) for k in range(5)])
    assert_allclose(rows["gap"], gaps)
    assert_allclose(rows["se"], 2 * each.std(axis=0))
    t = (gaps - gaps.mean()) / (2 * (each.T - each.mean(axis=1)).std(axis=1))
    assert_allclose(rows["p_fdr"], stats.false_discovery_control(stats.t.sf(t, 4)))
    by = found.gaps_by.query("layer == 'half'")
    assert_allclose(by["gap"][:2], [gaps[::2].mean(), gaps[1::2].mean()])
    assert by["rho"].iloc[2] == pytest.approx(stats.spearmanr(gaps, columns["x"])[0])


def test_the_images_equal_the_reference(shared, tmp_path, capsys, monkeypatch):
    data = shared / "data" / "images92"
    monkeypatch.setenv("COLUMNS", "100")
    given = ["--subjects", f"IT={data}/algonauts_fmri_rdms.npz:IT_*", "--distance", "precomputed"]
    given += ["--model", f"M={data}/model_rdms.npz", "--covariates", f"{data}/items.csv"]

    assert main(["evaluate", *given, "--by", "category", "--out", str(tmp_path)]) == 0

    screen, found = capsys.readouterr().out, horsa.load(tmp_path)
    assert screen.startswith("monkeyIT explains IT best")
    assert len(screen.splitlines()) <= 24
    expected = pd.read_csv(shared / "reference" / "images92-items.csv", dtype={"item_id": str})
    rows = expected[["item_id", "layer"]].merge(found.item_evaluations)[list(expected)]
    assert_allclose(rows.iloc[:, 2:], expected.iloc[:, 2:], atol=1e-5)


@pytest.mark.parametrize("how", ["absent", "NaN"])
def test_subjects_are_joined_by_id_and_a_missing_item_is_counted(how):
    subjects, models = make()
    given = {
        name: framed(rdm, np.random.default_rng(k).permutation(N))
        for k, (name, rdm) in enumerate(subjects.items())
    }
    given["s2"] = given["s2"].drop(index="i00", columns="i00")
    if how == "NaN":
        given["s2"] = given["s2"].reindex(index=IDS, columns=IDS)

    with pytest.warns(horsa.HorsaWarning, match="1 item.*s2.*'i00'"):
        found = horsa.evaluate(given, {k: framed(v) for k, v in models.items()}, **READY)

    rest = [{k: framed(v, slice(1, None)) for k, v in own.items()} for own in (subjects, models)]
    assert_same_scores(found, horsa.evaluate(*rest, **READY))
    assert "13 items (1 more are not shared by all)" in found.verdict


def test_every_way_to_give_subjects_has_the_same_result(tmp_path):
    subjects, models = make()
    models, expected = {k: framed(v) for k, v in models.items()}, None
    (tmp_path / "each").mkdir()
    for name, rdm in subjects.items():
        framed(rdm, slice(None, None, -1)).to_csv(tmp_path / "each" / f"{name}.csv")
    np.savez(tmp_path / "all.npz", sentence_id=IDS, other=models["good"], **subjects)
    stack = np.array(list(subjects.values()))
    triangles = np.array(list(map(squareform, stack)))
    objects = RDMs(stack, pattern_descriptors={"item_id": IDS}), RDMs(stack)

    for given in (
        subjects,
        stack,
        list(stack),
        triangles,
        *objects,
        tmp_path / "each",
        f"{tmp_path}/all.npz:s*",
    ):
        found = horsa.evaluate(given, models, **READY)
        assert_same_scores(found, expected := expected or found)


@pytest.mark.parametrize("form", ["%.18e", "%d", "triangles"])
def test_arrays_without_any_ids_or_header_keep_every_item(form, tmp_path):
    subjects, models = ({k: v.round() for k, v in own.items()} for own in make())
    given = [np.array([squareform(one) for one in own.values()]) for own in (subjects, models)]
    for name, rdm in subjects.items() if form != "triangles" else ():
        np.savetxt(tmp_path / f"{name}.csv", rdm, form, ",")
        given = tmp_path, np.array(list(models.values()))

    found = horsa.evaluate(given[0], {"M": given[1]}, **READY).evaluations

    assert_allclose(found["score"], horsa.evaluate(subjects, models, **READY).evaluations["score"])


def test_ids_that_differ_in_leading_zeros_are_refused():
    subjects, models = make()
    plain, padded = ([form.format(k + 1) for k in range(N)] for form in ("{}", "{:02}"))
    model = pd.DataFrame(models["good"], padded, padded)
    with pytest.raises(horsa.InputError, match="leading zeros"):
        horsa.evaluate(
            {k: pd.DataFrame(v, plain, plain) for k, v in subjects.items()}, {"m": model}, **READY
        )


def test_the_conclusion_claims_no_more_than_the_tables_show():
    subjects, models = make()
    columns = pd.DataFrame({"item_id": range(1, N + 1), "x": np.cos(range(N))})

    found = horsa.evaluate(subjects, models, covariates=columns, by="x", resamples=100)

    assert " explains the subjects best" in found.verdict
    assert "and reaches the noise ceiling" in found.verdict
    assert "is not shown to follow x" in found.verdict


def test_sets_share_one_correction_and_a_saved_study_repeats(tmp_path):
    (first, models), (second, _) = make(), make(seed=1)
    np.savez(tmp_path / "brains.npz", **first, **{f"t{k}": v for k, v in second.items()})
    np.savez(tmp_path / "models.npz", **models)
    sets = {"<b>": f"{tmp_path}/brains.npz:s*", "late": f"{tmp_path}/brains.npz:t*"}

    found = horsa.evaluate(sets, {"M": tmp_path / "models.npz"}, resamples=50, out=tmp_path / "out")

    rows = found.evaluations
    assert list(rows["subjects"]) == ["<b>"] * 3 + ["late"] * 3
    assert_allclose(rows["p_fdr"], stats.false_discovery_control(rows["p"]))
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for again in (
        horsa.load(tmp_path / "out"),
        horsa.evaluate(tmp_path / "out" / "study.toml", threads=1),
    ):
        for name, table in found.tables().items():
            pd.testing.assert_frame_equal(getattr(again, name), table)


def test_one_subject_has_scores_and_nothing_else(tmp_path):
    subjects, models = make(count=1)

    found = horsa.evaluate(subjects, models, distance="precomputed", out=tmp_path)

    assert found.evaluations["score"].notna().all()
    assert found.item_evaluations["score"].notna().all()
    assert found.evaluations[["se", "p", "ceiling_lower", "ceiling_upper"]].isna().all(axis=None)
    assert "one subject allows no test" in found.verdict


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda s: s | {"copy": 3 * s["s1"].astype("f4")}, {}, "s1 and copy have the same RDM"),
        (lambda s: s | {"s1": s["s1"][1:, 1:]}, {}, "s1 has the shape"),
        (lambda s: s | {"s1": "nothing.npy"}, {}, "no file or folder"),
        (
            lambda s: {"a": framed(s["s0"]), "b": framed(s["s1"], slice(None, None, -1))},
            {},
            "no ids",
        ),
        (
            lambda s: {"a": framed(s["s0"], slice(7)), "b": framed(s["s1"], slice(7, N))},
            {},
            "no ids",
        ),
        (lambda s: s | {"flat": 1 - np.eye(N)}, {}, "all distances of flat are equal"),
        (
            lambda s: RDMs(s["s0"][None], pattern_descriptors={"index": range(N, 0, -1)}),
            {},
            "reordered",
        ),
        (dict, {"comparison": "cka"}, "no noise ceiling"),
        (dict, {"by": "size"}, "names 'size'"),
        (dict, {"pairs": "all"}, "no setting 'pairs'"),
    ],
)
def test_bad_input_is_refused_by_name(change, options, message):
    subjects, models = make()
    with pytest.raises(horsa.InputError, match=message):
        horsa.evaluate(change(subjects), models, **READY | options)


def test_a_networks_layers_are_the_candidates_for_a_list_of_words(tmp_path):
    words, gpt = WORDS[:N], save_model(tmp_path / "gpt", "gpt2")
    pd.DataFrame({"word": words, "kind": ["a", "b"] * 7}).to_csv(
        tmp_path / "words.csv", index=False
    )
    subjects = {name: rdm[::-1, ::-1] for name, rdm in make()[0].items()}
    np.savez(tmp_path / "fmri.npz", word_id=words[::-1], **subjects)
    options = {"corpus": tmp_path / "words.csv", "by": "kind", "baselines": "untrained"}

    found = horsa.evaluate(
        tmp_path / "fmri.npz", {"G": gpt}, unit="word", out=tmp_path / "out", **options | READY
    )

    layers = dict(horsa.encode(words, gpt, label="G"))
    expected = horsa.evaluate(make()[0], layers, **READY).evaluations
    assert_allclose(found.evaluations["score"][: len(layers)], expected["score"])
    assert list(found.evaluations["layer"]) == [*layers, *(f"{one} (untrained)" for one in layers)]
    assert list(found.items["item_id"]) == words
    assert (tmp_path / "out" / "figures" / "depth.png").exists()
    assert_same_scores(horsa.evaluate(tmp_path / "out" / "study.toml"), found)


@pytest.mark.slow
def test_arrays_alone_import_no_pytorch(tmp_path):
    code = (
        "import sys, horsa, numpy as np; x = np.random.rand(5, 9, 4);"
        "horsa.evaluate(x[1:], {'m': x[0]}, resamples=9, out=sys.argv[1]);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0


@pytest.mark.slow
def test_equal_models_seldom_differ_and_only_wrong_items_are_found():
    simulated = benchmark("evaluation.py")
    assert simulated.shares(simulated.equal_models, 50, 8, 16, 0.3).max() < 0.13
    wrong, noisy, ordinary, column = simulated.shares(simulated.odd_items, 40)
    assert wrong > 0.75
    assert max(noisy, ordinary) < 0.02
    assert column < 0.15
