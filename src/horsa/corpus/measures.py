"""From readers' values on words to a sentence's measures.

Skipped words, missing values and lost trials are kept apart. Each word is then averaged over its
readers, and each sentence over its words.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import Indices, changes, run_lengths
from horsa.corpus.layout import FIRST_PASS, REGION_WORDS, SELF_PACED, TOTAL, Layout, NamedRows
from horsa.corpus.source import CorpusFiles
from horsa.data.variables import tie_rounding
from horsa.errors import InputError, notify, some_of
from horsa.io.table import name_key

Floats = NDArray[np.float64]

#: The median time on a fixated word is a few hundred ms, even for children and learners.
PLAUSIBLE_MEDIAN_MS = (20, 2_000)
#: Nobody reads this many words without a single fixation: the tracker lost the eye.
FEWEST_WORDS_OF_A_LOST_TRIAL = 5
#: Whoever spends longer on one word has stopped reading.
PAUSE_MS = 30_000
_NOT_VALUES = {
    *("reader", "sentence_id", "trial", "position", "word", "skipped", "first_pass_skipped"),
    REGION_WORDS,
}


def summarize(
    word_readings: pd.DataFrame,
    readings: pd.DataFrame,
    *,
    lengths: pd.DataFrame | None = None,
    exclude_readers: Iterable[str] = (),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the measures per sentence, and the readings, without the excluded readers.

    The first is indexed by `sentence_id`. It has `trial` and `n_readers` where there are readers,
    and NaN for a sentence that only excluded readers read. `lengths` has each `sentence_id` and
    its `n_words`, without which a last word that has no row would pass unnoticed.
    """
    excluded = [str(reader) for reader in exclude_readers]
    readers = _readers(word_readings, readings, excluded)
    if len(word_readings):
        sentences = _from_words(word_readings, excluded, lengths)
    else:
        sentences = pd.DataFrame(index=pd.Index(readings["sentence_id"].unique(), dtype="str"))
    sentences.index.name = "sentence_id"
    if excluded:
        readings = readings[~readings["reader"].isin(excluded)].reset_index(drop=True)
    if not readers:
        return sentences, readings
    by_sentence = readings.drop(columns="reader").groupby("sentence_id", sort=False)
    if not len(word_readings):
        means = by_sentence[value_columns(readings)].mean()
        sentences = (means.apply(_tied) if means.size else means).reindex(sentences.index)
    sentences.insert(0, "n_readers", by_sentence.size().reindex(sentences.index, fill_value=0))
    if "trial" in readings:
        sentences.insert(0, "trial", by_sentence["trial"].mean().reindex(sentences.index))
    return sentences, readings


def _tied(column: pd.Series) -> Floats:
    return tie_rounding(column.to_numpy(float))


def value_columns(table: pd.DataFrame) -> list[str]:
    """List the columns of a table of readings that hold measures or further values."""
    kinds = table.dtypes.items()
    return [name for name, kind in kinds if name not in _NOT_VALUES and kind.kind in "iufb"]


def needs_fixation(values: Floats, skipped: NDArray[np.bool_]) -> bool:
    """Tell whether a column is 0 or empty on every skipped word, as a measure of fixations is."""
    return not np.nan_to_num(values[skipped]).any()


def per_reader(
    word_readings: pd.DataFrame, n_words: Indices, trials: Floats | None
) -> pd.DataFrame:
    """Return one row per reader and sentence, from rows that are sorted by both."""
    readers, sentences = word_readings["reader"].array, word_readings["sentence_id"].array
    starts = np.flatnonzero(changes(readers.codes, sentences.codes))
    columns = {
        "reader": readers.categories[readers.codes[starts]],
        "sentence_id": sentences.categories[sentences.codes[starts]],
    }
    if trials is not None:
        columns["trial"] = trials[starts]
    has_value = np.full(len(starts), not value_columns(word_readings))
    for name in value_columns(word_readings):
        columns[name], columns[f"{name}_sum"] = _mean_and_sum(
            word_readings[name].to_numpy(),
            _skipped(word_readings, name),
            starts,
            n_words[sentences.codes[starts]],
        )
        has_value |= ~np.isnan(columns[name])
    all_skipped = np.logical_and.reduceat(word_readings["skipped"].to_numpy(), starts)
    return pd.DataFrame(columns)[has_value | all_skipped].reset_index(drop=True)


def no_readings() -> pd.DataFrame:
    """Return the table of readings of a corpus without readers."""
    return pd.DataFrame({name: pd.Series(dtype="str") for name in ("reader", "sentence_id")})


def _readers(word_readings: pd.DataFrame, readings: pd.DataFrame, excluded: list[str]) -> list[str]:
    table = word_readings if len(word_readings) else readings
    readers = list(table["reader"].unique()) if "reader" in table else []
    if unknown := [reader for reader in excluded if reader not in readers]:
        known = f"Its readers are {some_of(readers, 20)}" if readers else "It has no readers"
        raise InputError(f"The corpus has no reader {some_of(unknown)} to exclude. {known}.")
    if readers and set(excluded) >= set(readers):
        raise InputError("Every reader is excluded. Keep at least one.")
    return readers


def _from_words(
    word_readings: pd.DataFrame, excluded: list[str], lengths: pd.DataFrame | None
) -> pd.DataFrame:
    sentences = word_readings["sentence_id"].astype("category").array
    positions = word_readings["position"].to_numpy()
    # At least one slot each, so that a sentence without rows comes out as missing.
    n_words = np.ones(len(sentences.categories), positions.dtype)
    if lengths is not None:
        n_words[:] = lengths.set_index("sentence_id")["n_words"].loc[sentences.categories]
    np.maximum.at(n_words, sentences.codes, positions)
    starts = np.cumsum(n_words, dtype=np.int64) - n_words
    slots = (starts - 1)[sentences.codes]
    slots += positions
    kept = ~word_readings["reader"].isin(excluded).to_numpy() if excluded else slice(None)
    slots = slots[kept]
    rows_per_slot = np.bincount(slots, minlength=n_words.sum())
    columns = {}
    for name in value_columns(word_readings):
        means = _word_means(word_readings[name].to_numpy()[kept], slots, rows_per_slot)
        skipped = np.zeros(len(means), bool)
        if np.isnan(means).any():
            skipped[slots[_skipped(word_readings, name)[kept]]] = True
        forms = _mean_and_sum(means, skipped, starts, n_words)
        columns[name], columns[f"{name}_sum"] = map(tie_rounding, forms)
    return pd.DataFrame(columns, index=pd.Index(sentences.categories, dtype="str"))


def _skipped(word_readings: pd.DataFrame, name: str) -> NDArray[np.bool_]:
    """Mark the rows in which skipping explains an empty value."""
    skipped = word_readings["skipped"].to_numpy()
    if name == TOTAL:
        return skipped
    if name != FIRST_PASS and not needs_fixation(word_readings[name].to_numpy(), skipped):
        return np.zeros(len(skipped), bool)
    return word_readings["first_pass_skipped"].to_numpy()


def _word_means(values: Floats, slots: Indices, rows_per_slot: Indices) -> Floats:
    """Average each word over the readers who have a value for it."""
    size, missing = len(rows_per_slot), np.isnan(values)
    sums = np.bincount(slots, np.where(missing, 0, values) if missing.any() else values, size)
    return _ratio(sums, rows_per_slot - np.bincount(slots[missing], minlength=size))


def _mean_and_sum(
    values: Floats, skipped: NDArray[np.bool_], starts: Indices, n_words: Indices
) -> tuple[Floats, Floats]:
    """Reduce runs of words. A skipped word adds nothing to a sum; a missing one voids it."""
    missing = np.isnan(values)
    counts = known = run_lengths(starts, len(values))
    if missing.any():
        values = np.where(missing, 0, values)
        known = counts - np.add.reduceat(missing & ~skipped, starts, dtype=np.int64)
        counts = counts - np.add.reduceat(missing, starts, dtype=np.int64)
    sums = np.add.reduceat(values, starts)
    return _ratio(sums, counts), np.where((known == n_words) & (counts > 0), sums, np.nan)


def _ratio(sums: NDArray[np.number], counts: Indices) -> Floats:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)


def check_first_pass(rows: NamedRows, layout: Layout, source: CorpusFiles) -> bool:
    """Tell whether the first pass will be strict, and refuse to derive one without the means."""
    if layout.first_pass_is_strict and FIRST_PASS in rows.measures:
        column = name_key(rows.columns[FIRST_PASS])
        if column == name_key(layout.measures[FIRST_PASS]):  # --column may have named another
            return True
    asked = source.options.first_pass == "strict"
    if asked and not ("first_pass_skip" in rows.frame and FIRST_PASS in rows.measures):
        raise InputError(
            f"{source}: a strict first pass needs first-pass times and a column that is 1 for "
            "words skipped in the first pass. Name it with --column first_pass_skip=NAME, or "
            "leave out --first-pass."
        )
    return asked


def settle_skips(
    frame: pd.DataFrame,
    rows: NamedRows,
    groupings: Mapping[str, Indices],
    slots: Indices,
    source: CorpusFiles,
) -> dict[str, NDArray]:
    """Return the flags and values of `word_readings`.

    `groupings` has the first rows of each reader's sentences and passages, and `slots` has each
    row's word in the corpus.
    """
    values = {name: frame[name].to_numpy(np.float64, copy=True) for name in rows.values}
    main = next((name for name in (TOTAL, FIRST_PASS) if name in values), None)
    if main is None:
        skipped = np.zeros(len(frame), bool)
        if source.options.skipped == "missing":
            skipped = _skips_without_fixation_times(values, rows, slots)
            _leave_out(values, rows, skipped, slots)
        _leave_out_pauses(values, frame, rows, slots, source)
        return {"skipped": skipped, "first_pass_skipped": skipped, **values}
    lost = _lost_trials(values[main], groupings, source)
    skipped = (values[main] == 0) & ~lost
    for name, column in values.items():
        column[lost] = np.nan
        if name in rows.durations:
            empty = np.isnan(column)
            is_skip = skipped | (~lost & (source.options.empty_cells == "skipped"))
            column[empty & is_skip] = 0
    if source.options.first_pass == "strict" and "first_pass_skip" in frame:
        is_read = ~np.isnan(np.fmax(values[main], values[FIRST_PASS]))
        values[FIRST_PASS][frame["first_pass_skip"].to_numpy() & is_read] = 0
    in_first_pass = skipped | (values[FIRST_PASS] == 0) if FIRST_PASS in values else skipped
    _report_missing(values, rows, lost, skipped, source)
    if source.options.skipped == "missing":
        _leave_out(values, rows, skipped, slots)
    _leave_out_pauses(values, frame, rows, slots, source)
    return {"skipped": skipped, "first_pass_skipped": in_first_pass, **values}


def _leave_out_pauses(
    values: Mapping[str, Floats],
    frame: pd.DataFrame,
    rows: NamedRows,
    slots: Indices,
    source: CorpusFiles,
) -> None:
    """Blank times that are no reading. A column in another unit, or of counts, is left alone."""
    sharing = frame[REGION_WORDS].to_numpy() if REGION_WORDS in frame else 1
    for name in rows.measures:
        column = values[name]
        pauses = column * sharing > PAUSE_MS
        if not pauses.any() or not _looks_like_ms(column):
            continue
        if name in (*rows.durations, SELF_PACED) or readers_differ(column, slots):
            column[pauses] = np.nan
            source.count("implausibly long durations", pauses.sum())
            notify(
                f"Values of {name} over {PAUSE_MS:,} ms are pauses, and count as missing: "
                f"{pauses.sum():,}."
            )


def _leave_out(
    values: Mapping[str, Floats], rows: NamedRows, skipped: NDArray[np.bool_], slots: Indices
) -> None:
    """Blank what readers did on skipped words. A blanked covariate would follow the outcome."""
    for name, column in values.items():
        if name in rows.durations:
            column[column == 0] = np.nan
            continue
        differ, of_fixations = readers_differ(column, slots), needs_fixation(column, skipped)
        if name in rows.measures:
            is_readers_own = of_fixations if differ is None else differ
        else:
            is_readers_own = bool(differ) and of_fixations
        if is_readers_own:
            column[skipped] = np.nan


def readers_differ(column: Floats, slots: Indices) -> bool | None:
    """Tell whether a word's value depends on the reader, or None if no word has two values."""
    known = ~np.isnan(column)
    column, slots = column[known], slots[known]
    if not len(slots) or np.bincount(slots).max() < 2:
        return None
    last = np.empty(slots.max() + 1)
    last[slots] = column
    # Readers' files may round one covariate differently.
    return not np.allclose(last[slots], column, rtol=1e-3, atol=0)


def _skips_without_fixation_times(
    values: Mapping[str, Floats], rows: NamedRows, slots: Indices
) -> NDArray[np.bool_]:
    """Find skipped words by the zeros of those measures that are times."""
    times = [n for n in rows.measures if n in rows.durations or _is_time(values[n], slots)]
    if not times:
        notify(
            f"--skipped missing changed nothing: {some_of(rows.measures)} does not look like "
            "readers' times in milliseconds, in which 0 marks a skipped word. Name such a column "
            "with --column total_fixation=NAME."
        )
        return np.zeros(len(slots), bool)
    skipped = np.fmax.reduce([values[name] for name in times]) == 0
    notify(
        f"There is no total_fixation or first_pass, so words with 0 for {some_of(times)} were "
        f"left out as skipped: {skipped.sum():,}."
    )
    return skipped


def _is_time(column: Floats, slots: Indices) -> bool:
    return _looks_like_ms(column) and readers_differ(column, slots) is not False


def _looks_like_ms(column: Floats) -> bool:
    if (column < 0).any() or not (column > 0).any():
        return False
    shortest, longest = PLAUSIBLE_MEDIAN_MS
    return bool(shortest <= np.median(column[column > 0]) <= longest)


def _lost_trials(
    times: NDArray[np.float64], groupings: Mapping[str, Indices], source: CorpusFiles
) -> NDArray[np.bool_]:
    lost = np.zeros(len(times), bool)
    for starts in groupings.values():
        lengths = run_lengths(starts, len(times))
        # Zeros tell of a lost trial. Empty cells alone tell only that one measure is missing.
        unread = np.fmax.reduceat(times, starts) == 0
        lost |= np.repeat(unread & (lengths >= FEWEST_WORDS_OF_A_LOST_TRIAL), lengths)
    starts = groupings["sentence"]
    if count := source.count("lost trials", lost[starts].sum()):
        notify(
            "Lost trials (a reader's sentence with no fixation at all) count as missing: "
            f"{count:,} of {len(starts):,}."
        )
    return lost


def _report_missing(
    values: Mapping[str, NDArray[np.float64]],
    rows: NamedRows,
    lost: NDArray[np.bool_],
    skipped: NDArray[np.bool_],
    source: CorpusFiles,
) -> None:
    source.count("skipped words", skipped.sum())
    source.count("words with a reading", (~np.isnan(values[rows.measures[0]])).sum())
    for name in rows.durations:
        if count := source.count(f"missing {name}", (np.isnan(values[name]) & ~lost).sum()):
            notify(
                f"Words with no {name} value count as missing: {count:,}. If an empty cell "
                "means that the word was skipped, use --empty-cells skipped."
            )
