"""Readers are averaged only on the same words, and each reading counts once."""

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.errors import InputError
from tests.corpus.samples import TEXTS, assert_reads_as, notices, word_table

NUMBERED = dict(enumerate(TEXTS.values()))


@pytest.fixture(params=[[], ["position"]], ids=["positions", "file order"])
def read(request):
    return lambda table: read_corpus(table.drop(columns=request.param))


def renumbered(table, reader, lacking):
    """Return the true rows, and the rows with the reader's later ids moved down."""
    true = table[(table["reader"] != reader) | (table["sentence_id"] != lacking)]
    later = (true["reader"] == reader) & (true["sentence_id"] > lacking)
    return true, true.assign(sentence_id=true["sentence_id"] - later)


@pytest.mark.parametrize("readers", ["ab", "abc"])
@pytest.mark.parametrize("reader", "ab")
def test_a_renumbered_reader_is_realigned_by_words(read, readers, reader):
    true, given = renumbered(word_table(readers, NUMBERED), reader, 1)
    corpus = read(given)
    assert_reads_as(corpus, true)
    assert f"matched by their words: 3, of reader '{reader}'" in notices(corpus)


def test_a_match_that_is_not_unique_is_an_error(read):
    _, given = renumbered(word_table(texts={**NUMBERED, 5: NUMBERED[2]}), "r3", 1)
    with pytest.raises(
        InputError, match="reader 'r3', id '1': word 1 is 'Nobody' where others have 'She'"
    ):
        read(given)


@pytest.mark.parametrize("other", ["bar", "Café", "café,"])
def test_another_word_is_never_averaged(read, other):
    table = word_table()
    table.loc[(table["reader"] == "r2") & (table["word"] == "café"), "word"] = other
    with pytest.raises(
        InputError, match=f"reader 'r2', id 's2': word 2 is '{other}'.*odd_readings=.drop."
    ):
        read(table)


def test_a_shorter_condition_under_the_same_id_is_an_error():
    short = word_table(["r4"], {**TEXTS, "s2": "The café closed, it does."})
    with pytest.raises(InputError, match="its own id"):
        read_corpus(pd.concat([word_table(), short]))


@pytest.mark.parametrize("row", [0, 2, 5])
@pytest.mark.parametrize("readers", ["ab", "abc"])
def test_a_lost_row_is_missing_and_shifts_nothing(read, row, readers):
    table = word_table(readers).drop(index=row)
    corpus = read(table)
    assert_reads_as(corpus, table)
    assert corpus.provenance["counts"]["words without a row"] == 1


def test_rows_for_fixated_words_only_are_put_together_by_position():
    table = word_table("abcdefgh").query("total_fixation > 0")
    assert_reads_as(read_corpus(table), table)


def test_positions_may_run_through_the_whole_file():
    table = word_table()
    assert_reads_as(read_corpus(table.assign(position=range(len(table)))), table)


def test_a_word_cut_at_a_line_break_shifts_nothing(read):
    whole = word_table("abc", {**TEXTS, "s1": "A well-known old fact."})
    cut = word_table("d", {"s1": "A well- known old fact."})
    matched = cut[~cut["position"].isin([2, 3])].assign(position=[1, 3, 4])
    assert_reads_as(read(pd.concat([whole, cut])), pd.concat([whole, matched]))


@pytest.mark.parametrize(
    "repeat",
    [
        lambda table: pd.concat([table, table]),
        lambda table: pd.concat([table, table[table["reader"] == "r2"]]),
        lambda table: table.loc[table.index.repeat(2)],
        lambda table: pd.concat([table, table.loc[[3]]]).sort_index(),
    ],
    ids=["file", "reader", "every row", "one row"],
)
def test_repeated_rows_count_once(read, repeat):
    table = word_table()
    given = repeat(table)
    corpus = read(given)
    assert_reads_as(corpus, table)
    assert corpus.provenance["counts"]["repeated rows"] == len(given) - len(table)


def test_words_written_twice_are_kept(read):
    table = word_table(texts={**TEXTS, "a": "She had had enough.", "b": "no no"})
    table.loc[table["word"] == "had", ["total_fixation", "first_pass"]] = 0
    assert_reads_as(read(table), table)


def test_only_the_first_reading_counts(read):
    table, again = word_table(), word_table(["r1"], seed=1)
    corpus = read(pd.concat([table, again]))
    assert_reads_as(corpus, table)
    assert corpus.provenance["counts"]["re-readings"] == 5


def test_trials_tell_which_reading_came_first(read):
    table = word_table()
    table["trial"] = table["sentence_id"].factorize()[0]
    broken_off = word_table(["r1"], seed=1).iloc[:4].assign(trial=9)
    corpus = read(pd.concat([broken_off, table]))
    assert_reads_as(corpus, table)
    assert corpus.sentences["trial"].tolist() == [0, 1, 2, 3, 4]


def test_readers_in_a_column_of_another_name_are_not_taken_for_re_readings(read):
    with pytest.raises(InputError, match=r'columns={"reader": "NAME"}'):
        read(word_table().rename(columns={"reader": "who"}))


def test_a_row_per_fixation_is_refused():
    table = word_table()
    with pytest.raises(InputError, match="not one fixation"):
        read_corpus(pd.concat([table, table.loc[[3]].assign(total_fixation=1)]).sort_index())


def test_shuffled_rows_need_positions():
    with pytest.raises(InputError, match=r'columns={"position": "NAME"}'):
        read_corpus(word_table().sample(frac=1, random_state=0).drop(columns="position"))


def test_readers_may_take_turns_word_by_word(read):
    table = word_table()
    assert_reads_as(
        read(table.iloc[np.argsort(table.groupby("reader").cumcount(), kind="stable")]), table
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_any_mix_of_harmless_faults_gives_the_definition(seed):
    rng = np.random.default_rng(seed)
    # More than 127 sentences, so that their codes no longer fit a byte.
    texts = {
        n: " ".join(f"w{w}" for w in [n, *rng.integers(0, 9, rng.integers(1, 9))])
        for n in range(140)
    }
    table = word_table("abcde", texts, seed)
    absent = table.groupby(["reader", "sentence_id"])["position"].transform(
        lambda _: rng.random() < 0.2
    )
    true = table[
        ~absent.astype(bool) & ((rng.random(len(table)) > 0.05) | (table["position"] == 1))
    ]
    given = pd.concat([true, true.sample(20, random_state=seed)]).sample(frac=1, random_state=seed)
    assert_reads_as(read_corpus(given), true)
