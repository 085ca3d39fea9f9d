"""Sentences as a tokenizer's ids, with each token's word."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.encoders.pooling import SPECIAL
from horsa.encoders.sentences import Sentences
from horsa.encoders.transformer.loading import Outline
from horsa.errors import InputError, notify, some_of

_SENTENCES_AT_ONCE = 4096

#: Above this share of unknown tokens, the model is probably for another language or script.
_MANY_UNKNOWN = 0.01


@dataclass(frozen=True, slots=True)
class Tokens:
    """One sentence."""

    ids: NDArray[np.int32]
    types: NDArray[np.int32]
    words: NDArray[np.int32]  # each token's word number, or SPECIAL

    def take(self, index: Any) -> "Tokens":
        return Tokens(self.ids[index], self.types[index], self.words[index])


def tokenize(tokenizer: Any, sentences: Sentences, *, special_tokens: bool = True) -> list[Tokens]:
    """Tokenize each sentence alone, whatever padding or cutting the tokenizer was saved with.

    A tokenizer written in Python gives no offsets; all its text tokens get the word number 0.
    """
    texts, reserved = sentences.texts, frozenset(tokenizer.all_special_ids)
    tokenized = []
    for start in range(0, len(texts), _SENTENCES_AT_ONCE):
        encoded = tokenizer(
            texts[start : start + _SENTENCES_AT_ONCE],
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
            tokens = _with_words(fields, sentences.words[start + row])
            if tokenizer.is_fast and reserved.intersection(tokens.ids[tokens.words != SPECIAL]):
                spans = fields["offset_mapping"]
                tokens = _spell_out(tokens, spans, texts[start + row], tokenizer)
            tokenized.append(tokens)
    return tokenized


def _with_words(fields: dict[str, Any], words: tuple[str, ...]) -> Tokens:
    ids = np.array(fields["input_ids"], np.int32)
    numbers = np.zeros_like(ids)
    if fields.get("offset_mapping"):
        starts, ends = np.array(fields["offset_mapping"]).T
        # A token goes to the word of its last character; a space goes with the word after it.
        word_ends = np.cumsum([len(word) + 1 for word in words]) - 1
        numbers[:] = np.searchsorted(word_ends[:-1], np.maximum(starts, ends - 1), side="right")
    numbers[np.array(fields["special_tokens_mask"], bool)] = SPECIAL
    return Tokens(
        ids, np.array(fields.get("token_type_ids", np.zeros_like(ids)), np.int32), numbers
    )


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
    return Tokens(np.concatenate(ids).astype(np.int32), spread.types, spread.words)


def check_tokens(name: str, tokenized: list[Tokens], sentences: Sentences, model: Outline) -> None:
    """Refuse what the model cannot read at all."""
    if empty := [row for row, tokens in enumerate(tokenized) if (tokens.words == SPECIAL).all()]:
        raise InputError(
            f"The tokenizer of {name} finds no text in {sentences.named(empty)}, perhaps because "
            "all the characters are invisible. Correct the corpus."
        )
    if (highest := max(tokens.ids.max() for tokens in tokenized)) >= model.vocabulary:
        raise InputError(
            f"The tokenizer of {name} gives the token id {highest}, but the model has only "
            f"{model.vocabulary} tokens. Check that the two belong together."
        )


def report_tokens(name: str, tokenized: list[Tokens], sentences: Sentences, tokenizer: Any) -> None:
    """Tell the user of text that the model does not see."""
    if tokenizer.is_fast:
        lost = [
            (row, word)
            for row, (tokens, words) in enumerate(zip(tokenized, sentences.words, strict=True))
            for seen in [set(tokens.words.tolist())]
            for number, word in enumerate(words)
            if number not in seen
        ]
        if lost:
            rows, words = (dict.fromkeys(column) for column in zip(*lost, strict=True))
            notify(
                f"{name} has no token for {len(lost):,} word{'s' * (len(lost) > 1)} "
                f"({some_of(words, 3)}), in {sentences.named(rows)}."
            )
    ids = np.concatenate([tokens.ids[tokens.words != SPECIAL] for tokens in tokenized])
    if (share := np.mean(ids == tokenizer.unk_token_id)) > _MANY_UNKNOWN:
        notify(f"{share:.0%} of the tokens are unknown to {name}. Is it made for this language?")


def fit_window(
    name: str, tokenized: list[Tokens], sentences: Sentences, window: int | None, *, truncate: bool
) -> tuple[list[Tokens], list[str]]:
    """Return tokens that fit the model, and the ids of the sentences that were cut for that."""
    rows = [row for row, tokens in enumerate(tokenized) if window and len(tokens.ids) > window]
    if not window or not rows:
        return tokenized, []
    if not truncate:
        longest = max(len(tokenized[row].ids) for row in rows)
        raise InputError(
            f"{name} reads at most {window:,} tokens, too few for {sentences.named(rows)} "
            f"({'up to ' * (len(rows) > 1)}{longest:,} tokens). Split the text into shorter "
            "sentences, or add --truncate to cut off the end."
        )
    notify(f"{name} read only the first {window:,} tokens of {sentences.named(rows)}.")
    fitted = list(tokenized)
    for row in rows:
        special = tokenized[row].words == SPECIAL
        fitted[row] = tokenized[row].take(special | (np.cumsum(~special) <= window - special.sum()))
    return fitted, [sentences.ids[row] for row in rows]
