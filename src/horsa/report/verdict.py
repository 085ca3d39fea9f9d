"""The verdict: what a result shows, in plain words, and never more than its tests do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from horsa.report import verdict_checks as checks
from horsa.report.notation import ALPHA, signed
from horsa.report.targets import controls_of, is_duration
from horsa.report.verdict_findings import (
    Finding,
    Link,
    baseline_rows,
    findings,
    judged_pairs,
    leading,
    pair_rows,
    shown_by_baseline,
    strongest,
)
from horsa.report.verdict_wording import direction, target_name, with_interval
from horsa.result.record import Record

_MOST_TARGETS = 6


@dataclass(frozen=True)
class Section:
    title: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """One sentence, and the findings behind it. All is plain text."""

    headline: str
    sections: tuple[Section, ...]


def verdict(record: Record) -> Verdict:
    """Say whether agreement is linked to the targets, and what else could explain it."""
    found = findings(record)
    if not found:
        return _make(
            _nothing_to_test(record),
            {
                "What agreement goes with": [*checks.length(record), *_features(record)],
                "How to read this": checks.circularity(record),
            },
        )
    lead = leading(found)
    return _make(
        _headline(record, lead, found),
        {
            "The strongest pairs": _results(record, found),
            "Simpler explanations": checks.simpler_explanations(record, lead),
            "Does agreement add anything?": [
                *checks.gains(record, lead),
                *checks.baselines(record, lead),
            ],
            "How to read this": [
                *_reading_notes(record, lead, found),
                *checks.reliability(record, lead),
                *checks.circularity(record),
            ],
        },
    )


def _make(headline: str, parts: dict[str, Iterable[str]]) -> Verdict:
    sections = (Section(title, tuple(lines)) for title, lines in parts.items())
    return Verdict(headline, tuple(section for section in sections if section.lines))


def _nothing_to_test(record: Record) -> str:
    if record.pairs.empty:
        return "There is no pair of layers, so there is no agreement to test."
    if not judged_pairs(record):
        return "Every pair includes the reading times themselves, so the hypothesis is not tested."
    if not record.manifest["analysis"]["targets"]:
        return "The corpus has no reading measure, so the hypothesis is not tested."
    return "Nothing can be tested: agreement or the targets are constant, or have under 3 values."


def _why_untested(record: Record, finding: Finding) -> str | None:
    resamples = record.manifest["analysis"]["resamples"]
    if not resamples:
        return "resampling was turned off (--resamples 0)"
    if 1 / (resamples + 1) >= finding.alpha:
        return f"{resamples:,} resamples are too few for any test to pass (raise --resamples)"
    if pd.isna(finding.plain.p):
        return f"{finding.n:,} sentences are too few to tell"
    return None


def _headline(record: Record, lead: Finding, found: list[Finding]) -> str:
    name = target_name(record, lead.target)
    if reason := _why_untested(record, lead):
        return f"No finding is claimed: {reason}."
    if lead.partial and lead.holds:
        return _headline_that_holds(record, lead, lead.partial, found)
    if lead.partial is None:
        return f"No finding is claimed: nothing is left of agreement or {name} under control."
    too_few = f"{lead.n:,} sentences"
    if (documents := record.manifest["analysis"]["n_documents"]) > 1:
        too_few += f" in {documents:,} documents"
    too_few += " are too few to rule one out"
    bound = f"the strongest partial ρ is {signed(lead.partial.rho)}"
    bound += (
        f", {signed(lead.partial.low)} to {signed(lead.partial.high)}"
        if pd.notna(lead.partial.low)
        else ""
    )
    end = f"; {too_few}." if lead.imprecise else f" ({bound})."
    if lead.plain.holds:
        return (
            f"Agreement correlates with {name} (ρ up to {signed(lead.plain.rho)}), "
            f"but no link is shown to hold under control{end}"
        )
    subject = "reading time" if all(is_duration(each.target) for each in found) else "any target"
    if not controls_of(record, lead.target):
        end = end.replace("partial ", "")
    return f"No link between agreement and {name if len(found) == 1 else subject} was found{end}"


def _headline_that_holds(record: Record, lead: Finding, link: Link, found: list[Finding]) -> str:
    name = target_name(record, lead.target)
    controls = controls_of(record, lead.target)
    size = f"{'partial ' if controls else ''}ρ {signed(link.rho)} for {link.predictor}"
    opposed = is_duration(lead.target) and any(
        is_duration(other.target) and other.partial.rho * link.rho < 0
        for other in found
        if other.partial and other.holds
    )
    if link.mixed or opposed:
        between = "pairs" if link.mixed else "measures"
        claim = f"agreement is linked to {name} ({size}), but the sign differs between {between}"
    elif is_duration(lead.target):
        claim = f"lower agreement goes with {'longer' if link.rho < 0 else 'shorter'} reading "
        claim += f"({name}: {size}), "
        claim += "as the hypothesis predicts" if link.rho < 0 else "against the hypothesis"
    else:
        claim = f"lower agreement goes with {'higher' if link.rho < 0 else 'lower'} {name} ({size})"

    caveats = []
    if "n_words" not in (*controls, lead.target):
        caveats.append("sentence length was not controlled")
    baselines = baseline_rows(record, lead.target)
    shown = baselines.loc[shown_by_baseline(baselines, link, "partial_"), "baseline"]
    if len(shown):
        caveats.append(f"the {shown.iloc[0]} baseline shows a link too")
    gains = record.gains[record.gains["target"] == lead.target]
    gains = gains[gains["pair"].isin(judged_pairs(record))]
    if len(gains) and not (gains["ci_low"] > 0).any():
        caveats.append("no gain in held-out prediction is shown")
    start = "Under control" if controls else "Without controls"
    return f"{start}, {claim}{'; however, ' if caveats else ''}{' and '.join(caveats)}."


def _results(record: Record, found: list[Finding]) -> Iterator[str]:
    shown = sorted(found, key=lambda finding: not finding.holds)[:_MOST_TARGETS]
    for finding in (finding for finding in found if finding in shown):
        line = f"For {target_name(record, finding.target)}: ρ {_judged(record, finding, finding.plain)}"
        if controls_of(record, finding.target):
            partial = _judged(record, finding, finding.partial) if finding.partial else "undefined"
            line += f". Under control: {partial}"
        yield line + "."
    if len(found) > len(shown):
        yield f"The other {len(found) - len(shown):,} targets are in correlations.csv."


def _judged(record: Record, finding: Finding, link: Link) -> str:
    if _why_untested(record, finding) or pd.isna(link.p):
        outcome = "untested"
    elif link.holds:
        outcome = f"holds, {direction(record, finding.target, link)}"
    else:
        outcome = "not significant" + (" across targets" if link.p < ALPHA else "")
    return f"{with_interval(link)}, {outcome}"


def _features(record: Record) -> Iterator[str]:
    names = list(record.manifest["features"])
    for name in names:
        rows = pair_rows(record, name)
        plain, partial = strongest(rows), strongest(rows, "partial_")
        if plain:
            line = f"For {target_name(record, name)}: strongest ρ {with_interval(plain)}"
            if partial and controls_of(record, name):
                line += f"; under control, {with_interval(partial)}"
            yield line + "."


def _reading_notes(record: Record, lead: Finding, found: list[Finding]) -> Iterator[str]:
    if any(is_duration(finding.target) for finding in found):
        yield "The hypothesis predicts negative ρ: lower agreement, longer reading."
    if controls := controls_of(record, lead.target):
        yield f"Controls: {', '.join(target_name(record, name) for name in controls)}."
    if _why_untested(record, lead):
        yield (
            "The p, Bonferroni and FDR columns take sentences as independent, "
            "so the verdict does not rest on them."
        )
        return
    pairs = len(judged_pairs(record))
    line = "Here p is the max-statistic test over all predictors"
    if len(found) > 1:
        line += f"; with {len(found)} targets, a link holds at p < {lead.alpha:.3g}"
    line += ". Ranges are 95% intervals"
    yield line + (f", too kind to a pair picked as the best of {pairs:,}." if pairs > 1 else ".")
    analysis = record.manifest["analysis"]
    caution = (
        " The p, Bonferroni and FDR columns ignore documents." if analysis["n_documents"] else ""
    )
    yield analysis["rule"] + caution
