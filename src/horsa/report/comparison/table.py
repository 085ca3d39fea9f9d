"""A comparison's one table: as text, for a terminal and for LaTeX."""

import pandas as pd
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from horsa.report.comparison.rows import Shown, shown_rows, target_label
from horsa.report.notation import UNDEFINED, signed, signed_ends
from horsa.report.text import latex_text, terminal_text
from horsa.result.comparison import ComparisonRecord

POOLED_HEADINGS = ("common effect", "p (Holm)", "random effects")
CAPTION = (
    "Partial Spearman's ρ, pooled over corpora. A pair is its model's strongest once pooled, which "
    "flatters it. The common effect's p and interval correct for that choice. The other intervals "
    "are 95% ones that do not."
)
_NOTHING = "Nothing could be pooled."


def table_blocks(comparison: ComparisonRecord) -> dict[str, list[list[str]]]:
    """Return each target's rows: the predictor, its ρ in each corpus, and the pooled cells."""
    blocks: dict[str, list[list[str]]] = {}
    for row in shown_rows(comparison):
        own = row.effects["partial_rho"].reindex(list(comparison.provenance.corpora))
        block = blocks.setdefault(target_label(comparison, row.target), [])
        block.append([row.name, *map(signed, own), *_pooled_cells(row)])
        for kind, baseline in row.baselines.iterrows():
            some = f" ({baseline['k']} of {row.common['k']})" * int(baseline["k"] < row.common["k"])
            cells = [*[""] * len(own), _with_interval(baseline), "", ""]
            block.append([f"{row.name}, {kind}{some}", *cells])
    return blocks


def _pooled_cells(row: Shown) -> list[str]:
    p = row.common["p_holm"]
    shown_p = UNDEFINED if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
    return [_with_interval(row.common), shown_p, _with_interval(row.random)]


def _with_interval(row: pd.Series) -> str:
    return f"{signed(row['rho'])} [{', '.join(signed_ends(row['ci_low'], row['ci_high']))}]"


def pooled_terminal(comparison: ComparisonRecord) -> RenderableType:
    """Leave out the single corpora, so that it fits 80 columns."""
    if not (blocks := table_blocks(comparison)):
        return terminal_text(_NOTHING)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(overflow="fold")
    for heading in POOLED_HEADINGS:
        table.add_column(heading, no_wrap=True)
    for title, rows in blocks.items():
        table.add_row(terminal_text(title, "italic"))
        for name, *cells in rows:
            table.add_row(*map(terminal_text, [f"  {name}", *cells[-len(POOLED_HEADINGS) :]]))
    about = comparison.provenance
    sizes = ", ".join(f"{name} ({one.n_items:,})" for name, one in about.corpora.items())
    top = terminal_text(f"Corpora, with their {about.unit}s: {sizes}", "bold")
    return Group(top, table, terminal_text(CAPTION, "dim"))


def pooled_latex(comparison: ComparisonRecord) -> str:
    r"""Return a `table*` environment, to `\input` in a document that loads booktabs."""
    if not (blocks := table_blocks(comparison)):
        return f"% {_NOTHING}\n"
    headings = ["", *comparison.provenance.corpora, *POOLED_HEADINGS]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        " & ".join(map(latex_text, headings)) + r" \\",
    ]
    for title, rows in blocks.items():
        lines += [
            r"\midrule",
            rf"\multicolumn{{{len(headings)}}}{{l}}{{\emph{{{latex_text(title)}}}}} \\",
        ]
        for name, *cells in rows:
            numbers = (latex_text(cell).replace("+", "$+$") for cell in cells)
            lines.append(" & ".join([latex_text(name), *numbers]) + r" \\")
    lines += [
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{latex_text(CAPTION)}}}",
        r"\label{tab:horsa-pooled}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
