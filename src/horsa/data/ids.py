"""Joining rows that were made elsewhere to the corpus's sentences or words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.errors import InputError, some_of
from horsa.io.cells import as_text


def id_names(unit: str) -> tuple[str, ...]:
    """Return what the ids of sentences or words may be called, the best name first."""
    return (f"{unit}_id", f"{unit}_ids", "id", "ids")


ID_NAMES = id_names("sentence")


def id_texts(values: Iterable[Any]) -> tuple[str, ...]:
    """Return ids as the corpus's readers would have read them.

    >>> id_texts([1, 2.0, b"s3", "01"])
    ('1', '2', 's3', '01')
    """
    return tuple(as_text(np.array(list(values), dtype=object)))


def repeated_ids(ids: Sequence[Any]) -> list[Any]:
    index = _index(ids)
    return index[index.duplicated(keep=False)].unique().tolist()


def check_distinct(place: str, ids: Sequence[str], unit: str = "sentence") -> None:
    """Refuse ids that do not tell rows apart."""
    if repeated := repeated_ids(ids):
        raise InputError(
            f"{place} has more than one row for the ids {some_of(repeated)}. "
            f"Average or remove the repeats, so that each {unit} has one."
        )


@dataclass(frozen=True, eq=False)
class Match:
    """The row of each wanted id (-1 if it is lacking), and the ids that only one side has."""

    rows: NDArray[np.intp]
    lacking: list[Any]
    extra: list[Any]


def match_ids(ids: Sequence[Any], wanted: Sequence[Any]) -> Match:
    """Look the wanted ids up among distinct `ids`.

    >>> match_ids(["b", "a", "x"], ["a", "b", "c"])
    Match(rows=array([ 1,  0, -1]), lacking=['c'], extra=['x'])
    """
    own, others = _index(ids), _index(wanted)
    rows = own.get_indexer(others)
    unused = ~np.isin(np.arange(len(own)), rows)
    return Match(rows, others[rows < 0].tolist(), own[unused].tolist())


def rows_by_id(
    place: str, ids: Sequence[str], wanted: Sequence[str], unit: str = "sentence"
) -> NDArray[np.intp]:
    """Return the row that holds each wanted id. The two sets of ids must be the same."""
    check_distinct(place, ids, unit)
    match, faults = match_ids(ids, wanted), []
    if match.lacking:
        faults.append(f"it lacks {some_of(match.lacking)}")
    if match.extra:
        faults.append(f"it has {some_of(match.extra)}, which the corpus has not")
    if faults:
        raise InputError(
            f"The {unit} ids of {place} are not the corpus's: {'; '.join(faults)}. "
            f"Give both the same {unit}s, with the ids written the same way."
        )
    return match.rows


def _index(ids: Sequence[Any]) -> pd.Index:
    return ids if isinstance(ids, pd.Index) else pd.Index(list(ids), dtype=object)
