"""Whole runs of the command line, each from an empty cache and with its report.

python benchmarks/whole_run.py first GECO    BERT-large on 2,368 sentences, by stage
python benchmarks/whole_run.py again UCL     BERT-base, the same again, and what the folds cost
python benchmarks/whole_run.py again NATURAL_STORIES --unit word --model openai-community/gpt2
python benchmarks/whole_run.py sample GECO   how far --sample is from the exact values

Further flags go to `horsa run`; --model NAME replaces the model.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from measuring import SENTENCES, describe_machine, make_layers, measured, own_gigabytes

import horsa

_HORSA = "import runpy; runpy.run_module('horsa', run_name='__main__')"
_WITHOUT_FOLDS = f"import horsa.rsa.agreement as module; module.FOLDS = 0; {_HORSA}"


@dataclass(frozen=True)
class Run:
    out: Path
    seconds: float
    #: The peak of the resident memory that is not mapped from files.
    own_gigabytes: float

    @property
    def stages(self) -> dict[str, float]:
        stages = json.loads((self.out / "manifest.json").read_text())["timings"]
        return stages | {"imports, reading, checks and report": self.seconds - sum(stages.values())}

    def show(self, title: str) -> None:
        for stage, spent in (self.stages | {"all": self.seconds}).items():
            measured(f"{title}: {stage}", spent, "s")
        measured(f"{title}: memory beyond mapped files", self.own_gigabytes, "GB")


def run(folder: Path, *arguments: str, program: str = _HORSA) -> Run:
    out = Path(tempfile.mkdtemp(dir=folder))
    command = [sys.executable, "-c", program, "run", *arguments]
    environment = os.environ | {"HORSA_CACHE": str(folder / "cache")}
    before, own = time.perf_counter(), 0.0
    with (
        (folder / "log.txt").open("w") as log,
        subprocess.Popen(
            [*command, "--out", out], env=environment, stdout=log, stderr=log
        ) as child,
    ):
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                own = max(own, own_gigabytes(process))
            time.sleep(0.02)
    if child.returncode:
        sys.exit((folder / "log.txt").read_text())
    return Run(out, time.perf_counter() - before, own)


def first(folder: Path, corpus: str, model: str, *flags: str) -> Run:
    found = run(folder, corpus, "--model", f"B={model}", f"--first-sentences={SENTENCES}", *flags)
    found.show(f"{Path(corpus).name}, {model}")
    return found


def again(folder: Path, corpus: str, model: str, *flags: str) -> None:
    arguments = corpus, "--model", f"M={model}", *flags
    start = run(folder, *arguments)
    start.show(title := " ".join([f"{Path(corpus).name},", model, *flags]))
    same = run(folder, *arguments)
    measured(f"{title}: the same again", same.seconds / start.seconds, "share")
    plain = run(folder, *arguments, program=_WITHOUT_FOLDS)
    added = sum(start.stages[name] - plain.stages[name] for name in ("agreement", "statistics"))
    measured(f"{title}: added by the folds of references", added / (start.seconds - added), "share")


def sample(folder: Path, corpus: str, model: str, *flags: str) -> None:
    arguments = corpus, "--model", f"B={model}", f"--first-sentences={SENTENCES}", *flags
    exact = horsa.load(first(folder, corpus, model, *flags).out)
    for k in (250, 1000):
        sampled = horsa.load(run(folder, *arguments, f"--sample={k}", "--resamples=0").out)
        error = (sampled.agreement.iloc[:, 1:] - exact.agreement.iloc[:, 1:]).to_numpy()
        shift = (sampled.correlations["rho"] - exact.correlations["rho"]).abs()
        print(
            f"--sample {k}: τ is off by {np.sqrt(np.mean(error**2)):.4f} (RMS), "
            f"{abs(error).max():.3f} at most; ρ by {shift.mean():.4f} on average, "
            f"{shift.max():.3f} at most"
        )


PARTS = {
    "first": (first, "google-bert/bert-large-uncased"),
    "again": (again, "google-bert/bert-base-uncased"),
    "sample": (sample, "google-bert/bert-large-uncased"),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("corpus")
    parser.add_argument("--model")
    arguments, flags = parser.parse_known_args()
    describe_machine()
    few = make_layers(400, 3, 8)
    horsa.agreement(few), horsa.rsm(few)  # compiles
    part, model = PARTS[arguments.part]
    with tempfile.TemporaryDirectory() as folder:
        part(Path(folder), arguments.corpus, arguments.model or model, *flags)


if __name__ == "__main__":
    main()
