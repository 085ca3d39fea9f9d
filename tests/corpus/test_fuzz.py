"""Damaged files give a sound corpus or an InputError. HORSA_FUZZ_RUNS runs more."""

import contextlib
import gzip
import os

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.corpus.loading import inspect_corpus, read_with_problems
from horsa.errors import InputError
from tests.corpus.formats import builders
from tests.corpus.samples import by_definition, saved

RUNS = int(os.environ.get("HORSA_FUZZ_RUNS", "15"))
#: Some damage leaves a valid corpus. A reader that refuses everything must not pass.
FEWEST_READ = 3
PIECES = [*(bytes([byte]) for byte in b'",;\t\n\r .-019\0\xe9\xff'), b"NA", b"1e99", b"\n\n", b""]


def words(table, folder):
    saved(table.rename(columns={"number": "trial"}), folder / "t.csv")


def words_in_order(table, folder):
    saved(table[["reader", "sentence_id", "word", "total_fixation"]], folder / "t.csv", sep=";")


def sentences(table, folder):
    rows = table.groupby(["reader", "sentence_id"]).agg(
        text=("word", " ".join), time=("skip", "sum")
    )
    rows.to_csv(folder / "t.csv")


def text(table, folder):
    (folder / "t.txt").write_text("\n".join(builders.PASSAGES[1]), "utf-8")


def damaged(data, rng):
    for _ in range(rng.integers(1, 4)):
        at, lines = rng.integers(len(data) + 1), data.split(b"\n")
        line, other = rng.integers(len(lines), size=2)
        piece = PIECES[rng.integers(len(PIECES))]
        kind = rng.integers(6)
        if kind < 3:
            data = data[:at] + piece + data[at + rng.integers(4) :]
        elif kind == 3:
            data = b"\n".join(lines[: line + 1] + lines[other:])
        elif kind == 4:
            data = data.replace(data[at : at + 2] or b"?", piece)
        else:
            data = data[:at]
    return data


# Libraries parse the binary formats, so only their failure is tested, beside the tables.
_BINARY = (builders.geco, builders.meco_2, builders.zuco_1, builders.zuco_2, builders.onestop)


@pytest.mark.parametrize(
    "build",
    [words, words_in_order, sentences, text, *(b for b in builders.BUILDERS if b not in _BINARY)],
    ids=lambda build: build.__name__,
)
@pytest.mark.slow
def test_damage_never_crashes(tmp_path, build):
    build(builders.plain(), tmp_path)
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    rng = np.random.default_rng(list(build.__name__.encode()))
    whole, read = read_corpus(tmp_path), 0
    for run in range(10 * RUNS):
        if run >= RUNS and read >= FEWEST_READ:
            break
        file = files[rng.integers(len(files))]
        original = file.read_bytes()
        if file.suffix == ".gz" and run % 2:  # nearly all damage to the packed bytes is noticed
            file.write_bytes(gzip.compress(damaged(gzip.decompress(original), rng)))
        else:
            file.write_bytes(damaged(original, rng))
        with contextlib.suppress(InputError):
            assert_holds_together(read_with_problems(tmp_path, {})[0])
            assert inspect_corpus(tmp_path)["sentences"] > 0
            read += 1
        file.write_bytes(original)

    assert read >= FEWEST_READ, "the damaged files were refused, so nothing was checked"
    pd.testing.assert_frame_equal(read_corpus(tmp_path).sentences, whole.sentences)


def assert_holds_together(corpus):
    """Whatever was read, its tables must tell of the same words and the same times."""
    sentences, readings = corpus.sentences.set_index("sentence_id"), corpus.word_readings
    assert sentences.index.is_unique
    assert sentences["text"].tolist() == list(map(" ".join, corpus.words))
    assert all(corpus.words)
    if "total_fixation" not in readings:
        return
    words = dict(zip(sentences.index, corpus.words, strict=True))
    assert all(words[r.sentence_id][r.position - 1] == r.word for r in readings.itertuples())
    assert not (readings["total_fixation"] < 0).any()
    expected = by_definition(readings.astype({"sentence_id": "str"}))
    np.testing.assert_allclose(sentences["total_fixation"][expected.index], expected)
