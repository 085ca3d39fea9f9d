"""The third order, from per-item tables to every table of statistics."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from horsa.errors import notify, some_of
from horsa.inference.checks import (
    baseline_rows,
    ceiling_row,
    control_steps,
    held_out_gains,
    layer_anova,
)
from horsa.inference.correlation import Family, correlate, with_length
from horsa.inference.findings import find, shared_alpha
from horsa.inference.inputs import Inputs, mean_name
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.inference.resampling import Resampling
from horsa.inference.sample import find_clusters
from horsa.inference.tables import COLUMNS, AnalysisProvenance, ClustersProvenance, make_table
from horsa.inference.targets import Target, check_analysis, report_doubts, target_names
from horsa.rsa.normalization import spline_df
from horsa.runtime.threads import thread_count, thread_pool
from horsa.runtime.work import Progress, silent

_STAGE = "Statistics"
# Each thread holds a batch of resamples, so more would let memory grow with the machine.
_MOST_THREADS = 8


@dataclass(frozen=True, eq=False)
class Analysis:
    """The tables of `horsa.inference.tables`, and what the manifest records of them."""

    tables: dict[str, pd.DataFrame]
    provenance: AnalysisProvenance


def analyze(
    inputs: Inputs,
    options: AnalysisOptions,
    *,
    progress: Progress = silent,
    threads: int | None = None,
) -> Analysis:
    """Compute the third order. The numbers depend on the seed, and not on the threads."""
    items, sample = inputs.items, inputs.sample
    check_analysis(sample, options, inputs.readout_names)
    main_names = target_names(items, options)
    lengths = [items.length] if items.length else []
    names = list(dict.fromkeys([*main_names, *items.having("feature"), *lengths]))
    targets = inputs.targets(names, options)
    main = targets[: len(main_names)]
    length = next((target for target in targets if target.name == items.length), None)
    report_doubts(sample, main)
    alpha = shared_alpha(inputs, main)
    rivals = {kind: inputs.predictors(table, kind) for kind, table in inputs.rivals.items()}
    baselines = list(inputs.baselines())
    steps = count()

    def advance() -> None:
        progress(_STAGE, next(steps), 2 + len(baselines))

    rows: dict[str, Any] = {"baselines": []}
    with thread_pool(min(thread_count(threads), _MOST_THREADS)) as pool:
        resampling = Resampling(count=options.resamples, seed=options.seed, map=pool.map)
        advance()
        asked = {name: inputs.family(name) for name in dict.fromkeys([AGREEMENT, *inputs.families])}
        families = [inputs.means(), *asked.values(), *rivals.values()]
        means, *others = correlate(families, targets, resampling, alpha)
        tested, others = dict(zip(asked, others, strict=False)), others[len(asked) :]
        correlations = _correlations(inputs, [*tested.values(), means], length)
        rows["correlations"] = correlations
        rows["rivals"] = [
            row
            for kind, family in zip(rivals, others, strict=True)
            for row in with_length(family, length).assign(kind=kind).to_dict("records")
        ]
        ceilings = (ceiling_row(inputs.readings_of(one), one, resampling) for one in main)
        rows["ceilings"] = make_table("ceilings", filter(None, ceilings))
        rows["findings"] = list(find(inputs, main, tested, rows["ceilings"], options))
        rows["control_steps"] = [
            row
            for name, predictors in asked.items()
            for own in [[one for one in predictors if name != AGREEMENT or one.column is None]]
            for row in control_steps(own, main, correlations)
        ]

        advance()
        gains = held_out_gains(inputs, main, tested, means, resampling)
        rows["gains"] = [
            {"family": family, "model": model, "target": target, **asdict(gain)}
            for (family, model, target), gain in gains.items()
        ]
        for baseline in baselines:
            advance()
            rows["baselines"] += baseline_rows(baseline, main, length, gains, resampling, alpha)
    rows["anova"], rows["anova_groups"] = layer_anova(
        correlations.query("lag == 0"),
        inputs.pairs,
        inputs.layers,
        ungrouped=options.anova_ungrouped,
    )
    advance()
    _report_undefined(correlations, items.unit)
    tables = {name: make_table(name, rows[name]) for name in COLUMNS}
    return Analysis(tables, _provenance(inputs, main_names, targets, options))


def _correlations(inputs: Inputs, families: list[Family], length: Target | None) -> pd.DataFrame:
    kinds = dict.fromkeys(inputs.families, "column")
    kinds |= dict.fromkeys(inputs.items.having("feature"), "feature")
    kinds |= dict.fromkeys(map(mean_name, inputs.pairs_by_model()), "mean")
    kinds |= {column.name: column.readout for column in inputs.readout_columns.itertuples()}
    kinds |= {
        pair.pair: "within" if pair.model_a == pair.model_b else "between"
        for pair in inputs.pairs.itertuples()
    }
    parts = (with_length(family, length) for family in families)
    typed = [
        make_table("correlations", one.assign(kind=one["predictor"].map(kinds))) for one in parts
    ]
    return pd.concat(typed, ignore_index=True)


def _report_undefined(correlations: pd.DataFrame, item: str) -> None:
    plain = correlations["rho"].isna()
    causes = (
        ("correlations", plain, "a column is constant or has under 3 values"),
        (
            "partial correlations",
            correlations["partial_rho"].isna() & ~plain,
            f"the controls explain a column fully, or are too many for the {item}s",
        ),
    )
    for what, undefined, cause in causes:
        if undefined.any():
            targets = some_of(correlations.loc[undefined, "target"].unique())
            notify(f"{undefined.sum():,} {what} with {targets} are undefined (NaN): {cause}.")


def _provenance(
    inputs: Inputs, main: Sequence[str], targets: Sequence[Target], options: AnalysisOptions
) -> AnalysisProvenance:
    sample = inputs.sample
    everyone = np.ones(len(sample.rows[0]), bool)
    clusters = targets[0].clusters if targets else find_clusters(sample.grouping, everyone)
    values = [target.values for target in targets[: len(main) or None]]
    unknown = np.isnan(values).all(axis=0) if values else ~everyone
    left_out = dict(sample.left_out)
    if sample.left_out and unknown.any():
        left_out["without a value for any target"] = int(unknown.sum())
    return AnalysisProvenance(
        targets=list(main),
        controls={t.name: [control.name for control in t.controls] for t in targets},
        spline_df=spline_df(clusters.distinct()),
        resamples=options.resamples,
        seed=options.seed,
        anova_ungrouped=options.anova_ungrouped,
        **sample.counts,
        n_documents=clusters.n_groups,
        units={
            t.name: ClustersProvenance(kind=t.clusters.kind, count=t.clusters.count)
            for t in targets
        },
        rule=" ".join([clusters.rule, *_crossed_rule(inputs, targets[:1])]),
        n_items=int((~unknown).sum()),
        group=sample.grouping.group,
        spillover=sample.lags[-1],
        left_out=left_out,
        divided=[target.name for target in targets if target.is_divided],
    )


def _crossed_rule(inputs: Inputs, targets: Sequence[Target]) -> list[str]:
    sources = {"the references that all items share": len(inputs.reference_folds) > 0}
    sources["differences between the readers"] = any(one.readers is not None for one in targets)
    allowed = [source for source, applies in sources.items() if applies]
    return [f"They allow for {', and for '.join(allowed)}."] if allowed else []
