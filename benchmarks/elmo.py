"""Run ELMo at its official size, with random weights, for its shapes, speed and memory.

    python benchmarks/elmo.py CORPUS [--first N]

The peer is the same network given one sentence at a time, timed on a sample and scaled by tokens.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import torch

from horsa.corpus.loading import read_corpus
from horsa.encoders.elmo.network import (
    BiLM,
    character_ids,
    penn_tokens,
    random_weights,
    read_architecture,
    read_weights,
)
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.runtime.work import Work

#: The sizes of elmo_2x4096_512_2048cnn_2xhighway.
OPTIONS = {
    "lstm": {
        "cell_clip": 3,
        "proj_clip": 3,
        "use_skip_connections": True,
        "n_layers": 2,
        "projection_dim": 512,
        "dim": 4096,
    },
    "char_cnn": {
        "embedding": {"dim": 16},
        "filters": [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]],
        "n_highway": 2,
        "n_characters": 262,
        "max_characters_per_token": 50,
        "activation": "relu",
    },
}
SAMPLE = 16


def save_random_model(folder):
    (folder / "options.json").write_text(json.dumps(OPTIONS))
    architecture = read_architecture(folder / "options.json")
    with h5py.File(folder / "weights.hdf5", "w") as stored:
        stored.update(random_weights(architecture, seed=0))
    return architecture


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--first", type=int, default=2368, help="sentences to encode")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    corpus = read_corpus(arguments.corpus, first_sentences=arguments.first)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        architecture = save_random_model(folder)
        start = time.process_time()
        source = open_model("E", folder, corpus.items(), EncodingOptions(device="cpu"))
        found = np.array([layer.data for layer in source.encode(Work(cache=False)).values()])
        ours, peak = time.process_time() - start, peak_gigabytes()
        network = BiLM(architecture, read_weights(folder / "weights.hdf5", architecture))

    sentences = [character_ids(penn_tokens(words)[0], 50) for words in corpus.words]
    sample = np.random.default_rng(0).permutation(len(sentences))[:SAMPLE]
    start, error = time.process_time(), 0.0
    for row in sample:
        layers = torch.cat(list(network.layers(torch.tensor(sentences[row])[None], {})))
        error = max(error, np.abs(layers[:, 1:-1].mean(dim=1).numpy() - found[:, row]).max())
    lengths = np.array([len(sentence) for sentence in sentences])
    theirs = (time.process_time() - start) * lengths.sum() / lengths[sample].sum()

    n_weights = sum(np.prod(shape) for shape in architecture.shapes().values())
    print(f"{n_weights / 1e6:.1f} million weights; {', '.join(source.names)}: {found.shape[1:]}")
    print(
        f"horsa, one thread, from the files: {ours:.1f} s, {lengths.sum() / ours:.0f} tokens a "
        f"second; peak memory of the process {peak:.2f} GB"
    )
    print(
        f"a sentence at a time (from {len(sample)}): {theirs:.1f} s; horsa is {theirs / ours:.1f}× "
        f"as fast, and differs by at most {error:.1e}"
    )


if __name__ == "__main__":
    main()
