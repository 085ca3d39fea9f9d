"""What is known of a study's items apart from its models, and what of it is to be analysed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from horsa.corpus.corpus import Corpus
from horsa.corpus.covariates import read_covariates
from horsa.corpus.measures import readers_differ, summarize, value_columns
from horsa.corpus.sample import take_sample
from horsa.corpus.words import own_values, word_ids, word_means
from horsa.data.items import Items, id_column
from horsa.data.variables import ItemTable
from horsa.errors import InputError, collect_notices, notify, some_of
from horsa.features.options import GUARDS
from horsa.inference.sample import Sample
from horsa.inference.targets import check_analysis, target_names
from horsa.io.streams import split_part
from horsa.io.table import NO_HINTS, Hints
from horsa.options import Lacking, Recorded
from horsa.result.derived import described, is_derived, single_values
from horsa.result.record import no_rows
from horsa.rsa.vectors import FEWEST_SENTENCES
from horsa.runtime.cache import file_checksum
from horsa.settings import Settings

#: Marks the rows of `sentences` and `readings` that the statistics leave out.
EXCLUDED = "excluded_from_analysis"
OBSERVED = ("sentences", "words", "readings", "word_readings")


class Covariates(Recorded):
    """Empty for a study that has none."""

    columns: list[str] = []
    sha256: str | None = None
    notices: list[str] = []

    @model_validator(mode="after")
    def _has_columns(self) -> Self:
        if self.model_fields_set and not self.columns:
            raise Lacking("columns")
        return self


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    unit: str
    sentences: pd.DataFrame
    #: It has rows only where words are the items.
    words: pd.DataFrame
    readings: pd.DataFrame
    word_readings: pd.DataFrame
    covariates: Covariates
    #: The columns of the items that `with_targets` made.
    derived: Sequence[str] = ()

    @classmethod
    def of(cls, corpus: Corpus, items: Items) -> Self:
        if EXCLUDED in corpus.sentences or EXCLUDED in items.table:
            raise InputError(
                f"The corpus has a column {EXCLUDED!r}, a name that horsa uses. Rename it."
            )
        return cls(
            unit=items.unit,
            sentences=corpus.sentences,
            words=items.table if items.unit == "word" else no_rows(),
            readings=corpus.readings,
            word_readings=corpus.word_readings,
            covariates=Covariates(),
        )

    @property
    def items(self) -> pd.DataFrame:
        return self.words if self.unit == "word" else self.sentences

    def _with_items(self, table: pd.DataFrame) -> Self:
        return replace(self, words=table) if self.unit == "word" else replace(self, sentences=table)

    @property
    def guards(self) -> list[str]:
        return [name for name in GUARDS if name in self.items]

    def without_surprisal(self, measures: Collection[str]) -> Self:
        """Drop the corpus's own surprisal from every table, to make room for a model's."""
        if "surprisal" not in self.items or "surprisal" in measures:
            return self
        notify("The corpus's own surprisal is not used, since --surprisal names a model.")
        tables: dict[str, Any] = {
            name: getattr(self, name).drop(columns=["surprisal", "surprisal_sum"], errors="ignore")
            for name in OBSERVED
        }
        return replace(self, **tables)

    def with_covariates(self, source: str | pd.DataFrame | None, hints: Hints = NO_HINTS) -> Self:
        """Replace the covariates."""
        table, described = self.items.drop(columns=self.covariates.columns), Covariates()
        if source is not None:
            with collect_notices() as notices:
                columns = read_covariates(
                    source, table, reserved=EXCLUDED, unit=self.unit, hints=hints
                )
            table = pd.concat([table, columns], axis=1)
            checksum = file_checksum(split_part(source)[0]) if isinstance(source, str) else None
            described = Covariates(columns=list(columns.columns), sha256=checksum, notices=notices)
        return replace(self._with_items(table), covariates=described)

    def with_exclusions(self, settings: Settings) -> Self:
        """Mark what is left out, and average the measures again if the readers have changed."""
        readers, ids = settings.selection.exclude_readers, settings.selection.exclude_sentences
        sentences = self.sentences.drop(columns=EXCLUDED, errors="ignore")
        readings, words = self.readings.drop(columns=EXCLUDED, errors="ignore"), self.words
        if readers or EXCLUDED in self.readings:
            measures, _ = summarize(
                self.word_readings, readings, lengths=sentences, exclude_readers=readers
            )
            sentences = _updated(sentences, measures)
            if len(words):
                words = _updated(words, word_means(self.word_readings, readers))
        if readers:
            readings[EXCLUDED] = readings["reader"].isin(readers)
        if ids:
            sentences[EXCLUDED] = _mark_sentences(sentences.iloc[:, 0], ids)
        return replace(self, sentences=sentences, words=words, readings=readings)

    def with_targets(self, names: Sequence[str] | None) -> Self:
        """Work out the targets that are no column: a mean over readers, and then over words."""
        table = self.items.drop(columns=list(self.derived))
        made = [
            name for name in dict.fromkeys(names or ()) if name not in table and is_derived(name)
        ]
        for name in made:
            rows, values = single_values(name, self.word_readings, self.readings, table)
            values = (
                values.mask(rows["reader"].isin(self._left_out)) if "reader" in rows else values
            )
            keys = [rows[key] for key in ("sentence_id", "position") if key in rows]
            means = values.groupby(keys, observed=True).mean()
            if self.unit == "word":
                means = means.set_axis(word_ids(means.index.to_frame()))
            else:
                means = means.groupby("sentence_id", observed=True).mean()
            table[name] = means.reindex(table[id_column(self.unit)]).to_numpy()
        return replace(self._with_items(table), derived=made)

    def with_features(self, columns: Mapping[str, Any]) -> Self:
        """Add columns after the corpus's own, where a reanalysis finds them too."""
        last = [*self.covariates.columns, *[EXCLUDED] * (EXCLUDED in self.items), *self.derived]
        return self._with_items(
            self.items.drop(columns=last).assign(**columns).join(self.items[last])
        )

    def item_table(
        self, measures: Collection[str], features: Mapping[str, Mapping[str, Any]]
    ) -> ItemTable:
        table = self.items.drop(columns=EXCLUDED, errors="ignore")
        items = ItemTable.describe(self.unit, table, measures=measures, features=features)
        finest = next(one for one in (self.word_readings, self.readings, table) if len(one))
        times = reading_times(finest, measures)
        variables = {
            name: one.model_copy(update={"duration": True, "unit": "ms"})
            if one.role != "feature" and (one.mean or name) in times
            else one
            for name, one in items.variables.items()
        }
        variables |= {name: described(name, variables) for name in self.derived}
        return replace(items, variables=variables)

    @property
    def _left_out(self) -> Collection[str]:
        readings = self.readings
        return readings.loc[readings[EXCLUDED], "reader"] if EXCLUDED in readings else []

    def item_readings(self) -> pd.DataFrame:
        """Return a row per included reader and item."""
        readings, keys = self.readings, ["reader", "sentence_id"]
        if self.unit == "word" and len(readings):
            readings = own_values(self.word_readings).assign(word_id=word_ids(self.word_readings))
        for name in self.derived if len(readings) else ():
            rows, values = single_values(name, self.word_readings, self.readings, self.items)
            if "reader" in rows and self.unit == "word":
                readings = readings.assign(**{name: values})
            elif "reader" in rows:
                means = values.groupby([rows[key].astype("str") for key in keys]).mean()
                readings = readings.join(means.rename(name), on=keys)
        included = ~readings["reader"].isin(self._left_out)
        return readings[included].drop(columns=EXCLUDED, errors="ignore")

    def check(
        self,
        settings: Settings,
        measures: Collection[str],
        features_to_come: Collection[str] = (),
        readouts: Collection[str] = (),
    ) -> None:
        """Refuse predictors, targets and controls that could not be analysed."""
        for name in self.guards:
            column = self.items[name]
            if not pd.api.types.is_numeric_dtype(column) or column.isna().all():
                raise InputError(
                    f"The {self.unit}s' column {name} is a feature and a control, so it needs "
                    f"numbers, but it has {some_of(column.dropna().unique(), 3) or 'no values'}. "
                    "Correct or rename it."
                )
        planned = self.with_features(dict.fromkeys(features_to_come, np.nan))
        features: dict[str, Any] = {name: {} for name in (*features_to_come, *self.guards)}
        items = planned.item_table(measures, features)
        sample = take_sample(
            items,
            spillover=settings.analysis.spillover,
            excluded=settings.selection.exclude_sentences,
        )
        check_analysis(sample, settings.analysis, readouts)
        if self.unit == "word":
            targets = target_names(items, settings.analysis)
            _check_words_left(sample, [name for name in targets if name not in features_to_come])


def _check_words_left(sample: Sample, targets: Collection[str]) -> None:
    """Refuse targets that have no value on any word that the statistics use."""
    table = sample.items.table
    if not targets or table[list(targets)].notna().any(axis=None):
        return
    left_out = [f"{count:,} are {why}" for why, count in sample.left_out.items() if count]
    remedy = "Use --unit sentence"
    if len(table):
        left_out.append(f"the other {len(table):,} have no value of {some_of(targets)}")
        remedy = "`horsa inspect` shows which readings count as skipped or missing"
    elif sum(sample.left_out.values()) > sample.left_out["first or last in their sentence"]:
        remedy += f", or a --spillover below {sample.lags[-1]}"
    raise InputError(f"No word is left to analyse: {'; '.join(left_out)}. {remedy}.")


def _updated(table: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Replace columns by those of a table that is indexed by the same ids."""
    joined = values.reindex(table[values.index.name])
    return table.assign(**{name: column.to_numpy() for name, column in joined.items()})


def _mark_sentences(known: pd.Series, ids: tuple[str, ...]) -> pd.Series:
    if unknown := sorted(set(ids) - set(known)):
        raise InputError(
            f"--exclude-sentences names {some_of(unknown)}, but the corpus's ids are "
            f"{some_of(known)}."
        )
    marked = known.isin(ids)
    if (left := int((~marked).sum())) < FEWEST_SENTENCES:
        raise InputError(
            f"--exclude-sentences leaves {left} sentences, but a correlation needs at least "
            f"{FEWEST_SENTENCES}."
        )
    return marked


# A typical fixation is longer, and counts, ratings and percentages are lower.
_LEAST_MEDIAN_MS = 100
# Pupil sizes and places on the screen are in the hundreds too.
_OTHER_GAZE_VALUE = re.compile(r"pupil|(?<![a-z])[xy](?![a-z])")
_TIME = re.compile(r"time|dur|fix|pas[st]|gaze|dwell|(?<![a-z])([ft]?rt|ms|[fs]fd|gd|gpt)(?![a-z])")


def reading_times(table: pd.DataFrame, measures: Collection[str]) -> set[str]:
    """Return the columns that could be milliseconds, and in which readers differ on one item.

    `table` has a row for each reading of a word or sentence, or else for each item. Without
    readers to compare, a measure of words counts. One of sentences needs a time's name too, since
    there every column of numbers is a measure.
    """
    keys = [name for name in ("sentence_id", "position") if name in table] or ["item_id"]
    slots, times = table.groupby(keys, observed=True).ngroup().to_numpy(), set()
    for name in value_columns(table.select_dtypes("number")):
        values = table[name].to_numpy(float, na_value=np.nan)
        if _OTHER_GAZE_VALUE.search(name.lower()) or not _could_be_milliseconds(values):
            continue
        is_named = name in measures and ("word" in table or _TIME.search(name.lower()))
        if is_named if (differ := readers_differ(values, slots)) is None else differ:
            times.add(name)
    return times


def _could_be_milliseconds(values: np.ndarray) -> bool:
    """There is no upper limit, since a row may be a whole sentence."""
    if (values < 0).any() or not (values > 0).any():
        return False
    return bool(np.median(values[values > 0]) > _LEAST_MEDIAN_MS)
