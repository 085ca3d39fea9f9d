"""What the benchmarks share: data, clocks, memory, and the CSV file beside each script."""

import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from filelock import FileLock
from numpy.typing import NDArray

SENTENCES, LAYERS, WIDTH = 2368, 24, 1024

Layers = dict[str, NDArray[np.float32]]


def make_layers(n: int = SENTENCES, count: int = LAYERS, width: int = WIDTH) -> Layers:
    """Seeded layers that each change the one before, as a network's do."""
    rng = np.random.default_rng(0)
    layers, vectors = {}, rng.standard_normal((n, width), np.float32)
    for layer in range(1, count + 1):
        step = rng.standard_normal((n, width), np.float32)
        step *= 0.5
        step += vectors
        layers[f"L{layer}"] = vectors = step
    return layers


def seconds(
    work: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the best wall time."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def cpu_seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    return seconds(work, repeats, time.process_time)


def own_gigabytes(process: psutil.Process) -> float:
    """Return a process's resident memory, without mapped files where the system tells them."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e9


def peak_gigabytes() -> float:
    """Return the most memory that this process has held so far."""
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, ru_maxrss carries the parent's peak over
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def in_new_process(script: str, *arguments: object) -> "subprocess.Popen[str]":
    command = [sys.executable, script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def describe_machine() -> None:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()}, {platform.machine()}")


def record(key: dict[str, object], **values: float | str) -> None:
    """Print a row, and keep it beside the running script, in place of an earlier one."""
    row = {
        name: f"{one:.4g}" if isinstance(one, float) else str(one)
        for name, one in (key | values).items()
    }
    print(*row.values(), sep="  ", flush=True)
    path, table = Path(sys.argv[0]).with_suffix(".csv"), pd.DataFrame([row])
    with FileLock(Path(tempfile.gettempdir(), "horsa-benchmarks.lock")):
        if path.exists():
            table = pd.concat([pd.read_csv(path, dtype=str, keep_default_na=False), table])
        table.groupby(list(key), sort=False).last().to_csv(path, lineterminator="\n")


def measured(what: str, value: float, unit: str) -> None:
    record({"what": what, "unit": unit}, value=float(value))
