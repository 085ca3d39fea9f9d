"""A built-in format's layout: a description of its columns, and code only where it needs some."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.named_rows import NamedRows
from horsa.files.streams import File

TOTAL, FIRST_PASS, SELF_PACED = "total_fixation", "first_pass", "self_paced"


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """One layout of a corpus's files. A format with several layouts has one of these for each.

    An id of several columns is written "A+B". Without a `reader` column, the file names the
    reader. Without `passage`, it is the sentence, or else the document.
    """

    name: str
    recognised_by: tuple[str, ...]
    #: The file's column for each of horsa's ids, and for `word`.
    columns: Mapping[str, str]
    measures: Mapping[str, str]
    #: The id of what was read in one go, where that is not the `passage` of `columns`. With
    #: neither, it is the document, or else the sentence.
    read_together: str | None = None
    #: Other columns that hold fixation durations, for `--measure`.
    durations: tuple[str, ...] = ()
    #: Measures whose empty cells mean a skipped word.
    empty_is_skipped: tuple[str, ...] = ()
    #: A column, and its value for a word that was never fixated. It overrides the above.
    never_fixated: tuple[str, int] | None = None
    ms_per_unit: float = 1
    first_pass_is_strict: bool = False
    #: Filters that apply unless the user has one on the same column.
    where: Mapping[str, str] = field(default_factory=dict)
    #: Every reader saw the sentences in corpus order.
    fixed_order: bool = False
    language: str | None = None
    legacy_encoding: str | None = None
    #: Made by the user, so that a fault in it is theirs to mend rather than ours to pass over.
    is_own: bool = False
    #: Matches the names of files that belong to the corpus but do not hold its rows.
    companions: str = "(?!)"
    #: Columns that `prepare` needs, as text, under their own names.
    carried: tuple[str, ...] = ()
    prepare: Callable[[NamedRows, CorpusFiles], NamedRows] | None = None
    #: Reads the corpus's table of its readers, as text indexed by reader, for `--where`.
    about_readers: Callable[[CorpusFiles], pd.DataFrame | None] | None = None
    #: For files that are not tables: a pattern for their first bytes, and their reader.
    starts_with: bytes | None = None
    load: Callable[[Sequence[File], CorpusFiles], pd.DataFrame] | None = None
    #: Why files of this layout cannot be used.
    refusal: str | None = None
    citation: str | None = None
    licence: str | None = None
