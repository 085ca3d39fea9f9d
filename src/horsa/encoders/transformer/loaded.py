"""A transformers model that the user has in memory."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

from horsa.encoders.transformer.checkpoint import Checkpoint
from horsa.encoders.transformer.precision import refuse_quantized
from horsa.errors import InputError
from horsa.runtime.cache import fingerprint


@dataclass(frozen=True, kw_only=True)
class LoadedCheckpoint(Checkpoint):
    """Hands out copies, since running a network or a tokenizer can change it."""

    network: Any = field(repr=False)
    tokenizer: Any = field(repr=False)

    def load(self, auto_class: Any, **options: Any) -> Any:
        parts = {
            transformers.AutoConfig: self.network.config,
            transformers.AutoTokenizer: self.tokenizer,
        }
        return copy.deepcopy(parts.get(auto_class, self.network))

    def originals(self, shapes: Collection[tuple[int, ...]]) -> Iterator[Any]:
        return (w.detach() for w in self.network.parameters() if tuple(w.shape) in shapes)


def loaded_checkpoint(label: str, network: Any, tokenizer: Any) -> LoadedCheckpoint:
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise InputError(
            f"The model {label} is a loaded transformers model, which needs its tokenizer: "
            "horsa.Model(model, tokenizer=tokenizer)."
        )
    if any(weight.is_meta for weight in network.parameters()):
        raise InputError(
            f"Some weights of the model {label} are not in memory. Load it onto one device, or "
            "give its name or folder."
        )
    refuse_quantized(label, network)
    checksums = {
        name: fingerprint(weight.detach().cpu().reshape(-1).view(torch.uint8).numpy())
        for name, weight in network.named_parameters()
    }
    return LoadedCheckpoint(
        # Not its `name_or_path`: it may have been trained since it was loaded from there.
        location=f"{type(network).__name__} (loaded in Python)",
        revision=fingerprint(checksums),
        weights="",
        on_hub=False,
        trust_remote_code=False,
        in_memory=True,
        network=network,
        tokenizer=tokenizer,
    )
