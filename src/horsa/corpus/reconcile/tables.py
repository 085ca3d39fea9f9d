"""The tables that reconciling a corpus's rows leads to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class CorpusTables:
    """What the files hold: a corpus that has yet to be checked and given its provenance."""

    sentences: pd.DataFrame
    words: tuple[tuple[str, ...], ...]
    readings: pd.DataFrame
    word_readings: pd.DataFrame
    measures: tuple[str, ...]
    columns: Mapping[str, str]
    language: str | None = None
    strict_first_pass: bool = False
    unordered_passages: Sequence[str] = ()
    cuts: Sequence[str] = ()
