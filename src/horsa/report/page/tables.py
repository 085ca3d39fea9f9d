"""The page's smaller tables, as text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from horsa.report.notation import readable
from horsa.report.targets import unit_of
from horsa.report.text import shortened
from horsa.result.run import RunRecord

_MOST_ROWS = 200
_LONGEST_FACT = 1500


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
    return [
        f"{value:.3f}".replace("-", "−") if aligned and abs(value) >= 0.0005 else readable(value)
        for value in column
    ]


def anova_table(result: RunRecord) -> TextTable:
    note = (
        "Type II sums of squares of the pairs' raw ρ; n_omitted counts the pairs in no group. "
        "Pairs share layers, so they are not independent, and these p-values are descriptive "
        "(anova.csv)."
    )
    return text_table("ANOVA by group and adjacency", note, result.anova)


def corpus_facts(result: RunRecord) -> dict[str, str]:
    corpus, excluded = result.provenance.corpus, result.provenance.excluded
    facts: dict[str, Any] = corpus.model_dump(include={"format", "language", "licence"})
    facts |= {"sentences": len(result.sentences), "words": int(result.sentences["n_words"].sum())}
    for column, table in (("document", result.sentences), ("reader", result.readings)):
        if column in table and not table.empty:
            facts[f"{column}s"] = table[column].nunique()
    if result.unit == "word":
        analysis = result.provenance.analysis
        facts |= {"passages": result.words["passage"].nunique(), "words analysed": analysis.n_items}
        facts |= {f"words {reason}": count for reason, count in analysis.left_out.items()}
    facts |= corpus.counts
    facts |= {f"excluded {kind}": len(names) or None for kind, names in excluded}
    return _facts(facts)


def column_summary(result: RunRecord) -> TextTable:
    numbers = result.items.select_dtypes("number").astype(float)
    summary = pd.DataFrame(
        {
            "unit": pd.Series({name: unit_of(result, name) for name in numbers}),
            "mean": numbers.mean(),
            "SD": numbers.std(),
            "min": numbers.min(),
            "median": numbers.median(),
            "max": numbers.max(),
            "missing": numbers.isna().sum(),
        }
    )
    return text_table(f"Per-{result.unit} values", "", summary.reset_index(names="column"))


def provenance(result: RunRecord) -> dict[str, dict[str, str]]:
    """Return what it takes to repeat the study, under headings."""
    about = result.provenance
    groups = {
        "Corpus": about.corpus.model_dump(include={"columns", "files"}),
        **{f"Model {k}": v.model_dump(exclude_defaults=True) for k, v in about.models.items()},
        **{f"Feature {k}": v.model_dump(exclude_defaults=True) for k, v in about.features.items()},
        "Settings": about.settings,
        "Software": about.software,
    }
    return {title: facts for title, values in groups.items() if (facts := _facts(values))}


def _facts(values: Mapping[str, Any]) -> dict[str, str]:
    texts = {key: readable(value) for key, value in values.items() if value is not None}
    # A setting can list thousands of ids; manifest.json has them all.
    return {key: shortened(text, _LONGEST_FACT) for key, text in texts.items() if text}
