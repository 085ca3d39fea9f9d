"""Pooling finished results."""

import os
import tomllib
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from horsa.corpus.variables import Variable
from horsa.errors import InputError, collect_notices, notify
from horsa.inference.options import AnalysisOptions
from horsa.inference.synthesis import Evidence, synthesize
from horsa.keywords import takes_settings
from horsa.result.comparison.comparison import Comparison
from horsa.result.comparison.design import JOINED, Design, check_poolable
from horsa.result.comparison.gathering import gather
from horsa.result.comparison.manifest import FORMAT_VERSION, ComparisonManifest, Member
from horsa.result.folder import COMPARISON, check_destination
from horsa.result.result import Result, load
from horsa.result.stamp import stamp
from horsa.result.study_text import study_text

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
            f"{wrong[0]} is a {type(results[wrong[0]]).__name__}. Give a Result, or its folder."
        )
    comparison = pool_results(found, folders, join_times=join_times, equivalence=equivalence)
    if out is not None:
        comparison.save(out)
    return comparison


def check_members(members: object, join_times: object) -> None:
    if not isinstance(members, Mapping) or not all(isinstance(n, str) and n for n in members):
        raise InputError('Give the corpora by name, as in {"zuco": ..., "ucl": ...}.')
    if len(members) < 2:
        raise InputError(f"A comparison needs two or more corpora, but there is {len(members)}.")
    if not isinstance(join_times, bool):
        raise InputError(f"join_times must be true or false, but it is {join_times!r}.")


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
        evidence, baselines = gather(results, designs, join_times=join_times)
    tables = synthesize(evidence, equivalence, baselines)
    used = tables["effects"][["corpus", "measure", "target"]].drop_duplicates().to_numpy()
    about = {name: result.provenance for name, result in results.items()}
    unit = next(iter(results.values())).unit
    manifest = ComparisonManifest(
        kind="comparison",
        format_version=FORMAT_VERSION,
        **stamp(),
        unit=unit,
        corpora={name: _member(result, folders.get(name)) for name, result in results.items()},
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


def _member(result: Result, folder: Folder | None) -> Member:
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
        settings=about.settings,
        study=tomllib.loads(study_text(about, result.sentences.columns)),
    )
