"""A result on disk: Parquet tables and a JSON manifest, neither of which can run code."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.errors import InputError
from horsa.files.cache import file_checksum
from horsa.result.folder import MANIFEST, finish_swap, read_manifest, replacing_result
from horsa.result.record import TABLES, Record

#: Raise this when a stored table or the manifest changes, and teach `read_record` the old form.
FORMAT_VERSION = 1


def write_record(record: Record, folder: Path, write_views: Callable[[Path], None]) -> None:
    """Store a record, and whatever `write_views` adds, in place of the folder's earlier result."""
    with replacing_result(folder) as draft:
        (draft / "tables").mkdir()
        for name in TABLES:
            getattr(record, name).to_parquet(_table_path(draft, name), compression="zstd")
        write_views(draft)
        files = (path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
        manifest = {
            **record.manifest,
            "format_version": FORMAT_VERSION,
            "tables": {name: file_checksum(_table_path(draft, name)) for name in TABLES},
            "files": sorted(path.as_posix() for path in files),
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    """Return the fields of the `Record` that a folder holds."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give the --out folder of `horsa run`.")
    finish_swap(folder)
    manifest = read_manifest(folder)
    if manifest is None or not isinstance(manifest.get("tables"), dict):
        state = "is damaged, or is not horsa's" if (folder / MANIFEST).exists() else "is missing"
        raise InputError(
            f"{folder / MANIFEST} {state}, so the folder holds no result. "
            "Give the --out folder of `horsa run`."
        )
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest.get('format_version')!r}, from horsa "
            f"{manifest['horsa_version']}; this horsa reads version {FORMAT_VERSION}. Upgrade it."
        )
    checksums = manifest.pop("tables")
    manifest.pop("files", None)
    tables = {name: _read_table(_table_path(folder, name), checksums.get(name)) for name in TABLES}
    return {"manifest": manifest, **tables}


def _table_path(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"


def _read_table(path: Path, checksum: str | None) -> pd.DataFrame:
    remedy = "Restore it from a copy, or repeat the study with `horsa run` on its study.toml."
    try:
        if file_checksum(path) != checksum:
            raise InputError(f"{path} has changed since the result was saved. {remedy}")
        return pd.read_parquet(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. {remedy}") from error
