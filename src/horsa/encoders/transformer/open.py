"""A Hugging Face model, checked against the items."""

from dataclasses import replace
from functools import partial

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.options import choose_layers
from horsa.encoders.sites import Site
from horsa.encoders.transformer.checkpoint import Checkpoint
from horsa.encoders.transformer.known import Known
from horsa.encoders.transformer.outline import Outline
from horsa.encoders.transformer.recipe import Recipe
from horsa.encoders.transformer.start import after_start
from horsa.encoders.transformer.surprisal import surprisal_of
from horsa.encoders.transformer.tokens import check_tokens, fit_window, report_tokens
from horsa.encoders.vectors import Encoding
from horsa.encoders.windows import (
    are_lone_sentences,
    context_texts,
    plan_windows,
    report_looking_ahead,
    shuffled,
)
from horsa.errors import InputError, notify
from horsa.runtime.work import Job


def open_transformer(checkpoint: Checkpoint, request: Request) -> CheckedModel:
    """Check a model against the items, without loading its weights."""
    label, options = request.label, request.options
    request.checking.check_device(options.device)
    trained = Recipe(checkpoint=checkpoint, dtype=options.dtype)
    known = Known(trained, request.checking)
    model = known.outline
    layers = choose_layers(label, options.layers, model.depth, has_embeddings=True)
    _check_pooling(request, model)
    needs_start = model.causal and not model.adds_start
    start = _start(label, model) if needs_start and options.start_token else []
    if not model.causal:
        report_looking_ahead(label, request.items)
    predicts = model.has_head and model.has_offsets and not model.why_no_start

    def checked(recipe: Recipe, items: Items) -> CheckedModel:
        contexts = [after_start(start, tokens) for tokens in known.tokens(context_texts(items))]
        check_tokens(label, contexts, model)
        if items is request.items:
            report_tokens(label, contexts, items, model)
        contexts, cut = fit_window(label, contexts, items, model.window, truncate=options.truncate)
        encoding = Encoding(
            job_at=partial(_job, recipe, model, layers),
            windows=plan_windows(
                label, items, contexts, options.pooling, size=model.window, causal=model.causal
            ),
            settings=recipe.settings,
            device=options.device,
            layers=layers,
            depth=model.depth,
        )
        if recipe is trained and items is request.items and not checkpoint.in_memory:
            request.checking.wanted.setdefault(recipe.network(model, options.device), encoding)

        surprisal = partial(surprisal_of, checkpoint, items, options, request.checking, encoding)
        return CheckedModel(
            label=label,
            layers=layers,
            depth=model.depth,
            widths=tuple(model.widths[layer] for layer in layers),
            weight_bytes=recipe.weight_bytes(model),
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
            surprisal=surprisal if predicts and recipe is trained else None,
            compute=lambda work: encoding.compute(checkpoint.fitted(work)),
            baselines={
                "untrained": lambda seed: checked(replace(recipe, untrained_seed=seed), items),
                "shuffled": lambda seed: checked(recipe, shuffled(items, seed)),
            },
        )

    return checked(trained, request.items)


def _job(recipe: Recipe, model: Outline, layers: tuple[int, ...], site: Site) -> Job:
    from horsa.encoders.transformer.forward import PoolLayers  # imports PyTorch

    return PoolLayers(recipe, site, model.window, model.depth, layers)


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
