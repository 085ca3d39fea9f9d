"""`horsa contrast`: its error rates in Latin squares, and its time beside its forward passes.

python benchmarks/contrast.py errors
python benchmarks/contrast.py time SAP_WORDS    GPT-2 and five untrained seeds, from an empty cache
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measured

import horsa
from horsa.inference.contrasts import tested
from horsa.inference.resampling import Resampling
from horsa.study.contrast.effects import Contrasted, with_readers

ALPHA, STUDIES = 0.05, 1000
WEIGHTS = pd.Series({"a": 1, "b": -1})


def latin_square(
    rng: np.random.Generator, items: int, readers: int, slopes: float = 0.1, effect: float = 0
) -> pd.DataFrame:
    """Times are log-normal, a tenth are lost, and readers and items have slopes with this SD."""
    reader, item, region = np.indices((readers, items, 4)).reshape(3, -1)
    sign = np.where((reader + item) % 2, -0.5, 0.5)
    speed = rng.normal(0, 0.3, readers)[reader] + rng.normal(0, 0.12, (items, 4))[item, region]
    slope = rng.normal(0, slopes, readers)[reader] + rng.normal(0, slopes, items)[item] + effect
    times = np.exp(6 + speed + sign * slope * (region > 0) + rng.normal(0, 0.3, len(item)))
    ids = {"reader": reader, "item": item, "condition": np.where(sign > 0, "a", "b")}
    rows = pd.DataFrame(ids).assign(region=region - 1, rt=times)
    return rows[rng.random(len(rows)) > 0.1]


def findings(seed: int, *design: float) -> dict[str, bool]:
    rows = latin_square(np.random.default_rng(seed), *design)
    effects = Contrasted.of(rows, ["rt"], WEIGHTS).effects
    found = tested(with_readers(effects, rows, WEIGHTS), effects, Resampling(count=200, seed=seed))
    return {
        "at the critical word": found.loc[("rt", 0), "p"] < ALPHA,
        "in any region, corrected": found["p_maxstat"].min() < ALPHA,
    }


def errors() -> None:
    designs = [(12, 12, 0.1, 0), (12, 40, 0.1, 0), (40, 12, 0.1, 0), (24, 32, 0.1, 0)]
    for design in (*designs, (24, 32, 0, 0), (24, 32, 0.25, 0), (24, 32, 0.1, 0.12)):
        for name, share in (
            pd.DataFrame(findings(k, *design) for k in range(STUDIES)).mean().items()
        ):
            about = "{} items, {} readers, SD of slopes {}, mean effect {}".format(*design)
            measured(f"found {name}: {about}", share, f"share of {STUDIES:,} studies")


def whole(corpus: str) -> None:
    command = [sys.executable, "-m", "horsa", "contrast", corpus, "--quiet"]
    command += ["--model", "G=openai-community/gpt2", "--contrast", "npz=NPZ_AMB,NPZ_UAMB"]
    with tempfile.TemporaryDirectory() as folder:
        environment, start = os.environ | {"HORSA_CACHE": folder}, time.perf_counter()
        subprocess.run([*command, "--out", f"{folder}/out"], env=environment, check=True)
        seconds = time.perf_counter() - start
        passes = sum(horsa.load(Path(folder, "out")).manifest["timings"].values())
    measured("SAP from files to the page", seconds, "s")
    measured("its six forward passes, with loading the weights", passes, "s")
    measured("the whole over the passes", seconds / passes, "times")


if __name__ == "__main__":
    {"errors": errors, "time": whole}[sys.argv[1]](*sys.argv[2:])
