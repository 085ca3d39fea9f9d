"""Words as the page shows them: in passages, and each with the words around it."""

from typing import Any

import numpy as np
import pandas as pd

from horsa.data.items import runs
from horsa.report.page.packing import packed

PART_WORDS = 250  # what fits on a screen above a word's neighbours
_BEFORE, _AFTER = 7, 3  # mostly what came before, which is all that a causal model has read


class Passages:
    """A corpus's passages, the long ones cut into parts between sentences."""

    def __init__(self, words: pd.DataFrame, rng: np.random.Generator) -> None:
        self._words = words
        spans = runs(words["passage"])
        sizes = np.diff(spans).ravel()
        self._size = np.repeat(sizes, sizes)
        self._place = np.arange(len(words)) - np.repeat(spans[:, 0], sizes)
        sentence_start = self._place - (words["position"].to_numpy() - 1)
        share = sentence_start * np.ceil(self._size / PART_WORDS) // self._size
        self._part = np.cumsum((self._place == 0) | (np.diff(share, prepend=0) != 0)) - 1
        #: Every word's row, with the parts shuffled.
        self.order = np.argsort(rng.permutation(self._part[-1] + 1)[self._part], kind="stable")

    def whole_parts(self, most: int) -> np.ndarray:
        """Return the first rows of `order`. A part is cut only if it is the only one."""
        rows, beyond = self.order[:most], self.order[most : most + 1]
        whole = rows[~np.isin(self._part[rows], self._part[beyond])]
        return whole if len(whole) else rows

    def parts(self, chosen: np.ndarray, rows: np.ndarray) -> list[dict[str, Any]]:
        """Name the parts that the `chosen` rows make up, and give their places among `rows`."""
        names, parts = self._words["passage"].to_numpy(), []
        for start, stop in runs(pd.Series(self._part[chosen])).tolist():
            first, size = chosen[start], stop - start
            label, place = str(names[first]), self._place[first]
            if size < self._size[first]:
                label += f", words {place + 1:,}–{place + size:,}"
            parts.append({"label": label, "start": int(rows.searchsorted(first)), "size": size})
        return parts

    def contexts(self, rows: np.ndarray) -> dict[str, Any]:
        """Return the words near some rows, each once, and where each row's context lies in them."""
        starts = rows - np.minimum(self._place[rows], _BEFORE)
        stops = rows + np.minimum(self._size[rows] - self._place[rows], _AFTER + 1)
        near = np.unique(rows[:, np.newaxis] + np.arange(-_BEFORE, _AFTER + 1))
        near = near[(near >= 0) & (near < len(self._words))]
        return {
            "words": self._words["word"].iloc[near].tolist(),
            "spans": packed(near.searchsorted(np.column_stack([starts, rows, stops])), "<i4"),
        }
