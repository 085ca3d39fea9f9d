"""CopCo, the Copenhagen corpus of Danish speeches: one file per reader."""

import re

import pandas as pd

from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL, Layout
from horsa.corpus.named_rows import NamedRows
from horsa.errors import InputError, some_of

_READERS = r"^participant_stats\.csv$"
#: P01 to P22 are all native readers without dyslexia.
_LATER_READER = re.compile(r"P(2[3-9]|[3-9]\d)")


def _about_readers(source: CorpusFiles) -> pd.DataFrame | None:
    """Read the groups. The table gained a column as each group joined the corpus."""
    names = ("subj", "dyslexia", "native_language")
    table = source.companion_table(_READERS, names, names[:2], names[:1])
    if table is None:
        return None
    readers = pd.DataFrame({name: table.text(name) for name in names if table.find(name)})
    return readers.drop_duplicates("subj").set_index("subj", drop=False)


def _refuse_mixed_groups(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """Its makers analyse readers with dyslexia and non-native readers apart."""
    ids = rows.frame["reader"].unique().astype("str")
    if len(ids) < 2 or source.filters_on("reader", "file", "subj"):
        return rows
    readers = _about_readers(source)
    if readers is None or "native_language" not in readers or not set(ids) <= set(readers.index):
        if later := [name for name in ids if _LATER_READER.fullmatch(name)]:
            raise InputError(
                f"{source}: from P23 on, CopCo has readers with dyslexia and non-native readers, "
                f"and the group of {some_of(later)} is not known. Put the latest "
                "participant_stats.csv into the folder, or choose readers with --where reader=."
            )
        return rows
    typical = {"dyslexia": "no", "native_language": "Danish"}
    for column, value in typical.items():
        is_typical = readers.loc[ids, column].str.contains(value, case=False)
        if is_typical.nunique() > 1 and not source.filters_on(column):
            raise InputError(
                f"{source} mixes readers who differ in {column}, whom CopCo's makers analyse "
                f"apart. Choose one group, as in {source.command(where={column: value})}, or name "
                "several to have them together."
            )
    return rows


COPCO = Layout(
    name="copco",
    recognised_by=("speechId", "paragraphId", "sentenceId", "wordId", "word"),
    columns={
        "reader": "file",
        "document": "speechId",
        "sentence_id": "speechId+paragraphId+sentenceId",
        "trial": "trialId",
        "position": "wordId",
        "word": "word",
    },
    read_together="speechId+paragraphId",  # a screen, and a trial
    measures={TOTAL: "word_total_fix_dur", FIRST_PASS: "word_first_pass_dur"},
    durations=("word_first_fix_dur", "word_go_past_time", "word_mean_fix_dur"),
    empty_is_skipped=(TOTAL, FIRST_PASS),
    never_fixated=("number_of_fixations", 0),
    language="da",
    companions=_READERS,
    about_readers=_about_readers,
    prepare=_refuse_mixed_groups,
    citation=(
        "Hollenstein, Barrett and Björnsdóttir (2022). The Copenhagen Corpus of Eye Tracking "
        "Recordings from Natural Reading of Danish Texts. LREC."
    ),
    licence="CC BY 4.0",
)
