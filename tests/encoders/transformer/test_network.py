import json
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from horsa.errors import InputError
from tests.encoders.support import make_tokenizer, opened, save_model, vectors


@pytest.fixture
def folder(bert, tmp_path):
    return shutil.copytree(bert, tmp_path / "model")


def change_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))


def drop_weights(folder, part):
    path = folder / "model.safetensors"
    save_file({name: w.clone() for name, w in load_file(path).items() if part not in name}, path)


@pytest.mark.parametrize("part", ["layer.2.output.dense.bias", "LayerNorm", "position_embeddings"])
def test_missing_weights_are_never_random(folder, part):
    drop_weights(folder, part)

    with pytest.raises(InputError, match=f"lacks weights.*{part}"):
        vectors(folder)


def test_a_missing_weight_that_no_layer_uses_does_no_harm(bert, folder):
    drop_weights(folder, "pooler")

    np.testing.assert_array_equal(vectors(folder), vectors(bert))


@pytest.mark.parametrize("setting", [{"num_hidden_layers": 4}, {"intermediate_size": 32}])
def test_a_configuration_of_other_weights_is_refused(folder, setting):
    change_config(folder, **setting)

    with pytest.raises(InputError, match="lacks weights"):
        vectors(folder)


def test_weights_saved_in_half_precision_run_in_float32(folder, tmp_path):
    model = transformers.AutoModel.from_pretrained(folder).bfloat16()
    same = shutil.copytree(folder, tmp_path / "same")
    model.save_pretrained(folder)
    model.float().save_pretrained(same)

    np.testing.assert_allclose(vectors(folder), vectors(same), atol=1e-6)


def test_a_pickle_is_loaded_only_on_request(bert, folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()

    with pytest.raises(InputError, match="--allow-pickle"):
        opened(folder)
    np.testing.assert_allclose(vectors(folder, allow_pickle=True), vectors(bert), atol=1e-6)


def test_a_models_own_code_is_run_only_on_request(bert, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "m"))
    monkeypatch.setattr("sys.path", list(sys.path))
    mark = tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(mark)!r}, 'w').close()\n"
        "class Config(transformers.BertConfig):\n    model_type = 'own'\n"
        "class Model(transformers.BertModel):\n    config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    change_config(folder, model_type="own", auto_map=classes)

    with pytest.raises(InputError, match="--trust-remote-code"):
        opened(folder)
    assert not mark.exists()
    np.testing.assert_allclose(vectors(folder, trust_remote_code=True), vectors(bert), atol=1e-6)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("config.json", "is not a model"),
        ("*.safetensors", "no PyTorch weights"),
        ("tok*", "no tokenizer"),
    ],
)
def test_an_incomplete_folder_is_refused_at_once(folder, pattern, message):
    for path in folder.glob(pattern):
        path.unlink()

    with pytest.raises(InputError, match=message):
        opened(folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_file_is_a_clear_error(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])

    with pytest.raises(InputError, match=r"Cannot use .* as a text model"):
        vectors(folder)


def test_a_tokenizer_of_another_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="only 50 tokens"):
        opened(save_model(tmp_path, vocab_size=50, tokenizer=make_tokenizer("bytes")))


def test_a_model_of_images_is_refused(folder):
    transformers.ViTConfig(num_hidden_layers=1).save_pretrained(folder)

    with pytest.raises(InputError, match="not a text model: it reads pixel_values"):
        opened(folder)


def test_loading_prints_nothing_and_leaves_the_settings_of_transformers(folder, capfd):
    drop_weights(folder, "pooler")
    logging = transformers.logging
    before = logging.get_verbosity(), logging.is_progress_bar_enabled()

    vectors(folder)

    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before
