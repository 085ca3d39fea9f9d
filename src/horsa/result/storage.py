"""A record on disk: Parquet tables and a JSON manifest, neither of which can run code."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import ValidationError

from horsa.errors import InputError
from horsa.options import Lacking, Recorded
from horsa.result import migration
from horsa.result.folder import MANIFEST, holding_result, kind_in, read_manifest, replacing_result
from horsa.result.record import Record, no_rows
from horsa.runtime.cache import file_checksum

Kind = TypeVar("Kind", bound=Record)


class _Contents(Recorded):
    """What a stored manifest adds: the folder's files, and each table's checksum."""

    tables: dict[str, str]
    #: A table without rows has no file, and only its columns' types are kept.
    empty_tables: dict[str, dict[str, str]] = {}
    files: list[str]


class _Damaged(Exception):
    """The message is a key of the manifest, and its fault."""


def table_path(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"


def store(record: Record, folder: Path, write_views: Callable[[Path], None]) -> None:
    """Store a record, and whatever `write_views` adds, in place of the folder's earlier one."""
    with replacing_result(folder, record.KIND) as draft:
        write_views(draft)
        checksums, empty = {}, {}
        for name, table in record.tables().items():
            if not len(table):
                empty[name] = {column: str(kind) for column, kind in table.dtypes.items()}
                continue
            (path := table_path(draft, name)).parent.mkdir(exist_ok=True)
            table.to_parquet(path, compression="zstd")
            checksums[name] = file_checksum(path)
        files = (path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
        contents = _Contents(tables=checksums, empty_tables=empty, files=sorted(files))
        stored = {**record.manifest, "format_version": record.FORMAT_VERSION, **dict(contents)}
        (draft / MANIFEST).write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def restore(kind: type[Kind], folder: Path) -> Kind:
    """Return the record that a folder holds, in today's form."""
    where = f"Give the --out folder of `horsa {kind.COMMAND}`."
    remedy = "Restore it from a copy, or repeat the study from its study.toml."
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. {where}")
    try:
        with holding_result(folder):
            manifest = migration.upgrade_manifest(_stored_manifest(kind, folder, where))
            contents = _checked(_Contents, manifest)
            manifest = {k: v for k, v in manifest.items() if k not in _Contents.model_fields}
            _checked(kind.MANIFEST, manifest)
            names = (name for name in kind.declared() if not migration.lacks(manifest, name))
            tables = {name: _read_table(folder, name, contents, remedy) for name in names}
        record = migration.upgrade(kind(manifest=manifest, **tables), _refuse_faults)
    except _Damaged as fault:
        raise InputError(f"{folder / MANIFEST} is damaged: {fault}. {remedy}") from fault
    return record


def _refuse_faults(record: Record) -> None:
    if fault := next(record.faults(), None):
        raise _Damaged(fault)


def _stored_manifest(kind: type[Record], folder: Path, where: str) -> dict[str, Any]:
    if (held := kind_in(folder)) not in (kind.KIND, None):
        raise InputError(f"{folder} holds a {held}, and no {kind.KIND}. {where}")
    manifest = read_manifest(folder)
    if manifest is None or not manifest.keys() & {"horsa_version", "tables"}:
        state = "is damaged, or is not horsa's" if (folder / MANIFEST).exists() else "is missing"
        raise InputError(
            f"{folder / MANIFEST} {state}, so the folder holds no {kind.KIND}. {where}"
        )
    if manifest.get("format_version") not in (*range(1, kind.FORMAT_VERSION + 1), None):
        raise InputError(
            f"{folder} has format version {manifest['format_version']!r}, from horsa "
            f"{manifest.get('horsa_version')}; this horsa reads 1 to {kind.FORMAT_VERSION}. "
            "Upgrade it."
        )
    return manifest


def _checked(model: type[Any], manifest: dict[str, Any]) -> Any:
    """Return a manifest as typed values, or refuse it by its first faulty key."""
    try:
        return model.model_validate(manifest)
    except ValidationError as error:
        first = error.errors()[0]
        key, fault = [str(name) for name in first["loc"]], "is missing"
        if isinstance(cause := first.get("ctx", {}).get("error"), Lacking):
            key.append(str(cause))
        elif first["type"] != "missing":
            fault = "is null" if first["input"] is None else f"cannot be {first['input']!r:.60}"
        raise _Damaged(f"{'.'.join(key)} {fault}") from error


def _read_table(folder: Path, name: str, contents: _Contents, remedy: str) -> pd.DataFrame:
    if name in contents.empty_tables:
        try:
            return no_rows(contents.empty_tables[name])
        except (TypeError, ValueError) as error:
            raise _Damaged(f"empty_tables.{name} has an unknown type") from error
    if name not in contents.tables:
        raise _Damaged(f"tables.{name} is missing")
    path = table_path(folder, name)
    try:
        if file_checksum(path) != contents.tables[name]:
            raise InputError(f"{path} has changed since it was saved. {remedy}")
        return pd.read_parquet(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. {remedy}") from error
