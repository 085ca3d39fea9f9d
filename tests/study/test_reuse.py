"""What a run takes from earlier work must equal what it would have computed."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import horsa
from horsa.data.layers import Vectors
from horsa.rsa import agreement as blocks
from horsa.rsa.second_order import SecondOrder
from horsa.runtime.work import Work
from tests.studies import QUICK, assert_same_tables, vectors, word_table


def run(corpus=None, stack=None, **options):
    corpus = word_table() if corpus is None else corpus
    return horsa.run(corpus, {"A": vectors() if stack is None else stack}, **QUICK | options)


def test_other_inputs_get_their_own_statistics(empty_cache):
    first, slower = run(), word_table()
    slower.loc[0, "total_fixation"] += 5000
    changes = [{"corpus": slower}, {"stack": vectors()[::-1]}, {"controls": "none"}]
    changes += [{"resamples": 5}, {"exclude_sentences": [first.sentences["sentence_id"][0]]}]
    for change in changes:
        found = run(**change)
        assert not found.correlations.equals(first.correlations)
        assert_same_tables(found, run(cache=False, **change))


@pytest.mark.parametrize("comparison", ["tau-a", "tau-b", "spearman"])
def test_a_runs_rsm_is_that_of_its_layers(comparison):
    stack = vectors()
    stack[:, 1] = stack[:, 0]
    expected = horsa.rsm({str(k): x for k, x in enumerate(stack)}, comparison)
    found = run(stack=stack, rsm_comparison=comparison, cache=False).rsm
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("distance", ["correlation", "euclidean", "mahalanobis"])
def test_with_a_sample_a_worker_gets_its_block_and_the_references(distance, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCK_ROWS", 100)
    rng, sizes = np.random.default_rng(0), []
    stack = rng.normal(size=(2, 1000, 150))
    stack[:, 900:] = stack[:, rng.integers(900, size=100)]
    references = blocks.reference_items(1000, 30, 0)

    def sent(thing):
        sizes.append(len(data := pickle.dumps(thing)))
        return pickle.loads(data)

    def elsewhere(job, pieces):
        job = sent(job)
        return ((number, job(sent(piece))) for number, piece in pieces.items())

    def compare(order):
        layers = order.prepare({"a": Vectors(stack[0], distance), "b": Vectors(stack[1])}, "none")
        variants = [layers, order.renormalize(layers, "length")]
        return order.agreement(variants, [("a", "b")], comparison="tau-a", references=references)

    here = SecondOrder(work=Work(cache=False), lengths=rng.integers(3, 9, 1000).astype(float))
    there = replace(here, work=Work(cache=False, runner=elsewhere))
    np.testing.assert_equal(compare(there), compare(here))
    assert len(sizes) == 21
    assert max(sizes) < 0.15 * stack.nbytes
