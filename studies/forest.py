"""Make the replication's primary tests, and draw them. The tables go beside this file.

python studies/forest.py replication docs/replication.png
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import horsa

STUDIES = {
    "paper": ("The paper's analysis\nBERT-large, sentences", "B:mean"),
    "length-free": ("Length taken out\nBERT-large, sentences", "B:mean"),
    "words": ("Words in context\nGPT-2", "G:mean"),
}
POOLED = {"Pooled": "#0072B2", "Untrained, pooled": "#009E73", "Surprisal, pooled": "#D55E00"}
TIME = "target == 'total_or_self_paced' and lag == 0"
TABLE_1 = ["B11-B12", "B12-B13", "B10-B21", "log_frequency", "word_senses", "yngve"]


def with_interval(rows: pd.DataFrame, alpha: float) -> pd.DataFrame:
    half = stats.t.isf(alpha / 2, rows["df"]) * rows["se"]
    z = rows["fisher_z"]
    return rows.assign(rho=np.tanh(z), low=np.tanh(z - half), high=np.tanh(z + half))


def estimates(folder: Path, predictor: str) -> pd.DataFrame:
    """Return a row for each corpus, the primary test, and that test of two other predictors."""
    found = horsa.Comparison.load(folder)
    own, untrained = (
        with_interval(rows.query(TIME).set_index("predictor"), 0.05 / len(STUDIES))
        for rows in (found.pooled.query("method == 'common'"), found.baselines)
    )
    rows = own.loc[predictor], untrained.loc[predictor], own.loc["surprisal"]
    each = found.effects.query(f"{TIME} and predictor == @predictor").set_index("corpus")
    both = pd.concat([with_interval(each, 0.05), pd.DataFrame(rows, index=list(POOLED))])
    return both[["n", "rho", "low", "high", "p", "i2"]]


def table_1(folder: Path) -> pd.DataFrame:
    """Return the paper's predictors against each corpus's measures, without controls."""
    parts = {
        corpus.name: horsa.load(corpus).correlations.query("predictor in @TABLE_1")
        for corpus in sorted((folder / "corpora").iterdir())
    }
    rows = pd.concat(parts, names=["corpus", None]).reset_index("corpus")
    rows = rows[rows["target"].str.contains("fixation|pass|paced|maze")]
    return rows.pivot_table("rho", ["corpus", "target"], "predictor")[TABLE_1]


def draw(ax: Axes, rows: pd.DataFrame) -> None:
    ax.axvline(0, color="0.6", linewidth=0.7)
    for place, (name, row) in enumerate(rows.iterrows()):
        colour, marker = POOLED.get(str(name), "black"), "D" if name in POOLED else "s"
        ax.hlines(place, row["low"], row["high"], color=colour)
        ax.plot(row["rho"], place, marker, color=colour, markersize=5)
    ax.set_yticks(range(len(rows)), rows.index)
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlim=(-0.45, 0.45))


def main(replication: str, picture: str) -> None:
    primary = {name: estimates(Path(replication, name), own[1]) for name, own in STUDIES.items()}
    figure = Figure(figsize=(9, 4), layout="constrained")
    for ax, name in zip(figure.subplots(1, 3, sharey=True), STUDIES, strict=True):
        draw(ax, primary[name])
        ax.set_title(STUDIES[name][0], fontsize="medium")
    figure.supxlabel(
        "Partial ρ of mean agreement with reading time (the hypothesis predicts ρ < 0)",
        fontsize="medium",
    )
    figure.savefig(picture, dpi=130)
    gains = horsa.Comparison.load(Path(replication, "predictors")).gains
    tables = {
        "primary": pd.concat(primary, names=["study", "corpus"]),
        "table1": table_1(Path(replication, "paper")),
        "gains": gains.drop(columns=["baseline", "model"]).set_index(["target", "family"]),
    }
    for name, table in tables.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), float_format="%.4g")


if __name__ == "__main__":
    main(*sys.argv[1:])
