"""The verdict of a study without reading times: how far layers agree, and where they do not."""

from collections.abc import Iterator

import pandas as pd

from horsa.report.notation import UNDEFINED
from horsa.report.tables.agreement import compared_models
from horsa.report.text import shortened
from horsa.result.disagreements import disagreements, pairs_between, profile
from horsa.result.run import RunRecord

_MOST_GROUPS, _ITEMS, _LONGEST_TEXT = 3, 5, 160
# A smaller fall would not show in the printed numbers.
_NOTABLE_FALL = 0.01


def headline(result: RunRecord, untested: str) -> str:
    """Put agreement itself before the sentence that says why the hypothesis is `untested`."""
    summary = _summary(result)
    return f"{summary}; {untested[0].lower()}{untested[1:]}" if summary else untested


def _summary(result: RunRecord) -> str:
    rows = profile(result).dropna(subset="mean") if len(result.pairs) else pd.DataFrame()
    if rows.empty:
        return ""
    low, high = (rows.loc[place] for place in (rows["mean"].idxmin(), rows["mean"].idxmax()))
    measure = f"mean {result.provenance.geometry.comparison}"
    if len(rows) == 1:
        return f"The agreement of {low['pair']} is {_number(low['mean'])} ({measure})"
    start = f"Agreement between {_kind(result, rows)} layers ({measure})"
    if _number(low["mean"]) == _number(high["mean"]):
        return f"{start} is {_number(low['mean'])} at every depth"
    # A change to one layer of a network reaches every later one, so the fall shows where it is.
    fall = _largest_fall(rows)
    if fall and fall[0] != low["pair"]:
        start += f" falls most at {fall[0]},"
    return (
        f"{start} is lowest for {low['pair']}, at {_number(low['mean'])}, and highest for "
        f"{high['pair']}, at {_number(high['mean'])}"
    )


def sections(result: RunRecord) -> dict[str, list[str]]:
    if result.pairs.empty:
        return {}
    rows, groups = profile(result), list(compared_models(result).items())
    found = {f"Agreement of {_kind(result, rows)} layers, in order of depth": list(_profile(rows))}
    for _, (a, b) in groups[:_MOST_GROUPS]:
        who = f"{a}'s layers" if a == b else f"{a} and {b}"
        title = f"Where {who} disagree most, for {result.unit}s of their length"
        found[title] = list(_lowest(result, a, b))
    if len(groups) > _MOST_GROUPS:
        found["The other models"] = ["They are in profile.csv and disagreements.csv."]
    return found


def _kind(result: RunRecord, rows: pd.DataFrame) -> str:
    return "adjacent" if rows["model"].isin(result.layers["model"]).all() else "matched"


def _number(value: float) -> str:
    return UNDEFINED if pd.isna(value) else f"{value:z.2f}".replace("-", "−")


def _largest_fall(rows: pd.DataFrame) -> tuple[str, float] | None:
    falls = -rows.groupby("model")["mean"].diff()
    return (rows["pair"][falls.idxmax()], falls.max()) if falls.max() >= _NOTABLE_FALL else None


def _profile(rows: pd.DataFrame) -> Iterator[str]:
    for _, own in list(rows.groupby("model", sort=False))[:_MOST_GROUPS]:
        line = ", ".join(f"{row.pair} {_number(row.mean)}" for row in own.itertuples()) + "."
        if fall := _largest_fall(own):
            line += f" It falls most at {fall[0]}, by {fall[1]:.2f}."
        yield line


def _lowest(result: RunRecord, a: str, b: str) -> Iterator[str]:
    rows = disagreements(result, pairs_between(result, a, b), n=_ITEMS, adjust=True)
    for row in rows[rows["z"] < 0].itertuples(index=False):
        if _number(row.agreement) == _number(row.expected):
            continue
        text = f"“{shortened(row.text, _LONGEST_TEXT)}”"
        if result.unit == "word":
            text = f"“{row.word}” in {text}"
        numbers = f"{_number(row.agreement)}, expected {_number(row.expected)}"
        yield f"{text} ({result.unit} {row[0]}: {numbers})"
