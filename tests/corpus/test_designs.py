"""Items, conditions and regions arrive under those names, and are never measures."""

import numpy as np
import pandas as pd
import pytest

from horsa.corpus.loading import read_corpus
from horsa.errors import InputError
from horsa.io.cells import cell_text
from tests.corpus.samples import notices, saved

NAMES = ["item", "condition", "region", "critical_position"]
ROWS = [
    (item, condition, f"The {adjective} cat {item} ran off.", 3)
    for item in (1, 2, 3)
    for condition, adjective in (("a", "old"), ("b", "shy"))
]
SENTENCES = pd.DataFrame(
    [*ROWS, (9, None, "Nobody had had any.", None)],
    columns=["item", "condition", "sentence", "critical_position"],
)


def words_of(sentences):
    words = sentences.assign(word=sentences["sentence"].str.split()).explode("word")
    words["position"] = words.groupby(level=0).cumcount() + 1
    words["region"] = words["position"] - words["critical_position"]
    return words.drop(columns="sentence").reset_index(drop=True)


def read_by_all(rows):
    table = pd.concat([rows.assign(reader=reader) for reader in "pqrs"], ignore_index=True)
    return table.assign(rt=np.random.default_rng(0).integers(200, 900, len(table)))


def latin_square(rows):
    table = read_by_all(rows)
    is_a = (table["reader"].map(ord) + table["item"]) % 2 == 0
    return table[table["condition"].isna() | (is_a == (table["condition"] == "a"))]


WORDS = words_of(SENTENCES)
SAME_WORDS = SENTENCES.assign(sentence=SENTENCES["sentence"].str.replace("shy", "old"))


def assert_design(corpus, sentences, *, regions=True):
    def listed(table, names):
        return sorted([*map(cell_text, row)] for row in table[names].to_numpy(object))

    names = ["item", "condition", "critical_position"]
    expected = sentences.rename(columns={"sentence": "text"})
    assert listed(corpus.sentences, [*names, "text"]) == listed(expected, [*names, "text"])
    assert set(corpus.measures) <= {"rt", "rt_sum"}
    if regions:
        names = [*NAMES, "position", "word"]
        assert listed(corpus.items("word").table, names) == listed(words_of(sentences), names)
        assert "region" not in [*corpus.sentences, *corpus.readings]


@pytest.mark.parametrize("sentences", [SENTENCES, SAME_WORDS], ids=["two texts", "one text"])
@pytest.mark.parametrize("read", [pd.DataFrame, read_by_all, latin_square])
@pytest.mark.parametrize("dropped", [[], ["position"]])
@pytest.mark.parametrize("spelling", ["as a frame", "in capitals", "named"])
def test_a_table_of_words_keeps_its_design(tmp_path, sentences, read, dropped, spelling):
    table, columns = read(words_of(sentences)).drop(columns=dropped), {}
    if spelling == "in capitals":
        table = saved(table.rename(columns={n: n.upper() for n in NAMES}), tmp_path / "t.csv")
    elif spelling == "named":
        columns = dict(zip(NAMES, ["Set", "Type", "Offset", "Target"], strict=True))
        table = saved(table.rename(columns=columns), tmp_path / "t.csv", na_rep="NA")
    assert_design(read_corpus(table, columns=columns), sentences)


@pytest.mark.parametrize("sentences", [SENTENCES, SAME_WORDS], ids=["two texts", "one text"])
def test_sentences_and_stimuli_keep_their_design(tmp_path, sentences):
    listed = read_corpus(saved(sentences.rename(columns=str.title), tmp_path / "t.csv"))
    assert_design(listed, sentences, regions=False)
    assert listed.items("word").table["critical_position"].iloc[0] == 3
    assert_design(read_corpus(latin_square(sentences)), sentences, regions=False)
    times = latin_square(words_of(sentences)).drop(columns=["word", "critical_position"])
    assert_design(read_corpus(times, stimuli=sentences), sentences)


def test_only_the_critical_word_gets_its_region():
    times = latin_square(WORDS).query("region == 0").assign(region="verb").drop(columns="word")
    words = read_corpus(times, stimuli=SENTENCES).items("word").table
    assert (
        words.dropna(subset="region")[["word", "region"]].to_numpy().tolist()
        == [["cat", "verb"]] * 6
    )


def test_a_condition_of_words_cuts_no_sentence():
    words = words_of(SENTENCES[::2]).drop(columns="position")
    corpus = read_corpus(read_by_all(words.assign(condition=np.where(words["region"], "x", "y"))))
    assert corpus.sentences["text"].tolist() == SENTENCES["sentence"][::2].tolist()


def test_readers_who_differ_in_a_region_are_reported():
    table = read_by_all(WORDS)
    table.loc[0, "region"] = 7
    with pytest.warns(UserWarning, match="no region, since readers differ in it .*'1-a:1'"):
        assert "region" not in read_corpus(table).items("word").table


def test_two_wordings_in_one_cell_are_refused_or_have_ids_of_their_own():
    other = SENTENCES[2:3].assign(sentence="The odd dog 2 ran off.")
    both = pd.concat([SENTENCES, other]).sort_index(kind="stable").reset_index(drop=True)
    one_reader = read_by_all(WORDS)
    one_reader.loc[13, "word"] = "odd"
    for table in (words_of(both), words_of(both).drop(columns="position"), one_reader):
        with pytest.raises(InputError, match="'2-a'"):
            read_corpus(table)
    assert len(read_corpus(both)) == 8


def test_words_without_times_say_so():
    corpus = read_corpus(WORDS)
    assert corpus.measures == ()
    assert "If it has reading times, name them" in notices(corpus)


@pytest.mark.slow
@pytest.mark.parametrize("opened", [str, pd.read_csv])
def test_published_designs(shared, opened):
    data = shared / "data"
    maze = read_corpus(opened(data / "witzel/g_maze.csv.gz"), where={"correct": "1"})
    listed = opened(data / "sap/sentences.csv")
    timed = read_corpus(opened(data / "sap/spr_trials.csv.gz"), stimuli=listed)
    words = read_corpus(opened(data / "sap/words.csv.gz"))
    for corpus, file in ((maze, "witzel/g_maze"), (timed, "sap/spr_trials"), (words, "sap/words")):
        given = pd.read_csv(data / f"{file}.csv.gz").groupby(["sentence_id", "position"])["region"]
        table = corpus.items("word").table.set_index(["sentence_id", "position"])
        np.testing.assert_array_equal(table["region"], given.first().reindex(table.index))
        assert table[["item", "condition"]].notna().all(axis=None)
        assert not set(NAMES) & set(corpus.measures)
    for given in (listed, opened(data / "witzel/sentences.csv")):
        assert {"item", "condition"} <= set(read_corpus(given).items("word").table)


@pytest.mark.slow
def test_stories_whose_item_is_a_document(shared):
    path = shared / "data/natural-stories-maze/words.csv.gz"
    columns = {"document": "item", "sentence_id": "item+sentence", "maze": "mean_rt"}
    corpus = read_corpus(path, columns=columns)
    means = pd.read_csv(path).groupby(["item", "sentence"])["mean_rt"].mean()
    np.testing.assert_allclose(corpus.sentences["maze"], means)
    assert (corpus.measures, corpus.provenance["doubts"]) == (("maze", "maze_sum"), [])


def test_regions_with_a_typeset_minus_are_numbers():
    regions = WORDS["region"].map(cell_text).str.replace("-", "−")
    assert_design(read_corpus(WORDS.assign(region=regions)), SENTENCES)
