"""Kendall's score for one pair of rankings, of any length and with any ties.

The values are visited in the order of the first ranking, and their ranks in the second are kept
in a bitset. Above the bitset's words stands a 16-way tree of running counts, so the number of
lower ranks seen so far is one popcount and one look-up per level, and adding a rank is one
vector addition per level.
"""

from typing import Any

import numpy as np

from horsa.geometry import simd
from horsa.geometry.ranks import fill_lowest_ranks, next_tie_group
from horsa.geometry.simd import compiled, count_bits

#: Row k adds 1 to the children after child k.
_AFTER = np.triu(np.ones((16, 16), np.uint32), k=1).ravel()


@compiled
def count_chosen_pairs(
    order: Any, ties: Any, tied_pairs: Any, chosen: Any, rows: Any, pairs: Any, scores: Any
) -> None:
    """Set `scores[i, p]` for row `rows[i]` of a layers × rows `Ranking`, where `chosen[i, p]`."""
    layers, _, n = order.shape
    ranks = np.empty((layers, n), order.dtype)
    for i, row in enumerate(rows):
        ready = np.zeros(layers, np.bool_)
        for p in range(len(pairs)):
            if not chosen[i, p]:
                continue
            a, b = pairs[p, 0], pairs[p, 1]
            if tied_pairs[b, row] > tied_pairs[a, row]:  # ties cost less in the visiting order
                a, b = b, a
            if not ready[b]:
                fill_lowest_ranks(order[b, row], ties[b, row], ranks[b])
                ready[b] = True
            scores[i, p] = count_pair(order[a, row], ties[a, row], ranks[b], tied_pairs[b, row] > 0)


@compiled
def count_pair(order: Any, ties: Any, other_ranks: Any, other_is_tied: bool) -> int:
    """Return concordant minus discordant pairs, given one side's order and the other's ranks.

    Equal values share their lowest rank in `other_ranks`, and take the free ranks from there on.
    """
    n = len(order)
    # Gathered first, so that the processor can wait for many cache misses at once.
    ranks = np.empty(n, other_ranks.dtype)
    for k in range(n):
        ranks[k] = other_ranks[order[k]]
    seen = np.zeros(n // 64 + 1, np.uint64)
    taken = np.zeros(n if other_is_tied else 0, other_ranks.dtype)
    size, nodes = 0, len(seen)
    while nodes > 1:
        nodes = (nodes + 15) >> 4
        size += 16 * nodes
    tree = np.zeros(size, np.uint32)

    score = done = 0
    while done < n:
        start, stop = next_tie_group(ties, done, n)
        for k in range(done, start):
            rank = np.int64(ranks[np.uintp(k)])
            equal = _take(taken, rank)
            score += 2 * _count_lower(seen, tree, rank) + equal - k
            _insert(seen, tree, rank + equal)
        # The members of a tied group meet only the values before the group.
        for k in range(start, stop):
            rank = np.int64(ranks[np.uintp(k)])
            equal = np.int64(taken[np.uintp(rank)]) if other_is_tied else 0
            score += 2 * _count_lower(seen, tree, rank) + equal - start
        for k in range(start, stop if stop < n else start):
            rank = np.int64(ranks[np.uintp(k)])
            _insert(seen, tree, rank + _take(taken, rank))
        done = stop
    return score


@simd.inlined
def _take(taken: Any, rank: int) -> int:
    """Return how many equal values came before this one, and count this one."""
    if len(taken) == 0:
        return 0
    equal = np.int64(taken[np.uintp(rank)])
    taken[np.uintp(rank)] = equal + 1
    return int(equal)


@simd.inlined
def _count_lower(seen: Any, tree: Any, rank: int) -> int:
    child, nodes, level = rank >> 6, len(seen), 0
    count = count_bits(seen[np.uintp(child)] & ~(~np.uint64(0) << np.uint64(rank & 63)))
    while nodes > 1:
        count += np.int64(tree[np.uintp(level + child)])
        nodes = (nodes + 15) >> 4
        child, level = child >> 4, level + 16 * nodes
    return count


@simd.inlined
def _insert(seen: Any, tree: Any, rank: int) -> None:
    child, nodes, level = rank >> 6, len(seen), 0
    seen[np.uintp(child)] |= np.uint64(1) << np.uint64(rank & 63)
    while nodes > 1:
        node, step = level + (child & ~15), (child & 15) * 16
        simd.store(tree, node, simd.load(tree, node) + simd.load(_AFTER, step))
        simd.store(tree, node + 8, simd.load(tree, node + 8) + simd.load(_AFTER, step + 8))
        nodes = (nodes + 15) >> 4
        child, level = child >> 4, level + 16 * nodes
