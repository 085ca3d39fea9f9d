import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import horsa
from horsa.cli.main import main
from horsa.report.comparison import ComparisonReport
from horsa.report.run import RunReport
from horsa.report.terminal import print_brief, print_in_full
from horsa.report.text import printable
from horsa.result.conclusion.run import conclude_run
from horsa.result.conclusion.wording import signed
from tests.report.records import SHAPES, make_record, reported, shaped, stored_comparison
from tests.studies import vectors, word_table


def printed(report, *, verbose=False):
    console = Console(file=io.StringIO(), width=80)
    (print_in_full if verbose else print_brief)(console, report, Path("out"))
    return console.file.getvalue()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_result_fits_one_screen_and_starts_with_its_answer(shape):
    text = printed(reported(shape))

    assert len(text.splitlines()) <= 24
    assert text.startswith(reported(shape).conclusion.headline[:30])
    assert text.endswith("out/report.html\n")
    whole = printed(reported(shape), verbose=True)
    assert "−0.00" not in text + whole
    for one in reported(shape).conclusion.statements:
        assert "".join(printable(one.text).split()) in "".join(whole.split())


def test_a_comparisons_screen_has_its_finding_its_baseline_and_both_bounds():
    comparison = stored_comparison()
    (row, _), baselines = comparison.findings.itertuples(), comparison.baselines
    baseline = baselines.set_index(["target", "predictor"])["rho"][row.target, row.predictor]

    text = printed(ComparisonReport(comparison))

    assert len(text.splitlines()) <= 24
    assert f"{signed(row.ci_low)} to {signed(row.ci_high)}" in text
    assert f"baseline of {row.predictor} has {signed(baseline)}" in text
    for bound in comparison.findings[["bound"]].max():
        assert f"{np.ceil(100 * bound) / 100:.2f}" in text
    assert "common effect" in printed(ComparisonReport(comparison), verbose=True)


def test_a_row_is_its_measures_strongest_finding():
    result = shaped("full")

    lines = printed(RunReport(result)).splitlines()

    for target, rows in result.findings.groupby("target"):
        best = rows.loc[rows["partial_rho"].abs().idxmax()]
        (line,) = (line for line in lines if line.startswith(target.replace("_", " ")))
        numbers = [signed(best[name]) for name in ("partial_rho", "ci_low", "ci_high")]
        assert line.replace(" to ", " ").split()[2:6] == [best["predictor"], *numbers]
    assert "Table 1." not in "".join(lines)
    assert "Table 1." in printed(RunReport(result), verbose=True)


def test_many_measures_still_fit_and_the_rest_are_counted():
    result = make_record(
        measures=tuple(f"m{k}" for k in range(30)), features=(), models=(("B", 2),)
    )

    text = printed(RunReport(result))

    assert len(text.splitlines()) <= 24
    assert "26 more" in text


def test_doubts_about_the_corpus_stand_beside_the_answer():
    result = shaped("full")
    corpus = result.manifest["corpus"] | {"doubts": ["No word has punctuation."]}
    doubted = replace(result, manifest=result.manifest | {"corpus": corpus})

    assert "No word has punctuation." in printed(RunReport(doubted))
    assert "No word has punctuation." in doubted.verdict


@pytest.mark.parametrize(("p", "is_said"), [(0.04, True), (0.06, False), (0.01, False)])
def test_a_p_between_the_threshold_and_five_percent_is_explained(p, is_said):
    result = shaped("full")
    result = replace(result, findings=result.findings.assign(p=p, alpha=0.025))

    assert ("p must fall below 0.025" in printed(RunReport(result))) == is_said


def test_a_link_that_barely_holds_is_not_rounded_to_its_threshold():
    result = shaped("full")
    close = {"status": "holds", "p": 5 / 201, "alpha": 0.025, "ci_low": -0.25, "ci_high": -0.0021}

    rows = conclude_run(replace(result, findings=result.findings.assign(**close))).table.rows

    assert rows[0][3:] == ("−0.25 to −0.002", "0.02488")


def test_the_confound_is_that_of_the_pair_whose_correlation_is_given():
    result = shaped("full")
    rows = result.correlations
    own = rows[rows["kind"].isin(["within", "between"])].query("target == 'total_fixation'")
    plain = own.loc[own["rho"].abs().idxmax()]
    shares = np.where(rows["predictor"] == plain["predictor"], 0.85, 0.05)

    text = " ".join(
        printed(
            RunReport(
                replace(
                    result,
                    correlations=rows.assign(r2_length=shares),
                    control_steps=result.control_steps[:0],
                )
            )
        ).split()
    )

    length = "sentence length explains 85% of that pair's agreement"
    assert f"reaches {signed(plain['rho'])} ({plain['predictor']}); {length}" in text


@pytest.mark.slow
def test_a_provisional_link_is_a_success_that_names_its_lacking_guard(tmp_path, capsys):
    table, layers = word_table(n=80), vectors(80, layers=2, width=40)
    rng, noise = np.random.default_rng(1), np.tile([0, 3], 40)
    layers[1] = layers[0] + (0.1 + noise)[:, None] * rng.normal(size=layers[0].shape)
    table["total_fixation"] += 50 * noise[table["sentence_id"].str[1:].astype(int)]
    table.drop(columns="first_pass").to_csv(tmp_path / "words.csv", index=False)
    np.save(tmp_path / "a.npy", layers)
    given = [tmp_path / "words.csv", "--model", f"A={tmp_path / 'a.npy'}", "--out", tmp_path / "o"]
    flags = ["--features", "log_frequency", "--surprisal", "none", "--resamples", "100", "--json"]

    assert main(["run", *map(str, given), *flags]) == 0

    (row,) = json.loads(capsys.readouterr().out)["findings"]
    assert (row["status"], row["reason"]) == ("provisional", "surprisal is not controlled")
    text = " ".join(printed(RunReport(horsa.load(tmp_path / "o"))).split())
    assert "provisional" in text.lower()
    assert row["reason"] in text
    assert "beyond the controls" not in text
