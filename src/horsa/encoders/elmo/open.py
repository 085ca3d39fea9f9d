"""An ELMo folder as a model."""

import math
from collections.abc import Mapping
from dataclasses import astuple
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from horsa.data.items import Items, split_at
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.devices import Site, check_device
from horsa.encoders.elmo.network import (
    PADDING,
    Architecture,
    BiLM,
    character_ids,
    check_weights,
    find_files,
    penn_tokens,
    random_weights,
    read_architecture,
    read_weights,
)
from horsa.encoders.options import choose_layers
from horsa.encoders.passes import Network, Pass
from horsa.encoders.readouts import VECTORS, Forward, ReadoutSettings
from horsa.encoders.windows import (
    ABSENT,
    SPECIAL,
    Tokens,
    pooling_windows,
    report_looking_ahead,
    shuffled,
)
from horsa.errors import InputError, notify
from horsa.runtime.cache import file_checksum

_CITATION = "Peters et al. (2018), Deep contextualized word representations, NAACL"

# An LSTM's step multiplies one token of each sentence, so it needs more sentences to run well.
_BATCH_FACTOR = 2


def open_elmo(folder: Path, request: Request) -> CheckedModel:
    """Check the two files against each other. Layer 1 is the character encoder."""
    label, options = request.label, request.options
    request.require_text()
    if request.here:
        check_device(options.device)
    options_file, weights_file = find_files(folder)
    architecture = read_architecture(options_file)
    check_weights(weights_file, architecture)
    depth = architecture.n_layers + 1
    layers = choose_layers(label, options.layers, depth)
    if options.pooling == "cls":
        raise InputError(f"{label} is ELMo, which has no [CLS] token. Use another --pooling.")
    if options.dtype != "float32":
        notify(f"{label} is ELMo, which runs in float32 whatever --dtype is.")
    checksum = file_checksum(weights_file)
    report_looking_ahead(label, request.items)

    def checked(untrained_seed: int | None, items: Items) -> CheckedModel:
        windows = pooling_windows(label, items, _contexts(items, architecture), options.pooling)
        own_pass = Pass(
            load=partial(_load, architecture, weights_file, untrained_seed),
            key=["elmo", astuple(architecture), checksum, untrained_seed],
            device=options.device,
            batch_factor=_BATCH_FACTOR,
        )
        return CheckedModel(
            label=label,
            layers=layers,
            depth=depth,
            has_depth=True,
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
            compute=own_pass.ask_vectors(windows, len(items), layers, depth),
            baselines={
                "untrained": lambda seed: checked(seed, items),
                "shuffled": lambda seed: checked(untrained_seed, shuffled(items, seed)),
            },
        )

    return checked(None, request.items)


def _load(
    architecture: Architecture,
    path: Path,
    untrained_seed: int | None,
    site: Site,
    readouts: Mapping[str, ReadoutSettings],
) -> Network:
    if untrained_seed is None:
        weights = read_weights(path, architecture)
    else:
        weights = random_weights(architecture, untrained_seed)
    network, top = BiLM(architecture, weights, site.device), max(readouts[VECTORS].layers)

    def forward(characters: Any) -> Forward:
        characters = characters.masked_fill(characters == ABSENT, PADDING)
        # An empty state starts every context from zero, so order never matters.
        return Forward(states=dict(enumerate(islice(network.layers(characters, {}), top), 1)))

    return Network(forward, pads=True)


def _contexts(items: Items, architecture: Architecture) -> list[Tokens]:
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
