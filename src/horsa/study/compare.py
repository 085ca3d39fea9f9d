"""Pooling finished results: their effects, under names that they share, and one conclusion."""

import os
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL, Variable
from horsa.errors import InputError, collect_notices, notify, quietly, some_of
from horsa.inference.checks import gained_on
from horsa.inference.dependence import Errors, dependence
from horsa.inference.findings import HOLDS, PROVISIONAL, Row, lacking_guards
from horsa.inference.gain import cross_validate, slope
from horsa.inference.inputs import Group, Inputs, group_names, mean_name
from horsa.inference.meta_analysis import (
    COLUMN,
    FEATURE,
    MEAN,
    PAIR,
    Evidence,
    pool_gains,
    synthesize,
    typed,
)
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.inference.pooling import effects
from horsa.inference.ranked import Predictor, Predictors
from horsa.inference.resampling import Resampling
from horsa.inference.targets import Target
from horsa.report.methods import references
from horsa.result.comparison import COMPARISON, ComparisonManifest, Member, OwnLink
from horsa.result.folder import check_destination
from horsa.result.record import stamp
from horsa.result.targets import control_labels
from horsa.study.keywords import takes_settings
from horsa.study.poolable import JOINED, Design, check_poolable, text_keys, type_keys
from horsa.study.results import Comparison, Result, load
from horsa.study.study_file import check_members, study_text

Folder = str | os.PathLike[str]

_JOINED = Variable(role="measure", label="total or self-paced time", unit="ms", duration=True)
# Unrelated corpora can have a few short sentences in common.
_NOTABLE_OVERLAP = 0.1


@takes_settings()
def compare(
    results: Mapping[str, Result | Folder],
    *,
    out: Folder | None = None,
    join_times: bool = False,
    equivalence: float | None = None,
) -> Comparison:
    """Pool the results of several corpora, and reach one conclusion.

    Parameters
    ----------
    results : mapping of str to Result or path
        Two or more results, or their folders, by the names that the corpora should have.
    out : path, optional
        A folder to save the comparison in.
    join_times : bool, default False
        Pool self-paced times with total fixation times, instead of apart.
    equivalence : float, optional
        The partial correlation below which a link is negligible. By default the results' smallest.

    Returns
    -------
    Comparison

    Raises
    ------
    InputError
        If the results differ in their method, share readings, or have nothing in common.
    """
    check_members(results, join_times)
    if equivalence is not None:
        equivalence = AnalysisOptions(equivalence=equivalence).equivalence
    if out is not None:
        check_destination(Path(out).expanduser(), COMPARISON)
    folders = {name: one for name, one in results.items() if isinstance(one, str | os.PathLike)}
    opened = {
        name: load(folders[name]) if name in folders else one for name, one in results.items()
    }
    found = {name: one for name, one in opened.items() if isinstance(one, Result)}
    if wrong := [name for name in results if name not in found]:
        raise InputError(
            f"{wrong[0]} is a {type(opened[wrong[0]]).__name__}. Give a Result, or its folder."
        )
    comparison = pool_results(found, folders, join_times=join_times, equivalence=equivalence)
    if out is not None:
        comparison.save(out)
    return comparison


def pool_results(
    results: Mapping[str, Result],
    folders: Mapping[str, Folder],
    *,
    join_times: bool,
    equivalence: float | None = None,
) -> Comparison:
    designs = {name: Design.of(result) for name, result in results.items()}
    if equivalence is None:
        equivalence = min(design.settings.analysis.equivalence for design in designs.values())
    with collect_notices() as notices:
        check_poolable(designs, join_times=join_times)
        _report_unequal_samples(designs)
        corpora = _corpora(results, designs, join_times=join_times)
        evidence, baselines = _gather(corpora, results)
    tables = synthesize(evidence, equivalence, baselines)
    runs: dict[str | None, Evidence] = {None: evidence}
    sizes = _gains(corpora, tables["findings"], runs | baselines)
    tables["gains"] = typed("gains", sizes)
    used = tables["effects"][["corpus", "measure", "target"]].drop_duplicates().to_numpy()
    about = {name: result.provenance for name, result in results.items()}
    unit = next(iter(results.values())).unit
    manifest = ComparisonManifest(
        kind="comparison",
        format_version=Comparison.FORMAT_VERSION,
        **stamp(),
        unit=unit,
        corpora={
            name: _member(result, folders.get(name), designs[name].targets(join_times=join_times))
            for name, result in results.items()
        },
        models={
            label: next(one.models[label].pinned for one in about.values() if label in one.models)
            for label in dict.fromkeys(label for one in about.values() for label in one.models)
        },
        targets={
            target: _JOINED if target == JOINED else about[corpus].variables[measure]
            for corpus, measure, target in used
        },
        join_times=join_times,
        equivalence=float(equivalence),
        untrainable=list(evidence.effects.loc[evidence.effects["untrainable"], "model"].unique()),
        sharing_texts=_sharing_texts(evidence),
        references=list(
            dict.fromkeys(cited for one in results.values() for cited in references(one))
        ),
        notices=notices,
    )
    return Comparison(manifest=manifest.model_dump(), results=dict(results), **tables)


def _report_unequal_samples(designs: Mapping[str, Design]) -> None:
    """A large corpus may need a sample where a small one does not, so this is no refusal."""
    sizes = {name: design.settings.geometry.sample for name, design in designs.items()}
    if len(set(sizes.values())) > 1:
        each = ", ".join(f"{size or 'none'} in {name}" for name, size in sizes.items())
        notify(
            f"The results differ in --sample ({each}). Each standard error includes the error of "
            "its sample, but a small sample also weakens the correlations."
        )


def _sharing_texts(evidence: Evidence) -> list[list[str]]:
    corpora = enumerate(evidence.effects["corpus"].unique())
    return [
        [one, other]
        for (a, one), (b, other) in combinations(corpora, 2)
        if evidence.dependence.overlap[a, b] > _NOTABLE_OVERLAP
    ]


def _member(result: Result, folder: Folder | None, measures: Mapping[str, str]) -> Member:
    about = result.provenance
    first = next(iter(about.analysis.targets), "")
    return Member(
        folder=None if folder is None else os.path.realpath(Path(folder).expanduser()),
        horsa_version=about.horsa_version,
        created=about.created,
        citation=about.corpus.citation,
        n_items=about.analysis.n_items,
        controls=about.analysis.controls.get(first, []),
        statuses=list(result.findings["status"].unique()),
        links=[
            OwnLink(target=measures[row.target], family=row.family, rho=row.partial_rho)
            for row in result.findings.itertuples()
            if row.status in (HOLDS, PROVISIONAL) and row.target in measures
        ],
        control_labels=control_labels(result, [first]),
        settings=about.settings,
        study=tomllib.loads(study_text(about, result.sentences.columns)),
    )


def _corpora(
    results: Mapping[str, Result], designs: Mapping[str, Design], *, join_times: bool
) -> list["_Corpus"]:
    return [
        _Corpus(name, results[name], designs[name], pairs, targets)
        for name, pairs in _shared_pairs(designs).items()
        if (targets := designs[name].targets(join_times=join_times))
        and (len(pairs) or designs[name].other_families)
    ]


def _gather(corpora: list["_Corpus"], names: Iterable[str]) -> tuple[Evidence, dict[str, Evidence]]:
    """Return the effects of the models, and those of each kind of baseline."""
    main = _evidence((one, one.predictors[None]) for one in corpora)
    for name in (name for name in names if name not in set(main.usable["corpus"])):
        notify(f"{name} has no measure and predictor with enough data, so it is not pooled.")
    kinds = dict.fromkeys(kind for one in corpora for kind in one.predictors if kind)
    return main, {
        kind: _evidence((one, one.predictors[kind]) for one in corpora if kind in one.predictors)
        for kind in kinds
    }


def _gains(
    corpora: list["_Corpus"], findings: pd.DataFrame, evidence: Mapping[str | None, Evidence]
) -> Iterator[Row]:
    """Pool what each finding's group gains, under each baseline too, and what surprisal does."""
    picked = findings.dropna(subset="predictor")[["target", "family", "model", "predictor"]]
    own = dict.fromkeys(["family", "model", "predictor"], POSITIVE_CONTROL)
    picked = pd.concat([picked, picked.assign(**own)]).drop_duplicates()
    for kind, own_evidence in evidence.items():
        if rows := [row for one in corpora for row in one.gains(picked, kind)]:
            yield from (
                row | {"baseline": kind} for row in pool_gains(own_evidence, pd.DataFrame(rows))
            )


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
        """By its own name, each predictor's `shared` name, `family`, `model` and `kind`."""
        pairs = self.pairs.assign(group=group_names(self.pairs), kind=PAIR).set_index("pair")
        # The mean of one pair is that pair.
        groups = pairs[pairs.duplicated("group")].drop_duplicates("group")
        means = groups.assign(shared=groups["model"].map(mean_name), kind=MEAN)
        means = means.set_axis(groups["group"].map(mean_name).to_list())
        columns = pd.DataFrame(
            [
                (name, group.family, group.model, group.model, COLUMN)
                for group in self.inputs.groups
                for name in group.names
                if group.family != AGREEMENT
            ],
            columns=["shared", "family", "model", "model_a", "kind"],
        )
        agreement = pd.concat([pairs, means]).assign(family=AGREEMENT)
        return pd.concat([agreement, columns.set_index("shared", drop=False)])

    @cached_property
    def predictors(self) -> dict[str | None, list[Predictor]]:
        """The model's own, under None, and those of each kind of baseline, averaged over seeds."""
        inputs = self.inputs
        own = [*inputs.predictors(inputs.agreement), *inputs.means()]
        own += [one for name in self.design.other_families for one in inputs.family(name)]
        control = [] if POSITIVE_CONTROL in self.described.index else _surprisal(inputs)
        found: dict[str | None, list[Predictor]] = {None: [*self._renamed(own), *control]}
        seeds: dict[tuple[str, str, int], list[Predictor]] = defaultdict(list)
        for baseline in inputs.baselines():
            for one in self._renamed([*baseline.predictors, *baseline.mean]):
                seeds[baseline.kind, one.name, one.lag].append(one)
        for (kind, *_), each in seeds.items():
            # The first seed's folds stand in for the mean's, which vary less.
            mean = replace(each[0], values=np.mean([one.values for one in each], axis=0))
            found.setdefault(kind, []).append(mean)
        return found

    def _renamed(self, predictors: Predictors) -> list[Predictor]:
        names = self.described["shared"].to_dict()
        return [replace(one, name=names[one.name]) for one in predictors if one.name in names]

    def effects(self, predictors: Predictors) -> tuple[pd.DataFrame, Errors]:
        targets = [replace(one, name=self.measures[one.name]) for one in self.targets]
        table, errors = effects(predictors, targets, text_keys(self.inputs), type_keys(self.inputs))
        about = self.described.set_index("shared")
        lacks = {
            (self.measures[target.name], family, model): lacking_guards(self.inputs, target, group)
            for (family, model), own in self.described.groupby(["family", "model"])
            for group in [Group(family, model, list(own.index))]
            for target in self.targets
        }
        measures = table["target"].map({name: own for own, name in self.measures.items()})
        table = table.join(about[["family", "model", "kind"]], on="predictor")
        labels = [n for n, model in self.design.models.items() if "untrained" in model.baselines]
        untrainable = about.index[about[["model_a", "model_b"]].isin(labels).any(axis=1)]
        table = table.fillna({"kind": FEATURE}).assign(
            corpus=self.name,
            measure=measures,
            ceiling=measures.map(_ceilings(self.result)),
            untrainable=table["predictor"].isin(untrainable),
            lacks=[
                lacks.get(tuple(key), []) for key in table[["target", "family", "model"]].to_numpy()
            ],
        )
        return table, errors

    def gains(self, picked: pd.DataFrame, baseline: str | None) -> Iterator[Row]:
        """Yield a group's held-out ΔLL, and the slope of the predictor that pooling picked."""
        about, predictors = self.described.query("kind != @MEAN"), self.predictors.get(baseline, [])
        resampling = Resampling(count=1, seed=self.design.settings.analysis.seed)
        for target in self.targets:
            for row in picked[picked["target"] == self.measures[target.name]].to_dict("records"):
                own = about[(about["family"] == row["family"]) & (about["model"] == row["model"])]
                names = {row["predictor"], *own["shared"]}
                candidates = [one for one in predictors if one.name in names]
                lags = [one for one in candidates if one.name == row["predictor"]]
                given = gained_on(target, row["family"], candidates) if lags else None
                if given and (gain := cross_validate(candidates, given, resampling, np.nan)):
                    yield row | asdict(gain) | slope(lags, given, np.nan) | {"corpus": self.name}


def _evidence(corpora: Iterable[tuple[_Corpus, Predictors]]) -> Evidence:
    tables, errors = zip(*(one.effects(predictors) for one, predictors in corpora), strict=True)
    return Evidence(pd.concat(tables, ignore_index=True), dependence(errors))


def _ceilings(result: Result) -> pd.Series:
    """Where halves of the readers do not agree at all, the times are noise: their ceiling is 0."""
    rows = result.ceilings.dropna(subset="partial_split_half").set_index("target")
    return rows["partial_ceiling"].fillna(0)


def _surprisal(inputs: Inputs) -> Predictors:
    """Take it whether horsa computed it or the corpus came with it."""
    has_numbers = POSITIVE_CONTROL in inputs.items.table.select_dtypes("number")
    return inputs.columns([POSITIVE_CONTROL] * has_numbers)
