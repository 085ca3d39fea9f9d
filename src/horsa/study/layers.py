"""The layers of a study's models, and the pairs of them that it compares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd

from horsa.corpus.model import Corpus
from horsa.encoders.layers import check_layer_labels
from horsa.encoders.open import open_model
from horsa.encoders.source import Source
from horsa.errors import InputError, notify, some_of
from horsa.geometry.distances import DISTANCES, PRECOMPUTED
from horsa.study.settings import NOT_LABELS, Settings

_PAIR_COLUMNS = ["pair", "name_a", "model_a", "layer_a", "name_b", "model_b", "layer_b"]

_PAIR_RULES = {
    "all": lambda a, b: True,
    "adjacent": lambda a, b: a.model == b.model and abs(a.layer - b.layer) == 1,
    "within": lambda a, b: a.model == b.model,
    "between": lambda a, b: a.model != b.model,
}


def open_models(models: Mapping[str, Any], corpus: Corpus, settings: Settings) -> list[Source]:
    """Check every model, and settle the distance of each."""
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            "A study needs at least one model: --model B=google-bert/bert-base-uncased, or in "
            'Python models={"B": ...}.'
        )
    common, own = settings.geometry.distance, settings.geometry.distances
    for label, distance in own.items():
        if label not in models or distance not in DISTANCES:
            raise InputError(
                f"--model-distance {label}={distance} needs a label among {some_of(models, 20)} "
                f"and a distance among {some_of(DISTANCES)}."
            )
    if taken := [label for label in models if label in NOT_LABELS]:
        raise InputError(f"horsa uses the name {taken[0]} itself. Give that model another label.")
    check_layer_labels(settings.encoding.layers, models)
    sources = []
    for label, spec in models.items():
        # A common distance for vectors must not turn a ready RDM into vectors.
        stated = own.get(label, common if common == PRECOMPUTED else None)
        source = open_model(label, spec, corpus, settings.encoding, distance=stated)
        fixed = stated or (source.distance if source.distance == PRECOMPUTED else None)
        sources.append(
            replace(source, distance=fixed or common or source.distance or "correlation")
        )
    return sources


def layer_table(sources: Sequence[Source]) -> pd.DataFrame:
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
    unmatched = dict.fromkeys(item for item in wanted if item not in _PAIR_RULES)
    rules = [_PAIR_RULES[item] for item in wanted if item in _PAIR_RULES]
    rows = []
    for a, b in combinations(layers.itertuples(), 2):
        names = (f"{a.name}-{b.name}", f"{b.name}-{a.name}")
        if any(name in wanted for name in names) or any(rule(a, b) for rule in rules):
            rows.append((names[0], a.name, a.model, a.layer, b.name, b.model, b.layer))
            for name in names:
                unmatched.pop(name, None)
    if unmatched or (not rows and len(layers) > 1):
        raise InputError(
            f"--pairs {some_of(unmatched or wanted)} matches no pair of the layers "
            f"{some_of(layers['name'], 30)}. Give {', '.join(_PAIR_RULES)}, or two layers joined "
            "by a hyphen."
        )
    if not rows:
        notify("There is only one layer, so there is no pair and no agreement. Add a --model.")
    table = pd.DataFrame(rows, columns=_PAIR_COLUMNS)
    return table.astype({name: "int64" if "layer" in name else "str" for name in table})
