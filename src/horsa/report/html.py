"""The templates of the pages and the notebook, and the small tables that they show as text."""

import base64
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from horsa.report.text import printable
from horsa.result.conclusion.statements import by_topic
from horsa.result.conclusion.wording import UNDEFINED, decimal, shortened

_MOST_ROWS = 200
_LONGEST_FACT = 1500


def render(template: str, **values: Any) -> str:
    """Fill a template, which escapes every value that is not `Markup`."""
    return _environment().get_template(template).render(**values)


def part(name: str, *arguments: Any) -> Markup:
    """Call a macro of parts.html."""
    return Markup(getattr(_environment().get_template("parts.html").module, name)(*arguments))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("horsa.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"asset": asset, "by_topic": by_topic, "hash_source": _hash_source}
    environment.filters["without_flags"] = _without_flags
    return environment


def _without_flags(doubt: str) -> str:
    """Leave out advice that takes a command line. The page's notices have the whole text.

    >>> _without_flags("Words are missing. Add --stimuli FILE. They were kept.")
    'Words are missing. They were kept.'
    """
    fault, *rest = re.split(r"(?<=\.) ", doubt)
    return " ".join([fault, *(one for one in rest if not re.search(r"(^| )--[a-z]", one))])


def asset(name: str) -> str:
    return files("horsa.report").joinpath(f"assets/{name}").read_text(encoding="utf-8")


def _hash_source(script: str) -> str:
    """Name a script for the page's content security policy, which lets no other one run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@dataclass(frozen=True)
class TextTable:
    title: str
    note: str
    columns: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]


def text_table(title: str, note: str, table: pd.DataFrame) -> TextTable:
    if len(table) > _MOST_ROWS:
        note += f" These are the first {_MOST_ROWS} of {len(table):,} rows."
    return TextTable(
        title,
        note.strip(),
        list(table.columns),
        [pd.api.types.is_numeric_dtype(column) for _, column in table.items()],
        list(zip(*(_texts(column) for _, column in table.head(_MOST_ROWS).items()), strict=True)),
    )


def _texts(column: pd.Series) -> list[str]:
    """Give correlations and the like three decimals, unless that would turn a p-value into 0."""
    aligned = pd.api.types.is_float_dtype(column) and column.abs().max() < 10
    return [decimal(one, 3) if aligned and abs(one) >= 0.0005 else _readable(one) for one in column]


def facts(values: Mapping[str, Any]) -> dict[str, str]:
    texts = {key: _readable(value) for key, value in values.items() if value is not None}
    # A setting can list thousands of ids; manifest.json has them all.
    return {key: shortened(text, _LONGEST_FACT) for key, text in texts.items() if text}


def _readable(value: object) -> str:
    """Write any cell of a table.

    >>> [_readable(value) for value in (1234, 1234.56, -0.12345, 2e-9, True, None, ["a", 1])]
    ['1,234', '1,235', '−0.123', '2e−09', 'yes', 'n/a', 'a; 1']
    """
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_readable(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(_readable, value))
    if pd.isna(value):
        return UNDEFINED
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return f"{value:,}"
    if isinstance(value, float):
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}").replace("-", "−")
    return str(value)
