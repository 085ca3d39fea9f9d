import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import nan_euclidean_distances

import horsa
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions
from horsa.errors import HorsaWarning, InputError
from tests.encoders.support import arrays, corpus_of, opened
from tests.studies import word_table

IDS = ["s2", "s10", "s1", "s3"]
SPEC = "reading:total_fixation"


@pytest.fixture
def times():
    return np.random.default_rng(0).uniform(100, 400, (4, 5))


def corpus_with(times):
    rows = [(f"r{reader}", IDS[row], time) for (row, reader), time in np.ndenumerate(times)]
    readings = pd.DataFrame(rows[::-1], columns=["reader", "sentence_id", "total_fixation"])
    return corpus_of(list("abcd"), IDS, readings, total_fixation=np.zeros(4))


def test_a_sentence_is_its_readers_values_in_corpus_order(times):
    source = opened(SPEC, corpus_with(times))

    np.testing.assert_array_equal(arrays(source), [times])
    assert (source.names, source.distance) == (("M",), "euclidean")


def test_with_gaps_sentences_are_compared_on_the_readers_of_both(times):
    times[0, 1] = times[2, 3] = np.nan

    with pytest.warns(HorsaWarning, match="2 of 20 values"):
        source = opened(SPEC, corpus_with(times))

    assert source.distance == "precomputed"
    np.testing.assert_allclose(arrays(source)[0], nan_euclidean_distances(times), atol=1e-9)


def test_a_distance_of_its_own_uses_the_readers_without_gaps(times):
    times[0, 1] = times[2, 3] = np.nan

    with pytest.warns(HorsaWarning, match="uses the 3 of 5 readers"):
        source = opened(SPEC, corpus_with(times), distance="correlation")

    np.testing.assert_array_equal(arrays(source), [times[:, [0, 2, 4]]])
    times[1, 0] = np.nan
    with pytest.raises(InputError, match="needs 3 readers"):
        opened(SPEC, corpus_with(times), distance="correlation")


def test_a_sentence_that_nobody_read_is_named(times):
    times[1] = np.nan

    with pytest.raises(InputError, match=r"No reader has a value .* sentence 's10'"):
        opened(SPEC, corpus_with(times))


def test_sentences_with_no_reader_in_common_are_named(times):
    times[0, :2] = times[3, 2:] = np.nan

    with pytest.raises(InputError, match="No reader has read both sentences 's2', 's3'"):
        opened(SPEC, corpus_with(times))


def test_without_readers_the_average_is_the_one_dimension():
    source = opened(SPEC, corpus_of(list("abc"), total_fixation=[3.0, 1.0, 2.0]))

    np.testing.assert_array_equal(arrays(source), [[[3], [1], [2]]])


def test_an_unknown_measure_lists_the_known(times):
    with pytest.raises(InputError, match="'go_past', but the corpus has 'total_fixation'"):
        opened("reading:go_past", corpus_with(times))


@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_an_excluded_reader_is_no_dimension(unit):
    table = word_table()
    first = table["reader"].iloc[0]

    def represented(table, excluded):
        corpus = horsa.read_corpus(table)
        given = "R", "reading:total_fixation", corpus.items(unit), EncodingOptions()
        return arrays(open_model(*given, corpus=corpus, excluded_readers=excluded))

    expected = represented(table[table["reader"] != first], ())
    np.testing.assert_array_equal(represented(table, [first]), expected)
