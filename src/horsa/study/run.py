"""A whole study: first everything that can be checked, then the long work."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.corpus.corpus import Corpus
from horsa.corpus.loading import as_corpus
from horsa.corpus.options import ReadOptions
from horsa.encoders.checked import CheckedModel
from horsa.encoders.options import WORD_READOUTS
from horsa.errors import InputError, collect_notices
from horsa.features.feature import FeatureColumn, FeatureProvenance
from horsa.features.options import NONE, SURPRISAL, FeatureOptions
from horsa.features.plan import FeaturePlan, make_plan
from horsa.inference.options import AGREEMENT
from horsa.io.table import Hints
from horsa.result.observations import Observations
from horsa.result.record import stamp
from horsa.result.run import RunProvenance
from horsa.runtime.work import Progress, open_work, silent, split_client
from horsa.settings import RUN, Settings, split_covariates
from horsa.study.budget import check_budget
from horsa.study.keywords import takes_settings
from horsa.study.models import StudyModels, describe_models
from horsa.study.readouts import Readouts
from horsa.study.reported import check_out
from horsa.study.results import Result
from horsa.study.second_order import LayerAnalysis, layer_table, pair_table
from horsa.study.study_file import Study, resolve_study
from horsa.study.surprisal import Surprisal, choose_surprisal
from horsa.study.third_order import third_order


@takes_settings(RUN)
def run(
    corpus: Corpus | pd.DataFrame | Sequence[str] | str | os.PathLike[str],
    models: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Run the analysis: encode, compare the layers on each sentence, and relate that to reading.

    Parameters
    ----------
    corpus : Corpus, DataFrame, list of str, path or name
        Whatever `read_corpus` takes or returns, or a study file (.toml). For several corpora
        there is `run_corpora`.
    models : mapping of str to model
        By label: a Hugging Face name or folder, an ELMo folder, "tfidf", "reading:MEASURE", a file
        of arrays, an array or DataFrame, rsatoolbox RDMs, a function from a list of sentences to
        an array of layers × sentences × dimensions, a loaded transformers model, an `Encoder`, or
        any of these in a `Model` with settings of its own. None is needed if all `predictors` are
        columns.
    out : path, optional
        A folder to save the result in. It is checked before the long work.
    progress : callable, optional
        Called with a stage's name, the steps done and the steps in all.
    **options
        Any of the settings. `covariates` may be a DataFrame, and `scheduler` a Dask `Client`.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        For anything wrong with the inputs, before the long work wherever it can be known.
    """
    if not isinstance(models, Mapping | None):
        raise InputError('Give the models by label: models={"B": "google-bert/bert-base-uncased"}.')
    return run_study(resolve_study(Study(corpus, models or {}, options, out)), progress or silent)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckedStudy:
    """A study in which everything that can be checked has been, and no long work is done yet."""

    study: Study
    corpus: Corpus
    settings: Settings
    client: Any
    observations: Observations
    features: FeaturePlan
    surprisal: Surprisal | None
    models: Sequence[CheckedModel]
    readouts: Readouts
    second_order: LayerAnalysis
    notices: list[str]


def run_study(study: Study, progress: Progress) -> Result:
    """Run a study that has been resolved, and save it if it has a folder."""
    return finish_study(check_study(study, progress), progress)


def check_study(study: Study, progress: Progress) -> CheckedStudy:
    """Read the corpus and open the models, and refuse whatever would fail later."""
    if study.out is not None:
        check_out(Path(study.out).expanduser(), study)
    options, covariates = split_covariates(study.options)
    options, client = split_client(options)
    corpus, settings = _read(study, options)
    hints, here = Hints.of(corpus.provenance), settings.machine.runs_here(client)

    with collect_notices() as notices:
        items = corpus.items(settings.items.unit, context=settings.items.context)
        observations = Observations.of(corpus, items)
        if not items.has_text:
            settings = replace(settings, features=FeatureOptions(features=(NONE,)))
        if settings.features.surprisal_model:
            observations = observations.without_surprisal(corpus.measures)
    observations = observations.with_covariates(covariates, hints).with_exclusions(settings)

    with collect_notices(notices):
        progress("Checking the models", 0, 1)
        observations = observations.with_targets(settings.analysis.targets)
        wanted = _of_models(settings.analysis.predictors, study.models, observations.items.columns)
        given = StudyModels(study.models, corpus, items, settings, here, wanted)
        surprisal = choose_surprisal(given, observations.item_table(corpus.measures, {}))
        source = surprisal.spec if surprisal else None
        chosen = settings.features.including(settings.analysis.predictors, observations.items)
        settings = replace(settings, features=replace(chosen, surprisal=source))
        features = make_plan(items, list(observations.items), settings.features, hints)
        to_come = (*features.to_come, *_to_read(surprisal))
        observations.check(settings, corpus.measures, to_come, wanted)

        models, compares = given.open_all(), AGREEMENT in wanted
        names = [name for name in wanted if name != AGREEMENT]
        if SURPRISAL in names and not any(model.ask for model in models):
            names.remove(SURPRISAL)  # the control is tested instead
            observations.check(settings, corpus.measures, to_come, names)
        readouts = Readouts.ask(
            items, models, names, settings.baseline_runs, with_agreement=compares
        )
        layers = layer_table(compared := models if compares else [])
        pairs = pair_table(layers, settings.geometry.pairs)
        second_order = LayerAnalysis(items, compared, layers, pairs, settings)
        _check_budget(second_order, models, surprisal, here=here)
        progress("Checking the models", 1, 1)
    return CheckedStudy(
        study=study,
        corpus=corpus,
        settings=settings,
        client=client,
        observations=observations,
        features=features,
        surprisal=surprisal,
        models=models,
        readouts=readouts,
        second_order=second_order,
        notices=notices,
    )


def _of_models(
    predictors: Sequence[str], models: Mapping[str, Any], columns: Collection[str]
) -> list[str]:
    """Return the predictors that come from models. The others are columns of the items."""
    readouts = [name for name in predictors if name in (AGREEMENT, *WORD_READOUTS)]
    if not models:
        return [name for name in readouts if name == AGREEMENT or name not in (SURPRISAL, *columns)]
    if both := [
        name for name in readouts if name in columns and name not in (SURPRISAL, AGREEMENT)
    ]:
        raise InputError(
            f"--predictor names {both[0]}, which is both a column and a readout of the models. "
            "Rename the column."
        )
    return readouts


def finish_study(checked: CheckedStudy, progress: Progress) -> Result:
    """Describe the items, compare the layers on each, relate the two to reading, and save it."""
    settings = checked.settings
    with (
        collect_notices(checked.notices),
        open_work(settings.machine, checked.client, progress) as work,
    ):
        features = checked.features.compute(work)
        # A feature may have been left out.
        so_far = _observed(checked, features)
        readouts, asked = checked.readouts, checked.readouts.columns
        so_far.check(
            settings, checked.corpus.measures, _to_read(checked.surprisal), set(asked["readout"])
        )
        predictors = checked.second_order.tables(work) | {
            "readouts": readouts.table(work),
            "readout_columns": asked,
            "baseline_readouts": readouts.baseline_table(work),
        }
        if checked.surprisal:
            features[SURPRISAL] = checked.surprisal.column(readouts, work)

    observations, run = _observed(checked, features), _provenance(checked, features, work.seconds)
    stored = settings.stored()
    manifest, tables = third_order(observations, predictors, run, settings, stored, progress)
    result = Result(manifest=manifest, **tables)
    if checked.study.out is not None:
        progress("Writing the report", 0, 1)
        result.save(checked.study.out)
        progress("Writing the report", 1, 1)
    return result


def _observed(checked: CheckedStudy, features: Mapping[str, FeatureColumn]) -> Observations:
    return checked.observations.with_features({name: f.values for name, f in features.items()})


def _to_read(surprisal: Surprisal | None) -> tuple[str, ...]:
    return (SURPRISAL,) if surprisal else ()


def _check_budget(
    study: LayerAnalysis, models: Sequence[CheckedModel], surprisal: Surprisal | None, *, here: bool
) -> None:
    weights = [model.weight_bytes for model in models]
    weights += [surprisal.readout.weight_bytes] if surprisal else []
    check_budget(
        len(study.items),
        study.layers,
        len(study.pairs),
        sum(sum(model.widths) for model in study.sources if model.baselines),
        study.settings,
        by_model=study.by_model,
        weight_bytes=max(weights, default=0) if here else 0,
    )


def measures_of(checked: CheckedStudy) -> list[str]:
    table, supplied = checked.second_order.items.table, checked.features.supplied
    return [name for name in checked.corpus.measures if name in table and name not in supplied]


def _provenance(
    checked: CheckedStudy, features: Mapping[str, FeatureColumn], timings: Mapping[str, float]
) -> RunProvenance:
    corpus, second_order = checked.corpus, checked.second_order
    supplied = {name: FeatureProvenance(supplied=True) for name in checked.features.supplied}
    return RunProvenance.model_validate(
        {
            "format_version": Result.FORMAT_VERSION,
            **stamp(),
            "corpus": {"name": corpus.name, "language": corpus.language, **corpus.provenance},
            "items": {"unit": second_order.items.unit, "context": second_order.items.context},
            "models": describe_models(checked.models, checked.study.models),
            "readouts": checked.readouts.provenance,
            "measures": measures_of(checked),
            "features": supplied | {name: one.provenance for name, one in features.items()},
            "geometry": second_order.summary(),
            "notices": list(dict.fromkeys([*corpus.provenance["notices"], *checked.notices])),
            "analysis_notices": [],
            "timings": timings,
        }
    )


def _read(study: Study, options: Mapping[str, Any]) -> tuple[Corpus, Settings]:
    settings, _, reading = RUN.read(options)
    corpus = as_corpus(study.corpus, reading)
    if study.added_columns:
        corpus = study.added_columns.add_to(corpus)
    return corpus, replace(settings, reading=ReadOptions(**corpus.provenance["options"]))
