"""What a run stores: its manifest, its tables, and what its statistics start from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, Self

import pandas as pd
from pydantic import model_validator

from horsa.corpus.corpus import CorpusProvenance
from horsa.corpus.sample import take_sample
from horsa.data.items import ITEM, id_column
from horsa.data.variables import Variable
from horsa.encoders.checked import ModelProvenance
from horsa.errors import InputError, some_of
from horsa.features.feature import FeatureProvenance
from horsa.inference.inputs import Group, Inputs
from horsa.inference.tables import COLUMNS, AnalysisProvenance, Count
from horsa.options import Lacking, Recorded
from horsa.result.folder import RESULT
from horsa.result.observations import EXCLUDED, OBSERVED, Covariates, Observations
from horsa.result.record import Record, Stamped, Tables, table
from horsa.settings import Settings

#: What the third order sets beside the pairs' agreement: each table, by its `kind` in `rivals`.
RIVALS = {
    "row_mean": "row_means",
    "row_sd": "row_sds",
    "centered": "centered_agreement",
    "zscored": "zscored_agreement",
    "length_free": "length_free_agreement",
}


#: What describes each column of `readouts`.
READOUT_COLUMNS = {"name": "str", "readout": "str", "model": "str", "layer": "Int64"}


class ItemsProvenance(Recorded):
    unit: Literal["sentence", "word", "item"]
    context: Literal["none", "passage"]


class Geometry(Recorded):
    comparison: str
    rsm_comparison: str
    rsm_sentences: Count
    sample: Count | None


class Excluded(Recorded):
    readers: list[str]
    sentences: list[str]


class RunProvenance(Stamped):
    """What is settled once the layers have been compared. A reanalysis keeps it."""

    corpus: CorpusProvenance
    items: ItemsProvenance
    models: dict[str, ModelProvenance]
    measures: list[str]
    features: dict[str, FeatureProvenance]
    #: By model, and then by readout.
    readouts: dict[str, dict[str, FeatureProvenance]] = {}
    geometry: Geometry
    notices: list[str]
    #: Those of `notices` that came from the statistics, and that the next analysis replaces.
    analysis_notices: list[str]
    timings: dict[str, float]


class Manifest(RunProvenance):
    """All that a result records of how it came about."""

    settings: dict[str, Any]
    covariates: Covariates
    #: The targets that horsa worked out from the readers' values.
    derived: list[str] = []
    excluded: Excluded
    analysis: AnalysisProvenance
    variables: dict[str, Variable]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        surprisal = self.features.get("surprisal")
        if self.settings.get("surprisal") and not (surprisal and surprisal.pinned):
            raise Lacking("features.surprisal.revision")
        controls = (name for names in self.analysis.controls.values() for name in names)
        for name in (*self.measures, *self.features, *self.analysis.controls, *controls):
            if name not in self.variables:
                raise Lacking(f"variables.{name}")
        return self


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunRecord(Record):
    KIND, COMMAND, FORMAT_VERSION, MANIFEST = RESULT, "run", 3, Manifest

    findings: pd.DataFrame = table("The conclusion for each measure", COLUMNS["findings"])
    correlations: pd.DataFrame = table("Each predictor with each target", COLUMNS["correlations"])
    gains: pd.DataFrame = table("What a predictor adds on held-out items", COLUMNS["gains"])
    baselines: pd.DataFrame = table("The same tests of each baseline", COLUMNS["baselines"])
    rivals: pd.DataFrame = table("The same tests of simpler predictors", COLUMNS["rivals"])
    control_steps: pd.DataFrame = table("The controls, one at a time", COLUMNS["control_steps"])
    ceilings: pd.DataFrame = table("How far the readers agree", COLUMNS["ceilings"])
    anova: pd.DataFrame = table("The paper's ANOVA over pairs of layers", COLUMNS["anova"])
    anova_groups: pd.DataFrame = table("That ANOVA's groups", COLUMNS["anova_groups"])

    sentences: pd.DataFrame = table("Each sentence, with its times and features")
    words: pd.DataFrame = table("Each word, with its times and features")
    readings: pd.DataFrame = table("Each reader's times for each sentence")
    word_readings: pd.DataFrame = table("Each reader's times for each word", csv=False)

    readouts: pd.DataFrame = table("What the models say of each item")
    readout_columns: pd.DataFrame = table(
        "What describes each of those", READOUT_COLUMNS, csv=False
    )
    baseline_readouts: pd.DataFrame = table("The same under each baseline", csv=False)

    layers: pd.DataFrame = table("What describes each layer", csv=False)
    pairs: pd.DataFrame = table("The pairs of layers", csv=False)
    agreement: pd.DataFrame = table("Each item's agreement in each pair of layers")
    centered_agreement: pd.DataFrame = table("Agreement of centred layers", csv=False)
    zscored_agreement: pd.DataFrame = table("Agreement of z-scored layers", csv=False)
    length_free_agreement: pd.DataFrame = table("Agreement without length", csv=False)
    baseline_agreement: pd.DataFrame = table("Agreement under each baseline", csv=False)
    row_means: pd.DataFrame = table("Each item's mean distance", csv=False)
    row_sds: pd.DataFrame = table("The SD of each item's distances", csv=False)
    reference_folds: pd.DataFrame = table("How those change between references", csv=False)
    neighbors: pd.DataFrame = table("Each item's nearest neighbours", csv=False)
    rsm: pd.DataFrame = table("Whole RDMs, compared between layers", csv=False)

    @cached_property
    def provenance(self) -> Manifest:
        return Manifest.model_validate(dict(self.manifest))

    @property
    def unit(self) -> str:
        return self.provenance.items.unit

    @property
    def items(self) -> pd.DataFrame:
        return self.observations().items

    @property
    def own_columns(self) -> list[str]:
        """The user's columns, such as item and condition, but those that were averaged."""
        return [n for n in self.provenance.corpus.own_columns if f"{n}_sum" not in self.items]

    def with_own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add those that describe the items to a table that has their ids."""
        items = self.items.set_index(key := id_column(self.unit))
        own = items[[name for name in self.own_columns if name in items]]
        return table.join(own.rename(columns={name: f"corpus_{name}" for name in table}), on=key)

    def for_people(self, name: str) -> pd.DataFrame:
        table = getattr(self, name)
        if name == "sentences" and self.unit == ITEM:  # they are written as items.csv
            return table.iloc[:0]
        return self.with_own_columns(table) if name in ("agreement", "readouts") else table

    def observations(self) -> Observations:
        observed = {name: getattr(self, name) for name in OBSERVED}
        covariates, derived = self.provenance.covariates, self.provenance.derived
        return Observations(unit=self.unit, covariates=covariates, derived=derived, **observed)

    @cached_property
    def groups(self) -> list[Group]:
        return self.inputs().groups

    def inputs(self) -> Inputs:
        settings = Settings.restored(self.provenance.settings)
        return inference_inputs(self.observations(), self.tables(), self.provenance, settings)

    def faults(self) -> Iterator[str]:
        about = self.provenance
        # In place of a lost setting, a repeat or a reanalysis would take the default.
        needed = {
            "settings": (Settings.of({}).stored(), about.settings),
            "models": (self.layers["model"], about.models),
            "variables": (self.items.columns.drop(EXCLUDED, errors="ignore"), about.variables),
        }
        for key, (names, recorded) in needed.items():
            yield from (f"{key}.{name} is missing" for name in names if name not in recorded)
        try:
            Settings.restored(about.settings)
        except InputError as error:
            yield f"settings has a wrong value ({str(error).rstrip('.')})"


def inference_inputs(
    observations: Observations, tables: Tables, run: RunProvenance, settings: Settings
) -> Inputs:
    """Gather what the statistics start from. `tables` holds those of the second order."""
    if lost := [name for name in run.features if name not in observations.items]:
        raise InputError(f"The earlier covariates gave {some_of(lost)}, so the new ones must too.")
    features = {name: dict(feature) for name, feature in run.features.items()}
    return Inputs(
        items=observations.item_table(run.measures, features),
        readings=observations.item_readings(),
        layers=tables["layers"],
        pairs=tables["pairs"],
        agreement=tables["agreement"],
        rivals={kind: tables[name] for kind, name in RIVALS.items()},
        baseline_agreement=tables["baseline_agreement"],
        reference_folds=tables["reference_folds"],
        families=settings.analysis.predictors,
        readouts=tables["readouts"],
        readout_columns=tables["readout_columns"],
        baseline_readouts=tables["baseline_readouts"],
        seeing_ahead=[
            label
            for label, model in run.models.items()
            if model.causal is False and observations.unit == "word"
        ],
        circular=[label for label, model in run.models.items() if model.circular],
        take_sample=partial(
            take_sample,
            spillover=settings.analysis.spillover,
            excluded=settings.selection.exclude_sentences,
        ),
    )
