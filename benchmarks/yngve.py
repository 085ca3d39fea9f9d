"""How well Yngve scores from spaCy's parse follow those from Natural Stories' gold trees.

    python benchmarks/yngve.py [FOLDER]

FOLDER holds the corpus with its all-parses.txt.penn. The projection's rules were developed on
stories 1 to 5, so stories 6 to 10 are the test. The peer is sentence length alone.
"""

import argparse
import os
import warnings
from dataclasses import replace
from pathlib import Path

from scipy.stats import spearmanr

from horsa.corpus.loading import read_corpus
from horsa.errors import HorsaWarning
from horsa.features.feature import SUMMARIES, compute_feature
from horsa.features.options import FeatureOptions
from horsa.features.yngve.scores import Yngve
from horsa.runtime.work import Work


def main() -> None:
    test_data = Path(os.environ.get("HORSA_TEST_DATA", Path(__file__).parents[2] / "shared"))
    parser = argparse.ArgumentParser(description="Compare projected and gold Yngve scores.")
    parser.add_argument(
        "folder", nargs="?", type=Path, default=test_data / "data" / "natural-stories"
    )
    folder = parser.parse_args().folder
    if not (trees := folder / "all-parses.txt.penn").is_file():
        parser.error(f"{trees} is missing. Name the folder of the Natural Stories corpus.")
    warnings.simplefilter("ignore", HorsaWarning)

    corpus = read_corpus(folder)
    items = corpus.items()
    story = corpus.sentences["document"].astype(int).to_numpy()
    length = corpus.sentences["n_words"].to_numpy()
    print("Spearman's ρ with the gold score, and the mean of projected − gold")
    print("stories  sentences  score  punctuation  projection  length alone   bias")
    for stories, rows in (("1-5", story <= 5), ("6-10", story > 5), ("1-10", story > 0)):
        for punctuation in (False, True):
            for score in SUMMARIES:
                options = FeatureOptions(yngve=score, yngve_punctuation=punctuation)
                gold, found = (
                    compute_feature(Yngve(own, Work()), items).values[rows]
                    for own in (replace(options, trees=str(trees)), options)
                )
                print(
                    f"{stories:7}  {rows.sum():9}  {score:5}  {'yes' if punctuation else 'no':11}  "
                    f"{spearmanr(gold, found).statistic:10.3f}  "
                    f"{spearmanr(gold, length[rows]).statistic:12.3f}  "
                    f"{(found - gold).mean():+5.2f}"
                )


if __name__ == "__main__":
    main()
