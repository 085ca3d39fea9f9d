"""Every setting of a study, grouped by the stage that uses it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Self, get_type_hints

from horsa.corpus.options import ReadOptions
from horsa.data.items import ItemOptions
from horsa.encoders.options import EncodingOptions
from horsa.errors import InputError
from horsa.features.options import FeatureOptions
from horsa.inference.options import AnalysisOptions
from horsa.options import Options, option, storable
from horsa.runtime.work import MachineOptions
from horsa.settings.geometry import GeometryOptions


@dataclass(frozen=True, kw_only=True)
class SelectionOptions(Options):
    """What the statistics add and leave out."""

    covariates: str | None = option(
        None,
        "A table of further columns, joined by sentence_id or word_id, for targets or controls.",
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


@dataclass(frozen=True)
class Settings:
    """All groups of settings. Their names are unique, so users give them as one flat list."""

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
        check_names(values, *GROUPS.values())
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
        open_ended = {s.name for g in GROUPS.values() for s in fields(g) if s.metadata["plugins"]}
        known = [name for name in names_in(*GROUPS.values()) if name in stored]
        return cls.of({name: stored[name] for name in known if name not in open_ended} | changes)

    @property
    def sample_seed(self) -> int:
        own = self.geometry.sample_seed
        return self.analysis.seed if own is None else own

    def stored(self) -> dict[str, Any]:
        """Return, as JSON values, the settings that decide the result."""
        groups = (vars(getattr(self, name)) for name in GROUPS if name != "machine")
        return {name: storable(value) for group in groups for name, value in group.items()}


GROUPS: dict[str, type[Options]] = get_type_hints(Settings)

PATH_SETTINGS = tuple(
    setting.name
    for group in GROUPS.values()
    for setting in fields(group)
    if setting.metadata["path"]
)


#: The column of ids, and the settings that could pass for a model if put under [models] by mistake.
NOT_LABELS = ("sentence_id", "word_id", "surprisal", *PATH_SETTINGS)


def names_in(*groups: type[Options]) -> list[str]:
    return [setting.name for group in groups for setting in fields(group)]


def check_names(values: Mapping[str, Any], *groups: type[Options]) -> None:
    known = names_in(*groups)
    for name in values:
        if name not in known:
            close = get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"There are {', '.join(known)}."
            raise InputError(f"There is no setting {name!r} here. {hint}")
