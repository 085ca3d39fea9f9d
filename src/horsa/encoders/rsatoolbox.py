"""RDMs to and from rsatoolbox, with their labels checked."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import squareform

from horsa.data.ids import ID_NAMES, check_distinct, id_texts, rows_by_id
from horsa.errors import InputError, some_of
from horsa.rsa.distances import PRECOMPUTED
from horsa.rsa.vectors import check_rdm

_ID = ID_NAMES[0]


def is_rdms(value: Any) -> bool:
    """Tell an `RDMs` object, without importing rsatoolbox."""
    module = sys.modules.get("rsatoolbox.rdm")
    return module is not None and isinstance(value, module.RDMs)


def from_rsatoolbox(
    rdms: Any, *, descriptor: str | None = None, sentence_ids: Iterable[Any] | None = None
) -> dict[str, pd.DataFrame]:
    """Return the matrices of an rsatoolbox ``RDMs`` object, labelled by sentence id.

    Parameters
    ----------
    rdms : rsatoolbox.rdm.RDMs
    descriptor : str, optional
        The pattern descriptor that holds the ids. By default ``sentence_id``, or else the only
        one besides ``index``. rsatoolbox numbers ``index`` by itself, so it is used only if named.
    sentence_ids : iterable, optional
        The ids that the RDMs must have, in the order wanted. By default, their own.

    Returns
    -------
    dict of str to DataFrame, each of shape (sentences, sentences)
        Under the RDM descriptor ``name``, or else ``rdm1``, ``rdm2`` and so on. `agreement`
        and `rsm` know them for distances.

    Raises
    ------
    InputError
        If the ids cannot be found, repeat, or are not `sentence_ids`.
    """
    if not is_rdms(rdms):
        raise InputError(f"Expected rsatoolbox's RDMs object, but got a {type(rdms).__name__}.")
    descriptors = rdms.pattern_descriptors
    ids = id_texts(descriptors[id_descriptor("The RDMs object", descriptors, descriptor)])
    wanted = ids if sentence_ids is None else id_texts(sentence_ids)
    check_distinct("sentence_ids", () if sentence_ids is None else wanted)
    rows = rows_by_id("the RDMs object", ids, wanted)
    names = id_texts(rdms.rdm_descriptors.get("name", [f"rdm{n + 1}" for n in range(rdms.n_rdm)]))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Several of the RDMs are named {some_of(repeated)}. "
            "Give each its own rdm_descriptors['name']."
        )
    index = pd.Index(wanted, name=_ID)
    frames = {
        name: pd.DataFrame(matrix[np.ix_(rows, rows)], index=index, columns=list(wanted))
        for name, matrix in zip(names, rdms.get_matrices(), strict=True)
    }
    for frame in frames.values():
        frame.attrs["distance"] = PRECOMPUTED
    return frames


def id_descriptor(place: str, descriptors: Mapping[str, Any], asked: str | None = None) -> str:
    """Return the name of the descriptor that holds the sentences' ids."""
    found = [name for name in descriptors if name != "index"]
    if asked is not None or _ID in found:
        found = [name for name in descriptors if name == (asked or _ID)]
    if len(found) != 1:
        raise InputError(
            f"{place} has the pattern descriptors {some_of(descriptors, 20)}, but no "
            f"{asked or _ID!r} to tell which sentence each pattern is. Add it: "
            f"rdms.pattern_descriptors[{asked or _ID!r}] = ids."
        )
    return found[0]


def check_in_order(place: str, index: Iterable[Any]) -> None:
    """Refuse patterns that have nothing but an index, if that shows that they were moved."""
    if (numbers := id_texts(index)) != id_texts(range(len(numbers))):
        raise InputError(
            f"{place} has no ids, and its index ({some_of(numbers, 3)}) shows that its patterns "
            "were reordered or selected. Add them: rdms.pattern_descriptors['item_id'] = ids."
        )


def to_rsatoolbox(
    rdms: Mapping[str, ArrayLike | pd.DataFrame],
    *,
    sentence_ids: Iterable[Any] | None = None,
    measure: str | None = None,
) -> Any:
    """Return matrices of distances as one rsatoolbox ``RDMs`` object.

    Parameters
    ----------
    rdms : mapping of str to array or DataFrame, each of shape (sentences, sentences)
        A DataFrame is joined by its index and its columns. An array is in the order of
        `sentence_ids`.
    sentence_ids : iterable, optional
        The sentences' ids. By default the first DataFrame's index, or 0 to N − 1 for arrays.
    measure : str, optional
        The name of the distance, for ``dissimilarity_measure``.

    Returns
    -------
    rsatoolbox.rdm.RDMs
        With the pattern descriptor ``sentence_id`` and the RDM descriptor ``name``.

    Raises
    ------
    InputError
        If a matrix is not an RDM of those sentences, or rsatoolbox is not installed.
    """
    try:
        from rsatoolbox.rdm import RDMs
    except ImportError as error:
        raise InputError("This needs rsatoolbox: `pip install rsatoolbox`.") from error
    if not isinstance(rdms, Mapping) or not rdms:
        raise InputError("Give the RDMs by name, as in {'B1': matrix}.")
    ids = _common_ids(rdms, sentence_ids)
    triangles = []
    for name, rdm in rdms.items():
        place = f"the RDM {name}"
        matrix = np.asarray(rdm)
        if matrix.shape != (len(ids), len(ids)) or matrix.dtype.kind not in "biuf":
            raise InputError(
                f"The RDM {name} is {matrix.shape} of {matrix.dtype}, but {len(ids):,} sentences "
                f"need ({len(ids)}, {len(ids)}) numbers. `horsa.rdm` makes an RDM from vectors."
            )
        if isinstance(rdm, pd.DataFrame):
            matrix = matrix[np.ix_(*(rows_by_id(place, id_texts(axis), ids) for axis in rdm.axes))]
        matrix = matrix.astype(np.float64, copy=False)
        check_rdm(name, matrix, ids)
        triangles.append(squareform(matrix, checks=False))
    return RDMs(
        np.array(triangles),
        dissimilarity_measure=measure,
        rdm_descriptors={"name": [str(name) for name in rdms]},
        pattern_descriptors={_ID: list(ids)},
    )


def _common_ids(rdms: Mapping[str, Any], sentence_ids: Iterable[Any] | None) -> tuple[str, ...]:
    if sentence_ids is None:
        frames = [rdm for rdm in rdms.values() if isinstance(rdm, pd.DataFrame)]
        if 0 < len(frames) < len(rdms):
            raise InputError(
                "Some of the RDMs are DataFrames and some are arrays. "
                "Give sentence_ids, to say in what order the arrays are."
            )
        first = np.atleast_1d(next(iter(rdms.values())))
        sentence_ids = frames[0].index if frames else range(len(first))
    ids = id_texts(sentence_ids)
    check_distinct("sentence_ids", ids)
    return ids
