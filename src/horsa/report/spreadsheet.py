"""CSV files that both spreadsheets and programs read rightly."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Quotes do not stop a spreadsheet from running a field that starts like this.
_FORMULA = r"[\s\x00]*[-=+@＝＋－＠]"
_SIGNED_NUMBER = r"[-+][0-9]+(?:\.[0-9]+)?"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index: floats exactly, missing values as empty fields."""
    names = _defused(pd.Series(table.columns))
    columns = [
        pa.array(column) if pd.api.types.is_numeric_dtype(column) else _defused(column)
        for _, column in table.items()
    ]
    texts = (column for column in (names, *columns) if column.type == pa.large_string())
    with path.open("wb") as file:
        # Excel needs the mark to read UTF-8. Some other readers trip on it, so ASCII goes without.
        if not all(pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in texts):
            file.write(codecs.BOM_UTF8)
        # pyarrow's writer is ten times as fast as pandas', which matters for agreement.csv.
        pyarrow.csv.write_csv(pa.table(columns, names=names.to_pylist()), file)


def _defused(column: pd.Series) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    codes, distinct = pd.factorize(column.astype("str"), use_na_sentinel=False)
    text = pd.Series(distinct)
    formulas = text.str.match(_FORMULA) & ~text.str.fullmatch(_SIGNED_NUMBER)
    return pa.array(text.mask(formulas, "'" + text), type=pa.large_string()).take(codes)
