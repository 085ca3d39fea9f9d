"""Reading a model's configuration and tokenizer."""

from typing import Any

import torch
import transformers

from horsa.encoders.transformer.checkpoint import Checkpoint
from horsa.encoders.transformer.loaded import LoadedCheckpoint
from horsa.encoders.transformer.loading import (
    from_config,
    head_class,
    loaded_part,
    not_causal,
    read_config,
    reading,
    text_part,
)
from horsa.encoders.transformer.outline import Outline
from horsa.encoders.transformer.recipe import Recipe
from horsa.encoders.transformer.start import find_end, find_start, own_start
from horsa.encoders.transformer.tokens import tokenize
from horsa.encoders.windows import write_out
from horsa.errors import InputError

#: How byte-level, SentencePiece and plain vocabularies write the space before a word.
_SPACES = ("Ġ", "▁", " ")

_WITH_HEAD = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


def inspect(recipe: Recipe) -> tuple[Outline, Any]:
    """Return the outline and the tokenizer."""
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
        start, why_no_start = find_start(tokenizer, config, vocabulary) if predicts else ([], None)
        outline = Outline(
            architecture=config.model_type,
            body=type(network.base_model if recipe.with_head else network).__name__,
            depth=text.num_hidden_layers,
            # OPT may project its last layer.
            widths=[*[width] * text.num_hidden_layers, getattr(text, "word_embed_proj_dim", width)],
            n_weights=sum(weight.numel() for weight in network.parameters()),
            vocabulary=vocabulary,
            window=_window(network, text, tokenizer),
            causal=causal,
            has_head=causal and _has_head(checkpoint, config),
            has_offsets=tokenizer.is_fast,
            has_cls=tokenizer("a")["input_ids"][:1] == [tokenizer.cls_token_id],
            unknown_token=tokenizer.unk_token_id,
            end_token=find_end(tokenizer),
            adds_start=predicts and bool(own_start(tokenizer)),
            start=start,
            start_text="".join(tokenizer.convert_ids_to_tokens(start)) or None,
            why_no_start=why_no_start,
            word_starts=_word_starts(tokenizer) if recipe.with_head else [],
        )
        return outline, tokenizer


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
    (trial,) = tokenize(tokenizer, [write_out(["a", "a"])], special_tokens=False)
    space = "".join(tokenizer.convert_ids_to_tokens(trial.ids[trial.words == 1].tolist()))[:1]
    if space not in _SPACES:
        return []
    return sorted(n for token, n in tokenizer.get_vocab().items() if token[:1] == space)
