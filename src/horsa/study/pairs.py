"""The layers of a study's models, and the pairs of them that it compares."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from horsa.data.layers import PAIR_COLUMNS, matched_pairs
from horsa.encoders.checked import CheckedModel
from horsa.errors import InputError, notify, some_of

_PAIR_RULES = {
    "all": lambda a, b: True,
    "adjacent": lambda a, b: a.model == b.model and abs(a.layer - b.layer) == 1,
    "within": lambda a, b: a.model == b.model,
    "between": lambda a, b: a.model != b.model,
}
_MATCHED = "matched"
_RULE_NAMES = (*_PAIR_RULES, _MATCHED)


def layer_table(sources: Sequence[CheckedModel]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (name, source.label, layer, source.depth, width, source.distance)
            for source in sources
            for name, layer, width in zip(source.names, source.layers, source.widths, strict=True)
        ],
        columns=["name", "model", "layer", "depth", "width", "distance"],
    )


def pair_table(layers: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """Return the pairs that any of the rules or names in `wanted` chooses."""
    unmatched = dict.fromkeys(item for item in wanted if item not in _RULE_NAMES)
    rules = [_PAIR_RULES[item] for item in wanted if item in _PAIR_RULES]
    named = {*wanted, *(matched_pairs(layers)["pair"] if _MATCHED in wanted else ())}
    rows = []
    for a, b in combinations(layers.itertuples(), 2):
        names = (f"{a.name}-{b.name}", f"{b.name}-{a.name}")
        if any(name in named for name in names) or any(rule(a, b) for rule in rules):
            rows.append((names[0], a.name, a.model, a.layer, b.name, b.model, b.layer))
            for name in names:
                unmatched.pop(name, None)
    if unmatched or (not rows and len(layers) > 1):
        raise InputError(
            f"--pairs {some_of(unmatched or wanted)} matches no pair of the layers "
            f"{some_of(layers['name'], 30)}. Give {', '.join(_RULE_NAMES)}, or two layers joined "
            "by a hyphen."
        )
    if not rows:
        notify("There is only one layer, so there is no pair and no agreement. Add a --model.")
    table = pd.DataFrame(rows, columns=PAIR_COLUMNS)
    _report_far_matches(layers, set(table["pair"]))
    return table.astype({name: "int64" if "layer" in name else "str" for name in table})


def _report_far_matches(layers: pd.DataFrame, compared: set[str]) -> None:
    """With few --layers, the nearest in depth can be more than a layer apart."""
    depths = layers.set_index("name")["depth"].clip(lower=1)
    far = [
        row.pair
        for row in matched_pairs(layers).itertuples()
        for a, b in [(depths[row.name_a], depths[row.name_b])]
        if abs(row.layer_a * b - row.layer_b * a) > max(a, b) and row.pair in compared
    ]
    if far:
        notify(
            f"These count as matched layers for want of nearer ones, but lie at different depths "
            f"of their models: {some_of(far)}."
        )


def is_within_models(pairs: pd.DataFrame) -> bool:
    return bool((pairs["model_a"] == pairs["model_b"]).all())
