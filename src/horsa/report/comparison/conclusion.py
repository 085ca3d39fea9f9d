"""What several corpora show together, in plain words. It only words the stored findings."""

from collections.abc import Iterable, Iterator

import pandas as pd

from horsa.inference.findings import ALPHA, HOLDS, INCONCLUSIVE, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.inference.meta_analysis import COMMON, FEATURE
from horsa.report.comparison.rows import PASSING, Shown, shown, shown_findings, target_label
from horsa.report.notation import signed, signed_ends
from horsa.report.targets import at_lag
from horsa.report.verdict.compose import Section, Verdict
from horsa.report.verdict.wording import p_value, rounded_up
from horsa.result.comparison import ComparisonRecord

_STATUSES = {
    HOLDS: "holds",
    PROVISIONAL: "is provisional",
    RULED_OUT: "is ruled out",
    INCONCLUSIVE: "is inconclusive",
}
_BASELINES = {"untrained": "an untrained network", "shuffled": "the model on shuffled words"}


def conclusion(comparison: ComparisonRecord) -> Verdict:
    findings = comparison.findings
    tested = findings[findings["status"] != UNTESTED]
    origin = {"Where these numbers come from": _origin(comparison)}
    if tested.empty:
        text = "No finding is claimed: no two corpora have enough data on one measure and pair."
        sections = _sections({**origin, "Not pooled": _untested(comparison)})
        return Verdict(text, sections, UNTESTED, None, None, ())
    status = next((one for one in PASSING if one in set(tested["status"])), None)
    among = tested[tested["status"] == status] if status else tested
    lead = among.loc[among["partial_rho"].abs().idxmax()]
    sections = _sections(
        {
            **origin,
            "The strongest predictors, pooled": _strongest(comparison),
            "Does it carry over?": _carrying_over(comparison, lead),
            "Not pooled": _untested(comparison),
            "How to read this": _notes(comparison),
        }
    )
    start, sign = f"Over {lead['k'] if status else tested['k'].max()} corpora", None
    if status == HOLDS:
        sign = _sign(comparison, among, lead)
        text = f"{start}, {_claim(comparison, lead, sign)}"
    elif status == PROVISIONAL:
        text = f"{start}, {_no_claim_yet(comparison, lead)}"
    else:
        status = RULED_OUT if (tested["status"] == RULED_OUT).all() else INCONCLUSIVE
        text = f"{start}, {_absence(comparison, tested, lead, status)}"
    if caveats := dict(_caveats(comparison, lead)):
        text += f"; {'also' if status == PROVISIONAL else 'however'}, "
        text += " and ".join(caveats.values())
    return Verdict(text + ".", sections, status, lead["target"], sign, tuple(caveats))


def _sections(parts: dict[str, Iterable[str]]) -> tuple[Section, ...]:
    sections = (Section(title, tuple(lines)) for title, lines in parts.items())
    return tuple(section for section in sections if section.lines)


def _name(row: pd.Series) -> str:
    return at_lag(row["predictor"], row["lag"])


def _shown(comparison: ComparisonRecord, row: pd.Series) -> Shown:
    return shown(comparison, row["target"], row["predictor"], row["lag"])


def _origin(comparison: ComparisonRecord) -> Iterator[str]:
    about = comparison.provenance
    if about.outdated:
        yield about.outdated
    for name in (name for name, member in about.corpora.items() if member.replaced):
        yield f"The result of {name} has changed since it was pooled. The numbers here have not."


def _range(row: pd.Series) -> str:
    return " to ".join(signed_ends(row["ci_low"], row["ci_high"]))


def _absence(
    comparison: ComparisonRecord, tested: pd.DataFrame, lead: pd.Series, status: str
) -> str:
    names = " or ".join(target_label(comparison, name) for name in tested["target"].unique())
    targets = comparison.provenance.targets
    if set(tested["target"]) == set(targets) and all(one.duration for one in targets.values()):
        names = "reading time"
    bound = rounded_up(tested["bound"].max())
    rest = f"only links stronger than {bound} are ruled out"
    if status == RULED_OUT:
        rest = f"any link is negligible, with |ρ| below {bound}"
    if tested["corrected_bound"].notna().any():
        corrected = tested["corrected_bound"].fillna(tested["bound"]).max()
        rest += f" ({rounded_up(corrected)} once corrected for the readers' noise)"
    else:
        rest += " for the observed values"
    if len(tested) < len(comparison.findings):
        rest += ", among the models and measures that could be pooled"
    return (
        f"no link between agreement and {names} was found (strongest partial ρ "
        f"{signed(lead['partial_rho'])}, for {_name(lead)}); {rest}"
    )


def _no_claim_yet(comparison: ComparisonRecord, lead: pd.Series) -> str:
    return (
        f"no finding is claimed: a link with {target_label(comparison, lead['target'])} passes its "
        f"test (partial ρ {signed(lead['partial_rho'])} for {_name(lead)}), but it is provisional, "
        f"since {lead['reason']}"
    )


def _sign(comparison: ComparisonRecord, holding: pd.DataFrame, lead: pd.Series) -> str:
    """Only reading times can contradict one another."""
    times = [name for name, target in comparison.provenance.targets.items() if target.duration]
    alike = holding[holding["target"].isin(times if lead["target"] in times else [lead["target"]])]
    if (alike["signs_differ"] | (alike["partial_rho"] * lead["partial_rho"] < 0)).any():
        return "mixed"
    return "negative" if lead["partial_rho"] < 0 else "positive"


def _claim(comparison: ComparisonRecord, lead: pd.Series, sign: str) -> str:
    target = comparison.provenance.targets[lead["target"]]
    size = f"partial ρ {signed(lead['partial_rho'])} for {_name(lead)}"
    if sign == "mixed":
        return f"agreement is linked to {target.label} ({size}), but the links differ in sign"
    if not target.duration:
        way = "higher" if sign == "negative" else "lower"
        return f"lower agreement goes with {way} {target.label} ({size})"
    if sign == "negative":
        return f"lower agreement goes with longer reading ({target.label}: {size}), as predicted"
    return (
        f"lower agreement goes with shorter reading ({target.label}: {size}), "
        "against the hypothesis"
    )


def _caveats(comparison: ComparisonRecord, lead: pd.Series) -> Iterator[tuple[str, str]]:
    about, row = comparison.provenance, _shown(comparison, lead)
    if lead["status"] in PASSING:
        same_sign = row.baselines["rho"] * lead["partial_rho"] > 0
        for kind, own in row.baselines[same_sign & (row.baselines["p"] < ALPHA)].iterrows():
            yield str(kind), f"{_BASELINES[str(kind)]} has that link too ({signed(own['rho'])})"
        if row.common["p_q"] < ALPHA:
            yield "heterogeneity", "its size differs between the corpora"
        if about.outdated:
            yield "outdated", f"this is by the earlier method of horsa {about.horsa_version}"
    # Opposite links cancel when they are pooled.
    elif alone := [name for name, one in about.corpora.items() if set(PASSING) & set(one.statuses)]:
        yield "alone", f"a link passes its test in {' and in '.join(alone)} alone"


def _strongest(comparison: ComparisonRecord) -> Iterator[str]:
    findings = shown_findings(comparison)
    for _, row in findings.iterrows():
        line = (
            f"For {target_label(comparison, row['target'])} with {row['model']}, a link "
            f"{_STATUSES[row['status']]}: {signed(row['partial_rho'])} ({_name(row)}; "
            f"{_range(row)}; {p_value(row['p'])})"
        )
        reason = f", since {row['reason']}" if row["status"] == PROVISIONAL else ""
        yield " ".join([f"{line}{reason}.", *_baselines(comparison, row)])
    if others := (comparison.findings["status"] != UNTESTED).sum() - len(findings):
        yield f"The other {others:,} findings are in findings.csv."
    pooled = comparison.pooled.query("lag == 0")
    for _, row in pooled[(pooled["kind"] == FEATURE) & (pooled["method"] == COMMON)].iterrows():
        yield (
            f"For {target_label(comparison, row['target'])}, {row['predictor']} as a positive "
            f"control: {signed(row['rho'])} ({_range(_shown(comparison, row).common)})."
        )


def _baselines(comparison: ComparisonRecord, finding: pd.Series) -> Iterator[str]:
    baselines = _shown(comparison, finding).baselines
    for kind, row in baselines.iterrows():
        some = f", in {row['k']} of {finding['k']} corpora" if row["k"] < finding["k"] else ""
        yield f"Its {kind} baseline has {signed(row['rho'])} ({_range(row)}{some})."
    could_run = finding["model"] in comparison.provenance.untrainable
    if finding["status"] in PASSING and could_run and "untrained" not in baselines.index:
        yield "To see whether it needs training, run the corpora with --baseline untrained."


def _carrying_over(comparison: ComparisonRecord, lead: pd.Series) -> Iterator[str]:
    row = _shown(comparison, lead)
    yield (
        f"For corpora like these, {row.name} against {target_label(comparison, row.target)} is "
        f"{signed(row.random['rho'])} (random effects, 95% interval {_range(row.random)}; "
        f"I² {row.random['i2']:.0%}). This does not correct for picking it."
    )
    rows = comparison.transfer
    rows = rows[(rows["target"] == lead["target"]) & (rows["model"] == lead["model"])]
    passed = rows["corpus"][rows["same_sign"] & (rows["p"] < ALPHA)]
    yield (
        f"The pair of {lead['model']} that the other corpora choose keeps its sign in "
        f"{rows['same_sign'].sum()} of {len(rows)} corpora, and passes its test with that sign in "
        f"{', '.join(passed) or 'none'}."
    )


def _untested(comparison: ComparisonRecord) -> Iterator[str]:
    rows = comparison.findings[comparison.findings["status"] == UNTESTED]
    for (target, reason), own in rows.groupby(["target", "reason"], sort=False):
        line = f"For {target_label(comparison, target)} with {' or '.join(own['model'])}: {reason}."
        if target == "self_paced" and "total_fixation" in comparison.provenance.targets:
            line += " The flag --join-times pools it with total fixation."
        yield line
    yield from (one for one in comparison.provenance.notices if one.endswith("not pooled."))


def _notes(comparison: ComparisonRecord) -> Iterator[str]:
    about = comparison.provenance
    if any(target.duration for target in about.targets.values()):
        yield "The hypothesis predicts negative ρ: lower agreement, longer reading."
    tests = (comparison.pooled["method"] == COMMON).sum()
    yield (
        "Each corpus is analysed alone, under its own controls. The findings rest on the common "
        f"effect, so they speak for these corpora. Their p has Holm's correction for {tests:,} "
        "tests, and so have their intervals."
    )
    if len(comparison.baselines):
        yield "A baseline has the same predictor as its model, with a plain 95% interval."
    for one, other in [] if about.outdated else about.sharing_texts:
        yield f"{one} and {other} share texts, and so some of their errors. The tests allow for it."
    effects = comparison.effects
    if effects["ceiling"].notna().any() and effects["ceiling"].isna().any():
        noisy = effects.loc[effects["ceiling"].isna(), "corpus"].unique()
        yield f"The bound is not corrected for noise in {', '.join(noisy)}, for lack of a ceiling."
    controls = [one.controls for one in about.corpora.values()]
    some = {name: None for own in controls for name in own if not all(name in c for c in controls)}
    if named := [name for name in some if name.partition("_lag")[0] not in some.keys() - {name}]:
        yield f"Only some of the corpora have these controls: {', '.join(named)}."
