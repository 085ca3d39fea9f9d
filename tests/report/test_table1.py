import re
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console
from scipy.stats import spearmanr

from horsa.report.run import RunReport
from horsa.report.table1 import lay_out, table1, table1_latex, table1_terminal
from horsa.result.conclusion.statements import ANSWER, Conclusion, say
from tests.report.records import MEASURES, SHAPES, make_record, shaped


def laid_out(record):
    """The table alone: the conclusion's cautions are tested with the conclusion."""
    return lay_out(record, Conclusion(statements=(say(ANSWER, "Nothing."),)))


def printed(record):
    console = Console(width=80, color_system=None)
    with console.capture() as captured:
        console.print(table1_terminal(laid_out(record)))
    return captured.get()


def blocks(record, target="total_fixation"):
    table = table1(record).query("target == @target")
    return {title: list(rows["predictor"]) for title, rows in table.groupby("block", sort=False)}


def rho(record, pair, column):
    return spearmanr(record.agreement[pair], record.sentences[column]).statistic


@pytest.mark.parametrize("target", ["total_fixation", "total_fixation_sum"])
def test_the_blocks_are_the_papers_and_each_panel_has_its_own_strongest(target):
    record = shaped("full")
    within = [pair for pair in record.pairs["pair"] if pair.startswith("B")]
    within.sort(key=lambda pair: -abs(rho(record, pair, target)))
    found = blocks(record, target)
    assert list(found) == [
        "Last layers of E and B",
        "Strongest within E",
        "Strongest within B",
        "Strongest under control",
        "Features",
    ]
    assert found["Last layers of E and B"] == ["E1-B4", "E2-B5", "E3-B6"]
    assert found["Strongest within B"] == within[:3]
    assert found["Features"] == ["log_frequency", "word_senses", "yngve"]
    mean, total = (
        12 + len(blocks(record, name)["Strongest under control"]) for name in MEASURES[::2]
    )
    assert list(table1(record)["target"]) == [*MEASURES[:2] * mean, *MEASURES[2:] * total]
    assert list(table1(record)) == ["block", *record.correlations]


@pytest.mark.parametrize("controls", ["default", "none"])
def test_it_has_the_pair_of_every_finding(controls):
    record = make_record(models=(("E", 5), ("B", 8)), features=(), controls=(controls,))
    keys = ["target", "predictor", "lag"]
    assert len(record.findings) == 6
    assert set(record.findings.set_index(keys).index) <= set(table1(record).set_index(keys).index)
    assert ("Strongest under control" in blocks(record)) == (controls == "default")


def test_the_block_under_control_starts_with_the_strongest_of_either_target():
    record = shaped("full")
    rows = record.correlations.query("kind in ('within', 'between') and target in @MEASURES[:2]")
    sizes = rows["partial_rho"].abs().groupby(rows["predictor"]).max()
    assert blocks(record)["Strongest under control"][:3] == list(sizes.nlargest(3).index)


@pytest.mark.parametrize(("p", "marked"), [(0.024, True), (0.025, False), (0.04, False)])
def test_marks_use_the_threshold_of_the_findings(p, marked):
    record = shaped("full")
    assert set(record.findings["alpha"]) == {0.025}
    tests = dict.fromkeys(record.correlations.filter(regex="p_bonferroni|p_maxstat"), p)
    record = replace(record, correlations=record.correlations.assign(**tests))
    assert bool(re.search(r"\d[*†]", printed(record))) == marked
    assert ("rlap" in table1_latex(laid_out(record))) == marked


def test_last_layers_go_by_number_and_cover_every_two_models():
    record = make_record(models=(("B", 11), ("tfidf", 1), ("E", 2)), features=())
    found = blocks(record)
    assert found["Last layers of B and tfidf"] == ["B11-tfidf"]
    assert found["Last layers of B and E"] == ["B10-E1", "B11-E2"]
    assert found["Last layers of tfidf and E"] == ["tfidf-E2"]


def test_chosen_pairs_appear_even_if_they_are_not_the_last_layers():
    found = blocks(shaped("some pairs"))
    assert sorted(found["Strongest between E and B"]) == ["E1-B1", "E1-B2"]
    assert found["Strongest within B"] == ["B2-B5"]


def test_the_pairs_are_picked_by_the_first_target_that_is_defined():
    record = shaped("undefined")
    defined = sorted(["B1-B3", "B2-B3"], key=lambda pair: -abs(rho(record, pair, "first_pass")))
    assert blocks(record)["Strongest within B"] == [*defined, "B1-B2"]
    assert "picked for raw |ρ| with first pass" in " ".join(printed(record).split())
    assert re.search(r"B1-B2( +n/a){5}", printed(record))


def test_each_printed_number_is_in_its_column():
    record = shaped("full")
    partial = record.correlations.set_index(["predictor", "target"])["partial_rho"]
    lines = [line for line in printed(record).splitlines() if "E2-B5" in line]
    lines = list(dict.fromkeys(lines))  # it may be among the strongest under control too
    for line, targets in zip(lines, (MEASURES[:2], MEASURES[2:]), strict=True):
        expected = [rho(record, "E2-B5", "n_words")]
        for target in targets:
            expected += [rho(record, "E2-B5", target), partial["E2-B5", target]]
        found = map(float, re.findall(r"[-+]\d\.\d\d", line.replace("−", "-")))
        assert list(found) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("bonferroni", "maxstat", "marks"),
    [(0.049, 0.049, "*†"), (0.049, 0.05, "*"), (0.05, 0.01, "†"), (0.5, float("nan"), "")],
)
def test_marks_follow_the_corrected_p_values(bonferroni, maxstat, marks):
    record = shaped("one pair")
    correlations = record.correlations.assign(
        rho=-0.5, p=0.0, p_bonferroni=bonferroni, p_maxstat=maxstat
    )
    assert f"−0.50{marks} " in printed(replace(record, correlations=correlations))


def test_the_notes_explain_sign_marks_and_controls():
    text = " ".join(printed(shaped("full")).split())
    assert "Negative ρ: lower agreement goes with longer reading" in text
    assert "* Bonferroni p < 0.025; † max-statistic permutation p < 0.025" in text
    assert "total fixation (ms per word), first pass (ms per word)" in text
    assert "given number of words, word length, log frequency" in text
    assert "†" not in printed(shaped("one pair"))
    assert "longer reading" not in printed(shaped("no measures"))


def test_pairs_that_hold_the_reading_times_are_called_circular():
    record = shaped("one pair")
    models = {
        **record.manifest["models"],
        "fmri": record.manifest["models"]["fmri"] | {"circular": True},
    }
    circular = replace(record, manifest={**record.manifest, "models": models})
    assert "circular" in " ".join(RunReport(circular).layout.notes)
    assert "circular" not in " ".join(RunReport(record).layout.notes)


@pytest.mark.parametrize("shape", SHAPES)
def test_it_fits_80_columns_with_nothing_cut(shape):
    text = printed(shaped(shape))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text
    assert all(
        predictor in text
        for predictor in table1(shaped(shape))["predictor"]
        if re.fullmatch(r"\w+-\w+", predictor)
    )


def test_hostile_names_stay_text():
    record = shaped("hostile")
    text, latex = printed(record), table1_latex(laid_out(record))
    assert "$\\frac{<i>$[b]2-=A&_%" in text
    assert "[red]\\x1b" in text
    assert "\x1b" not in text + latex
    assert r"\$\textbackslash{}frac\{\textless{}i\textgreater{}\${[}b{]}2-=A\&\_\%" in latex


@pytest.mark.parametrize("shape", ["full", "hostile", "no pair", "one pair", "undefined"])
def test_latex_is_ascii_and_every_row_fills_its_columns(shape):
    latex = table1_latex(laid_out(shaped(shape)))
    assert latex.isascii()
    tables = re.findall(r"\\begin\{tabular\}\{([lr]+)(.*?)\\end\{tabular\}", latex, re.DOTALL)
    assert tables
    for columns, body in tables:
        for row in re.findall(r"(?m)^.* \\\\$", body):
            spans = [int(span) - 1 for span in re.findall(r"\\multicolumn\{(\d+)\}", row)]
            assert len(re.split(r"(?<!\\)&", row)) + sum(spans) == len(columns)


def test_a_result_without_predictors_says_so():
    record = shaped("nothing")
    assert table1(record).empty
    assert list(table1(record)) == list(table1(shaped("full")))
    assert "Table 1 is empty" in printed(record)
    assert table1_latex(laid_out(record)) == ""
