"""Which features a study has: all that can be checked is checked first, and computed later."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial

from horsa.data.items import Items
from horsa.errors import InputError, notify
from horsa.features.feature import (
    Feature,
    FeatureColumn,
    Unavailable,
    check_description,
    compute_feature,
)
from horsa.features.frequency import LogFrequency
from horsa.features.options import FEATURES, GUARDS, NONE, PLUGINS, SURPRISAL, FeatureOptions
from horsa.features.senses import WordSenses
from horsa.features.yngve.scores import Yngve
from horsa.io.table import NO_HINTS, Hints
from horsa.options import FROM_PYTHON
from horsa.plugins import load_plugin
from horsa.runtime.work import Work

#: A feature's maker is called once it is known how long work is run.
Maker = Callable[[Work], Feature]

# Parsing, the only long step, comes last, so that a bad file is refused before it.
_BUILT_IN: dict[str, Callable[[FeatureOptions, Hints, Work], Feature]] = {
    LogFrequency.name: lambda options, hints, _: LogFrequency(
        options.frequencies, options.frequency_columns, hints
    ),
    WordSenses.name: lambda *_: WordSenses(),
    Yngve.name: lambda options, _, work: Yngve(options, work),
}
#: The settings that ask for a feature from a source of the user's choosing.
_SOURCES = {"log_frequency": "frequencies", "yngve": "trees"}


@dataclass(frozen=True, eq=False)
class FeaturePlan:
    items: Items
    #: Features that came with the user's tables.
    supplied: tuple[str, ...]
    makers: Mapping[str, Maker]

    @property
    def to_come(self) -> tuple[str, ...]:
        return tuple(self.makers)

    def compute(self, work: Work) -> dict[str, FeatureColumn]:
        """Return the features by name. One that is unavailable is left out, with a notice."""
        columns = {}
        work.seconds.setdefault("features", 0.0)
        for name, make in self.makers.items():
            try:
                with work.timed("features"):
                    columns[name] = compute_feature(make(work), self.items)
            except Unavailable as reason:
                notify(f"{name} is left out: {reason}")
            except InputError as error:
                if "--encoding" not in str(error) or name == LogFrequency.name:
                    raise
                raise InputError(
                    f"{error} This file must be saved again, since among texts, --encoding is "
                    "for the corpus only."
                ) from error
        return columns


def make_plan(
    items: Items, columns: Collection[str], options: FeatureOptions, hints: Hints = NO_HINTS
) -> FeaturePlan:
    """`columns` are those that the items have already."""
    asked = [name for name in _BUILT_IN if name in options.features]
    supplied = _supplied(asked, items, columns, options)
    makers: dict[str, Maker] = {
        name: partial(_BUILT_IN[name], options, hints) for name in asked if name not in supplied
    }
    for given in options.features:
        if isinstance(given, str) and given in (*FEATURES, NONE):
            continue
        feature = _from_elsewhere(given)
        if feature.name in (*columns, *makers, *FEATURES, SURPRISAL):
            raise InputError(
                f"A feature is named {feature.name}, as a column of the {items.unit}s or another "
                "feature is already. Give it another name."
            )
        makers[feature.name] = partial(_as_it_is, feature)
    return FeaturePlan(items, supplied, makers)


def _supplied(
    asked: list[str], items: Items, columns: Collection[str], options: FeatureOptions
) -> tuple[str, ...]:
    supplied = tuple(name for name in dict.fromkeys([*asked, *GUARDS]) if name in columns)
    for name in supplied:
        setting = _SOURCES.get(name)
        if setting and getattr(options, setting):
            raise InputError(
                f"The {items.unit}s have a column {name} already. Rename it, or leave out "
                f"--{setting}."
            )
        if name in asked:
            notify(f"{name} is not computed, since the {items.unit}s have a column of that name.")
    return supplied


def _from_elsewhere(given: str | Feature) -> Feature:
    if given == FROM_PYTHON:
        raise InputError(
            "One of the study's features was given in Python, which a file cannot hold. "
            "Give it to horsa.run again, or choose others with --features."
        )
    found = load_plugin(PLUGINS, given) if isinstance(given, str) else given
    feature = found() if isinstance(found, type) else found
    if not isinstance(feature, Feature):
        raise InputError(
            f"The plug-in {given!r} is no feature, which has a name and a method word_values. "
            "Repair or uninstall its package."
        )
    check_description(feature)
    return feature


def _as_it_is(feature: Feature, work: Work) -> Feature:
    return feature
