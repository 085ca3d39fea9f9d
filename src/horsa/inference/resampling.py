"""The random draws of the third order, which depend on the seed and the clusters alone."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Value = TypeVar("Value")

# Below this, resampled statistics take so few values that they would only look precise.
FEWEST_ITEMS = 10
FOLDS = 10
REPEATS = 10
_MOST_SPLITS = 50
_SIGNS, _FOLDS, _SPLITS, _NORMAL = 0, 2, 3, 4


@dataclass(frozen=True, kw_only=True)
class Resampling:
    """How many resamples to draw, from which seed, and what maps a function over batches."""

    count: int
    seed: int
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] = map
    _normal: dict[tuple[int, int], NDArray[np.float32]] = field(
        default_factory=dict, init=False, repr=False
    )

    def applies_to(self, n: int) -> bool:
        return self.count > 0 and n >= FEWEST_ITEMS

    def ahead(self, work: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """Map large items in order, and start on each while the one before is in use."""
        waiting: Iterable[Value] = ()
        for item in items:
            waiting, ready = self.map(work, [item]), waiting
            yield from ready
        yield from waiting

    def signs(self, clusters: int) -> NDArray[np.int8]:
        """Return resamples × clusters of -1 and 1."""
        return self._rng(_SIGNS).choice(np.array([-1, 1], np.int8), size=(self.count, clusters))

    def normal(self, lags: int, types: int) -> NDArray[np.float32]:
        """Return resamples × lags × item types of normal draws. They are many, so they are kept."""
        if (lags, types) not in self._normal:
            shape = self.count, lags, types
            self._normal[lags, types] = self._rng(_NORMAL).standard_normal(shape, np.float32)
        return self._normal[lags, types]

    def folds(self, clusters: int) -> NDArray[np.int64]:
        """Return repeats × clusters: the fold in which each is held out."""
        return self._rng(_FOLDS).permuted(
            np.tile(np.arange(clusters) % FOLDS, (REPEATS, 1)), axis=1
        )

    def halves(self, readers: int) -> NDArray[np.bool_]:
        """Return splits × readers: who is in the first half. Without resampling, one split."""
        splits = min(max(self.count, 1), _MOST_SPLITS)
        first = np.tile(np.arange(readers) < readers // 2, (splits, 1))
        return self._rng(_SPLITS).permuted(first, axis=1)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])


def batches(total: int, size: int) -> list[slice]:
    """Cut a range into slices of the given size, which is at least 1."""
    size = max(size, 1)
    return [slice(start, start + size) for start in range(0, total, size)]
