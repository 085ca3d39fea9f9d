"""Items without text in a run, and the comparisons that see an item move away from all."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rsatoolbox.rdm import compare
from scipy import sparse, stats
from scipy.spatial.distance import pdist, squareform

import horsa
from tests.studies import QUICK, vectors, word_table

N = 40
A, B = vectors(N, 2)
IDS = [f"{number:02}" for number in range(N)]


def rows_of(x, metric="correlation"):
    return squareform(pdist(x, metric))[~np.eye(N, dtype=bool)].reshape(N, -1)


def plain_cka(a, b):
    a, b = ((x - x.mean(axis=0)) @ (x - x.mean(axis=0)).T for x in (a, b))
    return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))


def plain_shift(a, b):
    return -np.abs(stats.zscore(rows_of(a).mean(axis=1)) - stats.zscore(rows_of(b).mean(axis=1)))


def plain_rho_a(a, b):
    return np.diagonal(compare(rows_of(a, "euclidean"), rows_of(b, "euclidean"), "rho-a"))


def test_rho_a_equals_rsatoolbox_with_ties():
    found = horsa.agreement({"a": A.round(), "b": B > 1}, "euclidean", "rho-a")
    assert_allclose(found["a-b"], plain_rho_a(A.round(), B > 1))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, "distances"])
def test_cka_equals_the_cosine_of_rows_of_centred_gram_matrices(form):
    if form == "distances":
        found = horsa.agreement(
            {"a": squareform(pdist(A)), "b": squareform(pdist(B))}, "precomputed", "cka"
        )
    else:
        found = horsa.agreement({"a": form(A), "b": form(B)}, comparison="cka")
    assert_allclose(found["a-b"], plain_cka(A, B))


@pytest.mark.parametrize(("comparison", "plain"), [("cka", plain_cka), ("shift", plain_shift)])
def test_a_run_has_them_too_and_a_sample_comes_near(comparison, plain, no_figures, tmp_path):
    result = horsa.run(
        word_table(N), {"a": A, "b": B}, comparison=comparison, out=tmp_path, **QUICK
    )

    assert_allclose(result.agreement["a-b"], plain(A, B))
    assert result.reference_folds.select_dtypes("number").abs().to_numpy().max() > 0
    sampled = horsa.agreement({"a": A, "b": B}, comparison=comparison, sample=N - 4)
    assert stats.pearsonr(sampled["a-b"], plain(A, B))[0] > 0.9


def test_shift_finds_an_item_that_moves_away_from_all_and_ranks_do_not():
    moved = np.column_stack([A, 9 * (np.arange(N) == 7)])
    layers = {"a": A, "b": moved}
    assert horsa.agreement(layers, "euclidean")["a-b"][7] == 1
    assert horsa.agreement(layers, "euclidean", "shift")["a-b"].idxmin() == 7


@pytest.fixture
def images(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"item_id": IDS, "kind": ["face", "tool"] * 20, "animate": [1, 0] * 20})
    table.assign(size=rng.normal(size=N), **{"": ""}).to_csv(tmp_path / "items.csv", index=False)
    np.savez(tmp_path / "a.npz", item_id=IDS[::-1], vectors=A[::-1])
    return tmp_path / "items.csv", {
        "a": tmp_path / "a.npz",
        "b": pd.DataFrame(B).assign(item_id=IDS),
    }


def test_items_without_text_get_no_features_controls_or_unasked_targets(images, tmp_path):
    result = horsa.run(*images, out=tmp_path / "out")

    assert list(result.agreement["item_id"]) == IDS
    assert_allclose(result.agreement["a-b"], horsa.agreement({"a": A, "b": B})["a-b"])
    assert result.findings.empty
    assert result.correlations.empty
    assert list(pd.read_csv(tmp_path / "out" / "items.csv")) == [
        "item_id",
        "kind",
        "animate",
        "size",
    ]
    assert list(horsa.load(tmp_path / "out").disagreements("a", "b"))[:2] == [
        "item_id",
        "agreement",
    ]


def test_a_named_column_or_a_reading_measure_is_a_target(images, tmp_path):
    table, models = pd.read_csv(images[0], dtype={"item_id": str}), images[1]

    named = horsa.run(*images, targets=["size"], exclude_sentences=["00"], out=tmp_path / "out")
    timed = horsa.run(table.assign(rt=500 + 50 * table["size"]), models, resamples=99)

    (row,) = named.correlations.query("predictor == 'a-b'").itertuples()
    expected = stats.spearmanr(named.agreement["a-b"][1:], table["size"][1:])[0]
    assert row.rho == row.partial_rho == pytest.approx(expected)
    assert list(timed.findings["target"]) == ["rt"]
    assert len(timed.to_long()) == N
    assert timed.analyze(targets=[]).findings.empty


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [("tfidf", {}, "reads text, but the items have none"), (B, {"unit": "word"}, "has no text")],
)
def test_what_needs_text_is_refused(images, model, options, message):
    with pytest.raises(horsa.InputError, match=message):
        horsa.run(images[0], {"a": A, "b": model}, **options)
