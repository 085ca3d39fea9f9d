"""What is done for a GPU and for large models, tried on the CPU."""

import numpy as np
import pytest
import torch
import transformers
from transformers.activations import NewGELUActivation

import horsa
from horsa.encoders import devices, sites
from horsa.encoders.checking import Checking
from horsa.encoders.options import EncodingOptions
from horsa.encoders.transformer import gelu, loading
from horsa.encoders.transformer.padding import can_pad
from horsa.encoders.transformer.surprisal import open_surprisal
from horsa.errors import InputError
from horsa.runtime.work import Work
from horsa.study import budget
from tests.encoders.support import (
    ARCHITECTURES,
    TEXTS,
    arrays,
    corpus_of,
    never,
    opened,
    passages_of,
    save_model,
    vectors,
)
from tests.studies import QUICK, word_table


@pytest.fixture
def pad(monkeypatch):
    """A function that batches as on a GPU from then on, and returns whether each pass is padded."""

    def start():
        padded, run = [], devices.Shrinking._run

        def watched(self, inputs, rows):
            padded.append(len({int((one >= 0).sum()) for one in inputs[0][rows]}) > 1)
            return run(self, inputs, rows)

        monkeypatch.setitem(sites.BATCHING, "cpu", sites.BATCHING["cuda"])
        monkeypatch.setattr(devices.Shrinking, "_run", watched)
        return padded

    return start


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_padding_changes_no_vector_and_is_not_used_where_it_leaks(tmp_path, pad, architecture):
    folder = save_model(tmp_path, architecture)
    expected, padded = vectors(folder, layers="0-3"), pad()

    found = vectors(folder, layers="0-3")

    np.testing.assert_allclose(found, expected, atol=2e-5)
    assert any(padded) == (architecture != "convbert")


def test_elmo_and_surprisal_are_padded_too(elmo, gpt, pad):
    corpus = passages_of([TEXTS[:2], TEXTS[2:4], TEXTS[4:5], TEXTS[6:]])

    def outputs():
        yield vectors(elmo, corpus, unit="word")
        yield open_surprisal(gpt, corpus.items("word"), EncodingOptions()).bits(Work(cache=False))

    expected, padded = list(outputs()), pad()

    for found, exact in zip(outputs(), expected, strict=True):
        np.testing.assert_allclose(found, exact, atol=2e-5)
        assert any(padded)
        padded.clear()


def test_a_network_that_feels_only_the_paddings_length_is_not_padded(pad):
    def states(arguments, scale):
        ids = arguments["input_ids"]
        return [ids[..., None] * (1 + scale * ids.shape[1])]

    site = sites.Site("cpu", "")
    pad()

    assert can_pad(lambda arguments: states(arguments, 0.0), "float32", site, None)
    assert not can_pad(lambda arguments: states(arguments, 1e-4), "float32", site, None)


def workers(*found, libraries=None):
    return Work(ask=lambda _: [(own, libraries or sites.libraries()) for own in found])


def test_the_workers_settle_the_device():
    gpu, cpu = ["cuda", "cuda:0", "cpu"], ["cpu"]

    Checking(here=False).check_device("cuda:63")

    assert sites.settle_site("auto", workers(gpu, gpu)).device == "cuda"
    assert sites.settle_site("auto", workers(gpu, cpu)).device == "cpu"
    with pytest.raises(InputError, match="finds only cpu"):
        sites.settle_site("cuda", workers(gpu, cpu))
    with pytest.raises(InputError, match="cuda:63"):
        Checking().check_device("cuda:63")
    with pytest.raises(InputError, match="different libraries"):
        sites.settle_site("auto", Work(ask=lambda _: [(cpu, "torch 1"), (cpu, "torch 2")]))
    with pytest.raises(InputError, match="different libraries"):
        sites.enter_site(sites.Site("cpu", "torch 1"))


@pytest.mark.usefixtures("empty_cache")
def test_one_devices_vectors_never_stand_in_for_anothers(bert):
    gpu = workers(["cuda", "cpu"]).ask
    arrays(opened(bert, device="cpu"))

    def on_gpu(job, pieces):
        assert job.site.device == "cuda"
        for number, (ids, *_) in pieces.items():
            yield number, {str(layer): np.ones((len(ids), 16), "f") for layer in job.layers}

    grown = opened(bert, corpus_of([*TEXTS, "One more."]))
    assert (np.array(arrays(grown, ask=gpu, runner=on_gpu)) == 1).all()
    assert (np.array(arrays(opened(bert), ask=gpu, runner=never)) == 1).all()
    np.testing.assert_array_equal(
        arrays(opened(bert, device="cpu"), runner=never), vectors(bert, device="cpu")
    )


def test_the_untrained_baseline_is_never_built_in_a_wider_precision(bert, monkeypatch):
    baseline, built = opened(bert, dtype="bfloat16").baseline("untrained", 0), set()
    monkeypatch.setattr(
        loading, "cast", lambda model, _: built.update(w.dtype for w in model.parameters())
    )

    assert np.isfinite(arrays(baseline, cache=False)).all()
    assert built == {torch.bfloat16}


def test_the_weights_count_in_the_memory_estimate(bert, monkeypatch):
    n_weights = transformers.AutoModel.from_pretrained(bert).num_parameters()
    assert opened(bert).weight_bytes == 4 * n_weights
    assert opened(bert, dtype="bfloat16").weight_bytes == 2 * n_weights

    monkeypatch.setattr(budget, "available_memory", lambda: 4 * n_weights)
    with pytest.raises(InputError, match="for its weights"):
        horsa.run(word_table(), {"B": bert}, **QUICK)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_quicker_gelu_is_the_original_within_rounding(dtype):
    values = 3 * torch.randn(3, 777, 129, generator=torch.Generator().manual_seed(0)).to(dtype)
    values[0, 0, :7] = torch.tensor([0, 1e-30, -1e-30, 40, -40, 1e12, -1e12])
    exact, rounding = NewGELUActivation()(values.double()), torch.finfo(dtype).eps

    torch.testing.assert_close(gelu.gelu(values).double(), exact, rtol=2 * rounding, atol=rounding)
