"""Where the readers read words that the corpus lacks, so that no lag or context may go across."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import Indices, changes, codes_of, ranks_in_runs
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.named_rows import REMOVED_BEFORE
from horsa.files.tables import RENUMBERED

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
    """Mark the steps that lead neither to the next position nor back to a first one."""
    first = 0 if (positions == 0).any() else 1
    return (np.diff(positions) != 1) & (positions[1:] != first)


def count_renumbered(
    rows: pd.DataFrame, slots: Indices, n_words: Indices, source: CorpusFiles
) -> None:
    """Count the rows whose position is not the one in their `word_id`."""
    if "position" in rows:
        own = ranks_in_runs(np.cumsum(n_words) - n_words, n_words.sum()) + 1
        source.count(RENUMBERED, (rows["position"].to_numpy() != own[slots]).sum())
