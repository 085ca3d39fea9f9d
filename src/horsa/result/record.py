"""The container of every analysis: named tables, and a manifest that says how they came about.

An analysis declares its tables as the fields of a subclass. Storing, loading, checking and the
CSV files follow from that.
"""

import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any, ClassVar

import pandas as pd

from horsa.options import Recorded

Tables = Mapping[str, pd.DataFrame]

_SOFTWARE = ("numpy", "scipy", "pandas", "numba", "torch", "transformers", "spacy", "wordfreq")


@dataclass(frozen=True)
class Table:
    #: What it holds, in a line.
    about: str
    #: Whether people get it as a CSV file too.
    csv: bool


def table(about: str, columns: Mapping[str, str] | None = None, *, csv: bool = True) -> Any:
    """Declare a table. Where it does not apply it has these columns, by type, and no rows."""
    return field(default_factory=lambda: no_rows(columns), metadata={"table": Table(about, csv)})


def no_rows(columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    types = {"sentence_id": "str"} if columns is None else columns
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in types.items()})


class Stamped(Recorded):
    """What every manifest starts with."""

    format_version: int
    horsa_version: str
    created: str
    software: dict[str, str]


def stamp() -> dict[str, Any]:
    """Return the time and the versions at hand."""
    software = {"python": platform.python_version()}
    for package in _SOFTWARE:
        with suppress(PackageNotFoundError):
            software[package] = version(package)
    return {
        "horsa_version": version("horsa"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "software": software,
    }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record:
    """What one analysis found."""

    #: What it is called, in messages and under `kind` in the manifest; and its command.
    KIND: ClassVar[str]
    COMMAND: ClassVar[str]
    #: Raise this when a stored table or the manifest changes, and add to `migration`.
    FORMAT_VERSION: ClassVar[int]
    #: What its manifest must hold.
    MANIFEST: ClassVar[type[Stamped]]

    manifest: Mapping[str, Any]

    @classmethod
    def declared(cls) -> dict[str, Table]:
        return {one.name: one.metadata["table"] for one in fields(cls) if "table" in one.metadata}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self.declared()}

    def for_people(self, name: str) -> pd.DataFrame:
        """Return a table as its CSV file has it."""
        return getattr(self, name)

    def faults(self) -> Iterator[str]:
        """Say what the manifest's types cannot show, such as "models.B is missing"."""
        yield from ()
