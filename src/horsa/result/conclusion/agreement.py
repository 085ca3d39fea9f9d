"""The conclusion of a study without reading times: how far layers agree, and where they do not."""

from collections.abc import Iterator

import pandas as pd

from horsa.result.conclusion.statements import ANSWER, Statement, say
from horsa.result.conclusion.wording import decimal, shortened
from horsa.result.disagreements import compared_models, disagreements, pairs_between, profile
from horsa.result.run import RunRecord
from horsa.result.targets import judged_pairs, length_of

_MOST_GROUPS, _ITEMS, _LONGEST_TEXT = 3, 5, 160
# A smaller fall would not show in the printed numbers.
_NOTABLE_FALL = 0.01


def answer(result: RunRecord) -> Statement:
    """Put agreement itself before the reason why the hypothesis is not tested."""
    if result.pairs.empty:
        text = "There is no pair of layers, so there is no agreement to test."
        return say(ANSWER, text, first_screen=True)
    why = (
        "there is no target" if result.provenance.measures else "the corpus has no reading measure"
    )
    if not judged_pairs(result):
        why = "every pair includes the reading times themselves"
    text = f"{why}, so the hypothesis is not tested."
    rows = profile(result).dropna(subset="mean")
    text = f"{_summary(result, rows)}; {text}" if len(rows) else text.capitalize()
    means = rows["mean"]
    return say(ANSWER, text, first_screen=True, lowest=means.min(), highest=means.max())


def _summary(result: RunRecord, rows: pd.DataFrame) -> str:
    low, high = (rows.loc[place] for place in (rows["mean"].idxmin(), rows["mean"].idxmax()))
    measure = f"mean {result.provenance.geometry.comparison}"
    if len(rows) == 1:
        return f"The agreement of {low['pair']} is {decimal(low['mean'])} ({measure})"
    start = f"Agreement between {_kind(result, rows)} layers ({measure})"
    if decimal(low["mean"]) == decimal(high["mean"]):
        return f"{start} is {decimal(low['mean'])} at every depth"
    # A change to one layer of a network reaches every later one, so the fall shows where it is.
    fall = _largest_fall(rows)
    if fall and fall[0] != low["pair"]:
        start += f" falls most at {fall[0]},"
    return (
        f"{start} is lowest for {low['pair']}, at {decimal(low['mean'])}, and highest for "
        f"{high['pair']}, at {decimal(high['mean'])}"
    )


def details(result: RunRecord) -> Iterator[Statement]:
    if result.pairs.empty:
        return
    is_asked = not result.provenance.analysis.targets
    rows, groups = profile(result), list(compared_models(result).values())
    topic = f"Agreement of {_kind(result, rows)} layers, in order of depth"
    if (count := rows["model"].nunique()) > _MOST_GROUPS:
        topic += f" (the first {_MOST_GROUPS} of {count}; profile.csv has them all)"
    for _, own in list(rows.groupby("model", sort=False))[:_MOST_GROUPS]:
        means = dict(zip(own["pair"], own["mean"], strict=True))
        text = ", ".join(f"{pair} {decimal(mean)}" for pair, mean in means.items()) + "."
        if fall := _largest_fall(own):
            text += f" It falls most at {fall[0]}, by {fall[1]:.2f}."
        yield say(topic, text, first_screen=is_asked, **means)
    for a, b in groups[:_MOST_GROUPS]:
        yield from _lowest(result, a, b, first_screen=is_asked)
    if len(groups) > _MOST_GROUPS:
        text = f"disagreements.csv has the other {len(groups) - _MOST_GROUPS} of {len(groups)}."
        yield say("The other models", text, first_screen=is_asked)


def _kind(result: RunRecord, rows: pd.DataFrame) -> str:
    return "adjacent" if rows["model"].isin(result.layers["model"]).all() else "matched"


def _largest_fall(rows: pd.DataFrame) -> tuple[str, float] | None:
    falls = -rows.groupby("model")["mean"].diff()
    return (rows["pair"][falls.idxmax()], falls.max()) if falls.max() >= _NOTABLE_FALL else None


def _lowest(result: RunRecord, a: str, b: str, *, first_screen: bool) -> Iterator[Statement]:
    who = f"{a}'s layers" if a == b else f"{a} and {b}"
    topic = f"Where {who} disagree most"
    topic += f", for {result.unit}s of their length" * bool(length_of(result))
    rows = disagreements(result, pairs_between(result, a, b), n=_ITEMS, adjust=True)
    for row in rows[rows["z"] < 0].itertuples(index=False):
        if decimal(row.agreement) == decimal(row.expected):
            continue
        text = f"{result.unit} {row[0]}: {decimal(row.agreement)}, expected {decimal(row.expected)}"
        if length_of(result):
            text = f"“{shortened(row.text, _LONGEST_TEXT)}” ({text})"
        if result.unit == "word":
            text = f"“{row.word}” in {text}"
        numbers = {"agreement": row.agreement, "expected": row.expected}
        yield say(topic, text, first_screen=first_screen, **numbers)
