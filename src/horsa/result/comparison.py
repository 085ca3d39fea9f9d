"""What a comparison of several results stores: its manifest and its tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from horsa.data.variables import Variable
from horsa.inference.meta_analysis import COLUMNS
from horsa.options import Recorded
from horsa.result.folder import read_manifest
from horsa.result.record import Record, Stamped, table

COMPARISON = "comparison"


class OwnLink(Recorded):
    #: The name under which its target is pooled.
    target: str
    family: str
    rho: float


class Member(Recorded):
    """One corpus's result."""

    #: Where it is saved. On disk, one inside the comparison's folder is relative to that.
    folder: str | None
    horsa_version: str
    created: str
    citation: str | None
    n_items: int
    #: The controls of its first target, as they were used.
    controls: list[str]
    #: The statuses that its own findings have.
    statuses: list[str]
    #: Those of its findings that pass their test.
    links: list[OwnLink] = []
    #: The controls of its first target, in prose.
    control_labels: list[str] = []
    #: Its settings, which with `created` tell it from a later result in its folder.
    settings: dict[str, Any]
    #: Whether its folder held another result when the comparison was opened.
    replaced: bool = False
    #: What its study file held. If that is unknown, the file itself stands in.
    study: dict[str, Any] | None

    def is_replaced(self) -> bool:
        """A later run saves each result long before it saves their comparison, if it ever does."""
        if not self.folder or (now := read_manifest(Path(self.folder))) is None:
            return False
        settings = now["settings"] if isinstance(now.get("settings"), dict) else {}
        return now.get("created") != self.created or any(
            settings.get(name, value) != value for name, value in self.settings.items()
        )


class ComparisonManifest(Stamped):
    kind: Literal["comparison"]
    unit: str
    corpora: dict[str, Member]
    #: What each label stands for, in the first result that has it.
    models: dict[str, str]
    targets: dict[str, Variable]
    join_times: bool
    equivalence: float
    #: The groups of pairs that can have an untrained baseline.
    untrainable: list[str]
    #: Each two corpora that have many texts in common.
    sharing_texts: list[list[str]]
    #: What the results' own methods cite, the corpora among it.
    references: list[str] = []
    notices: list[str]
    #: Set if an earlier method gave the numbers: it says so, and how to get today's.
    outdated: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonRecord(Record):
    KIND, COMMAND, FORMAT_VERSION, MANIFEST = COMPARISON, "compare", 2, ComparisonManifest

    findings: pd.DataFrame = table("The conclusion for each measure", COLUMNS["findings"])
    pooled: pd.DataFrame = table("Each predictor, pooled over the corpora", COLUMNS["pooled"])
    gains: pd.DataFrame = table("Held-out gains and slopes, pooled", COLUMNS["gains"])
    baselines: pd.DataFrame = table("The same under each baseline", COLUMNS["baselines"])
    effects: pd.DataFrame = table("Each predictor in each corpus", COLUMNS["effects"])
    transfer: pd.DataFrame = table("The other corpora's pair, tested on each", COLUMNS["transfer"])

    @cached_property
    def provenance(self) -> ComparisonManifest:
        return ComparisonManifest.model_validate(dict(self.manifest))

    def faults(self) -> Iterator[str]:
        for key, column in (("corpora", "corpus"), ("targets", "target")):
            lacking = (name for name in self.effects[column] if name not in self.manifest[key])
            yield from (f"{key}.{name} is missing" for name in lacking)

    def with_members(self, change: Callable[[Member], dict[str, Any]]) -> Self:
        """Change some keys of each corpus's result, if that has a folder."""
        corpora = {
            name: self.manifest["corpora"][name] | (change(member) if member.folder else {})
            for name, member in self.provenance.corpora.items()
        }
        return replace(self, manifest={**self.manifest, "corpora": corpora})
