"""The report at the paper's size: the page's size, and how soon it answers a click.

Run `python benchmarks/report.py [ITEMS] [--unit word]`. It needs Chromium on PATH, and the dev
extra. Words come in passages of 1,000, with 14 readers and 12 layers.
The peers are Matplotlib drawing the same scatter plot, and pandas writing the same CSV file.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

sys.path.insert(0, str(Path(__file__).parents[1]))

from horsa import plot
from horsa.report.mixed_models import mixed_model_files
from horsa.report.run import RunReport
from horsa.report.spreadsheet import write_csv
from tests.report.browser import cell_position, chromium, opened
from tests.report.records import make_record
from tests.report.word_records import make_study

LIMIT_MB = 15
CLICKS = 15

# From the press of the mouse to the end of the first frame that shows the new pair.
TIME_CLICKS = """() => {
  let pressed;
  document.addEventListener("pointerdown", (event) => (pressed = event.timeStamp));
  window.awaitAnswer = () => {
    window.answer = new Promise((done) => {
      const watcher = new MutationObserver(() => {
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - pressed)));
      });
      watcher.observe(document.getElementById("pair-statistics"), { childList: true });
    });
  };
}"""


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def browse(path, form):
    """Return the seconds to open the page, and to answer each click on the heatmap."""
    with chromium() as browser, opened(browser, path) as page:
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        page.get_by_role("radio", name=form).check()
        page.evaluate(TIME_CLICKS)
        clicks = []
        for layer in range(CLICKS):
            page.evaluate("awaitAnswer()")
            page.click("#heatmap", position=cell_position(page, layer % 7, layer % 7 + 5))
            clicks.append(page.evaluate("answer") / 1000)
    return loaded / 1000, clicks


def draw_with_matplotlib(record):
    figure = Figure()
    plot.scatter(record, ax=figure.add_subplot())
    FigureCanvasAgg(figure).draw()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items", type=int, nargs="?", default=2368)
    parser.add_argument("--unit", choices=("sentence", "word"), default="sentence")
    asked = parser.parse_args()
    if asked.unit == "word":
        passages = max(1, asked.items // 1000)
        record = make_study(passages=passages, sentences=100, readers=14, models=(("G", 12),))
    else:
        record = make_record(n=asked.items, models=(("E", 3), ("B", 24)))
    print(record)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"all views written in {seconds(lambda: RunReport(record).write(folder)):.1f} s")
        size = (folder / "report.html").stat().st_size / 1e6
        print(f"report.html: {size:.1f} MB, {size / LIMIT_MB:.2f} of the {LIMIT_MB} MB limit")
        print(f"report.html made in {seconds(lambda: RunReport(record).page()):.1f} s")
        taken = seconds(
            lambda: write_csv(next(mixed_model_files(record)).content, folder / "long.csv")
        )
        size = (folder / "long.csv").stat().st_size / 1e6
        print(f"long.csv: {len(record.to_long()):,} rows, {size:.0f} MB, written in {taken:.1f} s")

        loaded, clicks = browse(folder / "report.html", "raw")
        click = statistics.median(clicks)
        peer = statistics.median(seconds(lambda: draw_with_matplotlib(record)) for _ in range(5))
        print(f"page opened in {loaded:.2f} s")
        print(
            f"click: median {click * 1000:.0f} ms, slowest {max(clicks) * 1000:.0f} ms; "
            f"{peer / click:.1f}× the speed of Matplotlib's scatter plot ({peer * 1000:.0f} ms)"
        )
        _, clicks = browse(folder / "report.html", "controlled")
        print(f"click under control: median {statistics.median(clicks) * 1000:.0f} ms")

        some = record.agreement[:2368]
        ours = seconds(lambda: write_csv(some, folder / "ours.csv"))
        theirs = seconds(lambda: some.to_csv(folder / "theirs.csv", index=False))
        print(f"agreement.csv: {theirs / ours:.1f}× the speed of pandas' to_csv")


if __name__ == "__main__":
    main()
