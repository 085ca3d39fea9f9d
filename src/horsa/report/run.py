"""The report of one corpus's study."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup
from rich.console import RenderableType

from horsa.data.items import ITEM
from horsa.report import html
from horsa.report.charts import gains_by_layer
from horsa.report.explorer import page_data, to_script
from horsa.report.grid import comparison_name
from horsa.report.methods import methods_paragraph, references
from horsa.report.mixed_models import mixed_model_files
from horsa.report.pictures import Picture
from horsa.report.table1 import Layout, lay_out, table1, table1_latex, table1_terminal
from horsa.report.views import File, Report
from horsa.result.conclusion.run import conclude_run
from horsa.result.conclusion.wording import level
from horsa.result.disagreements import agreement_tables
from horsa.result.run import RunRecord
from horsa.result.targets import threshold, unit_of

SCRIPTS = (
    "vendor/chart.umd.min.js",
    "vendor/chartjs-chart-matrix.min.js",
    "basics.js",
    "charts.js",
    "estimates.js",
    "saving.js",
    "address.js",
    "search.js",
    "residuals.js",
    "passage.js",
    "explorer.js",
    "page.js",
)
_DISAGREEMENTS_IN_CSV, _DISAGREEMENTS_IN_JSON = 100, 10
_DERIVED = {
    "profile": "Mean agreement over depth",
    "disagreements": "The items on which the layers disagree most, for their length",
}


class RunReport(Report):
    def __init__(self, result: RunRecord) -> None:
        super().__init__(result, result.provenance.corpus.name, conclude_run(result))
        self.result = result

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.result, self.conclusion)

    def terminal_table(self) -> RenderableType | None:
        if not self.result.provenance.analysis.targets and not self.result.pairs.empty:
            return None  # agreement itself leads
        return table1_terminal(self.layout)

    def html_table(self) -> Markup:
        return html.part("table1", self.layout)

    def json_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "findings": self.result.findings,
            **agreement_tables(self.result, _DISAGREEMENTS_IN_JSON),
            "table1": table1(self.result),
        }

    def draw(self, folder: Path) -> None:
        from horsa.report.figures import write_figures  # Matplotlib is slow to import

        write_figures(self.result, folder)
        super().draw(folder)

    def pictures(self) -> list[Picture]:
        return gains_by_layer(self.result)

    def methods(self) -> str:
        return methods_paragraph(self.result)

    def references(self) -> list[str]:
        return references(self.result)

    def facts(self) -> dict[str, dict[str, str]]:
        about = self.result.provenance
        groups = {
            "Corpus": about.corpus.model_dump(include={"columns", "files"}),
            **{
                f"Feature {k}": v.model_dump(exclude_defaults=True)
                for k, v in about.features.items()
            },
        }
        own = {title: facts for title, values in groups.items() if (facts := html.facts(values))}
        return own | super().facts()

    def files(self) -> Iterator[File]:
        result = self.result
        yield File("table1.tex", "Table 1, for LaTeX", table1_latex(self.layout))
        yield File("table1.csv", "The rows of correlations.csv in Table 1", table1(result))
        # A single-layer model may itself be labelled "layer".
        rsm = result.rsm.reset_index(names="layer", allow_duplicates=True)
        yield File("rsm.csv", result.declared()["rsm"].about, rsm)
        for name, table in agreement_tables(result, _DISAGREEMENTS_IN_CSV).items():
            yield File(f"{name}.csv", _DERIVED[name], table)
        if result.unit == ITEM:
            yield File("items.csv", "Each item, with its columns", result.items)
        yield from mixed_model_files(result)

    def page(self, figures: Path | None = None) -> str:
        result, data = self.result, page_data(self.result)
        anova_note = (
            "Type II sums of squares of the pairs' raw ρ; n_omitted counts the pairs in no group. "
            "Pairs share layers, so they are not independent, and these p-values are descriptive "
            "(anova.csv)."
        )
        return self.framed(
            "run.html",
            figures,
            SCRIPTS,
            result=result,
            data=data,
            data_script=Markup(to_script(data)),
            models=_model_names(result),
            agreement=_agreement_definition(result),
            threshold=f"{threshold(result):.3g}",
            level=level(threshold(result)),
            anova=html.text_table("ANOVA by group and adjacency", anova_note, result.anova),
            corpus_facts=corpus_facts(result),
            columns=_column_summary(result),
        )


def _model_names(result: RunRecord) -> list[str]:
    """Say what each label stands for, and how its layers are named."""
    lines = []
    for label, model in result.provenance.models.items():
        names = list(result.layers.loc[result.layers["model"] == label, "name"])
        layers = f" ({len(names)} layers, {names[0]} to {names[-1]})" if len(names) > 1 else ""
        source = model.spec or "supplied as arrays"
        lines.append((label if source == label else f"{label} is {source}") + layers)
    return lines


def _agreement_definition(result: RunRecord) -> str:
    """Continue the word "Agreement"."""
    unit, sample = result.unit, result.provenance.geometry.sample
    others = f"a sample of {sample:,} {unit}s" if sample else f"all other {unit}s"
    return (
        f"says how alike two layers treat one {unit}. It compares the {unit}'s distances to "
        f"{others} in one layer with those in the other, by {comparison_name(result)}. "
        "Low agreement is what “layer disagreement” means."
    )


def corpus_facts(result: RunRecord) -> dict[str, str]:
    corpus, excluded = result.provenance.corpus, result.provenance.excluded
    facts: dict[str, Any] = corpus.model_dump(include={"format", "language", "licence"})
    if result.unit != ITEM:
        facts |= {"sentences": len(result.sentences), "words": result.sentences["n_words"].sum()}
    for column, table in (("document", result.sentences), ("reader", result.readings)):
        if column in table and not table.empty:
            facts[f"{column}s"] = table[column].nunique()
    if result.unit == "word":
        analysis = result.provenance.analysis
        facts |= {"passages": result.words["passage"].nunique(), "words analysed": analysis.n_items}
        facts |= {f"words {reason}": count for reason, count in analysis.left_out.items()}
    facts |= corpus.counts
    facts |= {f"excluded {kind}": len(names) or None for kind, names in excluded}
    return html.facts(facts)


def _column_summary(result: RunRecord) -> html.TextTable:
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
    return html.text_table(f"Per-{result.unit} values", "", summary.reset_index(names="column"))
