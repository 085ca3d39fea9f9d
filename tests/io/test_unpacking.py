"""The limit on unpacking holds for formats that compress their own parts."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import horsa
from horsa.io import limits

CORPUS = pd.DataFrame({"text": ["One cat.", "Two cats.", "No cats.", "Red cats."]})
ONES = np.ones((4, 500_000))


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(limits, "SMALL_UNPACKED_BYTES", 1_000_000)
    monkeypatch.setattr(limits, "MAX_PACKING_RATIO", 4)


def run(spec):
    return horsa.run(CORPUS, {"A": spec}, features=["none"], resamples=0)


def hdf5(path, **how):
    with h5py.File(path, "w") as stored:
        stored.create_dataset("large", ONES.shape, float, **how)
        stored["small"] = np.arange(12.0).reshape(4, 3) ** 2


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("dense.npz", lambda path: np.savez_compressed(path, ONES)),
        ("sparse.npz", lambda path: sparse.save_npz(path, sparse.csr_array(ONES[:, :50_000]))),
        ("packed.h5", lambda path: hdf5(path, data=ONES, compression="gzip")),
        ("unwritten.h5", hdf5),
        ("lists.parquet", lambda path: pd.DataFrame({"vector": list(ONES)}).to_parquet(path)),
    ],
)
def test_vectors_that_unpack_too_far_are_refused(tmp_path, name, save):
    save(tmp_path / name)
    with pytest.raises(horsa.InputError, match=f"{name} unpacks to over"):
        run(tmp_path / name)


@pytest.mark.slow
def test_only_the_array_that_is_read_counts(tmp_path):
    hdf5(tmp_path / "a.h5")
    assert len(run(f"{tmp_path / 'a.h5'}:small").layers) == 1


@pytest.mark.slow
def test_a_large_file_that_is_not_packed_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000)
    np.savez(tmp_path / "a.npz", np.random.default_rng(0).normal(size=(4, 500)))
    assert len(run(tmp_path / "a.npz").layers) == 1


def matlab_hdf5(path):
    with h5py.File(path, "w", userblock_size=512) as stored:
        stored.create_dataset("sentenceData/word", (10**6, 1), h5py.ref_dtype)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def long_texts(path):
    texts = [letter * 10**6 for letter in "abc"]
    pd.DataFrame({"text": texts}).to_parquet(path, compression="zstd")


@pytest.mark.parametrize(
    "save",
    [
        lambda path: scipy.io.savemat(path, {"sentenceData": ONES}, False, do_compression=True),
        matlab_hdf5,
        long_texts,
    ],
)
def test_a_corpus_that_unpacks_too_far_is_refused(tmp_path, save):
    save(tmp_path / "corpus")
    with pytest.raises(horsa.InputError, match="unpacks to over"):
        horsa.read_corpus(tmp_path / "corpus")
