"""Compiling the kernels while a first study downloads and encodes.

Numba keeps what it compiles on disk, where this process then finds it. A thread would not do: the
compiler holds the interpreter's lock, for which the network would wait after every operation.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import numba
import numpy as np
from numpy.typing import NDArray

from horsa.inference.clusters import Grouping, Units
from horsa.inference.design import Control
from horsa.inference.ranked import Predictor
from horsa.inference.resampling import Resampling
from horsa.inference.sign_flips import max_test
from horsa.inference.targets import Target
from horsa.rsa.api import agreement, rsm
from horsa.rsa.kernel import ranks
from horsa.runtime.cache import fingerprint

_compiler: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("compiler", default=None)


@contextmanager
def compiling_early() -> Iterator[None]:
    """Have another process compile the kernels meanwhile, unless that has been done."""
    mark = _mark()
    if mark is None or mark.exists():
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,  # whatever fails there is compiled here when it is needed
    ) as process:
        token = _compiler.set(process)
        try:
            yield
        finally:
            _compiler.reset(token)
            process.kill()


def wait_for_kernels() -> None:
    """Call this before the first kernel, so that none is compiled twice."""
    if process := _compiler.get():
        process.wait()


def _mark() -> Path | None:
    """Name a file that says that these kernels are compiled; None if Numba can keep nothing."""
    if (folder := ranks.fill_lowest_ranks.stats.cache_path) is None:
        return None
    changed = [path.stat().st_mtime for path in sorted(Path(ranks.__file__).parent.glob("*.py"))]
    return Path(folder, f"compiled-{fingerprint(numba.__version__, sys.version, changed)[:16]}")


def _compile() -> None:
    """Use each kernel of a usual study once."""
    # Enough items for an RDM to need 32-bit positions, and one copy, as most corpora have.
    stack = np.random.default_rng(0).standard_normal((2, 400, 3))
    stack[:, 1] = stack[:, 0]
    layers = {"a": stack[0], "b": stack[1].astype(np.float32)}
    agreement(layers, threads=1)
    rsm(layers, threads=1)
    _use_statistics(stack[0])
    if mark := _mark():
        mark.touch()


def _use_statistics(values: NDArray[np.float64]) -> None:
    x, y, control = values.T
    rows, labels = np.arange(len(x)), np.arange(len(x)) // 20
    grouping = Grouping(
        item="word", group="passage", groups=None, texts=rows, types=np.array([rows % 7, rows % 5])
    )
    units = Units(labels, "runs", 1, 1.0, grouping)
    predictors, targets = [Predictor("x", x)], [Target("y", y, (Control("c", control),), units)]
    resampling = Resampling(count=2, seed=0)
    max_test(predictors, targets, np.zeros((1, 1)), resampling)


if __name__ == "__main__":
    _compile()
