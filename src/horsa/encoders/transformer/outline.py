"""What a model's configuration and tokenizer tell of it, without its weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers

from horsa.encoders.transformer.checkpoint import Checkpoint, LoadedCheckpoint
from horsa.encoders.transformer.inside import attention_modules
from horsa.encoders.transformer.network import (
    Recipe,
    from_config,
    head_class,
    loaded_part,
    not_causal,
    read_config,
    reading,
    text_part,
)
from horsa.encoders.transformer.tokens import tokenize
from horsa.encoders.windows import SPECIAL, write_out
from horsa.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Outline:
    architecture: str
    body: str  # the class of the network, less any head
    depth: int
    widths: list[int]  # from layer 0; 0 where unknown
    weight_bytes: int
    vocabulary: int
    window: int | None  # in tokens
    causal: bool  # each token sees only those before it
    has_head: bool  # it was saved with the head that predicts the next token
    attends: bool  # some layer has attention weights
    has_streams: bool  # it passes several states of a token from block to block

    tokenizer: Any
    has_offsets: bool  # the tokenizer tells where in the text each token is
    has_cls: bool
    end_token: int | None
    #: For a causal model: whether its tokenizer adds the start, the start, or why there is none.
    adds_start: bool
    start: list[int]
    start_text: str | None
    why_no_start: str | None
    #: For a model with its head: the tokens that carry the space before a word, if any do.
    word_starts: list[int]


#: How byte-level, SentencePiece and plain vocabularies write the space before a word.
_SPACES = ("Ġ", "▁", " ")

_WITH_HEAD = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


def inspect(recipe: Recipe) -> Outline:
    """Read the configuration and the tokenizer, and refuse what is no text model."""
    checkpoint = recipe.checkpoint
    with reading(checkpoint):
        config = read_config(checkpoint)
        if isinstance(checkpoint, LoadedCheckpoint):
            network = text_part(loaded_part(checkpoint.network, recipe), recipe)
        else:
            if recipe.with_head:
                _check_causal(checkpoint, config)
            with torch.device("meta"):
                network = text_part(from_config(recipe, config, torch.float32), recipe)
        if getattr(network, "main_input_name", "input_ids") != "input_ids":
            raise InputError(
                f"{checkpoint.location} is not a text model: it reads {network.main_input_name}. "
                "Compute its vectors elsewhere, and give their file as the model."
            )
        # Mistral 3 was published with a pattern that splits some words wrongly.
        repairs = {"fix_mistral_regex": True} if config.model_type == "mistral3" else {}
        tokenizer = checkpoint.load(transformers.AutoTokenizer, **repairs)
        # Given a folder without its files, transformers makes a tokenizer that knows no word.
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise InputError(
                f"The model {checkpoint.location} has no tokenizer. "
                "Save it into the same folder, with `tokenizer.save_pretrained`."
            )
        text = getattr(network, "config", config).get_text_config()
        width = getattr(text, "hidden_size", 0)
        vocabulary = getattr(text, "vocab_size", len(tokenizer))
        causal = _is_causal(network, config)
        predicts = causal or recipe.with_head
        start, why_no_start = _find_start(tokenizer, config, vocabulary) if predicts else ([], None)
        n_weights = sum(weight.numel() for weight in network.parameters())
        return Outline(
            architecture=config.model_type,
            body=type(network.base_model if recipe.with_head else network).__name__,
            depth=text.num_hidden_layers,
            # OPT may project its last layer.
            widths=[*[width] * text.num_hidden_layers, getattr(text, "word_embed_proj_dim", width)],
            weight_bytes=n_weights * getattr(torch, recipe.dtype).itemsize,
            vocabulary=vocabulary,
            window=_window(network, text, tokenizer),
            causal=causal,
            has_head=causal and _has_head(checkpoint, config),
            attends=hasattr(text, "num_attention_heads") and bool(attention_modules(network)),
            has_streams=hasattr(text, "altup_active_idx"),
            tokenizer=tokenizer,
            has_offsets=tokenizer.is_fast,
            has_cls=tokenizer("a")["input_ids"][:1] == [tokenizer.cls_token_id],
            end_token=_find_end(tokenizer),
            adds_start=predicts and bool(_own_start(tokenizer)),
            start=start,
            start_text="".join(tokenizer.convert_ids_to_tokens(start)) or None,
            why_no_start=why_no_start,
            word_starts=_word_starts(tokenizer) if recipe.with_head else [],
        )


def _check_causal(checkpoint: Checkpoint, config: Any) -> None:
    if not _can_build_head(checkpoint, config) or _is_encoder(config):
        raise not_causal(checkpoint)


def _can_build_head(checkpoint: Checkpoint, config: Any) -> bool:
    return head_class(config) is not None or checkpoint.trust_remote_code


def _has_head(checkpoint: Checkpoint, config: Any) -> bool:
    """A decoder that was saved bare, or as a classifier, may be an embedder that cannot predict."""
    if isinstance(checkpoint, LoadedCheckpoint):
        return checkpoint.network.get_output_embeddings() is not None
    saved_as = config.architectures or ()
    return _can_build_head(checkpoint, config) and any(n.endswith(_WITH_HEAD) for n in saved_as)


def _is_encoder(config: Any) -> bool:
    # transformers will build a "causal" BERT, which sees the very token that it is to predict.
    masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    return config.is_encoder_decoder or (masked and not getattr(config, "is_decoder", False))


def _is_causal(network: Any, config: Any) -> bool:
    text = config.get_text_config()
    predicts = "AutoModelForCausalLM" in getattr(config, "auto_map", ()) or any(
        type(part) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING for part in (config, text)
    )
    # Some that can predict look both ways: XLNet, and decoders that were made into embedders.
    stated = [module.is_causal for module in network.modules() if hasattr(module, "is_causal")]
    both_ways = (
        getattr(text, "attn_type", None) == "bi"
        or not getattr(text, "is_causal", True)
        or (bool(stated) and not any(stated))
    )
    return bool(predicts) and not both_ways and not _is_encoder(config)


def _window(network: Any, config: Any, tokenizer: Any) -> int | None:
    positions = getattr(config, "max_position_embeddings", None) or 0
    # RoBERTa and its kin start counting positions after their padding id.
    for name, module in network.named_modules():
        if name.endswith("position_embeddings") and getattr(module, "padding_idx", None):
            positions -= module.padding_idx + 1
            break
    # Either may be absent, or stand for "no limit" as -1 or 1e30.
    limits = [int(n) for n in (positions, tokenizer.model_max_length) if n and 0 < n < 10**9]
    return min(limits, default=None)


def _word_starts(tokenizer: Any) -> list[int]:
    (trial,) = tokenize(tokenizer, [write_out(["a", " a"])], special_tokens=False)
    space = "".join(tokenizer.convert_ids_to_tokens(trial.ids[trial.words == 1].tolist()))[:1]
    if space not in _SPACES:
        return []
    return sorted(n for token, n in tokenizer.get_vocab().items() if token[:1] == space)


#: A chat model names these as its start or end, but after one it expects a role, and no text.
_TURN_MARKS = ("<|im_start|>", "<|im_end|>", "<|eot_id|>", "<|end|>", "<end_of_turn>")
_TEXT_ENDS = ("<|endoftext|>", "<|end_of_text|>", "<eos>", "</s>")


def _own_start(tokenizer: Any) -> list[int]:
    """Return the special tokens that the tokenizer itself puts before a text."""
    (tokens,) = tokenize(tokenizer, [write_out(["a"])])
    return tokens.ids[np.logical_and.accumulate(tokens.words == SPECIAL)].tolist()


def _find_start(tokenizer: Any, config: Any, vocabulary: int) -> tuple[list[int], str | None]:
    """Return the tokenizer's own start, or else the token that begins, or ends, a text.

    If the model can read none, the second value says why, in words that follow its name.
    """
    named = (tokenizer.bos_token_id, getattr(config, "bos_token_id", None), _find_end(tokenizer))
    if not (start := _own_start(tokenizer) or _for_texts(tokenizer, named)[:1]):
        return [], "has no token that starts or ends a text"
    if max(start) >= vocabulary:
        return [], f"has a start token (id {max(start)}) that is outside its {vocabulary} tokens"
    return start, None


def _find_end(tokenizer: Any) -> int | None:
    """Return the token that ends a text."""
    usual = map(tokenizer.get_added_vocab().get, _TEXT_ENDS)
    return next(iter(_for_texts(tokenizer, [tokenizer.eos_token_id, *usual])), None)


def _for_texts(tokenizer: Any, tokens: Iterable[Any]) -> list[int]:
    """Return those that exist, with the marks of a chat's turns last."""
    known = [token for token in tokens if isinstance(token, int) and 0 <= token < len(tokenizer)]
    return sorted(known, key=lambda token: tokenizer.convert_ids_to_tokens(token) in _TURN_MARKS)
