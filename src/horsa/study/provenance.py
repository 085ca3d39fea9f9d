"""What a result records of how it came about."""

import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from horsa.corpus.model import Corpus
from horsa.encoders.source import Source
from horsa.study.given import locate

_SOFTWARE = ("numpy", "scipy", "pandas", "numba", "torch", "transformers", "spacy", "wordfreq")


def stamp() -> dict[str, Any]:
    """Return the time and the versions at hand."""
    software = {"python": platform.python_version()}
    for package in _SOFTWARE:
        try:
            software[package] = version(package)
        except PackageNotFoundError:
            continue
    return {
        "horsa_version": version("horsa"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "software": software,
    }


def describe_corpus(corpus: Corpus) -> dict[str, Any]:
    return {"name": corpus.name, "language": corpus.language, **corpus.provenance}


def describe_models(sources: Sequence[Source], specs: Mapping[str, Any]) -> dict[str, Any]:
    return {
        source.label: {
            **source.provenance,
            "given": locate(specs[source.label], Path.cwd()),
            "layers": list(source.layers),
            "distance": source.distance,
        }
        for source in sources
    }


def with_notices(manifest: Mapping[str, Any], of_analysis: Sequence[str]) -> dict[str, Any]:
    """Put this analysis's notices in place of the last one's, after those that still hold."""
    outdated = manifest.get("analysis_notices", [])
    kept = [notice for notice in manifest["notices"] if notice not in outdated]
    current = [*manifest["covariates"].get("notices", []), *of_analysis]
    new = [notice for notice in dict.fromkeys(current) if notice not in kept]
    return {**manifest, "notices": kept + new, "analysis_notices": new}
