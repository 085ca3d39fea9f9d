"""The report of several corpora, pooled."""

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
from horsa.report.pictures import Picture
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
from horsa.result.conclusion.findings import subject_of
from horsa.result.conclusion.wording import UNDEFINED, counted, listed, signed, signed_ends
from horsa.result.folder import MEMBERS

_POOLED_HEADINGS = ("common effect", "p (Holm)", "random effects")
_CAPTION = (
    "Partial Spearman's ρ, pooled over corpora. A predictor is its model's strongest once pooled, "
    "which flatters it. The common effect's p and interval correct for that choice. The other "
    "intervals are 95% ones that do not."
)
_TRANSFER = "The pair that the other corpora choose, and its test on this one (transfer.csv)."
_GAINS = "ΔLL is in nats per item. gains.csv has each corpus's values too."
_POOLING = (
    "Each corpus was analysed alone. Partial Spearman correlations were pooled on Fisher's z with "
    "cluster-robust standard errors. The common effect weighted corpora by inverse variance, with "
    "an allowance for estimated weights (Meier, 1953). Its variance included the covariance of "
    "corpora that share texts or word types. Its tests had Holm's (1979) correction over all "
    "pooled predictors and targets. Random effects were fitted by REML with PyMARE, with the "
    "intervals of Hartung and Knapp (2001) widened by that covariance."
)
_REFERENCES = (
    "Hartung, J., and Knapp, G. (2001). On tests of the overall treatment effect in meta-analysis "
    "with normally distributed responses. Statistics in Medicine, 20(12).",
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2).",
    "Meier, P. (1953). Variance of a weighted mean. Biometrics, 9(1).",
)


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

    def pictures(self) -> list[Picture]:
        caption = "Each corpus's partial ρ, and the pooled ones. A larger square has more weight."
        return [Picture("forest", "Forest plot", caption)] if self._shown else []

    def tables(self) -> list[html.TextTable]:
        gains = self.comparison.gains.dropna(subset="method")
        return [
            html.text_table("Findings", "As in findings.csv.", self.comparison.findings),
            html.text_table("Held-out gains and slopes", _GAINS, gains.drop(columns="corpus")),
            html.text_table("Transfer", _TRANSFER, self.comparison.transfer),
        ]

    def methods(self) -> str:
        return self.about.outdated or " ".join(_methods(self.comparison))

    def references(self) -> list[str]:
        corpora = (member.citation for member in self.about.corpora.values())
        return list(dict.fromkeys([*self.about.references, *filter(None, corpora), *_REFERENCES]))

    def facts(self) -> dict[str, dict[str, str]]:
        return {}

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
        return self.framed(
            "comparison.html",
            figures,
            has_table=bool(self._blocks),
            links={
                name: _link(one.folder)
                for name, one in self.about.corpora.items()
                if one.folder and not one.replaced
            },
        )


def _methods(comparison: ComparisonRecord) -> Iterator[str]:
    about, families = comparison.provenance, comparison.findings["family"].unique()
    sizes = (f"{name} ({counted(one.n_items, about.unit)})" for name, one in about.corpora.items())
    yield f"We pooled {listed(sizes)} with horsa {about.horsa_version}."
    targets = dict.fromkeys(one.label for one in about.targets.values())
    yield f"We tested {listed(map(subject_of, families))} against {listed(targets)}."
    if about.models:
        models = (f"{spec} ({label})" for label, spec in about.models.items())
        yield f"The models were {listed(models)}."
    by_controls: dict[str, list[str]] = {}
    for name, one in about.corpora.items():
        by_controls.setdefault(listed(one.control_labels or ["nothing"]), []).append(name)
    for controls, names in by_controls.items():
        yield f"In {listed(names)} we controlled for {controls}."
    yield _POOLING
    yield (
        "A link counted as negligible if two one-sided tests put every predictor below "
        f"|ρ| = {about.equivalence}, after division by the noise ceiling where there was one."
    )
    if len(comparison.gains):
        yield "Held-out ΔLL and slopes were pooled with weights by the corpora's numbers of items."
    for kind in comparison.baselines["baseline"].unique():
        yield f"The {kind} baseline was pooled in the same way."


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
