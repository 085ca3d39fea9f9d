"""A reading measure as a representation: items × readers."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.corpus.corpus import Corpus
from horsa.corpus.words import own_values, word_ids
from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.options import choose_layers
from horsa.errors import InputError, notify, some_of
from horsa.runtime.memory import allocate, row_blocks

# Correlation would discard how long a sentence took, and keep only which readers were slow.
_EUCLIDEAN = "euclidean"


def open_reading(
    measure: str, request: Request, corpus: Corpus | None, excluded_readers: Collection[str]
) -> CheckedModel:
    """Represent each item by its readers' values. A missing value is never filled in."""
    label, items, distance = request.label, request.items, request.distance
    request.require_vectors()
    choose_layers(label, request.options.layers, 1)
    if corpus is None:
        raise InputError(f"The model {label} is a reading measure, so it needs a corpus.")
    values = _by_reader(measure, request, corpus, excluded_readers)
    present = ~np.isnan(values)
    if (unread := np.flatnonzero(~present.any(axis=1))).size:
        raise InputError(
            f"No reader has a value of {measure} for {items.named(unread)}, so the model "
            f"{label} has nothing to represent there. Filter the corpus with --where, or do "
            "without this model."
        )
    gaps = int((~present).sum())
    pairwise = bool(gaps) and not distance
    if gaps and distance:
        values = _complete_readers(label, values, distance, items.unit)
    elif gaps:
        _check_shared_readers(label, present, items)
        notify(
            f"{label}: {gaps:,} of {present.size:,} values of {measure} are missing, so two "
            f"{items.unit}s are compared on the readers of both, without --distance or --normalize."
        )
    return CheckedModel(
        label=label,
        layers=(1,),
        depth=1,
        widths=(len(values) if pairwise else values.shape[1],),
        gives_distances=pairwise,
        vector_distance=_EUCLIDEAN,
        provenance={
            "kind": "reading",
            "spec": f"reading:{measure}",
            "readers": values.shape[1],
            "missing": gaps,
            "circular": True,
            "compared_by": f"Euclidean distance over the readers that two {items.unit}s share"
            if pairwise
            else None,
        },
        compute=lambda work: [_euclidean_with_gaps(values) if pairwise else values],
    )


def _by_reader(
    measure: str, request: Request, corpus: Corpus, excluded_readers: Collection[str]
) -> NDArray[np.float64]:
    items = request.items
    if known := [name for name in corpus.measures if name in items.table]:
        has = f"has {some_of(known, 12)}"
    else:
        has = f"has none for {items.unit}s"
    if measure not in known:
        raise InputError(
            f"The model {request.label} is the reading measure {measure!r}, but the corpus {has}."
        )
    readings = own_values(corpus.word_readings) if items.unit == "word" else corpus.readings
    if readings.empty or not {measure, "reader"} <= set(readings):
        return items.table[[measure]].to_numpy(np.float64)
    ids = word_ids(readings) if items.unit == "word" else readings["sentence_id"].astype(str)
    table = readings[[measure]].assign(item=ids, reader=readings["reader"].astype(str))
    table = table[~table["reader"].isin(excluded_readers)]
    table = table.pivot(index="item", columns="reader", values=measure)
    table = table.reindex(list(items.ids)).dropna(axis="columns", how="all")
    return np.ascontiguousarray(table.to_numpy(np.float64))


def _check_shared_readers(label: str, present: NDArray[np.bool_], items: Items) -> None:
    patterns, first = np.unique(present, axis=0, return_index=True)
    counts = patterns.astype(np.float32)
    for rows in row_blocks((len(counts), len(counts))):
        if len(apart := np.argwhere(counts[rows] @ counts.T == 0)):
            pair = sorted(first[[rows.start + apart[0, 0], apart[0, 1]]])
            raise InputError(
                f"No reader has read both {items.named(pair)}, so the model {label} has no "
                "distance between them. Keep one group of readers with --where, or do without "
                "this model."
            )


def _complete_readers(
    label: str, values: NDArray[np.float64], distance: str, unit: str
) -> NDArray[Any]:
    complete = ~np.isnan(values).any(axis=0)
    if complete.sum() < 3:
        raise InputError(
            f"The {distance} distance of {label} needs 3 readers with a value for every {unit}, "
            f"and the corpus has {complete.sum()}. Without a distance of its own, two {unit}s "
            "are compared on the readers of both."
        )
    notify(
        f"{label}: the {distance} distance uses the {complete.sum()} of {values.shape[1]} "
        f"readers who have a value for every {unit}."
    )
    return np.ascontiguousarray(values[:, complete])


def _euclidean_with_gaps(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """As scikit-learn's `nan_euclidean_distances`, but by differences, which keep ties exact."""
    n_items, n_readers = values.shape
    distances = allocate((n_items, n_items), np.float64)
    for rows in row_blocks((n_items, n_items, n_readers)):
        squares = (values[rows, None] - values) ** 2
        distances[rows] = np.sqrt(np.nanmean(squares, axis=2) * n_readers)
    return distances
