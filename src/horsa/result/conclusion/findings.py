"""What a table of `findings` says, worded alike for a run and for a comparison.

A link is claimed only if its status is `holds`. Nothing is tested here.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, Self

import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL, Variable
from horsa.inference.findings import HOLDS, INCONCLUSIVE, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.inference.options import AGREEMENT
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
    per_thousand,
    rounded_up,
    shortened,
    signed,
    signed_size,
)

#: The statuses of a link that passes its test.
PASSING = (HOLDS, PROVISIONAL)
#: More would not fit a page. findings.csv has them all.
MOST_FINDINGS = 8
_MOST_ROWS, _MOST_FAMILY_ROWS, _MOST_NAMES, _LONGEST_NAME = 4, 8, 3, 40
# A bound that allows a large effect rules out nothing worth saying.
_USELESS_BOUND = 0.5
_SUBJECTS = {
    AGREEMENT: "layer disagreement",
    "lens": "lens surprisal",
    "divergence": "layer divergence",
    "attention": "attention entropy",
}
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


def subject_of(family: str) -> str:
    return _SUBJECTS.get(family, shortened(family, _LONGEST_NAME))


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
    """One target's and family's rows of `findings`, a row for each model."""

    target: str
    family: str
    variable: Variable
    controlled: bool
    #: They may have `delta_ll`, `per_sd` and `i2` too, for the small table.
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

    def more_or_less(self, more: bool) -> str:
        if self.variable.duration:
            return "longer reading" if more else "shorter reading"
        return f"{'higher' if more else 'lower'} {self.name}"

    def direction(self, link: Link) -> str:
        """Say what a link's sign means. Only for reading times does the hypothesis predict one."""
        if link.mixed:
            return "with signs that differ between predictors"
        if self.family != AGREEMENT:
            return f"higher values with {self.more_or_less(link.rho > 0)}"
        if not self.variable.duration:
            return f"lower agreement with {self.more_or_less(link.rho < 0)}"
        return "in the predicted direction" if link.rho < 0 else "against the predicted direction"


def conclude(
    found: list[Finding],
    lead: Finding,
    statements: Iterable[Statement],
    *,
    caveats: Mapping[str, str],
    test_headings: tuple[str, str],
    surprisal: Mapping[str, pd.Series],
    opening: str = "",
) -> Conclusion:
    """Put the answer and the small table before an analysis's other statements.

    `caveats` has a clause for each reservation. `opening` holds words that go before the answer.
    `surprisal` has, by target, a row like those of the findings.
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
    return Conclusion(
        statements=(answer, *statements),
        status=status,
        target=lead.target,
        direction=direction,
        caveats=tuple(caveats),
        table=_small_table(found, lead, test_headings, surprisal),
    )


def _direction(found: list[Finding], lead: Finding) -> str | None:
    """Only reading times can contradict one another."""
    if not lead.passes:
        return None
    times = [
        one for one in found if one.variable.duration and one.passes and one.family == lead.family
    ]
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
    beyond, subject = _beyond(lead), subject_of(lead.family)
    if direction == "mixed":
        return (
            f"{subject} is linked to {lead.name}{beyond} ({_size(lead)}), but the sign differs "
            f"between {'predictors' if lead.link.mixed else 'measures'}"
        )
    is_agreement, view = lead.family == AGREEMENT, ""
    more = (direction == "negative") == is_agreement
    if is_agreement and lead.variable.duration:
        view = ", as the hypothesis predicts" if more else ", against the hypothesis"
    size = f"{lead.name}: " * lead.variable.duration + _size(lead)
    start = subject if is_agreement else f"higher {subject}"
    return f"{start} goes with {lead.more_or_less(more)}{beyond}{view} ({size})"


def _absence(found: list[Finding], lead: Finding, status: str) -> str:
    name, tested = lead.name, [one for one in found if one.tested]
    subject = listed(dict.fromkeys(subject_of(one.family) for one in tested), joint="or")
    if tested == found and all(one.variable.duration for one in found):
        name = "reading time"
    elif len({one.target for one in tested}) > 1:
        name = "any target" if tested == found else "the targets that could be tested"
    if status == RULED_OUT:
        return f"any link between {subject} and {name}{_beyond(lead)} is negligible"
    return f"no evidence that {subject} predicts {name}{_beyond(lead)}"


def are_families(found: list[Finding]) -> bool:
    """Tell whether anything but agreement was tested."""
    return any(one.family != AGREEMENT for one in found)


def in_table(found: list[Finding], lead: Finding) -> list[Finding]:
    """Choose the findings of the small table, by whole targets. Those that pass are kept first."""
    by_interest = sorted(found, key=lambda one: (one is not lead, not one.passes))
    families = len({one.family for one in found})
    count = max(_MOST_FAMILY_ROWS // (families + 1), 1) if are_families(found) else _MOST_ROWS
    kept = list(dict.fromkeys(one.target for one in by_interest))[:count]
    return [one for one in found if one.target in kept]


def _small_table(
    found: list[Finding],
    lead: Finding,
    test_headings: tuple[str, str],
    surprisal: Mapping[str, pd.Series],
) -> SmallTable:
    shown, rows = in_table(found, lead), []
    if not are_families(found):
        rows = [(one.name, *_cells(one.best)) for one in shown]
        headings = ("measure", "strongest pair", lead.rho_name, *test_headings)
        return SmallTable((*headings, *["I²"] * ("i2" in lead.rows)), tuple(rows))
    measures = {one.target: one.name for one in shown}
    for target, name in measures.items():
        own = {one.family: one.best for one in shown if one.target == target}
        if target in surprisal:
            own.setdefault(POSITIVE_CONTROL, surprisal[target])
        for place, (family, row) in enumerate(own.items()):
            predictor, *cells = _cells(row)
            sizes = per_thousand(row["delta_ll"]), signed_size(row["per_sd"])
            measure = ["" if place else name] * (len(measures) > 1)
            rows.append((*measure, family if predictor == UNDEFINED else predictor, *cells, *sizes))
    names = ("measure", "strongest predictor") if len(measures) > 1 else (lead.name,)
    tests = (test_headings[0].split(",")[0], "p", *["I²"] * ("i2" in lead.rows))
    return SmallTable((*names, lead.rho_name, *tests, "ΔLL", "per SD"), tuple(rows), len(names))


def _cells(row: pd.Series) -> list[str]:
    rho, test = row["partial_rho"], ["untested", UNDEFINED]
    if pd.notna(row["p"]):
        test = [interval(row["ci_low"], row["ci_high"]), p_digits(row["p"])]
    if "i2" in row:
        test.append(UNDEFINED if pd.isna(row["i2"]) else f"{row['i2']:.0%}")
    return [UNDEFINED if pd.isna(rho) else at_lag(row["predictor"], row["lag"]), signed(rho), *test]


def table_key(found: list[Finding], unit: str) -> Iterator[Statement]:
    if are_families(found):
        text = (
            f"ΔLL is held-out nats per 1,000 {unit}s, beyond the controls. Per SD is the change in "
            "the measure for one SD of the predictor."
        )
        yield say(READING, text, first_screen=True)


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
            f"{short_name(variables[str(target)])} with "
            f"{' or '.join(groups.apply(group_name, axis=1))}"
            for target, groups in own.groupby("target", sort=False)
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
    # Under an answer that claims a link, "ruled out" would read as its opposite.
    verb = "No link is stronger than" if lead.passes else "Effects stronger than"
    if bound >= _USELESS_BOUND:
        text = f"This sample is too small to rule out even a strong effect ({rounded_up(bound)})."
    else:
        noise = "in the observed values"
        if corrected >= 1:
            noise += " (which may be mostly noise)"
        elif pd.notna(corrected):
            noise = f"({rounded_up(corrected)} allowing for the readers' noise)"
        which = ", as far as there is a test" * (len(tested) < len(rows))
        text = f"{verb} {rounded_up(bound)} {noise}{' are ruled out' * (not lead.passes)}{which}."
    yield say(FINDINGS, text, first_screen=not lead.passes, bound=bound, corrected_bound=corrected)


def other_findings(found: list[Finding], lead: Finding) -> Iterator[Statement]:
    """Give what the small table does not: other links' directions, and other models and targets."""
    shown = in_table(found, lead)
    if rest := len({one.target for one in found if one not in shown}):
        text = f"findings.csv has {rest:,} more target{'s' * (rest > 1)}."
        yield say(FINDINGS, text, first_screen=True, targets=rest)
    for one in shown:
        if one is not lead and one.status == HOLDS:
            text = f"The link {_of(one, found)} holds too, {one.direction(one.link)}."
            is_against = one.family == AGREEMENT and one.variable.duration and one.link.rho > 0
            yield say(FINDINGS, text, first_screen=is_against or are_families(found))
        elif one.negligible and not all(other.negligible for other in found):
            yield say(FINDINGS, f"Any link {_of(one, found)} is negligible.")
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
        text = f"For {one.name} with {group_name(row)}, a link {outcome}: {link}."
        yield say(FINDINGS, text, **link.numbers)
    if rest := len(others[MOST_FINDINGS:]):
        yield say(FINDINGS, f"The other {rest:,} findings are in findings.csv.", findings=rest)


def _of(one: Finding, found: list[Finding]) -> str:
    return f"of {subject_of(one.family)} " * are_families(found) + f"with {one.name}"


def group_name(row: pd.Series) -> str:
    """Name the `family` and `model` of a row: "G" for agreement, "G's lens" or "cloze"."""
    family, model = row["family"], row["model"]
    return model if family in (AGREEMENT, model) else f"{model}'s {family}"


def hypothesis(found: list[Finding]) -> Iterator[Statement]:
    if any(one.variable.duration and one.family == AGREEMENT for one in found):
        yield say(READING, "The hypothesis predicts negative ρ: lower agreement, longer reading.")
