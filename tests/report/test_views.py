import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.cli.output import print_json
from horsa.inference.tables import COLUMNS
from horsa.report.comparison import ComparisonReport
from horsa.report.run import RunReport
from horsa.report.table1 import table1
from tests.report.records import HOSTILE, SHAPES, make_record, reported, shaped, stored_comparison

CSV_VIEWS = ("sentences", "readings", "agreement", *COLUMNS)
ODD_SHAPES = [shape for shape in SHAPES if shape not in ("full", "hostile")]


def described(folder):
    opening, _, *lines = (folder / "README.txt").read_text(encoding="utf-8").splitlines()
    assert opening.startswith("Open report.html")
    return {line.split()[0].rstrip("/") for line in lines} | {"report.html", "README.txt"}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("nothing", ""),
        ("no pair", "readings.csv correlations.csv ceilings.csv table1.csv table1.tex"),
    ],
)
def test_the_folder_holds_only_what_applies_and_says_what_that_is(shape, expected, tmp_path):
    shaped(shape).save(tmp_path)
    always = "README.txt methods.txt report.html sentences.csv rsm.csv rivals.csv long.csv lmer.R"
    stored = "study.toml manifest.json tables"
    assert names_in(tmp_path) == described(tmp_path) == set(f"{always} {stored} {expected}".split())


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    "shape", ["full", *(pytest.param(shape, marks=pytest.mark.slow) for shape in ODD_SHAPES)]
)
def test_csv_files_hold_the_tables(shape, tmp_path):
    record = shaped(shape)
    RunReport(record).write(tmp_path)
    tables = {name: getattr(record, name) for name in CSV_VIEWS} | {"table1": table1(record)}
    for name, table in tables.items():
        if table.empty or list(table) == ["sentence_id"]:
            assert not (tmp_path / f"{name}.csv").exists()
            continue
        found = pd.read_csv(tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(found, table, check_dtype=False, rtol=1e-12, atol=0)
    rsm = pd.read_csv(tmp_path / "rsm.csv", index_col="layer")
    pd.testing.assert_frame_equal(rsm, record.rsm, check_names=False, check_dtype=False)


@pytest.mark.usefixtures("no_figures")
def test_hostile_text_changes_only_where_it_would_be_a_formula(tmp_path):
    record = shaped("hostile")
    RunReport(record).write(tmp_path)
    expected = [f"'{text}" if text == "=1+1" else text for text in HOSTILE]
    sentences = pd.read_csv(tmp_path / "sentences.csv")[: len(HOSTILE)]
    assert list(sentences["text"]) == list(sentences["sentence_id"]) == expected
    assert "'=1+1" in sentences
    assert list(record.sentences["text"][: len(HOSTILE)]) == list(HOSTILE)


@pytest.mark.usefixtures("no_figures")
def test_a_model_may_be_labelled_layer(tmp_path):
    RunReport(make_record(models=(("layer", 1), ("other", 1)))).write(tmp_path)
    assert list(pd.read_csv(tmp_path / "rsm.csv", index_col=0).index) == ["layer", "other"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_real_run_gives_the_same_views_after_loading(tmp_path):
    rng = np.random.default_rng(0)
    texts = [*HOSTILE[:3], *(f"Sentence number {row}{' again' * row}." for row in range(17))]
    corpus = pd.DataFrame({"text": texts, "total_fixation": rng.uniform(100, 300, 20)})
    models = {"Z": rng.normal(size=(3, 20, 8)), "A": "tfidf"}
    result = horsa.run(corpus, models=models, features="none", resamples=20)
    result.save(tmp_path / "saved")
    loaded = horsa.load(tmp_path / "saved")
    assert list(loaded.sentences["text"]) == texts

    RunReport(loaded).write(tmp_path)
    for name in ("report.html", "table1.tex", "table1.csv", "sentences.csv", "rsm.csv"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "saved" / name).read_bytes()


def test_a_comparisons_folder_and_page_follow_the_same_rules(tmp_path):
    comparison = stored_comparison()
    replace(comparison, transfer=comparison.transfer[:0]).save(tmp_path)

    assert names_in(tmp_path) == described(tmp_path)
    assert {"figures", "pooled.tex", "baselines.csv"} <= names_in(tmp_path)
    assert "transfer.csv" not in names_in(tmp_path)
    report = ComparisonReport(comparison)
    for html in (report.page(), report.notebook()):
        parsed = Parsed(html)
        assert ("script" in parsed.tags) == (html != report.notebook())
        assert ", shuffled" in parsed.text
        assert all(one.text in parsed.text for one in report.conclusion.statements)


def test_where_nothing_was_pooled_there_is_no_table_or_figure(tmp_path):
    comparison = stored_comparison()
    findings = comparison.findings.assign(status="untested", reason="only one corpus has it")
    replace(comparison, findings=findings).save(tmp_path)

    assert names_in(tmp_path) == described(tmp_path)
    assert not {"figures", "pooled.tex"} & names_in(tmp_path)
    assert "only one corpus has it" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_json_has_the_conclusion_as_data(capsys):
    record = shaped("full")
    print_json(RunReport(record).as_json("out"))
    found = json.loads(capsys.readouterr().out)
    assert set(found) == {
        "out",
        "verdict",
        "findings",
        "profile",
        "disagreements",
        "table1",
        "manifest",
    }
    verdict = found["verdict"]
    assert {"headline", "sections", "status", "target", "direction", "caveats"} < set(verdict)
    rows = record.findings[record.findings["target"] == verdict["target"]]
    assert abs(verdict["statements"][0]["numbers"]["rho"]) == rows["partial_rho"].abs().max()
    text = record.verdict
    assert all(one["text"] in text for one in verdict["statements"])


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("shape", SHAPES)
def test_a_notebook_shows_the_verdict_and_runs_nothing(shape):
    parsed = Parsed(reported(shape).notebook())
    assert reported(shape).conclusion.headline.replace("\x1b", "\\x1b") in parsed.text
    assert not parsed.tags & {"script", "img", "b", "i"}
    assert ("table" in parsed.tags) == (shape != "nothing")


def test_hostile_names_stay_text_in_a_notebook():
    text = Parsed(reported("hostile").notebook()).text
    assert HOSTILE[0] in text
    assert "$\\frac{<i>$[b]2-=A&_%" in text
