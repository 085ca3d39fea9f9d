"""Agreement itself: its profile over depth, and the items on which it is lowest."""

from numbers import Integral

import numpy as np
import pandas as pd

from horsa.data.items import ITEM, id_column
from horsa.data.layers import matched_pairs
from horsa.data.variables import LENGTH
from horsa.errors import InputError, some_of
from horsa.inference.design import Floats
from horsa.inference.inputs import group_names
from horsa.result.observations import EXCLUDED
from horsa.result.run import RunRecord
from horsa.rsa.normalization import natural_splines, spline_df

# The spread at a rare length is a guess, so it is kept within this factor of the overall one.
_MOST_SPREAD = 3
# Less than this is rounding.
_NO_SPREAD = 1e-9


def pairs_between(result: RunRecord, a: str, b: str) -> list[str]:
    """Name the pairs that stand for two layers or models."""
    layers, pairs = result.layers, result.pairs
    sides = []
    for name in (a, b):
        own = layers["name"][(layers["model"] == str(name)) | (layers["name"] == str(name))]
        if own.empty:
            raise InputError(
                f"There is no layer or model {name!r}. The models are "
                f"{some_of(layers['model'].unique(), 20)}, and the layers "
                f"{some_of(layers['name'])}."
            )
        sides.append(own)
    first, second = ([pairs[end].isin(own) for end in ("name_a", "name_b")] for own in sides)
    between = pairs["pair"][(first[0] & second[1]) | (first[1] & second[0])]
    if between.empty:
        raise InputError(f"This study did not compare {a} with {b}. Run it again with --pairs all.")
    matched = between[between.isin(matched_pairs(layers)["pair"])]
    are_models = all(name in set(layers["model"]) for name in (a, b))
    return list(matched if are_models and len(matched) else between)


def disagreements(
    result: RunRecord, pairs: list[str], *, n: int | None, adjust: bool
) -> pd.DataFrame:
    """Rank the items by their mean agreement over some pairs, the lowest first."""
    if n is not None and (isinstance(n, bool) or not isinstance(n, Integral) or n < 1):
        raise InputError(f"n is {n!r}, but it must be a whole number from 1, or None for all.")
    if not isinstance(adjust, bool | np.bool_):
        raise InputError(f"adjust is {adjust!r}, but it must be True (for length) or False.")
    key, length = id_column(result.unit), LENGTH.get(result.unit)
    values = _agreement(result)[pairs].dropna(axis=1, how="all").mean(axis=1, skipna=False)
    table = _included(result).join(values.rename("agreement"), on=key).dropna(subset="agreement")
    lengths = table[length].to_numpy(float) if adjust and length else np.zeros(len(table))
    expected, z = _given_length(table["agreement"].to_numpy(float), lengths)
    table = table.assign(expected=expected, z=z).sort_values(["z", "agreement"], kind="stable")
    return result.with_own_columns(table.iloc[:n].reset_index(drop=True))


def profile(result: RunRecord) -> pd.DataFrame:
    """Return mean agreement over depth: of two models' matched layers, else of adjacent layers."""
    pairs = matched_pairs(result.layers)
    pairs = pairs[pairs["pair"].isin(result.pairs["pair"])]
    if pairs.empty:
        pairs, depths = result.pairs, result.layers.groupby("model")["depth"].max().clip(lower=1)
        is_adjacent = (pairs["layer_a"] - pairs["layer_b"]).abs() == 1
        pairs = pairs[(pairs["model_a"] == pairs["model_b"]) & is_adjacent]
        middle = (pairs["layer_a"] + pairs["layer_b"]) / 2
        pairs = pairs.assign(relative_depth=middle / pairs["model_a"].map(depths).astype(float))
    values = _agreement(result)[list(pairs["pair"])]
    values = values.loc[_included(result)[id_column(result.unit)]]
    return pd.DataFrame(
        {
            "model": group_names(pairs).to_numpy(),
            "pair": pairs["pair"].to_numpy(),
            "relative_depth": pairs["relative_depth"].to_numpy(float),
            "n": values.count().to_numpy(),
            "mean": values.mean().to_numpy(float),
            "sd": values.std().to_numpy(float),
        }
    )


def _agreement(result: RunRecord) -> pd.DataFrame:
    return result.agreement.set_index(id_column(result.unit))


def _included(result: RunRecord) -> pd.DataFrame:
    """Return each item's id, text and length. A word has its sentence's text too."""
    sentences = result.sentences
    sentences = sentences[~sentences[EXCLUDED]] if EXCLUDED in sentences else sentences
    if result.unit == ITEM:
        return sentences[["item_id"]]
    if result.unit == "sentence":
        return sentences[["sentence_id", "text", LENGTH["sentence"]]]
    words = result.words[["word_id", "sentence_id", "word", LENGTH["word"]]]
    return words.merge(sentences[["sentence_id", "text"]])


def _given_length(values: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """Return what length predicts, and the residuals over the spread that it predicts.

    Short items vary more, so they would lead a list of plain residuals too. The spline is of the
    logarithm, since agreement changes fastest among the few shortest.
    """
    if not len(values):
        return values, values
    basis, scale = np.ones((len(values), 1)), np.log1p(lengths)
    if (distinct := len(np.unique(lengths))) > 1:
        df = min(spline_df(len(values)), distinct - 1)
        basis = np.column_stack([basis, natural_splines(scale.min(), scale.max(), df)(scale)])
    expected = basis @ np.linalg.lstsq(basis, values)[0]
    sizes = np.abs(residuals := values - expected)
    if (usual := sizes.mean()) < _NO_SPREAD:
        return expected, np.zeros(len(values))
    line = np.column_stack([np.ones(len(values)), scale])
    spread = line @ np.linalg.lstsq(line, sizes)[0]
    scaled = residuals / np.clip(spread, usual / _MOST_SPREAD, usual * _MOST_SPREAD)
    return expected, scaled / np.sqrt(np.mean(scaled**2))


def compared_models(result: RunRecord) -> dict[str, tuple[str, str]]:
    """Name each two models that were compared or, if none were, each model with itself."""
    pairs = result.pairs
    between = pairs[pairs["model_a"] != pairs["model_b"]]
    pairs = between if len(between) else pairs
    sides = zip(pairs["model_a"], pairs["model_b"], strict=True)
    return dict(zip(group_names(pairs), sides, strict=True))


def agreement_tables(result: RunRecord, n: int) -> dict[str, pd.DataFrame]:
    """Return the profile, and the `n` items of most disagreement for each of `compared_models`."""
    if result.pairs.empty:
        return {}
    lowest = {
        group: disagreements(result, pairs_between(result, *sides), n=n, adjust=True)
        for group, sides in compared_models(result).items()
    }
    stacked = pd.concat(lowest, names=["model", None]).rename(columns={"model": "corpus_model"})
    stacked = stacked.reset_index(level="model")
    return {"profile": profile(result), "disagreements": stacked.reset_index(drop=True)}
