import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from horsa.corpus.sample import take_sample
from horsa.errors import HorsaWarning, InputError
from horsa.inference import ranked as blocks
from horsa.inference.analysis import analyze
from horsa.inference.options import AnalysisOptions
from horsa.inference.tables import COLUMNS
from horsa.inference.targets import check_analysis
from tests.inference.studies import (
    TARGET,
    described,
    make_inputs,
    per_sentence,
    row_of,
    run,
    with_baseline,
    with_columns,
    with_items,
)


def complete(n=120, **options):
    """Inputs with every optional table."""
    inputs, rng = make_inputs(n, **options), np.random.default_rng(n)

    def noise(names):
        return per_sentence(inputs.items.table, names, rng.normal(size=(n, len(names))))

    return replace(
        with_baseline(inputs, noise(inputs.pairs["pair"])),
        readings=pd.concat(noise([TARGET]).assign(reader=reader) for reader in "abc"),
        rivals={
            "row_mean": noise(inputs.layers["name"]),
            "row_sd": noise(inputs.layers["name"]),
            "centered": noise(inputs.pairs["pair"]),
        },
    )


def assert_same(first, second, **tolerance):
    for name in COLUMNS:
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name], **tolerance)


def test_the_numbers_depend_on_the_seed_and_not_on_the_threads():
    inputs, options = complete(documents=12), AnalysisOptions(resamples=60, seed=5)

    one, three = (analyze(inputs, options, threads=threads) for threads in (1, 3))

    assert_same(one, three, check_exact=True)
    other = row_of(run(inputs, resamples=60, seed=6))
    assert other["partial_rho"] == row_of(one)["partial_rho"]
    assert other["ci_low"] != row_of(one)["ci_low"]


def test_cutting_the_predictors_to_bound_memory_changes_nothing(monkeypatch):
    inputs = complete()
    whole = run(inputs, resamples=20)

    monkeypatch.setattr(blocks, "VALUES_AT_ONCE", 240)

    assert_same(whole, run(inputs, resamples=20), rtol=1e-8)


def test_tables_are_joined_by_id():
    inputs = complete()
    shuffled = {
        name: getattr(inputs, name).sample(frac=1, random_state=0)
        for name in ("agreement", "baseline_agreement", "readings")
    }
    shuffled["rivals"] = {kind: table[::-1] for kind, table in inputs.rivals.items()}

    assert_same(run(inputs), run(replace(inputs, **shuffled)))
    with pytest.raises(InputError, match="lack the sentences 's0'"):
        run(replace(inputs, agreement=inputs.agreement[1:]))


def test_rivals_are_families_of_their_own():
    inputs = complete()

    found = run(inputs)

    rivals = found.tables["rivals"].set_index(["kind", "predictor", "target"])
    sources = [
        ("row_mean", "B2", inputs.rivals["row_mean"]),
        ("row_sd", "B2", inputs.rivals["row_sd"]),
        ("centered", "B1-B3", inputs.rivals["centered"]),
    ]
    for kind, name, table in sources:
        row = rivals.loc[kind, name, TARGET]
        expected = stats.spearmanr(table[name], inputs.items.table[TARGET])
        assert (row["rho"], row["p_bonferroni"]) == pytest.approx(
            (expected.statistic, min(3 * expected.pvalue, 1))
        )
    pd.testing.assert_series_equal(row_of(found), row_of(run(make_inputs())))


@pytest.mark.parametrize(("n", "resamples"), [(120, 0), (9, 50)])
def test_without_resamples_or_sentences_enough_nothing_is_resampled(n, resamples):
    tables = run(complete(n), resamples=resamples).tables

    for name in ("correlations", "rivals", "baselines"):
        assert tables[name].filter(regex="maxstat|ci_").isna().all(axis=None)
        assert tables[name]["rho"].notna().all()
    assert tables["gains"].empty


SHAPES = {
    "three sentences": lambda: complete(3),
    "ten sentences in two documents": lambda: complete(10, documents=2),
    "each sentence a document": lambda: complete(12, documents=12),
    "no pair": lambda: complete(30, models=(("B", 1),)),
    "no measure": lambda: with_items(complete(30), measures=()),
    "nothing": lambda: with_items(complete(30, models=(("B", 1),)), measures=(), features=()),
    "an empty target": lambda: with_columns(complete(30, documents=2), **{TARGET: None}),
    "a constant target": lambda: with_columns(complete(30), **{TARGET: 1.0}),
    "a target that is nearly constant": lambda: with_columns(
        complete(30), **{TARGET: np.arange(30) == 0}
    ),
    "one length": lambda: with_columns(complete(30), n_words=5),
    "some documents unknown": lambda: with_columns(complete(30), document=["a", None] * 15),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_fixed_columns_and_a_json_summary(shape):
    steps = []

    found = analyze(
        SHAPES[shape](),
        AnalysisOptions(resamples=20),
        progress=lambda stage, done, total: steps.append((done, total)),
    )

    for name, columns in COLUMNS.items():
        assert found.tables[name].dtypes.astype(str).to_dict() == columns
    summary = found.provenance.model_dump()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert steps == [(done, len(steps) - 1) for done in range(len(steps))]
    table = found.tables["correlations"]
    for prefix in ("", "partial_"):
        rho = table[prefix + "rho"]
        assert not ((table[prefix + "ci_low"] > rho) | (table[prefix + "ci_high"] < rho)).any()


def test_targets_replace_the_measures_and_controls_follow_their_keywords():
    inputs = with_columns(
        make_inputs(), eeg=np.arange(120.0), trial=np.arange(120) % 7, surprisal=np.arange(120) % 9
    )

    found = run(inputs, targets=("eeg", "yngve"), controls=("yngve", "default"))

    assert found.provenance.targets == ["eeg", "yngve"]
    targets = found.tables["correlations"]["target"].unique()
    assert list(targets) == ["eeg", "yngve", "log_frequency", "n_words"]
    defaults = ["n_words", "word_length", "log_frequency", "trial", "surprisal"]
    assert found.provenance.controls["eeg"] == ["yngve", *defaults]
    assert found.provenance.controls["yngve"] == defaults


def test_a_control_that_does_not_vary_is_dropped_with_a_notice():
    with pytest.warns(HorsaWarning, match="trial does not vary"):
        found = run(with_columns(make_inputs(), trial=np.nan))

    assert row_of(found)["partial_n"] == 120


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "gaze"}, "--target names 'gaze'.*'n_words', 'code'.*--covariates"),
        ({"targets": "text"}, "--target names 'text'"),
        ({"controls": ("default", "age")}, "--control names 'age'"),
        ({"controls": ("none", "n_words")}, "cannot be combined"),
        ({"categorical": "code"}, "--control default,code"),
    ],
)
def test_unknown_names_are_refused_from_the_columns_alone(options, message):
    sentences = pd.DataFrame(columns=["sentence_id", "text", "n_words", "code"], dtype="str")
    with pytest.raises(InputError, match=message):
        check_analysis(take_sample(described(sentences, (), ())), AnalysisOptions(**options))


def test_text_is_no_target_and_a_name_for_each_sentence_is_no_control():
    inputs = with_columns(make_inputs(), label=[f"x{row}" for row in range(120)])

    with pytest.raises(InputError, match="target 'label' holds text"):
        run(inputs, targets="label")
    with pytest.raises(InputError, match="'label' has 120 categories for 120 items"):
        run(inputs, controls="label")
