"""From what a user calls a model to a `CheckedModel`."""

import os
import re
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from horsa.corpus.corpus import Corpus
from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.options import (
    FILE_SUFFIX,
    READING,
    TFIDF,
    EncodingOptions,
    Model,
    check_label,
    is_built_in,
)
from horsa.encoders.plugged import (
    ENTRY_POINTS,
    Encoder,
    find_encoder,
    open_encoder,
    open_function,
    open_tfidf,
)
from horsa.encoders.reading import open_reading
from horsa.encoders.stored.open import open_stored, split_file_spec
from horsa.errors import InputError, notify
from horsa.io.table import NO_HINTS, Hints
from horsa.plugins import plugin_names
from horsa.rsa.distances import PRECOMPUTED


def open_model(
    label: str,
    spec: Any,
    items: Items,
    options: EncodingOptions,
    *,
    corpus: Corpus | None = None,
    excluded_readers: Collection[str] = (),
    here: bool = True,
    vectors: bool = True,
) -> CheckedModel:
    """Check all that can be known of a model without running it.

    A function or an `Encoder` is called here, once, since only its result tells its layers.
    Only a reading measure needs the `corpus`. `here` says that networks will run on this machine.
    Without `vectors`, a transformer is opened for its readouts of words alone.
    """
    check_label(label)
    model = Model.of(spec)
    holds_distances = model.distance == PRECOMPUTED
    request = Request(
        label=label,
        items=items,
        options=model.options(label, options),
        distance=None if holds_distances else model.distance,
        holds_distances=holds_distances,
        vectors=vectors,
        here=here,
        hints=Hints.of(corpus.provenance) if corpus is not None else NO_HINTS,
    )
    if is_built_in(model.spec) and model.spec != TFIDF and model.tokenizer is None:
        checked = open_reading(model.spec.removeprefix(READING), request, corpus, excluded_readers)
    else:
        checked = _open(model.spec, model.tokenizer, request)
    if items.context == "passage" and checked.provenance.get("context") == "none":
        notify(f"{label} is given each {items.unit} alone, without its passage.")
    return replace(checked, vector_distance=request.distance or checked.vector_distance)


def _open(spec: Any, tokenizer: Any, request: Request) -> CheckedModel:
    if isinstance(spec, tuple) and len(spec) == 2 and _is_network(spec[0]):
        spec, tokenizer = spec
    if _is_network(spec):
        # Networks are imported when they are needed: PyTorch alone takes seconds.
        from horsa.encoders.transformer.checkpoint import loaded_checkpoint
        from horsa.encoders.transformer.open import open_transformer

        request.require_vectors()
        return open_transformer(loaded_checkpoint(request.label, spec, tokenizer), request)
    if tokenizer is not None:
        raise InputError(
            f"The model {request.label} has a tokenizer, but is no loaded transformers model. "
            "Leave the tokenizer out."
        )
    if is_stored(spec):
        return open_stored(spec, request)
    if isinstance(spec, str | os.PathLike):
        return _open_named(spec, request)
    if isinstance(spec, Encoder):
        return open_encoder(spec, request)
    if isinstance(spec, type) and issubclass(spec, Encoder):
        raise InputError(f"The model {request.label} is a class. Give {spec.__name__}().")
    if not callable(spec):
        raise InputError(
            f"The model {request.label} has an `encode` method, but its class must also derive "
            "from horsa.Encoder."
        )
    return open_function(spec, request)


def is_stored(spec: Any) -> bool:
    """Tell a file or an object that holds vectors or RDMs from what has yet to compute them."""
    if isinstance(spec, str | os.PathLike):
        return not is_built_in(spec) and split_file_spec(os.fspath(spec)) is not None
    is_pair = isinstance(spec, tuple) and len(spec) == 2 and _is_network(spec[0])
    return not (is_pair or callable(spec) or callable(getattr(type(spec), "encode", None)))


def _is_network(spec: Any) -> bool:
    module = sys.modules.get("transformers.modeling_utils")
    return module is not None and isinstance(spec, module.PreTrainedModel)


def _open_named(spec: str | os.PathLike[str], request: Request) -> CheckedModel:
    """A name is horsa's own, or else a path, a plug-in's, or the Hugging Face hub's."""
    name = os.fspath(spec)
    if spec == TFIDF:
        return open_tfidf(request)
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
    is_folder = os.path.isdir(folder)  # noqa: PTH112
    if not is_folder and name.partition(":")[0] in plugin_names(ENTRY_POINTS):
        return open_encoder(find_encoder(name), request, name)
    request.require_vectors()
    if is_folder:
        if not (folder / "config.json").exists() and any(folder.glob("*options.json")):
            from horsa.encoders.elmo.open import open_elmo

            return open_elmo(folder, request)
    elif not isinstance(spec, str) or FILE_SUFFIX.search(name) or re.match(r"[./\\~]", name):
        raise InputError(
            f"The model {request.label} is {name}, but there is no such file or folder."
        )
    from horsa.encoders.transformer.checkpoint import find_checkpoint
    from horsa.encoders.transformer.open import open_transformer

    return open_transformer(find_checkpoint(name, request.options), request)
