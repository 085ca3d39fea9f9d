"""ELMo's files: the sizes in options.json, and the arrays in weights.hdf5."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from horsa.errors import InputError, some_of
from horsa.io.streams import Allowance, File, read_text

Weights = dict[str, NDArray[np.float32]]

#: The 256 bytes, and five marks. options.json counts one more, which AllenNLP kept for masking.
N_CHARACTERS = 261


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The contents of options.json."""

    characters_per_token: int
    character_width: int
    filters: tuple[tuple[int, int], ...]  # each width, and how many there are of it
    activation: str
    n_highways: int
    projection: int
    cell: int
    n_layers: int
    cell_clip: float | None
    projection_clip: float | None
    skip_connections: bool

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array in weights.hdf5, by its name there."""
        total = sum(count for _, count in self.filters)
        shapes: dict[str, tuple[int, ...]] = {
            "char_embed": (N_CHARACTERS, self.character_width),
            "CNN_proj/W_proj": (total, self.projection),
            "CNN_proj/b_proj": (self.projection,),
        }
        for number, (width, count) in enumerate(self.filters):
            shapes[f"CNN/W_cnn_{number}"] = (1, width, self.character_width, count)
            shapes[f"CNN/b_cnn_{number}"] = (count,)
        for number in range(self.n_highways):
            for part in ("carry", "transform"):
                shapes[f"CNN_high_{number}/W_{part}"] = (total, total)
                shapes[f"CNN_high_{number}/b_{part}"] = (total,)
        for direction in (0, 1):
            for layer in range(self.n_layers):
                cell = cell_name(direction, layer)
                shapes[f"{cell}/W_0"] = (2 * self.projection, 4 * self.cell)
                shapes[f"{cell}/B"] = (4 * self.cell,)
                shapes[f"{cell}/W_P_0"] = (self.cell, self.projection)
        return shapes


def cell_name(direction: int, layer: int) -> str:
    """Return the group of one LSTM's arrays. Direction 0 is forward."""
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def find_files(folder: Path) -> tuple[Path, Path]:
    """Return the options and the weights, under their short names or as they were downloaded."""
    found = []
    for ending in ("options.json", "weights.hdf5"):
        paths = sorted(folder.glob(f"[!.]*{ending}")) + list(folder.glob(ending))
        if len(paths) != 1:
            raise InputError(
                f"An ELMo folder needs one file whose name ends in {ending}, but {folder} has "
                f"{some_of(path.name for path in paths) or 'none'}."
            )
        found.append(paths[0].absolute())
    return found[0], found[1]


def read_architecture(path: Path) -> Architecture:
    """Read options.json."""
    text = read_text(path)
    try:
        options = json.loads(text)
        cnn, lstm = options["char_cnn"], options["lstm"]
        architecture = Architecture(
            characters_per_token=int(cnn["max_characters_per_token"]),
            character_width=int(cnn["embedding"]["dim"]),
            filters=tuple((int(width), int(count)) for width, count in cnn["filters"]),
            activation=cnn["activation"],
            n_highways=int(cnn["n_highway"]),
            projection=int(lstm["projection_dim"]),
            cell=int(lstm["dim"]),
            n_layers=int(lstm["n_layers"]),
            cell_clip=lstm["cell_clip"] and float(lstm["cell_clip"]),
            projection_clip=lstm["proj_clip"] and float(lstm["proj_clip"]),
            skip_connections=bool(lstm["use_skip_connections"]),
        )
        if architecture.activation not in ("relu", "tanh"):
            raise ValueError(f"the activation is {architecture.activation!r}")
        clips = (architecture.cell_clip, architecture.projection_clip)
        if not all(clip is None or clip >= 0 for clip in clips):
            raise ValueError("a clip is not a positive number")
        if not max(3, *(w for w, _ in architecture.filters)) <= architecture.characters_per_token:
            raise ValueError("max_characters_per_token is less than a filter's width")
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not ELMo's options ({cause}). Use the file that came with the weights."
        ) from error
    return architecture


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as stored:
            yield stored
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"Cannot read {path} as HDF5 ({error}). Download it again.") from error


def check_weights(path: Path, architecture: Architecture) -> None:
    """Refuse weights that are not those of the architecture, without reading them."""
    with _opened(path) as stored:
        for name, shape in architecture.shapes().items():
            if (found := getattr(stored.get(name), "shape", "missing")) != shape:
                raise InputError(
                    f"In {path}, {name} is {found}, but the options need the shape {shape}. "
                    "Use the two files of one model."
                )
        # A few compressed bytes can declare arrays that fill the memory.
        Allowance(File(path)).take(sum(stored[name].nbytes for name in architecture.shapes()))
        if cell_name(0, architecture.n_layers) in stored or (
            f"CNN_high_{architecture.n_highways}" in stored
        ):
            raise InputError(
                f"{path} has more layers than the options say. Use the two files of one model."
            )


def read_weights(path: Path, architecture: Architecture) -> Weights:
    """Read weights.hdf5."""
    with _opened(path) as stored:
        return {name: np.asarray(stored[name], np.float32) for name in architecture.shapes()}


def random_weights(architecture: Architecture, seed: int) -> Weights:
    """Return weights as before training: normal with a variance of 1 / inputs, and no biases."""
    rng = np.random.default_rng(seed)
    weights = {}
    for name, shape in architecture.shapes().items():
        if len(shape) == 1:  # a highway starts out carrying most of its input
            weights[name] = np.full(shape, -2 if name.endswith("b_carry") else 0, np.float32)
        else:
            n_inputs = 1 if name == "char_embed" else np.prod(shape[:-1])
            weights[name] = rng.standard_normal(shape, np.float32) * np.float32(n_inputs**-0.5)
    return weights
