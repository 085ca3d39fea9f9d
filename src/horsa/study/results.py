"""What users hold: a record, with the methods that need the statistics or the report."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from horsa.encoders.options import WORD_READOUTS
from horsa.errors import InputError, notify
from horsa.inference.options import AGREEMENT
from horsa.io.table import Hints
from horsa.report.comparison import ComparisonReport
from horsa.report.run import RunReport
from horsa.result.comparison import COMPARISON, ComparisonRecord, Member
from horsa.result.disagreements import disagreements, pairs_between
from horsa.result.folder import kind_in
from horsa.result.long import long_table, picked_columns
from horsa.result.record import stamp
from horsa.result.run import RunRecord
from horsa.result.storage import restore
from horsa.runtime.work import silent
from horsa.settings import (
    REANALYSE,
    Settings,
    check_names,
    names_in,
    split_covariates,
    with_absolute_paths,
)
from horsa.study.contrast.analysis import Contrasts
from horsa.study.evaluate.analysis import Evaluation
from horsa.study.keywords import takes_settings
from horsa.study.reported import Reported
from horsa.study.study_file import corpora_text, study_text
from horsa.study.third_order import third_order


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(RunRecord, Reported):
    """What a study found, as DataFrames. `horsa.run` and `horsa.load` make one.

    A table that does not apply has no rows. Tables with a row per item are in corpus order, and
    start with the item's id as text: `sentence_id`, or `word_id` where words are the items.

    Attributes
    ----------
    manifest : mapping
        Settings, model revisions, input checksums and notices, as JSON values.
    findings : DataFrame
        The conclusion for each target, `family` and model: a status, an interval and a bound.
    sentences : DataFrame
        `sentence_id`, `text`, `n_words`, `word_length`, `document` and `trial` where the corpus
        tells them, then the reading measures, features and covariates.
    words : DataFrame
        Where words are the items: `word_id`, `sentence_id`, `position`, `word`, then the controls,
        reading measures, features and covariates.
    readings : DataFrame
        `reader`, `sentence_id` and the reading measures.
    word_readings : DataFrame
        The same per word, from which the means are taken again when readers are left out.
    readouts, baseline_readouts : DataFrame
        The id, then one column per readout and layer; for baselines, `baseline` and `seed` too.
    readout_columns : DataFrame
        `name`, `readout`, `model` and `layer` of each of those columns.
    layers : DataFrame
        `name`, `model`, `layer`, `depth` (the model's top layer), `width`, `distance` and
        `tied_share` (of pairs of distances within a row).
    pairs : DataFrame
        `pair`, `name_a`, `model_a`, `layer_a`, `name_b`, `model_b`, `layer_b`.
    agreement, centered_agreement, zscored_agreement, length_free_agreement : DataFrame
        The id, then one column per pair; the last three with each layer normalised first.
    baseline_agreement : DataFrame
        `baseline`, `seed`, the id, then one column per pair that has a baseline.
    row_means, row_sds : DataFrame
        The id, then one column per layer: the mean and SD of the item's distances.
    reference_folds : DataFrame
        For the tests: how each column of those tables changes between folds of the references.
    neighbors : DataFrame
        `layer` (its name), `sentence` or `word`, `rank` (1 to 10), `neighbor` and `distance`.
        Items are given by their row numbers.
    rsm : DataFrame
        Layers × layers, with the layers' names as index and columns.
    correlations, control_steps, rivals, gains, baselines, ceilings, anova, anova_groups : DataFrame
        The third order.
    """

    REPORT = RunReport

    @takes_settings(REANALYSE)
    def analyze(self, *, threads: int | None = None, **options: Any) -> "Result":
        """Return a new result with other statistics. Nothing is encoded or compared again.

        Parameters
        ----------
        threads : int, optional
        **options
            Settings of the statistics. `covariates` may be a DataFrame. The rest keep their values.

        Raises
        ------
        InputError
            For an unknown column, reader or sentence.
        """
        check_names(options, names_in(*REANALYSE.groups))
        stored = self.provenance.settings
        changes, covariates = split_covariates(with_absolute_paths(options))
        first_seed = Settings.restored(stored).sample_seed
        if changes.get("seed", first_seed) != first_seed:
            changes["sample_seed"] = first_seed  # the study file must repeat its draws
        settings = Settings.restored(stored, **changes, threads=threads)
        stored = stored | {name: settings.stored()[name] for name in changes}
        circular = [label for label, model in self.provenance.models.items() if model.circular]
        if circular and set(stored["exclude_readers"]) != set(self.provenance.excluded.readers):
            raise InputError(
                f"The model {circular[0]} is made of the readers' times, so other readers need a "
                "new run. Give the result's study.toml to horsa.run, with --exclude-readers."
            )
        observations = self.observations()
        if "covariates" in options:
            hints = Hints.of({"options": stored, "counts": self.provenance.corpus.counts})
            observations = observations.with_covariates(covariates, hints)
        observations = observations.with_exclusions(settings).with_targets(
            settings.analysis.targets
        )
        made = {
            *self.readout_columns["readout"],
            *observations.items,
            *[AGREEMENT] * len(self.layers),
        }
        for name in settings.analysis.predictors:
            if name in (AGREEMENT, *WORD_READOUTS) and name not in made:
                raise InputError(
                    f"This result has no {name}, which needs a new run. Give its study.toml to "
                    f"horsa.run, with --predictor {name}."
                )
        manifest, tables = third_order(
            observations, self.tables(), self.provenance, settings, stored, silent
        )
        return Result(manifest=manifest | {"reanalysed": stamp()}, **tables)

    @takes_settings()
    def disagreements(
        self, a: str, b: str, *, n: int | None = 10, adjust: bool = True
    ) -> pd.DataFrame:
        """Return the sentences or words on which two layers or models disagree most.

        Parameters
        ----------
        a, b : str
            Names of layers, or labels of models. Two models are compared by their mean agreement
            over layers of the same relative depth, and a model with itself over all its pairs.
        n : int or None, default 10
            How many items to return; None for all.
        adjust : bool, default True
            Judge an item against those of its length. Without this, the list is often just the
            shortest sentences.

        Returns
        -------
        DataFrame
            The item's id, text and length, its `agreement`, the `expected` agreement, and `z`:
            their difference in standard deviations. The lowest `z` comes first.

        Raises
        ------
        InputError
            For an unknown name, or layers that the study did not compare.
        """
        return disagreements(self, pairs_between(self, a, b), n=n, adjust=adjust)

    @takes_settings()
    def to_long(self, *, pairs: str | Iterable[str] = ()) -> pd.DataFrame:
        """Return a row per reader and analysed item, for mixed models.

        It holds the reader's own measures, the controls, the features, each model's mean
        agreement and each other finding's predictor, with their lags. The names suit R, so
        `G:mean` is `G_mean`. A corpus without readers gives a row per item.

        Parameters
        ----------
        pairs : str or iterable of str, optional
            Pairs such as "G3-G9", or readouts such as "G:lens3", to add as the last columns.

        Raises
        ------
        InputError
            For an unknown pair.
        """
        named = [pairs] if isinstance(pairs, str) else list(pairs)
        return long_table(
            self.inputs(),
            self.provenance.analysis,
            [*picked_columns(self), *named],
            own=self.own_columns,
        ).table

    def _study(self) -> str:
        return study_text(self.provenance, self.sentences.columns)

    def __repr__(self) -> str:
        return (
            f"<horsa.Result of {self.provenance.corpus.name!r}: {len(self.items):,} {self.unit}s, "
            f"{len(self.layers):,} layers, {len(self.pairs):,} pairs>"
        )


_KINDS: dict[str | None, type[Reported]] = {one.KIND: one for one in (Contrasts, Evaluation)}


@takes_settings()
def load(folder: str | os.PathLike[str]) -> Any:
    """Open what `run`, `contrast` or `evaluate` saved.

    No model is needed, and nothing in the folder is run as code.

    Raises
    ------
    InputError
        If the folder holds no result, a damaged one, or one from a newer horsa.
    """
    path = Path(folder).expanduser()
    if kind_in(path) == COMPARISON:
        raise InputError(
            f"{path} holds a comparison of several results. Give the folder of one result, or "
            "open the comparison with horsa.Comparison.load."
        )
    return restore(_KINDS.get(kind_in(path), Result), path)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(ComparisonRecord, Reported):
    """The results of several corpora, pooled. `horsa.compare` and `horsa.run_corpora` make one.

    Attributes
    ----------
    manifest : mapping
        The corpora, models, settings and notices, as JSON values.
    effects : DataFrame
        A row per corpus, target and predictor: `partial_rho`, and `fisher_z` with its `se`.
    pooled : DataFrame
        A row per target, predictor and `method`: `rho`, its 95% interval, `p` and heterogeneity.
    transfer : DataFrame
        A row per corpus, target and model: the pair that the other corpora choose, tested on it.
    findings : DataFrame
        The conclusion for each target and model: a status, an interval and a bound.
    baselines : DataFrame
        A row per `baseline`, target and predictor: its common effect where that baseline ran.
    gains : DataFrame
        For each finding, its baselines and surprisal: `delta_ll` and `per_sd`, by `corpus` and
        pooled by each `method`.
    results : mapping of str to Result
        Each corpus's own result. After `Comparison.load` it is empty, and the manifest gives
        their folders.
    """

    REPORT = ComparisonReport

    results: Mapping[str, Result] = field(default_factory=dict)

    @classmethod
    @takes_settings()
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a saved comparison. Its results are not needed.

        Raises
        ------
        InputError
            If the folder holds no comparison, a damaged one, or one from a newer horsa.
        """
        home = Path(folder).expanduser()
        stored = restore(cls, home)
        found = stored.with_members(
            lambda one: {"folder": os.path.realpath(home / str(one.folder))}
        )
        found = found.with_members(lambda one: {"replaced": one.is_replaced()})
        for name, member in found.provenance.corpora.items():
            if member.replaced:
                notify(f"{member.folder} no longer holds the result of {name} that was pooled.")
        return found

    def _as_saved_in(self, folder: Path) -> Self:
        home = Path(os.path.realpath(folder))

        def portable(member: Member) -> dict[str, str]:
            own = Path(str(member.folder))
            return {"folder": own.relative_to(home).as_posix()} if own.is_relative_to(home) else {}

        return self.with_members(portable)

    def _study(self) -> str | None:
        are_saved = all(member.folder for member in self.provenance.corpora.values())
        return corpora_text(self.provenance) if are_saved else None

    def __repr__(self) -> str:
        return f"<horsa.Comparison of {', '.join(map(repr, self.provenance.corpora))}>"
