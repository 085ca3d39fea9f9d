"""One forward pass of a network, for all the readouts that were asked of it.

Each readout has its own windows, batches and entries in the cache. Two share a batch only where
both would read the very same tokens together, so each gets the bits that it would get alone.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from horsa.encoders.batches import Batch, OutputCache, Placed, plan_batches, stack
from horsa.encoders.devices import (
    BATCHING,
    TOKENS,
    BatchRunner,
    Piece,
    Site,
    enter_site,
    settle_site,
)
from horsa.encoders.readouts import READOUTS, VECTORS, Forward, ReadoutSettings
from horsa.encoders.windows import Window
from horsa.runtime.cache import Arrays
from horsa.runtime.memory import allocate
from horsa.runtime.threads import release_network, run_network
from horsa.runtime.work import Work


class Network(NamedTuple):
    #: From a batch's tokens.
    forward: Callable[..., Forward]
    #: Whether it can be given windows of different lengths together.
    pads: bool


#: Loads a network for some readouts. It holds no weights, so it is cheap to send to a worker.
Loader = Callable[[Site, Mapping[str, ReadoutSettings]], Network]


@dataclass(frozen=True, eq=False)
class ForwardJob:
    """From one batch to the arrays of its readouts, each named READOUT/ARRAY."""

    load: Loader
    site: Site
    readouts: Mapping[str, ReadoutSettings]

    def __call__(self, piece: Piece) -> Arrays:
        return run_network(self, self._load, piece)

    def _load(self) -> BatchRunner:
        device, readouts = enter_site(self.site), self.readouts
        network = self.load(self.site, readouts)

        def read(piece: Mapping[str, Any]) -> Arrays:
            forward = network.forward(*piece[TOKENS])
            found: dict[str, NDArray[Any]] = {}
            for name in (name for name in readouts if name in piece):
                arrays = READOUTS[name].read(forward, readouts[name], *piece[name])
                found |= {f"{name}/{key}": array for key, array in arrays.items()}
            return found

        return BatchRunner(read, device, pads=network.pads)


@dataclass(frozen=True, kw_only=True, eq=False)
class Question:
    """A readout that is wanted of a network, with the windows that it needs."""

    readout: str
    settings: ReadoutSettings
    windows: Sequence[Window]
    n_rows: int
    #: The arrays to keep, if not all; and other settings that would have given those too.
    arrays: Sequence[str] = ()
    also_under: Sequence[ReadoutSettings] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Pass:
    """Readouts are asked for first. Taking any of them then runs the pass for them all."""

    load: Loader
    #: What tells this network from others in the cache. None for one in the user's memory, which
    #: stays in this process and out of the cache: no key could cover its hooks and patches.
    key: Any
    device: str
    batch_factor: int = 1
    _waiting: dict[str, Question] = field(default_factory=dict, init=False)
    _ready: dict[str, Arrays] = field(default_factory=dict, init=False)

    def ask(self, question: Question) -> Callable[[Work], Arrays]:
        """Return a function that takes the answer. The pass holds it only until then."""
        self._waiting[question.readout] = question
        return partial(self._take, question)

    def ask_vectors(
        self, windows: Sequence[Window], n_items: int, layers: tuple[int, ...], depth: int
    ) -> Callable[[Work], list[NDArray[np.float32]]]:
        """Return a function that takes each layer's items × dimensions."""
        names, usual = list(map(str, layers)), tuple(range(1, depth + 1))
        question = Question(
            readout=VECTORS,
            settings=ReadoutSettings(layers=layers),
            windows=windows,
            n_rows=n_items,
            arrays=names,
            # An earlier run of the whole model has left these layers too.
            also_under=[ReadoutSettings(layers=usual)] if set(layers) < set(usual) else [],
        )
        take = self.ask(question)
        return lambda work: list(map(take(work).__getitem__, names))

    def _take(self, question: Question, work: Work) -> Arrays:
        if question.readout not in self._ready:
            self._waiting[question.readout] = question
            self._run(work if self.key is not None else replace(work.here(), cache=False))
        return self._ready.pop(question.readout)

    def _run(self, work: Work) -> None:
        site = settle_site(self.device, work)
        batching = BATCHING[site.kind]
        answers, missing, planned = {}, {}, 0
        for name, question in self._waiting.items():
            tokens = self.batch_factor * batching.tokens
            batches = plan_batches(question.windows, tokens, padded=batching.padded)
            caches = [
                OutputCache.of([self.key, name, astuple(settings)], site)
                for settings in (question.settings, *question.also_under)
            ]
            answers[name] = _Answer(question, caches if work.cache else [])
            missing[name] = answers[name].recall(batches)
            planned = max(planned, len(batches))
        shared = _share(missing)
        settings = {name: self._waiting[name].settings for name in missing if missing[name]}
        pieces = {number: _piece(batches) for number, batches in enumerate(shared)}

        total = max(planned, len(pieces))
        work.progress(work.stage, 0, total)
        if done := total - len(pieces):
            work.progress(work.stage, done, total)
        try:
            job = ForwardJob(self.load, site, settings)
            for number, outputs in work.runner(job, pieces) if pieces else ():
                for name, batch in shared[number].items():
                    answers[name].keep(batch, outputs)
                done += 1
                work.progress(work.stage, done, total)
        finally:
            release_network()
        self._ready.update({name: answer.finish() for name, answer in answers.items()})
        self._waiting.clear()


def _share(missing: Mapping[str, Sequence[Batch]]) -> list[dict[str, Batch]]:
    """Group the readouts' batches by their tokens, with at most one of each readout in a group."""
    groups: dict[tuple[bytes, ...], list[dict[str, Batch]]] = defaultdict(list)
    for name, batches in missing.items():
        for batch in batches:
            alike = groups[tuple(a.tobytes() for one in batch for a in one.windows[0].tokens)]
            if not alike or name in alike[-1]:
                alike.append({})
            next(group for group in alike if name not in group)[name] = batch
    return [group for alike in groups.values() for group in alike]


def _piece(batches: Mapping[str, Batch]) -> Piece:
    piece = {}
    for name, batch in batches.items():
        piece[TOKENS], piece[name] = stack(batch)
    return piece


class _Answer:
    """A readout's arrays, filled in as its windows' outputs come, in any order."""

    def __init__(self, question: Question, caches: Sequence[OutputCache]) -> None:
        self._question, self._caches = question, caches
        rows = np.concatenate([window.rows for window in question.windows])
        self._whole = np.bincount(rows, minlength=question.n_rows) == 1
        self._numbers = {window: number for number, window in enumerate(question.windows)}
        self._arrays: dict[str, NDArray[np.float32]] = {}
        #: By window and array, the rows that lie in several windows.
        self._parts: dict[tuple[int, str], tuple[NDArray[np.intp], NDArray[np.float32]]] = {}

    def recall(self, batches: Sequence[Batch]) -> Sequence[Batch]:
        """Take all that the cache has, and return what is left of each batch."""
        for cache in self._caches:
            found = set()
            for placed, outputs in cache.read(batches):
                self._place(placed, outputs)
                found |= {one.key for one, _ in placed}
            rests = ([one for one in batch if one.key not in found] for batch in batches)
            batches = [rest for rest in rests if rest]
        return batches

    def keep(self, batch: Batch, outputs: Arrays) -> None:
        """Take this readout's share of a job's outputs, and store it."""
        prefix = f"{self._question.readout}/"
        own = {k.removeprefix(prefix): v for k, v in outputs.items() if k.startswith(prefix)}
        first_rows = accumulate((len(one.windows[0].rows) for one in batch), initial=0)
        placed = list(zip(batch, first_rows, strict=False))
        if self._caches:
            self._caches[0].put(placed, own)
        self._place(placed, own)

    def _place(self, placed: Placed, outputs: Arrays) -> None:
        found = [(window, first) for one, first in placed for window in one.windows]
        numbers = np.concatenate([np.full(len(w.rows), self._numbers[w]) for w, _ in found])
        sources = np.concatenate([first + np.arange(len(w.rows)) for w, first in found])
        rows = np.concatenate([window.rows for window, _ in found])
        whole, names = self._whole[rows], self._question.arrays or list(outputs)
        for name in names:
            values = outputs[name]
            if name not in self._arrays:
                shape = (len(self._whole), *values.shape[1:])
                self._arrays[name] = allocate(shape, np.float32, layers=len(names))
            self._arrays[name][rows[whole]] = values[sources[whole]]
            for number in np.unique(numbers[~whole]):
                own = ~whole & (numbers == number)
                self._parts[number, name] = rows[own], values[sources[own]]

    def finish(self) -> Arrays:
        for array in self._arrays.values():
            array[~self._whole] = 0
        # In one order, so that the rounding does not depend on which batch was finished first.
        for number, name in sorted(self._parts):
            rows, values = self._parts[number, name]
            self._arrays[name][rows] += values
        return self._arrays
