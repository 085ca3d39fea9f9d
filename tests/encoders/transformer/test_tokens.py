import numpy as np
import pytest
import tokenizers
import transformers

from horsa.encoders.transformer.tokens import tokenize
from horsa.encoders.windows import SPECIAL, write_out
from horsa.errors import HorsaWarning, InputError
from tests.encoders.support import (
    MINILM,
    TEXTS,
    arrays,
    corpus_of,
    make_tokenizer,
    means_by_definition,
    opened,
    save_model,
    vectors,
)

WORDS = ("I", "don't", "\u200b", "e-mail,", "no\u00a0break", "[SEP]", "<|end|>", "</s>", "now")


def unigram():
    """Like T5's and XLM-R's, it has its special tokens in its ordinary vocabulary."""
    pieces = [("<unk>", 0.0), ("</s>", 0.0), ("▁", -2.0), ("▁now", -3.0)]
    pieces += [(character, -5.0) for character in sorted(set("".join(WORDS) + "uk"))]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=0))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", eos_token="</s>"
    )


def spelled(tokenizer, words):
    """Return each word's tokens, joined."""
    (tokens,) = tokenize(tokenizer, [write_out([words[0], *(f" {word}" for word in words[1:])])])
    assert not set(tokens.ids[tokens.words != SPECIAL]) & set(tokenizer.all_special_ids)
    return [
        "".join(tokenizer.convert_ids_to_tokens(tokens.ids[tokens.words == number].tolist()))
        for number in range(len(words))
    ]


@pytest.mark.slow
def test_wordpiece_tokens_go_to_their_words():
    found = spelled(transformers.AutoTokenizer.from_pretrained(MINILM), WORDS)

    assert [word.replace("##", "") for word in found] == [
        *("i", "don't", "", "e-mail,", "nobreak", "[sep]", "<|end|>", "</s>", "now")
    ]


def test_byte_tokens_go_to_their_words():
    decode = tokenizers.decoders.ByteLevel().decode

    found = [decode([word]) for word in spelled(make_tokenizer("bytes"), WORDS)]

    assert found == [WORDS[0], *(f" {word}" for word in WORDS[1:])]


def test_text_is_never_a_special_token_of_a_unigram_model():
    words = (*WORDS, "<unk>")

    assert spelled(unigram(), words) == [f"▁{word}" for word in words]


def test_a_word_with_no_tokens_is_reported_and_shifts_nothing(bert):
    with pytest.warns(HorsaWarning, match=r"no token for 1 word \('\\u200b'\), in sentence 's0'"):
        found = vectors(
            bert, corpus_of(["The \u200b dog saw.", "The dog saw."]), pooling="word-mean"
        )

    np.testing.assert_array_equal(found[:, 0], found[:, 1])


def test_a_sentence_with_no_tokens_has_the_state_of_the_start(bert):
    corpus = corpus_of(["Hi.", "\u200b"])

    found, start = (vectors(bert, corpus, pooling=pooling)[:, 1] for pooling in ("mean", "cls"))

    np.testing.assert_array_equal(found, start)


def test_a_corpus_with_no_tokens_is_refused(bert):
    with pytest.raises(InputError, match="finds no text in the corpus"):
        opened(bert, corpus_of(["\u200b", "\u200d"]))


def test_many_unknown_tokens_are_reported(bert):
    with pytest.warns(HorsaWarning, match="100% of the tokens are unknown"):
        opened(bert, corpus_of(["Это другой язык"]))


@pytest.mark.slow
def test_a_600_word_sentence_is_refused_before_any_encoding():
    corpus = corpus_of([*TEXTS, " ".join(["word"] * 600)])

    with pytest.raises(InputError, match=r"512 tokens.*sentence 's8' \(602 tokens\).*--truncate"):
        opened(MINILM, corpus)


@pytest.mark.parametrize(("architecture", "window"), [("bert", 12), ("roberta", 10)])
def test_a_sentence_is_cut_only_on_request_and_recorded(tmp_path, architecture, window):
    folder = save_model(tmp_path, architecture, max_position_embeddings=12)
    fits = " ".join(["a"] * (window - 2))
    corpus = corpus_of([fits, f"{fits} i"])
    with pytest.raises(InputError, match=f"at most {window} tokens, too few for sentence 's1'"):
        opened(folder, corpus)

    with pytest.warns(HorsaWarning, match=f"first {window} tokens of sentence 's1'"):
        source = opened(folder, corpus, truncate=True)

    assert source.provenance["truncated"] == ["s1"]
    expected = means_by_definition(folder, [fits, fits])[1:]
    np.testing.assert_allclose(arrays(source, cache=False), expected, atol=1e-5)


def test_a_tokenizer_without_offsets_pools_tokens_but_not_words(tmp_path):
    folder = save_model(tmp_path, "t5", tokenizer=transformers.ByT5Tokenizer(extra_ids=0))
    encoder = transformers.T5EncoderModel.from_pretrained(folder).eval().requires_grad_(False)
    ids = transformers.ByT5Tokenizer(extra_ids=0)("Hi you.", return_tensors="pt")["input_ids"]

    found = vectors(folder, corpus_of(["Hi you."]))

    np.testing.assert_allclose(found[-1, 0], encoder(ids)[0][0, :-1].mean(0), atol=1e-5)
    with pytest.raises(InputError, match="which word a token comes from"):
        opened(folder, pooling="word-mean")
