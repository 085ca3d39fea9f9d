"""Work that is done once: for each window, for vectors and surprisal, and for a model's checks."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import transformers

import horsa
from horsa.encoders import checking as checks
from horsa.encoders.checking import Checking
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.encoders.transformer import inspection
from horsa.encoders.transformer.surprisal import open_surprisal
from horsa.errors import HorsaWarning, collect_notices
from horsa.runtime.work import Work, run_here
from tests.encoders.support import (
    TEXTS,
    arrays,
    corpus_of,
    make_tokenizer,
    never,
    opened,
    passages_of,
    save_model,
)
from tests.studies import assert_same_tables, word_table

pytestmark = pytest.mark.usefixtures("empty_cache")


class Reading:
    """A runner that counts the windows, and can be stopped after some batches."""

    def __init__(self, batches=None):
        self.windows, self.batches = 0, batches

    def __call__(self, job, pieces):
        for done, (number, outputs) in enumerate(run_here(job, pieces)):
            if done == self.batches:
                raise KeyboardInterrupt
            self.windows += len(pieces[number][0])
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
        bits = open_surprisal(folder, items, EncodingOptions()).bits(Work(**work))
        return np.add.reduceat(bits, items.spans[:, 0])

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


def test_a_damaged_pack_of_another_corpus_is_reported_once(bert, empty_cache):
    texts = sentences(60)
    expected = np.array(arrays(opened(bert, corpus_of(texts))))[:, ::2]
    pack = max(empty_cache.rglob("*.npz"), key=lambda path: path.stat().st_size)
    data = bytearray(pack.read_bytes())
    data[len(data) // 2] ^= 1
    pack.write_bytes(data)
    half = opened(bert, corpus_of(texts[::2]))

    with pytest.warns(HorsaWarning, match="damaged"):
        np.testing.assert_allclose(arrays(half), expected, atol=1e-5)
    with collect_notices() as notices:
        arrays(half, runner=never)
    assert notices == []


def both(folder, corpus, items, options, *, together, **work):
    checking = Checking()
    surprisal = open_surprisal(folder, items, options, checking if together else None)
    model = open_model("M", folder, corpus, items, options, checking)
    return surprisal.bits(Work(**work)), arrays(model, **work)


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize(
    ("architecture", "unit", "context", "settings"),
    [
        ("gpt2", "sentence", "none", {}),
        ("gpt2", "word", "passage", {"layers": "0,2"}),
        ("llama", "sentence", "passage", {"pooling": "word-mean"}),
        ("gemma2", "word", "none", {}),
    ],
)
def test_one_pass_gives_the_bits_of_two(tmp_path, architecture, unit, context, settings, cache):
    folder = save_model(tmp_path / "model", architecture, max_position_embeddings=40)
    corpus = passages_of([sentences(12), TEXTS[:5]])
    given = folder, corpus, corpus.items(unit, context=context), EncodingOptions(**settings)
    once, twice = Reading(), Reading()
    expected = both(*given, together=False, cache=False, runner=twice)

    found = both(*given, together=True, cache=cache, runner=once)

    assert 2 * once.windows == twice.windows
    np.testing.assert_equal(found, expected)
    if cache:
        np.testing.assert_equal(both(*given, together=False, runner=never), expected)


@pytest.mark.parametrize("start_token", [True, False])
def test_a_shared_pass_resumes_and_shares_only_equal_inputs(gpt, start_token):
    corpus = corpus_of(sentences(20))
    given = gpt, corpus, corpus.items(), EncodingOptions(start_token=start_token)
    with pytest.raises(KeyboardInterrupt):
        both(*given, together=True, runner=Reading(batches=2))

    found = both(*given, together=True)

    np.testing.assert_equal(found, both(*given, together=False, cache=False))


@pytest.fixture
def inspected(monkeypatch):
    calls, inspect = [], inspection.inspect
    monkeypatch.setattr(inspection, "inspect", lambda r: calls.append(r) or inspect(r))
    return calls


def checked(folder, texts=TEXTS, *, cache=True, **settings):
    corpus, options = corpus_of(texts), EncodingOptions(**settings)
    with collect_notices() as notices:
        model = open_model("M", folder, corpus, corpus.items(), options, Checking(cache=cache))
    return model.provenance, model.widths, notices, arrays(model, cache=False)


def test_a_remembered_check_gives_the_same_notices_under_any_setting(tmp_path, inspected):
    folder, texts = save_model(tmp_path / "m", max_position_embeddings=20), [*TEXTS, "Ж \u200b ü"]
    checked(folder, texts, truncate=True)

    for settings in ({}, {"pooling": "cls", "layers": "0-1"}, {"dtype": "bfloat16"}):
        inspected.clear()
        found = checked(folder, texts, truncate=True, **settings)
        assert inspected == []
        assert len(found[2]) == 2
        np.testing.assert_equal(
            found, checked(folder, texts, cache=False, truncate=True, **settings)
        )
    with pytest.raises(horsa.InputError, match="--truncate"):
        checked(folder, texts)


def test_a_check_is_never_stale(bert, tmp_path, inspected, monkeypatch):
    folder = shutil.copytree(bert, tmp_path / "model")
    config = transformers.AutoConfig.from_pretrained(folder)
    config.num_hidden_layers = 2
    changes = [
        lambda: make_tokenizer("bytes").save_pretrained(folder),
        lambda: config.save_pretrained(folder),
        lambda: (folder / "source.spm").write_text("one"),
        lambda: (folder / "source.spm").write_text("two"),
        lambda: monkeypatch.setattr(checks, "_versions", lambda: [["0"]]),
    ]
    checked(folder)
    for change in changes:
        change()
        inspected.clear()
        found = checked(folder)
        assert len(inspected) == 1
        np.testing.assert_equal(found, checked(folder, cache=False))
    np.testing.assert_equal(checked(folder, TEXTS[::-1]), checked(folder, TEXTS[::-1], cache=False))
    inspected.clear()
    for _ in range(2):
        checked(folder, trust_remote_code=True)
    assert len(inspected) == 2


def test_without_the_cache_no_check_is_kept(bert, empty_cache):
    horsa.encode(list(TEXTS), bert, cache=False)

    assert not empty_cache.exists()


COMMAND = """
import runpy, sys
try:
    runpy.run_module("horsa", run_name="__main__")
finally:
    print("imported:", *sorted({"spacy", "torch", "transformers"} & sys.modules.keys()))
"""


@pytest.mark.slow
@pytest.mark.skipif(find_spec("en_core_web_sm") is None, reason="needs the parser")
def test_the_same_command_again_imports_no_network_library(gpt, elmo, tmp_path):
    word_table().to_csv(tmp_path / "words.csv", index=False)
    models = ["--model", f"G={gpt}", "--model", f"E={elmo}", "--surprisal", gpt]
    flags = ["--resamples", "0", "--features", "yngve", "--baseline", "shuffled", "--layers", "2-3"]

    def imported(out, *more):
        command = [sys.executable, "-c", COMMAND, "run", "words.csv", *models, *flags, *more]
        done = subprocess.run(
            [*command, "--out", out], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1].split()[1:]

    assert imported("first") == ["spacy", "torch", "transformers"]
    assert imported("again") == imported("other", "--control", "none") == []
    assert_same_tables(horsa.load(tmp_path / "again"), horsa.load(tmp_path / "first"))
    first, again = (
        json.loads((tmp_path / out / "manifest.json").read_text()) for out in ("first", "again")
    )
    for part in ("models", "features", "notices", "software"):
        assert again[part] == first[part]
