"""`horsa evaluate`: its speed beside rsatoolbox, its memory, and its error rates.

python benchmarks/evaluation.py speed IMAGES92    15 subjects, 8 models, 92 images, on one thread
python benchmarks/evaluation.py size              1,000 items, 20 subjects and 50 layers
python benchmarks/evaluation.py errors            simulated studies of new subjects and new items

rsatoolbox would take minutes, so 30 of its resamples are timed and scaled up to 1,000.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import cpu_seconds, measured, peak_gigabytes
from threadpoolctl import threadpool_limits

import horsa

ALPHA, WIDTH, STUDIES = 0.05, 12, 400


def speed(folder: str) -> None:
    from rsatoolbox.inference import eval_dual_bootstrap
    from rsatoolbox.model import ModelFixed
    from rsatoolbox.rdm import RDMs

    brains, models = (
        np.load(Path(folder, f"{one}_rdms.npz")) for one in ("algonauts_fmri", "model")
    )
    subjects = {name: brains[name] for name in brains if name.startswith("IT_")}
    models = {name: models[name] for name in models if name != "item_id"}
    fixed = [ModelFixed(name, RDMs(rdm[np.newaxis].astype(float))) for name, rdm in models.items()]
    data = RDMs(np.array(list(subjects.values()), float))
    with threadpool_limits(1):
        own = cpu_seconds(
            lambda: horsa.evaluate(subjects, models, distance="precomputed", threads=1), 2
        )
        peer = cpu_seconds(lambda: eval_dual_bootstrap(fixed, data, method="rho-a", N=30), 1) / 0.03
    measured("horsa.evaluate with 1,000 resamples and the item tables", own, "s")
    measured("rsatoolbox's eval_dual_bootstrap", peer, "s")
    measured("rsatoolbox over horsa", peer / own, "times")


def size() -> None:
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(1000, 100))
    subjects, layers = (truth + 2 * rng.normal(size=(count, 1000, 100)) for count in (20, 50))
    start = time.perf_counter()
    horsa.evaluate(subjects, {"M": layers}, resamples=0)
    what = "scores and item tables of 1,000 items, 20 subjects and 50 layers"
    measured(what, time.perf_counter() - start, "s")
    measured(what, peak_gigabytes(), "GB")


def equal_models(rng: np.random.Generator, subjects: int, items: int, own_weights: float) -> dict:
    """Each model has half of the features. Subjects weigh the halves in their own way."""
    features = rng.normal(size=(items, WIDTH))
    weights = np.exp(own_weights * rng.normal(size=(subjects, 1, 2))).repeat(WIDTH // 2, axis=2)
    people = features * weights + rng.normal(size=(subjects, items, WIDTH))
    a, b = np.hsplit(features, 2)
    models = {"a": a, "b": b, "unrelated": rng.normal(size=a.shape)}
    found = horsa.evaluate(people, models, distance="euclidean", resamples=200, threads=1)
    return {
        "a difference between equal models": found.differences["p"][0] < ALPHA,
        "a score of an unrelated model": found.evaluations["p"][2] < ALPHA,
    }


def odd_items(rng: np.random.Generator, subjects: int = 15, items: int = 60) -> dict:
    """The model has five items wrong, and the subjects are noisy on five others."""
    features = rng.normal(size=(items, WIDTH))
    model, noise = features.copy(), rng.normal(size=(subjects, items, WIDTH))
    model[:5], noise[:, 5:10] = rng.normal(size=(5, WIDTH)), 4 * noise[:, 5:10]
    covariates = pd.DataFrame({"item_id": np.arange(items) + 1, "x": rng.normal(size=items)})
    found = horsa.evaluate(
        features + noise, {"m": model}, covariates=covariates, by="x", resamples=0, threads=1
    )
    marked = found.item_evaluations["p_fdr"] < ALPHA
    return {
        "items that the model has wrong": marked[:5].mean(),
        "items that are only noisy": marked[5:10].mean(),
        "ordinary items": marked[10:].mean(),
        "a link of the gaps with a random column": found.gaps_by["p"][0] < ALPHA,
    }


def shares(study, studies: int, *arguments) -> pd.Series:
    return pd.DataFrame(study(np.random.default_rng(k), *arguments) for k in range(studies)).mean()


def errors() -> None:
    for world in ((5, 20, 0.3), (12, 40, 0), (12, 40, 0.3), (25, 20, 0.6)):
        for name, share in shares(equal_models, STUDIES, *world).items():
            about = "{} subjects, {} items, SD of weights {}".format(*world)
            measured(f"{name}: {about}", share, f"share of {STUDIES} studies")
    for name, share in shares(odd_items, STUDIES).items():
        measured(f"{name}: 15 subjects, 60 items", share, f"share in {STUDIES} studies")


if __name__ == "__main__":
    warnings.simplefilter("ignore", horsa.HorsaWarning)
    {"speed": speed, "size": size, "errors": errors}[sys.argv[1]](*sys.argv[2:])
