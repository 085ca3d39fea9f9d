"""Every setting of a study, by the stage that uses it, as users give it and as results store it."""

import os
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from numbers import Integral
from pathlib import Path
from typing import Any, Self, get_type_hints

import pandas as pd

from horsa.corpus.options import ReadOptions
from horsa.data.items import ItemOptions
from horsa.data.layers import PRECOMPUTED
from horsa.encoders.checked import BASELINES
from horsa.encoders.options import WORD_READOUTS, EncodingOptions, is_built_in
from horsa.errors import InputError
from horsa.features.options import NONE, FeatureOptions
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.options import FROM_PYTHON, Options, Setting, option, storable
from horsa.rsa.agreement import COMPARISONS
from horsa.rsa.distances import ANGULAR, DISTANCES
from horsa.rsa.normalization import NORMALIZATIONS
from horsa.rsa.rsm import RSM_COMPARISONS
from horsa.runtime.work import MachineOptions


@dataclass(frozen=True, kw_only=True)
class GeometryOptions(Options):
    """How layers are compared."""

    distance: str | None = option(
        None,
        "The distance between sentences or words. Default: correlation, but cosine for tf-idf.",
        choices=DISTANCES,
    )
    distances: Mapping[str, str] = option(
        {}, "One model's own distance.", flag="model-distance", metavar="LABEL=DISTANCE"
    )
    normalize: str = option(
        "none",
        "What is done to each dimension, over sentences or words, first. length takes sentence "
        "length out of it and z-scores it.",
        choices=NORMALIZATIONS,
    )
    comparison: str = option(
        "tau-a", "The measure by which two layers' distances are compared.", choices=COMPARISONS
    )
    rsm_comparison: str = option(
        "tau-a", "The measure between whole matrices, for the RSM.", choices=RSM_COMPARISONS
    )
    pairs: tuple[str, ...] = option(
        ("all",),
        "The pairs of layers: all, adjacent, within, between, matched (by relative depth), or "
        "names such as B11-B12.",
        words=("all", "adjacent", "within", "between", "matched"),
        metavar="PAIRS",
    )
    sample: int | None = option(
        None,
        "Compare each sentence or word with a seeded sample of K others, in linear time.",
        metavar="K",
        minimum=2,
    )
    baselines: tuple[str, ...] = option(
        (),
        "Encode again with seeded random weights, or with each sentence's words shuffled.",
        flag="baseline",
        choices=(*BASELINES, NONE),
    )
    baseline_seeds: int = option(1, "How many seeds each baseline gets.", metavar="N", minimum=1)
    sample_seed: int | None = option(
        None,
        "The seed of sampled items and of baselines, if it should differ from --seed.",
        metavar="N",
        minimum=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if NONE in self.baselines and len(self.baselines) > 1:
            raise InputError("--baseline takes either none or the names of baselines, not both.")
        if NONE in self.baselines:
            object.__setattr__(self, "baselines", ())

    def check_unit(self, unit: str) -> None:
        if self.normalize == "length" and unit != "sentence":
            raise InputError(
                "--normalize length takes a sentence's number of words out of its vector, so it "
                "does not apply to --unit word. Use --normalize zscore, or leave it out."
            )

    def beside(self, unit: str, distances: Iterable[str]) -> list[str]:
        """Return the normalisations whose result stands beside the study's own, and can differ."""
        of_vectors = set(distances) - {PRECOMPUTED}
        is_plain, of_sentences = self.normalize == "none", unit == "sentence"
        applies = {
            "center": of_sentences and is_plain and not of_vectors.isdisjoint(ANGULAR),
            "zscore": not of_sentences and is_plain,
            "length": of_sentences and self.normalize != "length",
        }
        return [name for name in applies if applies[name] and of_vectors]


@dataclass(frozen=True, kw_only=True)
class SelectionOptions(Options):
    """What the statistics add and leave out."""

    covariates: str | None = option(
        None,
        "A table of further columns, joined by sentence_id, word_id or item_id.",
        metavar="FILE",
        path=True,
    )
    exclude_readers: tuple[str, ...] = option(
        (), "Readers to leave out of the reading measures.", metavar="READERS"
    )
    exclude_sentences: tuple[str, ...] = option(
        (),
        "Sentences to leave out of the statistics. They stay in the distance matrices.",
        metavar="IDS",
    )


@dataclass(frozen=True, kw_only=True)
class ReadoutOptions(Options):
    """What `score` and `contrast` take from each model."""

    readouts: tuple[str, ...] = option(
        ("surprisal",),
        "What each model gives for a word. All come from one forward pass.",
        flag="readout",
        choices=(*WORD_READOUTS, AGREEMENT),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.readouts:
            raise InputError("--readout names nothing. Leave it out to get surprisal.")
        object.__setattr__(self, "readouts", tuple(dict.fromkeys(self.readouts)))


@dataclass(frozen=True, kw_only=True)
class ContrastOptions(Options):
    """What `contrast` compares."""

    contrasts: Mapping[str, str | list[str]] = option(
        {},
        "A contrast's name and its conditions: A,B for A − B, or A,B,C,D for (A − B) − (C − D). "
        "With only two conditions, none is needed.",
        flag="contrast",
        lists=True,
        metavar="NAME=A,B",
    )
    critical: str | None = option(
        None, "The region of the critical word, if that is not 0.", metavar="LABEL"
    )

    def __post_init__(self) -> None:
        if isinstance(self.critical, Integral):
            object.__setattr__(self, "critical", str(self.critical))
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions(Options):
    """What `evaluate` relates the items' gaps to."""

    by: tuple[str, ...] = option(
        (),
        "Columns of the items. The gaps are summed up by a category, and tested against a number.",
        metavar="COLUMNS",
    )


@dataclass(frozen=True)
class Settings:
    """All groups of a run's settings. Their names are unique, so users give them flat."""

    reading: ReadOptions
    items: ItemOptions
    encoding: EncodingOptions
    geometry: GeometryOptions
    features: FeatureOptions
    analysis: AnalysisOptions
    selection: SelectionOptions
    machine: MachineOptions

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        check_names(values, names_in(*GROUPS.values()))
        groups: dict[str, Any] = {
            name: group(**{key: values[key] for key in names_in(group) if key in values})
            for name, group in GROUPS.items()
        }
        return cls(**groups)

    @classmethod
    def restored(cls, stored: Mapping[str, Any], **changes: Any) -> Self:
        """Return a result's settings for the statistics, with some changed.

        What only a run needs is not looked for again, since its plug-ins may be gone.
        """
        kept = [one.name for one in SETTINGS if one.name in stored and not one.plugins]
        return cls.of({name: stored[name] for name in kept} | changes)

    @property
    def sample_seed(self) -> int:
        own = self.geometry.sample_seed
        return self.analysis.seed if own is None else own

    @property
    def baseline_runs(self) -> list[tuple[str, int]]:
        seeds = range(self.sample_seed, self.sample_seed + self.geometry.baseline_seeds)
        return [(kind, seed) for kind in dict.fromkeys(self.geometry.baselines) for seed in seeds]

    def stored(self) -> dict[str, Any]:
        """Return, as JSON values, the settings that decide the result."""
        return RUN.stored(self)


GROUPS: dict[str, type[Options]] = get_type_hints(Settings)

#: Those of the other analyses.
OTHER_GROUPS: tuple[type[Options], ...] = (ReadoutOptions, ContrastOptions, EvaluationOptions)

SETTINGS = tuple(one for group in (*GROUPS.values(), *OTHER_GROUPS) for one in group.declared())

PATH_SETTINGS = tuple(setting.name for setting in SETTINGS if setting.path)

#: The column of ids, and the settings that could pass for a model if put under [models] by mistake.
NOT_LABELS = ("sentence_id", "word_id", "item_id", "surprisal", *PATH_SETTINGS)


def names_in(*groups: type[Options]) -> list[str]:
    return [setting.name for group in groups for setting in group.declared()]


@dataclass(frozen=True)
class Question:
    """The settings that one function or command takes."""

    groups: Sequence[type[Options]]
    #: Those of the groups' settings that mean nothing to it.
    without: Sequence[str] = ()
    #: The defaults in which it differs from a run.
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def declared(self, *groups: type[Options]) -> list[Setting]:
        """List its settings, or those of some groups."""
        return [
            replace(one, default=self.defaults.get(one.name, one.default))
            for group in groups or self.groups
            for one in group.declared()
            if one.name not in self.without
        ]

    def read(self, given: Mapping[str, Any]) -> tuple[Settings, list[Any], dict[str, Any]]:
        """Return a run's settings, those of the other groups, and what was given for reading."""
        check_names(given, [one.name for one in self.declared()])
        values = {**self.defaults, **given}

        def of(*groups: type[Options]) -> dict[str, Any]:
            return {name: values[name] for name in names_in(*groups) if name in values}

        own = [group(**of(group)) for group in self.groups if group in OTHER_GROUPS]
        return Settings.of(of(*GROUPS.values())), own, of(ReadOptions)

    def stored(self, settings: Settings, *others: Options) -> dict[str, Any]:
        """Return its settings as JSON values. Where the work was done decides nothing."""
        values = ChainMap(*map(vars, (*vars(settings).values(), *others)))
        groups = (group for group in self.groups if group is not MachineOptions)
        return {one.name: storable(values[one.name]) for one in self.declared(*groups)}


RUN = Question(tuple(GROUPS.values()))
READ = Question([ReadOptions])
ENCODE = Question([ReadOptions, ItemOptions, EncodingOptions, MachineOptions])
REANALYSE = Question([AnalysisOptions, SelectionOptions])

_OF_MODELS = (ReadOptions, ItemOptions, EncodingOptions, GeometryOptions, MachineOptions)
_OF_RUNS_ALONE = (
    *(name for name in names_in(AnalysisOptions) if name not in ("resamples", "seed")),
    *("rsm_comparison", "exclude_readers", "exclude_sentences"),
)
SCORE = Question(
    (ReadoutOptions, *_OF_MODELS),
    without=("rsm_comparison", "baselines", "baseline_seeds"),
    defaults={"unit": "word"},
)
CONTRAST = Question(
    (ContrastOptions, ReadoutOptions, AnalysisOptions, *_OF_MODELS),
    without=(*_OF_RUNS_ALONE, "unit"),
    defaults={"unit": "word", "baselines": ("untrained",), "baseline_seeds": 5},
)
EVALUATE = Question(
    (EvaluationOptions, SelectionOptions, AnalysisOptions, *_OF_MODELS),
    without=(*_OF_RUNS_ALONE, "pairs", "sample", "sample_seed", "word_boundary"),
    defaults={"comparison": "rho-a"},
)


def check_names(values: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in values:
        if name not in known:
            close = get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"There are {', '.join(known)}."
            raise InputError(f"There is no setting {name!r} here. {hint}")


def absolute(path: str | os.PathLike[str], folder: Path) -> str:
    return os.path.normpath(folder / os.path.expanduser(path))  # noqa: PTH111 (never raises)


def locate(spec: Any, folder: Path) -> str:
    """Make a spec absolute if it names something in `folder`. A name stays as it is."""
    if not isinstance(spec, str | os.PathLike):
        return FROM_PYTHON
    if is_built_in(spec):
        return str(spec)
    text = os.fspath(spec)
    file = text.rpartition(":")[0] or text  # arrays.npz:key
    exists = any(os.path.exists(absolute(name, folder)) for name in (text, file))  # noqa: PTH110
    return absolute(text, folder) if exists and text else text


def with_absolute_paths(options: Mapping[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Resolve the settings that are paths, from `folder` or else the working directory."""
    folder, resolved = folder or Path.cwd(), dict(options)
    for name, value in options.items():
        if isinstance(value, str | os.PathLike) and value != FROM_PYTHON:
            if name in PATH_SETTINGS:
                resolved[name] = absolute(value, folder)
            elif name == "surprisal" and value != NONE:
                resolved[name] = locate(value, folder)
    return resolved


def split_covariates(options: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """Return settings that can be stored, and the covariates' path or DataFrame, if any."""
    covariates = options.get("covariates")
    if isinstance(covariates, pd.DataFrame):
        return {**options, "covariates": FROM_PYTHON}, covariates
    return dict(options), covariates
