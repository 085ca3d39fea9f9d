"""The paper's Table 1: as data, for a terminal and for LaTeX."""

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from horsa.report.tables.layout import Cell, Panel, lay_out, table_rows
from horsa.report.text import latex_text, printable, terminal_text
from horsa.result.run import RunRecord

_LABEL_WIDTH = 29  # what is left of 80 columns
_CELL_WIDTH = 7


def table1(result: RunRecord) -> pd.DataFrame:
    """Return the rows of `correlations` that make up Table 1, with the `block` of each."""
    return table_rows(result)


def table1_terminal(result: RunRecord) -> RenderableType:
    """Return Table 1 for rich to print. It fits 80 columns."""
    layout = lay_out(result)
    if not layout.panels:
        return terminal_text(layout.caption)
    return Group(
        terminal_text(f"Table 1. {layout.caption}", "bold"),
        *map(_terminal_panel, layout.panels),
        *(terminal_text(note, "dim") for note in layout.notes),
    )


def _terminal_panel(panel: Panel) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    labels = [panel.title, *(block.title for block in panel.blocks)]
    labels += [f"  {row.label}" for block in panel.blocks for row in block.rows]
    width = min(_LABEL_WIDTH, max(cell_len(printable(label)) for label in labels))
    table.add_column(terminal_text(panel.title), width=width, overflow="fold")
    table.add_column("length", width=_CELL_WIDTH)
    for heading in panel.headings:
        # rich has no cell that spans columns, so one column holds both of a target's numbers.
        header = Text.assemble(terminal_text(heading), f"\n{'ρ':<{_CELL_WIDTH}} controlled")
        table.add_column(header, width=_CELL_WIDTH + len(" controlled") + 1, overflow="fold")
    for block in panel.blocks:
        table.add_row(terminal_text(block.title, "italic"))
        for row in block.rows:
            length, *cells = map(_terminal_cell, row.cells)
            both = (Text(" ").join(cells[at : at + 2]) for at in range(0, len(cells), 2))
            table.add_row(terminal_text(f"  {row.label}"), length, *both)
    return table


def _terminal_cell(cell: Cell) -> Text:
    return terminal_text(
        f"{cell.number:>5}{cell.marks}".ljust(_CELL_WIDTH), "bold" if cell.marks else ""
    )


def table1_latex(result: RunRecord) -> str:
    r"""Return Table 1 as `table` environments, to `\input` in a document that loads booktabs."""
    layout = lay_out(result)
    if not layout.panels:
        return f"% {layout.caption}\n"
    lines = [r"% Needs \usepackage{booktabs}."]
    # One float a panel, since LaTeX cannot break a float over pages.
    for number, panel in enumerate(layout.panels, start=1):
        notes = (
            latex_text(" ".join(layout.notes)) if number == 1 else r"See Table~\ref{tab:horsa-1}."
        )
        lines += [
            r"\begin{table}",
            r"\centering\small",
            _latex_panel(panel),
            rf"\caption{{{latex_text(layout.caption)}. {notes}}}",
            rf"\label{{tab:horsa-{number}}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _latex_panel(panel: Panel) -> str:
    count = len(panel.headings)
    headings = (rf"\multicolumn{{2}}{{c}}{{{latex_text(text)}}}" for text in panel.headings)
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (1 + 2 * count)}@{{\qquad}}}}",
        r"\toprule",
        _latex_row("", "", *headings),
        " ".join(rf"\cmidrule(lr){{{3 + 2 * at}-{4 + 2 * at}}}" for at in range(count)),
        _latex_row(latex_text(panel.title), "length", *[r"$\rho$", "controlled"] * count),
    ]
    for block in panel.blocks:
        title = rf"\multicolumn{{{2 + 2 * count}}}{{l}}{{\emph{{{latex_text(block.title)}}}}}"
        lines += [r"\midrule", _latex_row(title)]
        lines += [
            _latex_row(latex_text(row.label), *map(_latex_cell, row.cells)) for row in block.rows
        ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _latex_row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _latex_cell(cell: Cell) -> str:
    # The marks take no width, so that the digits line up.
    marks = rf"\rlap{{\textsuperscript{{{latex_text(cell.marks)}}}}}" if cell.marks else ""
    return latex_text(cell.number).replace("+", "$+$") + marks
