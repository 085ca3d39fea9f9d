"""`horsa evaluate`: score models against subjects, as whole RDMs and item by item."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from horsa.corpus.covariates import read_covariates
from horsa.corpus.options import ReadOptions
from horsa.data.items import ITEM, Items
from horsa.data.layers import Distances, Vectors
from horsa.encoders.checked import CheckedModel
from horsa.encoders.options import check_layer_labels
from horsa.errors import InputError, collect_notices, notify, some_of
from horsa.inference import evaluation
from horsa.inference.design import Floats
from horsa.inference.evaluation import ByItem, fdr, t_test, with_interval
from horsa.inference.resampling import Resampling
from horsa.inference.tables import with_columns
from horsa.result.record import stamp
from horsa.rsa.agreement import CORRELATIONS, correlations
from horsa.rsa.rsm import whole_rdm
from horsa.rsa.second_order import SecondOrder
from horsa.runtime.memory import available_memory
from horsa.runtime.threads import thread_count, thread_pool
from horsa.runtime.work import Progress, Work, open_work, silent, split_client
from horsa.settings import EVALUATE, Settings, locate, split_covariates
from horsa.study.evaluate.inputs import Opener, Source, as_sets, members, read_items, shared_rows
from horsa.study.evaluate.report import COLUMNS, EvaluationRecord, EvaluationReport
from horsa.study.keywords import takes_settings
from horsa.study.models import describe_models
from horsa.study.reported import Reported, check_out
from horsa.study.study_file import SUBJECTS, Study, is_study_file, recorded_study, resolve_study

# Two people never agree so well. A copy that was rounded or scaled does.
_COPY = 0.9999
# Each thread holds a resample of every RDM.
_MOST_THREADS = 8


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(EvaluationRecord, Reported):
    REPORT = EvaluationReport

    def _study(self) -> str:
        given = {name: own["given"] for name, own in self.manifest[SUBJECTS].items()}
        return recorded_study(self.COMMAND, self.manifest, **{SUBJECTS: given})


@takes_settings(EVALUATE)
def evaluate(
    subjects: Any,
    models: Mapping[str, Any] | None = None,
    *,
    corpus: Any = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """Score models against a group of subjects, and find the items on which they fail.

    Parameters
    ----------
    subjects : mapping, list, array, path or rsatoolbox RDMs
        One set: each subject's vectors or RDM by name, a file of arrays, "FILE:IT_*", or a folder
        of files. Several sets, such as regions, are a mapping of those. Or a study file (.toml).
    models : mapping of str to model
        As for `run`. Stored arrays keep their names.
    corpus : Corpus, DataFrame, list of str or path, optional
        The items' texts, for models that read them.
    out : path, optional
        A folder to save the result in.
    progress : callable, optional
    **options
        `by`, `covariates`, `comparison`, `distance`, `resamples`, and the settings of reading and
        encoding.

    Returns
    -------
    result
        With the DataFrames `evaluations`, `differences`, `item_evaluations`, `gaps_by`, `layers`
        and `items`, and with `manifest`, `verdict` and `save`, as a `Result` has them.

    Raises
    ------
    InputError
        For anything wrong with the inputs, such as two copies of one subject.
    """
    if is_study_file(subjects):
        subjects, corpus = {}, subjects
    study = resolve_study(Study(corpus, {} if models is None else models, options, out))
    if study.out is not None:
        check_out(Path(study.out).expanduser(), study, Evaluation.KIND)
    given, covariates = split_covariates(study.options)
    given, client = split_client(given)
    stored = given.pop(SUBJECTS, {})
    settings, (asked,), reading = EVALUATE.read(given)
    sets = as_sets(stored | subjects if stored and isinstance(subjects, dict) else subjects)
    _check(study.models, sets, settings)
    parts = {name: list(members(name, own)) for name, own in sets.items()}
    here, about = settings.machine.runs_here(client), None
    with collect_notices() as notices:
        read = None if study.corpus is None else read_items(study.corpus, reading, settings)
        if read:
            corpus = read[0]
            about = {"name": corpus.name, "language": corpus.language, **corpus.provenance}
            settings = replace(settings, reading=ReadOptions(**corpus.provenance["options"]))
        specs = [*(spec for own in parts.values() for _, spec in own), *study.models.values()]
        opener = Opener.of(specs, read, settings, here)
        groups = {
            name: [opener.subjects(*one, settings.geometry.distances.get(name)) for one in own]
            for name, own in parts.items()
        }
        candidates = {label: opener.model(label, spec) for label, spec in study.models.items()}
        every = {
            f"{one.model.label} of {name}" if len(own) > 1 else name: one
            for name, own in groups.items()
            for one in own
        }
        rows, left_out = shared_rows(opener.items, every | candidates)
        items = _described(opener.items, covariates, asked.by).iloc[rows].reset_index(drop=True)
        layers = _layers(candidates, settings)
        _check_memory(len(items), len(layers) + sum(len(one.names) for one in every.values()))
        with open_work(settings.machine, client, progress or silent) as work:
            rdms = partial(_rdms, opener.items, rows, settings.geometry.normalize, work)
            people = {name: _subjects(name, own, rdms) for name, own in groups.items()}
            with work.timed("encoding"):
                found = np.concatenate([rdms(*one) for one in _runs(candidates, settings)])
            with work.timed("statistics"):
                tables = _tables(people, found, layers, items, asked.by, settings, work)
    result = Evaluation(
        manifest={
            "kind": Evaluation.KIND,
            "format_version": Evaluation.FORMAT_VERSION,
            **stamp(),
            "corpus": about,
            SUBJECTS: {name: _recorded(sets[name], own) for name, own in groups.items()},
            "models": describe_models([one.model for one in candidates.values()], study.models),
            "settings": EVALUATE.stored(settings, asked),
            "left_out": left_out,
            "notices": notices,
            "timings": work.seconds,
        },
        items=items,
        layers=with_columns(layers, COLUMNS["layers"]),
        **tables,
    )
    if study.out is not None:
        result.save(study.out)
    return result


def _check(models: Any, sets: Mapping[str, Any], settings: Settings) -> None:
    geometry = settings.geometry
    if (
        not isinstance(models, Mapping)
        or not models
        or not all(isinstance(k, str) and k for k in models)
    ):
        raise InputError('Give a model or more: --model M=FILE, or in Python {"M": ...}.')
    if geometry.comparison not in CORRELATIONS:
        raise InputError(
            f"--comparison {geometry.comparison} has no noise ceiling. Choose from "
            f"{some_of(CORRELATIONS)}."
        )
    if geometry.normalize == "length":
        raise InputError("Subjects' items have no length to take out. Use --normalize zscore.")
    if unknown := [label for label in geometry.distances if label not in (*models, *sets)]:
        raise InputError(f"--model-distance names {some_of(unknown)}, which is no model or set.")
    check_layer_labels(settings.encoding.layers, models)


def _check_memory(n: int, count: int) -> None:
    # The RDMs, and for a resample their triangles, ranks and pooled ranks.
    if (needed := 5 * 8 * count * n**2) > available_memory():
        raise InputError(
            f"{count:,} RDMs of {n:,} items need about {needed / 1e9:,.0f} GB, which is more than "
            "is free. Use fewer items, or fewer --layers."
        )


def _described(items: Items, covariates: Any, by: Sequence[str]) -> pd.DataFrame:
    """Return `item_id`, any text, and whatever else is known of the items."""
    known = items.table.drop(columns=["item_id", "text"], errors="ignore")
    table = pd.DataFrame({"item_id": pd.array(items.ids, dtype="str")})
    table = pd.concat([table.assign(text=items.texts) if items.has_text else table, known], axis=1)
    if covariates is not None:
        table = table.join(read_covariates(covariates, table, reserved="", unit=ITEM))
    if unknown := [name for name in by if name not in table]:
        raise InputError(
            f"--by names {some_of(unknown)}, but the items' columns are {some_of(table, 20)}. "
            "Add it with --covariates FILE."
        )
    return table


def _runs(
    candidates: Mapping[str, Source], settings: Settings
) -> Iterator[tuple[Source, CheckedModel]]:
    for source in candidates.values():
        yield source, source.model
        for kind, seed in settings.baseline_runs:
            if baseline := source.model.baseline(kind, seed):
                yield source, baseline


def _layers(candidates: Mapping[str, Source], settings: Settings) -> pd.DataFrame:
    """Name the candidates. A baseline is one more, and says of which layer it is."""
    used = Counter(name for one in candidates.values() for name in one.names)
    rows = []
    for source, model in _runs(candidates, settings):
        kind = model.provenance.get("baseline")
        seed = f" {model.provenance.get('seed')}" * (settings.geometry.baseline_seeds > 1)
        for name, number in zip(source.names, model.layers, strict=True):
            own = f"{model.label}:{name}" if used[name] > 1 else name
            row = {"model": model.label, "number": number if model.has_depth else None}
            if kind:
                row |= {"baseline": kind, "of": own}
            rows.append({"layer": f"{own} ({kind}{seed})" if kind else own, **row})
    if settings.baseline_runs and not any("baseline" in row for row in rows):
        notify("The baselines are left out, since no model is a network.")
    return pd.DataFrame(rows)


def _rdms(
    items: Items, rows: Any, normalize: str, work: Work, source: Source, model: CheckedModel
) -> Floats:
    """Return layers × items × items, among the items that all have."""
    ids = pd.Index(items.ids)[rows]
    own = source.ids.get_indexer(ids)
    order = SecondOrder(work=replace(work, cache=False), ids=ids, unit=ITEM)
    found = np.empty((len(model.layers), len(ids), len(ids)))
    for place, (name, layer) in enumerate(model.encode(work).items()):
        if isinstance(layer, Vectors):
            (one,) = order.prepare({name: replace(layer, data=layer.data[own])}, normalize)
        else:
            (one,) = order.prepare({name: Distances(layer.data[np.ix_(own, own)])}, "none")
        found[place] = whole_rdm(one.rdm)
    return found


def _subjects(name: str, sources: Sequence[Source], rdms: Any) -> Floats:
    found = np.concatenate([rdms(one, one.model) for one in sources])
    ranks = evaluation.whole(found, found[:1], "rho-a", range(found.shape[1])).subjects[:, 0]
    names = [own for one in sources for own in one.names]
    for flat in np.flatnonzero(~ranks.any(axis=1)):
        raise InputError(f"In {name}, all distances of {names[flat]} are equal. Remove it.")
    for first, second in np.argwhere(np.triu(correlations(ranks) > _COPY, 1)):
        raise InputError(
            f"In {name}, {names[first]} and {names[second]} have the same RDM, so one subject "
            "would count twice and raise the noise ceiling. Remove one of them."
        )
    return found


def _recorded(given: Any, sources: Sequence[Source]) -> dict[str, Any]:
    specs = given.values() if isinstance(given, Mapping) else given
    specs = specs if isinstance(given, Mapping | list | tuple) else [given]
    files = (one.model.provenance for one in sources)
    return {
        "given": [locate(spec, Path.cwd()) for spec in specs],
        "names": [name for one in sources for name in one.names],
        "distances": list(dict.fromkeys(one.model.distance for one in sources)),
        "files": {one["spec"]: one["revision"] for one in files if one["kind"] == "file"},
    }


def _tables(
    sets: Mapping[str, Floats],
    models: Floats,
    layers: pd.DataFrame,
    items: pd.DataFrame,
    by: Sequence[str],
    settings: Settings,
    work: Work,
) -> dict[str, pd.DataFrame]:
    names, how, analysis = (
        layers["layer"].to_numpy(),
        settings.geometry.comparison,
        settings.analysis,
    )
    parts = defaultdict(list)
    with thread_pool(min(thread_count(work.threads), _MOST_THREADS)) as pool:
        for name, subjects in sets.items():
            count = analysis.resamples * (len(subjects) > 1)
            given = subjects, models, how, Resampling(count=count, seed=analysis.seed, map=pool.map)
            draws = evaluation.bootstrap(*given, partial(work.progress, f"Resampling {name}"))
            found = evaluation.by_item(*given, partial(work.progress, f"Items of {name}"))
            scores, differences = _of_whole_rdms(subjects, models, how, draws, names)
            own = {
                "evaluations": scores.assign(gap_reliability=found.reliability()),
                "differences": differences,
                "item_evaluations": _of_items(found, names, items["item_id"].to_numpy()),
                "gaps_by": pd.DataFrame(
                    [row for one in by for row in _by(found, names, items[one])]
                ),
            }
            for table, rows in own.items():
                parts[table].append(with_columns(rows.assign(subjects=name), COLUMNS[table]))
    tables = {table: pd.concat(own, ignore_index=True) for table, own in parts.items()}
    for table in ("evaluations", "differences", "gaps_by"):
        tables[table]["p_fdr"] = fdr(tables[table]["p"])
    rows = tables["item_evaluations"]
    rows["p_fdr"] = rows.groupby("layer")["p"].transform(fdr)
    return tables


def _of_whole_rdms(
    subjects: Floats, models: Floats, comparison: str, draws: Floats, names: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    count, n, _ = subjects.shape
    group, df = evaluation.whole(subjects, models, comparison, range(n)), min(count, n) - 1
    scores, lower = group.scores().mean(axis=0)[:, 0], group.lower(np.ones(count, int))[0]

    def error(values: Floats) -> Floats:
        if len(values) < 2:
            return np.full(values.shape[-1], np.nan)
        return evaluation.two_factor_error(values, count, n)

    se, own = error(draws[..., :-1]), draws[..., :-1]
    evaluations = {
        "layer": names,
        "score": scores,
        **with_interval(scores, se, df),
        "p": t_test(scores, se, df, sides=1),
        "ceiling_lower": lower,
        "ceiling_upper": group.upper().mean() if count > 1 else np.nan,
        "p_ceiling": t_test(lower - scores, error(draws[..., -1:] - own), df, sides=2),
        "n_subjects": count,
        "n_items": n,
    }
    a, b = np.triu_indices(len(names), 1)
    estimate, se = scores[a] - scores[b], error(own[..., a] - own[..., b])
    differences = {"a": names[a], "b": names[b], "estimate": estimate}
    differences |= with_interval(estimate, se, df) | {"p": t_test(estimate, se, df, sides=2)}
    return pd.DataFrame(evaluations), pd.DataFrame(differences)


def _of_items(found: ByItem, names: Any, ids: Any) -> pd.DataFrame:
    columns = {
        "item_id": ids,
        "layer": names[:, None],
        "score": found.scores,
        "ceiling_lower": found.lower,
        "ceiling_upper": found.upper,
        "gap": found.gaps,
        "se": evaluation.jackknife_error(found.replicates),
        "p": found.p(),
    }
    shape = found.scores.shape
    return pd.DataFrame(
        {name: np.broadcast_to(own, shape).ravel() for name, own in columns.items()}
    )


def _by(found: ByItem, names: Any, column: pd.Series) -> Iterator[dict[str, Any]]:
    """Yield each layer's mean gap in each category, or its correlation with a number."""
    for layer, name in enumerate(names):
        gaps, replicates = found.gaps[layer], found.replicates[:, layer]
        row, known = {"layer": name, "column": column.name}, column[~np.isnan(gaps)].dropna()
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.nan)
            rho, p = evaluation.against_column(gaps, replicates, values)
            yield row | {"n_items": len(known), "rho": rho, "p": p}
            continue
        for level, own in known.groupby(known, sort=False, observed=True).groups.items():
            se = evaluation.jackknife_error(replicates[:, own].mean(axis=1))
            means = {"score": found.scores[layer, own].mean(), "gap": gaps[own].mean()}
            yield row | means | {"level": level, "n_items": len(own), "se": se}
