"""What a run takes from earlier work must equal what it would have computed."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.data.layers import Vectors
from horsa.result import third_order
from horsa.result.digest import digest
from horsa.rsa import agreement as blocks
from horsa.rsa import rsm
from horsa.rsa.second_order import SecondOrder
from horsa.runtime.work import Work
from horsa.study import kernels
from tests.studies import QUICK, assert_same_tables, vectors, word_table


def run(corpus=None, stack=None, **options):
    corpus = word_table() if corpus is None else corpus
    return horsa.run(corpus, {"A": vectors() if stack is None else stack}, **QUICK | options)


def test_the_same_run_repeats_no_statistics_and_gives_their_notices(empty_cache, monkeypatch):
    ids = run(cache=False).sentences["sentence_id"]
    options = {"covariates": pd.DataFrame({"sentence_id": ids, "flat": 1}), "controls": "flat"}
    first = run(resamples=20, **options)
    monkeypatch.setattr(third_order, "analyze", lambda *args, **more: 1 / 0)
    with pytest.warns(horsa.HorsaWarning, match="flat does not vary"):
        again = run(resamples=20, **options)
    assert_same_tables(again, first)
    for key in ("analysis", "analysis_notices", "notices"):
        assert again.manifest[key] == first.manifest[key]
    for uncached in (lambda: run(resamples=20, cache=False, **options), again.analyze):
        with pytest.raises(ZeroDivisionError):
            uncached()


def test_other_inputs_get_their_own_statistics(empty_cache):
    first, slower = run(), word_table()
    slower.loc[0, "total_fixation"] += 5000
    changes = [{"corpus": slower}, {"stack": vectors()[::-1]}, {"controls": "none"}]
    changes += [{"resamples": 5}, {"exclude_sentences": [first.sentences["sentence_id"][0]]}]
    for change in changes:
        found = run(**change)
        assert not found.correlations.equals(first.correlations)
        assert_same_tables(found, run(cache=False, **change))


def test_a_digest_tells_tables_apart():
    columns = [[1, 2], [2, 1], [1.0, 2.0], ["1", "2"], ["1", None], ["1", "nan"], [1, "2"]]
    columns += [[True, "2"], pd.Categorical(["1", "2"]), pd.array([1, None]), pd.array([None, 1])]
    tables = [pd.DataFrame({name: column}) for name in "ab" for column in columns]
    keys = [digest({"t": table}) for table in tables]
    assert len(set(keys)) == len(tables)
    assert keys == [digest({"t": table.copy()}) for table in tables]


@pytest.mark.parametrize("comparison", ["tau-a", "tau-b", "spearman"])
def test_the_rsm_takes_agreements_distances(comparison, monkeypatch):
    stack = vectors()
    stack[:, 1] = stack[:, 0]
    expected = horsa.rsm({str(k): x for k, x in enumerate(stack)}, comparison)
    monkeypatch.delattr(rsm, "whole_rdm")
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


@pytest.mark.slow
def test_a_first_run_finds_the_kernels_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = f"""
import numpy as np, horsa
from horsa.rsa.kernel.blocked_count import count_all_pairs
from {kernels.__name__} import _compiler, compiling_early, wait_for_kernels
with compiling_early():
    wait_for_kernels()
    horsa.agreement(dict(zip("ab", np.random.default_rng(0).random((2, 50, 4), np.float32))))
assert count_all_pairs.stats.cache_hits and not count_all_pairs.stats.cache_misses
with compiling_early():
    assert _compiler.get() is None
"""
    subprocess.run([sys.executable, "-c", script], check=True)
