"""A checked model's own surprisal."""

import numpy as np
import pytest
import transformers

from horsa.encoders.devices import Shrinking
from horsa.encoders.model import Model
from horsa.encoders.options import EncodingOptions
from horsa.encoders.transformer.surprisal import open_surprisal
from horsa.runtime.work import Work
from tests.encoders.support import arrays, corpus_of, opened, save_model, vectors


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
