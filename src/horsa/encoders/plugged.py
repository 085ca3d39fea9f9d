"""Models that are one call on all the items: a function, an `Encoder`, and tf-idf, which is one."""

import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.stored.arrays import in_order
from horsa.encoders.stored.open import check_arrays, from_python
from horsa.encoders.windows import shuffled
from horsa.errors import InputError, some_of
from horsa.plugins import load_plugin
from horsa.rsa.distances import DISTANCES, PRECOMPUTED

ENTRY_POINTS = "horsa.encoders"


class Encoder(ABC):
    """A way to turn sentences or words into vectors. Derive from it, and write `encode`.

    Give an instance as a model. A package may also offer the class or an instance in the entry
    points ``horsa.encoders``: ``--model NAME`` then calls the class without arguments, and
    ``--model NAME:TEXT`` calls it with TEXT.

    Attributes
    ----------
    label : str, optional
        Its name in prose. By default, the name of its class.
    citation : str, optional
    settings : mapping
        JSON values that decide its vectors. The result records them.
    distance : str, optional
        The distance that suits its vectors, unless the user chooses one.
    contextual : bool
        Whether it reads the words of `items.contexts` in their order. The result then records
        the context, and the encoder has a shuffled baseline.
    """

    label: str | None = None
    citation: str | None = None
    settings: Mapping[str, Any] = MappingProxyType({})
    distance: str | None = None
    contextual: bool = False

    @abstractmethod
    def encode(self, items: Items) -> Any:
        """Return items × dimensions, or a list with one such array for each layer.

        `items.texts` are the sentences or the words, and `items.ids` their ids. `items.spans`
        and `items.contexts` are the rows of `items.words` that each item, and each stretch that
        is read at once, begins at and ends before.
        """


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
    if encoder.contextual:
        request.require_text()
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
    request.require_text()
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
    if sparse.issparse(layer) or not items.has_text:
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


class TfIdf(Encoder):
    """Weighs each word by its count and its smoothed inverse frequency over the sentences."""

    label = "tf-idf"
    # Correlation distance would order the sentences that share no word by their length.
    distance = "cosine"

    def encode(self, items: Items) -> csr_array:
        from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

        if items.unit == "word":
            raise InputError(
                "To tf-idf, all different words are equally far apart. Do without that model, "
                "or use --unit sentence."
            )
        # scikit-learn's own tokens would lose "I" and "a", and cut Indic words at their vowels.
        vectorizer = TfidfVectorizer(analyzer=lambda words: [term(word) for word in words])
        return csr_array(vectorizer.fit_transform(items.words_in(items.spans)))


def open_tfidf(request: Request) -> CheckedModel:
    request.require_vectors()
    request.require_text()
    model = open_encoder(TfIdf(), request, "tfidf")
    own = {"kind": "tfidf", "vocabulary": model.widths[0]}
    return replace(model, provenance=model.provenance | own)


def term(word: str) -> str:
    """Return a word without case or the punctuation around it. Punctuation alone is kept.

    >>> [term(word) for word in ["“Don’t,”", "e-mail.", "--"]]
    ["don't", 'e-mail', '--']
    """
    word = unicodedata.normalize("NFC", word).casefold().replace("’", "'")
    marks = "".join(mark for mark in word if unicodedata.category(mark)[0] in "PZ")
    return word.strip(marks) or word
