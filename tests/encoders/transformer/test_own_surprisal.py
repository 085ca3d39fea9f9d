"""A checked model's own surprisal."""

import numpy as np
import pytest
import transformers
from tokenizers import Regex
from tokenizers.normalizers import Replace

from horsa.encoders.devices import BatchRunner
from horsa.encoders.options import Model
from tests.encoders.support import (
    arrays,
    asked,
    bits,
    corpus_of,
    make_tokenizer,
    opened,
    save_model,
    vectors,
)


def loaded(folder, auto_class=transformers.AutoModelForCausalLM, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return Model(auto_class.from_pretrained(folder), tokenizer=tokenizer, **settings)


@pytest.mark.parametrize("unit", ["sentence", "word"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("given", [Model, loaded])
def test_one_pass_gives_both_under_the_models_own_settings(gpt, given, dtype, unit, monkeypatch):
    spec = given(gpt, dtype=dtype, pooling="last", layers="2-3")
    model = opened(spec, unit=unit)
    own = bits(model.ask("surprisal"))
    with monkeypatch.context() as patch:
        patch.setattr(BatchRunner, "__call__", lambda *_: pytest.fail("a second pass"))
        found = arrays(model, cache=False)

    by_name = asked(gpt, corpus_of().items(unit), dtype=dtype)
    np.testing.assert_allclose(own, bits(by_name), atol=1e-4)
    np.testing.assert_array_equal(found, vectors(spec, unit=unit))


def test_only_a_causal_model_with_its_head_has_surprisal(bert, elmo, gpt, tmp_path):
    bare = save_model(tmp_path, "opt")
    others = [
        opened(one) for one in (bert, elmo, "tfidf", bare, loaded(gpt, transformers.AutoModel))
    ]

    assert [one.ask for one in others] == [None] * 5
    assert [one.provenance.get("causal") for one in others] == [False, False, None, True, True]


@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_a_word_without_a_token_has_no_surprisal_and_moves_no_other(tmp_path, unit):
    tokenizer = make_tokenizer("bytes")
    tokenizer.backend_tokenizer.normalizer = Replace(Regex(" ?\u200b"), "")
    folder = save_model(tmp_path, "gpt2", tokenizer=tokenizer)

    def of(texts):
        model = opened(folder, corpus_of(texts), unit=unit, context="none")
        found = bits(model.ask("surprisal"))
        assert np.isfinite(arrays(model, cache=False)).all()
        return found

    expected = np.insert(of(["The dog saw.", "Yes."]), [1, 3], np.nan)
    np.testing.assert_allclose(of(["The \u200b dog saw.", "\u200b", "Yes."]), expected, atol=1e-5)
