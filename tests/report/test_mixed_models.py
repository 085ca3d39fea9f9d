"""lmer.R, run by R itself."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import horsa
from horsa.report.mixed_models import mixed_model_files, r_string
from horsa.report.run import RunReport
from horsa.report.spreadsheet import write_csv
from horsa.result.long import r_names
from tests.report.records import HOSTILE
from tests.report.word_records import HOSTILE_WORDS, WORD_SHAPES, make_study, word_shaped
from tests.studies import vectors, word_table

pytestmark = pytest.mark.slow
FEW_CONTROLS = {"controls": ["word_length"]}


@pytest.fixture
def script(tmp_path):
    def write(record):
        folder = tmp_path / "my study"
        folder.mkdir()
        long, script = mixed_model_files(record)
        write_csv(long.content, folder / long.name)
        (folder / script.name).write_text(script.content, encoding="ascii")
        write_csv(record.agreement, folder / "agreement.csv")
        return folder / "lmer.R"

    return write


@pytest.fixture
def lmer(rscript, script):
    def run(record, *arguments, **environment):
        status, output = rscript(script(record), *arguments, **environment)
        assert status == 0, output
        return output

    return run


def p_values(output):
    return [float(p) for p in re.findall(r"Likelihood-ratio test: .*, p = (\S+)", output)]


def estimates(output):
    return [float(value) for value in re.findall(r"^predictor\w* +(\S+)", output, re.MULTILINE)]


def test_a_planted_effect_is_found_at_its_lag_and_in_its_pair_only(lmer):
    record = make_study(effect=-0.1, readers=8, **FEW_CONTROLS)
    output = lmer(record, "G1-G2", "G2-G3")
    planted, null = p_values(output)
    assert planted < 1e-4
    assert null > 0.05
    assert estimates(output)[:3] == pytest.approx([0, -0.1, 0], abs=0.025)
    for group in ("reader", "item", "passage", "word_type", "word_type_lag1"):
        assert f"(1 | {group})" in output
    assert "(0 + predictor_lag1 | reader)" in output
    assert f"skipped (0 ms): {record.to_long()['skipped'].sum()} rows" in output
    assert "these data picked" in output.split("G2-G3")[0]


def test_by_default_the_mean_is_tested_and_a_null_is_not_found(lmer):
    output = lmer(make_study())
    assert re.findall("== (.*) ==", output) == ["G:mean and total_fixation"]
    assert p_values(output)[0] > 0.05


def test_convergence_is_checked_and_shown(rscript, script):
    path = script(make_study(unit="sentence", passages=20, readers=8, **FEW_CONTROLS))
    output = rscript(path)[1]
    assert (
        len(re.findall("Convergence with(out)? the predictor: (passed|the optimizer)", output)) == 2
    )
    assert "do not report" not in output

    # Stopping early by a wide tolerance looks like success to the optimizer. Only the check tells.
    text = path.read_text().replace("lmerControl(", "lmerControl(optCtrl = list(xtol_abs = 0.5), ")
    path.write_text(text.replace('c(sprintf("(1 | %s)", groups), slopes)', '"(1 | reader)"'))
    output = rscript(path)[1]
    assert "Convergence with the predictor: FAILED: Model failed to converge" in output
    assert "do not report" in output


def test_any_reading_time_is_logged_without_skips_and_has_the_default_controls(rscript, tmp_path):
    table, rng = word_table(n=30), np.random.default_rng(0)
    skipped = rng.random(len(table)) < 0.2
    table = table.drop(columns="first_pass").assign(
        total_fixation=table["total_fixation"] * ~skipped,
        go_past=table["first_pass"] * ~skipped,
        surprisal=np.tile(rng.uniform(1, 12, len(table) // 4), 4),
        document=table["sentence_id"].str[1:].astype(int) // 5,
    )
    options = {"measures": "go_past", "features": "none", "resamples": 0}
    for unit, n, controls in [
        ("sentence", 30, {"surprisal", "repetition"}),
        ("word", len(table) // 4, {"surprisal", "surprisal_lag1"}),
    ]:
        lags = {"spillover": 1} if unit == "word" else {}
        result = horsa.run(table, {"A": vectors(n)}, unit=unit, **options, **lags)
        RunReport(result).write(tmp_path)

        output = rscript(tmp_path / "lmer.R", "go_past")[1]

        assert f"{(result.to_long()['go_past'] > 0).sum()} rows. Response: log(go_past)" in output
        assert controls <= set(re.search(r"Controls: (.*)\.", output)[1].split(", "))


def test_sentences_are_tested_per_word_even_as_sums(lmer):
    record = make_study(unit="sentence", passages=20, readers=8, effect=-0.1, lag=0)
    output = lmer(record, "G1-G2", "total_fixation", "total_fixation_sum")
    assert "(1 | reader) + (1 | item) + (1 | document) + (0 + predictor | reader)" in output
    assert max(p_values(output)) < 1e-3
    assert estimates(output) == pytest.approx([-0.1, -0.1], abs=0.025)


def test_means_without_any_group_give_an_ordinary_regression(lmer):
    record = make_study(
        unit="sentence",
        readers=0,
        effect=-0.1,
        lag=0,
        controls=["none"],
        edit=lambda table: table.drop(columns="document"),
    )
    agreement = sm.add_constant(record.agreement.iloc[:, 1:].mean(axis=1))
    expected = sm.OLS(np.log(record.sentences["total_fixation"]), agreement).fit()
    chisq = float(re.search(r"\(1\) = ([\d.]+)", lmer(record))[1])
    assert chisq == pytest.approx(-expected.nobs * np.log(1 - expected.rsquared), abs=0.01)


def test_a_target_that_readers_share_counts_once(lmer):
    record = make_study(targets=["surprisal"], **FEW_CONTROLS)
    output = lmer(record)
    assert f"\n{record.provenance.analysis.n_items} rows." in output
    assert "| reader" not in output


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_hostile_names_stay_text(lmer, locale):
    record = make_study(**WORD_SHAPES["hostile words"], effect=-0.1, **FEW_CONTROLS)
    output = lmer(record, record.pairs["pair"][0], record.provenance.measures[0], LC_ALL=locale)
    (column,) = r_names(record.provenance.measures[:1])
    assert f"\n{(record.to_long()[column] > 0).sum()} rows." in output
    assert estimates(output)[1] == pytest.approx(-0.1, abs=0.04)


def test_r_reads_names_and_words_as_they_are(rscript, script, tmp_path):
    record = make_study(first_words=HOSTILE_WORDS, readers=0, **FEW_CONTROLS)
    names = r_names([*HOSTILE, "if", "NA", "..1", ".2", "_a", "1", "", "TRUE", "a.b", "repeat"])
    check = tmp_path / "check.R"
    check.write_text(
        f"""
        source({r_string(str(script(record)))})
        given <- c({", ".join(map(r_string, names))}, names(long))
        stopifnot(make.names(given) == given, !anyNA(long))
        writeLines(long$word[1:7], {r_string(str(tmp_path / "words"))}, useBytes = TRUE)
        """
    )
    status, output = rscript(check)
    assert status == 0, output
    expected = ["'=1+1" if word == "=1+1" else word for word in HOSTILE_WORDS[:7]]
    assert (tmp_path / "words").read_text(encoding="utf-8").splitlines() == expected


@pytest.mark.parametrize(
    ("study", "arguments", "message"),
    [
        (WORD_SHAPES["unread words"], [], "no reading measure"),
        (WORD_SHAPES["words without pair"], [], "has no predictor"),
        ({}, ["G1-G9"], "no pair or measure G1-G9. It has G:mean, G1-G2"),
        ({"circular": ["G"]}, [], "circular"),
    ],
)
def test_what_cannot_be_tested_is_refused(study, arguments, message, rscript, script):
    status, output = rscript(script(make_study(**study, **FEW_CONTROLS)), *arguments)
    assert status == 1
    assert message in output


def test_a_sorted_agreement_file_is_refused(rscript, script):
    path = script(word_shaped("no spillover"))
    agreement = path.with_name("agreement.csv")
    pd.read_csv(agreement).sort_values("G1-G2").to_csv(agreement, index=False)
    assert "no longer matches" in rscript(path, "G1-G2")[1]
