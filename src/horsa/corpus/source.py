"""The files that a corpus is read from, and a record of what was found in them."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

from horsa.corpus.options import ReadOptions
from horsa.errors import InputError
from horsa.io.streams import File, one_file
from horsa.io.table import Hints, Table, TableFile, name_key
from horsa.io.tables import open_table, read_table
from horsa.runtime.cache import file_checksum

#: Other entries for `columns` or `where`, as in {"columns": {"word": "token"}}. None removes one.
Mend = Mapping[str, Mapping[str, str | None]]


class Mendable(InputError):
    """A refusal, and what might get past it. A mend is suggested only once it has worked."""

    def __init__(self, message: str, *mends: Mend) -> None:
        super().__init__(message)
        self.mends = mends


class Doubt(NamedTuple):
    """What suggests a misreading. With a `sign`, its name for --accept, it stops a run."""

    message: str
    mends: Sequence[Mend]
    sign: str | None


@dataclass(frozen=True, eq=False)
class CorpusFiles:
    """The files at a path, and a record of which were used and what was found in them."""

    path: Path | None
    files: tuple[File, ...]
    options: ReadOptions
    #: What messages call rows that come from no file of their own.
    stand_in: str = "The DataFrame"
    used: list[File] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    #: What keeps the corpus from being analysed, though not from being inspected.
    problems: list[str] = field(default_factory=list)
    #: The file's column for each of horsa's, as far as that is settled, and the first table.
    columns: dict[str, str] = field(default_factory=dict)
    tables: list[TableFile] = field(default_factory=list)

    def __str__(self) -> str:
        return self.stand_in if self.path is None else str(self.path)

    @property
    def hints(self) -> Hints:
        return replace(Hints.of({"options": vars(self.options)}), are_binding=True)

    def filters_on(self, *columns: str) -> bool:
        """Tell whether the user has chosen rows by one of these columns."""
        return any(name_key(key.removesuffix("!")) in columns for key in self.options.where)

    def doubt(self, message: str, *mends: Mend, sign: str | None = None) -> None:
        """Note what suggests a misreading, to be repeated beside every verdict."""
        if (doubt := Doubt(message, mends, sign)) not in self.doubts:
            self.doubts.append(doubt)

    def mended(self, mend: Mend) -> Self:
        """Return the same files under other settings, and with nothing found yet."""
        changes: dict[str, Any] = {
            name: {k: v for k, v in {**getattr(self.options, name), **new}.items() if v is not None}
            for name, new in mend.items()
        }
        return type(self)(self.path, self.files, replace(self.options, **changes), self.stand_in)

    @cached_property
    def stimuli(self) -> Table | None:
        given: Any = self.options.stimuli
        if isinstance(given, str):
            self.used.append(given := one_file(os.path.expanduser(given)))  # noqa: PTH111
        hints, names = replace(self.hints, are_binding=False), ("sentence", "text", "word", "item")
        return None if given is None else read_table(given, expected=names, hints=hints)

    def command(self) -> str:
        """Write what reads these files with these settings."""
        words = []
        for setting in self.options.declared():
            value = getattr(self.options, setting.name)
            if isinstance(value, Mapping):
                value = tuple(
                    f"{k}={v if isinstance(v, str) else ','.join(v)}" for k, v in value.items()
                )
            elif not isinstance(value, tuple | str | int) or value == setting.default:
                continue
            for one in value if isinstance(value, tuple) else [value]:
                words += [setting.flag, str(one)]
        if self.path is None:
            return " ".join(words)
        part = f":{self.files[0].part}" if self.files and self.files[0].part else ""
        return f"`{shlex.join(['horsa', 'inspect', f'{self.path}{part}', *words])}`"

    def count(self, label: str, number: int) -> int:
        """Add to one of the counts that `horsa inspect` shows, and return the number."""
        self.counts[label] = self.counts.get(label, 0) + int(number)
        return int(number)

    def companions(self, pattern: str) -> list[File]:
        """Find files by name: in the corpus's folder, or beside its single file."""
        files = list(self.files)
        if self.path is not None and files == [File(self.path)]:
            with suppress(OSError):
                files = [File(path) for path in sorted(self.path.parent.iterdir())]
        found = [file for file in files if re.search(pattern, file.name, re.IGNORECASE)]
        self.used.extend(found)
        return found

    def companion_table(self, pattern: str, *layouts: Sequence[str]) -> Table | None:
        """Read a table of the corpus, if it is there: the first set of columns that it has."""
        files = self.companions(pattern)
        for file in files:
            table = open_table(file, hints=self.hints, expected=chain(*layouts))
            for columns in layouts:
                if table.has(columns):
                    return table.read(columns, decimal=self.hints.decimal).checked()
        if files:
            raise InputError(
                f"{files[0]} should have the columns {', '.join(layouts[0])}. Restore the original."
            )
        return None

    def checksums(self) -> dict[str, str]:
        """Return the SHA-256 of each file on disk that was used."""
        paths = sorted({file.path for file in self.used})
        return {self.short_name(File(path)): file_checksum(path) for path in paths}

    def short_name(self, file: File) -> str:
        """Name a file from the corpus's folder down."""
        if file.member is not None:
            return file.member
        if self.path is not None and self.path in file.path.parents:
            return file.path.relative_to(self.path).as_posix()
        return file.path.name
