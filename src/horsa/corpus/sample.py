"""The sentences or words that the statistics use, with their lags and what ties them together."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from horsa.data.items import ITEM
from horsa.data.variables import LENGTH, ItemTable
from horsa.errors import InputError, some_of
from horsa.inference.sample import Grouping, Labels, Sample, lagged

_WORD_SPILLOVER = 2
_NOUNS: dict[str, Any] = {"stimulus": "text", "whole": "sentence", "part": "word"}


def spillover_of(unit: str, asked: int | None) -> int:
    if unit != "word" and asked:
        raise InputError("--spillover counts words, so it needs --unit word.")
    return asked if asked is not None else _WORD_SPILLOVER if unit == "word" else 0


def take_sample(
    items: ItemTable, *, spillover: int | None = None, excluded: Collection[str] = ()
) -> Sample:
    """Leave out the `excluded` sentences, and the words that reading research leaves out."""
    lags = spillover_of(items.unit, spillover)
    included = (
        ~items.table[items.id if items.unit == ITEM else "sentence_id"].isin(excluded).to_numpy()
    )
    return (
        _of_words(items, included, lags) if items.unit == "word" else _of_sentences(items, included)
    )


def _of_sentences(items: ItemTable, included: np.ndarray) -> Sample:
    table = items.table[included].reset_index(drop=True)
    grouping = Grouping(
        group="document", groups=table.get("document"), stimuli=table.index.to_numpy()
    )
    if items.unit == "sentence":
        stimuli, shares = pd.factorize(table["text"].str.casefold())[0], _type_shares(table["text"])
        grouping = replace(grouping, item="sentence", **_NOUNS, stimuli=stimuli, shares=shares)
    sample = ItemTable(items.unit, table, items.variables)
    rows = np.flatnonzero(included)[np.newaxis]
    return Sample(sample, rows, grouping, counts={"n_sentences": len(table)})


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
        **_NOUNS,
        group="passage",
        groups=table["passage"],
        stimuli=_places_in_texts(whole)[chosen],
        wholes=pd.factorize(table["sentence_id"])[0],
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
        spilling=(LENGTH["word"], *items.having("feature")),
        left_out=left_out,
        counts={"n_sentences": table["sentence_id"].nunique()},
        judges_means=True,
    )


def _places_in_texts(words: pd.DataFrame) -> Labels:
    """Give a word the code of the same word in any copy of its passage."""
    passage = (words["passage_position"] == 1).cumsum()
    texts = pd.factorize(words["word"].str.casefold().groupby(passage).agg(" ".join))[0]
    places = texts[passage - 1] * (len(words) + 1) + words["passage_position"].to_numpy()
    return pd.factorize(places)[0]
