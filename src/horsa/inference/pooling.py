"""Meta-analysis on Fisher's z, from one corpus's effects to those that corpora have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from horsa.inference.correlation import estimate
from horsa.inference.dependence import Errors, Keys
from horsa.inference.design import Floats
from horsa.inference.ranked import Predictors
from horsa.inference.targets import Target
from horsa.inference.variance import standard_errors

# Corpora with the very same errors would leave nothing to divide by.
_LEAST_UNSHARED = 1e-3


@dataclass(frozen=True, eq=False)
class Estimate:
    """Fisher's z or another value for each predictor, whose error over `se` follows Student's t."""

    z: Floats
    se: Floats
    df: Floats

    @property
    def p(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * scipy.stats.t.sf(np.abs(self.z) / self.se, self.df)

    def margin(self, alpha: float) -> Floats:
        return scipy.stats.t.isf(alpha / 2, self.df) * self.se

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the ends as correlations."""
        half = self.margin(alpha)
        return np.tanh(self.z - half), np.tanh(self.z + half)


@dataclass(frozen=True, eq=False)
class Effects(Estimate):
    """Several corpora's estimates. The further arrays are corpora × corpora × predictors."""

    #: How their errors are correlated.
    correlation: Floats
    #: The share of their stimuli that they have in common.
    overlap: Floats

    @property
    def weights(self) -> Floats:
        return self.se**-2 / np.sum(self.se**-2, axis=0)

    def covariances(self, weights: Floats) -> Floats:
        """Return each corpus's part of what shared errors add to a weighted mean's variance."""
        scaled = weights * self.se
        return scaled * (np.sum(self.correlation * scaled, axis=1) - scaled)

    @property
    def unshared(self) -> Floats:
        """The share of the errors' variance that sets corpora apart (Rao and Scott, 1981)."""
        shared = self.covariances(self.weights).sum(axis=0) * np.sum(self.se**-2, axis=0)
        return np.maximum(1 - shared / (len(self.z) - 1), _LEAST_UNSHARED)


def common_effect(corpora: Effects) -> Estimate:
    """Weight by inverse variance, and allow for the weights' own error (Meier, 1953).

    A corpus of few clusters can get too small a standard error by chance, and then too much
    weight. With independent corpora and infinite degrees of freedom this is the textbook
    fixed-effect model.
    """
    weights = corpora.weights
    parts = (weights * corpora.se) ** 2 + corpora.covariances(weights)
    variance = parts.sum(axis=0)
    # Meier's approximation alone is too liberal for several corpora of about ten clusters. Cochran
    # and Carroll (1953) lower the degrees of freedom, which here serves for the test's as well.
    k = max(len(corpora.z), 2)
    lowered = np.maximum(corpora.df - 4 * (k - 2) / (k - 1), 1)
    inflation = 1 + 4 * np.sum(weights * (1 - weights) / lowered, axis=0)
    # Satterthwaite's degrees of freedom, in which the clusters of a shared stimulus count once.
    noise = parts / variance / np.sqrt(lowered)
    with np.errstate(divide="ignore"):
        df = 1 / np.einsum("ap,abp,bp->p", noise, corpora.overlap, noise)
    return Estimate(np.sum(weights * corpora.z, axis=0), np.sqrt(variance * inflation), df)


def weighted_mean(corpora: Effects, weights: Floats) -> Estimate:
    """Take the mean under weights that owe nothing to the estimates, such as numbers of items."""
    weights = weights / weights.sum(axis=0)
    parts = (weights * corpora.se) ** 2 + corpora.covariances(weights)
    noise = parts / parts.sum(axis=0) / np.sqrt(corpora.df)
    df = 1 / np.einsum("ap,abp,bp->p", noise, corpora.overlap, noise)
    return Estimate(np.sum(weights * corpora.z, axis=0), np.sqrt(parts.sum(axis=0)), df)


def random_effects(corpora: Effects) -> tuple[Estimate, Floats]:
    """Return the mean over corpora like these (REML, Hartung–Knapp), and their variance τ²."""
    from pymare.estimators import VarianceBasedLikelihoodEstimator  # slow to import

    k, variances = len(corpora.z), corpora.se**2 * corpora.unshared
    model = VarianceBasedLikelihoodEstimator("reml", small_sample_correction="knapp-hartung")
    fit = model.fit(corpora.z, variances, np.ones((k, 1))).params_
    z, tau2 = fit["fe_params"][0], fit["tau2"][0]
    weights = 1 / (variances + tau2)
    # Hartung and Knapp go by the corpora's spread. A shared error is missing from it, and moves
    # their mean as well.
    shared = corpora.covariances(weights / weights.sum(axis=0)).sum(axis=0) * k / (k - 1)
    return Estimate(z, np.sqrt(fit["inv_cov"][0, 0] + shared), np.full(len(z), k - 1.0)), tau2


def heterogeneity(corpora: Effects, common: Estimate) -> dict[str, Floats]:
    """Return Cochran's Q of the unshared errors, its p-value, and I² as a share."""
    q = np.sum(((corpora.z - common.z) / corpora.se) ** 2, axis=0) / corpora.unshared
    k = len(corpora.z)
    # Welch's (1951) F allows for estimated weights. For known ones it is the χ² test.
    noise = np.maximum(np.sum((1 - corpora.weights) ** 2 / corpora.df, axis=0) / (k**2 - 1), 1e-10)
    p = scipy.stats.f.sf(q / (k - 1) / (1 + 2 * (k - 2) * noise), k - 1, 1 / (3 * noise))
    return {"q": q, "p_q": p, "i2": 1 - (k - 1) / np.maximum(q, k - 1)}


def holm(p: Floats) -> Floats:
    """Adjust p-values by Holm's step-down method.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def holm_level(adjusted: Floats, alpha: float) -> float:
    """Return the level at which Holm's method stops. Exactly the tests that pass lie below it.

    >>> holm_level(np.array([0.06, 0.03, 0.06]), 0.05)
    0.025
    """
    return alpha / max(int(np.sum(adjusted >= alpha)), 1)


def effects(
    predictors: Predictors, targets: Sequence[Target], stimuli: Keys, types: Keys | None
) -> tuple[pd.DataFrame, Errors]:
    """Return a row per target and predictor, and what their errors arise from.

    `se` is of Fisher's z; NaN if it cannot be told.
    """
    found = estimate(predictors, targets)
    error, df = standard_errors(predictors, targets)
    inner = np.where(np.abs(found.rho) < 1, found.rho, np.nan)
    error = np.where(error > 0, error, np.nan)
    se = error / (1 - inner**2)
    columns = {
        "n": found.n,
        "partial_rho": found.rho,
        "fisher_z": np.arctanh(inner),
        "se": se,
        "df": np.where(np.isnan(se), np.nan, df),
    }
    keys = [(target.name, one.name, one.lag) for target in targets for one in predictors]
    table = pd.DataFrame(keys, columns=["target", "predictor", "lag"])
    table = table.assign(**{name: values.T.ravel() for name, values in columns.items()})
    return table, Errors.of(predictors, targets, error, stimuli, types)
