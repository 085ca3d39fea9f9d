"""The opening picture and the checks, against the tables that they draw."""

import pytest
from scipy.stats import spearmanr

from horsa.report.charts import check_charts, effect_chart
from tests.report.records import make_record, shaped
from tests.report.word_records import with_a_link


def titled(record, target, title):
    return next(one for one in check_charts(record)[target] if one.title == title)


def values(line):
    return [one.value for one in line.estimates]


@pytest.mark.parametrize(
    ("unit", "name"),
    [pytest.param("sentence", "G1-G2", marks=pytest.mark.slow), ("word", "G1-G2 at lag 1")],
)
def test_the_picture_sets_the_finding_beside_its_baseline_and_surprisal(unit, name):
    record = with_a_link(unit)
    finding, baseline = record.findings.iloc[0], record.baselines.iloc[0]
    model, untrained, surprisal = effect_chart(record).lines
    raw, controlled = model.estimates
    assert (model.label, raw.significant, controlled.significant) == (name, True, True)
    found = [controlled.value, controlled.low, controlled.high]
    assert found == list(finding[["partial_rho", "ci_low", "ci_high"]])
    assert untrained.label == "G, untrained baseline"
    assert values(untrained) == list(baseline[["rho", "partial_rho"]])
    assert not untrained.estimates[1].significant
    assert surprisal.label.startswith("Surprisal")
    for title in ("Each model's finding", "What a predictor adds"):
        assert titled(record, "total_fixation", title).lines[1].label == untrained.label


def test_a_line_of_the_picture_keeps_to_one_pair():
    record = shaped("full")
    lines = effect_chart(record).lines
    assert len(lines) == 2
    partial = record.correlations.set_index(["target", "predictor"])["partial_rho"]
    for line in lines:
        raw = spearmanr(record.agreement[line.label], record.sentences["total_fixation"]).statistic
        assert values(line) == pytest.approx([raw, partial["total_fixation", line.label]])


def test_control_steps_go_from_raw_to_controlled_even_if_a_target_is_a_control():
    record = make_record(targets=("word_length", "first_pass"))
    found = record.correlations.set_index(["target", "predictor"])
    for target, own in (("word_length", []), ("first_pass", ["+ word length"])):
        steps = titled(record, target, "Controls, one at a time")
        labels = ["No controls", "+ number of words", *own, "+ log frequency"]
        assert [line.label for line in steps.lines] == labels
        for line, column in ((steps.lines[0], "rho"), (steps.lines[-1], "partial_rho")):
            assert values(line) == pytest.approx([found[column][target, p] for p in steps.series])


def test_each_kind_of_rival_is_shown_by_its_strongest():
    record = shaped("full")
    for target, rows in record.rivals.groupby("target"):
        if target in record.provenance.analysis.targets:
            _, *lines = titled(record, target, "Simpler explanations").lines
            sizes = rows[["rho", "partial_rho"]].abs().groupby(rows["kind"], sort=False).max()
            assert [list(map(abs, values(line))) for line in lines] == sizes.to_numpy().tolist()


def test_the_ceiling_is_that_of_the_target():
    record = shaped("full")
    row = record.ceilings.set_index("target").loc["first_pass"]
    ceiling, _ = titled(record, "first_pass", "Noise ceiling").lines
    assert values(ceiling) == list(row[["ceiling", "partial_ceiling"]])
