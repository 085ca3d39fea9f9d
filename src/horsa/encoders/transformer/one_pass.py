"""Surprisal and vectors from one pass of a causal model.

A batch is shared only where both would read the very same tokens together. So each gets the bits
that it would get alone, and has its own entries in the cache.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from horsa.encoders.batches import Batch, stack
from horsa.encoders.passes import Task
from horsa.encoders.sites import Site
from horsa.encoders.vectors import Encoding
from horsa.runtime.work import Job, Work


def predict(
    task: Task,
    job_at: Callable[[int, tuple[int, ...], Site], Job],
    vectors: Encoding | None,
    work: Work,
) -> None:
    """Do the task, and what it can of `vectors`. `job_at` takes a depth and the layers to pool."""
    own = task.begin(work)
    pieces, job = list(map(stack, own.missing)), partial(job_at, 0, ())
    shared: dict[int, int] = {}
    if vectors and pieces:
        other = vectors.begin(work)
        waiting = {_tokens(batch): place for place, batch in enumerate(other.missing)}
        for number, batch in enumerate(own.missing if other.site == own.site else []):
            if (place := waiting.pop(_tokens(batch), None)) is None:
                continue
            _, types, *matrices = stack(other.missing[place])
            if not types.any():  # surprisal is read without them
                shared[number] = place
                pieces[number] += tuple(matrices)
                job = partial(job_at, vectors.depth, vectors.layers)
    with closing(own.run(job, pieces, work)) as finished:
        for number, outputs in finished:
            pooled = dict(outputs)
            bits = pooled.pop("bits")
            if number in shared:
                other.keep(other.missing[shared[number]], pooled)
                other.missing[shared[number]] = []
            own.keep(own.missing[number], {"bits": bits})


def _tokens(batch: Batch) -> tuple[bytes, ...]:
    return tuple(one.inputs[0].tobytes() for one in batch)
