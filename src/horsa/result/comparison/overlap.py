"""Whether studies rest on the same texts or readings, whatever their ids, punctuation and units."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from horsa.corpus.reconcile.matching import bare
from horsa.corpus.word_items import word_ids, word_means
from horsa.inference.dependence import Keys
from horsa.inference.inputs import Inputs
from horsa.result.observations import EXCLUDED, Observations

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
        letters = _letters(table["text"])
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
    sentences = sentences.assign(text=_letters(sentences["text"]))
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
