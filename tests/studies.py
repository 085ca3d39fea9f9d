"""Small seeded studies for the tests of the pipeline and the command line."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd

from horsa.result.run import RunRecord

WORDS = [
    "the",
    "a",
    "dog",
    "cat",
    "saw",
    "found",
    "old",
    "green",
    "house",
    "river",
    "quickly",
    "under",
    "every",
    "teacher",
    "wrote",
]

#: Settings that keep a test quick when it is not about features or intervals.
QUICK = {"features": ["log_frequency"], "surprisal": "none", "resamples": 0}
QUICK_FLAGS = ["--features", "none", "--resamples", "0"]


def benchmark(name):
    """By path, since an installed package may take the name `benchmarks`."""
    folder = Path(__file__).parents[1] / "benchmarks"
    with mock.patch("sys.path", [str(folder), *sys.path]):
        return SimpleNamespace(**runpy.run_path(str(folder / name)))


def word_table(n=40, readers=4, seed=0):
    rng = np.random.default_rng(seed)
    sentences = [rng.choice(WORDS, rng.integers(4, 13)) for _ in range(n)]
    rows = []
    for reader in range(readers):
        for number, words in enumerate(sentences):
            for word in words:
                first = int(rng.integers(120, 260)) + 12 * len(word)
                rows.append((f"r{reader}", f"s{number}", word, first + rng.integers(90), first))
    columns = ["reader", "sentence_id", "word", "total_fixation", "first_pass"]
    return pd.DataFrame(rows, columns=columns)


def vectors(n=40, layers=3, width=12, seed=0):
    return np.random.default_rng(seed).normal(size=(layers, n, width)).cumsum(axis=0) + 1


def assert_same_tables(one, other):
    for name in RunRecord.declared():
        pd.testing.assert_frame_equal(
            getattr(one, name), getattr(other, name), check_exact=True, obj=name
        )
