"""What the checks of one study's models share."""

import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from typing import Any, Self

from horsa.encoders.checked import CheckedModel
from horsa.encoders.sites import settle_site
from horsa.encoders.vectors import Encoding
from horsa.runtime.cache import Arrays, Cache, fingerprint
from horsa.runtime.work import MachineOptions, Work

#: Raise this when a check would learn something else from the same model and text.
_CHECKS_VERSION = 2

#: All that take part in reading a configuration or a tokenizer.
_LIBRARIES = (
    *("horsa", "torch", "transformers", "tokenizers"),
    *("sentencepiece", "protobuf", "tiktoken", "mistral-common"),
)


@dataclass(kw_only=True, eq=False)
class Checking:
    #: Whether what a check learns is kept in the cache, and taken from it.
    cache: bool = False
    #: Whether networks run on this machine, and not on a cluster's workers.
    here: bool = True
    #: The vectors that are wanted of each network. Its surprisal's pass can give them too.
    wanted: dict[Any, Encoding] = field(default_factory=dict)
    #: The memory that the weights of the model for surprisal take.
    surprisal_bytes: int = 0

    @classmethod
    def of(cls, machine: MachineOptions, client: Any) -> Self:
        return cls(cache=machine.cache, here=client is None and machine.scheduler is None)

    def weight_bytes(self, models: Iterable[CheckedModel]) -> int:
        """Return the most memory that a network will take on this machine."""
        sizes = [self.surprisal_bytes, *(model.weight_bytes for model in models)]
        return max(sizes) if self.here else 0

    def recall(self, subject: Any, learn: Callable[[], Arrays]) -> Arrays:
        """Return what `learn` does. `subject` is all that it depends on, or None if unknown."""
        if subject is None or not self.cache:
            return learn()
        checks, key = Cache("checks"), fingerprint(_CHECKS_VERSION, _versions(), subject)
        if (known := checks.get(key)) is None:
            checks.put(key, known := learn())
        return known

    def check_device(self, device: str) -> None:
        """Refuse an absent GPU early. One that was here before is looked for when it is needed."""

        def look() -> Arrays:
            settle_site(device, Work())
            return {}

        if self.here and device not in ("auto", "cpu"):
            self.recall(["device", device, platform.node()], look)


@cache
def _versions() -> list[list[str]]:
    return [[found.version for found in metadata.distributions(name=name)] for name in _LIBRARIES]
