"""The verdict's one sentence. It claims a link only if one is significant under control."""

from collections.abc import Iterable, Iterator

import pandas as pd

from horsa.report.notation import ALPHA, signed
from horsa.report.targets import controls_of, is_duration
from horsa.report.verdict_findings import (
    Finding,
    Link,
    baseline_rows,
    gain_rows,
    judged_pairs,
    shown_by_baseline,
)
from horsa.report.verdict_wording import direction, interval, p_value, target_name
from horsa.result.record import Record


def headline(record: Record, lead: Finding, found: list[Finding]) -> str:
    if lead.untested:
        return f"No finding is claimed: {lead.untested}."
    if lead.partial is None:
        return "No finding is claimed: the controls leave nothing to correlate."
    if not lead.holds:
        return f"{_absence(record, lead, found)}{_precision(record, lead, lead.partial)}."
    start = "Under control" if controls_of(record, lead.target) else "Without controls"
    sentence = f"{start}, {_claim(record, lead, lead.partial, found)}"
    if caveats := " and ".join(_caveats(record, lead, lead.partial)):
        sentence += f"; however, {caveats}"
    return sentence + "."


def _absence(record: Record, lead: Finding, found: list[Finding]) -> str:
    name = target_name(record, lead.target)
    if not lead.plain.significant:
        if len(found) > 1:
            name = "reading time" if all(is_duration(one.target) for one in found) else "any target"
        return f"No link between agreement and {name} was found"
    size = f"strongest ρ {signed(lead.plain.rho)}"
    if is_duration(lead.target):
        others = [one.plain for one in found if is_duration(one.target) and one is not lead]
        size += f", {direction(record, lead.target, lead.plain)}"
        if not lead.plain.mixed and _opposed(lead.plain, others):
            size += "; another measure has the opposite sign"
    baseline = _baseline_showing(record, lead, lead.plain, "")
    too = f", as it does for the {baseline} baseline" if baseline else ""
    return f"Agreement correlates with {name} ({size}){too}, but no link holds under control"


def _precision(record: Record, lead: Finding, link: Link) -> str:
    if lead.imprecise or pd.isna(link.low):
        documents = record.manifest["analysis"]["n_documents"]
        within = f" in {documents:,} documents" if documents > 1 else ""
        return f"; {lead.n:,} sentences{within} are too few to rule one out"
    # The best of many often has an interval that excludes 0, so its corrected p stands beside it.
    pairs = len(judged_pairs(record))
    picked = f"best of {pairs:,} pairs: " if pairs > 1 else ""
    across = ", not significant across targets" if link.p < ALPHA else ""
    return (
        f" ({picked}{_rho(record, lead, link)}, 95% interval {interval(link)}, "
        f"corrected {p_value(link.p)}{across})"
    )


def _opposed(link: Link, others: Iterable[Link | None]) -> bool:
    return any(
        other.significant and (other.mixed or other.rho * link.rho < 0) for other in others if other
    )


def _claim(record: Record, lead: Finding, link: Link, found: list[Finding]) -> str:
    name = target_name(record, lead.target)
    size = f"{_rho(record, lead, link)} for {link.predictor}"
    if link.mixed:
        return f"agreement is linked to {name} ({size}), but the sign differs between pairs"
    if not is_duration(lead.target):
        return f"lower agreement goes with {'higher' if link.rho < 0 else 'lower'} {name} ({size})"
    if _opposed(link, (one.partial for one in found if is_duration(one.target))):
        return f"agreement is linked to {name} ({size}), but the sign differs between measures"
    if link.rho < 0:
        return f"lower agreement goes with longer reading ({name}: {size}), as predicted"
    return f"lower agreement goes with shorter reading ({name}: {size}), against the hypothesis"


def _caveats(record: Record, lead: Finding, link: Link) -> Iterator[str]:
    if "n_words" not in (*controls_of(record, lead.target), lead.target):
        yield "sentence length was not controlled"
    if baseline := _baseline_showing(record, lead, link, "partial_"):
        yield f"the {baseline} baseline shows a link too"
    gains = gain_rows(record, lead.target)
    if len(gains) and not (gains["ci_low"] > 0).any():
        yield "no gain in held-out prediction is shown"


def _baseline_showing(record: Record, lead: Finding, link: Link, prefix: str) -> str | None:
    rows = baseline_rows(record, lead.target)
    return next(iter(rows.loc[shown_by_baseline(rows, link, prefix), "baseline"]), None)


def _rho(record: Record, lead: Finding, link: Link) -> str:
    return f"{'partial ' if controls_of(record, lead.target) else ''}ρ {signed(link.rho)}"
