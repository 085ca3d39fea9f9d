"""An experiment's design: each word's item, condition and region, and the contrasts among them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from horsa.corpus.corpus import Corpus
from horsa.data.items import Items
from horsa.errors import InputError, notify, some_of
from horsa.settings import ContrastOptions

REGIONS = (-1, 0, 1, 2)
CELL = ["item", "condition"]
_FEWEST_ITEMS = 3
_SIGNS = {2: (1, -1), 4: (1, -1, -1, 1)}


@dataclass(frozen=True, eq=False)
class Design:
    #: A row for each word of the corpus: its ids, `item`, `condition`, `region` and `is_filler`.
    words: pd.DataFrame
    #: The conditions of each contrast, by its name.
    contrasts: dict[str, list[str]]
    #: By contrast, the items that lack one of its conditions.
    left_out: dict[str, list[str]]

    @classmethod
    def of(cls, corpus: Corpus, items: Items, options: ContrastOptions) -> Self:
        table = items.table
        for role in (role for role in CELL if role not in table):
            cause = (
                f"its {role} differs between readers of one sentence. Give each wording its own id"
            )
            if role not in corpus.readings:
                cause = f"it has no column {role}. Name it with --column {role}=NAME"
            raise InputError(f"{corpus.name} is no design of items in conditions: {cause}.")
        words = table[["word_id", "sentence_id", "position", "word", "passage", *CELL]]
        words = words.assign(region=_regions(corpus, table, options.critical))
        has_region = words["region"].notna().groupby([words[key] for key in CELL], dropna=False)
        words["is_filler"] = ~has_region.transform("any")
        contrasts = _contrasts(words, options)
        for conditions in contrasts.values():
            _check_cells(words[words["condition"].isin(conditions)], items.context)
        left_out = {name: _lacking(words, name, own) for name, own in contrasts.items()}
        return cls(words.drop(columns="passage"), contrasts, left_out)

    def weights(self, name: str) -> pd.Series:
        """Return each condition's weight: A − B, or (A − B) − (C − D)."""
        conditions = self.contrasts[name]
        weights = pd.Series(_SIGNS[len(conditions)], conditions).groupby(level=0, sort=False).sum()
        return weights[weights != 0]


def _regions(corpus: Corpus, words: pd.DataFrame, critical: str | None) -> pd.Series:
    """Count each word's region from the critical one."""
    if "region" not in words:
        if "critical_position" not in words or critical:
            raise InputError(
                f"{corpus.name} does not say where the critical word is. Give words a column "
                "region that is 0 there, or sentences a column critical_position, counted from 1. "
                "--column region=NAME names another column."
            )
        sizes = corpus.sentences.set_index("sentence_id").get("critical_words")
        size = 1 if sizes is None else words["sentence_id"].map(sizes).fillna(1)
        offset = words["position"] - words["critical_position"]
        return offset.where(offset <= 0, (offset - size + 1).clip(lower=0))
    labels = words["region"]
    known = f"The regions are {some_of(labels.dropna().unique(), 20)}."
    if pd.api.types.is_numeric_dtype(labels):
        zero = pd.to_numeric(critical or 0, errors="coerce")
        is_critical, regions = labels == zero, labels - zero
        starts = words["position"][is_critical].groupby(words["sentence_id"]).min()
        if critical is None and len(starts) and (starts == 1).all():
            raise InputError(
                f"Region 0 starts every sentence, so it may not be the critical word. {known} "
                "Name the critical one with --critical LABEL."
            )
    else:
        # A run of words with one label is one region, and a word without a label is one too.
        is_critical = labels == critical
        places = (labels != labels.shift()).cumsum()
        regions = places - places.where(is_critical).groupby(words["sentence_id"]).transform("min")
    if not is_critical.any():
        cause = f"No word has the region {critical or 0!r}."
        raise InputError(f"{cause} {known} Name the critical one with --critical LABEL.")
    return regions


def _contrasts(words: pd.DataFrame, options: ContrastOptions) -> dict[str, list[str]]:
    existing = list(words.loc[~words["is_filler"], "condition"].dropna().unique())
    known = f"The conditions are {some_of(existing, 30)}."
    if not options.contrasts:
        if len(existing) != 2:
            raise InputError(f"{known} Say which to compare, with --contrast NAME=A,B.")
        return {"-".join(existing): existing}
    contrasts = {}
    for name, given in options.contrasts.items():
        own = [part.strip() for part in given.split(",")] if isinstance(given, str) else given
        if unknown := [one for one in own if one not in set(words["condition"])]:
            raise InputError(
                f"The contrast {name} names {some_of(unknown)}, which no item has. {known}"
            )
        if len(own) not in _SIGNS or Counter(own[::3]) == Counter(own[1:3]):
            raise InputError(
                f"The contrast {name} has the conditions {some_of(own)}. Give two different ones "
                "for A − B, or four for (A − B) − (C − D)."
            )
        contrasts[name] = list(own)
    return contrasts


def _check_cells(words: pd.DataFrame, context: str) -> None:
    if (unnamed := words.loc[words["item"].isna(), "sentence_id"].unique()).size:
        raise InputError(f"The sentences {some_of(unnamed)} have no item. Fill it in.")
    by_sentence = words.assign(is_critical=words["region"] == 0).groupby("sentence_id", sort=False)
    sentences = by_sentence[["passage", *CELL]].first()
    critical = by_sentence["word"].agg(" ".join)[by_sentence["is_critical"].any()]
    wordings = sentences.assign(text=critical).groupby(CELL, sort=False)["text"].nunique()
    faults = {
        "have no critical word. Correct their region or critical_position": wordings == 0,
        "have two wordings in one condition. Remove one, or give it an item of its own": wordings
        > 1,
    }
    for fault, cells in faults.items():
        if cells.any():
            named = some_of(
                (f"{item} in {condition}" for item, condition in cells.index[cells]), 10
            )
            raise InputError(f"The items {named} {fault}.")
    together = sentences.groupby(["passage", "item"])["condition"].nunique() > 1
    if context == "passage" and together.any():
        raise InputError(
            f"One passage holds several conditions of the item {together.idxmax()[1]}, so a model "
            "would read one after the other. Use --context none."
        )


def _lacking(words: pd.DataFrame, name: str, conditions: list[str]) -> list[str]:
    own = words[words["condition"].isin(conditions)]
    is_whole = own.groupby("item", sort=False)["condition"].nunique() == len(np.unique(conditions))
    if is_whole.sum() < _FEWEST_ITEMS:
        raise InputError(
            f"The contrast {name} needs {_FEWEST_ITEMS} items that have all of "
            f"{some_of(conditions)}, and there are {is_whole.sum()}. The versions of an item need "
            "the same value of item."
        )
    if lacking := list(is_whole.index[~is_whole]):
        notify(f"{name}: items that lack a condition are left out: {some_of(lacking)}.")
    return lacking
