"""One forward pass of a causal language model, to each token's surprisal and perhaps to vectors."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from horsa.encoders.devices import Shrinking, pool
from horsa.encoders.sites import Site, enter_site
from horsa.encoders.transformer import loading
from horsa.encoders.transformer.forward import checked_reader
from horsa.encoders.transformer.head import Head, logits_of, nats
from horsa.encoders.transformer.padding import arguments_for, can_pad
from horsa.encoders.transformer.recipe import Recipe
from horsa.encoders.transformer.states import StateReader
from horsa.encoders.windows import Inputs
from horsa.runtime import held_model
from horsa.runtime.cache import Arrays


@dataclass(frozen=True)
class PredictTokens:
    """The job: token ids, the token after each, and a mask of those to predict, to their `bits`.

    With `word_starts`, the tokens that begin a word, `bits` has two more columns for two events:
    a boundary (one of those, or the text's `end`), and no start (none of those).

    A batch that goes on with pooling matrices also gets its `layers`.
    """

    recipe: Recipe
    site: Site
    window: int | None
    word_starts: tuple[int, ...] = ()
    end: tuple[int, ...] = ()
    depth: int = 0
    layers: tuple[int, ...] = ()

    def __call__(self, inputs: Inputs) -> Arrays:
        return held_model.run(self, self._load, inputs)

    def _load(self) -> Shrinking:
        device, layers = enter_site(self.site), self.layers
        with loading.reading(self.recipe.checkpoint):
            network, missing = loading.build(self.recipe, device)
            with torch.inference_mode():
                trial = loading.trial_input(device)
                events = self._events(self._check(network, trial, missing)).to(device)
                head = Head(network, trial)
                read: StateReader = partial(_plain_pass, network)
                if layers:
                    read = checked_reader(self.recipe, network, missing, self.depth, self.depth)
                with_states = partial(_with_states, network)
                pads = can_pad(with_states, self.recipe.dtype, self.site, self.window)

        def forward(ids: Any, targets: Any, wanted: Any, *matrices: Any) -> Any:
            arguments = arguments_for(ids)
            length = arguments["input_ids"].shape[1]
            states, parts = head.beside(partial(read, arguments), wanted[:, :length])
            found, left = [], targets[wanted].long()
            for size, tiles in parts:
                found.append(nats(tiles, left[:size], events))
                left = left[size:]
            bits = (torch.cat(found) / math.log(2)).cpu().numpy()
            pooled = pool(((n, states[n]) for n in layers), *matrices) if matrices else {}
            return {"bits": bits, **pooled}

        return Shrinking(forward, device, pads=pads)

    def _check(self, network: Any, trial: Any, missing: list[str]) -> int:
        """Refuse a network that sees ahead. Return the size of its vocabulary."""
        # One at a time: the rows of a batch can be rounded differently.
        one, other = (logits_of(network, ids[None]) for ids in trial)
        loading.check_finite(self.recipe, [one], missing)
        change = (one - other).abs()
        rounding = max(1e-3, 8 * torch.finfo(getattr(torch, self.recipe.dtype)).eps)
        if change[:, :-1].max() > rounding * change[:, -1].max():
            raise loading.not_causal(self.recipe.checkpoint)
        return one.shape[-1]

    def _events(self, vocabulary: int) -> Any:
        tokens = torch.arange(vocabulary)
        sets = [tokens >= 0]
        if self.word_starts:
            starts = torch.isin(tokens, torch.tensor(self.word_starts))
            sets += [starts | torch.isin(tokens, torch.tensor(self.end, dtype=torch.long)), ~starts]
        return torch.stack(sets).float()


def _plain_pass(network: Any, arguments: dict[str, Any]) -> Any:
    return network(**arguments, return_dict=True)


def _with_states(network: Any, arguments: dict[str, Any]) -> list[Any]:
    output = network(**arguments, output_hidden_states=True, return_dict=True)
    states = getattr(output, "hidden_states", None) or ()
    return [*(state for state in states if state.ndim == 3), output.logits]
