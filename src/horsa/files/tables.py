"""The one reader of tables, whatever they hold and however they were saved."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from horsa.errors import InputError
from horsa.files import typed_tables
from horsa.files.delimited import open_delimited
from horsa.files.headers import name_key
from horsa.files.streams import ZIP_SIGNATURE, FileLike, one_file, read_start
from horsa.files.table import Table, TableFile

MARKS = {None: None, "point": ".", "comma": ","}
#: The label under which a corpus counts such words.
RENUMBERED = "renumbered words"
_TYPED = {
    ZIP_SIGNATURE + rb"|\xd0\xcf\x11\xe0": typed_tables.open_workbook,
    rb"PAR1": typed_tables.open_parquet,
    typed_tables.R_SIGNATURE: typed_tables.open_r_data,
    rb"<stata_d|[f-s][\x01\x02]\x01": typed_tables.open_stata,
}


@dataclass(frozen=True)
class Hints:
    """The reading flags, for a file beside the corpus. They count where it does not tell itself."""

    encoding: str | None = None
    decimal: str | None = None
    #: Whether the corpus's own positions differ from those in horsa's ids of words.
    renumbered: bool = False

    @classmethod
    def of(cls, provenance: Mapping[str, Any]) -> Self:
        """Take the flags from what a corpus records."""
        options = provenance.get("options", {})
        return cls(
            options.get("encoding"),
            MARKS[options.get("decimal")],
            RENUMBERED in provenance.get("counts", {}),
        )


NO_HINTS = Hints()


def open_table(
    source: FileLike | pd.DataFrame,
    *,
    encoding: str | None = None,
    legacy: str | None = None,
    expected: Iterable[str] | None = (),
    name: str = "The DataFrame",
) -> TableFile:
    """Find a table's header. The file may be compressed, or alone in a zip.

    `expected` names help to find it below titles, or among sheets; None says that it has none,
    and numbers the columns. `name` is what messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        return typed_tables.open_frame(name, source)
    file, keys = one_file(source), None if expected is None else set(map(name_key, expected))
    start = read_start(file, 8)
    opener = next((how for mark, how in _TYPED.items() if re.match(mark, start)), None)
    if file.part and opener not in (typed_tables.open_workbook, typed_tables.open_r_data):
        raise InputError(f"{file} holds one table, with no name. Leave out :{file.part}.")
    return opener(file, keys) if opener else open_delimited(file, keys, encoding, legacy)


def read_table(
    source: FileLike | pd.DataFrame, *, expected: Iterable[str] | None = (), hints: Hints = NO_HINTS
) -> Table:
    """Read a whole table."""
    table = open_table(source, legacy=hints.encoding, expected=expected)
    return table.read(likely_decimal=hints.decimal).checked()
