"""What the third order starts from."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from horsa.corpus.variables import ItemTable
from horsa.errors import InputError, some_of
from horsa.ids import match_ids
from horsa.inference.ranked import Predictor
from horsa.inference.sample import Sample, lagged, take_sample
from horsa.rounding import tie_rounding


def group_names(pairs: pd.DataFrame) -> pd.Series:
    """Name each pair's group: a model's label within it, and "A-B" between two."""
    a, b = pairs["model_a"], pairs["model_b"]
    return a.where(a == b, a + "-" + b)


def mean_name(group: str) -> str:
    """Name the mean agreement over a group's pairs."""
    return f"{group}:mean"


@dataclass(frozen=True, eq=False)
class Baseline:
    """The agreement of one group's pairs under one kind of baseline and one seed."""

    model: str
    kind: str
    seed: int
    pairs: list[Predictor]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Inputs:
    """The tables of a result's first and second order. Those per item start with the items' id."""

    items: ItemTable
    layers: pd.DataFrame
    pairs: pd.DataFrame
    agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: One row per reader and item, without the excluded readers.
    readings: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Simpler or other predictors, by their `kind`. Each is a family of its own.
    rivals: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    baseline_agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Models that are made of reading times, whose pairs would predict them trivially.
    circular: Collection[str] = ()
    #: Models whose vector of a word depends on the words after it.
    seeing_ahead: Collection[str] = ()
    #: How each predictor changes if it is taken against one fold of the references alone.
    reference_folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    excluded_sentences: Collection[str] = ()
    spillover: int | None = None

    @cached_property
    def sample(self) -> Sample:
        return take_sample(self.items, spillover=self.spillover, excluded=self.excluded_sentences)

    def predictors(self, table: pd.DataFrame) -> list[Predictor]:
        """Return a per-item table's columns at every lag, joined to the sample by id."""
        if table.empty:
            return []
        ids = self.items.table[self.items.id]
        places = match_ids(pd.Index(table[self.items.id]), pd.Index(ids)).rows
        if (lacking := places[self.sample.rows] < 0).any():
            raise InputError(
                f"The result's tables lack the {self.items.unit}s "
                f"{some_of(ids.iloc[self.sample.rows[lacking]].unique())}. Run the study again."
            )
        # A slice copies nothing, which matters for the largest tables.
        orders = [
            slice(None) if np.array_equal(rows, np.arange(len(table))) else rows
            for rows in places[self.sample.rows]
        ]
        return [
            Predictor(name, table[name].to_numpy(float, na_value=np.nan)[order], lag)
            for name in table.columns.drop(self.items.id)
            for lag, order in enumerate(orders)
        ]

    def features(self) -> list[Predictor]:
        table = self.sample.items.table
        return [
            Predictor(
                name, tie_rounding(table[column].to_numpy(float, na_value=np.nan)), lag, column
            )
            for name in self.items.having("feature")
            for lag in self.sample.lags
            for column in [lagged(name, lag)]
        ]

    def family(self) -> list[Predictor]:
        """Return what is tested together against each target: every pair, and the features."""
        return [*self.predictors(self.agreement), *self.features()]

    def means(self) -> list[Predictor]:
        means = self.predictors(mean_agreement(self.agreement, self.pairs))
        return [replace(mean, values=tie_rounding(mean.values)) for mean in means]

    def pairs_by_model(self) -> dict[str, list[str]]:
        by_group = self.pairs["pair"].groupby(group_names(self.pairs), sort=False)
        return {str(group): list(names) for group, names in by_group}

    def circular_pairs(self) -> set[str]:
        sides = self.pairs[["model_a", "model_b"]].isin(list(self.circular))
        return set(self.pairs.loc[sides.any(axis=1), "pair"])

    def baselines(self) -> Iterator[Baseline]:
        """Yield each baseline and seed, for each group of pairs to which it applies."""
        if self.baseline_agreement.empty:
            return
        for (kind, seed), table in self.baseline_agreement.groupby(
            ["baseline", "seed"], sort=False
        ):
            for model, pairs in self.pairs_by_model().items():
                if known := [name for name in pairs if name in table and table[name].count()]:
                    yield Baseline(
                        model, kind, seed, self.predictors(table[[self.items.id, *known]])
                    )


def mean_agreement(agreement: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the items' ids, and each group's mean over the pairs that are defined anywhere."""
    means = {
        mean_name(str(group)): agreement[list(names)]
        .dropna(axis=1, how="all")
        .mean(axis=1, skipna=False)
        for group, names in pairs["pair"].groupby(group_names(pairs), sort=False)
    }
    return agreement.iloc[:, :1].assign(**means) if means else pd.DataFrame()
