"""What a feature is: a number for each word, and the way in which a sentence sums them up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from horsa.data.items import Items

SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {"mean": fmean, "sum": sum, "max": max}


@runtime_checkable
class Feature(Protocol):
    """A property of words, which becomes a predictor of the reading measures.

    Any object with a `name` and a method `word_values` is one. Give it in ``features=[...]``, or
    offer it in the entry point group ``horsa.features``.

    Attributes
    ----------
    name : str
        Its column: letters, digits and underscores.
    summary : {"mean", "sum", "max"}, optional
        How a sentence's value follows from those of its words. By default their mean.
    label, unit, source, citation : str, optional
        Its name in prose, the unit of a word's value, where the values come from, and what to cite.
    settings : mapping, optional
        JSON values that the result should record.

    Examples
    --------
    >>> class Vowels:
    ...     name = "vowels"
    ...
    ...     def word_values(self, items):
    ...         return items.words["word"].str.count("[aeiou]")
    >>> isinstance(Vowels(), Feature)
    True
    """

    @property
    def name(self) -> str: ...

    def word_values(self, items: "Items") -> "ArrayLike | WordValues":
        """Return a number for each row of `items.words`, or NaN for a word that has none.

        `items.words` has the columns `word`, `sentence_id`, `position` and `passage`, and
        `items.language` is an ISO 639 code.
        """


@dataclass(frozen=True, eq=False)
class WordValues:
    """The words' values, with what was learnt in computing them."""

    values: "ArrayLike"
    #: Keys of the provenance. They go before the feature's attributes.
    details: Mapping[str, Any] = field(default_factory=dict)
    #: The sentences' values, if they sum up other parts than the corpus's words.
    of_sentences: "ArrayLike | None" = None


class Unavailable(Exception):
    """A feature cannot be had for this corpus. The message gives the cause and any remedy."""
