"""Results of earlier formats, brought up to today's form. Every stored value is kept."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from horsa.data.variables import ItemTable
from horsa.errors import quietly
from horsa.inference.correlation import correlate, explained_by
from horsa.inference.findings import UNTESTED, find, shared_alpha
from horsa.inference.inputs import Inputs
from horsa.inference.ranked import Predictors
from horsa.inference.resampling import Resampling
from horsa.inference.tables import COLUMNS, make_table
from horsa.inference.targets import Target, make_targets
from horsa.result.manifest import FORMAT_VERSION, Manifest, damaged
from horsa.result.observations import Observations
from horsa.result.tables import OBSERVED, Tables, no_rows
from horsa.result.third_order import inference_inputs
from horsa.runtime.threads import thread_pool
from horsa.settings import Settings

#: The tables that each format added.
_NEW_TABLES = {
    2: ("findings", "words", "zscored_agreement", "length_free_agreement"),
    3: ("reference_folds",),
}
#: The settings that format 2 lacks, with the values that give what was done.
_NEWEST_SETTINGS: dict[str, Any] = {"separator": None}
#: The settings that format 1 lacks too.
_LATER_SETTINGS = {
    "start_token": False,
    "unit": "sentence",
    "context": None,
    "word_boundary": None,
    "spillover": None,
    "equivalence": 0.1,
    "odd_readings": "refuse",
    "regions": "keep",
    "frequency_columns": [],
}
_BASELINES = {
    "transformer": ["untrained", "shuffled"],
    "elmo": ["untrained", "shuffled"],
    "function": ["shuffled"],
}
_NOT_VALID = (
    "horsa 0.1.0 did not test these data as today's does; Result.analyze() or `horsa run` on the "
    "study file tests them again"
)
_TESTED = ["p", "ci_low", "ci_high", "bound", "corrected_bound", "detectable"]
_CAUTION = (
    "horsa {} computed these statistics, with other controls, tests and intervals than today's: "
    "its links can be false, and the intervals of its correlations and gains are 95% ones that do "
    "not allow for picking the best. Result.analyze() gives today's statistics, and `horsa run` on "
    "the study file adds today's guards."
)
_UNDIVIDED_SUMS = (
    " The controlled values of summed measures still hold sentence length, and are not valid."
)


def later_tables(version: int) -> list[str]:
    return [name for added, names in _NEW_TABLES.items() if added > version for name in names]


def upgrade_manifest(manifest: dict[str, Any], path: Path) -> dict[str, Any]:
    """Add the keys that its format lacks. Damage is passed over, for `check_manifest` to name."""
    if manifest.get("format_version") == 1:
        manifest = _from_format_1(manifest, path)
    return _from_format_2(manifest) if manifest.get("format_version") in (1, 2) else manifest


def _from_format_2(manifest: dict[str, Any]) -> dict[str, Any]:
    analysis, variables = _part(manifest, "analysis"), _part(manifest, "variables")
    _part(manifest, "settings").update(_NEWEST_SETTINGS)
    sums = [
        name
        for name, controls in _part(analysis, "controls").items()
        if _part(variables, name).get("form") == "sum" and "n_words" in str(controls)
    ]
    were_divided = analysis.pop("sums_per_word", True)
    computed = _part(manifest, "reanalysed") or manifest
    analysis["divided"] = sums if were_divided else []
    analysis["caution"] = _CAUTION.format(computed.get("horsa_version"))
    analysis["caution"] += _UNDIVIDED_SUMS * bool(sums and not were_divided)
    for label in _part(manifest, "models"):
        if (model := _part(manifest["models"], label)).get("kind") == "elmo":
            model["causal"] = False
    return manifest


def _from_format_1(manifest: dict[str, Any], path: Path) -> dict[str, Any]:
    settings, analysis = _part(manifest, "settings"), _part(manifest, "analysis")
    settings |= _LATER_SETTINGS
    analysis |= {"n_items": analysis.get("n_sentences"), "group": "document"}
    analysis |= {"spillover": 0, "left_out": {}, "sums_per_word": False}
    for label in _part(manifest, "models"):
        model = _part(manifest["models"], label)
        kind = str(model.get("kind"))
        if kind == "transformer" and not model.get("revision"):
            raise damaged(path, f"models.{label}.revision")
        given = str(model.get("given"))
        model["pinned"] = _pinned(given, model["revision"]) if kind == "transformer" else given
        model |= {"circular": kind == "reading", "baselines": _BASELINES.get(kind, [])}
        model["context"] = "none" if kind in _BASELINES else None
        if kind == "reading" and model.get("distance") == "precomputed":
            model["compared_by"] = "Euclidean distance over the readers that two sentences share"
    features = _part(manifest, "features")
    if revision := _part(features, "surprisal").get("revision"):
        features["surprisal"]["pinned"] = _pinned(str(settings.get("surprisal")), revision)
    if (yngve := _part(features, "yngve")).get("method"):
        yngve["summary"] = settings.get("yngve")
    # These stand in until the table of sentences is read.
    named = pd.DataFrame(columns=list(dict.fromkeys(_named_columns(manifest))))
    variables = _described(ItemTable.describe("sentence", named))
    return manifest | {"items": {"unit": "sentence", "context": "none"}, "variables": variables}


def _described(items: ItemTable) -> dict[str, Any]:
    return {name: one.model_dump(exclude_unset=True) for name, one in items.variables.items()}


def _part(table: dict[str, Any], key: str) -> dict[str, Any]:
    return part if isinstance(part := table.get(key), dict) else {}


def _named_columns(manifest: dict[str, Any]) -> Iterator[str]:
    controls = _part(_part(manifest, "analysis"), "controls")
    for names in (manifest.get("measures"), manifest.get("features"), controls, *controls.values()):
        yield from map(str, names if isinstance(names, list | dict) else ())


def _pinned(spec: str, revision: str) -> str:
    """Add the commit to a name on the hub. A folder is as it is."""
    return spec if Path(spec).is_absolute() else f"{spec.partition('@')[0]}@{revision}"


def upgrade_tables(
    manifest: dict[str, Any], stored: Tables
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Add the tables and columns that its format lacks."""
    version = manifest["format_version"]
    tables = {**stored, **{name: no_rows() for name in later_tables(version)}}
    if version == 1:
        manifest, tables = _with_findings(manifest, tables)
    if version < FORMAT_VERSION:
        tables |= {name: make_table(name, tables[name]) for name in COLUMNS}
    return manifest | {"format_version": FORMAT_VERSION}, tables


def _with_findings(
    manifest: dict[str, Any], tables: dict[str, pd.DataFrame]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Add `findings` and `r2_length`, which follow from the stored agreement and sentences."""
    provenance = Manifest.model_validate(manifest)
    settings = Settings.restored(provenance.settings)
    observed = {name: tables[name] for name in OBSERVED}
    observations = Observations(unit="sentence", covariates=provenance.covariates, **observed)
    inputs = inference_inputs(observations, tables, provenance, settings)
    options, family = settings.analysis, inputs.family()
    with quietly(), thread_pool(1):
        names = [*provenance.analysis.targets, inputs.items.length]
        # As 0.1.0 tested them: without readers and word types.
        sample = replace(inputs.sample, grouping=replace(inputs.sample.grouping, shares=None))
        *targets, length = make_targets(sample, names, options)
        resampling = Resampling(count=options.resamples, seed=options.seed)
        (tested,) = correlate([family], targets, resampling, shared_alpha(inputs, targets))
        found = find(inputs, targets, tested, tables["ceilings"], options)
        tables["findings"] = make_table("findings", found)
        tables |= _with_shares_of_length(tables, inputs, family, length)
    _withdraw_what_differs(tables["findings"], tables["correlations"])
    return manifest | {"variables": _described(inputs.items)}, tables


def _with_shares_of_length(
    tables: Tables, inputs: Inputs, family: Predictors, length: Target
) -> Tables:
    def shares(predictors: Predictors) -> dict[str, float]:
        return dict(
            zip((p.name for p in predictors), explained_by(predictors, length), strict=True)
        )

    correlations, rivals = tables["correlations"], tables["rivals"]
    by_kind = {kind: shares(inputs.predictors(table)) for kind, table in inputs.rivals.items()}
    of_rivals = [by_kind[row.kind].get(row.predictor) for row in rivals.itertuples()]
    return {
        "correlations": correlations.assign(
            r2_length=correlations["predictor"].map(shares(family))
        ),
        "rivals": rivals.assign(r2_length=of_rivals),
    }


def _withdraw_what_differs(findings: pd.DataFrame, correlations: pd.DataFrame) -> None:
    """Mark as untested what the stored tests do not bear out, as for sums and copied texts."""
    stored = findings[["predictor", "target"]].merge(correlations, how="left")
    same = np.isclose(findings["partial_rho"], stored["partial_rho"], rtol=0, atol=1e-3)
    same &= np.isclose(findings["p"], stored["partial_p_maxstat"], rtol=0, atol=0.01)
    same &= (findings["p"] < findings["alpha"]) == (stored["partial_p_maxstat"] < findings["alpha"])
    withdrawn = ~same & (findings["status"] != UNTESTED)
    findings.loc[withdrawn, ["status", "reason", "signs_differ"]] = UNTESTED, _NOT_VALID, False
    findings.loc[withdrawn, _TESTED] = np.nan
