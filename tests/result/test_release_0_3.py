"""Each kind of folder as release 0.3.0 stored it. Never write them again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import horsa


@pytest.mark.parametrize("kind", ["result", "contrast", "evaluation"])
def test_it_opens_whole(kind, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("release-0.3.0") / kind, tmp_path / kind)

    loaded = horsa.load(folder)

    stored = list(folder.glob("tables/*"))
    assert len(stored) > 3
    for path in stored:
        table = pd.read_parquet(path)
        pd.testing.assert_frame_equal(getattr(loaded, path.stem)[table.columns], table)
    assert " items" in loaded.verdict or " sentences" in loaded.verdict
