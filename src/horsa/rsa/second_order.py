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
from horsa.rsa.checks import as_matrix
from horsa.rsa.distances import Space, make_space
from horsa.rsa.kernel.ranks import Ranking
from horsa.rsa.rsm import RsmPart, for_rsm, rank_whole, similarity_matrix
from horsa.rsa.shipping import RowsToSend, rows_for, with_rows
from horsa.rsa.vectors import row_chunks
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
    space: Space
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
            space = self._space(name, layer, normalize)
            return Prepared(name, layer, normalize, space, _hash(layer) if self.work.cache else "")

        return list(in_threads(one, layers, self.work.threads))

    def renormalize(self, layers: Sequence[Prepared], normalize: str) -> list[Prepared]:
        """Return the same layers under another normalisation."""

        def one(old: Prepared) -> Prepared:
            if isinstance(old.layer, Distances):
                return old
            space = self._space(old.name, old.layer, normalize)
            return replace(old, normalize=normalize, space=space)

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
        rankings: dict[str, Ranking] | None = None,
    ) -> list[Arrays]:
        """Return the arrays of `AgreementJob` for each way to normalise the same layers.

        `rankings` receives the order of each whole matrix of the first way that was at hand.
        """
        number = {layer.name: k for k, layer in enumerate(variants[0])}
        numbers = np.array([(number[a], number[b]) for a, b in pairs], np.int64).reshape(-1, 2)
        is_here = self.work.runner is run_here
        threads = self.work.threads if is_here else 1  # Dask runs a block on each of its threads
        jobs = [
            AgreementJob(spaces, numbers, comparison, references, threads, folds=folds)
            for spaces in (tuple(one.space for one in own) for own in variants)
        ]
        if rankings is not None and is_here:
            jobs[0] = replace(jobs[0], on_whole=partial(_keep_ranking, rankings, list(number)))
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
        if not is_here and len(references) < len(jobs[0].spaces[0]):
            job = _Variants(_with_references_only(jobs), None)
            pieces = [
                (variant, block, [rows_for(space, block) for space in jobs[variant].spaces])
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

        def space() -> Space:
            own = for_rsm(layer.layer, comparison)
            is_same = own is layer.layer
            whole = layer.space if is_same else self._space(layer.name, own, layer.normalize)
            return whole.among(items)

        if shelf is None:
            return RsmPart(self._key(layer), space)
        (kept,) = in_threads(lambda make: make(), [space], 1)  # as the RSM would, bit for bit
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

    def _space(self, name: str, layer: Layer, normalize: str) -> Space:
        return make_space(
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
            job = replace(job, spaces=tuple(map(with_rows, job.spaces, *vectors)))
        return job(block, self.advance)


def _with_references_only(jobs: Sequence[AgreementJob]) -> tuple[AgreementJob, ...]:
    sent: dict[tuple[int, bytes], RowsToSend] = {}

    def lighten(space: Space) -> Space:
        if (rows := rows_for(space, jobs[0].references)) is None:
            return space
        return replace(space, data=sent.setdefault((id(rows.data), rows.numbers.tobytes()), rows))

    return tuple(replace(job, spaces=tuple(map(lighten, job.spaces))) for job in jobs)


def _keep_ranking(
    rankings: dict[str, Ranking], names: Sequence[str], layer: int, rdm: NDArray[np.float64]
) -> None:
    rankings[names[layer]] = rank_whole(rdm)


def _with_data(space: Space, fetch: Callable[[], NDArray[Any]]) -> Space:
    return replace(space, data=fetch())


def _hash(layer: Layer) -> str:
    data, distance = layer.data, layer.distance if isinstance(layer, Vectors) else None
    if sparse.issparse(data):
        return fingerprint(distance, data.shape, data.data, data.indices, data.indptr)
    return fingerprint(distance, [fingerprint(data[rows]) for rows in row_chunks(data)])
