"""The one model that this process holds in memory.

A job carries only what is needed to load its model, so it is cheap to send to a worker. The model
is loaded on the first batch that the cache lacks, and stays until another replaces it.
"""

import gc
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.RLock()
_held: dict[Hashable, Any] = {}


@contextmanager
def using(key: Hashable, load: Callable[[], Any]) -> Iterator[Any]:
    """Lend the model to one thread at a time; PyTorch has threads of its own."""
    with _lock:
        if key not in _held:
            release()
            _held[key] = load()
        yield _held[key]


def release() -> None:
    """Give back the memory of the model, if one is held."""
    with _lock:
        if _held:
            _held.clear()
            gc.collect()
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()
