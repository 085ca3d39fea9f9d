import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import horsa
from horsa.encoders.rsatoolbox import from_rsatoolbox, to_rsatoolbox
from horsa.errors import InputError
from tests.encoders.support import arrays, corpus_of, opened

rsatoolbox = pytest.importorskip("rsatoolbox")

IDS = ["s2", "s10", "é-1", "01", "1"]
CORPUS = corpus_of(list("abcde"), IDS)
X, Y = np.random.default_rng(0).normal(size=(2, 5, 7))
RDM_X, RDM_Y = (squareform(pdist(vectors, "correlation")) for vectors in (X, Y))


def labelled(rdm):
    return pd.DataFrame(rdm, index=pd.Index(IDS, name="sentence_id"), columns=IDS)


def computed_there(descriptor="sentence_id"):
    """rsatoolbox sorts the patterns by their descriptor, without saying so."""
    data = [rsatoolbox.data.Dataset(v, obs_descriptors={descriptor: IDS}) for v in (X, Y)]
    rdms = rsatoolbox.rdm.calc_rdm(data, method="correlation", descriptor=descriptor)
    assert list(rdms.pattern_descriptors[descriptor]) != IDS
    return rdms


@pytest.mark.parametrize("descriptor", ["sentence_id", "stimulus"])
def test_rdms_as_a_model_are_joined_by_their_labels(descriptor):
    source = opened(computed_there(descriptor), CORPUS)

    np.testing.assert_allclose(arrays(source), [RDM_X, RDM_Y], atol=1e-12)
    assert (source.names, source.distance) == (("M1", "M2"), "precomputed")


def test_other_labels_are_named():
    with pytest.raises(InputError, match="lacks 's9'; it has '1'"):
        opened(computed_there(), corpus_of(list("abcde"), [*IDS[:4], "s9"]))


def test_the_automatic_index_counts_as_ids_only_if_asked_for():
    rdms = rsatoolbox.rdm.RDMs(RDM_X[None])

    with pytest.raises(InputError, match="no 'sentence_id'"):
        opened(rdms, corpus_of(list("abcde"), list("01234")))
    assert list(from_rsatoolbox(rdms, descriptor="index")["rdm1"].index) == list("01234")


def test_a_round_trip_joins_by_label_and_is_exact():
    rdms = to_rsatoolbox({"x": labelled(RDM_X), "y": labelled(RDM_Y).iloc[::-1]}, measure="r")

    found = from_rsatoolbox(rdms)

    assert (list(found), rdms.dissimilarity_measure) == (["x", "y"], "r")
    pd.testing.assert_frame_equal(found["y"], labelled(RDM_Y), check_exact=True)
    np.testing.assert_array_equal(
        arrays(opened(found["y"], CORPUS, distance="precomputed")), [RDM_Y]
    )


def test_rsatoolbox_works_on_what_it_is_given():
    rdms = to_rsatoolbox({"x": RDM_X, "y": RDM_Y}, sentence_ids=IDS)

    found = rsatoolbox.rdm.compare(rdms[0], rdms[1], method="corr")

    assert found[0, 0] == pytest.approx(np.corrcoef(squareform(RDM_X), squareform(RDM_Y))[0, 1])
    part = rdms.subset_pattern("sentence_id", IDS[1:4])
    np.testing.assert_array_equal(from_rsatoolbox(part)["x"], RDM_X[1:4, 1:4])


@pytest.mark.parametrize(
    ("rdms", "message"),
    [
        ({"x": X}, r"need \(5, 5\) numbers"),
        ({"x": np.triu(RDM_X)}, "symmetric"),
        ({"x": 1 - RDM_X}, "similarities"),
        ({"x": labelled(RDM_X), "y": RDM_Y}, "Give sentence_ids"),
        ({"x": labelled(RDM_X), "y": pd.DataFrame(RDM_Y)}, "lacks 's2'"),
        (RDM_X, "by name"),
    ],
)
def test_what_is_no_set_of_rdms_is_refused(rdms, message):
    with pytest.raises(InputError, match=message):
        to_rsatoolbox(rdms)


def test_repeated_names_and_labels_are_refused():
    rdms = to_rsatoolbox({"x": RDM_X, "y": RDM_Y}, sentence_ids=IDS)

    with pytest.raises(InputError, match="Several of the RDMs are named 'x'"):
        from_rsatoolbox(rdms.subsample("name", ["x", "x"]))
    with pytest.raises(InputError, match="more than one row for the ids 's2'"):
        from_rsatoolbox(rdms.subsample_pattern("sentence_id", ["s2", "s2", "1"]))


@pytest.mark.parametrize("compare", [horsa.agreement, horsa.rsm])
def test_rdms_are_not_taken_for_vectors(compare):
    rdms = {"x": RDM_X, "y": RDM_Y}
    frames = horsa.from_rsatoolbox(horsa.to_rsatoolbox(rdms))
    expected = compare(rdms, distance="precomputed").to_numpy()

    np.testing.assert_array_equal(compare(frames), expected)
    np.testing.assert_array_equal(compare({"x": frames["x"], "y": frames["y"]}), expected)
    with pytest.raises(InputError, match=r'x is symmetric .* distance="precomputed"'):
        compare(rdms)
