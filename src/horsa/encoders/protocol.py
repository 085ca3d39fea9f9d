"""What another package, or a user, writes to add a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from horsa.data.items import Items

ENTRY_POINTS = "horsa.encoders"


class Encoder(ABC):
    """A way to turn sentences or words into vectors. Derive from it, and write `encode`.

    Give an instance as a model. A package may also offer the class or an instance in the entry
    points ``horsa.encoders``: ``--model NAME`` then calls the class without arguments, and
    ``--model NAME:TEXT`` calls it with TEXT.

    Attributes
    ----------
    label : str, optional
        Its name in prose. By default, the name of its class.
    citation : str, optional
    settings : mapping
        JSON values that decide its vectors. The result records them.
    distance : str, optional
        The distance that suits its vectors, unless the user chooses one.
    contextual : bool
        Whether it reads the words of `items.contexts` in their order. The result then records
        the context, and the encoder has a shuffled baseline.
    """

    label: str | None = None
    citation: str | None = None
    settings: Mapping[str, Any] = MappingProxyType({})
    distance: str | None = None
    contextual: bool = False

    @abstractmethod
    def encode(self, items: Items) -> Any:
        """Return items × dimensions, or a list with one such array for each layer.

        `items.texts` are the sentences or the words, and `items.ids` their ids. `items.spans`
        and `items.contexts` are the rows of `items.words` that each item, and each stretch that
        is read at once, begins at and ends before.
        """
