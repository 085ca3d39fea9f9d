"""Each result's pairs, means, surprisal and baselines, under names that the results share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from horsa.errors import notify, quietly, some_of
from horsa.inference.checks.baselines import POSITIVE_CONTROL
from horsa.inference.dependence import Errors, dependence
from horsa.inference.effects import effects
from horsa.inference.guards import lacking_guards
from horsa.inference.inputs import Inputs, group_names, mean_name
from horsa.inference.ranked import Predictor, Predictors
from horsa.inference.synthesis import FEATURE, MEAN, PAIR, Evidence
from horsa.inference.targets import Target
from horsa.result.comparison.design import Design
from horsa.result.comparison.overlap import text_keys, type_keys
from horsa.result.result import Result


def gather(
    results: Mapping[str, Result], designs: Mapping[str, Design], *, join_times: bool
) -> tuple[Evidence, dict[str, Evidence]]:
    """Return the effects of the models, and those of each kind of baseline."""
    corpora = [
        _Corpus(name, results[name], designs[name], pairs, targets)
        for name, pairs in _shared_pairs(designs).items()
        if (targets := designs[name].targets(join_times=join_times)) and len(pairs)
    ]
    main = _evidence((one, one.predictors()) for one in corpora)
    for name in (name for name in results if name not in set(main.usable["corpus"])):
        notify(f"{name} has no measure and pair with enough data, so it is not pooled.")
    ran: dict[str, list[tuple[_Corpus, Predictors]]] = defaultdict(list)
    for one in corpora:
        for kind, predictors in one.baselines().items():
            ran[kind].append((one, predictors))
    return main, {kind: _evidence(own) for kind, own in ran.items()}


def _shared_pairs(designs: Mapping[str, Design]) -> dict[str, pd.DataFrame]:
    """Keep the pairs that every study with their model has, so that its means are alike too.

    `shared` and `model` name a pair and its group as the first study does, since A1-B1 in one may
    be B1-A1 in another.
    """
    labels = list(dict.fromkeys(label for design in designs.values() for label in design.models))
    tables, holders = {}, defaultdict(list)
    for name, design in designs.items():
        pairs = design.judged_pairs()
        turned = pairs["model_a"].map(labels.index) > pairs["model_b"].map(labels.index)
        tables[name] = pairs.assign(
            shared=pairs["pair"].mask(turned, pairs["name_b"] + "-" + pairs["name_a"]),
            model=group_names(pairs).mask(turned, pairs["model_b"] + "-" + pairs["model_a"]),
        )
        for model, own in tables[name].groupby("model")["shared"]:
            holders[model].append(set(own))
    kept = {pair for sets in holders.values() for pair in set.intersection(*sets)}
    every = (pair for pairs in tables.values() for pair in pairs["shared"])
    if dropped := [pair for pair in dict.fromkeys(every) if pair not in kept]:
        notify(f"Some results lack the pairs {some_of(dropped)}, so these are not pooled.")
    return {name: pairs[pairs["shared"].isin(kept)] for name, pairs in tables.items()}


@dataclass(frozen=True, eq=False)
class _Corpus:
    """The part of a result that is pooled."""

    name: str
    result: Result
    design: Design
    pairs: pd.DataFrame
    #: The target under which each of its measures is pooled.
    measures: Mapping[str, str]

    @cached_property
    def inputs(self) -> Inputs:
        whole = self.result.inputs()
        agreement = whole.agreement[[whole.items.id, *self.pairs["pair"]]]
        return replace(whole, agreement=agreement, pairs=self.pairs)

    @cached_property
    def targets(self) -> list[Target]:
        with quietly():
            return self.inputs.targets(list(self.measures), self.design.settings.analysis)

    @cached_property
    def described(self) -> pd.DataFrame:
        """By its own name, each pair's and mean's `shared` name, `model`, `group` and `kind`."""
        pairs = self.pairs.assign(group=group_names(self.pairs), kind=PAIR).set_index("pair")
        # The mean of one pair is that pair.
        groups = pairs[pairs.duplicated("group")].drop_duplicates("group")
        means = groups.assign(shared=groups["model"].map(mean_name), kind=MEAN)
        return pd.concat([pairs, means.set_axis(groups["group"].map(mean_name).to_list())])

    def predictors(self) -> list[Predictor]:
        own = [*self.inputs.predictors(self.inputs.agreement), *self.inputs.means()]
        return [*self._renamed(own), *_surprisal(self.inputs)]

    def baselines(self) -> dict[str, list[Predictor]]:
        """Return the predictors under each kind of baseline, averaged over its seeds."""
        seeds: dict[tuple[str, str, int], list[Predictor]] = defaultdict(list)
        for baseline in self.inputs.baselines():
            for one in self._renamed([*baseline.pairs, *baseline.mean]):
                seeds[baseline.kind, one.name, one.lag].append(one)
        found = defaultdict(list)
        for (kind, *_), own in seeds.items():
            # The first seed's folds stand in for the mean's, which vary less.
            found[kind].append(replace(own[0], values=np.mean([one.values for one in own], axis=0)))
        return found

    def _renamed(self, predictors: Predictors) -> list[Predictor]:
        names = self.described["shared"].to_dict()
        return [replace(one, name=names[one.name]) for one in predictors if one.name in names]

    def effects(self, predictors: Predictors) -> tuple[pd.DataFrame, Errors]:
        targets = [replace(one, name=self.measures[one.name]) for one in self.targets]
        table, errors = effects(predictors, targets, text_keys(self.inputs), type_keys(self.inputs))
        about = self.described.set_index("shared")
        lacks = {
            (self.measures[target.name], model): lacking_guards(self.inputs, target, group)
            for target in self.targets
            for model, group in about[["model", "group"]].drop_duplicates().to_numpy()
        }
        measures = table["target"].map({name: own for own, name in self.measures.items()})
        models = table["predictor"].map(about["model"])
        labels = [n for n, model in self.design.models.items() if "untrained" in model.baselines]
        untrainable = about.index[about[["model_a", "model_b"]].isin(labels).any(axis=1)]
        table = table.assign(
            corpus=self.name,
            measure=measures,
            model=models,
            kind=table["predictor"].map(about["kind"]).fillna(FEATURE),
            ceiling=measures.map(_ceilings(self.result)),
            untrainable=table["predictor"].isin(untrainable),
            lacks=[lacks.get(key, []) for key in zip(table["target"], models, strict=True)],
        )
        return table, errors


def _evidence(corpora: Iterable[tuple[_Corpus, Predictors]]) -> Evidence:
    tables, errors = zip(*(one.effects(predictors) for one, predictors in corpora), strict=True)
    return Evidence(pd.concat(tables, ignore_index=True), dependence(errors))


def _ceilings(result: Result) -> pd.Series:
    """Where halves of the readers do not agree at all, the times are noise: their ceiling is 0."""
    rows = result.ceilings.dropna(subset="partial_split_half").set_index("target")
    return rows["partial_ceiling"].fillna(0)


def _surprisal(inputs: Inputs) -> Predictors:
    """Take it whether horsa computed it or the corpus came with it."""
    items = inputs.items
    if POSITIVE_CONTROL not in items.table.select_dtypes("number"):
        return []
    as_feature = items.variables[POSITIVE_CONTROL].model_copy(update={"role": "feature"})
    items = replace(items, variables={**items.variables, POSITIVE_CONTROL: as_feature})
    return [one for one in replace(inputs, items=items).features() if one.name == POSITIVE_CONTROL]
