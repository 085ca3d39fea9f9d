"""Rows of distances, put in order once so that every pair of layers can use the order."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from horsa.rsa.kernel import simd
from horsa.rsa.kernel.network import HIGHEST_KEY, LANES, sort_rows
from horsa.rsa.kernel.simd import compiled, count_bits, inlined

#: Up to this many values, a position leaves 18 bits of a 32-bit sort key for the value.
SHORT_KEYS_UP_TO = 1 << 14
_ALWAYS_SHORT_UP_TO = 1 << 12


@dataclass(frozen=True)
class Ranking:
    """The order of each row of values. Leading axes are the caller's, such as layers × rows.

    Attributes
    ----------
    order : ndarray, shape (..., n)
        Positions from the smallest value to the largest; among equal values, the earlier first.
    ties : ndarray, shape (..., n // 64 + 1)
        Bit k says that the k-th value in order equals the one before it.
    tied_pairs : ndarray, shape (...)
        The number of pairs of equal values.
    """

    order: NDArray[Any]
    ties: NDArray[np.uint64]
    tied_pairs: NDArray[np.int64]

    @classmethod
    def empty(cls, shape: tuple[int, ...], n: int) -> Self:
        return cls(
            np.empty((*shape, n), position_type(n)),
            np.zeros((*shape, n // 64 + 1), np.uint64),
            np.zeros(shape, np.int64),
        )

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.order[index], self.ties[index], self.tied_pairs[index])


def position_type(n: int) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if n < 1 << 16 else np.uint32


def rank_rows(values: NDArray[np.float64], out: Ranking) -> None:
    """Fill `out` with the ranking of each row of finite values.

    Plain integers are sorted several times faster than an argsort is found, so each value is
    coarsened and packed with its position into one key. Values that became equal by coarsening
    are then put in their true order.
    """
    values = np.ascontiguousarray(values, np.float64)
    rows, n = values.shape
    shift = max(1, (n - 1).bit_length())
    if n <= SHORT_KEYS_UP_TO:
        keys = np.empty((rows + -rows % LANES, n + -n % LANES), np.uint32)
        keys[:, n:] = keys[rows:] = HIGHEST_KEY
        _pack(values, 2.0 ** (32 - shift) - 1, shift, keys)
        sort_rows(keys)
        close = _unpack(keys, shift, out.order, out.ties)
    # Outliers can squeeze the other values into a few levels.
    if n > SHORT_KEYS_UP_TO or (n > _ALWAYS_SHORT_UP_TO and close > values.size // 2):
        long_keys = np.empty(values.shape, np.uint64)
        _pack(values, 2.0 ** min(64 - shift, 50) - 1, shift, long_keys)
        long_keys.sort(axis=1)
        _unpack(long_keys, shift, out.order, out.ties)
    _settle_rows(values, out.order, out.ties, out.tied_pairs)


def ranked(values: NDArray[np.float64]) -> Ranking:
    """Rank along the last axis."""
    *shape, n = values.shape
    flat = Ranking.empty((values.size // n,), n)
    rank_rows(values.reshape(-1, n), flat)
    order, ties = flat.order.reshape(*shape, n), flat.ties.reshape(*shape, -1)
    return Ranking(order, ties, flat.tied_pairs.reshape(shape))


def midranks(ranking: Ranking) -> NDArray[np.float64]:
    """Return the ranks of rows × n values, centred on zero, with ties given their mean rank."""
    ranks = np.empty(ranking.order.shape)
    _fill_midranks(ranking.order, ranking.ties, ranks)
    return ranks


@inlined
def _halved_range(values: Any, spare: Any) -> tuple[float, float]:
    step = simd.lanes(values)
    whole = len(values) - len(values) % step
    low = high = values[0]
    if whole:
        lows = highs = simd.load(values, 0)
        for k in range(0, whole, step):
            lows = simd.ordered_floats(lows, simd.load(values, k))[0]
            highs = simd.ordered_floats(highs, simd.load(values, k))[1]
        simd.store(spare, 0, lows)
        simd.store(spare, step, highs)
        for k in range(step):
            low, high = min(low, spare[k]), max(high, spare[step + k])
    for k in range(whole, len(values)):
        low, high = min(low, values[k]), max(high, values[k])
    return 0.5 * low, 0.5 * high


@compiled
def _pack(values: Any, levels: float, shift: int, keys: Any) -> None:
    spare = np.empty(2 * simd.lanes(values))
    for row in range(len(values)):
        source, target = values[row], keys[row]
        # Halved, since the span between two finite numbers can overflow.
        low, high = _halved_range(source, spare)
        scale = min(levels / (high - low), 1e300)
        for k in range(len(source)):
            # Adding 2**52 leaves the rounded number in the low bits, and vectorises anywhere.
            level = np.float64((0.5 * source[k] - low) * scale + 2.0**52).view(np.int64)
            target[k] = (level & ((1 << 51) - 1)) << shift | k


@compiled
def _unpack(keys: Any, shift: int, order: Any, close: Any) -> int:
    """Fill in the order; flag and count the keys whose value is that of the key before."""
    n, count = order.shape[1], 0
    last = keys.dtype.type((1 << shift) - 1)
    flags = np.zeros(64 * close.shape[1], np.uint8)
    for row in range(len(order)):
        sorted_keys, positions = keys[row], order[row]
        for k in range(n):
            positions[k] = sorted_keys[k] & last
        # Slices, since an index that might be negative would keep the loop from using vectors.
        later, later_flags = sorted_keys[1:], flags[1:]
        for k in range(n - 1):
            later_flags[k] = later[k] ^ sorted_keys[k] <= last
        for word in range(close.shape[1]):
            close[row, word] = bits = simd.as_bits(flags, 64 * word)
            count += count_bits(bits)
    return count


@compiled
def _settle_rows(values: Any, order: Any, ties: Any, tied_pairs: Any) -> None:
    """Order what the keys could not tell apart. Of its flags in `ties`, only true ties stay."""
    n, one = order.shape[1], np.uint64(1)
    crowded = np.empty(ties.shape[1], np.uint64)
    for row in range(len(order)):
        own_values, positions, own_ties, tied = values[row], order[row], ties[row], 0
        # Nearly every stretch has two members, and those are settled without a branch.
        for word in range(len(crowded)):
            flags, equal = own_ties[word], np.uint64(0)
            lone = flags & ~(flags << one | flags >> one | one | one << np.uint64(63))
            crowded[word] = flags ^ lone
            while lone:
                lowest = lone & ~(lone - one)
                k = np.uintp(64 * word + count_bits(lowest - one))
                a, b = positions[k - one], positions[k]
                swap = (a ^ b) * (own_values[b] < own_values[a])
                equal |= lowest * np.uint64(own_values[a] == own_values[b])
                positions[k - one], positions[k] = a ^ swap, b ^ swap
                lone ^= lowest
            own_ties[word] = equal
            tied += count_bits(equal)
        start, stop = next_tie_group(crowded, np.int64(0), n)
        while start < n:
            tied += _settle(own_values, positions, start, stop, own_ties)
            start, stop = next_tie_group(crowded, stop, n)
        tied_pairs[row] = tied


@inlined
def _settle(values: Any, order: Any, start: int, stop: int, ties: Any) -> int:
    """Order a stretch whose keys could not tell it apart, mark its ties and count tied pairs."""
    for k in range(start + 1, stop):
        if values[order[np.uintp(k)]] < values[order[np.uintp(k - 1)]]:
            _shell_sort(values, order[start:stop])
            break
    tied_pairs = streak = 0
    for k in range(start + 1, stop):
        if values[order[np.uintp(k)]] == values[order[np.uintp(k - 1)]]:
            ties[np.uintp(k >> 6)] |= np.uint64(1) << np.uint64(k & 63)
            streak += 1
            tied_pairs += streak
        else:
            streak = 0
    return tied_pairs


@inlined
def _shell_sort(values: Any, positions: Any) -> None:
    # Most of these stretches have three members; the gaps are for the rare long one.
    gap = len(positions)
    while gap > 1:
        gap = (gap * 4 // 9) | 1
        for k in range(gap, len(positions)):
            moving = positions[k]
            while k >= gap and (values[positions[k - gap]], positions[k - gap]) > (
                values[moving],
                moving,
            ):
                positions[k] = positions[k - gap]
                k -= gap
            positions[k] = moving


@compiled
def next_tie_group(ties: Any, start: int, n: int) -> tuple[int, int]:
    """Return the bounds, in order, of the first group of equal values from `start`; else (n, n).

    Callers start from `np.int64(0)`, since Numba would compile a plain 0 as a type of its own.
    """
    second = _next_bit(ties, start, n, np.uint64(0))
    if second == n:
        return n, n
    return second - 1, _next_bit(ties, second, n, ~np.uint64(0))


@compiled
def _next_bit(bits: Any, start: int, n: int, flip: Any) -> int:
    while start < n:
        word = (bits[np.uintp(start >> 6)] ^ flip) >> np.uint64(start & 63)
        if word:
            return min(n, start + count_bits(~word & (word - np.uint64(1))))
        start = (start | 63) + 1
    return n


@compiled
def fill_lowest_ranks(order: Any, ties: Any, ranks: Any) -> None:
    """Give each position its rank from 0; equal values share their lowest."""
    n = len(order)
    for k in range(n):
        ranks[order[k]] = k
    start, stop = next_tie_group(ties, np.int64(0), n)
    while start < n:
        for k in range(start + 1, stop):
            ranks[order[np.uintp(k)]] = start
        start, stop = next_tie_group(ties, stop, n)


@compiled
def _fill_midranks(order: Any, ties: Any, ranks: Any) -> None:
    n = order.shape[1]
    for row in range(len(order)):
        for k in range(n):
            ranks[row, order[row, k]] = k - (n - 1) / 2
        start, stop = next_tie_group(ties[row], np.int64(0), n)
        while start < n:
            for k in range(start, stop):
                ranks[row, order[row, k]] = (start + stop - n) / 2
            start, stop = next_tie_group(ties[row], stop, n)
