"""Finished pieces of work on disk, named by everything that went into them.

An entry is written under a temporary name and then renamed, so runs can share the cache without
locks, and a kill leaves nothing half written. It is an uncompressed .npz, whose CRCs show damage.
"""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from horsa.errors import InputError, notify

PARTIAL_SUFFIX = ".partial"


@contextmanager
def writing_to(place: Path | str, remedy: str = "Choose another place.") -> Iterator[None]:
    """Turn the operating system's refusal to write at `place` into a message for the user."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(
                f"Cannot write to {place}: the disk is full. Free some space. {remedy}"
            ) from error
        raise InputError(f"Cannot write to {place}: {error.strerror or error}. {remedy}") from error


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block ends without an error."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


Arrays = Mapping[str, NDArray[Any]]

#: The only folders that horsa makes in the cache, and so the only ones that it clears.
SECTIONS = ("vectors", "blocks", "corpora", "scratch")

CACHE_REMEDY = "`horsa cache --clear` empties the cache, and HORSA_CACHE moves it."


def cache_root() -> Path:
    """Return the cache's folder: inside HORSA_CACHE, or else in the platform's usual place."""
    if chosen := os.environ.get("HORSA_CACHE"):
        # A folder of our own, since the user's may have a "corpora" that is not ours to clear.
        return Path(chosen).expanduser() / "horsa-cache"
    return platformdirs.user_cache_path("horsa")


def fingerprint(*parts: Any) -> str:
    """Return a hash of arrays and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(json.dumps([part], sort_keys=True).encode())
    return digest.hexdigest()


def file_checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class Cache:
    """One section of the cache."""

    section: str

    @property
    def folder(self) -> Path:
        return cache_root() / self.section

    def get(self, key: str) -> Arrays | None:
        """Return an entry, or None if it is absent or damaged."""
        path = self._path(key)
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
                arrays = dict(stored)
            if arrays.pop("__key__").tolist() != [key, *sorted(arrays)]:
                raise ValueError("not the entry that was stored")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Exception:  # damage surfaces as almost any error of zipfile, zlib or NumPy
            notify(f"A damaged entry in the cache at {self.folder} was computed again.")
            return None
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        """Store an entry."""
        path = self._path(key)
        contents: dict[str, Any] = {"__key__": np.array([key, *sorted(arrays)]), **arrays}
        with writing_to(self.folder, CACHE_REMEDY):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(path) as partial, partial.open("wb") as stream:
                np.savez(stream, **contents)

    def names(self) -> list[str]:
        """Return the key of every entry."""
        return [path.stem for path in self.folder.glob("*/*.npz")]

    def peek(self, key: str, name: str) -> NDArray[Any] | None:
        """Return one array of an entry without reading the rest, or None if that fails."""
        with (
            suppress(Exception),  # as in `get`
            self._path(key).open("rb") as stream,
            np.load(stream, allow_pickle=False) as stored,
        ):
            return stored[name]
        return None

    def discard(self, key: str) -> None:
        """Remove an entry, if it can be."""
        with suppress(OSError):
            self._path(key).unlink()

    def size(self) -> int:
        """Return the bytes in use."""
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def clear(self) -> None:
        """Remove every entry."""
        if self.folder.exists():
            with writing_to(self.folder, "Check its permissions."):
                shutil.rmtree(self.folder)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.npz"
