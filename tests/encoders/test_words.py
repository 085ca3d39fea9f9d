"""Words, and sentences in their passage, against plain loops over a network's own states."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from horsa.corpus.loading import read_corpus
from horsa.encoders.elmo.network import (
    BiLM,
    character_ids,
    find_files,
    penn_tokens,
    read_architecture,
    read_weights,
)
from horsa.encoders.windows import shuffled
from horsa.errors import HorsaWarning, InputError, collect_notices
from horsa.rsa.api import agreement
from tests.encoders.support import (
    TEXTS,
    Counting,
    arrays,
    bits,
    corpus_of,
    never,
    opened,
    passages_of,
    save_model,
    vectors,
)

PASSAGES = [TEXTS[:4], TEXTS[4:6], TEXTS[6:]]
CORPUS = passages_of(PASSAGES)
GPT2 = "openai-community/gpt2"


def token_states(folder, text, window):
    """Return layers × tokens × dimensions of a text's own tokens, and each token's word."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder).eval().requires_grad_(False)
    causal = model.config.model_type == "gpt2"
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    ids, after = encoded["input_ids"], [] if causal else [tokenizer.sep_token_id]
    room, starts = window - 1 - len(after), [0]
    while starts[-1] + room < len(ids):
        starts.append(starts[-1] + room // 2)
    read = {
        start: model(
            torch.tensor([[0, *ids[start : start + room], *after]]), output_hidden_states=True
        ).hidden_states
        for start in starts
    }
    states = []
    for token in range(len(ids)):
        margins = {
            start: min(token - start, min(start + room, len(ids)) - 1 - token)
            for start in starts
            if start <= token < start + room
        }
        start = min(margins) if causal else max(margins, key=margins.get)
        states.append(torch.cat(read[start])[1:, 1 + token - start].numpy())
    words = [text[:end].count(" ") for _, end in encoded["offset_mapping"]]
    return np.stack(states, axis=1), np.array(words)


@pytest.mark.parametrize("window", [256, 13, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("architecture", ["gpt2", "bert"])
def test_items_in_a_passage_equal_their_definition(tmp_path, architecture, window):
    folder = save_model(tmp_path, architecture, max_position_embeddings=window)
    words, sentences = [], []
    for passage in PASSAGES:
        states, numbers = token_states(folder, " ".join(passage), window)
        words += [states[:, numbers == word] for word in range(numbers.max() + 1)]
        sentence = np.repeat(np.arange(len(passage)), [len(text.split()) for text in passage])
        sentences += [states[:, sentence[numbers] == one] for one in range(len(passage))]

    for unit, tokens in (("word", words), ("sentence", sentences)):
        for pooling, part in (
            ("mean", slice(None)),
            ("first", slice(1)),
            ("last", slice(-1, None)),
        ):
            found = vectors(folder, CORPUS, unit=unit, context="passage", pooling=pooling)
            expected = np.stack([own[:, part].mean(axis=1) for own in tokens], axis=1)
            np.testing.assert_allclose(found, expected, atol=3e-5, err_msg=f"{unit} {pooling}")


@pytest.mark.parametrize("model", ["gpt", "bert", "elmo"])
def test_without_context_a_sentences_words_average_to_its_word_mean(model, request):
    folder = request.getfixturevalue(model)

    words = vectors(folder, CORPUS, unit="word", context="none")

    means = [words[:, start:stop].mean(axis=1) for start, stop in CORPUS.items().spans]
    expected = vectors(folder, CORPUS, pooling="word-mean")
    np.testing.assert_allclose(np.stack(means, axis=1), expected, atol=1e-5)


def test_later_words_never_change_a_causal_models_earlier_ones(tmp_path):
    folder = save_model(tmp_path, "gpt2", max_position_embeddings=12)
    rng, words = np.random.default_rng(0), " ".join(TEXTS[:5]).split()
    texts = [
        words[:kept] + rng.choice(words, rng.integers(0, 30)).tolist()
        for kept in range(1, len(words))
    ]
    corpus = corpus_of([" ".join(text) for text in [words, *texts]])

    found = vectors(folder, corpus, unit="word")

    for kept, (start, _) in enumerate(corpus.items().spans[1:], start=1):
        np.testing.assert_allclose(found[:, start : start + kept], found[:, :kept], atol=2e-5)


def test_a_token_is_read_twice_at_most(tmp_path):
    folder = save_model(tmp_path, "gpt2", max_position_embeddings=21)
    n_tokens, read = len(transformers.AutoTokenizer.from_pretrained(folder).encode(TEXTS[5])), []

    def runner(job, pieces):
        read.extend(piece["tokens"][0][:, 1:].size for piece in pieces.values())
        return Counting()(job, pieces)

    arrays(opened(folder, corpus_of(TEXTS[5:6]), unit="word"), cache=False, runner=runner)

    assert 0 < sum(read) < 2 * n_tokens


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("unit", ["word", "sentence"])
def test_windows_resume_in_any_order_with_the_same_bits(tmp_path, unit):
    folder = save_model(tmp_path / "model", "gpt2", max_position_embeddings=9)
    model = opened(folder, CORPUS, unit=unit, context="passage")
    with pytest.raises(KeyboardInterrupt):
        arrays(model, runner=Counting(stop_after=1))

    found = arrays(model, runner=Counting())

    np.testing.assert_array_equal(found, arrays(model, cache=False))
    np.testing.assert_array_equal(found, arrays(model, runner=never))


def test_elmo_reads_on_through_a_passage(elmo):
    options, weights = find_files(elmo)
    architecture = read_architecture(options)
    network, expected = BiLM(architecture, read_weights(weights, architecture)), []
    for passage in PASSAGES:
        sentences = [penn_tokens(tuple(text.split())) for text in passage]
        characters = np.concatenate([character_ids(tokens, 12) for tokens, _ in sentences])
        states, first = torch.cat(list(network.layers(torch.tensor(characters)[None], {}))), 1
        for tokens, numbers in sentences:
            own = states[:, first : first + len(tokens)].numpy()
            expected += [own[:, numbers == word].mean(axis=1) for word in np.unique(numbers)]
            first += len(tokens) + 2

    found = vectors(elmo, CORPUS, unit="word")

    np.testing.assert_allclose(found, np.stack(expected, axis=1), atol=1e-5)


@pytest.mark.parametrize(("model", "told"), [("gpt", False), ("bert", True), ("elmo", True)])
def test_a_model_that_looks_ahead_is_reported(model, told, request):
    for unit, expected in (("word", told), ("sentence", False)):
        with collect_notices() as notices:
            opened(request.getfixturevalue(model), CORPUS, unit=unit)
        assert any("not yet read" in notice for notice in notices) == expected


def test_a_shuffled_word_stays_in_its_sentence_and_keeps_its_row(gpt):
    items = CORPUS.items("word")
    moved = shuffled(items, 1)
    texts = iter(" ".join(words) for words in moved.words_in(moved.sentences))
    written = passages_of([[next(texts) for _ in passage] for passage in PASSAGES])

    found = arrays(opened(gpt, CORPUS, unit="word").baseline("shuffled", 1), cache=False)

    assert moved.texts == items.texts != moved.words["word"].tolist()
    assert list(map(sorted, written.words)) == list(map(sorted, CORPUS.words))
    np.testing.assert_array_equal(found, vectors(gpt, written, unit="word")[:, moved.spans[:, 0]])


def test_chinese_is_read_without_spaces(gpt):
    states, _ = token_states(gpt, "我喜欢猫", 256)  # three tokens to a character

    found = vectors(gpt, passages_of([["我 喜欢", "猫"]], language="zh"), unit="word")

    expected = [part.mean(axis=1) for part in np.split(states, [3, 9], axis=1)]
    np.testing.assert_allclose(found, np.stack(expected, axis=1), atol=1e-5)


def test_what_has_no_meaning_for_words_is_refused(bert):
    with pytest.raises(InputError, match="stands for all that it reads"):
        opened(bert, unit="word", pooling="cls")
    with pytest.raises(InputError, match="equally far apart"):
        opened("tfidf", unit="word")


@pytest.mark.parametrize("unit", ["word", "sentence"])
def test_an_item_without_a_token_has_the_state_before_it_and_moves_no_other(tmp_path, unit):
    folder, visible = save_model(tmp_path, max_position_embeddings=12), list(TEXTS[1:4])
    texts = ["\u200b", visible[0], "\u200b", *visible[1:]]
    settings = {"unit": unit, "context": "passage", "pooling": "last"}
    hidden = np.array(passages_of([texts]).items(unit).texts) == "\u200b"

    found = vectors(folder, passages_of([texts]), **settings)

    np.testing.assert_allclose(
        found[:, ~hidden], vectors(folder, passages_of([visible]), **settings), atol=1e-6
    )
    second = np.flatnonzero(hidden)[1]
    np.testing.assert_array_equal(found[:, second], found[:, second - 1])


def test_stored_words_are_joined_by_their_ids(tmp_path):
    items = CORPUS.items("word")
    values = np.random.default_rng(0).normal(size=(len(items), 3))
    table = items.table[["word_id", "sentence_id", "position", "word"]].join(pd.DataFrame(values))
    table[::-1].to_csv(tmp_path / "a.csv", index=False)
    np.savez(tmp_path / "a.npz", x=values[::-1], word_id=items.ids[::-1], word=items.texts[::-1])
    indexed = pd.DataFrame(values, index=items.ids)[::-1]

    for spec in (tmp_path / "a.csv", tmp_path / "a.npz", table[::-1], indexed, values):
        np.testing.assert_allclose(vectors(spec, CORPUS, unit="word"), [values])
    with pytest.raises(InputError, match="but no word_id"):
        opened(table.drop(columns="word_id"), CORPUS, unit="word")
    with pytest.raises(InputError, match="the text 'other' for word 's0:1'"):
        opened(table.assign(word="other"), CORPUS, unit="word")
    with pytest.raises(InputError, match=f"for {len(items)} words it must be"):
        opened(values[:8], CORPUS, unit="word")


def test_a_function_is_given_the_words_alone():
    with pytest.warns(HorsaWarning, match="each word alone"):
        model = opened(lambda words: [[len(w), 1] for w in words], CORPUS, unit="word")

    assert arrays(model)[0][:, 0].tolist() == [len(w) for words in CORPUS.words for w in words]
    assert (model.provenance["context"], model.baselines) == ("none", {})


def test_a_word_is_its_readers_times():
    times = np.random.default_rng(0).integers(100, 400, (5, 3))
    places = [("b", 1, "The"), ("b", 2, "dog."), ("c", 1, "Go."), ("a", 1, "I"), ("a", 2, "sit.")]
    rows = [(f"r{r}", *places[w], times[w, r]) for r in range(3) for w in range(5)]
    columns = ["reader", "sentence_id", "position", "word", "total_fixation"]

    found = vectors(
        "reading:total_fixation", read_corpus(pd.DataFrame(rows, columns=columns)), unit="word"
    )

    np.testing.assert_array_equal(found, [times])


@pytest.mark.slow
def test_meco_matches_the_reference(shared):
    reference = pd.read_csv(shared / "reference" / "meco-gpt2-words.csv", keep_default_na=False)
    corpus = corpus_of(reference.groupby("document", sort=False)["word"].agg(" ".join).tolist())
    model = opened(GPT2, corpus, unit="word", layers="1,2,6,7,11", word_boundary="leading")
    surprisal = model.ask("surprisal")

    layers = zip(model.layers, arrays(model, cache=False), strict=True)
    found = agreement({f"G{number}": layer for number, layer in layers})

    pairs = ["G1-G2", "G6-G7", "G2-G11"]
    np.testing.assert_allclose(found[pairs], reference[pairs], rtol=0, atol=2e-3)
    np.testing.assert_allclose(bits(surprisal), reference["surprisal"], rtol=0, atol=1e-2)
