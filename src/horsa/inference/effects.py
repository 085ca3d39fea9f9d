"""One corpus's partial correlations with their standard errors, in the form that can be pooled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from horsa.inference.correlation import estimate
from horsa.inference.dependence import Errors, Keys
from horsa.inference.ranked import Predictors
from horsa.inference.standard_errors import standard_errors
from horsa.inference.targets import Target


def effects(
    predictors: Predictors, targets: Sequence[Target], texts: Keys, types: Keys | None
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
    return table, Errors.of(predictors, targets, error, texts, types)
