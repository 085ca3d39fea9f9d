import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.cli.main import main
from tests.studies import QUICK_FLAGS, assert_same_tables, vectors, word_table

STUDY = """
features = ["none"]
resamples = 0
out = "out"

[corpora.first]
corpus = "a.csv"
exclude_readers = ["r0"]
models = {A = "a.npy"}

[corpora."../second"]
corpus = "odd.csv"
columns = {word = "zzz"}
models = {A = "b.npy"}
"""
FAST = {"features": "none", "resamples": 0}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_figures):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        word_table(seed=seed).to_csv(f"{name}.csv", index=False)
        np.save(name, vectors(seed=seed))
    word_table(seed=1).rename(columns={"word": "zzz"}).to_csv("odd.csv", index=False)
    Path("study.toml").write_text(STUDY)
    return tmp_path


@pytest.mark.slow
def test_run_compare_and_report_give_one_comparison(capsys):
    run = ["run", "a.csv", "b.csv", "--model", "A=a.npy", "--out", "out", *QUICK_FLAGS]
    assert main(run) == 0
    out, err = capsys.readouterr()
    assert "Over 2 corpora" in out
    assert "note: b: a.npy has no sentence ids" in err
    first = horsa.Comparison.load("out")

    assert main(["compare", "out/corpora/a", "out/corpora/b", "--out", "out", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [row["rho"] for row in printed["pooled"]] == first.pooled["rho"].tolist()
    assert first.verdict.startswith(printed["verdict"]["headline"])

    shutil.move("out", "moved")
    page = Path("moved/report.html").read_bytes()
    assert b'href="corpora/a/report.html"' in page
    Path("moved/report.html").unlink()
    assert main(["report", "moved"]) == 0
    assert Path("moved/report.html").read_bytes() == page

    assert main(["compare", "moved/corpora/a", "moved/corpora/b", "--out", "moved/corpora/a"]) == 2
    assert "may not replace" in capsys.readouterr().err


@pytest.mark.slow
def test_each_corpus_has_its_own_settings_and_the_stored_study_repeats_it():
    found = horsa.run_corpora("study.toml", seed=4)
    alone = horsa.run("a.csv", {"A": "a.npy"}, exclude_readers="r0", seed=4, **FAST)
    assert_same_tables(found.results["first"], alone)
    assert_same_tables(horsa.load("out/corpora/second"), found.results["../second"])
    assert found.results["../second"].manifest["settings"]["exclude_readers"] == []
    assert alone.manifest["settings"] == found.results["first"].manifest["settings"]

    assert main(["run", "out/study.toml", "--out", "out"]) == 0
    pd.testing.assert_frame_equal(horsa.Comparison.load("out").pooled, found.pooled)
    with pytest.raises(horsa.InputError, match="run_corpora"):
        horsa.run("study.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"odd.csv"', '"absent.csv"', "second: absent.csv does not exist"),
        ("columns =", 'normalize = "length"\ncolumns =', "differ in --normalize"),
        ('"odd.csv"\ncolumns = {word = "zzz"}', '"a.csv"', "same readings"),
        ("columns =", "column =", "[corpora.../second]: There is no setting 'column'"),
        ("columns =", "allow_pickle = true\ncolumns =", "add --allow-pickle"),
        ("resamples = 0", "trust_remote_code = true", "add --trust-remote-code"),
        ("resamples = 0", 'corpus = "a.csv"', "corpus belongs in those"),
        ("resamples = 0", 'join_times = "yes"', "true or false"),
        ('corpus = "a.csv"', "", "[corpora.first]: it needs corpus"),
        ('"odd.csv"', '"study.toml"', "has several corpora"),
        (STUDY, 'corpora = ["a.csv", "b.csv"]', "each corpus needs a table"),
        (STUDY, '[corpora.a]\ncorpus = "a.csv"', "two or more"),
    ],
)
def test_a_fault_in_any_corpus_is_found_before_the_long_work(capsys, old, new, message):
    Path("study.toml").write_text(STUDY.replace(old, new))
    assert main(["run", "study.toml"]) == 2
    err = capsys.readouterr().err
    assert message in err
    assert "Agreement" not in err
    assert not Path("out").exists()


@pytest.mark.slow
def test_a_later_failure_loses_none_of_the_others(empty_cache):
    corpora = {name: f"{name}.csv" for name in "abc"}

    def failing(stage, done, total):
        if stage == "b: Statistics":
            raise MemoryError

    with pytest.raises(horsa.InputError, match=r"(?s)b: .*out of memory.*are saved"):
        horsa.run_corpora(corpora, {"A": vectors()}, out="out", progress=failing, **FAST)
    assert {path.parent.name for path in Path("out").rglob("manifest.json")} == {"a", "c"}
    assert len(horsa.load("out/corpora/c").sentences) == 40

    found = horsa.run_corpora(corpora, {"A": vectors()}, out="out", **FAST)
    assert set(found.findings["k"]) == {3}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
def test_a_broken_off_rerun_leaves_the_comparison_true_to_itself(capsys):
    def stop(stage, done, total):
        if stage == "../second: Statistics":
            raise KeyboardInterrupt

    first = horsa.run_corpora("study.toml")
    with pytest.raises(KeyboardInterrupt):
        horsa.run_corpora("study.toml", normalize="length", progress=stop)

    assert main(["report", "out"]) == 0
    assert "first has changed since it was pooled" in capsys.readouterr().out
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "corpora/second/report.html" in page
    assert "corpora/first/report.html" not in page
    again = horsa.run_corpora("out/study.toml")
    pd.testing.assert_frame_equal(again.pooled, first.pooled)


def test_a_users_own_folder_named_corpora_is_left_alone(capsys):
    Path("mine/corpora/dundee").mkdir(parents=True)
    Path("mine/corpora/dundee/data.txt").touch()
    assert main(["run", "study.toml", "--out", "mine"]) == 2
    assert "left alone" in capsys.readouterr().err
