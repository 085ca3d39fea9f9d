"""Subjects and models, each opened with its own items, and the items that all of them have."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.corpus import Corpus
from horsa.corpus.loading import as_corpus, read_with_problems
from horsa.data.ids import check_distinct
from horsa.data.items import ITEM, Items
from horsa.data.layers import PRECOMPUTED
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.open import is_stored, open_model
from horsa.encoders.options import EncodingOptions, Model
from horsa.encoders.stored.arrays import StoredArrays, absent_rows, letters, without_rows
from horsa.encoders.stored.open import check_arrays, read_stored
from horsa.errors import InputError, notify, quietly, some_of
from horsa.io.table import NO_HINTS, Hints
from horsa.rsa.api import looks_like_rdm
from horsa.settings import Settings

#: The name of a set that the user did not name.
UNNAMED = "subjects"
FEWEST_ITEMS = 4


def read_items(source: Any, reading: dict[str, Any], settings: Settings) -> tuple[Corpus, Items]:
    """A bare list of words is no sentence, so a model reads each of them alone."""
    if not isinstance(source, Corpus):
        with quietly():
            columns = read_with_problems(source, reading)[0].provenance["columns"]
        if set(columns) == {"word"} or columns.get("text") == columns.get("sentence_id", ""):
            named = dict.fromkeys(["text", "sentence_id"], columns.get("word") or columns["text"])
            with quietly():  # which would ask whether the rows are the words of a text
                corpus = as_corpus(source, reading | {"columns": named})
            notify("The corpus is a list of words, so each is an item, and is read alone.")
            corpus = replace(corpus, provenance={**corpus.provenance, "doubts": []})
            return corpus, corpus.items()
    corpus, options = as_corpus(source, reading), settings.items
    return corpus, replace(corpus, measures=()).items(options.unit, context=options.context)


def as_sets(subjects: Any) -> dict[str, Any]:
    """A mapping names sets, unless each of its values is a single subject."""
    if not isinstance(subjects, Mapping):
        return {UNNAMED: subjects}
    if not subjects:
        raise InputError("Give the subjects: --subjects IT=FILE, or in Python a mapping by name.")

    def is_single(value: Any) -> bool:
        if isinstance(value, Mapping | list | tuple) or _files(value):
            return False
        with quietly():
            arrays = _held("", value, _labelled(()), NO_HINTS).arrays.values()
        return [array.ndim < 3 for array in arrays] == [True]

    if all(map(is_single, subjects.values())):
        return {UNNAMED: subjects}
    return {str(name): value for name, value in subjects.items()}


def members(name: str, given: Any) -> Iterator[tuple[str, Any]]:
    """Yield the files or objects of a set, each with a name for the subjects that have none."""
    if isinstance(given, Mapping):
        yield from ((str(key), value) for key, value in given.items())
    elif isinstance(given, list | tuple):
        for number, one in enumerate(given, start=1):
            yield from members(f"{name}{number}" if len(given) > 1 else name, one)
    elif files := _files(given):
        yield from ((file.stem, file) for file in files)
    else:
        yield name, given


def _files(given: Any) -> list[Path]:
    if (
        not isinstance(given, str | os.PathLike)
        or not (folder := Path(given).expanduser()).is_dir()
    ):
        return []
    files = sorted(one for one in folder.iterdir() if one.is_file() and one.name[0] != ".")
    notes = [one for one in files if one.suffix == ".md" or one.stem.upper() in _NOTES]
    if len(notes) == len(files):
        raise InputError(f"{folder} holds no file of a subject. Check the path.")
    return [one for one in files if one not in notes]


_NOTES = ("README", "LICENSE", "LICENCE")


def _labelled(ids: Sequence[str]) -> Items:
    return Items(unit=ITEM, table=pd.DataFrame({"item_id": pd.array(ids, dtype="str")}))


def _held(name: str, spec: Any, items: Items, hints: Hints) -> StoredArrays:
    if not is_stored(spec := Model.of(spec).spec):
        raise InputError(
            f"The subject {name} is {spec!r:.80}, which is no array, and no file or folder."
        )
    return read_stored(name, spec, items, hints)


@dataclass(frozen=True, eq=False)
class Source:
    """One model, or a file or object with one or more subjects."""

    model: CheckedModel
    #: The item of each of its rows.
    ids: pd.Index

    @property
    def names(self) -> list[str]:
        """Stored arrays keep their names."""
        own = self.model.provenance.get("arrays", ())
        is_named = self.model.depth > 1 and own and not any(name[0] == "[" for name in own)
        return list(own if is_named else self.model.names)


@dataclass(frozen=True, eq=False)
class Opener:
    """Joins whatever is stored to one list of items: the corpus's, or else the first it meets."""

    items: Items
    corpus: Corpus | None
    settings: Settings
    here: bool
    #: Whether arrays without ids can only be in one order.
    has_one_order: bool = True

    @classmethod
    def of(
        cls,
        specs: Sequence[Any],
        read: tuple[Corpus, Items] | None,
        settings: Settings,
        here: bool,
    ) -> "Opener":
        are_rdms = settings.geometry.distance == PRECOMPUTED
        with quietly():
            stored = [spec for spec in specs if is_stored(Model.of(spec).spec)]
            held = (_held("A model or subject", spec, _labelled(()), NO_HINTS) for spec in stored)
            found = [(one.ids or one.texts, _count(one, are_rdms)) for one in held]
        labels = [own for own, _ in found if own]
        if read:
            corpus, items = read
            others = set(labels) - {items.ids, tuple(items.texts)}
            return cls(items, corpus, settings, here, has_one_order=not others)
        count = max((own for _, own in found), key=lambda own: own[1], default=(0, 0))[0]
        ids = list(dict.fromkeys(one for own in labels for one in own))
        items = _labelled(ids or [str(number + 1) for number in range(count)])
        return cls(items, None, settings, here, has_one_order=len(set(labels)) < 2)

    def subjects(self, name: str, spec: Any, distance: str | None) -> Source:
        return self._stored(name, Model.of(spec), distance, EncodingOptions())

    def model(self, label: str, spec: Any) -> Source:
        model, geometry = Model.of(spec), self.settings.geometry
        distance, options = model.distance or geometry.distances.get(label), self.settings.encoding
        if is_stored(model.spec):
            return self._stored(label, model, distance, model.options(label, options))
        common = None if geometry.distance == PRECOMPUTED else geometry.distance
        model = replace(model, distance=distance or common)
        checked = open_model(label, model, self.items, options, corpus=self.corpus, here=self.here)
        return Source(checked, pd.Index(self.items.ids))

    def _stored(
        self, name: str, model: Model, distance: str | None, options: EncodingOptions
    ) -> Source:
        hints = Hints.of(self.corpus.provenance) if self.corpus is not None else NO_HINTS
        with quietly():
            peeked = _held(name, model, _labelled(()), hints)
        own = _labelled(peeked.ids or peeked.texts or self._in_order(peeked))
        check_distinct(peeked.place, own.ids, ITEM)
        held, ids = _held(name, model, own, hints), self._ids(peeked, own.ids)
        distance = model.distance or distance
        are_rdms = distance == PRECOMPUTED or (not distance and self._are_rdms(held, len(own)))
        if len(absent := absent_rows(held, len(own))):
            held = without_rows(replace(held, ids=own.ids), absent, square=are_rdms)
            own, ids = _labelled(np.delete(own.ids, absent).tolist()), ids.delete(absent)
        common = self.settings.geometry.distance
        request = Request(
            label=name,
            items=own,
            options=options,
            distance=None if are_rdms else distance or (None if common == PRECOMPUTED else common),
            holds_distances=are_rdms,
        )
        return Source(check_arrays(held, request), ids)

    def _are_rdms(self, held: StoredArrays, n: int) -> bool:
        """A common distance applies to what it can be meant for: vectors, or RDMs."""
        arrays = list(held.arrays.values())
        if held.are_rdms or not arrays:
            return held.are_rdms
        if self.settings.geometry.distance == PRECOMPUTED:
            shape = arrays[0].shape
            return shape[-2:] == (n, n) or (shape[-1:] == (math.comb(n, 2),) and shape[0] != n)
        matrices = [one[0] if one.ndim == 3 else one for one in arrays]
        if all(one.ndim == 2 and looks_like_rdm(one) for one in matrices):
            notify("Arrays that are symmetric, with a diagonal of zeros, were taken for RDMs.")
            return True
        return False

    def _in_order(self, held: StoredArrays) -> tuple[str, ...]:
        if not self.has_one_order and self.corpus is None:
            raise InputError(
                f"{held.place} has no ids, and the others differ in their items or their order, "
                "so it is unclear which its rows are. Add item_id to it."
            )
        if not self.has_one_order:
            notify(f"{held.place} has no ids, so it has the corpus's order, and not the others'.")
        elif held.provenance["kind"] == "file":
            notify("Files without item ids were taken to have their rows in the items' order.")
        return self.items.ids

    def _ids(self, held: StoredArrays, labels: Sequence[str]) -> pd.Index:
        """Return the item of each row: by its id, or else by its text."""
        ids, texts = pd.Index(labels), pd.Series(self.items.ids, self.items.texts)
        for key in (str, letters) if self.items.has_text else ():
            known = texts.rename(key)
            known = known[~known.index.duplicated(keep=False)]
            by_text = pd.Index([known.get(key(one), one) for one in held.texts or labels])
            if by_text.isin(texts).sum() > ids.isin(texts).sum():
                ids = by_text
        check_distinct(held.place, ids, ITEM)
        of_id = dict(zip(texts, texts.index, strict=True))
        for one, text in zip(ids, held.texts or (), strict=False) if self.items.has_text else ():
            if one in of_id and letters(of_id[one]) != letters(text):
                raise InputError(
                    f"{held.place} has the text {text[:80]!r} for the item {one!r}, which is "
                    f"{of_id[one][:80]!r} in the corpus. Correct the ids or the text."
                )
        return ids


def _count(held: StoredArrays, are_rdms: bool) -> tuple[int, int]:
    """Return the number of items in unlabelled arrays, and how surely their shape tells it."""
    *first, last = next(iter(held.arrays.values()), np.empty(0)).shape or (0,)
    if first[-1:] == [last]:
        return last, 2
    if (are_rdms or not first) and math.comb(n := math.ceil(math.sqrt(2 * last)), 2) == last:
        return n, 1
    return [last, *first][-1], 0


def shared_rows(items: Items, sources: Mapping[str, Source]) -> tuple[NDArray[np.intp], list[str]]:
    """Return the rows of the items that every source has, and the ids of the others."""
    ids = pd.Index(items.ids)
    is_shared, others = np.ones(len(ids), bool), ids
    for name, source in sources.items():
        is_shared &= ids.isin(source.ids)
        if is_shared.sum() < FEWEST_ITEMS:
            raise InputError(
                f"With {name}, whose items are {some_of(source.ids, 3)}, only {is_shared.sum()} "
                f"items are shared by all, and {FEWEST_ITEMS} are needed. The others have "
                f"{some_of(ids, 3)}. Write the ids the same way everywhere."
            )
        others = others.union(source.ids, sort=False)
    if (
        alike := others[others.str.lstrip("0").duplicated(keep=False)]
    ).size and not is_shared.all():
        raise InputError(
            f"The ids {some_of(sorted(alike, key=lambda one: one.lstrip('0')), 4)} differ only in "
            "their leading zeros. Write the ids the same way everywhere."
        )
    if left_out := list(others.difference(ids[is_shared], sort=False)):
        lacking = [name for name, one in sources.items() if not ids.isin(one.ids).all()]
        notify(
            f"{len(left_out):,} item(s) are left out for everyone, since {some_of(lacking)}"
            f"{'the corpus' * (not lacking)} lack(s) them: {some_of(left_out)}."
        )
    return np.flatnonzero(is_shared), left_out
