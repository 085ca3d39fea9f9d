"""Words in context with a real model: the reference values, and error rates on that agreement."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import horsa
from horsa.report.methods import methods_paragraph
from tests.studies import assert_same_tables

pytestmark = pytest.mark.slow

GPT2 = "openai-community/gpt2"
COLUMNS = {
    "document": "StimulusID",
    "position": "ContextLength",
    "word": "Region",
    "total_fixation": "TotalDuration",
}


@pytest.fixture(scope="module")
def meco(shared):
    return horsa.run(
        shared / "data/word-means/mecoL1_clean.csv",
        {"G": GPT2},
        columns=COLUMNS,
        unit="word",
        features="log_frequency",
        surprisal=GPT2,
        word_boundary="leading",
        resamples=100,
    )


def test_it_equals_the_reference(meco, shared, monkeypatch):
    expected = pd.read_csv(shared / "reference/meco-gpt2-words.csv", keep_default_na=False)
    pairs = ["G1-G2", "G6-G7", "G2-G11"]

    assert meco.words["word"].tolist() == expected["word"].tolist()
    assert_allclose(meco.words["total_fixation"], expected["time"], rtol=1e-6)
    assert_allclose(meco.words["surprisal"], expected["surprisal"], rtol=0, atol=1e-2)
    assert_allclose(meco.agreement[pairs], expected[pairs], rtol=0, atol=2e-3)
    # An independent script found 13 nats per 1,000 words, with whole passages held out.
    monkeypatch.setattr("horsa.inference.sample.FEWEST_GROUPS", 10)
    gains = meco.analyze().gains.set_index("model")
    assert 1000 * gains.loc["surprisal", "delta_ll"] == pytest.approx(13, abs=4)


def test_it_is_stored_whole_and_its_study_file_repeats_it(meco, tmp_path):
    meco.save(tmp_path)

    assert_same_tables(horsa.load(tmp_path), meco)
    assert_same_tables(horsa.run(tmp_path / "study.toml"), meco)
    assert pd.read_csv(tmp_path / "words.csv")["word_id"].tolist() == meco.words["word_id"].tolist()
    assert "each passage" in methods_paragraph(meco)
