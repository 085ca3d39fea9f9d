"""long.csv, and lmer.R with what it needs to know of the study."""

import re
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.inputs import Inputs, group_names, mean_name
from horsa.inference.sample import lagged
from horsa.report.html import asset
from horsa.report.views import File
from horsa.result.long import Long, long_table, picked_columns
from horsa.result.run import RunRecord

_PLACEHOLDER = "study <- list()"


def mixed_model_files(result: RunRecord) -> Iterator[File]:
    inputs = result.inputs()
    long = long_table(
        inputs, result.provenance.analysis, picked_columns(result), own=result.own_columns
    )
    table = long.table.astype(_compact_types(long, inputs))
    yield File("long.csv", "A row for each reader and analysed item, for mixed models", table)
    yield _script("lmer.R", _study(result, inputs, long))


def _compact_types(long: Long, inputs: Inputs) -> dict[str, str]:
    """Keep seven digits of the predictors, which halves the file, and write flags as numbers."""
    features = {feature.column for feature in inputs.features()}
    return {
        name: "float32"
        for name, column in long.columns.items()
        if column.role == "predictor" or (column.role == "variable" and column.source in features)
    } | dict.fromkeys(long.table.select_dtypes("bool"), "Int8")


def _study(result: RunRecord, inputs: Inputs, long: Long) -> str:
    about, columns = result.provenance, long.columns
    variables = {one.source: name for name, one in columns.items() if one.role == "variable"}
    categorical = {variables.get(name) for name in about.settings["categorical"] or ()}
    numbers = [
        name
        for name in variables.values()
        if pd.api.types.is_numeric_dtype(long.table[name]) and name not in categorical
    ]
    means: dict[str, list[str]] = {}
    for name, column in columns.items():
        if column.role == "predictor":
            means.setdefault(column.source, []).append(name)
    for name in (group.model for group in inputs.groups if group.names == [group.family]):
        means[name] = [variables[lagged(name, lag)] for lag in inputs.sample.lags]
    surprisals = [variables.get(lagged(POSITIVE_CONTROL, lag)) for lag in inputs.sample.lags]
    own_controls = means | {
        name: list(filter(None, surprisals))
        for group in inputs.groups
        if group.family == POSITIVE_CONTROL
        for name in group.names
    }
    circular = result.pairs["pair"].isin(inputs.circular_pairs())
    circular_means = map(mean_name, group_names(result.pairs)[circular].unique())

    def target(name: str) -> str:
        controls = about.analysis.controls[name]
        # As in the statistics: additive controls cannot take length out of a sum.
        per_word = name in about.analysis.divided
        fields = {
            "name": r_string(name),
            "column": r_string(variables[name]),
            "duration": str(inputs.sample.items.variables[name].unit == "ms").upper(),
            "per_word": str(per_word).upper(),
            "controls": _strings(variables[one] for one in controls if one in variables),
        }
        return _list(fields, depth=3)

    targets = (target(name) for name in about.analysis.targets if name in variables)
    predictors = (
        f"list(name = {r_string(name)}, columns = {_strings(lags)}, "
        f"replaces = {_strings(own_controls[name])})"
        for name, lags in means.items()
    )
    return _list(
        {
            "id": r_string(inputs.items.id),
            "spillover": str(about.analysis.spillover),
            "spline_df": str(about.analysis.spline_df),
            "columns": _strings(columns),
            "numbers": _strings(
                [*numbers, *(name for lags in means.values() for name in lags), "item"]
            ),
            "groups": _strings(name for name, one in columns.items() if one.role == "group"),
            "targets": _call("list", targets, depth=2),
            "means": _call("list", predictors, depth=2),
            "circular": _strings([*circular_means, *result.pairs["pair"][circular]]),
            "readouts": _strings(result.readout_columns["name"]),
            "picked": _strings(_picked(result)),
        },
        depth=1,
    )


def _picked(result: RunRecord) -> list[str]:
    """List the predictors that the report singles out, where it had any to choose from."""
    chosen = {*result.findings["predictor"], *result.control_steps["predictor"]}
    chosen |= set(result.gains["pair"][result.gains["pair"] != result.gains["model"]])
    return [name for one in result.groups for name in one.names if name in chosen and one.names[1:]]


def r_string(text: str) -> str:
    r"""Write text as an R string in ASCII, which means the same in every locale.

    >>> print(r_string('"é"'))
    "\U{22}\U{e9}\U{22}"
    """
    escaped = re.sub(r'[^ -~]|["\\]', lambda found: rf"\U{{{ord(found[0]):x}}}", text)
    return f'"{escaped}"'


def contrast_script(contrasts: Mapping[str, list[str]], variables: Iterable[str]) -> File:
    each = (f"list(name = {r_string(n)}, conditions = {_strings(c)})" for n, c in contrasts.items())
    study = _list({"contrasts": _call("list", each, depth=2), "variables": _strings(variables)}, 1)
    return _script("contrast.R", study)


def _script(template: str, study: str) -> File:
    script = asset(template).replace(_PLACEHOLDER, f"study <- {study}")
    return File("lmer.R", "A script that fits mixed models to long.csv, in R", script)


def _strings(texts: Iterable[str]) -> str:
    quoted = list(map(r_string, texts))
    lines = (", ".join(quoted[start : start + 4]) for start in range(0, len(quoted), 4))
    return "c(" + ",\n        ".join(lines) + ")"


def _list(fields: dict[str, str], depth: int) -> str:
    return _call("list", (f"{name} = {value}" for name, value in fields.items()), depth)


def _call(function: str, arguments: Iterable[str], depth: int) -> str:
    lines = ",".join(f"\n{'  ' * depth}{argument}" for argument in arguments)
    return f"{function}({lines}\n{'  ' * (depth - 1)})"
