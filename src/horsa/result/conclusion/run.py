"""The conclusion of one corpus's study."""

from collections.abc import Iterator

import pandas as pd

from horsa.inference.findings import ALPHA, CIRCULAR, HOLDS, PROVISIONAL
from horsa.inference.options import AGREEMENT
from horsa.result.conclusion import agreement, checks, findings
from horsa.result.conclusion.findings import Finding, in_table
from horsa.result.conclusion.statements import (
    DOUBTS,
    FINDINGS,
    NEXT_STEP,
    ORIGIN,
    READING,
    SCOPE,
    UNCLAIMED,
    Conclusion,
    Statement,
    say,
)
from horsa.result.conclusion.wording import counted, level
from horsa.result.run import RunRecord
from horsa.result.targets import (
    control_labels,
    controls_of,
    length_of,
    reading_layers,
    sharing_alpha,
)


def conclude_run(result: RunRecord) -> Conclusion:
    """Say whether agreement is linked to the targets, and what else could explain it."""
    if not (found := findings_of(result)):
        statements = (
            agreement.answer(result),
            *_setting(result),
            *agreement.details(result),
            *checks.length(result),
            *checks.features(result),
            *_circularity(result),
        )
        return Conclusion(statements=statements)
    lead = leading(result, found)
    rows = pd.concat(one.rows for one in found)
    unsaid = rows if lead.tested else rows[rows["reason"] != lead.best["reason"]]
    shown, of_agreement = in_table(found, lead), [one for one in found if one.family == AGREEMENT]
    statements = (
        *_setting(result),
        *(
            said
            for one in shown
            if one is lead or one.passes
            for said in checks.strongest_baselines(result, one, lead)
        ),
        *findings.provisional_links(found, lead),
        *_threshold(result, found, lead),
        *findings.untested(unsaid, result.provenance.variables),
        *findings.bounds(found, lead),
        *findings.other_findings(found, lead),
        *findings.table_key(found, result.unit),
        *_power(shown),
        *checks.baselines(result, lead),
        *(() if findings.are_families(found) else checks.surprisal(result, lead)),
        *checks.confound(result, lead),
        *checks.without_controls(result, shown),
        *checks.length(result),
        *checks.steps(result, lead),
        *(_of_agreement(result, leading(result, of_agreement)) if of_agreement else ()),
        *checks.gains(result, lead),
        *findings.hypothesis(found),
        *_reading_notes(result, lead),
        *checks.reliability(result, lead),
        *_circularity(result),
        *_next_step(result, lead),
    )
    return findings.conclude(
        found,
        lead,
        statements,
        caveats=dict(_caveats(result, lead)) if lead.passes else {},
        test_headings=(f"{level(lead.best['alpha'])} CI, all pairs", "p"),
        surprisal=checks.surprisal_rows(result),
    )


def _of_agreement(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    yield from checks.rivals(result, finding)
    yield from checks.mean_agreement(result, finding)


def findings_of(result: RunRecord) -> list[Finding]:
    keys, variables = ["target", "family", "model"], result.provenance.variables
    rows = result.findings.merge(result.gains[[*keys, "delta_ll", "per_sd"]], "left", keys)
    return [
        Finding(name, family, variables[name], bool(controls_of(result, name)), own)
        for (name, family), own in rows[rows["reason"] != CIRCULAR].groupby(keys[:2], sort=False)
    ]


def leading(result: RunRecord, found: list[Finding]) -> Finding:
    """Choose the first finding that holds under control, else without, else the main target's."""

    def weight(one: Finding) -> tuple[bool, ...]:
        plain = checks.plain_link(result, one)
        return *one.standing, bool(plain and plain.significant)

    return max(found, key=weight)


def _caveats(result: RunRecord, lead: Finding) -> Iterator[tuple[str, str]]:
    if length_of(result) not in (*controls_of(result, lead.target), lead.target, ""):
        yield "length", f"{result.unit} length was not controlled"
    if baseline := checks.baseline_with_link(result, lead):
        yield "baseline", f"the {baseline} baseline shows a link too"


def _setting(result: RunRecord) -> Iterator[Statement]:
    """Say what was analysed, and what casts doubt on all the numbers."""
    about, pairs = result.provenance, len(result.pairs)
    items, readers = about.analysis.n_items, set(result.readings["reader"])
    readers -= set(about.excluded.readers)
    size = counted(items, result.unit) + f", {counted(len(readers), 'reader')}" * bool(readers)
    models = findings.models_in_brief({label: one.spec for label, one in about.models.items()})
    text = (
        size
        + f"; {models}" * bool(models)
        + f" ({counted(pairs, 'layer pair')})" * bool(len(result.layers))
        + "."
    )
    yield say(SCOPE, text, first_screen=True, items=items, readers=len(readers), pairs=pairs)
    for doubt in about.corpus.doubts:
        yield say(DOUBTS, f"Check the corpus: {doubt}", first_screen=True)
    if about.analysis.caution:
        yield say(ORIGIN, about.analysis.caution, first_screen=True)


def _threshold(result: RunRecord, found: list[Finding], lead: Finding) -> Iterator[Statement]:
    """On the first screen, a p below 0.05 beside "no evidence" would read as a contradiction."""
    if lead.tested and (alpha := lead.best["alpha"]) < ALPHA:
        near = any(alpha <= one.link.p < ALPHA for one in in_table(found, lead) if one.tested)
        text = f"With {sharing_alpha(result)}, p must fall below {alpha:.3g}."
        yield say(FINDINGS, text, first_screen=near, alpha=alpha)


def _power(shown: list[Finding]) -> Iterator[Statement]:
    for one in shown:
        if not one.passes and pd.notna(size := one.rows["detectable"].max(skipna=False)):
            of = "" if one.family == AGREEMENT else f" and {findings.subject_of(one.family)}"
            text = f"For {one.name}{of}, a link of {size:.2f} would be found four times in five."
            yield say(FINDINGS, text, detectable=size)


def _reading_notes(result: RunRecord, lead: Finding) -> Iterator[Statement]:
    analysis, notes = result.provenance.analysis, []
    if controls := control_labels(result, [lead.target]):
        notes.append(f"Controls: {', '.join(controls)}.")
    if left_out := "; ".join(f"{n:,} {why}" for why, n in analysis.left_out.items() if n):
        notes.append(f"Words that are in the RDMs but not in the statistics: {left_out}.")
    if any(result.provenance.variables[name].mean for name in analysis.targets):
        notes.append("Findings rest on means per word. Sums are for comparing with the paper.")
    if lead.tested:
        notes.append(
            "Here p is the max-statistic test over all predictors of a family. A range is a "
            f"{level(lead.best['alpha'])} interval that holds for all of them at once, and "
            "excludes 0 exactly where that test passes."
        )
        ignoring = f" The p, Bonferroni and FDR columns ignore {analysis.group}s."
        notes.append(analysis.rule + ignoring * bool(analysis.n_documents))
    else:
        notes.append(
            f"The p, Bonferroni and FDR columns take {result.unit}s as independent, "
            "so the verdict does not rest on them."
        )
    return (say(READING, note) for note in notes)


def _circularity(result: RunRecord) -> Iterator[Statement]:
    if (layers := reading_layers(result)) and not result.pairs.empty:
        yield say(
            UNCLAIMED,
            f"Pairs with {', '.join(layers)} are not judged: they are made of reading times, "
            "so a link with reading would be circular.",
        )


def _next_step(result: RunRecord, lead: Finding) -> Iterator[Statement]:
    if not lead.tested:
        return
    if lead.passes and checks.lacks_untrained(result, lead):
        text = "Try --baseline untrained, to see whether training matters."
    elif lead.status == PROVISIONAL:
        text = "Repeat the study with what the link lacks."
    elif lead.status == HOLDS:
        text = "Try another corpus, and pool the two with horsa compare."
    elif flags := " or ".join(_flags_to_try(result, lead)):
        text = f"Try {flags}."
    else:
        text = "More corpora would narrow the bound."
    yield say(NEXT_STEP, text, first_screen=True)


def _flags_to_try(result: RunRecord, lead: Finding) -> Iterator[str]:
    if result.unit != "sentence" or lead.family != AGREEMENT:
        return
    is_length_free = result.provenance.settings["normalize"] == "length"
    if not is_length_free and checks.shares_of_length(result, lead).max() >= checks.NOTABLE_LENGTH:
        yield "--normalize length"
    if len(result.word_readings) and checks.has_network(result):
        yield "--unit word"
