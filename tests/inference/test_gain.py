from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from horsa.inference.resampling import Resampling
from tests.inference.studies import (
    TARGET,
    design_matrix,
    make_inputs,
    row_of,
    run,
    with_baseline,
    with_columns,
    with_items,
)


def test_the_gain_equals_choosing_and_fitting_inside_each_fold():
    inputs = make_inputs(240, documents=24, effect=0.2)
    y = rankdata(inputs.items.table[TARGET])
    controls = design_matrix(240, numeric=[inputs.items.table["n_words"]])
    designs = [
        np.column_stack([controls, rankdata(inputs.agreement[p])]) for p in inputs.pairs["pair"]
    ]

    def errors(design, train):
        return (y - design @ np.linalg.lstsq(design[train], y[train])[0]) ** 2

    without, with_pair, chosen = [], [], []
    for folds in Resampling(count=1, seed=0).folds(24):
        for fold in range(10):
            train = np.repeat(folds, 10) != fold
            best = np.argmin([errors(design, train)[train].sum() for design in designs])
            without += list(errors(controls, train)[~train])
            with_pair += list(errors(designs[best], train)[~train])
            chosen.append(inputs.pairs["pair"][best])

    (row,) = run(inputs, controls="n_words", resamples=2).tables["gains"].itertuples()

    assert row.r2_controls == pytest.approx(1 - np.mean(without) / y.var())
    assert row.r2_with_pair == pytest.approx(1 - np.mean(with_pair) / y.var())
    assert row.pair_share == chosen.count(row.pair) / 100 == max(map(chosen.count, chosen)) / 100


@pytest.mark.parametrize("effect", [0, 0.6])
def test_the_intervals_follow_from_those_of_the_partial_correlations(effect):
    inputs = make_inputs(300, effect=effect)

    found = run(inputs, resamples=100)

    (row,) = found.tables["gains"].itertuples()
    pairs = found.tables["correlations"].query("target == @TARGET and kind == 'within'")
    low, high = pairs["partial_ci_low"], pairs["partial_ci_high"]
    squares = np.maximum(np.maximum(low, -high), 0).max() ** 2, np.maximum(-low, high).max() ** 2
    assert (row.ci_low, row.ci_high) == pytest.approx(np.multiply(squares, 1 - row.r2_controls))
    assert (row.ci_low > 0) == (row.delta_ll_ci_low > 0) == (effect > 0)
    assert row.delta_ll_ci_low <= np.log1p(effect**2) / 2 < row.delta_ll_ci_high


def test_surprisal_and_a_pair_enter_alike():
    inputs = make_inputs(300, models=(("B", 2),), effect=1)
    skewed = np.exp(inputs.agreement["B1-B2"] / 2)
    inputs.agreement["B1-B2"] = skewed
    both = with_items(with_columns(inputs, surprisal=skewed), features=["surprisal"])

    gains = run(both, controls="n_words", resamples=50).tables["gains"].set_index("model")

    numbers = gains.select_dtypes("number")
    assert numbers.loc["B"].tolist() == pytest.approx(numbers.loc["surprisal"].tolist())


def test_each_model_and_each_two_models_have_a_gain():
    gains = run(make_inputs(300, models=(("E", 2), ("B", 3)), effect=1), resamples=50).tables[
        "gains"
    ]

    assert list(gains["model"]) == ["E", "E-B", "B"]
    assert list(gains["ci_low"] > 0) == [True, False, False]
    assert (gains["pair"][0], gains["pair_share"][0]) == ("E1-E2", 1)


def test_controls_that_a_held_out_document_alone_defines_do_not_explode():
    inputs = with_columns(make_inputs(240, documents=24, effect=1), trial=np.arange(240))

    found = run(inputs, controls=("default", "document"), resamples=2)

    (row,) = found.tables["gains"].itertuples()
    assert 0.1 < row.r2_controls < row.r2_with_pair


def unrelated(inputs, seed):
    return make_inputs(len(inputs.items.table), seed=seed).agreement


def test_each_baseline_and_seed_gets_its_own_best_pair():
    inputs = make_inputs(300, effect=1)
    renamed = inputs.agreement.rename(columns={"B1-B2": "B2-B3", "B2-B3": "B1-B2"})

    found = run(with_baseline(inputs, renamed, unrelated(inputs, 1)), resamples=50)

    same, noise = found.tables["baselines"].itertuples()
    own = row_of(found)
    assert (same.seed, same.partial_pair) == (0, "B2-B3")
    assert (same.partial_rho, same.gain, same.advantage) == pytest.approx(
        (own["partial_rho"], found.tables["gains"]["gain"][0], 0)
    )
    assert same.partial_ci_low == pytest.approx(own["partial_ci_low"], abs=0.02)
    assert same.partial_p_maxstat < 0.05 < noise.partial_p_maxstat
    assert (same.model_beats_baseline, noise.model_beats_baseline) == (False, True)


def test_a_model_without_a_gain_of_its_own_beats_nothing():
    inputs = make_inputs(300)
    others = [unrelated(inputs, seed) for seed in range(1, 7)]

    found = run(with_baseline(inputs, *others), resamples=30)

    assert found.tables["gains"]["ci_low"][0] == 0
    assert (found.tables["baselines"]["advantage"] > 0).any()
    assert not found.tables["baselines"]["model_beats_baseline"].any()


def test_a_baseline_is_left_out_for_the_models_that_lack_it():
    inputs = make_inputs(models=(("E", 2), ("B", 2)))
    untrained = with_baseline(inputs, inputs.agreement[["sentence_id", "B1-B2"]])
    shuffled = with_baseline(inputs, inputs.agreement, kind="shuffled")
    both = pd.concat([untrained.baseline_agreement, shuffled.baseline_agreement])

    table = run(replace(inputs, baseline_agreement=both)).tables["baselines"]

    assert table.groupby("baseline")["model"].agg(list).to_dict() == {
        "untrained": ["B"],
        "shuffled": ["E", "E-B", "B"],
    }
