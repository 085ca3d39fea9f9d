"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import horsa
from horsa.cli.main import main
from horsa.corpus.locating import demo_path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|bash|toml|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def without_numbers(text):
    """A network's last digits differ between machines."""
    return [line.strip() for line in re.sub(r"\d", "", text).splitlines()]


@pytest.fixture
def reading_csv(shared, rscript, tmp_path, monkeypatch):
    """A folder with the table that the tutorial describes, and the open data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    Path("data").symlink_to(shared / "data")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    demo = horsa.read_corpus(demo_path())
    words = demo.word_readings.merge(demo.sentences[["sentence_id", "document"]])
    columns = ["reader", "document", "sentence_id", "word", "total_fixation", "first_pass"]
    words[columns].to_csv("reading.csv", index=False)
    yield
    pyplot.close("all")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|bash)", read(p))], ids=lambda p: p.name
)
def test_examples_run(page, reading_csv):
    names, printed = {}, None
    for language, code in EXAMPLE.findall(read(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "bash":
            printed = subprocess.check_output(["bash", "-euo", "pipefail", "-c", code], text=True)
        elif language == "text" and printed:
            assert len(printed.splitlines()) <= 24
            assert without_numbers(code)[0] == without_numbers(printed)[0]
        elif language == "toml":
            Path("example.toml").write_text(code, encoding="utf-8")
            assert main(["run", "example.toml"]) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_current_and_has_every_public_name():
    pages = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["pages"]()
    for name, text in pages.items():
        assert read(ROOT / "docs" / name) == text, "run scripts/write_reference.py"
    for name in horsa.__all__:
        assert f"\n### {name}" in pages["python.md"]
