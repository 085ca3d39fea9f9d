"""Spearman's correlations of families of predictors with each target, plain and partial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from horsa.inference.design import Control, Floats
from horsa.inference.max_test import MaxTest
from horsa.inference.ranked import NOTHING_LEFT, Predictors, ranked_sets
from horsa.inference.resampling import Resampling
from horsa.inference.sign_flips import max_tests
from horsa.inference.targets import Target


@dataclass(frozen=True, eq=False)
class Estimates:
    """Arrays of predictors × targets. `p` takes the items as independent."""

    n: NDArray[np.int64]
    rho: Floats
    p: Floats


@dataclass(frozen=True, eq=False)
class Family:
    """A row for each target and predictor, and the test that gave `partial_p_maxstat`."""

    predictors: Predictors
    table: pd.DataFrame
    test: MaxTest
    #: That test's critical value, by target.
    critical: dict[str, float]


def estimate(predictors: Predictors, targets: Sequence[Target]) -> Estimates:
    """Correlate ranks, given each target's controls. A variable against itself is NaN."""
    shape = len(predictors), len(targets)
    n, rho, df = np.zeros(shape, np.int64), np.full(shape, np.nan), np.full(shape, np.nan)
    for ranked in ranked_sets(predictors, targets):
        n[ranked.cells], df[ranked.cells] = len(ranked.rows), ranked.df
        rho[ranked.cells] = ranked.unexplained(ranked.x) @ ranked.unexplained(ranked.y).T
    rho = np.where(_is_itself(predictors, targets), np.nan, np.clip(rho, -1, 1))
    # Rounding must not leave a perfect correlation a hair from 1, where p is very sensitive.
    rho = np.where(np.abs(rho) > 1 - 1e-14, np.sign(rho), rho)
    with np.errstate(divide="ignore"):
        t = np.abs(rho) * np.sqrt(df / (1 - rho**2))
    return Estimates(n, rho, 2 * scipy.stats.t.sf(t, df))


def without_controls(targets: Sequence[Target]) -> list[Target]:
    return [replace(target, controls=()) for target in targets]


def within_few_groups(targets: Sequence[Target]) -> list[Target]:
    """Keep the one control that a test of a plain correlation needs.

    A few documents can line up by chance, and no resampling of so few would show it.
    """
    return [replace(target, controls=(target.group,) if target.group else ()) for target in targets]


def correlate(
    families: Sequence[Predictors], targets: Sequence[Target], resampling: Resampling, alpha: float
) -> list[Family]:
    """Return every plain and `partial_` statistic, with intervals at the level 1 − alpha.

    Families are resampled together, which shares the controls' regressions, and tested apart.
    """
    every = [predictor for family in families for predictor in family]
    parts = [slice(*span) for span in pairwise(accumulate(map(len, families), initial=0))]
    bare, names = without_controls(targets), [target.name for target in targets]
    plain, tests = _infer(every, parts, bare, within_few_groups(targets), resampling, alpha)
    partial = plain
    if any(target.controls for target in targets):
        partial, tests = _infer(every, parts, targets, targets, resampling, alpha)
    columns = plain | {f"partial_{name}": values for name, values in partial.items()}
    wanted = ~_is_itself(every, targets)

    def family(part: slice, test: MaxTest) -> Family:
        keys = [(name, one.name, one.lag) for name in names for one in every[part]]
        table = pd.DataFrame(keys, columns=["target", "predictor", "lag"])
        table = table.assign(**{name: values[part].T.ravel() for name, values in columns.items()})
        critical = dict(zip(names, test.critical(alpha), strict=True))
        return Family(every[part], table[wanted[part].T.ravel()], test, critical)

    return list(map(family, parts, tests))


def with_length(family: Family, length: Target | None) -> pd.DataFrame:
    """Return a family's table, with each predictor's tie to the items' length."""
    if length is None:
        return family.table.assign(rho_length=np.nan, r2_length=np.nan)
    predictors = family.predictors
    ties = {
        "rho_length": estimate(predictors, without_controls([length])).rho[:, 0],
        "r2_length": explained_by(predictors, length),
    }
    place = family.table.index % max(len(predictors), 1)
    return family.table.assign(**{name: values[place] for name, values in ties.items()})


def explained_by(predictors: Predictors, control: Target) -> Floats:
    """Return the share of each predictor's rank variance that a spline of one variable explains."""
    shares = np.full(len(predictors), np.nan)
    spline = replace(control, controls=(Control(control.name, control.values),))
    for ranked in ranked_sets(predictors, [spline]):
        left, total = (np.vecdot(x, x) for x in (ranked.design.residuals(ranked.x), ranked.x))
        if ranked.df > 0 and ranked.design.basis.shape[1] > 1:
            shares[ranked.predictors] = 1 - left / np.where(total > NOTHING_LEFT, total, np.nan)
    return np.clip(shares, 0, 1)


def _infer(
    predictors: Predictors,
    families: Sequence[slice],
    targets: Sequence[Target],
    as_tested: Sequence[Target],
    resampling: Resampling,
    alpha: float,
) -> tuple[dict[str, np.ndarray], list[MaxTest]]:
    found = estimate(predictors, targets)
    bonferroni, fdr, maxstat, low, high = np.full((5, *found.p.shape), np.nan)
    tests = max_tests(predictors, families, as_tested, found.rho, resampling)
    for family, test in zip(families, tests, strict=True):
        p = found.p[family]
        defined = ~np.isnan(p)
        bonferroni[family] = np.minimum(p * defined.sum(axis=0), 1)
        for target, members in enumerate(defined.T):
            fdr[family][members, target] = scipy.stats.false_discovery_control(p[members, target])
        maxstat[family], (low[family], high[family]) = test.p, test.interval(alpha)
    return {
        "n": found.n,
        "rho": found.rho,
        "p": found.p,
        "p_bonferroni": bonferroni,
        "p_fdr": fdr,
        "p_maxstat": maxstat,
        "ci_low": low,
        "ci_high": high,
    }, tests


def _is_itself(predictors: Predictors, targets: Sequence[Target]) -> NDArray[np.bool_]:
    same = [predictor.column == target.name for predictor in predictors for target in targets]
    return np.array(same, dtype=bool).reshape(len(predictors), len(targets))
