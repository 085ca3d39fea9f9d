"""A comparison on disk. Like a result, it is Parquet tables and a JSON manifest."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from horsa.errors import InputError, notify
from horsa.result.comparison import migration
from horsa.result.comparison.manifest import (
    FORMAT_VERSION,
    ComparisonManifest,
    Member,
    StoredComparison,
)
from horsa.result.folder import (
    COMPARISON,
    MANIFEST,
    holding_result,
    kind_in,
    read_manifest,
    replacing_result,
)
from horsa.result.storage import read_table, table_path, write_tables
from horsa.result.study_text import STUDY_VERSION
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
        if all(member.folder for member in about.corpora.values()):
            (draft / "study.toml").write_text(_study_text(about), encoding="utf-8")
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
        version = _version(manifest, folder)
        if version != FORMAT_VERSION:
            manifest = migration.upgrade_manifest(manifest)
        checksums = _checked(manifest, folder).tables
        tables: Tables = {
            name: read_table(table_path(folder, name), checksums.get(name, ""), _REMEDY)
            for name in migration.stored_tables(version)
        }
    if version != FORMAT_VERSION:
        tables = migration.upgrade_tables(tables)
    del manifest["tables"], manifest["files"]
    for name in tables["effects"]["corpus"].unique():
        if name not in manifest["corpora"]:
            raise _damaged(folder, f"corpora.{name}")
    for name in tables["effects"]["target"].unique():
        if name not in manifest["targets"]:
            raise _damaged(folder, f"targets.{name}")
    manifest = _with_folders(manifest, lambda path: os.path.realpath(folder / path))
    for name, member in manifest["corpora"].items():
        member["replaced"] = _is_replaced(Member.model_validate(member))
        if member["replaced"]:
            notify(f"{member['folder']} no longer holds the result of {name} that was pooled.")
    return manifest, tables


def _is_replaced(member: Member) -> bool:
    """A later run saves each result long before it saves their comparison, if it ever does."""
    if not member.folder or (now := read_manifest(Path(member.folder))) is None:
        return False
    settings = now["settings"] if isinstance(now.get("settings"), dict) else {}
    return now.get("created") != member.created or any(
        settings.get(name, value) != value for name, value in member.settings.items()
    )


def _version(manifest: dict[str, Any], folder: Path) -> int:
    """A lost version is left for `_checked` to name."""
    version = manifest.get("format_version")
    if version not in (*range(1, FORMAT_VERSION + 1), None):
        raise InputError(
            f"{folder} has format version {version!r}, from horsa {manifest['horsa_version']}; "
            f"this horsa reads 1 to {FORMAT_VERSION}. Upgrade it."
        )
    return version or FORMAT_VERSION


def _checked(manifest: dict[str, Any], folder: Path) -> StoredComparison:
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


def _study_text(about: ComparisonManifest) -> str:
    """Spell each study out, since a later run may replace the results and their study files."""
    study = {
        "format_version": STUDY_VERSION,
        "join_times": about.join_times,
        "equivalence": about.equivalence,
        "corpora": {name: _corpus_table(member) for name, member in about.corpora.items()},
    }
    return "# Repeat these studies: horsa run study.toml --out DIR\n" + tomli_w.dumps(study)


def _corpus_table(member: Member) -> dict[str, Any]:
    if member.study is None:
        return {"corpus": f"{member.folder}/study.toml"}
    common = ("format_version", "equivalence")
    table = {name: value for name, value in member.study.items() if name not in common}
    if added := table.get("added_columns"):
        table["added_columns"] = added | {"file": f"{member.folder}/{added.get('file')}"}
    return table
