"""How long `read_corpus` takes beside `pandas.read_csv` on the same file, and in how much memory.

Run as `python benchmarks/loading.py [ROWS]`. Each reader gets a fresh process and one thread.
The tables are random, and only their shape is realistic.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measured

from horsa.corpus.loading import read_corpus
from horsa.encoders.stored.table_files import read_table_file
from horsa.io.streams import File
from horsa.io.table import NO_HINTS

READERS = 50
REPEATS = 3


def plain_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    n_words = rows // READERS
    is_last = rng.random(n_words) < 1 / 18
    sentence = np.cumsum(is_last) - is_last
    words = pd.Series(rng.zipf(1.3, n_words) % 30_000).map("word{}".format)
    words += np.where(is_last, ".", np.where(rng.random(n_words) < 0.05, ",", ""))
    text = pd.DataFrame({"document": sentence // 8, "sentence_id": sentence, "word": words})
    text["position"] = text.groupby("document").cumcount() + 1
    table = pd.concat([text] * READERS, keys=[f"p{r}" for r in range(READERS)], names=["reader"])
    first = rng.integers(80, 400, len(table)) * (rng.random(len(table)) > 0.3)
    total = first + rng.integers(0, 500, len(table)) * (first > 0)
    return table.assign(total_fixation=total, first_pass=first).reset_index(level="reader")


def without_positions(rows: int) -> pd.DataFrame:
    return plain_table(rows).drop(columns=["document", "position"])


def shuffled(rows: int) -> pd.DataFrame:
    return plain_table(rows).sample(frac=1, random_state=0)


def lab_table(rows: int) -> pd.DataFrame:
    """Self-paced reading under a lab's own names, from which the roles have to be told."""
    table = plain_table(rows)
    return pd.DataFrame(
        {
            "subject": table["reader"],
            "item": table["sentence_id"],
            "condition": np.where(table["sentence_id"] % 2, "a", "b"),
            "word_nr": table.groupby(["reader", "sentence_id"]).cumcount() + 1,
            "word": table["word"].str.capitalize(),
            "rt": table["total_fixation"] + 150,
        }
    )


def report(rows: int) -> pd.DataFrame:
    """A Data Viewer report without item ids, so that texts are matched and split as well."""
    table = plain_table(rows)
    return pd.DataFrame(
        {
            "RECORDING_SESSION_LABEL": table["reader"],
            "TRIAL_INDEX": table["document"] + 1,
            "IA_ID": table["position"],
            "IA_LABEL": table["word"].str.capitalize(),
            "IA_DWELL_TIME": table["total_fixation"],
            "IA_FIRST_RUN_DWELL_TIME": table["first_pass"].astype("str").replace("0", "."),
            "IA_SKIP": (table["first_pass"] == 0).astype(int),
        }
    )


def wide_files(folder: Path) -> None:
    """900 files of 150 rows and 130 columns, as PoTeC is published."""
    rng, place = np.random.default_rng(0), np.arange(150)
    for text in range(12):
        norms = pd.DataFrame(rng.random((150, 120)) * 1000).add_prefix("norm_")
        cells = norms.to_csv(sep="\t", index=False).splitlines()
        words = [f"Wort{n}{'.' * (n % 15 == 14)}" for n in range(150 * text, 150 * (text + 1))]
        for reader in range(75):
            times = rng.integers(150, 600, 150)
            own = pd.DataFrame({"WORD": words, "TFT": times, "FPRT": times - 50}).assign(
                WordIndexInSentence=place % 15 + 1,
                SentenceIndex=place // 15 + 1,
                trial=text + 1,
                itemid=f"b{text}",
                reader=reader,
            )
            rows = zip(own.to_csv(sep="\t", index=False).splitlines(), cells, strict=True)
            (folder / f"reader{reader}_b{text}.txt").write_text("\n".join(map("\t".join, rows)))


def wide_table(folder: Path) -> None:
    """400 sentences with 10,000 numbers each."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 10_000))).add_prefix("d")
    table.insert(0, "text", [f"This is the sentence {n}." for n in range(400)])
    table.to_csv(folder / "wide.txt", sep="\t", index=False, float_format="%.6f")


def with_pandas(folder: Path) -> object:
    return [pd.read_csv(path, sep="\t") for path in folder.iterdir()]


def as_vectors(folder: Path) -> object:
    items = read_corpus([f"This is the sentence {n}." for n in range(400)]).items()
    return read_table_file(File(folder / "wide.txt"), items, NO_HINTS)


def compare_wide(fresh: ProcessPoolExecutor) -> None:
    for make, readers in ((wide_files, [read_corpus]), (wide_table, [read_corpus, as_vectors])):
        with tempfile.TemporaryDirectory() as folder:
            make(Path(folder))
            peer, *times = (
                min(fresh.submit(measure, read, Path(folder)).result()[0] for _ in range(REPEATS))
                for read in (with_pandas, *readers)
            )
        for read, own in zip(readers, times, strict=True):
            name = f"{make.__name__}, {read.__name__}"
            measured(f"{name}, over pandas", own / peer, "times")


def write(make: Callable[[int], pd.DataFrame], rows: int, path: Path) -> None:
    make(rows).to_csv(path, index=False)


def measure(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """Return the CPU seconds, and the process's peak memory in GB."""
    warnings.simplefilter("ignore")
    start = time.process_time()
    read(path)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> None:
    full = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    cases = [(plain_table, full // 4), (plain_table, full // 2), (plain_table, full)]
    cases += [(make, full) for make in (without_positions, shuffled, lab_table, report)]
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        compare_wide(fresh)
        path = Path(folder, "corpus.csv")
        for make, rows in cases:
            fresh.submit(write, make, rows, path).result()
            (peer, _), (own, memory) = (
                min(fresh.submit(measure, read, path).result() for _ in range(REPEATS))
                for read in (pd.read_csv, read_corpus)
            )
            measured(f"{make.__name__}, {rows:,} rows, over pandas", own / peer, "times")
            measured(f"{make.__name__}, {rows:,} rows", memory, "GB")


if __name__ == "__main__":
    main()
