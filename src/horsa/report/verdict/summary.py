"""The answer in brief, for the terminal and the top of the page."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.findings import ALPHA, HOLDS, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.inference.inputs import group_names
from horsa.report.notation import UNDEFINED, signed
from horsa.report.targets import (
    at_lag,
    controls_of,
    is_duration,
    length_of,
    split_form,
)
from horsa.report.text import shortened
from horsa.report.verdict.compose import verdict
from horsa.report.verdict.findings import (
    Finding,
    baseline_rows,
    findings,
    judged_pairs,
    lacks_untrained,
    leading,
    pair_rows,
)
from horsa.report.verdict.headline import USELESS_BOUND, Headline, described_bound, headline
from horsa.report.verdict.wording import (
    interval,
    level,
    p_digits,
    p_value,
    per_thousand,
    rounded_up,
)
from horsa.result.run import RunRecord

_MOST_ROWS, _MOST_MODELS, _LONGEST_NAME = 4, 3, 40
# From this share on, length is worth taking out of the layers.
_NOTABLE_LENGTH = 0.2
_CAVEATS = {
    "length": "Length was not controlled.",
    "baseline": "A baseline shows a link too.",
}


@dataclass(frozen=True)
class Summary:
    """All is plain text."""

    answer: str
    #: The items, readers and models.
    about: str
    #: A row for each measure.
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    #: The most important first.
    notes: tuple[str, ...]
    next_step: str


def summary(result: RunRecord) -> Summary:
    found = findings(result)
    if not found:
        return Summary(verdict(result).headline, _about(result), (), (), (), "")
    lead = leading(found)
    top = headline(result, lead, found)
    shown = sorted(found, key=lambda one: one is not lead and not one.passes)[:_MOST_ROWS]
    rho = "partial ρ" if controls_of(result, lead.target) else "ρ"
    notes = (
        *filter(None, [result.provenance.analysis.caution]),
        *(_CAVEATS[caveat] for caveat in top.caveats),
        *_baselines(result, lead),
        *_provisional(result, lead, shown),
        *_near_misses(shown),
        *_ruled_out(result, top, found),
        *_surprisal(result, lead),
        *_confound(result, lead),
        *_not_shown(found, shown),
    )
    return Summary(
        answer=_answer(result, top, lead, found),
        about=_about(result),
        headings=("measure", "strongest pair", rho, f"{level(lead.alpha)} CI, all pairs", "p"),
        rows=tuple(_row(result, one) for one in found if one in shown),
        notes=notes,
        next_step=_next_step(result, top, lead),
    )


def _name(result: RunRecord, target: str) -> str:
    name, form = split_form(result, target)
    return shortened(f"summed {name}" if form == "summed" else name, _LONGEST_NAME)


def _answer(result: RunRecord, top: Headline, lead: Finding, found: list[Finding]) -> str:
    if top.status == UNTESTED:
        return top.text
    name, is_time = _name(result, lead.target), is_duration(result, lead.target)
    beyond = " beyond the controls" if controls_of(result, lead.target) else ""
    if top.status == PROVISIONAL:
        return f"Not a finding: a link with {name} is provisional, since {lead.provisional}."
    if top.status != HOLDS:
        tested = [one for one in found if not one.untested]
        if all(is_duration(result, one.target) for one in tested) and len(tested) == len(found):
            name = "reading time"
        elif len(tested) > 1:
            name = "the targets that could be tested" if len(tested) < len(found) else "any target"
        if top.status == RULED_OUT:
            return f"Any link between layer disagreement and {name}{beyond} is negligible."
        return f"No evidence that layer disagreement predicts {name}{beyond}."
    if top.direction == "mixed":
        return f"Layer agreement is linked to {name}{beyond}, but not in one direction."
    more = top.direction == "negative"
    if not is_time:
        return f"Layer disagreement goes with {'higher' if more else 'lower'} {name}{beyond}."
    how = "longer reading" if more else "shorter reading"
    view = "as the hypothesis predicts" if more else "against the hypothesis"
    return f"Layer disagreement goes with {how}{beyond}, {view}."


def _about(result: RunRecord) -> str:
    about = result.provenance
    parts = [f"{about.analysis.n_items:,} {result.unit}s"]
    if readers := len(set(result.readings["reader"]) - set(about.excluded.readers)):
        parts.append(f"{readers:,} reader{'s' * (readers > 1)}")
    models = [
        f"{label} is {shortened(PurePath(model.spec).name, _LONGEST_NAME)}"
        if model.spec and model.spec != label
        else label
        for label, model in about.models.items()
    ]
    listed = ", ".join(models) if len(models) <= _MOST_MODELS else f"{len(models):,} models"
    pairs = f"{len(result.pairs):,} layer pair{'s' * (len(result.pairs) != 1)}"
    return f"{', '.join(parts)}; {listed} ({pairs})."


def _row(result: RunRecord, finding: Finding) -> tuple[str, ...]:
    link, name = finding.partial, _name(result, finding.target)
    if link is None:
        return name, UNDEFINED, UNDEFINED, "untested", UNDEFINED
    if finding.untested:
        return name, link.name, signed(link.rho), "untested", UNDEFINED
    return name, link.name, signed(link.rho), interval(link), p_digits(link.p)


def _baselines(result: RunRecord, lead: Finding) -> Iterator[str]:
    """Set each kind's strongest value beside the model's, under the same controls."""
    rows = baseline_rows(result, lead.target).dropna(subset="partial_rho")
    for kind, own in rows.groupby("baseline", sort=False):
        best = own.loc[own["partial_rho"].abs().idxmax()]
        details = [at_lag(best["partial_pair"], best["partial_lag"])]
        details += [p_value(p) for p in [best["partial_p_maxstat"]] if pd.notna(p)]
        yield (
            f"The {kind} baseline, for comparison: {signed(best['partial_rho'])} "
            f"({'; '.join(details)})."
        )


def _provisional(result: RunRecord, lead: Finding, shown: list[Finding]) -> Iterator[str]:
    for one in shown:
        if one.provisional not in (None, lead.provisional):
            yield f"For {_name(result, one.target)} the link is provisional: {one.provisional}."


def _near_misses(shown: list[Finding]) -> Iterator[str]:
    """A p below 0.05 beside "no evidence" would read as a contradiction."""
    for one in shown:
        if one.partial and not one.untested and one.alpha <= one.partial.p < ALPHA:
            yield f"With {round(ALPHA / one.alpha)} measures, p must fall below {one.alpha:.3g}."
            return


def _ruled_out(result: RunRecord, top: Headline, found: list[Finding]) -> Iterator[str]:
    bound = pd.Series([one.bound for one in found if not one.untested]).max(skipna=False)
    if top.status != UNTESTED:
        for one in (one for one in found if one.untested):
            yield f"{_name(result, one.target)} is untested: {one.untested}."
    if bound < USELESS_BOUND:
        which = " for the measures that were tested" * any(one.untested for one in found)
        tested = [one for one in found if not one.untested]
        yield f"Effects stronger than {described_bound(tested)} are ruled out{which}."
    elif pd.notna(bound) and top.status not in (HOLDS, PROVISIONAL):
        yield f"This sample is too small to rule out even a strong effect ({rounded_up(bound)})."


def _surprisal(result: RunRecord, lead: Finding) -> Iterator[str]:
    rows = result.correlations.query("kind == 'feature' and target == @lead.target")
    rows = rows[rows["predictor"] == POSITIVE_CONTROL].dropna(subset="partial_rho")
    if rows.empty:
        return
    best = rows.loc[rows["partial_rho"].abs().idxmax()]
    line = f"Surprisal, for comparison: {signed(best['partial_rho'])}"
    line += f" at lag {best['lag']}" if best["lag"] else ""
    gains = result.gains[result.gains["target"] == lead.target].dropna(subset="delta_ll")
    of_pairs = gains.loc[gains["pair"].isin(judged_pairs(result)), "delta_ll"]
    own = gains.loc[gains["model"] == POSITIVE_CONTROL, "delta_ll"]
    if result.unit == "word" and len(own) and len(of_pairs):
        line += (
            f". Held-out ΔLL per 1,000 words: {per_thousand(own.item())} for surprisal, "
            f"{per_thousand(of_pairs.max())} for agreement"
        )
    yield line + "."


def _shares_of_length(result: RunRecord, lead: Finding) -> pd.Series:
    """Those of the pair with the strongest plain correlation, and of its model's median pair."""
    if lead.plain is None:
        return pd.Series([float("nan")] * 2)
    groups, pair = group_names(result.pairs).set_axis(result.pairs["pair"]), lead.plain.predictor
    rows = pair_rows(result, length_of(result)).query("lag == 0")
    shares = rows.set_index("predictor")["r2_length"].reindex(groups.index)
    return pd.Series([shares[pair], shares[groups == groups[pair]].median()])


def _confound(result: RunRecord, lead: Finding) -> Iterator[str]:
    own, median = shares = _shares_of_length(result, lead)
    if lead.plain is None or pd.isna(own):
        return
    length = f"{result.unit} length explains {own:.0%} of that pair's agreement"
    if f"{median:.0%}" != f"{own:.0%}":
        length += f" ({median:.0%} of the median pair's)"
    if controls_of(result, lead.target):
        joint = ", but" if shares.max() >= _NOTABLE_LENGTH else ";"
        yield f"Without controls ρ reaches {signed(lead.plain.rho)}{joint} {length}."
    else:
        yield f"ρ reaches {signed(lead.plain.rho)}, and {length}."


def _not_shown(found: list[Finding], shown: list[Finding]) -> Iterator[str]:
    if rest := len(found) - len(shown):
        yield f"findings.csv has {rest:,} more target{'s' * (rest > 1)}."


def _next_step(result: RunRecord, top: Headline, lead: Finding) -> str:
    about = result.provenance
    if top.status == UNTESTED:
        return ""
    can_have_baseline = any("untrained" in model.baselines for model in about.models.values())
    if lead.passes and lacks_untrained(result):
        return "Try --baseline untrained, to see whether training matters."
    if top.status == PROVISIONAL:
        return "Repeat the study with what the link lacks."
    if top.status == HOLDS:
        return "Try another corpus, and pool the two with horsa compare."
    flags = []
    if result.unit == "sentence" and _shares_of_length(result, lead).max() >= _NOTABLE_LENGTH:
        flags += ["--normalize length"] * (about.settings["normalize"] != "length")
    if result.unit == "sentence" and len(result.word_readings) and can_have_baseline:
        flags.append("--unit word")
    return f"Try {' or '.join(flags)}." if flags else "More corpora would narrow the bound."
