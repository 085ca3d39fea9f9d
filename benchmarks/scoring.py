"""`horsa score` beside minicons and beside bare products, on one thread and without loading.

python benchmarks/scoring.py equal CORPUS MODEL...   how far its surprisal is from minicons'
python benchmarks/scoring.py speed CORPUS            GPT-2's surprisal and lens for 200 sentences
python benchmarks/scoring.py memory NATURAL_STORIES  the lens of all layers, in a new process
"""

import sys
import time
import warnings

import numpy as np
import torch
from measuring import cpu_seconds, in_new_process, measured, peak_gigabytes

import horsa
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.encoders.transformer.products import linear
from horsa.runtime.work import Work

GPT2, WIDTH, VOCABULARY, DEPTH = "openai-community/gpt2", 768, 50257, 12
AS_HORSA = {"surprisal": True, "base_two": True, "bos_token": True}


def equal(corpus: str, *models: str) -> None:
    from minicons.scorer import IncrementalLMScorer

    texts = horsa.read_corpus(corpus, first_sentences=20).sentences["text"].tolist()
    for model in models:
        peer = IncrementalLMScorer(model, "cpu", dtype=torch.float32)
        start = {"bos_token": peer.tokenizer("a").input_ids[0] != peer.tokenizer.bos_token_id}
        theirs = []
        for text in texts:
            tokens, bits = zip(*peer.token_score([text], **AS_HORSA | start)[0][1:], strict=True)
            theirs += list(np.bincount(np.cumsum([one[0] == "Ġ" for one in tokens]), bits))
        own = horsa.score(texts, {"M": model}, word_boundary="leading")["M:surprisal"]
        measured(f"{model}: largest difference from minicons", np.abs(own - theirs).max(), "bits")


def own_seconds(corpus: horsa.Corpus, readout: str, boundary: str) -> tuple[float, int]:
    """Return the time of a pass and the tokens that it predicts."""
    aside, tokens = 0.0, 0

    def runner(job, pieces):
        nonlocal aside, tokens
        aside += cpu_seconds(lambda: job(pieces[0]), 1)  # loads the weights
        for number, piece in pieces.items():
            tokens += int(piece[readout][1].sum())
            yield number, job(piece)

    options = EncodingOptions(device="cpu", word_boundary=boundary)
    model = open_model("G", GPT2, corpus.items("word", context="none"), options, vectors=False)
    asked, start = model.ask(readout), time.process_time()
    asked.compute(Work(cache=False, runner=runner))
    return time.process_time() - start - aside, tokens


def speed(source: str) -> None:
    from minicons.scorer import IncrementalLMScorer

    corpus, peer = horsa.read_corpus(source, first_sentences=200), IncrementalLMScorer(GPT2, "cpu")
    texts = corpus.sentences["text"].tolist()

    def score(size: int, **options: bool) -> None:
        for start in range(0, len(texts), size):
            peer.token_score(texts[start : start + size], **AS_HORSA, **options)

    sizes = {size: cpu_seconds(lambda size=size: score(size), 1) for size in (4, 8, 16, 32)}
    best = min(sizes, key=sizes.get)
    peers = {
        "leading": sizes[best],
        "trailing": cpu_seconds(lambda: score(best, bow_correction=True), 1),
    }
    for boundary, seconds in peers.items():
        own, tokens = own_seconds(corpus, "surprisal", boundary)
        measured(f"surprisal of 200 sentences, {boundary} boundary: horsa", own, "s")
        measured(
            f"surprisal, {boundary} boundary: minicons at its best batch over horsa",
            seconds / own,
            "times",
        )
    # The last layer's product is surprisal's own.
    lens = (own_seconds(corpus, "lens", "trailing")[0] - own) / DEPTH / tokens
    states, head = torch.randn(256, WIDTH), torch.randn(VOCABULARY, WIDTH)
    plain = min(
        cpu_seconds(lambda how=how: how(states, head))
        for how in (linear, torch.nn.functional.linear)
    )
    measured("the lens's rate over that of its plain product", plain / len(states) / lens, "share")


def memory(source: str) -> None:
    for count in (100, 485):
        peak = float(in_new_process(__file__, "lens", source, count).communicate()[0])
        measured(f"the lens of 13 layers for {count} sentences of Natural Stories", peak, "GB")


def lens(source: str, count: str) -> None:
    horsa.score(source, {"G": GPT2}, readouts="lens", first_sentences=int(count), cache=False)
    print(peak_gigabytes())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    {"equal": equal, "speed": speed, "memory": memory, "lens": lens}[sys.argv[1]](*sys.argv[2:])
