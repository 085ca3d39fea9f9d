"""The names of a result's tables, by the stage that makes them."""

from collections.abc import Mapping

import pandas as pd

from horsa.inference.tables import COLUMNS

Tables = Mapping[str, pd.DataFrame]

OBSERVED = ("sentences", "words", "readings", "word_readings")
#: What the third order sets beside the pairs' agreement: each table, by its `kind` in `rivals`.
RIVALS = {
    "row_mean": "row_means",
    "row_sd": "row_sds",
    "centered": "centered_agreement",
    "zscored": "zscored_agreement",
    "length_free": "length_free_agreement",
}
SECOND_ORDER = (
    *("layers", "pairs", "agreement", "baseline_agreement", *RIVALS.values()),
    *("reference_folds", "neighbors", "rsm"),
)
TABLES = (*OBSERVED, *SECOND_ORDER, *COLUMNS)


def no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=["sentence_id"], dtype="str")
