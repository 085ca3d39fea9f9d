import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from horsa.errors import HorsaWarning, InputError
from horsa.rsa.api import agreement
from tests.encoders.support import TEXTS, arrays, corpus_of, opened, vectors

CORPUS = corpus_of(list("wxyz"), list("abcd"))
X = np.random.default_rng(0).normal(size=(4, 6))
RDM = squareform(pdist(X))


def test_the_same_vectors_under_reversed_ids_agree():
    frame = pd.DataFrame(X, index=list("abcd"))

    layers = {"x": vectors(frame, CORPUS)[0], "y": vectors(frame[::-1], CORPUS)[0]}

    np.testing.assert_array_equal(layers["y"], X)
    assert list(agreement(layers)["x-y"]) == [1] * 4


def test_different_sets_of_ids_are_named():
    with pytest.raises(InputError, match="lacks 'd'; it has 'e'"):
        opened(pd.DataFrame(X, index=list("abce")), CORPUS)


def test_a_default_index_is_row_numbers_unless_it_could_be_ids():
    np.testing.assert_array_equal(vectors(pd.DataFrame(X), CORPUS), [X])
    with pytest.raises(InputError, match="could be row numbers"):
        opened(pd.DataFrame(X), corpus_of(list("wxyz"), list("3210")))


def test_the_users_frame_is_left_as_it_was():
    frame = pd.DataFrame({"embedding": list(X)}, index=list("abcd"))

    np.testing.assert_array_equal(vectors(frame, CORPUS), [X])
    assert isinstance(frame.iloc[0, 0], np.ndarray)
    assert frame.index.name is None


@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.matrix, np.ndarray.tolist, list, lambda x: torch.tensor(x, requires_grad=True)],
)
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_any_kind_of_array_is_one_layer(convert):
    source = opened(convert(X), CORPUS, layers="5")

    np.testing.assert_array_equal(arrays(source), [X])
    assert (source.names, source.vector_distance) == (("M",), None)


def test_a_list_of_layers_may_mix_widths_and_kinds():
    source = opened([X, sparse.coo_array(X[:, :3]), X[:, :2] > 0], CORPUS)

    assert (source.names, source.widths) == (("M1", "M2", "M3"), (6, 3, 2))
    np.testing.assert_array_equal(arrays(source)[1].toarray(), X[:, :3])


@pytest.mark.parametrize("square", [RDM, X[:, :4], pd.DataFrame(RDM), np.array([RDM, RDM])])
def test_a_square_array_needs_a_distance(square):
    with pytest.raises(InputError, match=r"is square .* could be distances or vectors"):
        opened(square, CORPUS)


def test_square_vectors_are_never_an_rdm_and_an_rdm_is_not_silently_vectors():
    assert opened(X[:, :4], CORPUS, distance="cosine").distance == "cosine"
    with pytest.raises(InputError, match="symmetric"):
        opened(X[:, :4], CORPUS, distance="precomputed")
    with pytest.raises(InputError, match="similarities"):
        opened(np.corrcoef(X), CORPUS, distance="precomputed")
    with pytest.warns(HorsaWarning, match="looks like an RDM"):
        opened(RDM, CORPUS, distance="cosine")


def test_an_rdm_may_be_its_upper_triangle():
    np.testing.assert_array_equal(vectors(pdist(X), CORPUS, distance="precomputed"), [RDM])
    found = vectors(np.array([pdist(X), pdist(2 * X)]), CORPUS, distance="precomputed")
    np.testing.assert_array_equal(found, [RDM, 2 * RDM])


def test_vectors_as_wide_as_a_triangle_is_long_are_not_taken_for_rdms():
    with pytest.raises(InputError, match="give it another distance"):
        opened(X, CORPUS, distance="precomputed")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (X[:3], r"shape \(3, 6\), but for 4 sentences"),
        (X.T, "Reorder its axes"),
        (np.ones((4, 2, 3)), "Reorder its axes"),
        (np.ones((4, 0)), "shape"),
        (pdist(X), "upper triangle"),
        (X.astype(complex), "real numbers"),
        (np.where([[0], [0], [1], [0]], np.nan, X), "layer M .* sentence 'c' has a missing"),
        (np.ma.masked_less(X, 0), "masked"),
        ([[1, 2], [3]], "no array"),
        ([pd.DataFrame(X)], "ids would be lost"),
        ({"a": X}, "no array"),
        (None, "no array"),
        ([], "no vectors"),
    ],
)
def test_what_cannot_be_vectors_is_refused(value, message):
    with pytest.raises(InputError, match=message):
        opened(value, CORPUS)


def test_a_function_is_called_once_on_the_sentences_in_order():
    calls = []

    def lengths(texts):
        calls.append(texts)
        return [[[len(text), layer] for text in texts] for layer in range(3)]

    source = opened(lengths, layers="1,3")

    assert arrays(source)[1].tolist() == [[len(text), 2] for text in TEXTS]
    assert (calls, source.names) == ([list(TEXTS)], ("M1", "M3"))
    assert source.baseline("untrained", 0) is None
    arrays(source.baseline("shuffled", 0))
    assert calls[1] != calls[0]
    assert [sorted(text.split()) for text in calls[1]] == [sorted(text.split()) for text in TEXTS]


def test_a_functions_copies_are_tied_unless_they_truly_differ():
    given = np.random.default_rng(0).normal(size=(2, 8, 5))
    given[0, 7] = given[0, 1] + 1e-7

    found = vectors(lambda texts: given)

    np.testing.assert_array_equal(found[0, 7], given[0, 1])
    np.testing.assert_array_equal(found[1], given[1])
    assert (given[0, 7] != given[0, 1]).all()


def test_a_functions_wrong_result_is_named():
    with pytest.raises(InputError, match="M's result has the shape"):
        opened(lambda texts: np.ones((2, 3)))


def test_a_large_dimension_does_not_make_copies_of_a_word_alike():
    text = ["the cat saw the dog", "we met all of the owls"]
    words = " ".join(text).split()
    given = np.c_[[6e6 if word == "the" else 500 for word in words], np.arange(len(words))]

    np.testing.assert_array_equal(vectors(lambda _: given, corpus_of(text), unit="word"), [given])
