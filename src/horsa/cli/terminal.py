"""Standard error: progress bars, notices and errors."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from horsa.errors import HorsaWarning
from horsa.report.text import printable, terminal_text
from horsa.runtime.work import Progress, silent


def say(console: Console, label: str, message: object, style: str) -> None:
    """Print a message unwrapped, so that paths and flags in it can be copied and searched for."""
    lines = "\n".join(map(printable, str(message).split("\n")))
    console.print(Text.assemble((f"{label}: ", style), lines), soft_wrap=True)


@contextmanager
def showing_notices(console: Console, *, quiet: bool) -> Iterator[None]:
    shown: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not quiet and str(message) not in shown:
            shown.add(str(message))
            say(console, "note" if category is HorsaWarning else "warning", message, "yellow")

    with warnings.catch_warnings():
        warnings.simplefilter("always", HorsaWarning)
        warnings.showwarning = show
        yield


@contextmanager
def showing_progress(console: Console, *, quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield silent
    elif console.is_interactive:
        with _bars(console) as progress:
            yield progress
    else:
        yield _log_lines(console)


@contextmanager
def _bars(console: Console) -> Iterator[Progress]:
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = display.add_task(printable(stage))
        display.update(tasks[stage], completed=done, total=total)

    with display:
        yield progress


def _log_lines(console: Console) -> Progress:
    """A log file gets one line as each stage begins."""
    begun: set[str] = set()

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in begun:
            begun.add(stage)
            console.print(terminal_text(f"{stage} …"), soft_wrap=True)

    return progress
