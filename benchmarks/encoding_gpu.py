"""On a GPU: time padded batches against batches of one length, and compare both with the CPU.

    python benchmarks/encoding_gpu.py TEXTS TOKENIZER [--device cuda]

TEXTS has a sentence on each line. The networks have real sizes and random weights, so nothing but
a tokenizer's folder is needed. Loading is not timed.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

from horsa.corpus.corpus import Corpus
from horsa.encoders.devices import BATCHING
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.runtime.work import Work

LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
SMOL = {"hidden_size": 960, "num_hidden_layers": 32, "num_attention_heads": 15}
NETWORKS = {
    "BERT-large": ("bert", {**LARGE, "intermediate_size": 4096}),
    "GPT-2 medium": ("gpt2", LARGE),
    "Llama, 360M": ("llama", {**SMOL, "intermediate_size": 2560, "num_key_value_heads": 5}),
    "ConvBERT, which leaks": ("convbert", {}),
}
CAUSAL = ("gpt2", "llama")
ON_CPU = 100


def corpus_of(texts):
    return Corpus(
        name="texts",
        language="en",
        sentences=pd.DataFrame({"sentence_id": list(map(str, range(len(texts)))), "text": texts}),
        words=tuple(tuple(text.split()) for text in texts),
        measures=(),
        readings=pd.DataFrame(),
        word_readings=pd.DataFrame(),
        provenance={},
    )


def encode(folder, corpus, *, causal, **settings):
    """Return the vectors, any surprisal, the seconds of the batches, and the network's calls."""
    seconds, calls = 0.0, []

    def runner(job, pieces):
        nonlocal seconds
        job(pieces[0])  # loads the weights, and warms the device

        def count(module, arguments):
            if isinstance(module, torch.nn.Embedding) and module.num_embeddings > 10_000:
                calls.append(1)

        with torch.nn.modules.module.register_module_forward_pre_hook(count):
            for number, piece in pieces.items():
                start = time.perf_counter()
                outputs = job(piece)
                seconds += time.perf_counter() - start
                yield number, outputs

    work = Work(cache=False, runner=runner)
    model = open_model("M", folder, corpus.items(), EncodingOptions(**settings))
    bits = model.ask("surprisal").compute(work)["surprisal"] if causal else np.zeros(1)
    vectors = np.array([layer.data for layer in model.encode(work).values()])
    return vectors, bits, seconds, len(calls)


def compare(folder, texts, device, *, causal):
    exact, exact_bits, *_ = encode(folder, corpus_of(texts[:ON_CPU]), causal=causal, device="cpu")
    for dtype in ("float32", "bfloat16"):
        taken = []
        for padded in (False, True):
            BATCHING[device] = replace(BATCHING[device], padded=padded)
            found, bits, seconds, calls = encode(
                folder, corpus_of(texts), causal=causal, device=device, dtype=dtype
            )
            change = np.linalg.norm(found[:, :ON_CPU] - exact, axis=2)
            taken.append(seconds)
            print(
                f"  {dtype}, {'padded' if padded else 'one length'}: {seconds:.2f} s in {calls} "
                f"passes; from the CPU by {(change / np.linalg.norm(exact, axis=2)).max():.1e} of "
                f"a vector and {np.abs(bits[: len(exact_bits)] - exact_bits).max():.1e} bits"
            )
        print(f"  {dtype}: padded is {taken[0] / taken[1]:.2f}× as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts", type=Path)
    parser.add_argument("tokenizer")
    parser.add_argument("--device", default="cuda", choices=("cuda", "mps"))
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    texts = arguments.texts.read_text().splitlines()
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.tokenizer)
    for name, (kind, sizes) in NETWORKS.items():
        config = transformers.AutoConfig.for_model(kind, **sizes, vocab_size=len(tokenizer))
        maker = transformers.AutoModelForCausalLM if kind in CAUSAL else transformers.AutoModel
        with tempfile.TemporaryDirectory() as folder:
            torch.manual_seed(0)
            maker.from_config(config).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            print(f"{name}, {len(texts):,} sentences")
            compare(folder, texts, arguments.device, causal=kind in CAUSAL)


if __name__ == "__main__":
    main()
