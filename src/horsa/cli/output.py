"""Standard output: what a command found, for people or as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from horsa.cli.brief import print_within_screen
from horsa.inference.meta_analysis import COLUMNS as COMPARISON_TABLES
from horsa.report.comparison.conclusion import conclusion
from horsa.report.comparison.table import pooled_terminal
from horsa.report.tables.agreement import agreement_tables
from horsa.report.tables.table1 import table1, table1_terminal
from horsa.report.text import terminal_text
from horsa.report.verdict.compose import Verdict, verdict
from horsa.study.results import Comparison, Result


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=1, allow_nan=False))


def _plain(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def result_as_json(result: Result, folder: Path) -> dict[str, Any]:
    return {
        "out": str(folder),
        "verdict": asdict(verdict(result)),
        "findings": result.findings.to_dict("records"),
        **{name: rows.to_dict("records") for name, rows in agreement_tables(result, 10).items()},
        "table1": table1(result).to_dict("records"),
        "manifest": result.manifest,
    }


def comparison_as_json(comparison: Comparison, folder: Path) -> dict[str, Any]:
    return {
        "out": str(folder),
        "verdict": asdict(conclusion(comparison)),
        **{name: getattr(comparison, name).to_dict("records") for name in COMPARISON_TABLES},
        "manifest": comparison.manifest,
    }


def print_result(console: Console, result: Result, folder: Path) -> None:
    if result.provenance.analysis.targets or result.pairs.empty:  # else agreement itself leads
        console.print()
        console.print(table1_terminal(result))
    _print_verdict(console, verdict(result), folder)


def print_comparison(
    console: Console, comparison: Comparison, folder: Path, *, verbose: bool
) -> None:
    found = conclusion(comparison)
    if verbose:
        console.print(pooled_terminal(comparison))
        _print_verdict(console, found, folder)
        return
    details = [
        text
        for section in found.sections
        for text in (
            terminal_text(section.title, "bold"),
            *(terminal_text(f"- {line}") for line in section.lines),
        )
    ]
    print_within_screen(console, [terminal_text(found.headline, "bold")], details, "", folder)


def _print_verdict(console: Console, found: Verdict, folder: Path) -> None:
    console.print()
    console.print(terminal_text(found.headline, "bold"))
    for section in found.sections:
        console.print()
        console.print(terminal_text(section.title, "bold"))
        bullets = Table.grid(padding=(0, 1))
        bullets.add_column()
        bullets.add_column(overflow="fold")
        for line in section.lines:
            bullets.add_row("-", terminal_text(line))
        console.print(bullets)
    console.print()
    console.print(terminal_text(f"The report is {folder / 'report.html'}"), soft_wrap=True)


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
