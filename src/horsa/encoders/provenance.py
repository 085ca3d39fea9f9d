"""What a result records of a model."""

from typing import Any

from horsa.recorded import Recorded


class ModelProvenance(Recorded):
    """Later stages go by these fields, and never by `kind`."""

    kind: str
    #: What the user gave, with any path made absolute.
    given: str
    #: What a study file must give to get this very model again.
    pinned: str
    #: The model's own settings, as in `horsa.Model`, for a study file.
    settings: dict[str, Any] = {}
    layers: list[int]
    distance: str
    #: How distances were taken, in words, where `distance` does not tell.
    compared_by: str | None = None
    #: Whether it is made of reading times, and so would predict them trivially.
    circular: bool = False
    #: The kinds of baseline that it can have.
    baselines: list[str] = []
    #: "none" or "passage" for a model that reads text; else None.
    context: str | None = None
    #: Whether a word's vector depends on no later word. None where that is unknown.
    causal: bool | None = None
    spec: str | None = None
    revision: str | None = None
    pooling: str | None = None
    dtype: str | None = None
    start_token: str | None = None
    truncated: list[str] = []
    citation: str | None = None
