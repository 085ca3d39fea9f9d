"""A study of several corpora: check them all, run each alone, and pool their results."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from horsa.encoders.checked import ModelProvenance
from horsa.errors import InputError, wording
from horsa.report.text import file_stems
from horsa.result.comparison import COMPARISON
from horsa.result.folder import MEMBERS, kind_in
from horsa.runtime.work import Progress, silent
from horsa.settings import RUN
from horsa.study.compare import pool_results
from horsa.study.keywords import takes_settings
from horsa.study.models import describe_models
from horsa.study.poolable import Design, check_poolable
from horsa.study.reported import check_out
from horsa.study.results import Comparison, Result
from horsa.study.run import CheckedStudy, check_study, finish_study, measures_of
from horsa.study.study_file import (
    Corpora,
    Study,
    check_members,
    is_study_file,
    resolve,
    resolve_study,
)


@takes_settings(RUN)
def run_corpora(
    corpora: Mapping[str, Any] | str | os.PathLike[str],
    models: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    join_times: bool | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Run the analysis on each of several corpora, and pool the results.

    Parameters
    ----------
    corpora : mapping of str to corpus, or path
        By name, whatever `run` takes as a corpus; or a study file with [corpora.NAME] tables.
    models : mapping of str to model
        As for `run`.
    out : path, optional
        A folder for the comparison. Each result is saved in corpora/ there as soon as it is done.
    join_times : bool, optional
        Pool self-paced times with total fixation times. By default only if the study file says so.
    progress : callable, optional
    **options
        As for `run`. They apply to every corpus.

    Returns
    -------
    Comparison
        Its `results` has each corpus's own.

    Raises
    ------
    InputError
        For anything wrong with any corpus, before the long work wherever it can be known.
    """
    if not isinstance(models, Mapping | None):
        raise InputError('Give the models by label: models={"B": "google-bert/bert-base-uncased"}.')
    given = Study(corpora, models or {}, options, out)
    if isinstance(corpora, Mapping) or not is_study_file(corpora):
        check_members(corpora, False)
        assert isinstance(corpora, Mapping)
        each = {name: resolve_study(replace(given, corpus=one)) for name, one in corpora.items()}
        study = Corpora(each, out)
    elif isinstance(stored := resolve(given), Corpora):
        study = stored
    else:
        raise InputError(f"{corpora} has one corpus and no [corpora.NAME]. Give it to horsa.run.")
    if join_times is not None:
        study = replace(study, join_times=join_times)
    return run_each_and_pool(study, progress or silent)


def run_each_and_pool(study: Corpora, progress: Progress) -> Comparison:
    check_members(study.studies, study.join_times)
    out, folders = None if study.out is None else Path(study.out).expanduser(), {}
    if out is not None:
        folders = {name: out / MEMBERS / stem for name, stem in file_stems(study.studies).items()}
        for own in study.studies.values():
            check_out(out, own, COMPARISON)

    checked = {}
    for name, own in study.studies.items():
        with _speaking_of(name, progress) as own_progress:
            checked[name] = check_study(replace(own, out=folders.get(name)), own_progress)
    check_poolable({n: _design(one) for n, one in checked.items()}, join_times=study.join_times)

    results: dict[str, Result] = {}
    failures: list[str] = []
    for name in study.studies:
        try:
            with _speaking_of(name, progress) as own_progress:
                results[name] = finish_study(checked.pop(name), own_progress)
        except InputError as error:
            failures.append(str(error))
        except MemoryError:
            failures.append(f"{name}: The machine ran out of memory. Try --sample K.")
    if failures:
        raise InputError("\n".join([*failures, _what_is_left(results, folders, out)]))

    comparison = pool_results(results, folders, join_times=study.join_times)
    if out is not None:
        comparison.save(out)
    return comparison


@contextmanager
def _speaking_of(name: str, progress: Progress) -> Iterator[Progress]:
    """Put a corpus's name before its errors, notices and stages."""
    reword = wording.get() or str
    token = wording.set(lambda message: f"{name}: {reword(message)}")
    try:
        yield lambda stage, done, total: progress(f"{name}: {stage}", done, total)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    finally:
        wording.reset(token)


def _design(checked: CheckedStudy) -> Design:
    analysis = checked.second_order
    models = describe_models(checked.models, checked.study.models)
    surprisal = checked.settings.features.surprisal
    return Design(
        observations=checked.observations,
        settings=checked.settings,
        context=analysis.items.context,
        measures=measures_of(checked),
        models={label: ModelProvenance(**model) for label, model in models.items()},
        layers=analysis.layers,
        pairs=analysis.pairs,
        surprisal=surprisal and surprisal.partition("@")[0],
        strict_first_pass=bool(checked.corpus.provenance["strict_first_pass"]),
    )


def _what_is_left(done: Mapping[str, Result], folders: Mapping[str, Path], out: Path | None) -> str:
    lines = ["Nothing was pooled. A new run goes on from the finished steps."]
    if out is not None and done:
        saved = shlex.join(str(folders[name]) for name in done)
        lines.append(f"These results are saved: {saved}.")
        if len(done) > 1:
            lines.append("`horsa compare` can pool them alone.")
        if kind_in(out):
            lines.append(f"The comparison in {out} is still the earlier one.")
    return " ".join(lines)
