"""What a comparison records of how it came about."""

from typing import Any, Literal

from horsa.corpus.variables import Variable
from horsa.recorded import Recorded

#: Raise this when a stored table or the manifest of a comparison changes, and add to `migration`.
FORMAT_VERSION = 2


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
    #: Its settings, which with `created` tell it from a later result in its folder.
    settings: dict[str, Any]
    #: Whether its folder held another result when the comparison was opened.
    replaced: bool = False
    #: What its study file held. If that is unknown, the file itself stands in.
    study: dict[str, Any] | None


class ComparisonManifest(Recorded):
    kind: Literal["comparison"]
    format_version: int
    horsa_version: str
    created: str
    software: dict[str, str]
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
    notices: list[str]
    #: Set if an earlier method gave the numbers: it says so, and how to get today's.
    outdated: str | None = None


class StoredComparison(ComparisonManifest):
    tables: dict[str, str]
    files: list[str]
