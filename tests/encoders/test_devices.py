"""What is done for a GPU and for large models, tried on the CPU."""

import numpy as np
import pytest
import torch
import transformers

import horsa
from horsa.encoders import devices
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.encoders.transformer import network
from horsa.encoders.transformer.forward import can_pad
from horsa.errors import InputError
from horsa.runtime.work import Work
from horsa.study import budget
from tests.encoders.support import (
    ARCHITECTURES,
    TEXTS,
    arrays,
    asked,
    bits,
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
        padded, run = [], devices.BatchRunner._run

        def watched(self, piece, rows):
            padded.append(len({int((one >= 0).sum()) for one in piece["tokens"][0][rows]}) > 1)
            return run(self, piece, rows)

        monkeypatch.setitem(devices.BATCHING, "cpu", devices.BATCHING["cuda"])
        monkeypatch.setattr(devices.BatchRunner, "_run", watched)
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
        yield bits(asked(gpt, corpus.items("word")))

    expected, padded = list(outputs()), pad()

    for found, exact in zip(outputs(), expected, strict=True):
        np.testing.assert_allclose(found, exact, atol=2e-5)
        assert any(padded)
        padded.clear()


def test_a_network_that_feels_only_the_paddings_length_is_not_padded(pad):
    def states(arguments, scale):
        ids = arguments["input_ids"]
        return [ids[..., None] * (1 + scale * ids.shape[1])]

    site = devices.Site("cpu", "")
    pad()

    assert can_pad(lambda arguments: states(arguments, 0.0), "float32", site, None)
    assert not can_pad(lambda arguments: states(arguments, 1e-4), "float32", site, None)


def workers(*found):
    libraries = devices.settle_site("cpu", Work()).libraries
    return Work(ask=lambda _: [(own, libraries) for own in found])


def test_the_workers_settle_the_device(bert):
    gpu, cpu = ["cuda", "cuda:0", "cpu"], ["cpu"]

    open_model("M", bert, corpus_of().items(), EncodingOptions(device="cuda:63"), here=False)

    assert devices.settle_site("auto", workers(gpu, gpu)).device == "cuda"
    assert devices.settle_site("auto", workers(gpu, cpu)).device == "cpu"
    with pytest.raises(InputError, match="finds only cpu"):
        devices.settle_site("cuda", workers(gpu, cpu))
    with pytest.raises(InputError, match="cuda:63"):
        opened(bert, device="cuda:63")
    with pytest.raises(InputError, match="different libraries"):
        devices.settle_site("auto", Work(ask=lambda _: [(cpu, "torch 1"), (cpu, "torch 2")]))
    with pytest.raises(InputError, match="different libraries"):
        devices.enter_site(devices.Site("cpu", "torch 1"))


@pytest.mark.usefixtures("empty_cache")
def test_one_devices_vectors_never_stand_in_for_anothers(bert):
    gpu = workers(["cuda", "cpu"]).ask
    arrays(opened(bert, device="cpu"))

    def on_gpu(job, pieces):
        assert job.site.device == "cuda"
        for number, piece in pieces.items():
            ones = np.ones((len(piece["tokens"][0]), 16), "f")
            yield number, {f"vectors/{layer}": ones for layer in job.readouts["vectors"].layers}

    grown = opened(bert, corpus_of([*TEXTS, "One more."]))
    assert (np.array(arrays(grown, ask=gpu, runner=on_gpu)) == 1).all()
    assert (np.array(arrays(opened(bert), ask=gpu, runner=never)) == 1).all()
    np.testing.assert_array_equal(
        arrays(opened(bert, device="cpu"), runner=never), vectors(bert, device="cpu")
    )


def test_the_untrained_baseline_is_never_built_in_a_wider_precision(bert, monkeypatch):
    baseline, built = opened(bert, dtype="bfloat16").baseline("untrained", 0), set()
    monkeypatch.setattr(
        network, "cast", lambda model, _: built.update(w.dtype for w in model.parameters())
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
