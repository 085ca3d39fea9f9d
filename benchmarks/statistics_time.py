"""Time the third order at the paper's size, against the same bootstrap written with SciPy.

2,368 sentences in 20 unequal documents, 10 readers, 24 layers (276 pairs), 4 reading measures,
3 features, centred pairs, row means and row SDs, with the default controls and resamples.
"""

import argparse
import resource
import time
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from horsa.data.variables import ItemTable
from horsa.inference.analysis import analyze
from horsa.inference.inputs import Inputs
from horsa.inference.options import AnalysisOptions

FEATURES = ("log_frequency", "word_senses", "yngve")
MEASURES = ("total_fixation", "first_pass", "total_fixation_sum", "first_pass_sum")


def make_inputs(n: int, depth: int) -> Inputs:
    """Random numbers of the right shapes: the time does not depend on their values."""
    rng = np.random.default_rng(0)
    ids = np.arange(n).astype(str)

    def table(names):
        frame = pd.DataFrame(rng.normal(size=(len(names), n)).T, columns=list(names), copy=False)
        frame.insert(0, "sentence_id", ids)
        return frame

    sentences = table([*MEASURES, *FEATURES, "word_length"]).assign(
        n_words=rng.integers(1, 60, n),
        text=ids,
        trial=np.arange(n),
        document=np.sort(rng.choice(20, n, p=rng.dirichlet(np.full(20, 5.0)))).astype(str),
    )
    layers = [f"B{layer}" for layer in range(1, depth + 1)]
    pairs = pd.DataFrame(
        [(f"B{a}-B{b}", "B", a, "B", b) for a, b in combinations(range(1, depth + 1), 2)],
        columns=["pair", "model_a", "layer_a", "model_b", "layer_b"],
    )
    return Inputs(
        items=ItemTable.describe(
            "sentence", sentences, measures=MEASURES, features={name: {} for name in FEATURES}
        ),
        readings=pd.concat(table(MEASURES).assign(reader=str(reader)) for reader in range(10)),
        layers=pd.DataFrame({"name": layers, "model": "B", "depth": depth}),
        pairs=pairs,
        agreement=table(pairs["pair"]),
        rivals={
            "centered": table(pairs["pair"]),
            "row_mean": table(layers),
            "row_sd": table(layers),
        },
    )


def scipy_seconds_per_correlation(inputs: Inputs, calls: int = 200) -> float:
    rng = np.random.default_rng(0)
    x, y = inputs.agreement["B1-B2"].to_numpy(), inputs.items.table[MEASURES[0]].to_numpy()
    start = time.perf_counter()
    for _ in range(calls):
        rows = rng.integers(len(x), size=len(x))
        stats.spearmanr(x[rows], y[rows])
    return (time.perf_counter() - start) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=2368)
    parser.add_argument("--layers", type=int, default=24)
    parser.add_argument("--resamples", type=int, default=AnalysisOptions().resamples)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    analyze(make_inputs(50, 3), AnalysisOptions(resamples=5))  # compiles, if need be
    inputs = make_inputs(arguments.sentences, arguments.layers)
    options = AnalysisOptions(resamples=arguments.resamples)
    start, cpu_start = time.perf_counter(), time.process_time()
    tables = analyze(inputs, options, threads=arguments.threads).tables
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    correlations = len(tables["correlations"]) + len(tables["rivals"])
    peer = scipy_seconds_per_correlation(inputs) * correlations * max(options.resamples, 1)
    print(f"{correlations:,} correlations, plain and partial; {options.resamples:,} resamples")
    print(f"horsa, the whole third order: {seconds:.1f} s ({cpu:.1f} s of CPU), {peak:.2f} GB peak")
    print(f"scipy.stats.spearmanr, the plain intervals alone: {peer:,.0f} s (from 200 calls)")
    print(f"ratio, by CPU time: {peer / cpu:,.0f}x")


if __name__ == "__main__":
    main()
