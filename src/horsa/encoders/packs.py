"""A network's outputs in the cache, found window by window.

The windows that were run together lie in one entry, a pack, with the key of each. That keeps the
files few, and a batch is either stored whole or not at all, so a resumed run rounds as an unbroken
one does. A pack is named by its windows: an unchanged corpus finds its own without a search.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from horsa.encoders.batches import Batch, Distinct
from horsa.encoders.sites import Site
from horsa.runtime.cache import Arrays, Cache, fingerprint

#: Raise this when the same inputs and settings would give other outputs than before.
_ENCODING_VERSION = 5

#: Inputs, each with the first of its rows in the outputs.
Placed = list[tuple[Distinct, int]]


@dataclass(frozen=True)
class Packs:
    """All that one network has given under one set of settings."""

    cache: Cache

    @classmethod
    def of(cls, settings: Any, site: Site) -> Self:
        name = fingerprint(_ENCODING_VERSION, settings, site.kind, site.libraries)
        return cls(Cache(f"vectors/{name[:32]}"))

    def put(self, placed: Placed, outputs: Arrays) -> None:
        batch, first_rows = zip(*placed, strict=True)
        keys = np.array([list(one.key) for one in batch], np.uint8)
        self.cache.put(_name(batch), {**outputs, "keys": keys, "first_rows": np.array(first_rows)})

    def locate(self, batches: Sequence[Batch]) -> dict[str, Batch]:
        """Return the inputs that are stored, by their pack."""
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

    def read(self, located: dict[str, Batch]) -> Iterator[tuple[Placed, Arrays]]:
        for name, inputs in located.items():
            if (pack := self.cache.get(name)) is None:
                self.cache.discard(name)  # its windows may come to lie in another pack
                continue
            first_rows = dict(zip(map(bytes, pack["keys"]), pack["first_rows"], strict=True))
            yield [(one, first_rows[one.key]) for one in inputs], pack


def _name(batch: Batch) -> str:
    return hashlib.sha256(b"".join(one.key for one in batch)).hexdigest()
