"""Standard output: what a command found, for people or as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.table import Table

from horsa.report.text import terminal_text


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=1, allow_nan=False))


def _plain(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_facts(console: Console, facts: Mapping[str, Any]) -> None:
    """Print labels and values side by side."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts.items():
        for number, line in enumerate(_lines(value) or ["none"]):
            table.add_row(terminal_text("" if number else label, "bold"), terminal_text(line))
    console.print(table)


def _lines(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}: {', '.join(_lines(item)) or 'none'}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [", ".join(_lines(item)) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return [f"{value:,}" if isinstance(value, int) else f"{value:,.4g}"]
    return [] if value is None else [str(value)]
