"""The clusters and the max-statistic test, each against a plain loop."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from horsa.inference.resampling import Resampling
from horsa.inference.sample import Grouping, find_clusters
from tests.inference.studies import (
    TARGET,
    design_matrix,
    make_inputs,
    row_of,
    run,
    with_columns,
    with_readers,
)


def grouping(n, groups=None):
    return Grouping(item="sentence", group="document", groups=groups, stimuli=np.arange(n))


def clusters_for(sizes):
    documents = np.repeat(np.arange(len(sizes)), sizes)
    return documents, find_clusters(
        grouping(len(documents), pd.Series(documents)), np.ones(len(documents), bool)
    )


def left_over(design, values):
    return values - design @ np.linalg.lstsq(design, values, rcond=1e-9)[0]


@pytest.mark.parametrize(
    ("sizes", "kind", "count", "words"),
    [
        ([8] * 20, "documents", 20, "each of the 20 documents whole"),
        ([8] * 19, "runs", 38, "only 19 documents, document is a control"),
        ([2] * 12, "documents", 12, "each of the 12 documents whole"),
        ([2] * 1000, "documents", 200, "each of the 1,000 documents whole"),
        ([40] * 9, "runs", 36, "only 9 documents, document is a control"),
        ([500] + [5] * 19, "runs", 53, "only 20 documents (worth 1.4 of equal size)"),
        ([30], "runs", 30, "With one document"),
    ],
)
def test_the_rule_for_documents(sizes, kind, count, words):
    documents, clusters = clusters_for(sizes)

    assert (clusters.kind, clusters.count) == (kind, count)
    assert words in clusters.rule
    links = len(set(zip(documents, clusters.labels, strict=True)))
    assert links == (len(sizes) if kind == "documents" else count)  # one nests in the other


def test_sentences_without_documents_form_at_most_200_runs():
    assert find_clusters(grouping(150), np.ones(150, dtype=bool)).labels.tolist() == list(
        range(150)
    )
    labels = find_clusters(grouping(1000), np.ones(1000, dtype=bool)).labels
    assert labels.tolist() == np.repeat(np.arange(200), 5).tolist()


def test_a_target_known_in_few_documents_gets_their_rule():
    inputs = make_inputs(240, documents=24)
    inputs.items.table.loc[30:, TARGET] = np.nan

    summary = run(inputs).provenance

    assert summary.n_documents == 3
    assert "document" in summary.controls[TARGET]
    assert dict(summary.units["yngve"]) == {"kind": "documents", "count": 24}
    assert "document" not in summary.controls["yngve"]


@pytest.mark.parametrize("documents", [0, 3, 24])
def test_every_interval_excludes_zero_exactly_where_its_test_passes(documents):
    inputs = make_inputs(120, documents=documents, effect=-0.4, models=(("B", 4),))
    noise = np.random.default_rng(0).normal(size=(5, 120))
    found = run(with_readers(inputs, inputs.items.table[TARGET].to_numpy() + noise), resamples=100)

    rows, (finding,) = found.tables["correlations"], found.tables["findings"].itertuples()
    for prefix in ("", "partial_"):
        rho, low, high, p = (rows[prefix + k] for k in ("rho", "ci_low", "ci_high", "p_maxstat"))
        assert ((low > 0) | (high < 0)).tolist() == (p < finding.alpha).tolist()
        assert ((low <= rho) & (rho <= high)).all()
        assert 0 < (p < finding.alpha).sum() < len(rows)
    own = row_of(found, finding.predictor)
    assert (finding.ci_low, finding.ci_high) == (own["partial_ci_low"], own["partial_ci_high"])


def test_the_max_statistic_test_equals_a_plain_loop():
    inputs = make_inputs(120, documents=20, effect=0.3)
    columns = inputs.items.table.merge(inputs.agreement)
    document = np.arange(120) // 6

    def statistic(predictor, signs):
        controls = [
            name for name in ("n_words", "word_length", "log_frequency") if name != predictor
        ]
        design = design_matrix(120, numeric=[columns[name] for name in controls])
        x, y = (left_over(design, stats.rankdata(columns[name])) for name in (predictor, TARGET))
        scores = np.bincount(document, x * left_over(design, signs[document] * y))
        return abs(scores.sum()) / np.sqrt(scores @ scores)

    table = (
        run(inputs, resamples=40)
        .tables["correlations"]
        .query("target == @TARGET and kind != 'mean'")
    )

    flips = Resampling(count=40, seed=0).signs(20)
    maxima = np.array([max(statistic(name, s) for name in table["predictor"]) for s in flips])
    expected = [
        (1 + np.sum(maxima >= statistic(name, np.ones(20)) - 1e-9)) / 41
        for name in table["predictor"]
    ]
    np.testing.assert_allclose(table["partial_p_maxstat"], expected)
    assert len(set(expected)) > 2


@pytest.mark.parametrize("slope", [0, -1], ids=["nothing within", "the opposite within"])
def test_a_difference_between_two_documents_is_not_a_finding(slope):
    inputs = make_inputs(200, documents=2)
    x, noise = np.random.default_rng(1).normal(size=(2, 200))
    shift = 5 * (inputs.items.table["document"] == "d1")
    inputs.agreement["B1-B2"] = x + shift
    inputs = with_columns(inputs, **{TARGET: slope * x + noise + shift})

    row = row_of(run(inputs, resamples=100))

    assert row["rho"] > 0.5
    assert row["p_bonferroni"] < 1e-10
    assert row["p_maxstat"] > 0.2
    assert (row["partial_p_maxstat"] < 0.05) == (slope != 0)
