"""A short run of benchmarks/simulation.py. The bounds allow for the sampling error of its size."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

# By path, since an installed package may take the name `benchmarks`.
simulation = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulation.py"))
)
World = simulation.World

# With a true rate of 5%, 150 studies give over 10% less than once in a hundred times.
STUDIES, MOST_FALSE = 150, 0.10


def test_documents_fool_bonferroni_and_not_the_max_statistic_test():
    world = World(n=1000, documents=20, unequal=True, length=False)

    rates = simulation.false_positives(world.draw, STUDIES, partial=False)

    assert 0.01 < rates["maxstat"] <= MOST_FALSE < 0.15 < rates["bonferroni"]


@pytest.mark.parametrize("documents", [2, 20])
def test_a_curved_length_effect_is_not_taken_for_a_link(documents):
    world = World(n=200, documents=documents)

    assert (
        0.01
        < simulation.false_positives(world.draw, STUDIES, partial=True)["maxstat"]
        <= MOST_FALSE
    )


def test_nor_is_it_on_real_agreement(shared):
    agreement, sentences = (
        pd.read_csv(shared / "reference" / name)
        for name in ("zuco-minilm-agreement.csv", "zuco-sentences.csv")
    )
    draw = simulation.real_world(agreement, sentences, simulation.CURVES["U-shaped"])

    assert simulation.false_positives(draw, STUDIES, partial=True)["maxstat"] <= MOST_FALSE


def test_intervals_cover_the_truth():
    covered = simulation.coverage(World(n=200, documents=20, effect=-0.3), 60)

    assert covered.min() >= 0.9


def test_a_planted_effect_is_found_and_gains_nothing_when_absent():
    planted = simulation.detection(World(n=400, documents=20, effect=-0.45), 20)
    absent = simulation.detection(World(n=400, documents=20), 20)

    assert min(planted["pair"], planted["gain"]) >= 0.9
    assert absent["gain"] == 0
    assert min(planted["covered"], absent["covered"]) >= 0.85
