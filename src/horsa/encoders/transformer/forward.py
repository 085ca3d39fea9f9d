"""A transformer's forward pass: its states by layer, and its logits a part at a time.

Architectures differ in what they return, in how their head works, and in whether they ignore
padding. So each of those is found out on a trial input, when the network is loaded.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import torch

from horsa.encoders.devices import BATCHING, LONGEST_PADDED, Site
from horsa.encoders.passes import Network
from horsa.encoders.readouts import READOUTS, Forward, Logits, Prediction, ReadoutSettings
from horsa.encoders.transformer.inside import EarlyExits, LastAttention
from horsa.encoders.transformer.network import (
    Recipe,
    build,
    check_finite,
    not_causal,
    reading,
    trial_input,
)
from horsa.encoders.transformer.products import fast_products, linear
from horsa.encoders.windows import ABSENT
from horsa.errors import InputError

Value = TypeVar("Value")

#: From a forward pass's arguments to the states of layers 0, 1 and so on.
StateReader = Callable[[dict[str, Any]], Sequence[Any]]

#: Positions × tokens of the logits that are made at once. On a CPU they then stay in its caches.
TILES = {"cpu": (1024, 1024), "cuda": (4096, 32768), "mps": (1024, 32768)}
#: The positions at once, where only the whole vocabulary can be had.
POSITIONS_AT_ONCE = 256
#: The share of a state's norm that rounding may change it by, between two shapes of a batch.
_ROUNDING = {"float32": 1e-4, "bfloat16": 5e-2}


def load_network(
    recipe: Recipe,
    depth: int,
    window: int | None,
    site: Site,
    readouts: Mapping[str, ReadoutSettings],
) -> Network:
    """Build what the readouts need, and no more: a head only for words, no layer above theirs."""
    recipe = replace(recipe, with_head=any(READOUTS[name].shares for name in readouts))
    layers = sorted({layer for settings in readouts.values() for layer in settings.layers})
    with reading(recipe.checkpoint):
        network, missing = build(recipe, site.device)
        products = fast_products(network)
        with torch.inference_mode():
            trial, head = trial_input(site.device), None
            read: StateReader = partial(_plain_pass, network)
            if recipe.with_head:
                vocabulary = _check_predictions(recipe, network, trial, missing)
                head = Head(network, trial, products)
            if layers:
                top = depth if head else max(layers)
                read = _checked_reader(recipe, network, arguments_for(trial), missing, depth, top)
            asked = [READOUTS[name] for name in readouts]
            exits = None
            if head and any(one.shares and one.of_layers for one in asked):
                exits = EarlyExits(recipe, network, head.run, depth, head.runs_alone)
            attention = LastAttention(recipe, network, any(one.of_attention for one in asked))
            outputs = partial(_states_and_logits, network) if head else read
            pads = can_pad(outputs, recipe.dtype, site, window)

    def forward(ids: Any, types: Any) -> Forward:
        arguments = arguments_for(ids, types)
        if head is None:
            with products:
                found = read(arguments)
            return Forward(states={layer: found[layer] for layer in layers})
        with products, attention.watching() as scores:
            found, last = head.run(partial(read, arguments))

        def early_exits(wanted: Any) -> dict[int, Any]:
            assert exits
            wanted = wanted[:, : last.shape[1]]
            lower = {layer: found[layer][wanted] for layer in layers if layer < depth}
            return exits.normed(lower) | {depth: last[wanted]}

        return Prediction(
            states={layer: found[layer] for layer in layers},
            logits=lambda wanted: head.logits(last[wanted[:, : last.shape[1]]]),
            vocabulary=vocabulary,
            early_exits=early_exits,
            head=head.logits,
            attention=scores,
        )

    return Network(forward, pads)


def arguments_for(ids: Any, types: Any = None) -> dict[str, Any]:
    """Return a forward pass's arguments, with the padding masked, and cut where all are padded."""
    present = ids != ABSENT
    length = int(present.sum(dim=1).max())
    arrays = {"input_ids": ids.clamp(min=0), "attention_mask": present}
    if types is not None and types.any():  # only XLNet and a few others have them in one sentence
        arrays["token_type_ids"] = types
    return {name: array[:, :length].long().contiguous() for name, array in arrays.items()}


def can_pad(read_states: StateReader, dtype: str, site: Site, window: int | None) -> bool:
    """Tell by a trial that neither what the padding holds, nor its length, reaches any state."""
    if not BATCHING[site.kind].padded:
        return False
    length = min(window or LONGEST_PADDED, LONGEST_PADDED)
    short = min(7, length - 1)
    ids = (5 + torch.arange(length, device=site.device) % 5).repeat(2, 1)
    ids[1, short:] = ABSENT
    padded = arguments_for(ids)
    other = {**padded, "input_ids": ids.masked_fill(ids == ABSENT, 9)}
    found, refilled, alone = map(read_states, (padded, other, arguments_for(ids[1:])))
    return all(
        one.isfinite().all()
        and _is_close(one[1, :short], same[1, :short], _ROUNDING["float32"])
        and _is_close(one[1, :short], own[0], _ROUNDING[dtype])
        for one, same, own in zip(found, refilled, alone, strict=True)
    )


def _is_close(states: Any, expected: Any, share: float) -> bool:
    change = (states.float() - expected.float()).norm(dim=-1)
    return bool((change <= share * expected.float().norm(dim=-1)).all())


def _plain_pass(network: Any, arguments: dict[str, Any]) -> Any:
    return network(**arguments, return_dict=True)


def _states_and_logits(network: Any, arguments: dict[str, Any]) -> list[Any]:
    output = network(**arguments, output_hidden_states=True, return_dict=True)
    states = getattr(output, "hidden_states", None) or ()
    return [*(state for state in states if state.ndim == 3), output.logits]


def _checked_reader(
    recipe: Recipe, network: Any, trial: dict[str, Any], missing: list[str], depth: int, top: int
) -> StateReader:
    """Return a reader of the layers up to `top`, if the trial shows that the network has them."""
    states, shape = _hidden_states(network, trial), trial["input_ids"].shape
    if len(states) != depth + 1 or any(state.shape[:-1] != shape for state in states):
        raise InputError(
            f"{recipe.checkpoint.location} does not give one vector per token for each "
            f"of its {depth} layers. Pool its states yourself, and give their file (or, "
            "in Python, a function) as the model."
        )
    check_finite(recipe, states, missing)
    return _state_reader(network, trial, states, top)


def _hidden_states(network: Any, arguments: dict[str, Any]) -> Any:
    run = partial(network, **arguments, output_hidden_states=True, return_dict=True)
    if (stream := getattr(network.config.get_text_config(), "altup_active_idx", None)) is None:
        return run().hidden_states
    # Gemma 3n keeps several streams. Its blocks work on one, and its final norm joins them all.
    normed = []
    with network.get_decoder().norm.register_forward_hook(lambda _, __, out: normed.append(out)):
        return [state[stream] for state in run().hidden_states[:-1]] + normed


def _state_reader(network: Any, trial: dict[str, Any], states: Any, top: int) -> StateReader:
    """Return a reader of the layers up to `top` at least, given the trial's `hidden_states`.

    Layer 0 is the embeddings, and k the output of block k. `hidden_states` usually holds just that,
    with the final norm on the last. Some leave out the embeddings and hold the last block twice.
    """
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
    return partial(_hidden_states, network)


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
    *lower, _, last = _hidden_states(network, arguments)
    return [embeddings, *lower, last]


def _logits_of(network: Any, ids: Any) -> Any:
    return _plain_pass(network, arguments_for(ids)).logits


def _check_predictions(recipe: Recipe, network: Any, trial: Any, missing: list[str]) -> int:
    """Refuse a network that sees ahead. Return the size of its vocabulary."""
    # One at a time: the rows of a batch can be rounded differently.
    one, other = (_logits_of(network, ids[None]) for ids in trial)
    check_finite(recipe, [one], missing)
    change = (one - other).abs()
    rounding = max(1e-3, 8 * torch.finfo(getattr(torch, recipe.dtype)).eps)
    if change[:, :-1].max() > rounding * change[:, -1].max():
        raise not_causal(recipe.checkpoint)
    return one.shape[-1]


class Head:
    """Gives a network's logits in the smallest parts that a trial shows to be right."""

    def __init__(self, network: Any, trial: Any, products: AbstractContextManager[Any]) -> None:
        self._network, self._one_token = network, trial[:1, :1]
        self._layer, self._products = network.get_output_embeddings(), products
        whole = _logits_of(network, trial).flatten(0, 1)
        try:
            _, states = self._states(lambda: _logits_of(network, trial))
            states = states.flatten(0, 1)
            self.runs_alone = torch.equal(self._through_network(states), whole)
            # Some networks scale or cap what the layer gives, and a cap shows on large values.
            self._is_plain = type(self._layer) is torch.nn.Linear and all(
                torch.equal(self._through_network(own), self._layer(own))
                for own in (states, 256 * states)
            )
        except (AttributeError, IndexError, RuntimeError):  # it has no head of the usual kind
            self.runs_alone = self._is_plain = False

    def run(self, forward: Callable[[], Value]) -> tuple[Value, Any]:
        """Run a pass of the network. Return its result, and what `logits` takes, by position."""
        if self.runs_alone:
            return self._states(forward)
        seen = []
        with self._network.register_forward_hook(lambda _, __, out: seen.append(out.logits)):
            return forward(), seen[-1]

    def logits(self, last: Any) -> Logits:
        """`last` is some positions' last states, or their logits if the head cannot run alone."""
        if not self.runs_alone:
            return ((len(part), [part]) for part in last.split(POSITIONS_AT_ONCE))
        if not self._is_plain:
            return ((len(part), self._whole(part)) for part in last.split(POSITIONS_AT_ONCE))
        positions, tokens = TILES[last.device.type]
        return ((len(part), self._tiles(part, tokens)) for part in last.split(positions))

    def _states(self, forward: Callable[[], Value]) -> tuple[Value, Any]:
        seen = []

        def keep(module: Any, arguments: Any) -> Any:
            seen.append(arguments[0])
            return arguments[0][:1, :0]  # even one position would read all the weights

        with self._layer.register_forward_pre_hook(keep):
            return forward(), seen[-1]

    def _through_network(self, states: Any) -> Any:
        with self._layer.register_forward_pre_hook(lambda *_: states[None]):
            return _logits_of(self._network, self._one_token)[0]

    def _whole(self, states: Any) -> Iterable[Any]:
        with self._products:
            return [self._through_network(states)]

    def _tiles(self, states: Any, tokens: int) -> Iterable[Any]:
        weight, bias = self._layer.weight, self._layer.bias
        for start in range(0, len(weight), tokens):
            run = slice(start, start + tokens)
            yield linear(states, weight[run], None if bias is None else bias[run])
