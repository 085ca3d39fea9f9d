"""`horsa contrast`: score the words, and contrast the conditions in readers and in models."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.corpus.corpus import Corpus
from horsa.corpus.layout import REGION_WORDS
from horsa.corpus.loading import as_corpus
from horsa.corpus.options import ReadOptions
from horsa.corpus.words import word_ids
from horsa.data.items import Items
from horsa.encoders.options import WORD_READOUTS
from horsa.errors import InputError, collect_notices, notify, quietly
from horsa.features.feature import Unavailable, compute_feature
from horsa.features.frequency import LogFrequency
from horsa.inference.contrasts import over_items, tested
from horsa.inference.resampling import Resampling
from horsa.inference.tables import with_columns
from horsa.result.record import stamp
from horsa.runtime.work import Progress, open_work, silent, split_client
from horsa.settings import CONTRAST
from horsa.study.contrast.design import CELL, REGIONS, Design
from horsa.study.contrast.effects import (
    PREDICTED,
    READING,
    Contrasted,
    judge,
    pick,
    predicted_times,
    with_readers,
)
from horsa.study.contrast.report import COLUMNS, ContrastRecord, ContrastReport
from horsa.study.keywords import takes_settings
from horsa.study.models import describe_models
from horsa.study.reported import Reported, check_out
from horsa.study.score import Scoring
from horsa.study.study_file import Study, resolve_study


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Contrasts(ContrastRecord, Reported):
    REPORT = ContrastReport


@takes_settings(CONTRAST)
def contrast(
    corpus: Any,
    models: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Contrasts:
    """Test whether models show an experiment's effect at its critical word, as readers do.

    Parameters
    ----------
    corpus : Corpus, DataFrame or path
        Words with `item`, `condition` and `region`, with or without readers' times; sentences with
        `item`, `condition` and `critical_position`; or a study file (.toml).
    models : mapping of str to model
        As for `run`. Without any, only the readers are tested.
    out : path, optional
        A folder to save the result in.
    progress : callable, optional
    **options
        `contrasts`, as in ``{"npz": ("NPZ_AMB", "NPZ_UAMB")}``; `critical`; `readouts`; and the
        settings of reading, encoding and comparing layers.

    Returns
    -------
    result
        With the DataFrames `findings`, `effects`, `item_effects`, `condition_means` and `long`,
        and with `manifest`, `verdict` and `save`, as a `Result` has them.

    Raises
    ------
    InputError
        For anything wrong with the design or the models, before the long work.
    """
    study = resolve_study(Study(corpus, {} if models is None else models, options, out))
    if study.out is not None:
        check_out(Path(study.out).expanduser(), study, Contrasts.KIND)
    given, client = split_client(study.options)
    settings, (asked, wanted), reading = CONTRAST.read(given)
    corpus = as_corpus(study.corpus, reading)
    settings = replace(settings, reading=ReadOptions(**corpus.provenance["options"]))
    with collect_notices(list(corpus.provenance["notices"])) as notices:
        items = replace(corpus, measures=()).items("word", context=settings.items.context)
        design = Design.of(corpus, items, asked)
        measures = [name for name in corpus.measures if name in corpus.word_readings]
        readings = _readings(corpus, design, measures)
        if not (study.models or measures):
            raise InputError(f"{corpus.name} has no reading times, so a contrast needs a --model.")
        names = list(wanted.readouts) if study.models else []
        has_fillers = readings.loc[readings["is_filler"], measures].notna().any(axis=None)
        if has_fillers and "surprisal" not in names and set(names) & set(WORD_READOUTS):
            names.append("surprisal")
        scoring = Scoring.check(study.models, corpus, items, settings, names, client)
        with open_work(settings.machine, client, progress or silent) as work:
            scores, baselines = scoring.tables(work)
        words = design.words.merge(scores, "left", "word_id")
        variables = scoring.columns.rename(columns={"readout": "family"})
        slopes: dict[str, float] = {}
        if has_fillers:
            predicted, slopes = _predictions(words, readings, measures[0], items, variables)
            words = words.assign(
                **{f"{label}:{PREDICTED}": own for label, own in predicted.items()}
            )
            added = {"name": [f"{label}:{PREDICTED}" for label in slopes], "model": list(slopes)}
            variables = pd.concat([pd.DataFrame(added).assign(family=PREDICTED), variables])
    variables = pd.concat([pd.DataFrame({"name": measures, "family": READING}), variables])
    seeds = {
        run: design.words.merge(own, on="word_id")
        for run, own in (
            baselines.groupby(["baseline", "seed"], sort=False) if len(baselines) else ()
        )
    }
    resampling = Resampling(count=settings.analysis.resamples, seed=settings.analysis.seed)
    result = Contrasts(
        manifest={
            "kind": Contrasts.KIND,
            "format_version": Contrasts.FORMAT_VERSION,
            **stamp(),
            "corpus": {"name": corpus.name, "language": corpus.language, **corpus.provenance},
            "models": describe_models(scoring.models.open_all(), study.models),
            "readouts": scoring.readouts.provenance,
            "settings": CONTRAST.stored(settings, asked, wanted),
            "contrasts": design.contrasts,
            "left_out": design.left_out,
            "slopes": slopes,
            "notices": notices,
            "timings": work.seconds,
        },
        variables=with_columns(variables, COLUMNS["variables"]),
        long=_long(design, words, readings),
        **_tables(design, variables, readings, words, seeds, resampling),
    )
    if study.out is not None:
        result.save(study.out)
    return result


def _readings(corpus: Corpus, design: Design, measures: list[str]) -> pd.DataFrame:
    """Return each reader's times with the design. A word has its region's whole time."""
    rows = corpus.word_readings
    if not measures:
        return design.words.iloc[:0]
    times = rows[measures].mul(rows.get(REGION_WORDS, 1), axis=0).assign(word_id=word_ids(rows))
    if "reader" in rows:
        times.insert(0, "reader", rows["reader"].astype("str"))
    return times.merge(design.words, on="word_id")


def _predictions(
    words: pd.DataFrame, readings: pd.DataFrame, measure: str, items: Items, variables: pd.DataFrame
) -> tuple[dict[str, pd.Series], dict[str, float]]:
    """Return, by model, the words' predicted times and the milliseconds for one bit."""
    times = readings.groupby("word_id")[measure].agg(["mean", "count"])
    times, controls = (
        times.reindex(words["word_id"]).set_axis(words.index),
        items.table[["word_length"]],
    )
    with suppress(Unavailable), quietly():
        controls = controls.assign(frequency=compute_feature(LogFrequency(None), items).values)
    predicted, slopes = {}, {}
    for column in variables[variables["family"] == "surprisal"].itertuples():
        if found := predicted_times(words, words[column.name], times, controls):
            predicted[column.model], slopes[column.model] = found
        else:
            notify("The fillers have too few words with times to turn surprisal into milliseconds.")
    return predicted, slopes


def _tables(
    design: Design,
    variables: pd.DataFrame,
    readings: pd.DataFrame,
    words: pd.DataFrame,
    seeds: Mapping[tuple[str, int], pd.DataFrame],
    resampling: Resampling,
) -> dict[str, pd.DataFrame]:
    parts, findings = defaultdict(list), []
    for contrast in design.contrasts:
        weights = design.weights(contrast)
        for family, own in variables.groupby("family", sort=False):
            names, rows = list(own["name"]), readings if family == READING else words
            found = Contrasted.of(rows, names, weights)
            if not (found.effects.columns.get_level_values("region") >= 0).any():
                continue
            baselines = _baselines(seeds, names, weights)
            tests = {}
            for kind, effects in [(None, found.effects), *baselines.items()]:
                estimates = (
                    with_readers(effects, rows, weights)
                    if family == READING
                    else over_items(effects)
                )
                key = {"contrast": contrast, "baseline": kind}
                tests[kind] = tested(estimates, effects, resampling).reset_index().assign(**key)
                parts["effects"].append(tests[kind])
                parts["item_effects"].append(_stacked(effects, "effect").assign(**key))
            parts["condition_means"].append(_stacked(found.means, "mean").assign(contrast=contrast))
            models = tests[None]["variable"].map(own.set_index("name")["model"])
            for model, rows in (
                tests[None].groupby(models) if family not in (READING, PREDICTED) else ()
            ):
                row = judge(pick(rows), found.effects, baselines, resampling)
                findings.append(row | {"family": family, "model": model})
    if not parts:
        raise InputError("No contrast has two items with values at or after the critical word.")
    tables = {name: pd.concat(own) for name, own in parts.items()} | {
        "findings": pd.DataFrame(findings)
    }
    return {name: with_columns(table, COLUMNS[name]) for name, table in tables.items()}


def _baselines(
    seeds: Mapping[tuple[str, int], pd.DataFrame], names: list[str], weights: pd.Series
) -> dict[str, pd.DataFrame]:
    """Return the items' effects under each kind of baseline, as their means over its seeds."""
    by_kind = defaultdict(list)
    for (kind, _), rows in seeds.items():
        if known := [name for name in names if name in rows and rows[name].count()]:
            by_kind[kind].append(Contrasted.of(rows, known, weights).effects)
    return {
        kind: pd.concat(own).groupby("item", sort=False).mean() for kind, own in by_kind.items()
    }


def _stacked(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table.stack(["variable", "region"]).dropna().rename(name).reset_index()


def _long(design: Design, words: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    scores = words.columns.difference(design.words.columns, sort=False)
    rows = readings.merge(words[["word_id", *scores]], on="word_id") if len(readings) else words
    conditions = {condition for own in design.contrasts.values() for condition in own}
    rows = rows[rows["condition"].isin(conditions) & rows["region"].isin(REGIONS)]
    first = [
        *["reader"] * ("reader" in rows),
        *CELL,
        "region",
        "word_id",
        "sentence_id",
        "position",
        "word",
    ]
    rest = rows.columns.difference([*first, "is_filler"], sort=False)
    return rows[[*first, *rest]].astype({"region": "int64"}).reset_index(drop=True)
