import shutil
import tomllib

import numpy as np
import pytest

import horsa
from horsa.study.study_file import study_text
from tests.studies import QUICK, assert_same_tables, vectors, word_table


@pytest.fixture
def folder(tmp_path):
    word_table().rename(columns={"word": "token"}).to_csv(tmp_path / "words.csv", index=False)
    np.save(tmp_path / "vectors.npy", vectors())
    return tmp_path


@pytest.mark.slow
def test_the_stored_study_repeats_the_result_from_anywhere(folder, monkeypatch):
    monkeypatch.chdir(folder)
    corpus = horsa.read_corpus("words.csv", columns={"word": "token"}, skipped="missing")
    models = {"A": "vectors.npy", "M": "sentence-transformers/all-MiniLM-L6-v2"}
    first = horsa.run(corpus, models, sample=15, seed=2, layers="M1-2", **QUICK)
    again = first.analyze(seed=9, resamples=30, exclude_readers="r0")
    (folder / "deep").mkdir()
    monkeypatch.chdir(folder / "deep")
    (folder / "deep" / "study.toml").write_text(study_text(again.provenance))
    assert_same_tables(horsa.run("study.toml"), again)
    pinned = tomllib.loads(study_text(again.provenance))["models"]["M"]
    assert pinned == f"{models['M']}@{first.manifest['models']['M']['revision']}"


def test_paths_start_from_the_file_and_arguments_win(folder):
    (folder / "study.toml").write_text(
        'corpus = "words.csv"\ncolumns = {word = "token"}\nfeatures = ["none"]\nresamples = 0\n'
        'comparison = "pearson"\n[models]\nA = "vectors.npy"\n',
        encoding="utf-8-sig",
    )
    found = horsa.run(folder / "study.toml", {"T": "tfidf"}, comparison="tau-b")
    assert found.layers["name"].tolist() == ["A1", "A2", "A3", "T"]
    assert found.manifest["settings"]["comparison"] == "tau-b"


def test_a_table_of_settings_is_added_to_the_stored_one(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "reading").mkdir()
    models = {"features": "vectors.npy", "R": "reading:first_pass"}
    options = {"columns": {"word": "token"}, "where": {"reader!": "r0"}}
    first = horsa.run("words.csv", models, distances={"features": "cosine"}, **options, **QUICK)
    (folder / "study.toml").write_text(study_text(first.provenance))
    found = horsa.run("study.toml", distances={"R": "mahalanobis"}, where={"sentence_id!": "none"})
    assert found.layers["distance"].tolist() == ["cosine"] * 3 + ["mahalanobis"]
    assert set(found.readings["reader"]) == {"r1", "r2", "r3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpus = words.csv", "line 1"),
        (r'corpus = "C:\Users\data.csv"', "write / for each backslash"),
        ('[models]\nA = "tfidf"', "needs corpus"),
        ('corpus = "x"\nformat_version = 3', "Upgrade"),
        ('corpus = "x"\nformat_version = "2"', "without quotes"),
        pytest.param("layers = " + "[" * 5000 + "]" * 5000, "too deeply", id="deep list"),
        pytest.param("where = " + "{a = " * 5000 + "1" + "}" * 5000, "too deeply", id="deep table"),
        pytest.param('corpus = "x"\nseed' + ".a" * 5000 + " = 1", "deeply|parts", id="deep key"),
        pytest.param("seed = " + "1" * 5000, "not valid TOML", id="long number"),
        ('corpus = "x"\nadded_columns = ["age"]', "needs file"),
        ('corpus = "x"\ncontrol = ["n_words"]', "Did you mean controls"),
        ('corpus = "x"\ntrust_remote_code = true', "add trust_remote_code=True"),
        ('corpus = "x"\nscheduler = "inproc://unused"', "add `scheduler`"),
        ('corpus = "x"\nallow_pickle = true', "add allow_pickle=True"),
        ('corpus = "x"\nsample = 1.5', "whole number"),
        ('corpus = "x"\n[models]\nA = "tfidf"\nseed = 3', "above it"),
        ('corpus = "x"\n[models]\nA = "tfidf"\nsurprisal = "gpt2"', "above it"),
    ],
)
def test_a_bad_study_names_its_file(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(horsa.InputError, match=f"bad.toml.*({message})"):
        horsa.run(tmp_path / "bad.toml")


def test_a_python_object_cannot_be_repeated_silently(folder):
    found = horsa.run(folder / "words.csv", {"A": vectors()}, columns={"word": "token"}, **QUICK)
    (folder / "study.toml").write_text(study_text(found.provenance))
    with pytest.raises(horsa.InputError, match="A was a Python object"):
        horsa.run(folder / "study.toml")
    assert_same_tables(horsa.run(folder / "study.toml", {"A": vectors()}), found)


@pytest.fixture
def with_columns(folder, no_figures):
    """A saved result whose corpus gained a default control, a feature and a category."""
    corpus = horsa.read_corpus(folder / "words.csv", columns={"word": "token"})
    rng = np.random.default_rng(0)
    corpus.sentences[["surprisal", "log_frequency"]] = rng.normal(size=(len(corpus), 2))
    corpus.sentences["list"] = rng.choice(["01", "1"], len(corpus))
    corpus.sentences[["sentence_id"]].assign(age=rng.normal(size=len(corpus))).to_csv(
        folder / "covariates.csv", index=False
    )
    options = {"covariates": folder / "covariates.csv", "exclude_readers": "r1", **QUICK}
    return horsa.run(corpus, {"A": folder / "vectors.npy"}, out=folder / "out", **options)


def test_columns_added_in_python_are_repeated(folder, with_columns):
    study = folder / "out" / "study.toml"
    assert "surprisal" in with_columns.manifest["analysis"]["controls"]["total_fixation"]

    horsa.run(study, out=folder / "out")

    assert_same_tables(horsa.run(study), with_columns)
    fewer = horsa.run(study, {"A": "tfidf"}, where={"sentence_id!": "s0"}).sentences
    assert fewer["surprisal"].tolist() == with_columns.sentences["surprisal"][1:].tolist()


def test_added_columns_are_never_dropped_or_put_on_other_sentences(folder, with_columns):
    alone = shutil.copy(folder / "out" / "study.toml", folder)
    with pytest.raises(horsa.InputError, match=r"sentences.parquet.*'surprisal'"):
        horsa.run(alone)

    word_table(seed=1).rename(columns={"word": "token"}).to_csv(folder / "words.csv", index=False)
    with pytest.raises(horsa.InputError, match="other texts"):
        horsa.run(folder / "out" / "study.toml")
