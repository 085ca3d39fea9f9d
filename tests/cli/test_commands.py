import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.cli import commands
from horsa.cli.arguments import COMMANDS, given_options, make_parser
from horsa.cli.main import main
from tests.studies import QUICK_FLAGS, assert_same_tables, vectors, word_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    word_table().to_csv("words.csv", index=False)
    np.save("my-vectors.npy", vectors())
    return tmp_path


RUN = ["run", "words.csv", "--model", "A=my-vectors.npy", "--out", "out", *QUICK_FLAGS]


@pytest.mark.slow
def test_the_demo_finds_an_effect_and_bounds_another_without_a_warning(capsys, folder):
    assert main(["demo"]) == 0
    out, err = capsys.readouterr()
    for part in ("an effect holds in G's surprisal", "words, 2 readers", "ruled out", "CC BY-SA"):
        assert part in " ".join(out.split())
    assert "note:" not in err
    assert set(horsa.load("horsa-demo/garden-paths").findings["status"]) == {"holds"}
    tables = "sentences readings agreement correlations rsm anova gains words ceilings table1"
    expected = {f"{name}.csv" for name in tables.split()} | {"report.html", "study.toml", "figures"}
    assert expected <= {path.name for path in (folder / "horsa-demo").iterdir()}
    written = pd.read_csv("horsa-demo/correlations.csv")
    assert written["rho"].tolist() == pytest.approx(horsa.load("horsa-demo").correlations["rho"])


@pytest.mark.usefixtures("no_figures")
def test_results_go_to_standard_output_and_the_rest_to_standard_error(capsys):
    assert main([*RUN, "--model", "my-vectors.npy", "--pairs", "A1-A2,A1-my_vectors3"]) == 0
    out, err = capsys.readouterr()
    assert "2 layer pairs" in " ".join(out.split())
    assert "is labelled my_vectors" in err
    stages = [line for line in err.splitlines() if not line.startswith("note: ")]
    assert "Agreement …" in stages
    assert len(stages) == len(set(stages)) <= 15
    assert "…" not in out


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_json_study_files_and_report(capsys, folder):
    assert (
        main([*RUN, "--json", "--quiet", "--control", "n_words", "--control", "word_length"]) == 0
    )
    out, err = capsys.readouterr()
    printed, first = json.loads(out), horsa.load("out")
    assert err == ""
    assert printed["manifest"]["settings"]["controls"] == ["n_words", "word_length"]
    assert first.verdict.startswith(printed["verdict"]["headline"])

    assert main(["run", "out/study.toml", "--out", "again", "--no-cache"]) == 0
    assert_same_tables(horsa.load("again"), first)

    page = (folder / "out/report.html").read_bytes()
    for name in ("out/report.html", "words.csv", "my-vectors.npy"):
        (folder / name).unlink()
    assert main(["report", "out"]) == 0
    assert (folder / "out/report.html").read_bytes() == page

    assert main(["run", "out/sentences.csv", "--model", "tfidf", "--out", "out"]) == 2
    assert "would replace its input" in capsys.readouterr().err


@pytest.mark.usefixtures("no_figures")
def test_a_result_inside_the_corpus_folder_is_not_read_as_data(folder):
    (folder / "data").mkdir()
    for scale in (1, 10):
        table = pd.DataFrame({"text": ["A b.", "A c d.", "B c."], "rt": np.arange(1, 4) * scale})
        table.to_csv("data/sentences.csv", index=False)
        assert main(["run", "data", "--model", "tfidf", "--out", "data/out", *QUICK_FLAGS]) == 0
    assert horsa.load("data/out").sentences["rt"].tolist() == [10, 20, 30]


def test_inspect_keeps_text_as_text(capsys):
    word_table().replace({"word": {"the": "[bold]\x1b[31m:smile:"}}).to_csv("odd.csv", index=False)
    assert main(["inspect", "odd.csv", "--where", "reader=r0,r1"]) == 0
    out = capsys.readouterr().out
    assert re.search(r"[Rr]eaders +2\b", out)
    assert "\x1b" not in out
    assert main(["inspect", "odd.csv", "--json"]) == 0
    assert 40 in json.loads(capsys.readouterr().out).values()


def test_cache_shows_its_size_and_clears_only_its_own(capsys, empty_cache):
    horsa.run("words.csv", {"A": vectors()}, features="none", resamples=0)
    mine = empty_cache.parent / "corpora" / "dundee.dat"
    mine.parent.mkdir()
    mine.write_text("mine")
    used = sum(path.stat().st_size for path in empty_cache.rglob("*.npz"))
    assert main(["cache", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["bytes"]["total"] == used > 0
    assert main(["cache", "--clear"]) == 0
    assert [path for path in empty_cache.parent.rglob("*") if path.is_file()] == [mine]


HEADER = "reader,sentence_id,word,total_fixation,first_pass\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "bad.csv.*empty"),
        (HEADER + "r,1,a,5,5\nr,2,b,5,5\n", "bad.csv.*2 sentences"),
        ("reader,sentence_id,total_fixation\nr,1,5\n", "bad.csv.*word"),
        (HEADER + "r,1,a,5,5\nr,2,b,slow,5\nr,3,c,5,5\n", "bad.csv, row 3, column total_fixation"),
        (HEADER + "r,1,a,5,5\nr,2,b,5,5\nr,3,c,5,-5\n", "bad.csv, row 4, column first_pass"),
    ],
)
def test_a_bad_corpus_exits_with_2(capsys, folder, text, message):
    (folder / "bad.csv").write_text(text)
    assert main(["run", "bad.csv", "--model", "tfidf", "--out", "out"]) == 2
    out, err = capsys.readouterr()
    assert re.search(f"error: .*{message}", err)
    assert not out
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "words.csv", "--out", "out"], "at least one model"),
        (["run", "words.csv", "--model", "tfidf"], "--out DIR"),
        ([*RUN, "--model", "A=tfidf"], "Two models are labelled A"),
        ([*RUN, "--model", "B-2=tfidf"], "cannot label"),
        ([*RUN, "--model", "surprisal=tfidf"], "another label"),
        ([*RUN, "--out", "."], "left alone"),
        ([*RUN, "--column", "word"], "NAME=VALUE"),
        ([*RUN, "--distance", "manhattan"], "Choose from"),
        (["report", "."], "holds no result"),
    ],
)
def test_a_mistake_in_the_arguments_exits_with_2(capsys, arguments, message):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_flags_become_settings_and_those_not_given_stay_absent():
    flags = "--control a,b --control c --where x=1,2 --where y!=a=b --seed 3 --no-cache --truncate"

    arguments = make_parser().parse_args(["run", "words.csv", *flags.split()])

    assert given_options(arguments) == {
        "controls": ("a", "b", "c"),
        "where": {"x": "1,2", "y!": "a=b"},
        "seed": 3,
        "cache": False,
        "truncate": True,
    }


def test_every_command_has_its_function():
    assert [name for name in COMMANDS if not hasattr(commands, name)] == []


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "horsa", "run", "--help"],
        capture_output=True,
        check=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert b"statistics:" in done.stdout
    assert b"examples:" in done.stdout
    assert not re.search(rb"\| +(torch|transformers|spacy|sklearn|matplotlib)\n", done.stderr)


def test_version(capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["--version"])
    assert capsys.readouterr().out.split() == ["horsa", horsa.__version__]


def test_no_color_leaves_out_every_escape(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    main(["inspect", "words.csv"])
    assert "\x1b[" in capsys.readouterr().out
    monkeypatch.setenv("NO_COLOR", "1")
    main(["inspect", "words.csv"])
    assert "\x1b[" not in capsys.readouterr().out
