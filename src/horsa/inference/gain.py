"""Does a predictor improve on the controls for held-out items?

Two scores answer that: R² with everything in ranks, and the Gaussian log-likelihood with everything
in its own values. No estimate of a held-out score's variance is unbiased (Bengio and Grandvalet,
2004). So the intervals are for the true gains, which are functions of the partial correlations.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product

import numpy as np
import scipy

from horsa.inference.design import Control, Design, Floats, design_on, unit_ranks
from horsa.inference.max_test import scores
from horsa.inference.ranked import Predictors, complete_rows, ranked_sets
from horsa.inference.resampling import Resampling
from horsa.inference.sample import Labels
from horsa.inference.targets import Target

# A combination of controls is fitted only if the training folds hold this share of its variance.
# Otherwise a spline of `trial`, say, would be extrapolated wildly into a held-out document.
_LEAST_SUPPORT = 0.05
_NOTHING_LEFT = 1e-8


@dataclass(frozen=True, kw_only=True)
class Gain:
    """The columns of `gains`, for the predictor that each fold chose."""

    n: int
    r2_controls: float
    r2_with_pair: float
    gain: float
    ci_low: float
    ci_high: float
    pair: str
    pair_share: float
    #: In nats per item.
    delta_ll: float
    delta_ll_ci_low: float
    delta_ll_ci_high: float
    #: That of the held-out value, over clusters.
    delta_ll_se: float
    per_sd: float
    per_sd_ci_low: float
    per_sd_ci_high: float
    per_sd_se: float


def cross_validate(
    candidates: Predictors, target: Target, resampling: Resampling, critical: float
) -> Gain | None:
    """Choose a predictor, and fit all its lags, inside each training fold. None if impossible.

    `critical` is of the max-statistic test of the candidates' family.
    """
    groups = [list(lags) for _, lags in groupby(candidates, lambda predictor: predictor.name)]
    groups = [lags for lags in groups if all(_varies(predictor.values) for predictor in lags)]
    every = [predictor for lags in groups for predictor in lags]
    present = np.ones(len(target.values), dtype=bool)
    for predictor in every:
        present &= ~np.isnan(predictor.values)
    rows = complete_rows(present, target, target.controls)
    distinct, values = target.clusters.distinct(rows), target.explained[rows]
    if not groups or not resampling.applies_to(distinct) or not _varies(values):
        return None
    design, clusters = design_on(target.controls, rows, distinct), target.clusters.labels[rows]
    if distinct < 2 * design.basis.shape[1] or clusters[0] == clusters[-1]:
        return None
    folds = resampling.folds(target.clusters.count)[:, clusters]

    def assess(*, ranked: bool) -> tuple[Floats, list[int], Floats]:
        x = np.array([[predictor.values[rows] for predictor in lags] for lags in groups])
        x = unit_ranks(x) if ranked else x - x.mean(axis=2, keepdims=True)
        y = scipy.stats.zscore(unit_ranks(values) if ranked else values)
        ends = scores(every, [target], ranked=ranked).interval(critical)
        shares = _true_share(x, design, *(end.reshape(x.shape[:2]) for end in ends))
        x = x.mT.copy()
        repeats = list(resampling.map(lambda fold: _predict(x, y, design.basis, fold), folds))
        chosen = [best for _, choices in repeats for best in choices]
        return np.hstack([predictions for predictions, _ in repeats]), chosen, shares

    (without, left, _, _), chosen, shares = assess(ranked=True)
    r2_controls, r2_with_pair = 1 - np.mean(without**2), 1 - np.mean(left**2)
    low, high = shares * min(1 - r2_controls, 1)
    ((best, times),) = Counter(chosen).most_common(1)
    (without, left, before, after), _, shares = assess(ranked=False)
    with np.errstate(divide="ignore"):
        least_nats, most_nats = -np.log1p(-shares) / 2
    nats = (np.log(before / after) + without**2 / before - left**2 / after) / 2
    deviations = nats.reshape(-1, len(rows)).mean(axis=0) - nats.mean()
    by_cluster = np.bincount(clusters, deviations)[np.unique(clusters)]
    return Gain(
        n=len(rows),
        r2_controls=r2_controls,
        r2_with_pair=r2_with_pair,
        gain=r2_with_pair - r2_controls,
        ci_low=low,
        ci_high=high,
        pair=groups[best][0].name,
        pair_share=times / len(chosen),
        delta_ll=nats.mean(),
        delta_ll_ci_low=least_nats,
        delta_ll_ci_high=most_nats,
        delta_ll_se=np.sqrt(len(by_cluster) * by_cluster.var(ddof=1)) / len(rows),
        **slope(groups[best], target, critical),
    )


def slope(lags: Predictors, target: Target, critical: float) -> dict[str, float]:
    """Return the change in the target for one SD of a predictor at lag 0, given its other lags."""
    first, *later = lags
    others = (Control(f"lag {one.lag} of {one.name}", one.values, linear=True) for one in later)
    target = replace(target, controls=(*target.controls, *others))
    found = dict.fromkeys(("per_sd", "per_sd_ci_low", "per_sd_ci_high", "per_sd_se"), np.nan)
    for own in ranked_sets([first], [target], ranked=False):
        (x, (x_length,)), (y, (y_length,)) = own.scaled(own.x), own.scaled(own.y)
        rho = np.vdot(x, y)
        if not abs(rho) < 1:
            break
        # What this slope leaves has no link with the predictor, and so has the slope's variance.
        change = rho * y_length / x_length
        rest = scores([first], [target.less(change * first.values)], ranked=False)
        scale = own.x.std() * y_length * np.sqrt(1 - rho**2) / x_length
        per_sd, ends = change * own.x.std(), (end.item() for end in rest.interval(critical))
        values = per_sd, *(per_sd + scale * end for end in ends), scale * np.sqrt(rest.ss.item())
        found = dict(zip(found, values, strict=True))
    return found


def _varies(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return bool(len(known) and known.min() < known.max())


def _true_share(x: Floats, design: Design, lows: Floats, highs: Floats) -> Floats:
    """Return the least and the most partial R² that the best candidate can have.

    `x` is candidates × lags × items, and the rest are the ends of each one's partial correlation.
    """
    ranges = []
    for lags, low, high in zip(x, lows, highs, strict=True):
        if np.isnan(low).any():
            continue
        # With ρ the lags' correlations with the target, R² is the squared length of this times ρ.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(design.residuals(lags))))
        whitening = (axes / np.sqrt(np.where(variances > _NOTHING_LEFT, variances, np.inf))).T
        corners = np.array(list(product(*zip(low, high, strict=True))))
        least = 0.0
        if (low * high > 0).any():
            box = low, np.nextafter(high, 2)
            least = 2 * scipy.optimize.lsq_linear(whitening, np.zeros(len(low)), box, "bvls").cost
        ranges.append((least, np.square(corners @ whitening.T).sum(axis=1).max()))
    return np.minimum(np.max(ranges, axis=0), 1) if ranges else np.full(2, np.nan)


def _predict(x: Floats, y: Floats, basis: Floats, folds: Labels) -> tuple[Floats, list[int]]:
    """Fit candidates × items × lags to `y`, and return the predictions and each fold's choice.

    The array is 4 × items: the held-out errors without and with the chosen candidate, and the
    training folds' error variance without and with it.
    """
    k = basis.shape[1]
    held_out = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    known = np.column_stack([basis, y])
    # A training set's sums of products are the whole's less the held-out fold's.
    sums = [_sums(known[rows], x[:, rows]) for rows in held_out]
    totals = [sum(parts) for parts in zip(*sums, strict=True)]
    found, chosen = np.empty((4, len(y))), []
    for rows, own in zip(held_out, sums, strict=True):
        gram, with_x, squares = (total - part for total, part in zip(totals, own, strict=True))
        inverse = _inverse(gram[:k, :k], _LEAST_SUPPORT)
        y_fit, x_fit = inverse @ gram[:k, k], inverse @ with_x[:, :k]
        covariance = with_x[:, k] - y_fit @ with_x[:, :k]
        least = _NOTHING_LEFT * np.trace(squares, axis1=1, axis2=2)[:, np.newaxis]
        weights = _inverse(squares - x_fit.mT @ with_x[:, :k], least)
        slopes = np.vecdot(weights, covariance[:, np.newaxis])
        explained = np.vecdot(slopes, covariance)
        chosen.append(best := int(explained.argmax()))
        found[0, rows] = errors = y[rows] - basis[rows] @ y_fit
        found[1, rows] = errors - (x[best, rows] - basis[rows] @ x_fit[best]) @ slopes[best]
        left = gram[k, k] - y_fit @ gram[:k, k] - np.array([[0], [explained[best]]])
        found[2:, rows] = np.maximum(left / (len(y) - len(rows)), _NOTHING_LEFT)
    return found, chosen


def _sums(known: Floats, x: Floats) -> Sequence[Floats]:
    return known.T @ known, np.tensordot(x, known, (1, 0)).mT, x.mT @ x


def _inverse(gram: Floats, least: float | Floats) -> Floats:
    """Invert symmetric matrices along the axes that hold more than the least variance."""
    variances, axes = np.linalg.eigh(gram)
    return (axes / np.where(variances > least, variances, np.inf)[..., np.newaxis, :]) @ axes.mT
