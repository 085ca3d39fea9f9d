"""Replacing the result in a folder, without ever mixing two results or touching other files.

A new result is written whole into a hidden folder inside its destination, which may be a mount
point or the working directory and so cannot itself be swapped. One rename then marks it as ready.
From there on the swap can be finished by whoever next opens the folder.

Whoever writes or reads a result holds the folder's lock, so runs that share a folder take turns.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from horsa.errors import InputError, some_of
from horsa.runtime.cache import writing_to

MANIFEST = "manifest.json"
#: The kind of a manifest that names none. One kind never replaces another.
RESULT = "result"
#: The folder, inside a comparison's, for the results of a study of several corpora.
MEMBERS = "corpora"
_DRAFT, _READY, _LOCK = ".horsa-draft-", ".horsa-ready", ".horsa-lock"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", _LOCK)
_REMEDY = "Choose another folder with --out."


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Return what a folder's manifest holds, unchecked, or None if it cannot be read."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def kind_in(folder: Path) -> str | None:
    """Name the kind of record that a folder holds, if it holds one."""
    if "horsa_version" not in (manifest := read_manifest(folder) or {}):
        return None
    return str(manifest.get("kind", RESULT))


def is_member(folder: Path) -> bool:
    """Tell whether a result lies in a comparison's folder, or in one that is about to be."""
    parent = folder.absolute().parent
    kind = kind_in(parent.parent) if parent.name == MEMBERS else RESULT
    return kind == "comparison" or (kind is None and _contents(parent.parent) == [MEMBERS])


def own_files(folder: Path) -> list[Path]:
    """Return the files that the result in a folder says it wrote, as far as they lie inside it."""
    manifest = read_manifest(folder) or {}
    if "horsa_version" not in manifest or not isinstance(listed := manifest.get("files"), list):
        return []
    paths = (folder / name for name in listed if isinstance(name, str))
    return [path for path in paths if path.parent.resolve().is_relative_to(folder.resolve())]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            # Safe while it is held: filelock tries again if it has won a file that is gone.
            # Windows refuses, and there filelock removes the file itself.
            with suppress(OSError):
                (folder / _LOCK).unlink()


@contextmanager
def holding_result(folder: Path) -> Iterator[None]:
    """Keep the result in a folder whole and unchanged while the block reads it."""
    with ExitStack() as stack:
        with suppress(OSError):  # a folder that cannot be written can still be read
            stack.enter_context(_locked(folder))
        _finish_swap(folder)
        yield


def check_destination(folder: Path, kind: str = RESULT) -> None:
    """Refuse a folder that cannot be written, or that holds other files and no result."""
    with writing_to(folder, _REMEDY):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, but a result is a folder. {_REMEDY}")
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(prefix=_DRAFT, dir=nearest).close()
        if nearest == folder:
            with _locked(folder):
                _finish_swap(folder)
                _check_contents(folder, kind)


def _check_contents(folder: Path, kind: str) -> None:
    if (held := kind_in(folder)) not in (kind, None):
        raise InputError(f"{folder} holds a {held}, which a {kind} may not replace. {_REMEDY}")
    others = _contents(folder)
    if kind != RESULT and _holds_only_results(folder / MEMBERS):
        others.remove(MEMBERS)
    if others and not held:
        raise InputError(
            f"{folder} holds other files ({some_of(others, 3)}) and no horsa {kind}, so it is left "
            "alone. Choose a new or empty folder with --out."
        )


def _contents(folder: Path) -> list[str]:
    names = sorted(path.name for path in folder.iterdir())
    return [name for name in names if name not in _LITTER and not name.startswith(_DRAFT)]


def _holds_only_results(folder: Path) -> bool:
    """A study of several corpora saves each result long before it can save their comparison."""
    return folder.is_dir() and all(
        path.is_dir() and (kind_in(path) or (path / _READY).is_dir() or not _contents(path))
        for path in (folder / name for name in _contents(folder))
    )


@contextmanager
def replacing_result(folder: Path, kind: str = RESULT) -> Iterator[Path]:
    """Yield an empty draft, which replaces the result in `folder` if the block ends well."""
    check_destination(folder, kind)
    with writing_to(folder, f"Any earlier result there is unchanged. {_REMEDY}"):
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            _finish_swap(folder)  # of a run that was killed while this one waited
            for abandoned in folder.glob(f"{_DRAFT}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=folder))
            try:
                yield draft
                _check_room(draft, folder)
                draft.rename(folder / _READY)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            try:
                _finish_swap(folder)
            except KeyboardInterrupt:
                _finish_swap(folder)
                raise


def _check_room(draft: Path, folder: Path) -> None:
    replaced = {*own_files(folder), folder / MANIFEST}
    for path in draft.rglob("*"):
        target = folder / path.relative_to(draft)
        fits = target.is_dir() if path.is_dir() else target in replaced and not target.is_dir()
        if target.exists() and not fits:
            raise InputError(
                f"{target} is not part of the earlier result, and is in the new one's way. "
                "Move it, or choose another folder with --out."
            )


def _finish_swap(folder: Path) -> None:
    """Move a ready result into place. Every step can be repeated; the manifests go last."""
    ready = folder / _READY
    if not ready.is_dir():
        return
    remedy = f"The new result is safe in {ready}. Close its old files and run `horsa report` on it."
    with writing_to(folder, remedy):
        if (ready / MANIFEST).exists():
            for path in own_files(folder):
                path.unlink(missing_ok=True)
            (folder / MANIFEST).unlink(missing_ok=True)
            files = [path for path in ready.rglob("*") if path.is_file()]
            for path in sorted(files, key=lambda path: path == ready / MANIFEST):
                target = folder / path.relative_to(ready)
                target.parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)
        with suppress(FileNotFoundError):
            shutil.rmtree(ready)
