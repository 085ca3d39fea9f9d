"""Short runs of the simulations. The bounds allow for the sampling error of their size."""

import numpy as np
import pytest

import horsa
from tests.studies import benchmark

pytestmark = pytest.mark.slow


simulation, error_rates = benchmark("simulation.py"), benchmark("error_rates.py")
World = simulation.World

# With a true rate of 5%, 150 studies give over 10%, or under 1%, about once in a hundred times.
STUDIES, FEWEST_FALSE, MOST_FALSE = 150, 0.01, 0.10


@pytest.fixture(scope="module", params=["sentence", "word"])
def real(request, shared):
    path = {"sentence": "zuco1-sr", "word": "meco/tr.csv.gz"}[request.param]
    model = "distilbert/distilgpt2"
    return error_rates.Real.of(
        horsa.read_corpus(shared / "data" / path), model, request.param, model
    )


def test_documents_fool_bonferroni_and_not_the_max_statistic_test():
    world = World(n=2400, documents=40, unequal=True, length=False)

    rates = simulation.false_positives(world.draw, STUDIES, partial=False)

    assert FEWEST_FALSE < rates["maxstat"] <= MOST_FALSE < 0.15 < rates["bonferroni"]


@pytest.mark.parametrize("documents", [2, 20])
def test_a_curved_length_effect_is_not_taken_for_a_link(documents):
    world = World(n=200, documents=documents)

    assert (
        FEWEST_FALSE
        < simulation.false_positives(world.draw, STUDIES, partial=True)["maxstat"]
        <= MOST_FALSE
    )


@pytest.mark.parametrize("null", error_rates.NULLS)
def test_real_agreement_gives_few_false_findings(real, null):
    assert np.mean(list(error_rates.NULLS[null](real, 80))) <= 0.14


def test_a_link_that_is_planted_in_real_agreement_is_found(real):
    assert np.mean(list(error_rates.LINKS["planted, 12 readers"](real, 40))) >= 0.4


def test_the_bound_covers_and_a_detectable_link_is_found_four_times_in_five():
    found = simulation.bounds(World(n=400, documents=20), 100)

    assert min(found["intervals"], found["bound"]) >= 0.88
    assert found["intervals"] < 1
    assert 0.68 <= found["power"] <= 0.9


def test_a_planted_effect_is_found_and_gains_nothing_when_absent():
    planted = simulation.detection(World(n=400, documents=20, effect=-0.45), 20)
    absent = simulation.detection(World(n=400, documents=20), 20)

    assert min(planted["pair"], planted["gain"]) >= 0.9
    assert absent["gain"] <= 0.15
    assert min(planted["covered"], absent["covered"]) >= 0.85
