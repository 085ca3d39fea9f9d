from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from horsa.inference.checks import layer_group
from tests.inference.studies import TARGET, make_inputs, run


def papers_group(a, b):
    for name, layers in {"low": range(1, 9), "middle": range(9, 17), "high": range(17, 25)}.items():
        if a in layers and b in layers:
            return name
    return "out" if abs(a - b) > 7 else None


def test_the_groups_of_24_layers_are_the_papers():
    pairs = list(combinations(range(1, 25), 2))
    found = [layer_group(a, b, 24) for a, b in pairs]

    assert found == [papers_group(a, b) for a, b in pairs]
    assert Counter(found) == {"low": 28, "middle": 28, "high": 28, "out": 136, None: 56}


def test_other_depths_use_thirds_and_the_embedding_layer_is_low():
    pairs = [(0, 1), (3, 4), (4, 5), (5, 8), (9, 12), (4, 8)]
    assert [layer_group(a, b, 12) for a, b in pairs] == [
        "low",
        "low",
        None,
        "middle",
        "high",
        "out",
    ]


@pytest.mark.parametrize(
    ("ungrouped", "n_pairs", "dfs"), [("omit", 220, [3, 1, 2, 213]), ("out", 276, [3, 1, 3, 268])]
)
def test_type_two_sums_of_squares_equal_statsmodels(ungrouped, n_pairs, dfs):
    inputs = make_inputs(40, models=(("B", 24),))
    tables = run(inputs, anova_ungrouped=ungrouped).tables
    data = tables["correlations"].query("target == 'yngve'")
    data = data.merge(inputs.pairs, left_on="predictor", right_on="pair")
    data["group"] = list(map(papers_group, data["layer_a"], data["layer_b"]))
    data["adjacent"] = data["layer_b"] - data["layer_a"] == 1
    data = data.dropna(subset="group") if ungrouped == "omit" else data.fillna({"group": "out"})
    # One factor for the filled cells keeps statsmodels from counting the empty one.
    data["cell"] = data["group"] + data["adjacent"].astype(str)
    group, adjacent, additive, full = (
        ols(f"rho ~ {terms}", data).fit()
        for terms in ("group", "adjacent", "group + adjacent", "cell")
    )
    nested = [(adjacent, additive), (group, additive), (additive, full)]
    expected = [anova_lm(*models, scale=full.scale).iloc[1] for models in nested]

    found = tables["anova"].query("target == 'yngve'")

    assert list(found["term"]) == ["group", "adjacency", "group:adjacency", "residual"]
    assert list(found["df"]) == dfs
    assert set(zip(found["n_pairs"], found["n_omitted"], strict=True)) == {(n_pairs, 276 - n_pairs)}
    np.testing.assert_allclose(found["sum_sq"], [*(row["ss_diff"] for row in expected), full.ssr])
    np.testing.assert_allclose(found["F"][:3], [row["F"] for row in expected])
    if ungrouped == "out":
        whole = anova_lm(ols("rho ~ group * adjacent", data).fit(), typ=2)
        np.testing.assert_allclose(found[["sum_sq", "df", "F", "p"]], whole)
    groups = tables["anova_groups"].query("target == 'yngve'").set_index("group")
    described = data.groupby("group")[["rho", "partial_rho"]].agg(["mean", "std"])
    np.testing.assert_allclose(
        groups[["mean", "sd", "partial_mean", "partial_sd"]], described.loc[groups.index]
    )


def test_each_model_has_its_own_anova_where_its_depth_allows_one():
    tables = run(make_inputs(40, models=(("E", 3), ("M", 6), ("B", 12)))).tables

    assert set(tables["anova"]["model"]) == {"M", "B"}
    assert set(tables["anova"]["target"]) == {TARGET, "log_frequency", "yngve", "n_words"}
    assert set(tables["anova_groups"].query("model == 'E'")["group"]) == {"out"}
    # With six layers, a pair is adjacent exactly if it lies within a third.
    adjacency = tables["anova"].query("model == 'M' and term == 'adjacency'")
    assert (adjacency["df"] == 0).all()
    assert adjacency[["sum_sq", "F", "p"]].isna().all(axis=None)
