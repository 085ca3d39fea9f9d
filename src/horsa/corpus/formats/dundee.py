"""The Dundee corpus: each reader's fixations in time order, and the texts apart from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from horsa.corpus.codes import changes, codes_of
from horsa.corpus.layout import FIRST_PASS, TOTAL, Layout, NamedRows
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import bare
from horsa.errors import InputError, notify
from horsa.io.cells import as_text
from horsa.io.streams import File, read_text

_FIXATION_FILE = re.compile(r"s([a-z])(\d\d)ma1p", re.IGNORECASE)
_TEXT_FILE = r"^tx(\d\d)wrdp"
_FIXATION_FIELDS, _WNUM, _FDUR = 11, 5, 6  # counted from 0, after the word
_TEXT_FIELDS, _INDEX_IN_TEXT = 13, 11
#: Above this share of fixations on another word than the text's, the files do not belong together.
_MOST_MISPLACED = 0.1


def _records(
    file: File, source: CorpusFiles, fields: int, wanted: Sequence[int]
) -> Iterator[tuple[int, str, list[int]]]:
    """Yield each line's number, word and wanted fields. The word may be NULs, or hold spaces."""
    # Latin-1 would read without an error, and spoil the accented words.
    text = read_text(file, encoding=source.options.encoding or "cp437")
    for number, line in enumerate(text.split("\n"), start=1):
        cells = line.replace("\0", " ").strip(" \t\x1a").split()
        if not cells or cells[:2] == ["WORD", "TEXT"]:
            continue
        values = [cells[index - fields] for index in wanted] if len(cells) >= fields else [""]
        if not all(re.fullmatch(r"-?[0-9]{1,9}", value) for value in values):
            raise InputError(
                f"{file}, line {number:,}: a word and {fields} numbers were expected, but it reads "
                f"{line.strip()[:80]!r}. Restore the original file."
            )
        yield number, " ".join(cells[:-fields]), [int(value) for value in values]


def _texts(source: CorpusFiles) -> dict[int, dict[int, str]]:
    return {
        int(file.name[2:4]): {
            index: word
            for _, word, (index,) in _records(file, source, _TEXT_FIELDS, [_INDEX_IN_TEXT])
        }
        for file in source.companions(_TEXT_FILE)
    }


def _word_times(file: File, words: dict[int, str], source: CorpusFiles) -> pd.DataFrame:
    """Derive each word's measures. A blink or a look off the screen does not end a run."""
    times = {index: [0, 0, 0, False] for index in words}
    previous = furthest = seen = misplaced = 0
    in_first_run = False
    for line, word, (index, duration) in _records(file, source, _FIXATION_FIELDS, [_WNUM, _FDUR]):
        if index <= 0 or duration == -99 or word.startswith(("*Blink", "*Off-screen")):
            continue
        if index not in words or duration < 0:
            raise InputError(
                f"{file}, line {line:,}: a fixation of {duration} ms on word {index} is impossible "
                f"in a text of {len(words):,} words. Restore the original files."
            )
        seen += 1
        misplaced += bare(word) != bare(words[index])
        measures = times[index]
        if index != previous:
            in_first_run = not measures[0]
            if in_first_run:
                measures[2:] = duration, index < furthest
        measures[0] += duration
        measures[1] += duration * in_first_run
        previous, furthest = index, max(furthest, index)
    if misplaced > _MOST_MISPLACED * seen:
        raise InputError(
            f"{file}: {misplaced:,} of {seen:,} fixations name another word than the text has at "
            "their WNUM. Check that the fixations and the texts are of the same language."
        )
    source.count("fixations that name another word", misplaced)
    names = [TOTAL, FIRST_PASS, "first_fixation", "first_pass_skip"]
    return pd.DataFrame(list(times.values()), columns=names).assign(
        WNUM=list(words), WORD=list(words.values())
    )


def _load(files: Sequence[File], source: CorpusFiles) -> pd.DataFrame:
    # The ma2p files hold the same fixations in word order, which cannot tell a first pass.
    named = [(file, match) for file in files if (match := _FIXATION_FILE.match(file.name))]
    if not named:
        raise InputError(f"{source} has no Dundee fixation files named like sa01ma1p.dat.")
    texts, tables = _texts(source), []
    for file, match in named:
        text = int(match[2])
        if not texts.get(text):
            raise InputError(
                f"{file} needs its text, tx{text:02}wrdp.dat. Name a folder that holds both."
            )
        table = _word_times(file, texts[text], source)
        tables.append(table.assign(reader=f"s{match[1].lower()}", Itemno=text, file=file.stem))
    if count := source.counts.get("fixations that name another word"):
        notify(f"Fixations that name another word than the text has went by their WNUM: {count:,}.")
    words = pd.concat(tables, ignore_index=True)
    treebank = source.companion_table(
        "treebank.*\\.(csv|tsv|txt)$", ("Itemno", "WNUM", "SentenceID")
    )
    if treebank is None:
        notify("The Dundee Treebank is not in the folder, so a sentence splitter cut the texts.")
        return words
    ids = pd.DataFrame({name: treebank.numbers(name) for name in ("Itemno", "WNUM")})
    ids = ids.assign(SentenceID=treebank.text("SentenceID")).drop_duplicates(["Itemno", "WNUM"])
    return words.astype({"Itemno": float, "WNUM": float}).merge(ids, how="left")


_COLUMNS = {
    "document": "Itemno",
    "passage": "Itemno",
    "sentence_id": "Itemno+SentenceID",
    "position": "WNUM",
    "word": "WORD",
}

DUNDEE = Layout(
    name="dundee",
    recognised_by=(),
    starts_with=rb"\s*WORD\s+TEXT\s+LINE\s+OLEN",
    load=_load,
    row="a fixation, summed by word",
    columns={"reader": "reader", "first_pass_skip": "first_pass_skip", **_COLUMNS},
    measures={TOTAL: TOTAL, FIRST_PASS: FIRST_PASS},
    durations=("first_fixation",),
    companions=r"^tx\d\d|^s[a-z]\d\d|treebank|goldtok",
    citation="Kennedy, Hill and Pynte (2003). The Dundee corpus.",
    licence="licensed by its authors",
)


def _merge_tokens(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """A word that the treebank splits has a row for each token, and its times in each."""
    frame = rows.frame.reset_index(drop=True)
    is_first = changes(
        codes_of(frame, "reader"), codes_of(frame, "passage"), frame["position"].to_numpy()
    )
    word_of = np.cumsum(is_first) - 1
    words = frame["word"].astype("str").to_numpy(object)
    merged = words[is_first]
    for row in np.flatnonzero(~is_first & changes(codes_of(frame, "word"))):
        merged[word_of[row]] += words[row]
    times = frame[list(rows.values)].groupby(word_of).max()
    frame = frame[is_first].reset_index(drop=True).assign(word=as_text(merged), **times)
    return replace(rows, frame=frame)


MERGED = replace(
    DUNDEE,
    recognised_by=("Participant", "Itemno", "WNUM", "WORD", "Tot_fix_dur"),
    starts_with=None,
    load=None,
    row=None,
    columns={"reader": "Participant", **_COLUMNS},
    measures={TOTAL: "Tot_fix_dur", FIRST_PASS: "First_pass_dur"},
    empty_is_skipped=(TOTAL,),
    language="en",
    prepare=_merge_tokens,
)
