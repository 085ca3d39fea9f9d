from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import scipy.io
from rdata.conversion.to_r import build_r_list
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from horsa.errors import HorsaWarning, InputError
from tests.encoders.support import arrays, corpus_of, opened, vectors

IDS = ["s2", "s10", "s3", "01", "1"]
CORPUS = corpus_of(["One.", "Two.", "Three.", "Four.", "Five."], IDS)
X = np.random.default_rng(0).normal(size=(5, 3))
RDM = squareform(pdist(X))


def save_r(path, values, **attributes):
    convert = rdata.conversion.convert_python_to_r_data
    data = convert(values)
    pairs = [(convert(k).object.value[0], convert(v).object) for k, v in attributes.items()]
    symbol = lambda name: rdata.conversion.to_r.build_r_object(  # noqa: E731
        rdata.parser.RObjectType.SYM, value=name
    )
    info = replace(data.object.info, attributes=True, object="class" in attributes)
    listed = build_r_list([(symbol(name), value) for name, value in pairs])
    data = replace(data, object=replace(data.object, info=info, attributes=listed))
    rdata.unparser.unparse_file(path, data)


def test_a_dist_object_is_joined_by_its_labels(tmp_path):
    attributes = {"Labels": np.array(IDS[::-1]), "Size": 5, "class": "dist"}
    save_r(tmp_path / "d.rds", pdist(X[::-1]), **attributes)
    np.testing.assert_allclose(vectors(tmp_path / "d.rds", CORPUS), [RDM])


@pytest.mark.parametrize(("matrix", "distance"), [(X, None), (RDM[:, ::-1], "precomputed")])
def test_a_matrix_is_joined_by_its_row_names(tmp_path, matrix, distance):
    names = [np.array(IDS[::-1]), None]
    shape = np.array(matrix.shape, np.int32)
    save_r(tmp_path / "m.rds", matrix[::-1].ravel("F"), dim=shape, dimnames=names)
    found = vectors(tmp_path / "m.rds", CORPUS, distance=distance)
    np.testing.assert_allclose(found, [RDM if distance else X])


def test_one_object_of_r_data_is_named(tmp_path):
    frame = pd.DataFrame(X[::-1], pd.Index(IDS[::-1], object), list("abc"))
    rdata.write_rda(tmp_path / "s.RData", {"a": 2 * X, "b": 3 * X})
    rdata.write_rds(tmp_path / "f.rds", frame)
    np.testing.assert_allclose(vectors(f"{tmp_path / 's.RData'}:b", CORPUS), [3 * X])
    np.testing.assert_allclose(vectors(tmp_path / "f.rds", CORPUS), [X])
    with pytest.raises(InputError, match=r"'a', 'b'.*FILE:NAME"):
        opened(tmp_path / "s.RData", CORPUS)


def test_a_data_frame_is_not_preferred_to_a_matrix_beside_it(tmp_path):
    rdata.write_rda(tmp_path / "s.RData", {"emb": X, "meta": pd.DataFrame({"rt": X[:, 0]})})
    with pytest.raises(InputError, match=r"'emb', 'meta'.*FILE:NAME"):
        opened(tmp_path / "s.RData", CORPUS)


@pytest.mark.parametrize("kind", [str, np.int32])
def test_row_names_that_are_numbers_are_ids(tmp_path, kind):
    ids, order = np.array([1, 2, 3, 10, 11]), [0, 3, 4, 1, 2]
    names = pd.Index(ids[order].astype(kind), object if kind is str else kind)
    rdata.write_rds(tmp_path / "f.rds", pd.DataFrame(X[order], names, list("abc")))
    corpus = corpus_of(CORPUS.sentences["text"], map(str, ids))
    np.testing.assert_allclose(vectors(tmp_path / "f.rds", corpus), [X])


def test_the_numbers_that_r_gives_rows_are_no_ids(tmp_path):
    rdata.write_rds(tmp_path / "f.rds", pd.DataFrame(X, pd.RangeIndex(1, 6), list("abc")))
    np.testing.assert_allclose(vectors(tmp_path / "f.rds", CORPUS), [X])
    with pytest.raises(InputError, match="row numbers or the corpus's ids"):
        opened(tmp_path / "f.rds", corpus_of(CORPUS.sentences["text"], "21345"))


def test_a_matrix_of_integer64_keeps_its_values(tmp_path):
    counts = (1e10 * X).astype(np.int64)
    attributes = {"dim": np.int32(X.shape), "dimnames": [np.array(IDS[::-1]), None]}
    bits = counts[::-1].ravel("F").view(np.float64)
    save_r(tmp_path / "m.rds", bits, **attributes, **{"class": "integer64"})
    np.testing.assert_array_equal(vectors(tmp_path / "m.rds", CORPUS), [counts])


def test_matlab_vectors_with_ids_and_with_layers_last(tmp_path):
    stack = np.dstack([X, 2 * X])[::-1]
    scipy.io.savemat(tmp_path / "a.mat", {"x": stack, "sentence_id": np.array(IDS[::-1], object)})
    np.testing.assert_array_equal(vectors(tmp_path / "a.mat", CORPUS), [X, 2 * X])


@pytest.mark.parametrize("member", ["", ":RDMs"])
@pytest.mark.parametrize("rdms", [[RDM], [RDM, 2 * pdist(X)]], ids=["one", "two"])
def test_the_rdms_of_the_matlab_toolbox(tmp_path, rdms, member):
    fields = [("RDM", object), ("name", object), ("color", object)]
    structs = np.array([(rdm, "V1 | left", np.ones(3)) for rdm in rdms], fields)
    scipy.io.savemat(tmp_path / "a.mat", {"RDMs": structs}, do_compression=True)
    found = vectors(f"{tmp_path / 'a.mat'}{member}", CORPUS)
    np.testing.assert_allclose(found, [RDM, 2 * RDM][: len(rdms)])


def test_matlab_7_3_stores_its_axes_reversed(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as stored:
        stored["x"] = X[::-1].T
        references = []
        for name in IDS[::-1]:
            cell = stored.create_dataset(f"#refs#/{name}", data=[[ord(c)] for c in name])
            cell.attrs["MATLAB_class"] = np.bytes_("char")
            references.append(cell.ref)
        stored.create_dataset("sentence_id", data=[references], dtype=h5py.ref_dtype)
    with (tmp_path / "a.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    np.testing.assert_array_equal(vectors(tmp_path / "a.mat", CORPUS), [X])


def test_subjects_by_sessions_beside_other_variables(tmp_path):
    structs = np.zeros((1, 3, 2), [("RDM", object), ("name", object)])
    for number, place in enumerate(np.ndindex(2, 3), start=1):
        structs[0, place[1], place[0]] = (number * RDM, "hIT")
    scipy.io.savemat(tmp_path / "a.mat", {"RDMs": structs, "categoryVectors": X})
    np.testing.assert_allclose(vectors(tmp_path / "a.mat", CORPUS), [n * RDM for n in range(1, 7)])


def test_a_sparse_matrix_of_matlab_7_3(tmp_path):
    matrix = sparse.csc_array(X * (X > -0.5))
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as stored:
        group = stored.create_group("x")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(5))
        group.update(data=matrix.data, ir=np.uint64(matrix.indices), jc=np.uint64(matrix.indptr))
    with (tmp_path / "a.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    (found,) = arrays(opened(tmp_path / "a.mat", CORPUS), cache=False)
    np.testing.assert_array_equal(found.toarray(), matrix.toarray())


def test_dimensions_that_no_item_has_are_dropped():
    voxels = np.insert(X, 1, np.nan, axis=1)
    with pytest.warns(HorsaWarning, match="dropped: 1 of 4"):
        np.testing.assert_array_equal(vectors(voxels, CORPUS), [X])
    voxels[2, 0] = np.nan
    with pytest.raises(InputError, match="sentence 's3' has a missing"):
        opened(voxels, CORPUS)
