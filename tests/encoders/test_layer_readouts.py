"""Entropy, the lens, divergence and attention, against plain implementations."""

import numpy as np
import pytest
import torch
import transformers
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from horsa.encoders import readouts
from horsa.encoders.options import WORD_READOUTS
from horsa.encoders.transformer import forward
from horsa.errors import InputError
from horsa.runtime.work import Work
from tests.encoders import support
from tests.encoders.support import TEXTS, asked, corpus_of, passages_of, save_model

TEXT = TEXTS[3]
_WIDE = {"intermediate_size": 24, "bos_token_id": 0, "pad_token_id": 1}
_SHARED_KEYS = _WIDE | {"num_key_value_heads": 1, "head_dim": 8}


def through(*path):
    def top(network, states):
        for name in path:
            states = network.get_submodule(name)(states)
        return states

    return top


usual = through("model.norm", "lm_head")

#: Each family's settings, and its way from a block's output to logits.
FAMILIES = {
    "gpt2": ({"bos_token_id": 0}, through("transformer.ln_f", "lm_head")),
    "llama": (_SHARED_KEYS, usual),
    "mistral": (_SHARED_KEYS | {"sliding_window": 4}, usual),
    "gemma2": (
        _SHARED_KEYS | {"final_logit_softcapping": 2.0, "attn_logit_softcapping": None},
        lambda network, states: 2 * torch.tanh(usual(network, states) / 2),
    ),
    "granite": (
        _WIDE | {"logits_scaling": 4.0},
        lambda network, states: usual(network, states) / 4,
    ),
    "cohere": (_WIDE | {"logit_scale": 0.5}, lambda network, states: usual(network, states) / 2),
    "mixtral": (_SHARED_KEYS | {"num_local_experts": 4}, usual),
    "gpt_neox": (
        _WIDE,
        lambda n, states: n.get_output_embeddings()(n.gpt_neox.final_layer_norm(states)),
    ),
    "bloom": ({"bos_token_id": 0}, through("transformer.ln_f", "lm_head")),
    "opt": (
        {"ffn_dim": 24, "word_embed_proj_dim": 8, "do_layer_norm_before": False, "bos_token_id": 0},
        through("model.decoder.project_out", "lm_head"),
    ),
    "mamba": ({"state_size": 4, "bos_token_id": 0}, through("backbone.norm_f", "lm_head")),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(family):
        with pytest.MonkeyPatch.context() as patch:
            own = "AutoModelForCausalLM", "bytes", FAMILIES[family][0]
            patch.setitem(support.ARCHITECTURES, family, own)
            return save_model(tmp_path_factory.mktemp(family), family)

    return save


def by_definition(folder, family):
    encoded = transformers.AutoTokenizer.from_pretrained(folder)(TEXT, return_offsets_mapping=True)
    words = np.array([TEXT[:end].count(" ") for _, end in encoded["offset_mapping"]])
    first, ids = np.diff(words, prepend=-1) > 0, torch.tensor([0, *encoded["input_ids"]])
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    blocks = next(
        m for m in network.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == 3
    )
    states = []
    for block in blocks:
        block.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0][0]))
    with torch.no_grad():
        out = network.eval()(ids[None], **{"output_attentions": True} if family != "mamba" else {})
        logits = [*(FAMILIES[family][1](network, one) for one in states), out.logits[0]]
    p = np.array([one[:-1].double().softmax(dim=1) for one in logits])
    found = {"entropy": entropy(p[-1], base=2, axis=1)[first]}
    for layer, own in enumerate(p):
        found[f"lens{layer}"] = np.bincount(words, -np.log2(own[np.arange(len(words)), ids[1:]]))
        found[f"divergence{layer}"] = jensenshannon(own, p[-1], 2, axis=1)[first] ** 2
    if family != "mamba":
        weights = out.attentions[-1][0].double().numpy()
        later = [entropy(weights[:, k, :k], axis=1).sum() / np.log(k) for k in range(2, len(ids))]
        found["attention"] = np.bincount(words, [0, *later])
    return found | {"surprisal": found["lens3"]}


def all_of(folder, items, names=WORD_READOUTS, **options):
    found = {}
    for name in names:
        found |= asked(folder, items, name, **options).compute(Work(cache=False))
    return found


@pytest.mark.parametrize(
    "family",
    [f if f in ("gpt2", "gemma2") else pytest.param(f, marks=pytest.mark.slow) for f in FAMILIES],
)
def test_readouts_equal_their_definitions(saved, family, monkeypatch):
    monkeypatch.setitem(forward.TILES, "cpu", (3, 70))
    monkeypatch.setattr(readouts, "_WHOLE_DISTRIBUTIONS", 5)
    folder = saved(family)
    expected = by_definition(folder, family)
    names = [name for name in WORD_READOUTS if (family, name) != ("mamba", "attention")]

    found = all_of(folder, corpus_of([TEXT]).items("word"), names, word_boundary="leading")

    assert found.keys() == expected.keys()
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], atol=2e-4, err_msg=name)


def test_a_model_without_attention_is_refused_by_name_before_it_runs(saved):
    with pytest.raises(InputError, match="cannot give attention: it has no attention weights"):
        asked(saved("mamba"), corpus_of().items("word"), "attention")


def test_in_windows_the_top_lens_is_the_surprisal_and_later_text_changes_nothing(tmp_path):
    folder = save_model(tmp_path, "gpt2", max_position_embeddings=10)
    whole, start = (
        all_of(folder, passages_of([TEXTS[:count]]).items("word"), layers="1,3") for count in (5, 4)
    )

    assert [name for name in whole if "lens" in name] == ["lens1", "lens3"]
    np.testing.assert_array_equal(whole["lens3"], whole["surprisal"])
    for name, values in start.items():
        np.testing.assert_allclose(whole[name][: len(values)], values, atol=1e-4, err_msg=name)


def test_padding_changes_no_readout(gpt, monkeypatch):
    items = corpus_of().items("word", context="none")
    expected = all_of(gpt, items)
    monkeypatch.setitem(forward.BATCHING, "cpu", forward.BATCHING["cuda"])

    for name, values in all_of(gpt, items).items():
        np.testing.assert_allclose(values, expected[name], atol=1e-4, err_msg=name)


def test_the_settings_know_every_readout():
    assert tuple(name for name, one in readouts.READOUTS.items() if one.shares) == WORD_READOUTS
