"""The number type of a network's weights."""

from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from typing import Any

import torch

from horsa.errors import InputError

#: From some shapes to a checkpoint's weights of those shapes, as it holds them.
Originals = Callable[[Collection[tuple[int, ...]]], Iterable[Any]]


def refuse_quantized(name: str, model: Any) -> None:
    """Such weights mean nothing without their scales, and run in no precision that is recorded."""
    narrow = any(w.element_size() == 1 and w.dtype != torch.bool for w in model.parameters())
    if narrow or getattr(model.config, "quantization_config", None):
        raise InputError(
            f"The model {name} is quantized, and horsa runs weights only in float32 or bfloat16. "
            "Give the model that it was made from, or compute its vectors yourself and give those."
        )


def cast(model: Any, dtype: Any) -> None:
    for weight in model.parameters():  # not the buffers: rotary positions need float32
        if weight.is_floating_point():
            weight.data = weight.data.to(dtype)


def end_in_float32(network: Any, trial: Any, originals: Originals) -> None:
    """Widen the final norm and all that follows it, with the digits that loading rounded off.

    GPT-2's logits lie near −100, where bfloat16 has steps of 0.5.
    """
    widened = []
    for module in _from_final_norm(network, trial):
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


def _from_final_norm(network: Any, trial: Any) -> set[Any]:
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
        return set()
    return set(called[norms[-1] :]).difference(called[: norms[-1]])


def _widen_inputs(module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x.float() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs)
