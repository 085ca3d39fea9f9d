"""Tables with a row for each item: further columns joined by id, or items without any text."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from horsa.corpus.layout import ITEMS, TEXT_FEATURES, CorpusTables
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import bare
from horsa.data.ids import check_distinct, match_ids
from horsa.data.items import ITEM, Items, id_column
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import MISSING_CATEGORY
from horsa.io.table import NO_HINTS, Hints, Table, TableFile, is_unnamed
from horsa.io.tables import read_table
from horsa.rsa.vectors import FEWEST_SENTENCES

#: Columns that a table may repeat from the corpus. They show ids that count from another start.
_REPEATED = {"sentence": ("text",), "word": ("word", "sentence_id", "position")}
_ITEM_KEYS = ("item_id", "word_id", "sentence_id", "id", "text", "word")
_ROLES = ("document", "trial", *TEXT_FEATURES)


def read_covariates(
    source: str | pd.DataFrame,
    items: pd.DataFrame,
    *,
    reserved: str,
    unit: str = "sentence",
    hints: Hints = NO_HINTS,
) -> pd.DataFrame:
    """Return the new columns, with the rows and index of `items`, the table of the unit."""
    key = id_column(unit)
    if isinstance(source, pd.DataFrame) and source.index.name == key:
        source = source.reset_index(drop=key in source)
    file = source if isinstance(source, pd.DataFrame) else Path(source)
    keys = _ITEM_KEYS if unit == ITEM else (key,)
    table = read_table(file, expected=keys, hints=hints)
    if (found := next(filter(table.find, keys), key)) != key:
        # Ids under another name, or the items' texts.
        by_text = found in ("text", "word") and "text" in items
        items, key = items.assign(**{found: items["text" if by_text else key]}), found
    ids = table.text(key).tolist()
    if unit == "word" and hints.renumbered and table.find("word") is None:
        _refuse_other_positions(table.name, ids, items[key].tolist())
    rows = _rows(table.name, ids, items[key].tolist(), unit)

    labels = items.select_dtypes("str").columns.difference([key, "document", "passage"])
    repeated = [
        name for name in dict.fromkeys([*_REPEATED.get(unit, ()), *labels]) if table.find(name)
    ]
    for name in repeated:
        _check_repeated(table, name, ids, items.set_index(key)[name], unit)
    skipped = {table.find(name) for name in (key, *repeated)}
    names = [name for name in table.columns if name not in skipped and not is_unnamed(name)]
    if not names:
        raise InputError(f"{table.name} has no column besides {key}. Add the covariates.")
    if taken := [name for name in names if name in items.columns or name == reserved]:
        raise InputError(
            f"{table.name} has the columns {some_of(taken)}, which the {unit}s have already. "
            "Rename or remove them."
        )
    # A DataFrame has missing values of its own, so there NA is a label.
    missing = MISSING_CATEGORY if isinstance(file, Path) else ("",)
    columns = {name: _column(table, name, missing) for name in names}
    # These have a meaning, which their spelling must not hide.
    roles = {table.find(role): role for role in _ROLES if role not in items}
    columns = {roles.get(name, name): column for name, column in columns.items()}
    return pd.DataFrame(columns).reset_index(drop=True).reindex(rows).set_axis(items.index)


def from_item_rows(file: TableFile, source: CorpusFiles) -> CorpusTables:
    """Read items without text. Only a reading measure, or what the user names, is a measure."""
    options, table = source.options, file.read(likely_decimal=source.hints.decimal).checked()
    if options.where or options.first_sentences:
        raise InputError(f"{table.name} has no text, and is read whole. Remove rows from the file.")
    roles = {role: role for role in (*ITEMS.columns, *ITEMS.measures) if table.find(role)}
    roles |= {name: name for name in options.measures} | dict(options.columns)
    check_distinct(table.name, ids := table.text(key := roles.pop("item_id")).tolist(), ITEM)
    if "" in ids:
        raise InputError(
            f"{table.place(ids.index(''), key)}: there is no id. Add it, or remove the row."
        )
    if len(ids) < FEWEST_SENTENCES:
        raise InputError(f"{table.name} has {len(ids)} items, but {FEWEST_SENTENCES} are needed.")
    taken = {table.find(name) for name in (key, *roles.values())}
    own = [name for name in table.columns if name not in taken and not is_unnamed(name)]
    columns = {name: np.asarray(_column(table, name, MISSING_CATEGORY)) for name in own}
    columns |= {role: table.numbers(name) for role, name in roles.items()}
    nothing = pd.DataFrame(columns=["reader", "sentence_id"], dtype="str")
    return CorpusTables(
        sentences=pd.DataFrame({"item_id": ids, **columns}),
        words=(),
        readings=nothing,
        word_readings=nothing,
        measures=tuple(roles),
        columns=roles,
        language=Items.language,
        own_columns=own,
    )


def _column(table: Table, name: str, missing: tuple[str, ...]) -> Any:
    if table.is_numeric(name):
        return table.numbers(name)
    texts = table.text(name)
    if texts[~texts.isin(missing)].nunique() == 1:  # one category alone tells nothing apart
        missing = ("",)
    if marks := [mark for mark in missing if (texts == mark).any() and mark]:
        notify(f"In {table.name}, {some_of(marks)} counts as a missing {name}.")
    return texts.mask(texts.isin(missing))


def _rows(place: str, ids: list[str], wanted: list[str], unit: str) -> list[int]:
    """Rows may be lacking or left over, but both at once suggest ids written another way."""
    check_distinct(place, ids, unit)
    match, remedy = match_ids(ids, wanted), f"Write the ids as {unit}s.csv does."
    if len(match.lacking) == len(wanted):
        raise InputError(
            f"{place} has the {unit} ids {some_of(ids, 3)}, but the corpus has "
            f"{some_of(wanted, 3)}. {remedy}"
        )
    if match.lacking and match.extra:
        raise InputError(
            f"{place} lacks the {unit}s {some_of(match.lacking)}, and has {some_of(match.extra)}, "
            f"which the corpus has not. {remedy}"
        )
    if match.lacking:
        notify(f"{place} has no row for {some_of(match.lacking)}; their covariates are missing.")
    if match.extra:
        notify(f"{place} has rows for {some_of(match.extra)}, which are not in the corpus.")
    return match.rows.tolist()


def _refuse_other_positions(place: str, ids: list[str], wanted: list[str]) -> None:
    """Only a row for every word of a sentence shows that its ids are counted as horsa's are."""
    own, others = ({name.rpartition(":")[0] for name in names} for names in (ids, wanted))
    shared = own & others
    if odd := sorted(name for name in set(ids) ^ set(wanted) if name.rpartition(":")[0] in shared):
        raise InputError(
            f"{place} and the corpus do not both have {some_of(odd, 3)}, so its rows may be "
            "shifted: a word_id counts the words of a sentence from 1 without gaps, and the "
            "corpus's positions do not. Use the ids of words.csv, and add a column word, by which "
            "they are checked."
        )


def _check_repeated(table: Table, column: str, ids: list[str], known: pd.Series, unit: str) -> None:
    own = known.astype("str").fillna("").to_dict()
    for row, (name, text) in enumerate(zip(ids, table.text(column), strict=True)):
        if text and own.get(name) and bare(text) != bare(own[name]):
            raise InputError(
                f"{table.place(row, column)}: {unit} {name!r} is {text[:60]!r}, but in the "
                f"corpus it is {own[name][:60]!r}. Correct the ids, or remove that column."
            )
