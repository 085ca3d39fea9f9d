"""Comparisons as they were stored in each format, 1 by release 0.2.0. Never write them again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import horsa

pytestmark = pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")


def copy_of(version, tmp_path):
    return shutil.copytree(Path(__file__).with_name(f"comparison-{version}"), tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.parametrize(("version", "tables"), [(1, 4), (2, 6)])
def test_it_opens_whole_and_keeps_its_numbers_when_it_is_saved(version, tables, tmp_path):
    folder = copy_of(version, tmp_path) / "comparison"
    stored = {path.stem: pd.read_parquet(path) for path in folder.glob("tables/*")}
    loaded = horsa.Comparison.load(folder)
    loaded.save(folder)
    again = horsa.Comparison.load(folder)

    assert len(stored) == tables
    for name, table in stored.items():
        assert len(table)
        for found in (loaded, again):
            pd.testing.assert_frame_equal(getattr(found, name)[table.columns], table)
    assert loaded.verdict == again.verdict
    page = (folder / "report.html").read_text(encoding="utf-8")
    for text in (page, again.verdict):
        assert ("horsa 0.2.0 computed this" in text) == (version == 1)


def test_an_old_study_file_gives_the_same_correlations(tmp_path):
    folder = copy_of(1, tmp_path)
    stored, again = (
        horsa.Comparison.load(folder / "comparison"),
        horsa.run_corpora(folder / "study.toml"),
    )
    columns = ["corpus", "target", "predictor", "n", "partial_rho"]
    pd.testing.assert_frame_equal(again.effects[columns], stored.effects[columns])
