"""What a table of `findings` says, worded alike for a run and for a comparison.

A link is claimed only if its status is `holds`. Nothing is tested here.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, Self

import pandas as pd

from horsa.data.variables import Variable
from horsa.inference.findings import HOLDS, INCONCLUSIVE, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.result.conclusion.statements import (
    ANSWER,
    FINDINGS,
    READING,
    UNCLAIMED,
    Conclusion,
    SmallTable,
    Statement,
    say,
)
from horsa.result.conclusion.wording import (
    UNDEFINED,
    at_lag,
    interval,
    listed,
    p_digits,
    rounded_up,
    shortened,
    signed,
)

#: The statuses of a link that passes its test.
PASSING = (HOLDS, PROVISIONAL)
#: More would not fit a page. findings.csv has them all.
MOST_FINDINGS = 8
_MOST_ROWS, _MOST_NAMES, _LONGEST_NAME = 4, 3, 40
# A bound that allows a large effect rules out nothing worth saying.
_USELESS_BOUND = 0.5
_STATUSES = {HOLDS: "holds", RULED_OUT: "is ruled out", INCONCLUSIVE: "is inconclusive"}


@dataclass(frozen=True)
class Link:
    """The strongest of some predictors that pass the test or, if none does, of them all."""

    predictor: str
    lag: int
    rho: float
    p: float
    low: float
    high: float
    #: Whether it passes the corrected test at the level asked for.
    significant: bool
    #: Whether another predictor passes with the opposite sign.
    mixed: bool

    @classmethod
    def of_finding(cls, row: pd.Series, *, mixed: bool) -> Self:
        return cls(
            predictor=row["predictor"],
            lag=row["lag"],
            rho=row["partial_rho"],
            p=row["p"],
            low=row["ci_low"],
            high=row["ci_high"],
            significant=row["status"] in PASSING,
            mixed=mixed,
        )

    @property
    def name(self) -> str:
        return at_lag(self.predictor, self.lag)

    @property
    def numbers(self) -> dict[str, Any]:
        return {"rho": self.rho, "ci_low": self.low, "ci_high": self.high, "p": self.p}

    def __str__(self) -> str:
        details = [self.name]
        if pd.notna(self.low):
            details.append(interval(self.low, self.high))
        if pd.notna(self.p):
            details.append(f"p = {p_digits(self.p)}")
        return f"{signed(self.rho)} ({'; '.join(details)})"


def strongest(rows: pd.DataFrame, prefix: str = "", alpha: float = 0.0) -> Link | None:
    """Pick from rows like those of `correlations`; `prefix` is "" or "partial_"."""
    rho, p, low, high = (rows[prefix + name] for name in ("rho", "p_maxstat", "ci_low", "ci_high"))
    if rho.isna().all():
        return None
    passing = rho[p < alpha]
    best = (passing if len(passing) else rho).abs().idxmax()
    return Link(
        predictor=rows["predictor"][best],
        lag=rows["lag"][best],
        rho=rho[best],
        p=p[best],
        low=low[best],
        high=high[best],
        significant=len(passing) > 0,
        mixed=bool((passing * rho[best] < 0).any()),
    )


def short_name(variable: Variable) -> str:
    return shortened("summed " * (variable.form == "sum") + variable.label, _LONGEST_NAME)


def models_in_brief(specs: Mapping[str, str | None]) -> str:
    """Say what each label stands for, if there are few."""
    if len(specs) > _MOST_NAMES:
        return f"{len(specs):,} models"
    return ", ".join(
        f"{label} is {shortened(PurePath(spec).name, _LONGEST_NAME)}"
        if spec and spec != label
        else label
        for label, spec in specs.items()
    )


@dataclass(frozen=True, eq=False)
class Finding:
    """One target's rows of `findings`, a row for each model."""

    target: str
    variable: Variable
    controlled: bool
    rows: pd.DataFrame

    @cached_property
    def best(self) -> pd.Series:
        """The row of the strongest model, among those with the best status."""
        status = self.rows["status"]
        choices = status == HOLDS, status == PROVISIONAL, status != UNTESTED, status.notna()
        among = self.rows[next(chosen for chosen in choices if chosen.any())]
        return among.loc[among["partial_rho"].abs().fillna(-1).idxmax()]

    @cached_property
    def link(self) -> Link:
        alike = self.rows[self.rows["status"] == self.status]
        opposed = alike["signs_differ"] | (alike["partial_rho"] * self.best["partial_rho"] < 0)
        return Link.of_finding(self.best, mixed=self.passes and bool(opposed.any()))

    @property
    def name(self) -> str:
        return short_name(self.variable)

    @property
    def status(self) -> str:
        return str(self.best["status"])

    @property
    def passes(self) -> bool:
        return self.status in PASSING

    @property
    def tested(self) -> bool:
        return self.status != UNTESTED

    @property
    def negligible(self) -> bool:
        return bool((self.rows["status"] == RULED_OUT).all())

    @property
    def standing(self) -> tuple[bool, ...]:
        """The finding with the highest standing leads the conclusion."""
        return self.status == HOLDS, self.passes, self.tested

    @property
    def rho_name(self) -> str:
        return "partial ρ" if self.controlled else "ρ"

    def direction(self, link: Link) -> str:
        """Say what a link's sign means. Only for reading times does the hypothesis predict one."""
        if link.mixed:
            return "with signs that differ between pairs"
        if not self.variable.duration:
            return f"lower agreement with {'higher' if link.rho < 0 else 'lower'} {self.name}"
        return "in the predicted direction" if link.rho < 0 else "against the predicted direction"


def conclude(
    found: list[Finding],
    lead: Finding,
    statements: Iterable[Statement],
    *,
    caveats: Mapping[str, str],
    test_headings: tuple[str, str],
    opening: str = "",
) -> Conclusion:
    """Put the answer and the small table before an analysis's other statements.

    `caveats` has a clause for each reservation. `opening` holds words that go before the answer.
    """
    status, direction = lead.status, _direction(found, lead)
    if status == UNTESTED:
        text = f"no finding is claimed: {lead.best['reason']}"
    elif status == PROVISIONAL:
        text = (
            f"no finding is claimed: a link with {lead.name} ({_size(lead)}) is provisional, "
            f"since {lead.best['reason']}"
        )
    elif status == HOLDS:
        text = _claim(lead, direction)
    else:
        status = RULED_OUT if all(one.negligible for one in found) else INCONCLUSIVE
        text = _absence(found, lead, status)
    text = opening + text
    if caveats:
        text += f"; {'also' if status == PROVISIONAL else 'however'}, "
        text += " and ".join(caveats.values())
    answer = say(ANSWER, f"{text[0].upper()}{text[1:]}.", first_screen=True, **lead.link.numbers)
    headings = "measure", "strongest pair", lead.rho_name, *test_headings
    return Conclusion(
        statements=(answer, *statements),
        status=status,
        target=lead.target,
        direction=direction,
        caveats=tuple(caveats),
        table=SmallTable(headings, tuple(map(_row, in_table(found, lead)))),
    )


def _direction(found: list[Finding], lead: Finding) -> str | None:
    """Only reading times can contradict one another."""
    if not lead.passes:
        return None
    times = [one for one in found if one.variable.duration and one.passes]
    alike = times if lead.variable.duration else [lead]
    if any(one.link.mixed or one.link.rho * lead.link.rho < 0 for one in alike):
        return "mixed"
    return "negative" if lead.link.rho < 0 else "positive"


def _size(lead: Finding) -> str:
    size = f"{lead.rho_name} {signed(lead.link.rho)} for {lead.link.name}"
    return size if lead.controlled else f"{size}, without controls"


def _beyond(lead: Finding) -> str:
    return " beyond the controls" if lead.controlled else ""


def _claim(lead: Finding, direction: str | None) -> str:
    beyond, more = _beyond(lead), direction == "negative"
    if direction == "mixed":
        return (
            f"layer agreement is linked to {lead.name}{beyond} ({_size(lead)}), but the sign "
            f"differs between {'pairs' if lead.link.mixed else 'measures'}"
        )
    if not lead.variable.duration:
        how = "higher" if more else "lower"
        return f"layer disagreement goes with {how} {lead.name}{beyond} ({_size(lead)})"
    how = "longer reading" if more else "shorter reading"
    view = "as the hypothesis predicts" if more else "against the hypothesis"
    return f"layer disagreement goes with {how}{beyond}, {view} ({lead.name}: {_size(lead)})"


def _absence(found: list[Finding], lead: Finding, status: str) -> str:
    name, tested = lead.name, [one for one in found if one.tested]
    if tested == found and all(one.variable.duration for one in found):
        name = "reading time"
    elif len(tested) > 1:
        name = "any target" if tested == found else "the targets that could be tested"
    if status == RULED_OUT:
        return f"any link between layer disagreement and {name}{_beyond(lead)} is negligible"
    return f"no evidence that layer disagreement predicts {name}{_beyond(lead)}"


def in_table(found: list[Finding], lead: Finding) -> list[Finding]:
    """Choose the findings of the small table. Those that pass are kept first."""
    kept = sorted(found, key=lambda one: (one is not lead, not one.passes))[:_MOST_ROWS]
    return [one for one in found if one in kept]


def _row(finding: Finding) -> tuple[str, ...]:
    link = finding.link
    pair = UNDEFINED if pd.isna(link.rho) else link.name
    test = "untested", UNDEFINED
    if finding.tested:
        test = interval(link.low, link.high), p_digits(link.p)
    return finding.name, pair, signed(link.rho), *test


def provisional_links(found: list[Finding], lead: Finding) -> Iterator[Statement]:
    """Name the provisional links but the lead's, which is in the answer."""
    links: dict[str, list[str]] = {}
    for one in found:
        for place, row in one.rows[one.rows["status"] == PROVISIONAL].iterrows():
            if not (one is lead and place == lead.best.name):
                name = f"{at_lag(row['predictor'], row['lag'])} with {one.name}"
                links.setdefault(row["reason"], []).append(name)
    for reason, names in links.items():
        which = listed(names, _MOST_NAMES)
        start = f"The link of {which} is" if len(names) == 1 else f"The links of {which} are"
        yield say(UNCLAIMED, f"{start} provisional, since {reason}.", first_screen=True)


def untested(rows: pd.DataFrame, variables: Mapping[str, Variable]) -> Iterator[Statement]:
    """Say why some rows of `findings` have no test."""
    for reason, own in rows[rows["status"] == UNTESTED].groupby("reason", sort=False):
        names = [
            f"{short_name(variables[str(target)])} with {' or '.join(models)}"
            for target, models in own.groupby("target", sort=False)["model"]
        ]
        text = f"There is no test for {listed(names, _MOST_NAMES)}: {reason}."
        yield say(FINDINGS, text, first_screen=True)


def bounds(found: list[Finding], lead: Finding) -> Iterator[Statement]:
    """Say what is ruled out for every tested target and model, with and without readers' noise."""
    rows = pd.concat(one.rows for one in found)
    tested = rows[rows["status"] != UNTESTED]
    bound, corrected = (tested[name].max(skipna=False) for name in ("bound", "corrected_bound"))
    if pd.isna(bound) or (lead.passes and bound >= _USELESS_BOUND):
        return
    if bound >= _USELESS_BOUND:
        text = f"This sample is too small to rule out even a strong effect ({rounded_up(bound)})."
    else:
        noise = "in the observed values"
        if corrected >= 1:
            noise += " (which may be mostly noise)"
        elif pd.notna(corrected):
            noise = f"({rounded_up(corrected)} allowing for the readers' noise)"
        which = ", as far as there is a test" * (len(tested) < len(rows))
        text = f"Effects stronger than {rounded_up(bound)} {noise} are ruled out{which}."
    yield say(FINDINGS, text, first_screen=True, bound=bound, corrected_bound=corrected)


def other_findings(found: list[Finding], lead: Finding) -> Iterator[Statement]:
    """Give what the small table does not: other links' directions, and other models and targets."""
    shown = in_table(found, lead)
    if rest := len(found) - len(shown):
        text = f"findings.csv has {rest:,} more target{'s' * (rest > 1)}."
        yield say(FINDINGS, text, first_screen=True, targets=rest)
    for one in shown:
        if one is not lead and one.status == HOLDS:
            yield say(FINDINGS, f"The link with {one.name} holds too, {one.direction(one.link)}.")
        elif one.negligible and not all(other.negligible for other in found):
            yield say(FINDINGS, f"Any link with {one.name} is negligible.")
    others = [
        (one, row)
        for one in found
        for place, row in one.rows[one.rows["status"] != UNTESTED].iterrows()
        if not (one in shown and place == one.best.name)
    ]
    others.sort(key=lambda other: other[1]["status"] not in PASSING)
    for one, row in others[:MOST_FINDINGS]:
        link = Link.of_finding(row, mixed=bool(row["signs_differ"]))
        outcome = _STATUSES.get(row["status"], "is provisional")
        outcome += f", {one.direction(link)}" * (row["status"] == HOLDS)
        text = f"For {one.name} with {row['model']}, a link {outcome}: {link}."
        yield say(FINDINGS, text, **link.numbers)
    if rest := len(others[MOST_FINDINGS:]):
        yield say(FINDINGS, f"The other {rest:,} findings are in findings.csv.", findings=rest)


def hypothesis(found: list[Finding]) -> Iterator[Statement]:
    if any(one.variable.duration for one in found):
        yield say(READING, "The hypothesis predicts negative ρ: lower agreement, longer reading.")
