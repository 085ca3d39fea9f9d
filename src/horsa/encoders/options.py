"""What a user asks of models: labels, layers, how text is read, and settings for one alone."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from horsa.encoders.windows import POOLINGS
from horsa.errors import InputError, some_of
from horsa.options import Options, option
from horsa.rsa.distances import DISTANCES

#: A label has no hyphen, so a pair's name is never in doubt.
LABEL = r"[^\W\d_][\w.]*"

_RANGE = re.compile(rf"(?P<prefix>{LABEL}(?<!\d))?(?P<first>\d{{1,9}})(?:-(?P<last>\d{{1,9}}))?")


#: Spelt out, so that checking a setting need not import PyTorch. A test keeps it equal to theirs.
WORD_READOUTS = ("surprisal", "entropy", "lens", "divergence", "attention")

TFIDF = "tfidf"
READING = "reading:"

FILE_SUFFIX = re.compile(
    r"\.(npy|npz|safetensors|h5|hdf5?|csv|tsv|txt|parquet|xlsx?|rds|rda|rdata|gz|zip)(:|$)", re.I
)


def parse_model(text: str) -> tuple[str, str]:
    """Split "[LABEL=]SPEC", and derive a label if there is none.

    >>> parse_model("B=google-bert/bert-large-uncased")
    ('B', 'google-bert/bert-large-uncased')
    >>> parse_model("openai-community/gpt2")
    ('gpt2_', 'openai-community/gpt2')
    """
    label, equals, spec = text.partition("=")
    # A path may hold an equals sign too, as in runs/lr=0.1.
    if not equals or re.search(r"[/\\]", label) or os.path.exists(text):  # noqa: PTH110 (never raises)
        label, spec = derive_label(text), text
    if not spec.strip():
        raise InputError(f"--model {text!r} names no model. Write LABEL=NAME, or just the name.")
    check_label(label)
    return label, spec


def is_built_in(spec: Any) -> bool:
    """Tell the specs that are names of horsa's own, whatever files may be called so."""
    return isinstance(spec, str) and (spec == TFIDF or spec.startswith(READING))


def derive_label(spec: str) -> str:
    """Make a label of a name. It never ends in a digit, so that gpt2's layers are gpt2_1 on."""
    name = re.split(r"[/\\:]", spec.rstrip("/\\"))[-1].partition("@")[0]
    while FILE_SUFFIX.search(name):
        name = FILE_SUFFIX.sub("", name)
    name = re.sub(r"\W+", "_", name).strip("_")
    if not re.match(r"[^\W\d_]", name):
        name = f"model_{name}".rstrip("_")
    return f"{name}_" if name[-1].isdecimal() else name


def check_label(label: str) -> None:
    """Refuse a label that would make the names of layers or pairs ambiguous."""
    if not isinstance(label, str) or not re.fullmatch(LABEL, label):
        raise InputError(
            f"{label!r} cannot label a model. A label starts with a letter, and has only "
            "letters, digits, dots and underscores: B names its layers B1, B2, and their pair "
            "B1-B2."
        )


def layer_prefix(label: str) -> str:
    """Return what stands before a layer's number.

    >>> layer_prefix("B"), layer_prefix("step1000")
    ('B', 'step1000.')
    """
    return f"{label}." if label[-1].isdecimal() else label


def parse_layers(items: Iterable[str]) -> dict[str, list[range]]:
    """Return the ranges of `--layers` by prefix; those without one are under "".

    >>> parse_layers(["1-3,6", "E2"])
    {'': [range(1, 4), range(6, 7)], 'E': [range(2, 3)]}
    """
    ranges: dict[str, list[range]] = {}
    for item in (part.strip() for listed in items for part in listed.split(",")):
        match = _RANGE.fullmatch(item)
        span = match and range(int(match["first"]), int(match["last"] or match["first"]) + 1)
        if not match or not span:
            raise InputError(
                f"--layers cannot be {item!r}. Give numbers and rising ranges, such as 1-6,12, "
                "with a model's label before them if they are for that model only: B22-24."
            )
        ranges.setdefault(match["prefix"] or "", []).append(span)
    return ranges


def check_layer_labels(items: Iterable[str], labels: Collection[str]) -> None:
    """Refuse `--layers` that name a model which is not in the study."""
    known = ["", *map(layer_prefix, labels)]
    if unknown := [prefix for prefix in parse_layers(items) if prefix not in known]:
        dotted = [f" Write {name}3 for layer 3." for name in known if name.endswith(".")]
        raise InputError(
            f"--layers names {some_of(unknown)}, but the models are {some_of(labels, 20)}."
            + "".join(dotted[:1])
        )


def choose_layers(
    label: str, items: Iterable[str], depth: int, *, has_embeddings: bool = False, first: int = 1
) -> tuple[int, ...]:
    """Return a model's chosen layers, in rising order. By default they start at `first`."""
    ranges, prefix = parse_layers(items), layer_prefix(label)
    lowest = 0 if has_embeddings else 1
    # Plain numbers are meant for the deep models of a study, not for tf-idf beside them.
    chosen = ranges.get(prefix) or (ranges.get("") if depth > lowest else None)
    if not chosen:
        return tuple(range(first, depth + 1))
    for layer in (end for span in chosen for end in (span[0], span[-1])):
        if not lowest <= layer <= depth:
            note = " (0 is the embedding layer)" if has_embeddings else ""
            raise InputError(
                f"{label} has no layer {layer}: its layers are {lowest} to {depth}{note}. "
                f"Change --layers; {prefix}1-{depth} chooses layers for this model alone."
            )
    return tuple(sorted({layer for span in chosen for layer in span}))


def layer_names(label: str, layers: tuple[int, ...], depth: int) -> tuple[str, ...]:
    """Return B1, B2 and so on, or the bare label for a model that has just one layer."""
    if depth == 1 and layers == (1,):
        return (label,)
    return tuple(f"{layer_prefix(label)}{layer}" for layer in layers)


@dataclass(frozen=True, kw_only=True)
class EncodingOptions(Options):
    """How sentences and words are encoded."""

    layers: tuple[str, ...] = option(
        (),
        "Layers to use, such as 1-6,12, or B22-24,E3 for one model each. 0 is the embedding "
        "layer. Default: all, but 0 only for the lens and divergence.",
        metavar="LAYERS",
    )
    pooling: str = option(
        "mean",
        "How the tokens of a sentence or word are combined into one vector.",
        choices=POOLINGS,
    )
    start_token: bool = option(
        True, "Put a start token before each text for a causal model whose tokenizer adds none."
    )
    truncate: bool = option(
        False, "Cut sentences that are longer than a model's window, instead of refusing them."
    )
    word_boundary: str | None = option(
        None,
        "Which word's surprisal holds the space between two words: the one after it (leading) or "
        "before it (trailing). Default: trailing for words, leading for sentences.",
        choices=("leading", "trailing"),
    )
    device: str = option(
        "auto", "Where models run: auto (a GPU if there is one), cpu, cuda, cuda:N or mps."
    )
    dtype: str = option(
        "float32", "The precision at which transformers run.", choices=("float32", "bfloat16")
    )
    trust_remote_code: bool = option(False, "Run the Python code that comes with a model.")
    allow_pickle: bool = option(
        False, "Load pytorch_model.bin, a pickle, where a model has no safetensors weights."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_layers(self.layers)
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise InputError(
                f"device cannot be {self.device!r}. Choose auto, cpu, cuda, cuda:N or mps."
            )

    def boundary_for(self, unit: str) -> str:
        return self.word_boundary or ("trailing" if unit == "word" else "leading")


#: Those that let others' code run are left out: only the user can allow that, for a whole study.
OWN_SETTINGS = ("pooling", "layers", "distance", "start_token", "truncate", "dtype", "device")


@dataclass(frozen=True, eq=False)
class Model:
    """One model of a study, with settings that replace the study's for it alone.

    Parameters
    ----------
    spec
        Anything that can be a model: a name, a path, an array, a function, an `Encoder`, or a
        loaded transformers model, which needs `tokenizer`.
    pooling : str, optional
    layers : int, str or list, optional
        Such as ``"1-6,12"`` or ``[6, 12]``.
    distance : str, optional
    start_token, truncate : bool, optional
    dtype, device : str, optional
    tokenizer : optional
        The tokenizer of a loaded transformers model. horsa works on copies of the two.

    Raises
    ------
    InputError
        If a setting has a value that `run` would refuse.
    """

    spec: Any
    _: KW_ONLY
    pooling: str | None = None
    layers: Any = None
    distance: str | None = None
    start_token: bool | None = None
    truncate: bool | None = None
    dtype: str | None = None
    device: str | None = None
    tokenizer: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.spec, Model):
            raise InputError("A Model cannot hold another. Give all the settings to one.")
        if self.distance is not None and self.distance not in tuple(DISTANCES):
            raise InputError(
                f"distance cannot be {self.distance!r}. Choose from {some_of(DISTANCES, 30)}."
            )
        layers = EncodingOptions(**self._encoding()).layers
        if any(parse_layers(layers)):
            raise InputError(
                f"A model's own layers cannot be {some_of(layers)}. Give numbers without a "
                "label, such as 1-6,12."
            )
        object.__setattr__(self, "layers", layers or None)

    @classmethod
    def of(cls, spec: Any) -> "Model":
        return spec if isinstance(spec, cls) else cls(spec)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that were given."""
        return {name: value for name in OWN_SETTINGS if (value := getattr(self, name)) is not None}

    def options(self, label: str, common: EncodingOptions) -> EncodingOptions:
        """Return the study's settings with this model's laid over them."""
        own, prefix = self._encoding(), layer_prefix(label)
        if self.layers:
            if prefix in parse_layers(common.layers):
                raise InputError(
                    f"The model {label} has layers of its own, and --layers names it too. "
                    "Choose its layers in one place."
                )
            own["layers"] = [prefix + part.strip() for part in ",".join(self.layers).split(",")]
        return replace(common, **own)

    def _encoding(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if name != "distance"}
