"""A model's vectors for a corpus, without the rest of a study."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from horsa.corpus.loading import as_corpus
from horsa.data.items import id_column
from horsa.data.layers import Vectors
from horsa.encoders.open import open_model
from horsa.encoders.options import (
    Model,
    check_label,
    check_layer_labels,
    derive_label,
)
from horsa.errors import some_of
from horsa.runtime.work import Progress, open_work, silent, split_client
from horsa.settings import ENCODE
from horsa.study.keywords import takes_settings


@dataclass(frozen=True, eq=False, repr=False)
class Encoded(Mapping[str, Any]):
    """Each layer's array by its name. `ids` names the rows; `distance` is the model's own."""

    _layers: dict[str, Any]
    ids: pd.Index
    distance: str

    def __getitem__(self, name: str) -> Any:
        return self._layers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layers)

    def __repr__(self) -> str:
        return f"<Layers {some_of(self)}, with {len(self.ids):,} rows by {self.ids.name}>"


@takes_settings(ENCODE)
def encode(
    corpus: Any,
    model: Any,
    *,
    label: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Encoded:
    """Return a model's vectors for a corpus: the very ones that `run` uses, from the same cache.

    Parameters
    ----------
    corpus : Corpus, DataFrame, list of str, path or name
        Whatever `read_corpus` takes or returns.
    model
        Anything that `run` takes as one model.
    label : str, optional
        What the layers' names begin with. By default it is derived from the model's name, and
        is "M" for an object.
    progress : callable, optional
        Called with a stage's name, the steps done and the steps in all.
    **settings
        `unit` and `context`; those of `read_corpus`; those of encoding, such as `layers`,
        `pooling` and `device`; and `cache`, `threads` and `scheduler`.

    Returns
    -------
    mapping of str to array, each of shape (items, dimensions)
        By layer name, as `agreement` takes it. Its `ids` name the rows, and its `distance` is
        the one that `run` would take. A ready RDM is an object whose `data` is the matrix.

    Raises
    ------
    InputError
        For anything wrong with the corpus, the model or a setting.
    """
    given, client = split_client(settings)
    chosen, _, reading = ENCODE.read(given)
    options, where = chosen.encoding, chosen.machine
    corpus = as_corpus(corpus, reading)
    if label is None:
        spec = Model.of(model).spec
        label = derive_label(os.fspath(spec)) if isinstance(spec, str | os.PathLike) else "M"
    check_label(label)
    check_layer_labels(options.layers, [label])
    # Vectors need no times, so measures that only sentences have do not rule words out.
    items = replace(corpus, measures=()).items(chosen.items.unit, context=chosen.items.context)
    checked = open_model(label, model, items, options, corpus=corpus, here=where.runs_here(client))
    with open_work(where, client, progress or silent) as work:
        layers = checked.encode(work)
    return Encoded(
        {name: one.data if isinstance(one, Vectors) else one for name, one in layers.items()},
        pd.Index(items.ids, dtype="str", name=id_column(items.unit)),
        checked.distance,
    )
