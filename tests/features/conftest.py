import os
from importlib.util import find_spec
from pathlib import Path

import pytest


def _skip_unless_required(reason):
    (pytest.fail if os.environ.get("HORSA_REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def wordnet_files():
    folder = Path("/usr/share/wordnet")
    if not (folder / "index.noun").is_file():
        _skip_unless_required("WordNet's files are absent; install Debian's wordnet-base")
    return folder


@pytest.fixture(scope="session")
def parser():
    if find_spec("en_core_web_sm") is None:
        _skip_unless_required("en_core_web_sm is absent; run `python3 scripts/dev.py setup`")


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="input.txt", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write_file
