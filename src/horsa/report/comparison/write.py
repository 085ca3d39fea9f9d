"""Everything in a comparison's folder that is for people."""

import base64
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from horsa.inference.meta_analysis import COLUMNS
from horsa.report.comparison.conclusion import conclusion
from horsa.report.comparison.forest import write_forest
from horsa.report.comparison.table import CAPTION, POOLED_HEADINGS, pooled_latex, table_blocks
from horsa.report.page.render import _asset, _environment
from horsa.report.page.tables import text_table
from horsa.report.tables.spreadsheet import write_csv
from horsa.result.comparison import ComparisonManifest, ComparisonRecord


def write_views(comparison: ComparisonRecord, as_stored: ComparisonManifest, folder: Path) -> None:
    """Write the CSV files, pooled.tex, figures/ and report.html into an existing folder."""
    for name in COLUMNS:
        write_csv(getattr(comparison, name), folder / f"{name}.csv")
    forest = folder / "figures" / "forest"
    image = forest.with_suffix(".png").read_bytes() if write_forest(comparison, forest) else b""
    page = _page(comparison, as_stored, image)
    for name, text in (("pooled.tex", pooled_latex(comparison)), ("report.html", page)):
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def _page(comparison: ComparisonRecord, about: ComparisonManifest, image: bytes) -> str:
    transfer = "The pair that the other corpora choose, and its test on this one (transfer.csv)."
    return (
        _environment()
        .get_template("comparison.html")
        .render(
            about=about,
            verdict=conclusion(comparison),
            headings=[*about.corpora, *POOLED_HEADINGS],
            blocks=table_blocks(comparison),
            caption=CAPTION,
            forest=base64.b64encode(image).decode(),
            tables=[
                text_table("Findings", "As in findings.csv.", comparison.findings),
                text_table("Transfer", transfer, comparison.transfer),
            ],
            links={
                name: _link(one.folder)
                for name, one in about.corpora.items()
                if one.folder and not one.replaced
            },
            style=Markup(_asset("page.css")),
        )
    )


def _link(folder: str) -> str:
    page = Path(folder, "report.html")
    return page.as_uri() if page.is_absolute() else quote(page.as_posix())
