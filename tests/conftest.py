import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

# Workers that each took every core for PyTorch and BLAS would only wait for each other.
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")

#: A test that asks for one of these, also through another fixture, is slow without saying so.
SLOW_FIXTURES = {"shared", "browser", "rscript"}
SLOW_PROGRAMS = re.compile(r"\bRscript\b|\bchromium\b|playwright[/\\]+driver")
REFUSED = "not for quick tests"


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Fail a quick test that reaches R, the browser or the real data in any other way."""
    start = subprocess.Popen.__init__

    def start_unless_slow(process, args, *rest, **named):
        if slow := SLOW_PROGRAMS.search(str(args)):
            pytest.fail(f"{slow[0]} is {REFUSED}; mark this one slow")
        start(process, args, *rest, **named)

    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("slow"):
            patch.setattr(subprocess.Popen, "__init__", start_unless_slow)
            patch.setenv("HORSA_TEST_DATA", REFUSED)
        return (yield)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the real corpora (`data/`) and reference values (`reference/`)."""
    if os.environ.get("HORSA_TEST_DATA") == REFUSED:
        pytest.fail(f"the real data are {REFUSED}; mark this one slow")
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
        monkeypatch.setattr("horsa.study.surprisal.ENGLISH_SURPRISAL", REFUSED)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HORSA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "horsa-cache"


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of the time of saving a small result."""
    monkeypatch.setattr("horsa.report.figures.write_figures", lambda *_: None)


@pytest.fixture(scope="session")
def rscript():
    def run(*arguments, **environment):
        command, environment = ["Rscript", *map(str, arguments)], os.environ | environment
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(command, env=environment, **options)
        return done.returncode, done.stdout

    if not shutil.which("Rscript") or run("-e", "find.package('lme4')")[0]:
        stop = pytest.fail if os.environ.get("HORSA_REQUIRE_ALL") else pytest.skip
        stop("no Rscript with lme4 on PATH; install r-cran-lme4 to test the R scripts")
    return run
