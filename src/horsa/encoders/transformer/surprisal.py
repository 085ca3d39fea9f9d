"""Each word's surprisal to a causal language model, alone in its sentence or in its passage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.data.items import Items
from horsa.encoders.checking import Checking
from horsa.encoders.options import EncodingOptions
from horsa.encoders.packs import Placed
from horsa.encoders.passes import Task
from horsa.encoders.sites import Site
from horsa.encoders.transformer.checkpoint import Checkpoint, find_checkpoint
from horsa.encoders.transformer.known import Known
from horsa.encoders.transformer.one_pass import predict
from horsa.encoders.transformer.outline import Outline
from horsa.encoders.transformer.recipe import Recipe
from horsa.encoders.transformer.tokens import check_tokens, report_tokens
from horsa.encoders.vectors import Encoding
from horsa.encoders.windows import Inputs, Tokens, context_texts, is_spaced, window_starts
from horsa.errors import InputError, notify
from horsa.runtime.cache import Arrays
from horsa.runtime.work import Job, Work

_CITATION = "Hale (2001), A probabilistic Earley parser as a psycholinguistic model, NAACL"
_TRAILING_CITATION = "Pimentel and Meister (2024), How to compute the probability of a word, EMNLP"


@dataclass(frozen=True)
class WordSurprisal:
    """A model that has been checked against the items, and is ready to run."""

    provenance: dict[str, Any]
    #: One value for each row of `items.words`; NaN for a word that has no token of its own.
    bits: Callable[[Work], NDArray[np.float64]]


def open_surprisal(
    spec: str, items: Items, options: EncodingOptions, checking: Checking | None = None
) -> WordSurprisal:
    """Check the model of this name or folder."""
    checking = checking or Checking()
    checking.check_device(options.device)
    return surprisal_of(find_checkpoint(spec, options), items, options, checking)


def surprisal_of(
    checkpoint: Checkpoint,
    items: Items,
    options: EncodingOptions,
    checking: Checking,
    vectors: Encoding | None = None,
) -> WordSurprisal:
    """Check a model without loading its weights. Its pass also gives what it can of `vectors`.

    A word's surprisal is the sum of −log2 p over its tokens. Each context is read after the
    model's start token, so that its first word has a probability too.
    """
    spec = checkpoint.location
    recipe = Recipe(checkpoint=checkpoint, dtype=options.dtype, with_head=True)
    known = Known(recipe, checking)
    model = known.outline
    checking.surprisal_bytes = recipe.weight_bytes(model)
    start = _start(spec, model)
    word_starts = _word_starts(spec, model, items, options)
    end = (model.end_token,) if word_starts and model.end_token is not None else ()
    whole = known.tokens(context_texts(items), special_tokens=False)
    check_tokens(spec, whole, model)
    report_tokens(spec, whole, items, model)
    unsplit = _report_shared_tokens(spec, whole) if items.unit == "word" else False
    room = model.window and model.window - len(start)
    windows = [
        (context, first, inputs)
        for context, tokens in enumerate(whole)
        if len(tokens.ids)
        for first, inputs in _windows(tokens.ids, start, room, to_boundary=bool(word_starts))
    ]
    sizes = [int(wanted.sum()) for *_, (_, _, wanted) in windows]

    def job_at(depth: int, layers: tuple[int, ...], site: Site) -> Job:
        from horsa.encoders.transformer.prediction import PredictTokens  # imports PyTorch

        return PredictTokens(recipe, site, model.window, word_starts, end, depth, layers)

    def bits(work: Work) -> NDArray[np.float64]:
        found = [np.full((len(t.ids) + 1, 3 if word_starts else 1), np.nan) for t in whole]

        def take(placed: Placed, outputs: Arrays) -> None:
            for one, row in placed:
                for window in one.windows:
                    (context, first, _), size = windows[window], sizes[window]
                    found[context][first : first + size] = outputs["bits"][row : row + size]

        task = Task(
            inputs=[inputs for *_, inputs in windows],
            sizes=sizes,
            settings=[[recipe.settings, word_starts, end]],
            device=options.device,
            take=take,
        )
        wanted = vectors or checking.wanted.get(recipe.network(model, options.device))
        predict(task, job_at, wanted, checkpoint.fitted(work))
        by_word, starts = [], np.array(word_starts)
        for tokens, own, span in zip(whole, found, items.contexts, strict=True):
            by_token = _trailing(tokens, own, starts) if word_starts else own[:-1, 0]
            by_word.append(_sum_by_word(by_token, tokens, span[1] - span[0], unsplit=unsplit))
        return np.concatenate(by_word)

    provenance = {
        "source": checkpoint.location,
        "revision": checkpoint.revision,
        "pinned": checkpoint.pinned,
        "unit": "bits per word",
        "start_token": model.start_text,
        "dtype": options.dtype,
        "citation": f"{_CITATION}; {_TRAILING_CITATION}" if word_starts else _CITATION,
        "context": items.context,
        "word_boundary": "trailing" if word_starts else "leading",
    }
    return WordSurprisal(provenance, bits)


def _start(spec: str, model: Outline) -> list[int]:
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
    return model.start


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


def _windows(
    ids: NDArray[np.int32], start: list[int], room: int | None, *, to_boundary: bool
) -> Iterator[tuple[int, Inputs]]:
    """Yield the first token that each window predicts, and the window.

    That is its ids, the token after each, and a mask of those that it predicts. It reads a text's
    last token whenever that fits, as a window for vectors does, so that one pass can serve both.
    """
    n_predicted = len(ids) + to_boundary
    following = np.pad(ids, (0, 1))  # any token: only the distribution at its place is used
    room, done = room or len(ids), 0
    for first in window_starts(n_predicted - 1, room):
        read = np.concatenate([start, ids[first : first + room]], dtype=np.int32)
        targets = np.concatenate([start[1:], following[first : first + room + 1]]).astype(np.int32)
        places = first + np.arange(len(read)) - (len(start) - 1)
        yield done, (read, targets, (done <= places) & (places < n_predicted))
        done = first + room + 1


def _trailing(
    tokens: Tokens, found: NDArray[np.float64], word_starts: NDArray[Any]
) -> NDArray[np.float64]:
    """Move the bits of each boundary from the word after it to the word before it."""
    own, boundary, no_start = found.T
    has_space = np.isin(tokens.ids, word_starts)
    begins_word = np.diff(tokens.words, prepend=-1) > 0
    moved = np.where(np.append(has_space & begins_word, True), boundary, 0)
    bits = own[:-1] - moved[:-1] + moved[1:]
    if not has_space[:1].all():  # a text's first word is known to come without a space
        bits[0] -= no_start[0]
    return bits


def _report_shared_tokens(spec: str, contexts: list[Tokens]) -> bool:
    if shared := sum(int((tokens.first_words != tokens.words).sum()) for tokens in contexts):
        notify(
            f"{shared:,} tokens of {spec} reach across a word boundary. The words that share one "
            "have no surprisal."
        )
    return bool(shared)


def _sum_by_word(
    bits: NDArray[np.float64], tokens: Tokens, n_words: int, *, unsplit: bool
) -> NDArray[np.float64]:
    sums = np.bincount(tokens.words, weights=bits, minlength=n_words).astype(np.float64)
    sums[np.bincount(tokens.words, minlength=n_words) == 0] = np.nan
    if unsplit:
        shared = tokens.first_words != tokens.words
        sums[tokens.first_words[shared]] = sums[tokens.words[shared]] = np.nan
    return sums
