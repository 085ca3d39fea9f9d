"""From checked models to the tables of the first and second order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.data.items import Items, id_column
from horsa.data.layers import PAIR_COLUMNS, matched_pairs
from horsa.encoders.checked import CheckedModel
from horsa.errors import InputError, notify, some_of
from horsa.inference.inputs import FoldKey, fold_table, in_sds
from horsa.inference.options import AGREEMENT
from horsa.result.run import RIVALS
from horsa.rsa.agreement import OF_LAYERS, check_comparison, cut_into_folds, reference_items
from horsa.rsa.rsm import MOST_ITEMS, RsmPart, check_rsm_comparison, rsm_items
from horsa.rsa.second_order import Prepared, SecondOrder, report_undefined
from horsa.runtime.cache import Arrays
from horsa.runtime.memory import Shelf, open_shelf
from horsa.runtime.work import Work
from horsa.settings import Settings

_PAIR_RULES = {
    "all": lambda a, b: True,
    "adjacent": lambda a, b: a.model == b.model and abs(a.layer - b.layer) == 1,
    "within": lambda a, b: a.model == b.model,
    "between": lambda a, b: a.model != b.model,
}
_MATCHED = "matched"
_RULE_NAMES = (*_PAIR_RULES, _MATCHED)


def layer_table(sources: Sequence[CheckedModel]) -> pd.DataFrame:
    """A run takes a stack of arrays for a network's layers, so that has a depth too."""
    rows = [{"depth": source.depth} | layer for source in sources for layer in source.descriptors]
    return pd.DataFrame(rows, columns=["name", "model", "layer", "depth", "width", "distance"])


def pair_table(layers: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """Return the pairs that any of the rules or names in `wanted` chooses."""
    unmatched = dict.fromkeys(item for item in wanted if item not in _RULE_NAMES)
    rules = [_PAIR_RULES[item] for item in wanted if item in _PAIR_RULES]
    named = {*wanted, *(matched_pairs(layers)["pair"] if _MATCHED in wanted else ())}
    rows = []
    for a, b in combinations(layers.itertuples(), 2):
        names = (f"{a.name}-{b.name}", f"{b.name}-{a.name}")
        if any(name in named for name in names) or any(rule(a, b) for rule in rules):
            rows.append((names[0], a.name, a.model, a.layer, b.name, b.model, b.layer))
            for name in names:
                unmatched.pop(name, None)
    if (unmatched and len(layers)) or (not rows and len(layers) > 1):
        raise InputError(
            f"--pairs {some_of(unmatched or wanted)} matches no pair of the layers "
            f"{some_of(layers['name'], 30)}. Give {', '.join(_RULE_NAMES)}, or two layers joined "
            "by a hyphen."
        )
    if not rows and len(layers):
        notify("There is only one layer, so there is no pair and no agreement. Add a --model.")
    table = pd.DataFrame(rows, columns=PAIR_COLUMNS)
    _report_far_matches(layers, set(table["pair"]))
    return table.astype({name: "int64" if "layer" in name else "str" for name in table})


def _report_far_matches(layers: pd.DataFrame, compared: set[str]) -> None:
    """With few --layers, the nearest in depth can be more than a layer apart."""
    depths = layers.set_index("name")["depth"].clip(lower=1)
    far = [
        row.pair
        for row in matched_pairs(layers).itertuples()
        for a, b in [(depths[row.name_a], depths[row.name_b])]
        if abs(row.layer_a * b - row.layer_b * a) > max(a, b) and row.pair in compared
    ]
    if far:
        notify(
            f"These count as matched layers for want of nearer ones, but lie at different depths "
            f"of their models: {some_of(far)}."
        )


def is_within_models(pairs: pd.DataFrame) -> bool:
    return bool((pairs["model_a"] == pairs["model_b"]).all())


_NOTABLE_TIES = 0.01

#: The normalisations whose result may stand beside a study's own: its kind, and its layers.
_BESIDE = {
    "center": ("centered", "centred layers"),
    "zscore": ("zscored", "z-scored layers"),
    "length": ("length_free", "length taken out of the layers"),
}

Columns = dict[str, NDArray[Any]]


@dataclass
class _Found:
    """What is kept of the models whose vectors have been let go, by layer or by pair."""

    #: By normalisation, and then by pair.
    agreement: dict[str, Columns]
    #: By kind and seed, and then by pair.
    baselines: dict[tuple[str, int], Columns] = field(default_factory=lambda: defaultdict(dict))
    layers: dict[str, Arrays] = field(default_factory=dict)
    rsm: dict[str, RsmPart] = field(default_factory=dict)
    folds: dict[FoldKey, NDArray[np.float16]] = field(default_factory=dict)

    def columns(
        self, arrays: Arrays, name: str, predictors: Iterable[str], kind: str, seed: int = 0
    ) -> Columns:
        """Return one of the arrays by its columns' names, and keep how those change by fold."""
        columns = dict(zip(predictors, arrays[name].T, strict=True))
        for k, (predictor, values) in enumerate(columns.items()):
            if (changes := arrays.get(f"{name}_by_fold")) is not None:
                self.folds[kind, seed, predictor] = in_sds(changes[:, k], values)
        return columns


@dataclass(frozen=True, eq=False)
class LayerAnalysis:
    """The layers and pairs of a study, and how they are to be compared."""

    items: Items
    sources: Sequence[CheckedModel]
    layers: pd.DataFrame
    pairs: pd.DataFrame
    settings: Settings
    #: Leave out the RSM, the other normalisations and the folds of references.
    only_agreement: bool = False

    def __post_init__(self) -> None:
        geometry, unit = self.settings.geometry, self.items.unit
        if self.sources:
            geometry.check_unit(unit)
            check_comparison(geometry.comparison, len(self._references) - 1, unit)
            check_rsm_comparison(geometry.rsm_comparison, len(self.items), unit)

    @property
    def by_model(self) -> bool:
        """Whether the models are taken one at a time, which pairs between them would prevent."""
        return len(self.sources) > 1 and is_within_models(self.pairs)

    @property
    def _references(self) -> NDArray[np.intp]:
        sample, seed = self.settings.geometry.sample, self.settings.sample_seed
        return reference_items(len(self.items), sample, seed)

    @property
    def _folds(self) -> tuple[NDArray[np.intp], ...]:
        # Mutual neighbours are no mean over references.
        if self.only_agreement or self.settings.geometry.comparison == "mutual-knn":
            return ()
        table = self.items.table
        groups = table.get("passage" if self.items.unit == "word" else "document", table.index)
        clusters = pd.factorize(groups, use_na_sentinel=False)[0]
        return cut_into_folds(self._references, clusters, self.settings.sample_seed)

    @property
    def _rsm_items(self) -> NDArray[np.intp]:
        return rsm_items(len(self.items), MOST_ITEMS, self.settings.sample_seed)

    def summary(self) -> dict[str, Any]:
        geometry, n = self.settings.geometry, len(self.items)
        return {
            "comparison": geometry.comparison,
            "rsm_comparison": geometry.rsm_comparison,
            "rsm_sentences": min(n, MOST_ITEMS),
            "sample": geometry.sample if len(self._references) < n else None,
        }

    def tables(self, work: Work) -> dict[str, pd.DataFrame]:
        """Encode the items, and return the tables of a result that follow from the vectors."""
        if not self.sources:
            return self._without_layers()
        geometry, items, names = self.settings.geometry, self.items, self.layers["name"].tolist()
        lengths = np.diff(items.spans).ravel().astype(np.float64) if items.has_text else None
        order = SecondOrder(work=work, ids=items.ids, unit=items.unit, lengths=lengths)
        has_rivals = len(self.pairs) and not self.only_agreement
        beside = geometry.beside(items.unit, self.layers["distance"]) if has_rivals else []
        found = _Found({normalize: {} for normalize in (geometry.normalize, *beside)})
        # Stored arrays are quick to get, and a fault in one should not wait for a network.
        sources = sorted(self.sources, key=lambda source: bool(source.baselines))
        with open_shelf(in_cache=work.cache) as shelf:
            for group in [[source] for source in sources] if self.by_model else [sources]:
                self._compare(group, order, found, shelf if self.by_model else None)
            rsm = np.full((len(names), len(names)), np.nan)
            if not self.only_agreement:
                order.report_rsm_sample(len(self._rsm_items), len(items))
                with work.timed("rsm"):
                    parts = [found.rsm[name] for name in names]
                    rsm = order.rsm(parts, self._rsm_items, geometry.rsm_comparison)
        agreement = self._by_pair(found.agreement.pop(geometry.normalize))
        report_undefined(agreement.iloc[:, 1:].to_numpy(float), geometry.comparison)
        layers = {name: found.layers[name] for name in names}
        return {
            "layers": self._described_layers(layers),
            "pairs": self.pairs,
            "agreement": agreement,
            **{RIVALS[kind]: self._no_rows() for kind, _ in _BESIDE.values()},
            **{RIVALS[_BESIDE[how][0]]: self._by_pair(own) for how, own in found.agreement.items()},
            "reference_folds": fold_table(found.folds),
            "baseline_agreement": self._baseline_table(found.baselines),
            "row_means": self._by_item({name: own["mean"] for name, own in layers.items()}),
            "row_sds": self._by_item({name: own["sd"] for name, own in layers.items()}),
            "neighbors": _neighbor_table(layers, items.unit),
            "rsm": pd.DataFrame(rsm, index=names, columns=names),
        }

    def _without_layers(self) -> dict[str, pd.DataFrame]:
        return {
            **{name: self._no_rows() for name in ("agreement", *RIVALS.values())},
            "layers": self.layers.assign(tied_share=0.0),
            "pairs": self.pairs,
            "baseline_agreement": self._no_rows("baseline", "seed"),
            "reference_folds": fold_table({}),
        }

    def _compare(
        self, group: Sequence[CheckedModel], order: SecondOrder, found: _Found, shelf: Shelf | None
    ) -> None:
        """Do all that needs the vectors of some models. They are let go when this returns."""
        geometry, work = self.settings.geometry, order.work
        with work.timed("encoding"):
            trained = {source.label: self._prepared(source, order) for source in group}
        layers = [layer for own in trained.values() for layer in own]
        pairs = self.pairs[self.pairs["model_a"].isin(list(trained))]
        with work.timed("agreement"):
            variants = {geometry.normalize: layers}
            for normalize in list(found.agreement)[1:] if len(pairs) else []:
                try:
                    variants[normalize] = order.renormalize(layers, normalize)
                except InputError as error:
                    notify(f"The result with {_BESIDE[normalize][1]} is left out. {error}")
                    del found.agreement[normalize]
            arrays = self._agreement(order, list(variants.values()), pairs, group)
        for normalize, own in zip(variants, arrays, strict=True):
            kind = AGREEMENT if normalize == geometry.normalize else _BESIDE[normalize][0]
            found.agreement[normalize] |= found.columns(own, "agreement", pairs["pair"], kind)
        for name in ("mean", "sd"):
            found.columns(arrays[0], name, [layer.name for layer in layers], f"row_{name}")
        with work.timed("rsm"):
            for k, layer in enumerate(layers):
                rows = {key: arrays[0][key][:, k] for key in OF_LAYERS}
                found.layers[layer.name] = rows | {"first_copy": layer.rdm.first_copy}
                if not self.only_agreement:
                    how = geometry.rsm_comparison
                    found.rsm[layer.name] = order.rsm_part(layer, self._rsm_items, how, shelf)
        with work.timed("baselines"):
            for kind, seed in self.settings.baseline_runs:
                columns = self._baseline(group, trained, order, found, kind, seed)
                found.baselines[kind, seed] |= columns

    def _prepared(self, source: CheckedModel, order: SecondOrder) -> list[Prepared]:
        return order.prepare(source.encode(order.work), self.settings.geometry.normalize)

    def _agreement(
        self,
        order: SecondOrder,
        variants: list[list[Prepared]],
        pairs: pd.DataFrame,
        group: Sequence[CheckedModel],
        remark: str = "",
    ) -> list[Arrays]:
        return order.agreement(
            variants,
            zip(pairs["name_a"], pairs["name_b"], strict=True),
            comparison=self.settings.geometry.comparison,
            references=self._references,
            folds=self._folds,
            stage=f"Agreement in {group[0].label}{remark}"
            if self.by_model
            else f"Agreement{remark}",
        )

    def _baseline(
        self,
        group: Sequence[CheckedModel],
        trained: Mapping[str, list[Prepared]],
        order: SecondOrder,
        found: _Found,
        kind: str,
        seed: int,
    ) -> Columns:
        """A pair has a baseline if either side has; the other side stays as it is."""
        labels = [source.label for source in group if kind in source.baselines]
        pairs = self.pairs[self.pairs[["model_a", "model_b"]].isin(labels).any(axis=1)]
        if pairs.empty:
            return {}
        layers = []
        for source in group:
            if baseline := source.baseline(kind, seed):
                layers += self._prepared(baseline, order)
            else:
                layers += trained[source.label]
        (arrays,) = self._agreement(order, [layers], pairs, group, f" ({kind}, seed {seed})")
        return found.columns(arrays, "agreement", pairs["pair"], kind, seed)

    def _baseline_table(self, runs: Mapping[tuple[str, int], Columns]) -> pd.DataFrame:
        for kind in dict.fromkeys(kind for (kind, _), columns in runs.items() if not columns):
            notify(f"The {kind} baseline is left out, since no pair of layers has one.")
        tables = []
        for (kind, seed), columns in runs.items():
            if columns:
                table = self._by_pair(columns)
                labelled = pd.DataFrame({"baseline": kind, "seed": seed}, index=table.index)
                tables.append(pd.concat([labelled, table], axis=1))
        return pd.concat(tables, ignore_index=True) if tables else self._no_rows("baseline", "seed")

    def _described_layers(self, layers: Mapping[str, Arrays]) -> pd.DataFrame:
        n, numbers = len(self._references) - 1, np.arange(len(self.items))
        tied = np.array([own["tied_pairs"].mean() for own in layers.values()])
        table = self.layers.assign(tied_share=tied / (n * (n - 1) / 2))
        for label, own in table.groupby("model", sort=False):
            if copies := min((layers[name]["first_copy"] != numbers).sum() for name in own["name"]):
                notify(
                    f"To {label}, {copies:,} {self.items.unit}(s) are the same as an earlier one; "
                    "their distances are exact ties."
                )
            share = own["tied_share"].max()
            if share >= _NOTABLE_TIES and self.settings.geometry.comparison == "tau-a":
                notify(
                    f"In {label}, {share:.0%} of the pairs of distances in a row are tied, so τ_A "
                    "cannot reach 1; --comparison tau-b allows for ties."
                )
        return table

    def _by_pair(self, columns: Columns) -> pd.DataFrame:
        return self._by_item(
            {pair: columns[pair] for pair in self.pairs["pair"] if pair in columns}
        )

    def _by_item(self, columns: Columns) -> pd.DataFrame:
        values = np.array(list(columns.values())).reshape(len(columns), len(self.items)).T
        table = pd.DataFrame(values, columns=pd.Index(list(columns), dtype="str"), copy=False)
        table.insert(0, id_column(self.items.unit), pd.array(self.items.ids, dtype="str"))
        return table

    def _no_rows(self, *first: str) -> pd.DataFrame:
        return pd.DataFrame(columns=[*first, id_column(self.items.unit)], dtype="str")


def _neighbor_table(layers: Mapping[str, Arrays], unit: str) -> pd.DataFrame:
    neighbors = np.array([own["neighbor"] for own in layers.values()])
    count, n, k = neighbors.shape
    codes = np.arange(count, dtype=np.int32).repeat(n * k)
    return pd.DataFrame(
        {
            "layer": pd.Categorical.from_codes(codes, list(layers)),
            unit: np.tile(np.arange(n, dtype=np.int32).repeat(k), count),
            "rank": np.tile(np.arange(1, k + 1, dtype=np.int8), count * n),
            "neighbor": neighbors.ravel(),
            "distance": np.ravel([own["neighbor_distance"] for own in layers.values()]),
        }
    )
