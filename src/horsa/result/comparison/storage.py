"""A comparison on disk. Like a result, it is Parquet tables and a JSON manifest."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from horsa.errors import InputError
from horsa.inference.synthesis import COLUMNS
from horsa.result.comparison.manifest import FORMAT_VERSION, ComparisonManifest, StoredComparison
from horsa.result.folder import (
    COMPARISON,
    MANIFEST,
    holding_result,
    kind_in,
    read_manifest,
    replacing_result,
)
from horsa.result.storage import read_table, table_path, write_tables
from horsa.result.tables import Tables

_REMEDY = "Restore it from a copy, or make it again with `horsa compare`."


def write_comparison(
    manifest: Mapping[str, Any],
    tables: Tables,
    folder: Path,
    write_views: Callable[[ComparisonManifest, Path], None],
) -> None:
    """Store a comparison in place of the folder's earlier one. Its results are not touched."""
    home = Path(os.path.realpath(folder))

    def portable(path: Path) -> str:
        return path.relative_to(home).as_posix() if path.is_relative_to(home) else str(path)

    manifest = _with_folders(manifest, portable)
    about = ComparisonManifest.model_validate(manifest)
    with replacing_result(folder, COMPARISON) as draft:
        write_views(about, draft)
        write_tables(manifest, tables, draft)


def read_comparison(folder: Path) -> tuple[dict[str, Any], Tables]:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give the --out folder of `horsa compare`.")
    with holding_result(folder):
        if kind_in(folder) != COMPARISON:
            raise InputError(
                f"{folder} holds no comparison. Give the --out folder of `horsa compare`."
            )
        manifest = read_manifest(folder) or {}
        checksums = _checked(manifest, folder).tables
        tables = {
            name: read_table(table_path(folder, name), checksums.get(name, ""), _REMEDY)
            for name in COLUMNS
        }
    del manifest["tables"], manifest["files"]
    for name in tables["effects"]["corpus"].unique():
        if name not in manifest["corpora"]:
            raise _damaged(folder, f"corpora.{name}")
    for name in tables["effects"]["target"].unique():
        if name not in manifest["targets"]:
            raise _damaged(folder, f"targets.{name}")
    return _with_folders(manifest, lambda path: os.path.realpath(folder / path)), tables


def _checked(manifest: dict[str, Any], folder: Path) -> StoredComparison:
    if manifest.get("format_version") not in (FORMAT_VERSION, None):
        raise InputError(
            f"{folder} has format version {manifest['format_version']!r}, from horsa "
            f"{manifest['horsa_version']}; this horsa reads {FORMAT_VERSION}. Upgrade it."
        )
    try:
        return StoredComparison.model_validate(manifest)
    except ValidationError as error:
        raise _damaged(folder, ".".join(map(str, error.errors()[0]["loc"]))) from error


def _damaged(folder: Path, key: str) -> InputError:
    return InputError(f"{folder / MANIFEST} is damaged: {key} is missing or wrong. {_REMEDY}")


def _with_folders(manifest: Mapping[str, Any], change: Callable[[Path], str]) -> dict[str, Any]:
    corpora = {
        name: member | {"folder": member["folder"] and change(Path(member["folder"]))}
        for name, member in manifest["corpora"].items()
    }
    return {**manifest, "corpora": corpora}
