"""Functions and `Encoder`s: models whose code is the user's, or another package's."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.protocol import ENTRY_POINTS, Encoder
from horsa.encoders.stored.arrays import in_order
from horsa.encoders.stored.open import check_arrays, from_python
from horsa.encoders.texts import shuffled
from horsa.errors import InputError, some_of
from horsa.plugins import load_plugin
from horsa.rsa.distances import DISTANCES, PRECOMPUTED

#: How far a batch's rounding may move a value: shares of its dimension's range, and of itself.
_OF_RANGE, _OF_VALUE = 1e-4, 1e-6


def find_encoder(spec: str) -> Encoder:
    """Make the encoder that NAME or NAME:TEXT means."""
    name, colon, argument = spec.partition(":")
    found = load_plugin(ENTRY_POINTS, name)
    if isinstance(found, type) and issubclass(found, Encoder):
        try:
            return found(*[argument] if colon else [])
        except (TypeError, ValueError, OSError) as error:
            raise InputError(
                f"The encoder {name!r} cannot be made from {spec!r} ({error}). "
                f"See its package for what may follow {name}:."
            ) from error
    if not isinstance(found, Encoder):
        raise InputError(f"The plug-in {name!r} is no horsa.Encoder. Repair or uninstall it.")
    if colon:
        raise InputError(f"The encoder {name!r} takes no argument. Leave out :{argument}.")
    return found


def open_encoder(encoder: Encoder, request: Request, spec: str | None = None) -> CheckedModel:
    """Call an encoder on all the items, once: only its result tells its layers."""
    name = encoder.label or type(encoder).__name__
    if encoder.distance not in (None, *DISTANCES):
        raise InputError(
            f"The encoder {name} has the distance {encoder.distance!r}. "
            f"Give it one of {some_of(DISTANCES, 30)}."
        )
    try:
        settings = json.loads(json.dumps(dict(encoder.settings), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The settings of the encoder {name} cannot be recorded ({error}). "
            "Make them a mapping of texts, numbers and lists."
        ) from error
    provenance = {
        "kind": "encoder",
        "spec": spec or name,
        "label": name,
        "encoder_settings": settings,
        "citation": encoder.citation,
        "context": request.items.context if encoder.contextual else "none",
    }
    if encoder.distance == PRECOMPUTED and request.distance is None:
        request = replace(request, holds_distances=True)
    elif encoder.distance == PRECOMPUTED:
        raise InputError(
            f"The model {request.label} gives RDMs, so its distance cannot be {request.distance}."
        )
    else:
        request = replace(request, distance=request.distance or encoder.distance)
    return _call(encoder.encode, request, provenance, shuffles=encoder.contextual)


def open_function(function: Callable[[list[str]], Any], request: Request) -> CheckedModel:
    """Call a function on the texts of all the items, once."""
    name = getattr(function, "__qualname__", type(function).__qualname__)
    provenance = {"kind": "function", "spec": name, "context": "none"}
    shuffles = request.items.unit == "sentence"
    return _call(lambda items: function(list(items.texts)), request, provenance, shuffles=shuffles)


def _call(
    encode: Callable[[Items], Any], request: Request, provenance: dict[str, Any], *, shuffles: bool
) -> CheckedModel:
    def checked(items: Items) -> CheckedModel:
        # A copy, so that nothing which the encoder does to its tables reaches the study's.
        own = replace(
            items, words=items.words.copy(), table=items.table.copy(), spans=items.spans.copy()
        )
        arrays = from_python(f"Model {request.label}'s result", encode(own), items)
        model = check_arrays(replace(arrays, provenance=provenance), request)
        return replace(
            model,
            compute=lambda work: [
                layer if model.gives_distances else _tie_copies(layer, items)
                for layer in model.compute(work)
            ],
            baselines={"shuffled": lambda seed: checked(shuffled(items, seed))} if shuffles else {},
        )

    return checked(request.items)


def _tie_copies(layer: Any, items: Items) -> Any:
    """Give copies of a text one vector, where only rounding sets theirs apart.

    A function that reads each in its context may truly give them different vectors.
    """
    if sparse.issparse(layer):
        return layer
    rows, first = np.arange(len(layer)), dict[str, int]()
    rounding = _OF_RANGE * np.ptp(layer, axis=0)
    for row, text in enumerate(items.texts):
        if (original := first.setdefault(text, row)) == row:
            continue
        change = np.abs(layer[row] - layer[original])
        if (change <= rounding + _OF_VALUE * np.abs(layer[original])).all():
            rows[row] = original
    return in_order(layer, rows, None, 1)
