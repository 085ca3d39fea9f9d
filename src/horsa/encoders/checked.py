"""A model before and after it is checked against the items, and what a result records of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

from horsa.data.items import Items
from horsa.data.layers import Distances, Layer, Vectors
from horsa.encoders.options import EncodingOptions, layer_names
from horsa.errors import InputError, some_of
from horsa.io.table import NO_HINTS, Hints
from horsa.options import Recorded
from horsa.rsa.distances import PRECOMPUTED
from horsa.runtime.cache import Arrays
from horsa.runtime.work import Work

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BASELINES = ("untrained", "shuffled")

Matrix: TypeAlias = "NDArray[Any] | csr_array"


class NotCausalError(InputError):
    """A model was opened for readouts of words, but predicts none."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """What a study asks of one model."""

    label: str
    items: Items
    options: EncodingOptions
    #: The distance that the user chose for this model's vectors.
    distance: str | None = None
    #: The user says that the model holds distances already.
    holds_distances: bool = False
    #: False where only readouts of words are wanted.
    vectors: bool = True
    #: Whether networks run on this machine, and not on a cluster's workers.
    here: bool = True
    #: How the user's other files were read.
    hints: Hints = NO_HINTS

    def require_text(self) -> None:
        if not self.items.has_text:
            raise InputError(
                f"The model {self.label} reads text, but the items have none. Give a corpus with "
                "their texts (--column text=NAME names that column), or that model's vectors."
            )

    def require_vectors(self) -> None:
        if self.holds_distances:
            raise InputError(
                f"The model {self.label} gives vectors, so its distance cannot be {PRECOMPUTED}, "
                "which is for ready N × N matrices. Choose another distance for it."
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class WordReadout:
    """A readout that has been asked of a causal model, such as its surprisal."""

    provenance: dict[str, Any]
    weight_bytes: int
    #: Each column's layer, or None for a readout of one column.
    layers: Mapping[str, int | None]
    #: The items as the model reads them, which for a baseline may be with shuffled words.
    items: Items
    #: By column, a value for each row of `items.words`; NaN for a word with no token of its own.
    compute: Callable[[Work], Arrays] = field(repr=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckedModel:
    """A model, or anything else that represents a corpus's items, ready to run.

    Attributes
    ----------
    label : str
    layers : tuple of int
        The chosen layers; 1 is the lowest above the embeddings.
    depth : int
        The top layer, chosen or not.
    has_depth : bool
        Whether each layer is computed from the one below, as in a network, or only numbered.
    widths : tuple of int
        Dimensions of each chosen layer, or 0 where that is not known yet.
    weight_bytes : int
        The memory that its network takes while it runs.
    gives_distances : bool
        Its layers are items × items.
    vector_distance : str or None
        The distance to take between its vectors, or None for the study's.
    provenance : dict
        JSON values that say what was run.
    ask : callable or None
        For a causal model that has its head: asks for a readout of words by its name, under the
        model's own settings. One pass gives the vectors and all that was asked for before it.
    """

    label: str
    layers: tuple[int, ...]
    depth: int
    has_depth: bool = False
    widths: tuple[int, ...]
    weight_bytes: int = 0
    gives_distances: bool = False
    vector_distance: str | None = None
    provenance: dict[str, Any]
    ask: Callable[[str], WordReadout] | None = field(default=None, repr=False)
    compute: Callable[[Work], Sequence[Matrix]] = field(repr=False)
    #: For each kind of baseline that applies, a function from a seed to it.
    baselines: Mapping[str, Callable[[int], "CheckedModel"]] = field(
        default_factory=dict, repr=False
    )

    @property
    def names(self) -> tuple[str, ...]:
        """The layers' names: B1, B2 and so on, or the bare label where there is only one."""
        return layer_names(self.label, self.layers, self.depth)

    @property
    def descriptors(self) -> list[dict[str, Any]]:
        """What is known of each layer. `depth`, its model's, is there only if that has one."""
        shared = {"model": self.label, "distance": self.distance}
        depth = {"depth": self.depth} if self.has_depth else {}
        return [
            {"name": name, "layer": layer, "width": width, **shared, **depth}
            for name, layer, width in zip(self.names, self.layers, self.widths, strict=True)
        ]

    @property
    def distance(self) -> str:
        """The distance as a result names it."""
        return PRECOMPUTED if self.gives_distances else self.vector_distance or Vectors.distance

    def encode(self, work: Work) -> dict[str, Layer]:
        """Return each layer by name, in the order of the items."""
        stage = f"Encoding {self.label}"
        if "baseline" in self.provenance:
            stage += " ({baseline}, seed {seed})".format_map(self.provenance)
        return {
            name: Distances(matrix) if self.gives_distances else Vectors(matrix, self.distance)
            for name, matrix in zip(self.names, self.compute(work.named(stage)), strict=True)
        }

    def baseline(self, kind: str, seed: int) -> "CheckedModel | None":
        """Return the same layers untrained, or on shuffled words; None if that has no meaning."""
        if kind not in BASELINES:
            raise InputError(f"There is no baseline {kind!r}. Choose from {some_of(BASELINES)}.")
        if kind not in self.baselines:
            return None
        model = self.baselines[kind](seed)
        provenance = {**model.provenance, "baseline": kind, "seed": seed}
        return replace(
            model, provenance=provenance, vector_distance=self.vector_distance, baselines={}
        )


class ModelProvenance(Recorded):
    """Later stages go by these fields, and never by `kind`."""

    kind: str
    #: What the user gave, with any path made absolute.
    given: str
    #: What a study file must give to get this very model again.
    pinned: str
    #: The model's own settings, as in `horsa.Model`, for a study file.
    settings: dict[str, Any] = {}
    layers: list[int]
    distance: str
    #: How distances were taken, in words, where `distance` does not tell.
    compared_by: str | None = None
    #: Whether it is made of reading times, and so would predict them trivially.
    circular: bool = False
    #: The kinds of baseline that it can have.
    baselines: list[str] = []
    #: "none" or "passage" for a model that reads text; else None.
    context: str | None = None
    #: Whether a word's vector depends on no later word. None where that is unknown.
    causal: bool | None = None
    spec: str | None = None
    revision: str | None = None
    pooling: str | None = None
    dtype: str | None = None
    start_token: str | None = None
    truncated: list[str] = []
    citation: str | None = None
