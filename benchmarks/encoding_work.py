"""The parts of `encoding.py` that time a causal model's one pass, and a Dask worker."""

import time

import numpy as np
import torch
import transformers

import horsa
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.encoders.transformer.products import linear
from horsa.runtime.work import Work

CAUSAL = "openai-community/gpt2"
SMALL = "sentence-transformers/all-MiniLM-L6-v2"


def product_rate(clock):
    """Return the operations a second of a large float32 product, by the faster library."""
    left, right, out = torch.randn(3, 2048, 2048)
    # The second is run once more, to warm up.
    products = [lambda: torch.mm(left, right, out=out), *[lambda: linear(left, right)] * 2]
    seconds = []
    for product in products:
        start = clock()
        product()
        seconds.append(clock() - start)
    return 2 * 2048**3 / min(seconds)


def one_pass(corpus, unit, clock):
    """Print how near the pass for vectors and surprisal comes to the rate of bare products."""
    config = transformers.AutoConfig.from_pretrained(CAUSAL)
    width, depth = config.hidden_size, config.num_hidden_layers
    aside, operations, tokens, rates, passes = 0.0, 0, 0, [], []

    def runner(job, pieces):
        nonlocal aside, operations, tokens
        start = clock()
        last = pieces[len(pieces) - 1]
        job({name: [array[:1] for array in own] for name, own in last.items()})  # loads weights
        aside += clock() - start
        passes.append(job)
        for number, piece in pieces.items():
            yield number, job(piece)
            ids, wanted, start = piece["tokens"][0], piece["surprisal"][1], clock()
            # The blocks' dense layers, the causal half of attention, and the head.
            operations += ids.size * depth * 2 * width * (12 * width + ids.shape[1])
            operations += int(wanted.sum()) * 2 * width * config.vocab_size
            tokens += ids.size
            while len(rates) < 6 * (number + 1) / len(pieces):  # in turns, off the clock
                rates.append(product_rate(clock))
            aside += clock() - start

    items, options = corpus.items(unit), EncodingOptions(device="cpu")
    model = open_model("G", CAUSAL, items, options)
    surprisal = model.ask("surprisal")
    work, start = Work(cache=False, runner=runner), clock()
    surprisal.compute(work)
    model.encode(work)
    seconds, limit = clock() - start - aside, np.median(rates)
    print(
        f"{CAUSAL}, {len(items):,} {unit}s, vectors and surprisal, {tokens:,} "
        f"tokens in {len(passes)} pass: {seconds:.1f} s, {operations / seconds / limit:.0%} of "
        f"the {limit / 1e9:.0f} GFLOP/s of a 2,048 × 2,048 product"
    )


def on_a_worker(corpus):
    """Time from the first finished batch to the last, which leaves out imports and loading."""
    from distributed import Client, LocalCluster

    def seconds(**machine):
        times = []

        def progress(stage, done, total):
            times.append(time.perf_counter())

        horsa.encode(corpus, SMALL, device="cpu", cache=False, progress=progress, **machine)
        return times[-1] - times[1]

    where = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=1, threads_per_worker=2, **where) as local, Client(local) as client:
        one, two, worker = seconds(threads=1), seconds(threads=2), seconds(scheduler=client)
    print(
        f"{SMALL}, {len(corpus.sentences):,} sentences: {one:.1f} s on one thread, {two:.1f} s on "
        f"two, {worker:.1f} s on a worker with two, which is {two / worker:.2f}× the local speed"
    )
