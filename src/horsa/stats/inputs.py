"""What the third order starts from."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Inputs:
    """The tables of a result (see `Record`), without the excluded sentences and readers.

    `measures` and `features` name columns of `sentences`.
    """

    sentences: pd.DataFrame
    layers: pd.DataFrame
    pairs: pd.DataFrame
    readings: pd.DataFrame = field(default_factory=pd.DataFrame)
    agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    centered_agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    baseline_agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    row_means: pd.DataFrame = field(default_factory=pd.DataFrame)
    row_sds: pd.DataFrame = field(default_factory=pd.DataFrame)
    measures: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
