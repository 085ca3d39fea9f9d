"""Which columns are reading times, and which studies have nothing to analyse."""

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.result.observations import Observations
from tests.studies import word_table


def durations(table, unit, measures):
    corpus = horsa.read_corpus(table, measures=measures)
    items = Observations.of(corpus, corpus.items(unit)).item_table(corpus.measures, {})
    return {name for name, variable in items.variables.items() if variable.duration}


@pytest.mark.parametrize("unit", ["sentence", "word"])
@pytest.mark.parametrize(
    "measures", [[], ["Lesezeit", "fixations", "rating", "pupil", "gaze_x", "count"]]
)
def test_a_reading_time_is_told_by_its_values(unit, measures):
    table, rng = word_table(), np.random.default_rng(0)
    table = table.assign(
        Lesezeit=table["total_fixation"] * rng.integers(0, 3, len(table)),
        fixations=rng.integers(0, 4, len(table)),
        rating=rng.integers(0, 101, len(table)),
        voltage=rng.normal(0, 200, len(table)),
        pupil=rng.uniform(800, 1200, len(table)),
        gaze_x=rng.uniform(100, 900, len(table)),
        count=table["word"].str.len() * 100,
    )
    times = {"total_fixation", "first_pass", "Lesezeit"}
    sums = {f"{name}_sum" for name in times if unit == "sentence"}

    assert durations(table, unit, measures) == times | sums


def test_so_is_the_time_of_a_whole_sentence():
    texts = ["The dog ran.", "A cat sat down.", "Birds sing.", "It rains a lot."]
    table = pd.DataFrame(
        {"text": texts, "RT": [2500, 3100, 1900, 4000], "year": [1990, 1991, 1980, 2001]}
    )

    assert durations(table, "sentence", []) == {"RT"}


def sentences_of(length, *, read_inside=True):
    places = np.tile(np.arange(length), 30)
    is_read = read_inside | (places == 0) | (places == length - 1)
    return pd.DataFrame(
        {
            "reader": "r",
            "sentence_id": np.repeat(np.arange(30), length),
            "word": [f"w{number}" for number in range(len(places))],
            "total_fixation": (200 + np.arange(len(places))) * is_read,
        }
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (sentences_of(1), {}, "30 are first or last in their sentence"),
        (sentences_of(2), {}, "60 are first or last in their sentence"),
        (sentences_of(3), {}, "30 are lacking a lag.*spillover. below 2"),
        (sentences_of(9), {"spillover": 10}, "210 are lacking a lag.*spillover. below 10"),
        (sentences_of(5, read_inside=False), {"skipped": "missing"}, "other 60 have no value"),
    ],
)
def test_a_study_with_no_word_to_analyse_is_refused_before_the_long_work(table, options, message):
    def slow(sentences):
        raise AssertionError("the long work has begun")

    with pytest.raises(horsa.InputError, match=f"No word is left to analyse: .*{message}"):
        horsa.run(table, {"F": slow}, unit="word", features=["none"], **options)
