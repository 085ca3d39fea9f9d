"""Small seeded studies, and an oracle for partial correlations that shares no code with horsa."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.stats import rankdata

from horsa.corpus.sample import take_sample
from horsa.data.variables import ItemTable
from horsa.inference.analysis import analyze
from horsa.inference.inputs import AGREEMENT, Inputs, fold_table
from horsa.inference.options import AnalysisOptions

TARGET = "total_fixation"


def make_inputs(n=120, *, models=(("B", 3),), documents=0, effect=0.0, seed=0):
    """Agreement and reading both depend on length; `effect` links the first pair to reading."""
    rng = np.random.default_rng([n, seed])
    layers = pd.DataFrame(
        [
            (f"{label}{layer}", label, layer, depth)
            for label, depth in models
            for layer in range(1, depth + 1)
        ],
        columns=["name", "model", "layer", "depth"],
    )
    sides = combinations(layers[["name", "model", "layer"]].itertuples(index=False), 2)
    pairs = pd.DataFrame(
        [(f"{a.name}-{b.name}", *a, *b) for a, b in sides],
        columns=["pair", "name_a", "model_a", "layer_a", "name_b", "model_b", "layer_b"],
    )
    n_words = rng.integers(3, 40, n)
    noise = rng.normal(size=(n, len(pairs)))
    sentences = pd.DataFrame(
        {
            "sentence_id": [f"s{row}" for row in range(n)],
            "text": [f"Sentence {row}." for row in range(n)],
            "n_words": n_words,
            "word_length": rng.normal(size=n),
            "log_frequency": rng.normal(size=n),
            "yngve": np.log(n_words) + rng.normal(size=n),
            TARGET: -2 * np.log(n_words) + effect * noise[:, :1].sum(axis=1) + rng.normal(size=n),
        }
    )
    if documents:
        sentences["document"] = [f"d{row * documents // n}" for row in range(n)]
    return Inputs(
        items=described(sentences, [TARGET], ["log_frequency", "yngve"]),
        take_sample=take_sample,
        layers=layers,
        pairs=pairs,
        agreement=per_sentence(sentences, pairs["pair"], noise + 2 * np.log(n_words)[:, None]),
    )


def guarded(inputs):
    """Add what a link needs in order to hold: surprisal, and folds that all agree."""
    n = len(inputs.items.table)
    inputs = with_columns(inputs, surprisal=np.random.default_rng(n).normal(size=n))
    return replace(inputs, reference_folds=still_folds(inputs.pairs, n))


def still_folds(pairs, n):
    return fold_table({(AGREEMENT, 0, pair): np.zeros((n, 10), "f2") for pair in pairs["pair"]})


def with_readers(inputs, values):
    """`values` is readers × sentences."""
    ids = inputs.items.table["sentence_id"]
    readings = pd.concat(
        pd.DataFrame({"reader": f"r{reader}", "sentence_id": ids, TARGET: row})
        for reader, row in enumerate(values)
    )
    inputs = with_columns(inputs, **{TARGET: pd.DataFrame(values).mean().to_numpy()})
    return replace(inputs, readings=readings.sample(frac=1, random_state=0))


def per_sentence(sentences, names, values):
    table = pd.DataFrame(values, columns=list(names))
    return pd.concat([sentences[["sentence_id"]], table], axis=1)


def with_columns(inputs, **columns):
    return with_items(inputs, inputs.items.table.assign(**columns))


def described(table, measures, features):
    return ItemTable.describe(
        "sentence", table, measures=measures, features={f: {} for f in features}
    )


def with_items(inputs, table=None, *, measures=None, features=None):
    items = described(
        inputs.items.table if table is None else table,
        inputs.items.having("measure") if measures is None else measures,
        inputs.items.having("feature") if features is None else features,
    )
    return replace(inputs, items=items)


def with_baseline(inputs, *tables, kind="untrained"):
    seeds = [table.assign(baseline=kind, seed=seed) for seed, table in enumerate(tables)]
    return replace(inputs, baseline_agreement=pd.concat(seeds, ignore_index=True))


def run(inputs, **options):
    return analyze(inputs, AnalysisOptions(**{"resamples": 0, **options}), threads=1)


def row_of(analysis, predictor="B1-B2", target=TARGET):
    return analysis.tables["correlations"].set_index(["predictor", "target"]).loc[predictor, target]


def natural_spline(x, knots):
    """The truncated power basis of The Elements of Statistical Learning, equations 5.4 and 5.5."""

    def d(knot):
        return (np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (
            knots[-1] - knot
        )

    return np.column_stack([x, *(d(knot) - d(knots[-2]) for knot in knots[:-2])])


def design_matrix(n, numeric=(), categorical=(), df=5):
    columns = [np.ones((n, 1))]
    for values in numeric:
        ranks = rankdata(values) / n
        columns.append(natural_spline(ranks, np.linspace(ranks.min(), ranks.max(), df + 1)))
    columns += [pd.get_dummies(values, drop_first=True).to_numpy(float) for values in categorical]
    return np.hstack(columns)


def partial_by_statsmodels(x, y, **controls):
    """Return partial rho and p, from the t statistic of x in a regression of y's ranks."""
    design = np.column_stack([rankdata(x), design_matrix(len(x), **controls)])
    fit = sm.OLS(rankdata(y), design).fit()
    t = fit.tvalues[0]
    return t / np.sqrt(t**2 + fit.df_resid), fit.pvalues[0]
