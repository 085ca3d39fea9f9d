"""Results whose agreement is seeded noise, on corpora that are read as a user's are."""

from functools import cache

import numpy as np
import pandas as pd

import horsa
from horsa.result.observations import Observations
from horsa.result.run import ItemsProvenance
from horsa.runtime.work import silent
from horsa.settings import Settings
from horsa.study.results import Result
from horsa.study.third_order import third_order
from tests.inference.studies import still_folds
from tests.report.records import HOSTILE, layer_rows, neighbor_rows, pair_rows, provenance

SENTENCE_WORDS = 10
HOSTILE_WORDS = ("NA", "TRUE", "#", *("".join(text.split()) for text in HOSTILE))


def make_study(
    *,
    unit="word",
    passages=6,
    sentences=4,
    readers=4,
    models=(("G", 3),),
    effect=0.0,
    lag=1,
    first_words=(),
    measure="total_fixation",
    circular=(),
    baseline=False,
    edit=lambda table: table,
    **options,
):
    """`effect` is on log time, for one SD of the first pair's agreement `lag` items back."""
    rng = np.random.default_rng([passages, sentences, readers])
    n = passages * sentences * SENTENCE_WORDS
    item = np.arange(n) // (1 if unit == "word" else SENTENCE_WORDS)
    layers = layer_rows(models)
    pairs = pair_rows(layers)
    noise = rng.normal(size=(item[-1] + 1, len(pairs) or 1))
    table = _reading(
        rng, passages, n, readers, first_words, effect * np.roll(noise[:, 0], lag)[item]
    )
    if not measure:
        table = (
            table.groupby("sentence_id", sort=False)["word"].agg(" ".join).reset_index(name="text")
        )
    table = edit(table.rename(columns={"time": measure}))
    corpus = horsa.read_corpus(table, **({"measures": [measure]} if measure else {}))
    items = corpus.items(unit)
    settings = Settings.of({"unit": unit, "resamples": 0, "threads": 1} | options)
    observations = Observations.of(corpus, items).with_exclusions(settings)
    observations = observations.with_features(
        {"surprisal": rng.gamma(3, 2, len(items)), "log_frequency": np.arange(len(items)) % 7.0}
    )

    def per_item(values):
        table = pd.DataFrame(values[:, : len(pairs)], columns=list(pairs["pair"]))
        table.insert(0, f"{unit}_id", list(items.ids))
        return table

    names = list(layers["name"])
    tables = Result(manifest={}).tables() | {
        "layers": layers,
        "pairs": pairs,
        "agreement": per_item(0.5 + noise / 12),
        "reference_folds": still_folds(pairs, len(items)),
        "zscored_agreement": per_item(rng.random(noise.shape)),
        "neighbors": neighbor_rows(rng, layers, len(items)).rename(columns={"sentence": unit}),
        "rsm": pd.DataFrame(np.eye(len(names)), index=names, columns=names),
    }
    if baseline:
        untrained = per_item(rng.random(noise.shape))
        tables["baseline_agreement"] = untrained.assign(baseline="untrained", seed=0)
    measures = [name for name in corpus.measures if name in items.table]
    run = provenance("Stories", len(items), models, measures, ["surprisal"], circular)
    run = run.model_copy(update={"items": ItemsProvenance(unit=unit, context=items.context)})
    manifest, tables = third_order(observations, tables, run, settings, settings.stored(), silent)
    return Result(manifest=manifest, **tables)


def _reading(rng, passages, n, readers, first_words, planted):
    """Times depend on the reader, the word, its type and its passage. A tenth are skips."""
    letters = list("abcdefghijklmnop")
    lexicon = np.array(["".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(n // 6)])
    types, passage = rng.integers(len(lexicon), size=n), np.arange(n) // (n // passages)
    text = pd.DataFrame(
        {
            "document": [f"p{number}" for number in passage],
            "sentence_id": [f"s{row // SENTENCE_WORDS}" for row in range(n)],
            "word": lexicon[types],
        }
    )
    for row, word in enumerate(first_words, start=2):
        text.loc[row, "word"] = word
    shared = 5.5 + planted + rng.normal(0, 0.05, n)
    shared += rng.normal(0, 0.1, len(lexicon))[types] + rng.normal(0, 0.1, passages)[passage]
    if not readers:
        return text.assign(time=np.exp(shared))
    times = np.exp(shared + rng.normal(0, 0.1, (readers, 1)) + rng.normal(0, 0.2, (readers, n)))
    times[rng.random(times.shape) < 0.1] = 0
    tables = (text.assign(reader=f"r{one}", time=own.round()) for one, own in enumerate(times))
    return pd.concat(tables, ignore_index=True)


WORD_SHAPES = {
    "words": {"effect": -0.2, "resamples": 30, "exclude_sentences": ["s5"]},
    "hostile words": {
        "first_words": HOSTILE_WORDS,
        "models": (('=<i>"é\\', 3),),
        "measure": '"); stop("é\\</script>',
        "edit": lambda table: table.replace({"p0": HOSTILE[0], "p1": "NA", "s1": "=1", "r1": "NA"}),
    },
    "no spillover": {"spillover": 0, "readers": 0, "models": (("G", 2),)},
    "unread words": {"measure": None, "readers": 0},
    "words without pair": {"models": (("G", 1),)},
}


@cache
def with_a_link(unit):
    """A planted link that holds, beside surprisal and a baseline that has none."""
    size = {"passages": 15, "sentences": 8} if unit == "sentence" else {"passages": 12}
    lag = int(unit == "word")
    return make_study(unit=unit, effect=-0.2, lag=lag, resamples=99, baseline=True, **size)


@cache
def word_shaped(shape):
    return make_study(**WORD_SHAPES[shape])
