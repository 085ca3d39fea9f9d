"""A result on disk: Parquet tables and a JSON manifest, neither of which can run code."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.errors import InputError
from horsa.result import migration
from horsa.result.folder import (
    COMPARISON,
    MANIFEST,
    holding_result,
    kind_in,
    read_manifest,
    replacing_result,
)
from horsa.result.manifest import FORMAT_VERSION, REMEDY, check_manifest, check_settings, damaged
from horsa.result.observations import EXCLUDED
from horsa.result.tables import TABLES, Tables
from horsa.runtime.cache import file_checksum


def write_result(
    manifest: Mapping[str, Any], tables: Tables, folder: Path, write_views: Callable[[Path], None]
) -> None:
    """Store a result, and whatever `write_views` adds, in place of the folder's earlier one."""
    with replacing_result(folder) as draft:
        write_views(draft)
        stored = {**manifest, "format_version": FORMAT_VERSION}
        write_tables(stored, {name: tables[name] for name in TABLES}, draft)


def write_tables(manifest: Mapping[str, Any], tables: Tables, draft: Path) -> None:
    """Finish a draft with its tables, and a manifest that lists them and all its other files."""
    (draft / "tables").mkdir()
    for name, table in tables.items():
        table.to_parquet(table_path(draft, name), compression="zstd")
    files = (path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
    stored = {
        **manifest,
        "tables": {name: file_checksum(table_path(draft, name)) for name in tables},
        "files": sorted(path.as_posix() for path in files),
    }
    (draft / MANIFEST).write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def read_result(folder: Path) -> tuple[dict[str, Any], Tables]:
    """Return the manifest and the tables that a folder holds, in today's form."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give the --out folder of `horsa run`.")
    path = folder / MANIFEST
    with holding_result(folder):
        manifest = _stored_manifest(folder)
        version = manifest.get("format_version", FORMAT_VERSION)
        manifest = migration.upgrade_manifest(manifest, path)
        checked = check_manifest(manifest, path)
        check_settings(checked.settings, path)
        names = [name for name in TABLES if name not in migration.later_tables(version)]
        if lacking := [name for name in names if name not in checked.tables]:
            raise damaged(path, f"tables.{lacking[0]}")
        tables = {
            name: read_table(table_path(folder, name), checked.tables[name]) for name in names
        }
    if lacking := [label for label in tables["layers"]["model"] if label not in checked.models]:
        raise damaged(path, f"models.{lacking[0]}")
    del manifest["tables"], manifest["files"]
    manifest, tables = migration.upgrade_tables(manifest, tables)
    items = tables["words" if checked.items.unit == "word" else "sentences"]
    if lacking := [name for name in items if name not in (*manifest["variables"], EXCLUDED)]:
        raise damaged(path, f"variables.{lacking[0]}")
    return manifest, tables


def _stored_manifest(folder: Path) -> dict[str, Any]:
    if kind_in(folder) == COMPARISON:
        raise InputError(
            f"{folder} holds a comparison of several results. Give the folder of one result, or "
            "open the comparison with horsa.Comparison.load."
        )
    manifest = read_manifest(folder)
    if manifest is None or not manifest.keys() & {"horsa_version", "tables"}:
        state = "is damaged, or is not horsa's" if (folder / MANIFEST).exists() else "is missing"
        raise InputError(
            f"{folder / MANIFEST} {state}, so the folder holds no result. "
            "Give the --out folder of `horsa run`."
        )
    if manifest.get("format_version") not in (*range(1, FORMAT_VERSION + 1), None):
        raise InputError(
            f"{folder} has format version {manifest['format_version']!r}, from horsa "
            f"{manifest.get('horsa_version')}; this horsa reads 1 to {FORMAT_VERSION}. "
            "Upgrade it."
        )
    return manifest


def table_path(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"


def read_table(path: Path, checksum: str, remedy: str = REMEDY) -> pd.DataFrame:
    try:
        if file_checksum(path) != checksum:
            raise InputError(f"{path} has changed since the result was saved. {remedy}")
        return pd.read_parquet(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. {remedy}") from error
