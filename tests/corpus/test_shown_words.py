"""A model reads what the readers read, or the corpus says that it may not."""

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.corpus.loading import inspect_corpus
from horsa.corpus.measures import summarize
from horsa.errors import InputError
from tests.corpus.samples import TEXTS, assert_reads_as, by_definition, notices, word_table

REGIONS = {"1": "The_ferry left before_the_fog.", "2": "A_heron stood still.", "3": "It rained."}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace(",", "%2C"),
        lambda text: text + "<EOS>",
        lambda text: f"<s> {text} </s>",
    ],
    ids=["escapes", "glued marker", "markers in rows"],
)
def test_escapes_and_markers_are_undone(spoil):
    table = word_table(texts={name: spoil(text) for name, text in TEXTS.items()})
    corpus = read_corpus(table)
    assert corpus.sentences["text"].tolist() == list(TEXTS.values())
    expected = by_definition(table[~table["word"].isin(["<s>", "</s>"])])
    np.testing.assert_allclose(corpus.sentences["total_fixation"], expected)
    sentences = read_corpus(pd.DataFrame({"text": list(map(spoil, TEXTS.values()))}))
    assert sentences.words == corpus.words
    assert len(corpus.provenance["notices"]) == len(sentences.provenance["notices"]) == 1


@pytest.mark.parametrize("joint", ["_", " ", "\u00a0"])
def test_regions_are_split_and_their_time_counts_once(joint):
    table = word_table(texts=REGIONS).assign(zipf=4.0)
    corpus = read_corpus(table.assign(word=table["word"].str.replace("_", joint)))

    sums = by_definition(table).to_numpy() * [3, 3, 2]
    assert corpus.words[0] == ("The", "ferry", "left", "before", "the", "fog.")
    np.testing.assert_allclose(corpus.sentences["total_fixation_sum"], sums)
    np.testing.assert_allclose(corpus.sentences["total_fixation"], sums / [6, 4, 2])
    assert corpus.sentences["zipf"].tolist() == [4, 4, 4]
    others, _ = summarize(corpus.word_readings, corpus.readings, exclude_readers=["r1"])
    expected = by_definition(table[table["reader"] != "r1"]) * [3, 3, 2]
    np.testing.assert_allclose(others["total_fixation_sum"], expected)


def test_a_few_regions_cut_no_passage():
    table = word_table(texts={**TEXTS, **REGIONS})
    assert read_corpus(table, regions="split").provenance["cuts"] == []


def test_a_regions_time_is_no_words_own():
    table = word_table(texts=REGIONS)
    words = read_corpus(table).items("word").table.dropna(subset="total_fixation")
    assert words["word"].tolist() == ["left", "stood", "still.", "It", "rained."]
    assert words["total_fixation"].iloc[0] == table.query("word == 'left'")["total_fixation"].mean()
    assert_reads_as(read_corpus(table, regions="keep"), table)


def test_long_times_are_shared_under_any_name_and_other_measures_are_doubted():
    table = word_table(texts=REGIONS)
    given = table.iloc[:, :4].assign(time=table["total_fixation"] + 3000, score=table.index % 5)
    corpus = read_corpus(given)
    np.testing.assert_allclose(
        corpus.sentences["time_sum"], by_definition(given, "time") * [3, 3, 2]
    )
    assert "'score' does not look like a time" in corpus.provenance["doubts"][0]


def test_a_lone_name_with_an_underscore_is_kept_and_named():
    table = word_table(texts={**TEXTS, "x": "Ask my_friend now."})
    assert_reads_as(read_corpus(table), table)
    assert "--regions split" in notices(read_corpus(table))
    assert read_corpus(table, regions="split").words[-1] == ("Ask", "my", "friend", "now.")


def test_missing_words_and_punctuation_come_from_the_sentences_text():
    table = word_table().query("position > 1")
    given = table.assign(word=table["word"].str.strip(".,"), full=table["sentence_id"].map(TEXTS))

    for corpus in (
        read_corpus(given.rename(columns={"full": "Sentence"}).assign(document="d")),
        read_corpus(given.assign(document="d"), columns={"text": "full", "word": "word"}),
    ):
        assert corpus.sentences["text"].tolist() == list(TEXTS.values())
        assert set(corpus.sentences["document"]) == {"d"}
        np.testing.assert_allclose(corpus.sentences["total_fixation"], by_definition(table))
        assert corpus.sentences["total_fixation_sum"].isna().all()


@pytest.mark.parametrize("other", [str.lower, lambda text: text.replace(".", " ."), str.strip])
def test_a_text_that_adds_nothing_changes_nothing(other):
    table = word_table()
    corpus = read_corpus(table.assign(sentence=table["sentence_id"].map(TEXTS).map(other)))
    assert_reads_as(corpus, table)
    assert notices(corpus) == ""


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda t: t[t["position"] > 1], "first words may be missing"),
        (lambda t: t.assign(word=t["word"].str.strip(".,“”")), "no punctuation"),
        (lambda t: t.assign(sentence="Quite another text here."), "other words than the column"),
        (lambda t: pd.concat([t, t.query("reader == 'r2'").assign(reader="x")]), "'r2', 'x'"),
        (lambda t: t.assign(total_fixation=[9999, *t["total_fixation"][1:]]), "are 9999"),
    ],
)
def test_what_suggests_a_misreading_is_a_doubt_and_a_problem(change, doubt):
    table = change(word_table())
    (found,) = read_corpus(table).provenance["doubts"]
    assert doubt in found
    assert inspect_corpus(table)["problems"] == [found]


def read_by_models(corpus):
    """Return the first sentence, and check that no unit or context changes it."""
    text = corpus.sentences["text"][0]
    for unit in ("sentence", "word"):
        for context in ("none", "passage"):
            items = corpus.items(unit, context=context)
            assert "".join(items.shown(items.contexts)[0]) == text
    return text


@pytest.mark.parametrize(
    ("rows", "shown", "n_words"),
    [
        ("邻居 昨天 用 Apple Watch 付款。", "邻居昨天用Apple Watch付款。", 6),
        ("猫が 庭で 寝て いる 。", "猫が庭で寝ている。", 4),
        ("고양이가 마당에서 잔다.", "고양이가 마당에서 잔다.", 3),
        ("The sign 猫 means cat.", "The sign 猫 means cat.", 5),
        ('She said , " no " ( twice ) , did n\'t she ?', 'She said, "no" (twice), didn\'t she?', 6),
        ("Il dort. Vraiment ? Oui, bien.", "Il dort. Vraiment ? Oui, bien.", 6),
    ],
)
def test_models_read_the_text_as_it_was_shown(rows, shown, n_words):
    table = word_table(texts=dict.fromkeys("123", rows))
    corpus = read_corpus(table, language="und")
    assert (read_by_models(corpus), len(corpus.words[0])) == (shown, n_words)
    sums = table.groupby(["sentence_id", "reader"])["total_fixation"].sum()
    np.testing.assert_allclose(corpus.sentences["total_fixation_sum"], sums.groupby(level=0).mean())
    assert corpus.provenance["cuts"] == []


@pytest.mark.parametrize("first", [0, 1, None])
def test_critical_words_get_their_whole_sentence(first):
    texts = {n: f"The cat {n} saw the dog that saw the bird by the old shed." for n in "123"}
    true = word_table(texts=texts).query(
        "position in [8, 9]" if first is not None else "position in [7, 8]"
    )
    given = true.assign(
        sentence=true["sentence_id"].map(texts), position=true["position"] - (first == 0)
    )

    corpus = read_corpus(given.drop(columns=["position"] * (first is None)))

    assert (read_by_models(corpus), corpus.provenance["doubts"]) == (texts["1"], [])
    assert corpus.word_readings["position"].tolist() == true["position"].tolist()
    np.testing.assert_allclose(corpus.sentences["total_fixation"], by_definition(true))


def test_a_context_is_not_taken_for_the_sentence():
    table = word_table()
    so_far = table.groupby(["reader", "sentence_id"])["word"].transform(
        lambda w: (w + " ").cumsum()
    )
    for context in (so_far, " ".join(TEXTS.values())):
        assert_reads_as(read_corpus(table.assign(text=context)), table)


def test_numbers_are_not_sentences(tmp_path):
    lines = [
        "Subjects so far: 2",
        "",
        "***",
        "Subject one, slow",
        *(f"{n} 5{n}.5" for n in range(9)),
    ]
    (tmp_path / "log.txt").write_text("\n".join(lines))
    with pytest.raises(InputError, match="only numbers"):
        read_corpus(tmp_path / "log.txt")
    assert (
        "only numbers" in read_corpus(tmp_path / "log.txt", format="text").provenance["doubts"][0]
    )


def test_sentences_of_one_length_with_a_number_are_a_text(tmp_path):
    lines = [f"The word {n} is here." for n in range(5)]
    (tmp_path / "t.txt").write_text("\n".join(lines))
    assert read_corpus(tmp_path / "t.txt").sentences["text"].tolist() == lines


@pytest.mark.parametrize(("regions", "shown"), [("split", "man-made"), (None, "man- made")])
def test_a_row_that_ends_in_a_hyphen_is_read_with_the_next(regions, shown):
    texts = {n: f"Two- or three-part man- made lakes {n} dry up." for n in "abc"}
    corpus = read_corpus(word_table(texts=texts), regions=regions)
    assert corpus.sentences["text"][0] == f"Two- or three-part {shown} lakes a dry up."
    assert corpus.sentences["n_words"][0] == 9
    assert any("end in a hyphen" in notice for notice in corpus.provenance["notices"])
