"""Make the three studies' primary tests, and draw them beside the exploratory corpora.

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
CONFIRMATORY = ("ZuCo", "GECO", "MECO_L2")
EXPLORATORY = ("UCL", "Provo", "MECO_L1", "NaturalStories")
POOLED = {"Pooled": "#0072B2", "Untrained, pooled": "#009E73", "Surprisal, pooled": "#D55E00"}
TIMES = ("total_fixation", "self_paced")


def with_interval(rows: pd.DataFrame, alpha: float) -> pd.DataFrame:
    half = stats.t.isf(alpha / 2, rows["df"]) * rows["se"]
    z = rows["fisher_z"]
    return rows.assign(rho=np.tanh(z), low=np.tanh(z - half), high=np.tanh(z + half))


def primary_test(pooled: pd.DataFrame) -> pd.DataFrame:
    pooled = pooled.query("target == 'total_fixation' and lag == 0")
    return with_interval(pooled.set_index("predictor"), 0.05 / len(STUDIES))


def estimates(folder: Path, predictor: str) -> pd.DataFrame:
    """Return a row for each corpus, the primary test, and that test of two other predictors."""
    found = horsa.compare({name: folder / "corpora" / name for name in CONFIRMATORY})
    own = primary_test(found.pooled.query("method == 'common'"))
    untrained = primary_test(found.baselines.query("baseline == 'untrained'"))
    rows = own.loc[predictor], untrained.loc[predictor], own.loc["surprisal"]
    pooled = pd.DataFrame(rows, index=list(POOLED))
    each = pd.read_csv(folder / "effects.csv")
    each = each[(each["predictor"] == predictor) & each["target"].isin(TIMES) & (each["lag"] == 0)]
    each = with_interval(each.set_index(each["corpus"].str.replace("-", "_")), 0.05)
    return pd.concat([each.loc[list(CONFIRMATORY)], pooled, each.loc[list(EXPLORATORY)]])


def draw(ax: Axes, rows: pd.DataFrame) -> None:
    ax.axvline(0, color="0.6", linewidth=0.7)
    for place, (name, row) in enumerate(rows.iterrows()):
        colour = POOLED.get(str(name), "0.5" if name in EXPLORATORY else "black")
        marker = "D" if name in POOLED else "s"
        ax.hlines(place, row["low"], row["high"], color=colour)
        ax.plot(row["rho"], place, marker, color=colour, markersize=5)
    ax.axhline(len(rows) - len(EXPLORATORY) - 0.5, color="0.8", linewidth=0.7)
    ax.set_yticks(range(len(rows)), rows.index.str.replace("_", " ").str.replace("lS", "l S"))
    ax.set_ylim(len(rows) - 0.5, -0.5)


def main(replication: str, picture: str) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots(1, len(STUDIES), sharex=True, sharey=True)
    for ax, (study, (title, predictor)) in zip(axes, STUDIES.items(), strict=True):
        rows = estimates(Path(replication, study), predictor)
        print(f"{study}\n{rows[['n', 'rho', 'low', 'high', 'p']].round(3)}\n")
        draw(ax, rows)
        ax.set_title(title, fontsize="medium")
    figure.supxlabel(
        "Partial ρ of mean agreement with reading time (the hypothesis predicts ρ < 0)",
        fontsize="medium",
    )
    figure.savefig(picture, dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])
