"""A network's states by layer: 0 is the embeddings, k the output of block k.

`hidden_states` usually holds just that, with the final norm on the last. Some architectures leave
out the embeddings and hold the last block twice, so a trial input shows which kind a network is.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch

#: From a forward pass's arguments to the states of layers 0, 1 and so on.
StateReader = Callable[[dict[str, Any]], Sequence[Any]]


def hidden_states(network: Any, arguments: dict[str, Any]) -> Any:
    run = partial(network, **arguments, output_hidden_states=True, return_dict=True)
    if (stream := getattr(network.config.get_text_config(), "altup_active_idx", None)) is None:
        return run().hidden_states
    # Gemma 3n keeps several streams. Its blocks work on one, and its final norm joins them all.
    normed = []
    with network.get_decoder().norm.register_forward_hook(lambda _, __, out: normed.append(out)):
        return [state[stream] for state in run().hidden_states[:-1]] + normed


def state_reader(network: Any, trial: dict[str, Any], states: Any, top: int) -> StateReader:
    """Return a reader of the layers up to `top` at least, given the trial's `hidden_states`."""
    depth = len(states) - 1
    for module in network.modules():
        if not isinstance(module, torch.nn.ModuleList) or len(module) != depth:
            continue
        blocks = list(module)
        inputs, outputs = _trace(network, trial, blocks)
        if len(inputs) != depth:
            continue
        usual = _same(inputs[: top + 1], states)
        shifted = not _same(inputs, states) and _same(inputs[1:] or outputs, states)
        if top < depth and (usual or shifted):
            return partial(_block_inputs, network, blocks[: top + 1])
        if shifted:
            return partial(_with_embeddings, network, blocks[0])
    return partial(hidden_states, network)


def _same(ours: Sequence[Any], states: Any) -> bool:
    return all(
        torch.is_tensor(one) and torch.equal(one, other)
        for one, other in zip(ours, states, strict=False)
    )


def _input_of(args: Any, kwargs: Any) -> Any:
    return args[0] if args else kwargs.get("hidden_states")


def _trace(network: Any, arguments: dict[str, Any], blocks: list[Any]) -> tuple[list, list]:
    """Return what goes into each block, and what comes out."""
    inputs, outputs = [], []

    def keep(block: Any, args: Any, kwargs: Any, output: Any) -> None:
        inputs.append(_input_of(args, kwargs))
        outputs.append(output[0] if isinstance(output, tuple) else output)

    with ExitStack() as hooks:
        for block in blocks:
            hooks.enter_context(block.register_forward_hook(keep, with_kwargs=True))
        network(**arguments)
    return inputs, outputs


class _FarEnoughError(Exception):
    """Ends a forward pass early."""


def _block_inputs(network: Any, blocks: list[Any], arguments: dict[str, Any]) -> list[Any]:
    """Return what goes into each block, and run nothing from the last of them on."""
    states = []

    def keep(block: Any, args: Any, kwargs: Any) -> None:
        states.append(_input_of(args, kwargs))
        if block is blocks[-1]:
            raise _FarEnoughError

    with ExitStack() as hooks, suppress(_FarEnoughError):
        for block in blocks:
            hooks.enter_context(block.register_forward_pre_hook(keep, with_kwargs=True))
        network(**arguments)
    return states


def _with_embeddings(network: Any, first_block: Any, arguments: dict[str, Any]) -> list[Any]:
    """Put the embeddings first, and drop the last block's output from before the final norm."""
    (embeddings,) = _block_inputs(network, [first_block], arguments)
    *lower, _, last = hidden_states(network, arguments)
    return [embeddings, *lower, last]
