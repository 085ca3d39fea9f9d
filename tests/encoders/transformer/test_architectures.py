"""Networks whose text part, states or precision need more than `AutoModel` gives."""

import numpy as np
import pytest
import torch
import transformers as hf

from horsa.errors import InputError
from tests.encoders.support import (
    TEXTS,
    asked,
    bits,
    corpus_of,
    make_tokenizer,
    opened,
    save_model,
    vectors,
)

TEXT = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 300}
TEXT |= {"num_key_value_heads": 2, "head_dim": 8, "intermediate_size": 24, "bos_token_id": 0}
IMAGES = {"model_type": "pixtral", "hidden_size": 16, "num_hidden_layers": 1, "head_dim": 8}
IMAGES |= {"num_attention_heads": 2, "intermediate_size": 8, "image_size": 16}
STREAMS = {"vocab_size_per_layer_input": 300, "hidden_size_per_layer_input": 4, "laurel_rank": 4}
STREAMS |= {"num_kv_shared_layers": 0, "activation_sparsity_pattern": [0.0] * 3}
MODERN = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 300}
MODERN |= {"intermediate_size": 24, "pad_token_id": 1}


def t5gemma(**settings):
    decoder = TEXT | {"num_hidden_layers": 2}
    return hf.T5GemmaConfig(encoder=TEXT, decoder=decoder, vocab_size=300, **settings)


#: How to build each, and the path to the part that reads text.
NETWORKS = {
    "mistral3": (
        lambda: hf.Mistral3ForConditionalGeneration(
            hf.Mistral3Config(text_config=TEXT | {"model_type": "mistral"}, vision_config=IMAGES)
        ),
        "model.language_model",
    ),
    "gemma3n": (lambda: hf.Gemma3nForCausalLM(hf.Gemma3nTextConfig(**TEXT, **STREAMS)), "model"),
    "t5gemma": (lambda: hf.T5GemmaForConditionalGeneration(t5gemma()), "model.encoder"),
    "t5gemma-encoder": (
        lambda: hf.T5GemmaEncoderModel(t5gemma(is_encoder_decoder=False)),
        "encoder",
    ),
    "modernbert": (
        lambda: hf.ModernBertModel(hf.ModernBertConfig(**MODERN)),
        "",
    ),
    "t5-encoder": (
        lambda: hf.T5EncoderModel(hf.T5Config(d_model=16, d_ff=24, num_layers=3, vocab_size=300)),
        "encoder",
    ),
}
CAUSAL = ("mistral3", "gemma3n")


def saved(name, folder):
    torch.manual_seed(0)
    network, tokenizer = NETWORKS[name][0]().eval(), make_tokenizer("bytes")
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


def bits_of(spec, **options):
    return bits(asked(spec, corpus_of().items(), **options))


@pytest.mark.parametrize("name", NETWORKS)
def test_layers_are_the_outputs_of_the_text_blocks(name, tmp_path):
    network, tokenizer = saved(name, tmp_path)
    found = [
        vectors(spec, corpus_of(TEXTS[1:4]))[:, 0] for spec in (tmp_path, (network, tokenizer))
    ]

    part, start, outputs = network.get_submodule(NETWORKS[name][1]), [0] * (name in CAUSAL), []
    for block in (part.block if name == "t5-encoder" else part.layers)[:-1]:
        block.register_forward_hook(lambda _, __, output: outputs.append(output))
    with torch.no_grad():
        outputs.append(part(torch.tensor([start + tokenizer(TEXTS[1]).input_ids]))[0])
    states = [one[0] if isinstance(one, tuple) or one.ndim == 4 else one for one in outputs]
    expected = [state[0, len(start) :].mean(dim=0).numpy() for state in states]
    np.testing.assert_allclose(found, [expected] * 2, atol=1e-4)


@pytest.mark.parametrize("name", CAUSAL)
def test_surprisal_is_that_of_the_networks_logits(name, tmp_path):
    network, tokenizer = saved(name, tmp_path)
    ids = torch.tensor([0, *tokenizer(TEXTS[0]).input_ids])
    with torch.no_grad():
        nats = torch.nn.functional.cross_entropy(network(ids[None]).logits[0, :-1], ids[1:]).item()

    assert bits_of(tmp_path)[0] == pytest.approx(nats * (len(ids) - 1) / np.log(2), abs=1e-3)


@pytest.mark.parametrize("in_memory", [False, True])
def test_bfloat16_keeps_the_digits_of_large_logits(tmp_path, in_memory):
    network = hf.AutoModelForCausalLM.from_pretrained(save_model(tmp_path / "first", "gpt2"))
    with torch.no_grad():  # as in GPT-2, one dimension moves all the logits to about −100
        network.transformer.ln_f.weight[0], network.transformer.ln_f.bias[0] = 0, -100
        network.lm_head.weight[:, 0] = 1 + 0.01 * torch.randn(300)
    tokenizer = make_tokenizer("bytes")
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path)

    model = opened((network, tokenizer) if in_memory else tmp_path, dtype="bfloat16")

    found = bits(model.ask("surprisal"))
    np.testing.assert_allclose(found, bits_of(tmp_path), atol=0.15)


@pytest.mark.parametrize("architecture", ["albert", "bart", "gemma2", "opt", "t5"])
def test_bfloat16_runs_wherever_the_last_norm_is(tmp_path, architecture):
    exact = vectors(save_model(tmp_path, architecture))

    error = vectors(tmp_path, dtype="bfloat16") - exact

    assert 0 < np.linalg.norm(error) < 0.05 * np.linalg.norm(exact)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.int8])
def test_a_loaded_quantized_model_is_refused(gpt, dtype):
    network = hf.AutoModel.from_pretrained(gpt).requires_grad_(False)
    weight = network.h[0].mlp.c_fc.weight
    weight.data = (100 * weight.data).to(dtype)

    with pytest.raises(InputError, match="M is quantized"):
        opened((network, make_tokenizer("bytes")))


def test_weights_whose_quantization_transformers_ignores_are_refused(tmp_path):
    save_model(tmp_path, "gpt2", quantization_config={"quant_method": "of our own"})

    with pytest.raises(InputError, match="is quantized"):
        vectors(tmp_path)


@pytest.mark.parametrize("boundary", ["leading", "trailing"])
def test_a_chat_model_starts_and_ends_a_text_as_its_base_model_does(tmp_path, boundary):
    def tuned(name, start, end):
        tokenizer = make_tokenizer("bytes")
        tokenizer.add_tokens(["<|im_start|>", "<|im_end|>", "<|endoftext|>"], special_tokens=True)
        tokenizer.bos_token, tokenizer.eos_token = start, end
        named = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
        return save_model(tmp_path / name, "llama", tokenizer=tokenizer, **named)

    base = tuned("base", "<|endoftext|>", "<|endoftext|>")
    chat = tuned("chat", "<|im_start|>", "<|im_end|>")

    assert opened(chat).provenance["start_token"] == "<|endoftext|>"
    np.testing.assert_array_equal(*(bits_of(one, word_boundary=boundary) for one in (chat, base)))
