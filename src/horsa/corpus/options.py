"""How a corpus is to be read, and what a format is for those who bring their own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from langcodes import standardize_tag

from horsa.errors import InputError
from horsa.options import Options, option

if TYPE_CHECKING:
    import pandas as pd

PLUGINS = "horsa.formats"


@runtime_checkable
class Format(Protocol):
    """A way to turn a corpus's files into a plain table.

    Any object with a `name` and a method `read` is one. Give it as ``format=``, or offer it in the
    entry point group ``horsa.formats``.

    Attributes
    ----------
    name : str
    citation, licence : str, optional
        These are shown and stored with every result.
    language : str, optional
        The ISO 639 code of the texts.
    recognises : callable, optional
        ``recognises(path)`` tells whether a file or folder is in this format. With it, an
        installed format is found without ``--format``.
    """

    @property
    def name(self) -> str: ...

    def read(self, path: Path) -> "pd.DataFrame":
        """Return the rows of the file or folder that the user named.

        A table of words has the columns `word` and `total_fixation` or `first_pass` (in ms, and 0
        for a skipped word), and may have `reader`, `document`, `passage`, `sentence_id`,
        `position` and `trial`. A table of sentences has `text` instead of `word`.
        """


#: The values for each column: a list, or a text that separates them by commas.
Where = Mapping[str, str | list[str]]

# Spelt out, so that `--help` need not import the readers. A test keeps it equal to theirs.
FORMAT_NAMES = (
    "conll",
    "copco",
    "dataviewer",
    "dundee",
    "geco",
    "ibex",
    "linger",
    "meco",
    "natural-stories",
    "onestop",
    "potec",
    "provo",
    "sentences",
    "text",
    "ucl",
    "words",
    "zuco",
)


@runtime_checkable
class _Frame(Protocol):
    """A DataFrame, told without importing pandas."""

    def itertuples(self) -> object: ...


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """The settings of `read_corpus`."""

    #: A name, or a `Format`.
    format: str | None = option(
        None,
        "The corpus's format. By default it is told from the contents.",
        choices=FORMAT_NAMES,
        plugins=PLUGINS,
        objects=Format,
    )
    columns: Mapping[str, str] = option(
        {},
        "The file's column for one of horsa's, as in word=IA_LABEL or document=book+chapter.",
        flag="column",
        metavar="NAME=COLUMN",
    )
    where: Mapping[str, str | list[str]] = option(
        {},
        "Keep only some rows, as in lang=en, list=1,2 or practice!=1.",
        lists=True,
        metavar="COLUMN=VALUES",
    )
    #: A path, or a DataFrame.
    stimuli: str | None = option(
        None,
        "A table of the sentences, for times that are kept apart from them.",
        metavar="FILE",
        objects=_Frame,
        path=True,
    )
    measures: tuple[str, ...] = option(
        (),
        "A further numeric column to read as a reading measure, such as go-past time.",
        flag="measure",
        metavar="COLUMN",
    )
    skipped: str = option(
        "zero", "Whether a skipped word counts as 0 ms or is left out.", choices=("zero", "missing")
    )
    empty_cells: str | None = option(
        None,
        "What an empty duration means. By default, what the format says, or else missing.",
        choices=("missing", "skipped"),
    )
    first_pass: str = option(
        "corpus",
        "The corpus's own first pass, or strict: 0 if a later word was fixated first.",
        choices=("corpus", "strict"),
    )
    odd_readings: str = option(
        "refuse",
        "What to do where a few readers had other words than the rest under the same id.",
        choices=("refuse", "drop"),
    )
    regions: str | None = option(
        None,
        "Whether rows that hold several words are split. By default they are, unless rare. split "
        "also reads a row that ends in a hyphen with the next.",
        choices=("split", "keep"),
    )
    language: str | None = option(
        None,
        "The text's language, such as de. By default the format's, or told from the words.",
        metavar="CODE",
    )
    encoding: str | None = option(
        None, "The files' encoding, such as mac-roman, where it cannot be told.", metavar="NAME"
    )
    separator: str | None = option(
        None,
        "What separates a table's cells, where it cannot be told.",
        choices=("tab", "semicolon", "comma", "bar", "space"),
    )
    decimal: str | None = option(
        None, "The decimal mark, where it cannot be told.", choices=("point", "comma")
    )
    accept: tuple[str, ...] = option(
        (),
        "A sign of a misreading that is no fault in this corpus, and so does not stop a run.",
        choices=(
            *("copies", "first-words", "markup", "missing-code", "one-word", "other-words"),
            *("re-readings", "several-sentences", "swapped", "unit"),
        ),
        metavar="SIGN",
    )
    first_sentences: int | None = option(
        None, "Use only the corpus's first N sentences.", metavar="N", minimum=3
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.language is not None:
            code = re.fullmatch(r"([a-z]{2,3})([-_]\w+)*", self.language.lower())
            if code is None:
                raise InputError(
                    f"--language is {self.language!r}, but it must be an ISO 639 code, "
                    "such as en or de."
                )
            # The features know English as en, not as eng.
            short = code[1] if len(code[1]) == 2 else standardize_tag(code[1]).partition("-")[0]
            object.__setattr__(self, "language", short)
