"""ELMo: its tokens, its two files, and its bidirectional language model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from nltk.tokenize import NLTKWordTokenizer
from numpy.typing import NDArray
from torch.nn import functional

from horsa.errors import InputError, some_of
from horsa.io.streams import Allowance, File, read_text

_BEGIN_SENTENCE, _END_SENTENCE, _BEGIN_WORD, _END_WORD, PADDING = range(256, 261)

# ELMo's training text has straight quotes, and the tokenizer finds "n't" only with them.
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def penn_tokens(words: tuple[str, ...]) -> tuple[list[str], NDArray[np.int32]]:
    """Return a sentence's tokens, and each token's word number.

    >>> tokens, numbers = penn_tokens(("“Don’t,”", "said", "Mr.", "Lee."))
    >>> tokens, numbers.tolist()
    (['"', 'Do', "n't", ',', '"', 'said', 'Mr.', 'Lee', '.'], [0, 0, 0, 0, 0, 1, 2, 3, 3])
    """
    plain = [word.translate(_STRAIGHT).replace("``", '"').replace("''", '"') for word in words]
    tokens = NLTKWordTokenizer().tokenize(" ".join(plain))
    tokens = [token.replace("``", '"').replace("''", '"') for token in tokens]
    # The tokens hold every character but the spaces, so counting characters finds their words.
    word_ends = np.cumsum([len("".join(word.split())) for word in plain])
    numbers = np.searchsorted(word_ends[:-1], np.cumsum([len(token) for token in tokens]))
    return tokens, numbers.astype(np.int32)


def character_ids(tokens: list[str], width: int) -> NDArray[np.int16]:
    """Return (tokens + 2) × width ids: <S>, the tokens' UTF-8 bytes, and </S>."""
    spelled = [[_BEGIN_SENTENCE], *(list(token.encode()) for token in tokens), [_END_SENTENCE]]
    ids = np.full((len(spelled), width), PADDING, np.int16)
    for row, characters in zip(ids, spelled, strict=True):
        marked = [_BEGIN_WORD, *characters[: width - 2], _END_WORD]
        row[: len(marked)] = marked
    return ids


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


#: Each LSTM's last output and cell, by direction and layer.
State = dict[tuple[int, int], tuple[Any, Any]]


class BiLM:
    """A character CNN with highways, then a stack of LSTMs in each direction."""

    def __init__(self, architecture: Architecture, weights: Weights, device: str = "cpu") -> None:
        self._sizes = architecture
        self._weights = {name: torch.from_numpy(a).to(device) for name, a in weights.items()}

    def layers(self, characters: Any, state: State) -> Iterator[Any]:
        """Yield sentences × tokens × (2 × projection) for each layer, the lowest first.

        `characters` is sentences × tokens × character ids. Tokens of nothing but padding may end a
        sentence; each direction reads them last, so they change none of its vectors. An LSTM starts
        from its entry in `state`, or from zero if there is none, and leaves its last state there.
        """
        distinct, rows = characters.flatten(0, 1).cpu().unique(dim=0, return_inverse=True)
        embedded = self.embed(distinct.to(characters.device))[rows.to(characters.device)]
        forward = embedded.unflatten(0, characters.shape[:2])
        yield torch.cat([forward, forward], dim=-1)
        lengths = (characters[..., 0] != PADDING).sum(dim=1, keepdim=True)
        steps = torch.arange(characters.shape[1], device=characters.device)
        mirror = torch.where(steps < lengths, lengths - 1 - steps, steps)[..., None]
        streams = [forward, forward.take_along_dim(mirror, dim=1)]
        for layer in range(self._sizes.n_layers):
            for direction, inputs in enumerate(streams):
                outputs = self._lstm(inputs, direction, layer, state)
                skip = layer > 0 and self._sizes.skip_connections
                streams[direction] = outputs + inputs if skip else outputs
            yield torch.cat([streams[0], streams[1].take_along_dim(mirror, dim=1)], dim=-1)

    def embed(self, characters: Any) -> Any:
        """Return tokens × projection, for tokens × character ids."""
        weights = self._weights
        letters = weights["char_embed"][characters.long()].transpose(1, 2)
        found = []
        for number in range(len(self._sizes.filters)):
            kernel = weights[f"CNN/W_cnn_{number}"][0].permute(2, 1, 0)
            convolved = functional.conv1d(letters, kernel, weights[f"CNN/b_cnn_{number}"])
            found.append(convolved.amax(dim=-1))
        tokens = getattr(torch, self._sizes.activation)(torch.cat(found, dim=-1))
        for number in range(self._sizes.n_highways):
            # Despite its name, the "carry" gate lets the transformed part through.
            gate = self._affine(tokens, f"CNN_high_{number}", "carry").sigmoid()
            transformed = self._affine(tokens, f"CNN_high_{number}", "transform").relu()
            tokens = gate * transformed + (1 - gate) * tokens
        return self._affine(tokens, "CNN_proj", "proj")

    def _affine(self, inputs: Any, group: str, part: str) -> Any:
        return inputs @ self._weights[f"{group}/W_{part}"] + self._weights[f"{group}/b_{part}"]

    def _lstm(self, inputs: Any, direction: int, layer: int, state: State) -> Any:
        sizes, name = self._sizes, cell_name(direction, layer)
        from_input, from_output = self._weights[f"{name}/W_0"].split(sizes.projection)
        zeros = (inputs.new_zeros(len(inputs), n) for n in (sizes.projection, sizes.cell))
        output, cell = state.get((direction, layer)) or zeros
        # The inputs' share of every step's gates is one large product.
        steps = functional.linear(inputs.transpose(0, 1), from_input.T, self._weights[f"{name}/B"])
        outputs = []
        for gates in steps:
            write, candidate, forget, read = gates.addmm_(output, from_output).chunk(4, dim=-1)
            # TensorFlow adds 1 to the forget gate when it runs, and does not store it.
            cell = (forget + 1).sigmoid() * cell + write.sigmoid() * candidate.tanh()
            cell = _clip(cell, sizes.cell_clip)
            output = (read.sigmoid() * cell.tanh()) @ self._weights[f"{name}/W_P_0"]
            output = _clip(output, sizes.projection_clip)
            outputs.append(output)
        state[direction, layer] = output, cell
        return torch.stack(outputs, dim=1)


def _clip(values: Any, limit: float | None) -> Any:
    return values.clamp(-limit, limit) if limit else values
