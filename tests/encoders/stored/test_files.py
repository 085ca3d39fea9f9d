import json

import h5py
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from horsa.errors import HorsaWarning, InputError
from horsa.runtime import memory
from tests.encoders.support import arrays, corpus_of, opened, vectors

IDS = ["s2", "s10", "é-1", "01", "1"]
TEXTS = ["One.", "Two, too.", "=1+1", "NA", "Five"]
CORPUS = corpus_of(TEXTS, IDS)
ORDER = [3, 0, 4, 2, 1]
SAVED_IDS = [IDS[row] for row in ORDER]
X = np.random.default_rng(0).normal(size=(5, 3)).round(4)
RDM = squareform(pdist(X))


def table(rows):
    return pd.DataFrame(rows, index=pd.Index(SAVED_IDS, name="sentence_id")).add_prefix("d")


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as stored:
        for name, array in arrays.items():
            stored[name] = array


def lists(rows):
    return pd.DataFrame({"id": SAVED_IDS, "embedding": rows.tolist()})


WRITERS = {
    "a.npz": lambda path, rows: np.savez(path, vectors=rows, sentence_id=SAVED_IDS),
    "by_id.npz": lambda path, rows: np.savez(path, **dict(zip(SAVED_IDS, rows, strict=True))),
    "a.safetensors": lambda path, rows: safetensors.numpy.save_file(
        {"x": rows}, path, {"sentence_id": json.dumps(SAVED_IDS)}
    ),
    "a.h5": lambda path, rows: save_hdf5(path, x=rows, sentence_id=SAVED_IDS),
    "hdf5_by_content": lambda path, rows: save_hdf5(path, **{"g/x": rows, "g/IDs": SAVED_IDS}),
    "a.csv": lambda path, rows: table(rows).to_csv(path),
    "numbered.csv": lambda path, rows: table(rows).reset_index().to_csv(path),
    "row_names.csv": lambda path, rows: table(rows).rename_axis(None).to_csv(path),
    "german.csv": lambda path, rows: table(rows).to_csv(path, sep=";", decimal=","),
    "a.tsv.gz": lambda path, rows: table(rows).to_csv(path, sep="\t", encoding="utf-16"),
    "a.xlsx": lambda path, rows: table(rows).to_excel(path),
    "a.parquet": lambda path, rows: table(rows).rename_axis(None).to_parquet(path),
    "lists.csv": lambda path, rows: lists(rows).to_csv(path, index=False),
    "lists.parquet": lambda path, rows: lists(rows).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_vectors_and_rdms_are_joined_by_id_in_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name, X[ORDER])
    source = opened(tmp_path / name, CORPUS)

    np.testing.assert_array_equal(arrays(source), [X])
    assert (source.names, source.provenance["matched_by"]) == (("M",), "id")

    if name != "by_id.npz":  # which has no order for its columns to follow
        WRITERS[name](tmp_path / name, RDM[ORDER][:, ORDER])
        np.testing.assert_allclose(vectors(tmp_path / name, CORPUS, distance="precomputed"), [RDM])


@pytest.mark.parametrize("name", ["a.npz", "a.safetensors", "a.h5", "a.parquet", "lists.csv"])
def test_a_damaged_file_gives_its_vectors_or_a_clear_error(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path, X[ORDER])
    whole = path.read_bytes()
    for length in rng.integers(0, len(whole) - 12, 15):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            opened(path, CORPUS)


def test_an_npy_file_is_mapped_and_taken_in_order_with_a_notice(tmp_path):
    np.save(tmp_path / "x.npy", np.array([X, 2 * X, 3 * X], np.float32))

    with pytest.warns(HorsaWarning, match="no sentence ids"):
        source = opened(str(tmp_path / "x.npy"), CORPUS, layers="2-3")

    assert (source.names, source.depth, source.widths) == (("M2", "M3"), 3, (3, 3))
    assert all(isinstance(layer, np.memmap) for layer in arrays(source))
    np.testing.assert_allclose(arrays(source), [2 * X, 3 * X], rtol=1e-6)


def test_large_arrays_are_reordered_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MEMORY_BYTES", 0)
    monkeypatch.setattr(memory, "_COPY_BYTES", 50)
    WRITERS["a.h5"](tmp_path / "a.h5", X[ORDER])

    (found,) = arrays(opened(tmp_path / "a.h5", CORPUS))

    assert isinstance(found, np.memmap)
    np.testing.assert_array_equal(found, X)


def test_several_arrays_are_layers_in_the_order_of_their_numbers(tmp_path):
    save_hdf5(tmp_path / "a.h5", layer_10=X[:, :2], layer_2=X, sentence_id=IDS)

    with pytest.warns(HorsaWarning, match="'M1 = layer_2', 'M2 = layer_10'"):
        source = opened(tmp_path / "a.h5", CORPUS)

    assert source.widths == (3, 2)


def test_one_array_of_a_file_can_be_named(tmp_path):
    path = tmp_path / "a.h5"
    save_hdf5(path, mask=np.ones(9), **{"ann/bold": X[ORDER], "ann/sentence_id": SAVED_IDS})

    np.testing.assert_array_equal(vectors(f"{path}:ann/bold", CORPUS), [X])
    with pytest.raises(InputError, match="FILE:NAME"):
        opened(path, CORPUS)
    with pytest.raises(InputError, match=r"no array 'bold'. It has 'ann/bold'"):
        opened(f"{path}:bold", CORPUS)


def test_ids_or_other_numbers_beside_the_vectors_never_become_a_layer(tmp_path):
    np.savez(tmp_path / "a.npz", vectors=X, item=np.arange(5))

    with pytest.raises(InputError, match=r"array item.*sentence_id"):
        opened(tmp_path / "a.npz", CORPUS)


def test_bfloat16_tensors_and_whole_numbers_as_ids(tmp_path):
    tensor = torch.tensor(X).bfloat16()
    arrays = {"x": tensor, "sentence_id": torch.tensor([4, 3, 2, 1, 0])}
    safetensors.torch.save_file(arrays, tmp_path / "a.safetensors")

    found = vectors(tmp_path / "a.safetensors", corpus_of(TEXTS, list("01234")))

    np.testing.assert_array_equal(found[0], tensor.float().flip(0))


def test_a_sparse_file_stays_sparse(tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.csc_matrix(X))

    (found,) = arrays(opened(tmp_path / "a.npz", CORPUS))

    np.testing.assert_array_equal(found.toarray(), X)


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, sentence_id=np.array(IDS, object))
    np.save(tmp_path / "a.npy", X.astype(object))
    pd.to_pickle(X, tmp_path / "a.pkl")
    pd.to_pickle(X, tmp_path / "b.npy")

    for name, message in [
        ("a.npz", "dtype=str"),
        ("a.npy", "only a pickle"),
        ("a.pkl", "does not load"),
        ("b.npy", "not what its suffix says"),
    ]:
        with pytest.raises(InputError, match=message):
            opened(tmp_path / name, CORPUS)


def test_the_columns_of_an_rdm_are_joined_by_id_too(tmp_path):
    pd.DataFrame(RDM, index=IDS, columns=IDS).iloc[ORDER, ::-1].to_csv(tmp_path / "a.csv")

    np.testing.assert_allclose(vectors(tmp_path / "a.csv", CORPUS, distance="precomputed"), [RDM])


def test_an_rdm_with_ids_only_above_its_columns_is_joined_by_them(tmp_path):
    pd.DataFrame(RDM[ORDER][:, ORDER], columns=SAVED_IDS).to_csv(tmp_path / "a.csv", index=False)

    np.testing.assert_allclose(vectors(tmp_path / "a.csv", CORPUS, distance="precomputed"), [RDM])


def test_texts_are_checked_against_the_corpus(tmp_path):
    frame = pd.DataFrame(X).assign(sentence_id=IDS, text=[text.upper() for text in TEXTS])
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.assign(sentence_id=IDS[::-1]).to_csv(tmp_path / "b.csv", index=False)

    np.testing.assert_array_equal(vectors(tmp_path / "a.csv", CORPUS), [X])
    with pytest.raises(InputError, match=r"has the text 'FIVE' for sentence 's2', which is 'One.'"):
        opened(tmp_path / "b.csv", CORPUS)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_a_matrix_without_a_header_keeps_its_first_row(tmp_path, delimiter):
    for matrix, distance in ((X, None), (RDM, "precomputed")):
        np.savetxt(tmp_path / "a.txt", matrix, delimiter=delimiter)
        with pytest.warns(HorsaWarning, match="has no (header|sentence ids)"):
            found = vectors(tmp_path / "a.txt", CORPUS, distance=distance)
        np.testing.assert_array_equal(found, [matrix])


def test_row_numbers_are_neither_ids_nor_a_dimension(tmp_path):
    pd.DataFrame(X).to_csv(tmp_path / "a.csv")

    np.testing.assert_array_equal(vectors(tmp_path / "a.csv", corpus_of(TEXTS)), [X])
    with pytest.raises(InputError, match="could be row numbers"):
        opened(tmp_path / "a.csv", corpus_of(TEXTS, list("43210")))
    with pytest.warns(HorsaWarning, match="in the corpus's order"):
        found = vectors(tmp_path / "a.csv", corpus_of(TEXTS, list("12345")))
    np.testing.assert_array_equal(found, [X])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("15;25\n" * 3, "add a row of column names"),
        ("0,1\n1.5,2.5\n3.5,4.5\n", "2 rows below its first"),
        ("2,1.5\n3,2.5\n1,3.5\n", "Rename it to sentence_id"),
        ("x,item,y\n5,2,1\n6,3,2\n8,1,4\n", "'item' .* Rename it to sentence_id"),
        ("id,x,y\n1,1,2\n2,high,3\n3,1,4\n", "row 3, column x: 'high' is not a number"),
        ("id,x,y\n1,1,2\n2,,3\n3,1,4\n", "sentence '2' has a missing"),
        ("id,x,y\n1,1,2\n2,2,3\n2,1,4\n", "more than one row for the ids '2'"),
        ("id,x,y\n01,1,2\n2,2,3\n3,1,4\n", "lacks '1'; it has '01'"),
        ('id,v\n1,"[1, 2]"\n2,"[1]"\n3,"[3, 4]"\n', "row 3, column v: '.1.' is not a list"),
        ("id\n1\n2\n3\n", "no columns of numbers"),
        ("", "is empty"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        opened(tmp_path / "a.csv", corpus_of(list("abc"), list("123")))


def test_a_table_without_a_header_may_have_decimal_commas(tmp_path):
    (tmp_path / "a.csv").write_text("1,5;2,5\n3,5;4,5\n5,5;6,5\n")
    (found,) = vectors(tmp_path / "a.csv", corpus_of(list("abc"), list("123")))
    assert found.tolist() == [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]]
