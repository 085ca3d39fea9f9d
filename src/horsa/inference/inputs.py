"""What the third order starts from."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.data.ids import match_ids
from horsa.data.variables import ItemTable, tie_rounding
from horsa.errors import InputError, some_of
from horsa.inference.design import Floats
from horsa.inference.options import AnalysisOptions
from horsa.inference.ranked import Predictor
from horsa.inference.sample import Labels, Sample, every_item, lagged
from horsa.inference.targets import Replicates, Target, make_targets

#: The kind of a study's own agreement, beside those of its rivals and baselines.
AGREEMENT = "agreement"
#: A predictor's kind, its baseline's seed or else 0, and its name.
FoldKey = tuple[str, int, str]
_FOLD_KEYS = ["kind", "seed", "predictor"]
# More readers are taken in so many groups, which tell the variance between them well enough.
_MOST_READER_GROUPS = 40


def group_names(pairs: pd.DataFrame) -> pd.Series:
    """Name each pair's group: a model's label within it, and "A-B" between two."""
    a, b = pairs["model_a"], pairs["model_b"]
    return a.where(a == b, a + "-" + b)


def mean_name(group: str) -> str:
    """Name the mean agreement over a group's pairs."""
    return f"{group}:mean"


def in_sds(changes: NDArray[np.float32], values: Floats) -> NDArray[np.float16]:
    """Give a predictor's changes by fold in its own SDs, for which three digits are enough."""
    return (changes / (_sd(values) or np.inf)).clip(-1e4, 1e4).astype(np.float16)


def _sd(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0


def fold_table(changes: Mapping[FoldKey, NDArray[np.float16]]) -> pd.DataFrame:
    """Return `reference_folds`: for each predictor a row per item, and a column per fold."""
    if not changes:
        return pd.DataFrame(columns=_FOLD_KEYS)
    n, count = next(iter(changes.values())).shape
    keys = pd.DataFrame(list(changes), columns=_FOLD_KEYS).astype(
        {"kind": "category", "seed": "int32", "predictor": "category"}
    )
    names = [f"fold{k + 1}" for k in range(count)]
    folds = pd.DataFrame(np.vstack(list(changes.values())), columns=names, copy=False)
    return pd.concat([keys.loc[keys.index.repeat(n)].reset_index(drop=True), folds], axis=1)


@dataclass(frozen=True, eq=False)
class Readings:
    """The single readers' values of one target. Items and readers are numbered from 0."""

    items: Labels
    readers: Labels
    values: Floats

    @property
    def count(self) -> int:
        return int(self.readers.max()) + 1

    def replicates(self, n: int) -> Replicates:
        counts = np.bincount(self.items, minlength=n)[self.items]
        means = np.bincount(self.items, self.values)[self.items] / counts
        changes = np.zeros((n, min(self.count, _MOST_READER_GROUPS)))
        own = (self.values - means) / np.sqrt(np.maximum(counts * (counts - 1), 1))
        np.add.at(changes, (self.items, self.readers % _MOST_READER_GROUPS), own)
        return Replicates(changes, np.arange(n))


@dataclass(frozen=True, eq=False)
class Baseline:
    """The agreement of one group's pairs under one kind of baseline and one seed."""

    model: str
    kind: str
    seed: int
    pairs: list[Predictor]
    mean: list[Predictor]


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
    #: Models whose vector of an item depends on what the reader had not yet seen.
    seeing_ahead: Collection[str] = ()
    #: How each predictor changes if it is taken against one fold of the references alone.
    reference_folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Chooses the analysed items, and gives them their lags and groups.
    take_sample: Callable[[ItemTable], Sample] = every_item

    @cached_property
    def sample(self) -> Sample:
        return self.take_sample(self.items)

    def targets(self, names: Sequence[str], options: AnalysisOptions) -> list[Target]:
        """Return some columns as targets, each with its controls, its clusters and its readers."""
        return [
            replace(target, readers=readings.replicates(len(target.values)) if readings else None)
            for target in make_targets(self.sample, names, options)
            for readings in [self.readings_of(target)]
        ]

    def readings_of(self, target: Target) -> Readings | None:
        """Return None unless two or more readers have the target."""
        readings, key = self.readings, self.items.id
        if readings.empty or target.name not in readings:
            return None
        items = pd.Index(self.sample.items.table[key]).get_indexer(readings[key])
        values = readings[target.name].to_numpy(float, na_value=np.nan)
        kept = ~np.isnan(values + np.append(target.values, np.nan)[items])
        readers, names = pd.factorize(readings["reader"].astype(str)[kept], sort=True)
        return Readings(items[kept], readers, values[kept]) if len(names) > 1 else None

    @cached_property
    def _folds(self) -> dict[FoldKey, NDArray[np.float16]]:
        table = self.reference_folds
        if table.empty:
            return {}
        changes, n = table.drop(columns=_FOLD_KEYS).to_numpy(), len(self.agreement)
        keys = table[_FOLD_KEYS].iloc[::n].itertuples(index=False, name=None)
        return dict(zip(keys, changes.reshape(-1, n, changes.shape[1]), strict=True))

    def predictors(
        self, table: pd.DataFrame, kind: str = AGREEMENT, seed: int = 0
    ) -> list[Predictor]:
        """Return a per-item table's columns at every lag, joined to the sample by id."""
        columns = {
            name: (values, self._folds.get((kind, seed, name)), _sd(values))
            for name in table.columns.drop(self.items.id, errors="ignore")
            for values in [table[name].to_numpy(float, na_value=np.nan)]
        }
        return self._at_lags(table, columns)

    def means(
        self, table: pd.DataFrame | None = None, kind: str = AGREEMENT, seed: int = 0
    ) -> list[Predictor]:
        """Return each group's mean over the pairs that are defined anywhere."""
        table, columns = self.agreement if table is None else table, {}
        for group, pairs in self.pairs_by_model().items():
            own = table[[name for name in pairs if name in table]].dropna(axis=1, how="all")
            changes = [
                np.multiply(self._folds[kind, seed, name], _sd(own[name].to_numpy()), dtype="f4")
                for name in own
                if (kind, seed, name) in self._folds
            ]
            values = tie_rounding(own.mean(axis=1, skipna=False).to_numpy(float))
            folds = sum(changes[1:], changes[0]) if changes else None
            columns[mean_name(group)] = values, folds, 1 / max(len(changes), 1)
        return self._at_lags(table, columns)

    def _at_lags(
        self, table: pd.DataFrame, columns: Mapping[str, tuple[Floats, Any, float]]
    ) -> list[Predictor]:
        """Each column has its values, its changes by fold if any, and the unit of those."""
        if table.empty:
            return []
        ids = self.items.table[self.items.id]
        places = match_ids(pd.Index(table[self.items.id]), pd.Index(ids)).rows
        if (lacking := places[self.sample.rows] < 0).any():
            raise InputError(
                f"The result's tables lack the {self.items.unit}s "
                f"{some_of(ids.iloc[self.sample.rows[lacking]].unique())}. Run the study again."
            )
        predictors, orders = [], places[self.sample.rows]
        for name, (values, changes, unit) in columns.items():
            for lag, rows in enumerate(orders):
                folds = None
                if changes is not None:
                    folds = Replicates(changes, rows, unit / np.sqrt(changes.shape[1] - 1))
                # Every item in its order needs no copy, which matters for the largest tables.
                is_whole = np.array_equal(rows, np.arange(len(table)))
                predictors.append(
                    Predictor(name, values if is_whole else values[rows], lag, None, folds)
                )
        return predictors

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
                    own, name = table[[self.items.id, *known]], mean_name(model)
                    mean = [one for one in self.means(own, kind, seed) if one.name == name]
                    yield Baseline(model, kind, seed, self.predictors(own, kind, seed), mean)
