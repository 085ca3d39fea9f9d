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


def test_the_stored_study_repeats_the_result_from_anywhere(folder, monkeypatch):
    monkeypatch.chdir(folder)
    corpus = horsa.read_corpus("words.csv", columns={"word": "token"}, skipped="missing")
    models = {"A": "vectors.npy", "M": "sentence-transformers/all-MiniLM-L6-v2"}
    first = horsa.run(corpus, models, sample=15, seed=2, layers="M1-2", **QUICK)
    again = first.analyze(seed=9, resamples=30, exclude_readers="r0")
    (folder / "deep").mkdir()
    monkeypatch.chdir(folder / "deep")
    (folder / "deep" / "study.toml").write_text(study_text(again.manifest))
    assert_same_tables(horsa.run("study.toml"), again)
    pinned = tomllib.loads(study_text(again.manifest))["models"]["M"]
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
    (folder / "study.toml").write_text(study_text(first.manifest))
    found = horsa.run("study.toml", distances={"R": "mahalanobis"}, where={"sentence_id!": "none"})
    assert found.layers["distance"].tolist() == ["cosine"] * 3 + ["mahalanobis"]
    assert set(found.readings["reader"]) == {"r1", "r2", "r3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpus = words.csv", "line 1"),
        ('[models]\nA = "tfidf"', "needs corpus"),
        ('corpus = "x"\nformat_version = 2', "Upgrade"),
        ('corpus = "x"\ncontrol = ["n_words"]', "Did you mean controls"),
        ('corpus = "x"\ntrust_remote_code = true', "add --trust-remote-code"),
        ('corpus = "x"\nscheduler = "tcp://127.0.0.1:1"', "add --scheduler"),
        ('corpus = "x"\nallow_pickle = true', "add --allow-pickle"),
        ('corpus = "x"\nsample = 1.5', "whole number"),
        ('corpus = "x"\n[models]\nA = "tfidf"\nseed = 3', "above it"),
        ('corpus = "x"\n[models]\nA = "tfidf"\nsurprisal = "gpt2"', "above it"),
    ],
)
def test_a_bad_study_names_its_file(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(horsa.InputError, match=f"bad.toml.*{message}"):
        horsa.run(tmp_path / "bad.toml")


def test_a_python_object_cannot_be_repeated_silently(folder):
    found = horsa.run(folder / "words.csv", {"A": vectors()}, columns={"word": "token"}, **QUICK)
    (folder / "study.toml").write_text(study_text(found.manifest))
    with pytest.raises(horsa.InputError, match="A was a Python object"):
        horsa.run(folder / "study.toml")
    assert_same_tables(horsa.run(folder / "study.toml", {"A": vectors()}), found)
