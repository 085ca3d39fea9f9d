"""The statistics of a study, for a first run and for every reanalysis alike."""

import time
from typing import Any

from horsa.errors import InputError, collect_notices, some_of
from horsa.features.feature import FeatureProvenance
from horsa.inference.analysis import analyze
from horsa.inference.inputs import Inputs
from horsa.result.manifest import Excluded, Manifest, RunProvenance
from horsa.result.observations import Observations
from horsa.result.tables import OBSERVED, RIVALS, Tables
from horsa.runtime.work import Progress
from horsa.settings import Settings


def inference_inputs(
    observations: Observations, tables: Tables, run: RunProvenance, settings: Settings
) -> Inputs:
    """Gather what the statistics start from. `tables` holds those of the second order."""
    if lost := [name for name in run.features if name not in observations.items]:
        raise InputError(f"The earlier covariates gave {some_of(lost)}, so the new ones must too.")
    features = {name: dict(feature) for name, feature in run.features.items()}
    return Inputs(
        items=observations.item_table(run.measures, features),
        readings=observations.item_readings(),
        layers=tables["layers"],
        pairs=tables["pairs"],
        agreement=tables["agreement"],
        rivals={kind: tables[name] for kind, name in RIVALS.items()},
        baseline_agreement=tables["baseline_agreement"],
        reference_folds=tables["reference_folds"],
        seeing_ahead=[
            label
            for label, model in run.models.items()
            if model.causal is False and observations.unit == "word"
        ],
        circular=[label for label, model in run.models.items() if model.circular],
        excluded_sentences=settings.selection.exclude_sentences,
        spillover=settings.analysis.spillover,
    )


def third_order(
    observations: Observations,
    tables: Tables,
    run: RunProvenance,
    settings: Settings,
    stored_settings: dict[str, Any],
    progress: Progress,
) -> tuple[dict[str, Any], Tables]:
    """Return a result's manifest and all its tables, given those of the second order."""
    start, selection = time.perf_counter(), settings.selection
    supplied = dict.fromkeys(observations.guards, FeatureProvenance(supplied=True))
    run = run.model_copy(update={"features": run.features | supplied | run.features})
    with collect_notices() as notices:
        inputs = inference_inputs(observations, tables, run, settings)
        threads = settings.machine.threads
        found = analyze(inputs, settings.analysis, progress=progress, threads=threads)
    lasting = [notice for notice in run.notices if notice not in run.analysis_notices]
    own = [
        n for n in dict.fromkeys([*observations.covariates.notices, *notices]) if n not in lasting
    ]
    latest = {
        "notices": lasting + own,
        "analysis_notices": own,
        "timings": run.timings | {"statistics": round(time.perf_counter() - start, 2)},
        "settings": stored_settings,
        "covariates": observations.covariates,
        "excluded": Excluded(
            readers=list(selection.exclude_readers), sentences=list(selection.exclude_sentences)
        ),
        "analysis": found.provenance,
        "variables": dict(inputs.sample.items.variables),
    }
    kept = {name: value for name, value in run if name in run.model_fields_set}
    manifest = Manifest.model_validate(kept | latest).model_dump(exclude_unset=True)
    observed = {name: getattr(observations, name) for name in OBSERVED}
    return manifest, {**tables, **observed, **found.tables}
