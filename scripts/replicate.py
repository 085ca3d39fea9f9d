"""Run the paper's analysis with BERT-large on five open corpora, and tabulate it beside the paper.

DATA holds the folders zuco1-sr, ucl, meco, natural-stories and geco-trt; docs/replication.md says
what belongs in each. An interrupted run goes on from the cache.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

import horsa
from horsa.cli.main import main as horsa_command

SETTINGS = [
    *("--model", "B=google-bert/bert-large-uncased"),
    *("--surprisal", "openai-community/gpt2"),
    *("--baseline", "untrained"),
]

#: Each corpus's place in DATA, and its own flags.
CORPORA = {
    "ZuCo": ("zuco1-sr", []),
    "UCL": ("ucl", []),
    "MECO": ("meco/tr.csv.gz", []),
    "Natural Stories": (
        "natural-stories",
        ["--trees", "{data}/natural-stories/all-parses.txt.penn"],
    ),
    "GECO": ("geco-trt", ["--first-sentences", "2368"]),
}

#: Abdou et al. (2019), Table 1: total fixation and first pass on the Dundee corpus.
PAPER = {
    "B11-B12": (-0.88, -0.87),
    "B12-B13": (-0.87, -0.85),
    "B10-B21": (-0.87, -0.86),
    "log_frequency": (-0.20, -0.19),
    "word_senses": (-0.007, -0.004),
    "yngve": (0.66, 0.66),
}

#: Its ANOVA of the pairs' ρ with Yngve scores: each layer group's mean.
PAPER_GROUPS = {"low": 0.65, "middle": 0.84, "high": 0.80, "out": 0.80}

Results = Mapping[str, horsa.Result]


def signed(value: float) -> str:
    return f"{value:+.{3 if abs(value) < 0.01 else 2}f}".replace("-", "−")


def main_measure(result: horsa.Result) -> str:
    """Total fixation, or the self-paced times of Natural Stories."""
    return result.manifest["measures"][0]


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


def beside_the_paper(
    results: Results, title: str, column: int, measure: Callable[..., str]
) -> None:
    chosen = {n: r for n, r in results.items() if measure(r) in r.manifest["measures"]}

    def cell(result: horsa.Result, predictor: str) -> str:
        rho = result.correlations.set_index(["predictor", "target"])["rho"]
        return " / ".join(signed(rho[predictor, measure(result) + end]) for end in ("", "_sum"))

    rows = (
        [predictor, signed(values[column]), *(cell(r, predictor) for r in chosen.values())]
        for predictor, values in PAPER.items()
    )
    print_table(f"{title}: ρ per word / summed", ["predictor", "paper", *chosen], rows)


def strongest(table: pd.DataFrame, target: str, prefix: str = "") -> str:
    rows = table[table["target"] == target]
    row = rows.loc[rows[f"{prefix}rho"].abs().idxmax()]
    rho, p = signed(row[f"{prefix}rho"]), row[f"{prefix}p_maxstat"]
    return f"{rho} ({row['predictor']}, p {p:.3f})"


def checks(result: horsa.Result) -> dict[str, str]:
    pairs = result.correlations.query("kind == 'within'")
    lengths = pairs[pairs["target"] == "n_words"].set_index("predictor")["rho"]
    centered = result.rivals.query("kind == 'centered' and target == 'n_words'")["rho"]
    cells = {
        "sentences": f"{len(result.sentences):,}",
        "B11-B12 against length": signed(lengths["B11-B12"]),
        "median pair against length": signed(lengths.median()),
        "the same, centred": signed(centered.median()),
    }
    for form, end in (("per word", ""), ("summed", "_sum")):
        target = main_measure(result) + end
        untrained = result.baselines.set_index("target").loc[target]
        gain = result.gains.set_index("target").loc[target]
        cells |= {
            f"{form}: strongest pair": strongest(pairs, target),
            f"{form}: untrained": signed(untrained["rho"]),
            f"{form}: under control": strongest(pairs, target, "partial_"),
            f"{form}: gain in R²": "{:+.3f} ({:+.3f} to {:+.3f})".format(
                *gain[["gain", "ci_low", "ci_high"]]
            ).replace("-", "−"),
        }
    return cells


def layer_groups(results: Results) -> None:
    groups = [
        r.anova_groups.query("target == 'yngve'").set_index("group") for r in results.values()
    ]
    rows = (
        [group, signed(mean)]
        + [" / ".join(map(signed, own.loc[group, ["mean", "partial_mean"]])) for own in groups]
        for group, mean in PAPER_GROUPS.items()
    )
    print_table(
        "Layer groups: mean ρ with Yngve, raw / controlled", ["group", "paper", *results], rows
    )


def print_tables(results: Results) -> None:
    beside_the_paper(results, "Total fixation", 0, main_measure)
    beside_the_paper(results, "First pass", 1, lambda result: "first_pass")
    layer_groups(results)
    table = pd.DataFrame({name: checks(result) for name, result in results.items()})
    rows = ([label, *cells] for label, cells in table.iterrows())
    print_table("Length, controls and the baseline", ["", *results], rows)
    print("\n### Verdicts\n")
    for name, result in results.items():
        print(f"- **{name}.** {result.verdict.splitlines()[0]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("replication"))
    arguments = parser.parse_args()
    if lacking := [place for place, _ in CORPORA.values() if not (arguments.data / place).exists()]:
        parser.error(f"{arguments.data} lacks {', '.join(lacking)}.")
    results = {}
    for name, (place, flags) in CORPORA.items():
        out = arguments.out / place.split("/")[0]
        own = [flag.format(data=arguments.data) for flag in flags]
        print(f"\n## {name}", flush=True)
        corpus = str(arguments.data / place)
        if status := horsa_command(["run", corpus, *SETTINGS, *own, "--out", str(out)]):
            return status
        results[name] = horsa.load(out)
    print_tables(results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
