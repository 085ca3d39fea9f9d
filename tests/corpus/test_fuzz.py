"""Damaged files give a corpus or an InputError, never a crash. HORSA_FUZZ_RUNS runs more."""

import contextlib
import os

import numpy as np
import pytest

from horsa.corpus.inspection import inspect_corpus
from horsa.errors import InputError
from tests.corpus.formats import builders
from tests.corpus.samples import saved

RUNS = int(os.environ.get("HORSA_FUZZ_RUNS", "15"))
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
def test_damage_never_crashes(tmp_path, build):
    build(builders.plain(), tmp_path)
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    rng = np.random.default_rng(list(build.__name__.encode()))
    for _ in range(RUNS):
        file = files[rng.integers(len(files))]
        original = file.read_bytes()
        file.write_bytes(damaged(original, rng))
        with contextlib.suppress(InputError):
            found = inspect_corpus(tmp_path)
            assert 0 < found["sentences"] <= found["words"]
        file.write_bytes(original)
