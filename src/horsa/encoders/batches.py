"""From windows to batches, and their outputs in the cache.

Each distinct input is run once, so copies get the same bits. Batches follow from the corpus alone,
so a resumed run makes the same ones. On a CPU a batch holds inputs of one length.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from horsa.encoders.devices import LONGEST_PADDED, Site
from horsa.encoders.windows import ABSENT, Inputs, Window
from horsa.runtime.cache import Arrays, Cache, fingerprint


@dataclass(frozen=True, slots=True)
class Distinct:
    """A hash of all a window's arrays, and the windows that have those very arrays."""

    key: bytes
    windows: list[Window]

    def __len__(self) -> int:
        return len(self.windows[0].tokens[0])


#: Inputs that are run together, the longest first.
Batch = Sequence[Distinct]


def plan_batches(windows: Sequence[Window], tokens: int, *, padded: bool = False) -> list[Batch]:
    """Group the windows into batches of about `tokens` tokens at most, the longest first."""
    copies: dict[int, dict[bytes, list[Window]]] = defaultdict(dict)
    for window in windows:
        content = b"".join(array.tobytes() for array in (*window.tokens, *window.arguments))
        copies[len(window.tokens[0])].setdefault(content, []).append(window)
    batches: list[Batch] = []
    short: list[Distinct] = []
    for length in sorted(copies, reverse=True):
        # Sorted by content, so that the order of the corpus changes no batch.
        alike = [
            Distinct(hashlib.sha256(b"%d:%b" % (length, content)).digest(), own)
            for content, own in sorted(copies[length].items())
        ]
        if padded and length <= LONGEST_PADDED:
            short += alike
            continue
        n_batches = -(-len(alike) // max(1, tokens // length))
        parts = np.array_split(np.arange(len(alike)), n_batches)
        batches += [[alike[number] for number in part] for part in parts]
    return [*batches, *_filled(short, tokens)]


def _filled(inputs: Sequence[Distinct], tokens: int) -> Iterator[Batch]:
    """No input is padded to more than twice its length."""
    batch: list[Distinct] = []
    for one in inputs:
        if batch and ((len(batch) + 1) * len(batch[0]) > tokens or 2 * len(one) < len(batch[0])):
            yield batch
            batch = []
        batch.append(one)
    if batch:
        yield batch


def stack(batch: Batch) -> tuple[Inputs, Inputs]:
    """Return a batch's tokens and arguments. Zeros fill all but the ids, and have no weight."""
    windows = [one.windows[0] for one in batch]
    ids, *others = zip(*(window.tokens for window in windows), strict=True)
    arguments = zip(*(window.arguments for window in windows), strict=True)
    tokens = _stack(ids, ABSENT), *(_stack(arrays, 0) for arrays in others)
    return tokens, tuple(_stack(arrays, 0) for arrays in arguments)


def _stack(arrays: Sequence[NDArray[Any]], fill: int) -> NDArray[Any]:
    shape = (len(arrays), max(map(len, arrays)), *arrays[0].shape[1:])
    stacked = np.full(shape, fill, arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


#: Raise this when the same inputs and settings would give other outputs than before.
_ENCODING_VERSION = 7

#: Inputs, each with the first of its rows in the outputs.
Placed = list[tuple[Distinct, int]]


@dataclass(frozen=True)
class OutputCache:
    """All that one readout of a network has given under one set of settings, window by window.

    The windows that were run together lie in one entry, with the key of each. That keeps the files
    few, and a batch is either stored whole or not at all, so a resumed run rounds as an unbroken
    one does. An entry is named by its windows: an unchanged corpus finds its own without a search.
    """

    cache: Cache

    @classmethod
    def of(cls, settings: Any, site: Site) -> Self:
        name = fingerprint(_ENCODING_VERSION, settings, site.kind, site.libraries)
        return cls(Cache(f"vectors/{name[:32]}"))

    def put(self, placed: Placed, outputs: Arrays) -> None:
        batch, first_rows = zip(*placed, strict=True)
        keys = np.array([list(one.key) for one in batch], np.uint8)
        self.cache.put(_name(batch), {**outputs, "keys": keys, "first_rows": np.array(first_rows)})

    def _locate(self, batches: Sequence[Batch]) -> dict[str, Batch]:
        """Return the inputs that are stored, by their entry."""
        stored = set(self.cache.names())
        found = {name: batch for batch in batches if (name := _name(batch)) in stored}
        sought = {one.key: one for batch in batches if _name(batch) not in found for one in batch}
        for name in sorted(stored - found.keys()):
            if not sought:
                break
            keys = self.cache.peek(name, "keys")
            held = [] if keys is None else map(bytes, keys)
            if own := [sought.pop(key) for key in held if key in sought]:
                found[name] = own
        return found

    def read(self, batches: Sequence[Batch]) -> Iterator[tuple[Placed, Arrays]]:
        """Yield those of the batches' inputs that are stored, with their outputs."""
        for name, inputs in self._locate(batches).items():
            if (entry := self.cache.get(name)) is None:
                self.cache.discard(name)  # its windows may come to lie in another entry
                continue
            outputs = dict(entry)
            keys, rows = map(bytes, outputs.pop("keys")), outputs.pop("first_rows")
            first_rows = dict(zip(keys, rows, strict=True))
            yield [(one, first_rows[one.key]) for one in inputs], outputs


def _name(batch: Batch) -> str:
    return hashlib.sha256(b"".join(one.key for one in batch)).hexdigest()
