"""Where a study's long work runs, whether it is kept, and who hears of it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from horsa.errors import InputError
from horsa.files.jobs import Runner, run_here
from horsa.progress import Progress
from horsa.study.settings import MachineOptions


@dataclass(frozen=True)
class Workplace:
    runner: Runner
    cache: bool
    threads: int | None
    progress: Progress
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def for_encoders(self) -> dict[str, Any]:
        return {"cache": self.cache, "runner": self.runner, "progress": self.progress}

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.perf_counter() - start, 2)


@contextmanager
def open_workplace(options: MachineOptions, client: Any, progress: Progress) -> Iterator[Workplace]:
    """`client` is a Dask client, or None for the scheduler in `options`, if there is one."""
    scheduler = options.scheduler if client is None else client
    if scheduler is None:
        with _torch_threads(options.threads):
            yield Workplace(run_here, options.cache, options.threads, progress)
        return
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: `pip install distributed`.")
    from horsa.study.cluster import cluster_runner

    with cluster_runner(scheduler) as runner:
        yield Workplace(runner, options.cache, options.threads, progress)


@contextmanager
def _torch_threads(threads: int | None) -> Iterator[None]:
    torch = sys.modules.get("torch")  # checking a model that needs it has imported it
    if torch is None or threads is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
