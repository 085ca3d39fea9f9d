"""What a feature is: a number for each word, checked, and summed up into a column of the items."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import infer_dtype
from pydantic import model_validator

from horsa.corpus.words import word_ids
from horsa.data.items import Items, Spans
from horsa.data.variables import tie_rounding
from horsa.errors import InputError, notify, some_of
from horsa.options import Lacking, Recorded

SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {"mean": fmean, "sum": sum, "max": max}


@runtime_checkable
class Feature(Protocol):
    """A property of words, which becomes a predictor of the reading measures.

    Any object with a `name` and a method `word_values` is one. Give it in ``features=[...]``, or
    offer it in the entry point group ``horsa.features``.

    Attributes
    ----------
    name : str
        Its column: letters, digits and underscores.
    summary : {"mean", "sum", "max"}, optional
        How a sentence's value follows from those of its words. By default their mean.
    label, unit, source, citation : str, optional
        Its name in prose, the unit of a word's value, where the values come from, and what to cite.
    settings : mapping, optional
        JSON values that the result should record.

    Examples
    --------
    >>> class Vowels:
    ...     name = "vowels"
    ...
    ...     def word_values(self, items):
    ...         return items.words["word"].str.count("[aeiou]")
    >>> isinstance(Vowels(), Feature)
    True
    """

    @property
    def name(self) -> str: ...

    def word_values(self, items: Items) -> "ArrayLike | WordValues":
        """Return a number for each row of `items.words`, or NaN for a word that has none.

        `items.words` has the columns `word`, `sentence_id`, `position` and `passage`, and
        `items.language` is an ISO 639 code.
        """


@dataclass(frozen=True, eq=False)
class WordValues:
    """The words' values, with what was learnt in computing them."""

    values: ArrayLike
    #: Keys of the provenance. They go before the feature's attributes.
    details: Mapping[str, Any] = field(default_factory=dict)
    #: The sentences' values, if they sum up other parts than the corpus's words.
    of_sentences: ArrayLike | None = None


class Unavailable(Exception):
    """A feature cannot be had for this corpus. The message gives the cause and any remedy."""


class FeatureProvenance(Recorded):
    #: Whether it came with the user's tables, instead of being computed.
    supplied: bool = False
    source: str | None = None
    unit: str | None = None
    #: Its name in prose, if that is not its column's.
    label: str | None = None
    #: How a sentence's value follows from its words': "mean", "sum" or "max".
    summary: str | None = None
    revision: str | None = None
    #: What a study file must give to get this very model again.
    pinned: str | None = None
    context: str | None = None
    word_boundary: str | None = None
    truncated: list[str] = []
    citation: str | None = None
    #: What a readout's value of a word is.
    definition: str | None = None

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        for name in () if self.supplied else ("source", "unit"):
            if getattr(self, name) is None:
                raise Lacking(name)
        return self


_NUMBERS = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")


def check_description(feature: Feature) -> None:
    name = feature.name
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(
            f"A feature is named {name!r:.60}. Name it with letters, digits and underscores, "
            "starting with a letter."
        )
    summary = getattr(feature, "summary", "mean")
    if not isinstance(summary, str) or summary not in SUMMARIES:
        raise InputError(
            f"The summary of the feature {name} is {summary!r:.60}. "
            f"Choose from {some_of(SUMMARIES)}."
        )
    for key in ("label", "unit", "source", "citation"):
        if not isinstance(value := getattr(feature, key, None), str | None):
            raise InputError(f"The {key} of the feature {name} is {value!r:.60}. Make it text.")
    try:
        json.dumps(dict(getattr(feature, "settings", None) or {}), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The settings of the feature {name} cannot be recorded ({error}). "
            "Make them a dict of texts, numbers and lists."
        ) from error


def checked_values(name: str, given: Any, words: pd.DataFrame) -> NDArray[np.float64]:
    """Return what a feature gave as one float for each word, or say what is wrong with it."""

    def wrong(what: str) -> InputError:
        return InputError(
            f"The feature {name} gave {what}. Its word_values must return a number for each of "
            f"the {len(words):,} rows of items.words, in their order, with NaN for none."
        )

    def first(rows: NDArray[np.bool_]) -> str:
        row = int(rows.argmax())
        return f"the word {word_ids(words).iloc[row]} ({words['word'].iloc[row]!r})"

    if isinstance(given, pd.Series) and _is_reordered(given.index, words.index):
        raise wrong("a Series whose rows are in another order")
    if np.ma.isMaskedArray(given):
        given = given.tolist()  # which has None for what is masked
    cells = np.asarray(list(given) if isinstance(given, Iterator) else given, object)
    if cells.ndim != 1 or isinstance(given, Mapping):
        raise wrong(f"an array of shape {cells.shape}" if cells.ndim else f"{given!r:.60}")
    if len(cells) != len(words):
        raise wrong(f"{len(cells):,} values")
    known = ~pd.isna(cells)
    if infer_dtype(cells[known]) not in _NUMBERS:
        is_odd = known & np.array([infer_dtype([cell]) not in _NUMBERS for cell in cells])
        if is_odd.any():
            raise wrong(f"{cells[is_odd][0]!r:.60} for {first(is_odd)}")
    values = np.where(known, cells, np.nan).astype(np.float64)
    if np.isinf(values).any():
        raise wrong(f"an infinite value for {first(np.isinf(values))}")
    if not known.any():
        raise wrong("no value for any word")
    return values


def _is_reordered(index: pd.Index, expected: pd.Index) -> bool:
    is_numbered = index.dtype.kind in "iu"
    return is_numbered and not index.equals(expected) and index.sort_values().equals(expected)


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
    described = _described(feature, summary if items.unit == "sentence" else None)
    found = replace(found, details={**described, **found.details})
    return item_column(feature.name, found, items, summary)


def item_column(name: str, found: WordValues, items: Items, summary: str = "mean") -> FeatureColumn:
    """Return words' values as those of the items. Their details must have a source and a unit."""
    values = np.asarray(found.values, np.float64)
    if items.unit == "sentence" and found.of_sentences is not None:
        values = np.asarray(found.of_sentences, np.float64)
    elif items.unit == "sentence":
        values = summed_up(values, items.spans, summary)
    if undefined := [items.ids[row] for row in np.flatnonzero(np.isnan(values))]:
        which = "sentence(s) with no word to score" if items.unit == "sentence" else "word(s)"
        notify(f"{name} is undefined for {len(undefined):,} {which}: {some_of(undefined)}.")
    described = {"label": name, **({"summary": summary} if items.unit == "sentence" else {})}
    return FeatureColumn(tie_rounding(values), FeatureProvenance(**{**described, **found.details}))


def summed_up(
    values: NDArray[np.float64], spans: Spans, summary: str = "mean"
) -> NDArray[np.float64]:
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
        **({"settings": dict(settings)} if settings else {}),
    }
