"""A conclusion only words `findings`: its fields, and the numbers in its text, must be theirs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from horsa.corpus.measures import no_readings
from horsa.report.methods import methods_paragraph
from horsa.report.run import RunReport
from horsa.report.table1 import table1_latex
from horsa.result.conclusion.run import conclude_run
from horsa.result.conclusion.wording import signed
from horsa.result.run import RIVALS
from tests.inference.studies import (
    TARGET,
    guarded,
    make_inputs,
    per_sentence,
    with_baseline,
    with_columns,
    with_items,
)
from tests.report.records import SHAPES, analysed, provenance, reported, shaped


def result_of(inputs, **options):
    names = ("layers", "pairs", "agreement", "baseline_agreement", "reference_folds")
    tables = {name: getattr(inputs, name) for name in names}
    tables |= {RIVALS[kind]: table for kind, table in inputs.rivals.items()}
    models = inputs.layers.groupby("model")["depth"].max().items()
    table, measures = inputs.items.table, inputs.items.having("measure")
    run = provenance("Sample", len(table), models, measures, (), inputs.circular)
    readings = inputs.readings if len(inputs.readings) else no_readings()
    return analysed(table, readings, tables, run, **{"resamples": 100, **options})


def study(n=300, **options):
    return with_items(guarded(make_inputs(n, **options)), features=())


def with_first_pass(inputs, values):
    return with_items(with_columns(inputs, first_pass=values), measures=(TARGET, "first_pass"))


def text_of(found):
    return "\n".join(one.text for one in found.statements)


@pytest.mark.parametrize(("effect", "direction"), [(-1, "negative"), (1, "positive")])
def test_a_real_link_is_claimed_with_its_direction(effect, direction):
    result = result_of(study(effect=effect))

    found = conclude_run(result)

    assert (found.status, found.direction, found.caveats) == ("holds", direction, ())
    assert f"{signed(result.findings['partial_rho'][0])} for B1-B2" in found.headline
    assert found.statements[0].numbers["rho"] == result.findings["partial_rho"][0]
    assert ("longer" in found.headline) == (direction == "negative")


def test_a_link_through_length_is_not_claimed_and_comes_with_its_interval_and_bound():
    result = result_of(study())
    row = result.findings.iloc[0]

    found = conclude_run(result)

    assert (found.status, found.direction) == ("inconclusive", None)
    assert f"{signed(row['ci_low'])} to {signed(row['ci_high'])}" in found.table.rows[0]
    (bound,) = (one for one in found.details(first_screen=True) if "bound" in one.numbers)
    assert bound.numbers["bound"] == row["bound"]
    assert f"{np.ceil(100 * row['bound']) / 100:.2f}" in bound.text
    assert f"{row['detectable']:.2f}" in text_of(found)


def test_it_follows_the_stored_findings_and_tests_nothing_itself():
    result = result_of(study(documents=12))
    before = conclude_run(result)

    for name in ("p", "p_bonferroni", "p_fdr"):
        result.correlations[[name, f"partial_{name}"]] = 0.0
    assert conclude_run(result) == before
    result.correlations["partial_p_maxstat"] = 0.0
    assert conclude_run(result).headline == before.headline
    for status in ("holds", "ruled_out"):
        result.findings["status"] = status
        assert conclude_run(result).status == status


def test_the_level_of_the_interval_allows_for_the_measures():
    inputs = study()

    found = conclude_run(result_of(with_first_pass(inputs, inputs.items.table[TARGET])))

    assert "97.5% CI, all pairs" in found.table.headings


def test_a_provisional_link_is_nowhere_worded_as_a_finding():
    result = result_of(study(effect=-1), controls=("n_words", "log_frequency"))

    found = conclude_run(result)

    assert (found.status, found.direction) == ("provisional", "negative")
    for text in (found.headline, methods_paragraph(result), table1_latex(RunReport(result).layout)):
        assert "provisional" in text
        assert "since surprisal is not controlled" in text
    assert "goes with" not in found.headline
    assert "predict" not in found.headline
    assert "holds:" not in text_of(found)
    assert "--baseline untrained" in found.next_step


def test_a_provisional_link_beside_one_that_holds_is_marked_wherever_its_numbers_go():
    result = shaped("full")
    last = result.findings.index == result.findings.index[-1]
    rows = result.findings.assign(status=np.where(last, "provisional", "holds"), reason="of this")
    report = RunReport(replace(result, findings=rows))

    (caution,) = report.conclusion.cautions

    assert report.conclusion.status == "holds"
    assert caution.endswith(
        f"{rows['predictor'].iloc[-1]} with first pass is provisional, since of this."
    )
    assert caution in (one.text for one in report.conclusion.details(first_screen=True))
    assert caution in table1_latex(report.layout)


@pytest.mark.parametrize(
    ("corrected", "expected"),
    [
        (0.301, "0.21 (0.31 allowing for the readers' noise)"),
        (1.0, "0.21 in the observed values (which may be mostly noise)"),
        (np.nan, "0.21 in the observed values are"),
    ],
)
def test_both_bounds_are_on_the_first_screen(corrected, expected):
    result = shaped("full")
    rows = result.findings.assign(status="inconclusive", bound=0.201, corrected_bound=corrected)

    found = conclude_run(replace(result, findings=rows))

    assert any(expected in one.text for one in found.details(first_screen=True))


def test_without_a_control_for_length_there_is_a_caveat():
    inputs = with_columns(study(), rating=study().items.table[TARGET])

    found = conclude_run(result_of(inputs, controls="none", targets="rating"))

    assert (found.status, found.caveats[0]) == ("holds", "length")


@pytest.mark.parametrize(("n", "resamples"), [(300, 0), (300, 10), (8, 100)])
def test_nothing_is_claimed_without_a_test_that_could_pass(n, resamples):
    result = result_of(study(n, effect=-3), resamples=resamples)

    found = conclude_run(result)

    assert found.status == "untested"
    assert result.findings["reason"][0] in found.headline
    assert "significant" not in text_of(found)


def test_a_target_that_differs_only_between_few_documents_cannot_be_tested():
    inputs = study(documents=3)
    inputs = with_columns(inputs, level=inputs.items.table["document"].str[1:].astype(int))

    assert conclude_run(result_of(inputs, targets="level")).status == "untested"


def test_the_hypothesis_says_nothing_of_a_covariate():
    inputs = study(effect=-1)
    inputs = with_columns(inputs, rating=inputs.items.table[TARGET])

    found = conclude_run(result_of(inputs, targets="rating"))

    assert (found.status, found.target, found.direction) == ("holds", "rating", "negative")
    for word in ("hypothesis", "predicted", "reading"):
        assert word not in text_of(found)


def test_opposite_signs_are_not_support():
    inputs = study(effect=-1)
    table = inputs.items.table

    assert conclude_run(result_of(with_first_pass(inputs, -table[TARGET]))).direction == "mixed"
    inputs.agreement["B2-B3"] = 4 * np.log(table["n_words"]) - inputs.agreement["B1-B2"]
    assert conclude_run(result_of(inputs)).direction == "mixed"


def test_nothing_is_ruled_out_while_a_measure_is_untested():
    inputs = study()

    assert conclude_run(result_of(inputs, equivalence=0.5)).status == "ruled_out"
    both = result_of(with_first_pass(inputs, 200.0), equivalence=0.5)
    assert conclude_run(both).status == "inconclusive"
    assert "Any link with total fixation is negligible." in text_of(conclude_run(both))
    assert both.findings["reason"][1] in text_of(conclude_run(both))


def test_the_share_of_length_is_given_for_both_normalisations():
    inputs = replace(study(), rivals={"length_free": study(seed=1).agreement})
    for pair in inputs.pairs["pair"]:
        inputs.agreement[pair] += (inputs.items.table["n_words"] - 22) ** 2 / 10
    result = result_of(inputs)

    details = conclude_run(result).details(first_screen=False)

    (line,) = (one.text for one in details if "median pair" in one.text)

    for table in (result.correlations.query("kind == 'within'"), result.rivals):
        assert f" {table['r2_length'].median():.0%} " in line


def test_a_baseline_that_shows_the_link_too_is_a_caveat():
    inputs = study(effect=-1)

    same = conclude_run(result_of(with_baseline(inputs, inputs.agreement)))
    other = conclude_run(result_of(with_baseline(inputs, study(seed=1).agreement)))

    assert (same.caveats, other.caveats) == (("baseline",), ())


def test_a_baseline_stands_beside_the_link_whatever_it_shows():
    result = result_of(with_baseline(study(effect=-1), study(seed=1).agreement))

    notes = " ".join(one.text for one in conclude_run(result).details(first_screen=True))

    value = signed(result.baselines["partial_rho"][0])
    assert f"The untrained baseline, for comparison: partial ρ {value}" in notes
    assert "--baseline" not in conclude_run(result).next_step


def test_rivals_gains_and_the_ceiling_are_reported():
    inputs = study()
    table, noise = inputs.items.table, np.random.default_rng(0).normal
    reading = table[TARGET].to_numpy()
    inputs = replace(
        inputs,
        rivals={"row_sd": per_sentence(table, ["B2"], reading + noise(0, 0.5, 300))},
        readings=pd.concat(
            per_sentence(table, [TARGET], reading + noise(size=300)).assign(reader=name)
            for name in "abcd"
        ),
    )
    result = result_of(inputs)

    text = text_of(conclude_run(result))

    assert f"ρ {signed(result.rivals['rho'][0])} (row SD of B2)" in text
    assert f"{result.ceilings['ceiling'][0]:.2f}" in text
    assert f"{abs(1000 * result.gains['delta_ll'][0]):.1f}" in text


def test_pairs_made_of_reading_times_are_not_judged():
    inputs = replace(study(models=(("R", 1), ("B", 2)), effect=-2), circular={"R"})

    found = conclude_run(result_of(inputs))

    assert found.status == "inconclusive"
    assert "R1-B" not in text_of(found)
    assert "R-B" not in text_of(found)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_result_gets_one_sentence_and_no_nan(shape):
    found = reported(shape).conclusion

    assert found.headline.endswith(".")
    assert ". " not in found.headline
    assert "nan" not in text_of(found).lower()
    assert len({one.text for one in found.statements}) == len(found.statements)
    assert (found.target is None) == shaped(shape).findings.empty
