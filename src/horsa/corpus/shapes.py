"""Deciding what a row of a lab's table is.

A word, a region and a sentence are read as they stand. A trial with lists, and times whose words
are in another file, become a row per word. Other rows are refused by their name.
"""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import Indices, combinations, joined, ranks_in_runs, renamed
from horsa.corpus.columns import TIME_NAME, called, id_columns, is_single, times_among
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import MISSING, as_text, cell_text, to_floats
from horsa.io.table import HEAD_ROWS, Table, TableFile, is_number, is_unnamed, name_key

#: What Linger writes for the position of a question, or starts a comment with.
NO_WORD = "[?!%#]"
_SCREEN = re.compile(r"(?is)<(p|div|span|h\d|pre|center|font)\b.*>|.*([-_#*x•])\2\W+\2\2.*")
_REGION_MARK = "\u00a0\\w| [/*] |[|^]"
_PER_FIXATION = (
    "a row is a fixation, not a word: {}. Sum the durations for each reader and word, and give a "
    "skipped word a row with 0. Data Viewer's interest-area report is such a table."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Reshaped(TableFile):
    """A table that was read whole, and given other rows or further columns."""

    table: Table
    #: What a row of the file is, if not what the new rows are.
    row: str | None

    def read(self, columns: Collection[str] | None = None, **marks: Any) -> Table:
        return replace(self.table, decimal=marks.get("decimal"))


def _reshaped(
    table: Table, rows: Indices, new: Mapping[str, Any], faults: Mapping[int, str], row: str | None
) -> Reshaped:
    """Take some `rows`, and put columns before theirs. Faults count only if --where keeps them."""
    replaced = set(map(name_key, new))
    kept = [n for n in table.columns if name_key(n) not in replaced and is_single(table, n)]
    columns = {name: as_text(values) for name, values in new.items() if values is not None}
    columns |= {name: table.labels(name)[rows] for name in kept}
    uneven = {int(table.rows[at]): fault for at, fault in faults.items()} | dict(table.uneven)
    names, cells = tuple(columns), list(columns.values())
    whole = Table(table.name, names, cells, table.rows[rows], uneven=uneven)
    sample = list(zip(*(column[:HEAD_ROWS] for column in cells), strict=True))
    return Reshaped(table.name, names, lambda *_: ([], {}), sample=sample, table=whole, row=row)


def _as_list(cell: str) -> list[str]:
    """Read a list as JSON or Python writes it, or else numbers as R, NumPy or a script does."""
    for parse in (json.loads, ast.literal_eval) if cell.startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(cell_text, parse(cell)))
    items = re.split(r"\s*[,;|]\s*|\s+", re.sub(r"^(c\(|\[)|[)\]]$", "", cell).strip())
    are_numbers = all(is_number(item) or item.lower() in MISSING for item in items)
    return items if are_numbers and (len(items) > 1 or cell.startswith("[")) else []


def _has_words(items: Sequence[str]) -> bool:
    return any(re.search(r"[^\W\d]", item) and item.lower() not in MISSING for item in items)


def _holds_lists(file: TableFile, name: str) -> bool:
    """Without brackets, 547,472,428 is a list only if its sentence has as many words."""
    cells = file.head[name]
    if any(cell.startswith(("[", "c(")) for cell in cells):
        return True
    texts = called(file.head, "text") if TIME_NAME.search(name) else []
    pairs = (pair for text in texts for pair in zip(cells, file.head[text], strict=True))
    return any(2 < len(_as_list(cell)) == len(text.split()) for cell, text in pairs)


def unpack_lists(file: TableFile, source: CorpusFiles) -> TableFile:
    """Give a row to each word, if a row is a trial with a list of times, as jsPsych writes it."""
    asked = source.options.columns
    named = set(map(name_key, (*asked.values(), *source.options.measures)))
    heads = {name: cells for name, cells in file.head.items() if _holds_lists(file, name)}
    lists = {name: max(map(_as_list, cells), key=len) for name, cells in heads.items()}
    lists = {name: items for name, items in lists.items() if items}
    wordy = [name for name, items in lists.items() if _has_words(items)]
    times = [n for n in lists if n not in wordy and (name_key(n) in named or TIME_NAME.search(n))]
    if not times:
        return file
    choices = [name for name in wordy if re.search("(?i)word|token", name)]
    choices = choices or called(file.columns, "text")[:1] or wordy
    if "word" in asked:
        choices = list(filter(None, [file.find(asked["word"])]))
    elif not choices and source.stimuli is not None:
        choices = times[:1]
    if len(choices) != 1:
        raise Mendable(
            f"{file.name}: a row is a trial, with a list of times in {times[0]}. Name the column "
            "that has its words with --column word=NAME, or give them with --stimuli FILE.",
            *({"columns": {"word": name}} for name in choices),
        )
    table, (own,) = file.read(), choices
    cells = {
        name: list(map(_as_list if name in lists else str.split, table.text(name)))
        for name in {**lists, own: []}
    }
    is_trial = (
        np.array(list(map(bool, cells[times[0]])))
        | table.text(times[0]).str.startswith("[").to_numpy()
    )
    sizes, faults = np.array([len(words) or 1 for words in cells[own]]) * is_trial, {}
    for name in (*times, own):
        for at in np.flatnonzero((sizes > 0) & (list(map(len, cells[name])) != sizes)).tolist():
            faults[at] = (
                f"{own} and {times[0] if name == own else name} are no lists of one length. Give "
                "every word a value, null if it has none, or drop such rows with --where."
            )
    if others := int((sizes == 0).sum()):
        notify(f"Rows without lists, such as instructions, were left out: {others:,}.")
    rows = np.repeat(np.arange(len(table)), sizes)
    new: dict[str, Any] = {
        name: [
            item
            for items, size in zip(column, sizes, strict=True)
            for item in (items if len(items) == size else [""] * size)
        ]
        for name, column in cells.items()
    }
    if own not in times and "word" not in asked:
        new |= {own: None, "word": new[own]}
    new["position"] = ranks_in_runs(np.cumsum(sizes) - sizes, len(rows)) + 1
    if not table.find("trial"):
        readers = [*asked.get("reader", "").split("+"), *called(table.columns, "reader")]
        reader = combinations(sizes * 0, *map(table.labels, filter(table.find, readers)))
        new["trial"] = pd.Series(sizes > 0).groupby(reader).cumsum().to_numpy()[rows]
    return _reshaped(table, rows, new, faults, "a trial, with lists of its words and times")


def join_stimuli(file: TableFile, stimuli: Table, source: CorpusFiles) -> TableFile:
    """Add each row's sentence, and its word if the row has only a position."""
    asked, table = source.options.columns, file.read()
    place = _position_column(table, asked)
    texts = [name for name in called(stimuli.columns, "text") if not stimuli.is_numeric(name)]
    text = asked.get("text") or next(iter(texts), None)
    if text is None and not (place and stimuli.has([place, asked.get("word", "word")])):
        raise Mendable(
            f"{stimuli.name} (--stimuli) has no column of sentences, nor one of words with the "
            f"times' positions. It has {some_of(stimuli.columns, 20)}. Use --column text=NAME.",
            *({"columns": {"text": n}} for n in stimuli.columns if " " in stimuli.first(n)),
        )
    keys = _shared_ids(table, stimuli, text, place, asked)
    wanted, offered = (
        joined([renamed(renamed(side.labels(n), r"\.0$", ""), "^$", "NA") for n in keys]).astype(
            "str"
        )
        for side in (table, stimuli)
    )
    words = pd.DataFrame({"key": offered, "id": offered, "row": range(len(stimuli))})
    positions = _positions(table, place) if place else np.ones(len(table))
    if text is None:  # a row per word, perhaps of whole stories
        assert place is not None
        inner = [stimuli.labels(n) for n in called(stimuli.columns, "sentence") if n not in keys]
        words["id"] = joined([as_text(offered), *inner[:1]]).astype("str")
        words["word"], words["at"] = stimuli.text(asked.get("word", "word")), stimuli.numbers(place)
        words = words.sort_values("at", kind="stable").drop_duplicates(["key", "at"])
        words["text"] = words.groupby("id")["word"].transform(" ".join)
    else:
        words = words.assign(text=stimuli.text(text)).drop_duplicates("key")
        words = words.assign(word=words["text"].str.split()).explode("word")
        words["at"] = words.groupby("key").cumcount() + float(not (positions == 0).any())
    words["position"] = (words.groupby("id").cumcount() + 1).astype("str")
    takes_words = place is not None and not table.find(asked.get("word", "word"))
    if text is not None and not takes_words:
        words, positions = words.drop_duplicates("key").assign(at=1.0), np.ones(len(table))
    found = pd.DataFrame({"key": wanted, "at": positions}).merge(words, how="left")
    if text is not None and takes_words:
        _check_positions(found, words, f"{stimuli.name} (--stimuli)", source)
    faults = {
        at: f"{stimuli.name} has no {f'word at {place} {positions[at]:g} of ' * takes_words}"
        f"{'+'.join(keys)} {wanted[at]!r}. Add it, or drop such rows with --where."
        for at in np.flatnonzero(found["word"].isna()).tolist()
    }
    new: dict[str, Any] = {asked.get("text", "text"): found["text"]}
    if takes_words:
        assert place is not None
        new[asked.get("word", "word")] = found["word"]
        new["position"] = found["position"].fillna(table.text(place))
    new["sentence_id"] = found["id"].fillna(found["key"])
    if (words["id"] != words["key"]).any():
        new["document"] = found["key"]
    consumed = {text, *called(stimuli.columns, "sentence"), *map(stimuli.find, new)}
    for name in stimuli.columns:
        if name not in consumed and not table.has([name]) and not is_unnamed(name):
            new[name] = stimuli.text(name).reindex(found["row"])
    notify(f"{stimuli.name} was joined to the times by {some_of(keys)}.")
    return _reshaped(table, np.arange(len(table)), new, faults, getattr(file, "row", None))


def _check_positions(
    found: pd.DataFrame, words: pd.DataFrame, name: str, source: CorpusFiles
) -> None:
    """With no words beside the times, nothing else shows that their positions count regions."""
    texts = words["text"].drop_duplicates()
    if (marked := texts.str.contains(_REGION_MARK)).mean() > 0.25:
        raise InputError(
            f"{name} marks regions, as in {texts[marked].iloc[0][:80]!r}, so the positions may "
            "count regions or words. For words, put plain spaces for the marks. For regions, join "
            "each one's words with _ instead."
        )
    spans = found.groupby("key")["at"].agg(["min", "max"])
    is_short = spans["max"] < words.groupby("key")["at"].max().reindex(spans.index)
    if ((spans["min"] <= 1) & is_short).all():
        source.doubt(
            f"In every sentence of {name}, the times begin at the first word and end before the "
            "last. If their positions count regions, join each one's words with _ there. If they "
            "count from 0 and the first word has no row, add 1 to them.",
            sign="other-words",
        )


def _positions(table: Table, column: str) -> NDArray[np.float64]:
    labels = table.labels(column)
    return to_floats(labels.categories, ".")[labels.codes]


def _position_column(table: Table, asked: Mapping[str, str]) -> str | None:
    names = [asked["position"]] if "position" in asked else called(table.columns, "position")
    sure = [name for name in names if "position" in asked or not re.match("(?i)r|ia", name)]
    if names and not sure and not table.find(asked.get("word", "word")):
        raise InputError(
            f"{table.name}: {names[0]} may count regions or words. If it counts the words of "
            "--stimuli, name it with --column position=NAME. Or else add a column word."
        )
    return table.find("position") if table.find("position") in sure else next(iter(sure), None)


def _shared_ids(
    table: Table, stimuli: Table, text: str | None, place: str | None, asked: Mapping[str, str]
) -> list[str]:
    """Return the ids that both have, and as many other columns as tell the stimuli apart."""
    shared = [n for n in stimuli.columns if table.has([n]) and n != text and not is_unnamed(n)]
    shared = [n for n in shared if n not in called(shared, "position", "word") and n != place]
    ids = [*id_columns(shared), *(stimuli.find(asked.get(n, n)) for n in ("item", "condition"))]
    keys = [name for name in shared if name in ids and name not in called(shared, "order")]
    shown = stimuli.labels(text or "word" if stimuli.has([text or "word"]) else str(place))
    within = [] if text else [stimuli.labels(str(place))]
    for name in [*(name for name in shared if name not in keys), None]:
        parts = [*map(stimuli.labels, keys), *within]
        if keys and combinations(*parts).max() == combinations(*parts, shown).max():
            return keys
        keys += filter(None, [name])
    raise InputError(
        f"The columns that {stimuli.name} (--stimuli) shares with {table.name} "
        f"({some_of(shared) or 'none'}) do not tell its sentences apart. Give both files the same "
        "columns of ids, such as item and condition, under the same names."
    )


def refuse_by_header(table: TableFile, words: str | None, source: CorpusFiles) -> None:
    """Refuse a row per fixation or per whole trial. `words` is the column of words, if any."""
    if names := called(table.columns, "fixation"):
        raise InputError(f"{table.name}: {_PER_FIXATION.format(f'it has {names[0]}')}")
    series = defaultdict(list)
    for name in table.columns:
        series[re.sub(r"\d+", "#", name_key(name))].append(name)
    has_text = called(table.columns, "text") or "text" in source.options.columns
    is_chosen = words or source.options.measures or set(source.options.columns) - {"text"}
    for stem, names in series.items():
        if len(names) < 3:
            continue
        is_timed = TIME_NAME.search(stem) or re.fullmatch("(r|w|word|region|seg)_?#", stem)
        # Sentences differ in length, so only some reach the last column.
        is_ragged = 2 * sum(
            cell.lower() in MISSING for cell in table.head.get(names[-1], ())
        ) > len(table.sample)
        are_times = (
            (is_timed or is_ragged) and not is_chosen and set(names[:3]) <= set(times_among(table))
        )
        are_words = re.search(r"[^\W\d]{3}", "".join(table.head.get(names[0], ())))
        if are_times or (are_words and (words in names if words else not has_text)):
            raise InputError(
                f"{table.name} is a wide table: a row is a trial, with a column for each word or "
                f"time ({some_of(names, 3)}). Make it long, with a row per reader and word, as "
                "tidyr's pivot_longer or pandas' wide_to_long does."
            )


def refuse_screens(cells: Sequence[str], column: str, place: object) -> None:
    if 2 * sum(bool(_SCREEN.fullmatch(cell[:2000])) for cell in cells) > len(cells):
        raise InputError(
            f"{place}: a row is a screen, and {column} holds its HTML or its masks, which "
            "no model should read. Give the plain word of each screen in a column word "
            "(a whole sentence in a column text). Or number the screens in a column position, and "
            "give the sentences with --stimuli."
        )


def refuse_fixations(
    frame: pd.DataFrame, nominees: Mapping[str, pd.Categorical], source: CorpusFiles
) -> None:
    """The eyes come back to some words of a sentence. A second reading comes back to all."""
    head = frame[:4_000].assign(**{f" {name}": ids[:4_000] for name, ids in nominees.items()})
    head, orders = head.drop_duplicates(), [f" {name}" for name in called(nominees, "position")]
    ids = [name for name in head if name[0] == " " and name[1:] in nominees and name not in orders]
    ids += head.columns.intersection(
        ["reader", "document", "passage", "sentence_id", "trial"]
    ).tolist()
    for order in ["position"] if "position" in head else orders:
        numbers = pd.to_numeric(head[order].astype("str"), errors="coerce")
        readings = combinations(numbers * 0, *(head[name] for name in ids))
        words = head["word"].cat.codes.groupby([readings, numbers]).agg(["size", "nunique"])
        if words.empty or not 1.03 < words["size"].mean() < 1.9 or words["nunique"].max() > 1:
            continue
        spans = numbers.groupby(readings).agg(["min", "max", "nunique"])
        counts_words = (spans["max"] - spans["min"] < 3 * spans["nunique"]).mean() > 0.5
        if counts_words and (words["size"].groupby(level=0).nunique() > 1).mean() > 0.3:
            why = f"within a reading, {order.strip()} comes back to words that it has had"
            raise InputError(f"{source}: {_PER_FIXATION.format(why)}")
