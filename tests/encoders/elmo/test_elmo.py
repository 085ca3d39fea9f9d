import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from scipy.special import expit

from horsa.encoders.elmo.network import (
    BiLM,
    character_ids,
    find_files,
    penn_tokens,
    read_architecture,
    read_weights,
)
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.errors import HorsaWarning, InputError
from tests.encoders.support import (
    ELMO_OPTIONS,
    TEXTS,
    arrays,
    corpus_of,
    opened,
    save_elmo,
    vectors,
)


@pytest.fixture
def fixture(shared):
    return shared / "data" / "elmo-fixture"


@pytest.fixture
def network(fixture):
    options, weights = find_files(fixture)
    architecture = read_architecture(options)
    return BiLM(architecture, read_weights(weights, architecture))


def test_token_embeddings_match_the_original(fixture, network):
    tokens = (fixture / "vocab_test.txt").read_text("utf-8").split()
    marks = {"<S>": 0, "</S>": 2}
    ids = np.array([character_ids([token], 50)[marks.get(token, 1)] for token in tokens])

    with h5py.File(fixture / "elmo_token_embeddings.hdf5") as stored:
        expected = stored["embedding"][:]

    np.testing.assert_allclose(network.embed(torch.tensor(ids)), expected, rtol=0, atol=1e-5)


def test_all_30_sentences_match_the_original_when_state_is_carried(fixture, network):
    differences = []
    for row, texts in enumerate(json.loads((fixture / "sentences.json").read_text("utf-8"))):
        state = {}  # the original started each row of a batch where that row of the last ended
        with h5py.File(fixture / f"lm_embeddings_{row}.hdf5") as stored:
            for number, text in enumerate(texts):
                *_, top = network.layers(torch.tensor(character_ids(text.split(), 50))[None], state)
                expected = np.concatenate(stored[str(number)], axis=-1)
                differences.append(np.abs(top[0, 1:-1].numpy() - expected).max())

    assert len(differences) == 30
    assert max(differences) < 1e-5


def test_from_raw_text_the_top_layer_is_the_originals_mean(fixture):
    text = json.loads((fixture / "sentences.json").read_text("utf-8"))[0][0]
    with h5py.File(fixture / "lm_embeddings_0.hdf5") as stored:
        expected = np.concatenate(stored["0"], axis=-1).mean(axis=0)

    found = vectors(fixture, corpus_of([text.replace(" ,", ",").replace(" .", ".")]))

    np.testing.assert_allclose(found[2, 0], expected, rtol=0, atol=1e-5)


def elmo_by_definition(folder, tokens):
    """Return layers × tokens × dimensions, one token and one step at a time."""
    with h5py.File(folder / "weights.hdf5") as stored:
        w = {}
        stored.visititems(
            lambda name, item: w.update({name: item[:]} if hasattr(item, "shape") else {})
        )

    def embed(characters):
        letters = w["char_embed"][[258, *characters[:10], 259, *[260] * 10][:12]]
        windows = [
            [np.tensordot(letters[at : at + n], w[f"CNN/W_cnn_{i}"][0], 2) for at in range(13 - n)]
            + w[f"CNN/b_cnn_{i}"]
            for i, n in enumerate([1, 3])
        ]
        x = np.concatenate([found.max(axis=0) for found in windows]).clip(min=0)
        for high in ("CNN_high_0", "CNN_high_1"):
            gate = expit(x @ w[f"{high}/W_carry"] + w[f"{high}/b_carry"])
            changed = (x @ w[f"{high}/W_transform"] + w[f"{high}/b_transform"]).clip(min=0)
            x = gate * changed + (1 - gate) * x
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]

    def lstm(inputs, direction, layer):
        name = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        h, c = np.zeros(6), np.zeros(10)
        for x in inputs:
            i, j, f, o = np.split(np.concatenate([x, h]) @ w[f"{name}/W_0"] + w[f"{name}/B"], 4)
            c = (expit(f + 1) * c + expit(i) * np.tanh(j)).clip(-0.5, 0.5)
            h = (expit(o) * np.tanh(c) @ w[f"{name}/W_P_0"]).clip(-0.2, 0.2)
            yield h + x * layer

    words = np.array([embed(ids) for ids in [[256], *(t.encode() for t in tokens), [257]]])
    ahead, back, layers = words, words[::-1], [np.hstack([words, words])]
    for layer in (0, 1):
        ahead, back = np.array(list(lstm(ahead, 0, layer))), np.array(list(lstm(back, 1, layer)))
        layers.append(np.hstack([ahead, back[::-1]]))
    return np.array(layers)[:, 1:-1]


def test_the_layers_equal_their_definition(elmo):
    corpus = corpus_of(["Don’t misunderstand café.", "A dog, a cat"])
    states = elmo_by_definition(elmo, ["Do", "n't", "misunderstand", "café", "."])
    by_word = [states[:, :2].mean(axis=1), states[:, 2], states[:, 3:].mean(axis=1)]

    np.testing.assert_allclose(vectors(elmo, corpus)[:, 0], states.mean(axis=1), atol=1e-5)
    found = vectors(elmo, corpus, pooling="word-mean", layers="1-2")
    np.testing.assert_allclose(found[:, 0], np.mean(by_word, axis=0)[:2], atol=1e-5)


def test_a_reversed_corpus_gives_the_same_vectors(elmo):
    found = vectors(elmo, corpus_of(TEXTS[::-1]))

    np.testing.assert_array_equal(found, vectors(elmo)[:, ::-1])
    np.testing.assert_allclose(found[:, :1], vectors(elmo, corpus_of(TEXTS[-1:])), atol=1e-6)


def test_penn_tokens_keep_their_words():
    words = ("I", "cannot", "\u200b", "e-mail,", "no\u00a0break", "(U.S.)", "<S>", "it's", "$5.")

    tokens, numbers = penn_tokens(words)

    assert [" ".join(np.array(tokens)[numbers == n]) for n in range(len(words))] == [
        *("I", "can not", "\u200b", "e-mail ,", "no break", "( U.S. )", "< S >", "it 's", "$ 5 .")
    ]


def test_any_text_keeps_its_characters_in_their_words():
    rng = np.random.default_rng(0)
    pieces = [*"ab'\"`’“”«.,-—()$%*", "n't", "'s", "gonna", "...", "\u00a0"]
    for _ in range(500):
        words = tuple(
            "x".join(["", ""][: rng.integers(1, 3)]) + "".join(rng.choice(pieces, 3))
            for _ in range(4)
        )

        tokens, numbers = penn_tokens(words)

        for number, word in enumerate(words):
            found = "".join(np.array(tokens)[numbers == number])
            assert list(filter(str.isalpha, found)) == list(filter(str.isalpha, word)), words


def test_the_files_may_keep_their_official_names(elmo, tmp_path):
    source = opened(save_elmo(tmp_path, "elmo_2x4096_512_2048cnn_2xhighway_"))

    np.testing.assert_array_equal(arrays(source, cache=False), vectors(elmo))
    assert (source.names, source.widths) == (("M1", "M2", "M3"), (12,) * 3)


def test_its_baselines_are_seeded(elmo):
    for kind in ("untrained", "shuffled"):
        one, same, other = (
            np.array(arrays(opened(elmo).baseline(kind, seed), cache=False)) for seed in (0, 0, 1)
        )
        np.testing.assert_array_equal(one, same)
        assert min(np.abs(one - other).max(), np.abs(one - vectors(elmo)).max()) > 1e-3


def test_options_that_it_cannot_follow_are_not_ignored(elmo):
    with pytest.raises(InputError, match="no layer 0: its layers are 1 to 3"):
        opened(elmo, layers="0")
    with pytest.raises(InputError, match=r"no .CLS. token"):
        opened(elmo, pooling="cls")
    with pytest.warns(HorsaWarning, match="runs in float32"):
        opened(elmo, dtype="bfloat16")


def lstm_with(**settings):
    return json.dumps({**ELMO_OPTIONS, "lstm": {**ELMO_OPTIONS["lstm"], **settings}})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("options.json", "{", "not ELMo's options"),
        ("options.json", "{}", "lacks 'char_cnn'"),
        ("options.json", lstm_with(dim=11), r"W_0 is \(12, 40\), but the options need"),
        ("options.json", lstm_with(cell_clip=np.nan), "not a positive number"),
        ("options.json", lstm_with(n_layers=3), "is missing"),
        ("options.json", lstm_with(n_layers=1), "more layers"),
        ("weights.hdf5", "<html>Forbidden</html>", "Download it again"),
        ("other_weights.hdf5", "", "needs one file whose name ends in weights.hdf5"),
    ],
)
def test_files_that_do_not_fit_are_refused_at_once(elmo, tmp_path, name, text, message):
    folder = shutil.copytree(elmo, tmp_path / "elmo")
    (folder / name).write_text(text)

    with pytest.raises(InputError, match=message):
        opened(folder)


def test_weights_that_unpack_beyond_the_limit_are_refused(tmp_path):
    folder = save_elmo(tmp_path)
    options = {**ELMO_OPTIONS, "lstm": {**ELMO_OPTIONS["lstm"], "dim": 10**9}}
    (folder / "options.json").write_text(json.dumps(options))
    with h5py.File(folder / "weights.hdf5", "w") as stored:
        for name, shape in read_architecture(folder / "options.json").shapes().items():
            stored.create_dataset(name, shape, np.float32, compression="gzip")

    with pytest.raises(InputError, match="unpack"):
        opened(folder)


def test_a_context_that_starts_inside_a_sentence_is_read_by_itself(elmo):
    corpus = corpus_of(["The dog saw the cat.", "Yes."])
    items = replace(corpus.items("word"), cuts=np.array([2]))

    found = arrays(open_model("E", elmo, items, EncodingOptions()), cache=False)

    expected = vectors(elmo, corpus_of(["The dog", "saw the cat.", "Yes."]), unit="word")
    np.testing.assert_allclose(found, expected, atol=1e-6)
