import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rsatoolbox.rdm.compare import compare_kendall_tau_a
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import horsa
from horsa.data.layers import Distances
from horsa.rsa import agreement as blocks
from horsa.rsa import distances
from tests.rsa.oracles import by_row, drifting_layers, random_rdm, tau_a


def shared_neighbors(a, b):
    return len({*np.argsort(a, kind="stable")[:10]} & {*np.argsort(b, kind="stable")[:10]}) / 10


ORACLES = {
    "tau-a": tau_a,
    "tau-b": lambda a, b: stats.kendalltau(a, b).statistic,
    "spearman": lambda a, b: stats.spearmanr(a, b).statistic,
    "pearson": lambda a, b: stats.pearsonr(a, b).statistic,
    "mutual-knn": shared_neighbors,
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCK_ROWS", 23)
    monkeypatch.setattr(blocks, "SLAB_BYTES", 5000)
    monkeypatch.setattr(distances, "TILE_VALUES", 2000)


@pytest.mark.parametrize("levels", [2, 5, 200, 10**9])
@pytest.mark.parametrize("n", [3, 4, 5, 9, 17, 33, 64, 65, 66, 130])
def test_tau_a_equals_its_definition(n, levels):
    rng = np.random.default_rng([n, levels])
    rdms = {name: random_rdm(rng, n, levels) for name in "xyz"}
    found = horsa.agreement(rdms, distance="precomputed")
    assert list(found) == ["x-y", "x-z", "y-z"]
    for a, b in combinations(rdms, 2):
        assert_allclose(found[f"{a}-{b}"], by_row(tau_a, rdms[a], rdms[b]), rtol=0, atol=1e-12)


@pytest.mark.parametrize("levels", [3, 100, 10**9])
@pytest.mark.parametrize("n", [29, 67, 121])  # rsatoolbox wants rows as long as a triangle
def test_tau_a_equals_rsatoolbox(n, levels):
    rng = np.random.default_rng([n, levels])
    x, y = random_rdm(rng, n, levels), random_rdm(rng, n, levels)
    expected = by_row(lambda a, b: compare_kendall_tau_a(a, b).item(), x, y)
    found = horsa.agreement({"x": x, "y": y}, "precomputed")
    assert_allclose(found["x-y"], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("comparison", ORACLES)
def test_vectors_with_duplicates_in_many_blocks_equal_scipy(comparison, small_blocks):
    layers = drifting_layers(np.random.default_rng(0), 60, 19, 3)
    for x in layers.values():
        x[[30, 59]] = x[4]
    layers["c"][7] = layers["c"][50]
    found = horsa.agreement(layers, comparison=comparison)
    rdms = {name: squareform(pdist(x, "correlation")).round(13) for name, x in layers.items()}
    for a, b in combinations(layers, 2):
        expected = by_row(ORACLES[comparison], rdms[a], rdms[b])
        assert_allclose(found[f"{a}-{b}"], expected, rtol=0, atol=1e-12)
    if comparison != "mutual-knn":  # there, ties go to the earlier sentence
        assert_array_equal(found.loc[[30, 59]], found.loc[[4, 4]])


@pytest.mark.parametrize(
    ("second", "comparison", "expected"),
    [
        ([1, 3, 2, 2, 5, 5], "tau-a", 2 / 3),
        ([1, 3, 2, 2, 5, 5], "tau-b", 10 / 13),
        ([1, 2, 2, 3, 4, 4], "tau-a", 13 / 15),
    ],
)
def test_worked_example_with_ties(second, comparison, expected):
    x, y = (np.array([0, *row])[:, None] for row in ([1, 2, 2, 3, 4, 4], second))
    found = horsa.agreement({"x": x, "y": y}, "euclidean", comparison)
    assert found.loc[0, "x-y"] == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("comparison", ["tau-a", "pearson"])
def test_threads_change_no_bit(comparison, small_blocks):
    layers = drifting_layers(np.random.default_rng(1), 150, 40, 4)
    one, many = (horsa.agreement(layers, comparison=comparison, threads=k) for k in (1, 5))
    assert_array_equal(one, many)


def test_rotation_and_scale_change_nothing():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(50, 8))
    turned = 7 * x @ stats.ortho_group.rvs(8, random_state=rng)
    for distance in ("cosine", "euclidean", "mahalanobis"):
        assert (horsa.agreement({"x": x, "y": turned}, distance)["x-y"] == 1).all()


def test_a_sample_gives_every_sentence_k_others(small_blocks):
    rng = np.random.default_rng(3)
    x, y = random_rdm(rng, 50, 40), random_rdm(rng, 50, 10**9)
    *drawn, spare = blocks.reference_items(50, 12, seed=7)
    others = [[spare if k == s else k for k in drawn] for s in range(50)]
    found = horsa.agreement({"x": x, "y": y}, "precomputed", sample=12, seed=7)
    assert_allclose(found["x-y"], [tau_a(x[s, k], y[s, k]) for s, k in enumerate(others)])
    assert not found.equals(horsa.agreement({"x": x, "y": y}, "precomputed", sample=12, seed=8))


def test_a_sample_of_vectors_equals_a_sample_of_their_distances(small_blocks):
    layers = drifting_layers(np.random.default_rng(4), 70, 9, 2)
    layers["a"][::9] = layers["a"][1]
    rdms = {name: horsa.rdm(x) for name, x in layers.items()}
    assert horsa.agreement(layers, sample=20).equals(
        horsa.agreement(rdms, "precomputed", sample=20)
    )
    assert horsa.agreement(layers, sample=999).equals(horsa.agreement(layers))


def test_row_statistics_and_neighbours(small_blocks):
    rdm = random_rdm(np.random.default_rng(5), 40, 9)
    space = distances.make_rdm("x", Distances(rdm))
    job = blocks.AgreementJob((space,), np.empty((0, 2), np.int64), "tau-a", np.arange(40))
    found = blocks.join_blocks(job, reversed(list(enumerate(map(job, job.blocks())))))
    rows = rdm[~np.eye(40, dtype=bool)].reshape(40, 39)
    assert_allclose(found["mean"][:, 0], rows.mean(axis=1))
    assert_allclose(found["sd"][:, 0], rows.std(axis=1, ddof=1))
    assert_array_equal(found["neighbor"][:, 0], np.argsort(rdm, kind="stable")[:, 1:11])
    assert_array_equal(found["neighbor_distance"][:, 0], np.sort(rows)[:, :10])


@pytest.mark.parametrize("comparison", ["tau-b", "spearman", "pearson"])
def test_undefined_agreement_is_nan_with_a_count(comparison):
    rdms = {"x": 0.1 * (1 - np.eye(8)), "y": random_rdm(np.random.default_rng(6), 8, 99)}
    with pytest.warns(horsa.HorsaWarning, match="8 of 8"):
        assert horsa.agreement(rdms, "precomputed", comparison)["x-y"].isna().all()


def test_dataframes_are_joined_by_id():
    ids = ["s2", "s10", "01", "1"]
    x = pd.DataFrame(np.random.default_rng(7).normal(size=(4, 5)), index=ids)
    rdm = pd.DataFrame(horsa.rdm(x), index=ids, columns=ids)
    layers = {"x": x, "y": x[::-1], "z": rdm.iloc[[2, 0, 3, 1], ::-1]}
    found = horsa.agreement(layers, {"x": "correlation", "y": "correlation", "z": "precomputed"})
    assert list(found.index) == ids
    assert (found == 1).all(axis=None)


def test_a_column_of_ids_is_no_dimension():
    layers = drifting_layers(np.random.default_rng(9), 12, 5, 2)
    a, b = (pd.DataFrame(x).assign(sentence_id=range(1, 13)) for x in layers.values())
    assert_array_equal(horsa.agreement({"a": a, "b": b[::-1]}), horsa.agreement(layers))


def test_copies_tie_in_a_sample_too():
    layers = drifting_layers(np.random.default_rng(10), 30, 5, 2)
    found = horsa.agreement({name: np.tile(x, (2, 1)) for name, x in layers.items()}, sample=20)
    assert_array_equal(found[:30], found[30:])


FRAME = pd.DataFrame(np.random.default_rng(8).normal(size=(4, 5)), index=list("abcd"))


@pytest.mark.parametrize(
    ("layers", "options", "message"),
    [
        ({"x": FRAME, "y": FRAME.set_axis(list("abce"))}, {}, "y: 'e'.*x: 'd'"),
        ({"x": FRAME, "y": FRAME.set_axis(list("abcc"))}, {}, "repeat 'c'"),
        ({"x": FRAME, "y": FRAME[::-1], "z": FRAME.to_numpy()}, {}, "different orders"),
        ({"x": np.eye(4), "y": np.eye(5)}, {}, "x has 4, y has 5"),
        ({"x": FRAME}, {}, "two layers"),
        ([FRAME, FRAME], {}, "mapping"),
        (dict.fromkeys(["a-b", "c", "a", "b-c"], FRAME), {}, "a-b-c"),
        ({"x": FRAME, "y": FRAME}, {"comparison": "tau"}, "Choose from"),
        ({"x": FRAME, "y": FRAME}, {"comparison": "mutual-knn"}, "only 3 others"),
        ({"x": FRAME, "y": FRAME}, {"threads": 0}, "at least 1"),
        ({"x": FRAME, "y": FRAME}, {"sample": 2, "seed": -1}, "seed is -1"),
        ({"x": FRAME, "y": FRAME}, {"sample": 1}, "at least 2"),
        ({"x": FRAME, "y": FRAME}, {"distance": {"x": "cosine"}}, "'y'"),
    ],
)
def test_mistakes_are_input_errors(layers, options, message):
    with pytest.raises(horsa.InputError, match=message):
        horsa.agreement(layers, **options)


def test_the_array_functions_need_no_torch():
    check = (
        "import sys; sys.modules['torch'] = None; import horsa, numpy as np;"
        "x = np.random.default_rng(0).random((5, 4)); layers = {'x': x, 'y': x};"
        "assert horsa.agreement(layers).min().item() == horsa.rsm(layers).min(axis=None) == 1"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
