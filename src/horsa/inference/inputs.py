"""What the third order starts from."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.data.ids import match_ids
from horsa.data.variables import POSITIVE_CONTROL, ItemTable, tie_rounding
from horsa.errors import InputError, some_of
from horsa.inference.design import Floats
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.inference.ranked import Predictor
from horsa.inference.sample import Labels, Sample, every_item, lagged
from horsa.inference.targets import Replicates, Target, make_targets

#: A predictor's kind, its baseline's seed or else 0, and its name.
FoldKey = tuple[str, int, str]
_FOLD_KEYS = ["kind", "seed", "predictor"]
# More readers are taken in so many groups, which tell the variance between them well enough.
_MOST_READER_GROUPS = 40
# Two passes of one network, or a table of its surprisal, can differ by this much.
_ROUNDED_BITS = 0.01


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
class Group:
    """The predictors among which a finding picks: those of one family and model.

    Pairs between two models have "A-B" for their model, and a column has its own name.
    """

    family: str
    model: str
    names: Sequence[str]


@dataclass(frozen=True, eq=False)
class Baseline:
    """One group's predictors under one kind of baseline and one seed."""

    group: Group
    kind: str
    seed: int
    predictors: list[Predictor]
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
    #: What is tested: agreement, readouts and columns of the items.
    families: Sequence[str] = (AGREEMENT,)
    readouts: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The `name`, `readout` and `model` of each column of `readouts`.
    readout_columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    baseline_readouts: pd.DataFrame = field(default_factory=pd.DataFrame)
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

    def columns(self, names: Sequence[str]) -> list[Predictor]:
        """Return some columns of the items at every lag."""
        table = self.sample.items.table
        return [
            Predictor(
                name, tie_rounding(table[column].to_numpy(float, na_value=np.nan)), lag, column
            )
            for name in names
            for lag in self.sample.lags
            for column in [lagged(name, lag)]
        ]

    def features(self) -> list[Predictor]:
        return self.columns(self.items.having("feature"))

    @cached_property
    def readout_names(self) -> list[str]:
        return list(dict.fromkeys(self.readout_columns.get("readout", ())))

    @cached_property
    def groups(self) -> list[Group]:
        groups, columns = [], self.readout_columns
        for family in self.families:
            if family == AGREEMENT:
                by_model = self.pairs_by_model()
            elif family in self.readout_names:
                own = columns[columns["readout"] == family].groupby("model", sort=False)["name"]
                by_model = {str(model): self._telling(family, list(names)) for model, names in own}
            else:
                by_model = {family: [family]}
            groups += [Group(family, model, names) for model, names in by_model.items()]
        return groups

    def _telling(self, family: str, names: list[str]) -> list[str]:
        """Leave out a top layer, whose divergence is 0 and whose lens may be the surprisal."""
        surprisal = self.items.table.get(POSITIVE_CONTROL, 0)
        top = self.readouts[names[-1]]
        same = np.allclose(top, surprisal, rtol=0, atol=_ROUNDED_BITS, equal_nan=True)
        is_idle = top.nunique() < 2 or (same and family != POSITIVE_CONTROL)
        return names[:-1] if is_idle and len(names) > 1 else names

    def members(
        self, group: Group, table: pd.DataFrame | None = None, kind: str = AGREEMENT, seed: int = 0
    ) -> list[Predictor]:
        """Return a group's predictors at every lag: its own, or those of a baseline's table."""
        is_agreement = group.family == AGREEMENT
        if not (is_agreement or group.family in self.readout_names):
            return self.columns(group.names)
        if table is None:
            table = self.agreement if is_agreement else self.readouts
        names = [n for n in group.names if n in table and (kind == AGREEMENT or table[n].count())]
        found = self.predictors(table[[self.items.id, *names]], kind, seed)
        if group.family == POSITIVE_CONTROL:  # which is no control of its own family
            return [replace(one, column=lagged(POSITIVE_CONTROL, one.lag)) for one in found]
        return found

    def family(self, name: str = AGREEMENT) -> list[Predictor]:
        """Return what is tested together. The pairs are, with the features that are no family."""
        if name != AGREEMENT:
            return [one for own in self.groups if own.family == name for one in self.members(own)]
        own = [group.model for group in self.groups if group.names == [group.family]]
        features = [feature for feature in self.features() if feature.name not in own]
        return [*self.predictors(self.agreement), *features]

    def pairs_by_model(self) -> dict[str, list[str]]:
        by_group = self.pairs["pair"].groupby(group_names(self.pairs), sort=False)
        return {str(group): list(names) for group, names in by_group}

    def circular_pairs(self) -> set[str]:
        sides = self.pairs[["model_a", "model_b"]].isin(list(self.circular))
        return set(self.pairs.loc[sides.any(axis=1), "pair"])

    def baselines(self) -> Iterator[Baseline]:
        """Yield each baseline and seed, for each group to which it applies."""
        for tables, families in (
            (self.baseline_agreement, [AGREEMENT]),
            (self.baseline_readouts, self.readout_names),
        ):
            runs = tables.groupby(["baseline", "seed"], sort=False) if len(tables) else ()
            groups = [group for group in self.groups if group.family in families]
            for ((kind, seed), table), group in product(runs, groups):
                if predictors := self.members(group, table, kind, seed):
                    own = table[[self.items.id, *dict.fromkeys(one.name for one in predictors)]]
                    means = self.means(own, kind, seed) if group.family == AGREEMENT else []
                    mean = [one for one in means if one.name == mean_name(group.model)]
                    yield Baseline(group, kind, seed, predictors, mean)
