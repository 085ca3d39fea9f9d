"""How long work is run: where, through the cache or not, and who hears of it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self

from horsa.errors import InputError
from horsa.options import Options, option
from horsa.runtime.cache import Arrays, Cache
from horsa.runtime.threads import network_threads

#: Called with the name of a stage, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""


#: Computes one piece. It must be picklable, since a cluster sends it once to each worker.
Job = Callable[[Any], Arrays]

#: Runs a job on numbered pieces, and yields each number with its arrays, in any order.
Runner = Callable[[Job, Mapping[int, Any]], Iterator[tuple[int, Arrays]]]

#: Calls a function once in each process that runs jobs, and returns the answers.
Ask = Callable[[Callable[[], Any]], list[Any]]


def ask_here(question: Callable[[], Any]) -> list[Any]:
    return [question()]


def run_here(job: Job, pieces: Mapping[int, Any]) -> Iterator[tuple[int, Arrays]]:
    """Run the pieces one after another in this thread."""
    for number, piece in pieces.items():
        yield number, job(piece)


@dataclass(frozen=True, kw_only=True)
class MachineOptions(Options):
    """Where the work is done. These change no result, beyond a network's rounding."""

    threads: int | None = option(None, "Threads to use. Default: all.", metavar="N", minimum=1)
    scheduler: str | None = option(
        None, "A Dask scheduler, whose workers encode and compare.", metavar="ADDRESS"
    )
    cache: bool = option(True, "Keep finished work on disk, to reuse it and to resume.")

    def runs_here(self, client: Any) -> bool:
        """`client` is the Dask client that was given in place of an address, if any."""
        return client is None and self.scheduler is None


@dataclass(frozen=True, kw_only=True)
class Work:
    """What every stage is handed to do its long work with."""

    runner: Runner = run_here
    ask: Ask = ask_here
    cache: bool = True
    threads: int | None = None
    progress: Progress = silent
    #: The name under which progress is told.
    stage: str = ""
    seconds: dict[str, float] = field(default_factory=dict)

    def named(self, stage: str) -> Self:
        return replace(self, stage=stage)

    def here(self) -> Self:
        """Keep the work in this process, for a job that cannot travel or is too small to."""
        return replace(self, runner=run_here, ask=ask_here)

    def run(
        self, job: Job, pieces: Sequence[Any], keys: Sequence[str], section: str
    ) -> Iterator[tuple[int, Arrays]]:
        """Yield every piece's index and arrays, running only those that the cache lacks."""
        cache, missing, done = Cache(section) if self.cache else None, {}, 0
        self.progress(self.stage, done, len(pieces))
        for number, piece in enumerate(pieces):
            stored = cache.get(keys[number]) if cache else None
            if stored is None:
                missing[number] = piece
                continue
            done += 1
            self.progress(self.stage, done, len(pieces))
            yield number, stored
        for number, arrays in self.runner(job, missing) if missing else ():
            if cache:
                cache.put(keys[number], arrays)
            done += 1
            self.progress(self.stage, done, len(pieces))
            yield number, arrays

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.perf_counter() - start, 2)


def split_client(options: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """Return settings that can be stored, and the Dask client if one was given as `scheduler`."""
    rest = dict(options)
    return rest, None if isinstance(rest.get("scheduler"), str | None) else rest.pop("scheduler")


@contextmanager
def open_work(options: MachineOptions, client: Any, progress: Progress) -> Iterator[Work]:
    """`client` is a Dask client, or None for the scheduler in `options`, if there is one."""
    scheduler = options.scheduler if client is None else client
    work = Work(cache=options.cache, threads=options.threads, progress=progress)
    if scheduler is None:
        with network_threads(options.threads):
            yield work
        return
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: `pip install distributed`.")
    from horsa.runtime.cluster import open_cluster

    with open_cluster(scheduler) as (runner, ask), network_threads(options.threads):
        yield replace(work, runner=runner, ask=ask)
