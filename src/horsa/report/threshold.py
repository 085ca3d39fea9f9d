"""The one level below which a corrected p-value counts as significant, wherever it is shown."""

from horsa.inference.findings import ALPHA
from horsa.result.run import RunRecord


def threshold(result: RunRecord) -> float:
    """Return the findings' alpha, which they all share."""
    return float(next(iter(result.findings["alpha"].dropna()), ALPHA))


def describe_threshold(result: RunRecord) -> str:
    """Write the threshold with its reason, as in "0.025 (0.05 divided among 2 measures)"."""
    alpha = threshold(result)
    shared = f" ({ALPHA} divided among {round(ALPHA / alpha)} measures)" if alpha < ALPHA else ""
    return f"{alpha:.3g}{shared}"
