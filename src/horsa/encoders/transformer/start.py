"""The token that a causal model reads before a text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.encoders.transformer.tokens import tokenize
from horsa.encoders.windows import SPECIAL, Tokens, write_out

#: A chat model names these as its start or end, but after one it expects a role, and no text.
_TURN_MARKS = ("<|im_start|>", "<|im_end|>", "<|eot_id|>", "<|end|>", "<end_of_turn>")
_TEXT_ENDS = ("<|endoftext|>", "<|end_of_text|>", "<eos>", "</s>")


def own_start(tokenizer: Any) -> list[int]:
    """Return the special tokens that the tokenizer itself puts before a text."""
    (tokens,) = tokenize(tokenizer, [write_out(["a"])])
    return tokens.ids[np.logical_and.accumulate(tokens.words == SPECIAL)].tolist()


def find_start(tokenizer: Any, config: Any, vocabulary: int) -> tuple[list[int], str | None]:
    """Return the tokenizer's own start, or else the token that begins, or ends, a text.

    If the model can read none, the second value says why, in words that follow its name.
    """
    named = (tokenizer.bos_token_id, getattr(config, "bos_token_id", None), find_end(tokenizer))
    if not (start := own_start(tokenizer) or _for_texts(tokenizer, named)[:1]):
        return [], "has no token that starts or ends a text"
    if max(start) >= vocabulary:
        return [], f"has a start token (id {max(start)}) that is outside its {vocabulary} tokens"
    return start, None


def find_end(tokenizer: Any) -> int | None:
    """Return the token that ends a text."""
    usual = map(tokenizer.get_added_vocab().get, _TEXT_ENDS)
    return next(iter(_for_texts(tokenizer, [tokenizer.eos_token_id, *usual])), None)


def _for_texts(tokenizer: Any, tokens: Iterable[Any]) -> list[int]:
    """Return those that exist, with the marks of a chat's turns last."""
    known = [token for token in tokens if isinstance(token, int) and 0 <= token < len(tokenizer)]
    return sorted(known, key=lambda token: tokenizer.convert_ids_to_tokens(token) in _TURN_MARKS)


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
