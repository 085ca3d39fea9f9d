"""What a row is, the sentences that are kept apart from it, and the user's own columns."""

import json

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.corpus.covariates import read_covariates
from horsa.corpus.loading import inspect_corpus, read_corpus
from horsa.errors import InputError
from tests.corpus.samples import TEXTS, assert_reads_as, by_definition, notices, saved, word_table

IDS = dict(zip(["1a", "1b", "2a", "2b", "3a"], TEXTS.values(), strict=True))
TABLE = (
    word_table(texts=IDS)
    .assign(
        rt=lambda t: t.pop("first_pass") + 100,
        item=lambda t: t["sentence_id"].str[0],
        condition=lambda t: t["sentence_id"].str[1],
    )
    .drop(columns=["total_fixation", "first_pass"], errors="ignore")
)
TRIALS = TABLE.groupby(["reader", "sentence_id"], as_index=False)[["word", "rt"]].agg(list)
STIMULI = pd.DataFrame(
    {"item": list("11223"), "condition": list("ababa"), "sentence": IDS.values(), "kind": "test"}
)


def test_inspection_says_first_what_a_row_is():
    assert next(iter(inspect_corpus(TABLE).items())) == ("row", "a word, of one reader")
    assert inspect_corpus(list(TEXTS.values()))["row"] == "a sentence"
    assert inspect_corpus(TRIALS)["row"].startswith("a trial, with lists")


@pytest.mark.parametrize("write", [json.dumps, repr])
@pytest.mark.parametrize("words", ["words", "sentence"])
def test_lists_in_cells_become_a_row_per_word(tmp_path, write, words):
    trials = pd.DataFrame({"workerid": TRIALS["reader"], "rt": TRIALS["rt"].map(write)})
    trials["distractors"] = TRIALS["word"].map(lambda own: write(["x-x-x"] * len(own)))
    trials[words] = TRIALS["word"].map(write if words == "words" else " ".join)
    welcome = pd.DataFrame({"workerid": ["r1"], "rt": ["5200"]})

    corpus = read_corpus(saved(pd.concat([welcome, trials]), tmp_path / "t.csv"))

    assert_reads_as(corpus, TABLE, ["rt"])
    assert corpus.sentences[["trial", "n_readers"]].to_numpy().tolist() == [
        [n, 3] for n in range(1, 6)
    ]


@pytest.mark.parametrize("form", ["{}", "c({})", "[{}]"])
@pytest.mark.parametrize("between", [",", "; ", " "])
def test_a_list_of_times_needs_no_json(tmp_path, form, between):
    trials = TRIALS.assign(
        sentence=lambda t: t.pop("word").map(" ".join),
        rt=TRIALS["rt"].map(lambda times: form.format(between.join(map(str, times)))),
    )
    assert_reads_as(read_corpus(saved(trials, tmp_path / "t.csv")), TABLE, ["rt"])


def test_lists_in_parquet_and_with_stimuli(tmp_path):
    TRIALS.to_parquet(tmp_path / "t.parquet")
    assert_reads_as(read_corpus(tmp_path / "t.parquet"), TABLE, ["rt"])
    stimuli = STIMULI.assign(sentence_id=list(IDS))
    assert_reads_as(read_corpus(TRIALS.drop(columns="word"), stimuli=stimuli), TABLE, ["rt"])


def test_one_critical_word_stands_beside_its_sentence():
    critical = TABLE.query("position == 2").assign(sentence=lambda t: t["sentence_id"].map(IDS))
    corpus = read_corpus(critical.assign(item=critical["sentence_id"]).drop(columns="sentence_id"))
    assert corpus.sentences["text"].tolist() == list(IDS.values())
    np.testing.assert_allclose(corpus.sentences["rt"], by_definition(critical, "rt"))


def test_positions_that_may_count_regions_are_a_sign():
    times = TABLE.query("position == 1").drop(columns=["word", "sentence_id"])
    assert "count regions" in read_corpus(times, stimuli=STIMULI).provenance["signs"][0]


def test_residuals_are_read_under_a_name_of_their_own():
    centred = TABLE.assign(rt=TABLE["rt"] - 300)
    with pytest.raises(InputError, match="--column residual=rt"):
        read_corpus(centred)
    corpus = read_corpus(centred, columns={"residual": "rt"})
    np.testing.assert_allclose(corpus.sentences["residual"], by_definition(centred, "rt"))


def test_lists_of_two_lengths_are_refused_unless_their_row_is_dropped(tmp_path):
    path = saved(TRIALS.assign(rt=[[300, 400], *TRIALS["rt"][1:]]), tmp_path / "t.csv")
    with pytest.raises(InputError, match="row 2: word and rt are no lists of one length"):
        read_corpus(path)
    assert_reads_as(
        read_corpus(path, where={"reader!": "r1"}), TABLE.query("reader != 'r1'"), ["rt"]
    )


def test_a_list_of_tokens_does_not_make_a_sentence_a_trial():
    table = pd.DataFrame({"text": IDS.values(), "tokens": "['a', 'b']", "ids": "[101, 2054]"})
    assert read_corpus(table).sentences["text"].tolist() == list(IDS.values())


@pytest.mark.parametrize("column", ["position", "pos"])
def test_questions_and_comments_are_no_words(column):
    marks = TABLE.drop_duplicates(["reader", "sentence_id"], keep="last").assign(rt=2000)
    marks = marks.assign(position=["?", "?q1", "!", "%", "#"] * 3, word=list("YN" * 8)[1:])
    given = pd.concat([TABLE, marks]).sort_index(kind="stable")
    corpus = read_corpus(given.rename(columns={"position": column}))
    assert_reads_as(corpus, TABLE, ["rt"])
    assert "comments were left out: 15." in notices(corpus)


def wide():
    table = TABLE.pivot(index=["reader", "sentence_id"], columns="position", values=["word", "rt"])
    return table.set_axis([f"{name}{n}" for name, n in table.columns], axis=1).reset_index()


def fixations():
    again = TABLE[TABLE["position"] == 1].assign(rt=150).rename(index=lambda row: row + 1.5)
    return pd.concat([TABLE, again]).sort_index()


def screens():
    masked = [
        " ".join(
            word if n == row.position else "_" * len(word)
            for n, word in enumerate(IDS[row.sentence_id].split(), 1)
        )
        for row in TABLE.itertuples()
    ]
    return TABLE[["reader", "rt"]].assign(stimulus=[f"<p>{text}</p>" for text in masked])


@pytest.mark.parametrize(
    ("table", "columns", "name"),
    [
        (wide(), {}, "is a wide table"),
        (wide(), {"word": "word1"}, "is a wide table"),
        (wide().filter(regex="reader|rt").assign(text=[*IDS.values()] * 3), {}, "is a wide table"),
        (
            wide().filter(regex="reader|rt").rename(columns=lambda n: n.replace("rt", "X")),
            {},
            "is a wide table",
        ),
        (screens().replace({"</?p>": "", "_": "#"}, regex=True), {}, "a row is a screen"),
        (fixations(), {}, "a row is a fixation"),
        (
            fixations().query("reader == 'r1'").rename(columns={"position": "Word_ID"}),
            {},
            "a fixation",
        ),
        (TABLE.drop(columns="position").assign(CURRENT_FIX_INDEX=1), {}, "a row is a fixation"),
        (screens(), {}, "a row is a screen"),
        (screens(), {"text": "stimulus"}, "a row is a screen"),
    ],
)
def test_other_rows_are_refused_by_name(table, columns, name):
    with pytest.raises(InputError, match=name):
        read_corpus(table, columns=columns)


def test_a_number_for_each_type_of_word_is_no_path_of_the_eyes():
    table = word_table(texts={n: f"The cat saw the dog and the {n}." for n in "abc"})
    types = table.assign(word_id=table["word"].factorize()[0] * 37).drop(columns="position")
    assert_reads_as(read_corpus(types), table)


@pytest.mark.parametrize(
    ("stimuli", "kept", "first"),
    [
        (STIMULI, "position > 1", 1),
        (STIMULI, "position < 3", 0),
        (STIMULI.rename(columns={"condition": "Type"}), "position > 1", 1),
        (
            TABLE.query("reader == 'r1'")[["item", "condition", "position", "word"]].assign(
                kind="test"
            ),
            "position > 1",
            1,
        ),
    ],
    ids=["sentences", "from 0", "another name", "words"],
)
def test_stimuli_give_the_text_of_times_that_are_kept_apart(tmp_path, stimuli, kept, first):
    true = TABLE.query(kept)
    times = true.drop(columns=["word", "sentence_id"]).assign(position=true["position"] - 1 + first)
    saved(times.rename(columns={"condition": stimuli.columns[1]}), tmp_path / "times.csv")

    corpus = read_corpus(tmp_path, stimuli=saved(stimuli, tmp_path / "stimuli.csv"))

    assert corpus.sentences["text"].tolist() == list(IDS.values())
    assert corpus.word_readings["word"].tolist() == true["word"].tolist()
    np.testing.assert_allclose(corpus.sentences["rt"], by_definition(true, "rt"))
    assert corpus.sentences[["item", "kind"]].to_numpy().tolist() == [[n, "test"] for n in "11223"]
    assert (list(corpus.provenance["files"]), corpus.provenance["doubts"]) == (
        ["stimuli.csv", "times.csv"],
        [],
    )


def test_stimuli_serve_rows_of_words_and_of_whole_sentences():
    rows = TABLE.drop(columns="sentence_id")
    bare = rows.assign(word=rows["word"].str.strip(".,")).drop(columns="position")
    assert_reads_as(read_corpus(bare, stimuli=STIMULI), TABLE, ["rt"])
    means = rows.groupby(["reader", "item", "condition"], as_index=False)["rt"].mean()
    assert_reads_as(read_corpus(means, stimuli=STIMULI), TABLE, ["rt"])


@pytest.mark.parametrize(
    ("stimuli", "message"),
    [
        (STIMULI[1:], r"row 1: .* no word at position 1 of item\+condition '1-a'"),
        (STIMULI.assign(sentence="Too short."), "row 3: .* no word at position 3"),
        (STIMULI.drop(columns="condition"), "do not tell its sentences apart"),
        (STIMULI.replace(" ", " / ", regex=True), "may count regions or words"),
        (STIMULI.drop(columns="sentence"), "no column of sentences"),
    ],
)
def test_stimuli_that_do_not_fit_are_refused(stimuli, message):
    with pytest.raises(InputError, match=message):
        read_corpus(TABLE.drop(columns=["word", "sentence_id"]), stimuli=stimuli)


@pytest.mark.parametrize("others", [0, 20])
def test_a_design_is_kept_and_rt_is_the_measure_however_wide_the_table(others):
    table = TABLE.assign(region=np.where(TABLE["position"] == 2, "critical", "other"))
    corpus = read_corpus(table.assign(**{f"norm{n}": table["position"] for n in range(others)}))

    words = corpus.items("word").table
    assert corpus.measures == ("rt", "rt_sum")
    assert (corpus.sentences["item"] + corpus.sentences["condition"]).tolist() == list(IDS)
    assert words[["item", "condition", "region"]].equals(
        table[["item", "condition", "region"]][:26]
    )


def test_a_label_that_differs_between_readers_stays_with_the_readings():
    corpus = read_corpus(TABLE.assign(task=TABLE["reader"].map({"r1": "a", "r2": "a", "r3": "b"})))
    assert corpus.readings["task"].tolist() == list("a" * 10 + "b" * 5)
    assert "task" not in [*corpus.sentences, *corpus.items("word").table]


def test_covariates_may_repeat_an_own_column():
    sentences = read_corpus(TABLE).sentences
    given = sentences[["sentence_id", "condition"]].assign(cloze=0.5)
    assert list(read_covariates(given, sentences, reserved="")) == ["cloze"]
    with pytest.raises(InputError, match="column condition"):
        read_covariates(given.assign(condition="c"), sentences, reserved="")


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_own_columns_reach_every_table_of_items(tmp_path, unit):
    times = TABLE.drop(columns=["word", "sentence_id"]).assign(task=TABLE["reader"].str[1] + "st")
    rng, n = np.random.default_rng(0), {"sentence": 5, "word": 26}[unit]
    horsa.run(
        saved(times, tmp_path / "times.csv"),
        {"A": rng.normal(size=(2, n, 7))},
        stimuli=saved(STIMULI, tmp_path / "stimuli.csv"),
        unit=unit,
        features="none",
        resamples=0,
        out=tmp_path / "out",
    )

    for name in ("sentences", "agreement", "disagreements", "long", f"{unit}s"):
        table = pd.read_csv(tmp_path / "out" / f"{name}.csv", dtype="str")
        ids = table[f"{unit}_id" if name != "sentences" else "sentence_id"].str[:3]
        item = table["corpus_item" if name == "long" else "item"]
        assert (item + "-" + table["condition"]).tolist() == ids.tolist()
    long = horsa.load(tmp_path / "out").analyze(exclude_readers=["r1"]).to_long()
    assert (long["task"].astype("str").str[0] == long["reader"].str[1]).all()
    assert "stimuli.csv" in (tmp_path / "out/study.toml").read_text()
