"""No lag and no context goes across words that were read, but that the corpus lacks."""

import pandas as pd
import pytest

from horsa import InputError, read_corpus
from horsa.corpus.covariates import read_covariates
from horsa.io.table import Hints
from tests.corpus.samples import word_table

TEXTS = {
    "1": "The dog ran far away.",
    "2": "She did not mind it.",
    "3": "It came back that night.",
    "4": "Rain fell on the roof.",
    "5": "Nobody slept very well then.",
}
ONE, TWO, THREE, FOUR, FIVE = TEXTS.values()


@pytest.fixture
def table():
    rows = word_table(texts=TEXTS)
    return rows.assign(
        document=(rows["sentence_id"] > "3") + 1,
        kind=(rows["sentence_id"] == "2").map({True: "filler", False: "target"}),
    )


def contexts(corpus, unit="word"):
    items = corpus.items(unit, context="passage")
    if unit == "word":
        starts = items.table.index[items.table["passage_position"] == 1]
        assert starts.tolist() == items.contexts[:, 0].tolist()
    return list(map(" ".join, items.words_in(items.contexts)))


@pytest.mark.parametrize("order", [["reader"], ["sentence_id", "position"]])
@pytest.mark.parametrize("where", [{"kind": "target"}, {"sentence_id!": 2}])
@pytest.mark.parametrize("unit", ["word", "sentence"])
def test_a_removed_sentence_cuts_its_passage(table, order, where, unit):
    corpus = read_corpus(table.sort_values(order, kind="stable"), where=where)
    assert contexts(corpus, unit) == [ONE, THREE, f"{FOUR} {FIVE}"]


def test_a_table_of_sentences_is_cut_too():
    rows = pd.DataFrame({"text": TEXTS.values(), "document": "a", "kind": list("xyxxx")})
    corpus = read_corpus(rows, where={"kind": "x"})
    assert contexts(corpus, "sentence") == [ONE, f"{THREE} {FOUR} {FIVE}"]


@pytest.mark.parametrize("order", [["reader"], ["sentence_id"], ["sentence_id", "position"]])
@pytest.mark.parametrize("where", [{"reader!": "r2"}, {"correct": 1}])
def test_a_filter_that_leaves_the_whole_text_cuts_nothing(table, order, where):
    table["correct"] = (table["kind"] == "target") | (table["reader"] != "r3")
    corpus = read_corpus(table.sort_values(order, kind="stable"), where=where)
    assert contexts(corpus) == [f"{ONE} {TWO} {THREE}", f"{FOUR} {FIVE}"]


@pytest.mark.parametrize("first", [0, 1])
def test_a_gap_in_the_positions_cuts(table, first):
    rows = table[~table["word"].isin(["not", "Nobody"])]
    corpus = read_corpus(rows.assign(position=rows["position"] - 1 + first))

    rest = [FOUR, "slept very well then."]
    assert contexts(corpus) == [f"{ONE} She did", f"mind it. {THREE}", *rest]
    assert contexts(corpus, "sentence") == [f"{ONE} She did mind it.", THREE, *rest]


def test_positions_that_run_on_show_a_missing_sentence(table):
    table["position"] = table.groupby(["reader", "document"]).cumcount() + 1
    assert contexts(read_corpus(table[table["kind"] == "target"])) == [ONE, THREE, f"{FOUR} {FIVE}"]


def test_a_row_that_one_reader_lacks_is_no_cut(table):
    assert read_corpus(table.drop(index=7)).provenance["cuts"] == []


@pytest.mark.parametrize("how", ["from 0", "no first rows", "a gap"])
def test_covariates_by_the_files_own_positions_are_not_shifted(table, how):
    table["position"] -= how == "from 0"
    known = table[(table["reader"] == "r1") & (table["position"] > 0)]
    given = pd.DataFrame({"word_id": known["sentence_id"] + ":" + known["position"].astype("str")})
    lacking = {"from 0": -1, "no first rows": 1, "a gap": 3}[how]
    corpus = read_corpus(table[table["position"] != lacking])
    words, hints = corpus.items("word").table, Hints.of(corpus.provenance)

    with pytest.raises(InputError, match="may be shifted"):
        read_covariates(given.assign(x=1), words, reserved="", unit="word", hints=hints)
    checked = words[["word_id", "word"]].assign(x=words.index)[1:]
    found = read_covariates(checked, words, reserved="", unit="word", hints=hints)
    assert found["x"].tolist()[1:] == words.index[1:].tolist()
