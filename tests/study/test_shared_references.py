"""Every item is compared with the same references, and the tests allow for that."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import kendalltau

import horsa
from horsa.rsa.agreement import cut_into_folds

OPTIONS = {"features": "none", "distance": "euclidean", "controls": "none", "targets": "y"}


def study(y, first, second, **options):
    table = pd.DataFrame({"text": [f"Sentence {k}." for k in range(len(y))], "y": y})
    return horsa.run(table, {"A": first, "B": second}, **OPTIONS | options)


@pytest.mark.parametrize(
    ("n", "count", "size"), [(7, 0, 0), (20, 5, 4), (205, 10, 20), (5000, 10, 101)]
)
def test_folds_are_equal_and_separate(n, count, size):
    folds = cut_into_folds(np.arange(n), np.arange(n), seed=0)

    assert [len(fold) for fold in folds] == [size] * count
    assert len(np.unique(folds)) == count * size


def test_a_fold_takes_its_documents_whole():
    documents = np.arange(400) // 20

    folds = cut_into_folds(np.arange(400), documents, seed=3)

    assert [len(set(documents[fold])) for fold in folds] == [2] * 10


def test_the_stored_changes_are_those_of_agreement_against_each_fold_alone():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(60, 5))
    second = first + rng.normal(size=(60, 5))
    a, b = cdist(first, first), cdist(second, second)
    alone = np.array(
        [
            [
                kendalltau(a[item, others], b[item, others]).statistic
                for fold in cut_into_folds(np.arange(60), np.arange(60), seed=0)
                for others in [fold[fold != item][:5]]
            ]
            for item in range(60)
        ]
    )

    result = study(rng.normal(size=60), first, second, resamples=0)

    stored = result.reference_folds.query("kind == 'agreement'").filter(like="fold")
    expected = (alone - alone.mean(axis=1, keepdims=True)) * np.sqrt(5 / 59)
    sd = result.agreement["A-B"].std(ddof=0)
    np.testing.assert_allclose(stored.to_numpy(float) * sd, expected, rtol=2e-3, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"sample": 60}], ids=str)
def test_a_layer_that_encodes_the_target_gives_no_link(options):
    """By symmetry there is none, but references of one kind happen to lie nearer to all."""
    statuses, as_independent = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = rng.choice([-1.0, 1.0], 300)
        first = rng.normal(size=(300, 100)) * rng.lognormal(0, 0.2, (300, 1))
        result = study(y, first, np.column_stack([first, 3 * y]), resamples=60, **options)
        statuses.append(result.findings["status"][0])
        as_independent.append(result.correlations["p"][0])

    assert statuses.count("holds") <= 2
    assert sum(p < 0.05 for p in as_independent) >= 6


@pytest.mark.parametrize(
    ("options", "status"),
    [({}, "holds"), ({"sample": 6}, "provisional"), ({"comparison": "mutual-knn"}, "provisional")],
)
def test_without_folds_a_link_is_provisional(options, status):
    rng = np.random.default_rng(0)
    y, first = rng.random(300), rng.normal(size=(300, 20))
    second = first + y[:, None] * rng.normal(size=(300, 20))
    second[y > 0.5] = rng.normal(size=((y > 0.5).sum(), 20))

    found = study(y, first, second, resamples=60, **options | {"distance": "cosine"}).findings

    assert found["status"].tolist() == [status]
