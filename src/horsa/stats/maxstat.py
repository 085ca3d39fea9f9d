"""The max-statistic test: is a predictor stronger than the best of all would be by chance?

The target's residuals are randomised as in Freedman and Lane's test, by flipping the sign of whole
units. Shuffling them would need documents of one size, and residuals of one spread; real ones are
far wider for short sentences. The statistic is studentised over the units for the same reason.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from horsa.stats.blocks import BLOCK_VALUES, Block, Predictors, cut_into_blocks
from horsa.stats.controls import Floats
from horsa.stats.resampling import Resampling, batches
from horsa.stats.targets import Target

_FLIPS_AT_ONCE = 125
# Flipping no unit or every unit repeats the observed statistic, but for rounding.
_TIE = 1e-9


def maxstat_p(
    predictors: Predictors, targets: Sequence[Target], rho: Floats, resampling: Resampling
) -> Floats:
    """Return two-sided p-values, predictors × targets, corrected over each target's predictors.

    Predictors whose `rho` is NaN take no part. One whose tested association has the other sign
    than its `rho`, as can happen if more is held constant here, gets a p-value of 1.
    """
    observed = np.full(rho.shape, np.nan)
    if not resampling.count:
        return observed
    strongest = np.zeros((len(targets), resampling.count))
    for block in cut_into_blocks(predictors, targets):
        if not resampling.applies_to(len(block.rows)):
            continue
        x, y = block.unexplained(block.x), block.unexplained(block.y)
        # Every block of a target draws the same signs, so their maxima can be combined.
        signs = resampling.signs(targets[block.targets[0]].units.count)
        parts = batches(len(signs), min(_FLIPS_AT_ONCE, BLOCK_VALUES // len(block.rows)))
        for target, residuals in zip(block.targets, y, strict=True):
            tested = ~np.isnan(rho[block.predictors, target] + x[:, 0] + residuals[0])
            if not tested.any():
                continue
            statistics = partial(_statistics, block, x[tested].T.copy(), residuals)
            observed[block.predictors[tested], target] = statistics(np.ones_like(signs[:1]))[0]
            flipped = resampling.map(statistics, (signs[part] for part in parts))
            maxima = np.concatenate([np.abs(batch).max(axis=1) for batch in flipped])
            strongest[target] = np.maximum(strongest[target], maxima)
    p = np.full(rho.shape, np.nan)
    for target, maxima in enumerate(np.sort(strongest, axis=1)):
        weaker = np.searchsorted(maxima, np.abs(observed[:, target]) - _TIE)
        p[:, target] = (resampling.count - weaker + 1) / (resampling.count + 1)
    return np.where(np.isnan(observed), np.nan, np.where(observed * rho < 0, 1.0, p))


def _statistics(block: Block, x: Floats, y: Floats, signs: NDArray[np.int8]) -> Floats:
    """Return resamples × predictors: the units' summed scores over their root sum of squares."""
    flipped = block.design.residuals(signs[:, block.units] * y)
    total, squares = np.zeros((2, len(signs), x.shape[1]))
    starts = np.flatnonzero(np.diff(block.units, prepend=-1))
    for start, stop in pairwise([*starts, len(y)]):
        scores = np.dot(flipped[:, start:stop], x[start:stop])
        total += scores
        squares += np.square(scores, out=scores)
    return total / np.sqrt(np.maximum(squares, 1e-20))
