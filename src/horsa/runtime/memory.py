"""How much memory and disk there is, and arrays that go to disk when they are large."""

import math
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

from horsa.runtime.cache import CACHE_REMEDY, Cache, cache_root, writing_to


def available_memory() -> int:
    """Return the free bytes, within the limit of a container or batch job if there is one."""
    limits = [psutil.virtual_memory().available]
    try:
        group = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
    except (OSError, IndexError):
        return limits[0]
    for folder in (Path(group), *Path(group).parents):
        file = Path("/sys/fs/cgroup", folder, "memory.max")
        if file.exists() and (limit := file.read_text().strip()).isdigit():
            limits.append(int(limit))
    return min(limits)


def free_cache_space() -> int:
    """Return the free bytes on the cache's disk."""
    root = cache_root()
    with writing_to(root, f"{CACHE_REMEDY} --no-cache does without it."):
        root.mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(root).free


#: A model's vectors stay in memory up to this many bytes, over all its layers.
MEMORY_BYTES = 2**29

_COPY_BYTES = 2**25
_SHELF_BYTES = 2**24


def allocate(shape: tuple[int, ...], dtype: DTypeLike, *, layers: int = 1) -> NDArray[Any]:
    """Return an array to fill, mapped from disk if `layers` of its size would be large."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size * layers <= MEMORY_BYTES:
        return np.empty(shape, dtype)
    folder = Cache("scratch").folder
    with writing_to(folder, CACHE_REMEDY):
        folder.mkdir(parents=True, exist_ok=True)
        # The file has no name, so it goes with the array even if the process is killed.
        with tempfile.TemporaryFile(dir=folder) as file:
            # A full disk must fail here: a write to a mapped hole would end in SIGBUS.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                for start in range(0, size, _COPY_BYTES):
                    file.write(bytes(min(_COPY_BYTES, size - start)))
                file.flush()
            return np.memmap(file, dtype=dtype, mode="r+", shape=shape)


def row_blocks(shape: tuple[int, ...]) -> list[slice]:
    """Cut an array's rows into runs that are small enough to copy."""
    step = max(1, _COPY_BYTES // (8 * max(1, math.prod(shape[1:]))))
    return [slice(start, start + step) for start in range(0, shape[0], step)]


class Shelf:
    """Arrays that wait in one nameless file, and are read back one at a time."""

    def __init__(self, file: IO[bytes], folder: Path | None) -> None:
        self._file, self._folder = file, folder
        self._lock = threading.Lock()

    def put(self, array: NDArray[Any]) -> Callable[[], NDArray[Any]]:
        """Store an array, and return a function that gives it back."""
        remedy = CACHE_REMEDY if self._folder else "Make room, or set TMPDIR to another folder."
        with self._lock, writing_to(self._folder or "a temporary file", remedy):
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
            start = self._file.seek(0, os.SEEK_END)
            np.save(self._file, array, allow_pickle=False)
            self._file.flush()
        return partial(self._get, start)

    def _get(self, start: int) -> NDArray[Any]:
        with self._lock:
            self._file.seek(start)
            return np.load(self._file, allow_pickle=False)


@contextmanager
def open_shelf(*, in_cache: bool) -> Iterator[Shelf]:
    """Yield a shelf on the cache's disk, or among temporary files. A small one stays in memory."""
    folder = Cache("scratch").folder if in_cache else None
    place = str(folder) if folder else None
    file = tempfile.SpooledTemporaryFile(_SHELF_BYTES, dir=place)  # noqa: SIM115
    try:
        yield Shelf(file, folder)
    finally:
        with suppress(OSError):  # a full disk fails once more, and `put` has said so
            file.close()
