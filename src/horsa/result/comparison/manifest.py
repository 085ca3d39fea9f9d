"""What a comparison records of how it came about."""

from typing import Literal

from horsa.data.variables import Variable
from horsa.options import Recorded

#: Raise this when a stored table or the manifest of a comparison changes.
FORMAT_VERSION = 1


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
    length_is_controlled: bool
    #: Each two corpora that have many texts in common.
    sharing_texts: list[list[str]]
    notices: list[str]


class StoredComparison(ComparisonManifest):
    tables: dict[str, str]
    files: list[str]
