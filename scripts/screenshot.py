"""Take the README's picture of a report: `python scripts/screenshot.py RESULT_DIR`.

It writes docs/report.png, and needs Chromium on PATH and the dev extra.
"""

import argparse
import io
import sys
import tempfile
from html import escape
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

import horsa  # noqa: E402
from horsa.report.run import RunReport  # noqa: E402
from tests.report.browser import chromium, opened  # noqa: E402

# The answer and the two charts of layer pairs.
ABRIDGED = """
  main > :not(#answer, #explorer, .note), footer, #items { display: none; }
  #explorer .chart { height: 360px; }
  #explorer .chart.square { max-width: 360px; }
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path, help="the folder of a result")
    result = horsa.load(parser.parse_args().result)
    # The picture shows the corpus's data, so it carries the credit.
    corpus = result.manifest["corpus"]
    credit = escape(" ".join(filter(None, map(corpus.get, ("citation", "licence")))))
    html = RunReport(result).page().replace("</style>", f"{ABRIDGED}</style>", 1)
    html = html.replace("</main>", f'<p class="note">{credit}</p></main>', 1)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder) / "report.html"
        path.write_text(html, encoding="utf-8", newline="\n")
        size = {"width": 1300, "height": 800}
        with opened(browser, path, size, device_scale_factor=1.5) as page:
            picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    # A palette makes the file a third of the size.
    small = picture.convert("RGB").quantize(
        method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE
    )
    small.save(ROOT / "docs" / "report.png", optimize=True)


if __name__ == "__main__":
    main()
