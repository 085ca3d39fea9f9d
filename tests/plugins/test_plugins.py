"""A package of someone else's, really installed, extends horsa without touching it."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import spearmanr

import horsa
from horsa.report.methods import references
from tests.studies import word_table

PACKAGE = Path(__file__).with_name("lab-package")
lab = SimpleNamespace(**runpy.run_path(str(PACKAGE / "lab_horsa.py")))


@pytest.fixture
def corpus(tmp_path):
    table = word_table()
    timed = table["word"] + "/" + table["total_fixation"].astype(str)
    lines = timed.groupby([table["reader"], table["sentence_id"]], sort=False).agg(" ".join)
    path = tmp_path / "study.slashes"
    path.write_text("".join(f"{who} {which} {words}\n" for (who, which), words in lines.items()))
    return path


def check(result):
    texts, plain = result.sentences["text"], horsa.read_corpus(word_table()).sentences
    counts, present = lab.Letters().encode(SimpleNamespace(texts=texts))
    expected = horsa.agreement({"L1": counts, "L2": present}, "euclidean")["L1-L2"]
    vowels = texts.str.count("[aeiou]") / result.sentences["n_words"]
    row = result.correlations.set_index(["predictor", "target"]).loc["vowels", "total_fixation"]

    np.testing.assert_allclose(result.sentences["total_fixation"], plain["total_fixation"])
    np.testing.assert_array_equal(result.agreement["L1-L2"], expected)
    assert row["rho"] == pytest.approx(spearmanr(vowels, plain["total_fixation"]).statistic)
    assert {lab.Slashes.citation, lab.Letters.citation, lab.Vowels.citation} < {*references(result)}


def test_as_objects(corpus):
    options = {"format": lab.Slashes(), "features": [lab.Vowels()], "resamples": 0}

    result = horsa.run(corpus, {"L": lab.Letters()}, surprisal="none", **options)

    check(result)
    check(result.analyze(seed=1))


@pytest.mark.slow
def test_by_name_through_entry_points(corpus, tmp_path):
    site, out = tmp_path / "site", tmp_path / "out"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", site, PACKAGE], check=True
    )
    paths = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    flags = ["--model", "L=letters", "--features", "vowels", "--resamples", "0", "--json"]
    flags += ["--surprisal", "none", "--out", out]

    printed = subprocess.run(
        [sys.executable, "-m", "horsa", "run", corpus, *flags],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        check=True,
    )

    assert json.loads(printed.stdout)["manifest"]["corpus"]["format"] == "slashes"
    # This process lacks the package, and can still open the result and analyse it again.
    check(horsa.load(out).analyze(seed=1))
