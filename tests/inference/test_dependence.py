from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from horsa.inference.dependence import dependence
from horsa.inference.pooling import effects
from horsa.inference.ranked import Predictor
from horsa.inference.sample import Clusters, Grouping
from horsa.inference.targets import Target

LAGS, SIZE = 2, 6


def corpus(texts, x, y, types=None):
    """Clusters are runs of `SIZE` texts."""
    grouping = Grouping(item="word", group="passage", groups=None, stimuli=texts, types=types)
    clusters = Clusters(texts // SIZE - texts.min() // SIZE, "documents", 10, 10, grouping)
    keys = None if types is None else types.astype(np.uint64)
    return [Predictor("p", x)], [Target("t", y, (), clusters)], texts[None].astype(np.uint64), keys


def between(*corpora):
    return dependence([effects(*one)[1] for one in corpora])


def covariance_by_definition(a, b):
    def parts(predictors, targets, texts, types):
        x, y = (stats.zscore(stats.rankdata(v[0].values)) for v in (predictors, targets))
        x, y = x / np.sqrt(len(x)), y / np.sqrt(len(y))
        return x, y, x * y - (x @ y) * (x**2 + y**2) / 2, texts[0] // SIZE, types

    (xa, ya, sa, ca, ta), (xb, yb, sb, cb, tb) = parts(*a), parts(*b)
    together, by_type = ca[:, None] == cb, 0
    for lag_a, lag_b in product(range(LAGS), repeat=2):
        i, j = np.nonzero((ta[lag_a][:, None] == tb[lag_b]) & ~together)
        weights = [
            1 / (((ta == kind).sum() / LAGS + 5) * ((tb == kind).sum() / LAGS + 5))
            for kind in ta[lag_a][i]
        ]
        by_type += np.average(ya[i] * yb[j], weights=weights) * (xa[i] @ xb[j])
    return sa @ together @ sb + max(by_type, 0)


@pytest.mark.parametrize("start", [0, 30, 60], ids=["same texts", "half", "other texts"])
def test_the_correlation_equals_its_definition(start):
    rng = np.random.default_rng(start)
    words = rng.integers(8, size=121)
    x, y = 2 * rng.normal(size=(2, 8))[:, words] + rng.normal(size=(2, 121))
    a, b = (
        corpus(t, x[t], y[t] + rng.normal(size=60), np.array([words[t], words[t - 1]]))
        for t in (np.arange(60), np.arange(60) + start)
    )
    own = covariance_by_definition(a, a) * covariance_by_definition(b, b)
    expected = covariance_by_definition(a, b) / np.sqrt(own)

    found = between(a, b)

    assert 0.05 < expected < 1
    np.testing.assert_allclose(found.correlation, [[1, expected], [expected, 1]], rtol=1e-5)
    assert found.overlap[0, 1] == pytest.approx(1 - start / 60)


def test_copies_share_all_their_error_in_any_order_and_strangers_none():
    rng, texts = np.random.default_rng(0), np.arange(60)
    x, y = rng.normal(size=(2, 60))
    order = rng.permutation(60)
    copy, stranger = corpus(order, x[order], y[order]), corpus(texts + 60, x, y)

    found = between(corpus(texts, x, y), copy, stranger).correlation

    np.testing.assert_allclose(found, [[1, 1, 0], [1, 1, 0], [0, 0, 1]], atol=1e-6)


def test_effects_are_matched_by_name():
    rng, texts = np.random.default_rng(1), np.arange(60)
    (p,), (t,), *keys = corpus(texts, *rng.normal(size=(2, 60)))
    q, u = Predictor("q", rng.normal(size=60)), replace(t, name="u", values=rng.normal(size=60))

    found = between(([p, q], [t, u], *keys), ([q], [u], *keys)).correlation

    np.testing.assert_allclose(found, [[1, 0], [1, 0], [1, 0], [1, 1], [1, 1]], atol=1e-6)
