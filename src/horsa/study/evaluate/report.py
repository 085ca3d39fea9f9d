"""What an evaluation stores, and how it is told: one conclusion, pictures and methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from horsa.corpus.corpus import CorpusProvenance
from horsa.data.layers import PRECOMPUTED
from horsa.encoders.checked import ModelProvenance
from horsa.inference.findings import ALPHA, HOLDS, INCONCLUSIVE, UNTESTED
from horsa.options import Recorded
from horsa.report import html
from horsa.report.methods import cited, model_sentences
from horsa.report.pictures import Panel, Picture, Series
from horsa.report.views import Report
from horsa.result.conclusion.findings import models_in_brief
from horsa.result.conclusion.statements import (
    ANSWER,
    BASELINES,
    DOUBTS,
    FINDINGS,
    NEXT_STEP,
    READING,
    SCOPE,
    Conclusion,
    SmallTable,
    Statement,
    say,
)
from horsa.result.conclusion.wording import (
    COMPARISON_NAMES,
    UNDEFINED,
    counted,
    decimal,
    interval,
    listed,
    p_digits,
    shortened,
    signed,
)
from horsa.result.record import Record, Stamped, table
from horsa.study.evaluate.inputs import UNNAMED


def _columns(texts: str, numbers: str, counts: str = "") -> dict[str, str]:
    kinds = {"str": texts, "float64": numbers, "Int64": counts}
    return {name: kind for kind, names in kinds.items() for name in names.split()}


_CEILINGS = "ceiling_lower ceiling_upper"
COLUMNS = {
    "evaluations": _columns(
        "subjects layer",
        f"score se ci_low ci_high p p_fdr {_CEILINGS} p_ceiling gap_reliability",
        "n_subjects n_items",
    ),
    "differences": _columns("subjects a b", "estimate se ci_low ci_high p p_fdr"),
    "item_evaluations": _columns("subjects layer item_id", f"score {_CEILINGS} gap se p p_fdr"),
    "gaps_by": _columns("subjects layer column level", "score gap se rho p p_fdr", "n_items"),
    "layers": _columns("layer model baseline of", "", "number"),
}
_MOST_ROWS, _MOST_SETS, _MOST_MARKS, _NAMED_ITEMS, _LONGEST_NAME = 8, 6, 20, 4, 24
#: Below this, two halves of the subjects share less than a quarter of their gaps' variance.
_RELIABLE = 0.5
_REFERENCES = {
    "Nili": "Nili, H., Wingfield, C., Walther, A., Su, L., Marslen-Wilson, W., and Kriegeskorte, "
    "N. (2014). A toolbox for representational similarity analysis. PLoS Computational Biology, "
    "10(4).",
    "Schütt": "Schütt, H. H., Kipnis, A. D., Diedrichsen, J., and Kriegeskorte, N. (2023). "
    "Statistical inference on representational geometries. eLife, 12.",
}


class SubjectSet(Recorded):
    #: What a study file must give to get them again.
    given: list[str]
    names: list[str]
    distances: list[str]
    #: The SHA-256 of each file.
    files: dict[str, str]


class EvaluationManifest(Stamped):
    kind: Literal["evaluation"]
    corpus: CorpusProvenance | None
    subjects: dict[str, SubjectSet]
    models: dict[str, ModelProvenance]
    settings: dict[str, Any]
    #: The items that a subject or a model lacks.
    left_out: list[str]
    notices: list[str]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EvaluationRecord(Record):
    KIND, COMMAND, FORMAT_VERSION, MANIFEST = "evaluation", "evaluate", 1, EvaluationManifest

    evaluations: pd.DataFrame = table("Each model against the ceiling", COLUMNS["evaluations"])
    differences: pd.DataFrame = table("Each model against each other", COLUMNS["differences"])
    item_evaluations: pd.DataFrame = table("Each item's score and gap", COLUMNS["item_evaluations"])
    gaps_by: pd.DataFrame = table("The gaps by the items' columns", COLUMNS["gaps_by"])
    items: pd.DataFrame = table("What is known of each item", {"item_id": "str"})
    layers: pd.DataFrame = table("What each layer is", COLUMNS["layers"], csv=False)


class EvaluationReport(Report):
    def __init__(self, result: EvaluationRecord) -> None:
        self.result, self.about = result, EvaluationManifest.model_validate(dict(result.manifest))
        self.measure = COMPARISON_NAMES[self.about.settings["comparison"]]
        self.rows = result.evaluations.merge(result.layers, on="layer")
        # A network has one row, that of its best layer. Any other array is a model of its own.
        own = self.rows[self.rows["baseline"].isna()]
        own = own.assign(passes=own["p_fdr"] < ALPHA).sort_values("score", ascending=False)
        own["candidate"] = own["model"].where(own["number"].notna(), own["layer"])
        self.ranked = own.drop_duplicates(["subjects", "candidate"])
        best = self.ranked.drop_duplicates("subjects")
        #: Each set's best model, those that pass first.
        self.best = best.sort_values("passes", ascending=False, kind="stable")
        super().__init__(result, listed(self.about.subjects, 3), self._conclude(self.best.iloc[0]))

    def _conclude(self, lead: pd.Series) -> Conclusion:
        sets = len(self.best)
        shown = self.ranked.groupby("subjects").head(max(_MOST_ROWS // sets, 1)).head(_MOST_ROWS)
        shown = shown.sort_values(
            "subjects", key=lambda names: pd.factorize(names)[0], kind="stable"
        )
        headings = ("subjects", "model", self.measure, "95% CI", "p", "noise ceiling")
        cells = [(_short(row["subjects"]), *_cells(row)) for _, row in shown.iterrows()]
        start = int(sets == 1)
        numbers = lead[["score", "ci_low", "ci_high", "p_fdr", "ceiling_lower", "ceiling_upper"]]
        is_tested = pd.notna(lead["p_fdr"])
        return Conclusion(
            statements=(
                say(ANSWER, self._answer(lead), first_screen=True, **numbers),
                *self._setting(),
                *self._rivals(lead),
                *self._gaps(lead),
                *self._by_columns(lead),
                *self._notes(len(shown), lead),
            ),
            status=HOLDS if lead["passes"] else INCONCLUSIVE if is_tested else UNTESTED,
            table=SmallTable(headings[start:], tuple(row[start:] for row in cells), 2 - start),
        )

    def _answer(self, lead: pd.Series) -> str:
        name, who = _short(lead["layer"]), _who(lead["subjects"])
        size = f"{self.measure} {signed(lead['score'])}"
        if pd.isna(lead["p_fdr"]):
            why = "one subject allows no test" if lead["n_subjects"] == 1 else "nothing was tested"
            return f"{name} comes closest to {who}, with {size}, but {why}."
        size += f" ({interval(lead['ci_low'], lead['ci_high'])})"
        if not lead["passes"]:
            return f"No model is shown to explain {who}. The closest is {name}, with {size}."
        ceiling = "is not shown to fall short of"
        if lead["score"] >= lead["ceiling_lower"]:
            ceiling = "reaches"
        elif lead["p_ceiling"] < ALPHA:
            ceiling = "falls short of"
        best = " best" * (len(self.rows) > len(self.best))
        return f"{name} explains {who}{best}, with {size}, and {ceiling} the noise ceiling."

    def _setting(self) -> Iterator[Statement]:
        about, items = self.about, len(self.result.items)
        counts = sorted({len(one.names) for one in about.subjects.values()})
        people = counted(counts[-1], "subject")
        people = f"{counts[0]} to " * (len(counts) > 1) + people
        text = f"{counted(len(about.subjects), 'set')} of " * (len(about.subjects) > 1) + people
        text += f", {counted(items, 'item')}"
        text += f" ({len(about.left_out):,} more are not shared by all)" * bool(about.left_out)
        networks = {label: one.spec for label, one in about.models.items() if one.baselines}
        text += f"; {models_in_brief(networks)}" * bool(networks)
        yield say(SCOPE, f"{text}.", first_screen=True, items=items, subjects=counts[-1])
        for doubt in about.corpus.doubts if about.corpus else ():
            yield say(DOUBTS, f"Check the corpus: {doubt}", first_screen=True)

    def _rivals(self, lead: pd.Series) -> Iterator[Statement]:
        """Say which models, and which of its baselines, the best one is not shown to beat."""
        name, pairs = lead["layer"], self.result.differences
        pairs = pairs[
            (pairs["subjects"] == lead["subjects"]) & (pairs[["a", "b"]] == name).any(axis=1)
        ]
        p = pairs["p_fdr"].set_axis(pairs["b"].where(pairs["a"] == name, pairs["a"])).dropna()
        rows = self.rows[
            (self.rows["subjects"] == lead["subjects"]) & self.rows["layer"].isin(p.index)
        ]
        rows = rows.assign(beaten=(rows["layer"].map(p) < ALPHA) & (rows["score"] < lead["score"]))
        rows = rows.sort_values("score", ascending=False)
        if lead["passes"] and len(others := rows[rows["baseline"].isna()]):
            level = others.loc[~others["beaten"], "layer"].map(_short)
            text = (
                f"is not shown to beat {listed(level, 4, joint='or')}"
                if len(level)
                else "beats all others"
            )
            yield say(FINDINGS, f"{_short(name)} {text}.", first_screen=True)
        for kind, own in rows[rows["of"] == name].groupby("baseline", sort=False):
            how = "beats" if own["beaten"].all() else "is not shown to beat"
            text = (
                f"{_short(name)} {how} its {kind} baseline, which has {signed(own['score'].max())}."
            )
            yield say(BASELINES, text, first_screen=True, score=own["score"].max())

    def _largest_gaps(self, row: pd.Series) -> pd.DataFrame:
        rows, items = self.result.item_evaluations, self.result.items.set_index("item_id")
        rows = rows[(rows["subjects"] == row["subjects"]) & (rows["layer"] == row["layer"])]
        names = rows["item_id"].map(items["text"]) if "text" in items else rows["item_id"]
        return rows.assign(item=names).dropna(subset="gap").sort_values("gap", ascending=False)

    def _gaps(self, lead: pd.Series) -> Iterator[Statement]:
        gaps, r = self._largest_gaps(lead), lead["gap_reliability"]
        where = f" in {_who(lead['subjects'])}" * (len(self.best) > 1)
        if gaps["p_fdr"].count():
            worst = gaps.loc[gaps["p_fdr"] < ALPHA, "item"].map(_short)
            text = f"No item's gap to the ceiling stands out for {_short(lead['layer'])}{where}."
            if len(worst):
                text = (
                    f"{_short(lead['layer'])} fails more than usual on "
                    f"{counted(len(worst), 'item')}{where}, "
                    f"most of all on {listed(worst[:_NAMED_ITEMS])}."
                )
            yield say(FINDINGS, text, first_screen=True, items=len(worst))
        if len(gaps):
            text = "There are too few subjects to tell whether the items' gaps are more than noise."
            if pd.notna(r):
                text = f"Two halves of the subjects agree on the gaps with r = {signed(r)}"
                text += ", so do not interpret single items" * bool(r < _RELIABLE) + "."
            yield say(FINDINGS, text, first_screen=True, r=r)

    def _by_columns(self, lead: pd.Series) -> Iterator[Statement]:
        rows = self.result.gaps_by
        rows = rows[(rows["subjects"] == lead["subjects"]) & (rows["layer"] == lead["layer"])]
        for column, own in rows.groupby("column", sort=False):
            if own["level"].count():
                high, low = (own.loc[end] for end in (own["gap"].idxmax(), own["gap"].idxmin()))
                ends = [f"{_short(one['level'])} ({signed(one['gap'])})" for one in (high, low)]
                text = f"By {column}, its gap is largest for {ends[0]}, and smallest for {ends[1]}."
            else:
                rho, p = own.iloc[0][["rho", "p_fdr"]]
                verb = "follows" if p < ALPHA else "is not shown to follow"
                text = f"Its gap {verb} {column} (ρ = {signed(rho)}, p = {_p(p)})."
            yield say(FINDINGS, text, first_screen=True)

    def _notes(self, shown: int, lead: pd.Series) -> Iterator[Statement]:
        more = f"evaluations.csv has {len(self.rows) - shown:,} more rows. " * (
            len(self.rows) > shown
        )
        text = f"{more}Tests are for new subjects and new items, and p is corrected for all rows."
        if text := text if pd.notna(lead["p"]) else more.strip():
            yield say(READING, text, first_screen=True)
        text = (
            "The lower noise ceiling is how well the other subjects explain each one. An item's "
            "gap is its lower ceiling less its score, so a noisy item is not blamed on the model."
        )
        yield say(READING, text)
        if lead["passes"] and pd.notna(lead["number"]) and not self.rows["baseline"].count():
            text = "No untrained baseline was run, so it is not known whether training matters."
            yield say(BASELINES, text, first_screen=True)
            yield say(NEXT_STEP, "Try --baseline untrained.", first_screen=True)

    def pictures(self) -> list[Picture]:
        return self._pictures

    @cached_property
    def _pictures(self) -> list[Picture]:
        scores, depths, gaps = [], [], []
        for _, best in self.best.head(_MOST_SETS).iterrows():
            name, band = best["subjects"], (best["ceiling_lower"], best["ceiling_upper"], "ceiling")
            shared: dict[str, Any] = {"band": band if pd.notna(band[0]) else None}
            own = self.ranked[self.ranked["subjects"] == name].head(_MOST_MARKS)
            series = Series("models", np.arange(len(own)), *own[_ENDS].to_numpy().T, joined=False)
            scores.append(Panel(name, "", self.measure, [series], list(own["layer"]), **shared))

            own = self.rows[self.rows["subjects"] == name].dropna(subset="number")
            runs = own.groupby(["model", own["baseline"].fillna("")], sort=False)
            lines = [_by_depth(one, model, kind) for (model, kind), one in runs]
            depths += [Panel(name, "layer", self.measure, lines, **shared)] * bool(lines)

            own = self._largest_gaps(best).head(_MOST_MARKS)
            places, named = (
                np.arange(len(own)),
                {"ceiling_lower": "lower ceiling", "score": "score"},
            )
            marks = [
                Series(named[c], places, own[c], joined=False, muted=c != "score") for c in named
            ]
            title = f"{best['layer']} against {name}"
            gaps += [Panel(title, "item", self.measure, marks, list(own["item"]))] * bool(len(own))
        intervals = "The intervals are 95%, for new subjects and new items."
        largest = "Each set's best model, where it falls furthest below the ceiling."
        pictures = [
            Picture("models", "Models against the noise ceiling", intervals, scores, leads=0),
            Picture("depth", "Score by depth", intervals, depths),
            Picture("gaps", "The items with the largest gaps", largest, gaps),
        ]
        return [one for one in pictures if one.panels]

    def tables(self) -> list[html.TextTable]:
        result, lead = self.result, self.best.iloc[0]
        scores = result.evaluations.drop(columns=["se", "p", "n_subjects", "n_items"])
        gaps = self._largest_gaps(lead).head(_MOST_MARKS)
        gaps = gaps[["item", "score", "ceiling_lower", "gap", "se", "p_fdr"]]
        by = result.gaps_by.merge(lead[["subjects", "layer"]].to_frame().T.astype("str"))
        by = by.drop(columns=["subjects", "layer", "p"]).dropna(axis=1, how="all")
        of = f"For {lead['layer']} against {_who(lead['subjects'])}."
        tables = {
            "Scores": ("", scores.sort_values("score", ascending=False)),
            "The largest gaps": (f"{of} item_evaluations.csv has them all.", gaps),
            "Gaps by the items' columns": (f"{of} gaps_by.csv has them all.", by),
        }
        return [html.text_table(title, *own) for title, own in tables.items() if len(own[1])]

    def methods(self) -> str:
        return " ".join(self._methods())

    def _methods(self) -> Iterator[str]:
        about, settings = self.about, self.about.settings
        sets = (
            counted(len(one.names), "subject") + f" ({name})" * (name != UNNAMED)
            for name, one in about.subjects.items()
        )
        yield (
            f"With horsa {about.horsa_version}, we compared "
            f"{counted(len(self.result.layers), 'model RDM')} "
            f"with those of {listed(sets)}, over {counted(len(self.result.items), 'item')}."
        )
        if about.left_out:
            yield f"We left out {counted(len(about.left_out), 'item')} that were not shared by all."
        yield from model_sentences(about.models)
        used = [one.distance for one in about.models.values()]
        used += [name for one in about.subjects.values() for name in one.distances]
        if used := [name for name in dict.fromkeys(used) if name != PRECOMPUTED]:
            first = {"center": ", after centring", "zscore": ", after z-scoring"}
            after = first.get(settings["normalize"], "")
            yield f"Vectors gave RDMs by the {listed(used)} distance{after}."
        yield f"A model's score was its mean {self.measure} with the subjects' RDMs."
        if self.rows["ceiling_lower"].count():
            yield (
                "The noise ceiling's upper bound compared each subject with the pooled RDM of all, "
                "and its lower bound with that of the others (Nili et al., 2014)."
            )
        if self.rows["p"].count():
            yield (
                "Standard errors came from the corrected bootstrap of subjects and items (Schütt "
                f"et al., 2023; {settings['resamples']:,} resamples). Scores had one-sided t tests "
                "and differences two-sided ones, with control of the false discovery rate."
            )
        if self.result.item_evaluations["p"].count():
            yield (
                "Each item's row of the RDMs was scored in the same way, following Abdou et al. "
                "(2019). Its gap was the lower ceiling less the score, and was tested against the "
                "model's mean gap by a jackknife over subjects, one-sided, with control of the "
                "false discovery rate within each model."
            )

    def references(self) -> list[str]:
        about, methods = self.about, self.methods()
        own = [reference for name, reference in _REFERENCES.items() if name in methods]
        corpus = about.corpus.citation if about.corpus else None
        return cited(methods, corpus, [*about.models.values()], own)


_ENDS = ["score", "ci_low", "ci_high"]


def _by_depth(rows: pd.DataFrame, model: Any, kind: Any) -> Series:
    means = rows.groupby("number")[_ENDS].mean()
    label = f"{model}, {kind}" if kind else model
    return Series(label, means.index.to_numpy(int), *means.to_numpy().T, muted=bool(kind))


def _who(name: str) -> str:
    return f"the {name}" if name == UNNAMED else _short(name)


def _short(name: str) -> str:
    return shortened(name, _LONGEST_NAME)


def _p(p: float) -> str:
    return UNDEFINED if pd.isna(p) else p_digits(p)


def _cells(row: pd.Series) -> tuple[str, ...]:
    ends = interval(row["ci_low"], row["ci_high"]) if pd.notna(row["se"]) else UNDEFINED
    ceiling = " to ".join(dict.fromkeys(map(decimal, row[["ceiling_lower", "ceiling_upper"]])))
    return _short(row["layer"]), signed(row["score"]), ends, _p(row["p_fdr"]), ceiling
