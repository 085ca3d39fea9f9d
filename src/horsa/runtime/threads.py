"""How work shares the processor.

Our own threads run single-threaded matrix products, so that their number changes no bit. A network
has PyTorch's threads, and runs alone.
"""

import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from threadpoolctl import threadpool_limits

from horsa.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")


def thread_count(threads: int | None) -> int:
    """Return `threads`, or the number of cores that this process may use."""
    if threads is None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(usable) if usable else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads is {threads!r}, but it must be a whole number of at least 1.")
    return int(threads)


class _SerialBlas:
    """Holds BLAS to one thread while anyone is inside. The setting belongs to the whole process."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._inside == 0:
                self._limits = threadpool_limits(1, user_api="blas")
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._inside == 0:
                self._limits.restore_original_limits()


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def thread_pool(threads: int | None) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool, and keep BLAS to one thread meanwhile."""
    pool = ThreadPoolExecutor(thread_count(threads))
    with _SERIAL_BLAS:
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)  # an error or Ctrl-C waits only for running items


def in_threads(
    work: Callable[[Item], Value], items: Iterable[Item], threads: int | None
) -> Iterator[Value]:
    """Yield `work(item)` for each item, in order."""
    with thread_pool(threads) as pool:
        yield from pool.map(work, items)


_lock = threading.RLock()
_held: WeakKeyDictionary[Hashable, Any] = WeakKeyDictionary()
_threads: ContextVar[tuple[int | None, Executor | None]] = ContextVar(
    "threads", default=(None, None)
)


@contextmanager
def network_threads(threads: int | None, host: Executor | None = None) -> Iterator[None]:
    """Give the networks that run inside the block this many threads; None leaves it to PyTorch.

    PyTorch keeps a team of threads for each thread that calls it, so many callers need a `host`.
    """
    token = _threads.set((threads, host))
    try:
        yield
    finally:
        _threads.reset(token)


def run_network(job: Hashable, load: Callable[[], Callable[[Any], Value]], inputs: Any) -> Value:
    """Run the job's network for one caller at a time; PyTorch has threads of its own.

    A process holds one network. It is loaded for a job's first batch, and goes when that job does
    or when another replaces it. So what `load` returns must not refer to the job.
    """
    threads, host = _threads.get()

    def call() -> Value:
        with _lock, _torch_threads(threads):
            if job not in _held:
                release_network()
                _held[job] = load()
            return _held[job](inputs)

    return host.submit(call).result() if host else call()


@contextmanager
def _torch_threads(threads: int | None) -> Iterator[None]:
    if threads is None:
        yield
        return
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def release_network() -> None:
    """Give back the memory of the network, if one is held."""
    with _lock:
        if _held:
            _held.clear()
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()
