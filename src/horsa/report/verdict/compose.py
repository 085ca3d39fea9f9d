"""The verdict: what a result shows, in plain words, and never more than its tests do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from horsa.inference.findings import ALPHA
from horsa.report.targets import control_labels, controls_of, is_duration
from horsa.report.verdict import agreement, checks
from horsa.report.verdict.findings import (
    Finding,
    Link,
    findings,
    judged_pairs,
    leading,
    pair_rows,
    strongest,
)
from horsa.report.verdict.headline import Headline, headline
from horsa.report.verdict.wording import direction, level, target_name, with_interval
from horsa.result.run import RunRecord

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
    #: What the headline says, as in `Headline`.
    status: str
    target: str | None
    direction: str | None
    caveats: tuple[str, ...]


def verdict(result: RunRecord) -> Verdict:
    """Say whether agreement is linked to the targets, and what else could explain it."""
    found = findings(result)
    if not found:
        return _make(
            Headline(agreement.headline(result, _nothing_to_test(result))),
            {
                "Check the corpus": result.provenance.corpus.doubts,
                **agreement.sections(result),
                "What agreement goes with": [*checks.length(result), *_features(result)],
                "How to read this": checks.circularity(result),
            },
        )
    lead = leading(found)
    return _make(
        headline(result, lead, found),
        {
            "Computed by an earlier version": filter(None, [result.provenance.analysis.caution]),
            "Check the corpus": result.provenance.corpus.doubts,
            "The strongest pairs": _results(result, found),
            "Simpler explanations": [
                *checks.length(result),
                *checks.steps(result, lead),
                *checks.rivals(result, lead),
            ],
            "Does agreement add anything?": [
                *checks.mean_agreement(result, lead),
                *checks.gains(result, lead),
                *checks.baselines(result, lead),
            ],
            "How to read this": [
                *_reading_notes(result, lead, found),
                *checks.reliability(result, lead),
                *checks.circularity(result),
            ],
        },
    )


def _make(top: Headline, parts: dict[str, Iterable[str]]) -> Verdict:
    sections = (Section(title, tuple(lines)) for title, lines in parts.items())
    shown = tuple(section for section in sections if section.lines)
    return Verdict(top.text, shown, top.status, top.target, top.direction, top.caveats)


def _nothing_to_test(result: RunRecord) -> str:
    if result.pairs.empty:
        return "There is no pair of layers, so there is no agreement to test."
    if not judged_pairs(result):
        return "Every pair includes the reading times themselves, so the hypothesis is not tested."
    return "The corpus has no reading measure, so the hypothesis is not tested."


def _results(result: RunRecord, found: list[Finding]) -> Iterator[str]:
    shown = sorted(found, key=lambda finding: not finding.passes)[:_MOST_TARGETS]
    for finding in (finding for finding in found if finding in shown):
        name = target_name(result, finding.target)
        if finding.plain is None:
            yield f"For {name}: untested, since {finding.untested}."
            continue
        line = f"For {name}: ρ {_judged(result, finding, finding.plain)}."
        if controls_of(result, finding.target):
            line += f" Under control: {_judged(result, finding, finding.partial)}."
        if finding.provisional:
            line += f" That link is provisional: {finding.provisional}."
        if not finding.passes and pd.notna(finding.detectable):
            line += f" A link of {finding.detectable:.2f} would be found four times in five."
        yield line
    if len(found) > len(shown):
        yield f"The other {len(found) - len(shown):,} targets are in the table of correlations."


def _judged(result: RunRecord, finding: Finding, link: Link | None) -> str:
    if link is None:
        return "undefined"
    if finding.untested or pd.isna(link.p):
        outcome = "untested"
    elif link.significant:
        outcome = f"significant, {direction(result, finding.target, link)}"
    else:
        outcome = "not significant" + (" across targets" if link.p < ALPHA else "")
    return f"{with_interval(link)}, {outcome}"


def _features(result: RunRecord) -> Iterator[str]:
    for name in result.provenance.features:
        rows = pair_rows(result, name)
        plain, partial = strongest(rows), strongest(rows, "partial_")
        if plain:
            line = f"For {target_name(result, name)}: strongest ρ {with_interval(plain)}"
            if partial and controls_of(result, name):
                line += f"; under control, {with_interval(partial)}"
            yield line + "."


def _reading_notes(result: RunRecord, lead: Finding, found: list[Finding]) -> Iterator[str]:
    if any(is_duration(result, finding.target) for finding in found):
        yield "The hypothesis predicts negative ρ: lower agreement, longer reading."
    if controls := control_labels(result, [lead.target]):
        yield f"Controls: {', '.join(controls)}."
    if left_out := [f"{n:,} {why}" for why, n in result.provenance.analysis.left_out.items() if n]:
        yield f"Words that are in the RDMs but not in the statistics: {'; '.join(left_out)}."
    if any(result.provenance.variables[name].mean for name in result.provenance.analysis.targets):
        yield "Findings rest on means per word. Sums are for comparing with the paper."
    if lead.untested:
        yield (
            f"The p, Bonferroni and FDR columns take {result.unit}s as independent, "
            "so the verdict does not rest on them."
        )
        return
    line = "Here p is the max-statistic test over all predictors"
    if lead.alpha < ALPHA:
        line += f"; with {round(ALPHA / lead.alpha)} measures, it must fall below {lead.alpha:.3g}"
    yield (
        f"{line}. A range is a {level(lead.alpha)} interval that holds for all of them at once, "
        "and excludes 0 exactly where that test passes."
    )
    analysis = result.provenance.analysis
    caution = (
        f" The p, Bonferroni and FDR columns ignore {analysis.group}s."
        if analysis.n_documents
        else ""
    )
    yield analysis.rule + caution
