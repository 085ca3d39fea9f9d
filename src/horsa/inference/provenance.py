"""What a result records of its statistics."""

from typing import Annotated

from pydantic import Field

from horsa.options import Recorded

Count = Annotated[int, Field(ge=0)]


class UnitsProvenance(Recorded):
    kind: str
    count: Count


class AnalysisProvenance(Recorded):
    targets: list[str]
    controls: dict[str, list[str]]
    spline_df: Count
    resamples: Count
    seed: Count
    anova_ungrouped: str
    n_sentences: Count
    #: The number of groups: documents, or passages for words.
    n_documents: Count
    units: dict[str, UnitsProvenance]
    rule: str
    #: The analysed items that have a value for some target.
    n_items: Count
    group: str
    spillover: Count
    #: The items that are in the RDMs and not in the statistics, by the reason.
    left_out: dict[str, Count]
    #: The totals that were taken per word under control.
    divided: list[str]
    #: The fewest readers of a target, if they are too few for tests to speak for others.
    few_readers: Count | None = None
    #: What a reader must know first, where an earlier horsa computed the statistics.
    caution: str | None = None
