"""Whether a study fits this machine, estimated before any of it is done."""

import pandas as pd

from horsa.errors import InputError, notify
from horsa.rsa.agreement import BLOCK_BYTES, MOST_BLOCK_ROWS, NEIGHBORS, SLAB_BYTES, row_bytes
from horsa.rsa.kernel.merge_count import MOST_LANES
from horsa.rsa.rsm import MOST_ITEMS
from horsa.runtime.cache import CACHE_REMEDY, Cache, cache_root
from horsa.runtime.memory import MEMORY_BYTES, available_memory, free_cache_space
from horsa.runtime.threads import thread_count
from horsa.settings import Settings

# Rates of one core, from `benchmarks/scaling.py words`. Machines differ by a factor of two or so.
_PRODUCTS_A_SECOND = 2e10
_RANKED_A_SECOND = 7e7
_COUNTED_A_SECOND = 5e8
_LONG_SECONDS = 300
_OFFERED_SAMPLE = 2000


def check_budget(
    n: int,
    layers: pd.DataFrame,
    n_pairs: int,
    encoded_width: int,
    settings: Settings,
    *,
    by_model: bool = False,
    weight_bytes: int = 0,
) -> None:
    """Refuse work that cannot fit, and announce work that is long.

    `encoded_width` is the dimensions of all layers to be cached. `by_model` says that the models
    are taken one at a time. `weight_bytes` is of the largest network that this machine runs.
    """
    geometry, unit = settings.geometry, settings.items.unit
    threads = thread_count(settings.machine.threads)
    encodings = 1 + len(set(geometry.baselines)) * geometry.baseline_seeds
    passes = encodings + len(geometry.beside(unit, layers["distance"]))
    groups = [own for _, own in layers.groupby("model")] if by_model else [layers]
    per_entry = 4 if geometry.rsm_comparison.startswith("tau") else 8
    # Kendall's count holds one more table of ranks, for so many layers at a time.
    lanes = min(-(-len(layers) // 8) * 8, MOST_LANES) if per_entry == 4 else 0
    needs = {
        "fewer --pairs (such as adjacent), or fewer baselines": 44 * n * n_pairs * passes,
        "fewer --layers": len(layers) * 50 * n * NEIGHBORS
        + (len(layers) + lanes) * per_entry * min(n, MOST_ITEMS) ** 2 // 2,
        **max(
            (_held_at_once(n, own, encoded_width, settings) for own in groups),
            key=lambda held: sum(held.values()),
        ),
    }
    free = available_memory()
    # One network is held at a time, beside the vectors, and it is gone before they are compared.
    encoding = weight_bytes + min(4 * n * encoded_width, MEMORY_BYTES)
    if weight_bytes and encoding > free:
        raise InputError(
            f"The largest model needs about {encoding / 1e9:,.1f} GB of memory for its weights "
            f"and vectors, but {free / 1e9:,.1f} GB is free. Use --dtype bfloat16, which halves "
            "the weights, or a smaller model, or a larger machine through --scheduler. The model "
            "for surprisal counts too: --surprisal names another, or none."
        )
    if (needed := sum(needs.values())) > free:
        raise InputError(
            f"{n:,} {unit}s, {len(layers):,} layers and {n_pairs:,} pairs need about "
            f"{needed / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. "
            f"What helps most is {max(needs, key=needs.__getitem__)}."
        )
    if settings.machine.cache:
        _check_disk(4 * n * encoded_width * encodings + 28 * n * n_pairs * passes)
    if (
        len(layers)
        and geometry.sample is None
        and settings.machine.scheduler is None
        and n > 2 * _OFFERED_SAMPLE
    ):
        seconds = passes * agreement_seconds(n, layers["width"].tolist(), n_pairs) / threads
        if seconds > _LONG_SECONDS:
            notify(
                f"Exact agreement for {n:,} {unit}s will take roughly {_duration(seconds)} here. "
                f"--sample {_OFFERED_SAMPLE} takes {_duration(seconds * _OFFERED_SAMPLE / n)}, "
                "at a small error; --scheduler shares the work."
            )


def agreement_seconds(n: int, widths: list[int], n_pairs: int) -> float:
    """Estimate one core's time for exact agreement under one normalisation."""
    per_distance = sum(min(width, 4096) for width in widths) / _PRODUCTS_A_SECOND
    return n * n * (per_distance + len(widths) / _RANKED_A_SECOND + n_pairs / _COUNTED_A_SECOND)


def _duration(seconds: float) -> str:
    """
    >>> [_duration(seconds) for seconds in (20, 400, 9500)]
    ['a minute', '7 minutes', '3 hours']
    """
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"


def _held_at_once(
    n: int, layers: pd.DataFrame, encoded_width: int, settings: Settings
) -> dict[str, float]:
    """Return the bytes that comparing some layers takes, by what would lessen them."""
    geometry, threads = settings.geometry, thread_count(settings.machine.threads)
    row_length, rows = min(n - 1, geometry.sample or n), min(n, MOST_BLOCK_ROWS)
    whitened = layers.loc[layers["distance"] == "mahalanobis", "width"]
    # A larger model's vectors are mapped from disk, and stored arrays are in memory already.
    sizes = 4 * n * layers.groupby("model")["width"].sum()
    vectors = min(sizes[sizes <= MEMORY_BYTES].sum(), 4 * n * encoded_width)
    fewer_vectors = "--pairs within, which takes one model at a time"
    return {
        fewer_vectors if len(sizes) > 1 else "fewer --layers of each model": vectors,
        "--sample K": min(
            BLOCK_BYTES, rows * row_bytes(len(layers), row_length, geometry.comparison)
        ),
        "fewer --threads": min(threads, len(layers)) * min(SLAB_BYTES, 8 * rows * row_length),
        "a distance other than mahalanobis": 8
        * n
        * (whitened.sum() + 3 * max(whitened, default=0)),
    }


def _check_disk(needed: int) -> None:
    root, free = cache_root(), free_cache_space()
    # What the cache holds already may be this very study's.
    if needed > free and needed > free + Cache("vectors").size() + Cache("blocks").size():
        raise InputError(
            f"This study needs about {needed / 1e9:,.2f} GB in the cache at {root}, but "
            f"{free / 1e9:,.2f} GB is free there. Use fewer --layers, or --no-cache. {CACHE_REMEDY}"
        )
