"""What a pass holds besides its states and logits: lower layers' predictions, and attention.

Both are had from the network's own modules, so they need no knowledge of its architecture. A trial
shows whether that works for it.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from horsa.encoders.transformer.network import Recipe, trial_input
from horsa.errors import InputError


def _call(network: Any, ids: Any) -> Any:
    return network(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True)


def _last_called(network: Any, modules: Iterable[Any]) -> Any:
    called: list[Any] = []
    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_pre_hook(lambda m, _: called.append(m)))
        _call(network, trial_input(network.device))
    return called[-1] if called else None


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) else output


class EarlyExits:
    """Puts states in place of the top block's output, and lets the network go on from there."""

    def __init__(
        self,
        recipe: Recipe,
        network: Any,
        run: Callable[[Callable[[], Any]], tuple[Any, Any]],
        depth: int,
        head_runs_alone: bool,
    ) -> None:
        """`run` runs a pass, and gives what went into the head as well."""
        self._network, self._run, trial = network, run, trial_input(network.device)
        stacks = (one for one in network.modules() if isinstance(one, torch.nn.ModuleList))
        self._top = _last_called(network, (one[-1] for one in stacks if len(one) == depth))
        self._one_token = trial[:1, :1]
        if not (head_runs_alone and self._top is not None and self._passes(trial)):
            raise InputError(
                f"{recipe.checkpoint.location} cannot give lens or divergence: its head does not "
                "take a layer's states alone. Use another model."
            )

    def _passes(self, trial: Any) -> bool:
        outputs: list[Any] = []
        with self._top.register_forward_hook(lambda _, __, out: outputs.append(_first(out))):
            _, expected = self._run(lambda: _call(self._network, trial))
        try:
            (found,) = self.normed({0: outputs[-1].flatten(0, 1)}).values()
            return torch.allclose(found, expected.flatten(0, 1), rtol=1e-3, atol=1e-3)
        except RuntimeError:  # what follows its blocks is not done to each position alone
            return False

    def normed(self, states: Mapping[int, Any]) -> dict[int, Any]:
        """From each layer's positions × dimensions to what the head would get of them."""
        if not states:
            return {}
        joined = torch.cat(list(states.values()))[None]

        def replace(block: Any, arguments: Any, output: Any) -> Any:
            own = joined.to(_first(output).dtype)
            return own if torch.is_tensor(output) else (own, *output[1:])

        with self._top.register_forward_hook(replace):
            _, found = self._run(lambda: _call(self._network, self._one_token))
        return dict(zip(states, found.flatten(0, 1).chunk(len(states)), strict=True))


def attention_modules(network: Any) -> list[Any]:
    return [one for one in network.modules() if type(one).__name__.endswith("Attention")]


class LastAttention:
    """Runs the last attention module once more, to see the scores that it hands to PyTorch.

    Asking the network for its weights would take slower kernels in every layer, and so round all
    other readouts differently.
    """

    def __init__(self, recipe: Recipe, network: Any, wanted: bool) -> None:
        self._module = _last_called(network, attention_modules(network)) if wanted else None
        if not wanted:
            return
        with self.watching() as scores:
            _call(network, trial_input(network.device))
        if self._module is None or not list(scores()):
            raise InputError(
                f"{recipe.checkpoint.location} cannot give attention: it has no weights of each "
                "token on the others. Use another model."
            )

    @contextmanager
    def watching(self) -> Iterator[Callable[[], Iterable[Any]]]:
        """Yield a function that gives each head's scores in the pass that runs meanwhile."""
        calls: list[tuple[Any, Any]] = []

        def scores() -> Iterable[Any]:
            assert self._module is not None
            args, kwargs = calls[-1]
            with _Scores(n_windows=len(args[0] if args else kwargs["hidden_states"])) as seen:
                self._module(*args, **kwargs)
            return seen.heads

        with ExitStack() as hooks:
            if self._module is not None:
                keep = self._module.register_forward_pre_hook
                hooks.enter_context(keep(lambda _, *call: calls.append(call), with_kwargs=True))
            yield scores


class _Scores(TorchFunctionMode):
    def __init__(self, n_windows: int) -> None:
        super().__init__()
        self._n_windows = n_windows
        self.heads: Iterable[Any] = ()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.scaled_dot_product_attention:
            self.heads = _products(*args, **kwargs or {})
        elif func in (functional.softmax, torch.softmax, torch.Tensor.softmax):
            length = args[0].shape[-2]
            if args[0].ndim > 2 and args[0].shape[-1] - length in (0, 1):  # 1 for a sink
                scores = args[0][..., :length].reshape(self._n_windows, -1, length, length)
                self.heads = (head.float() for head in scores.unbind(dim=1))
        return func(*args, **kwargs or {})


def _products(
    query: Any, key: Any, value: Any, attn_mask: Any = None, *_: Any, scale: Any = None, **__: Any
) -> Iterator[Any]:
    """Take the arguments of PyTorch's fused attention. Several heads may share their keys."""
    heads, scale = query.shape[1], scale or query.shape[-1] ** -0.5
    for head in range(heads):
        scores = query[:, head].float() @ key[:, head * key.shape[1] // heads].float().mT * scale
        if attn_mask is not None:
            mask = attn_mask[:, head % attn_mask.shape[1]]
            is_flags = mask.dtype == torch.bool
            scores = scores.masked_fill(~mask, -math.inf) if is_flags else scores + mask
        yield scores
