"""An ELMo folder as a model."""

import math
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from horsa.data.items import Items, split_at
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.elmo import network as files
from horsa.encoders.elmo.network import PADDING, character_ids, penn_tokens
from horsa.encoders.options import choose_layers
from horsa.encoders.vectors import Encoding
from horsa.encoders.windows import SPECIAL, Tokens, plan_windows, report_looking_ahead, shuffled
from horsa.errors import InputError, notify
from horsa.runtime.cache import file_checksum
from horsa.runtime.work import Job

_CITATION = "Peters et al. (2018), Deep contextualized word representations, NAACL"

# An LSTM's step multiplies one token of each sentence, so it needs more sentences to run well.
_BATCH_FACTOR = 2


def open_elmo(folder: Path, request: Request) -> CheckedModel:
    """Check the two files against each other. Layer 1 is the character encoder."""
    label, options = request.label, request.options
    request.checking.check_device(options.device)
    options_file, weights_file = files.find_files(folder)
    architecture = files.read_architecture(options_file)
    files.check_weights(weights_file, architecture)
    depth = architecture.n_layers + 1
    layers = choose_layers(label, options.layers, depth)
    if options.pooling == "cls":
        raise InputError(f"{label} is ELMo, which has no [CLS] token. Use another --pooling.")
    if options.dtype != "float32":
        notify(f"{label} is ELMo, which runs in float32 whatever --dtype is.")
    checksum = file_checksum(weights_file)
    report_looking_ahead(label, request.items)

    def checked(untrained_seed: int | None, items: Items) -> CheckedModel:
        encoding = Encoding(
            job_at=partial(_job, architecture, weights_file, checksum, untrained_seed, layers),
            windows=plan_windows(label, items, _contexts(items, architecture), options.pooling),
            settings=["elmo", astuple(architecture), checksum, untrained_seed],
            device=options.device,
            layers=layers,
            depth=depth,
            batch_factor=_BATCH_FACTOR,
        )
        return CheckedModel(
            label=label,
            layers=layers,
            depth=depth,
            widths=(2 * architecture.projection,) * len(layers),
            weight_bytes=4 * sum(map(math.prod, architecture.shapes().values())),
            provenance={
                "kind": "elmo",
                "spec": str(folder.resolve()),
                "revision": checksum,
                "causal": False,
                "context": items.context,
                "pooling": options.pooling,
                "dtype": "float32",
                "initial_state": "zero",
                "citation": _CITATION,
            },
            compute=encoding.compute,
            baselines={
                "untrained": lambda seed: checked(seed, items),
                "shuffled": lambda seed: checked(untrained_seed, shuffled(items, seed)),
            },
        )

    return checked(None, request.items)


def _job(*fields: Any) -> Job:
    from horsa.encoders.elmo.forward import PoolLayers  # imports PyTorch

    return PoolLayers(*fields)


def _contexts(items: Items, architecture: files.Architecture) -> list[Tokens]:
    """Each sentence keeps its <S> and </S>, and the LSTMs' states run on through a passage."""
    pieces = split_at(items.sentences, items.contexts[:, 0])  # a gap cuts a sentence's context
    sentences, starts = items.words_in(pieces), pieces[:, 0]
    contexts = []
    for first, stop in np.searchsorted(starts, items.contexts):
        characters, words = [], []
        for sentence in range(first, stop):
            tokens, numbers = penn_tokens(sentences[sentence])
            characters.append(character_ids(tokens, architecture.characters_per_token))
            words += [SPECIAL, *(numbers + starts[sentence] - starts[first]), SPECIAL]
        # Each step of a batch reads all the LSTM's weights, however few its texts. So lengths are
        # rounded up to 8, 12, 16, 24, 32, 48 and so on, which makes fewer and fuller batches.
        extra = -len(words) % max(4, 2 ** (len(words).bit_length() - 2))
        padded = np.pad(np.concatenate(characters), ((0, extra), (0, 0)), constant_values=PADDING)
        numbers = np.array(words + [SPECIAL] * extra, np.int32)
        contexts.append(Tokens((padded,), numbers, numbers))
    return contexts
