"""What the pages of all commands share, in real Chromium."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import horsa
from horsa.result.conclusion.statements import READING, say
from tests.report.browser import LAPTOP, PHONE, in_view, opened
from tests.studies import vectors, word_table

COMMANDS = ["run", "compare", "contrast", "evaluate", "items"]


@pytest.fixture(scope="module")
def contrasts():
    rng = np.random.default_rng(0)
    rows = [
        (f"r{reader}", f"{item}{condition}", f"i{item}", condition, word, region)
        for reader in range(4)
        for item in range(8)
        for condition in "abc"
        for region, word in enumerate(["the", f"dog{item}", condition, "ran", "home."], start=-2)
    ]
    columns = ["reader", "sentence_id", "item", "condition", "word", "region"]
    table = pd.DataFrame(rows, columns=columns)
    table["self_paced"] = rng.normal(300, 20, len(table)) + 60 * (table["word"] == "a")
    return horsa.contrast(table, contrasts={"first": "a,b", "second": "c,b"}, resamples=100)


@pytest.fixture(scope="module")
def pages(contrasts, tmp_path_factory):
    out = tmp_path_factory.mktemp("pages")
    contrasts.save(out / "contrast")
    corpora = {"one": word_table(seed=1), "two": word_table(seed=2)}
    horsa.run_corpora(corpora, {"A": vectors()}, out=out / "both", features="none", resamples=100)
    *people, model = vectors(layers=6)
    horsa.evaluate(people, {"M": model}, resamples=50, out=out / "evaluate")
    items = pd.DataFrame({"item_id": range(40), "size": np.cos(range(40))})
    horsa.run(items, {"A": vectors()}, targets="size", comparison="shift", out=out / "items")
    folders = {name: name for name in COMMANDS} | {"run": "both/corpora/one", "compare": "both"}
    return {command: out / folder / "report.html" for command, folder in folders.items()}


def lightness(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("L"))


def saved(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_comparison_opens_with_its_answer_too(viewport, browser, pages):
    with opened(browser, pages["compare"], viewport) as page:
        sections = page.locator("section").evaluate_all("all => all.map(one => one.id)")
        assert " ".join(sections) == "answer verdict figure-1 pooled corpora tables methods"
        verdict = horsa.Comparison.load(pages["compare"].parent).verdict
        assert verdict.startswith(page.inner_text(".headline"))
        assert page.get_by_alt_text("Forest plot").evaluate("image => image.naturalWidth") > 0
        assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_link_of_the_navigation_shows_its_section(command, browser, pages):
    with opened(browser, pages[command], PHONE) as page:
        for link in page.locator("nav a[href^='#']").all():
            link.click()
            in_view(page, f"{link.get_attribute('href')} :is(h2, h3) >> nth=0")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_dark_theme_reaches_text_and_figures_but_not_print(command, browser, pages):
    with opened(browser, pages[command], color_scheme="dark") as page:
        for selector in ("#methods", ".headline", "figure :is(canvas, img)"):
            shown = lightness(page.locator(selector).first.screenshot())
            assert np.median(shown) < 60
            assert shown.max() > 180
            page.emulate_media(media="print")
            assert np.median(lightness(page.locator(selector).first.screenshot())) > 220
            page.emulate_media(media="screen")


@pytest.mark.parametrize("command", COMMANDS)
def test_only_the_notices_to_whoever_ran_it_may_name_a_flag(command, browser, pages):
    with opened(browser, pages[command]) as page:
        if command == "contrast":
            assert "lower case" in page.inner_text("#answer .notice")
            assert "--stimuli" in page.text_content("#notices")
        page.locator("#notices").evaluate_all("all => all.forEach(one => one.remove())")
        assert not re.findall(r"--[a-z]+", page.text_content("header") + page.text_content("main"))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_methods_are_copied_with_their_references(command, browser, pages):
    with opened(browser, pages[command], permissions=["clipboard-read"]) as page:
        page.press("#copy", "Enter")
        assert page.inner_text(":focus") == "Copied"
        copied = page.evaluate("navigator.clipboard.readText()").split()
        copied.remove("References")
        assert copied == pages[command].with_name("methods.txt").read_text("utf-8").split()


def test_an_item_without_text_shows_its_own_value_and_no_length(browser, pages):
    values = horsa.load(pages["items"].parent).agreement.iloc[:, 1:]
    with opened(browser, pages["items"]) as page:
        page.locator("button.sentence").first.click()
        shown = page.inner_text("#picked-values")
        assert page.inner_text("#picked-note").startswith("Item ")
        assert not re.search("undefined|NaN|length", page.inner_text("#explorer"))
    assert any(f"{low:.2f}".replace("-", "−") in shown for low in values.min() if low < -1)


@pytest.mark.parametrize("command", ["compare", "contrast", "evaluate"])
def test_pictures_save_as_their_files(command, browser, pages):
    with opened(browser, pages[command], color_scheme="dark") as page:
        files = dict(saved(page, link) for link in page.locator(".picture a").all())
    folder = pages[command].with_name("figures")
    assert files == {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_chart_saves_the_same_in_both_themes(browser, pages):
    with opened(browser, pages["run"]) as page:
        light = saved(page, page.locator("#explorer .save").first)
        page.emulate_media(color_scheme="dark")
        assert saved(page, page.locator("#explorer .save").first) == light


def test_a_comparison_and_its_corpora_link_to_each_other(browser, pages):
    with browser.new_page(offline=True) as page:
        page.goto(pages["compare"].as_uri())
        assert not page.get_by_text("All corpora").count()
        page.locator("#corpora").get_by_role("link", name="one").click()
        page.wait_for_url(pages["run"].as_uri())
        page.get_by_role("link", name="All corpora").click()
        page.wait_for_url(pages["compare"].as_uri())


def test_the_details_of_every_conclusion_are_shown_once(contrasts, browser, tmp_path):
    report, path = contrasts.report(), tmp_path / "report.html"
    report.conclusions = [
        replace(found, statements=(*found.statements, say(READING, "Both."), say(READING, own)))
        for found, own in zip(report.conclusions, ["First.", "Second."], strict=True)
    ]
    path.write_text(report.page(), encoding="utf-8", newline="\n")
    with opened(browser, path) as page:
        shown = page.locator("#verdict .findings li").all_inner_texts()
        assert shown == ["Both.", "First.", "Second."]
