"""The words table of a corpus, and what is known of each word as an item."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from horsa.corpus.codes import ranks_in_runs
from horsa.corpus.layout import DESIGN, REGION_WORDS
from horsa.corpus.measures import value_columns
from horsa.corpus.text import bare, follows_on, is_unspaced
from horsa.data.items import runs, split_at
from horsa.data.variables import tie_rounding
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import is_missing, to_floats

#: The columns of `describe_words` whose names a corpus's own values could have.
_DESCRIBED = (
    *("word_id", "word_type", "word_length", "passage_position"),
    *("punctuation", "capital", "repetitions"),
)


def words_table(sentences: pd.DataFrame, words: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Return a row per word. Its passage is `passage`, else `document`, else its sentence."""
    rows = np.repeat(np.arange(len(words)), list(map(len, words)))
    ids = sentences["sentence_id"]
    table = pd.DataFrame(
        {
            "word": pd.array(list(chain.from_iterable(words)), dtype="str"),
            "sentence_id": ids.array[rows],
            "position": pd.Series(rows).groupby(rows).cumcount() + 1,
            "passage": _passages(sentences).array[rows],
        }
    )
    if "document" in sentences:
        table["document"] = sentences["document"].array[rows]
    before, unspaced = table["word"].shift(), is_unspaced(words)
    glued, texts = np.zeros(len(table), bool), sentences["text"].tolist()
    for at in np.flatnonzero(before.notna() if unspaced else before.str.endswith("-")):
        pair = before[at], table["word"][at]
        is_shown = unspaced or (" ".join(pair) not in texts[rows[at]] and rows[at - 1] == rows[at])
        glued[at] = is_shown and follows_on(*pair, unspaced=unspaced, hyphens=True)
    return table.assign(glued=glued) if glued.any() else table


def _passages(sentences: pd.DataFrame) -> pd.Series:
    name = next(name for name in ("passage", "document", "sentence_id") if name in sentences)
    return sentences[name].astype("str").replace("", None).fillna(sentences["sentence_id"])


def has_context(sentences: pd.DataFrame) -> bool:
    """Tell whether some passage has several sentences."""
    return not _passages(sentences).is_unique


def check_passages(words: pd.DataFrame, unordered: Sequence[str]) -> None:
    """Refuse passages that are interrupted or out of order, since a model would misread each."""
    starts = words.iloc[runs(words["passage"])[:, 0]]
    resumed = starts[starts["passage"].duplicated()]
    if len(resumed):
        raise InputError(
            f"The sentences of passage {some_of(resumed['passage'].unique(), 3)} do not stand "
            f"together: sentence {resumed['sentence_id'].iloc[0]!r} comes after another passage's. "
            "Sort the rows by passage and then by sentence; or name what was read in one go with "
            "--column passage=NAME; or use --context none."
        )
    if unordered:
        raise InputError(
            f"The sentences of passage {some_of(unordered, 3)} may not be in their order, since "
            "the first reader lacks one, or readers had them in different orders. Sort the rows "
            "by passage and then by sentence; or use --context none."
        )


def word_ids(table: pd.DataFrame) -> pd.Series:
    """Name words by their sentence and their position in it, as in "12:3"."""
    return table["sentence_id"].astype("str") + ":" + table["position"].astype("str")


def word_type(word: str) -> str:
    """Return a word without its case and punctuation. Punctuation alone is a type of its own."""
    return bare(word) or word


def describe_words(words: pd.DataFrame, cuts: Sequence[int] = ()) -> pd.DataFrame:
    """Return each word's id, its place, and the controls that follow from the text alone.

    `passage_position` starts again after a cut, since it tells how many lags a word has.
    """
    spans = runs(words["passage"])
    stretch = np.repeat(np.arange(len(spans)), spans[:, 1] - spans[:, 0])
    text, types = words["word"], words["word"].map(word_type)
    words = words.drop(columns="glued", errors="ignore")
    first = words[["sentence_id", "position", "word"]]
    table = pd.concat([word_ids(words).rename("word_id"), first, words.drop(columns=first)], axis=1)
    return table.assign(
        word_type=types,
        word_length=text.str.replace(r"[^\pL\pM\pN]+", "", regex=True).str.len(),
        passage_position=ranks_in_runs(split_at(spans, cuts)[:, 0], len(words)) + 1,
        punctuation=text.str.contains(r"^\pP|\pP$").astype("int64"),
        capital=text.str.contains(r"^\PL*\p{Lu}").astype("int64"),
        repetitions=types.groupby([stretch, types]).cumcount(),
    )


def with_repetition(
    sentences: pd.DataFrame, words: Sequence[Sequence[str]], readings: pd.DataFrame
) -> pd.DataFrame:
    """Add each sentence's mean of log(1 + earlier occurrences of a word in its document).

    Sentences that stand alone have no such column: the files do not tell what came before them.
    """
    texts = _passages(sentences)
    if "document" in sentences and not _holds_versions(sentences, readings):
        texts = _passages(sentences.drop(columns="passage", errors="ignore"))
    if texts.is_unique:
        return sentences
    rows = np.repeat(np.arange(len(words)), list(map(len, words)))
    types = pd.Series(map(word_type, chain.from_iterable(words)), dtype="str")
    earlier = types.groupby([texts.factorize()[0][rows], types]).cumcount()
    means = np.bincount(rows, np.log1p(earlier)) / np.bincount(rows)
    return sentences.assign(repetition=tie_rounding(means))


def _holds_versions(sentences: pd.DataFrame, readings: pd.DataFrame) -> bool:
    """Tell whether most documents have passages that nobody read all of, as OneStop's do."""
    if "passage" not in sentences or readings.empty:
        return False
    places = sentences[["sentence_id", "document", "passage"]]
    read = readings[["reader", "sentence_id"]].merge(places)
    most = read.groupby(["document", "reader"])["passage"].nunique().groupby("document").max()
    return bool((most < read.groupby("document")["passage"].nunique()).mean() > 0.5)


def own_values(word_readings: pd.DataFrame) -> pd.DataFrame:
    """Blank what is only a word's share of a region."""
    if REGION_WORDS not in word_readings:
        return word_readings
    is_own = word_readings[REGION_WORDS] == 1
    values = {name: word_readings[name].where(is_own) for name in value_columns(word_readings)}
    return word_readings.assign(**values).drop(columns=REGION_WORDS)


def word_means(word_readings: pd.DataFrame, exclude_readers: Iterable[str] = ()) -> pd.DataFrame:
    """Average each word's values over its readers. The index is `word_id`."""
    if excluded := list(exclude_readers):
        word_readings = word_readings[~word_readings["reader"].isin(excluded)]
    by_word = own_values(word_readings).groupby(["sentence_id", "position"], observed=True)
    means = by_word[value_columns(word_readings)].mean().rename(columns=other_names(word_readings))
    return means.set_axis(pd.Index(word_ids(means.index.to_frame()), name="word_id"))


def as_numbers(labels: pd.Series, name: str) -> pd.Series:
    """Items and conditions stay labels, but the rest of a design may count words."""
    if name not in DESIGN[2:]:
        return labels
    texts = pd.Index(labels.fillna(""))
    numbers = pd.Series(to_floats(texts, "."), labels.index)
    return numbers if (numbers.notna() | is_missing(texts)).all() else labels


def with_own_columns(
    words: pd.DataFrame, sentences: pd.DataFrame, word_readings: pd.DataFrame, names: Sequence[str]
) -> pd.DataFrame:
    """Give words the user's columns: their sentence's, and those on which their readers agree."""
    for name in names:
        if name in sentences and name not in word_readings:
            values = words["sentence_id"].map(sentences.set_index("sentence_id")[name])
        elif name in word_readings and name not in value_columns(word_readings):
            rows = word_readings[["sentence_id", "position", name]].drop_duplicates()
            if not (ids := word_ids(rows)).is_unique:
                if name in DESIGN:
                    first = ids[ids.duplicated()].iloc[0]
                    notify(f"Words have no {name}, since readers differ in it (first: {first!r}).")
                continue
            values = words["word_id"].map(as_numbers(rows[name].astype("str").set_axis(ids), name))
        else:
            continue
        words = words.assign(**{f"corpus_{name}" if name in words else name: values})
    return words


def other_names(word_readings: pd.DataFrame) -> dict[str, str]:
    """Return a new name for each of the corpus's values that is named as one of horsa's own."""
    names = {}
    for name in value_columns(word_readings):
        if name in _DESCRIBED:
            names[name] = f"corpus_{name}"
            while names[name] in word_readings:
                names[name] += "_"
    return names


def report_clashes(word_readings: pd.DataFrame, measures: Collection[str]) -> None:
    for name, instead in other_names(word_readings).items():
        if name in measures:
            raise InputError(
                f"The measure {name} has the name of a column that horsa makes for words. Give it "
                f"another with --column NEW={name}, or choose the measures with --measure."
            )
        notify(f"The corpus's column {name} is called {instead}, since horsa makes its own.")
