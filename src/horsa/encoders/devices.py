"""Where a network runs, as far as its numbers depend on that, and living within its memory."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata

import numpy as np
import torch

from horsa.encoders.windows import ABSENT, Inputs
from horsa.errors import InputError, some_of
from horsa.runtime.cache import Arrays
from horsa.runtime.work import Work

#: Some networks attend or count positions differently in long inputs, which are thus never padded.
LONGEST_PADDED = 512

_LIBRARIES = ("torch", "transformers")

#: A batch as it is sent: the network's arrays under TOKENS, and each readout's under its name.
Piece = dict[str, Inputs]
TOKENS = "tokens"


@dataclass(frozen=True)
class Batching:
    tokens: int
    #: Whether a batch may hold inputs of different lengths.
    padded: bool


# On a CPU, matrix products reach their full rate well before 1,024 tokens, and larger batches fall
# out of its caches. A GPU needs far more to be busy than a corpus has of one length.
BATCHING = {
    "cuda": Batching(16384, padded=True),
    "mps": Batching(16384, padded=True),
    "cpu": Batching(1024, padded=False),
}


@dataclass(frozen=True)
class Site:
    """A device that is not `auto`, and the libraries that drive it."""

    device: str
    libraries: str

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]


def settle_site(device: str, work: Work) -> Site:
    """Ask the machines that will do the work. `auto` is the best device that they all have."""
    devices, versions = zip(*work.ask(_survey), strict=True)
    if len(set(versions)) > 1:
        raise _mixed(*versions)
    shared = [one for one in devices[0] if all(one in own for own in devices)]
    return Site(_choose_device(device, shared), versions[0])


def check_device(device: str) -> None:
    """Refuse, before any long work, a device that this machine lacks."""
    if device not in ("auto", "cpu"):
        settle_site(device, Work())


def enter_site(site: Site) -> str:
    """Return the device, on a machine that is what was settled. A worker may have joined since."""
    devices, versions = _survey()
    if versions != site.libraries:
        raise _mixed(site.libraries, versions)
    return _choose_device(site.device, devices)


def _choose_device(device: str, found: list[str]) -> str:
    if device == "auto":
        return found[0]
    if device not in found:
        raise InputError(
            f"--device is {device}, but PyTorch finds only {', '.join(found)} where the model is "
            "to run. Choose one of those, or install a PyTorch built for your GPU."
        )
    return device


def _survey() -> tuple[list[str], str]:
    """Return this machine's devices, the best first, and its libraries."""
    cuda = ["cuda", *(f"cuda:{n}" for n in range(torch.cuda.device_count()))]
    found = cuda if torch.cuda.is_available() else []
    found += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    return found, ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)


def _mixed(*versions: str) -> InputError:
    return InputError(
        f"Dask's workers have different libraries: {some_of(sorted(set(versions)))}. "
        "Install the same on all."
    )


class BatchRunner:
    """Runs batches, in smaller parts once memory has run out.

    Unless the network `pads`, a part holds inputs of one length.
    """

    def __init__(self, forward: Callable[..., Arrays], device: str, *, pads: bool = False) -> None:
        self._forward = forward
        self._device = device
        self._pads = pads
        self._tokens = BATCHING["cuda"].tokens

    def __call__(self, piece: Piece) -> Arrays:
        tokens = piece[TOKENS][0]
        n_windows, length = tokens.shape[:2]
        absent = (tokens == ABSENT).reshape(n_windows, -1).sum(axis=1)
        parts, done = [], 0
        while done < n_windows:
            rows = min(max(1, self._tokens // length), n_windows - done)
            if not self._pads:
                rows = int((absent[done : done + rows] == absent[done]).sum())
            try:
                parts.append(self._run(piece, slice(done, done + rows)))
                done += rows
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if rows == 1:
                    raise InputError(
                        f"The memory of {self._device} ran out on one text of {length} "
                        "tokens. Use --dtype bfloat16, another --device, or a smaller model."
                    ) from error
                self._tokens = rows // 2 * length
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _run(self, piece: Piece, rows: slice) -> Arrays:
        with torch.inference_mode():
            part = {
                name: [torch.tensor(array[rows], device=self._device) for array in arrays]
                for name, arrays in piece.items()
            }
            return self._forward(part)


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception of its own for this; Apple GPUs and the CPU have messages."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in str(error) for phrase in ("out of memory", "can't allocate memory")
    )
