import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import horsa
from horsa.data.layers import Distances, Vectors, matched_pairs

X, Y = np.random.default_rng(0).normal(size=(2, 12, 5)) + np.arange(5)
IDS = [f"1:{k}" for k in range(12)]


class Encoded(dict):
    ids, unit = tuple(IDS), "word"


@pytest.mark.parametrize("function", [horsa.agreement, horsa.rsm])
def test_layers_may_say_what_they_are(function):
    expected = function({"x": X, "y": Y}, distance={"x": "euclidean", "y": "correlation"})
    ready = Distances(horsa.rdm(Y))
    assert function({"x": Vectors(X, "euclidean"), "y": ready}).equals(expected)
    assert function({"x": Vectors(X), "y": ready}, distance="euclidean").equals(expected)
    assert function({"x": X, "y": ready}, distance={"x": "euclidean"}).equals(expected)
    with pytest.raises(horsa.InputError, match="given as Distances"):
        function({"x": X, "y": ready}, distance={"x": "cosine", "y": "cosine"})


def test_normalising_leaves_ready_distances_as_they_are():
    ready = Distances(horsa.rdm(Y))
    with pytest.warns(horsa.HorsaWarning, match="stay as given: 'y'"):
        found = horsa.agreement({"x": X, "y": ready}, normalize="center")
    assert found.equals(horsa.agreement({"x": X - X.mean(axis=0), "y": Y}))
    with pytest.raises(horsa.InputError, match="no layer holds vectors"):
        horsa.agreement({"x": ready, "y": ready}, normalize="center")


def test_the_ids_of_a_mapping_are_the_index():
    found = horsa.agreement(Encoded(x=X, y=pd.DataFrame(Y, index=IDS)[::-1]))
    assert (found.index.name, found.index.tolist()) == ("word_id", IDS)
    assert_array_equal(found, horsa.agreement({"x": X, "y": Y}))
    with pytest.raises(horsa.InputError, match="the list of ids has 12"):
        horsa.agreement(Encoded(x=X[1:], y=Y[1:]))


def test_words_are_joined_by_word_id_and_named_as_words():
    x, y = (pd.DataFrame(one).assign(sentence_id=[1, 2] * 6, word_id=IDS) for one in (X, Y))
    found = horsa.agreement({"x": x, "y": y[::-1]})
    assert_array_equal(found, horsa.agreement({"x": X, "y": Y}))
    y.loc[3, 0] = np.nan
    with pytest.raises(horsa.InputError, match="layer y, word '1:3' has a NaN"):
        horsa.agreement({"x": x, "y": y})


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((range(1, 4), 3), (range(1, 4), 3), "A1-B1 A2-B2 A3-B3"),
        ((range(7), 6), (range(4), 3), "A0-B0 A2-B1 A4-B2 A6-B3"),
        ((range(1, 5), 4), (range(1, 7), 6), "A1-B1 A2-B3 A3-B4 A4-B6"),
        (([1], 1), (range(1, 7), 6), "A1-B6"),
        (([1, 2, 3], 12), (range(1, 25), 24), "A1-B2 A2-B4 A3-B6"),
    ],
)
def test_layers_are_matched_by_relative_depth(a, b, expected):
    rows = [
        (f"{model}{layer}", model, layer, depth)
        for model, (chosen, depth) in {"A": a, "B": b}.items()
        for layer in chosen
    ]
    found = matched_pairs(pd.DataFrame(rows, columns=["name", "model", "layer", "depth"]))
    assert found["pair"].tolist() == expected.split()
    assert found["relative_depth"].iloc[-1] == a[0][-1] / a[1]
