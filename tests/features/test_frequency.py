import gzip
import math
import random
import sys

import pandas as pd
import pytest
import wordfreq

from horsa.errors import InputError
from horsa.features.frequency import file_lexicon, read_word_counts, wordfreq_lexicon
from horsa.io.table import Hints
from tests.features.helpers import compute, values

BNC = """\
1000000 !!WHOLE_CORPUS !!ANY 4124
60000 the at0 4120
3000 n't xx0 3344
2000 do vdb 300
1000 do vdi 300
900 's pos 300
500 can vm0 200
400 not xx0 200
300 ca vm0 100
90 according_to prp 50
50 null aj0 9
40 caf&eacute nn1 9
30 &aacute;ngel np0 1
20 u.s. np0 5
10 according vvg 4
7 u.s np0 2
6 don't vvb 5
"""


def zipf(*words, language="en", **options):
    return values("log_frequency", list(words), language, **options)


def test_the_default_is_the_mean_of_wordfreqs_zipf_values():
    expected = sum(wordfreq.zipf_frequency(word, "en") for word in ["the", "dog", "barked"]) / 3

    feature, notices = compute("log_frequency", ["The dog – barked."])

    assert feature.values.tolist() == pytest.approx([expected])
    assert feature.provenance["unknown_share"] == 0
    assert notices == []


@pytest.mark.parametrize(
    ("shown", "listed"),
    [
        ("“Bank,”", "bank"),
        ("DON’T", "don't"),
        ("don´t", "don't"),
        ("‘dogs’", "dogs"),
        ("ﬁre", "fire"),
        ("hy\u00adphen", "hyphen"),
        ("well‐known;", "well-known"),
        ("cafe\u0301", "café"),
    ],
)
def test_typography_does_not_change_a_frequency(shown, listed):
    assert zipf(shown) == [wordfreq.zipf_frequency(listed, "en")]


def test_a_rare_words_contraction_is_as_rare_as_the_word():
    assert wordfreq.zipf_frequency("theorbo's", "en") == 0
    assert zipf("theorbo’s") == pytest.approx(zipf("theorbo"), abs=0.01)
    assert zipf("theorbo")[0] > 1


def test_unknown_words_get_the_floor_and_are_reported():
    feature, notices = compute("log_frequency", ["Qzxvk", "the qzxvk the"])

    rarest = min(wordfreq.get_frequency_dict("en").values())
    assert feature.values[0] == feature.provenance["floor"]
    assert feature.values[0] == pytest.approx(math.log10(rarest / 2 * 1e9))
    assert feature.provenance["unknown_share"] == 0.5
    assert "50% of the words" in notices[0]
    assert "'Qzxvk'" in notices[0]


@pytest.mark.parametrize(
    ("language", "code", "word", "listed"),
    [("da", "da", "Både,", "både"), ("no", "nb", "ikke", "ikke"), ("tr", "tr", "IŞIK", "ışık")],
)
def test_other_languages_use_their_own_list(language, code, word, listed):
    assert zipf(word, language=language) == [wordfreq.zipf_frequency(listed, code)]


def test_vowel_signs_at_the_end_of_a_word_are_not_punctuation():
    assert zipf("है।", language="hi") == [wordfreq.zipf_frequency("है", "hi")]


@pytest.mark.parametrize("language", ["et", "cy", "sw"])
def test_a_language_without_a_list_never_borrows_anothers(language):
    feature, notices = compute("log_frequency", ["the dog"], language)

    assert feature is None
    assert "log_frequency is left out" in notices[0]
    assert "--frequencies" in notices[0]


def test_a_missing_tokenizer_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordfreq.mecab", None)
    monkeypatch.setattr(wordfreq.tokens, "_mecab_tokenize", None)

    feature, notices = compute("log_frequency", ["안녕"], "ko")

    assert feature is None
    assert "wordfreq[cjk]" in notices[0]


def test_the_bnc_list_is_summed_over_tags_and_phrases(write):
    found = zipf("Do", "according", "null", "Café", "Ángel", "U.S.,", frequencies=write(BNC))

    assert found == pytest.approx([math.log10(n * 1000) for n in (3000, 100, 50, 40, 30, 20)])
    assert not any("whole" in word for word in read_word_counts(write(BNC), "en").counts)


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("don't", [3000, 3000]),  # not the tagger's 6 slips
        ("Can’t!", [300, 3000]),
        ("cannot", [500, 400]),
        ("café's", [40, 900]),
        ("can-do", [500, 3000]),
        ("the—don't", [60000, 3000, 3000]),
    ],
)
def test_contractions_and_compounds_combine_their_parts(write, word, parts):
    count = 1 / sum(1 / part for part in parts)

    assert zipf(word, frequencies=write(BNC)) == pytest.approx([math.log10(count * 1000)])


def test_a_compound_with_an_unknown_part_is_unknown(write):
    assert file_lexicon(write(BNC), "en").zipf("can-qzx") is None


def test_a_list_without_clitics_knows_contractions_by_their_verb(write):
    path = write("word,count\ndo,60\nwill,30\ncan,10\n")

    assert zipf("don't", "won't", "can't've", frequencies=path) == zipf(
        "do", "will", "can", frequencies=path
    )


def test_french_elision_is_split_at_the_apostrophe(write):
    path = write("word;count\nl';50\nhomme;50\n")

    assert zipf("L’homme", language="fr", frequencies=path) == pytest.approx([math.log10(0.25e9)])


def test_the_bnc_list_is_refused_for_another_language(write):
    with pytest.raises(InputError, match=r"English BNC list.*--language"):
        zipf("the", language="da", frequencies=write(BNC))


def test_the_published_bnc_list(shared):
    path = shared / "data" / "bnc-frequency" / "all.num.o5.gz"
    rows = [line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    lexicon = file_lexicon(path, "en")

    for word in ["bank", "null", "nan", "walked"]:
        count = sum(int(row[0]) for row in rows if row[1] == word)
        assert lexicon.zipf(word) == pytest.approx(math.log10(count / 100_106_029 * 1e9))
    for word in ["don't", "didn't", "can't", "i'd", "it's", "let's", "according", "gonna"]:
        assert lexicon.zipf(word) == pytest.approx(wordfreq_lexicon("en").zipf(word), abs=0.8), word
    assert lexicon.floor == pytest.approx(math.log10(3 / 100_106_029 * 1e9))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "word,count\nThe,30\nthe,40\nnull,20\ncafé,10\n",
        "word,count\nthe,70\nnull,20\ncafé,10\nunseen,0\nTotal,100\n",
        "My counts\r\n\r\nCount;Word\r\n70;the\r\n20;null\r\n10;café\r\n",
        "Word\tFREQcount\tCDcount\tLg10WF\nthe\t70\t1\t1.8\nnull\t20\t1\t1.3\ncafé\t10\t1\t1.0\n",
        "rank,word,freq\n1,the,70\n2,null,20\n3,café,10\n",
        '"the"\t"70"\n"null"\t"20"\n"café"\t"10"\n',
        "the,70.0\nnull,20.0\ncafé,10.0\n",
        "word,frequency\nthe,0.7\nnull,0.2\ncafé,0.1\n",
        "the\t70\nnull\t20\ncafé\t10\n",
        "the,70\nnull,20\ncafé,10",
        '"the",70\n"null",20\n"café",10\n',
        "the 70\nnull 20\ncafé 10\n",
        "word count\nthe 70\nnull 20\ncafé 10\n",
        "     70 the\n     20 null\n     10 café\n",
    ],
)
def test_lists_and_tables_of_counts(write, text, encoding):
    found = zipf("the", "NULL", "café", "unseen", frequencies=write(text, encoding=encoding))

    assert found == pytest.approx([math.log10(share * 1e9) for share in (0.7, 0.2, 0.1, 0.05)])


@pytest.mark.parametrize(("name", "save"), [("a.xlsx", "to_excel"), ("a.parquet", "to_parquet")])
def test_counts_in_typed_tables(tmp_path, name, save):
    getattr(pd.DataFrame({"word": ["a", "b"], "count": [90, 10]}), save)(tmp_path / name)

    assert zipf("b", frequencies=tmp_path / name) == pytest.approx([8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("word,count\n", "no rows"),
        ("word,count\nthe,0\n", "no usable counts"),
        ("word,count\nthe,5\ndog,many\n", "row 3, column count"),
        ("word,count\nthe,5\ndog,-2\n", "row 3, column count.*negative"),
        ("word,count\nthe,5\ndog,\n", "row 3, column count.*missing"),
        ("word,zipf\nthe,7\ndog,5\n", "columns word and count"),
        ("the\tn/a\ndog\t5\ncat\t3\n", "columns word and count"),
        ("1 the\n2 of\n3 and\n4 to\n5 dog\n", "ranks"),
        ("word,frequency\nthe,7.7\ndog,5.1\n", "logarithms"),
        ("a,b,c\nthe,1,2\n", "columns word and count"),
        ("the\ndog\ncat\n", "columns word and count"),
        ("the,0.5\ndog,0.3\n", "columns word and count"),
        ("the 9\n" * 6 + "dog\n", "row 7"),
        (BNC + "oops\n", "row 18"),
        ("word,count\nchien,5\n", "none of the corpus's words"),
    ],
)
def test_a_bad_file_of_counts_is_refused(write, text, message):
    with pytest.raises(InputError, match=rf"input\.txt.*{message}"):
        zipf("the dog", frequencies=write(text))


@pytest.mark.slow
def test_damaged_counts_give_finite_values_or_an_input_error(write):
    rng = random.Random(0)
    samples = [BNC, "word,count\nthe,70\ndog,20\n", "the 70\ndog 20\ncat 3\n", "the\t7\ndog\t2\n"]
    pieces = [*' \t\n,;"&_-.0é\0', "1e999", "&#99999999;", "9" * 30, "n't", ""]
    outcomes = set()
    for _ in range(300):
        text = list(rng.choice(samples))
        for _ in range(rng.randint(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(pieces)
        try:
            (value,) = zipf("the dog don't", frequencies=write("".join(text)))
        except InputError:
            outcomes.add("refused")
        else:
            assert math.isfinite(value)
            outcomes.add("read")
    assert outcomes == {"refused", "read"}


def test_subtlex_ch_in_its_own_encoding(write):
    path = write(
        '"Total count: 100"\nCharacter\tCHRCount\tCHR/million\n我\t90\t9\n看\t10\t1\n',
        encoding="gbk",
    )
    assert read_word_counts(path, "zh", hints=Hints("gbk")).counts == {"我": 90, "看": 10}


def test_a_choice_between_columns_is_told_and_can_be_made(write):
    path = write("Word,FREQ,count,mine\nthe,90,50,99\ndog,10,50,1\n")
    feature, notices = compute("log_frequency", ["dog"], frequencies=path)
    assert "'count', 'FREQ'" in notices[0]
    assert feature.provenance["columns"] == ["Word", "count"]
    assert zipf("dog", frequencies=path, frequency_columns=["word", "mine"]) == pytest.approx([7])


def test_points_among_whole_counts_group_thousands(write):
    counts = read_word_counts(write("word\tcount\nthe\t43.250\ndog\t12\n"), "en").counts
    assert counts == {"the": 43_250, "dog": 12}
