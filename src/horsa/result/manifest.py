"""What a manifest must hold. Keys that are not named here are kept as they are."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from horsa.corpus.corpus import CorpusProvenance
from horsa.data.variables import Variable
from horsa.encoders.checked import ModelProvenance
from horsa.errors import InputError
from horsa.features.feature import FeatureProvenance
from horsa.inference.provenance import AnalysisProvenance, Count
from horsa.options import Lacking, Recorded
from horsa.settings import Settings

#: Raise this when a stored table or the manifest changes, and add to `migration`.
FORMAT_VERSION = 3
REMEDY = "Restore it from a copy, or repeat the study with `horsa run` on its study.toml."


class ItemsProvenance(Recorded):
    unit: Literal["sentence", "word"]
    context: Literal["none", "passage"]


class Geometry(Recorded):
    comparison: str
    rsm_comparison: str
    rsm_sentences: Count
    sample: Count | None


class Excluded(Recorded):
    readers: list[str]
    sentences: list[str]


class Covariates(Recorded):
    """Empty for a study that has none."""

    columns: list[str] = []
    sha256: str | None = None
    notices: list[str] = []

    @model_validator(mode="after")
    def _has_columns(self) -> Self:
        if self.model_fields_set and not self.columns:
            raise Lacking("columns")
        return self


class RunProvenance(Recorded):
    """What is settled once the layers have been compared. A reanalysis keeps it."""

    format_version: int
    horsa_version: str
    created: str
    software: dict[str, str]
    corpus: CorpusProvenance
    items: ItemsProvenance
    models: dict[str, ModelProvenance]
    measures: list[str]
    features: dict[str, FeatureProvenance]
    geometry: Geometry
    notices: list[str]
    #: Those of `notices` that came from the statistics, and that the next analysis replaces.
    analysis_notices: list[str]
    timings: dict[str, float]


class Manifest(RunProvenance):
    """All that a result records of how it came about."""

    settings: dict[str, Any]
    covariates: Covariates
    excluded: Excluded
    analysis: AnalysisProvenance
    variables: dict[str, Variable]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        surprisal = self.features.get("surprisal")
        if self.settings.get("surprisal") and not (surprisal and surprisal.pinned):
            raise Lacking("features.surprisal.revision")
        controls = (name for names in self.analysis.controls.values() for name in names)
        for name in (*self.measures, *self.features, *self.analysis.controls, *controls):
            if name not in self.variables:
                raise Lacking(f"variables.{name}")
        return self


class StoredManifest(Manifest):
    """On disk it also lists the folder's files, and each table's checksum."""

    tables: dict[str, str]
    files: list[str]


def damaged(path: Path, key: str, fault: str = "is missing") -> InputError:
    return InputError(f"{path} is damaged: {key} {fault}. {REMEDY}")


def check_manifest(values: dict[str, Any], path: Path) -> StoredManifest:
    """Return a manifest as typed values, or refuse it by its first faulty key."""
    try:
        return StoredManifest.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = [str(name) for name in first["loc"]]
        if isinstance(cause := first.get("ctx", {}).get("error"), Lacking):
            raise damaged(path, ".".join([*key, str(cause)])) from error
        if first["type"] == "missing":
            raise damaged(path, ".".join(key)) from error
        fault = "is null" if first["input"] is None else f"cannot be {first['input']!r:.60}"
        raise damaged(path, ".".join(key), fault) from error


def check_settings(stored: dict[str, Any], path: Path) -> None:
    """Refuse a lost setting, in whose place a repeat or a reanalysis would take the default."""
    if lacking := [name for name in Settings.of({}).stored() if name not in stored]:
        raise damaged(path, f"settings.{lacking[0]}")
    try:
        Settings.restored(stored)
    except InputError as error:
        raise damaged(path, "settings", f"has a wrong value ({str(error).rstrip('.')})") from error
