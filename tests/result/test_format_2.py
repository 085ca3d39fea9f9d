"""A result for words and its study file as release 0.2.0 stored them. Never write them again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import horsa

STORED = Path(__file__).with_name("format-2")

pytestmark = pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "copy") / "result"


def test_every_stored_table_opens_whole(folder):
    result = horsa.load(folder)
    names = json.loads((folder / "manifest.json").read_text())["tables"]
    assert {"words", "findings", "zscored_agreement"} <= set(names)
    for name in names:
        stored = pd.read_parquet(folder / "tables" / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name)[stored.columns], stored)


def test_its_study_file_and_a_new_analysis_give_its_agreement_todays_tests(folder):
    stored = horsa.load(folder)
    for again in (stored.analyze(), horsa.run(folder / "study.toml", surprisal="none")):
        pd.testing.assert_frame_equal(again.agreement, stored.agreement)
        assert again.correlations["rho"].tolist() == pytest.approx(stored.correlations["rho"])
        assert "computed these statistics" not in again.verdict


def test_its_report_says_which_version_computed_it_even_when_saved_again(folder):
    horsa.load(folder).save(folder)

    for text in (horsa.load(folder).verdict, (folder / "report.html").read_text(encoding="utf-8")):
        assert f"horsa {horsa.load(folder).manifest['horsa_version']} computed these" in text
        assert "Result.analyze() gives today" in text
    stored = pd.read_parquet(STORED / "result" / "tables" / "findings.parquet")
    pd.testing.assert_frame_equal(horsa.load(folder).findings[stored.columns], stored)


def test_a_link_in_a_new_analysis_of_it_is_provisional(folder):
    stored = horsa.load(folder)
    linked = stored.agreement.iloc[:, :2].set_axis(["word_id", "linked"], axis=1)

    found = stored.analyze(covariates=linked, targets="linked").findings

    assert found["status"].tolist() == ["provisional"]
    assert "references" in found["reason"][0]
