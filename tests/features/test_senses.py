import io
import lzma
import math
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import nltk
import pytest
import wordfreq
from nltk.corpus.reader import WordNetCorpusReader

from horsa.features.senses import count_senses, sense_table
from tests.features.helpers import compute, values

DATA = files("horsa.features") / "data"


def senses(*words):
    return values("word_senses", list(words))


def test_punctuation_case_and_inflection_do_not_hide_a_word():
    assert senses("Bank,", "banks", "“BANK”", "ba\u00adnk", "the") == [18, 19, 18, 18, 0]
    # "was" is the verb "be", and also the plural of WA, the state.
    assert senses("was", "were", "wa") == [14, 13, 1]
    assert senses("geese", "naïve") == [3, 5]  # "geese" has only the senses of the noun


def test_a_synset_that_two_lemmas_share_counts_once():
    assert senses("ax", "axe", "axed") == [3, 3, 2]


def test_a_possessive_has_the_senses_of_its_noun():
    assert senses("dog’s", "dog's,", "dogs'", "U.S.'s") == senses("dog", "dog", "dogs", "U.S.")


def test_a_full_stop_counts_only_in_an_abbreviation():
    assert senses("no.", "(a.m.)") == [sense_table()["no"], sense_table()["a.m."]]
    assert sense_table()["no"] > sense_table()["no."]


def test_a_sentence_gets_the_mean_over_its_words_and_a_dash_is_no_word():
    feature, notices = compute("word_senses", ["The bank -- was", "..."])

    assert feature.values[0] == pytest.approx((0 + 18 + 14) / 3)
    assert math.isnan(feature.values[1])
    assert feature.provenance["unknown_share"] == pytest.approx(1 / 3)
    assert notices == ["word_senses is undefined for 1 sentence(s) with no word to score: 's2'."]


def test_the_table_is_small_and_comes_with_its_notice():
    assert len((DATA / "wordnet-senses.txt.xz").read_bytes()) < 1_000_000
    assert "Copyright 2006 by Princeton University" in (DATA / "WORDNET-LICENSE").read_text()


class DebianWordNet(WordNetCorpusReader):
    """NLTK's reader, less two things that need files which Debian does not package."""

    def open(self, file):
        if file == "lexnames":
            return io.StringIO("".join(f"{number} topic 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self, version="wordnet"):
        return None

    def synset_from_pos_and_offset(self, pos, offset):
        return pos, offset  # as good as the synset for counting, and far quicker


@pytest.mark.filterwarnings("ignore:The multilingual functions")
@pytest.mark.slow
def test_counts_equal_nltks(wordnet_files, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(wordnet_files)])
    wordnet = DebianWordNet(str(wordnet_files), None)
    lemmas = {name for name in wordnet.all_lemma_names() if "_" not in name}
    vocabulary = lemmas | set(sense_table()) | set(wordfreq.top_n_list("en", 100_000))

    expected = {word: len(set(wordnet.synsets(word))) for word in vocabulary if "_" not in word}

    assert len(expected) > 250_000
    assert {word: count for word, count in expected.items() if count} == sense_table()
    plain = [word for word in expected if word.isascii() and word.isalpha()]
    assert [count_senses(word) or 0 for word in plain] == [expected[word] for word in plain]


@pytest.mark.slow
def test_the_script_rebuilds_the_shipped_table(wordnet_files, tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "build_wordnet_table.py"
    subprocess.run(
        [sys.executable, script, "--wordnet", wordnet_files, "--out", tmp_path], check=True
    )

    table = "wordnet-senses.txt.xz"
    assert lzma.decompress((tmp_path / table).read_bytes()) == lzma.decompress(
        (DATA / table).read_bytes()
    )
    assert (tmp_path / "WORDNET-LICENSE").read_text() == (DATA / "WORDNET-LICENSE").read_text()
