"""The models of a study: checked against its items, and described for its result."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from horsa.corpus.corpus import Corpus
from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, ModelProvenance, NotCausalError
from horsa.encoders.open import open_model
from horsa.encoders.options import WORD_READOUTS, Model, check_label, check_layer_labels
from horsa.errors import InputError, notify, some_of
from horsa.inference.options import AGREEMENT
from horsa.options import storable
from horsa.rsa.distances import DISTANCES, PRECOMPUTED
from horsa.settings import NOT_LABELS, Settings, locate


@dataclass(frozen=True, eq=False)
class StudyModels:
    """Each model is opened once, and only when it is asked for: opening a function runs it."""

    specs: Mapping[str, Any]
    corpus: Corpus
    items: Items
    settings: Settings
    #: Whether networks run on this machine, and not on a cluster's workers.
    here: bool = True
    #: What the study asks for: agreement, readouts, and columns of the items.
    wanted: Sequence[str] = (AGREEMENT,)
    _opened: dict[str, CheckedModel] = field(default_factory=dict)

    def __post_init__(self) -> None:
        needs_model = not set(self.wanted).isdisjoint([AGREEMENT, *WORD_READOUTS])
        if not isinstance(self.specs, Mapping) or (needs_model and not self.specs):
            raise InputError(
                "A study needs at least one model: --model G=openai-community/gpt2, or in "
                'Python models={"G": ...}.'
            )
        for label, distance in self.settings.geometry.distances.items():
            if label not in self.specs or distance not in DISTANCES:
                raise InputError(
                    f"--model-distance {label}={distance} needs a label among "
                    f"{some_of(self.specs, 20)} and a distance among {some_of(DISTANCES)}."
                )
        for label in self.specs:
            check_label(label)
            if label in (*NOT_LABELS, f"{self.items.unit}_id"):
                raise InputError(
                    f"horsa uses the name {label} itself. Give that model another label."
                )
        check_layer_labels(self.settings.encoding.layers, self.specs)

    def given(self, label: str) -> str:
        return locate(Model.of(self.specs[label]).spec, Path.cwd())

    def networks(self) -> Iterator[CheckedModel]:
        """Open, one by one, the models that could be language models."""
        for label, given in self.specs.items():
            model = Model.of(given)
            if isinstance(model.spec, str | os.PathLike | tuple) or model.tokenizer is not None:
                yield self.open(label)

    def open(self, label: str) -> CheckedModel:
        if label not in self._opened:
            self._opened[label] = self._check(label)
        return self._opened[label]

    def open_all(self) -> list[CheckedModel]:
        checked = [self.open(label) for label in self.specs]
        _check_names(checked)
        return checked

    def _check(self, label: str) -> CheckedModel:
        """Check a model, and settle its distance."""
        common, own = self.settings.geometry.distance, self.settings.geometry.distances
        model = Model.of(self.specs[label])
        if model.distance and own.get(label, model.distance) != model.distance:
            raise InputError(
                f"The model {label} has the distance {model.distance}, but --model-distance "
                f"gives it {own[label]}. Choose its distance in one place."
            )
        # A common distance for vectors must not turn a ready RDM into vectors.
        stated = model.distance or own.get(label, common if common == PRECOMPUTED else None)
        try:
            one = open_model(
                label,
                replace(model, distance=stated),
                self.items,
                self.settings.encoding,
                corpus=self.corpus,
                excluded_readers=self.settings.selection.exclude_readers,
                here=self.here,
                vectors=AGREEMENT in self.wanted,
            )
        except NotCausalError as error:
            readouts = " or ".join(name for name in self.wanted if name in WORD_READOUTS)
            raise InputError(f"{label} cannot give {readouts or 'surprisal'}. {error}") from error
        if self.settings.geometry.comparison == "cka":
            if not one.gives_distances and (stated or common) not in (None, "euclidean"):
                notify(f"CKA is a matter of {label}'s vectors, so its distance is Euclidean.")
            return replace(one, vector_distance="euclidean")
        return replace(one, vector_distance=common) if common and not stated else one


def _check_names(models: Sequence[CheckedModel]) -> None:
    """No name has a hyphen, so where the layers' names differ, the pairs' do too."""
    owners: dict[str, str] = {}
    for model in models:
        for name in model.names:
            if owners.setdefault(name, model.label) != model.label:
                raise InputError(
                    f"The models {owners[name]} and {model.label} would both have a layer named "
                    f"{name}. Give one of them another label."
                )


def describe_models(models: Sequence[CheckedModel], specs: Mapping[str, Any]) -> dict[str, Any]:
    return {model.label: _describe(model, Model.of(specs[model.label])) for model in models}


def _describe(model: CheckedModel, asked: Model) -> dict[str, Any]:
    given = locate(asked.spec, Path.cwd())
    described = {
        "pinned": given,
        "context": None,
        "circular": False,
        "compared_by": None,
        **model.provenance,
        "given": given,
        "settings": storable(asked.settings),
        "layers": list(model.layers),
        "distance": model.distance,
        "baselines": list(model.baselines),
    }
    return ModelProvenance(**described).model_dump(exclude_unset=True)
