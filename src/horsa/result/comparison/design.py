"""What must be alike for studies to be pooled. All of it is known before the long work."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import pandas as pd

from horsa.encoders.provenance import ModelProvenance
from horsa.errors import InputError, some_of
from horsa.inference.sample import spillover_of
from horsa.result.comparison.overlap import Readings, readings_of, share_readings
from horsa.result.observations import Observations
from horsa.result.result import Result
from horsa.settings.groups import Settings

#: The target under which `join_times` pools these measures. A corpus with both gives the first.
JOINED, _JOINABLE = "total_or_self_paced", ("total_fixation", "self_paced")


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """One study, finished or only checked."""

    observations: Observations
    settings: Settings
    context: str
    measures: list[str]
    models: Mapping[str, ModelProvenance]
    layers: pd.DataFrame
    pairs: pd.DataFrame
    #: What names the model behind surprisal, if horsa computes it.
    surprisal: str | None
    #: Whether its first pass is strict, by its format or on request.
    strict_first_pass: bool

    @classmethod
    def of(cls, result: Result) -> Self:
        about = result.provenance
        surprisal = about.features.get("surprisal")
        return cls(
            observations=result._observations(),
            settings=Settings.restored(about.settings),
            context=about.items.context,
            measures=about.measures,
            models=about.models,
            layers=result.layers,
            pairs=result.pairs,
            surprisal=surprisal.revision if surprisal else None,
            strict_first_pass=bool(about.corpus.strict_first_pass),
        )

    @property
    def word_boundary(self) -> str:
        return self.settings.encoding.boundary_for(self.observations.unit)

    def targets(self, *, join_times: bool) -> dict[str, str]:
        """Map the columns that can be pooled to their targets' names. A sum is mostly length."""
        variables = self.observations.item_table(self.measures, {}).variables
        chosen = self.settings.analysis.targets or self.measures
        names = {n: n for n in chosen if n not in variables or variables[n].form != "sum"}
        joinable = [name for name in _JOINABLE if name in names and join_times]
        return names | dict.fromkeys(joinable[:1], JOINED)

    @property
    def has_skips(self) -> bool:
        words = self.observations.word_readings
        return "skipped" in words and bool(words["skipped"].any())

    def readings(self, *, join_times: bool) -> Readings:
        targets = self.targets(join_times=join_times)
        names = {name: targets.get(name, name) for name in self.measures}
        return readings_of(self.observations, names)

    def judged_pairs(self) -> pd.DataFrame:
        """Leave out the pairs that hold reading times, which would predict them trivially."""
        circular = [label for label, model in self.models.items() if model.circular]
        return self.pairs[~self.pairs[["model_a", "model_b"]].isin(circular).any(axis=1)]

    def method(self) -> dict[str, Any]:
        analysis, geometry = self.settings.analysis, self.settings.geometry
        unit = self.observations.unit
        controls = ("default",) if analysis.controls is None else analysis.controls or ("none",)
        return {
            "--unit": unit,
            "--context": self.context,
            "--control": ",".join(sorted(set(controls))),
            "--categorical": ",".join(sorted(set(analysis.categorical))),
            "--spillover": spillover_of(unit, analysis.spillover),
            "--normalize": geometry.normalize,
            "--comparison": geometry.comparison,
        }


def check_poolable(designs: Mapping[str, Design], *, join_times: bool) -> None:
    """Refuse studies that share readings, differ in their method or have nothing in common."""
    readings = {name: design.readings(join_times=join_times) for name, design in designs.items()}
    for (a, one), (b, other) in combinations(designs.items(), 2):
        if share_readings(readings[a], readings[b]):
            raise InputError(
                f"{a} and {b} cannot be pooled, since they hold the same readings of the same "
                "texts, which would count twice. Leave one out."
            )
        differences = [
            f"{what} ({_shown(first)} in {a}, {_shown(second)} in {b})"
            for what, first, second in _to_match(one, other)
            if first != second
        ]
        if differences:
            raise InputError(
                f"{a} and {b} cannot be pooled, since they differ in {'; '.join(differences)}. "
                "Run them with the same settings, or leave one out."
            )
    _check_common(designs, join_times)


def _shown(value: object) -> object:
    return "none" if value is None or value == "" else value


def _to_match(one: Design, other: Design) -> Iterator[tuple[str, Any, Any]]:
    for (flag, first), second in zip(one.method().items(), other.method().values(), strict=True):
        yield flag, first, second
    readings = one.settings.reading, other.settings.reading
    if one.has_skips and other.has_skips:
        yield "--skipped", readings[0].skipped, readings[1].skipped
    pool_first_pass = all("first_pass" in d.targets(join_times=False) for d in (one, other))
    # Asking one corpus for what the other has by its format makes them alike.
    if pool_first_pass and not (one.strict_first_pass and other.strict_first_pass):
        yield "--first-pass", readings[0].first_pass, readings[1].first_pass
    if one.surprisal and other.surprisal:
        yield "the model behind surprisal", one.surprisal, other.surprisal
        yield "--word-boundary", one.word_boundary, other.word_boundary
    for label in (label for label in one.models if label in other.models):
        a, b = one.models[label], other.models[label]
        # Stored arrays belong to one corpus, so only their label can say that they match.
        if a.context or b.context:
            yield f"the kind of model {label}", a.kind, b.kind
        if a.context and b.context:
            yield f"the revision of {label}", a.revision or a.spec, b.revision or b.spec
            first, second = (dict(model).get("encoder_settings") for model in (a, b))
            yield f"the settings of {label}", first, second
            yield f"the pooling of {label}", a.pooling, b.pooling
            yield f"the start token of {label}", a.start_token, b.start_token
        yield f"the distance of {label}", a.distance, b.distance
        first, second = (
            d.layers.loc[d.layers["model"] == label, "depth"].max() for d in (one, other)
        )
        yield f"the number of layers of {label}", first, second


def _check_common(designs: Mapping[str, Design], join_times: bool) -> None:
    targets = {name: list(d.targets(join_times=join_times).values()) for name, d in designs.items()}
    if not _any_shared(targets):
        kinds = {target for own in targets.values() for target in own}
        remedy = "Run each corpus alone, or choose a column that they share with --target."
        if kinds.issuperset(_JOINABLE):
            remedy = "To pool self-paced times with total fixation, add --join-times."
        raise InputError(
            f"No two corpora share a measure ({_each(targets)}), and sums are never pooled. "
            + remedy
        )
    sides = {name: d.judged_pairs()[["name_a", "name_b"]].to_numpy() for name, d in designs.items()}
    if not _any_shared({name: list(map(frozenset, own)) for name, own in sides.items()}):
        pairs = {name: list(d.judged_pairs()["pair"]) for name, d in designs.items()}
        raise InputError(
            f"No two corpora share a pair of layers ({_each(pairs)}). Models are matched by their "
            "labels, so give a model the same label in every study."
        )


def _any_shared(values: Mapping[str, list[Any]]) -> bool:
    return any(set(one) & set(other) for one, other in combinations(values.values(), 2))


def _each(values: Mapping[str, list[str]]) -> str:
    return "; ".join(f"{name} has {some_of(own, 3) or 'none'}" for name, own in values.items())
