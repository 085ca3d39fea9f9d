"""Pooling finished results."""

import os
from collections.abc import Mapping
from pathlib import Path

from horsa.data.variables import LENGTH, Variable
from horsa.errors import InputError, collect_notices, notify, some_of
from horsa.inference.checks.baselines import POSITIVE_CONTROL
from horsa.inference.options import AnalysisOptions
from horsa.inference.synthesis import synthesize
from horsa.result.comparison.comparison import Comparison
from horsa.result.comparison.design import JOINED, Design, check_poolable
from horsa.result.comparison.gathering import gather_effects
from horsa.result.comparison.manifest import FORMAT_VERSION, ComparisonManifest, Member
from horsa.result.folder import COMPARISON, check_destination
from horsa.result.result import Result, load
from horsa.result.stamp import stamp
from horsa.study.keywords import takes_settings
from horsa.study.study_file import check_members

Folder = str | os.PathLike[str]

_JOINED = Variable(role="measure", label="total or self-paced time", unit="ms", duration=True)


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
        sharing_texts = check_poolable(designs, join_times=join_times)
        _report_unequal_surprisal(results)
        tables = synthesize(gather_effects(results, designs, join_times=join_times), equivalence)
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
        length_is_controlled=all(
            LENGTH[unit] in (measure, *about[corpus].analysis.controls[measure])
            # A length that does not vary needs no control.
            or results[corpus].items[LENGTH[unit]].nunique() < 2
            for corpus, measure, _ in used
        ),
        sharing_texts=sharing_texts,
        notices=notices,
    )
    return Comparison(manifest=manifest.model_dump(), results=dict(results), **tables)


def _report_unequal_surprisal(results: Mapping[str, Result]) -> None:
    """Default controls may vary, but this one changes the question."""
    controlled = [
        name
        for name, result in results.items()
        for about in [result.provenance.analysis]
        if any(POSITIVE_CONTROL in about.controls[target] for target in about.targets)
    ]
    if 0 < len(controlled) < len(results):
        notify(
            f"Surprisal is a control only in {some_of(controlled)}, so the pooled effect is not "
            "one beyond surprisal. Give every study the same --surprisal."
        )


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
    )
