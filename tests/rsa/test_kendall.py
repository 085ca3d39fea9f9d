import os
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau, rankdata

from horsa.rsa.kernel import blocked_count, kendall, tree_count
from horsa.rsa.kernel.ranks import Ranking, midranks, rank_rows
from tests.rsa.oracles import kendall_score


def ranked(values):
    ranking = Ranking.empty(values.shape[:2], values.shape[2])
    for layer, rows in enumerate(values):
        rank_rows(rows, ranking[layer])
    return ranking


def both_counts(values):
    """Scores by the count that horsa chooses, and by the tree alone."""
    ranking, rows = ranked(values), values.shape[1]
    pairs = np.array(list(combinations(range(len(values)), 2)))
    chosen = kendall.scores(ranking, slice(0, rows), pairs)
    by_tree, everywhere = np.zeros_like(chosen), np.ones(chosen.shape, bool)
    tree_count.count_chosen_pairs(
        ranking.order, ranking.ties, ranking.tied_pairs, everywhere, np.arange(rows), pairs, by_tree
    )
    return pairs, chosen, by_tree


def related_values(rng, layers, rows, n, levels):
    values = rng.random((1, rows, n)) + rng.random((layers, rows, n))
    return np.floor(values / 2 * np.reshape(levels, (-1, 1, 1)))


def assert_definition(values):
    pairs, chosen, by_tree = both_counts(values)
    expected = [[kendall_score(row[a], row[b]) for a, b in pairs] for row in values.swapaxes(0, 1)]
    np.testing.assert_array_equal(chosen, expected)
    np.testing.assert_array_equal(by_tree, expected)


@pytest.mark.parametrize("n", [*range(2, 70), 127, 128, 129, 255, 256, 257, 1023, 1024, 1025])
def test_counts_equal_the_definition_at_every_small_size(n):
    # Constant, binary, heavily tied, lightly tied (twice) and distinct layers, side by side.
    levels = [1, 2, 7, n, 3 * n, 1e12]
    assert_definition(related_values(np.random.default_rng(n), 6, 2, n, levels))


@pytest.mark.parametrize("layers", [2, 3, 15, 16, 17, 18, 32, 33, 34, 50, 66])
def test_any_number_of_layers_fills_the_lanes(layers):
    rng = np.random.default_rng(layers)
    assert_definition(related_values(rng, layers, 1, 41, rng.choice([30, 1e12], layers)))


def kernel_boundaries():
    """Sizes on both sides of every change of run length class, histogram or key width."""
    sizes = np.arange(2, 30_000)
    lengths = np.array([blocked_count.run_length(n) for n in sizes])
    vectors = np.ceil(np.ceil(sizes / lengths) / 32)
    edges = sizes[1:][(np.diff(vectors) != 0) | (np.diff(lengths > 64) != 0)]
    edges = [*edges[:4], *edges[4::5], 4097, 16_385, 24_577, blocked_count.LONGEST_ROW + 1, 65_536]
    return sorted({int(edge) + step for edge in edges for step in (-1, 0)} | {65_537, 262_145})


@pytest.mark.parametrize("n", kernel_boundaries())
def test_counts_equal_scipy_around_the_large_boundaries(n):
    values = related_values(np.random.default_rng(n), 5, 1, n, [9, 4 * n, 4 * n, 1e14, 1e14])
    values[4] = -values[3]  # every pair discordant: the largest value that any counter can reach
    pairs, chosen, by_tree = both_counts(values)
    counts = [np.unique(layer, return_counts=True)[1] for layer in values]
    untied = [float(n * (n - 1) // 2 - (c * (c - 1) // 2).sum()) for c in counts]
    expected = [
        round(kendalltau(values[a, 0], values[b, 0]).statistic * np.sqrt(untied[a] * untied[b]))
        for a, b in pairs
    ]
    np.testing.assert_array_equal(chosen[0], expected)
    np.testing.assert_array_equal(by_tree[0], expected)


@pytest.mark.parametrize("group", [361, 362, 363, 364])
def test_one_group_of_ties_at_the_limit_of_the_correction(group):
    n = 4200
    assert (361 * 360 // 2) < blocked_count.most_tied_pairs(n) < (363 * 362 // 2)
    values = np.random.default_rng(group).random((3, 1, n))
    values[:2, :, :group] = 0.5
    values[2, 0, :group] = np.linspace(0.6, 0.4, group)
    assert_definition(values)


AWKWARD_ROWS = {
    "neighbouring floats and an outlier": lambda r: np.append(1 + r.permutation(999) * 2e-16, 1e9),
    "the whole float range": lambda r: r.uniform(-1, 1, 500) * 1.7e308,
    "subnormal": lambda r: r.integers(0, 40, 500) * 5e-324,
    "signed zeros": lambda r: r.choice([0.0, -0.0, 1.0], 200),
    "constant": lambda r: np.full(130, 3.5),
    "long, close and tied": lambda r: np.append(r.integers(0, 3000, 6000) * 1e-17, 5.0),
}


@pytest.mark.parametrize("kind", AWKWARD_ROWS)
def test_ranking_equals_a_stable_argsort(kind):
    row = AWKWARD_ROWS[kind](np.random.default_rng(0))
    ranking = ranked(row[None, None])[0]
    np.testing.assert_array_equal(ranking.order[0], np.argsort(row, kind="stable"))
    np.testing.assert_array_equal(midranks(ranking)[0], rankdata(row) - (len(row) + 1) / 2)


@pytest.mark.parametrize("n", [2, 7, 63, 64, 65, 1000, 4096, 4097, 16_384, 16_385, 70_001])
@pytest.mark.parametrize("outlier", [1, 30, 1e3, 1e9])
def test_values_that_share_a_key_are_ordered_and_their_ties_found(n, outlier):
    """The farther the outlier, the more values a key cannot tell apart."""
    rng = np.random.default_rng(n)
    values = rng.random((11, n))
    values[:, rng.integers(n, size=n // 5)] = values[:, rng.integers(n, size=n // 5)]
    values[:, 0] = outlier
    ranking = ranked(values[None])[0]
    np.testing.assert_array_equal(ranking.order, np.argsort(values, kind="stable"))
    flags = np.unpackbits(ranking.ties.astype("<u8").view(np.uint8), axis=1, bitorder="little")
    np.testing.assert_array_equal(flags[:, 1:n], np.diff(np.sort(values)) == 0)
    assert not flags[:, [0, *range(n, flags.shape[1])]].any()
    sizes = [np.unique_counts(row).counts for row in values]
    assert ranking.tied_pairs.tolist() == [(m * (m - 1) // 2).sum() for m in sizes]


@pytest.mark.slow
def test_the_kernel_needs_no_particular_processor(tmp_path):
    """Compiled for the architecture's baseline, vectors are split as they are on Arm."""
    check = (
        "import numpy as np; from tests.rsa.test_kendall import *;"
        "assert_definition(related_values(np.random.default_rng(0), 4, 1, 700, [3, 999, 1e9, 1e9]))"
        ";from tests.rsa import test_merge_count;"
        "test_merge_count.test_scores_equal_scipys(32768)"
    )
    portable = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    subprocess.run([sys.executable, "-c", check], env={**os.environ, **portable}, check=True)
