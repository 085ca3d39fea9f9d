import csv
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata

from horsa.errors import HorsaWarning, InputError
from horsa.io import delimited, limits
from horsa.io.table import Hints
from horsa.io.tables import open_table, read_table

WORDS = ["null", "None", "NA", '"', ".", "01", "1", "TRUE", "left,", '"Yes', 'no"', "a;b", "=1+1"]


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_table(tmp_path / name, **options)

    return read


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "all quoted": lambda frame, path: frame.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "semicolons": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "bare tabs": lambda frame, path: frame.to_csv(path, index=False, sep="\t", quoting=3),
    "utf-16": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "gzip": lambda frame, path: frame.to_csv(path, index=False, compression="gzip"),
    "zip": lambda frame, path: frame.to_csv(path, index=False, compression="zip"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "rds": lambda frame, path: rdata.write_rds(path, frame.astype({"word": object})),
    "rda": lambda frame, path: rdata.write_rda(
        path, {"joint.data": frame.astype({"word": "category"})}, compression="xz"
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_words_stay_text_and_numbers_stay_exact(tmp_path, kind):
    times = np.append(np.random.default_rng(0).random(len(WORDS) - 1) * 2000, np.nan)
    frame = pd.DataFrame({"word": WORDS, "n": range(len(WORDS)), "time": times})
    WRITERS[kind](frame, tmp_path / "no-suffix")

    table = read_table(tmp_path / "no-suffix")

    assert table.text("word").tolist() == WORDS
    assert table.text("n").tolist() == [str(n) for n in range(len(WORDS))]
    np.testing.assert_array_equal(table.numbers("time"), times)


def test_a_workbook_is_read_below_its_title_on_the_sheet_that_fits(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in [[], ["Results"], [], ["Word", "Time"], ["null", 1.234], [], [1990, "fast"]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")

    table = read_table(tmp_path / "t.xlsx", expected=["word", "time"])

    assert table.text("word").tolist() == ["null", "1990"]
    with pytest.raises(InputError, match="row 7, column time: 'fast'"):
        table.numbers("time")
    with pytest.warns(HorsaWarning, match="Only the sheet 'Sheet'"):
        open_table(tmp_path / "t.xlsx")


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD20000"] = "word"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="spans over 100,000,000 cells"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_quotation_marks_in_a_bare_file_swallow_no_rows(read, separator):
    words = ['"Yes', "and", 'no"', '"', "so", '"', '"well"']
    rows = [f"{n}{separator}{word}{separator}{n}" for n, word in enumerate(words)]
    table = read("\n".join([separator.join(["n", "word", "time"]), *rows]))
    assert table.text("word").tolist() == words


def test_a_lone_quotation_mark_beside_proper_quoting(read):
    table = read('n,word,time\n1,"left,",5\n2,",6\n3,so,7\n4,",8\n')
    assert table.text("word").tolist() == ["left,", '"', "so", '"']


def test_a_quoted_word_in_a_bare_tab_file_keeps_its_marks(read):
    assert read('n\tword\n1\tthe\n2\t"best"\n').text("word").tolist() == ["the", '"best"']


def test_a_cell_may_hold_line_breaks(read):
    table = read('n,m,text\n1,1,"two\nlines, here"\n2,2,one\n')
    assert table.text("text").tolist() == ["two\nlines, here", "one"]


@pytest.mark.parametrize(
    "text",
    [
        "Results\n\nid,time\na,1.5\nb,2\n",
        "Results,\n,\nid,time\na,1.5\n,\nb,2\n,\n",
        "# exported today\nid,time\na,1.5\n   \nb,2",
        "sep=;\nid;time\na;1,5\nb;2\n",
        "\ufeff ID , Time \r\n a , 1.5 \r\n b , 2 \r\n",
        "id,time,\na,1.5,\nb,2,\n",
        "id,time\na,1.5,\nb,2,\n",
        'id, time\n"a", "1.5"\n"b", "2"\n',
        "id|time\ra|1.5\rb|2\r",
    ],
)
def test_layouts_that_people_save(read, text):
    table = read(text)
    assert [name.lower() for name in table.columns] == ["id", "time"]
    assert table.text("id").tolist() == ["a", "b"]
    assert table.numbers("time").tolist() == [1.5, 2]


def test_the_default_output_of_write_table_in_r(read):
    table = read('"word" "time"\n"1" "a b" 1.5\n"2" "c" NA\n"3" "d" 2\n')
    assert table.text("word").tolist() == ["a b", "c", "d"]
    np.testing.assert_array_equal(table.numbers("time"), [1.5, np.nan, 2])


def test_one_column_may_hold_commas(read):
    table = read('Title\n\ntext\nYes, we do.\n"No, not"\nSo.\nSo what.\n', expected=["text"])
    assert table.text("text").tolist() == ["Yes, we do.", "No, not", "So.", "So what."]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2350,00", "."], [1.5, 2350, np.nan]),
        (["1.234,5", "1.234", "NA"], [1234.5, 1234, np.nan]),
        (["1,234.5", "1,234", "#N/A"], [1234.5, 1234, np.nan]),
        (["1\u00a0234,5", "−2", "1e+3"], [1234.5, -2, 1000]),
        (["0,125", "1,250", "3"], [0.125, 1.25, 3]),
        (["1.250", "2.500", "3.125"], [1.25, 2.5, 3.125]),
    ],
)
def test_numbers_as_people_write_them(read, cells, expected):
    table = read("id;time\n" + "".join(f"x;{cell}\n" for cell in cells))
    np.testing.assert_array_equal(table.numbers("time"), expected)


def test_an_ambiguous_number_is_never_guessed(read):
    text = "id;time\na;320\nb;1,234\n"
    with pytest.raises(InputError, match=r"row 3, column time: '1,234'.*--decimal"):
        read(text).numbers("time")
    assert read(text, hints=Hints(decimal=",")).numbers("time").tolist() == [320, 1.234]
    assert read(text, hints=Hints(decimal=".")).numbers("time").tolist() == [320, 1234]
    assert read("rate;time\n0,5;320\n1;1.234\n").numbers("time").tolist() == [320, 1234]


@pytest.mark.parametrize("cell", ["fast", "inf", "#DIV/0!", "12 ms", "0x10", "1e999"])
@pytest.mark.parametrize("quote", ["", '"x,y"'], ids=["bare", "quoted"])
def test_text_among_numbers_is_placed_by_file_row_and_column(read, monkeypatch, cell, quote):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 10_000)
    rows = ["Title", "word,time", "", *[f"{quote or 'a'},1.5"] * 19_996, f"b,{cell}", "c,2"]
    with pytest.raises(InputError, match=r"t\.csv, row 20,000, column time: .* is not a number"):
        read("\n".join(rows)).numbers("time")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n1,2,3\n1,2\n", "row 4: .* this row has 2"),
        ("a,b,c\n1,2,3\n1,2,3\n1,2,5,3\n", "row 4: .* this row has 4"),
        ('a,b,c\n1,2,3\n1,"x, y,3\n1,2,3\n', "row 3: a quotation mark"),
    ],
)
def test_broken_files_are_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_columns_are_found_exactly_first_and_never_by_chance(read):
    table = read("TRIAL,trial,Sentence ID,x,x\n1,2,3,4,5\n")
    assert [table.find(name) for name in ("trial", "sentence_id", "y")] == [
        "trial",
        "Sentence ID",
        None,
    ]
    for name in ("Trial", "x"):
        with pytest.raises(InputError, match="2 columns that could be"):
            table.find(name)
    with pytest.raises(InputError, match="no column 'y'"):
        table.text("y")


def test_accents_are_stored_one_way(read):
    assert read("n,word\n1,café\n2,cafe\u0301\n").labels("word").categories.tolist() == ["café"]


def test_a_dataframe_keeps_its_index_and_is_not_changed():
    frame = pd.DataFrame({"id": [1.0, 2.0], "x": [True, None], "time": [1, 2]}).set_index("id")
    table = read_table(frame)
    table.numbers("time")[:] = 0
    assert (table.text("id").tolist(), table.text("x").tolist()) == (["1", "2"], ["True", ""])
    assert frame["time"].tolist() == [1, 2]


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_LINE_CHARACTERS"])
def test_tables_past_a_limit_are_refused(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="which is the limit"):
        read("word,time\n" + "a,1\n" * 10)


@pytest.mark.parametrize("start", [b"PAR1", b"RDX3\n", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"])
def test_damaged_typed_files_are_explained(tmp_path, start):
    (tmp_path / "t").write_bytes(gzip.compress(start + bytes(range(200))))
    with pytest.raises(InputError, match="cannot be read as"):
        read_table(tmp_path / "t")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_whatever_the_csv_module_writes_comes_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    alphabet = list("ab é\"',;\t|\n.1")
    cells = [["".join(rng.choice(alphabet, rng.integers(1, 6))) for _ in "xy"] for _ in range(8)]
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter=",;\t"[seed % 3], quoting=seed % 2)
        writer.writerows([["x", "n", "m", "y"], *([x, n, n, y] for n, (x, y) in enumerate(cells))])

    table = read_table(tmp_path / "t.csv", expected=["x", "y"])

    assert table.numbers("n").tolist() == list(range(8))
    assert table.text("x").tolist() == [x.strip() for x, _ in cells]
    assert table.text("y").tolist() == [y.strip() for _, y in cells]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_point_that_could_group_thousands_is_never_read_by_the_separator(read, separator):
    def times(*cells, **options):
        rows = [f"{word}{separator}{cell}" for word, cell in zip("abc", cells, strict=True)]
        return read("\n".join([f"word{separator}time", *rows]), **options).numbers("time").tolist()

    with pytest.raises(InputError, match=r"row 3, column time: '1\.344'.*--decimal"):
        times("225", "1.344", "800")
    assert times("225", "1.344", "800", hints=Hints(decimal=",")) == [225, 1344, 800]
    assert times("0.5", "1.344", "800", hints=Hints(decimal=",")) == [0.5, 1.344, 800]
    with pytest.warns(HorsaWarning, match="read as decimals"):
        assert times("2", "1.344", "3.125") == [2, 1.344, 3.125]


def test_a_header_in_windows_1252_keeps_its_accents(tmp_path):
    (tmp_path / "t.csv").write_text("Wort,Größe\na,1\n", "cp1252")
    assert read_table(tmp_path / "t.csv").columns == ("Wort", "Größe")


@pytest.mark.parametrize("separator", [";", "\t"])
def test_quotation_marks_of_other_kinds_do_not_hide_the_separator(read, separator):
    texts = ["A `so-called' hit, it's said.", 'They "won", at ~5.', "Nobody's sure."]
    table = read(pd.DataFrame({"id": [1, 2, 3], "text": texts}).to_csv(index=False, sep=separator))
    assert table.text("text").tolist() == texts


def test_a_separator_that_cannot_be_told_is_asked_for(read):
    text = "a;b|c\nd;e|f\ng;h|i\n"
    with pytest.raises(InputError, match="--separator"):
        read(text)
    assert read(text, hints=Hints(separator="|")).columns == ("a;b", "c")
    assert read("a,b\n1,2\n", hints=Hints(separator="|")).columns == ("a", "b")
    assert read("a,b\n1,2\n", hints=Hints(separator="|", are_binding=True)).columns == ("a,b",)
