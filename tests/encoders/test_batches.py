import errno
import shutil
import weakref

import numpy as np
import pytest
import torch
import transformers

from horsa.encoders import devices
from horsa.encoders.batches import plan_batches, stack
from horsa.encoders.devices import settle_site
from horsa.encoders.transformer import forward
from horsa.encoders.windows import ABSENT, Window
from horsa.errors import HorsaWarning, InputError
from horsa.runtime import memory
from horsa.runtime.work import Work, run_here
from tests.encoders.support import (
    TEXTS,
    Counting,
    arrays,
    corpus_of,
    never,
    opened,
    save_model,
    vectors,
)

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_batches_hold_each_distinct_input_once(seed, padded):
    rng = np.random.default_rng(seed)
    inputs = [rng.integers(0, 2, rng.integers(1, 30), np.int32) for _ in range(300)]
    windows = [Window((ids,), (), np.array([row])) for row, ids in enumerate(inputs)]

    batches = plan_batches(windows, 20, padded=padded)

    rows = [window.rows[0] for batch in batches for one in batch for window in one.windows]
    assert sorted(rows) == list(range(300))
    assert sum(map(len, batches)) == len({ids.tobytes() for ids in inputs})
    for batch in batches:
        (ids,), _ = stack(batch)
        assert ids.size <= 20 or len(ids) == 1
        assert (ids == ABSENT).mean(axis=1).max() <= (0.5 if padded else 0)
        for row, one in zip(ids, batch, strict=True):
            for window in one.windows:
                np.testing.assert_array_equal(row[row != ABSENT], window.tokens[0], strict=True)


@pytest.mark.parametrize("model", ["bert", "elmo"])
def test_a_second_run_encodes_nothing_even_for_fewer_layers(model, request):
    folder = request.getfixturevalue(model)
    first = arrays(opened(folder))

    np.testing.assert_array_equal(arrays(opened(folder), runner=never), first)
    np.testing.assert_array_equal(arrays(opened(folder, layers="2"), runner=never), first[1:2])


@pytest.mark.parametrize("model", ["bert", "elmo"])
def test_an_interrupted_run_resumes_with_the_same_bits(model, request):
    folder = request.getfixturevalue(model)
    whole, rest = Counting(), Counting()
    expected = arrays(opened(folder), cache=False, runner=whole)
    with pytest.raises(KeyboardInterrupt):
        arrays(opened(folder), runner=Counting(stop_after=2))

    found = arrays(opened(folder), runner=rest)

    assert rest.done == whole.done - 2 > 0
    np.testing.assert_array_equal(found, expected)


def test_whatever_changes_the_vectors_misses_the_cache(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "copy")
    arrays(opened(bert))
    arrays(opened(folder), runner=never)  # a folder is known by its contents, not its place
    sources = [
        opened(folder, pooling="last"),
        opened(folder, dtype="bfloat16"),
        opened(folder, layers="0-3"),
        opened(folder, corpus_of([*TEXTS[1:], "Hi Lee."])),
        *(opened(folder).baseline(k, seed) for k in ("untrained", "shuffled") for seed in (0, 1)),
    ]
    for source in sources:
        np.testing.assert_array_equal(arrays(source), arrays(source, cache=False))

    save_model(folder, seed=1, tokenizer=transformers.AutoTokenizer.from_pretrained(bert))

    np.testing.assert_array_equal(arrays(opened(folder)), vectors(folder))


def test_a_damaged_entry_alone_is_computed_again(bert, empty_cache):
    first, runner = arrays(opened(bert)), Counting()
    entry = next(empty_cache.rglob("*.npz"))
    entry.write_bytes(entry.read_bytes()[:-200])

    with pytest.warns(HorsaWarning, match="damaged"):
        np.testing.assert_array_equal(arrays(opened(bert), runner=runner), first)
    assert runner.done == 1


@pytest.fixture
def loaded(monkeypatch):
    """A weak reference to the largest weight of each network that is built."""
    weights, build = [], forward.build

    def watched(recipe, device):
        network, missing = build(recipe, device)
        weights.append(weakref.ref(max(network.parameters(), key=torch.numel)))
        return network, missing

    monkeypatch.setattr(forward, "build", watched)
    return weights


@pytest.mark.parametrize("layers", ["1", "1-3"])
@pytest.mark.parametrize("model", ["bert", "gpt"])
def test_weights_are_loaded_once_when_needed_and_then_released(model, layers, loaded, request):
    source = opened(request.getfixturevalue(model), layers=layers)
    assert loaded == []

    arrays(source)
    arrays(source)

    assert [weight() for weight in loaded] == [None]


def test_a_workers_weights_go_with_its_job(bert, loaded):
    def worker(job, pieces):
        yield from Counting()(job, pieces)
        assert [weight() for weight in loaded] == [None]

    assert len(arrays(opened(bert), runner=worker)) == 3


def test_progress_counts_the_batches(bert):
    steps = []

    arrays(opened(bert), runner=run_here, progress=lambda *step: steps.append(step))

    total = steps[0][2]
    assert steps == [("Encoding M", done, total) for done in range(total + 1)]


def test_large_vectors_are_mapped_from_a_file_with_no_name(bert, empty_cache, monkeypatch):
    expected = vectors(bert)
    monkeypatch.setattr(memory, "MEMORY_BYTES", 1000)

    found = arrays(opened(bert), cache=False)

    assert all(isinstance(layer, np.memmap) for layer in found)
    np.testing.assert_array_equal(found, expected)
    assert list((empty_cache / "scratch").iterdir()) == []


def test_a_full_disk_is_an_error_before_anything_is_mapped(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.posix_fallocate", full, raising=False)

    with pytest.raises(InputError, match="the disk is full"):
        memory.allocate((2**20, 2**10), np.float32)


def test_files_are_mapped_where_space_cannot_be_reserved(monkeypatch):
    monkeypatch.delattr("os.posix_fallocate", raising=False)
    monkeypatch.setattr(memory, "MEMORY_BYTES", 0)

    np.testing.assert_array_equal(memory.allocate((3, 5), np.float64), np.zeros((3, 5)))


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory (MPS allocated: 1)")],
)
def test_the_batch_shrinks_when_memory_runs_out_and_stays_small(error):
    sizes = []

    def small_device(piece):
        (ids,) = piece["tokens"]
        sizes.append(len(ids))
        if ids.numel() > 12:
            raise error
        return {"sums": ids.sum(dim=1).numpy()}

    run, ids = devices.BatchRunner(small_device, "cpu"), np.arange(40).reshape(10, 4)

    for _ in range(2):
        np.testing.assert_array_equal(run({"tokens": (ids,)})["sums"], ids.sum(axis=1))
    assert sizes == [10, 5] + [2] * 10
    with pytest.raises(InputError, match="ran out on one text of 20 tokens"):
        run({"tokens": (ids.reshape(2, 20),)})


def test_other_errors_do_not_shrink_the_batch():
    with pytest.raises(RuntimeError, match="shapes"):
        devices.BatchRunner(lambda piece: torch.mm(*piece["tokens"]), "cpu")(
            {"tokens": (np.ones((4, 3)),) * 2}
        )


@pytest.mark.parametrize(
    ("n_cuda", "mps", "expected"), [(2, False, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_prefers_a_gpu_and_an_absent_one_is_refused(monkeypatch, n_cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: n_cuda > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    assert settle_site("auto", Work()).device == expected
    assert settle_site("cpu", Work()).device == "cpu"
    with pytest.raises(InputError, match="--device is cuda:2, but PyTorch"):
        settle_site("cuda:2", Work())
