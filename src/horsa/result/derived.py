"""Targets that follow from single readers' values: log times, and skipping."""

import numpy as np
import pandas as pd

from horsa.corpus.layout import FIRST_PASS, REGION_WORDS, TOTAL
from horsa.corpus.measures import value_columns
from horsa.corpus.words import other_names, own_values
from horsa.data.variables import Variable
from horsa.errors import InputError, notify, some_of

LOG, SKIPPING = "log:", "skipping"


def is_derived(name: str) -> bool:
    return name == SKIPPING or name.startswith(LOG)


def described(name: str, variables: dict[str, Variable]) -> Variable:
    if name == SKIPPING:
        return Variable(role="control", label="skipping rate", of_reading=True)
    base = variables[name.removeprefix(LOG)]
    label, unit = f"log {'summed ' * (base.form == 'sum')}{base.label}", f"log {base.unit}"
    return Variable(
        role="control", label=label, unit=unit * bool(base.unit), duration=base.duration
    )


def single_values(
    name: str, word_readings: pd.DataFrame, readings: pd.DataFrame, items: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the finest of these tables from which a target follows, and its value in each row."""
    words = own_values(word_readings).rename(columns=other_names(word_readings))
    if name == SKIPPING:
        if "reader" not in words or not words["skipped"].any():
            raise InputError(
                "--target skipping needs each reader's fixation times for each word, with 0 for "
                "a skip. In this corpus, no reader skipped a word."
            )
        # A covariate has its values in a lost trial too, so fixation times tell if there are any.
        times = list(words.columns.intersection([TOTAL, FIRST_PASS])) or value_columns(words)
        is_known = words[times].notna().any(axis=1) | words["skipped"]
        is_known &= word_readings.get(REGION_WORDS, 1) == 1
        return words, words["skipped"].astype(float).where(is_known)
    base = name.removeprefix(LOG)
    if base not in (numbers := items.select_dtypes("number").columns):
        raise InputError(
            f"--target names {name!r}, but the numeric columns are {some_of(numbers, 40)}."
        )
    table = next(one for one in (words, readings, items) if len(one) and base in one)
    if (table[base] < 0).any():
        raise InputError(f"--target names {name!r}, but {base} has negative values.")
    if "reader" not in table:
        notify(f"The corpus has no single readers' values, so {name} is the log of their mean.")
    return table, np.log(table[base].where(table[base] > 0))
