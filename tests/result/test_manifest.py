"""A manifest that has lost a key is refused by that key's name, or still gives a report."""

import json
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import horsa
from horsa.report.run import RunReport
from horsa.study.study_file import study_text

STORED = Path(__file__).with_name("format-1") / "result"
TEXT = (STORED / "manifest.json").read_text()


def keys_of(table, above=()):
    for name, value in table.items():
        yield (*above, name)
        if isinstance(value, dict):
            yield from keys_of(value, (*above, name))


def write_damaged(folder, key, damage):
    manifest = json.loads(TEXT)
    table = reduce(getitem, key[:-1], manifest)
    if damage == "deleted":
        del table[key[-1]]
    else:
        table[key[-1]] = damage
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "result")


@pytest.mark.parametrize("damage", ["deleted", None])
@pytest.mark.parametrize("section", json.loads(TEXT))
@pytest.mark.slow
def test_every_key_is_named_or_can_be_done_without(folder, section, damage):
    whole = horsa.load(folder)
    for key in keys_of({section: json.loads(TEXT)[section]}):
        write_damaged(folder, key, damage)
        try:
            result = horsa.load(folder)
        except horsa.InputError as error:
            message = str(error).replace(str(folder), "")
        else:
            if result.manifest != whole.manifest:
                assert "</html>" in RunReport(result).page(), key
                assert "[models]" in study_text(result.provenance), key
            continue
        assert "manifest.json" in message, key
        assert key[-1] in message.replace("n_items", "n_sentences"), key


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (("analysis", "seed"), -1),
        (("analysis", "resamples"), "50"),
        (("excluded", "readers"), "r2"),
        (("models", "A"), []),
        (("settings", "pooling"), "median"),
    ],
)
def test_a_wrong_value_is_refused(folder, key, value):
    write_damaged(folder, key, value)

    with pytest.raises(horsa.InputError, match=rf"manifest.json is damaged.*{key[-1]}"):
        horsa.load(folder)


def test_unknown_keys_are_kept(folder):
    write_damaged(folder, ("corpus", "lab"), {"room": 7})

    horsa.load(folder).save(folder)

    assert horsa.load(folder).manifest["corpus"]["lab"] == {"room": 7}


def test_a_deeply_nested_manifest_is_refused(folder):
    (folder / "manifest.json").write_text("[" * 100_000)

    with pytest.raises(horsa.InputError, match=r"manifest.json is damaged"):
        horsa.load(folder)


def test_a_result_without_its_list_of_files_is_not_overwritten(folder):
    result = horsa.load(folder)
    write_damaged(folder, ("files",), None)

    with pytest.raises(horsa.InputError, match="another folder"):
        result.save(folder)
