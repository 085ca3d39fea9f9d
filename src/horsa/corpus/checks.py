"""What looks wrong in a corpus that could be read."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from horsa.corpus.layout import FIRST_PASS, SELF_PACED, TEXT, TOTAL, CorpusTables, Layout
from horsa.corpus.measures import PLAUSIBLE_MEDIAN_MS
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import bare, mostly_several
from horsa.errors import notify, some_of
from horsa.rsa.vectors import FEWEST_SENTENCES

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


_MISSING_CODES = (-99999, -9999, -999, -99, 999, 9999, 99999, 999999)


def report_doubts(contents: CorpusTables, layout: Layout, source: CorpusFiles) -> None:
    if mostly_numbers(contents):
        source.doubt("Most sentences hold only numbers or marks. Check the file and its columns.")
    elif len(contents.word_readings):
        _doubt_words(contents, layout, source)
    else:
        _doubt_sentences(contents, source)
    if layout.is_own:
        _doubt_copies(contents, source)
        _doubt_codes(contents, source)


def _doubt_sentences(contents: CorpusTables, source: CorpusFiles) -> None:
    if mostly_several(contents.words, source.options.language):
        source.doubt(
            "Most of the texts hold several sentences, which count as one. If sentences are "
            "meant, give each a line or row of its own."
        )
    if (text := contents.columns.get("text")) is None:
        return
    sentences = contents.sentences
    # Chinese and Japanese sentences have no spaces, but end in a mark.
    if (sentences["n_words"] == 1).all() and sentences["text"].str.contains(r"\pP$").mean() < 0.5:
        source.doubt(
            "Every sentence has one word. If the rows are the words of a text, use "
            f"{source.command(columns={'text': None, 'word': text})}"
        )
    elif sentences["text"].duplicated(keep=False).mean() > 0.5:
        _doubt_independence(contents, source)


def _doubt_independence(contents: CorpusTables, source: CorpusFiles) -> None:
    texts = contents.sentences["text"]
    remedy = "--column reader=NAME names them" if contents.readings.empty else "check their ids"
    source.doubt(
        f"The {len(texts):,} sentences are copies of only {texts.nunique():,} texts, and copies "
        f"are not independent. If they are different people's readings, {remedy}."
    )


def _doubt_words(contents: CorpusTables, layout: Layout, source: CorpusFiles) -> None:
    sentences, texts = contents.words, contents.sentences["text"]
    words = list(islice(chain.from_iterable(sentences), 20_000))
    if len(words) == len(sentences):
        source.doubt(
            "Every sentence has one word. Check the sentence_id column, or use "
            "--format sentences if each row is a sentence."
        )
        return
    if sum(" " in word for word in words) > len(words) / 4 and source.options.regions is None:
        source.doubt("Many interest areas hold several words. Each area counts as one word.")
    if texts.duplicated(keep=False).mean() > 0.5:
        _doubt_independence(contents, source)
    is_punctuated = texts.str.contains(r"\pP( |$)").mean() > 0.25
    if not is_punctuated and not any("punctuation" in doubt for doubt in source.doubts):
        source.doubt(
            "The words carry almost no punctuation. If the readers saw some, models do not read "
            "what they read."
        )
    if not layout.is_own:
        return
    if is_punctuated and np.mean([sentence[0][0].islower() for sentence in sentences]) > 0.5:
        source.doubt(
            "Most sentences start in lower case, so their first words may be missing. If a column "
            "holds each sentence in full, name it with --column text=NAME and --column word=NAME."
        )
    ids = contents.columns.get("sentence_id")
    if ids and mostly_several(sentences, source.options.language):
        source.doubt(
            f"Most ids in {ids} hold several sentences, which count as one. To split them, use "
            f"{source.command(columns={'sentence_id': None, 'document': ids})}"
        )


def _doubt_copies(contents: CorpusTables, source: CorpusFiles) -> None:
    readings = contents.readings
    measures = [name for name in contents.measures[:4] if name in readings]
    if not measures or readings[measures[0]].nunique() < 10:  # coarse ratings agree by chance
        return
    rows = pd.util.hash_pandas_object(readings[["sentence_id", *measures]], index=False)
    by_reader = rows.groupby(readings["reader"].to_numpy(), sort=False).agg(["sum", "size"])
    same = by_reader[by_reader.duplicated(keep=False) & (by_reader["size"] >= 3)]
    if len(same):
        source.doubt(
            f"Some readers have the same data, value for value: {some_of(same.index, 10)}. If one "
            "is a copy of another, remove it."
        )


def _doubt_codes(contents: CorpusTables, source: CorpusFiles) -> None:
    tables = (contents.word_readings, contents.readings, contents.sentences)
    table = next(table for table in tables if len(table))
    names = table.columns.intersection(contents.measures)
    values = table[names].to_numpy(float)
    ends = pd.concat(
        pd.Series(end.reduce(values, initial=np.nan), names) for end in (np.fmin, np.fmax)
    )
    for name, code in ends[ends.isin(_MISSING_CODES)].items():
        count = int((table[name] == code).sum())
        # A longest time of 999 ms is no surprise, unless it recurs.
        if re.search("9{4}|-", f"{code:.0f}") or count > max(2, (table[name] == 998).sum() * 5):
            source.doubt(
                f"Values of {name} that are {code:.0f}, as a code for missing often is: {count:,}. "
                "They count as real. If they are missing, empty those cells."
            )
