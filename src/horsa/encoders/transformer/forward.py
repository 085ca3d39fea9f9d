"""One forward pass of a transformer, to pooled vectors."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import torch

from horsa.encoders import resident
from horsa.encoders.batches import Inputs
from horsa.encoders.devices import Shrinking, find_device
from horsa.encoders.transformer.loading import Recipe, build, check_finite, reading, trial_input
from horsa.errors import InputError
from horsa.files.cache import Arrays


@dataclass(frozen=True)
class PoolLayers:
    """The job: a batch of token ids, token types and pooling weights, to a vector per layer."""

    recipe: Recipe
    depth: int
    layers: tuple[int, ...]

    def __call__(self, inputs: Inputs) -> Arrays:
        with resident.using(self, self._load) as run:
            return run(inputs)

    def _load(self) -> Shrinking:
        device, layers = find_device(self.recipe.device), self.layers
        with reading(self.recipe.checkpoint):
            network, missing = build(self.recipe, device)
            with torch.inference_mode():
                trial = _arguments(trial_input(device))
                states = _hidden_states(network, trial)
                self._check_states(states, trial["input_ids"].shape)
                check_finite(self.recipe, states, missing)
                blocks = _blocks_up_to(max(layers), network, trial, states)

        def forward(ids: Any, types: Any, weights: Any) -> Arrays:
            arguments = _arguments(ids, types)
            if blocks:
                states = _block_inputs(network, arguments, blocks)
            else:
                states = _hidden_states(network, arguments)
            return {
                str(layer): (weights[:, None] @ states[layer].float())[:, 0].cpu().numpy()
                for layer in layers
            }

        return Shrinking(forward, device)

    def _check_states(self, states: Any, shape: Any) -> None:
        if len(states) != self.depth + 1 or any(state.shape[:-1] != shape for state in states):
            raise InputError(
                f"{self.recipe.checkpoint.location} does not give one vector per token for each "
                f"of its {self.depth} layers. Pool its states yourself, and give their file (or, "
                "in Python, a function) as the model."
            )


def _arguments(ids: Any, types: Any = None) -> dict[str, Any]:
    arguments = {"input_ids": ids.long(), "attention_mask": torch.ones_like(ids).long()}
    if types is not None and types.any():  # only XLNet and a few others have them in one sentence
        arguments["token_type_ids"] = types.long()
    return arguments


def _hidden_states(network: Any, arguments: dict[str, Any]) -> Any:
    return network(**arguments, output_hidden_states=True, return_dict=True).hidden_states


class _FarEnoughError(Exception):
    """Ends a forward pass early."""


def _block_inputs(network: Any, arguments: dict[str, Any], blocks: list[Any]) -> list[Any]:
    """Return what goes into each block, and run nothing from the last of them on."""
    states = []

    def keep(block: Any, args: Any, kwargs: Any) -> None:
        states.append(args[0] if args else kwargs.get("hidden_states"))
        if block is blocks[-1]:
            raise _FarEnoughError

    with ExitStack() as hooks, suppress(_FarEnoughError):
        for block in blocks:
            hooks.enter_context(block.register_forward_pre_hook(keep, with_kwargs=True))
        network(**arguments)
    return states


def _blocks_up_to(top: int, network: Any, trial: dict[str, Any], states: Any) -> list[Any]:
    """Return the blocks whose inputs are the hidden states 0 to `top`, or none.

    Most architectures have such a list. It is used only if it gives the same bits on the trial.
    """
    depth = len(states) - 1
    for module in network.modules() if top < depth else ():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            blocks = list(module)[: top + 1]
            found = _block_inputs(network, trial, blocks)
            if len(found) == len(blocks) and all(
                torch.is_tensor(ours) and torch.equal(ours, theirs)
                for ours, theirs in zip(found, states, strict=False)
            ):
                return blocks
    return []
