"""Texts as a tokenizer's ids, with each token's word."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.data.items import Items
from horsa.encoders.windows import SPECIAL, Text, Tokens, are_lone_sentences, name_contexts
from horsa.errors import InputError, notify, some_of

_TEXTS_AT_ONCE = 4096

#: Above this share of unknown tokens, the model is probably for another language or script.
_MANY_UNKNOWN = 0.01


def tokenize(tokenizer: Any, texts: Sequence[Text], *, special_tokens: bool = True) -> list[Tokens]:
    """Tokenize each text alone, whatever padding or cutting the tokenizer was saved with.

    A tokenizer written in Python gives no offsets; all its text tokens get the word number 0.
    """
    reserved = frozenset(tokenizer.all_special_ids)
    tokenized = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        encoded = tokenizer(
            [text.string for text in texts[start : start + _TEXTS_AT_ONCE]],
            add_special_tokens=special_tokens,
            split_special_tokens=True,
            padding=False,
            truncation=False,
            return_special_tokens_mask=True,
            return_offsets_mapping=tokenizer.is_fast,
            verbose=False,
        )
        for row in range(len(encoded["input_ids"])):
            fields = {name: values[row] for name, values in encoded.items()}
            tokens = _with_words(fields, texts[start + row])
            if tokenizer.is_fast and reserved.intersection(tokens.ids[tokens.words != SPECIAL]):
                spans = fields["offset_mapping"]
                tokens = _spell_out(tokens, spans, texts[start + row].string, tokenizer)
            tokenized.append(tokens)
    return tokenized


def _with_words(fields: dict[str, Any], text: Text) -> Tokens:
    ids = np.array(fields["input_ids"], np.int32)
    first, last = numbers = np.zeros((2, len(ids)), np.int32)
    if fields.get("offset_mapping"):
        starts, ends = np.array(fields["offset_mapping"]).T
        # A space goes with the word after it.
        characters = [starts, np.maximum(starts, ends - 1)]
        numbers[:] = np.searchsorted(text.word_ends[:-1], characters, side="right")
    numbers[:, np.array(fields["special_tokens_mask"], bool)] = SPECIAL
    types = np.array(fields.get("token_type_ids", np.zeros_like(ids)), np.int32)
    return Tokens((ids, types), last, first)


def _spell_out(tokens: Tokens, spans: Any, text: str, tokenizer: Any) -> Tokens:
    """Replace text that was read as a special token by its characters.

    `split_special_tokens` is not enough for T5 and XLM-R, whose ordinary vocabulary has "</s>".
    """

    def pieces() -> Iterator[list[int]]:
        for token, word, (start, end) in zip(tokens.ids, tokens.words, spans, strict=True):
            written = tokenizer.convert_ids_to_tokens(int(token))
            reserved = word != SPECIAL and token in tokenizer.all_special_ids
            if reserved and (token != tokenizer.unk_token_id or written in text[start:end]):
                model = tokenizer.backend_tokenizer.model
                yield [piece.id for character in written for piece in model.tokenize(character)]
            else:
                yield [token]

    ids = list(pieces())
    spread = tokens.take(np.repeat(np.arange(len(ids)), [len(piece) for piece in ids]))
    return replace(spread, arrays=(np.concatenate(ids).astype(np.int32), spread.arrays[1]))


def check_tokens(name: str, tokenized: list[Tokens], vocabulary: int) -> None:
    """Refuse what the model cannot read at all."""
    if all((tokens.words == SPECIAL).all() for tokens in tokenized):
        raise InputError(f"The tokenizer of {name} finds no text in the corpus. Check the two.")
    if (highest := max(tokens.ids.max(initial=0) for tokens in tokenized)) >= vocabulary:
        raise InputError(
            f"The tokenizer of {name} gives the token id {highest}, but the model has only "
            f"{vocabulary} tokens. Check that the two belong together."
        )


def report_tokens(name: str, tokenized: list[Tokens], items: Items, tokenizer: Any) -> None:
    """Tell the user of text that the model does not see."""
    if tokenizer.is_fast:
        contexts = items.words_in(items.contexts)
        lost = [
            (row, word)
            for row, (tokens, words) in enumerate(zip(tokenized, contexts, strict=True))
            for seen in [_words_seen(tokens)]
            for number, word in enumerate(words)
            if number not in seen
        ]
        if lost:
            rows, words = (dict.fromkeys(column) for column in zip(*lost, strict=True))
            notify(
                f"{name} has no token for {len(lost):,} word{'s' * (len(lost) > 1)} "
                f"({some_of(words, 3)}), in {name_contexts(items, rows)}."
            )
    ids = np.concatenate([tokens.ids[tokens.words != SPECIAL] for tokens in tokenized])
    if (share := np.mean(ids == tokenizer.unk_token_id)) > _MANY_UNKNOWN:
        notify(f"{share:.0%} of the tokens are unknown to {name}. Is it made for this language?")


def _words_seen(tokens: Tokens) -> set[int]:
    ends = zip(tokens.first_words.tolist(), tokens.words.tolist(), strict=True)
    return {word for first, last in ends for word in range(first, last + 1)}


def fit_window(
    name: str, tokenized: list[Tokens], items: Items, window: int | None, *, truncate: bool
) -> tuple[list[Tokens], list[str]]:
    """Return lone sentences that fit the model, and the ids of those that were cut for that.

    Anything else is left whole, to be read in windows.
    """
    rows = [row for row, tokens in enumerate(tokenized) if window and len(tokens.ids) > window]
    if not window or not rows or not are_lone_sentences(items):
        return tokenized, []
    if not truncate:
        longest = max(len(tokenized[row].ids) for row in rows)
        raise InputError(
            f"{name} reads at most {window:,} tokens, too few for {items.named(rows)} "
            f"({'up to ' * (len(rows) > 1)}{longest:,} tokens). Split the text into shorter "
            "sentences, or add --truncate to cut off the end."
        )
    notify(f"{name} read only the first {window:,} tokens of {items.named(rows)}.")
    fitted = list(tokenized)
    for row in rows:
        special = tokenized[row].words == SPECIAL
        fitted[row] = tokenized[row].take(special | (np.cumsum(~special) <= window - special.sum()))
    return fitted, [items.ids[row] for row in rows]


def after_start(start: list[int], tokens: Tokens) -> Tokens:
    """Put the start in front. It belongs to no word, so it is never pooled or cut off."""
    if not start:
        return tokens

    def after(front: list[int], array: NDArray[np.int32]) -> NDArray[np.int32]:
        return np.concatenate([front, array], dtype=np.int32)

    (ids, types), special = tokens.arrays, [SPECIAL] * len(start)
    return Tokens(
        (after(start, ids), after([0] * len(start), types)),
        after(special, tokens.words),
        after(special, tokens.first_words),
    )
