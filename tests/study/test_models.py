"""`Model`, `Encoder` and `encode`, and what a result records of each model."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from horsa.corpus.loading import read_corpus
from horsa.encoders.checked import ModelProvenance
from horsa.encoders.options import Model
from horsa.encoders.plugged import Encoder
from horsa.errors import InputError
from horsa.options import FROM_PYTHON
from horsa.runtime.work import Work
from horsa.settings import Settings
from horsa.study.encoding import encode
from horsa.study.models import StudyModels, describe_models
from horsa.study.study_file import Study, resolve_study
from tests.encoders.support import TEXTS, means_by_definition, save_model, vectors

TABLE = pd.DataFrame(
    {"sentence_id": list("abcdefgh"), "text": TEXTS, "total_fixation": range(200, 208)}
)
LAYERS = np.random.default_rng(0).normal(size=(4, len(TEXTS), 3))


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("gpt"), "gpt2")


def checked(models, **settings):
    corpus = read_corpus(TABLE)
    return StudyModels(models, corpus, corpus.items(), Settings.of(settings)).open_all()


class Letters(Encoder):
    label, citation, distance, contextual = "letter counts", "Morse (1838)", "euclidean", True

    def __init__(self, letters="et"):
        self.settings = {"letters": letters}

    def encode(self, items):
        return [[text.find(one) for one in self.settings["letters"]] for text in items.texts]


def test_encode_gives_each_layer_by_name_with_the_ids(gpt):
    found = encode(TABLE, gpt, label="step1000", layers="step1000.2-3")

    assert list(found) == ["step1000.2", "step1000.3"]
    assert (found.ids.name, found.ids.tolist()) == ("sentence_id", list("abcdefgh"))
    np.testing.assert_allclose(list(found.values()), means_by_definition(gpt)[2:], atol=2e-5)
    assert encode(TABLE, gpt, unit="word").ids[:3].tolist() == ["a:1", "b:1", "b:2"]
    assert list(encode(TABLE, "tfidf")) == ["tfidf"]
    with pytest.raises(InputError, match="no setting 'permutations'"):
        encode(TABLE, gpt, permutations=9)


def test_a_models_own_settings_replace_the_studys_for_it_alone(gpt):
    own = Model(gpt, pooling="last", layers=[0, 3], distance="cosine")

    one, other = checked({"A": own, "B": gpt}, layers="1", distance="euclidean")

    assert (one.names, one.distance) == (("A0", "A3"), "cosine")
    assert (other.names, other.distance) == (("B1",), "euclidean")
    np.testing.assert_array_equal(one.encode(Work())["A3"].data, vectors(gpt, pooling="last")[2])


@pytest.mark.parametrize(
    ("own", "settings", "message"),
    [
        ({"pooling": "max"}, {}, "pooling cannot be 'max'"),
        ({"distance": "far"}, {}, "distance cannot be 'far'"),
        ({"layers": "A1"}, {}, "without a label"),
        ({"layers": 9}, {}, "A has no layer 9"),
        ({"layers": 1}, {"layers": "A2"}, "layers in one place"),
        ({"distance": "cosine"}, {"distances": {"A": "euclidean"}}, "distance in one place"),
        ({"tokenizer": object()}, {}, "no loaded transformers model"),
    ],
)
def test_bad_own_settings_are_refused(own, settings, message):
    with pytest.raises(InputError, match=message):
        checked({"A": Model(LAYERS, **own)}, **settings)


@pytest.mark.parametrize(
    "models",
    [
        {"B": LAYERS, "B1": LAYERS[0]},
        {"a1": LAYERS, "a1.": LAYERS},
        {"a1": LAYERS, "a1.2": "tfidf"},
    ],
)
def test_layers_of_one_name_are_refused(models):
    with pytest.raises(InputError, match="would both have a layer named"):
        checked(models)


def test_layers_address_labels_that_end_in_a_digit():
    models = checked(dict.fromkeys(["s", "s1", "s10"], LAYERS), layers="s1,s1.2,s10.3-4")

    assert [model.names for model in models] == [("s1",), ("s1.2",), ("s10.3", "s10.4")]


@pytest.mark.parametrize("architecture", ["gpt2", "roberta", "t5"])
def test_a_loaded_model_is_read_as_its_folder_is_and_left_as_it_was(tmp_path, architecture):
    folder = save_model(tmp_path, architecture)
    name = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    network = getattr(transformers, name).from_pretrained(folder).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.enable_truncation(4)
    weights, config = copy.deepcopy(network.state_dict()), network.config.to_dict()

    found = encode(TABLE, Model(network, tokenizer=tokenizer))
    encode(TABLE, (network, tokenizer), dtype="bfloat16")

    np.testing.assert_allclose(list(found.values()), vectors(folder), atol=1e-5)
    torch.testing.assert_close(network.state_dict(), weights, rtol=0, atol=0)
    assert all(module.training for module in network.modules())
    assert all(weight.requires_grad for weight in network.parameters())
    assert network.config.to_dict() == config
    assert tokenizer.backend_tokenizer.truncation["max_length"] == 4
    with pytest.raises(InputError, match="needs its tokenizer"):
        encode(TABLE, network)


def test_a_loaded_model_is_never_served_stale_vectors(gpt):
    network = transformers.AutoModel.from_pretrained(gpt).requires_grad_(False)
    model = Model(network, tokenizer=transformers.AutoTokenizer.from_pretrained(gpt))
    before = encode(TABLE, model)["M3"]

    network.ln_f.bias += 1
    np.testing.assert_allclose(encode(TABLE, model)["M3"], before + 1, atol=1e-5)
    network.ln_f.register_forward_hook(lambda module, arguments, output: 2 * output)
    np.testing.assert_allclose(encode(TABLE, model)["M3"], 2 * (before + 1), atol=1e-5)


def test_an_encoder_is_an_object_or_an_entry_point(tmp_path, monkeypatch):
    (info := tmp_path / "letters-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: letters\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[horsa.encoders]\nletters = {__name__}:Letters\nwrong = math:pi\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    for spec, letters in ((Letters("ao"), "ao"), ("letters", "et"), ("letters:hs", "hs")):
        (model,) = checked({"L": spec})
        (layer,) = model.encode(Work()).values()
        assert layer.data.tolist() == [[text.find(one) for one in letters] for text in TEXTS]
        assert (layer.distance, model.provenance["citation"]) == ("euclidean", "Morse (1838)")
        assert model.provenance["encoder_settings"] == {"letters": letters}
    assert (model.baseline("shuffled", 0).encode(Work())["L"].data != layer.data).any()
    assert checked({"L": "letters"}, distance="cosine")[0].distance == "cosine"
    with pytest.raises(InputError, match=r"is no horsa\.Encoder"):
        checked({"L": "wrong"})


def test_every_model_is_described(gpt):
    specs = {"G": Model(gpt, layers="1-2"), "R": "reading:total_fixation", "X": LAYERS}

    described = describe_models(checked(specs), specs)

    g, r, x = (ModelProvenance(**one) for one in described.values())
    assert (g.pinned, g.settings, g.context) == (gpt, {"layers": ["1-2"]}, "none")
    assert (g.baselines, g.circular, g.layers) == (["untrained", "shuffled"], False, [1, 2])
    assert (r.pinned, r.circular, r.context, r.baselines) == (specs["R"], True, None, [])
    assert (x.given, x.pinned, x.settings, x.distance) == (
        FROM_PYTHON,
        FROM_PYTHON,
        {},
        "correlation",
    )


def study(tmp_path, table):
    (path := tmp_path / "study.toml").write_text(f'corpus = "demo"\n[models.A]\n{table}')
    return resolve_study(Study(path, {}, {}, None))


def test_a_study_file_gives_a_model_as_a_table(tmp_path):
    np.save(tmp_path / "a.npy", LAYERS)

    model = study(tmp_path, 'spec = "a.npy"\nlayers = [2, 3]\ndistance = "cosine"').models["A"]

    assert model.spec == str(tmp_path / "a.npy")
    assert model.settings == {"layers": ("2", "3"), "distance": "cosine"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('pooling = "last"', "needs spec"),
        ('spec = "x"\ntrust_remote_code = true', "has 'trust_remote_code'"),
        ('spec = "x"\npooling = 3', r"study.toml: \[models.A\]: The setting pooling"),
        ('spec = "x"\ndistance = [1]', "distance cannot be"),
        (f'spec = "{FROM_PYTHON}"', "A was a Python object"),
    ],
)
def test_a_bad_table_of_a_model_is_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        study(tmp_path, table)
