"""Agreement and the RSM at the paper's size, on one thread.

python benchmarks/agreement.py [limit] [peers] [ties]

`limit` gives each over the float64 matrix products alone, by CPU time. `peers` needs
`pip install ".[bench]"`. They would take minutes, so a sample of their work is timed and scaled up:
one layer's RDM, 300 pairs of rows, and one pair of whole RDMs.
"""

import sys
from itertools import combinations
from typing import Any

import numpy as np
from measuring import (
    LAYERS,
    SENTENCES,
    Layers,
    cpu_seconds,
    describe_machine,
    make_layers,
    measured,
    peak_gigabytes,
    seconds,
)
from threadpoolctl import threadpool_limits

import horsa
from horsa.rsa.kernel import kendall
from horsa.rsa.kernel.ranks import Ranking, rank_rows

PAIRS = LAYERS * (LAYERS - 1) // 2
ROW_PAIRS = SENTENCES * PAIRS
SAMPLED_ROWS = 300


def sampled_rows(vectors: Any) -> Any:
    rdm = horsa.rdm(vectors)
    return np.array([np.delete(rdm[row], row) for row in range(SAMPLED_ROWS)])


def peers(layers: Layers, ours: Any) -> dict[str, tuple[float, float]]:
    """Return each peer's seconds for all RDMs and for all counts, having checked its values."""
    import mne_rsa
    import rsatoolbox
    from mne_rsa.rsa import _kendall_tau_a
    from rsatoolbox.rdm.compare import _tau_a

    # Their public calls want whole RDMs, so rows go to the inner functions, which is faster too.
    x = layers["L1"].astype(np.float64)
    tools = {
        "rsatoolbox": (
            lambda: rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(x), method="correlation"),
            _tau_a,
        ),
        "mne-rsa": (lambda: mne_rsa.compute_rdm(x, metric="correlation"), _kendall_tau_a),
    }
    a, b = sampled_rows(layers["L11"]), sampled_rows(layers["L12"])
    times = {}
    for name, (make_rdm, tau) in tools.items():
        np.testing.assert_allclose(list(map(tau, a, b)), ours[:SAMPLED_ROWS], rtol=0, atol=1e-12)
        counts = cpu_seconds(lambda tau=tau: list(map(tau, a, b))) / SAMPLED_ROWS * ROW_PAIRS
        times[name] = (cpu_seconds(make_rdm, 2) * LAYERS, counts)
    return times


def count_seconds(layers: Layers) -> float:
    ranking = Ranking.empty((LAYERS, SAMPLED_ROWS), SENTENCES - 1)
    for layer, vectors in enumerate(layers.values()):
        rank_rows(sampled_rows(vectors), ranking[layer])
    pairs = np.array(list(combinations(range(LAYERS), 2)))
    return (
        cpu_seconds(lambda: kendall.scores(ranking, slice(None), pairs)) / SAMPLED_ROWS * SENTENCES
    )


def ties(layers: Layers) -> None:
    from sklearn.feature_extraction.text import TfidfTransformer

    untied = seconds(lambda: horsa.agreement(layers, threads=1))
    rng = np.random.default_rng(1)
    rows = np.arange(SENTENCES)
    copies = rng.choice(SENTENCES, round(0.03 * SENTENCES), replace=False)
    rows[copies] = rng.choice(np.setdiff1d(rows, copies), len(copies))
    repeated = {name: vectors[rows] for name, vectors in layers.items()}
    ratio = seconds(lambda: horsa.agreement(repeated, threads=1)) / untied
    measured("3% duplicate sentences over none", ratio, "times")

    # Sentences of 4 to 20 words from a Zipf distribution, as in a novel.
    weights = 1 / np.arange(1, 5001)
    counts = rng.multinomial(rng.integers(4, 21, SENTENCES), weights / weights.sum())
    with_tfidf = {**layers, "T": TfidfTransformer().fit_transform(counts)}
    distances = dict.fromkeys(layers, "correlation") | {"T": "cosine"}
    extra = seconds(lambda: horsa.agreement(with_tfidf, distances, threads=1)) - untied
    tied = np.mean(horsa.rdm(with_tfidf["T"], "cosine") == 1)
    print(
        f"tf-idf ({tied:.0%} of its distances equal) against {LAYERS} layers: each added pair "
        f"takes {extra / LAYERS / (untied / PAIRS):.2f}× a pair without ties"
    )


def whole_rdms(layers: Layers, rdm_seconds: float) -> None:
    from rsatoolbox.rdm import compare
    from scipy.spatial.distance import squareform

    a, b = (squareform(horsa.rdm(layers[name])) for name in ("L11", "L12"))
    two = horsa.rsm({name: layers[name] for name in ("L11", "L12")})
    np.testing.assert_allclose(two.iloc[0, 1], compare(a, b, "tau-a"), rtol=0, atol=1e-12)
    theirs = cpu_seconds(lambda: compare(a, b, "tau-a"), 2) * PAIRS + rdm_seconds
    ours = cpu_seconds(lambda: horsa.rsm(layers, threads=1), 2)
    measured("the RSM by τ_A", ours, "s")
    measured("the RSM: rsatoolbox over horsa", theirs / ours, "times")


def limit(layers: Layers) -> None:
    x = layers["L1"].astype(np.float64)
    products = cpu_seconds(lambda: x @ x.T, 8) * LAYERS
    agreement = cpu_seconds(lambda: horsa.agreement(layers, threads=1), 2)
    measured("the float64 matrix products alone", products, "s")
    for name, spent in {
        "agreement": agreement,
        "the RSM by τ_A": cpu_seconds(lambda: horsa.rsm(layers, threads=1), 1),
    }.items():
        measured(f"{name} over those products", spent / products, "times")


def against_peers(layers: Layers) -> None:
    before = peak_gigabytes()
    found = horsa.agreement(layers, threads=1)
    memory = peak_gigabytes() - before
    ours = cpu_seconds(lambda: horsa.agreement(layers, threads=1))
    times = peers(layers, found["L11-L12"])
    measured("agreement", ours, "s")
    measured("agreement, beyond the vectors", memory, "GB")
    count = count_seconds(layers)
    for name, (rdms, counts) in times.items():
        measured(f"agreement: {name} over horsa", (rdms + counts) / ours, "times")
        measured(f"the count alone: {name} over horsa", counts / count, "times")
    whole_rdms(layers, times["rsatoolbox"][0])


PARTS = {"peers": against_peers, "limit": limit, "ties": ties}


def main() -> None:
    describe_machine()
    layers = make_layers()
    few = {name: vectors[:400] for name, vectors in list(layers.items())[:3]}
    horsa.agreement(few), horsa.rsm(few)  # compiles
    for part in sys.argv[1:] or PARTS:
        PARTS[part](layers)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
