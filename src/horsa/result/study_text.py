"""study.toml: the study that repeats a result, with every setting and model revision fixed."""

from collections.abc import Iterable
from pathlib import Path

import tomli_w

from horsa.features.options import NONE
from horsa.options import FROM_PYTHON
from horsa.result.manifest import Manifest
from horsa.result.observations import EXCLUDED
from horsa.result.storage import table_path

STUDY_VERSION = 2


def study_text(provenance: Manifest, sentence_columns: Iterable[str] = ()) -> str:
    settings = {name: value for name, value in provenance.settings.items() if value is not None}
    # A model that was loaded in Python has no name. Given again, it is the default source again.
    if settings.pop("surprisal", None) != FROM_PYTHON:
        surprisal = provenance.features.get("surprisal")
        settings["surprisal"] = (surprisal and surprisal.pinned) or NONE
    study = {
        "format_version": STUDY_VERSION,
        "corpus": provenance.corpus.source or FROM_PYTHON,
        **settings,
        "models": {
            label: {"spec": model.pinned, **model.settings} if model.settings else model.pinned
            for label, model in provenance.models.items()
        },
    }
    if added := _added_columns(provenance, sentence_columns):
        file = table_path(Path(), "sentences").as_posix()
        study["added_columns"] = {"file": file, "names": added}
    return "# Repeat this study: horsa run study.toml --out DIR\n" + tomli_w.dumps(study)


def _added_columns(provenance: Manifest, columns: Iterable[str]) -> list[str]:
    """Return the columns of a result's sentences that neither a file nor horsa gave."""
    explained = {
        *provenance.corpus.sentence_columns,
        *provenance.covariates.columns,
        *(name for name, feature in provenance.features.items() if not feature.supplied),
        EXCLUDED,
    }
    return [name for name in columns if name not in explained]
