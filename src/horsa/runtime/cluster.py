"""Running jobs on the workers of a Dask cluster."""

import asyncio
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from horsa.errors import InputError, notify
from horsa.runtime.cache import Arrays
from horsa.runtime.threads import network_threads, thread_count
from horsa.runtime.work import Ask, Job, Runner

_CONNECT_SECONDS = 10
_NETWORK_THREAD = ThreadPoolExecutor(1, "horsa-network")


@dataclass(eq=False, repr=False)
class _JobHolder(WorkerPlugin):
    """Carries a job, with its vectors, to each worker once, also to those that join or restart."""

    job: Job


def _run_piece(holder: str, piece: Any) -> Arrays:
    worker = get_worker()
    # A nanny sets OMP_NUM_THREADS=1, since tasks usually run side by side. A network runs alone.
    with network_threads(min(worker.state.nthreads, thread_count(None)), _NETWORK_THREAD):
        return worker.plugins[holder].job(piece)


async def _answer(question: Callable[[], Any]) -> Any:
    return await asyncio.to_thread(question)  # a slow import must not stop the worker's heartbeat


def _ask(client: Client, question: Callable[[], Any]) -> list[Any]:
    while not (answers := client.run(_answer, question)):
        client.wait_for_workers(1)
    return list(answers.values())


@contextmanager
def open_cluster(scheduler: Any) -> Iterator[tuple[Runner, Ask]]:
    """Reach the workers of a scheduler's address, or of a `Client`, which is left open."""
    if isinstance(scheduler, Client):
        yield _checked_runner(scheduler), partial(_ask, scheduler)
        return
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. Start one with `dask "
            "scheduler`, and give its address as tcp://HOST:PORT."
        ) from error
    with client:
        yield _checked_runner(client), partial(_ask, client)


def _checked_runner(client: Client) -> Runner:
    own = version("horsa")
    try:
        # The scheduler unpacks the holder too.
        versions = {"the scheduler": client.run_on_scheduler(version, "horsa")}
        versions |= client.run(version, "horsa")
    except ImportError as error:
        raise InputError(
            "horsa must be installed on the Dask scheduler and its workers."
        ) from error
    for machine, theirs in versions.items():
        if theirs != own:
            raise InputError(f"{machine} has horsa {theirs}, but this is {own}. Install the same.")
    if len(versions) == 1:
        notify("The Dask scheduler has no workers yet; the study waits for them.")
    return partial(_run, client)


def _run(client: Client, job: Job, pieces: Mapping[int, Any]) -> Iterator[tuple[int, Arrays]]:
    holder = f"horsa-{uuid.uuid4().hex}"
    numbers: dict[Any, int] = {}
    try:
        with suppress(ConnectionError):  # a worker died on receipt; its successor gets the holder
            client.register_plugin(_JobHolder(job), name=holder)
        waiting, running = iter(pieces.items()), as_completed(loop=client.loop)

        def submit_more() -> None:
            # A piece may carry vectors, so the scheduler gets only enough to keep all busy.
            room = 2 * max(sum(client.nthreads().values()), 1) - len(numbers)
            for number, piece in islice(waiting, max(room, 0)):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    future = client.submit(_run_piece, holder, piece, key=(holder, number))
                numbers[future] = number
                running.add(future)

        submit_more()
        for future in running:
            number, arrays = numbers.pop(future), future.result()
            future.release()
            submit_more()
            yield number, arrays
    except KilledWorker as error:
        raise InputError(
            "Dask's workers died again and again on one piece of work, probably for lack of "
            "memory. Give each more, or fewer threads, and run the same command to go on."
        ) from error
    finally:
        with suppress(Exception):  # the cluster may be gone, and its error says more than this one
            client.cancel(list(numbers))
            client.unregister_worker_plugin(holder)
