"""A Dask cluster of real worker processes on this machine."""

import os
import pickle
import signal
import socket
import threading
import time
from importlib import import_module

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import horsa
from horsa.encoders.options import WORD_READOUTS
from horsa.rsa import agreement as blocks
from horsa.runtime import cluster
from horsa.runtime.threads import run_network, thread_count
from tests.encoders.support import save_model
from tests.studies import QUICK, assert_same_tables, vectors, word_table

pytestmark = pytest.mark.slow

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def many_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCK_ROWS", 5)


def run(models, **options):
    return horsa.run(word_table(), models, cache=False, **QUICK, **options)


def pieces_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_workers_encode_and_compare_with_equal_results(client):
    models, before = {"M": MINILM, "T": "tfidf"}, pieces_done(client)
    found = run(models, scheduler=client.scheduler.address)
    # PyTorch rounds differently on another number of threads, so like is compared with like.
    assert_same_tables(found, run(models, threads=1))
    done = [count - before[worker] for worker, count in pieces_done(client).items()]
    assert min(done) > 0
    assert sum(done) > 24  # the blocks, plain, centred and length-free, and the batches beyond them


def test_workers_give_every_readout_and_a_stopped_score_goes_on(client, tmp_path, empty_cache):
    table, models = word_table(), {"G": save_model(tmp_path, "gpt2")}
    options = {"readouts": [*WORD_READOUTS, "agreement"], "threads": 1}
    expected, before = horsa.score(table, models, cache=False, **options), pieces_done(client)

    def stop(stage, done, total):
        if 2 * done > total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        horsa.score(table, models, progress=stop, **options)
    assert any(path.is_file() for path in empty_cache.rglob("*"))
    for where in ({}, {"scheduler": client, "cache": False}):
        pd.testing.assert_frame_equal(horsa.score(table, models, **options, **where), expected)
    assert pieces_done(client) != before


def test_a_worker_runs_a_network_on_all_its_threads():
    def network(piece):
        time.sleep(0.05)  # so that both of the worker's threads get a piece
        return import_module("torch").get_num_threads(), threading.get_ident()

    def job(piece):
        return run_network(job, lambda: network, piece)

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as local,
        Client(local, set_as_default=False) as own,
        cluster.open_cluster(own) as (runner, ask),
    ):
        assert ask(lambda: os.environ["OMP_NUM_THREADS"]) == ["1"]
        ((threads, _),) = {found for _, found in runner(job, dict.fromkeys(range(6)))}
    assert threads == min(2, thread_count(None))


def test_the_device_is_the_workers_and_so_is_the_key(client, empty_cache, monkeypatch):
    """This process has a GPU, and the workers have none."""
    torch, texts = import_module("torch"), ["One sentence.", "And then another one.", "Yes."]
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        pytest.skip("the workers have a GPU")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)

    with pytest.raises(horsa.InputError, match="finds only cpu"):
        horsa.encode(texts, MINILM, device="cuda", scheduler=client)
    horsa.encode(texts, MINILM, scheduler=client)

    before = pieces_done(client)
    horsa.encode(texts, MINILM, device="cpu", scheduler=client)
    assert pieces_done(client) == before


def test_vectors_are_sent_once_per_worker(client, monkeypatch):
    stack, sent = vectors(120, width=1500), []
    register, submit = client.register_plugin, client.submit

    def measured(send):
        def sending(*args, **more):
            sent.append(len(pickle.dumps(args)))
            return send(*args, **more)

        return sending

    monkeypatch.setattr(client, "register_plugin", measured(register))
    monkeypatch.setattr(client, "submit", measured(submit))
    horsa.run(word_table(120), {"A": stack}, cache=False, scheduler=client, **QUICK)
    assert len(sent) == 1 + 3 * 24
    assert stack.nbytes < sum(sent) < 1.1 * stack.nbytes
    moved = client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log))
    assert set(moved.values()) == {0}
    held = client.run(lambda dask_worker: [n for n in dask_worker.plugins if "horsa" in n])
    assert not any(held.values())


def test_a_sample_gives_the_local_result(client):
    found = run({"A": vectors(), "T": "tfidf"}, sample=9, scheduler=client)
    assert_same_tables(found, run({"A": vectors(), "T": "tfidf"}, sample=9))


def test_a_worker_killed_mid_run_changes_nothing(client, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCK_ROWS", 1)
    pids = list(client.run(os.getpid).values())

    def kill_once(stage, done, total):
        if stage == "Agreement" and 0 < done < total and len(pids) == 2:
            os.kill(pids.pop(), signal.SIGKILL)

    found = run({"A": vectors()}, scheduler=client, progress=kill_once)
    assert len(pids) == 1
    assert_same_tables(found, run({"A": vectors()}))


def test_a_scheduler_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(horsa.InputError, match="Cannot reach a Dask scheduler"):
            run({"A": vectors()}, scheduler=address)
