"""Further per-sentence columns from the user, joined by sentence id."""

from pathlib import Path

import pandas as pd

from horsa.encoders.stored.ids import check_distinct
from horsa.errors import InputError, notify, some_of
from horsa.files.headers import is_unnamed
from horsa.files.tables import read_table

# Columns that describe a sentence itself, and that a table of covariates may well repeat.
_IGNORED = ("text",)


def read_covariates(source: str | pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    """Return the new columns, with the rows and index of `sentences`."""
    if isinstance(source, pd.DataFrame) and source.index.name == "sentence_id":
        source = source.reset_index(drop="sentence_id" in source)
    file = source if isinstance(source, pd.DataFrame) else Path(source)
    table = read_table(file, expected=["sentence_id"])
    ids = pd.Index(table.text("sentence_id"))
    check_distinct(table.name, ids.tolist())
    known = ids.isin(sentences["sentence_id"])
    if not known.any():
        raise InputError(
            f"{table.name} has the sentence ids {some_of(ids, 3)}, but the corpus has "
            f"{some_of(sentences['sentence_id'], 3)}. Write the ids as sentences.csv does."
        )
    lacking = sentences["sentence_id"][~sentences["sentence_id"].isin(ids)]
    if len(lacking) and not known.all():
        raise InputError(
            f"{table.name} lacks the sentences {some_of(lacking)}, and has {some_of(ids[~known])}, "
            "which the corpus has not. Write the ids as sentences.csv does."
        )
    if len(lacking):
        notify(f"{table.name} has no row for {some_of(lacking)}; their covariates are missing.")
    if not known.all():
        notify(f"{table.name} has rows for {some_of(ids[~known])}, which are not in the corpus.")

    skipped = {table.find(name) for name in ("sentence_id", *_IGNORED)}
    names = [name for name in table.columns if name not in skipped and not is_unnamed(name)]
    if not names:
        raise InputError(f"{table.name} has no column besides sentence_id. Add the covariates.")
    if taken := [name for name in names if name in (*sentences.columns, "excluded")]:
        raise InputError(
            f"{table.name} has the columns {some_of(taken)}, which the sentences have already. "
            "Rename or remove them."
        )
    columns = {
        name: table.numbers(name) if table.is_numeric(name) else table.text(name).replace("", None)
        for name in names
    }
    joined = pd.DataFrame(columns).set_axis(ids).reindex(sentences["sentence_id"])
    return joined.set_axis(sentences.index)
