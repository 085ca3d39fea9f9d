import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import horsa
from horsa.cli.main import main
from tests.encoders.support import TEXTS, save_model
from tests.studies import word_table

GPT2 = "openai-community/gpt2"


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("gpt"), "gpt2")


def test_a_list_of_stimuli_keeps_its_columns_and_stays_text(gpt, tmp_path, capsys):
    stimuli = {"item": [1, 1], "condition": ["a", "=b"], "text": TEXTS[1:3], "rating": [1.5, 4]}
    pd.DataFrame(stimuli).to_csv(file := tmp_path / "stimuli.csv", index=False)
    command = ["score", str(file), "--model", f"G={gpt}", "--readout", "surprisal,lens", "--out"]

    assert main([*command, str(tmp_path / "new" / "words.csv")]) == 0

    found = pd.read_csv(tmp_path / "new" / "words.csv")
    assert list(found)[:4] == ["word_id", "sentence_id", "position", "word"]
    assert list(found)[-5:] == ["G:surprisal", "G:lens0", "G:lens1", "G:lens2", "G:lens3"]
    assert " ".join(found["word"]) == " ".join(TEXTS[1:3])
    assert found[["condition", "rating"]].drop_duplicates().to_numpy().tolist() == [
        ["a", 1.5],
        ["'=b", 4],
    ]
    for wrong, cause in ((file, "would replace their input"), (tmp_path, "one file")):
        assert main([*command, str(wrong)]) == 2
        assert cause in capsys.readouterr().err


def test_scores_are_those_of_a_run_and_a_sentence_has_their_mean(gpt):
    table = word_table(8, 2).assign(document=lambda rows: rows["sentence_id"].str[1] > "3")
    names = ["surprisal", "entropy", "agreement"]

    words = horsa.score(table, {"G": gpt}, readouts=names)
    sentences = horsa.score(table, {"G": gpt}, readouts=names, unit="sentence")

    quick = {"unit": "word", "resamples": 0, "features": "log_frequency"}
    result = horsa.run(table, {"G": gpt}, **quick)
    assert_allclose(words["G:surprisal"], result.words["surprisal"])
    pairs = ["G1-G2", "G1-G3", "G2-G3"]
    assert_allclose(words[pairs], result.agreement[pairs])
    assert_allclose(words["G:mean"], words[pairs].mean(axis=1))
    own = ["G:surprisal", "G:entropy"]
    assert_allclose(sentences[own], words.groupby("sentence_id", sort=False)[own].mean(), rtol=1e-6)


def test_a_readout_that_a_model_cannot_give_is_refused_by_name(gpt, tmp_path):
    bert = save_model(tmp_path)
    for spec in (bert, "tfidf"):
        with pytest.raises(horsa.InputError, match="B cannot give lens"):
            horsa.score(TEXTS, {"G": gpt, "B": spec}, readouts="lens", unit="sentence")
    with pytest.warns(horsa.HorsaWarning, match="B cannot give lens.*agreement only"):
        found = horsa.score(TEXTS, {"G": gpt, "B": bert}, readouts=["lens", "agreement"])
    assert {"G:lens0", "G1-B2", "G-B:mean"} <= set(found)


def test_the_lens_is_near_the_published_recomputation(shared):
    expected = pd.read_csv(
        shared / "data/logit-lens/ucl_gpt2_surprisal.csv.gz", keep_default_na=False
    )
    expected = expected[expected["sent_id"].isin(expected["sent_id"].unique()[:40])]
    # The authors put a space before each sentence, and a first word is not theirs without it.
    texts = expected.groupby("sent_id", sort=False)["word"].agg(" ".join)

    found = horsa.score(list(texts), {"G": GPT2}, readouts="lens", word_boundary="leading")

    later = (expected["position"] > 1).to_numpy()
    for layer in range(13):
        ours, theirs = np.log(2) * found[f"G:lens{layer}"][later], expected[f"layer{layer}"][later]
        assert np.corrcoef(ours, theirs)[0, 1] > 0.93, layer
        assert ours.mean() == pytest.approx(theirs.mean(), rel=0.05), layer


def test_attention_is_near_its_authors_values(shared):
    expected = pd.read_csv(shared / "data/gpt2-attention/naturalstories.csv.gz").query("item == 1")

    found = horsa.score(
        shared / "data/natural-stories", {"G": GPT2}, readouts="attention", first_sentences=57
    )

    assert len(found) == len(expected)
    assert_allclose(found["G:attention"][:800], expected["normentw"][:800], atol=2e-3)
    assert np.corrcoef(found["G:attention"], expected["normentw"])[0, 1] > 0.999
