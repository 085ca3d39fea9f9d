"""The items that the statistics use, each with the items before it and its clusters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from horsa.data.variables import ItemTable
from horsa.errors import InputError, some_of
from horsa.inference.clusters import Grouping, Labels

_WORD_SPILLOVER = 2


def lagged(name: str, lag: int) -> str:
    """Name the column that holds a variable's value `lag` words back."""
    return f"{name}_lag{lag}" if lag else name


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The analysed rows of a table of items, with a column for each lag of its numbers."""

    items: ItemTable
    #: Lags × analysed items: the row of the whole table that is so many items back.
    rows: Labels
    grouping: Grouping
    #: The variables whose lags are controls whenever they are.
    spilling: tuple[str, ...] = ()
    #: How many items are not analysed, by the reason.
    left_out: Mapping[str, int] = field(default_factory=dict)

    @property
    def lags(self) -> range:
        return range(len(self.rows))


def spillover_of(unit: str, asked: int | None) -> int:
    if unit != "word" and asked:
        raise InputError("--spillover counts words, so it needs --unit word.")
    return asked if asked is not None else _WORD_SPILLOVER if unit == "word" else 0


def take_sample(
    items: ItemTable, *, spillover: int | None = None, excluded: Collection[str] = ()
) -> Sample:
    """Leave out the `excluded` sentences, and the words that reading research leaves out."""
    lags = spillover_of(items.unit, spillover)
    included = ~items.table["sentence_id"].isin(excluded).to_numpy()
    return (
        _of_words(items, included, lags) if items.unit == "word" else _of_sentences(items, included)
    )


def _of_sentences(items: ItemTable, included: np.ndarray) -> Sample:
    table = items.table[included].reset_index(drop=True)
    grouping = Grouping(
        item="sentence",
        group="document",
        groups=table.get("document"),
        texts=pd.factorize(table["text"].str.casefold())[0],
        shares=_type_shares(table["text"]),
    )
    sample = ItemTable(items.unit, table, items.variables)
    return Sample(sample, np.flatnonzero(included)[np.newaxis], grouping)


def _type_shares(texts: pd.Series) -> sparse.csr_array:
    words = (
        texts.str.casefold()
        .str.replace(r"[^\pL\pM\pN\s]", "", regex=True)
        .str.split()
        .explode()
        .dropna()
    )
    types, names = pd.factorize(words)
    items = words.index.to_numpy()
    shares = 1 / np.bincount(items)[items]
    return sparse.csr_array((shares, (items, types)), (len(texts), max(len(names), 1)))


def _of_words(items: ItemTable, included: np.ndarray, spillover: int) -> Sample:
    whole = items.table
    inside = (whole["position"] > 1) & (whole["position"].shift(-1) > 1)
    has_lags = whole["passage_position"] > spillover
    chosen = np.flatnonzero(included & inside & has_lags)
    rows = chosen - np.arange(spillover + 1)[:, np.newaxis]
    numbers = whole.select_dtypes("number").columns
    earlier = {(name, lag): lagged(name, lag) for name in numbers for lag in range(1, len(rows))}
    if taken := [name for name in earlier.values() if name in whole]:
        raise InputError(
            f"The words have the columns {some_of(taken)}, but horsa makes those lags itself. "
            "Rename or remove them."
        )
    columns = {new: whole[name].array[rows[lag]] for (name, lag), new in earlier.items()}
    table = pd.concat([whole.iloc[chosen].reset_index(drop=True), pd.DataFrame(columns)], axis=1)
    variables = {
        new: old.model_copy(update={"role": "control", "label": f"{old.label} at lag {lag}"})
        for (name, lag), new in earlier.items()
        for old in [items.variables[name]]
    }
    grouping = Grouping(
        item="word",
        group="passage",
        groups=table["passage"],
        texts=_places_in_texts(whole)[chosen],
        sentences=pd.factorize(table["sentence_id"])[0],
        types=pd.factorize(whole["word_type"])[0][rows],
    )
    left_out = {
        "first or last in their sentence": int((included & ~inside).sum()),
        "lacking a lag in their passage": int((included & inside & ~has_lags).sum()),
    }
    return Sample(
        ItemTable(items.unit, table, {**items.variables, **variables}),
        rows,
        grouping,
        spilling=(items.length, *items.having("feature")),
        left_out=left_out,
    )


def _places_in_texts(words: pd.DataFrame) -> Labels:
    """Give a word the code of the same word in any copy of its passage."""
    passage = (words["passage_position"] == 1).cumsum()
    texts = pd.factorize(words["word"].str.casefold().groupby(passage).agg(" ".join))[0]
    places = texts[passage - 1] * (len(words) + 1) + words["passage_position"].to_numpy()
    return pd.factorize(places)[0]
