"""Records of earlier formats, brought up to today's form. Every stored value is kept.

Nothing else knows of these formats. Damage is passed over here, for the checks to name.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL, ItemTable
from horsa.errors import quietly
from horsa.inference.correlation import correlate, explained_by
from horsa.inference.findings import UNTESTED, find, shared_alpha
from horsa.inference.inputs import Inputs
from horsa.inference.options import AGREEMENT
from horsa.inference.ranked import Predictors
from horsa.inference.resampling import Resampling
from horsa.inference.tables import make_table, with_columns
from horsa.inference.targets import Target, make_targets
from horsa.result.comparison import COMPARISON
from horsa.result.folder import RESULT
from horsa.result.record import Record, Tables
from horsa.result.run import RunRecord
from horsa.runtime.threads import thread_pool
from horsa.settings import Settings

Kind = TypeVar("Kind", bound=Record)

#: The tables that each format of each kind added.
_NEW_TABLES = {
    (RESULT, 2): ("findings", "words", "zscored_agreement", "length_free_agreement"),
    (RESULT, 3): ("reference_folds", "readouts", "readout_columns", "baseline_readouts"),
    (COMPARISON, 2): ("baselines", "gains"),
}
#: The settings that format 2 lacks, with the values that give what was done.
_NEWEST_SETTINGS: dict[str, Any] = {
    "separator": None,
    "stimuli": None,
    "accept": [],
    "predictors": [AGREEMENT],
}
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


def _format_of(manifest: Mapping[str, Any]) -> tuple[Any, Any]:
    return manifest.get("kind", RESULT), manifest.get("format_version")


def lacks(manifest: Mapping[str, Any], table: str) -> bool:
    """Tell whether a table is newer than a manifest's format."""
    kind, version = _format_of(manifest)
    return any(table in new for (k, v), new in _NEW_TABLES.items() if k == kind and v > version)


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that its format lacks."""
    match _format_of(manifest):
        case "result", 1:
            return _from_format_2(_from_format_1(manifest))
        case "result", 2:
            return _from_format_2(manifest)
        case "comparison", 1:
            return _from_comparison_1(manifest)
    return manifest


def upgrade(record: Kind, check: Callable[[Record], None]) -> Kind:
    """Add the tables and columns that its format lacks. `check` comes before any computing."""
    manifest, tables = dict(record.manifest), record.tables()
    if is_first := _format_of(manifest) == (RESULT, 1):
        assert isinstance(record, RunRecord)
        about = record.provenance
        features = {name: dict(feature) for name, feature in about.features.items()}
        items = record.observations().item_table(about.measures, features)
        record = replace(record, manifest=(manifest := manifest | {"variables": _described(items)}))
    check(record)
    if manifest["format_version"] == record.FORMAT_VERSION:
        return record
    if is_first:
        assert isinstance(record, RunRecord)
        tables |= _findings_of(record)
    empty = type(record)(manifest={}).tables()
    for name in (name for name in empty if "target" in empty[name]):
        if "model" in tables[name]:  # which is missing for a feature, or is surprisal itself
            model = tables[name]["model"]
            family = model.mask(model.notna() & (model != POSITIVE_CONTROL), AGREEMENT)
            tables[name] = tables[name].assign(family=family)
        tables[name] = with_columns(tables[name], empty[name].dtypes.to_dict())
    return replace(record, manifest=manifest | {"format_version": record.FORMAT_VERSION}, **tables)


def _from_comparison_1(manifest: dict[str, Any]) -> dict[str, Any]:
    for name in _part(manifest, "corpora"):
        _part(manifest["corpora"], name).update(settings={}, study=None)
    length = "" if manifest.get("length_is_controlled") else ", although length was not controlled"
    outdated = (
        f"horsa {manifest.get('horsa_version')} computed this comparison. It took the corpora as "
        f"independent, and marked no link as provisional{length}. `horsa compare` on its results "
        "gives today's numbers."
    )
    return manifest | {"untrainable": [], "outdated": outdated}


def _from_format_2(manifest: dict[str, Any]) -> dict[str, Any]:
    analysis, variables = _part(manifest, "analysis"), _part(manifest, "variables")
    (settings := _part(manifest, "settings")).update(_NEWEST_SETTINGS)
    if settings.get("targets") == []:  # which stood for the default
        settings["targets"] = None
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


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    settings, analysis = _part(manifest, "settings"), _part(manifest, "analysis")
    settings |= _LATER_SETTINGS
    analysis |= {"n_items": analysis.get("n_sentences"), "group": "document"}
    analysis |= {"spillover": 0, "left_out": {}, "sums_per_word": False}
    for label in _part(manifest, "models"):
        model = _part(manifest["models"], label)
        kind = str(model.get("kind"))
        given = str(model.get("given"))
        if kind != "transformer" or model.get("revision"):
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


def _findings_of(record: RunRecord) -> Tables:
    """Work out `findings` and `r2_length`, which follow from the stored agreement and sentences."""
    provenance, inputs, tables = record.provenance, record.inputs(), record.tables()
    options, family = Settings.restored(provenance.settings).analysis, inputs.family()
    with quietly(), thread_pool(1):
        names = [*provenance.analysis.targets, "n_words"]
        # As 0.1.0 tested them: without readers and word types.
        sample = replace(inputs.sample, grouping=replace(inputs.sample.grouping, shares=None))
        *targets, length = make_targets(sample, names, options)
        resampling = Resampling(count=options.resamples, seed=options.seed)
        (tested,) = correlate([family], targets, resampling, shared_alpha(inputs, targets))
        found = find(inputs, targets, {AGREEMENT: tested}, tables["ceilings"], options)
        tables["findings"] = make_table("findings", found)
        tables |= _with_shares_of_length(tables, inputs, family, length)
    _withdraw_what_differs(tables["findings"], tables["correlations"])
    return tables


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
