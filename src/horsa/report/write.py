"""Everything in a result's folder that is for people."""

from pathlib import Path

import pandas as pd

from horsa.inference.tables import COLUMNS
from horsa.report.mixed_models import write_mixed_models
from horsa.report.page.render import page_html
from horsa.report.tables.agreement import agreement_tables
from horsa.report.tables.spreadsheet import write_csv
from horsa.report.tables.table1 import table1, table1_latex
from horsa.result.run import RunRecord


def write_views(result: RunRecord, folder: Path) -> None:
    """Write the CSV files, Table 1, lmer.R, report.html and figures/ into an existing folder."""
    from horsa.report.figures import write_figures  # Matplotlib is slow to import

    for name, table in _csv_views(result).items():
        write_csv(table, folder / f"{name}.csv")
    for name, text in (("table1.tex", table1_latex(result)), ("report.html", page_html(result))):
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    write_mixed_models(result, folder)
    write_figures(result, folder / "figures")


def _csv_views(result: RunRecord) -> dict[str, pd.DataFrame]:
    stored = ("sentences", "readings", "agreement", *COLUMNS, *["words"] * (result.unit == "word"))
    return {
        **{name: getattr(result, name) for name in stored},
        # A single-layer model may itself be labelled "layer".
        "rsm": result.rsm.reset_index(names="layer", allow_duplicates=True),
        "table1": table1(result),
        **agreement_tables(result),
    }
