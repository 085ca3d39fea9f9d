"""Small made-up corpora, and the method's definitions in plain pandas to check them against."""

import numpy as np
import pandas as pd

TEXTS = {
    "s2": "The café closed, as it does.",
    "s10": "She said “no” to that.",
    "s1": "Nobody minded.",
    "01": "We left with the others, and they sang.",
    "é-1": "It rained on them all.",
}
MEASURES = ["total_fixation", "total_fixation_sum", "first_pass", "first_pass_sum"]


def word_table(readers=("r1", "r2", "r3"), texts=TEXTS, seed=0):
    """Return the plain table, with some skipped words, and no lost trial."""
    rng = np.random.default_rng(seed)
    rows = []
    for reader in readers:
        for sentence, text in texts.items():
            for position, word in enumerate(text.split(), start=1):
                first = int(rng.integers(80, 400)) * (position == 1 or rng.random() > 0.25)
                total = first and first + int(rng.integers(0, 2400)) / 2
                rows.append((reader, sentence, position, word, float(total), first))
    names = ["reader", "sentence_id", "position", "word", "total_fixation", "first_pass"]
    return pd.DataFrame(rows, columns=names)


def by_definition(table, measure="total_fixation"):
    """Average each word over readers, then over the sentence."""
    words = table.groupby(["sentence_id", "position"], sort=False)[measure].mean()
    return words.groupby("sentence_id", sort=False).mean()


def assert_reads_as(corpus, table, measures=("total_fixation", "first_pass")):
    """Check a corpus's texts and measures against a clean plain table, whatever its ids."""
    words = table.drop_duplicates(["sentence_id", "position"]).sort_values("position")
    texts = words.groupby("sentence_id")["word"].agg(" ".join)
    found = corpus.sentences.set_index("text")
    assert sorted(found.index) == sorted(texts)
    for measure in measures:
        expected = by_definition(table, measure)
        np.testing.assert_allclose(found.loc[texts[expected.index], measure], expected)


def saved(table, path, **how):
    table.to_csv(path, index=False, **how)
    return path


def notices(corpus):
    return " ".join(corpus.provenance["notices"])
