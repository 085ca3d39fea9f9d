"""From layers to their agreement and their RSM, for the functions on arrays and for studies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from horsa.data.layers import Distances, Layer, Vectors
from horsa.errors import notify, some_of
from horsa.rsa.agreement import AgreementJob, join_blocks
from horsa.rsa.distances import Rdm, make_rdm
from horsa.rsa.rsm import RsmPart, for_rsm, similarity_matrix
from horsa.rsa.vectors import as_matrix, row_chunks
from horsa.runtime.cache import Arrays, fingerprint
from horsa.runtime.memory import Shelf
from horsa.runtime.threads import in_threads
from horsa.runtime.work import Work, run_here

#: Raise this when the same vectors and settings would give another block than before.
_GEOMETRY_VERSION = 3
_STEPS_A_BLOCK = 100


@dataclass(frozen=True, eq=False)
class Prepared:
    """A layer that has been checked and normalised."""

    name: str
    layer: Layer
    normalize: str
    rdm: Rdm
    #: A hash of the layer as it was given; empty where nothing is cached.
    content: str


@dataclass(frozen=True, kw_only=True, eq=False)
class SecondOrder:
    """Compares layers that represent the same items. `ids` and `unit` name those in messages."""

    work: Work
    ids: Sequence[Any] | None = None
    unit: str = "sentence"
    lengths: NDArray[np.float64] | None = None

    def prepare(self, layers: Mapping[str, Layer], normalize: str) -> list[Prepared]:
        """Check the layers. Vectors are normalised, and ready distances stay as they are."""
        ready = [name for name, layer in layers.items() if isinstance(layer, Distances)]
        if ready and normalize != "none":
            notify(f"Ready distances cannot be normalised, and stay as given: {some_of(ready)}.")

        def one(name: str) -> Prepared:
            layer = replace(layers[name], data=as_matrix(name, layers[name].data, self.unit))
            rdm = self._rdm(name, layer, normalize)
            return Prepared(name, layer, normalize, rdm, _hash(layer) if self.work.cache else "")

        return list(in_threads(one, layers, self.work.threads))

    def renormalize(self, layers: Sequence[Prepared], normalize: str) -> list[Prepared]:
        """Return the same layers under another normalisation."""

        def one(old: Prepared) -> Prepared:
            if isinstance(old.layer, Distances):
                return old
            rdm = self._rdm(old.name, old.layer, normalize)
            return replace(old, normalize=normalize, rdm=rdm)

        return list(in_threads(one, layers, self.work.threads))

    def agreement(
        self,
        variants: Sequence[Sequence[Prepared]],
        pairs: Iterable[tuple[str, str]],
        *,
        comparison: str,
        references: NDArray[np.intp],
        folds: tuple[NDArray[np.intp], ...] = (),
        stage: str = "Agreement",
    ) -> list[Arrays]:
        """Return the arrays of `AgreementJob` for each way to normalise the same layers."""
        number = {layer.name: k for k, layer in enumerate(variants[0])}
        numbers = np.array([(number[a], number[b]) for a, b in pairs], np.int64).reshape(-1, 2)
        is_here = self.work.runner is run_here
        threads = self.work.threads if is_here else 1  # Dask runs a block on each of its threads
        jobs = [
            AgreementJob(rdms, numbers, comparison, references, threads, folds=folds)
            for rdms in (tuple(one.rdm for one in own) for own in variants)
        ]
        if comparison == "cka":
            jobs = [
                replace(job, mean_squares=tuple(map(Rdm.mean_squares, job.rdms))) for job in jobs
            ]
        blocks = jobs[0].blocks()
        pieces: list[Any] = [(variant, block) for variant in range(len(jobs)) for block in blocks]
        common = [
            fingerprint(list(map(self._key, own)), numbers, comparison, references, *folds)
            for own in variants
        ]
        keys = [fingerprint(common[variant], block.start, block.stop) for variant, block in pieces]
        finished, steps = 0, len(pieces) * _STEPS_A_BLOCK

        def advance(share: float) -> None:
            self.work.progress(stage, int((finished + share) * _STEPS_A_BLOCK), steps)

        def count(stage: str, done: int, total: int) -> None:
            nonlocal finished
            finished = done
            advance(0)

        job = _Variants(tuple(jobs), advance if is_here else None)
        if not is_here and len(references) < len(jobs[0].rdms[0]):
            job = _Variants(_with_references_only(jobs), None)
            pieces = [
                (variant, block, [rows_for(rdm, block) for rdm in jobs[variant].rdms])
                for variant, block in pieces
            ]
        found = dict(replace(self.work, progress=count).run(job, pieces, keys, "blocks"))
        return [
            join_blocks(own, ((k, found.pop(first + k)) for k in range(len(blocks))))
            for own, first in zip(jobs, range(0, len(pieces), len(blocks)), strict=True)
        ]

    def rsm_part(
        self, layer: Prepared, items: NDArray[np.intp], comparison: str, shelf: Shelf | None = None
    ) -> RsmPart:
        """With a shelf, the part is put on it, and no longer keeps the layer in memory."""

        def rdm() -> Rdm:
            own = for_rsm(layer.layer, comparison)
            is_same = own is layer.layer
            whole = layer.rdm if is_same else self._rdm(layer.name, own, layer.normalize)
            return whole.among(items)

        if shelf is None:
            return RsmPart(self._key(layer), rdm)
        (kept,) = in_threads(lambda make: make(), [rdm], 1)  # as the RSM would, bit for bit
        if sparse.issparse(kept.data):
            return RsmPart(self._key(layer), lambda: kept)
        fetch = partial(_with_data, replace(kept, data=None), shelf.put(kept.data))
        return RsmPart(self._key(layer), fetch)

    def rsm(
        self, parts: Sequence[RsmPart], items: NDArray[np.intp], comparison: str
    ) -> NDArray[np.float64]:
        """Return layers × layers."""
        work = self.work.here().named("RSM")

        def compute(_: None) -> Arrays:
            matrix = similarity_matrix(
                parts,
                len(items),
                comparison=comparison,
                threads=work.threads,
                advance=partial(work.progress, work.stage),
            )
            return {"rsm": matrix}

        key = fingerprint([part.key for part in parts], "rsm", comparison, items)
        ((_, found),) = work.run(compute, [None], [key], "blocks")
        return found["rsm"]

    def report_rsm_sample(self, used: int, n: int) -> None:
        if used < n:
            notify(f"The RSM uses a seeded sample of {used:,} of the {n:,} {self.unit}s.")

    def _rdm(self, name: str, layer: Layer, normalize: str) -> Rdm:
        return make_rdm(
            name, layer, normalize=normalize, lengths=self.lengths, ids=self.ids, unit=self.unit
        )

    def _key(self, layer: Prepared) -> str:
        lengths = self.lengths if layer.normalize == "length" else None
        return fingerprint(_GEOMETRY_VERSION, layer.content, layer.normalize, lengths)


def report_undefined(values: NDArray[np.float64], comparison: str) -> None:
    if count := int(np.isnan(values).sum()):
        notify(
            f"{count:,} of {values.size:,} {comparison} values are undefined (NaN), since all the "
            "distances on one side are equal."
        )


@dataclass(frozen=True)
class _Variants:
    """Jobs on the same vectors. They travel together, so a worker gets the vectors once."""

    jobs: tuple[AgreementJob, ...]
    advance: Callable[[float], None] | None

    def __call__(self, piece: tuple[Any, ...]) -> Arrays:
        """A piece is a job's number, a block, and the block's vectors if the job lacks them."""
        variant, block, *vectors = piece
        job = self.jobs[variant]
        if vectors:
            job = replace(job, rdms=tuple(map(with_rows, job.rdms, *vectors)))
        return job(block, self.advance)


def _with_references_only(jobs: Sequence[AgreementJob]) -> tuple[AgreementJob, ...]:
    sent: dict[tuple[int, bytes], RowsToSend] = {}

    def lighten(rdm: Rdm) -> Rdm:
        if (rows := rows_for(rdm, jobs[0].references)) is None:
            return rdm
        return replace(rdm, data=sent.setdefault((id(rows.data), rows.numbers.tobytes()), rows))

    return tuple(replace(job, rdms=tuple(map(lighten, job.rdms))) for job in jobs)


def _with_data(rdm: Rdm, fetch: Callable[[], NDArray[Any]]) -> Rdm:
    return replace(rdm, data=fetch())


def _hash(layer: Layer) -> str:
    data, distance = layer.data, layer.distance if isinstance(layer, Vectors) else None
    if sparse.issparse(data):
        return fingerprint(distance, data.shape, data.data, data.indices, data.indptr)
    return fingerprint(distance, [fingerprint(data[rows]) for rows in row_chunks(data)])


@dataclass(frozen=True, eq=False)
class SomeRows:
    """Stands in for an array of which a worker has only some rows. `numbers` rise.

    Rows keep their numbers, so the worker takes the very products that a local run would.
    """

    shape: tuple[int, ...]
    numbers: NDArray[np.intp]
    values: NDArray[Any]

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        wanted = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        places = np.searchsorted(self.numbers, wanted)
        assert np.array_equal(self.numbers[places], wanted)
        return self.values[places]

    def __or__(self, other: "SomeRows") -> "SomeRows":
        numbers, places = np.unique(np.r_[self.numbers, other.numbers], return_index=True)
        return SomeRows(self.shape, numbers, np.concatenate([self.values, other.values])[places])


@dataclass(frozen=True, eq=False)
class RowsToSend:
    """Becomes `SomeRows` by being pickled, so that no row is copied before its turn."""

    data: NDArray[Any]
    numbers: NDArray[np.intp]

    def __reduce__(self) -> tuple[Any, ...]:
        return SomeRows, (self.data.shape, self.numbers, np.asarray(self.data[self.numbers]))


def rows_for(rdm: Rdm, items: slice | NDArray[np.intp]) -> RowsToSend | None:
    """Return what some items need of dense vectors. Other layers travel whole."""
    if rdm.distance is None or not isinstance(rdm.data, np.ndarray):
        return None
    return RowsToSend(rdm.data, np.unique(rdm.first_copy[items]))


def with_rows(rdm: Rdm, more: SomeRows | None) -> Rdm:
    return rdm if more is None else replace(rdm, data=rdm.data | more)
