"""The statistics of a study, for a first run and for every reanalysis alike."""

import time
from typing import Any

from horsa.errors import collect_notices
from horsa.features.feature import FeatureProvenance
from horsa.inference.analysis import analyze
from horsa.result.observations import OBSERVED, Observations
from horsa.result.record import Tables
from horsa.result.run import Excluded, Manifest, RunProvenance, inference_inputs
from horsa.runtime.work import Progress
from horsa.settings import Settings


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
        "derived": list(observations.derived),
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
