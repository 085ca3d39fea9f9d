"""What looks wrong in a corpus that could be read."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, SELF_PACED, TOTAL, Layout
from horsa.corpus.formats.plain import TEXT
from horsa.corpus.reconcile.matching import bare
from horsa.corpus.reconcile.tables import CorpusTables
from horsa.errors import notify, some_of
from horsa.rsa.checks import FEWEST_SENTENCES

#: The median time on a fixated word is a few hundred ms, even for children and learners.
PLAUSIBLE_MEDIAN_MS = (20, 2_000)
LONGEST_PLAUSIBLE_MS = 10_000


def mostly_numbers(contents: CorpusTables) -> bool:
    return bool(contents.sentences["text"].str.contains(r"\pL").mean() < 0.5)


def problems(contents: CorpusTables, layout: Layout, source: CorpusFiles) -> Iterator[str]:
    """Yield the reasons why a corpus cannot be analysed."""
    words = list(islice(chain.from_iterable(contents.words), 20_000))
    if layout.name == "dataviewer" and np.mean([len(bare(word)) <= 1 for word in words]) > 0.85:
        yield (
            f"{source}: the interest areas are not words, but single characters "
            f"({' '.join(words[:8])} …). Export the report again with one area per word."
        )
    elif layout is TEXT and source.path and not source.options.format and mostly_numbers(contents):
        yield (
            f"{source}: most lines hold only numbers, so it has no sentences. If they are the "
            "stimuli, use --format text."
        )
    elif len(contents.words) < FEWEST_SENTENCES:
        yield (
            f"{source} has {len(contents.words)} sentence{'s' * (len(contents.words) != 1)}, but "
            f"at least {FEWEST_SENTENCES} are needed. Add some, or check --where, --format and "
            "the sentence_id column."
        )


def report_oddities(contents: CorpusTables, source: CorpusFiles) -> None:
    """Count and report duplicates, missing measures and implausible durations."""
    sentences = contents.sentences
    copies = sentences["text"].duplicated()
    if count := source.count("duplicate sentences", copies.sum()):
        notify(
            f"Duplicate sentences, with the same text as an earlier one: {count:,} (first: "
            f"{sentences['sentence_id'][copies].iloc[0]!r}). They are kept."
        )
    if blank := sentences["sentence_id"][sentences["word_length"] == 0].tolist():
        notify(f"Sentences without a letter or a digit, which are kept: {some_of(blank)}.")
    missing = sentences[list(contents.measures)].isna().sum().to_dict()
    if source.count(
        "sentences with a missing measure", sentences[list(missing)].isna().any(axis=1).sum()
    ):
        listed = ", ".join(f"{count:,} for {name}" for name, count in missing.items() if count)
        notify(f"Sentences without a value are left out for that measure only: {listed}.")
    _report_durations(contents, source)


def _report_durations(contents: CorpusTables, source: CorpusFiles) -> None:
    table = contents.word_readings if len(contents.word_readings) else contents.sentences
    for name in (TOTAL, FIRST_PASS, SELF_PACED):
        times = table[name].to_numpy() if name in table else np.empty(0)
        times = times[times > 0]
        if not len(times):
            continue
        median = float(np.median(times[:: 1 + len(times) // 100_000]))
        long = source.count("implausibly long durations", (times > LONGEST_PLAUSIBLE_MS).sum())
        shortest, longest = PLAUSIBLE_MEDIAN_MS
        source.count("measures in another unit", not shortest <= median <= longest)
        if median < shortest:
            notify(f"The median {name} is {median:.3g}: it looks like seconds, not milliseconds.")
        elif median > longest:
            source.doubt(
                f"The median {name} is {median:,.0f}, too long for milliseconds per word: it "
                "looks like microseconds, or like sums over sentences or readers."
            )
        elif long:
            notify(f"Values of {name} over {LONGEST_PLAUSIBLE_MS:,} ms, which are kept: {long:,}.")
    if TOTAL in table and FIRST_PASS in table:
        over = (table[FIRST_PASS] > table[TOTAL] * 1.001).sum()
        if count := source.count("first pass above total", over):
            source.doubt(
                f"First-pass times above their total: {count:,}. Are the two columns swapped?"
            )
