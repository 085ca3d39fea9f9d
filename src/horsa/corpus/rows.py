"""From the files' tables to rows under horsa's own column names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from horsa.corpus.codes import (
    Indices,
    combinations,
    comparable,
    constant,
    is_among,
    joined,
    renamed,
)
from horsa.corpus.columns import (
    FILE_NAME,
    ID_ROLES,
    TIME_NAME,
    Plan,
    called,
    measures_among,
    plan_columns,
    times_among,
)
from horsa.corpus.layout import (
    FIRST_PASS,
    FULL_TEXT,
    READ_TOGETHER,
    REMOVED_BEFORE,
    TOTAL,
    Layout,
    NamedRows,
)
from horsa.corpus.options import Where
from horsa.corpus.recognition import Candidate
from horsa.corpus.roles import settle_ids, settle_roles
from horsa.corpus.shapes import NO_WORD, refuse_fixations, refuse_screens
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import check_rows, is_missing, reads_as_number, recode
from horsa.io.streams import File
from horsa.io.table import Header, Table, TableFile, name_key
from horsa.io.tables import open_table

#: For each filter, the distinct values that its column holds, in order of appearance.
Held = dict[str, dict[str, None]]
_NO_TOTAL = re.compile("(?i)first|gaze|past|bound|single|ffd|fp")
_SUMMED = (f"{TOTAL}_sum", f"{FIRST_PASS}_sum")


def read_rows(layout: Layout, chosen: Sequence[Candidate], source: CorpusFiles) -> NamedRows:
    """Read the needed columns of every file, and put the files together."""
    files = [candidate.file for candidate in chosen if candidate.file is not None]
    source.used.extend(files)
    if layout.load is not None:
        tables = [open_table(layout.load(files, source), name=str(source))]
    else:
        tables = [candidate.table for candidate in chosen if candidate.table is not None]
    plans = [plan_columns(table, layout, source.options, files=len(tables)) for table in tables]
    _check_alike(tables, plans)
    plan = plans[0]
    unasked, nominees = (
        _common(own.unasked for own in plans),
        _common(own.nominees for own in plans),
    )
    kept = {name: plan.labels[name] for name in _common(tuple(own.labels) for own in plans)}
    plans = [replace(own, labels=kept) for own in plans]
    durations = _durations_among(plan.measures, layout)
    readers = layout.about_readers(source) if layout.about_readers else None
    held: Held = {}
    parts, total = [], 0
    for table, own, label in zip(tables, plans, _file_labels(files, source) or [""], strict=False):
        cells = _read_cells(table, own, layout, source, unasked)
        labels = partial(_labels, cells, table, own, label=label, readers=readers)
        keep = _kept_rows(own.where, labels, len(cells), held)
        source.count("rows filtered out", (~keep).sum())
        source.count(
            "uneven rows filtered out", np.isin(cells.rows[~keep], list(cells.uneven)).sum()
        )
        if layout.is_own:
            cells, keep = _without_questions(cells, own, keep, source)
        # Filters that a format brings remove whole trials.
        removed = _removed_before(cells, own, keep, label) if source.options.where else None
        cells = cells.take(keep).checked() if keep.any() else cells.take(keep)
        part = _by_role(cells, own, layout, source, label=label, unasked=unasked)
        if removed is not None:
            part[REMOVED_BEFORE] = removed
        part = _without_unplaced(part, cells, own, layout, source)
        # No column of a file has a name that starts with a space.
        parts.append(part | {f" {name}": cells.labels(name) for name in nominees})
        total += len(next(iter(parts[-1].values())))
        check_rows(total, str(source))
    if not total:
        raise _nothing_left(plan, source, held)
    _report_unmatched_filters(source.options.where, held)
    if any(own.read_together for own in plans):
        for part in parts:
            part.setdefault(READ_TOGETHER, constant("", len(next(iter(part.values())))))
    frame = _together(parts)
    if count := source.counts["uneven rows filtered out"]:
        notify(f"Rows with too few or too many cells, which --where left out: {count:,}.")
    if count := source.counts.get("question rows", 0):
        notify(f"Rows of questions, instructions or comments were left out: {count:,}.")
    usual = {name: frame.pop(f" {name}").array for name in nominees}
    if layout.is_own and layout.load is None:
        role = "word" if "word" in frame else "text"
        refuse_screens(frame[role][:1000].tolist(), plan.roles[role][0], source)
        if role == "word":
            refuse_fixations(frame, usual, source)
    source.tables.append(tables[0])
    source.columns.update(plan.described())
    found = settle_roles(frame, usual, kept, source)
    source.columns.update(found)
    settle_ids(frame, layout, source)
    names = [
        n for n in (*plan.features, *kept, *unasked) if n in frame and n != found.get("reader")
    ]
    kinds = frame.dtypes.to_dict()
    further = tuple(name for name in names if kinds[name].kind == "f")
    if "word" in frame and not (plan.measures or measures_among(further) or layout.name == "ucl"):
        times = times_among(tables[0])
        message = (
            f"{source} has no column {' or '.join(map(repr, layout.measures.values()))}. It has "
            f"{some_of(tables[0].columns, 30)}. If it has reading times, name them with --column "
            "total_fixation=NAME, --column first_pass=NAME or --measure NAME."
        )
        if "reader" in frame or not layout.is_own or any(map(TIME_NAME.search, times)):
            roles = (name_key(name) if _NO_TOTAL.search(name) else TOTAL for name in times)
            mends = sorted(zip(roles, times, strict=True), key=lambda mend: mend[0] != TOTAL)
            raise Mendable(message, *({"columns": dict([mend])} for mend in mends))
        notify(message)
    return NamedRows(
        frame=frame,
        measures=tuple(plan.measures),
        further=further,
        labels=tuple(n for n in names if n not in further and n != plan.full_text),
        durations=durations,
        columns=plan.described() | found,
        language=layout.language,
    )


def _without_questions(
    table: Table, plan: Plan, keep: NDArray[np.bool_], source: CorpusFiles
) -> tuple[Table, NDArray[np.bool_]]:
    """Drop the rows that have one of Linger's marks where the others have a position."""
    for name in (*plan.roles.get("position", ()), *called(plan.nominees, "position")):
        labels = table.labels(name)
        marks = np.asarray(labels.categories.str.match(NO_WORD))[labels.codes]
        if (
            marks.any()
            and reads_as_number(labels.categories, ".")[labels.codes].sum() > (~marks).sum() / 2
        ):
            source.count("question rows", (marks & keep).sum())
            return table.take(~marks), keep[~marks]
    return table, keep


def _common(names: Iterable[Sequence[str]]) -> list[str]:
    first, *others = dict.fromkeys(names)
    shared = set(first).intersection(*others)
    return [name for name in first if name in shared]


def _file_labels(files: Sequence[File], source: CorpusFiles) -> list[str]:
    stems = Counter(file.stem for file in files)
    copies = Counter((str(file).rpartition("/")[0], file.stem) for file in files)
    if twice := [stem for (_, stem), count in copies.items() if count > 1]:
        raise InputError(
            f"{source} holds {some_of(twice)} in more than one form. Keep one, or name the file."
        )
    return [
        file.stem if stems[file.stem] == 1 else source.short_name(file).rpartition(".")[0]
        for file in files
    ]


def _check_alike(tables: Sequence[TableFile], plans: Sequence[Plan]) -> None:
    described = [plan.described() for plan in plans]
    owners = {role: table for table, own in zip(tables, described, strict=True) for role in own}
    for table, own in zip(tables, described, strict=True):
        if lacking := [role for role in owners if role not in own]:
            raise InputError(
                f"{table.name} has no column for {some_of(lacking)}, though "
                f"{owners[lacking[0]].name} does. Give all files the same columns."
            )


def _read_cells(
    file: TableFile, plan: Plan, layout: Layout, source: CorpusFiles, unasked: Sequence[str]
) -> Table:
    needed = [
        *(name for names in plan.roles.values() for name in names),
        *plan.measures.values(),
        *plan.features.values(),
        *map(_column_of, plan.where),
        *(*plan.read_together, *unasked, *layout.carried, *plan.skip_marks),
        *(*plan.labels.values(), *plan.nominees, *filter(None, [plan.full_text])),
    ]
    table = file.read(needed, decimal=source.hints.decimal, legacy=layout.legacy_encoding)
    if not len(table):
        table.checked()
    source.count("rows", len(table))
    return table


def _by_role(
    table: Table,
    plan: Plan,
    layout: Layout,
    source: CorpusFiles,
    *,
    label: str,
    unasked: Sequence[str],
) -> dict[str, Any]:
    part: dict[str, Any] = {}
    for role in plan.roles:
        if role in ("position", "trial"):
            part[role] = _ordinals(table, plan.roles[role][0])
        elif role == "first_pass_skip":
            part[role] = _skip_flags(table, plan.roles[role][0], source)
        else:
            part[role] = _joined_labels(
                table, plan.roles[role], label, marks_missing=not layout.is_own and role in ID_ROLES
            )
    if plan.read_together:
        part[READ_TOGETHER] = _joined_labels(table, plan.read_together, label)
    if plan.full_text:
        part[FULL_TEXT] = table.labels(plan.full_text)
    part.update(_read_values(table, plan, layout, source))
    part.update(_feature_values(table, plan))
    part.update({name: table.labels(name) for name in layout.carried if table.find(name)})
    for name, column in plan.labels.items():  # one empty cell makes pandas write 1.0 for 1
        part[name] = renamed(table.labels(column), r"^(-?\d+)\.0$", r"\1")
    part.update({name: _unasked_values(table, name) for name in unasked})
    return part


def _ordinals(table: Table, column: str) -> NDArray[np.float64]:
    try:
        return table.numbers(column)
    except InputError as error:  # such as Q, in the rows of questions
        cells = table.labels(column).remove_unused_categories().categories
        odd = cells[~reads_as_number(cells, ".")]
        mends = [{"where": {f"{column}!": ",".join(odd)}}] * (0 < len(odd) < 4)
        raise Mendable(str(error), *mends) from None


def _removed_before(table: Table, plan: Plan, keep: NDArray[np.bool_], label: str) -> Indices:
    """For each kept row, count the earlier rows of its reader whose words no kept row holds."""
    if keep.all() or not keep.any():
        return np.zeros(keep.sum(), np.int64)

    def keys(roles: Sequence[str], nominees: Sequence[str]) -> Indices:
        names = [*(name for role in roles for name in plan.roles.get(role, ())), *nominees]
        return combinations(
            constant(label, len(table)), *map(table.labels, filter(table.find, names))
        )

    places = keys(
        ("document", "passage", "sentence_id", "position", "word", "text"),
        called(plan.nominees, "sentence", "item", "document", "position"),
    )
    readings = keys(("reader", "document"), called(plan.nominees, "reader"))
    lost = pd.Series(~np.isin(places, places[keep]))
    return lost.groupby(readings).cumsum().to_numpy()[keep]


def _labels(
    table: Table,
    file: TableFile,
    plan: Plan,
    name: str,
    *,
    label: str,
    readers: pd.DataFrame | None,
) -> pd.Categorical:
    if table.find(name):
        return table.labels(name)
    if name in plan.roles:
        return _joined_labels(table, plan.roles[name], label)
    if name == FILE_NAME:
        return constant(label, len(table))
    if readers is not None and (found := Header("The table of readers", tuple(readers)).find(name)):
        ids = _joined_labels(table, plan.roles["reader"], label)
        if unlisted := list(ids.categories.difference(readers.index)):
            raise InputError(
                f"The table of readers lacks {some_of(unlisted)}, so --where {name} cannot be "
                "applied. Add a row for each reader, or move their files out of the folder."
            )
        return recode(ids, readers[found].reindex)
    of_readers = "" if readers is None else f" Its table of readers has {some_of(readers, 20)}."
    raise InputError(
        f"{file.name} has no column {name!r} (--where). It has {some_of(file.columns, 30)}."
        f"{of_readers}"
    )


def _joined_labels(
    table: Table, names: Sequence[str], label: str, *, marks_missing: bool = False
) -> pd.Categorical:
    parts = [
        table.labels(name) if table.find(name) else constant(label, len(table)) for name in names
    ]
    if marks_missing:
        parts = [recode(part, lambda ids: ids.where(~is_missing(ids), "")) for part in parts]
    return joined(parts)


def _without_unplaced(
    part: dict[str, Any], table: Table, plan: Plan, layout: Layout, source: CorpusFiles
) -> dict[str, Any]:
    """Refuse rows that lack an id, or, in a published corpus, leave them out."""
    unplaced = np.zeros(len(table), bool)
    for role in (*ID_ROLES, "position", "text"):
        if role not in part or (role == "sentence_id" and "passage" in part):
            continue
        empty = np.isnan(part[role]) if role == "position" else np.asarray(part[role] == "")
        if layout.is_own and empty.any():
            row = int(empty.argmax())
            cells = {name: table.labels(name)[row] for name in plan.roles[role] if table.find(name)}
            column = min(cells, key=cells.__getitem__)
            raise Mendable(
                f"{table.place(row, column)}: the cell is empty. Fill it in, or drop such rows.",
                {"where": {f"{column}!": cells[column]}},
            )
        unplaced |= empty
    if not unplaced.any():
        return part
    source.count("rows without an id", unplaced.sum())
    return {name: values[~unplaced] for name, values in part.items()}


def _nothing_left(plan: Plan, source: CorpusFiles, held: Held) -> InputError:
    if not plan.where:
        return InputError(f"{source} has no row with all its ids. Check the columns (--column).")
    found = _described_filters(plan.where, held)
    return InputError(f"No row of {source} passes the filter {found}. Change --where.")


def _together(parts: Sequence[dict[str, Any]]) -> pd.DataFrame:
    if len(parts) == 1:
        # A copy puts columns of one type together, which pays only if there are many.
        return pd.DataFrame(parts[0], copy=len(parts[0]) > 100)
    parts = [part for part in parts if len(next(iter(part.values())))]
    columns = {}
    for name in parts[0]:
        pieces: list[Any] = [part.get(name) for part in parts]
        if name == FULL_TEXT and any(piece is None for piece in pieces):
            continue
        if all(isinstance(piece, pd.Categorical) for piece in pieces):
            columns[name] = union_categoricals(pieces)
        elif all(isinstance(piece, np.ndarray) for piece in pieces):
            columns[name] = np.concatenate(pieces)
        else:
            notify(f"The column {name} was not read, since only some files have numbers in it.")
    return pd.DataFrame(columns, copy=False)


def _column_of(key: str) -> str:
    """Return a filter's column. `--where practice!=1` arrives as the key "practice!"."""
    return key.removesuffix("!").strip()


def _kept_rows(
    where: Where, labels: Callable[[str], pd.Categorical], length: int, held: Held
) -> NDArray[np.bool_]:
    """Mark the rows that pass every filter, and add their columns' values to `held`."""
    keep = np.ones(length, bool)
    for key, values in where.items():
        column = labels(_column_of(key))
        held.setdefault(key, {}).update(dict.fromkeys(column.categories))
        # A comma in a text may be part of one value.
        wanted = [values, *_items(values)] if isinstance(values, str) else values
        keep &= is_among(column, wanted) != key.endswith("!")
    return keep


def _described_filters(where: Where, held: Held) -> str:
    """Say what each filter asked for, and what its column holds."""
    return "; ".join(
        f"{key}={','.join(_items(values))}, where the column holds {some_of(held[key], 15)}"
        for key, values in where.items()
    )


def _report_unmatched_filters(where: Where, held: Mapping[str, Collection[str]]) -> None:
    """Tell of values that match no row, and of commas that could be read in two ways."""
    for key, values in where.items():
        present = set(map(comparable, held[key]))
        items = _items(values)
        absent = [item for item in items if comparable(item) not in present]
        if isinstance(values, str) and comparable(values) in present:
            if parts := [item for item in items if item not in (values, *absent)]:
                notify(
                    f"--where {key}={values} matched both {values!r} and {some_of(parts)}. To "
                    "match only one of the two, give a list, in Python or in a study file."
                )
        elif absent:
            notify(
                f"--where {key} names {some_of(absent)}, which no row has. "
                f"The column holds {some_of(held[key], 15)}."
            )


def _items(values: str | list[str]) -> list[str]:
    return values.split(",") if isinstance(values, str) else values


def _durations_among(measures: Mapping[str, str], layout: Layout) -> tuple[str, ...]:
    known = set(map(name_key, layout.durations))
    names = (TOTAL, FIRST_PASS, *called(measures, "time") * (layout.name == "words"))
    return tuple(n for n, column in measures.items() if n in names or name_key(column) in known)


def _holds(table: Table, column: str, values: Collection[str]) -> NDArray[np.bool_]:
    return is_among(renamed(table.labels(column), r"[.,]0+$", ""), values)


def _skip_flags(table: Table, column: str, source: CorpusFiles) -> NDArray[np.bool_]:
    """Read the flag of words skipped in the first pass. Only a strict first pass relies on it."""
    flags = renamed(table.labels(column), r"[.,]0+$", "")
    known = is_among(flags, ["0", "1", "no", "yes"])
    known |= is_missing(flags.categories)[flags.codes]
    if source.options.first_pass == "strict" and not known.all():
        row = int(known.argmin())
        raise InputError(
            f"{table.place(row, column)}: {flags[row][:60]!r} does not say whether the word was "
            "skipped in the first pass. Write 1 if it was, and 0 if not."
        )
    return is_among(flags, ["1", "yes"])


def _read_values(table: Table, plan: Plan, layout: Layout, source: CorpusFiles) -> dict[str, Any]:
    values = {name: table.numbers(column) for name, column in plan.measures.items()}
    durations = _durations_among(plan.measures, layout)
    for name in (*durations, *(name for name in _SUMMED if name in values)):
        negative, column = values[name] < 0, plan.measures[name]
        if negative.any() and called([name, column], "time") and negative.mean() < 0.1:
            notify(f"Negative times, as when a clock is set back, count as missing ({column}).")
            values[name][negative] = np.nan
        elif negative.any():
            row = int(negative.argmax())
            raise InputError(
                f"{table.place(row, column)}: the duration {values[name][row]:g} is "
                "negative. Correct it, or leave the cell empty if it stands for a missing value. "
                f"Residuals or z-scores need a name of their own: --column residual={column}."
            )
        values[name] *= layout.ms_per_unit
    if durations and "text" not in plan.roles:
        main, meaning = values[durations[0]], source.options.empty_cells
        empty = np.isnan(main)
        by_format = durations[0] in layout.empty_is_skipped
        if meaning is None and plan.skip_marks and (layout.never_fixated or not by_format):
            marked = np.any([_holds(table, *mark) for mark in plan.skip_marks.items()], axis=0)
            main[empty & marked] = 0
            if layout.is_own and FIRST_PASS in values:  # the word may have been fixated later
                values[FIRST_PASS][np.isnan(values[FIRST_PASS]) & marked] = 0
        elif meaning == "skipped" or (meaning is None and by_format):
            main[empty] = 0
    return values


def _feature_values(table: Table, plan: Plan) -> dict[str, Any]:
    """Read surprisal and its like. A stray cell is an error, or it would cost a control."""
    values = {}
    for name, column in plan.features.items():
        if table.is_numeric(column):
            values[name] = table.numbers(column)
        elif len(table):
            notify(
                f"The column {column} was not read, since it does not hold numbers. If it holds "
                "categories, give it another name."
            )
    return values


def _unasked_values(table: Table, name: str) -> Any:
    """A column that nobody named never stops the reading."""
    try:
        return table.numbers(name) if table.is_numeric(name) else table.labels(name)
    except InputError as error:
        if "--decimal" in str(error):  # all of it is numbers, and so it may be the measure
            raise
        notify(f"The column {name} is kept as text, since not all of it is numbers.")
        return table.labels(name)
