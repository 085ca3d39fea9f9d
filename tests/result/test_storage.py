import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import horsa
from horsa.result import folder as folders
from horsa.result.storage import store as store_record
from tests.studies import QUICK, assert_same_tables, vectors, word_table

HOSTILE = {"s0": "é-1", "s1": "=1+1", "s2": "01", "s3": "1", "s4": "NA"}


@pytest.fixture(scope="module")
def result():
    table = word_table().replace({"sentence_id": HOSTILE, "word": {"dog": "</script><b>$x$"}})
    models = {"A": vectors(width=768), "B": vectors(width=1024, seed=1)}
    return horsa.run(table, models, accept="markup", **QUICK | {"resamples": 20})


@pytest.fixture(scope="module")
def other(result):
    return result.analyze(targets="first_pass", resamples=0)


def store(record, folder, view="view.csv"):
    """Save without the slow figures."""
    store_record(record, folder, lambda draft: (draft / view).write_text(view))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_save_and_load_are_an_exact_round_trip(result, tmp_path):
    result.save(tmp_path / "new" / "out")
    loaded = horsa.load(tmp_path / "new" / "out")
    assert_same_tables(loaded, result)
    assert loaded.manifest == result.manifest
    assert loaded.sentences["sentence_id"][:5].tolist() == list(HOSTILE.values())
    assert loaded.verdict == result.verdict
    assert_same_tables(loaded.analyze(exclude_readers="r1"), result.analyze(exclude_readers="r1"))


def test_a_new_result_replaces_the_old_and_keeps_other_files(result, other, tmp_path):
    store(result, tmp_path, "old.csv")
    for name in ("notes.txt", "tables/mine.parquet"):
        (tmp_path / name).write_text("mine")
    store(other, tmp_path, "new.csv")
    found = contents(tmp_path)
    assert found["notes.txt"] == found["tables/mine.parquet"] == b"mine"
    assert "old.csv" not in found
    assert not [name for name in found if name.startswith(".")]
    assert_same_tables(horsa.load(tmp_path), other)


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "sentences.csv"])
def test_a_folder_of_other_files_is_left_alone(result, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(horsa.InputError, match="left alone"):
        result.save(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_users_file_is_never_overwritten(result, other, tmp_path):
    store(result, tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(horsa.InputError, match=r"mine.csv is not part"):
        store(other, tmp_path, "mine.csv")
    assert contents(tmp_path) == before


def test_a_manifest_cannot_have_files_outside_removed(result, tmp_path):
    out, outside = tmp_path / "out", tmp_path / "outside.txt"
    outside.write_text("mine")
    store(result, out)
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["files"] += ["../outside.txt", str(outside)]
    (out / "manifest.json").write_text(json.dumps(manifest))
    store(result, out)
    assert outside.exists()


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_earlier_result(result, other, tmp_path, error):
    store(result, tmp_path)
    before = contents(tmp_path)

    def fail(draft):
        raise error

    with pytest.raises((KeyboardInterrupt, horsa.InputError), match=r"^$|disk is full"):
        store_record(other, tmp_path, fail)
    assert contents(tmp_path) == before


class Killed(BaseException):
    pass


@pytest.mark.parametrize("method", ["unlink", "replace"])
@pytest.mark.parametrize("steps", [0, 1, 9, 17])
def test_a_swap_cut_short_is_finished_by_the_next_load(
    result, other, tmp_path, monkeypatch, method, steps
):
    store(result, tmp_path, "old.csv")
    real, calls = getattr(Path, method), iter(range(steps))

    def dying(path, *args, **more):
        if path.name != ".horsa-lock" and next(calls, None) is None:
            raise Killed
        return real(path, *args, **more)

    with monkeypatch.context() as patch:
        patch.setattr(Path, method, dying)
        with pytest.raises(Killed):
            store(other, tmp_path, "new.csv")
    assert not ((tmp_path / "old.csv").exists() and (tmp_path / "new.csv").exists())
    assert_same_tables(horsa.load(tmp_path), other)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "manifest.json",
        "new.csv",
        "tables",
    ]


def set_version(folder):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no folder"),
        (lambda out: (out / "manifest.json").unlink(), "manifest.json is missing"),
        (lambda out: (out / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda out: (out / "tables/rsm.parquet").unlink(), "Cannot read .*rsm.parquet"),
        (lambda out: (out / "tables/rsm.parquet").write_text("x"), "rsm.parquet has changed"),
        (set_version, "format version 99"),
    ],
)
def test_a_damaged_result_is_refused(result, tmp_path, damage, message):
    store(result, tmp_path / "out")
    damage(tmp_path / "out")
    with pytest.raises(horsa.InputError, match=message):
        horsa.load(tmp_path / "out")


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(horsa.InputError, match="Cannot write to"):
        folders.check_destination(tmp_path / "file" / "out")


def test_saves_and_loads_at_once_take_turns(result, other, tmp_path):
    out = tmp_path / "out"
    store(result, out)

    def save_and_load(record):
        for _ in range(4):
            store(record, out)
            loaded = horsa.load(out)
            assert_same_tables(loaded, result if loaded.manifest == result.manifest else other)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save_and_load, [result, other] * 2))
    assert sorted(path.name for path in out.iterdir()) == ["manifest.json", "tables", "view.csv"]


def test_a_folder_that_cannot_be_locked_can_be_read(result, tmp_path):
    store(result, tmp_path)
    (tmp_path / ".horsa-lock").mkdir()  # unlike a read-only folder, this stops the superuser too

    assert_same_tables(horsa.load(tmp_path), result)
