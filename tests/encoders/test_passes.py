"""Work that is done once: for each window, and for all the readouts of a network."""

import shutil

import numpy as np
import pytest
import transformers
from tokenizers import Regex
from tokenizers.normalizers import Replace

import horsa
from horsa.encoders.devices import BatchRunner
from horsa.encoders.open import open_model
from horsa.encoders.options import WORD_READOUTS, EncodingOptions, Model
from horsa.errors import HorsaWarning, collect_notices
from horsa.runtime.work import Work, run_here
from tests.encoders.support import (
    TEXTS,
    arrays,
    asked,
    bits,
    corpus_of,
    make_tokenizer,
    never,
    opened,
    passages_of,
    save_model,
    vectors,
)

pytestmark = pytest.mark.usefixtures("empty_cache")


class Reading:
    """A runner that counts the windows, and can be stopped after some batches."""

    def __init__(self, batches=None):
        self.windows, self.batches = 0, batches

    def __call__(self, job, pieces):
        for done, (number, outputs) in enumerate(run_here(job, pieces)):
            if done == self.batches:
                raise KeyboardInterrupt
            self.windows += len(pieces[number]["tokens"][0])
            yield number, outputs


def sentences(count):
    rng, words = np.random.default_rng(0), ["dog", "cat", "saw", "the", "long", "day", "night"]
    texts = (" ".join(rng.choice(words, rng.integers(3, 8))) for _ in range(2 * count))
    return list(dict.fromkeys(texts))[:count]


@pytest.fixture(params=["bert", "elmo", "surprisal"])
def outputs(request):
    """A function from sentences to an array with a row for each."""
    folder = request.getfixturevalue(request.param.replace("surprisal", "gpt"))

    def find(texts, **work):
        if request.param != "surprisal":
            return np.hstack(arrays(opened(folder, corpus_of(texts)), **work))
        items = corpus_of(texts).items()
        found = bits(asked(folder, items), **{"cache": True, **work})
        return np.add.reduceat(found, items.spans[:, 0])

    return find


def test_ten_more_sentences_are_ten_to_encode(outputs):
    texts, runner = sentences(60), Reading()
    before = outputs(texts[10:])

    found = outputs(texts, runner=runner)

    assert runner.windows == 10
    np.testing.assert_array_equal(found[10:], before)
    np.testing.assert_allclose(found, outputs(texts, cache=False), rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(outputs(texts[::-3], runner=never), found[::-3])


def test_a_grown_corpus_resumes_with_the_same_bits(outputs, empty_cache, tmp_path):
    texts = sentences(60)
    outputs(texts[30:])
    shutil.copytree(empty_cache, tmp_path / "before")
    unbroken = outputs(texts)
    shutil.rmtree(empty_cache)
    shutil.copytree(tmp_path / "before", empty_cache)

    with pytest.raises(KeyboardInterrupt):
        outputs(texts, runner=Reading(batches=1))

    np.testing.assert_array_equal(outputs(texts), unbroken)


def test_a_damaged_entry_of_another_corpus_is_reported_once(bert, empty_cache):
    texts = sentences(60)
    expected = np.array(arrays(opened(bert, corpus_of(texts))))[:, ::2]
    entry = max(empty_cache.rglob("*.npz"), key=lambda path: path.stat().st_size)
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data)
    half = opened(bert, corpus_of(texts[::2]))

    with pytest.warns(HorsaWarning, match="damaged"):
        np.testing.assert_allclose(arrays(half), expected, atol=1e-5)
    with collect_notices() as notices:
        arrays(half, runner=never)
    assert notices == []


def both(folder, items, options, *, together, vectors_first=False, cache=True, **work):
    model = open_model("M", folder, items, EncodingOptions(**options))
    surprisal = model.ask("surprisal") if together else asked(folder, items, **options)
    if vectors_first:
        return arrays(model, cache=cache, **work), bits(surprisal, cache=cache, **work)
    found = bits(surprisal, cache=cache, **work)
    return arrays(model, cache=cache, **work), found


@pytest.mark.parametrize(("cache", "vectors_first"), [(False, False), (True, True)])
@pytest.mark.parametrize(
    ("architecture", "unit", "context", "settings"),
    [
        ("gpt2", "sentence", "none", {}),
        ("gpt2", "word", "passage", {"layers": "0,2"}),
        ("llama", "sentence", "passage", {"pooling": "word-mean"}),
        ("gemma2", "word", "none", {}),
    ],
)
def test_one_pass_gives_the_bits_of_two(
    tmp_path, architecture, unit, context, settings, cache, vectors_first
):
    folder = save_model(tmp_path / "model", architecture, max_position_embeddings=40)
    corpus = passages_of([sentences(12), TEXTS[:5]])
    given = folder, corpus.items(unit, context=context), settings
    once, twice = Reading(), Reading()
    expected = both(*given, together=False, cache=False, runner=twice)

    found = both(*given, together=True, vectors_first=vectors_first, cache=cache, runner=once)

    assert 2 * once.windows == twice.windows
    np.testing.assert_equal(found, expected)
    if cache:
        np.testing.assert_equal(both(*given, together=False, runner=never), expected)


@pytest.mark.parametrize("start_token", [True, False])
def test_a_shared_pass_resumes_and_shares_only_equal_inputs(gpt, start_token):
    corpus = corpus_of(sentences(20))
    given = gpt, corpus.items(), {"start_token": start_token}
    with pytest.raises(KeyboardInterrupt):
        both(*given, together=True, runner=Reading(batches=2))

    found = both(*given, together=True)

    np.testing.assert_equal(found, both(*given, together=False, cache=False))


def test_all_readouts_come_from_one_pass_and_change_no_other(gpt):
    corpus, runner = corpus_of(TEXTS[1:2]), Reading()
    model = opened(gpt, corpus, layers="2")
    surprisal, *further = map(model.ask, WORD_READOUTS)

    for one in further:
        one.compute(Work(runner=runner))

    assert runner.windows == 1
    np.testing.assert_equal(
        (arrays(model, runner=never), bits(surprisal, runner=never)),
        both(gpt, corpus.items(), {"layers": "2"}, together=False, cache=False),
    )


def test_without_the_cache_nothing_is_written(bert, empty_cache):
    horsa.encode(list(TEXTS), bert, cache=False)

    assert not empty_cache.exists()


def loaded(folder, auto_class=transformers.AutoModelForCausalLM, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return Model(auto_class.from_pretrained(folder), tokenizer=tokenizer, **settings)


@pytest.mark.parametrize(("unit", "dtype"), [("sentence", "float32"), ("word", "bfloat16")])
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
