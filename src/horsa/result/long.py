"""A row per reader and analysed item, as mixed models need it, under names that suit R."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, Literal

import numpy as np
import pandas as pd

from horsa.corpus.words import other_names
from horsa.errors import InputError, some_of
from horsa.inference.inputs import Inputs
from horsa.inference.sample import lagged
from horsa.inference.tables import AnalysisProvenance
from horsa.result.run import RunRecord

_RESERVED_IN_R = (
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE"),
    *("NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
)
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.]*")
_LONGEST_NAME = 100
#: The groups that can be controls too, and then need no second column.
_SHARED = ("passage", "document", "word_type")

#: A group is what may get an intercept. A variable is a measure, a control or a feature.
Role = Literal["id", "group", "variable", "own", "predictor"]


@dataclass(frozen=True)
class Column:
    #: Its name in the result's other tables.
    source: str
    role: Role
    lag: int = 0


@dataclass(frozen=True, eq=False)
class Long:
    table: pd.DataFrame
    #: By their names in `table`.
    columns: dict[str, Column]


def picked_columns(result: RunRecord) -> list[str]:
    """List the readouts that findings name. All the layers, at all lags, would swell the table."""
    picked = result.findings["predictor"]
    return list(picked[picked.isin(result.readout_columns["name"])].unique())


def long_table(
    inputs: Inputs,
    analysis: AnalysisProvenance,
    pairs: Sequence[str] = (),
    *,
    own: Sequence[str] = (),
) -> Long:
    """Join what each reader did on the analysed items to what is known of those items.

    `own` names the user's columns, which come along whether or not they were analysed.
    """
    tables = dict.fromkeys(inputs.pairs["pair"], inputs.agreement)
    tables |= dict.fromkeys(inputs.readout_columns.get("name", ()), inputs.readouts)
    if unknown := [pair for pair in pairs if pair not in tables]:
        known = f"Choose from {some_of(tables, 12)}" if tables else ""
        raise InputError(f"This result has no pair {some_of(unknown)}. {known or 'It has none'}.")
    items = inputs.sample.items
    readings, rows = _readings(inputs)
    found: list[tuple[Column, Any]] = []
    if "reader" in readings:
        found.append((Column("reader", "group"), readings["reader"].astype("str").array))
    found += [(column, values.take(rows)) for column, values in _identities(inputs)]
    if "skipped" in readings:
        found.append((Column("skipped", "id"), readings["skipped"].to_numpy(np.int8)))
    readers_own = {*items.having("measure"), *analysis.targets, "trial"}
    readers_own -= {*items.having("feature"), "n_words", "word_length"}
    for name in (variables := _variables(inputs, analysis)):
        if name in readers_own and name in readings:
            found.append((Column(name, "variable"), readings[name].array))
        elif name not in _SHARED or all(column.source != name for column, _ in found):
            found.append((Column(name, "variable"), items.table[name].array.take(rows)))
    for name in (name for name in own if name not in variables):
        if name in items.table:
            found.append((Column(name, "own"), items.table[name].array.take(rows)))
        elif name in readings:
            found.append((Column(name, "own"), readings[name].array))
    named = (inputs.predictors(tables[name][[items.id, name]]) for name in dict.fromkeys(pairs))
    for predictor in chain(inputs.means(), *named):
        found.append((Column(predictor.name, "predictor", predictor.lag), predictor.values[rows]))
    # horsa's own `item` keeps its meaning.
    taken = {column.source for column, _ in found if column.role in ("id", "group")}
    names = r_names(
        [
            "corpus_" * (one.source in taken and one.role in ("own", "variable"))
            + lagged(one.source, one.lag)
            for one, _ in found
        ]
    )
    columns, values = (dict(zip(names, part, strict=True)) for part in zip(*found, strict=True))
    return Long(pd.DataFrame(values, copy=False), columns)


def _readings(inputs: Inputs) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the readings of analysed items, and each one's row in the sample."""
    items, readings = inputs.sample.items, inputs.readings
    if readings.empty:
        return pd.DataFrame(), np.arange(len(items.table))
    rows = pd.Index(items.table[items.id]).get_indexer(readings[items.id])
    if items.unit == "word":
        readings = readings.rename(columns=other_names(readings.drop(columns=items.id)))
    return readings[rows >= 0], rows[rows >= 0]


def _identities(inputs: Inputs) -> Iterable[tuple[Column, Any]]:
    """Yield what names each analysed item, and the groups that it belongs to."""
    sample, table = inputs.sample, inputs.sample.items.table
    yield Column("item", "group"), sample.rows[0] + 1
    yield Column(sample.items.id, "id"), table[sample.items.id].array
    if sample.items.unit == "word":
        yield Column("word", "id"), table["word"].array
        yield Column("sentence_id", "group"), table["sentence_id"].array
        for lag, rows in enumerate(sample.rows):
            yield Column("word_type", "group", lag), inputs.items.table["word_type"].array[rows]
    for name in ("passage",) if sample.items.unit == "word" else ("passage", "document"):
        if name in table:
            yield Column(name, "group"), table[name].array
    if len(np.unique(texts := sample.grouping.stimuli)) < len(texts):
        yield Column("same_text", "group"), texts + 1


def _variables(inputs: Inputs, analysis: AnalysisProvenance) -> list[str]:
    items = inputs.sample.items
    controls = chain.from_iterable(analysis.controls.values())
    columns = [group.model for group in inputs.groups if group.names == [group.family]]
    features = (one.column for one in (*inputs.features(), *inputs.columns(columns)) if one.column)
    names = (*analysis.targets, *items.having("measure"), items.length, *controls, *features)
    return list(dict.fromkeys(filter(None, names)))


def r_names(names: Sequence[str]) -> list[str]:
    """Return distinct names that R's `make.names` leaves alone in any locale.

    >>> r_names(["G:mean", "G_mean", "2nd pass", "if", "durée"])
    ['G_mean_2', 'G_mean', 'x2nd_pass', 'if_2', 'duree']
    """
    taken, given = set(_RESERVED_IN_R), list(names)
    # A name that can stay as it is has the first claim to it.
    for place in sorted(range(len(names)), key=lambda at: _plain(names[at]) != names[at]):
        base = _plain(names[place])
        numbered = chain([base], (f"{base}_{copy}" for copy in count(2)))
        given[place] = next(name for name in numbered if name not in taken)
        taken.add(given[place])
    return given


def _plain(name: str) -> str:
    if not _PLAIN_NAME.fullmatch(name):
        letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
        name = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")
    return (name if name[:1].isalpha() else f"x{name}")[:_LONGEST_NAME]
