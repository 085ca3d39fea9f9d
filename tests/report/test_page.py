"""The page in real Chromium. `opened` fails a test on any console message or request."""

import re

import pytest
from scipy.stats import spearmanr

from horsa.report import explorer
from horsa.report.run import SCRIPTS
from horsa.result.conclusion.run import conclude_run
from horsa.result.conclusion.statements import NEXT_STEP
from tests.report.browser import LAPTOP, PHONE, cell_position, point_position
from tests.report.records import HOSTILE, SHAPES, make_record, shaped


def listed(page, name):
    return page.locator(f"#{name} .text").all_text_contents()


def nearest(record, layer, sentence):
    rows = record.neighbors.query("layer == @layer and sentence == @sentence")
    return list(record.sentences["text"][rows.sort_values("rank")["neighbor"]])


def chart(page, name, expression):
    return page.evaluate(f"(chart => {expression})(Chart.getChart('{name}'))")


def click_everything(page):
    controls = "[type=radio], #table1 th a, details:not([open]) summary"
    page.locator(controls).evaluate_all("all => all.forEach(one => one.click())")
    for index in range(page.locator("#checks-target option").count()):
        page.select_option("#checks-target", index=index)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_every_shape_of_result_works_at_both_widths(shape, show):
    record = shaped(shape)
    with show(record, PHONE) as page:
        assert page.locator(".headline").is_visible()
        assert page.locator("#explorer").count() == (not record.pairs.empty)
        click_everything(page)
        for viewport in (PHONE, LAPTOP):
            page.set_viewport_size(viewport)
            assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
        shown = " ".join(page.locator("table, figure, .prose, #why").all_inner_texts())
        assert not re.search(r"\b(NaN|nan|undefined|None|null)\b|[-−]0\.0+\b", shown)


def test_the_page_opens_with_the_answer_and_table_1(show):
    with show(shaped("full")) as page:
        sections = page.locator("section").evaluate_all("all => all.map(one => one.id)")
        assert (
            " ".join(sections) == "answer verdict table1 explorer rsm groups checks corpus methods"
        )
        assert page.inner_text(".headline") == conclude_run(shaped("full")).headline
        for one in conclude_run(shaped("full")).statements:
            shown = one.text in page.inner_text("#answer" if one.first_screen else "#verdict")
            assert shown == (one.topic != NEXT_STEP)  # which names flags
        assert "B is lab/model (6 layers, B1 to B6)" in page.inner_text("header")
        assert "Kendall's τ-a" in page.inner_text("#definition")
        picture = page.locator("#effect canvas").bounding_box()
        assert picture["y"] + picture["height"] < LAPTOP["height"]
        page.locator("#table1").get_by_text("E2-B5").last.click()
        assert page.get_by_role("radio", name="total fixation, summed").is_checked()
        assert page.input_value("#pair") == "E2-B5"


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_clicking_a_cell_shows_that_pair(viewport, show):
    record = shaped("full")
    agreement, texts = record.agreement["E2-B3"], record.sentences["text"]
    with show(record, viewport) as page:
        page.click("#heatmap", position=cell_position(page, 5, 1))
        page.wait_for_selector("#layer-b:text-is('Nearest in B3')")
        assert page.input_value("#pair") == "E2-B3"
        assert listed(page, "least") == list(texts[agreement.nsmallest(5).index])
        assert listed(page, "most") == list(texts[agreement.nlargest(5).index])
        points = chart(page, "scatter", "chart.data.datasets.flatMap(set => set.data)")
        points.sort(key=lambda point: point["item"])
        assert [point["x"] for point in points] == pytest.approx(list(agreement), abs=2e-5)
        fixation = record.sentences["total_fixation"]
        assert [point["y"] for point in points] == pytest.approx(list(fixation))
        rho = f"{spearmanr(agreement, fixation).statistic:+.2f}".replace("-", "−")
        assert f"Raw ρ = {rho}" in page.inner_text("#pair-statistics")


def test_a_point_shows_its_sentence_on_hover_and_its_neighbours_on_click(show):
    record = shaped("full")
    sentence = int(record.agreement["E1-B6"].idxmax())
    text = record.sentences["text"][sentence]
    with show(record) as page:
        page.select_option("#pair", "E1-B6")
        page.click("#scatter", position=point_position(page, sentence))
        page.wait_for_selector(f"#picked:text-is('{text}')")
        first, second = (nearest(record, layer, sentence) for layer in ("E1", "B6"))
        assert (listed(page, "neighbors-a"), listed(page, "neighbors-b")) == (first, second)
        shared = page.locator("#neighbors-a .shared .text").all_text_contents()
        assert shared == [one for one in first if one in second]

        page.hover("#scatter", position=point_position(page, sentence))
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert (
            " ".join(chart(page, "scatter", "chart.tooltip.body[0].lines"))
            == f"s{sentence}: {text} agreement of E1-B6 (Kendall's τ-a): "
            f"{record.agreement['E1-B6'][sentence]:+.2f} total fixation (ms per word): "
            f"{record.sentences['total_fixation'][sentence]:.0f}"
        )


def test_the_colours_follow_the_target_and_the_switch(show):
    record = shaped("full")
    colors = explorer.page_data(record)["colors"]["diverging"]
    with show(record) as page:
        for label, target in (("Yngve score", "yngve"), ("first pass, summed", "first_pass_sum")):
            page.get_by_role("radio", name=label).check()
            rows = (
                record.correlations.query("kind in ('within', 'between')")
                .groupby("target")
                .get_group(target)
            )
            for form, column in (("raw", "rho"), ("controlled", "partial_rho")):
                page.get_by_role("radio", name=form).check()
                limit = float(page.inner_text("#heatmap-bar span:last-child"))
                cells = chart(
                    page,
                    "heatmap",
                    "chart.getDatasetMeta(0).data.map(cell => cell.options.backgroundColor)",
                )
                shown = [(colors.index(color) / 50 - 1) * limit for color in cells[::2]]
                assert shown == pytest.approx(list(rows[column]), abs=0.011)


def test_the_keyboard_reaches_pairs_and_sentences(show):
    record = shaped("full")
    with show(record) as page:
        page.select_option("#pair", "E1-E2")
        page.locator("#explorer .save").first.focus()
        for key, pair in (("Tab", "E1-E2"), ("ArrowUp", "E1-E3"), ("ArrowRight", "E2-E3")):
            page.keyboard.press(key)
            assert page.input_value("#pair") == pair
        page.keyboard.press("ArrowRight")  # over the diagonal
        assert page.input_value("#pair") == "E3-B1"

        page.focus("#search")
        page.keyboard.type("s17")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert listed(page, "neighbors-a") == nearest(record, "E3", 17)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.inner_text("#picked") == nearest(record, "E3", 17)[0]


def test_hostile_text_stays_text(show):
    with show(shaped("hostile")) as page:
        assert page.inner_text("h1") == HOSTILE[0]
        assert page.title().startswith(HOSTILE[0])
        for text in HOSTILE:
            page.fill("#search", text.split()[0])
            page.locator("#found button").first.dispatch_event("click")
            assert page.text_content("#picked") == text
        assert page.locator("b, i, img").count() == 0
        assert page.locator("script").count() == len(["data", *SCRIPTS, "copy.js"])


def test_a_sampled_page_shows_neighbours_from_outside_the_sample(show, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_SENTENCES", 30)
    record = make_record(n=300, models=(("B", 2),))
    with show(record) as page:
        assert "30 of the 300" in page.inner_text("#sampled")
        assert "300 sentences" in page.inner_text("#pair-statistics")
        sentence = list(record.sentences["text"]).index(page.inner_text("#picked"))
        assert listed(page, "neighbors-b") == nearest(record, "B2", sentence)
        assert page.locator("#neighbors-b button").count() < 10


def test_without_scripts_the_verdict_and_table_remain(show):
    with show(shaped("full"), java_script_enabled=False) as page:
        assert "E3-B6" in page.inner_text("#table1")
        assert page.locator("#explorer noscript p").is_visible()
        assert page.locator("#answer table").is_visible()
