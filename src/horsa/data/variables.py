"""What each column of a table of items is, so that no later stage has to guess it from a name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.data.items import id_column
from horsa.options import Recorded

#: The feature that is known to predict reading, and so shows what a real gain looks like.
POSITIVE_CONTROL = "surprisal"

_SUM = "_sum"
_IDS = {"sentence": ("sentence_id", "text"), "word": ("word_id", "sentence_id", "word")}
_DURATIONS = ("total_fixation", "first_pass", "self_paced", "maze")
LENGTH = {"sentence": "n_words", "word": "word_length"}
_DEFAULT_CONTROLS = {
    "sentence": ("n_words", "word_length", "log_frequency", "trial", "surprisal", "repetition"),
    "word": (
        *("word_length", "log_frequency", "surprisal", "position", "passage_position"),
        *("punctuation", "capital", "repetitions"),
    ),
}
_LABELS = {
    "total_fixation": "total fixation",
    "first_pass": "first pass",
    "self_paced": "self-paced time",
    "maze": "maze time",
    "n_words": "number of words",
    "word_length": "word length",
    "log_frequency": "log frequency",
    "word_senses": "senses per word",
    "yngve": "Yngve score",
    "trial": "order of presentation",
    "repetition": "word repetition",
}
_WORD_LABELS = {
    "word_senses": "number of senses",
    "yngve": "Yngve depth",
    "position": "position in the sentence",
    "passage_position": "position in the passage",
    "capital": "capitalisation",
    "repetitions": "earlier occurrences in the passage",
}
_UNITS = {"n_words": "words", "word_length": "letters"}


class Variable(Recorded):
    """One column of a table of items."""

    #: Measures are the default targets, features are predictors too, and a design's factors are
    #: categories. Whatever else is known of an item can be a control, or a target if the user says.
    role: Literal["id", "measure", "feature", "factor", "control"]
    label: str
    unit: str = ""
    #: Whether it is a reading time, of which alone the hypothesis speaks.
    duration: bool = False
    #: Whether it is another thing that readers do, and so follows what reading times follow.
    of_reading: bool = False
    #: How a sentence's value follows from its words', where that matters.
    form: Literal["mean", "sum"] | None = None
    #: For a sum, the column that holds the same thing as a mean.
    mean: str | None = None

    @property
    def needs_guards(self) -> bool:
        return self.duration or self.of_reading


@dataclass(frozen=True, eq=False, repr=False)
class ItemTable:
    """All that is known of a study's items, apart from its models."""

    unit: str
    table: pd.DataFrame
    variables: Mapping[str, Variable]

    @classmethod
    def describe(
        cls,
        unit: str,
        table: pd.DataFrame,
        *,
        measures: Collection[str] = (),
        factors: Collection[str] = (),
        features: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> Self:
        """Type a table's columns. `features` has each one's `label`, `unit` and `summary`.

        Only here does a column's name carry a meaning.

        >>> table = pd.DataFrame(columns=["first_pass", "first_pass_sum"])
        >>> summed = ItemTable.describe("sentence", table).variables["first_pass_sum"]
        >>> summed.label, summed.unit, summed.form, summed.mean
        ('first pass', 'ms', 'sum', 'first_pass')
        """
        variables = {
            name: _feature(name, unit, features[name])
            if features and name in features
            else _column(name, unit, table.columns, measures)
            for name in table.columns
        }
        variables |= {name: Variable(role="factor", label=name) for name in factors}
        return cls(unit, table, variables)

    @property
    def id(self) -> str:
        return id_column(self.unit)

    @property
    def length(self) -> str | None:
        """The column of a text's own length, which is agreement's main confound."""
        return LENGTH.get(self.unit)

    @property
    def parts(self) -> str | None:
        """The column that counts an item's parts, where a value can be a total over those."""
        return self.length if self.unit == "sentence" else None

    @property
    def default_controls(self) -> list[str]:
        return [name for name in _DEFAULT_CONTROLS.get(self.unit, ()) if name in self.variables]

    @property
    def guards(self) -> dict[str, str]:
        """The columns without whose control a link with a text's reading time means little."""
        named = {"log_frequency": "frequency", POSITIVE_CONTROL: "surprisal"}
        return {self.length: "length", **named} if self.length else {}

    def having(self, role: str) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.role == role]


def _label(name: str, unit: str) -> str:
    return (_LABELS | _WORD_LABELS if unit == "word" else _LABELS).get(name, name)


def _feature(name: str, unit: str, about: Mapping[str, Any]) -> Variable:
    is_sum = unit == "sentence" and about.get("summary") == "sum"
    return Variable(
        role="feature",
        label=about.get("label") or _label(name, unit),
        unit=about.get("unit") or "",
        form="sum" if is_sum else None,
    )


def _column(name: str, unit: str, columns: Collection[str], measures: Collection[str]) -> Variable:
    if name in _IDS.get(unit, (id_column(unit),)):
        return Variable(role="id", label=name)
    base = name.removesuffix(_SUM) if unit == "sentence" else name
    has_sum = unit == "sentence" and name + _SUM in columns
    return Variable(
        role="measure" if name in measures else "control",
        label=_label(base, unit),
        unit="ms" if base in _DURATIONS else _UNITS.get(name, ""),
        duration=base in _DURATIONS,
        form="sum" if name != base else "mean" if has_sum else None,
        mean=base if name != base and base in columns else None,
    )


# Far above what summing and averaging leave, and far below what any instrument measures.
_ROUNDING = 1e-12


def tie_rounding(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Make values equal that differ only by rounding, which ranks would turn into an order.

    >>> tie_rounding(np.array([0.1 + 0.2, 0.3, np.nan, 0.4])).tolist()
    [0.3, 0.3, nan, 0.4]
    """
    distinct, places = np.unique(values, return_inverse=True)
    is_new = np.ones(len(distinct), bool)
    is_new[1:] = ~np.isclose(distinct[1:], distinct[:-1], rtol=_ROUNDING, atol=0)
    return distinct[is_new][is_new.cumsum() - 1][places]
