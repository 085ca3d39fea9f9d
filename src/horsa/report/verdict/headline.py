"""The verdict's one sentence. It claims a link only if one is significant under control."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from horsa.inference.findings import HOLDS, INCONCLUSIVE, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.report.notation import signed
from horsa.report.targets import controls_of, is_duration, length_of
from horsa.report.verdict.findings import (
    Finding,
    Link,
    baseline_rows,
    judged_pairs,
    shown_by_baseline,
)
from horsa.report.verdict.wording import direction, interval, level, rounded_up, target_name
from horsa.result.run import RunRecord

# A bound that allows a large effect rules out nothing worth saying.
USELESS_BOUND = 0.5


@dataclass(frozen=True)
class Headline:
    """The sentence, and what it says as values."""

    text: str
    #: As in `findings`, but over all targets and models.
    status: str = UNTESTED
    target: str | None = None
    #: Of a link that passes: "negative", "positive" or "mixed".
    direction: str | None = None
    #: Of a link that passes: any of "length" and "baseline".
    caveats: tuple[str, ...] = ()


def headline(result: RunRecord, lead: Finding, found: list[Finding]) -> Headline:
    link = lead.partial
    if lead.untested or link is None:
        return Headline(f"No finding is claimed: {lead.untested}.", UNTESTED, lead.target)
    if not lead.passes:
        text = (
            f"{_absence(result, lead, found)} ({_best(result, lead, link)}){_bound(result, found)}."
        )
        status = RULED_OUT if all(one.ruled_out for one in found) else INCONCLUSIVE
        return Headline(text, status, lead.target)
    durations = [one for one in found if is_duration(result, one.target)]
    opposed = lead in durations and _opposed(link, (one.partial for one in durations))
    sign = "mixed" if link.mixed or opposed else "negative" if link.rho < 0 else "positive"
    caveats = dict(_caveats(result, lead, link))
    if lead.provisional:
        text = (
            f"A link between agreement and {target_name(result, lead.target)} is provisional "
            f"({_rho(result, lead, link)} for {link.name}), since {lead.provisional}"
        )
        also = f"; also, {caveats['baseline']}" if "baseline" in caveats else ""
        return Headline(f"{text}{also}.", PROVISIONAL, lead.target, sign, tuple(caveats))
    start = "Under control" if controls_of(result, lead.target) else "Without controls"
    text = f"{start}, {_claim(result, lead, link, sign)}"
    if caveats:
        text += f"; however, {' and '.join(caveats.values())}"
    return Headline(text + ".", HOLDS, lead.target, sign, tuple(caveats))


def _absence(result: RunRecord, lead: Finding, found: list[Finding]) -> str:
    name = target_name(result, lead.target)
    durations = [one for one in found if is_duration(result, one.target)]
    if not (lead.plain and lead.plain.significant):
        if len(found) > 1 and not any(one.untested for one in found):
            name = "reading time" if durations == found else "any target"
        return f"No link between agreement and {name} was found"
    size = f"strongest ρ {signed(lead.plain.rho)}"
    if lead in durations:
        size += f", {direction(result, lead.target, lead.plain)}"
        if not lead.plain.mixed and _opposed(lead.plain, (one.plain for one in durations)):
            size += "; another measure has the opposite sign"
    baseline = _baseline_showing(result, lead, lead.plain, "")
    too = f", as it does for the {baseline} baseline" if baseline else ""
    return f"Agreement correlates with {name} ({size}){too}, but no link holds under control"


def _best(result: RunRecord, lead: Finding, link: Link) -> str:
    pairs = len(judged_pairs(result))
    picked = f"best of {pairs:,} pairs: " if pairs > 1 else ""
    return f"{picked}{_rho(result, lead, link)}, {level(lead.alpha)} interval {interval(link)}"


def _bound(result: RunRecord, found: list[Finding]) -> str:
    """Say what the null result rules out, over every target and model."""
    if untested := [target_name(result, one.target) for one in found if one.untested]:
        return f"; {' and '.join(untested)} could not be tested"
    bound = pd.Series([one.bound for one in found]).max(skipna=False)
    if pd.isna(bound):
        return "; some models could not be tested"
    if bound >= USELESS_BOUND:
        groups, group = result.provenance.analysis.n_documents, result.provenance.analysis.group
        within = f" in {groups:,} {group}s" if groups > 1 else ""
        return f"; {found[0].n:,} {result.unit}s{within} are too few to rule one out"
    if all(one.ruled_out for one in found):
        return f"; any link is negligible, with |ρ| below {described_bound(found)}"
    return f"; only links stronger than {described_bound(found)} are ruled out"


def described_bound(found: Sequence[Finding]) -> str:
    """Give the largest bound of some tested findings, and say which times it is for."""
    observed = rounded_up(max(one.bound for one in found))
    corrected = pd.Series([one.corrected_bound for one in found]).max(skipna=False)
    if pd.isna(corrected):
        return f"{observed} in the observed values"
    if corrected >= 1:
        return f"{observed} in the observed values (which may be mostly noise)"
    return f"{observed} ({rounded_up(corrected)} allowing for the readers' noise)"


def _opposed(link: Link, others: Iterable[Link | None]) -> bool:
    return any(
        other.significant and (other.mixed or other.rho * link.rho < 0) for other in others if other
    )


def _claim(result: RunRecord, lead: Finding, link: Link, sign: str) -> str:
    name = target_name(result, lead.target)
    size = f"{_rho(result, lead, link)} for {link.name}"
    if sign == "mixed":
        between = "pairs" if link.mixed else "measures"
        return f"agreement is linked to {name} ({size}), but the sign differs between {between}"
    if not is_duration(result, lead.target):
        return f"lower agreement goes with {'higher' if link.rho < 0 else 'lower'} {name} ({size})"
    if link.rho < 0:
        return f"lower agreement goes with longer reading ({name}: {size}), as predicted"
    return f"lower agreement goes with shorter reading ({name}: {size}), against the hypothesis"


def _caveats(result: RunRecord, lead: Finding, link: Link) -> Iterator[tuple[str, str]]:
    if length_of(result) not in (*controls_of(result, lead.target), lead.target):
        yield "length", f"{result.unit} length was not controlled"
    if baseline := _baseline_showing(result, lead, link, "partial_"):
        yield "baseline", f"the {baseline} baseline shows a link too"


def _baseline_showing(result: RunRecord, lead: Finding, link: Link, prefix: str) -> str | None:
    rows = baseline_rows(result, lead.target)
    shown = shown_by_baseline(rows, link, prefix, lead.alpha)
    return next(iter(rows.loc[shown, "baseline"]), None)


def _rho(result: RunRecord, lead: Finding, link: Link) -> str:
    return f"{'partial ' if controls_of(result, lead.target) else ''}ρ {signed(link.rho)}"
