"""What is read out of a network's forward pass.

A readout is a function from one batch's `Forward` to named arrays, and a line in `READOUTS`.
Batches, the cache, devices and Dask are the pass's business (`passes.py`), and the same for all.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from horsa.encoders.windows import Tokens
from horsa.runtime.cache import Arrays

#: For each run of positions, their number, and their logits a run of the vocabulary at a time.
Logits = Iterator[tuple[int, Iterable[Tensor]]]
Floats = NDArray[np.float64]

#: The name of a readout's only array.
VALUES = "values"
#: The positions whose whole distributions are held at once.
_WHOLE_DISTRIBUTIONS = 256
# Smaller probabilities add nothing to an entropy, and subnormal numbers are slow.
_TINY = 1e-30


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
    vocabulary: int
    #: From that mask to the states there of each asked layer and of the top one, as if no later
    #: block had changed them, after the final norm. `head` takes any rows of them to logits.
    early_exits: Callable[[Tensor], Mapping[int, Tensor]]
    head: Callable[[Tensor], Logits]
    #: Yields the last layer's attention before its softmax: windows × tokens × tokens, by head.
    attention: Callable[[], Iterable[Tensor]]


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
    #: one after another: one for each layer, or else one named VALUES. A readout of words gets a
    #: `Prediction`, each position's next token, and a mask of the positions that have a row.
    read: Callable[..., Arrays]
    #: For a readout of words. From a context's rows of one array, one before each token and one
    #: after the last, to each token's share of its word's value.
    shares: Callable[[Floats, Tokens, ReadoutSettings], Floats] | None = None
    _: KW_ONLY
    #: Whether it needs the states of the chosen layers, or the last layer's attention.
    of_layers: bool = False
    of_attention: bool = False
    #: Whether --word-boundary applies to it.
    has_boundary: bool = False
    unit: str = "bits"
    #: What a word's value is, for a methods paragraph.
    definition: str = ""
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
    events = _events(forward.vocabulary, settings).to(targets.device)
    return {VALUES: _bits(forward.logits(wanted), targets[wanted], events)}


def _lens(
    forward: Prediction, settings: ReadoutSettings, targets: Tensor, wanted: Tensor
) -> Arrays:
    events = _events(forward.vocabulary, settings).to(targets.device)
    exits = forward.early_exits(wanted)
    return {
        str(layer): _bits(forward.head(exits[layer]), targets[wanted], events)
        for layer in settings.layers
    }


def _events(vocabulary: int, settings: ReadoutSettings) -> Tensor:
    """Return sets × vocabulary, with 1 for each member. The first set is of all the tokens.

    With `word_starts` there are two more: a boundary (one of those tokens, or the text's end), and
    no start (none of those).
    """
    tokens = torch.arange(vocabulary)
    sets = [tokens >= 0]
    if settings.word_starts:
        starts = torch.isin(tokens, torch.tensor(settings.word_starts))
        sets += [starts | torch.isin(tokens, torch.tensor(settings.end, dtype=torch.long)), ~starts]
    return torch.stack(sets).float()


def _bits(logits: Logits, targets: Tensor, events: Tensor) -> NDArray[np.float32]:
    found, left = [], targets.long()
    for size, tiles in logits:
        found.append(_nats(tiles, left[:size], events))
        left = left[size:]
    return _in_bits(found)


def _in_bits(nats: Sequence[Tensor]) -> NDArray[np.float32]:
    return (torch.cat(list(nats)) / math.log(2)).cpu().numpy()


def _nats(tiles: Iterable[Tensor], targets: Tensor, events: Tensor) -> Tensor:
    """Return −ln p of each position's target, and then of each event. It overwrites the tiles."""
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
    # In logarithms, since an early layer can give an event less than float32's least number.
    totals = (torch.stack(sums).log() + (torch.stack(peaks) - peak)).logsumexp(dim=0)
    return totals[:, :1] - torch.cat([chosen[:, None] - peak, totals[:, 1:]], dim=1)


def _surprisal_shares(rows: Floats, tokens: Tokens, settings: ReadoutSettings) -> Floats:
    """With `word_starts`, a boundary's bits move from the word after it to the word before it."""
    if not settings.word_starts:
        return rows[:-1, 0]
    own, boundary, no_start = rows.T
    has_space = np.isin(tokens.ids, settings.word_start_array)
    begins_word = np.diff(tokens.words, prepend=-1) > 0
    moved = np.where(np.append(has_space & begins_word, True), boundary, 0)
    bits = own[:-1] - moved[:-1] + moved[1:]
    if not has_space[:1].all():  # a text's first word is known to come without a space
        bits[0] -= no_start[0]
    return bits


def _entropy(
    forward: Prediction, settings: ReadoutSettings, targets: Tensor, wanted: Tensor
) -> Arrays:
    """Take each tile as a distribution of its own, and add the entropy of choosing among them."""
    found = []
    for _, tiles in forward.logits(wanted):
        parts = [
            (tile.logsumexp(dim=1), _nats_of([tile.softmax(dim=1)]))
            for tile in map(Tensor.float, tiles)
        ]
        totals, within = (torch.stack(part, dim=1) for part in zip(*parts, strict=True))
        chances = totals.softmax(dim=1)
        found.append(_nats_of([chances]) + (chances * within).sum(dim=1))
    return {VALUES: _in_bits(found)}


def _nats_of(probabilities: Iterable[Tensor]) -> Tensor:
    """Return the entropy along the last axis, which comes in tiles."""
    return -sum(torch.linalg.vecdot(p, p.clamp(min=_TINY).log_()) for p in probabilities)


def _divergence(
    forward: Prediction, settings: ReadoutSettings, targets: Tensor, wanted: Tensor
) -> Arrays:
    """Jensen and Shannon's divergence is the entropy of a mixture, less its parts' mean entropy."""
    exits = forward.early_exits(wanted)
    top = max(exits)
    found: dict[int, list[Tensor]] = {layer: [] for layer in settings.layers}
    for start in range(0, len(exits[top]), _WHOLE_DISTRIBUTIONS):
        rows = slice(start, start + _WHOLE_DISTRIBUTIONS)
        last = _distributions(forward.head(exits[top][rows]))
        of_last = _nats_of(last)
        for layer, parts in found.items():
            own = last if layer == top else _distributions(forward.head(exits[layer][rows]))
            mixed = _nats_of(torch.lerp(p, q, 0.5) for p, q in zip(own, last, strict=True))
            parts.append((mixed - (_nats_of(own) + of_last) / 2).clamp(min=0))
    return {str(layer): _in_bits(parts) for layer, parts in found.items()}


def _distributions(logits: Logits) -> list[Tensor]:
    """Return some positions' probabilities, in tiles that stay in the processor's caches."""
    parts = zip(*(map(Tensor.float, tiles) for _, tiles in logits), strict=True)
    tiles = [torch.cat(part) if len(part) > 1 else part[0] for part in parts]
    peak = torch.stack([tile.amax(dim=1) for tile in tiles]).amax(dim=0)[:, None]
    sums = [tile.sub_(peak).clamp_(min=math.log(_TINY)).exp_().sum(dim=1) for tile in tiles]
    total = sum(sums[1:], sums[0])
    return [tile.div_(total[:, None]) for tile in tiles]


def _of_first_tokens(rows: Floats, tokens: Tokens, settings: ReadoutSettings) -> Floats:
    return np.where(np.diff(tokens.words, prepend=-1) > 0, rows[:-1], 0)


def _attention(
    forward: Prediction, settings: ReadoutSettings, targets: Tensor, wanted: Tensor
) -> Arrays:
    """Sum over heads the entropy of attention to earlier tokens, as a share of its maximum."""
    nats = 0
    for scores in forward.attention():
        earlier = torch.ones_like(scores[0], dtype=torch.bool).tril(-1)
        nats += _nats_of([scores.masked_fill(~earlier, -math.inf).softmax(dim=-1)])
    counts = earlier.sum(dim=1)
    shares = torch.where(counts > 1, nats / counts.log(), 0)
    return {VALUES: shares[wanted[:, : len(counts)]].cpu().numpy()}


def _of_own_tokens(rows: Floats, tokens: Tokens, settings: ReadoutSettings) -> Floats:
    return rows[1:]


VECTORS = "vectors"

READOUTS = {
    VECTORS: Readout(_vectors, of_layers=True),
    "surprisal": Readout(
        _surprisal,
        _surprisal_shares,
        has_boundary=True,
        definition="its negative log probability, given the text before it",
        citation="Hale (2001), A probabilistic Earley parser as a psycholinguistic model, NAACL",
    ),
    "entropy": Readout(
        _entropy,
        _of_first_tokens,
        definition="the entropy of the distribution from which its first token is drawn",
    ),
    "lens": Readout(
        _lens,
        _surprisal_shares,
        of_layers=True,
        has_boundary=True,
        definition="its surprisal when a layer goes straight through the final norm and the head "
        "(the logit lens)",
        citation="Kuribayashi et al. (2025), Large language models are human-like internally, "
        "arXiv:2502.01615",
    ),
    "divergence": Readout(
        _divergence,
        _of_first_tokens,
        of_layers=True,
        definition="the Jensen–Shannon divergence between a layer's distribution for its first "
        "token, by the logit lens, and the last layer's",
    ),
    "attention": Readout(
        _attention,
        _of_own_tokens,
        of_attention=True,
        unit="normalised entropy",
        definition="the normalised entropy of the last layer's attention to earlier tokens, "
        "summed over heads and over its tokens",
        citation="Oh and Schuler (2022), Entropy- and distance-based predictors from GPT-2 "
        "attention patterns predict reading times over and above GPT-2 surprisal, EMNLP",
    ),
}
