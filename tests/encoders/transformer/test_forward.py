import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from transformers.models.bert.modeling_bert import BertLayer

from horsa.corpus.loading import read_corpus
from horsa.encoders.windows import shuffled
from horsa.errors import InputError
from horsa.rsa.api import agreement
from tests.encoders.support import (
    ARCHITECTURES,
    MINILM,
    TEXTS,
    arrays,
    corpus_of,
    make_tokenizer,
    means_by_definition,
    opened,
    save_model,
    states_by_definition,
    vectors,
)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_layers_are_the_hidden_states_of_each_sentence_alone(tmp_path, architecture):
    folder = save_model(tmp_path, architecture)

    found = vectors(folder, layers="0-3")

    np.testing.assert_allclose(found, means_by_definition(folder), atol=2e-5)
    # Stopping early must not put the model's final norm on a lower layer.
    np.testing.assert_array_equal(vectors(folder, layers="0,2"), found[[0, 2]])


def test_layers_may_differ_in_width(tmp_path):
    source = opened(save_model(tmp_path, "opt", word_embed_proj_dim=8))

    found = arrays(source, cache=False)

    assert source.widths == tuple(layer.shape[1] for layer in found) == (16, 16, 8)


@pytest.mark.slow
def test_a_model_from_the_hub_is_recorded_by_its_commit():
    source = opened(MINILM)
    commit = source.provenance["revision"]

    found = np.array(arrays(source, cache=False))

    np.testing.assert_allclose(found, means_by_definition(MINILM)[1:], atol=2e-5)
    assert source.names == ("M1", "M2", "M3", "M4", "M5", "M6")
    assert (source.depth, source.widths) == (6, (384,) * 6)
    assert len(commit) == 40
    assert opened(f"{MINILM}@{commit}").provenance == source.provenance


@pytest.mark.parametrize("architecture", ["roberta", "gpt2", "convbert"])
def test_a_vector_does_not_depend_on_its_batch(tmp_path, architecture):
    tokenizer = make_tokenizer(ARCHITECTURES[architecture][1], padding_side="left")
    tokenizer.backend_tokenizer.enable_padding(direction="left", length=40)
    tokenizer.backend_tokenizer.enable_truncation(5)
    folder = save_model(tmp_path, architecture, tokenizer=tokenizer)

    together = vectors(folder, corpus_of(["Hi.", TEXTS[5], "a I."]))

    np.testing.assert_allclose(together[:, :1], vectors(folder, corpus_of(["Hi."])), atol=1e-5)
    np.testing.assert_allclose(
        together[:, 1:2], means_by_definition(folder, TEXTS[5:6])[1:], atol=2e-5
    )


def test_copies_of_a_token_sequence_are_bit_equal(bert):
    found = vectors(bert, corpus_of(["Yes.", *TEXTS, "yes."]))

    np.testing.assert_array_equal(found[:, 0], found[:, -1])
    np.testing.assert_array_equal(found[:, 2], found[:, 8])


def test_the_order_of_the_corpus_changes_no_bit(bert):
    np.testing.assert_array_equal(vectors(bert, corpus_of(TEXTS[::-1])), vectors(bert)[:, ::-1])


def test_the_other_poolings_equal_their_definitions(bert):
    text = "I don't read e-mail, said Janus"
    ((states, encoded),) = states_by_definition(bert, [text])
    words = np.array([text[:start].count(" ") for start, _ in encoded["offset_mapping"][1:-1]])
    word_means = [states[:, 1:-1][:, words == word].mean(axis=1) for word in range(6)]
    expected = {
        "word-mean": np.mean(word_means, axis=0),
        "first": states[:, 1],
        "last": states[:, -2],
        "cls": states[:, 0],
    }

    for pooling, pooled in expected.items():
        found = vectors(bert, corpus_of([text]), pooling=pooling)
        np.testing.assert_allclose(found[:, 0], pooled[1:], atol=1e-5, err_msg=pooling)


def test_cls_pooling_needs_that_token(gpt):
    with pytest.raises(InputError, match=r"no \[CLS\] token"):
        opened(gpt, pooling="cls")


def test_layers_above_the_highest_chosen_are_not_run(bert, monkeypatch):
    source, run, forward = opened(bert, corpus_of(TEXTS[5:6]), layers="1"), [], BertLayer.forward

    def counted(self, states, *args, **kwargs):
        run.append(states.shape[1])
        return forward(self, states, *args, **kwargs)

    monkeypatch.setattr(BertLayer, "forward", counted)
    arrays(source, cache=False)

    assert sum(length >= 60 for length in run) == 1


def test_layer_13_of_12_gives_the_range(tmp_path):
    with pytest.raises(InputError, match="M has no layer 13: its layers are 0 to 12"):
        opened(save_model(tmp_path, num_hidden_layers=12), layers="13")


def test_bfloat16_is_close_and_recorded(bert):
    source = opened(bert, dtype="bfloat16")

    found = np.array(arrays(source, cache=False))

    assert (found.dtype, source.provenance["dtype"]) == (np.float32, "bfloat16")
    assert 1e-4 < np.abs(found - vectors(bert)).max() < 0.1


def test_the_untrained_baseline_is_seeded_and_ignores_the_weights(bert, tmp_path):
    def untrained(folder, seed):
        return np.array(arrays(opened(folder).baseline("untrained", seed), cache=False))

    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    other_weights = save_model(tmp_path, seed=1, tokenizer=tokenizer)
    state = torch.get_rng_state()

    first = untrained(bert, 0)

    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(first, untrained(other_weights, 0))
    assert np.abs(first - untrained(bert, 1)).max() > 0.1
    assert np.abs(first - vectors(bert)).max() > 0.1


def test_the_shuffled_baseline_is_the_same_model_on_shuffled_words(bert):
    source = opened(bert, layers="2-3", distance="cosine")
    baseline = source.baseline("shuffled", 3)
    texts = shuffled(corpus_of().items(), 3).texts

    found = arrays(baseline, cache=False)

    np.testing.assert_allclose(found, means_by_definition(bert, texts)[2:], atol=2e-5)
    assert (baseline.names, baseline.distance) == (source.names, "cosine")
    assert (baseline.provenance["baseline"], baseline.provenance["seed"]) == ("shuffled", 3)


def test_zuco_matches_the_reference(shared):
    reference = pd.read_csv(shared / "reference" / "zuco-minilm-agreement.csv")
    source = opened(MINILM, read_corpus(shared / "data" / "zuco1-sr"))

    found = agreement(dict(zip(source.names, arrays(source, cache=False), strict=True)))

    np.testing.assert_allclose(found, reference[found.columns], rtol=0, atol=1e-3)


SHORT = TEXTS[:3]

#: Each architecture's list of blocks, and settings of its own.
RECURRENT = {
    "mamba": ("layers", {"state_size": 4}),
    "falcon_mamba": ("layers", {"state_size": 4}),
    "mamba2": (
        "layers",
        {"state_size": 4, "num_heads": 4, "head_dim": 8, "n_groups": 1, "chunk_size": 8},
    ),
    "rwkv": ("blocks", {"rescale_every": 0}),
}


def save(folder, architecture, depth, **settings):
    sizes = {"hidden_size": 16, "num_hidden_layers": depth, "vocab_size": 300}
    own = RECURRENT[architecture][1]
    config = transformers.AutoConfig.for_model(architecture, **sizes, **own | settings)
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    for weight in model.parameters():
        weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    make_tokenizer("bytes").save_pretrained(folder)
    return model


def means_by_hooks(model, folder, blocks):
    tokenizer, states, means = transformers.AutoTokenizer.from_pretrained(folder), [], []
    for module in (model.get_input_embeddings(), *getattr(model, blocks)[:-1]):
        module.register_forward_hook(
            lambda _, args, out: states.append(out[0] if isinstance(out, tuple) else out)
        )
    for text in SHORT:
        states.clear()
        ids = torch.tensor([[tokenizer.eos_token_id, *tokenizer.encode(text)]])
        last = model(ids).last_hidden_state
        means.append(torch.cat([*states, last])[:, 1:].mean(dim=1).numpy())
    return np.stack(means, axis=1)


@pytest.mark.parametrize(
    ("architecture", "depth"), [*((name, 3) for name in RECURRENT), ("mamba", 1)]
)
def test_recurrent_models_have_their_embeddings_and_each_block_once(tmp_path, architecture, depth):
    model = save(tmp_path, architecture, depth)
    expected = means_by_hooks(model, tmp_path, RECURRENT[architecture][0])

    for top in range(depth + 1):
        found = vectors(str(tmp_path), corpus_of(SHORT), layers=f"0-{top}")
        np.testing.assert_allclose(found, expected[: top + 1], atol=1e-4)


def test_rwkvs_halving_between_blocks_changes_only_a_layers_scale(tmp_path):
    expected = means_by_hooks(save(tmp_path, "rwkv", 4, rescale_every=2), tmp_path, "blocks")
    expected[2] /= 2

    found = vectors(str(tmp_path), corpus_of(SHORT), layers="0-4")

    np.testing.assert_allclose(found, expected, atol=1e-4)
