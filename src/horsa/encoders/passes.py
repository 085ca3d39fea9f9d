"""Running a network over windows: only those that the cache lacks."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from horsa.encoders.batches import Batch, plan_batches
from horsa.encoders.packs import Packs, Placed
from horsa.encoders.sites import BATCHING, Site, possible_sites, settle_site
from horsa.encoders.windows import Inputs
from horsa.runtime import held_model
from horsa.runtime.cache import Arrays
from horsa.runtime.work import Job, Work


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """Windows to be read. A job gives the rows of a batch's windows one after another."""

    inputs: Sequence[Inputs]
    #: The rows of output that each window has.
    sizes: Sequence[int]
    #: All else that the outputs depend on; and then other settings whose outputs would do too.
    settings: Sequence[Any]
    device: str
    #: Takes each window's outputs, in any order and perhaps again.
    take: Callable[[Placed, Arrays], None]
    batch_factor: int = 1

    def begin(self, work: Work) -> "Pass":
        """Take all that is stored, and return the rest.

        Finding a device takes PyTorch's import, and a cluster's workers. Neither is needed if just
        one of the devices that are allowed has done everything already.
        """
        possible = possible_sites(self.device) if work.cache else []
        used = [s for s in possible if any(p.cache.folder.exists() for p in self._packs(s))]
        located = {site: self._locate(site, work) for site in used}
        whole = [one for one in located.values() if one.is_all_stored()]
        if len(whole) == 1 and not (stored := whole[0].read()).missing:
            return stored
        site = settle_site(self.device, work)
        known = located.get(site)
        return (known if known and known not in whole else self._locate(site, work)).read()

    def _packs(self, site: Site) -> list[Packs]:
        return [Packs.of(settings, site) for settings in self.settings]

    def _locate(self, site: Site, work: Work) -> "Pass":
        batching = BATCHING[site.kind]
        tokens = self.batch_factor * batching.tokens
        sought = planned = plan_batches(self.inputs, tokens, padded=batching.padded)
        stored = {}
        for packs in self._packs(site) if work.cache else []:
            stored[packs] = packs.locate(sought)
            sought = _without(sought, {o.key for own in stored[packs].values() for o in own})
        return Pass(self, site, len(planned), planned, stored)


@dataclass(frozen=True, eq=False)
class Pass:
    """A task on its way, at one site."""

    task: Task
    site: Site
    n_batches: int
    #: What is left of each batch that was planned. Another pass empties those that it does.
    missing: list[Batch]
    #: What lies in the cache. New outputs go to the first of these.
    stored: dict[Packs, dict[str, Batch]] = field(repr=False)

    def is_all_stored(self) -> bool:
        found = sum(len(own) for located in self.stored.values() for own in located.values())
        return found == sum(map(len, self.missing))

    def read(self) -> "Pass":
        done = set()
        for packs, located in self.stored.items():
            for placed, outputs in packs.read(located):
                self.task.take(placed, outputs)
                done |= {one.key for one, _ in placed}
        return replace(self, missing=_without(self.missing, done))

    def run(
        self, job_at: Callable[[Site], Job], pieces: Sequence[Inputs], work: Work
    ) -> Generator[tuple[int, Arrays], None, None]:
        """Yield the outputs for each of the missing batches, whose inputs are `pieces`."""
        work.progress(work.stage, 0, self.n_batches)
        if done := self.n_batches - len(pieces):
            work.progress(work.stage, done, self.n_batches)
        if not pieces:
            return
        try:
            for finished in work.runner(job_at(self.site), dict(enumerate(pieces))):
                yield finished
                done += 1
                work.progress(work.stage, done, self.n_batches)
        finally:
            held_model.release()

    def keep(self, batch: Batch, outputs: Arrays) -> None:
        ends = accumulate((self.task.sizes[one.windows[0]] for one in batch), initial=0)
        placed = list(zip(batch, ends, strict=False))
        if self.stored:
            next(iter(self.stored)).put(placed, outputs)
        self.task.take(placed, outputs)


def _without(batches: Sequence[Batch], keys: set[bytes]) -> list[Batch]:
    return [rest for batch in batches if (rest := [one for one in batch if one.key not in keys])]
