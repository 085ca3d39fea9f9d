"""ZuCo: the makers' MATLAB files (format 5 in 1.0, 7.3 in 2.0), and a third party's export."""

import io
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from horsa.corpus.codes import renamed, unique_within
from horsa.corpus.layout import FIRST_PASS, TOTAL, Layout, NamedRows
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import split_words
from horsa.errors import InputError, notify, some_of
from horsa.io.streams import Allowance, File, read_bytes, read_start
from horsa.io.tables import parsing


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


FIELDS = ("TRT", "GD", "FFD", "SFD", "GPT", "nFixations", "meanPupilSize")


_COMPRESSED = 15  # the type of a packed variable in format 5


def is_hdf5(file: File) -> bool:
    return read_start(file, 10) == b"MATLAB 7.3"


def read_words(file: File) -> list[tuple[Any, ...]]:
    """Return each word's sentence and position (from 0), its text, and its `FIELDS`."""
    read = _from_hdf5 if is_hdf5(file) else _from_version_5
    with (
        file.path.open("rb") if file.is_bare else io.BytesIO(read_bytes(file)) as stream,
        parsing(file, "a ZuCo results file"),
    ):
        words = list(read(stream, Allowance(file)))
    if not words:
        raise InputError(
            f"{file} has no words in a variable sentenceData. Use files such as resultsZAB_SR.mat."
        )
    return words


def _number(value: Any) -> float:
    """An unfixated word has empty arrays."""
    values = np.asarray(value, np.float64)
    return values.item() if values.size else np.nan


def declared_sizes(stream: IO[bytes]) -> Iterator[int]:
    """Yield the size that each packed variable declares in its first bytes."""
    order = "<" if stream.read(128)[126:] == b"IM" else ">"
    while len(tag := stream.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        end = stream.tell() + size
        if kind == _COMPRESSED:
            inner = zlib.decompressobj().decompress(stream.read(min(size, 4096)), 8)
            yield struct.unpack(f"{order}II", inner)[1]
        stream.seek(end)
    stream.seek(0)


def _from_version_5(stream: IO[bytes], allowance: Allowance) -> Iterator[tuple[Any, ...]]:
    import scipy.io

    allowance.take(sum(declared_sizes(stream)))
    found = scipy.io.loadmat(stream, variable_names=["sentenceData"])
    for number, sentence in enumerate(
        found["sentenceData"].flat if "sentenceData" in found else ()
    ):
        names = sentence["word"].dtype.names
        if names is None:  # NaN stands for a sentence without data
            continue
        for position, word in enumerate(sentence["word"].flat):
            values = (_number(word[name]) if name in names else np.nan for name in FIELDS)
            yield number, position, "".join(word["content"].flat), *values


def _from_hdf5(stream: IO[bytes], allowance: Allowance) -> Iterator[tuple[Any, ...]]:
    import h5py

    with h5py.File(stream, "r") as stored:

        def whole(item: Any) -> Any:
            allowance.take(item.nbytes)
            return item[()]

        def contents(cells: Any) -> list[np.ndarray]:
            # A struct array holds references, but a struct of one element holds its values.
            is_array = h5py.check_ref_dtype(cells.dtype) is not None
            items = [stored[reference] for reference in whole(cells).flat] if is_array else [cells]
            # What an empty array stores is its shape, which is no duration.
            return [
                np.empty(0) if item.attrs.get("MATLAB_empty") else whole(item) for item in items
            ]

        sentences = whole(stored["sentenceData/word"]).flat if "sentenceData" in stored else ()
        for number, reference in enumerate(sentences):
            words = stored[reference]
            if not isinstance(words, h5py.Group) or "content" not in words:
                continue
            texts = [
                np.asarray(codes, "<u2").tobytes().decode("utf-16-le", "replace")
                for codes in contents(words["content"])
            ]
            columns = [
                map(_number, contents(words[name])) if name in words else [np.nan] * len(texts)
                for name in FIELDS
            ]
            for position, word in enumerate(zip(texts, *columns, strict=True)):
                yield number, position, *word
