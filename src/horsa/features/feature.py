"""One number per sentence, with a record of where it came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Feature:
    """A linguistic property of each sentence.

    Attributes
    ----------
    name : str
        Its column in the table of sentences.
    values : ndarray, shape (sentences,)
        In corpus order; NaN where the feature is undefined.
    provenance : dict
        JSON values: `source`, `unit` and `citation`, and whatever else a reader should know.
    """

    name: str
    values: NDArray[np.float64]
    provenance: dict[str, Any]


class Unavailable(Exception):
    """A feature cannot be had for this corpus. The message gives the cause and any remedy."""
