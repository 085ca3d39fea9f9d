"""Self-paced reading and the maze task: Ibex, PCIbex, Linger and Natural Stories."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pandas as pd

from horsa.corpus.codes import joined
from horsa.corpus.layout import Layout, NamedRows
from horsa.corpus.shapes import NO_WORD
from horsa.corpus.source import CorpusFiles
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import MISSING, as_text
from horsa.io.streams import File, read_text
from horsa.io.table import is_number

_IBEX = ("reader", "controller", "item", "element", "label", "group", "position", "word")
_LINGER = ("subject", "experiment", "item", "condition", "position", "word", "region", "rt")
_TIME_COLUMN = re.compile(r"#\s*(?:Col\. )?(\d+)[.:] Reading time")
_TAG = re.compile(r"(?i)</?[a-z][^<>]*>")
_PRACTICE = r"(?i)practi[cs]e|^pract?(?:$|[^a-z])|warm.?up"


def _lines(file: File, source: CorpusFiles) -> Iterator[tuple[int, str]]:
    lines = read_text(file, encoding=source.options.encoding).split("\n")
    return ((number, line.strip()) for number, line in enumerate(lines, start=1) if line.strip())


def _damaged(file: File, number: int, line: str, expected: str) -> InputError:
    return InputError(
        f"{file}, line {number:,}: {expected} were expected, but it reads {line[:120]!r}. "
        "Restore the original file, or remove the line."
    )


def _ibex_rows(file: File, source: CorpusFiles) -> Iterator[tuple[str, ...]]:
    """Ibex escapes commas and quotes nothing. Comments tell where PCIbex has put the time."""
    time_column = 0
    for number, line in _lines(file, source):
        if line.lstrip('"').startswith("#"):
            time_column = int(named[1]) if (named := _TIME_COLUMN.match(line)) else time_column
            continue
        cells = line.split(",")
        if len(cells) > 10 and re.match("Controller-(Dashed|Maze)", cells[7]):
            controller, first, time = cells[7], 9, time_column - 1
        elif len(cells) > 7 and re.search("Dashed|Maze", cells[2]):
            controller, first, time = cells[2], 7, 12 if "Maze" in cells[2] else 9
        else:
            continue
        if not cells[first].isdecimal():  # the question that follows a judged sentence
            continue
        if len(cells) <= time:  # as for a code that is only shown
            source.count("rows without a time", 1)
            continue
        if time < 0 or not (is_number(cells[time]) or cells[time].lower() in MISSING):
            raise _damaged(file, number, line, "a word and its reading time")
        if not re.fullmatch("[0-9]+", cells[0]):  # it would make another reader
            raise _damaged(file, number, line, "the seconds at which the results came")
        correct = {"yes": "1", "no": "0"}.get(cells[time - 1], "") if "Maze" in controller else ""
        # People in one lab share an address, but not the second in which they finish.
        place = f"{cells[0]}-{cells[1]}", controller, *cells[3:7]
        yield *place, *cells[first : first + 2], cells[time], correct


def _as_displayed(word: str) -> str:
    """Ibex escapes a word for its file, and the browser had shown it as HTML."""
    lines = re.sub(r"(?i)<br */?>", " ", unquote(word))
    return " ".join(html.unescape(_TAG.sub("", lines)).split())


def _with_practice(words: pd.DataFrame, column: str, source: CorpusFiles) -> pd.DataFrame:
    """Add the column `practice`, by which the layout's filter leaves those trials out."""
    practice = words[column].str.contains(_PRACTICE)
    if practice.any() and not source.filters_on("practice"):
        notify(
            f"Practice trials were left out: {some_of(words[column][practice].unique())}. "
            "--where practice=0,1 keeps them."
        )
    return words.assign(practice=practice.astype(int))


def _load_ibex(files: Sequence[File], source: CorpusFiles) -> pd.DataFrame:
    rows = [(*row, file.stem) for file in files for row in _ibex_rows(file, source)]
    if not rows:
        raise InputError(
            f"{source} holds Ibex results, but no reading times of a DashedSentence or a Maze. If "
            "a spreadsheet has saved it again, use the original. Or else make a table of the rows "
            "that you need, with the columns reader, sentence_id and word."
        )
    # A download repeats every earlier result.
    words = pd.DataFrame(rows, columns=[*_IBEX, "rt", "correct", "file"])
    words = words.drop_duplicates([*_IBEX, "rt"])
    if (in_maze := words["controller"].str.contains("Maze")).any():
        words = words.assign(maze=words["rt"].where(in_maze, ""), rt=words["rt"].mask(in_maze, ""))
        words = words.drop(columns=["rt"] * bool(in_maze.all()))
    if count := source.counts.get("rows without a time"):
        notify(f"Rows for which Ibex recorded no time were left out: {count:,}.")
    shown = {word: _as_displayed(word) for word in words["word"].unique()}
    if changed := [word for word in shown if shown[word] != word]:
        notify(f"Ibex's escapes and HTML were read as they were shown: {some_of(changed, 3)}.")
    words = _with_practice(words.assign(word=words["word"].map(shown)), "label", source)
    place = words[["reader", "item", "element"]]
    begins = (place != place.shift()).any(axis=1) | (words["position"].map(int).diff() < 0)
    texts = words["word"].groupby(begins.cumsum()).transform(" ".join)
    if (condition := source.options.columns.get("condition")) in words:
        texts += " " + words[condition]
    # In another list, the same number may stand for another sentence, so the words decide.
    ids: dict[str, str] = {}
    versions: Counter[str] = Counter()
    for item, text in zip(words["item"][begins], texts[begins], strict=True):
        if text not in ids:
            versions[item] += 1
            ids[text] = item if versions[item] == 1 else f"{item}-{versions[item]}"
    return words.assign(sentence_id=texts.map(ids), trial=begins.groupby(words["reader"]).cumsum())


def _load_linger(files: Sequence[File], source: CorpusFiles) -> pd.DataFrame:
    rows = []
    for file in files:
        for number, line in _lines(file, source):
            cells = line.split()
            if any(re.match(NO_WORD, cell) for cell in (cells[0], *cells[4:5])):
                continue
            if len(cells) != len(_LINGER) or not (cells[4].isdecimal() and is_number(cells[7])):
                raise _damaged(file, number, line, f"the fields {', '.join(_LINGER)}")
            rows.append((*cells, file.stem, source.short_name(file)))
    words = _with_practice(
        pd.DataFrame(rows, columns=[*_LINGER, "file", "path"]), "experiment", source
    )
    words["reader"] = _linger_readers(words)
    place = words[["path", *_LINGER[:4]]]
    begins = (place != place.shift()).any(axis=1)
    return words.assign(trial=begins.groupby(words["reader"]).cumsum())


def _linger_readers(words: pd.DataFrame) -> pd.Series:
    """Files with one subject number and other times for the same items are of two people."""
    item = ["subject", "experiment", "item"]
    read = words[words["practice"] == 0].drop_duplicates(list(_LINGER))
    files = read.drop_duplicates([*item, "path"])
    shared = files["subject"][files.duplicated(item)].unique()
    if len(shared):
        notify(
            f"Several files have the subject number {some_of(shared)}, and each counts as a "
            "reader. If they are one person's, use --column reader=subject."
        )
    return words["subject"].mask(words["subject"].isin(shared), words["path"])


IBEX = Layout(
    name="ibex",
    recognised_by=(),
    starts_with=rb'[#",\s]*# Results on ',
    load=_load_ibex,
    columns={name: name for name in ("reader", "sentence_id", "trial", "position", "word")},
    measures={"self_paced": "rt", "maze": "maze"},
    durations=("rt", "maze"),
    labels=("label", "group"),
    where={"practice!": "1"},
    is_own=True,
)

LINGER = replace(
    IBEX,
    name="linger",
    # Two lines of words, each perhaps after some of questions or comments.
    starts_with=(
        rb"\s*((((\S+ +){4})?[?!%#][^\r\n]*[\r\n]+)*+"
        rb"\S+ +\S+ +\d+ +\S+ +\d+ +\S+ +\S+ +-?\d+ *[\r\n]+){2}"
    ),
    load=_load_linger,
    columns={**IBEX.columns, "sentence_id": "experiment+item+condition"},
)


_TREES = "all-parses-aligned"
# A leaf is written word/story.position, or word/story.position.part.
_LEAF = re.compile(r"/(\d{1,9})\.(\d{1,9})(?:\.\w+)?\)")


def _add_sentences(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """Only the parse trees tell where the sentences begin."""
    files = source.companions(_TREES)
    trees = read_text(files[0]).split("(ROOT") if files else []
    firsts = [(leaf[1], int(leaf[2])) for tree in trees if (leaf := _LEAF.search(tree))]
    if not firsts:
        notify(f"Without {_TREES}.txt.penn beside the file, a sentence splitter cut the stories.")
        return rows
    frame = rows.frame
    numbers = np.full(len(frame), np.nan)
    for story, starts in pd.DataFrame(firsts).groupby(0)[1]:
        inside = (frame["passage"] == story).to_numpy()
        numbers[inside] = np.searchsorted(np.sort(starts), frame["position"][inside], side="right")
    ids = joined([frame["passage"].array, as_text(numbers)])
    return replace(
        rows,
        frame=frame.assign(sentence_id=ids),
        columns={**rows.columns, "sentence_id": f"the trees of {files[0].name}"},
    )


NATURAL_STORIES = Layout(
    name="natural-stories",
    recognised_by=("word", "zone", "item", "meanItemRT"),
    columns={"document": "item", "passage": "item", "position": "zone", "word": "word"},
    measures={"self_paced": "meanItemRT"},
    language="en",
    companions=r"^(words\.tsv|all_stories|processed_wordinfo|batch\d)",
    prepare=_add_sentences,
    citation=(
        "Futrell, Gibson, Tily, Blank, Vishnevetsky, Piantadosi and Fedorenko (2021). The Natural "
        "Stories corpus. Language Resources and Evaluation 55(1):63-77."
    ),
    licence="CC BY-NC-SA 4.0",
)

NATURAL_STORIES_READERS = replace(
    NATURAL_STORIES,
    recognised_by=("WorkerId", "word", "zone", "item", "RT"),
    columns={"reader": "WorkerId", **NATURAL_STORIES.columns},
    measures={"self_paced": "RT"},
)
