import math

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import processors

from horsa.errors import HorsaWarning, InputError
from horsa.runtime.work import Work
from horsa.study.readouts import Readouts
from horsa.study.surprisal import Surprisal
from tests.encoders.support import TEXTS, asked, bits, make_tokenizer, never, save_model
from tests.features.helpers import make_corpus

LEADING = {"word_boundary": "leading"}


def prepared(spec, texts=TEXTS, unit="sentence", **options):
    items = make_corpus(list(texts)).items(unit, context="none")
    return Surprisal(str(spec), True, asked(spec, items, **options), items)


def computed(surprisal, **work):
    return surprisal.column(Readouts(surprisal.items, {}, {}), Work(**{"cache": False, **work}))


def bits_by_definition(spec, texts, start=()):
    """Predict one token at a time, in float64. Words are tokenized apart, without offsets."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(spec)
    model = transformers.AutoModelForCausalLM.from_pretrained(spec).eval().requires_grad_(False)
    for text in texts:
        context, words = list(start or [tokenizer.eos_token_id]), []
        for number, word in enumerate(text.split(" ")):
            words.append(0.0)
            for token in tokenizer.encode(" " * (number > 0) + word, add_special_tokens=False):
                chances = model(torch.tensor([context])).logits[0, -1].double().softmax(0)
                words[-1] -= math.log2(chances[token])
                context.append(token)
        yield words


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_surprisal_equals_its_definition(tmp_path, architecture):
    folder, texts = (
        save_model(tmp_path, architecture),
        [*TEXTS[:5], "a \u200b no\u00a0break", "Hi."],
    )
    expected = list(bits_by_definition(folder, texts))

    words = computed(prepared(folder, texts, "word", **LEADING))
    sentences = computed(prepared(folder, texts))

    np.testing.assert_allclose(words.values, np.concatenate(expected), rtol=1e-5)
    np.testing.assert_allclose(sentences.values, list(map(np.mean, expected)), rtol=1e-5)
    assert (words.provenance.unit, words.provenance.summary) == ("bits", None)
    assert (sentences.provenance.unit, sentences.provenance.summary) == ("bits per word", "mean")


@pytest.mark.slow
def test_a_real_model_gives_one_value_for_each_word_and_the_first_is_not_zero():
    spec, texts = "distilbert/distilgpt2", ["Janus symbolised change."]

    found = computed(prepared(spec, texts, "word", **LEADING)).values

    np.testing.assert_allclose(found, next(bits_by_definition(spec, texts)), rtol=1e-4)
    assert len(found) == 3
    assert found[0] > 10


def test_a_second_run_computes_nothing(tmp_path, empty_cache):
    folder = save_model(tmp_path / "model", "gpt2")

    first = computed(prepared(folder), cache=True)

    again = computed(prepared(folder), cache=True, runner=never)
    np.testing.assert_array_equal(again.values, first.values)


def test_words_that_were_not_read_are_left_out_not_zero(tmp_path):
    folder = save_model(
        tmp_path, "gpt2", n_positions=6, tokenizer=make_tokenizer("wordpiece", eos_token="[SEP]")
    )
    texts = ["a \u200b i", "a a a a a don't a"]
    with pytest.warns(HorsaWarning, match="no token for 1 word"):
        surprisal = prepared(folder, texts)

    (gap, long), feature = np.split(bits(surprisal.readout), [3]), computed(surprisal)

    assert (np.isnan(gap).tolist(), np.isnan(long).tolist()) == ([0, 1, 0], [0] * 7)
    np.testing.assert_allclose(feature.values, [gap[[0, 2]].mean(), long.mean()])
    assert feature.provenance.words_left_out == 1


@pytest.mark.parametrize("architecture", ["bert", "roberta", "t5", "bart", "albert"])
def test_a_model_that_sees_ahead_is_refused_at_once(tmp_path, architecture):
    with pytest.raises(InputError, match="predicts each token from those before it"):
        prepared(save_model(tmp_path, architecture))


def test_a_model_that_only_claims_to_be_causal_is_refused(tmp_path):
    with pytest.raises(InputError, match="predicts each token from those before it"):
        computed(prepared(save_model(tmp_path, "llama", is_causal=False)))


def test_a_missing_head_is_never_random(tmp_path):
    save_model(tmp_path, "llama")
    path = tmp_path / "model.safetensors"
    save_file({k: w.clone() for k, w in load_file(path).items() if "lm_head" not in k}, path)

    with pytest.raises(InputError, match=r"lacks weights.*lm_head"):
        computed(prepared(tmp_path))


def test_a_model_without_a_start_token_is_refused(tmp_path):
    tokenizer = make_tokenizer("bytes")
    tokenizer.eos_token = None

    with pytest.raises(InputError, match="no token that starts or ends a text"):
        prepared(save_model(tmp_path, "llama", tokenizer=tokenizer))


@pytest.mark.parametrize("start", [["<|end|>"], ["<|end|>", "<s>"]])
def test_the_start_is_the_one_that_the_tokenizer_adds(tmp_path, start):
    """XGLM's tokenizer names <s> as its start token, but starts with </s>."""
    tokenizer = make_tokenizer("bytes", bos_token="<s>")
    ids = tokenizer.convert_tokens_to_ids(start)
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        [*start, "$A"], special_tokens=list(zip(start, ids, strict=True))
    )
    folder = save_model(tmp_path, "gpt2", tokenizer=tokenizer)

    surprisal = computed(prepared(folder, TEXTS[1:2], "word", **LEADING))

    np.testing.assert_allclose(
        surprisal.values, next(bits_by_definition(folder, TEXTS[1:2], ids)), rtol=1e-5
    )
    assert surprisal.provenance.start_token == "".join(start)


def test_a_start_token_outside_the_embeddings_is_refused_at_once(tmp_path):
    tokenizer = make_tokenizer("bytes", bos_token="<s>")

    with pytest.raises(InputError, match=r"start token \(id 290\) that is outside its 290 tokens"):
        prepared(save_model(tmp_path, "gpt2", tokenizer=tokenizer, vocab_size=290))
