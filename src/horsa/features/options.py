"""The settings of the linguistic features."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from horsa.errors import InputError
from horsa.features.feature import SUMMARIES, Feature
from horsa.inference.options import AGREEMENT
from horsa.options import Options, option
from horsa.plugins import plugin_names

FEATURES = ("log_frequency", "word_senses", "yngve")
SURPRISAL = "surprisal"
#: The features that a link with a reading time must survive. A column of that name always counts.
GUARDS = ("log_frequency", SURPRISAL)
ENGLISH_SURPRISAL = "openai-community/gpt2"
NONE = "none"
PLUGINS = "horsa.features"


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(Options):
    """Which features are computed, and from what."""

    features: tuple[str | Feature, ...] = option(
        FEATURES,
        "The linguistic features to compute, besides surprisal. default stands for the three "
        "built in. none turns off the default surprisal too.",
        choices=(*FEATURES, "default", NONE),
        plugins=PLUGINS,
        objects=Feature,
    )
    frequencies: str | None = option(
        None,
        "The BNC list or a table of words and counts, to use instead of the wordfreq package.",
        metavar="FILE",
        path=True,
    )
    frequency_columns: tuple[str, ...] = option(
        (),
        "The columns of the words and of the counts in --frequencies, if they are not known.",
        metavar="WORD,COUNT",
    )
    trees: str | None = option(
        None,
        "Penn-style trees of the sentences, for Yngve scores instead of spaCy's parse.",
        metavar="FILE",
        path=True,
    )
    yngve: str = option(
        "mean",
        "How the depths of a sentence's words become its Yngve score.",
        choices=SUMMARIES,
    )
    yngve_punctuation: bool = option(False, "Count punctuation as words in Yngve scores.")
    surprisal: str | None = option(
        None,
        "A causal language model whose surprisal is a feature and a control, or none. Default, "
        "for reading times: the corpus's own column, else the first causal model of the run, "
        f"else for English {ENGLISH_SURPRISAL}.",
        words=(NONE,),
        metavar="MODEL",
    )

    @property
    def surprisal_model(self) -> str | None:
        return None if self.surprisal == NONE else self.surprisal

    def including(self, names: Iterable[str], columns: Collection[str]) -> Self:
        """Add the features among some names, unless they are columns already."""
        others = [name for name in names if name not in (*columns, *self.features, AGREEMENT)]
        added = [name for name in others if name in (*FEATURES, *plugin_names(PLUGINS))]
        kept = (feature for feature in self.features if feature != NONE)
        return replace(self, features=(*kept, *added)) if added else self

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen: list[str | Feature] = []
        for given in self.features:
            parts = FEATURES if given == "default" else (given,)
            chosen += [part for part in parts if part not in chosen]
        object.__setattr__(self, "features", tuple(chosen))
        if NONE in chosen and len(chosen) > 1:
            raise InputError("--features takes either none or the names of features, not both.")
        if self.frequency_columns and (len(self.frequency_columns) != 2 or not self.frequencies):
            raise InputError(
                "--frequency-columns takes the two columns of --frequencies that hold its words "
                "and its counts. Give both settings, as in --frequency-columns Word,Count."
            )
        for setting, feature in (("frequencies", "log_frequency"), ("trees", "yngve")):
            if getattr(self, setting) is not None and feature not in self.features:
                raise InputError(
                    f"--{setting} is only used for {feature}, which --features leaves out. "
                    f"Add {feature} to --features, or drop --{setting}."
                )
