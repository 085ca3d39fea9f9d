"""A report in the terminal: its first screen, or all of it."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.table import Table

from horsa.report.text import terminal_text
from horsa.report.views import PAGE, Report
from horsa.result.conclusion.statements import Conclusion, by_topic

SCREEN_LINES = 24


def print_brief(console: Console, report: Report, folder: Path) -> None:
    """Print each answer, as many of its first screen's statements as fit, and the next step."""
    for found in report.conclusions:
        top = Group(_answer(found), *_small_table(found), "")
        is_last = found is report.conclusions[-1]
        last = terminal_text(f"{found.next_step} {'--verbose gives the rest.' * is_last}".strip())
        room = SCREEN_LINES - len(console.render_lines(Group(top, last))) - 1
        console.print(top)
        for part in _notes(found):
            if (room := room - len(console.render_lines(part))) < 0:
                break
            console.print(part)
        console.print(last)
    _print_place(console, folder)


def print_in_full(console: Console, report: Report, folder: Path) -> None:
    if table := report.terminal_table():
        console.print(Group("", table))
    for found in report.conclusions:
        console.print(Group("", _answer(found), *_small_table(found)))
        for topic, lines in by_topic(found.details()).items():
            console.print(Group("", terminal_text(topic, "bold"), *map(_bullet, lines)))
        console.print()
        if found.next_step:
            console.print(terminal_text(found.next_step))
    _print_place(console, folder)


def _answer(found: Conclusion) -> Group:
    doubts = (terminal_text(doubt, "yellow") for doubt in found.doubts)
    return Group(terminal_text(found.headline, "bold"), terminal_text(found.scope), *doubts)


def _small_table(found: Conclusion) -> list[RenderableType]:
    table = Table(box=None, pad_edge=False, header_style="italic")
    for heading in found.table.headings:
        table.add_column(terminal_text(heading), overflow="fold")
    for row in found.table.rows:
        table.add_row(*map(terminal_text, row))
    return ["", table] if found.table.rows else []


def _notes(found: Conclusion) -> Iterator[RenderableType]:
    """Under a table the statements are its notes. Without one they need their topics."""
    notes = found.details(first_screen=True)
    if found.table.rows:
        yield from (terminal_text(one.text) for one in notes)
        return
    for topic, (first, *others) in by_topic(notes).items():
        yield Group(terminal_text(topic, "bold"), _bullet(first))
        yield from map(_bullet, others)


def _bullet(line: str) -> Table:
    bullet = Table.grid(padding=(0, 1))
    bullet.add_column()
    bullet.add_column(overflow="fold")
    bullet.add_row("-", terminal_text(line))
    return bullet


def _print_place(console: Console, folder: Path) -> None:
    console.print(terminal_text(f"Report: {folder / PAGE}"), soft_wrap=True)
