import copy

import pytest
import torch
import transformers

from horsa.encoders.transformer import products

CONFIGS = {
    "bert": transformers.BertConfig(
        vocab_size=300, hidden_size=256, num_hidden_layers=1, num_attention_heads=4
    ),
    "gpt2": transformers.GPT2Config(vocab_size=300, n_embd=256, n_layer=1, n_head=4),
}


@pytest.mark.parametrize("kind", CONFIGS)
@pytest.mark.parametrize("units", ["AVX512", "AVX2"])
def test_the_states_are_pytorchs_own_within_rounding(kind, units, monkeypatch):
    monkeypatch.setattr(products, "get_cpu_capability", lambda: units)
    torch.manual_seed(0)
    plain, ids = (
        transformers.AutoModel.from_config(CONFIGS[kind]).eval(),
        torch.randint(300, (3, 9)),
    )
    for name, weight in plain.named_parameters():
        if name.endswith("bias"):  # they start at 0, which would hide a lost one
            torch.nn.init.normal_(weight)
    changed = copy.deepcopy(plain)
    context = products.fast_products(changed)

    with torch.inference_mode():
        expected = plain(ids)[0]
        with torch.profiler.profile(acc_events=True) as profile, context:
            found = changed(ids)[0]

    torch.testing.assert_close(found, expected, rtol=0, atol=2e-5)
    is_used = any("mkldnn_linear" in event.name for event in profile.events())
    assert is_used == (units == "AVX512" and torch.backends.mkldnn.is_available())
