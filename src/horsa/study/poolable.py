"""Whether studies can be pooled: alike in their method, and apart in their readings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from horsa.corpus.sample import spillover_of
from horsa.corpus.text import bare
from horsa.corpus.words import word_ids, word_means
from horsa.encoders.checked import ModelProvenance
from horsa.errors import InputError, some_of
from horsa.inference.dependence import Keys
from horsa.inference.inputs import Inputs
from horsa.inference.options import AGREEMENT
from horsa.inference.targets import target_names
from horsa.result.observations import EXCLUDED, Observations
from horsa.settings import Settings
from horsa.study.results import Result

#: By a measure's pooled name and its form: texts × (the mean over readers, and any readers).
Readings = dict[tuple[str, str], pd.DataFrame]

# Two people's values are not proportional on this share of this many texts.
_SAME_PERSON, _FEWEST_TEXTS = 0.9, 10
# It allows for means that were rounded to whole milliseconds.
_TOLERANCE = 0.003
# So many letters, or a word with so many neighbours on each side, seldom recur by chance.
_LETTERS, _NEIGHBOURS = 40, 2


def text_keys(inputs: Inputs) -> Keys:
    """Know each analysed item by its text, and by parts that outlast other sentence breaks."""
    table = inputs.items.table
    if inputs.items.unit == "word":
        sentences = table["word"].astype(object).groupby(table["sentence_id"]).transform("sum")
        keys = [_in_context(table["word"]), _letters(sentences)]
    else:
        letters = _texts(table)
        keys = [letters, letters.str[:_LETTERS], letters.str[-_LETTERS:]]
    return np.array([_hashed(key) for key in keys])[:, inputs.sample.rows[0]]


def type_keys(inputs: Inputs) -> Keys | None:
    if inputs.sample.grouping.types is None:
        return None
    return _hashed(inputs.items.table["word_type"].str.normalize("NFKC"))[inputs.sample.rows]


def _hashed(texts: pd.Series) -> Keys:
    return pd.util.hash_pandas_object(texts, index=False).to_numpy()


def _letters(texts: pd.Series) -> pd.Series:
    """Leave out case, spaces and punctuation, in which exports of one text differ."""
    codes, distinct = pd.factorize(texts.astype("str").str.normalize("NFKC"))
    return pd.Series(distinct.map(bare)[codes], index=texts.index)


def _texts(items: pd.DataFrame) -> pd.Series:
    """Items without text are known by their ids."""
    return _letters(items["text"]) if "text" in items else items["item_id"]


def _in_context(words: pd.Series) -> pd.Series:
    letters = _letters(words)
    around = [letters.shift(by, fill_value="") for by in range(-_NEIGHBOURS, _NEIGHBOURS + 1)]
    return around[0].str.cat(around[1:], sep=" ")


def readings_of(study: Observations, measures: Mapping[str, str]) -> Readings:
    """Gather a study's values by their texts. `measures` gives each measure's pooled name."""
    return {
        (measures[name], form): table
        for name in measures
        for form, table in _values_by_text(study, name)
    }


def _values_by_text(study: Observations, measure: str) -> Iterator[tuple[str, pd.DataFrame]]:
    sentences, readings = _included(study.sentences), _included(study.readings)
    sentences = sentences.assign(text=_texts(sentences))
    # A reader's sum is the same however skipped words are counted.
    for form, name in (("mean", measure), ("sum", f"{measure}_sum")):
        if name in sentences:
            columns = [sentences.groupby("text")[name].first()]
            if name in readings and len(readings):
                own = readings[["reader", "sentence_id", name]]
                own = own.merge(sentences[["sentence_id", "text"]])
                columns.append(own.groupby(["text", "reader"])[name].first().unstack())
            yield form, pd.concat(columns, axis=1)
    # Without its punctuation a text has other sentences, but still the same words.
    if measure in (words := study.word_readings):
        words = words[words["sentence_id"].isin(sentences["sentence_id"])]
        if "reader" in words:
            words = words[words["reader"].isin(readings["reader"])]
        shown = words.drop_duplicates(["sentence_id", "position"])
        means = word_means(words).reindex(word_ids(shown), columns=[measure])
        yield "word", means.groupby(_in_context(shown["word"]).to_numpy()).first()


def _included(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table[EXCLUDED]] if EXCLUDED in table else table


def share_readings(one: Readings, other: Readings) -> bool:
    """Tell whether some reader, or the mean over readers, has the same values in both."""
    for key in one.keys() & other.keys():
        tables = one[key].align(other[key], join="inner", axis=0)
        first, second = (table.to_numpy(float, na_value=np.nan).T for table in tables)
        if first.shape[1] >= _FEWEST_TEXTS and any(_is_among(own, second) for own in first):
            return True
    return False


def _is_among(values: np.ndarray, readers: np.ndarray) -> bool:
    """Tell whether some reader's values are these, in any unit."""
    # Zeros are alike for any two readers who skip.
    ratios = np.where(values == 0, np.nan, values) / np.where(readers == 0, np.nan, readers)
    counts = np.count_nonzero(~np.isnan(ratios), axis=1)
    medians = np.take_along_axis(np.sort(ratios), counts[:, np.newaxis] // 2, axis=1)
    same = np.abs(ratios / medians - 1) < _TOLERANCE
    alike = same[same.sum(axis=1) >= _SAME_PERSON * counts]
    return any(len(np.unique(values[matches])) >= _FEWEST_TEXTS for matches in alike)


#: The target under which `join_times` pools these measures. A corpus with both gives the first.
JOINED, _JOINABLE = "total_or_self_paced", ("total_fixation", "self_paced", "maze")


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """One study, finished or only checked."""

    observations: Observations
    settings: Settings
    context: str
    measures: list[str]
    models: Mapping[str, ModelProvenance]
    layers: pd.DataFrame
    pairs: pd.DataFrame
    #: What names the model behind surprisal, if horsa computes it.
    surprisal: str | None
    #: Whether its first pass is strict, by its format or on request.
    strict_first_pass: bool

    @classmethod
    def of(cls, result: Result) -> Self:
        about = result.provenance
        surprisal = about.features.get("surprisal")
        return cls(
            observations=result.observations(),
            settings=Settings.restored(about.settings),
            context=about.items.context,
            measures=about.measures,
            models=about.models,
            layers=result.layers,
            pairs=result.pairs,
            surprisal=surprisal.revision if surprisal else None,
            strict_first_pass=bool(about.corpus.strict_first_pass),
        )

    @property
    def word_boundary(self) -> str:
        return self.settings.encoding.boundary_for(self.observations.unit)

    def targets(self, *, join_times: bool) -> dict[str, str]:
        """Map the columns that can be pooled to their targets' names. A sum is mostly length."""
        items = self.observations.item_table(self.measures, {})
        variables, chosen = items.variables, target_names(items, self.settings.analysis)
        names = {n: n for n in chosen if n not in variables or variables[n].form != "sum"}
        joinable = [name for name in _JOINABLE if name in names and join_times]
        return names | dict.fromkeys(joinable[:1], JOINED)

    @property
    def has_skips(self) -> bool:
        words = self.observations.word_readings
        return "skipped" in words and bool(words["skipped"].any())

    def readings(self, *, join_times: bool) -> Readings:
        targets = self.targets(join_times=join_times)
        names = {name: targets.get(name, name) for name in self.measures}
        return readings_of(self.observations, names)

    def judged_pairs(self) -> pd.DataFrame:
        """Leave out the pairs that hold reading times, which would predict them trivially."""
        circular = [label for label, model in self.models.items() if model.circular]
        is_judged = ~self.pairs[["model_a", "model_b"]].isin(circular).any(axis=1)
        return self.pairs[is_judged & (AGREEMENT in self.settings.analysis.predictors)]

    @property
    def other_families(self) -> list[str]:
        return [name for name in self.settings.analysis.predictors if name != AGREEMENT]

    def method(self) -> dict[str, Any]:
        analysis, geometry = self.settings.analysis, self.settings.geometry
        unit = self.observations.unit
        controls = ("default",) if analysis.controls is None else analysis.controls or ("none",)
        return {
            "--unit": unit,
            "--context": self.context,
            "--control": ",".join(sorted(set(controls))),
            "--categorical": ",".join(sorted(set(analysis.categorical))),
            "--spillover": spillover_of(unit, analysis.spillover),
            "--normalize": geometry.normalize,
            "--comparison": geometry.comparison,
        }


def check_poolable(designs: Mapping[str, Design], *, join_times: bool) -> None:
    """Refuse studies that share readings, differ in their method or have nothing in common."""
    readings = {name: design.readings(join_times=join_times) for name, design in designs.items()}
    for (a, one), (b, other) in combinations(designs.items(), 2):
        if share_readings(readings[a], readings[b]):
            raise InputError(
                f"{a} and {b} cannot be pooled, since they hold the same readings of the same "
                "texts, which would count twice. Leave one out."
            )
        differences = [
            f"{what} ({_shown(first)} in {a}, {_shown(second)} in {b})"
            for what, first, second in _to_match(one, other)
            if first != second
        ]
        if differences:
            raise InputError(
                f"{a} and {b} cannot be pooled, since they differ in {'; '.join(differences)}. "
                "Run them with the same settings, or leave one out."
            )
    _check_common(designs, join_times)


def _shown(value: object) -> object:
    return "none" if value is None or value == "" else value


def _to_match(one: Design, other: Design) -> Iterator[tuple[str, Any, Any]]:
    for (flag, first), second in zip(one.method().items(), other.method().values(), strict=True):
        yield flag, first, second
    readings = one.settings.reading, other.settings.reading
    if one.has_skips and other.has_skips:
        yield "--skipped", readings[0].skipped, readings[1].skipped
    pool_first_pass = all("first_pass" in d.targets(join_times=False) for d in (one, other))
    # Asking one corpus for what the other has by its format makes them alike.
    if pool_first_pass and not (one.strict_first_pass and other.strict_first_pass):
        yield "--first-pass", readings[0].first_pass, readings[1].first_pass
    if one.surprisal and other.surprisal:
        yield "the model behind surprisal", one.surprisal, other.surprisal
    readouts = {"surprisal", "lens"}.intersection(one.other_families, other.other_families)
    if readouts or (one.surprisal and other.surprisal):
        yield "--word-boundary", one.word_boundary, other.word_boundary
    for label in (label for label in one.models if label in other.models):
        a, b = one.models[label], other.models[label]
        # Stored arrays belong to one corpus, so only their label can say that they match.
        if a.context or b.context:
            yield f"the kind of model {label}", a.kind, b.kind
        if a.context and b.context:
            yield f"the revision of {label}", a.revision or a.spec, b.revision or b.spec
            first, second = (dict(model).get("encoder_settings") for model in (a, b))
            yield f"the settings of {label}", first, second
        if not (a.layers and b.layers):  # one of them gave only readouts of words
            continue
        if a.context and b.context:
            yield f"the pooling of {label}", a.pooling, b.pooling
            yield f"the start token of {label}", a.start_token, b.start_token
        yield f"the distance of {label}", a.distance, b.distance
        first, second = (
            d.layers.loc[d.layers["model"] == label, "depth"].max() for d in (one, other)
        )
        yield f"the number of layers of {label}", first, second


def _check_common(designs: Mapping[str, Design], join_times: bool) -> None:
    targets = {name: list(d.targets(join_times=join_times).values()) for name, d in designs.items()}
    if not _any_shared(targets):
        kinds = {target for own in targets.values() for target in own}
        remedy = "Run each corpus alone, or choose a column that they share with --target."
        if len(kinds.intersection(_JOINABLE)) > 1:
            remedy = "To pool self-paced, maze and total fixation times, add --join-times."
        raise InputError(
            f"No two corpora share a measure ({_each(targets)}), and sums are never pooled. "
            + remedy
        )
    sides = {name: d.judged_pairs()[["name_a", "name_b"]].to_numpy() for name, d in designs.items()}
    if not _any_shared(
        {n: [*map(frozenset, sides[n]), *d.other_families] for n, d in designs.items()}
    ):
        pairs = {n: [*d.judged_pairs()["pair"], *d.other_families] for n, d in designs.items()}
        raise InputError(
            f"No two corpora share a pair of layers or another predictor ({_each(pairs)}). "
            "Models are matched by their labels, so give a model the same label in every study."
        )


def _any_shared(values: Mapping[str, list[Any]]) -> bool:
    return any(set(one) & set(other) for one, other in combinations(values.values(), 2))


def _each(values: Mapping[str, list[str]]) -> str:
    return "; ".join(f"{name} has {some_of(own, 3) or 'none'}" for name, own in values.items())
