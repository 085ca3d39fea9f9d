"""A Hugging Face model, checked against the items without loading its weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request, WordReadout
from horsa.encoders.devices import check_device
from horsa.encoders.options import EncodingOptions, choose_layers
from horsa.encoders.passes import Pass, Question
from horsa.encoders.readouts import READOUTS, VALUES, Readout, ReadoutSettings
from horsa.encoders.transformer.checkpoint import Checkpoint
from horsa.encoders.transformer.forward import load_network
from horsa.encoders.transformer.network import Recipe
from horsa.encoders.transformer.outline import Outline, inspect
from horsa.encoders.transformer.tokens import (
    after_start,
    check_tokens,
    fit_window,
    report_tokens,
    tokenize,
)
from horsa.encoders.windows import (
    Tokens,
    Window,
    are_lone_sentences,
    context_texts,
    is_spaced,
    pooling_windows,
    predicting_windows,
    report_looking_ahead,
    shuffled,
)
from horsa.errors import InputError, notify
from horsa.runtime.cache import Arrays
from horsa.runtime.work import Work

_TRAILING_CITATION = "Pimentel and Meister (2024), How to compute the probability of a word, EMNLP"


def open_transformer(checkpoint: Checkpoint, request: Request) -> CheckedModel:
    """Ask a model for its vectors. One that predicts can then be asked for readouts of words."""
    label, options = request.label, request.options
    request.require_text()
    if request.here:
        check_device(options.device)
    trained = Recipe(checkpoint=checkpoint, dtype=options.dtype)
    with_head = cache(partial(inspect, replace(trained, with_head=True)))
    model = inspect(trained) if request.vectors else with_head()
    layers: tuple[int, ...] = ()
    if request.vectors:
        layers = choose_layers(label, options.layers, model.depth, has_embeddings=True)
        _check_pooling(request, model)
    needs_start = request.vectors and model.causal and not model.adds_start
    start = _start(label, model) if needs_start and options.start_token else []
    if request.vectors and not model.causal:
        report_looking_ahead(label, request.items)
    predicts = model.has_head and model.has_offsets and not model.why_no_start

    def windows_of(items: Items) -> tuple[list[Window], list[str]]:
        contexts = [
            after_start(start, own) for own in tokenize(model.tokenizer, context_texts(items))
        ]
        check_tokens(label, contexts, model.vocabulary)
        if items is request.items:
            report_tokens(label, contexts, items, model.tokenizer)
        contexts, cut = fit_window(label, contexts, items, model.window, truncate=options.truncate)
        size, causal = model.window, model.causal
        return pooling_windows(
            label, items, contexts, options.pooling, size=size, causal=causal
        ), cut

    def checked(recipe: Recipe, items: Items) -> CheckedModel:
        windows, cut = windows_of(items) if layers else ([], [])
        own_pass = _pass(recipe, model, options)
        ask = partial(
            _ask, recipe, with_head, replace(request, items=items), {model.body: own_pass}
        )
        return CheckedModel(
            label=label,
            layers=layers,
            depth=model.depth,
            has_depth=True,
            widths=tuple(model.widths[layer] for layer in layers),
            weight_bytes=model.weight_bytes,
            provenance={
                "kind": "transformer",
                "spec": checkpoint.location,
                "revision": checkpoint.revision,
                **({"pinned": checkpoint.pinned} if checkpoint.on_hub else {}),
                "architecture": model.architecture,
                "causal": model.causal,
                "context": items.context,
                "pooling": options.pooling if layers else None,
                "start_token": model.start_text if start else None,
                "dtype": options.dtype,
                "window": model.window,
                "truncated": cut,
            },
            ask=cache(ask) if predicts or not request.vectors else None,
            compute=own_pass.ask_vectors(windows, len(items), layers, model.depth)
            if layers
            else lambda work: [],
            # Each is made once, so that its vectors and its readouts share a pass.
            baselines={
                "untrained": cache(
                    lambda seed: checked(replace(recipe, untrained_seed=seed), items)
                ),
                "shuffled": cache(lambda seed: checked(recipe, shuffled(items, seed))),
            },
        )

    return checked(trained, request.items)


def _pass(recipe: Recipe, model: Outline, options: EncodingOptions) -> Pass:
    load = partial(load_network, recipe, model.depth, model.window)
    return Pass(load=load, key=recipe.key, device=options.device)


def _start(label: str, model: Outline) -> list[int]:
    if model.why_no_start:
        notify(
            f"{label} {model.why_no_start}, so it reads each sentence without one. Its first token "
            "may then outweigh the others, and its distances follow sentence length."
        )
    return model.start


def _check_pooling(request: Request, model: Outline) -> None:
    label, pooling = request.label, request.options.pooling
    alone = are_lone_sentences(request.items)
    if pooling == "cls" and not alone:
        raise InputError(
            f"The [CLS] token of {label} stands for all that it reads at once, not for one "
            f"{request.items.unit} in it. Use another --pooling."
        )
    if pooling == "cls" and not model.has_cls:
        raise InputError(
            f"{label} has no [CLS] token at the start of a sentence. Use another --pooling; "
            "for a causal model, `last` is the token that has seen the whole sentence."
        )
    if not model.has_offsets and (pooling == "word-mean" or not alone):
        remedy = "another --pooling" if alone else "another model, or sentences with --context none"
        raise InputError(
            f"The tokenizer of {label} does not tell which word a token comes from. Use {remedy}."
        )


def _ask(
    recipe: Recipe,
    outline: Callable[[], Outline],
    request: Request,
    passes: dict[str, Pass],
    name: str,
) -> WordReadout:
    """Ask for a readout of words. A word's value is the sum of its tokens' shares.

    Each context is read after the model's start token, so that its first word is predicted too.
    `passes` are those of this model so far, by the class of the network under the head: one of
    another class than the vectors' could give other states, so it has a pass of its own.
    """
    label, items, options, unit = request.label, request.items, request.options, request.items.unit
    readout, checkpoint, spec = READOUTS[name], recipe.checkpoint, recipe.checkpoint.location
    model = outline()
    _check_predicting(spec, model, name, readout)
    word_starts = _word_starts(spec, model, items, options) if readout.has_boundary else ()
    layers: tuple[int, ...] = ()
    if readout.of_layers:
        layers = choose_layers(label, options.layers, model.depth, has_embeddings=True, first=0)
    columns: dict[str, int | None] = {f"{name}{layer}": layer for layer in layers} or {name: None}
    settings = ReadoutSettings(
        layers=layers,
        word_starts=word_starts,
        end=(model.end_token,) if word_starts and model.end_token is not None else (),
    )
    contexts = tokenize(model.tokenizer, context_texts(items), special_tokens=False)
    check_tokens(spec, contexts, model.vocabulary)
    report_tokens(spec, contexts, items, model.tokenizer)
    if unit == "word":
        _report_shared_tokens(spec, contexts)
    # A context has a row for each token, and one for what follows its last.
    edges = np.cumsum([0, *(len(tokens.ids) + 1 for tokens in contexts)])
    to_end = bool(word_starts) or readout.of_attention
    windows = [
        window
        for tokens, first in zip(contexts, edges, strict=False)
        if len(tokens.ids)
        for window in predicting_windows(
            tokens.ids, model.start, model.window, first, to_end=to_end
        )
    ]
    question = Question(readout=name, settings=settings, windows=windows, n_rows=edges[-1])
    take = passes.setdefault(model.body, _pass(recipe, model, options)).ask(question)

    def by_word(rows: NDArray[np.float32]) -> NDArray[np.float64]:
        assert readout.shares
        parts = zip(contexts, np.split(rows, edges[1:-1]), np.diff(items.contexts), strict=True)
        return np.concatenate(
            [
                _sum_by_word(readout.shares(own.astype(float), tokens, settings), tokens, n, unit)
                for tokens, own, (n,) in parts
            ]
        )

    def compute(work: Work) -> Arrays:
        found = take(work)
        return {
            column: by_word(found[VALUES if layer is None else str(layer)])
            for column, layer in columns.items()
        }

    citations = [readout.citation, _TRAILING_CITATION if word_starts else None]
    provenance = {
        "source": spec,
        "revision": checkpoint.revision,
        "pinned": checkpoint.pinned,
        "start_token": model.start_text,
        "dtype": options.dtype,
        "citation": "; ".join(filter(None, citations)) or None,
        "context": items.context,
        "word_boundary": "trailing" if word_starts else "leading",
        "unit": readout.unit if unit == "word" else f"{readout.unit} per word",
        "definition": readout.definition,
    }
    return WordReadout(
        provenance=provenance,
        weight_bytes=model.weight_bytes,
        layers=columns,
        items=items,
        compute=compute,
    )


def _check_predicting(spec: str, model: Outline, name: str, readout: Readout) -> None:
    faults = {
        "has a tokenizer that does not tell which word a token comes from": not model.has_offsets,
        f"{model.why_no_start}, so a sentence's first word would have no probability": (
            model.why_no_start
        ),
        "has no attention weights": readout.of_attention and not model.attends,
        "keeps several states of each token, which only its top layer joins": (
            readout.of_layers and model.has_streams
        ),
    }
    if fault := next(filter(faults.get, faults), None):
        raise InputError(f"{spec} cannot give {name}: it {fault}. Use another model.")


def _word_starts(
    spec: str, model: Outline, items: Items, options: EncodingOptions
) -> tuple[int, ...]:
    """Return the tokens that begin with a space, or none if boundaries are to stay `leading`."""
    if options.boundary_for(items.unit) == "leading":
        return ()
    if is_spaced(items) and model.word_starts:
        return tuple(model.word_starts)
    reason = (
        f"The tokens of {spec} do not carry the space before a word"
        if is_spaced(items)
        else f"The language {items.language} has no spaces between words"
    )
    if options.word_boundary:
        raise InputError(f"{reason}, so there is none to move. Use --word-boundary leading.")
    notify(f"{reason}, so surprisal has no correction for word boundaries.")
    return ()


def _report_shared_tokens(spec: str, contexts: list[Tokens]) -> None:
    if shared := sum(int((tokens.first_words != tokens.words).sum()) for tokens in contexts):
        notify(
            f"{shared:,} tokens of {spec} reach across a word boundary. The words that share one "
            "have no surprisal."
        )


def _sum_by_word(
    shares: NDArray[np.float64], tokens: Tokens, n_words: int, unit: str
) -> NDArray[np.float64]:
    sums = np.bincount(tokens.words, weights=shares, minlength=n_words).astype(np.float64)
    sums[np.bincount(tokens.words, minlength=n_words) == 0] = np.nan
    if unit == "word":
        shared = tokens.first_words != tokens.words
        sums[tokens.first_words[shared]] = sums[tokens.words[shared]] = np.nan
    return sums
