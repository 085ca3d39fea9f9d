"""The result in one screen."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.table import Table

from horsa.report.text import terminal_text
from horsa.report.verdict import agreement
from horsa.report.verdict.summary import summary
from horsa.study.results import Result

SCREEN_LINES = 24
_MORE = "--verbose gives the rest."


def print_brief(console: Console, result: Result, folder: Path) -> None:
    found = summary(result)
    top: list[RenderableType] = [terminal_text(found.answer, "bold"), terminal_text(found.about)]
    # What suggests that the corpus was misread is never left out.
    doubts = result.provenance.corpus.doubts
    top += [terminal_text(f"Check the corpus: {doubt}", "yellow") for doubt in doubts]
    details: list[RenderableType] = [*map(terminal_text, found.notes)]
    if found.rows:
        top += ["", plain_table(found.headings, found.rows)]
    elif not result.provenance.analysis.targets:
        for title, lines in agreement.sections(result).items():
            points = [terminal_text(f"- {line}") for line in lines]
            if points:  # a title is shown only with its first point
                details += [Group(terminal_text(title, "bold"), points[0]), *points[1:]]
    print_within_screen(console, top, details, found.next_step, folder)


def plain_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="italic")
    for heading in headings:
        table.add_column(terminal_text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(terminal_text, row))
    return table


def print_within_screen(
    console: Console,
    top: Sequence[RenderableType],
    details: Sequence[RenderableType],
    next_step: str,
    folder: Path,
) -> None:
    """Print the top, as many of the details as fit, the next step and the report's place."""
    last, report = terminal_text(f"{next_step} {_MORE}".strip()), folder / "report.html"
    shown = [*top, ""]
    room = SCREEN_LINES - sum(len(console.render_lines(part)) for part in (*shown, last)) - 1
    for part in details:
        if (room := room - len(console.render_lines(part))) < 0:
            break
        shown.append(part)
    for part in (*shown, last):
        console.print(part)
    console.print(terminal_text(f"Report: {report}"), soft_wrap=True)
