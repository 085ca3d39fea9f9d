"""From a feature's values for words to a column of the items."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.data.items import Items, Spans
from horsa.data.variables import tie_rounding
from horsa.errors import notify, some_of
from horsa.features.checks import checked_values
from horsa.features.feature import SUMMARIES, Feature, WordValues
from horsa.features.provenance import FeatureProvenance

_SENTENCE_UNITS = {
    "mean": "{} per word",
    "sum": "{}, summed over words",
    "max": "{}, the largest among words",
}


@dataclass(frozen=True, eq=False)
class FeatureColumn:
    #: One for each item; NaN where the feature is undefined.
    values: NDArray[np.float64]
    provenance: FeatureProvenance


def compute_feature(feature: Feature, items: Items) -> FeatureColumn:
    """Return the feature of each item, whether that is a word or a sentence."""
    # Copies, so that a feature that writes into its tables changes nothing for later stages.
    lent = replace(items, words=items.words.copy(deep=False), table=items.table.copy(deep=False))
    found = feature.word_values(lent)
    if not isinstance(found, WordValues):
        found = WordValues(checked_values(feature.name, found, items.words))
    summary = getattr(feature, "summary", "mean")
    values = np.asarray(found.values, np.float64)
    if items.unit == "sentence" and found.of_sentences is not None:
        values = np.asarray(found.of_sentences, np.float64)
    elif items.unit == "sentence":
        values = _summed_up(values, items.spans, summary)
    if undefined := [items.ids[row] for row in np.flatnonzero(np.isnan(values))]:
        which = "sentence(s) with no word to score" if items.unit == "sentence" else "word(s)"
        notify(f"{feature.name} is undefined for {len(undefined):,} {which}: {some_of(undefined)}.")
    described = _described(feature, summary if items.unit == "sentence" else None)
    return FeatureColumn(tie_rounding(values), FeatureProvenance(**{**described, **found.details}))


def _summed_up(values: NDArray[np.float64], spans: Spans, summary: str) -> NDArray[np.float64]:
    """Words without a value are left out."""
    sentences = (values[start:stop] for start, stop in spans.tolist())
    known = (words[~np.isnan(words)].tolist() for words in sentences)
    return np.array([SUMMARIES[summary](words) if words else np.nan for words in known])


def _described(feature: Feature, summary: str | None) -> dict[str, Any]:
    unit, kind = getattr(feature, "unit", None) or "value", type(feature)
    settings = getattr(feature, "settings", None)
    return {
        "label": getattr(feature, "label", None) or feature.name,
        "source": getattr(feature, "source", None) or f"{kind.__module__}.{kind.__qualname__}",
        "unit": _SENTENCE_UNITS[summary].format(unit) if summary else unit,
        "citation": getattr(feature, "citation", None),
        **({"summary": summary} if summary else {}),
        **({"settings": dict(settings)} if settings else {}),
    }
