"""What the stages of reading hand on: a format's layout, its rows, and a corpus's tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from horsa.corpus.source import CorpusFiles
from horsa.io.streams import File

#: The column that tells what was read in one go. No file's column has this name, with its space.
READ_TOGETHER = " read together"
#: The column with the whole text of the sentence that a word stands in.
FULL_TEXT = " full text"
#: How much of its reader's text `--where` removed before a row. Only a change in it matters.
REMOVED_BEFORE = " removed before"
#: The number of words that shared one row, and so one time.
REGION_WORDS = "region_words"
#: The columns of a designed experiment. They describe the items, and measure nothing.
DESIGN = ("item", "condition", "region", "critical_position", "critical_words")
#: Columns that later stages know by these names, and use in place of computing them.
TEXT_FEATURES = ("surprisal", "log_frequency", "word_senses", "yngve")


@dataclass(frozen=True, kw_only=True, eq=False)
class NamedRows:
    """A corpus's rows under horsa's own column names.

    `frame` has `word`, the values, and whichever the files tell of `reader`, `document`,
    `passage`, `sentence_id`, `position`, `trial`, `first_pass_skip` and `READ_TOGETHER`. Here
    `passage` is the stretch of text within which positions are counted, and on which readers must
    agree.
    """

    frame: pd.DataFrame
    measures: tuple[str, ...]
    #: Values that are not measures, but can be targets or controls.
    further: tuple[str, ...]
    #: Values in which 0 means that the word was skipped.
    durations: tuple[str, ...]
    #: Columns of text, which are kept beside the items or the readings.
    labels: tuple[str, ...] = ()
    #: The file's column for each of horsa's.
    columns: Mapping[str, str]
    #: The words that were shown, by passage, where they are published apart from the rows.
    texts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    language: str | None = None

    @property
    def values(self) -> tuple[str, ...]:
        return (*self.measures, *self.further)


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
    #: Columns of the design that are kept, beside those with a usual name for one.
    labels: tuple[str, ...] = ()
    #: What a row of the files is, if it is not a word or a sentence.
    row: str | None = None
    #: A hyphenated word has a row for each part, though it was shown as one.
    splits_at_hyphens: bool = False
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


@dataclass(frozen=True, kw_only=True, eq=False)
class CorpusTables:
    """What the files hold: a corpus that has yet to be checked and given its provenance."""

    sentences: pd.DataFrame
    words: tuple[tuple[str, ...], ...]
    readings: pd.DataFrame
    word_readings: pd.DataFrame
    measures: tuple[str, ...]
    columns: Mapping[str, str]
    language: str | None = None
    strict_first_pass: bool = False
    unordered_passages: Sequence[str] = ()
    cuts: Sequence[str] = ()
    own_columns: Sequence[str] = ()
    #: The measures that are reading times of words.
    durations: Sequence[str] = ()
    #: The lowest position that the files give a word.
    first_position: float = 1


def _as_named(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_IDS = ("reader", "document", "sentence_id", "trial")

WORDS = Layout(
    name="words",
    recognised_by=("word",),
    columns=_as_named(*_IDS, "position", "word", "first_pass_skip"),
    measures=_as_named(TOTAL, FIRST_PASS),
    splits_at_hyphens=True,
    read_together="passage",
    is_own=True,
)

SENTENCES = Layout(
    name="sentences",
    recognised_by=("text",),
    columns=_as_named(*_IDS, "text"),
    measures=_as_named(TOTAL, f"{TOTAL}_sum", FIRST_PASS, f"{FIRST_PASS}_sum"),
    read_together="passage",
    is_own=True,
)

TEXT = Layout(name="text", recognised_by=(), columns={}, measures={}, is_own=True)

#: Items without text, such as images.
ITEMS = Layout(
    name="items",
    recognised_by=("item_id",),
    columns=_as_named("item_id"),
    measures=_as_named(TOTAL, FIRST_PASS, SELF_PACED, "maze", "rt"),
    row="an item without text",
    is_own=True,
)
