import codecs
import csv

import numpy as np
import pandas as pd
import pytest

from horsa.report.spreadsheet import write_csv


def written(table, folder):
    write_csv(table, folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "- Yes.", "-1\n=1"]
)
def test_formulas_become_text_in_cells_and_headers(text, dtype, tmp_path):
    table = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert written(table, tmp_path) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize(
    "text",
    ["01", "-1", "+2.5", "é-1", "B1-B2", "a=b", "'Tis", '"', "a,=1", "a\r=1", "a\nb", "NA", "$x$"],
)
def test_other_text_is_unchanged(text, tmp_path):
    assert written(pd.DataFrame({"id": [text], "n": [1]}), tmp_path)[1:] == [[text, "1"]]


def test_numbers_come_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    floats = [*(rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)), np.nan, -1.0]
    table = pd.DataFrame({"x": floats, "n": np.arange(502) - 9, "flag": np.arange(502) % 2 == 0})
    found = [float(row[0] or "nan") for row in written(table, tmp_path)[1:]]
    np.testing.assert_array_equal(found, floats)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.csv"), table)


def test_missing_values_are_empty(tmp_path):
    table = pd.DataFrame({"text": ["a", None], "x": [1.5, np.nan], "none": [None, None]})
    assert written(table, tmp_path)[2] == ["", "", ""]


@pytest.mark.parametrize(("text", "marked"), [("plain", False), ("café", True)])
def test_only_files_that_need_it_get_excels_byte_order_mark(text, marked, tmp_path):
    path = tmp_path / "table.csv"
    write_csv(pd.DataFrame({"text": [text]}), path)
    assert path.read_bytes().startswith(codecs.BOM_UTF8) == marked
    assert pd.read_csv(path).to_dict("list") == {"text": [text]}


def test_a_table_without_rows_keeps_its_header(tmp_path):
    assert written(pd.DataFrame(columns=["a", "b"]), tmp_path) == [["a", "b"]]
