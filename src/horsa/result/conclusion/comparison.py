"""The conclusion of several corpora together, and the predictors that it shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.findings import ALPHA, UNTESTED
from horsa.inference.meta_analysis import COMMON, FEATURE, MEAN, RANDOM, SIZES, estimate_of
from horsa.inference.options import AGREEMENT
from horsa.inference.pooling import holm_level
from horsa.result.comparison import ComparisonRecord
from horsa.result.conclusion import findings
from horsa.result.conclusion.findings import MOST_FINDINGS, PASSING, Finding, in_table
from horsa.result.conclusion.statements import (
    ANSWER,
    BASELINES,
    FINDINGS,
    NEXT_STEP,
    ORIGIN,
    READING,
    SCOPE,
    Conclusion,
    Statement,
    say,
)
from horsa.result.conclusion.wording import at_lag, counted, interval, listed, shortened, signed

_CARRYING_OVER = "Does it carry over?"
_BASELINES = {"untrained": "an untrained network", "shuffled": "the model on shuffled words"}
_MOST_CORPORA, _LONGEST_NAME = 5, 24


@dataclass(frozen=True, eq=False)
class Pooled:
    """One target and predictor: its rows of `pooled`, of `effects` and of `baselines`."""

    #: The target's name in prose.
    target: str
    name: str
    #: Its interval is the one that agrees with `p_holm`.
    common: pd.Series
    random: pd.Series
    effects: pd.DataFrame
    baselines: pd.DataFrame


def _pooled(comparison: ComparisonRecord, target: str, predictor: str, lag: int) -> Pooled:
    pooled, effects, baselines = (
        rows[(rows["target"] == target) & (rows["predictor"] == predictor) & (rows["lag"] == lag)]
        for rows in (comparison.pooled, comparison.effects, comparison.baselines)
    )
    level = holm_level(comparison.pooled["p_holm"].dropna().to_numpy(), ALPHA)
    low, high = estimate_of(pooled).interval(level)
    return Pooled(
        comparison.provenance.targets[target].label,
        at_lag(predictor, lag),
        pooled.assign(ci_low=low, ci_high=high).set_index("method").loc[COMMON],
        pooled.set_index("method").loc[RANDOM],
        effects.dropna(subset="se").set_index("corpus"),
        baselines.set_index("baseline"),
    )


def _of_finding(comparison: ComparisonRecord, finding: Finding) -> Pooled:
    return _pooled(comparison, finding.target, finding.link.predictor, finding.link.lag)


def shown_predictors(comparison: ComparisonRecord) -> list[Pooled]:
    """List each finding's predictor, its model's mean, and surprisal. Links are kept first."""
    tested = comparison.findings[comparison.findings["status"] != UNTESTED]
    by_interest = tested.sort_values("status", key=lambda s: ~s.isin(PASSING), kind="stable")
    kept = by_interest.head(MOST_FINDINGS).sort_index()
    plain, keys = comparison.pooled.query("lag == 0"), []
    for target, rows in kept.groupby("target", sort=False):
        own = plain[plain["target"] == target]
        for finding in rows.itertuples():
            means = own[(own["kind"] == MEAN) & (own["family"] == finding.family)]
            means = means["predictor"][means["model"] == finding.model]
            keys += [(target, finding.predictor, finding.lag), *((target, m, 0) for m in means)]
        keys += [(target, name, 0) for name in own["predictor"][own["kind"] == FEATURE]]
    return [_pooled(comparison, *key) for key in dict.fromkeys(keys)]


def conclude_comparison(comparison: ComparisonRecord) -> Conclusion:
    rows = comparison.findings
    tested = rows[rows["status"] != UNTESTED]
    if tested.empty:
        text = "No finding is claimed: no two corpora have enough data on one measure and pair."
        answer = say(ANSWER, text, first_screen=True)
        return Conclusion(statements=(answer, *_setting(comparison), *_not_pooled(comparison)))
    found = _findings_of(comparison, tested)
    lead = max(found, key=lambda one: (one.standing, abs(one.link.rho) * one.passes))
    statements = (
        *_setting(comparison),
        *_baselines(comparison, lead, first_screen=True),
        *findings.provisional_links(found, lead),
        *findings.bounds(found, lead),
        *_not_pooled(comparison),
        *findings.other_findings(found, lead),
        *findings.table_key(found, comparison.provenance.unit),
        *(
            statement
            for one in in_table(found, lead)
            if one is not lead
            for statement in _baselines(comparison, one, first_screen=one.passes)
        ),
        *_untrained(comparison, found),
        *(() if findings.are_families(found) else _positive_control(comparison, lead)),
        *_carrying_over(comparison, lead),
        *findings.hypothesis(found),
        *_reading_notes(comparison),
    )
    opening = f"Over {lead.best['k'] if lead.passes else tested['k'].max()} corpora, "
    if len(tested) < len(rows) and not lead.passes:
        opening += "for the models and measures that could be pooled, "
    return findings.conclude(
        found,
        lead,
        statements,
        caveats=dict(_caveats(comparison, lead)),
        test_headings=("CI, all pairs", "p (Holm)"),
        surprisal=_surprisal_rows(comparison),
        opening=opening,
    )


def _findings_of(comparison: ComparisonRecord, tested: pd.DataFrame) -> list[Finding]:
    about = comparison.provenance
    if tested["corrected_bound"].notna().any():  # what has no ceiling counts as free of noise
        tested = tested.fillna({"corrected_bound": tested["bound"]})
    controlled = any(one.controls for one in about.corpora.values())
    return [
        Finding(name, family, about.targets[name], controlled, own)
        for (name, family), own in _with_sizes(comparison, tested).groupby(
            ["target", "family"], sort=False
        )
    ]


def _with_sizes(comparison: ComparisonRecord, rows: pd.DataFrame) -> pd.DataFrame:
    """Add each predictor's heterogeneity, and its group's pooled gains."""
    keys, group = ["target", "predictor", "lag"], ["target", "family", "model"]
    pooled, gains = comparison.pooled, comparison.gains
    gains = gains[(gains["method"] == COMMON) & gains["baseline"].isna()]
    rows = rows.merge(pooled.loc[pooled["method"] == COMMON, [*keys, "i2"]], "left", keys)
    return rows.merge(gains[[*group, *SIZES]], "left", group)


def _surprisal_rows(comparison: ComparisonRecord) -> dict[str, pd.Series]:
    own = dict.fromkeys(["predictor", "family", "model"], POSITIVE_CONTROL) | {"lag": 0}
    features = comparison.pooled.query("kind == @FEATURE and lag == 0 and method == @COMMON")
    rows = []
    for target in features["target"]:
        common = _pooled(comparison, target, POSITIVE_CONTROL, 0).common
        tested = {"partial_rho": common["rho"], "p": common["p_holm"]}
        rows.append({"target": target, **own, **tested, **common[["ci_low", "ci_high"]]})
    sized = _with_sizes(comparison, pd.DataFrame(rows)) if rows else pd.DataFrame()
    return {row["target"]: row for _, row in sized.iterrows()}


def _caveats(comparison: ComparisonRecord, lead: Finding) -> Iterator[tuple[str, str]]:
    about, row = comparison.provenance, _of_finding(comparison, lead)
    if lead.passes:
        same_sign = row.baselines["rho"] * lead.link.rho > 0
        for kind, own in row.baselines[same_sign & (row.baselines["p"] < ALPHA)].iterrows():
            yield str(kind), f"{_BASELINES[str(kind)]} has that link too ({signed(own['rho'])})"
        if row.common["p_q"] < ALPHA:
            yield "heterogeneity", "its size differs between the corpora"
        if about.outdated:
            yield "outdated", f"this is by the earlier method of horsa {about.horsa_version}"
    # Opposite links cancel when they are pooled.
    elif alone := [name for name, one in about.corpora.items() if set(PASSING) & set(one.statuses)]:
        yield "alone", f"a link passes its test in {' and in '.join(alone)} alone"
    against = [
        name
        for name, one in about.corpora.items()
        for link in one.links
        if link.family == AGREEMENT and link.rho > 0
        if link.target in about.targets and about.targets[link.target].duration
    ]
    if against and not (lead.passes and lead.family == AGREEMENT and lead.link.rho > 0):
        where = listed(dict.fromkeys(against))
        yield "against", f"in {where}, agreement's link runs against the hypothesis"


def _setting(comparison: ComparisonRecord) -> Iterator[Statement]:
    about = comparison.provenance
    items = sum(one.n_items for one in about.corpora.values())
    names = listed((shortened(name, _LONGEST_NAME) for name in about.corpora), _MOST_CORPORA)
    specs = {label: pinned.rsplit("@", 1)[0] for label, pinned in about.models.items()}
    models = f"; {findings.models_in_brief(specs)}" if specs else ""
    text = f"{counted(items, about.unit)} in {names}{models}."
    yield say(SCOPE, text, first_screen=True, items=items, corpora=len(about.corpora))
    if about.outdated:
        yield say(ORIGIN, about.outdated, first_screen=True)
    for name in (name for name, member in about.corpora.items() if member.replaced):
        text = f"The result of {name} has changed since it was pooled. The numbers here have not."
        yield say(ORIGIN, text, first_screen=True)


def _range(row: pd.Series) -> str:
    return interval(row["ci_low"], row["ci_high"])


def _numbers(row: pd.Series) -> dict[str, float]:
    return {name: row[name] for name in ("rho", "ci_low", "ci_high")}


def _baselines(
    comparison: ComparisonRecord, finding: Finding, *, first_screen: bool
) -> Iterator[Statement]:
    corpora = finding.best["k"]
    for kind, row in _of_finding(comparison, finding).baselines.iterrows():
        some = f", in {row['k']} of {corpora} corpora" if row["k"] < corpora else ""
        text = (
            f"For {finding.name}, the {kind} baseline of {finding.link.name} has "
            f"{signed(row['rho'])} ({_range(row)}{some})."
        )
        yield say(BASELINES, text, first_screen=first_screen, **_numbers(row))


def _positive_control(comparison: ComparisonRecord, lead: Finding) -> Iterator[Statement]:
    rows = comparison.pooled.query("lag == 0")
    for key in rows[(rows["kind"] == FEATURE) & (rows["method"] == COMMON)].itertuples():
        row = _pooled(comparison, key.target, key.predictor, 0)
        text = (
            f"For {row.target}, {row.name} as a positive control: "
            f"{signed(row.common['rho'])} ({_range(row.common)})."
        )
        yield say(BASELINES, text, first_screen=key.target == lead.target, **_numbers(row.common))


def _carrying_over(comparison: ComparisonRecord, lead: Finding) -> Iterator[Statement]:
    random, model = _of_finding(comparison, lead).random, lead.best["model"]
    text = (
        f"For corpora like these, {lead.link.name} against {lead.name} is "
        f"{signed(random['rho'])} (random effects, 95% interval {_range(random)}; "
        f"I² {random['i2']:.0%}). This does not correct for picking it."
    )
    yield say(_CARRYING_OVER, text, first_screen=True, **_numbers(random), i2=random["i2"])
    rows = comparison.transfer
    rows = rows[(rows["target"] == lead.target) & (rows["model"] == model)]
    rows = rows[rows["family"] == lead.family]
    chosen = (
        f"pair of {model}"
        if lead.family == AGREEMENT
        else f"predictor of {findings.group_name(lead.best)}"
    )
    same_sign, passed = rows["same_sign"], rows["corpus"][rows["same_sign"] & (rows["p"] < ALPHA)]
    text = (
        f"The {chosen} that the other corpora choose keeps its sign in {same_sign.sum()} of "
        f"{len(rows)} corpora, and passes its test with that sign in {', '.join(passed) or 'none'}."
    )
    counts = {"corpora": len(rows), "same_sign": same_sign.sum(), "passing": len(passed)}
    yield say(_CARRYING_OVER, text, first_screen=True, **counts)


def _not_pooled(comparison: ComparisonRecord) -> Iterator[Statement]:
    about, rows = comparison.provenance, comparison.findings
    yield from findings.untested(rows, about.targets)
    left_out = set(rows["target"][rows["status"] == UNTESTED])
    if "self_paced" in left_out and "total_fixation" in about.targets:
        text = "--join-times pools self-paced reading with total fixation."
        yield say(NEXT_STEP, text, first_screen=True)
    for notice in about.notices:
        if notice.endswith("not pooled."):
            yield say(FINDINGS, notice)


def _reading_notes(comparison: ComparisonRecord) -> Iterator[Statement]:
    about, effects = comparison.provenance, comparison.effects
    tests = (comparison.pooled["method"] == COMMON).sum()
    text = (
        "Each corpus is analysed alone, under its own controls. The findings rest on the common "
        f"effect, so they speak for these corpora. Their p has Holm's correction for {tests:,} "
        "tests, and so have their intervals."
    )
    yield say(READING, text, tests=tests)
    notes = []
    if len(comparison.baselines):
        notes.append("A baseline has the same predictor as its model, with a plain 95% interval.")
    for one, other in [] if about.outdated else about.sharing_texts:
        notes.append(
            f"{one} and {other} share texts, and so some of their errors. The tests allow for it."
        )
    if effects["ceiling"].notna().any() and effects["ceiling"].isna().any():
        noisy = ", ".join(effects.loc[effects["ceiling"].isna(), "corpus"].unique())
        notes.append(f"The bound is not corrected for noise in {noisy}, for lack of a ceiling.")
    controls = [one.controls for one in about.corpora.values()]
    some = {name: None for own in controls for name in own if not all(name in c for c in controls)}
    if named := [name for name in some if name.partition("_lag")[0] not in some.keys() - {name}]:
        notes.append(f"Only some of the corpora have these controls: {', '.join(named)}.")
    yield from (say(READING, note) for note in notes)


def _untrained(comparison: ComparisonRecord, found: list[Finding]) -> Iterator[Statement]:
    rows, baselines = pd.concat(one.rows for one in found), comparison.baselines
    could_run = rows["status"].isin(PASSING) & rows["model"].isin(comparison.provenance.untrainable)
    keys = ["target", "predictor", "lag"]
    ran = baselines[baselines["baseline"] == "untrained"].set_index(keys).index
    if not rows[could_run].set_index(keys).index.isin(ran).all():
        text = "No untrained baseline was run, so it is not known whether training matters."
        yield say(BASELINES, text, first_screen=True)
        yield say(NEXT_STEP, "Run the corpora with --baseline untrained.", first_screen=True)
