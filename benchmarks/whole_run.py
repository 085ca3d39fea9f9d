"""Where the time of a whole run goes, and how far --sample is from the exact values.

python benchmarks/whole_run.py CORPUS [MODEL]
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from measuring import SENTENCES, describe_machine, peak_gigabytes, seconds

import horsa


def main(corpus: str, model: str = "google-bert/bert-large-uncased") -> None:
    describe_machine()
    warnings.simplefilter("ignore", horsa.HorsaWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HORSA_CACHE"] = str(Path(folder, "cache"))

        def run(**options: object) -> horsa.Result:
            return horsa.run(corpus, {"B": model}, first_sentences=SENTENCES, **options)

        start = time.perf_counter()
        exact = run()
        stages = dict(exact.manifest["timings"])
        stages["imports, reading and checks"] = time.perf_counter() - start - sum(stages.values())
        stages["report"] = seconds(lambda: exact.save(Path(folder, "out")), 1)
        total = sum(stages.values())
        print(f"{exact}: {total:.0f} s, {peak_gigabytes():.1f} GB at the peak")
        for stage, spent in stages.items():
            print(f"  {stage}: {spent:.1f} s ({spent / total:.0%})")
        print(f"a second run, from the cache: {seconds(run, 1):.0f} s")

        for k in (250, 1000):
            sampled = run(sample=k, resamples=0)
            error = (sampled.agreement.iloc[:, 1:] - exact.agreement.iloc[:, 1:]).to_numpy()
            shift = (sampled.correlations["rho"] - exact.correlations["rho"]).abs()
            print(
                f"--sample {k}: τ is off by {np.sqrt(np.mean(error**2)):.4f} (RMS), "
                f"{abs(error).max():.3f} at most; ρ by {shift.mean():.4f} on average, "
                f"{shift.max():.3f} at most"
            )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
