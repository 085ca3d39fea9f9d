"""The report of several corpora, pooled."""

import base64
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from markupsafe import Markup
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from horsa.report import html
from horsa.report.text import (
    NEEDS_BOOKTABS,
    latex_number,
    latex_row,
    latex_table,
    latex_text,
    terminal_text,
)
from horsa.report.views import PAGE, File, Report
from horsa.result.comparison import ComparisonRecord
from horsa.result.conclusion.comparison import Pooled, conclude_comparison, shown_predictors
from horsa.result.conclusion.wording import UNDEFINED, signed, signed_ends
from horsa.result.folder import MEMBERS

_POOLED_HEADINGS = ("common effect", "p (Holm)", "random effects")
_CAPTION = (
    "Partial Spearman's ρ, pooled over corpora. A pair is its model's strongest once pooled, which "
    "flatters it. The common effect's p and interval correct for that choice. The other intervals "
    "are 95% ones that do not."
)
_TRANSFER = "The pair that the other corpora choose, and its test on this one (transfer.csv)."


class ComparisonReport(Report):
    def __init__(self, comparison: ComparisonRecord) -> None:
        self.comparison, self.about = comparison, comparison.provenance
        title = f"{len(self.about.corpora)} corpora, pooled"
        super().__init__(comparison, title, conclude_comparison(comparison))
        self._headings = [*self.about.corpora, *_POOLED_HEADINGS]

    @cached_property
    def _shown(self) -> list[Pooled]:
        return shown_predictors(self.comparison)

    @cached_property
    def _blocks(self) -> dict[str, list[list[str]]]:
        """Each target's rows: the predictor, its ρ in each corpus, and the pooled cells."""
        blocks: dict[str, list[list[str]]] = {}
        for row in self._shown:
            blocks.setdefault(row.target, []).extend(_table_rows(row, list(self.about.corpora)))
        return blocks

    def terminal_table(self) -> RenderableType | None:
        """Leave out the single corpora, so that it fits 80 columns."""
        if not self._blocks:
            return None
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        table.add_column(overflow="fold")
        for heading in _POOLED_HEADINGS:
            table.add_column(heading, no_wrap=True)
        for title, rows in self._blocks.items():
            table.add_row(terminal_text(title, "italic"))
            for name, *cells in rows:
                table.add_row(*map(terminal_text, [f"  {name}", *cells[-len(_POOLED_HEADINGS) :]]))
        sizes = ", ".join(f"{name} ({one.n_items:,})" for name, one in self.about.corpora.items())
        top = terminal_text(f"Corpora, with their {self.about.unit}s: {sizes}", "bold")
        return Group(top, table, terminal_text(_CAPTION, "dim"))

    def html_table(self) -> Markup:
        return html.part("pooled", self._headings, self._blocks, _CAPTION)

    def _latex(self) -> str:
        blocks = {
            title: [[latex_text(name), *map(latex_number, cells)] for name, *cells in rows]
            for title, rows in self._blocks.items()
        }
        return latex_table(
            [latex_row("", *map(latex_text, self._headings))],
            blocks.items(),
            columns="l" + "r" * len(self._headings),
            caption=latex_text(" ".join([_CAPTION, *self.conclusion.cautions])),
            label="pooled",
            wide=True,
        )

    def json_tables(self) -> dict[str, pd.DataFrame]:
        return self.record.tables()

    def draw(self, folder: Path) -> None:
        from horsa.report.figures import write_forest  # Matplotlib is slow to import

        if self._shown:
            write_forest(self._shown, list(self.about.corpora), folder)

    def files(self) -> Iterator[File]:
        if self._blocks:
            yield File("pooled.tex", "The pooled table, for LaTeX", NEEDS_BOOKTABS + self._latex())

    def other_contents(self) -> dict[str, str]:
        contents, folders = (
            super().other_contents(),
            [m.folder for m in self.about.corpora.values()],
        )
        if not all(folders):
            del contents["study.toml"]
        if any(folder and folder.startswith(f"{MEMBERS}/") for folder in folders):
            contents[f"{MEMBERS}/"] = "Each corpus's own result, with a report.html of its own"
        return contents

    def page(self, figures: Path | None = None) -> str:
        forest = (figures / "forest.png").read_bytes() if figures and self._shown else b""
        tables = (
            html.text_table("Findings", "As in findings.csv.", self.comparison.findings),
            html.text_table("Transfer", _TRANSFER, self.comparison.transfer),
        )
        return self.framed(
            "comparison.html",
            about=self.about,
            forest=base64.b64encode(forest).decode(),
            has_table=bool(self._blocks),
            tables=[table for table in tables if table.rows],
            links={
                name: _link(one.folder)
                for name, one in self.about.corpora.items()
                if one.folder and not one.replaced
            },
        )


def _table_rows(row: Pooled, corpora: list[str]) -> Iterator[list[str]]:
    """Yield a predictor's row, and below it those of its baselines."""
    p, pooled = row.common["p_holm"], row.common["k"]
    shown_p = UNDEFINED if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
    own = map(signed, row.effects["partial_rho"].reindex(corpora))
    yield [row.name, *own, _with_interval(row.common), shown_p, _with_interval(row.random)]
    for kind, baseline in row.baselines.iterrows():
        some = f" ({baseline['k']} of {pooled})" if baseline["k"] < pooled else ""
        yield [f"{row.name}, {kind}{some}", *[""] * len(corpora), _with_interval(baseline), "", ""]


def _with_interval(row: pd.Series) -> str:
    return f"{signed(row['rho'])} [{', '.join(signed_ends(row['ci_low'], row['ci_high']))}]"


def _link(folder: str) -> str:
    page = Path(folder, PAGE)
    return page.as_uri() if page.is_absolute() else quote(page.as_posix())
