import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from horsa.encoders.open import open_model
from horsa.encoders.options import (
    EncodingOptions,
    check_label,
    check_layer_labels,
    choose_layers,
    parse_model,
)
from horsa.encoders.windows import shuffled
from horsa.errors import InputError
from tests.encoders.support import TEXTS, asked, corpus_of, opened


@pytest.mark.parametrize(
    ("text", "label", "spec"),
    [
        ("B=org/bert@v1", "B", "org/bert@v1"),
        ("é=runs/lr=0.1", "é", "runs/lr=0.1"),
        ("google-bert/bert-large-uncased@abc1", "bert_large_uncased", None),
        ("gpt2", "gpt2_", None),
        ("tfidf", "tfidf", None),
        ("reading:total_fixation", "total_fixation", None),
        ("data/fmri.csv.gz", "fmri", None),
        ("brain.h5:left/ifg", "ifg", None),
        ("models/elmo/", "elmo", None),
        ("runs/lr=0.1", "lr_0_1_", None),
        ("2024", "model_2024_", None),
        (".", "model", None),
    ],
)
def test_a_label_is_given_or_derived(text, label, spec):
    assert parse_model(text) == (label, spec or text)


@pytest.mark.parametrize("label", ["", "a-b", "a b", "a,b", "=x", "1a", "B\n", 3])
def test_a_label_that_would_make_names_ambiguous_is_refused(label):
    with pytest.raises(InputError, match="cannot label a model"):
        check_label(label)


@pytest.mark.parametrize("text", ["", "B=", "B= "])
def test_a_model_must_be_named(text):
    with pytest.raises(InputError, match="names no model"):
        parse_model(text)


@pytest.mark.parametrize(
    "spec", ["vectors.npy", "./model", "/no/such/model", "a.h5:x", "~nobody/m"]
)
def test_a_missing_path_is_not_looked_for_on_the_hub(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(InputError, match="there is no such file or folder"):
        opened(spec)


@pytest.mark.parametrize(
    ("items", "depth", "expected"),
    [
        ((), 3, (1, 2, 3)),
        (("3", "1-2,2"), 4, (1, 2, 3)),
        (("1", "B3-4", "E2"), 4, (3, 4)),
        (("E2",), 3, (1, 2, 3)),
        (("12",), 1, (1,)),
    ],
)
def test_layers_are_chosen_for_all_models_or_for_one(items, depth, expected):
    assert choose_layers("B", items, depth) == expected


@pytest.mark.parametrize("item", ["", "top", "3-1", "-1", "1-", "B1-B2", "1.5", "1 2"])
def test_a_bad_choice_of_layers_is_refused(item):
    with pytest.raises(InputError, match="--layers cannot be"):
        EncodingOptions(layers=[item])


def test_layers_of_an_absent_model_are_refused():
    check_layer_labels(["1", "B2"], ["B"])
    with pytest.raises(InputError, match="names 'b', but the models are 'B'"):
        check_layer_labels(["b2"], ["B"])


def test_a_bad_device_is_refused():
    with pytest.raises(InputError, match="device cannot be 'gpu'"):
        EncodingOptions(device="gpu")


@pytest.mark.parametrize("spec", ["tfidf", "org/model", "reading:total_fixation"])
def test_vectors_cannot_be_called_precomputed(spec):
    with pytest.raises(InputError, match="gives vectors"):
        opened(spec, distance="precomputed")


def test_baselines_that_have_no_meaning_are_none():
    for source in (opened("tfidf"), opened(np.eye(len(TEXTS), 3))):
        assert source.baseline("untrained", 0) is source.baseline("shuffled", 0) is None
    with pytest.raises(InputError, match="no baseline 'random'"):
        source.baseline("random", 0)


def test_shuffling_depends_on_the_seed_and_the_sentence_alone():
    def words(texts, seed):
        items = shuffled(corpus_of(texts).items(), seed)
        return items.words_in(items.spans)

    found, original = words(TEXTS, 0), corpus_of().words

    assert list(map(sorted, found)) == list(map(sorted, original))
    assert found[5] not in (original[5], words(TEXTS, 1)[5])
    assert found[1] == found[7]
    assert words(TEXTS[::-1], 0) == found[::-1]


def test_the_entry_points_import_no_heavy_library():
    code = (
        "import sys, horsa.encoders.open, horsa.features.plan, horsa.study.surprisal;"
        "heavy = 'torch transformers sklearn nltk spacy wordfreq rsatoolbox'.split();"
        "print(*set(heavy) & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_without_text_only_a_model_that_reads_it_is_refused(gpt, elmo):
    items = corpus_of().items()
    items = replace(items, words=items.words[:0], spans=np.zeros_like(items.spans))

    for spec in (gpt, elmo, "tfidf", lambda texts: np.eye(len(texts), 3)):
        with pytest.raises(InputError, match="The model M reads text, but the items have none"):
            open_model("M", spec, items, EncodingOptions())
    with pytest.raises(InputError, match="reads text"):
        asked(gpt, items)
    with pytest.raises(InputError, match="M is a reading measure, so it needs a corpus"):
        open_model("M", "reading:total_fixation", items, EncodingOptions())
    assert open_model("M", np.eye(len(items), 3), items, EncodingOptions()).widths == (3,)


def test_only_a_networks_layers_have_a_depth(bert):
    common = {"model": "M", "distance": "correlation"}

    assert opened(bert, layers="2").descriptors == [
        {"name": "M2", "layer": 2, "depth": 3, "width": 16, **common}
    ]
    assert opened([np.eye(len(TEXTS), 3)] * 2).descriptors == [
        {"name": f"M{layer}", "layer": layer, "width": 3, **common} for layer in (1, 2)
    ]
