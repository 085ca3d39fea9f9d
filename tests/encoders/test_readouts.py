import math

import numpy as np
import pytest
import tokenizers
import torch
import transformers

from horsa.encoders import readouts
from horsa.encoders.transformer import forward
from horsa.errors import HorsaWarning, InputError
from horsa.features.feature import FeatureProvenance
from horsa.runtime.work import Work
from tests.encoders import support
from tests.encoders.support import (
    TEXTS,
    Counting,
    asked,
    corpus_of,
    make_tokenizer,
    never,
    passages_of,
    save_model,
    vectors,
)

PASSAGES = [TEXTS[:4], TEXTS[6:]]
CORPUS = passages_of(PASSAGES)


def bits(folder, items, **options):
    return support.bits(asked(folder, items, **options))


def by_definition(folder, text, boundary, window=256):
    """Pimentel and Meister's theorem 2, with one forward pass for each probability."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).eval().requires_grad_(False)
    spaced = [n for token, n in tokenizer.get_vocab().items() if token[0] in "Ġ▁"]

    def following(ids):
        room, start = window - 1, 0
        while len(ids) - start > room:
            start += room // 2
        return model(torch.tensor([[0, *ids[start:]]])).logits[0, -1].double().softmax(0)

    ids, found, words = [], [], text.split()
    for count in range(1, len(words) + 1):
        own, before, p = tokenizer.encode(" ".join(words[:count]))[len(ids) :], following(ids), 1
        for token in own:
            p *= following(ids)[token]
            ids.append(token)
        if boundary == "trailing":
            p *= following(ids)[[*spaced, 0]].sum()
            p /= before[[*spaced, 0]].sum() if own[0] in spaced else 1 - before[spaced].sum()
        found.append(-math.log2(p))
    return found


@pytest.mark.parametrize("window", [256, 10])
@pytest.mark.parametrize("boundary", ["leading", "trailing"])
def test_words_in_a_passage_equal_the_definition(tmp_path, monkeypatch, boundary, window):
    folder = save_model(tmp_path, "gpt2", max_position_embeddings=window)
    expected = [
        b for one in PASSAGES for b in by_definition(folder, " ".join(one), boundary, window)
    ]

    for tile in ((256, 1024), (3, 7)):
        monkeypatch.setitem(forward.TILES, "cpu", tile)
        found = bits(folder, CORPUS.items("word"), word_boundary=boundary)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_tokenizer_that_puts_a_space_before_the_first_word_too(tmp_path):
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=60, special_tokens=["</s>"])
    backend.train_from_iterator(TEXTS, trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    folder = save_model(tmp_path, "llama", tokenizer=tokenizer)

    found = bits(folder, CORPUS.items("word", context="none"))

    expected = [
        b for one in PASSAGES for text in one for b in by_definition(folder, text, "trailing")
    ]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_trailing_probabilities_of_all_next_words_sum_to_one(tmp_path):
    """Every word of a two-letter language is listed, up to a length past which little is left."""
    vocabulary = {"</s>": 0, "a": 1, "▁a": 2, "▁": 3}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("▁", "a")]))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    folder = save_model(tmp_path, "gpt2", tokenizer=tokenizer, vocab_size=10)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    model.transformer.ln_f.weight[0], model.transformer.ln_f.bias[0] = 0, 1
    model.lm_head.weight[3:, 0] = -50  # so that "a" and "▁a" are all that it writes
    model.save_pretrained(folder)
    items = corpus_of([f"aa {'a' * length}" for length in range(1, 60)]).items("word")
    first = model.eval()(torch.tensor([[0, 2, 1]])).logits[0, -1].softmax(0)
    ends_here = float(first[0] / (first[0] + first[2]))

    trailing, leading = (
        bits(folder, items, word_boundary=b)[1::2] for b in ("trailing", "leading")
    )

    assert np.exp2(-trailing).sum() + ends_here == pytest.approx(1, abs=1e-5)
    assert np.exp2(-leading).sum() + ends_here != pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("architecture", "most"), [("gpt2", (8, 100)), ("gemma2", (8, 300))])
def test_a_long_window_never_has_all_its_logits_at_once(tmp_path, monkeypatch, architecture, most):
    """Gemma 2 caps its logits, so they are not its last layer's."""
    folder, shapes = save_model(tmp_path, architecture), []

    nats = readouts._nats

    def measured(tiles, *rest):
        tiles = list(tiles)
        shapes.extend(tuple(tile.shape) for tile in tiles)
        return nats(tiles, *rest)

    monkeypatch.setattr(readouts, "_nats", measured)
    monkeypatch.setattr(forward, "POSITIONS_AT_ONCE", 8)
    monkeypatch.setitem(forward.TILES, "cpu", (8, 100))
    found = bits(folder, corpus_of(TEXTS[3:4]).items("word"))

    assert max(shapes) == most
    np.testing.assert_allclose(found, by_definition(folder, TEXTS[3], "trailing"), atol=1e-4)


def test_a_network_whose_head_cannot_be_run_alone_gives_the_same(gpt, monkeypatch):
    expected = bits(gpt, CORPUS.items("word"))
    monkeypatch.setattr(forward.Head, "_through_network", lambda self, states: states[:0][0])

    np.testing.assert_allclose(bits(gpt, CORPUS.items("word")), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("unit", "context", "boundary"),
    [("word", "passage", "trailing"), ("sentence", "none", "leading")],
)
def test_the_defaults_follow_the_unit_and_are_recorded(gpt, unit, context, boundary):
    items = CORPUS.items(unit)

    recorded = FeatureProvenance(**asked(gpt, items).provenance)

    assert (recorded.context, recorded.word_boundary, recorded.pinned) == (context, boundary, gpt)
    np.testing.assert_array_equal(bits(gpt, items), bits(gpt, items, word_boundary=boundary))


@pytest.mark.parametrize("boundary", ["leading", "trailing"])
def test_a_long_sentence_is_read_in_windows(tmp_path, boundary):
    folder = save_model(tmp_path, "gpt2", max_position_embeddings=12)
    items = corpus_of(TEXTS[3:4]).items()

    found = bits(folder, items, word_boundary=boundary)

    expected = by_definition(folder, TEXTS[3], boundary, 12)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.usefixtures("empty_cache")
def test_each_boundary_has_its_own_entries_in_the_cache(gpt):
    items = CORPUS.items("word")
    for boundary in ("leading", "trailing"):
        model = asked(gpt, items, word_boundary=boundary)
        model.compute(Work(runner=Counting()))
        np.testing.assert_equal(model.compute(Work(runner=never)), model.compute(Work(cache=False)))


def test_without_spaces_there_is_no_boundary_to_move(gpt, tmp_path):
    wordpiece = save_model(tmp_path, "gpt2", tokenizer=make_tokenizer("wordpiece"))
    chinese = passages_of([["我 喜欢 猫"]], language="zh")

    for folder, items in ((gpt, chinese.items("word")), (wordpiece, CORPUS.items("word"))):
        with pytest.warns(HorsaWarning, match="no correction"):
            model = asked(folder, items)
        assert model.provenance["word_boundary"] == "leading"
        with pytest.raises(InputError, match="--word-boundary leading"):
            bits(folder, items, word_boundary="trailing")


def test_words_that_share_a_token_have_its_vector_and_no_surprisal(tmp_path):
    vocabulary = {"</s>": 0, "我": 1, "的": 2, "猫": 3, "我的": 4}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("我", "的")]))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    folder = save_model(tmp_path, "gpt2", tokenizer=tokenizer)
    corpus = passages_of([["我 的 猫"]], language="zh")

    with pytest.warns(HorsaWarning, match="reach across"):
        assert np.isnan(bits(folder, corpus.items("word"))).tolist() == [True, True, False]
    found = vectors(folder, corpus, unit="word")
    np.testing.assert_array_equal(found[:, 0], found[:, 1])
