from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

import horsa
from horsa.rsa import second_order
from horsa.settings import GROUPS, names_in
from horsa.study import budget
from tests.studies import QUICK, assert_same_tables, vectors, word_table

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
NAMES = pd.DataFrame([[f"s{k}"] * 2 for k in range(40)], columns=["sentence_id", "name"])


@pytest.fixture(scope="module")
def corpus():
    return horsa.read_corpus(word_table())


@pytest.fixture(scope="module")
def result(corpus):
    return horsa.run(corpus, {"A": vectors(), "T": "tfidf"}, **QUICK)


def named(stack):
    return {f"A{k}": layer for k, layer in enumerate(stack, 1)}


def test_a_run_equals_the_array_functions_and_scipy(result):
    layers = named(vectors())
    for table, normalize in ((result.agreement, "none"), (result.centered_agreement, "center")):
        expected = horsa.agreement(layers, normalize=normalize)
        assert_array_equal(table[expected.columns], expected)
    assert_array_equal(result.rsm.iloc[:3, :3], horsa.rsm(layers))
    rows = result.correlations.set_index(["predictor", "target"])
    expected = spearmanr(result.agreement["A2-T"], result.sentences["first_pass_sum"])
    found = rows.loc["A2-T", "first_pass_sum"]
    assert (found["rho"], found["p"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert found["p_bonferroni"] == pytest.approx(min(1, 7 * expected.pvalue))


def test_neighbours_and_row_means_belong_to_their_layer(result):
    rdm = horsa.rdm(vectors()[1])
    rows = result.neighbors.query("layer == 'A2' and sentence == 17")
    assert rows["neighbor"].tolist() == np.argsort(rdm[17])[1:11].tolist()
    assert rows["rank"].tolist() == list(range(1, 11))
    assert_allclose(result.row_means["A2"], rdm.sum(axis=1) / 39)


def test_each_model_has_its_own_distance(corpus, result):
    assert result.layers["distance"].tolist() == ["correlation"] * 3 + ["cosine"]
    x = vectors()[0]
    models = {"X": x, "R": horsa.rdm(x, "euclidean"), "T": "tfidf"}
    found = horsa.run(corpus, models, distance="euclidean", distances={"R": "precomputed"}, **QUICK)
    assert found.layers["distance"].tolist() == ["euclidean", "precomputed", "euclidean"]
    assert (found.agreement["X-R"] == 1).all()


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (["adjacent"], ["A1-A2", "A2-A3"]),
        (["within"], ["A1-A2", "A1-A3", "A2-A3"]),
        (["between"], ["A1-T", "A2-T", "A3-T"]),
        (["T-A2", "adjacent"], ["A1-A2", "A2-A3", "A2-T"]),
        (["A1-A3"], ["A1-A3"]),
    ],
)
def test_chosen_pairs_have_the_values_of_a_full_run(corpus, result, pairs, expected):
    found = horsa.run(corpus, {"A": vectors(), "T": "tfidf"}, pairs=pairs, **QUICK)
    assert found.agreement.equals(result.agreement[["sentence_id", *expected]])


def test_other_measures_and_samples_reach_the_tables(corpus):
    options = {"comparison": "mutual-knn", "sample": 20, "seed": 4, "normalize": "zscore"}
    found = horsa.run(corpus, {"A": vectors()}, rsm_comparison="cka-debiased", **options, **QUICK)
    assert_array_equal(found.agreement.iloc[:, 1:], horsa.agreement(named(vectors()), **options))
    assert_array_equal(found.rsm, horsa.rsm(named(vectors()), "cka-debiased", normalize="zscore"))
    assert found.manifest["geometry"]["sample"] == 20
    assert found.centered_agreement.empty


def test_settings_that_change_agreement_are_not_served_from_the_cache(corpus, result):
    changes = [{"distance": "cosine"}, {"comparison": "spearman"}, {"normalize": "center"}]
    changes += [{"sample": 9}, {"sample": 9, "seed": 1}, {"rsm_comparison": "pearson"}]
    for change in changes:
        models = {"A": vectors(), "T": "tfidf"}
        cached, fresh = (
            horsa.run(corpus, models, cache=on, **change, **QUICK) for on in (True, False)
        )
        assert_same_tables(cached, fresh)


def test_a_second_run_compares_nothing(corpus, result, monkeypatch):
    monkeypatch.delattr(second_order.AgreementJob, "__call__")
    monkeypatch.delattr(second_order, "similarity_matrix")
    assert_same_tables(horsa.run(corpus, {"A": vectors(), "T": "tfidf"}, **QUICK), result)


def test_baselines_keep_the_other_side_of_a_pair(corpus):
    options = {"baselines": ["untrained", "shuffled"], "baseline_seeds": 2, "layers": "1-2"}
    found = horsa.run(corpus, {"M": MINILM, "X": vectors()[0]}, seed=5, **options, **QUICK)
    runs = dict(list(found.baseline_agreement.groupby(["baseline", "seed"])))
    assert set(runs) == {(kind, seed) for kind in options["baselines"] for seed in (5, 6)}
    columns = [tuple(table["M1-X"]) for table in (found.agreement, *runs.values())]
    assert len(set(columns)) == 5
    assert set(found.baselines["model"]) == {"M", "M-X"}


def test_duplicates_are_reported_and_tie():
    texts = ["Yes.", "The dog saw a cat.", "yes.", "A river runs.", "Old houses fall down."]
    with pytest.warns(horsa.HorsaWarning) as notices:
        found = horsa.run(pd.DataFrame({"text": texts}), {"M": MINILM}, **QUICK)
    assert any("1 sentence(s) are the same" in str(notice.message) for notice in notices)
    assert_array_equal(found.agreement.iloc[0, 1:], found.agreement.iloc[2, 1:])
    assert (found.layers["tied_share"] > 0).all()


def test_a_sentence_without_a_reading_time_stays_in_the_matrices(result):
    sentences = result.sentences[["sentence_id", "text", "total_fixation", "first_pass"]].copy()
    sentences.loc[3, "first_pass"] = np.nan
    found = horsa.run(sentences, {"A": vectors(), "T": "tfidf"}, **QUICK)
    assert found.agreement.equals(result.agreement)
    sizes = found.correlations.groupby("target")["n"].max()
    assert (sizes["first_pass"], sizes["total_fixation"]) == (39, 40)


def test_a_column_of_the_corpus_stands_in_for_a_feature(result, tmp_path):
    sentences = result.sentences[["text", "total_fixation"]].assign(log_frequency=np.arange(40.0))
    found = horsa.run(sentences, {"A": vectors()}, **QUICK)
    assert found.sentences["log_frequency"].tolist() == list(range(40))
    assert "log_frequency" not in found.manifest["measures"]
    found.save(tmp_path / "out")
    assert "The data included log frequency." in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.sort_values("n_words", ignore_index=True),
        lambda table: table[5:],
        lambda table: table.assign(first_pass=table["first_pass"].where(table["n_words"] > 5)),
    ],
    ids=["sorted", "filtered", "blanked"],
)
def test_an_edited_corpus_is_refused(corpus, edit):
    with pytest.raises(horsa.InputError, match="has changed since it was read"):
        horsa.run(replace(corpus, sentences=edit(corpus.sentences)), {"T": "tfidf"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ["speed"]}, "'speed'"),
        ({"covariates": NAMES, "targets": "name"}, "holds text"),
        ({"covariates": NAMES, "controls": "name"}, "40 categories"),
        ({"controls": ["surprisal"]}, "'surprisal'"),
        ({"pairs": ["M1-M9"]}, "'M1-M9' matches no pair"),
        ({"pairs": ["between"]}, "matches no pair"),
        ({"layers": "13"}, "layers are 0 to 6"),
        ({"layers": "Z1"}, "'Z'"),
        ({"distances": {"Z": "cosine"}}, "label among"),
        ({"exclude_readers": ["r9"]}, "no reader 'r9'"),
        ({"exclude_sentences": ["s99"]}, "'s99'"),
        ({"covariates": "absent.csv"}, "absent.csv"),
        ({"comparison": "mutual-knn", "sample": 5}, "only 5 others"),
        ({"skipped": "missing"}, "read already"),
        ({"resample": 3}, "Did you mean resamples"),
        ({"sample": "many"}, "whole number"),
        ({"out": __file__}, "is a file"),
    ],
)
def test_mistakes_are_refused_before_any_encoding(corpus, options, message):
    stages, options = [], {"surprisal": "none", **options}
    with pytest.raises(horsa.InputError, match=message):
        horsa.run(corpus, {"M": MINILM}, progress=lambda stage, *_: stages.append(stage), **options)
    assert set(stages) <= {"Checking the models"}


def test_work_that_cannot_fit_is_refused_with_an_estimate(monkeypatch):
    monkeypatch.setattr(budget, "available_memory", lambda: 10**9)
    sentences = pd.DataFrame({"text": [f"Sentence {k}." for k in range(3000)]})
    with pytest.raises(horsa.InputError, match=r"44,850 pairs need about \d.* GB.*`pairs`"):
        horsa.run(sentences, {"A": vectors(3000, 300, 3)}, **QUICK)


def test_setting_names_are_unique():
    names = names_in(*GROUPS.values())
    assert len(names) == len({*names, "corpus", "models", "out", "progress"}) - 4
