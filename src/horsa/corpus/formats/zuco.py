"""ZuCo: the makers' MATLAB files, and a third party's CSV export of them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from horsa.corpus.codes import renamed, unique_within
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL, Layout
from horsa.corpus.formats.zuco_matlab import FIELDS, is_hdf5, read_words
from horsa.corpus.named_rows import NamedRows
from horsa.corpus.reconcile.sentences import split_words
from horsa.errors import InputError, notify, some_of
from horsa.files.streams import File


def _mend_words(rows: NamedRows) -> NamedRows:
    words = renamed(rows.frame["word"].array, "^emp11111ty", "empty")
    return replace(rows, frame=rows.frame.assign(word=words))


def _add_texts(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """The export drops punctuation, so take the words from its table of sentences."""
    rows = _mend_words(rows)
    # The suffix says NR whatever the task.
    ids = renamed(rows.frame["sentence_id"].array, "_NR$", "")
    rows = replace(rows, frame=rows.frame.assign(sentence_id=ids))
    table = source.companion_table("^ssts", ("sentence_id", "sentence"))
    if table is None:
        source.doubt(
            "The text has no punctuation, since ssts_ZuCo.csv is not beside the readers' files."
        )
        return rows
    texts = zip(table.text("sentence_id"), map(split_words, table.text("sentence")), strict=True)
    return replace(rows, texts={name: words for name, words in texts if words})


EXPORT = Layout(
    name="zuco",
    recognised_by=("Sent_ID", "Word_ID", "Word", "TRT"),
    columns={"reader": "file", "sentence_id": "Sent_ID", "position": "Word_ID", "word": "Word"},
    measures={TOTAL: "TRT", FIRST_PASS: "GD"},
    durations=("FFD", "SFD", "GPT"),
    ms_per_unit=2,  # samples at 500 Hz
    fixed_order=True,
    language="en",
    companions="^ssts",
    prepare=_add_texts,
    citation=(
        "Hollenstein, Rotsztejn, Troendle, Pedroni, Zhang and Langer (2018). ZuCo, a simultaneous "
        "EEG and eye-tracking resource for natural sentence reading. Scientific Data 5:180291."
    ),
    licence="CC BY 4.0",
)


def _release(file: File, reader: str) -> str:
    """Readers' codes start with Z in 1.0 and Y in 2.0. For other names, go by the file's format."""
    if re.fullmatch("[YZ][A-Z]{2}", reader):
        return "1.0" if reader.startswith("Z") else "2.0"
    return "2.0" if is_hdf5(file) else "1.0"


def _load_matlab(files: Sequence[File], source: CorpusFiles) -> pd.DataFrame:
    tables = []
    for file in files:
        named = re.fullmatch(r"(?i)results(\w+)_([a-z]+)", file.stem)
        reader, task = named.groups() if named else (file.stem, "")
        table = pd.DataFrame(read_words(file), columns=["sentence", "position", "content", *FIELDS])
        tables.append(
            table.assign(
                reader=reader, task=task.upper(), release=_release(file, reader), file=file.stem
            )
        )
    words = pd.concat(tables, ignore_index=True).astype(dict.fromkeys(FIELDS, np.float64))
    # Readers saw the sentences of a task in one order, that of the file.
    words["trial"] = words["sentence"].astype(float) + 1
    if words["task"].nunique() > 1:
        words["sentence"] = words["task"] + "-" + words["sentence"].astype("str")
    return words


def _keep_apart(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    tasks = sorted(rows.frame["task"].unique())
    if len(tasks) > 1 and not source.filters_on("task"):
        raise InputError(
            f"{source} mixes the tasks {some_of(tasks)}, in which people read differently. "
            f"Choose one, as in --where task={tasks[0]}, or name several to have them together."
        )
    if rows.frame["release"].nunique() > 1:
        notify(
            "The files mix ZuCo 1.0 and 2.0, which have different readers and sentences. "
            "--where release=2.0 picks one."
        )
        # Each release numbers its sentences from 0.
        ids = unique_within(rows.frame["release"].array, rows.frame["sentence_id"].array)
        rows = replace(rows, frame=rows.frame.assign(sentence_id=ids))
    return _mend_words(rows)


MATLAB = replace(
    EXPORT,
    recognised_by=(),
    starts_with=rb"MATLAB \d\.\d MAT-file",
    load=_load_matlab,
    columns={
        "reader": "reader",
        "sentence_id": "sentence",
        "trial": "trial",
        "position": "position",
        "word": "content",
    },
    empty_is_skipped=(TOTAL, FIRST_PASS),
    carried=("task", "release"),
    prepare=_keep_apart,
    citation=(
        f"1.0: {EXPORT.citation} "
        "2.0: Hollenstein, Troendle, Zhang and Langer (2020). ZuCo 2.0. LREC."
    ),
    licence="1.0: CC BY 4.0; 2.0: see https://osf.io/2urht/",
)
