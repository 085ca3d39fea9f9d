"""The second order of a study, with models that only hand out arrays."""

import weakref
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import horsa
from horsa.corpus.covariates import read_covariates
from horsa.data.items import Items
from horsa.data.layers import Distances, Vectors
from horsa.errors import collect_notices
from horsa.runtime import memory
from horsa.runtime.work import Work
from horsa.settings import Settings
from horsa.study import budget, second_order
from horsa.study.second_order import LayerAnalysis, layer_table, pair_table
from tests.studies import vectors, word_table

BESIDE = ["centered_agreement", "zscored_agreement", "length_free_agreement"]


@pytest.fixture(scope="module")
def corpus():
    return horsa.read_corpus(word_table(n=20, readers=1))


@dataclass
class Model:
    label: str
    stack: np.ndarray
    distance: str = "correlation"
    baselines: tuple = ()
    #: Weak references to all arrays handed out, and how many were alive before each encoding.
    handed: list = field(default_factory=list)
    alive: list = field(default_factory=list)

    def __post_init__(self):
        self.depth, _, width = self.stack.shape
        self.layers = range(1, self.depth + 1)
        self.names = [f"{self.label}{layer}" for layer in self.layers]
        self.descriptors = [
            {
                "name": name,
                "model": self.label,
                "layer": k,
                "width": width,
                "distance": self.distance,
            }
            for k, name in enumerate(self.names, 1)
        ]

    def encode(self, work):
        self.alive.append(sum(reference() is not None for reference in self.handed))
        arrays = dict(zip(self.names, map(np.copy, self.stack), strict=True))
        self.handed += map(weakref.ref, arrays.values())
        if self.distance == "precomputed":
            return {name: Distances(horsa.rdm(x)) for name, x in arrays.items()}
        return {name: Vectors(x, self.distance) for name, x in arrays.items()}

    def baseline(self, kind, seed):
        return Model(self.label, self.stack[::-1] ** (seed + 2)) if self.baselines else None


def analyse(items, models, cache=False, **options):
    settings, layers = Settings.of(options), layer_table(models)
    pairs = pair_table(layers, settings.geometry.pairs)
    return LayerAnalysis(items, models, layers, pairs, settings).tables(Work(cache=cache))


@pytest.mark.parametrize(
    ("unit", "normalize", "distance", "expected"),
    [
        ("sentence", "none", "correlation", ["center", None, "length"]),
        ("sentence", "none", "euclidean", [None, None, "length"]),
        ("sentence", "zscore", "correlation", [None, None, "length"]),
        ("sentence", "length", "correlation", [None, None, None]),
        ("sentence", "none", "precomputed", [None, None, None]),
        ("word", "none", "correlation", [None, "zscore", None]),
        ("word", "zscore", "correlation", [None, None, None]),
    ],
)
def test_what_stands_beside_a_result(corpus, unit, normalize, distance, expected):
    items = corpus.items(unit)
    model = Model("A", vectors(len(items)), distance)
    tables = analyse(items, [model], normalize=normalize)
    for name, own in zip(["agreement", *BESIDE], [normalize, *expected], strict=True):
        assert tables[name].columns[0] == f"{unit}_id"
        assert tables[name].iloc[:, 0].tolist() == (list(items.ids) if own else [])
        if own:
            lengths = corpus.sentences["n_words"] if own == "length" else None
            alone = horsa.agreement(model.encode(None), normalize=own, lengths=lengths)
            assert_array_equal(tables[name].iloc[:, 1:], alone)
    assert tables["row_means"].columns[0] == tables["baseline_agreement"].columns[2] == f"{unit}_id"
    assert tables["neighbors"].columns[1] == unit


def test_length_is_refused_for_words(corpus):
    items = corpus.items("word")
    with pytest.raises(horsa.InputError, match="does not apply to --unit word"):
        analyse(items, [Model("A", vectors(len(items)))], normalize="length")


def test_other_lengths_are_not_served_from_the_cache(corpus):
    models = [Model("A", vectors(20))]
    analyse(corpus.items("sentence"), models, cache=True)
    other = horsa.read_corpus(word_table(n=20, readers=1, seed=1)).items("sentence")
    cached, fresh = (analyse(other, models, on)["length_free_agreement"] for on in (True, False))
    assert cached.equals(fresh)


@pytest.mark.parametrize("rsm_comparison", ["tau-a", "cka"])
@pytest.mark.parametrize("most", [12, 3000], ids=["sampled", "whole"])
def test_models_taken_one_at_a_time_give_the_same_tables(corpus, monkeypatch, most, rsm_comparison):
    monkeypatch.setattr(second_order, "MOST_ITEMS", most)
    monkeypatch.setattr(memory, "_SHELF_BYTES", 3000)
    shared = {"handed": [], "alive": []}
    models = [
        Model("A", vectors(20), baselines=("untrained",), **shared),
        Model("B", vectors(20, seed=1), "euclidean", **shared),
        Model("C", vectors(20, 1, seed=2), "precomputed", **shared),
        Model("D", vectors(20, 2, seed=3), baselines=("untrained",), **shared),
    ]
    options = {"baselines": "untrained", "baseline_seeds": 2, "rsm_comparison": rsm_comparison}
    found = analyse(corpus.items("sentence"), models, pairs="within", **options)
    assert shared["alive"] == [0, 0, 0, 0]
    together = analyse(corpus.items("sentence"), models, **options)
    assert shared["alive"][-1] > 0
    assert found.pop("pairs")["pair"].str.fullmatch(r"(.)\d-\1\d").tolist() == [True] * 7
    assert found["baseline_agreement"].shape == (40, 3 + 4)
    keys = ["kind", "seed", "predictor"]
    own, every = (one.pop("reference_folds").groupby(keys) for one in (found, together))
    for key, folds in own:
        assert (folds.to_numpy() == every.get_group(key).to_numpy()).all()
    for name, table in found.items():
        pd.testing.assert_frame_equal(table, together[name][table.columns], check_exact=True)


def test_matched_pairs_show_a_perturbed_layer(corpus):
    stack = vectors(20, 4)
    other = stack[1::2].copy()
    other[0] += np.random.default_rng(1).normal(size=other[0].shape)
    found = analyse(
        corpus.items("sentence"), [Model("A", stack), Model("B", other)], pairs="matched"
    )
    assert (found["agreement"].iloc[:, 1:].mean() == 1).to_dict() == {"A2-B1": False, "A4-B2": True}


def test_items_need_no_text():
    stack = np.random.default_rng(0).normal(size=(2, 20, 5))
    images = Items(unit="image", table=pd.DataFrame({"image_id": [f"i{k}" for k in range(20)]}))

    found = analyse(images, [Model("A", stack)])

    expected = horsa.agreement({"A1": stack[0], "A2": stack[1]})["A1-A2"]
    assert found["agreement"].to_dict("list") == {
        "image_id": list(images.ids),
        "A1-A2": list(expected),
    }


def sweep(models, depth=12):
    rows = [(f"m{k}", 768, "correlation") for k in range(models) for _ in range(depth)]
    return pd.DataFrame(rows, columns=["model", "width", "distance"])


def test_the_memory_estimate_knows_of_one_model_at_a_time(monkeypatch):
    monkeypatch.setattr(budget, "available_memory", lambda: 7 * 10**9)
    given = (10_000, sweep(12), 12 * 11, 144 * 768, Settings.of({"cache": False}))
    budget.check_budget(*given, by_model=True)
    with pytest.raises(horsa.InputError, match="--pairs within"):
        budget.check_budget(*given)


@pytest.mark.parametrize(
    ("n", "sample", "count"), [(60_000, None, 1), (60_000, 500, 0), (5000, None, 0)]
)
def test_long_agreement_is_announced(monkeypatch, n, sample, count):
    monkeypatch.setattr(budget, "available_memory", lambda: 10**11)
    settings = Settings.of({"unit": "word", "sample": sample, "threads": 2, "cache": False})
    with collect_notices() as notices:
        budget.check_budget(n, sweep(1), 66, 0, settings)
    assert len(notices) == count
    assert all("60,000 words will take" in one and "--sample" in one for one in notices)


def test_covariates_of_words_are_joined_by_word_id(corpus):
    words = corpus.items("word").table
    given = words[["word_id", "sentence_id", "position", "word"]].assign(
        cloze=np.arange(len(words))
    )
    with pytest.warns(horsa.HorsaWarning, match="no row for 's0:1'"):
        found = read_covariates(given[:0:-1], words, reserved="out", unit="word")
    assert list(found) == ["cloze"]
    assert_array_equal(found["cloze"], [np.nan, *range(1, len(words))])
    with pytest.raises(horsa.InputError, match=r"word 's0:1' is 'zebra'"):
        read_covariates(given.assign(word="zebra"), words, reserved="out", unit="word")


@pytest.mark.slow
def test_length_explains_little_of_minilm_on_zuco_once_it_is_taken_out(shared):
    models = {"M": "sentence-transformers/all-MiniLM-L6-v2"}
    shares = {}
    for normalize in ("none", "length"):
        options = {"normalize": normalize, "features": "none", "resamples": 0}
        result = horsa.run(shared / "data/zuco1-sr", models, **options)
        by_predictor = result.correlations.groupby("predictor")["r2_length"].first()
        shares[normalize] = by_predictor[result.pairs["pair"]].median()
    assert shares["length"] <= 0.06 < 0.4 < shares["none"]
