"""The page and the figures where words are the items."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from horsa.errors import InputError
from horsa.report import explorer, plot
from horsa.report.charts import check_charts
from horsa.report.figures import write_figures
from horsa.report.run import corpus_facts
from tests.report.browser import LAPTOP, PHONE, point_position
from tests.report.records import HOSTILE
from tests.report.test_figures import assert_nothing_is_cut_off, stems
from tests.report.test_page import chart, click_everything, listed
from tests.report.word_records import HOSTILE_WORDS, WORD_SHAPES, make_study, word_shaped


def analysed(record):
    words = record.words
    inside = words["position"].between(2, 9) & (words["passage_position"] > 2)
    return np.flatnonzero(inside & ~words["sentence_id"].isin(record.provenance.excluded.sentences))


def in_context(record, row):
    words = record.words
    return " ".join(words["word"][words["passage"] == words["passage"][row]].loc[row - 7 : row + 3])


def nearest(record, layer, row):
    rows = record.neighbors.query("layer == @layer and word == @row").sort_values("rank")
    return [in_context(record, one) for one in rows["neighbor"]]


def points(page):
    found = chart(page, "scatter", "chart.data.datasets.flatMap(set => set.data)")
    return np.array([(one["x"], one["y"]) for one in sorted(found, key=lambda one: one["item"])])


@pytest.mark.parametrize("shape", WORD_SHAPES)
@pytest.mark.slow
def test_every_shape_works_at_both_widths(shape, show):
    with show(word_shaped(shape), PHONE) as page:
        click_everything(page)
        for viewport in (PHONE, LAPTOP):
            page.set_viewport_size(viewport)
            assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
        shown = " ".join(page.locator("#table1, #explorer, #rsm, #checks").all_inner_texts())
        assert not re.search(r"\b(NaN|nan|undefined|None|null|sentences)\b", shown)


def test_the_scatter_plot_has_the_analysed_words_at_each_lag(show):
    record = word_shaped("words")
    rows = analysed(record)
    times = record.words["total_fixation"].to_numpy()[rows]
    with show(record) as page:
        assert page.get_by_role("radio", name="lag 1").is_checked()  # where the effect is
        for lag in (0, 2, 1):
            page.get_by_role("radio", name=f"lag {lag}").check()
            agreement = record.agreement["G1-G2"].to_numpy()[rows - lag]
            np.testing.assert_allclose(points(page), np.c_[agreement, times], atol=1e-4)
            rho = f"{spearmanr(agreement, times).statistic:+.2f}".replace("-", "−")
            assert f"Raw ρ = {rho}" in page.inner_text("#pair-statistics")
            assert listed(page, "least")[0] == in_context(record, rows[agreement.argmin()] - lag)
        assert chart(page, "scatter", "chart.data.datasets[0].label").endswith(" letters")
        most = int(rows[agreement.argmax()] - 1)
        page.click("#scatter", position=point_position(page, most))
        page.wait_for_selector(f"#picked-note:has-text('Word {record.words['word_id'][most]}:')")


def test_the_panel_names_the_words_and_the_values_that_a_lag_pairs(show):
    record = word_shaped("words")
    words, agreement = record.words, record.agreement["G1-G2"]
    with show(record) as page:
        page.select_option("#pair", "G1-G2")
        page.select_option("#part", "p0")
        page.locator("#passage span").nth(14).click()
        own = f"agreement of G1-G2 (Kendall's τ-a): {agreement[14]:+.2f}"
        for lag, later in enumerate(["", "1 word later", "2 words later"]):
            page.get_by_role("radio", name=f"lag {lag}").check()
            read = words.iloc[14 + lag]
            first, second = page.inner_text("#picked-values").splitlines()
            assert first == f"“{words['word'][14]}” has " * bool(lag) + own
            assert second.startswith(
                f"“{read['word']}”, read {later}, has " * bool(lag)
                + f"total fixation (ms): {read['total_fixation']:.0f}"
            )
            assert second.endswith(f"{len(read['word'])} letters")
        page.locator("#passage span").last.click()
        assert page.inner_text("#picked-values").endswith("no word read 2 words later.")


def test_table_1_links_to_the_lag_of_its_row(show):
    with show(word_shaped("words")) as page:
        page.get_by_role("radio", name="lag 2").check()
        page.select_option("#pair", "G2-G3")
        page.locator("#table1").get_by_text("G1-G2 at lag 1").first.click()
        assert page.get_by_role("radio", name="lag 1").is_checked()
        assert page.input_value("#pair") == "G1-G2"


def test_a_passage_is_coloured_by_each_words_own_value(show):
    record = word_shaped("words")
    words = record.words.query("passage == 'p1'")
    with show(record) as page:
        page.select_option("#part", "p1")
        page.select_option("#pair", "G1-G3")
        spans = page.locator("#passage span")
        assert spans.all_text_contents() == list(words["word"])
        marked = spans.evaluate_all("all => all.map(one => one.className == 'left-out')")
        assert marked == list(~words.index.isin(analysed(record)))
        for name, values, strong in (
            ("surprisal", words["surprisal"], "higher"),
            ("total fixation", words["total_fixation"], "longer"),
            ("agreement", -record.agreement["G1-G3"][words.index], "layers disagree"),
        ):
            page.locator("#shades").get_by_role("radio", name=name).check()
            colors = spans.evaluate_all("all => all.map(one => one.style.backgroundColor)")
            lightness = [sum(map(int, re.findall(r"\d+", color))) for color in colors]
            assert spearmanr(lightness, values).statistic < -0.98
            palette = page.eval_on_selector("#passage-bar", "bar => bar.palette")
            ends = page.locator("#passage-bar small").all_inner_texts()
            assert ends[palette[0] > palette[-1]] == strong


def test_a_word_shows_its_neighbours_in_their_contexts(show):
    record = word_shaped("words")
    with show(record) as page:
        page.select_option("#pair", "G1-G3")
        page.select_option("#part", "p1")
        page.locator("#passage span").nth(38).click()
        for row in (78, 79, 80):  # into the next passage
            assert page.text_content("#picked") == in_context(record, row)
            assert page.text_content("#passage [aria-current=true]") == record.words["word"][row]
            assert listed(page, "neighbors-a") == nearest(record, "G1", row)
            assert listed(page, "neighbors-b") == nearest(record, "G3", row)
            page.keyboard.press("ArrowRight")


def test_hostile_words_stay_text(show):
    with show(word_shaped("hostile words")) as page:
        page.select_option("#part", HOSTILE[0])
        spans = page.locator("#passage span")
        for place, word in enumerate(HOSTILE_WORDS, start=2):
            spans.nth(place).dispatch_event("click")
            assert spans.nth(place).text_content() == page.text_content("#picked strong") == word
        assert page.locator("b, i, img").count() == 0


def test_a_sample_keeps_stretches_whole_and_lags_right(show, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_WORDS", 700)
    record = make_study(passages=2, sentences=90, readers=0, controls=["none"])
    with show(record) as page:
        rows = []
        for label in page.locator("#part option").all_text_contents():
            passage, first, last = map(int, re.findall(r"\d+", label))
            rows += range(900 * passage + first - 1, 900 * passage + last)
            page.select_option("#part", label)
            shown = page.locator("#passage span").all_text_contents()
            assert shown == list(record.words["word"][rows[first - last - 1 :]])
            assert listed(page, "neighbors-a")[0] in {
                nearest(record, layer, rows[-len(shown)])[0] for layer in ("G1", "G2")
            }
        assert 450 < len(rows) <= 700
        rows = np.intersect1d(rows, analysed(record))
        assert f"{len(rows)} of the {len(analysed(record)):,}" in page.inner_text("#sampled")
        page.select_option("#pair", "G1-G2")
        page.get_by_role("radio", name="lag 2").check()
        expected = np.c_[record.agreement["G1-G2"][rows - 2], record.words["total_fixation"][rows]]
        np.testing.assert_allclose(points(page), expected, atol=1e-4)


@pytest.mark.slow
def test_words_keep_to_the_budget(monkeypatch):
    monkeypatch.setattr(explorer, "BUDGET_BYTES", 150_000)
    data = explorer.page_data(make_study(passages=50, readers=0, controls=["none"]))
    assert 75_000 < len(explorer.to_script(data).encode()) <= 150_100


def test_the_checks_show_lags_findings_and_log_likelihoods():
    record = word_shaped("words")
    charts = {one.title: one for one in check_charts(record)["total_fixation"]}
    assert charts["Each model's finding"].lines[0].label == "G: G1-G2 at lag 1"
    assert charts["Controls, one at a time"].series == ("G1-G2 at lag 1",)
    means = [line.label for line in charts["Mean over pairs"].lines]
    assert means == ["G:mean", "G:mean at lag 1", "G:mean at lag 2"]
    shown = {
        line.label: line.estimates[0].value for line in charts["Held-out log-likelihood"].lines
    }
    nats = 1000 * record.gains.set_index("model")["delta_ll"].rename({"surprisal": "Surprisal"})
    assert list(shown) == ["G", "G:mean", "Surprisal"]
    assert shown == pytest.approx(nats.to_dict())
    assert corpus_facts(record)["words analysed"] == str(len(analysed(record)))


@pytest.mark.parametrize("lag", [0, 1, 2])
def test_plots_take_a_lag(lag):
    record = word_shaped("words")
    words, rows = record.words, analysed(record)
    expected = np.c_[record.agreement["G1-G3"][rows - lag], words["total_fixation"][rows]]
    dots = plot.scatter(record, pair="G1-G3", lag=lag, ax=Figure().add_subplot()).collections[0]
    np.testing.assert_array_equal(dots.get_offsets(), expected)
    np.testing.assert_array_equal(dots.get_array(), words["word"].str.len()[rows])
    cells = plot.heatmap(record, lag=lag, ax=Figure().add_subplot()).collections[0].get_array()
    assert cells[0, 2] == pytest.approx(spearmanr(expected).statistic)


@pytest.mark.parametrize("draw", [plot.heatmap, plot.scatter])
def test_an_unknown_lag_is_refused(draw):
    with pytest.raises(InputError, match=r"no lag 3\. Choose from 0, 1, 2"):
        draw(word_shaped("words"), lag=3)


@pytest.mark.slow
def test_each_lag_has_its_heatmaps(tmp_path):
    write_figures(word_shaped("words"), tmp_path)
    assert {f"heatmaps-per-word{end}" for end in ("", "-lag1", "-lag2")} <= stems(tmp_path)
    assert_nothing_is_cut_off(tmp_path)
