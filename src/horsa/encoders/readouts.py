"""What is read out of a network's forward pass.

A readout is a function from one batch's `Forward` to named arrays, and a line in `READOUTS`.
Batches, the cache, devices and Dask are the pass's business (`passes.py`), and the same for all.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from horsa.encoders.windows import Tokens
from horsa.runtime.cache import Arrays

#: For each run of positions, their number, and their logits a run of the vocabulary at a time.
Logits = Iterator[tuple[int, Iterable[Tensor]]]


@dataclass(frozen=True, kw_only=True)
class Forward:
    """What a network's pass over one batch leaves for the readouts."""

    #: Windows × tokens × dimensions, for each layer that a readout has asked for.
    states: Mapping[int, Tensor]


@dataclass(frozen=True, kw_only=True)
class Prediction(Forward):
    """The pass of a causal model that has its head."""

    #: From a mask of windows × tokens to the logits at those positions.
    logits: Callable[[Tensor], Logits]
    #: From positions × dimensions, after the final norm, to logits. None if it cannot run alone.
    head: Callable[[Tensor], Logits] | None
    vocabulary: int
    #: The transformers model and what it was called with, for whatever else it can tell.
    network: Any
    arguments: Mapping[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class ReadoutSettings:
    """All that a readout's numbers depend on, besides the network and the windows."""

    layers: tuple[int, ...] = ()
    #: The tokens that begin a word, and any that ends a text. Empty if boundaries are `leading`.
    word_starts: tuple[int, ...] = ()
    end: tuple[int, ...] = ()

    @cached_property
    def word_start_array(self) -> NDArray[np.intp]:
        return np.array(self.word_starts)


@dataclass(frozen=True)
class Readout:
    """One thing that a pass can give."""

    #: From a `Forward`, the settings and the windows' arguments, to arrays with the windows' rows
    #: one after another. A readout of words gets a `Prediction`, each position's next token, and
    #: a mask of the positions that have a row.
    read: Callable[..., Arrays]
    #: For a readout of words. From a context's rows, one for each token and one for its end, to
    #: each token's share of its word's value, by column.
    shares: Callable[[Arrays, Tokens, ReadoutSettings], Arrays] | None = None
    #: Whether it needs the states of the chosen layers.
    of_layers: bool = False
    citation: str | None = None


def _vectors(
    forward: Forward, settings: ReadoutSettings, rows: Tensor, tokens: Tensor, weights: Tensor
) -> Arrays:
    """Multiply each layer's states by the windows' matrices."""
    states = {str(layer): forward.states[layer] for layer in settings.layers}
    windows = torch.arange(len(rows), device=rows.device)[:, None]
    if rows.is_cpu and rows.any():  # a long passage's matrix, nearly all zeros, could fill memory
        return _pool_sparse(states, windows, rows, tokens, weights)
    length = forward.states[settings.layers[0]].shape[1]
    matrices = weights.new_zeros(len(rows), int(rows.max()) + 1, length)
    matrices.index_put_((windows, rows.long(), tokens.long()), weights, accumulate=True)
    used = matrices.any(dim=2)
    return {name: (matrices @ state.float())[used].cpu().numpy() for name, state in states.items()}


def _pool_sparse(
    states: Mapping[str, Tensor], windows: Tensor, rows: Tensor, tokens: Tensor, weights: Tensor
) -> Arrays:
    """A matrix's entries come row by row."""
    used, pooled = weights > 0, {}
    _, sizes = (windows * rows.shape[1] + rows)[used].unique_consecutive(return_counts=True)
    for name, state in states.items():
        pooled[name] = functional.embedding_bag(
            (windows * state.shape[1] + tokens)[used],
            state.flatten(0, 1).float(),
            sizes.cumsum(0) - sizes,
            mode="sum",
            per_sample_weights=weights[used],
        ).numpy()
    return pooled


def _surprisal(
    forward: Prediction, settings: ReadoutSettings, targets: Tensor, wanted: Tensor
) -> Arrays:
    """Return −log2 p of each position's next token.

    With `word_starts` there are two more columns, for two events: a boundary (one of those tokens,
    or the text's end), and no start (none of those).
    """
    tokens = torch.arange(forward.vocabulary)
    sets = [tokens >= 0]
    if settings.word_starts:
        starts = torch.isin(tokens, torch.tensor(settings.word_starts))
        sets += [starts | torch.isin(tokens, torch.tensor(settings.end, dtype=torch.long)), ~starts]
    events = torch.stack(sets).float().to(targets.device)
    found, left = [], targets[wanted].long()
    for size, tiles in forward.logits(wanted):
        found.append(_nats(tiles, left[:size], events))
        left = left[size:]
    return {"bits": (torch.cat(found) / math.log(2)).cpu().numpy()}


def _nats(tiles: Iterable[Tensor], targets: Tensor, events: Tensor) -> Tensor:
    """Return −ln p of each position's target, and then of each event. It overwrites the tiles.

    `events` is sets × vocabulary, with 1 for each member. The first set is of all the tokens.
    """
    peaks, sums, start = [], [], 0
    chosen = torch.zeros(len(targets), device=targets.device)
    for tile in tiles:
        logits, width = tile.float(), tile.shape[1]
        own = logits.gather(1, (targets[:, None] - start).clamp(0, width - 1))[:, 0]
        chosen = torch.where(targets >= start, own, chosen)
        peaks.append(logits.amax(dim=1, keepdim=True))
        odds = logits.sub_(peaks[-1]).exp_()
        sums.append(functional.linear(odds, events[:, start:][:, :width]))
        start += width
    peak = torch.stack(peaks).amax(dim=0)
    totals = (torch.stack(sums) * (torch.stack(peaks) - peak).exp()).sum(dim=0).log()
    return totals[:, :1] - torch.cat([chosen[:, None] - peak, totals[:, 1:]], dim=1)


def _surprisal_shares(found: Arrays, tokens: Tokens, settings: ReadoutSettings) -> Arrays:
    """With `word_starts`, a boundary's bits move from the word after it to the word before it."""
    if not settings.word_starts:
        return {"surprisal": found["bits"][:-1, 0]}
    own, boundary, no_start = found["bits"].T
    has_space = np.isin(tokens.ids, settings.word_start_array)
    begins_word = np.diff(tokens.words, prepend=-1) > 0
    moved = np.where(np.append(has_space & begins_word, True), boundary, 0)
    bits = own[:-1] - moved[:-1] + moved[1:]
    if not has_space[:1].all():  # a text's first word is known to come without a space
        bits[0] -= no_start[0]
    return {"surprisal": bits}


VECTORS = "vectors"

READOUTS = {
    VECTORS: Readout(_vectors, of_layers=True),
    "surprisal": Readout(
        _surprisal,
        _surprisal_shares,
        citation="Hale (2001), A probabilistic Earley parser as a psycholinguistic model, NAACL",
    ),
}
