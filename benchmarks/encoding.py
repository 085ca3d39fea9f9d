"""Time the encoder against the two loops that people write, and against bare matrix products.

    python benchmarks/encoding.py CORPUS [--model NAME] [--first N] [--bfloat16]
    python benchmarks/encoding.py CORPUS --measure sentences worker

Every contender goes from text to the mean vector of each layer, in float32 on the CPU, with its
weights already loaded. The two loops are timed on a sample of the corpus's runs of 32 sentences,
and scaled by the tokens that they would compute.

`--measure` chooses other timings instead: GPT-2's vectors and surprisal for the corpus's
`sentences`, and a small model on a Dask `worker` beside a local run.
"""

import argparse
import time

import numpy as np
import torch
import transformers
from encoding_work import on_a_worker, one_pass, product_rate
from scipy import stats

from horsa.corpus.loading import read_corpus
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.rsa.api import agreement
from horsa.runtime.work import Work

BATCH = 32


def plain_loop(model, tokenizer, texts, size):
    """Return layers × sentences × dimensions, from batches in the order of the corpus."""
    pooled = []
    for start in range(0, len(texts), size):
        inputs = tokenizer(
            texts[start : start + size],
            padding=size > 1,
            return_tensors="pt",
            return_special_tokens_mask=True,
        )
        mask = (1 - inputs.pop("special_tokens_mask")).float()[:, None]
        with torch.inference_mode():
            states = model(**inputs, output_hidden_states=True).hidden_states[1:]
        pooled.append(torch.stack([(mask @ state)[:, 0] / mask.sum(2) for state in states]))
    return torch.cat(pooled, dim=1).numpy()


def encode(arguments, corpus, dtype, clock, between=lambda done, total: None):
    """Return horsa's vectors and seconds. `between` runs after each batch, off the clock."""
    aside = 0.0

    def runner(job, pieces):
        nonlocal aside
        start = clock()
        job(pieces[len(pieces) - 1])  # loads the weights
        aside += clock() - start
        for number, piece in pieces.items():
            yield number, job(piece)
            start = clock()
            between(number + 1, len(pieces))
            aside += clock() - start

    start = clock()
    source = open_model(
        "B", arguments.model, corpus.items(), EncodingOptions(device="cpu", dtype=dtype)
    )
    vectors = [layer.data for layer in source.encode(Work(cache=False, runner=runner)).values()]
    return dict(zip(source.names, vectors, strict=True)), clock() - start - aside


def compare_speed(arguments, corpus, clock):
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = transformers.AutoModel.from_pretrained(arguments.model, dtype=torch.float32).eval()
    texts = corpus.sentences["text"].tolist()
    ids = tokenizer(texts)["input_ids"]
    runs = [range(at, min(at + BATCH, len(texts))) for at in range(0, len(texts), BATCH)]
    sample = np.unique(np.linspace(0, len(runs) - 1, arguments.runs).round().astype(int))
    plain_loop(model, tokenizer, texts[:2], 1)
    seconds, expected, rates = {1: 0.0, BATCH: 0.0}, {}, []

    def peers(done, total):
        # In turns with horsa's batches, so that a busy spell slows all alike.
        while len(expected) < len(sample) * done // total:
            run = sample[len(expected)]
            for size in (BATCH, 1):
                start = clock()
                expected[run] = plain_loop(model, tokenizer, [texts[i] for i in runs[run]], size)
                seconds[size] += clock() - start
            rates.append(product_rate(clock))

    layers, ours = encode(arguments, corpus, "float32", clock, peers)
    found = np.array(list(layers.values()))
    error = max(np.abs(found[:, runs[run]] - vectors).max() for run, vectors in expected.items())
    lengths = [[len(ids[i]) for i in run] for run in runs]
    tokens = {
        1: np.array([sum(run) for run in lengths]),
        BATCH: np.array([max(run) * len(run) for run in lengths]),
    }
    print(
        f"{arguments.model}, {len(texts):,} sentences, {tokens[1].sum():,} tokens, "
        f"{torch.get_num_threads()} thread(s); the loops ran {len(sample)} of {len(runs)} runs"
    )
    print(f"horsa: {ours:.1f} s; its vectors differ from the loop's by at most {error:.1e}")
    for size, name in ((1, "a sentence at a time"), (BATCH, f"unsorted batches of {BATCH}")):
        theirs = seconds[size] * tokens[size].sum() / tokens[size][sample].sum()
        print(f"{name}: {theirs:.1f} s; horsa is {theirs / ours:.2f}× as fast")
    # Only the dense layers count as work, and a repeated sentence counts once.
    weights = sum(
        weight.numel()
        for name, weight in model.named_parameters()
        if weight.ndim == 2 and not any(part in name for part in ("embed", "wte", "wpe", "pooler"))
    )
    rate = 2 * weights * sum(map(len, set(map(tuple, ids)))) / ours
    print(
        f"{rate / 1e9:.0f} GFLOP/s, {rate / np.median(rates):.0%} of the "
        f"{np.median(rates) / 1e9:.0f} GFLOP/s of a 2,048 × 2,048 product"
    )
    return layers, ours


def compare_precision(arguments, corpus, clock, exact, seconds):
    rounded, taken = encode(arguments, corpus, "bfloat16", clock)
    tables = [agreement(layers) for layers in (exact, rounded)]
    change = (tables[0] - tables[1]).abs().to_numpy()
    print(
        f"bfloat16: {seconds / taken:.2f}× as fast as float32; agreement moves by "
        f"{np.median(change):.1e} (median) and {change.max():.1e} (most)"
    )
    for target in (*corpus.measures, "n_words"):
        values = corpus.sentences[target].to_numpy(float)
        known = ~np.isnan(values)
        rhos = [[stats.spearmanr(t[pair][known], values[known])[0] for pair in t] for t in tables]
        change = np.abs(np.subtract(*rhos))
        print(f"  ρ with {target} by {np.median(change):.4f} (median), {change.max():.4f} (most)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--model", default="google-bert/bert-base-uncased")
    parser.add_argument("--first", type=int, default=2368, help="sentences to encode")
    parser.add_argument("--runs", type=int, default=10, help="runs of 32 that the loops encode")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--bfloat16", action="store_true", help="also measure its effect on ρ")
    parser.add_argument(
        "--measure",
        nargs="+",
        default=["loops"],
        choices=("loops", "sentences", "worker"),
    )
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # One thread's CPU time is its wall time on a quiet machine, and steadier on a busy one.
    clock = time.process_time if arguments.threads == 1 else time.perf_counter
    corpus = read_corpus(arguments.corpus, first_sentences=arguments.first)
    if "loops" in arguments.measure:
        layers, seconds = compare_speed(arguments, corpus, clock)
        if arguments.bfloat16:
            compare_precision(arguments, corpus, clock, layers, seconds)
    if "sentences" in arguments.measure:
        one_pass(corpus, "sentence", clock)
    if "worker" in arguments.measure:
        on_a_worker(corpus)


if __name__ == "__main__":
    main()
