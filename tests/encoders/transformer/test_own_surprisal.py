"""A checked model's own surprisal."""

import numpy as np
import pytest
import transformers
from tokenizers import Regex
from tokenizers.normalizers import Replace

from horsa.encoders.devices import Shrinking
from horsa.encoders.options import EncodingOptions, Model
from horsa.encoders.transformer.surprisal import open_surprisal
from horsa.runtime.work import Work
from tests.encoders.support import arrays, corpus_of, make_tokenizer, opened, save_model, vectors


def loaded(folder, auto_class=transformers.AutoModelForCausalLM, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return Model(auto_class.from_pretrained(folder), tokenizer=tokenizer, **settings)


@pytest.mark.parametrize("unit", ["sentence", "word"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("given", [Model, loaded])
def test_one_pass_gives_both_under_the_models_own_settings(gpt, given, dtype, unit, monkeypatch):
    spec, work = given(gpt, dtype=dtype, pooling="last", layers="2-3"), Work(cache=False)
    model = opened(spec, unit=unit)
    bits = model.surprisal().bits(work)
    with monkeypatch.context() as patch:
        patch.setattr(Shrinking, "__call__", lambda *_: pytest.fail("a second pass"))
        found = arrays(model, cache=False)

    by_name = open_surprisal(gpt, corpus_of().items(unit), EncodingOptions(dtype=dtype))
    np.testing.assert_allclose(bits, by_name.bits(work), atol=1e-4)
    np.testing.assert_array_equal(found, vectors(spec, unit=unit))


def test_only_a_causal_model_with_its_head_has_surprisal(bert, elmo, gpt, tmp_path):
    bare = save_model(tmp_path, "opt")
    others = [
        opened(one) for one in (bert, elmo, "tfidf", bare, loaded(gpt, transformers.AutoModel))
    ]

    assert [one.surprisal for one in others] == [None] * 5
    assert [one.provenance.get("causal") for one in others] == [False, False, None, True, True]


@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_a_word_without_a_token_has_no_surprisal_and_moves_no_other(tmp_path, unit):
    tokenizer = make_tokenizer("bytes")
    tokenizer.backend_tokenizer.normalizer = Replace(Regex(" ?\u200b"), "")
    folder = save_model(tmp_path, "gpt2", tokenizer=tokenizer)

    def bits(texts):
        model = opened(folder, corpus_of(texts), unit=unit, context="none")
        found = model.surprisal().bits(Work(cache=False))
        assert np.isfinite(arrays(model, cache=False)).all()
        return found

    expected = np.insert(bits(["The dog saw.", "Yes."]), [1, 3], np.nan)
    np.testing.assert_allclose(bits(["The \u200b dog saw.", "\u200b", "Yes."]), expected, atol=1e-5)
