"""Rows are joined by any label that matches one to one, and a descriptor is no dimension."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from horsa.errors import InputError
from tests.encoders.support import corpus_of, opened, vectors

TEXTS, IDS = np.array(["time", "Run!", "A cat.", "Five dogs.", "No."]), np.array(list("12345"))
CORPUS = corpus_of(list(TEXTS), list(IDS), stimulus=list("vwxyz"))
X = np.random.default_rng(0).normal(size=(5, 9))
RDM, ORDER = squareform(pdist(X)), [3, 0, 4, 2, 1]
VOXELS = pd.DataFrame(X[ORDER]).add_prefix("voxel_")


@pytest.mark.parametrize("labels", [IDS, TEXTS], ids=["ids", "texts"])
@pytest.mark.parametrize("empty", [0, np.nan])
@pytest.mark.parametrize("upper", [False, True])
def test_one_triangle_is_mirrored_before_it_is_ordered(tmp_path, labels, empty, upper):
    half = np.where(np.tri(5, dtype=bool), RDM[np.ix_(ORDER, ORDER)], empty)
    pd.DataFrame(half.T if upper else half, labels[ORDER], labels[ORDER]).to_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(vectors(tmp_path / "a.csv", CORPUS, distance="precomputed"), [RDM])


@pytest.mark.parametrize(
    "labels",
    [{"item_id": IDS}, {"word_id": TEXTS}, {"text": TEXTS}, {"names": TEXTS, "run": np.arange(5)}],
    ids="-".join,
)
def test_an_archive_is_joined_by_its_labels(tmp_path, labels):
    np.savez(tmp_path / "a.npz", x=X[ORDER], **{name: own[ORDER] for name, own in labels.items()})
    np.testing.assert_array_equal(vectors(tmp_path / "a.npz", CORPUS), [X])


@pytest.mark.parametrize(
    "label",
    [{"sentence_id": IDS}, {"item": IDS}, {"shown": TEXTS}, {"stimulus": np.array(list("vwxyz"))}],
    ids="-".join,
)
def test_descriptors_are_no_dimensions(tmp_path, label):
    before = pd.DataFrame({name: own[ORDER] for name, own in label.items()})
    table = before.assign(subject=7, run=1).join(VOXELS).assign(onset=np.arange(5) * 8, kind="a")
    table.to_csv(tmp_path / "a.csv", index=False)
    np.testing.assert_allclose(vectors(tmp_path / "a.csv", CORPUS), [X])


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"motion": 0.3}, "'motion' beside its numbered"), ({"trial": IDS[ORDER]}, "numbers like")],
)
def test_what_could_be_a_dimension_or_an_id_is_asked_about(columns, message):
    with pytest.raises(InputError, match=message):
        opened(VOXELS.assign(**columns), CORPUS)
