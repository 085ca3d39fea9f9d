"""From windows to each layer's items × dimensions."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.encoders.batches import stack
from horsa.encoders.checked import Matrix
from horsa.encoders.packs import Placed
from horsa.encoders.passes import Pass, Task
from horsa.encoders.sites import Site
from horsa.encoders.windows import Window
from horsa.runtime.cache import Arrays
from horsa.runtime.memory import allocate
from horsa.runtime.work import Job, Work


class _Layers:
    """Vectors that are filled in as the windows' outputs come."""

    def __init__(self, windows: Sequence[Window], layers: tuple[int, ...]) -> None:
        self._windows, self._layers = windows, layers
        self._whole = np.bincount(np.concatenate([window.items for window in windows])) == 1
        self._vectors: dict[int, NDArray[np.float32]] = {}
        #: By window and layer, the rows of items that lie in several windows.
        self._parts: dict[tuple[int, int], tuple[NDArray[np.intp], NDArray[np.float32]]] = {}

    def take(self, placed: Placed, outputs: Arrays) -> None:
        found = [(w, first, self._windows[w].items) for one, first in placed for w in one.windows]
        windows = np.concatenate([np.full(len(own), window) for window, _, own in found])
        rows = np.concatenate([first + np.arange(len(own)) for _, first, own in found])
        items = np.concatenate([own for *_, own in found])
        whole = self._whole[items]
        for layer in self._layers:
            pooled = outputs[str(layer)]
            if layer not in self._vectors:
                shape = (len(self._whole), pooled.shape[1])
                self._vectors[layer] = allocate(shape, np.float32, layers=len(self._layers))
            self._vectors[layer][items[whole]] = pooled[rows[whole]]
            for window in np.unique(windows[~whole]):
                own = ~whole & (windows == window)
                self._parts[window, layer] = items[own], pooled[rows[own]]

    def finish(self) -> list[Matrix]:
        for vectors in self._vectors.values():
            vectors[~self._whole] = 0
        # In one order, so that the rounding does not depend on which batch was finished first.
        for window, layer in sorted(self._parts):
            items, pooled = self._parts[window, layer]
            self._vectors[layer][items] += pooled
        return [self._vectors[layer] for layer in self._layers]


@dataclass(kw_only=True, eq=False)
class Encoding:
    """The vectors that are wanted of a network. Its job names its outputs by layer number."""

    job_at: Callable[[Site], Job]
    windows: Sequence[Window]
    #: All that the vectors depend on, but for the windows, the layers and the site.
    settings: Any
    device: str
    layers: tuple[int, ...]
    depth: int
    batch_factor: int = 1
    _begun: tuple[Pass, _Layers] | None = field(default=None, init=False)

    def begin(self, work: Work) -> Pass:
        """Start now, so that another pass of the same network can do some of the batches."""
        self._begun = self._start(work)
        return self._begun[0]

    def compute(self, work: Work) -> list[Matrix]:
        (begun, layers), self._begun = self._begun or self._start(work), None
        left = replace(begun, missing=[batch for batch in begun.missing if batch])
        with closing(left.run(self.job_at, list(map(stack, left.missing)), work)) as finished:
            for number, outputs in finished:
                left.keep(left.missing[number], outputs)
        return layers.finish()

    def _start(self, work: Work) -> tuple[Pass, _Layers]:
        layers, usual = _Layers(self.windows, self.layers), tuple(range(1, self.depth + 1))
        # An earlier run of the whole model has left these layers too.
        serving = [self.layers, usual] if set(self.layers) < set(usual) else [self.layers]
        task = Task(
            inputs=[window.inputs for window in self.windows],
            sizes=[len(window.items) for window in self.windows],
            settings=[[self.settings, own] for own in serving],
            device=self.device,
            take=layers.take,
            batch_factor=self.batch_factor,
        )
        return task.begin(work), layers
