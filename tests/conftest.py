import os
from pathlib import Path

import pytest

# Workers that each took every core for PyTorch and BLAS would only wait for each other.
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the real corpora (`data/`) and reference values (`reference/`)."""
    default = Path(__file__).parents[2] / "shared"
    folder = Path(os.environ.get("HORSA_TEST_DATA", default)).resolve()
    if not (folder / "data").is_dir():
        reason = f"no real test data at {folder}; set HORSA_TEST_DATA to its folder"
        if os.environ.get("HORSA_REQUIRE_ALL"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Keep every test out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HORSA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def no_default_download(request, monkeypatch):
    """Fail a quick test that would fetch and run GPT-2 only because it forgot surprisal="none"."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("horsa.study.surprisal.ENGLISH_SURPRISAL", "not for quick tests")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HORSA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "horsa-cache"
