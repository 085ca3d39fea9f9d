"""Open a report in real Chromium. The tests, the benchmark and the screenshot script share this."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 360, "height": 740}
_QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-first-run")


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, path, viewport=LAPTOP, **options):
    """Yield the page, and fail if it logs, throws, opens a dialog or asks for another file."""
    address = path.resolve().as_uri()
    faults = []
    with browser.new_context(viewport=viewport, offline=True, **options) as context:
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == address or faults.append(asked.url))
        page.goto(address)
        yield page
    assert not faults, faults


def in_view(page, selector):
    """Wait until all of an element is on the screen."""
    expect(page.locator(selector)).to_be_in_viewport(ratio=0.98)


def cell_position(page, x, y):
    """Return where in the heatmap's canvas the cell of the x-th and y-th layers is."""
    return page.evaluate(
        """([x, y]) => {
          const { scales } = Chart.getChart("heatmap");
          return { x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) };
        }""",
        [x, y],
    )


def point_position(page, item):
    """Return where in the scatter plot's canvas an item's point is."""
    return page.evaluate(
        """(item) => {
          const { scales, data } = Chart.getChart("scatter");
          const points = data.datasets.flatMap((set) => set.data);
          const { x, y } = points.find((one) => one.item === item);
          return { x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) };
        }""",
        item,
    )
