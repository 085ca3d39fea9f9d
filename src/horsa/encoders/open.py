"""From what a user calls a model to a `CheckedModel`."""

import os
import re
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.checking import Checking
from horsa.encoders.layers import LABEL
from horsa.encoders.model import Model
from horsa.encoders.options import EncodingOptions
from horsa.encoders.protocol import ENTRY_POINTS, Encoder
from horsa.errors import InputError, notify
from horsa.plugins import plugin_names
from horsa.rsa.distances import PRECOMPUTED

if TYPE_CHECKING:
    from horsa.corpus.corpus import Corpus

_TFIDF = "tfidf"
_READING = "reading:"

_FILE_SUFFIX = re.compile(
    r"\.(npy|npz|safetensors|h5|hdf5?|csv|tsv|txt|parquet|xlsx?|rds|rda|rdata|gz|zip)(:|$)", re.I
)


def parse_model(text: str) -> tuple[str, str]:
    """Split "[LABEL=]SPEC", and derive a label if there is none.

    >>> parse_model("B=google-bert/bert-large-uncased")
    ('B', 'google-bert/bert-large-uncased')
    >>> parse_model("openai-community/gpt2")
    ('gpt2_', 'openai-community/gpt2')
    """
    label, equals, spec = text.partition("=")
    # A path may hold an equals sign too, as in runs/lr=0.1.
    if not equals or re.search(r"[/\\]", label) or os.path.exists(text):  # noqa: PTH110 (never raises)
        label, spec = derive_label(text), text
    if not spec.strip():
        raise InputError(f"--model {text!r} names no model. Write LABEL=NAME, or just the name.")
    check_label(label)
    return label, spec


def is_built_in(spec: Any) -> bool:
    """Tell the specs that are names of horsa's own, whatever files may be called so."""
    return isinstance(spec, str) and (spec == _TFIDF or spec.startswith(_READING))


def derive_label(spec: str) -> str:
    """Make a label of a name. It never ends in a digit, so that gpt2's layers are gpt2_1 on."""
    name = re.split(r"[/\\:]", spec.rstrip("/\\"))[-1].partition("@")[0]
    while _FILE_SUFFIX.search(name):
        name = _FILE_SUFFIX.sub("", name)
    name = re.sub(r"\W+", "_", name).strip("_")
    if not re.match(r"[^\W\d_]", name):
        name = f"model_{name}".rstrip("_")
    return f"{name}_" if name[-1].isdecimal() else name


def check_label(label: str) -> None:
    """Refuse a label that would make the names of layers or pairs ambiguous."""
    if not isinstance(label, str) or not re.fullmatch(LABEL, label):
        raise InputError(
            f"{label!r} cannot label a model. A label starts with a letter, and has only "
            "letters, digits, dots and underscores: B names its layers B1, B2, and their pair "
            "B1-B2."
        )


def open_model(
    label: str,
    spec: Any,
    corpus: "Corpus",
    items: Items,
    options: EncodingOptions,
    checking: Checking | None = None,
    excluded_readers: Collection[str] = (),
) -> CheckedModel:
    """Check all that can be known of a model without running it.

    A function or an `Encoder` is called here, once, since only its result tells its layers.
    """
    check_label(label)
    model = Model.of(spec)
    holds_distances = model.distance == PRECOMPUTED
    request = Request(
        label=label,
        corpus=corpus,
        items=items,
        options=model.options(label, options),
        distance=None if holds_distances else model.distance,
        holds_distances=holds_distances,
        checking=checking or Checking(),
        excluded_readers=excluded_readers,
    )
    checked = _open(model.spec, model.tokenizer, request)
    if items.context == "passage" and checked.provenance.get("context") == "none":
        notify(f"{label} is given each {items.unit} alone, without its passage.")
    return replace(checked, vector_distance=request.distance or checked.vector_distance)


def _open(spec: Any, tokenizer: Any, request: Request) -> CheckedModel:
    # Each kind is imported when it is needed: PyTorch alone takes seconds.
    from horsa.encoders.plugged import open_encoder, open_function
    from horsa.encoders.stored.open import open_object

    if isinstance(spec, tuple) and len(spec) == 2 and _is_network(spec[0]):
        spec, tokenizer = spec
    if _is_network(spec):
        from horsa.encoders.transformer.loaded import loaded_checkpoint
        from horsa.encoders.transformer.open import open_transformer

        request.require_vectors()
        return open_transformer(loaded_checkpoint(request.label, spec, tokenizer), request)
    if tokenizer is not None:
        raise InputError(
            f"The model {request.label} has a tokenizer, but is no loaded transformers model. "
            "Leave the tokenizer out."
        )
    if isinstance(spec, str | os.PathLike):
        return _open_named(spec, request)
    if isinstance(spec, Encoder):
        return open_encoder(spec, request)
    if isinstance(spec, type) and issubclass(spec, Encoder):
        raise InputError(f"The model {request.label} is a class. Give {spec.__name__}().")
    if callable(getattr(type(spec), "encode", None)) and not callable(spec):
        raise InputError(
            f"The model {request.label} has an `encode` method, but its class must also derive "
            "from horsa.Encoder."
        )
    return open_function(spec, request) if callable(spec) else open_object(spec, request)


def _is_network(spec: Any) -> bool:
    module = sys.modules.get("transformers.modeling_utils")
    return module is not None and isinstance(spec, module.PreTrainedModel)


def _open_named(spec: str | os.PathLike[str], request: Request) -> CheckedModel:
    """A name is horsa's own, or else a path, a plug-in's, or the Hugging Face hub's."""
    from horsa.encoders.plugged import find_encoder, open_encoder
    from horsa.encoders.stored.open import open_file, split_file_spec

    name = os.fspath(spec)
    if spec == _TFIDF:
        from horsa.encoders.tfidf import open_tfidf

        return open_tfidf(request)
    if is_built_in(spec):
        from horsa.encoders.reading import open_reading

        return open_reading(name.removeprefix(_READING), request)
    if file := split_file_spec(name):
        return open_file(*file, request)
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
    is_folder = os.path.isdir(folder)  # noqa: PTH112
    if not is_folder and name.partition(":")[0] in plugin_names(ENTRY_POINTS):
        return open_encoder(find_encoder(name), request, name)
    request.require_vectors()
    if is_folder:
        if not (folder / "config.json").exists() and any(folder.glob("*options.json")):
            from horsa.encoders.elmo.open import open_elmo

            return open_elmo(folder, request)
    elif not isinstance(spec, str) or _FILE_SUFFIX.search(name) or re.match(r"[./\\~]", name):
        raise InputError(
            f"The model {request.label} is {name}, but there is no such file or folder."
        )
    from horsa.encoders.transformer.checkpoint import find_checkpoint
    from horsa.encoders.transformer.open import open_transformer

    return open_transformer(find_checkpoint(name, request.options), request)
