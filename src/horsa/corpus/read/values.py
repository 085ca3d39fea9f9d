"""The numbers in a corpus's rows: measures, skip flags and further columns."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.corpus.codes import renamed
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL, Layout
from horsa.corpus.read import filters
from horsa.corpus.read.columns import Plan
from horsa.errors import InputError, notify
from horsa.files import numbers
from horsa.files.headers import name_key
from horsa.files.table import Table

_SUMMED = (f"{TOTAL}_sum", f"{FIRST_PASS}_sum")


def durations_among(measures: Mapping[str, str], layout: Layout) -> tuple[str, ...]:
    known = set(map(name_key, layout.durations))
    return tuple(
        name
        for name, column in measures.items()
        if name in (TOTAL, FIRST_PASS) or name_key(column) in known
    )


def _holds(table: Table, column: str, values: Collection[str]) -> NDArray[np.bool_]:
    return filters.is_among(renamed(table.labels(column), r"[.,]0+$", ""), values)


def skip_flags(table: Table, column: str, source: CorpusFiles) -> NDArray[np.bool_]:
    """Read the flag of words skipped in the first pass. Only a strict first pass relies on it."""
    flags = renamed(table.labels(column), r"[.,]0+$", "")
    known = filters.is_among(flags, ["0", "1", "no", "yes"])
    known |= numbers.is_missing(flags.categories)[flags.codes]
    if source.options.first_pass == "strict" and not known.all():
        row = int(known.argmin())
        raise InputError(
            f"{table.place(row, column)}: {flags[row][:60]!r} does not say whether the word was "
            "skipped in the first pass. Write 1 if it was, and 0 if not."
        )
    return filters.is_among(flags, ["1", "yes"])


def read_values(table: Table, plan: Plan, layout: Layout, source: CorpusFiles) -> dict[str, Any]:
    values = {name: table.numbers(column) for name, column in plan.measures.items()}
    durations = durations_among(plan.measures, layout)
    for name in (*durations, *(name for name in _SUMMED if name in values)):
        if (negative := values[name] < 0).any():
            row = int(negative.argmax())
            raise InputError(
                f"{table.place(row, plan.measures[name])}: the duration {values[name][row]:g} is "
                "negative. Correct it, or leave the cell empty if it stands for a missing value."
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


def feature_values(table: Table, plan: Plan) -> dict[str, Any]:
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


def unasked_values(table: Table, name: str, *, per_sentence: bool) -> Any:
    if not table.is_numeric(name):
        return table.labels(name) if per_sentence else None
    try:
        return table.numbers(name)
    except InputError:
        if per_sentence:  # there, every numeric column is a measure
            raise
        notify(f"The column {name} was not read, since not all of it is numbers.")
        return None
