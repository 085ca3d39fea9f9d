"""A Hugging Face model, checked against the items without loading its weights."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request, WordReadout
from horsa.encoders.devices import check_device
from horsa.encoders.options import EncodingOptions, choose_layers
from horsa.encoders.passes import Pass, Question
from horsa.encoders.readouts import READOUTS, ReadoutSettings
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
    _check_request(request)
    trained = Recipe(checkpoint=checkpoint, dtype=options.dtype)
    model = inspect(trained)
    layers = choose_layers(label, options.layers, model.depth, has_embeddings=True)
    _check_pooling(request, model)
    needs_start = model.causal and not model.adds_start
    start = _start(label, model) if needs_start and options.start_token else []
    if not model.causal:
        report_looking_ahead(label, request.items)
    predicts = model.has_head and model.has_offsets and not model.why_no_start

    def checked(recipe: Recipe, items: Items) -> CheckedModel:
        contexts = [
            after_start(start, own) for own in tokenize(model.tokenizer, context_texts(items))
        ]
        check_tokens(label, contexts, model.vocabulary)
        if items is request.items:
            report_tokens(label, contexts, items, model.tokenizer)
        contexts, cut = fit_window(label, contexts, items, model.window, truncate=options.truncate)
        windows = pooling_windows(
            label, items, contexts, options.pooling, size=model.window, causal=model.causal
        )
        own_pass = _pass(recipe, model, options)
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
                "pooling": options.pooling,
                "start_token": model.start_text if start else None,
                "dtype": options.dtype,
                "window": model.window,
                "truncated": cut,
            },
            ask=partial(_ask, recipe, replace(request, items=items), {model.body: own_pass})
            if predicts
            else None,
            compute=own_pass.ask_vectors(windows, len(items), layers, model.depth),
            baselines={
                "untrained": lambda seed: checked(replace(recipe, untrained_seed=seed), items),
                "shuffled": lambda seed: checked(recipe, shuffled(items, seed)),
            },
        )

    return checked(trained, request.items)


def open_predictor(checkpoint: Checkpoint, request: Request) -> Callable[[str], WordReadout]:
    """Return what `CheckedModel.ask` is, for a causal model whose vectors are not wanted."""
    _check_request(request)
    return partial(_ask, Recipe(checkpoint=checkpoint, dtype=request.options.dtype), request, {})


def _check_request(request: Request) -> None:
    request.require_text()
    if request.here:
        check_device(request.options.device)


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


def _ask(recipe: Recipe, request: Request, passes: dict[str, Pass], name: str) -> WordReadout:
    """Ask for a readout of words. A word's value is the sum of its tokens' shares.

    Each context is read after the model's start token, so that its first word is predicted too.
    `passes` are those of this model so far, by the class of the network under the head: one of
    another class than the vectors' could give other states, so it has a pass of its own.
    """
    label, items, options = request.label, request.items, request.options
    readout, checkpoint, spec = READOUTS[name], recipe.checkpoint, recipe.checkpoint.location
    model = inspect(replace(recipe, with_head=True))
    _check_predicting(spec, model)
    word_starts = _word_starts(spec, model, items, options)
    layers: tuple[int, ...] = ()
    if readout.of_layers:
        layers = choose_layers(label, options.layers, model.depth, has_embeddings=True)
    settings = ReadoutSettings(
        layers=layers,
        word_starts=word_starts,
        end=(model.end_token,) if word_starts and model.end_token is not None else (),
    )
    contexts = tokenize(model.tokenizer, context_texts(items), special_tokens=False)
    check_tokens(spec, contexts, model.vocabulary)
    report_tokens(spec, contexts, items, model.tokenizer)
    if items.unit == "word":
        _report_shared_tokens(spec, contexts)
    # A context has a row for each token, and one for what follows its last.
    edges = np.cumsum([0, *(len(tokens.ids) + 1 for tokens in contexts)])
    windows = [
        window
        for tokens, first in zip(contexts, edges, strict=False)
        if len(tokens.ids)
        for window in predicting_windows(
            tokens.ids, model.start, model.window, first, to_end=bool(word_starts)
        )
    ]
    question = Question(readout=name, settings=settings, windows=windows, n_rows=edges[-1])
    take = passes.setdefault(model.body, _pass(recipe, model, options)).ask(question)

    def compute(work: Work) -> Arrays:
        assert readout.shares
        found, columns = take(work), defaultdict(list)
        for number, (tokens, (start, stop)) in enumerate(
            zip(contexts, items.contexts, strict=True)
        ):
            rows = slice(edges[number], edges[number + 1])
            own = {key: array[rows].astype(np.float64) for key, array in found.items()}
            for column, shares in readout.shares(own, tokens, settings).items():
                columns[column].append(_sum_by_word(shares, tokens, stop - start, items.unit))
        return {column: np.concatenate(parts) for column, parts in columns.items()}

    citations = [readout.citation, _TRAILING_CITATION if word_starts else None]
    provenance = {
        "source": spec,
        "revision": checkpoint.revision,
        "pinned": checkpoint.pinned,
        "start_token": model.start_text,
        "dtype": options.dtype,
        "citation": "; ".join(filter(None, citations)),
        "context": items.context,
        "word_boundary": "trailing" if word_starts else "leading",
    }
    return WordReadout(provenance=provenance, weight_bytes=model.weight_bytes, compute=compute)


def _check_predicting(spec: str, model: Outline) -> None:
    if not model.has_offsets:
        raise InputError(
            f"The tokenizer of {spec} does not tell which word a token comes from. "
            "Give --surprisal another model."
        )
    if model.why_no_start:
        raise InputError(
            f"{spec} {model.why_no_start}, so a sentence's first word would have no probability. "
            "Give --surprisal another model."
        )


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
