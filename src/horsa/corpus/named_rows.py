"""The rows of a corpus's files, once their columns have horsa's names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

#: The column that tells what was read in one go. No file's column has this name, with its space.
READ_TOGETHER = " read together"
#: The column with the whole text of the sentence that a word stands in.
FULL_TEXT = " full text"
#: How much of its reader's text `--where` removed before a row. Only a change in it matters.
REMOVED_BEFORE = " removed before"
#: The number of words that shared one row, and so one time.
REGION_WORDS = "region_words"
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
    #: The file's column for each of horsa's.
    columns: Mapping[str, str]
    #: The words that were shown, by passage, where they are published apart from the rows.
    texts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    language: str | None = None

    @property
    def values(self) -> tuple[str, ...]:
        return (*self.measures, *self.further)
