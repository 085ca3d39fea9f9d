"""What a caller gives, made fit to store: absolute paths, and stand-ins for Python objects."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.encoders.options import is_built_in
from horsa.features.options import NONE
from horsa.options import FROM_PYTHON
from horsa.settings.groups import PATH_SETTINGS


def absolute(path: str | os.PathLike[str], folder: Path) -> str:
    return os.path.normpath(folder / os.path.expanduser(path))  # noqa: PTH111 (never raises)


def locate(spec: Any, folder: Path) -> str:
    """Make a spec absolute if it names something in `folder`. A name stays as it is."""
    if not isinstance(spec, str | os.PathLike):
        return FROM_PYTHON
    if is_built_in(spec):
        return str(spec)
    text = os.fspath(spec)
    file = text.rpartition(":")[0] or text  # arrays.npz:key
    exists = any(os.path.exists(absolute(name, folder)) for name in (text, file))  # noqa: PTH110
    return absolute(text, folder) if exists and text else text


def with_absolute_paths(options: Mapping[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Resolve the settings that are paths, from `folder` or else the working directory."""
    folder, resolved = folder or Path.cwd(), dict(options)
    for name, value in options.items():
        if isinstance(value, str | os.PathLike) and value != FROM_PYTHON:
            if name in PATH_SETTINGS:
                resolved[name] = absolute(value, folder)
            elif name == "surprisal" and value != NONE:
                resolved[name] = locate(value, folder)
    return resolved


def split_covariates(options: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """Return settings that can be stored, and the covariates' path or DataFrame, if any."""
    covariates = options.get("covariates")
    if isinstance(covariates, pd.DataFrame):
        return {**options, "covariates": FROM_PYTHON}, covariates
    return dict(options), covariates
