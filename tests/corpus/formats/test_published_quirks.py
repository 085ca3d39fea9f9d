"""What published corpora hold beyond their plain layout."""

import pandas as pd
import pytest

from horsa import InputError, read_corpus
from tests.corpus.formats import builders
from tests.corpus.samples import assert_reads_as, notices, saved

GROUPS = pd.DataFrame(
    {
        "subj": list("cbaz"),
        "dyslexia": ["yes", "no", "no", "no"],
        "native_language": ["Danish", "Polish", "Danish", "Danish"],
    }
)


@pytest.fixture
def table():
    return builders.plain()


def test_copcos_later_readers_need_its_table_of_groups(tmp_path, table):
    builders.copco(table.replace({"reader": {"a": "P02", "b": "P22", "c": "P23"}}), tmp_path)
    with pytest.raises(InputError, match="group of 'P23' is not known"):
        read_corpus(tmp_path)
    (tmp_path / "P23.csv").unlink()
    assert_reads_as(read_corpus(tmp_path), table[table["reader"] != "c"])


def test_onestop_keeps_ordinary_reading_apart_from_previews(tmp_path, table):
    builders.onestop(table, tmp_path)
    rows = pd.read_csv(path := tmp_path / "ia_Paragraph.csv.zip", keep_default_na=False)
    saved(rows.assign(question_preview=rows["participant_id"] == "b"), path)

    assert_reads_as(read_corpus(path), table[table["reader"] != "b"])
    assert_reads_as(read_corpus(path, where={"question_preview": [True, False]}), table)
    assert_reads_as(read_corpus(saved(rows.assign(question_preview=True), path)), table)


def test_copcos_groups_must_be_chosen(tmp_path, table):
    builders.copco(table, tmp_path)
    saved(GROUPS, tmp_path / "participant_stats.csv")
    with pytest.raises(InputError, match="--where dyslexia=no"):
        read_corpus(tmp_path)
    with pytest.raises(InputError, match="--where native_language=Danish"):
        read_corpus(tmp_path, where={"dyslexia": "no"})

    typical = read_corpus(tmp_path, where={"dyslexia": "no", "native_language": "Danish"})
    natives = read_corpus(tmp_path, where={"native_language!": "Polish", "dyslexia": "no,yes"})

    assert_reads_as(typical, table[table["reader"] == "a"])
    assert_reads_as(natives, table[table["reader"] != "b"])
    assert not notices(typical)
    assert "participant_stats.csv" in typical.provenance["files"]


def test_a_copco_reader_of_no_known_group_is_not_guessed_at(tmp_path, table):
    builders.copco(table, tmp_path)
    saved(GROUPS[1:], tmp_path / "participant_stats.csv")
    with pytest.raises(InputError, match="lacks 'c'"):
        read_corpus(tmp_path, where={"dyslexia!": "yes"})


def test_gecos_dutch_half_takes_its_sentences_from_its_material(tmp_path):
    words = pd.DataFrame({"WORD": ["De", "man", "liep", "naar", "huis"] * 14})
    words["WORD_ID_WITHIN_TRIAL"] = words.index + 1
    words["WORD_ID"] = [f"1-1-{number}" for number in words.index + 1]
    rows = words.assign(PP_NR="pp01", PART=1, TRIAL=1, WORD_TOTAL_READING_TIME=200)
    saved(rows.assign(LANGUAGE="Dutch"), tmp_path / "L1ReadingData.csv")
    material = words.rename(columns={"WORD_ID": "IA_ID"})
    material["SENTENCE_ID"] = [f"1-{number}" for number in words.index // 10]
    material.to_excel(tmp_path / "DutchMaterials.xlsx", sheet_name="ALL", index=False)

    corpus = read_corpus(tmp_path)

    assert (corpus.language, corpus.sentences["n_words"].tolist()) == ("nl", [10] * 7)
    saved(rows.assign(LANGUAGE="English", PART=3), tmp_path / "L2ReadingData.csv")
    with pytest.raises(InputError, match=r'where={"LANGUAGE": "Dutch"}'):
        read_corpus(tmp_path)
    assert read_corpus(tmp_path, where={"LANGUAGE": "Dutch"}).words == corpus.words


@pytest.mark.parametrize("index", [11, 15])
def test_a_provo_sentence_number_that_goes_backwards_is_not_believed(tmp_path, table, index):
    wrong = (table["document"] == 1) & (table["index"] == index)
    shuffled = table.assign(number=table["number"].mask(wrong, 1)).sample(frac=1, random_state=0)
    builders.provo(shuffled, tmp_path)
    corpus = read_corpus(tmp_path)
    assert_reads_as(corpus, table)
    assert "go backwards" in notices(corpus)


def test_zucos_releases_share_a_folder(tmp_path, table):
    later = table.assign(word=table["word"].str[::-1], reader="Y" + table["reader"])
    builders.zuco_1(table, tmp_path)
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_name(path.name.replace("_SR", "_NR")))
    builders.zuco_2(later, tmp_path)

    both = read_corpus(tmp_path)

    assert_reads_as(both, pd.concat([table, later.assign(sentence_id=later["sentence_id"] + 5)]))
    assert {"1.0-0", "2.0-0"} < set(both.sentences["sentence_id"])
    assert "--where release=" in notices(both)
    one = read_corpus(tmp_path, where={"release": "2.0"})
    assert_reads_as(one, later)
    assert one.sentences["sentence_id"].tolist() == list("01234")


@pytest.mark.parametrize(
    ("build", "files"),
    [(builders.zuco_1, ["resultsb_SR"]), (builders.dundee, ["sb01ma1p", "sb02ma1p"])],
)
def test_each_row_knows_its_own_file(tmp_path, table, build, files):
    build(table, tmp_path)
    assert_reads_as(read_corpus(tmp_path, where={"file!": files}), table[table["reader"] != "b"])
    by_file = read_corpus(tmp_path, columns={"reader": "file"})
    assert set(files) < set(by_file.readings["reader"])


@pytest.mark.parametrize(
    ("site", "language"), [("bp", "pt"), ("ic", "is"), ("se", "sr"), ("hi_iitk", "hi")]
)
def test_mecos_codes_become_iso_codes(tmp_path, table, site, language):
    builders.meco_1(table.assign(word=table["word"].str[::-1]), tmp_path)
    rows = pd.read_csv(tmp_path / "joint.csv", keep_default_na=False)
    assert read_corpus(rows.assign(lang=site)).language == language


def test_the_parts_of_a_hyphenated_word_in_meco_are_read_as_one(tmp_path, table):
    first = table["sentence_id"] == 0
    parts = {1: "Grief-", 2: "stricken", 3: "pre-", 4: "and"}
    table["word"] = table["position"].map(parts).where(first).fillna(table["word"])
    builders.meco_1(table, tmp_path)

    corpus = read_corpus(tmp_path)

    text = corpus.sentences["text"][0]
    assert text.startswith("Grief-stricken pre- and ")
    assert corpus.words[0][:2] == ("Grief-", "stricken")
    for items in (corpus.items(), corpus.items("word"), corpus.items(context="passage")):
        assert "".join(items.shown(items.contexts)[0]).startswith(text)
