"""report.html: one file that holds its data, styles and scripts, and so works offline."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from horsa.report.methods import methods_paragraph, references
from horsa.report.page import tables as page_tables
from horsa.report.page.data import page_data, to_script
from horsa.report.page.opening import agreement_definition, model_names
from horsa.report.tables.layout import lay_out
from horsa.report.text import printable
from horsa.report.threshold import threshold
from horsa.report.verdict.compose import verdict
from horsa.report.verdict.summary import summary
from horsa.report.verdict.wording import level
from horsa.result.run import RunRecord

_SCRIPTS = (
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


def page_html(result: RunRecord) -> str:
    data = page_data(result)
    scripts = [_asset(name) for name in _SCRIPTS]
    return render(
        "page.html",
        result,
        data=data,
        models=model_names(result),
        agreement=agreement_definition(result),
        data_script=Markup(to_script(data)),
        style=Markup(_asset("page.css")),
        scripts=list(map(Markup, scripts)),
        script_hashes=" ".join(map(_hash_source, scripts)),
        licences=_asset("vendor/LICENSES.txt"),
        threshold=f"{threshold(result):.3g}",
        level=level(threshold(result)),
        anova=page_tables.anova_table(result),
        corpus_facts=page_tables.corpus_facts(result),
        columns=page_tables.column_summary(result),
        methods=methods_paragraph(result),
        references=references(result),
        provenance=page_tables.provenance(result),
    )


def render(template: str, result: RunRecord, **values: Any) -> str:
    """Fill a template, which escapes every value that is not `Markup`."""
    shared = {"summary": summary(result), "verdict": verdict(result), "table1": lay_out(result)}
    return _environment().get_template(template).render(result=result, **shared, **values)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("horsa.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _asset(name: str) -> str:
    return files("horsa.report").joinpath(f"assets/{name}").read_text(encoding="utf-8")


def _hash_source(script: str) -> str:
    """Name a script for the page's content security policy, which lets no other one run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
