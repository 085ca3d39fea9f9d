"""From settings to targets: each with its values, its controls and its clusters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from horsa.data.variables import ItemTable, tie_rounding
from horsa.errors import InputError, notify, some_of
from horsa.inference.design import Control, Floats, read_control
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.inference.sample import Clusters, Labels, Sample, find_clusters, lagged

# Among few groups, any beyond these are tiny, and share one level of the control.
_MOST_GROUP_LEVELS = 50
# A total grows as length to the power 1, and a mean to the power 0. This lies halfway.
_TOTAL_POWER = 0.5
# A mean hardly follows length this closely. A total does, on any scale.
_FOLLOWS_LENGTH = 0.8
_SURE = 0.001


@dataclass(frozen=True, eq=False)
class Total:
    """A total over an item's parts is a mean times their number.

    Additive controls cannot remove a product. Given the length, the total tells no more than the
    total per part, which they can.
    """

    length: Control
    #: For a total on another scale, such as a logarithm: values, and the lengths of equal rank.
    scale: tuple[Floats, Floats] | None = None

    def per_part(self, values: Floats) -> Floats:
        """The items are the last axis."""
        return (np.interp(values, *self.scale) if self.scale else values) / self.length.values


@dataclass(frozen=True, eq=False)
class Replicates:
    """How a variable changes with the references or the readers behind it.

    For any weighted sum over items, the squares of its changes add up to its variance.
    """

    #: Rows × replicates.
    changes: NDArray[np.floating[Any]]
    #: Each item's row.
    places: Labels
    scale: float = 1.0

    def on(self, items: Labels) -> Floats:
        return np.multiply(self.changes[self.places[items]], self.scale, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Target:
    """A column to explain."""

    name: str
    values: Floats
    controls: tuple[Control, ...]
    clusters: Clusters
    #: Set where documents or passages are too few to resample. It is then a control too.
    group: Control | None = None
    #: Set for a total over an item's parts.
    total: Total | None = None
    #: For a mean over readers: what each of them changes in it.
    readers: Replicates | None = None

    @property
    def is_divided(self) -> bool:
        length = self.total and self.total.length.name
        return any(control.name == length for control in self.controls)

    @property
    def explained(self) -> Floats:
        """The values that are regressed on the controls."""
        return tie_rounding(self.as_explained(self.values)) if self.is_divided else self.values

    def as_explained(self, values: Floats) -> Floats:
        return self.total.per_part(values) if self.total and self.is_divided else values

    def readers_changes(self) -> Floats:
        """Return items × replicates: what each reader changes in the explained values."""
        assert self.readers
        moved = self.values + self.readers.on(np.arange(len(self.values))).T
        return (self.as_explained(moved) - self.explained).T

    def less(self, values: Floats) -> "Target":
        """Return what is left to explain once these values are taken away."""
        readers = self.readers and Replicates(self.readers_changes(), np.arange(len(values)))
        return replace(self, values=self.explained - values, total=None, readers=readers)


def target_names(items: ItemTable, options: AnalysisOptions) -> list[str]:
    """Return the chosen targets, or else the measures that are no predictor."""
    if options.targets is not None:
        return list(dict.fromkeys(options.targets))
    return [
        name
        for name in items.having("measure")
        if {name, items.variables[name].mean}.isdisjoint(options.predictors)
    ]


def beyond_values(target: Target, columns: Collection[str]) -> Target:
    """Hold some controls constant by their values too.

    A spline of ranks misses a control's long tail, which a predictor like it would then explain.
    """
    values = (
        Control(f"values of {control.name}", control.values, linear=True)
        for control in target.controls
        if control.name in columns
    )
    return replace(target, controls=(*target.controls, *values))


def _control_names(sample: Sample, options: AnalysisOptions) -> list[str]:
    """Return the chosen controls in order, with 'default' and 'none' resolved, and their lags."""
    chosen = ("default",) if options.controls is None else options.controls
    if "none" in chosen and len(chosen) > 1:
        raise InputError("--control none cannot be combined with other controls. Leave it out.")
    keywords = {"none": [], "default": sample.items.default_controls}
    names = (name for item in chosen for name in keywords.get(item, [item]))
    lags = (
        (name, lag) for name in names for lag in (sample.lags if name in sample.spilling else [0])
    )
    return list(dict.fromkeys(lagged(name, lag) for name, lag in lags))


def check_analysis(
    sample: Sample, options: AnalysisOptions, readouts: Collection[str] = ()
) -> None:
    """Refuse columns that the items lack, or that cannot serve. `readouts` are no columns."""
    table, controls = sample.items.table, _control_names(sample, options)
    usable = [name for name in table if name not in sample.items.having("id")]
    columns = [name for name in options.predictors if name not in (AGREEMENT, *readouts)]
    roles = {"target": options.targets or (), "control": controls, "predictor": columns}
    for role, names in roles.items():
        if unknown := [name for name in names if name not in usable]:
            raise InputError(
                f"--{role} names {some_of(unknown)}, but the columns that can be a {role} are "
                f"{some_of(usable, 40)}. Choose among them, or add a column with --covariates."
            )
    if stray := [name for name in options.categorical if name not in controls]:
        raise InputError(
            f"--categorical names {some_of(stray)}, which is not among the controls. "
            f"Add it: --control default,{stray[0]}."
        )
    for role in ("target", "predictor"):
        for name in roles[role]:
            _numbers(table[name], role)
    if both := [name for name in columns if name in roles["target"]]:
        raise InputError(f"{both[0]} is both a predictor and a target. Leave it out of one.")
    for name in controls:
        read_control(table[name], categorical=_is_categorical(sample, name, options))


def make_targets(sample: Sample, names: Sequence[str], options: AnalysisOptions) -> list[Target]:
    """Give each named column its controls, of which it is never one itself, and its clusters."""
    items, grouping = sample.items, sample.grouping
    controls = _read_controls(sample, options)
    clusters_of: dict[bytes, tuple[Clusters, Control | None]] = {}
    targets = []
    for name in names:
        values = _numbers(items.table[name])
        present = ~np.isnan(values)
        # Targets that share their clusters, as one object, share the resampling work too.
        if present.tobytes() not in clusters_of:
            clusters = find_clusters(grouping, present)
            clusters_of[present.tobytes()] = clusters, _group_control(clusters)
        clusters, group = clusters_of[present.tobytes()]
        own = [control for control in controls if control.name != name]
        if group and all(control.name != group.name for control in own):
            own.append(group)
        targets.append(Target(name, values, tuple(own), clusters, group, total_of(items, name)))
    return targets


def total_of(items: ItemTable, name: str) -> Total | None:
    """What horsa made says how it was made. Of any other column, only its values can tell."""
    if items.parts is None:
        return None
    variable, length = (
        items.variables[name],
        read_control(items.table[items.parts], categorical=False),
    )
    is_supplied = name in items.guards and not variable.unit
    if variable.mean or variable.form == "mean" or (variable.role == "feature" and not is_supplied):
        return Total(length) if variable.form == "sum" else None
    return find_total(_numbers(items.table[name]), length)


def report_doubts(sample: Sample, targets: Sequence[Target]) -> None:
    """Tell of unknown groups, of copies, and of totals that were told by their values."""
    items, grouping = sample.items, sample.grouping
    table, item, group = items.table, grouping.item, grouping.group
    if grouping.groups is not None and (
        n := (grouping.groups.isna() | (grouping.groups == "")).sum()
    ):
        notify(f"{n:,} {item}s have no {group}, and are taken as one {group}.")
    if copies := len(table) - len(np.unique(grouping.stimuli)):
        notify(
            f"Of {len(table):,} {item}s, {copies:,} repeat an earlier {grouping.stimulus}. "
            f"Tests and intervals keep the copies of a {grouping.stimulus} together."
            f"{_reader_hint(table, grouping.stimuli)}"
        )
    for target in targets:
        if target.is_divided and items.variables[target.name].form != "sum":
            notify(
                f"{target.name} grows with {item} length as a total over the {grouping.part}s "
                f"does. Under control it is taken per {grouping.part}."
            )


def _reader_hint(table: pd.DataFrame, stimuli: Labels) -> str:
    """Offer the column that tells copies apart, where most rows are copies."""
    if np.mean(np.bincount(stimuli)[stimuli] > 1) < 0.5:
        return ""
    telling = (
        name
        for name, column in table.items()
        if column.nunique() <= len(column) / 2
        and not pd.MultiIndex.from_arrays([stimuli, column]).has_duplicates
    )
    column = next(telling, "COLUMN")
    return f" If they are different people's readings, say so: --column reader={column}."


def _read_controls(sample: Sample, options: AnalysisOptions) -> list[Control]:
    controls, item = [], sample.grouping.item
    names = _control_names(sample, options)
    _report_missing(sample, names)
    for name in names:
        column = sample.items.table[name]
        control = read_control(column, categorical=_is_categorical(sample, name, options))
        if pd.Series(control.values).nunique() < 2:
            notify(f"{name} does not vary between {item}s, so it is not used as a control.")
            continue
        if not pd.api.types.is_numeric_dtype(column) and name not in options.categorical:
            _report_doubtful_categories(name, pd.Series(column.dropna().unique(), dtype="str"))
        is_feature = sample.items.variables[name].role == "feature" and not control.categorical
        if is_feature and sample.items.length in names and (total := total_of(sample.items, name)):
            control = Control(name, tie_rounding(total.per_part(control.values)))
        controls.append(control)
    return controls


def _report_missing(sample: Sample, names: list[str]) -> None:
    """One notice for a control and all its lags."""
    table, item = sample.items.table, sample.grouping.item
    lags = {name: [lagged(name, lag) for lag in sample.lags if lag] for name in names}
    for name in (name for name in names if not any(name in some for some in lags.values())):
        columns = [name, *(lag for lag in lags[name] if lag in names)]
        missing = int(table[columns].isna().any(axis=1).sum())
        if missing and table[name].nunique() > 1:
            notify(
                f"The control {name}{', or a lag of it,' if len(columns) > 1 else ''} is missing "
                f"for {missing:,} of {len(table):,} {item}s, which the controlled results "
                "leave out."
            )


def _report_doubtful_categories(name: str, levels: pd.Series) -> None:
    loose = levels.str.normalize("NFKC").str.casefold().str.strip(" .")
    if len(alike := levels[loose.duplicated(keep=False)]):
        notify(f"The control {name} has the categories {some_of(alike)}, which are kept apart.")
    is_number = pd.to_numeric(levels, errors="coerce").notna()
    if is_number.any() and not is_number.all():
        notify(
            f"The control {name} is read as categories, since {some_of(levels[~is_number], 1)} "
            "is not a number."
        )


def _is_categorical(sample: Sample, name: str, options: AnalysisOptions) -> bool:
    return name in options.categorical or sample.items.variables[name].role == "factor"


def _numbers(column: pd.Series, role: str = "target") -> Floats:
    if not pd.api.types.is_numeric_dtype(column) and column.notna().any():
        raise InputError(
            f"The {role} {column.name!r} holds text ({some_of(column.dropna().unique(), 3)}), but "
            f"a {role} needs numbers. Choose another with --{role}, or use this one as a --control."
        )
    return tie_rounding(column.astype("Float64").to_numpy(float, na_value=np.nan))


def _group_control(clusters: Clusters) -> Control | None:
    codes = clusters.grouping.codes
    if codes is None or clusters.kind != "runs" or clusters.n_groups < 2:
        return None
    sizes = np.bincount(codes, weights=clusters.labels >= 0)
    place_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    levels = np.minimum(place_by_size, _MOST_GROUP_LEVELS)[codes]
    return Control(clusters.grouping.group, levels.astype(float), categorical=True)


def find_total(values: Floats, length: Control) -> Total | None:
    """Tell whether values grow with length as a total does."""
    known = ~np.isnan(values) & (length.values > 0)
    values, lengths = values[known], length.values[known]
    if len(np.unique(lengths)) < 2 or len(np.unique(values)) < 2:
        return None
    if (values >= 0).all() or (values <= 0).all():
        sizes, of = np.abs(values[values != 0]), lengths[values != 0]
        fit = scipy.stats.linregress(np.log(of), np.log(sizes)) if np.ptp(of) else None
        if fit and fit.slope - scipy.stats.t.isf(_SURE, len(of) - 2) * fit.stderr > _TOTAL_POWER:
            return Total(length)
    rho, p = scipy.stats.spearmanr(values, lengths)
    if not (rho > _FOLLOWS_LENGTH and p < _SURE):
        return None
    distinct, counts = np.unique(lengths, return_counts=True)
    shares = np.r_[0, (counts.cumsum() - counts / 2) / len(lengths), 1]
    matched = np.r_[distinct[0] / 2, distinct, distinct[-1] + 1 / 2]
    return Total(length, (np.asarray(np.quantile(values, shares)), matched))
