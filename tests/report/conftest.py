import os

import pytest

from horsa.report.run import RunReport
from tests.report.browser import LAPTOP, chromium, find_chromium, opened


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        stop = pytest.fail if os.environ.get("HORSA_REQUIRE_ALL") else pytest.skip
        stop("no chromium on PATH; install it to test report.html")
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    def show(record, viewport=LAPTOP, **options):
        path = tmp_path / "report.html"
        path.write_text(RunReport(record).page(), encoding="utf-8", newline="\n")
        return opened(browser, path, viewport, **options)

    return show
