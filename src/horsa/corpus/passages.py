"""What was read in one go: a passage's rows, the order of its sentences, and its cuts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import (
    Indices,
    changes,
    codes_of,
    constant,
    in_design,
    joined,
    natural_key,
    ranks_in_runs,
    run_lengths,
    sequence_numbers,
    unique_within,
)
from horsa.corpus.layout import REMOVED_BEFORE
from horsa.corpus.repeats import first_readings, is_shuffled, reading_keys
from horsa.corpus.source import CorpusFiles
from horsa.errors import InputError, notify
from horsa.io.cells import as_text, from_codes
from horsa.io.table import RENUMBERED


def with_passages(frame: pd.DataFrame, values: Sequence[str], source: CorpusFiles) -> pd.DataFrame:
    """Add `passage`, the stretch on which readers must agree, if the format has none."""
    if "passage" in frame:
        return frame
    if "sentence_id" in frame:
        return frame.assign(passage=frame["sentence_id"])
    if "trial" in frame and ("document" not in frame or _documents_span_trials(frame)):
        return _by_words(frame, values, source)
    if "document" in frame:
        return frame.assign(passage=frame["document"])
    notify(
        "There is no sentence_id or document column, so the rows were read as one text. "
        "--column sentence_id=NAME or --column document=NAME names one."
    )
    return frame.assign(passage=constant("1", len(frame)))


def name_passages(sentences: pd.DataFrame, labels: Sequence[str]) -> None:
    """Add the column `passage`, unless the documents, or else the sentences, are the passages.

    A sentence whose label is empty goes with its document, or else stands alone.
    """
    passages = as_text(list(labels))
    if "document" in sentences:
        passages = unique_within(as_text(sentences["document"]), passages)
    usual = sentences["document" if "document" in sentences else "sentence_id"]
    named = pd.Series(passages, sentences.index).astype("str")
    # The brackets keep such a stand-in apart from a passage that has the same number.
    named = named.where(named != "", "(" + usual + ")")
    if not np.array_equal(named.factorize()[0], usual.factorize()[0]):
        sentences["passage"] = named


def _documents_span_trials(frame: pd.DataFrame) -> bool:
    keys = [codes_of(frame, "reader"), codes_of(frame, "document")]
    return bool((frame["trial"].groupby(keys).nunique() > 1).any())


def _by_words(frame: pd.DataFrame, values: Sequence[str], source: CorpusFiles) -> pd.DataFrame:
    """Take trials with the same words for the same passage, since a trial number is no item."""
    if frame["trial"].isna().any():
        raise InputError(
            f"{source}: some rows have no trial, and nothing else tells which text they belong "
            "to. Fill it in, or use --column sentence_id=NAME."
        )
    parts = [as_text(frame["trial"]), *(frame[c].array for c in ("document",) if c in frame)]
    frame = first_readings(frame.assign(passage=joined(parts)), values, source, sort_ids=True)
    starts = np.flatnonzero(changes(reading_keys(frame)))
    # They are numbered as the first reader met them, whatever the order of the rows.
    owners = in_design(frame, codes_of(frame, "document"))
    numbers = sequence_numbers(starts, owners, codes_of(frame, "word"))
    readers = np.bincount(numbers)
    alone = np.count_nonzero(readers == 1) if readers.max() > 1 else 0
    notify(
        f"No column names the items, so trials with the same words were taken as one: "
        f"{len(readers):,} in all{f', {alone:,} of them read only once' if alone else ''}. "
        "--column sentence_id=NAME or document=NAME names one; --where drops practice trials."
    )
    ids = [str(number + 1) for number in range(len(readers))]
    frame["passage"] = from_codes(np.repeat(numbers, run_lengths(starts, len(frame))), ids)
    return frame


def as_met(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each reader and sentence, in the order of the file."""
    keys = reading_keys(frame)
    starts = np.flatnonzero(changes(keys))
    readings = pd.factorize(keys[starts])[0]

    def least(values: np.ndarray) -> np.ndarray:
        found = np.full(readings.max() + 1, values.max())
        np.minimum.at(found, readings, values)
        return found

    firsts = least(starts)
    ids, readers = frame["passage"].array[firsts], codes_of(frame, "reader")[firsts]
    met = pd.DataFrame({"reader": readers, "id": ids, "step": firsts})
    if "position" in frame:
        met["position"] = least(np.minimum.reduceat(frame["position"].to_numpy(), starts))
        if is_shuffled(frame):
            met["step"] = np.nan
    return met


def unordered_passages(met: pd.DataFrame, sentences: pd.DataFrame) -> list[str]:
    """List the passages in which the rows tell of another order than that of `sentences`.

    Sentences stand as they first appear, so one that the first reader lacks comes too late.
    """
    column = next((name for name in ("passage", "document") if name in sentences), None)
    if column is None:
        return []
    ids, passages = sentences["sentence_id"].tolist(), sentences[column].to_numpy()
    met = met.assign(place=pd.Index(ids).get_indexer(met["id"].astype("str")))
    met = met[met["place"] >= 0].sort_values(["reader", "place"])
    met["passage"] = passages[met["place"]]
    steps = met.drop(columns="id").groupby(["reader", "passage"]).diff()
    wrong = steps["step"] < 0
    if "position" in met and not met.duplicated(["reader", "passage", "position"]).any():
        # They run on through the passage, unless a sentence only lacks its first rows.
        wrong |= steps["position"] < -2
    found = set(met["passage"][wrong])
    vouched = set(met["place"][steps["place"] == 1])
    for place in np.flatnonzero(passages[1:] == passages[:-1]) + 1:
        if place not in vouched and natural_key(ids[place]) < natural_key(ids[place - 1]):
            found.add(passages[place])
    return [str(name) for name in dict.fromkeys(passages) if name in found]


CUT_COLUMNS = ("reader", "position", REMOVED_BEFORE)


def find_cuts(
    rows: pd.DataFrame, slots: Indices, sentences: pd.DataFrame, sizes: Indices
) -> list[str]:
    """Return the id of each word that follows a cut within its sentence or passage.

    `slots` number what the rows hold, of which each sentence has `sizes`. The rows are sorted by
    reader and slot. One reader who went straight on proves that nothing lay between two slots.
    """
    steps = ~changes(codes_of(rows, "reader"))[1:] & (np.diff(slots) == 1)
    broken = np.zeros(len(steps), bool)
    if REMOVED_BEFORE in rows:
        broken |= np.diff(rows[REMOVED_BEFORE].to_numpy()) != 0
    if "position" in rows:
        leaps = _leaps(rows["position"].to_numpy())
        if 2 * (leaps & steps).sum() < steps.sum():  # or else they count something else
            broken |= leaps
    is_cut = np.zeros(sizes.sum(), bool)
    is_cut[slots[1:][steps & broken]] = True
    is_cut[slots[1:][steps & ~broken]] = False
    starts, cuts = np.cumsum(sizes) - sizes, np.flatnonzero(is_cut)
    owners = np.searchsorted(starts, cuts, side="right") - 1
    passages = sentences[next(c for c in ("passage", "document", "sentence_id") if c in sentences)]
    inside = (cuts > starts[owners]) | ~changes(passages.to_numpy())[owners]
    ids, positions = sentences["sentence_id"].to_numpy()[owners], cuts - starts[owners] + 1
    return [f"{name}:{n}" for name, n in zip(ids[inside], positions[inside], strict=True)]


def _leaps(positions: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the steps that neither stay in a region, nor go on by one, nor back to the start."""
    first = 0 if (positions == 0).any() else 1
    return ~np.isin(np.diff(positions), (0, 1)) & (positions[1:] != first)


def count_renumbered(
    rows: pd.DataFrame, slots: Indices, n_words: Indices, source: CorpusFiles
) -> None:
    """Count the rows whose position is not the one in their `word_id`."""
    if "position" in rows:
        own = ranks_in_runs(np.cumsum(n_words) - n_words, n_words.sum()) + 1
        source.count(RENUMBERED, (rows["position"].to_numpy() != own[slots]).sum())
