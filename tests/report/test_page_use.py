"""What a co-author does with the page, in real Chromium: return, share, search, click and save."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from horsa.report import explorer
from tests.report.browser import LAPTOP, PHONE, cell_position, in_view, point_position
from tests.report.records import make_record, shaped
from tests.report.test_page import chart, listed
from tests.report.test_page_words import points
from tests.report.word_records import make_study, with_a_link, word_shaped


def choose(page, *names):
    for name in names:
        page.locator("#targets, #forms, #lags").get_by_role("radio", name=name).check()


def view(page):
    """The controls, and what is drawn."""
    controls = page.locator(":checked, #search").evaluate_all("all => all.map(one => one.value)")
    texts = page.locator(".title, #picked, #pair-statistics, #found, #passage-caption")
    colors = chart(page, "heatmap", "chart.data.datasets[0].backgroundColor")
    return controls, texts.all_text_contents(), colors, points(page).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_back_a_reload_and_a_shared_link_keep_the_view(unit, show):
    with show(shaped("full") if unit == "sentence" else word_shaped("words")) as page:
        first = view(page)
        if unit == "word":
            choose(page, "lag 2")
            page.locator("#shades").get_by_role("radio", name="surprisal").check()
        else:
            choose(page, "first pass, summed")
            page.select_option("#groups-target", index=1)
            page.select_option("#checks-target", index=2)
        choose(page, "controlled")
        page.select_option("#pair", index=2)
        page.locator("#most button").first.click()
        page.fill("#search", "a")
        page.click("nav >> text=Methods")
        page.wait_for_url("**/*at=methods*")
        chosen, address = view(page), page.url
        assert chosen != first
        page.goto("about:blank")
        page.go_back()
        assert view(page) == chosen
        page.reload()
        assert view(page) == chosen
        other = page.context.new_page()
        other.goto(address)
        assert view(other) == chosen
        assert other.locator("#methods").bounding_box()["y"] < LAPTOP["height"]


def test_an_address_from_another_result_shows_the_defaults(show):
    with show(shaped("full")) as page:
        first, other = view(page), page.context.new_page()
        other.goto(f"{page.url}#target=gone&pair=X1-X2&lag=7&item=%3Cb%3E&checks=%&groups=")
        assert view(other) == first


def test_a_number_of_table_1_opens_its_own_plot_and_back_returns(show):
    with show(shaped("full")) as page:
        first = view(page)
        cell = page.locator("#table1 tr:has-text('E2-B5')").first.locator("td a").last
        cell.click()
        assert page.inner_text("#scatter-title") == "E2-B5 and first pass, per word, controlled"
        assert f"Controlled ρ = {cell.inner_text()}" in page.inner_text("#pair-statistics")
        assert abs(page.locator("#explorer").bounding_box()["y"]) < 2
        assert page.locator("#plot:focus").count()
        page.go_back()
        page.wait_for_selector("#heatmap-title:has-text('Raw')")
        in_view(page, "#table1 tr:has-text('E2-B5') >> nth=0")
        assert view(page) == first


def test_a_chosen_sentence_has_its_reading_times(show):
    record = shaped("full")
    row = record.sentences.iloc[17]
    with show(record) as page:
        page.fill("#search", "s17")
        page.click("#found button")
        shown = page.inner_text("#picked-values")
    assert re.match(r"agreement of \w+-\w+ \(Kendall's τ-a\): \+0\.\d\d\n", shown)
    assert f"total fixation (ms per word): {row['total_fixation']:.0f}" in shown
    assert f"first pass (ms per sentence): {row['first_pass_sum']:,.0f}" in shown


def with_gaps(pair):
    """Missing controls, a pair with missing agreement, and a control with categories."""
    record = make_record(n=120, models=(("B", 3),), features=("log_frequency",))
    sentences, agreement = record.sentences.copy(), record.agreement.copy()
    sentences.loc[:5, "log_frequency"] = np.nan
    agreement.loc[50:55, pair] = np.nan
    covariates = sentences[["sentence_id"]].assign(genre=list("abc") * 40)
    record = replace(record, sentences=sentences, agreement=agreement)
    return record.analyze(covariates=covariates, controls=["default", "genre"])


@pytest.mark.filterwarnings("ignore:The control")
@pytest.mark.parametrize(
    ("make", "tolerance"),
    [
        (lambda: shaped("full"), 0.001),
        (lambda: shaped("excluded"), 0.001),
        (lambda: word_shaped("words"), 0.003),  # 16 bits of agreement make a few ties
        (lambda: make_study(unit="sentence", passages=3, sentences=30), 0.001),
        (lambda: with_gaps("B1-B2"), 0.001),
        (lambda: with_gaps("B2-B3"), 0.02),  # the splines are not refitted to this pair's rows
    ],
    ids=["full", "excluded", "words", "few documents", "gaps", "gaps in the pair"],
)
@pytest.mark.slow
def test_the_controlled_points_have_the_partial_correlation(make, tolerance, show):
    record = make()
    pair, lag = record.pairs["pair"].iloc[-1], record.provenance.analysis.spillover
    rows = record.correlations[record.correlations["predictor"] == pair]
    with show(record) as page:
        for row in rows[rows["lag"] == lag].itertuples():
            page.evaluate(
                "hash => new Promise(done => { onhashchange = done; location.hash = hash })",
                f"target={row.target}&form=controlled&pair={pair}&lag={lag}",
            )
            if np.isnan(row.partial_rho):
                assert not points(page).size
                continue
            x, y = points(page).T
            assert len(x) == row.partial_n
            assert np.corrcoef(x, y)[0, 1] == pytest.approx(row.partial_rho, abs=tolerance)


@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_a_link_that_holds_is_said_and_marked(unit, show):
    record = with_a_link(unit)
    with show(record) as page:
        assert "longer reading" in page.inner_text(".headline")
        assert "untrained baseline" in page.get_attribute("#effect canvas", "aria-label")
        choose(page, "controlled")
        marks = chart(page, "heatmap", "chart.marks")
        for cells in marks.values():
            assert {record.pairs["pair"][cell["pair"]] for cell in cells} == {"G1-G2"}
        assert page.inner_text("#pair-statistics").count("; significant at 0.05") == 2


def test_the_heatmap_uses_its_colours_and_the_findings_threshold(show):
    record = shaped("full")
    rows = record.correlations
    p = np.where(rows["predictor"] == "E1-B1", 0.024, 0.025)
    rows = rows.assign(rho=0.9, partial_rho=-0.001, partial_p_maxstat=p)
    with show(replace(record, correlations=rows)) as page:
        choose(page, "controlled")
        assert page.inner_text("#heatmap-bar span:last-child") == "+0.1"
        assert "p < 0.025: 1 of 36 pairs" in page.inner_text("#heatmap-caption")
        assert "Controlled ρ = +0.00" in page.inner_text("#pair-statistics")


@cache
def with_texts():
    texts = [f"A human saw many ({number})." for number in range(6)]
    texts += ["The man doesn't read.", "Read it, old Man!", "It isn’t a café.", "你好世界"]
    return make_record(n=90, models=(("B", 2),), texts=tuple(texts), features=())


def test_the_search_finds_whole_words_in_any_order_and_any_apostrophe(show):
    with show(with_texts()) as page:
        for query, expected in {
            "man": ["The man doesn't read.", "Read it, old Man!"],
            "man  read": ["The man doesn't read.", "Read it, old Man!"],
            "it old": ["Read it, old Man!"],
            "doesn’t": ["The man doesn't read."],
            "isn't CAFE": ["It isn’t a café."],
            "世界": ["你好世界"],
            "huma": [f"A human saw many ({number})." for number in range(6)],
            "zebra": [],
        }.items():
            page.fill("#search", query)
            assert listed(page, "found") == expected
        page.fill("#search", "horse")
        total = with_texts().sentences["text"].str.contains("horse").sum()
        page.get_by_text("Show more").click()
        assert len(listed(page, "found")) == total > 50


def test_the_search_finds_a_word_by_the_one_before_it(show):
    record = word_shaped("words")
    before, word = record.words["word"][44:46]
    with show(record) as page:
        page.fill("#search", f"{before} {word}")
        assert page.locator("#found .lead").first.inner_text() == record.words["word_id"][45]


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.slow
def test_a_click_moves_nothing_and_a_double_click_opens_what_it_hit(viewport, show):
    record = shaped("full")
    with show(record, viewport) as page:
        for name in ("most", "neighbors-a"):
            entry = page.locator(f"#{name} button").nth(1)
            text = entry.locator(".text").inner_text()
            entry.evaluate("one => one.scrollIntoView({ block: 'center' })")
            entry.dblclick(delay=40)
            assert page.inner_text("#picked") == text
        page.locator("#scatter").evaluate("one => one.scrollIntoView()")
        item = int(record.sentences["total_fixation"].idxmax())
        page.click("#scatter", position=point_position(page, item))
        page.wait_for_selector(f"#picked-note:has-text('Sentence s{item}:')")
        assert abs(page.locator("#scatter").bounding_box()["y"]) < 2
        assert 0 < page.locator("#picked").bounding_box()["y"] < viewport["height"] - 20


def at_the_bottom(page, selector):
    page.locator(selector).evaluate("one => one.scrollIntoView({ block: 'end' })")
    return page.locator(selector)


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_what_a_choice_changes_comes_into_view(viewport, show):
    with show(word_shaped("words"), viewport) as page:
        page.locator("#table1 td a").first.click()
        in_view(page, "#scatter")
        at_the_bottom(page, "#lags").get_by_role("radio", name="lag 0").check()
        in_view(page, "#heatmap")
        at_the_bottom(page, "#heatmap").click(position=cell_position(page, 2, 0))
        in_view(page, "#plot")
        at_the_bottom(page, "#scatter").click(position=point_position(page, 14))
        in_view(page, "#chosen")
        at_the_bottom(page, "#part").select_option("p2")
        in_view(page, "#passage")
        at_the_bottom(page, "#search").fill("a")
        in_view(page, "#found li >> nth=0")
        for entry in ("#found button >> nth=0", "#most button >> nth=-1"):
            at_the_bottom(page, entry).click()
            in_view(page, "#chosen")
            in_view(page, "#neighbors-a li >> nth=0")


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_an_address_shows_what_it_names(viewport, show):
    with show(shaped("full"), viewport) as page:
        for fragment, shown in {
            "item=s17": "#chosen",
            "at=groups&item=s17": "#groups-chart",
            "pair=E1-B2": "#scatter",
            "find=s17": "#found",
            "methods": "#copy",
        }.items():
            with page.context.new_page() as new:
                for tab in (new, page):  # in an open page, only the fragment changes
                    tab.goto(f"{page.url.partition('#')[0]}#{fragment}")
                    in_view(tab, shown)


def test_the_focus_outlasts_a_choice_and_stays_in_view(show):
    with show(with_texts(), PHONE) as page:
        page.fill("#search", "horse")
        page.get_by_text("Show more").press("Enter")
        assert page.locator("#found li:nth-child(51) :focus").count()
        page.locator("#neighbors-a button").first.press("Enter")
        in_view(page, "#picked:focus")
    with show(shaped("full"), PHONE) as page:
        page.locator("#table1 td a").first.press("Enter")
        page.keyboard.press("Tab")
        in_view(page, "#pair:focus")
        page.press("#heatmap", "ArrowUp")
        in_view(page, "#heatmap:focus")
        page.locator("#least button").nth(2).focus()
        page.evaluate("new Promise(done => { onhashchange = done; history.back() })")
        assert page.locator("#least li:nth-child(3) :focus").count()


def test_the_grids_colour_bars_say_which_end_is_which(show):
    with show(shaped("full")) as page:
        assert page.locator(".color-bar small").all_inner_texts() == [
            "lower agreement, longer reading",
            "higher agreement, longer reading",
            "opposite geometry",
            "similar geometry",
        ]


@pytest.mark.slow
def test_every_figure_saves_on_white_with_its_title(show):
    with show(shaped("full")) as page:
        figures = page.locator("figure").all()
        assert len(figures) == page.locator("canvas").count() > 8
        for figure in figures[:6]:  # the other checks are alike
            size = figure.locator("canvas").bounding_box()
            with page.expect_download() as saved:
                figure.get_by_text("Save PNG").click()
            pixels = np.asarray(Image.open(saved.value.path()).convert("RGBA"))
            assert (pixels[..., 3] == 255).all()
            assert (pixels[:40] == 255).all()
            assert pixels[48:96].min() < 60  # the title
            below = pixels[int(3 * (size["height"] + 60)) :, :, :3].astype(int)
            has_red = (below[..., 0] - below[..., 2] > 80).any()
            assert has_red == bool(figure.locator(".color-bar").count())
            assert figure.locator("canvas").bounding_box()["width"] == size["width"]


def test_table_1_is_whole_at_every_width(show):
    with show(shaped("full")) as page:
        for width in (360, 561, 700, 860, 861, 900, 1030, 1100, 1366):
            page.set_viewport_size({"width": width, "height": 768})
            hidden = page.locator("#table1 .scroll, #answer .scroll").evaluate_all(
                "all => all.map(one => one.scrollWidth - one.clientWidth)"
            )
            assert hidden == [0, 0, 0], width


def test_with_forced_colours_the_chosen_chip_stands_out(show):
    with show(shaped("full"), forced_colors="active") as page:
        chosen, other = page.locator("#forms span").evaluate_all(
            "all => all.map(one => getComputedStyle(one).backgroundColor)"
        )
        assert "255, 255, 255" not in chosen
        assert chosen != other


@pytest.mark.slow
def test_24_layers_beside_another_model_in_a_sample(show, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_SENTENCES", 150)
    record = make_record(n=300, models=(("E", 3), ("B", 24)), features=())
    with show(record) as page:
        choose(page, "controlled")
        page.click("#heatmap", position=cell_position(page, 26, 2))
        page.wait_for_selector("#scatter-title:has-text('E3-B24')")
        assert "in this sample" in page.inner_text("#pair-statistics")
        x, y = points(page).T
        assert len(x) == 150
        assert [x.mean(), y.mean()] == pytest.approx([0, 0], abs=1e-6)
