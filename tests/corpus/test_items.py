"""Sentences and words as items, and the passages that they are read in."""

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.corpus.locating import demo_path
from horsa.corpus.words import _DESCRIBED, describe_words, word_means
from horsa.errors import HorsaWarning, InputError
from tests.corpus.formats import builders
from tests.corpus.samples import saved

COLUMNS = ["reader", "sentence_id", "position", "word", "total_fixation"]
PASSAGE_OF = {0: "x", 1: "x", 2: "y", 3: "z", 4: "z"}


@pytest.fixture
def table():
    table = builders.plain()
    return table.assign(passage=table["sentence_id"].map(PASSAGE_OF))


def grouping(corpus):
    """Number each sentence's passage."""
    firsts = corpus.items("word").words.query("position == 1")
    return firsts["passage"].factorize()[0].tolist()


@pytest.mark.parametrize("build", builders.BUILDERS, ids=lambda build: build.__name__)
@pytest.mark.slow
def test_every_format_gives_both_units(tmp_path, table, build):
    build(table, tmp_path)
    corpus = read_corpus(tmp_path)
    expected = table.groupby(["sentence_id", "position", "word"])["total_fixation"].mean()

    sentences, words = corpus.items(), corpus.items("word")

    assert sentences.texts == [*builders.PASSAGES[1], *builders.PASSAGES[2]]
    assert sentences.contexts.tolist() == sentences.spans.tolist()
    assert words.texts == expected.index.get_level_values("word").tolist()
    assert len(set(words.ids)) == len(expected)
    np.testing.assert_allclose(words.table["total_fixation"], expected)
    passages = [" ".join(own) for own in builders.PASSAGES.values()]
    if builders.BUILDERS[build] in ("ucl", "zuco"):
        passages = sentences.texts
    for items in (words, corpus.items(context="passage")):
        assert list(map(" ".join, items.words_in(items.contexts))) == passages
    assert "passage" not in corpus.sentences


def test_a_onestop_passage_is_a_paragraph_at_one_level():
    rows = pd.read_csv(demo_path(), keep_default_na=False)
    ids = ["article_batch", "article_id", "paragraph_id", "difficulty_level"]
    shown = rows.drop_duplicates([*ids, "IA_ID"]).groupby(ids)["IA_LABEL"].agg(" ".join)

    items = read_corpus(demo_path()).items("word")

    assert sorted(map(" ".join, items.words_in(items.contexts))) == sorted(shown)
    assert items.words["document"].nunique() < len(shown)


def test_a_copco_passage_is_a_screen(tmp_path, table):
    builders.copco(table, tmp_path)
    for path in tmp_path.iterdir():
        rows = pd.read_csv(path, keep_default_na=False)
        saved(rows.assign(paragraphId=(rows["sentenceId"] >= 2).astype(int)), path)

    assert grouping(read_corpus(tmp_path)) == [0, 0, 1, 2, 2]


def test_a_lone_trial_of_a_report_is_one_passage(tmp_path, table):
    builders.dataviewer(table[table["document"] == 1], tmp_path)

    assert grouping(read_corpus(tmp_path)) == [0, 0, 0]


@pytest.mark.parametrize("per", ["word", "sentence"])
@pytest.mark.parametrize(
    ("further", "expected"),
    [
        ([], [0, 1, 2, 3, 4]),
        (["document"], [0, 0, 0, 1, 1]),
        (["passage"], [0, 0, 1, 2, 2]),
        (["document", "passage"], [0, 0, 1, 2, 2]),
    ],
)
def test_a_plain_table_names_its_passages_and_keeps_its_numbers(table, per, further, expected):
    rows = table[[*COLUMNS, *further]]
    if per == "sentence":
        rows = rows[rows["reader"] == "a"].groupby(["sentence_id", *further])["word"]
        rows = rows.agg(" ".join).rename("text").reset_index()

    corpus, without = read_corpus(rows), read_corpus(rows.drop(columns="passage", errors="ignore"))

    assert grouping(corpus) == expected
    assert ("passage" in corpus.sentences) == ("passage" in further)
    pd.testing.assert_frame_equal(corpus.sentences[without.sentences.columns], without.sentences)
    pd.testing.assert_frame_equal(corpus.word_readings, without.word_readings)


def test_passages_may_have_another_name_or_empty_cells_or_be_in_some_files(tmp_path, table):
    rows = table[[*COLUMNS, "passage"]]
    renamed = rows.rename(columns={"passage": "screen"})
    saved(rows.query("reader == 'a'").drop(columns="passage"), tmp_path / "a.csv")
    saved(rows.query("reader != 'a'"), tmp_path / "b.csv")

    assert grouping(read_corpus(renamed, columns={"passage": "screen"})) == [0, 0, 1, 2, 2]
    assert grouping(read_corpus(tmp_path)) == [0, 0, 1, 2, 2]
    gaps = rows.assign(passage=rows["passage"].map({"x": "3", "y": "2", "z": ""}))
    assert grouping(read_corpus(gaps)) == [0, 0, 1, 2, 3]


def test_passage_numbers_may_restart_in_each_document(table):
    rows = table[[*COLUMNS, "document"]].assign(passage=(table["passage"] != "x") + 1)

    assert grouping(read_corpus(rows)) == [0, 0, 1, 2, 2]


@pytest.mark.parametrize(
    "ids",
    [
        {"sentence_id": "number", "position": "position"},
        {"sentence_id": "number"},
        {"position": "index"},
    ],
)
def test_ids_may_restart_in_each_passage(table, ids):
    rows = table[["reader", "word", "total_fixation"]].assign(
        passage=table["document"], **{role: table[column] for role, column in ids.items()}
    )

    corpus = read_corpus(rows)

    assert corpus.sentences["text"].tolist() == [*builders.PASSAGES[1], *builders.PASSAGES[2]]
    assert grouping(corpus) == [0, 0, 0, 1, 1]


def test_an_interrupted_passage_is_never_read_in_part(table):
    corpus = read_corpus(table[COLUMNS].assign(document=table["sentence_id"] % 2))

    for unit, context in (("word", None), ("sentence", "passage")):
        with pytest.raises(InputError, match=r"passage '0', '1' do not .*'2'.*--context none"):
            corpus.items(unit, context=context)
    assert len(corpus.items("word", context="none").contexts) == len(corpus.items()) == 5


def test_measures_of_sentences_cannot_be_given_to_words():
    rows = pd.DataFrame({"text": ["A b.", "C d e.", "F."], "rating": [1, 2, 3]})

    with pytest.raises(InputError, match=r"'rating'.*--unit word needs"):
        read_corpus(rows).items("word")
    assert read_corpus(rows[["text"]]).items("word").ids[:3] == ("1:1", "1:2", "2:1")


@pytest.mark.parametrize("name", sorted(set(_DESCRIBED) - {"word_length"}))
def test_a_users_column_never_replaces_one_of_horsas(table, name):
    own = read_corpus(table[COLUMNS]).items("word").table
    rows = table[COLUMNS].assign(**{name: 77})
    corpus = read_corpus(rows)

    with pytest.warns(HorsaWarning, match=f"{name} is called corpus_{name}"):
        found = corpus.items("word").table

    pd.testing.assert_frame_equal(found[own.columns], own)
    assert (found[f"corpus_{name}"] == 77).all()
    assert name not in word_means(corpus.word_readings)
    with pytest.raises(InputError, match=f"--column NEW={name}"):
        read_corpus(rows, measures=[name]).items("word")


def test_every_described_column_is_guarded(table):
    words = read_corpus(table[COLUMNS]).items("word").words

    assert set(describe_words(words)) - set(words) == set(_DESCRIBED)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "options", "passages", "words"),
    [
        ("natural-stories", {}, 10, 10_256),
        (
            "word-means/mecoL1_clean.csv",
            {
                "columns": {
                    "document": "StimulusID",
                    "position": "ContextLength",
                    "word": "Region",
                    "total_fixation": "TotalDuration",
                }
            },
            12,
            2_108,
        ),
    ],
)
def test_real_corpora_have_their_published_passages(shared, path, options, passages, words):
    items = read_corpus(shared / "data" / path, **options).items("word")

    assert (len(items.contexts), len(items)) == (passages, words)
