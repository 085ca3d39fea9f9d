"""Skipped and absent words: in the measures, and in the methods paragraph."""

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa import InputError, read_corpus
from horsa.report.methods import methods_paragraph
from tests.corpus.formats import builders
from tests.corpus.samples import assert_reads_as, by_definition, notices, word_table

QUICK = {"models": {"T": "tfidf"}, "features": ["none"], "resamples": 0}


def paragraph(source, **options):
    return methods_paragraph(horsa.run(source, **QUICK, **options))


def only(measure, values):
    table = word_table()
    return table.drop(columns=["total_fixation", "first_pass"]).assign(**{measure: values(table)})


@pytest.mark.parametrize("readers", ["a", "abc"])
@pytest.mark.parametrize("measures", [[], ["letters"]])
def test_a_covariate_does_not_depend_on_who_skipped_what(readers, measures):
    table = word_table(readers)
    table.loc[table["position"] == 3, ["total_fixation", "first_pass"]] = 0
    # One word has no value, as the first often has no surprisal.
    unknown = (table["sentence_id"] == "s2") & (table["position"] == 3)
    table["letters"] = table["word"].str.len().mask(unknown)

    found = read_corpus(table, skipped="missing", measures=measures).sentences

    words = table.drop_duplicates(["sentence_id", "position"]).groupby("sentence_id", sort=False)
    np.testing.assert_allclose(found["letters"], words["letters"].mean())
    np.testing.assert_allclose(found["letters_sum"], words["letters"].sum(skipna=False))


def test_a_readers_trait_is_kept_on_skipped_words():
    table = word_table()
    table["age"] = table["reader"].map({"r1": 20, "r2": 30, "r3": 70})
    assert read_corpus(table, skipped="missing").sentences["age"].tolist() == [40] * 5


@pytest.mark.slow
def test_zeros_of_a_custom_time_are_skipped_words():
    table = only("go_past", lambda t: t["total_fixation"])
    table["pixels"] = table["word"].str.len() * 14
    corpus = read_corpus(table, skipped="missing")
    assert_reads_as(corpus, table.replace({"go_past": {0: np.nan}}), ["go_past", "pixels"])
    assert corpus.sentences["go_past_sum"].notna().all()
    assert "Skipped words were treated as missing for go_past." in paragraph(corpus)
    assert_reads_as(read_corpus(table), table, ["go_past"])


@pytest.mark.slow
def test_zeros_of_a_count_are_values():
    table = only("regressions", lambda t: t["first_pass"] % 3)
    corpus = read_corpus(table, skipped="missing")
    assert_reads_as(corpus, table, ["regressions"])
    assert "changed nothing" in notices(corpus)
    assert "Skipped" not in paragraph(corpus)


@pytest.mark.slow
def test_the_paragraph_tells_what_became_of_skipped_words():
    table = word_table()
    assert "Skipped words counted as 0." in paragraph(table)
    assert "Skipped words were treated as missing." in paragraph(table, skipped="missing")
    averages = table.query("reader == 'r1'").drop(columns="reader")
    assert "Skipped" not in paragraph(averages, skipped="missing")


@pytest.mark.slow
def test_the_paragraph_calls_the_first_pass_strict_only_if_it_was(tmp_path):
    strict = "no first pass if a later word"
    flagged = word_table().assign(first_pass_skip=lambda t: t["position"] == 2)
    assert strict in paragraph(flagged, first_pass="strict")
    assert strict not in paragraph(flagged)
    builders.potec(builders.plain(), tmp_path)
    assert strict in paragraph(tmp_path)
    assert strict not in paragraph(tmp_path, columns={"first_pass": "TFT"})
    with pytest.raises(InputError, match="a strict first pass needs"):
        read_corpus(tmp_path, columns={"first_pass": "TFT"}, first_pass="strict")
    (tmp_path / "text.txt").write_text("The cat sat.\nThe dog sat down.\nA dog ran.\n")
    assert "first pass" not in paragraph(tmp_path / "text.txt", first_pass="strict")


@pytest.mark.parametrize("flags", [("yes", "no"), ("1,00", "0,00"), ("TRUE", "")])
def test_skip_flags_are_read_as_people_write_them(flags):
    table = word_table()
    flagged = table.assign(first_pass_skip=np.where(table["position"] == 2, *flags))
    expected = table.assign(first_pass=table["first_pass"].where(table["position"] != 2, 0))
    assert_reads_as(read_corpus(flagged, first_pass="strict"), expected)


def test_an_unknown_skip_flag_is_refused():
    with pytest.raises(InputError, match="row 1, column first_pass_skip: 'skip'"):
        read_corpus(word_table().assign(first_pass_skip="skip"), first_pass="strict")


@pytest.mark.parametrize("position", [1, 4, 7])
@pytest.mark.slow
def test_a_word_without_a_row_voids_the_sum_wherever_it_stands(tmp_path, position):
    table = builders.plain()
    table = table[(table["sentence_id"] != 0) | (table["position"] != position)]
    builders.zuco_export(table, tmp_path)

    result = horsa.run(tmp_path, **QUICK)
    fewer = result.analyze(exclude_readers=["a_SR"])

    for found, rows in ((result, table), (fewer, table[table["reader"] != "a"])):
        means = pd.Series(by_definition(rows).to_numpy())
        sums = (means * found.sentences["n_words"]).mask(means.index == 0)
        np.testing.assert_allclose(found.sentences["total_fixation"], means)
        np.testing.assert_allclose(found.sentences["total_fixation_sum"], sums)


@pytest.mark.parametrize(
    ("column", "mark", "other"),
    [("skip", 1, 0), ("Skipped", "TRUE", "FALSE"), ("first_pass_skip", 1, 0), ("n_fix", 0, 2)],
)
def test_an_empty_duration_that_is_marked_as_skipped_is_zero(column, mark, other):
    table = word_table()
    marks = np.where(table["total_fixation"] == 0, mark, other)
    table.loc[0, ["total_fixation", "first_pass"]] = np.nan  # unmarked, and so missing
    given = table.replace(0, np.nan).assign(**{column: marks})

    assert_reads_as(read_corpus(given), table)
    assert_reads_as(read_corpus(given, empty_cells="missing"), given)


@pytest.mark.parametrize("measure", ["total_fixation", "rt"])
def test_a_pause_is_missing_and_a_large_count_is_not(measure):
    table = word_table().drop(columns="first_pass").rename(columns={"total_fixation": measure})
    table["count"] = np.where(table["word"] == "The", 10**6, 500)
    given = table.copy()
    given.loc[0, measure], table.loc[0, measure] = 180_000, np.nan

    corpus = read_corpus(given, measures=[measure, "count"])

    assert_reads_as(corpus, table, [measure, "count"])
    assert corpus.provenance["counts"]["implausibly long durations"] == 1
