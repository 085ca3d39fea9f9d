"""Kills, damage, a full disk and a shared cache, with real processes and real files."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import horsa
from horsa.rsa.agreement import MOST_BLOCK_ROWS
from tests.studies import QUICK_FLAGS, assert_same_tables, vectors, word_table

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
OPTIONS = {"features": "none", "resamples": 0}


def start(corpus, model, out):
    command = [sys.executable, "-m", "horsa", "run", corpus, "--model", f"M={model}", "--out", out]
    return subprocess.Popen(
        [*command, *QUICK_FLAGS],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def entries(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.npz")}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """For each section of the cache, a study that fills it in many steps, and its result."""
    folder = tmp_path_factory.mktemp("studies")
    word_table(n=300, readers=1).to_csv(folder / "words.csv", index=False)
    n = 2 * MOST_BLOCK_ROWS + 1
    (folder / "many.txt").write_text("".join(f"This is sentence {k}.\n" for k in range(n)))
    np.save(folder / "many.npy", vectors(n, layers=2))
    inputs = {
        "vectors": (folder / "words.csv", MINILM),
        "blocks": (folder / "many.txt", folder / "many.npy"),
    }
    return {
        section: (corpus, model, horsa.run(corpus, {"M": model}, cache=False, **OPTIONS))
        for section, (corpus, model) in inputs.items()
    }


@pytest.mark.parametrize("section", ["vectors", "blocks"])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_run_goes_on_and_gives_the_same_result(
    studies, empty_cache, tmp_path, section, stop
):
    corpus, model, expected = studies[section]
    with start(corpus, model, tmp_path / "out") as process:
        while not entries(empty_cache / section) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        said = process.stderr.read()
    assert process.returncode == (130 if stop == signal.SIGINT else -stop), said
    assert "Traceback" not in said
    assert not (tmp_path / "out").exists()
    finished = entries(empty_cache / section)

    assert_same_tables(horsa.run(corpus, {"M": model}, **OPTIONS), expected)
    assert finished.items() < entries(empty_cache / section).items()


def test_damaged_entries_are_computed_again(studies, empty_cache):
    corpus, model, expected = studies["vectors"]
    horsa.run(corpus, {"M": model}, **OPTIONS)
    paths = sorted(entries(empty_cache / "blocks")) + sorted(entries(empty_cache / "vectors"))
    for number, path in enumerate(paths[:8]):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        damaged = [data, data[:100], b"", paths[-1].read_bytes()]
        path.write_bytes(damaged[number % 4])
    with pytest.warns(horsa.HorsaWarning) as notices:
        assert_same_tables(horsa.run(corpus, {"M": model}, **OPTIONS), expected)
    assert sum("damaged entry" in str(notice.message) for notice in notices) == 8
    repaired = entries(empty_cache)
    horsa.run(corpus, {"M": model}, controls="none", **OPTIONS)
    assert repaired == entries(empty_cache)


def test_two_runs_share_a_cache(studies, empty_cache, tmp_path):
    corpus, model, expected = studies["vectors"]
    processes = {out: start(corpus, model, tmp_path / out) for out in ("one", "two")}
    for out, process in processes.items():
        said = process.communicate()[1]
        assert process.returncode == 0, said
        assert "damaged" not in said
        assert_same_tables(horsa.load(tmp_path / out), expected)


@pytest.mark.parametrize("full", ["cache", "out"])
def test_a_full_disk_is_a_clear_error(tmp_path, full):
    """On a small disk of its own, mounted where only this command sees it."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs Linux user namespaces to mount a small disk")
    word_table().to_csv(tmp_path / "words.csv", index=False)
    np.save(tmp_path / "vectors.npy", vectors())
    (tmp_path / full).mkdir()
    script = f'mount -t tmpfs -o size=16k none {full} && "$@"; s=$?; find {full} -type f; exit $s'
    run = ["-m", "horsa", "run", "words.csv", "--model", "A=vectors.npy", "--out", "out"]
    done = subprocess.run(
        [*private, "sh", "-c", script, "sh", sys.executable, *run, *QUICK_FLAGS],
        cwd=tmp_path,
        env=os.environ | {"HORSA_CACHE": "cache"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2, done.stderr
    assert f"error: Cannot write to {full}" in done.stderr
    assert "the disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert all(name.endswith(".npz") for name in done.stdout.split())
