"""Building a checkpoint's network, with every weight that matters accounted for."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from horsa.encoders.checked import NotCausalError
from horsa.encoders.devices import is_out_of_memory
from horsa.encoders.transformer.checkpoint import (
    Checkpoint,
    LoadedCheckpoint,
    hub_refusal,
    refuse_quantized,
)
from horsa.errors import InputError, some_of


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides which network is built."""

    checkpoint: Checkpoint
    dtype: str
    untrained_seed: int | None = None
    with_head: bool = False  # the head that predicts the next token

    @property
    def key(self) -> list[Any] | None:
        """What tells the network from others in the cache, head or no head."""
        checkpoint = self.checkpoint
        if isinstance(checkpoint, LoadedCheckpoint):
            return None
        return [checkpoint.revision, checkpoint.trust_remote_code, self.untrained_seed, self.dtype]


@contextmanager
def reading(checkpoint: Checkpoint) -> Iterator[None]:
    """Run `transformers` without its reports, and turn its errors into ours."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # each architecture, and each damaged file, fails in its own way
        raise _explain(checkpoint, error) from error
    finally:
        logging.set_verbosity(verbosity)


def _explain(checkpoint: Checkpoint, error: Exception) -> InputError:
    name = checkpoint.location
    if checkpoint.on_hub and (refusal := hub_refusal(name, error)):
        return refusal
    if "trust_remote_code" in str(error):
        return InputError(
            f"The model {name} needs its own Python code to be run. "
            "If you have read it and trust it, add --trust-remote-code."
        )
    if is_out_of_memory(error):
        return InputError(
            f"The model {name} does not fit in memory. "
            "Use --dtype bfloat16, another --device, or a smaller model."
        )
    cause = " ".join(str(error).split())[:300]
    return InputError(
        f"Cannot use {name} as a text model ({type(error).__name__}: {cause}). Check that it is "
        f"one, that its files are whole, and that transformers {transformers.__version__} knows it."
    )


def not_causal(checkpoint: Checkpoint) -> InputError:
    return NotCausalError(
        f"Surprisal and its kin need a model that predicts each token from those before it, and "
        f"{checkpoint.location} does not. Use one such as openai-community/gpt2."
    )


def build(recipe: Recipe, device: str) -> tuple[Any, list[str]]:
    """Return the network, and the names of the weights that its checkpoint lacks.

    `transformers` fills such weights at random. Here they are NaN, so that one which is never
    used (BERT's pooler) does no harm, and one which is used cannot go unnoticed.
    """
    checkpoint, dtype = recipe.checkpoint, getattr(torch, recipe.dtype)
    config = read_config(checkpoint)
    missing = []
    if recipe.untrained_seed is not None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.untrained_seed)
            model = from_config(recipe, config, dtype)
        cast(model, dtype)
    elif isinstance(checkpoint, LoadedCheckpoint):
        model = loaded_part(checkpoint.load(transformers.AutoModel), recipe)
        cast(model, dtype)
    else:
        checkpoint.fetch_weights()
        with _no_loading_bar():
            model, report = checkpoint.load(
                _auto_class(recipe, config),
                config=config,
                dtype=dtype,
                use_safetensors=checkpoint.safetensors,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # reported below, by name
            )
        refuse_quantized(checkpoint.location, model)  # transformers may have undone it, or not
        missing = sorted({*report["missing_keys"], *(k[0] for k in report["mismatched_keys"])})
        weights = model.state_dict()
        for name in missing:
            if weights[name].is_floating_point():
                weights[name].fill_(torch.nan)
    model.config.use_cache = False  # nothing is generated, so keys and values need not be kept
    network = text_part(model, recipe).eval().requires_grad_(False).to(device)
    if dtype != torch.float32:
        trained = recipe.untrained_seed is None
        _end_in_float32(
            network, trial_input(device), checkpoint.originals if trained else lambda _: ()
        )
    return network, missing


def check_finite(recipe: Recipe, outputs: Any, missing: list[str]) -> None:
    """Refuse a network that gives NaN on a trial input."""
    if all(output.isfinite().all() for output in outputs):
        return
    name = recipe.checkpoint.location
    if missing:
        raise InputError(
            f"The checkpoint of {name} lacks weights that the model needs, or has them in "
            f"another shape: {some_of(missing, 3)}. Check that config.json and the weights belong "
            "together. For random weights, use --baseline untrained."
        )
    raise InputError(f"The model {name} gives NaN. Check its weights, or use --dtype float32.")


def trial_input(device: Any) -> Any:
    """Return two token sequences that differ only in their last token."""
    return torch.tensor([[5, 6, 7, 8], [5, 6, 7, 9]], device=device)


@contextmanager
def _no_loading_bar() -> Iterator[None]:
    """Hide the bar over the weights, which would break into ours."""
    shown = transformers.logging.is_progress_bar_enabled()
    if shown:
        transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            transformers.logging.enable_progress_bar()


def _auto_class(recipe: Recipe, config: Any) -> Any:
    if recipe.with_head:
        return head_class(config) or transformers.AutoModelForCausalLM  # its own code may have one
    return transformers.AutoModelForTextEncoding if _is_like_t5(config) else transformers.AutoModel


def head_class(config: Any) -> Any:
    """Return the auto class that builds a network with its head, or None if there is none."""
    causal = transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if type(config) in causal:
        return transformers.AutoModelForCausalLM
    with_images = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING  # Mistral 3
    if with_images and type(config.get_text_config()) in causal:
        return transformers.AutoModelForImageTextToText
    return None


def _is_like_t5(config: Any) -> bool:
    """Such an encoder can be built, and saved, without its decoder."""
    return (
        type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    )


def read_config(checkpoint: Checkpoint) -> Any:
    config = checkpoint.load(transformers.AutoConfig)
    if _is_like_t5(config):
        config.is_encoder_decoder = False  # only the encoder is built
    return config


def from_config(recipe: Recipe, config: Any, dtype: Any) -> Any:
    trust = recipe.checkpoint.trust_remote_code
    return _auto_class(recipe, config).from_config(config, dtype=dtype, trust_remote_code=trust)


def loaded_part(model: Any, recipe: Recipe) -> Any:
    return model if recipe.with_head else model.base_model


def text_part(model: Any, recipe: Recipe) -> Any:
    if recipe.with_head:
        return model
    if model.config.is_encoder_decoder or _is_like_t5(model.config):
        model = model.get_encoder()
    return getattr(model, "text_model", model)  # CLIP and its kin


#: From some shapes to a checkpoint's weights of those shapes, as it holds them.
Originals = Callable[[Collection[tuple[int, ...]]], Iterable[Any]]


def cast(model: Any, dtype: Any) -> None:
    for weight in model.parameters():  # not the buffers: rotary positions need float32
        if weight.is_floating_point():
            weight.data = weight.data.to(dtype)


def _end_in_float32(network: Any, trial: Any, originals: Originals) -> None:
    """Widen the final norm and all that follows it, with the digits that loading rounded off.

    GPT-2's logits lie near −100, where bfloat16 has steps of 0.5.
    """
    widened = []
    for module in from_final_norm(network, trial):
        module.register_forward_pre_hook(_widen_inputs)
        for name, weight in list(module.named_parameters()):
            # A new parameter, since the head may share its weights with the embeddings.
            setattr(module, name, torch.nn.Parameter(weight.float(), requires_grad=False))
            widened.append(getattr(module, name))
    # Found by value, since transformers renames weights as it loads them.
    for original in originals({tuple(weight.shape) for weight in widened}):
        rounded = original.bfloat16().to(trial.device)
        for weight in widened:
            if weight.shape == rounded.shape and (weight == rounded).all():
                weight.copy_(original)


def from_final_norm(network: Any, trial: Any) -> list[Any]:
    """Return the final norm and the modules that follow it, in their order."""
    called: list[Any] = []
    with ExitStack() as hooks, torch.no_grad():
        for module in network.modules():
            if not any(module.children()):
                hooks.enter_context(module.register_forward_pre_hook(lambda m, _: called.append(m)))
        network(input_ids=trial, attention_mask=torch.ones_like(trial))
    body = set(getattr(network, "base_model", network).modules())
    norms = [n for n, one in enumerate(called) if one in body and "Norm" in type(one).__name__]
    # ALBERT's last norm is also that of every block before it.
    if not norms or called.count(called[norms[-1]]) > 1:
        return []
    before = set(called[: norms[-1]])
    return [one for one in dict.fromkeys(called[norms[-1] :]) if one not in before]


def _widen_inputs(module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x.float() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs)
