"""Columns under the names that labs give them."""

import shlex

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.cli.main import main
from horsa.corpus.covariates import read_covariates
from horsa.corpus.loading import inspect_corpus
from horsa.errors import InputError
from horsa.io.table import Hints
from tests.corpus.samples import TEXTS, assert_reads_as, notices, saved, word_table

SENTENCES = pd.DataFrame({"text": list(TEXTS.values()), "rating": [2.5, 3, 1, 4, 2]})


def suggested(message):
    return shlex.split(message.split("`")[1])[1:]


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "names", [("Participant", "ItemNumber", "WordNumber"), ("subj", "sent_id", "roi")]
)
def test_usual_names_are_known_and_never_become_measures(names, shuffled):
    table = word_table()
    table = table.assign(**{name: table[name].factorize()[0] for name in ("reader", "sentence_id")})
    given = table.drop(columns="first_pass").set_axis([*names, "word", "RT"], axis=1)

    corpus = read_corpus(given.sample(frac=1, random_state=0) if shuffled else given)

    assert corpus.measures == ("RT", "RT_sum")
    assert corpus.sentences["sentence_id"].tolist() == list("01234")
    assert_reads_as(corpus, table.rename(columns={"total_fixation": "RT"}), ["RT"])
    assert f"reader={names[0]}" in notices(corpus)


def test_a_subject_in_another_sense_is_no_reader():
    corpus = read_corpus(SENTENCES.assign(subject=["art", "law", "art", "law", "art"]))
    assert corpus.readings.empty
    assert corpus.sentences["subject"].tolist() == ["art", "law", "art", "law", "art"]


def test_files_stay_the_readers_names_beside_a_column_that_agrees(tmp_path):
    for number, (reader, rows) in enumerate(word_table().groupby("reader")):
        saved(rows.drop(columns="reader").assign(subj=number), tmp_path / f"{reader}.csv")
    assert read_corpus(tmp_path).readings["reader"].unique().tolist() == ["r1", "r2", "r3"]


def test_two_possible_readers_are_refused_with_a_command_that_works(tmp_path):
    table = word_table().rename(columns={"reader": "participant"})
    path = saved(table.assign(subject=table["participant"] == "r1"), tmp_path / "my data.csv")
    with pytest.raises(InputError, match="could each name the readers") as refusal:
        read_corpus(path, language="de")
    command = suggested(str(refusal.value))
    assert command[2:] == ["--column", "reader=participant", "--language", "de"]
    assert main(command) == 0


def test_a_reader_column_with_a_gap_is_not_passed_over():
    table = word_table().rename(columns={"reader": "subj"})
    table.loc[3, "subj"] = ""
    with pytest.raises(InputError, match="subj names the readers, but is empty"):
        read_corpus(table)


def test_an_item_is_told_apart_by_its_experiment_and_condition():
    parts = [
        word_table([reader], {item: f"Item {item} of {expt} as {cond}."}).assign(
            expt=expt, cond=cond
        )
        for reader, cond in zip("pqrs", "abab", strict=True)
        for expt in "xy"
        for item in "12"
    ]
    corpus = read_corpus(pd.concat(parts).rename(columns={"sentence_id": "item"}))
    texts = corpus.sentences.set_index("sentence_id")["text"]
    assert (len(texts), texts["y-1-b"]) == (8, "Item 1 of y as b.")


def test_paragraphs_are_not_silently_sentences(tmp_path):
    table = word_table(texts={n: f"Part {n} begins here. It ends at {n} sharp." for n in "123"})
    path = saved(table.rename(columns={"sentence_id": "para_nr"}), tmp_path / "t.csv")
    assert len(read_corpus(path)) == 6
    (problem,) = inspect_corpus(path, columns={"sentence_id": "para_nr"})["problems"]
    assert suggested(problem)[2:] == ["--column", "document=para_nr"]


@pytest.mark.parametrize("name", ["id", "SentenceID", "item"])
def test_a_sentences_own_id_is_not_replaced_by_its_row(name):
    corpus = read_corpus(SENTENCES.assign(**{name: [5, 3, 1, 2, 4]}))
    assert corpus.sentences["sentence_id"].tolist() == list("53124")
    assert corpus.measures == ("rating",)


def test_an_id_that_tells_no_sentences_apart_is_named_and_kept():
    table = SENTENCES.assign(item=[1, 1, 2, 2, 3])
    corpus = read_corpus(table)
    assert (corpus.measures, corpus.sentences["item"].tolist()) == (("rating",), list("11223"))
    assert "'item' looks like an id" in notices(corpus)
    assert read_corpus(table, columns={"level": "item"}).measures == ("level", "rating")


def test_copies_of_a_text_are_readings_or_a_problem():
    table = pd.concat([SENTENCES.assign(who=n, rating=SENTENCES["rating"] + n) for n in range(3)])
    corpus = read_corpus(table.rename(columns={"who": "participant"}))
    assert corpus.sentences["rating"].tolist() == (SENTENCES["rating"] + 1).tolist()
    assert "--column reader=" in inspect_corpus(table)["problems"][0]


def test_words_in_a_text_column_are_a_problem(tmp_path):
    table = word_table(["a"])[["word", "total_fixation"]].rename(columns={"word": "text"})
    (problem,) = inspect_corpus(saved(table, tmp_path / "t.csv"))["problems"]
    assert suggested(problem)[2:] == ["--column", "word=text"]


def test_an_empty_cell_names_the_flag_that_drops_it(tmp_path):
    path = saved(SENTENCES.assign(text=["A.", "", "B.", "C.", "D."]), tmp_path / "t.csv")
    with pytest.raises(InputError, match="row 3") as refusal:
        read_corpus(path)
    assert suggested(str(refusal.value))[2:] == ["--where", "text!="]
    assert read_corpus(path, where={"text!": ""}).sentences["rating"].tolist() == [2.5, 1, 4, 2]


def test_a_table_without_a_header_has_numbered_columns(tmp_path):
    table = word_table()
    path = saved(table, tmp_path / "t.csv", header=False)
    with pytest.raises(InputError, match=r"no header.*4: 'The'"):
        read_corpus(path)
    assert_reads_as(read_corpus(path, columns=dict(zip(table, "123456", strict=True))), table)


def test_a_header_may_name_columns_by_numbers(tmp_path):
    path = saved(SENTENCES.rename(columns={"rating": "2019"}), tmp_path / "t.csv")
    assert read_corpus(path).measures == ("2019",)


def test_a_header_that_lacks_its_last_name_shifts_no_column(tmp_path):
    path = tmp_path / "t.tsv"
    path.write_text("sentence_id\ttext\n" + SENTENCES.to_csv(sep="\t", header=False), "utf-8")
    with pytest.raises(InputError, match="this row has 3"):
        read_corpus(path)


def test_short_rows_stop_a_load_only_if_they_are_kept(tmp_path):
    table = word_table()
    path = saved(table, tmp_path / "t.csv")
    path.write_text(path.read_text("utf-8") + "r1,s2,q,Yes\n", "utf-8")
    with pytest.raises(InputError, match="this row has 4"):
        read_corpus(path)
    corpus = read_corpus(path, where={"position!": "q"})
    assert_reads_as(corpus, table)
    assert "--where left out: 1." in notices(corpus)


def test_a_few_odd_readings_can_be_dropped():
    table = word_table(list("abcde"))
    odd = table["reader"].isin(["a", "c"]) & (table["sentence_id"] == "s1")
    given = table.assign(word=table["word"].mask(odd & (table["position"] == 1), "Somebody"))
    with pytest.raises(InputError, match=r"reader 'a', 'c'.*odd_readings=.drop."):
        read_corpus(given)
    assert_reads_as(read_corpus(given, odd_readings="drop"), table[~odd])


def test_one_readers_ids_as_floats_name_the_same_sentences():
    table = word_table(texts=dict(zip("12345", TEXTS.values(), strict=True)))
    ids = table["sentence_id"].mask(table["reader"] == "r2", table["sentence_id"] + ".0")
    assert_reads_as(read_corpus(table.assign(sentence_id=ids)), table)


def test_covariates_as_r_and_spreadsheets_write_them(tmp_path):
    path = tmp_path / "c.tsv"
    rows = ["sentence_id\tDocument\tgenre\tsize", "1\tстих\tNA\t1.344", "2\tb\tNone\t800"]
    rows.append("3\tb\tnews\t500")
    path.write_text("\n".join(rows), "cp1251")
    items = pd.DataFrame({"sentence_id": ["2", "1"]})

    found = read_covariates(str(path), items, reserved="", hints=Hints("cp1251", ","))

    expected = {"document": ["b", "стих"], "genre": ["None", np.nan], "size": [800.0, 1344.0]}
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected))


def in_passages(texts="123"):
    return word_table(texts={n: f"This is number {n}." for n in texts}).assign(document="story")


@pytest.mark.parametrize("unit", ["sentence", "word"])
@pytest.mark.parametrize("lacking", [{"r1": "2"}, {"r1": "2", "r2": "3", "r3": "3"}])
def test_a_passage_is_never_read_in_the_wrong_order(unit, lacking):
    table = in_passages()
    table = table[table["sentence_id"] != table["reader"].map(lacking)]
    corpus = read_corpus(table)
    assert corpus.items().ids == ("1", "3", "2")
    with pytest.raises(InputError, match="passage 'story' may not be in their order"):
        corpus.items(unit, context="passage")
    in_order = read_corpus(table.sort_values("sentence_id", kind="stable"))
    assert in_order.items(context="passage").ids == ("1", "2", "3")


def test_ids_need_not_ascend_where_readers_agree_on_the_order():
    assert read_corpus(in_passages("312")).items(context="passage").ids == ("3", "1", "2")


@pytest.mark.parametrize("name", ["story", "Story_ID", "text_id", "paragraph", "item", "stimulus"])
@pytest.mark.parametrize("ids", ["sentence_id", "sent"])
def test_a_column_whose_values_hold_several_sentences_names_the_documents(name, ids):
    table = word_table()
    table[name] = np.where(table["sentence_id"].isin(["s2", "s10"]), "a", "b")

    corpus = read_corpus(table.rename(columns={"sentence_id": ids}))

    assert corpus.sentences["document"].tolist() == list("aabbb")


def test_the_conditions_of_an_item_are_no_passage():
    texts = {
        f"{item}{version}": f"The {noun} that we {verb} left."
        for item, noun in enumerate(["cat", "dog"])
        for version, verb in zip("ab", ["saw", "fed"], strict=True)
    }
    table = word_table(texts=texts)
    assert "document" not in read_corpus(table.assign(item=table["sentence_id"].str[0])).sentences
