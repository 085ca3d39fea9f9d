"""The settings of the third order."""

from dataclasses import dataclass

from horsa.errors import InputError
from horsa.options import Options, option

#: The family of the pairs of layers, and the kind of their own agreement beside its rivals'.
AGREEMENT = "agreement"
# Each lag adds a spline for every control that spills over.
_MOST_LAGS = 10


@dataclass(frozen=True, kw_only=True)
class AnalysisOptions(Options):
    """What is correlated with what, what is held constant, and how it is tested."""

    predictors: tuple[str, ...] = option(
        (AGREEMENT,),
        "What is tested, each as a family of its own: agreement; surprisal, entropy, lens, "
        "divergence or attention, from each causal model; or a numeric column or feature.",
        flag="predictor",
        words=(AGREEMENT, "surprisal", "entropy", "lens", "divergence", "attention"),
    )
    targets: tuple[str, ...] | None = option(
        None,
        "Columns to explain, the main one first; log:MEASURE, the mean of the readers' log times; "
        "skipping, the share of readers who skipped; or none. Default: the reading measures.",
        flag="target",
        words=("skipping", "none"),
        metavar="COLUMN",
    )
    controls: tuple[str, ...] | None = option(
        None,
        "Columns to hold constant, or 'none'. For sentences, 'default' stands for n_words, "
        "word_length, log_frequency, trial, surprisal and repetition, as far as present.",
        flag="control",
        words=("default", "none"),
        metavar="COLUMN",
    )
    categorical: tuple[str, ...] = option(
        (),
        "Controls whose numbers are codes for categories. Text columns always are.",
        metavar="COLUMN",
    )
    spillover: int | None = option(
        None, "How many earlier words can affect a word's time. Default: 2.", metavar="N", minimum=0
    )
    equivalence: float = option(
        0.1, "The partial correlation below which a link is negligible.", metavar="RHO", minimum=0
    )
    resamples: int = option(
        1000,
        "Resamples for the tests and their intervals; 0 skips all that needs them.",
        metavar="N",
        minimum=0,
    )
    seed: int = option(0, "Seed of everything that is random.", metavar="N", minimum=0)
    anova_ungrouped: str = option(
        "omit",
        "What the ANOVA does with close pairs from different thirds of a model: "
        "leave them out, or count them in the group 'out'.",
        choices=("omit", "out"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "predictors", tuple(dict.fromkeys(self.predictors)))
        if self.targets == ("none",):
            object.__setattr__(self, "targets", ())
        if not self.predictors:
            raise InputError("--predictor names nothing. Leave it out to test agreement.")
        if self.equivalence >= 1:
            raise InputError(f"--equivalence is {self.equivalence}, but a correlation is below 1.")
        if (self.spillover or 0) > _MOST_LAGS:
            raise InputError(f"--spillover is {self.spillover}, but the limit is {_MOST_LAGS}.")
