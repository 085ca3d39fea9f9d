"""Where a study's surprisal comes from.

Reading times follow surprisal, and so does agreement. So a study of reading times has it unasked.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from horsa.data.items import Items
from horsa.data.variables import ItemTable
from horsa.encoders.checked import CheckedModel, Request, WordReadout
from horsa.errors import InputError, notify
from horsa.features.feature import FeatureColumn, WordValues, item_column
from horsa.features.options import ENGLISH_SURPRISAL, NONE, SURPRISAL
from horsa.inference.targets import target_names
from horsa.runtime.work import Work
from horsa.study.models import StudyModels
from horsa.study.readouts import Readouts


@dataclass(frozen=True, eq=False)
class Surprisal:
    """The readout that a study has asked of a causal model."""

    spec: str
    #: Whether the user named the model for this.
    named: bool
    readout: WordReadout
    items: Items

    def column(self, readouts: Readouts, work: Work) -> FeatureColumn:
        """Return it as a feature. One of the study's own models has it ready after its vectors."""
        with work.timed(SURPRISAL), _explaining(self.spec, named=self.named):
            bits = readouts.of_words(self.readout, work.named("Surprisal"))[SURPRISAL]
        details = {**self.readout.provenance, "words_left_out": int(np.isnan(bits).sum())}
        return item_column(SURPRISAL, WordValues(bits, details), self.items)


def choose_surprisal(models: StudyModels, known: ItemTable) -> Surprisal | None:
    """Ask a model for surprisal, if horsa is to compute it."""
    options, language = models.settings.features, models.items.language
    has_column = SURPRISAL in known.variables
    if spec := options.surprisal_model:
        if has_column:
            raise InputError(
                f"The study has a measure or covariate called surprisal, and --surprisal names "
                f"{spec}. Rename that column, or use it with --surprisal none."
            )
        return _of_spec(spec, models, named=True)
    analysis = models.settings.analysis
    targets = (known.variables.get(name) for name in target_names(known, analysis))
    has_time = any(target and target.needs_guards for target in targets)
    is_declined = options.surprisal == NONE or set(options.features) <= {NONE}
    if has_column or is_declined or not (has_time or SURPRISAL in analysis.predictors):
        return None
    if own := next(_predicting(models), None):
        return _of_own(models.given(own.label), own, models.items, named=False)
    if language == "en":
        return _of_spec(ENGLISH_SURPRISAL, models, named=False)
    notify(
        f"surprisal is left out: horsa has no default model for the language {language!r}. "
        "Name a causal one with --surprisal MODEL."
    )
    return None


def _predicting(models: StudyModels) -> Iterator[CheckedModel]:
    return (model for model in models.networks() if model.ask)


def _of_own(spec: str, model: CheckedModel, items: Items, *, named: bool) -> Surprisal:
    assert model.ask
    with _explaining(f"the model {model.label}", named=named):
        return Surprisal(spec, named, model.ask(SURPRISAL), items)


def _of_spec(spec: str, models: StudyModels, *, named: bool) -> Surprisal:
    """One of the study's own models keeps its settings, so that one pass gives its vectors too."""
    # These import PyTorch.
    from horsa.encoders.transformer.checkpoint import find_checkpoint
    from horsa.encoders.transformer.open import open_transformer

    options, items = models.settings.encoding, models.items
    with _explaining(spec, named=named):
        checkpoint = find_checkpoint(spec, options)
    for model in _predicting(models):
        if model.provenance["revision"] == checkpoint.revision:
            return _of_own(spec, model, items, named=named)
    with _explaining(spec, named=named):
        request = Request(label=spec, items=items, options=options, vectors=False, here=models.here)
        ask = open_transformer(checkpoint, request).ask
        assert ask
        return Surprisal(spec, named, ask(SURPRISAL), items)


@contextmanager
def _explaining(spec: str, *, named: bool) -> Iterator[None]:
    """Say how to do without the model, and why it is needed if the user did not ask for it."""
    try:
        yield
    except InputError as error:
        if named:
            raise InputError(f"{error} To do without surprisal: --surprisal none.") from error
        raise InputError(
            f"Surprisal is a control for reading times, and by default comes from {spec} here. "
            f"{error} Name another causal model with --surprisal MODEL, or do without the control: "
            "--surprisal none or --features none."
        ) from error
