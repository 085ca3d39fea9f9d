"""A result and its study file as release 0.1.0 stored them. Never write these files again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import horsa
from horsa.report.methods import methods_paragraph
from horsa.report.run import RunReport
from horsa.report.table1 import table1_latex
from horsa.runtime.cache import file_checksum

STORED = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "copy") / "result"


def test_every_stored_table_opens_whole(folder):
    result = horsa.load(folder)
    names = json.loads((folder / "manifest.json").read_text())["tables"]
    assert len(names) == 20
    for name in names:
        stored = pd.read_parquet(folder / "tables" / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name)[stored.columns], stored)
    assert result.sentences["sentence_id"][0] == "é-1"
    assert result.agreement["A1-A2"][0] == 47 / 253
    assert result.correlations["rho"][0] == pytest.approx(0.0988630867201)


def test_it_can_be_reported_and_analysed_again(folder):
    result = horsa.load(folder)
    result.save(folder)
    assert "é-1" in (folder / "sentences.csv").read_text(encoding="utf-8")
    assert (folder / "report.html").exists()
    columns = ["predictor", "target", "n", "rho", "partial_rho"]
    again = horsa.load(folder).analyze(resamples=0)
    as_before = again.correlations.query("kind != 'mean'")
    pd.testing.assert_frame_equal(as_before[columns], result.correlations[columns])


def test_its_study_file_still_gives_it(folder):
    stored, again = horsa.load(folder), horsa.run(folder / "study.toml", surprisal="none")
    dense = stored.pairs.query("model_b == 'A'")["pair"]  # tf-idf's near ties vary by machine
    pd.testing.assert_frame_equal(again.agreement[dense], stored.agreement[dense])
    columns = stored.sentences.columns.drop("log_frequency")
    pd.testing.assert_frame_equal(again.sentences[columns], stored.sentences[columns])


def test_it_gets_the_findings_that_its_tables_hold(folder):
    result = horsa.load(folder)

    same = ["target", "model", "status", "predictor", "partial_rho"]
    pd.testing.assert_frame_equal(result.findings[same], result.analyze().findings[same])
    stored = result.findings.merge(
        result.correlations, on=["predictor", "target"], suffixes=("", "_")
    )
    assert stored["p"].tolist() == stored["partial_p_maxstat"].tolist()
    assert set(result.findings["status"]) == {"inconclusive"}


@pytest.mark.parametrize("cause", ["no resamples", "another test"])
def test_where_they_cannot_tell_it_is_untested(folder, cause):
    """A stored test can differ from today's, as 0.1.0's did for sums and for copies of a text."""
    manifest, path = json.loads((folder / "manifest.json").read_text()), folder / "tables"
    if cause == "no resamples":
        manifest["settings"]["resamples"] = 0
    else:
        table = pd.read_parquet(path / "correlations.parquet").assign(partial_p_maxstat=0.02)
        table.to_parquet(path / "correlations.parquet")
        manifest["tables"]["correlations"] = file_checksum(path / "correlations.parquet")
    (folder / "manifest.json").write_text(json.dumps(manifest))

    findings = horsa.load(folder).findings

    assert set(findings["status"]) == {"untested"}
    assert findings["bound"].isna().all()


def test_its_controlled_sums_are_called_invalid_until_it_is_analysed_again(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    new = horsa.load(folder).analyze(targets=["total_fixation_sum"], resamples=0)
    # As if that had been the stored study's target.
    about = {name: new.manifest["analysis"][name] for name in ("targets", "controls")}
    manifest["analysis"] |= about
    (folder / "manifest.json").write_text(json.dumps(manifest))
    old = replace(new, manifest=horsa.load(folder).manifest)

    for found in (old, new):
        assert ("are not valid" in table1_latex(RunReport(found).layout)) == (found is old)
        assert ("were divided by the number of words" in methods_paragraph(found)) == (found is new)
