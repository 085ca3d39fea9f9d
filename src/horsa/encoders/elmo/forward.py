"""One forward pass of ELMo, to pooled vectors."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from horsa.encoders.batches import ABSENT
from horsa.encoders.devices import Shrinking, pool
from horsa.encoders.elmo import network as files
from horsa.encoders.elmo.network import PADDING, BiLM
from horsa.encoders.sites import Site, enter_site
from horsa.encoders.windows import Inputs
from horsa.runtime import held_model
from horsa.runtime.cache import Arrays


@dataclass(frozen=True)
class PoolLayers:
    """The job: a batch of character ids and pooling matrices, to vectors by layer."""

    architecture: files.Architecture
    path: Path
    checksum: str
    untrained_seed: int | None
    layers: tuple[int, ...]
    site: Site

    def __call__(self, inputs: Inputs) -> Arrays:
        return held_model.run(self, self._load, inputs)

    def _load(self) -> Shrinking:
        device, layers = enter_site(self.site), self.layers
        if self.untrained_seed is None:
            weights = files.read_weights(self.path, self.architecture)
        else:
            weights = files.random_weights(self.architecture, self.untrained_seed)
        network = BiLM(self.architecture, weights, device)

        def forward(characters: Any, *matrices: Any) -> Arrays:
            characters = characters.masked_fill(characters == ABSENT, PADDING)
            # An empty state starts every context from zero, so order never matters.
            states = islice(network.layers(characters, {}), max(layers))
            return pool((pair for pair in enumerate(states, 1) if pair[0] in layers), *matrices)

        return Shrinking(forward, device, pads=True)
