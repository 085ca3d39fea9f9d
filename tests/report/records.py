"""Records made from seeded arrays, in the shapes that a report must cope with."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from horsa.report.run import RunReport
from horsa.result.observations import Covariates, Observations
from horsa.result.record import no_rows
from horsa.result.run import RunProvenance
from horsa.runtime.work import silent
from horsa.settings import Settings
from horsa.study.results import Comparison, Result
from horsa.study.third_order import third_order

MEASURES = ("total_fixation", "first_pass", "total_fixation_sum", "first_pass_sum")
FEATURES = ("log_frequency", "word_senses", "yngve")
HOSTILE = (
    "</script><b>bold</b>",
    "$x$ and $\\frac{$",
    "=1+1",
    "<!--<script>",
    '"><img src=x onerror=alert(1)>',
    "[bold red]loud[/] :smile: [/oops]",
    "\x1b[31mred\x07",
    "{{ 7 * 7 }} &amp; 100% #1 a_b ~^",
    "line\u2028break\r\nhere",
    "שלום 你好 é 🙂",
)
_WORDS = "the a reader model quickly saw long garden path sentence of old horse raced past barn"


def make_record(
    *,
    n=40,
    models=(("E", 3), ("B", 6)),
    measures=MEASURES,
    features=FEATURES,
    only_pairs=None,
    texts=(),
    name="Sample corpus",
    undefined=(),
    excluded=(),
    **analysis,
):
    """`models` holds (label, depth); `undefined` names the pairs and columns to fill with NaN."""
    rng = np.random.default_rng(n)
    sentences = _sentences(rng, n, [*measures, *features], texts)
    layers = layer_rows(models)
    pairs = pair_rows(layers)
    if only_pairs is not None:
        pairs = pairs[pairs["pair"].isin(only_pairs)].reset_index(drop=True)
    length = np.log(sentences["n_words"].to_numpy())[:, None]
    signal = (length - length.mean()) * rng.uniform(-0.1, 0.4, len(pairs))

    def per_sentence(columns, values):
        table = pd.DataFrame(values, columns=list(columns))
        return pd.concat([sentences[["sentence_id"]], table], axis=1)

    agreement = per_sentence(pairs["pair"], np.tanh(rng.normal(0.5, 0.15, signal.shape) + signal))
    for table in (sentences, agreement):
        table[[column for column in undefined if column in table]] = np.nan
    readers = [sentences[["sentence_id", *measures]].assign(reader=one) for one in ("r1", "r2")]
    readings = pd.concat(readers, ignore_index=True)[["reader", "sentence_id", *measures]]
    readings[list(measures)] += rng.normal(0, 20, (2 * n, len(measures)))
    places = np.arange(len(layers))
    rsm = 0.9 ** np.abs(places[:, None] - places)
    tables = {
        "layers": layers,
        "pairs": pairs,
        "agreement": agreement,
        "centered_agreement": per_sentence(pairs["pair"], rng.random(signal.shape)),
        "row_means": per_sentence(layers["name"], rng.random((n, len(layers)))),
        "row_sds": per_sentence(layers["name"], rng.random((n, len(layers)))),
        "neighbors": neighbor_rows(rng, layers, n),
        "rsm": pd.DataFrame(rsm, index=list(layers["name"]), columns=list(layers["name"])),
    }
    run = provenance(name, n, models, measures, features)
    options = {"resamples": 0, "exclude_sentences": excluded, **analysis}
    return analysed(sentences, readings if measures else readings[:0], tables, run, **options)


def analysed(sentences, readings, tables, run, **options):
    """Finish a result as a run does. Tables of the second order that are not given are empty."""
    settings = Settings.of(options | {"threads": 1})
    observations = Observations(
        unit="sentence",
        sentences=sentences,
        words=no_rows(),
        readings=readings,
        word_readings=pd.DataFrame(),
        covariates=Covariates(),
    )
    tables = Result(manifest={}).tables() | tables
    manifest, tables = third_order(observations, tables, run, settings, settings.stored(), silent)
    return Result(manifest=manifest, **tables)


def _sentences(rng, n, columns, texts):
    words = np.array(_WORDS.split())
    made = [" ".join(rng.choice(words, size)) + "." for size in rng.integers(4, 40, n)]
    made[: len(texts)] = texts
    lengths = np.array([len(text.split()) for text in made])
    table = pd.DataFrame(
        {
            "sentence_id": [*texts, *(f"s{row}" for row in range(len(texts), n))],
            "text": made,
            "n_words": lengths,
            "word_length": rng.normal(4.5, 0.5, n),
        }
    )
    for column in columns:
        values = rng.normal(250, 30, n) - 2 * lengths
        table[column] = values * lengths if column.endswith("_sum") else values
    return table


def layer_rows(models):
    rows = [
        (label if depth == 1 else f"{label}{layer}", label, layer, depth, 16, "correlation", 0.0)
        for label, depth in models
        for layer in range(1, depth + 1)
    ]
    columns = ["name", "model", "layer", "depth", "width", "distance", "tied_share"]
    return pd.DataFrame(rows, columns=columns)


def pair_rows(layers):
    sides = layers[["name", "model", "layer"]].itertuples(index=False)
    rows = [(f"{a.name}-{b.name}", *a, *b) for a, b in combinations(sides, 2)]
    columns = [f"{key}_{side}" for side in "ab" for key in ("name", "model", "layer")]
    return pd.DataFrame(rows, columns=["pair", *columns])


def neighbor_rows(rng, layers, n):
    most = min(10, n - 1)
    sentence = np.tile(np.repeat(np.arange(n), most), len(layers))
    # Steps that add up to less than n reach neither the sentence itself nor any other twice.
    steps = rng.integers(1, (n - 1) // most + 1, (len(layers) * n, most)).cumsum(axis=1)
    return pd.DataFrame(
        {
            "layer": pd.Categorical.from_codes(
                np.repeat(np.arange(len(layers)), n * most), layers["name"]
            ),
            "sentence": sentence,
            "rank": np.tile(np.arange(1, most + 1), len(layers) * n),
            "neighbor": (sentence + steps.ravel()) % n,
            "distance": steps.ravel() / n,
        }
    )


def provenance(name, n, models, measures, features, circular=()):
    model = {"kind": "transformer", "spec": "lab/model", "revision": "0a1b2c3", "pooling": "mean"}
    model |= {"given": "lab/model", "pinned": "lab/model@0a1b2c3", "distance": "correlation"}
    model |= {"baselines": ["untrained"], "context": "none"}
    corpus = {"name": name, "language": "en", "format": "plain", "source": None, "licence": None}
    corpus |= {"citation": f"The makers of {name} (2020).", "counts": {"lost trials": 3}}
    corpus |= {"options": {}, "columns": {}, "files": {}, "notices": [], "sentence_columns": {}}
    geometry = {"comparison": "tau-a", "rsm_comparison": "tau-a"}
    return RunProvenance(
        format_version=2,
        horsa_version="0.1.0",
        created="2025-01-02T03:04:05+00:00",
        software={"numpy": np.__version__},
        corpus=corpus,
        items={"unit": "sentence", "context": "none"},
        models={
            label: model | {"layers": list(range(1, depth + 1)), "circular": label in circular}
            for label, depth in models
        },
        measures=list(measures),
        features={one: {"source": "a list", "unit": "points"} for one in features},
        geometry=geometry | {"rsm_sentences": n, "sample": None},
        notices=[f"A notice about {name}."],
        analysis_notices=[],
        timings={},
    )


_ONE = {"measures": ("total_fixation",), "features": ()}
SHAPES = {
    "full": {"resamples": 50},
    "hostile": {
        "texts": HOSTILE,
        "name": HOSTILE[0],
        "models": (("$\\frac{<i>$[b]", 2), ("=A&_%", 1)),
        "measures": ("../$\\y{$</script><b>[red]\x1b", "=1+1"),
        "features": (),
    },
    "no measures": {"measures": (), "features": ("yngve",), "models": (("B", 2),)},
    "no columns": {"measures": (), "features": (), "models": (("B", 3),)},
    "no pair": {"models": (("tfidf", 1),)},
    "nothing": {"models": (("tfidf", 1),), "measures": (), "features": ()},
    "one pair": {"models": (("tfidf", 1), ("fmri", 1)), "controls": ("none",), **_ONE},
    "some pairs": {"only_pairs": ("E1-B1", "E1-B2", "B2-B5"), **_ONE},
    "three sentences": {"n": 3, "models": (("B", 3),), "resamples": 20, **_ONE},
    "undefined": {
        "models": (("B", 3),),
        "measures": ("total_fixation", "first_pass"),
        "features": (),
        "undefined": ("total_fixation", "B1-B2"),
    },
    "excluded": {"excluded": ("s0", "s7"), "models": (("B", 2),), **_ONE},
}


@cache
def shaped(shape):
    return make_record(**SHAPES[shape])


@cache
def stored_comparison():
    return Comparison.load(Path(__file__).parents[1] / "result" / "comparison-2" / "comparison")


@cache
def reported(shape):
    return RunReport(shaped(shape))
