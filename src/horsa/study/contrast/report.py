"""What a contrast stores, and how it is told: a conclusion for each, pictures and methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from horsa.corpus.corpus import CorpusProvenance
from horsa.data.variables import ItemTable
from horsa.encoders.checked import ModelProvenance
from horsa.features.feature import FeatureProvenance
from horsa.inference.contrasts import can_flip
from horsa.inference.findings import ALPHA, HOLDS, INCONCLUSIVE, PROVISIONAL
from horsa.inference.options import AGREEMENT
from horsa.report import html
from horsa.report.methods import cited, model_sentences, readout_sentences
from horsa.report.mixed_models import contrast_script
from horsa.report.pictures import Panel, Picture, Series
from horsa.report.text import file_stems
from horsa.report.views import File, Report
from horsa.result.conclusion.findings import models_in_brief, subject_of
from horsa.result.conclusion.statements import (
    ANSWER,
    BASELINES,
    DOUBTS,
    FINDINGS,
    NEXT_STEP,
    SCOPE,
    UNCLAIMED,
    Conclusion,
    SmallTable,
    Statement,
    say,
)
from horsa.result.conclusion.statements import READING as HOW_TO_READ
from horsa.result.conclusion.wording import (
    UNDEFINED,
    counted,
    listed,
    p_digits,
    signed,
    signed_size,
)
from horsa.result.long import r_names
from horsa.result.record import Record, Stamped, table
from horsa.study.contrast.effects import BEFORE, PREDICTED, READING, pick

_KEYS = {"contrast": "str", "region": "int64", "variable": "str"}
_TEST = dict.fromkeys(
    ["estimate", "se", "t", "ci_low", "ci_high", "p", "p_maxstat", "df"], "float64"
)
_RIVALS = ("before", "untrained", "shuffled")
COLUMNS = {
    "findings": {
        **dict.fromkeys(["contrast", "family", "model", "status", "reason", "variable"], "str"),
        **dict.fromkeys(["region", "n_items"], "int64"),
        **_TEST,
        **{prefix + rival: "float64" for rival in _RIVALS for prefix in ("", "p_")},
    },
    "effects": {**_KEYS, "baseline": "str", "n_items": "int64", **_TEST},
    "item_effects": {**_KEYS, "baseline": "str", "item": "str", "effect": "float64"},
    "condition_means": {**_KEYS, "condition": "str", "mean": "float64"},
    "variables": {"name": "str", "family": "str", "model": "str", "layer": "Int64"},
}
_MOST_ROWS = 8
_REFERENCES = {
    "Clark": "Clark, H. H. (1973). The language-as-fixed-effect fallacy. Journal of Verbal "
    "Learning and Verbal Behavior, 12(4).",
    "van Schijndel": "van Schijndel, M., and Linzen, T. (2021). Single-stage prediction models do "
    "not explain the magnitude of syntactic disambiguation difficulty. Cognitive Science, 45(6).",
}


class ContrastManifest(Stamped):
    kind: Literal["contrast"]
    corpus: CorpusProvenance
    models: dict[str, ModelProvenance]
    readouts: dict[str, dict[str, FeatureProvenance]]
    settings: dict[str, Any]
    #: By contrast: its conditions, and the items that lack one of them.
    contrasts: dict[str, list[str]]
    left_out: dict[str, list[str]]
    #: By model: what one bit adds to the fillers' times, over its word and the two after it.
    slopes: dict[str, float]
    notices: list[str]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ContrastRecord(Record):
    KIND, COMMAND, FORMAT_VERSION, MANIFEST = "contrast", "contrast", 1, ContrastManifest

    findings: pd.DataFrame = table("The conclusion for each model and readout", COLUMNS["findings"])
    effects: pd.DataFrame = table("Each variable's effect in each region", COLUMNS["effects"])
    item_effects: pd.DataFrame = table("The same for each item", COLUMNS["item_effects"])
    condition_means: pd.DataFrame = table("Each condition's mean", COLUMNS["condition_means"])
    variables: pd.DataFrame = table("What each variable is", COLUMNS["variables"], csv=False)
    long: pd.DataFrame = table("A row for each reader and analysed word, for mixed models")

    def for_people(self, name: str) -> pd.DataFrame:
        own = getattr(self, name)
        return own.set_axis(r_names(list(own)), axis=1) if name == "long" else own


class ContrastReport(Report):
    def __init__(self, result: ContrastRecord) -> None:
        self.result, self.about = result, ContrastManifest.model_validate(dict(result.manifest))
        self.variables = result.variables.set_index("name")
        self.names = [
            name for name in self.about.contrasts if name in set(result.effects["contrast"])
        ]
        super().__init__(result, self.about.corpus.name, *map(self._conclude, self.names))

    def _effects(self, name: str) -> pd.DataFrame:
        rows = self.result.effects
        return rows[(rows["contrast"] == name) & rows["baseline"].isna()]

    def _shown(self, name: str) -> list[pd.Series]:
        """Return the readers' rows, the findings, and the predictions at the readers' region."""
        effects, findings = self._effects(name), self.result.findings
        family = effects["variable"].map(self.variables["family"])
        rows = [pick(own) for _, own in effects[family == READING].groupby("variable", sort=False)]
        predicted = effects[
            (family == PREDICTED) & (effects["region"] == (rows[0]["region"] if rows else 0))
        ]
        others = pd.concat([findings[findings["contrast"] == name], predicted])
        before = effects[effects["region"] == BEFORE].set_index("variable")["estimate"]
        rows += [row for _, row in others.iterrows()]
        return [pd.Series({**row, "before": before.get(row["variable"], np.nan)}) for row in rows]

    def _family(self, row: pd.Series) -> str:
        return self.variables.loc[row["variable"], "family"]

    def _unit(self, variable: str) -> str:
        family, model = self.variables.loc[variable, ["family", "model"]]
        if family in (READING, PREDICTED):
            name = variable if family == READING else self.variables.index[0]
            known = ItemTable.describe("word", pd.DataFrame(columns=[name])).variables[name]
            return known.unit or "ms" * (name == "rt")
        return (
            ""
            if family in (AGREEMENT, "attention")
            else str(self.about.readouts[model][family].unit)
        )

    def _size(self, row: pd.Series) -> str:
        size = f"{signed_size(row['estimate'], _scale(row))} {self._unit(row['variable'])}".strip()
        return f"{size} at region {row['region']} ({_interval(row)})"

    def _conclude(self, name: str) -> Conclusion:
        rows = self._shown(name)
        readers = max(
            (row for row in rows if self._family(row) == READING), key=_passes, default=None
        )
        judged = [row for row in rows if pd.notna(row.get("status"))]
        order = [HOLDS, PROVISIONAL, INCONCLUSIVE]
        lead = min(judged, key=lambda row: order.index(row["status"]), default=None)
        answer = " ".join(self._answer(readers, lead))
        numbers = (lead if lead is not None else rows[0])[
            ["estimate", "ci_low", "ci_high", "p_maxstat"]
        ]
        headings = (
            "effect in",
            "region",
            "estimate",
            "95% CI",
            "p",
            "region −1",
            "untrained",
            "status",
        )
        return Conclusion(
            statements=(
                say(
                    ANSWER, f"{name}: {answer[0].lower()}{answer[1:]}", first_screen=True, **numbers
                ),
                *self._setting(name, rows),
                *self._notes(name, rows, readers, lead),
            ),
            status=lead["status"]
            if lead is not None
            else HOLDS
            if _passes(readers)
            else INCONCLUSIVE,
            table=SmallTable(headings, tuple(map(self._cells, rows[:_MOST_ROWS])), names=1),
        )

    def _answer(self, readers: pd.Series | None, lead: pd.Series | None) -> Iterator[str]:
        if readers is not None:
            start = (
                "readers show an effect" if _passes(readers) else "no effect is shown in readers"
            )
            several = (self.variables["family"] == READING).sum() > 1
            yield f"{start}, {self._size(readers)}{f' in {readers.variable}' * bool(several)}."
        if lead is None:
            return
        who, size = f"{lead['model']}'s {_subject(lead['family'])}", self._size(lead)
        if lead["status"] == INCONCLUSIVE:
            yield f"No effect is shown in {who}, {size}."
        elif lead["status"] == PROVISIONAL:
            yield f"The effect in {who}, {size}, is only provisional, since {lead['reason']}."
        else:
            # Only of a surprisal is it known which way is the harder.
            is_signed = lead["family"] in ("surprisal", "lens") and _passes(readers)
            opposed = is_signed and readers is not None and readers["t"] * lead["t"] < 0
            against = ", but against the readers'" if opposed else ""
            yield f"An effect holds in {who}{against}, {size}."

    def _cells(self, row: pd.Series) -> tuple[str, ...]:
        unit, status, like = self._unit(row["variable"]), row.get("status"), _scale(row)
        rivals = (row.get(name, np.nan) for name in ("before", "untrained"))
        return (
            row["variable"] + f" ({unit})" * bool(unit),
            str(row["region"]),
            signed_size(row["estimate"], like),
            _interval(row),
            p_digits(row["p_maxstat"]) if pd.notna(row["p_maxstat"]) else UNDEFINED,
            *("" if pd.isna(value) else signed_size(value, like) for value in rivals),
            "" if pd.isna(status) else status,
        )

    def _setting(self, name: str, rows: list[pd.Series]) -> Iterator[Statement]:
        conditions, long = self.about.contrasts[name], self.result.long
        items, left_out = max(row["n_items"] for row in rows), len(self.about.left_out[name])
        readers = (
            long["reader"][long["condition"].isin(conditions)].nunique() if "reader" in long else 0
        )
        text = f"{_formula(conditions)}; {counted(items, 'item')}"
        text += f" ({left_out:,} more lack a condition)" * bool(left_out)
        text += f", {counted(readers, 'reader')}" * bool(readers)
        models = models_in_brief({label: one.spec for label, one in self.about.models.items()})
        yield say(SCOPE, f"{text}{'; ' * bool(models)}{models}.", first_screen=True, items=items)
        for doubt in self.about.corpus.doubts:
            yield say(DOUBTS, f"Check the corpus: {doubt}", first_screen=True)

    def _notes(
        self, name: str, rows: list[pd.Series], readers: pd.Series | None, lead: pd.Series | None
    ) -> Iterator[Statement]:
        effects = self._effects(name)
        if readers is not None:
            own = effects[effects["variable"] == readers["variable"]]
            sizes = (f"{signed_size(one, _scale(readers))}" for one in own["estimate"])
            text = f"The effect on {readers['variable']} in regions {listed(own['region'])}: "
            text += f"{listed(sizes)}."
            early = own[(own["region"] == BEFORE) & (own["p_maxstat"] < ALPHA)]
            text += " The conditions differ before the critical word too." * len(early)
            yield say(FINDINGS, text.replace(" -", " −"), first_screen=True)
            if (skips := self._skips(name, readers)).any():
                shares = listed(f"{share:.0%} in {one}" for one, share in skips.items())
                text = f"Skipped words count as 0 ms. In that region they are {shares}."
                yield say(UNCLAIMED, text, first_screen=True, **skips)
                yield say(NEXT_STEP, "--skipped missing leaves them out.", first_screen=True)
        # The slopes were fitted to the first measure.
        first = rows[0] if readers is not None else None
        for row in (row for row in rows if self._family(row) == PREDICTED and first is not None):
            assert first is not None
            model = self.variables.loc[row["variable"], "model"]
            share = f", {row['estimate'] / first['estimate']:.0%} of the readers'" * _passes(first)
            rate = f"{self.about.slopes[model]:.1f} {self._unit(row['variable'])}"
            text = (
                f"At the fillers' {rate} a bit, "
                f"{model}'s surprisal predicts {signed_size(row['estimate'])}{share}."
            )
            yield say(
                BASELINES, text.replace(" -", " −"), first_screen=True, predicted=row["estimate"]
            )
        for row in (row for row in rows if self._family(row) == "lens" and _passes(row)):
            own = effects[effects["region"] == row["region"]].join(self.variables, on="variable")
            own = own[(own["family"] == "lens") & (own["model"] == row["model"])]
            layer = own["layer"][(own["p_maxstat"] < ALPHA) & (own["t"] * row["t"] > 0)].min()
            text = f"In {row['model']}'s lens, the effect first appears at layer {layer}."
            yield say(FINDINGS, text, first_screen=True, layer=layer)
        for row in (row for row in rows if row.get("status") == PROVISIONAL and row is not lead):
            text = f"{row['variable']} is provisional, since {row['reason']}."
            yield say(UNCLAIMED, text, first_screen=True)
        if len(rows) > _MOST_ROWS:
            yield say(
                FINDINGS, f"findings.csv has {len(rows) - _MOST_ROWS} more.", first_screen=True
            )
        if readers is not None and lead is not None:
            pairs = self._by_item(name, readers, lead)
            if len(pairs) > 2 and pairs.nunique().min() > 1:
                r = pairs.corr().iloc[0, 1]
                text = f"Over items, {lead['variable']} follows the readers with r = {signed(r)}."
                yield say(FINDINGS, text, first_screen=True, r=r)
        text = (
            "A row is the first region that passes, or else the critical word. Its p is corrected "
            "for all regions and layers, and its interval is not."
        )
        yield say(HOW_TO_READ, text, first_screen=True)
        text = (
            "Conditions differ in their words, so any function of the words can tell them apart. "
            "An effect holds only if it goes further than region −1's and than untrained networks'."
        )
        yield from [say(HOW_TO_READ, text)] * (lead is not None)

    def _skips(self, name: str, row: pd.Series) -> pd.Series:
        long = self.result.long.dropna(subset=row["variable"])
        long = long[long["condition"].isin(self.about.contrasts[name])]
        long = long[long["region"] == row["region"]]
        return (long[row["variable"]] == 0).groupby(long["condition"], sort=False).mean()

    def _by_item(self, name: str, *rows: pd.Series) -> pd.DataFrame:
        own = self.result.item_effects.query("contrast == @name and baseline.isna()")
        wide = own.pivot(index="item", columns=["variable", "region"], values="effect")
        return wide[[(row["variable"], row["region"]) for row in rows]].dropna()

    def pictures(self) -> list[Picture]:
        return self._pictures

    @cached_property
    def _pictures(self) -> list[Picture]:
        stems = file_stems(self.names)
        return [
            one
            for place, name in enumerate(self.names)
            for one in self._drawn(name, stems[name], place)
        ]

    def _label(self, variable: str) -> str:
        return f"{variable} ({unit})" if (unit := self._unit(variable)) else variable

    def _drawn(self, name: str, stem: str, place: int) -> Iterator[Picture]:
        rows, means = self._shown(name)[:_MOST_ROWS], self.result.condition_means
        panels = []
        for variable in (row["variable"] for row in rows):
            own = means[(means["contrast"] == name) & (means["variable"] == variable)]
            series = [
                Series(str(c), one["region"], one["mean"])
                for c, one in own.groupby("condition", sort=False)
            ]
            panels.append(Panel("", "region", self._label(variable), series, has_zero=False))
        caption = "Means over the items that have all their cells. Region 0 is the critical word."
        yield Picture(f"{stem}-regions", f"{name}, by region", caption, panels, leads=place)

        readers, *models = [row for row in rows[:1] if self._family(row) == READING] + [
            row for row in rows if pd.notna(row.get("status"))
        ] or rows
        panels = [
            Panel(
                "region " + listed(dict.fromkeys([row["region"], readers["region"]])),
                f"effect in {self._label(row['variable'])}",
                f"effect in {self._label(readers['variable'])}",
                [Series("items", *self._by_item(name, row, readers).to_numpy().T, joined=False)],
            )
            for row in models
            if self._family(readers) == READING
        ]
        if panels:
            caption = "Each item's effect in the model, against that in the readers."
            yield Picture(f"{stem}-items", f"{name}, by item", caption, panels)

        effects = self.result.effects.join(self.variables, on="variable").dropna(subset="layer")
        effects, panels = effects[(effects["contrast"] == name) & (effects["region"] == 0)], []
        for (family, model), own in effects.groupby(["family", "model"], sort=False):
            series = [
                Series(
                    kind or model,
                    one["layer"].to_numpy(int),
                    *one[_ENDS].to_numpy().T,
                    muted=bool(kind),
                )
                for kind, one in own.groupby(own["baseline"].fillna(""), sort=False)
            ]
            panels.append(
                Panel(f"{model}'s {family}", "layer", "effect at region 0 (bits)", series)
            )
        if panels:
            caption = (
                "The effect at the critical word in each layer, with 95% intervals over items."
            )
            yield Picture(f"{stem}-layers", f"{name}, by layer", caption, panels)

    def tables(self) -> list[html.TextTable]:
        effects, shown = (
            self.result.effects,
            [row["variable"] for n in self.names for row in self._shown(n)],
        )
        effects = effects[effects["variable"].isin(shown)].fillna({"baseline": ""})
        note = "The variables above, in every region. effects.csv has the others too."
        return [html.text_table("Effects", note, effects.drop(columns=["se", "df"]))]

    def files(self) -> Iterator[File]:
        long, names = self.result.long, self.variables.index
        columns = dict(zip(long, r_names(list(long)), strict=True))
        measures = names[self.variables["family"] == READING]
        defaults = measures if len(measures) else self.result.findings["variable"].unique()
        yield contrast_script(self.about.contrasts, (columns[name] for name in defaults))

    def methods(self) -> str:
        return " ".join(self._methods())

    def _methods(self) -> Iterator[str]:
        about, settings, families = self.about, self.about.settings, set(self.variables["family"])
        contrasts = (f"{name} ({_formula(own)})" for name, own in about.contrasts.items())
        yield f"We analysed {about.corpus.name} with horsa {about.horsa_version}."
        yield f"We tested {listed(contrasts)}."
        yield (
            "A variable was averaged within each item, condition and region, from the region "
            "before the critical word to the second after it. An effect was the mean over the "
            "items that had all their cells."
        )
        measures = self.variables.index[self.variables["family"] == READING]
        if settings["skipped"] == "missing":
            yield "Skipped words were left out."
        elif (self.result.long[measures] == 0).any(axis=None):
            yield "Skipped words counted as 0 ms."
        yield from model_sentences(about.models)
        yield from readout_sentences(about.readouts)
        if AGREEMENT in families:
            yield f"Layers' agreement (Abdou et al., 2019) was their {settings['comparison']}."
        if "reader" in self.result.long:
            yield (
                "The standard errors of reading measures allowed for both items and readers, as a "
                "quasi-F does (Clark, 1973), with Satterthwaite's degrees of freedom."
            )
        which = "Other effects" if "reader" in self.result.long else "Effects"
        how = f"a max-statistic test, with {settings['resamples']:,} sign flips of the items"
        counts = self.result.effects.groupby("contrast")["n_items"].max()
        ways = {can_flip(settings["resamples"], int(count)) for count in counts}
        how = " or, with few items, ".join(
            [how] * (True in ways) + ["Bonferroni's method"] * (False in ways)
        )
        yield f"{which} had t tests over items, corrected over regions and layers by {how}."
        if len(self.result.findings):
            kinds = [
                f"the {kind} baseline" for kind in self.result.effects["baseline"].dropna().unique()
            ]
            seeds = f" (the mean of {counted(settings['baseline_seeds'], 'seed')})" * bool(kinds)
            yield (
                "In one-sided paired tests, a model's effect had to go further than that of "
                f"{listed(['the region before', *kinds])}{seeds}."
            )
        if about.slopes:
            yield (
                "Surprisal was turned into milliseconds by a regression on the fillers alone (van "
                "Schijndel and Linzen, 2021), with the surprisal, length and log frequency of a "
                "word and of the two before it, and its position."
            )

    def references(self) -> list[str]:
        about, methods = self.about, self.methods()
        readouts = [one for own in about.readouts.values() for one in own.values()]
        own = [reference for name, reference in _REFERENCES.items() if name in methods]
        return cited(methods, about.corpus.citation, [*about.models.values(), *readouts], own)


_ENDS = ["estimate", "ci_low", "ci_high"]


def _passes(row: pd.Series | None) -> bool:
    return row is not None and bool(row["p_maxstat"] < ALPHA)


def _subject(family: str) -> str:
    return family if family == AGREEMENT else subject_of(family)


def _scale(row: pd.Series) -> float:
    """All the numbers of a row get the decimals that its standard error calls for."""
    return 5 * row["se"] if row["se"] > 0 else row["estimate"]


def _interval(row: pd.Series) -> str:
    return " to ".join(signed_size(row[end], _scale(row)) for end in ("ci_low", "ci_high"))


def _formula(conditions: list[str]) -> str:
    halves = [" − ".join(conditions[start : start + 2]) for start in range(0, len(conditions), 2)]
    return halves[0] if len(halves) == 1 else f"({halves[0]}) − ({halves[1]})"
