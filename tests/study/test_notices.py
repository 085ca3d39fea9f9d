"""What a run must say where it does less than a user would take it to."""

import numpy as np
import pytest

import horsa
from horsa.report.methods import methods_paragraph
from horsa.result.conclusion.run import conclude_run
from tests.studies import vectors, word_table

pytestmark = pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
FAST = {"features": "none", "resamples": 0}


def told(result, phrase):
    return any(phrase in notice for notice in result.manifest["notices"])


def test_words_without_a_time_are_not_counted_as_analysed():
    table = word_table().drop(columns="first_pass")
    table["total_fixation"] = table["total_fixation"].mask(table["word"] == "dog")
    models = {"A": vectors(len(table) // 4, 2)}

    result = horsa.run(table, models, unit="word", spillover=0, **FAST)

    analysis, (n,) = result.manifest["analysis"], result.findings["n"]
    assert conclude_run(result).scope.startswith(f"{n} words")
    assert analysis["left_out"]["without a value for any target"] > 0
    assert n + sum(analysis["left_out"].values()) == len(result.words)


@pytest.mark.parametrize("has_passages", [False, True])
def test_passages_of_one_sentence_are_no_context(has_passages):
    class InContext(horsa.Encoder):
        contextual = True

        def encode(self, items):
            return list(vectors())

    table = word_table()
    if has_passages:
        table["document"] = table["sentence_id"].str[1:].astype(int) // 4

    result = horsa.run(table, {"A": InContext()}, context="passage", **FAST)

    assert told(result, "adds no context") != has_passages
    assert ("was a single sentence" in methods_paragraph(result)) != has_passages


@pytest.mark.parametrize(("key", "value"), [("Sentence_ID!", "s2"), ("reader!", "r0")])
def test_sentences_that_are_cut_from_a_passage_are_told_of(key, value):
    count = 40 - (value == "s2")
    table, models = word_table().assign(document="d"), {"A": vectors(count)}

    result = horsa.run(table, models, context="passage", where={key: value}, **FAST)

    assert told(result, "lacks words that were read") == (value == "s2")


def test_missing_words_and_whole_paragraphs_are_doubts():
    table = word_table()
    table["position"] = table.groupby(["reader", "sentence_id"]).cumcount() + 1
    paragraphs = [f"The dog saw cat {n}. It ran away. Nobody cared." for n in range(9)]

    for corpus, doubt in ((table.query("position != 3"), "gaps"), (paragraphs, "several sent")):
        assert any(doubt in one for one in horsa.read_corpus(corpus).provenance["doubts"])


def test_a_models_own_setting_outlasts_a_keyword_with_a_notice(tmp_path):
    word_table().to_csv(tmp_path / "words.csv", index=False)
    np.save(tmp_path / "a.npy", vectors())
    study = tmp_path / "study.toml"
    study.write_text('corpus = "words.csv"\n[models.A]\nspec = "a.npy"\nlayers = "1,3"')

    with pytest.warns(horsa.HorsaWarning, match="A keeps its own setting of layers"):
        assert horsa.run(study, layers="1-2", **FAST).pairs["pair"].tolist() == ["A1-A3"]


@pytest.mark.parametrize(("layers", "is_far"), [("A1,B6", True), ("A3,B4", False)])
def test_matched_layers_of_different_depths_are_told_of(layers, is_far):
    models = {"A": vectors(layers=6), "B": vectors(layers=6, seed=1)}
    assert told(horsa.run(word_table(), models, layers=layers, **FAST), "different dep") == is_far


def test_equal_models_disagree_on_nothing():
    texts = [f"Sentence {n} is{' very' * (n % 5)} short." for n in range(200)]
    nearly = vectors(200) + 1e-4 * vectors(200, seed=1)

    result = horsa.run(texts, {"A": vectors(200), "B": nearly}, pairs="matched", **FAST)

    assert "disagree most" not in result.verdict


def test_what_only_looks_like_a_model_is_told_what_it_lacks():
    class NotDerived:
        def encode(self, items):
            return vectors()

    encoded = horsa.encode(word_table(), vectors())
    for model, remedy in ((NotDerived(), "derive from"), (encoded, "give the model itself")):
        with pytest.raises(horsa.InputError, match=remedy):
            horsa.run(word_table(), {"A": model}, **FAST)
