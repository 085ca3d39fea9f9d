"""How unexpected each word is to a causal language model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel
from horsa.encoders.checking import Checking
from horsa.encoders.options import EncodingOptions
from horsa.errors import InputError
from horsa.features.feature import WordValues
from horsa.runtime.work import Work

if TYPE_CHECKING:
    from horsa.encoders.transformer.surprisal import WordSurprisal


@dataclass(frozen=True)
class SurprisalModel:
    """A model that has been checked against the items, without loading its weights."""

    spec: str
    #: Whether the user named it for this.
    asked: bool
    opened: "WordSurprisal"

    @classmethod
    def named(
        cls,
        spec: str,
        items: Items,
        options: EncodingOptions,
        checking: Checking | None = None,
        *,
        asked: bool = True,
    ) -> Self:
        from horsa.encoders.transformer.surprisal import open_surprisal  # imports the hub's client

        with _explaining(spec, asked=asked):
            return cls(spec, asked, open_surprisal(spec, items, options, checking))

    @classmethod
    def of(cls, spec: str, model: CheckedModel, *, asked: bool) -> Self:
        assert model.surprisal
        with _explaining(f"the model {model.label}", asked=asked):
            return cls(spec, asked, model.surprisal())


@contextmanager
def _explaining(spec: str, *, asked: bool) -> Iterator[None]:
    """Say how to do without the model, and why it is needed if the user did not ask for it."""
    try:
        yield
    except InputError as error:
        if asked:
            raise InputError(f"{error} To do without surprisal: --surprisal none.") from error
        raise InputError(
            f"Surprisal is a control for reading times, and by default comes from {spec} here. "
            f"{error} Name another causal model with --surprisal MODEL, or do without the control: "
            "--surprisal none or --features none."
        ) from error


@dataclass(frozen=True)
class Surprisal:
    model: SurprisalModel
    work: Work

    name = "surprisal"

    def word_values(self, items: Items) -> WordValues:
        """Return bits, and NaN for a word that the model did not read in full."""
        with _explaining(self.model.spec, asked=self.model.asked):
            bits = self.model.opened.bits(self.work.named("Surprisal"))
        details = {
            **self.model.opened.provenance,
            "unit": "bits" if items.unit == "word" else "bits per word",
            "words_left_out": int(np.isnan(bits).sum()),
        }
        return WordValues(bits, details)
