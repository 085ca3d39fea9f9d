"""EyeLink Data Viewer's interest-area reports, and two corpora that are published as such."""

from dataclasses import replace

import pandas as pd

from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL, Layout
from horsa.corpus.named_rows import NamedRows
from horsa.corpus.read.filters import is_among
from horsa.errors import notify
from horsa.files.cells import as_text
from horsa.files.headers import name_key

_AREAS = {
    # This is the order of presentation. It does not name the item.
    "trial": "TRIAL_INDEX",
    "position": "IA_ID",
    "word": "IA_LABEL",
    # A word with IA_SKIP = 1 may still have been fixated later.
    "first_pass_skip": "IA_SKIP",
}

DATAVIEWER = Layout(
    name="dataviewer",
    recognised_by=("IA_LABEL",),
    columns={
        "reader": "RECORDING_SESSION_LABEL",
        "document": "document",
        "sentence_id": "sentence_id",
        **_AREAS,
    },
    measures={TOTAL: "IA_DWELL_TIME", FIRST_PASS: "IA_FIRST_RUN_DWELL_TIME"},
    durations=(
        "IA_FIRST_FIXATION_DURATION",
        "IA_REGRESSION_PATH_DURATION",
        "IA_SELECTIVE_REGRESSION_PATH_DURATION",
        "IA_SECOND_RUN_DWELL_TIME",
        "IA_LAST_RUN_DWELL_TIME",
    ),
    empty_is_skipped=(FIRST_PASS,),
    is_own=True,
    carried=("IA_FIRST_FIX_PROGRESSIVE",),
    prepare=lambda rows, _: _with_skip_flag(rows),
)


def _with_skip_flag(rows: NamedRows) -> NamedRows:
    frame = rows.frame
    if "first_pass_skip" in frame or "IA_FIRST_FIX_PROGRESSIVE" not in frame:
        return rows
    progressive = frame["IA_FIRST_FIX_PROGRESSIVE"].isin(["1", "1.0", "1,00", "1.00"])
    return replace(rows, frame=frame.assign(first_pass_skip=~progressive))


def _doubt_backward_numbers(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """The last word of text 18 carries another word's row of the norms, and so its sentence."""
    rows = _with_skip_flag(rows)
    if "sentence_id" in map(name_key, source.options.columns):
        return rows
    frame = rows.frame
    ids = frame["sentence_id"].array
    numbers = pd.to_numeric(ids.categories.str.replace(".*-", "", regex=True), errors="coerce")
    words = frame.assign(number=numbers[ids.codes]).sort_values("position", kind="stable")
    highest = words.groupby(["reader", "passage"], observed=True)["number"].cummax()
    backward = (words["number"] < highest).sort_index()
    if not backward.any():
        return rows
    first = frame[backward].iloc[0]
    notify(
        f"Sentence numbers that go backwards were ignored (first: {first['word']!r} in text "
        f"{first['passage']}). Such a word joins a sentence beside it."
    )
    return replace(
        rows, frame=frame.assign(sentence_id=as_text(frame["sentence_id"].mask(backward)))
    )


PROVO = replace(
    DATAVIEWER,
    name="provo",
    recognised_by=("Participant_ID", "Text_ID", "IA_ID", "IA_LABEL", "Sentence_Number"),
    columns={
        "reader": "Participant_ID",
        "document": "Text_ID",
        "passage": "Text_ID",
        "sentence_id": "Text_ID+Sentence_Number",
        # Word and Word_Number come from the cloze norms, and have gaps and spreadsheet damage.
        **_AREAS,
    },
    language="en",
    legacy_encoding="latin-1",
    is_own=False,
    companions="Predictability_Norms",
    prepare=_doubt_backward_numbers,
    citation=(
        "Luke and Christianson (2018). The Provo Corpus. Behavior Research Methods 50. "
        "doi:10.3758/s13428-017-0908-4."
    ),
    licence="CC BY 4.0",
)


def _one_regime(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """Keep ordinary reading, unless the file has none or the user has chosen."""
    if "question_preview" not in rows.frame or source.filters_on("question_preview"):
        return rows
    previewed = is_among(rows.frame["question_preview"].array, ["True"])
    if previewed.all() or not previewed.any():
        return rows
    source.count("rows filtered out", previewed.sum())
    notify(
        "Readers who saw the question before the text were left out. "
        "--where question_preview=True chooses them instead."
    )
    return replace(rows, frame=rows.frame[~previewed].reset_index(drop=True))


ONESTOP = replace(
    DATAVIEWER,
    name="onestop",
    recognised_by=(
        *("participant_id", "article_batch", "article_id", "paragraph_id", "difficulty_level"),
        *("IA_ID", "IA_LABEL"),
    ),
    columns={
        "reader": "participant_id",
        "document": "article_batch+article_id",
        "passage": "article_batch+article_id+paragraph_id+difficulty_level",
        **_AREAS,
    },
    where={"practice_trial!": "True", "repeated_reading_trial!": "True"},
    language="en",
    is_own=False,
    carried=("question_preview",),
    prepare=_one_regime,
    citation=(
        "Berzak, Malmaud, Shubi, Meiri, Lion and Levy (2025). OneStop: A 360-Participant English "
        "Eye Tracking Dataset with Different Reading Regimes. Scientific Data. "
        "doi:10.1038/s41597-025-06272-2."
    ),
    licence="data CC BY 4.0, text CC BY-SA 4.0",
)
