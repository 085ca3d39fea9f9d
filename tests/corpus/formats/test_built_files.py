"""Every format, on files that are built from its documentation."""

import numpy as np
import pandas as pd
import pytest
import scipy.io

from horsa import read_corpus
from horsa.corpus.loading import inspect_corpus
from horsa.errors import InputError
from tests.corpus.formats import builders
from tests.corpus.samples import assert_reads_as, notices, saved


@pytest.fixture
def table():
    return builders.plain()


@pytest.mark.parametrize("build", builders.BUILDERS, ids=lambda build: build.__name__)
def test_every_format_gives_the_numbers_of_the_plain_table(tmp_path, table, build):
    build(table, tmp_path)

    corpus = read_corpus(tmp_path)

    assert corpus.provenance["format"] == builders.BUILDERS[build]
    measures = ["total_fixation", "first_pass"][: 1 if build is builders.geco_export else 2]
    assert_reads_as(corpus, table, measures)
    assert corpus.sentences["text"].tolist() == [*builders.PASSAGES[1], *builders.PASSAGES[2]]
    assert corpus.sentences["n_readers"].tolist() == [3] * 5
    assert "Not read" not in notices(corpus)
    if builders.BUILDERS[build] not in ("zuco", "ucl"):
        assert corpus.sentences["document"].factorize()[0].tolist() == [0, 0, 0, 1, 1]


def test_a_provo_word_skipped_in_the_first_pass_keeps_its_total(tmp_path, table):
    table["word"] = table["word"].replace("true.", "true")
    table.loc[table["word"] == "true", ["total_fixation", "first_pass", "skip"]] = [210, 210, 1]
    builders.provo(table, tmp_path)

    def times(**options):
        words = read_corpus(tmp_path, **options).word_readings.query("word == 'true'")
        return words[["total_fixation", "first_pass"]].to_numpy().tolist()

    assert times() == [[210, 210]] * 3
    assert times(first_pass="strict") == [[210, 0]] * 3


def test_dundee_measures_follow_from_the_order_of_fixations(tmp_path, table):
    builders.dundee(table[table["reader"] == "a"], tmp_path)
    the, cafe, was = ("The", 1), ("café", 2), ("was", 3)
    order = [(*the, 100), ("*Blink", -99, 50), (*the, 20), (*was, 200), (*cafe, 300), (*was, 40)]
    builders.dundee_fixations(tmp_path / "sa01ma1p.dat", order)

    words = read_corpus(tmp_path, measures=["first_fixation"]).word_readings[:4]
    strict = read_corpus(tmp_path, first_pass="strict").word_readings[:4]

    assert words["total_fixation"].tolist() == [120, 300, 240, 0]
    assert words["first_pass"].tolist() == [120, 300, 200, 0]
    assert words["first_fixation"].tolist() == [100, 300, 200, 0]
    assert strict["first_pass"].tolist() == [120, 0, 200, 0]


@pytest.mark.parametrize(
    ("fixations", "message"),
    [
        ([("The", 999, 100)], "line 2: .* word 999"),
        ([("The", 1, "1OO")], "line 2: a word and 11 numbers"),
        ([("Le", 1, 100), ("chat", 2, 100)], "name another word"),
    ],
)
def test_damaged_dundee_files_are_explained(tmp_path, table, fixations, message):
    builders.dundee(table, tmp_path)
    builders.dundee_fixations(tmp_path / "sa01ma1p.dat", fixations)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path)


def test_dundee_needs_its_texts(tmp_path, table):
    builders.dundee(table, tmp_path)
    with pytest.raises(InputError, match="needs its text, tx01wrdp"):
        read_corpus(tmp_path / "sa01ma1p.dat")


@pytest.mark.parametrize(
    ("build", "companion", "notice", "measures"),
    [
        (builders.dundee, "TheDundee*", "sentence splitter", ["total_fixation"]),
        (builders.geco, "EnglishMaterial*", "sentence splitter", ["total_fixation"]),
        (builders.ucl, "*fix.txt", "no total fixation", ["first_pass"]),
    ],
)
def test_without_a_companion_file_the_rest_is_read(
    tmp_path, table, build, companion, notice, measures
):
    build(table, tmp_path)
    next(tmp_path.glob(companion)).unlink()
    corpus = read_corpus(tmp_path)
    assert_reads_as(corpus, table, measures)
    assert notice in notices(corpus)


def test_companions_are_found_beside_a_single_file(tmp_path, table):
    builders.ucl(table, tmp_path)
    corpus = read_corpus(tmp_path / "eyetracking.RT.txt")
    assert_reads_as(corpus, table)
    assert list(corpus.provenance["files"]) == ["eyetracking.RT.txt", "eyetracking.fix.txt"]


def test_further_zuco_durations_are_in_milliseconds_too(tmp_path, table):
    builders.zuco_export(table, tmp_path)
    sentences = read_corpus(tmp_path, columns={"go_past": "GPT"}).sentences
    assert sentences["go_past"].tolist() == sentences["total_fixation"].tolist()
    assert sentences["trial"].tolist() == [1, 2, 3, 4, 5]


def test_zuco_tasks_are_kept_apart(tmp_path, table):
    builders.zuco_1(table, tmp_path)
    builders.zuco_2(table, tmp_path)
    with pytest.raises(InputError, match="mixes the tasks 'NR', 'SR'"):
        read_corpus(tmp_path)
    assert_reads_as(read_corpus(tmp_path, where={"task": "NR"}), table)
    assert len(read_corpus(tmp_path, where={"task": "NR,SR"})) == 10


def test_another_matlab_file_is_explained(tmp_path):
    scipy.io.savemat(tmp_path / "eeg.mat", {"signal": np.zeros(3)})
    with pytest.raises(InputError, match="sentenceData"):
        read_corpus(tmp_path / "eeg.mat")


def test_meco_languages_are_never_mixed(tmp_path, table):
    builders.meco_1(table, tmp_path)
    english = pd.read_csv(tmp_path / "joint.csv", keep_default_na=False)
    german = english.assign(
        lang="ge", uniform_id="ge_" + english["uniform_id"], ia=english["ia"].str[::-1]
    )
    both = pd.concat([english, german])
    with pytest.raises(InputError, match=r'where={"lang": "en"}'):
        read_corpus(both)
    assert read_corpus(both, where={"lang": "ge"}).language == "de"
    assert read_corpus(english.assign(lang="tr")).language == "en"


def test_in_a_published_corpus_a_stray_reading_is_left_out(tmp_path, table):
    stray = (table["reader"] == "c") & (table["sentence_id"] == 1)
    builders.potec(table.assign(word=table["word"].mask(stray, "other")), tmp_path)
    corpus = read_corpus(tmp_path)
    assert_reads_as(corpus, table[~stray])
    assert "left out: 1 (first: reader 'c', id '1-2'" in notices(corpus)


def test_two_corpora_in_one_folder_need_a_choice(tmp_path, table):
    builders.provo(table, tmp_path)
    builders.meco_1(table, tmp_path)
    with pytest.raises(InputError, match="several formats: 'provo', 'meco'"):
        read_corpus(tmp_path)
    assert_reads_as(read_corpus(tmp_path, format="meco"), table)


def test_natural_stories_takes_its_sentences_from_the_trees(tmp_path, table):
    rows = table.rename(columns={"index": "zone", "document": "item", "reader": "WorkerId"})
    rows = rows.assign(RT=rows["total_fixation"] + 100)
    means = rows.groupby(["word", "zone", "item"])["RT"].mean().rename("meanItemRT").reset_index()
    saved(means, tmp_path / "processed_wordinfo.tsv", sep="\t")
    leaves = (
        "(X "
        + rows["word"]
        + "/"
        + rows["item"].astype(str)
        + "."
        + rows["zone"].astype(str)
        + ".1)"
    )
    # The last two sentences share a tree, which no splitter would guess.
    trees = leaves[rows["WorkerId"] == "a"].groupby(rows["sentence_id"].clip(upper=3)).agg(" ".join)
    (tmp_path / "all-parses-aligned.txt.penn").write_text(
        "".join("(ROOT\n (-NONE- *) " + trees + ")\n"), "utf-8"
    )

    averaged = read_corpus(tmp_path)
    saved(
        rows[["WorkerId", "word", "zone", "item", "RT"]], tmp_path / "processed_RTs.tsv", sep="\t"
    )
    per_reader = read_corpus(tmp_path)

    assert averaged.sentences["sentence_id"].tolist() == ["1-1", "1-2", "1-3", "2-1"]
    assert averaged.measures == ("self_paced", "self_paced_sum")
    np.testing.assert_allclose(per_reader.sentences["self_paced"], averaged.sentences["self_paced"])
    assert len(per_reader.readings) == 12


def test_areas_that_are_characters_can_be_inspected_but_not_run():
    letters = pd.DataFrame(
        {"TRIAL_INDEX": np.repeat([1, 2, 3], 4), "IA_LABEL": list("Yes.Hey.Now.")}
    )
    report = letters.assign(IA_DWELL_TIME=100)
    assert "not words" in inspect_corpus(report)["problems"][0]
    with pytest.raises(InputError, match="interest areas are not words"):
        read_corpus(report)


def test_a_labs_own_item_column_names_the_texts(tmp_path, table):
    builders.dataviewer(table, tmp_path)
    report = pd.read_csv(
        tmp_path / "report.xls", sep="\t", encoding="utf-16", keep_default_na=False
    )
    report = report.assign(story=table["document"] * 10, part=table["number"])
    for columns in ({"document": "story"}, {"document": "story", "sentence_id": "part"}):
        corpus = read_corpus(report, columns=columns)
        assert_reads_as(corpus, table)
        assert corpus.sentences["sentence_id"].tolist() == ["10-1", "10-2", "10-3", "20-1", "20-2"]
        np.testing.assert_allclose(corpus.sentences["trial"], [4 / 3] * 3 + [5 / 3] * 2)
