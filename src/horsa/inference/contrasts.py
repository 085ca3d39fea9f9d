"""Tests of a mean over items, and of one that rests on readers as well."""

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from horsa.inference.design import Floats
from horsa.inference.findings import ALPHA
from horsa.inference.resampling import Resampling

# Targets of pure noise, which show how many degrees of freedom a design leaves.
_DRAWS = 200
_FEWEST_FLIPS = 100


def can_flip(resamples: int, items: int) -> bool:
    """Too few different flips are too coarse for a test. Bonferroni's takes their place."""
    return min(resamples, 2 ** (items - 1)) >= _FEWEST_FLIPS


def over_items(effects: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each column of items' effects, with what a t test needs."""
    n = effects.count()
    return pd.DataFrame(
        {"n_items": n, "estimate": effects.mean(), "se": effects.sem(), "df": n - 1.0}
    )


def tested(estimates: pd.DataFrame, effects: pd.DataFrame, resampling: Resampling) -> pd.DataFrame:
    """Add `t`, the interval, `p`, and `p_maxstat` over all the rows.

    The maximum's distribution comes from flipping the signs of whole items. It is taken on the
    scale of p, so that it serves for rows with other degrees of freedom too.
    """
    estimate, se, df = (estimates[name].to_numpy(float) for name in ("estimate", "se", "df"))
    values, n = effects.fillna(0).to_numpy(), effects.count().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where((estimate == 0) & (se == 0), 0, estimate / se)
        means = resampling.signs(len(values)) @ values / n
        flipped = means / np.sqrt(np.maximum((values**2).sum(axis=0) / n - means**2, 0) / (n - 1))
    p, margin = 2 * scipy.stats.t.sf(np.abs(t), df), scipy.stats.t.isf(ALPHA / 2, df) * se
    least = np.fmin.reduce(2 * scipy.stats.t.sf(np.abs(flipped), n - 1), axis=1, initial=1)
    as_low = np.searchsorted(np.sort(least), p * (1 + 1e-9), side="right")
    corrected = np.maximum((as_low + 1) / (resampling.count + 1), p)
    if not can_flip(resampling.count, len(values)):
        corrected = np.minimum(p * len(p), 1)
    ends = {"ci_low": estimate - margin, "ci_high": estimate + margin}
    return estimates.assign(t=t, **ends, p=p, p_maxstat=corrected)


def over_items_and_readers(rows: pd.DataFrame) -> tuple[float, float]:
    """Return the standard error of Σ weight × value, and its degrees of freedom.

    `rows` has `item`, `reader`, `condition`, `weight` and `value`. The variance between items and
    that between readers both hold the residual's, so that is taken off once, as in Clark's (1973)
    quasi-F. In a Latin square the readers' speeds cancel over the items, but not within one. So
    each side is cleared of the other's intercepts first.
    """
    weights = rows["weight"].to_numpy()[:, np.newaxis]
    noise = np.random.default_rng(0).normal(size=(len(rows), _DRAWS))
    values = np.column_stack([rows["value"], noise])
    item, reader, condition, trial = (
        _indicators(rows.groupby(keys, observed=True).ngroup().to_numpy())
        for keys in ("item", "reader", "condition", ["item", "reader"])
    )
    values = values - _means(condition, values, np.abs(weights))
    of_items, of_readers = _intercepts(values, item, reader)
    parts = ((item, of_readers), (reader, of_items), (trial, of_items + of_readers))
    sums = np.array(
        [np.square(by.T @ (weights * (values - less))).sum(axis=0) for by, less in parts]
    )
    # Fitting takes away a share of the noise, and of the degrees of freedom with it.
    kept = sums[:, 1:].mean(axis=1) / np.square(weights).sum()
    variances = sums[:, 0] / np.where(kept > 1e-9, kept, np.inf)
    dfs = np.maximum(kept * [by.shape[1] for by, _ in parts], 1)
    # A variance of slopes cannot be negative, so a side below the residual adds nothing.
    counted = variances[:2] > variances[2]
    terms = np.array([*counted, 1 - counted.sum()]) * variances
    doubt = np.sum(terms**2 / dfs)
    return np.sqrt(terms.sum()), terms.sum() ** 2 / doubt if doubt else dfs[0]


def _indicators(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _means(groups: sparse.csr_array, values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Give each row the mean of its group."""
    ones = np.ones((len(values), 1))
    return groups @ ((groups.T @ (weights * values)) / (groups.T @ (weights * ones)))


def _intercepts(
    values: Floats, item: sparse.csr_array, reader: sparse.csr_array
) -> tuple[Floats, Floats]:
    """Fit both by least squares, and give each row its own. The readers' have a mean of 0."""
    met = (item.T @ reader).toarray()
    normal = np.diag(met.sum(axis=1)) - (met / met.sum(axis=0)) @ met.T
    of_items = item @ np.linalg.lstsq(normal, item.T @ (values - _means(reader, values)), 1e-10)[0]
    of_readers = _means(reader, values - of_items)
    return of_items + of_readers.mean(axis=0), of_readers - of_readers.mean(axis=0)
