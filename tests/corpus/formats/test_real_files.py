"""Real corpora as they lie, against their documentation and plain pandas."""

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.corpus.loading import inspect_corpus
from horsa.corpus.locating import demo_path
from horsa.errors import InputError
from tests.corpus.samples import by_definition, notices

pytestmark = pytest.mark.slow


def test_zuco_matches_the_reference(shared):
    expected = pd.read_csv(shared / "reference/zuco-sentences.csv", dtype={"sentence_id": str})
    corpus = read_corpus(shared / "data/zuco1-sr")

    pd.testing.assert_frame_equal(corpus.sentences[list(expected)], expected, rtol=0, atol=1e-3)
    texts = pd.read_csv(shared / "data/zuco1-sr/ssts_ZuCo.csv")["sentence"]
    assert corpus.words == tuple(tuple(text.split()) for text in texts)
    assert "149, of reader '3_SR'" in notices(corpus)
    own = corpus.readings.query("reader == '3_SR'")["sentence_id"].astype(int)
    assert set(own) == {*range(150), *range(250, 399)} - {22}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("ucl", ["ucl", "en", 43, 0, 205, 1931]),
        ("meco", ["meco", "en", 25, 12, 91, 1658]),
        ("natural-stories", ["natural-stories", "en", 0, 10, 485, 10_256]),
        ("copco", ["copco", "da", 6, 17, 1577, 25_980]),
        ("onestop-sample", ["onestop", "en", 2, 2, 80, 1307]),
    ],
)
def test_sizes(shared, path, expected):
    found = inspect_corpus(shared / "data" / path)
    keys = ("format", "language", "readers", "documents", "sentences", "words")
    assert [found[key] for key in keys] == expected


def _per_word(rows, sentence, word, measure):
    """The method's definition, with lost trials left out."""
    trials = rows.groupby(["reader", *sentence])["total"]
    kept = rows[(trials.transform("sum") > 0) | (trials.transform("size") < 5)]
    return kept.groupby([*sentence, word])[measure].mean().groupby(sentence).mean().to_numpy()


def test_ucl_totals_are_sums_of_fixations(shared):
    keys = ["subj_nr", "sent_nr", "word_pos"]
    rows = pd.read_csv(shared / "data/ucl/eyetracking.RT.txt.gz", sep="\t")
    fixations = pd.read_csv(
        shared / "data/ucl/eyetracking.fix.txt.gz", sep="\t", skipinitialspace=True
    )
    rows = rows.join(fixations.groupby(keys)["fix_duration"].sum().rename("total"), on=keys)
    rows = rows.fillna({"total": 0}).rename(columns={"subj_nr": "reader"})

    sentences = read_corpus(shared / "data/ucl").sentences

    for own, theirs in [("total_fixation", "total"), ("first_pass", "RTfirstpass")]:
        np.testing.assert_allclose(sentences[own], _per_word(rows, ["sent_nr"], "word_pos", theirs))
    assert sentences["trial"].nunique() > 150


def test_meco_strict_first_pass(shared):
    rows = pd.read_csv(shared / "data/meco/tr.csv.gz").rename(columns={"uniform_id": "reader"})
    strict = rows["firstrun.dur"].where(rows["firstrun.skip"] == 0, 0)
    rows = rows.assign(total=rows["dur"].fillna(0), strict=strict)

    sentences = read_corpus(shared / "data/meco/tr.csv.gz", first_pass="strict").sentences

    for own, theirs in [("total_fixation", "total"), ("first_pass", "strict")]:
        np.testing.assert_allclose(
            sentences[own], _per_word(rows, ["trialid", "sentnum"], "ianum", theirs)
        )


def test_the_meco_sentence_table_is_refused_for_its_cut_text(shared):
    with pytest.raises(InputError, match="10 characters"):
        read_corpus(shared / "data/meco/sentence_data.csv.gz", columns={"text": "sent"})


def test_the_geco_export_gets_its_case_back_and_a_warning(shared):
    corpus = read_corpus(shared / "data/geco-trt", first_sentences=2368)
    texts = corpus.sentences.set_index("sentence_id")["text"]
    assert (len(corpus), corpus.readings["reader"].nunique()) == (2368, 14)
    assert corpus.measures == ("total_fixation", "total_fixation_sum")
    assert texts["0"].startswith("The intense interest")
    assert "280" not in texts
    assert texts["279"].endswith("expressive grimace")
    assert "lacks about 2,000 words" in notices(corpus)


def test_the_demo_equals_the_sample_that_it_was_cut_from(shared):
    pd.testing.assert_frame_equal(
        read_corpus(demo_path()).sentences, read_corpus(shared / "data/onestop-sample").sentences
    )


def test_a_report_of_characters_is_inspected_but_not_run(shared):
    found = inspect_corpus(shared / "data/dataviewer-report")
    assert (found["format"], found["rows"], found["readers"]) == ("dataviewer", 7085, 1)
    with pytest.raises(InputError, match="interest areas are not words"):
        read_corpus(shared / "data/dataviewer-report")


@pytest.mark.parametrize(
    ("path", "columns", "words"),
    [
        ("word-means/mecoL1_clean.csv", {"total_fixation": "TotalDuration"}, 2108),
        ("word-means/provo_clean.csv", {"total_fixation": "DwellTime"}, 2659),
        ("zuco-word-means", {"total_fixation": "total_fix_dur"}, 20_545),
    ],
)
def test_word_means_are_read_with_mapped_columns(shared, path, columns, words):
    ids = {"word": "Region", "document": "StimulusID"}
    if path.startswith("zuco"):
        ids = {"document": "file", "sentence_id": "sentence_num"}
    corpus = read_corpus(shared / "data" / path, columns={**ids, **columns})
    assert corpus.sentences["n_words"].sum() == words
    assert corpus.readings.empty


def test_the_splitter_finds_the_134_sentences_of_provo(shared):
    passages = (shared / "data/word-means/provo.txt").read_text("utf-8").splitlines()
    words = pd.DataFrame({"word": [passage.split() for passage in passages]}).explode("word")
    assert len(read_corpus(words.assign(document=words.index, first_pass=200))) == 134


def test_witzels_maze_equals_pandas(shared):
    path = shared / "data/witzel/g_maze.csv.gz"
    corpus = read_corpus(path, where={"correct": 1})
    expected = by_definition(pd.read_csv(path).query("correct == 1"), "rt")
    found = corpus.sentences.set_index("sentence_id")
    np.testing.assert_allclose(found.loc[expected.index, "rt"], expected)
    assert (found["item"] + "-" + found["condition"]).tolist() == found.index.tolist()
    assert (corpus.measures, corpus.provenance["doubts"]) == (("rt", "rt_sum"), [])


@pytest.mark.parametrize("stimuli", ["sentences.csv", "words.csv.gz"])
def test_saps_times_get_their_sentences(shared, stimuli):
    folder = shared / "data/sap"
    corpus = read_corpus(folder / "spr_trials.csv.gz", stimuli=folder / stimuli)
    expected = by_definition(pd.read_csv(folder / "spr_trials.csv.gz"), "rt")
    texts = pd.read_csv(folder / "sentences.csv", index_col="sentence_id").loc[expected.index]
    found = corpus.sentences.set_index("sentence_id").loc[expected.index]
    np.testing.assert_allclose(found["rt"], expected)
    assert found[["text", "condition"]].equals(
        texts[["sentence", "condition"]].set_axis(["text", "condition"], axis=1)
    )
    assert (len(corpus), corpus.provenance["doubts"]) == (len(expected), [])


def test_mecos_means_have_their_hyphenated_words_whole(shared):
    columns = {"word": "Region", "document": "StimulusID", "total_fixation": "TotalDuration"}
    corpus = read_corpus(
        shared / "data/word-means/mecoL1_clean.csv", columns=columns, regions="split"
    )
    assert "performance-enhancing" in " ".join(corpus.sentences["text"])
    assert corpus.sentences["n_words"].sum() == 2108


def test_provos_means_lack_their_first_words(shared):
    columns = {"word": "Region", "document": "StimulusID", "total_fixation": "DwellTime"}
    found = read_corpus(shared / "data/word-means/provo_clean.csv", columns=columns).provenance
    assert "first words may be missing" in found["doubts"][0]
    assert not found["signs"]
