"""What can be known of a network without its weights, as plain values that the cache can hold."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Outline:
    architecture: str
    body: str  # the class of the network, less any head
    depth: int
    widths: list[int]  # from layer 0; 0 where unknown
    n_weights: int
    vocabulary: int
    window: int | None  # in tokens
    causal: bool  # each token sees only those before it
    has_head: bool  # it was saved with the head that predicts the next token

    has_offsets: bool  # the tokenizer tells where in the text each token is
    has_cls: bool
    unknown_token: int | None
    end_token: int | None
    #: For a causal model: whether its tokenizer adds the start, the start, or why there is none.
    adds_start: bool
    start: list[int]
    start_text: str | None
    why_no_start: str | None
    #: For a model with its head: the tokens that carry the space before a word, if any do.
    word_starts: list[int]
