"""The representational similarity matrix: whole dissimilarity matrices, compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.data.layers import Layer, Vectors
from horsa.errors import InputError, some_of
from horsa.rsa.agreement import center, correlations
from horsa.rsa.distances import TILE_VALUES, Rdm
from horsa.rsa.kernel import kendall, merge_count, tree_count
from horsa.rsa.kernel.ranks import Ranking, fill_lowest_ranks, midranks, ranked
from horsa.rsa.vectors import chunks
from horsa.runtime.threads import in_threads

#: Ranks over a whole matrix cannot be had block by block, so larger corpora are sampled.
MOST_ITEMS = 3000

Matrix = NDArray[np.float64]
Advance = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class RsmPart:
    """All that the RSM needs of one layer."""

    key: str
    #: Gives its RDM among the RSM's items when its turn has come, so not all need be in memory.
    rdm: Callable[[], Rdm]

    def ranked(self) -> Ranking:
        return ranked(_upper_triangle(whole_rdm(self.rdm()))[None])


def rsm_items(n: int, most: int, seed: int) -> NDArray[np.intp]:
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, most, replace=False)).astype(np.intp)


def whole_rdm(rdm: Rdm) -> Matrix:
    """Return the symmetric matrix of distances among all items."""
    items = np.arange(len(rdm))
    parts = list(chunks(0, len(items), 4 * TILE_VALUES // rdm.dense_width))
    if len(parts) == 1:
        return rdm.distances(items, items)
    # Very wide vectors go part by part, and products then differ in their last bits.
    _, first, group = np.unique(rdm.first_copy, return_index=True, return_inverse=True)
    upper = np.triu(np.vstack([rdm.distances(items[part], items) for part in parts]))
    return (upper + upper.T)[np.ix_(first[group], first[group])]


def _upper_triangle(square: Matrix) -> Matrix:
    """SciPy's `squareform` would first copy a matrix that does not own its memory."""
    return np.concatenate([row[k + 1 :] for k, row in enumerate(square)])


def _kendall(
    tau: Callable[..., Matrix],
    parts: Sequence[RsmPart],
    size: int,
    threads: int | None,
    advance: Advance,
) -> Matrix:
    layers, n = len(parts), size * (size - 1) // 2
    steps, done = layers * (layers + 3) // 2, 0.0

    def count(more: float) -> None:
        nonlocal done
        advance(int(done := done + more), steps)

    rankings = []
    for ranking in in_threads(RsmPart.ranked, parts, threads):
        rankings.append(ranking[0])
        count(2)
    tied = np.array([ranking.tied_pairs for ranking in rankings])
    scores = np.diag(n * (n - 1) // 2 - tied)
    by_ties = np.argsort(tied, kind="stable")
    merged = by_ties[: sum(merge_count.suits(n, own) for own in tied)]
    if len(merged) > 1:
        own = [rankings[layer] for layer in merged]
        scores[np.ix_(merged, merged)] = merge_count.scores(own, threads, count)

    def against_later(place: int) -> int:
        # Ties cost less in the visiting order, so each layer lends its ranks to those with more.
        b, later = by_ties[place], by_ties[max(place + 1, len(merged)) :]
        ranks = np.empty_like(rankings[b].order)
        fill_lowest_ranks(rankings[b].order, rankings[b].ties, ranks)
        for a in later:
            score = tree_count.count_pair(rankings[a].order, rankings[a].ties, ranks, tied[b] > 0)
            scores[a, b] = scores[b, a] = score
        return len(later)

    if len(merged) < layers:
        for counted in in_threads(against_later, range(layers - 1), threads):
            count(counted)
    return tau(scores, n, tied[:, None], tied[None, :])


def _by_products(
    entries: Callable[..., Matrix],
    parts: Sequence[RsmPart],
    size: int,
    threads: int | None,
    advance: Advance,
) -> Matrix:
    stacked = np.empty((0, 0))
    for layer, row in enumerate(in_threads(entries, parts, threads)):
        if layer == 0:
            stacked = np.empty((len(parts), len(row)))
        stacked[layer] = row
        advance(layer + 1, len(parts))
    (matrix,) = in_threads(correlations, [stacked], 1)
    return matrix


def _values(part: RsmPart) -> Matrix:
    return center(_upper_triangle(whole_rdm(part.rdm())))


def _ranks(part: RsmPart) -> Matrix:
    return midranks(part.ranked())[0]


def _kernel_entries(part: RsmPart, *, debiased: bool) -> Matrix:
    """Return the centred linear kernel, laid out so that dot products are HSIC values.

    The distances are taken for Euclidean. Centring squared distances gives the kernel of the
    centred vectors (times -2, which cancels), and the unbiased centring gives the debiased form.
    """
    kernel = whole_rdm(part.rdm()) ** 2
    n = len(kernel)
    np.fill_diagonal(kernel, 0)
    sums = kernel.sum(axis=0)
    row_share, total_share = (n - 2, (n - 1) * (n - 2)) if debiased else (n, n * n)
    kernel -= sums / row_share
    kernel -= sums[:, None] / row_share - sums.sum() / total_share
    diagonal = np.zeros(0) if debiased else np.diagonal(kernel) / np.sqrt(2)
    return np.concatenate([_upper_triangle(kernel), diagonal])


RSM_COMPARISONS: dict[str, Callable[..., Any]] = {
    "tau-a": partial(_kendall, kendall.tau_a),
    "tau-b": partial(_kendall, kendall.tau_b),
    "spearman": partial(_by_products, _ranks),
    "pearson": partial(_by_products, _values),
    "cka": partial(_by_products, partial(_kernel_entries, debiased=False)),
    "cka-debiased": partial(_by_products, partial(_kernel_entries, debiased=True)),
}


def check_rsm_comparison(comparison: str, n: int, unit: str) -> None:
    if comparison not in RSM_COMPARISONS:
        choices = some_of(RSM_COMPARISONS, 9)
        raise InputError(f"The RSM's comparison cannot be {comparison!r}. Choose from {choices}.")
    if comparison == "cka-debiased" and n < 4:
        raise InputError(f"Debiased CKA needs at least 4 {unit}s, but there are {n}.")


def for_rsm(layer: Layer, comparison: str) -> Layer:
    """Linear CKA is a matter of the vectors themselves, whichever distance was chosen."""
    if (
        comparison.startswith("cka")
        and isinstance(layer, Vectors)
        and layer.distance != "euclidean"
    ):
        return Vectors(layer.data, "euclidean")
    return layer


def similarity_matrix(
    parts: Sequence[RsmPart],
    size: int,
    *,
    comparison: str,
    threads: int | None = None,
    advance: Advance = lambda done, total: None,
) -> Matrix:
    """Return layers × layers. Each part has `size` items, and is made of `for_rsm`."""
    return RSM_COMPARISONS[comparison](parts, size, threads, advance)
