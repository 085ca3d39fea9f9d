"""What looks wrong in a corpus that could be read."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd

from horsa.corpus.codes import changes, codes_of
from horsa.corpus.columns import TIME_NAME, other_ids
from horsa.corpus.layout import FIRST_PASS, TEXT, TOTAL, CorpusTables, Layout, NamedRows
from horsa.corpus.measures import PLAUSIBLE_MEDIAN_MS
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import bare, mostly_several
from horsa.errors import notify, some_of
from horsa.rsa.vectors import FEWEST_SENTENCES

LONGEST_PLAUSIBLE_MS = 10_000
#: Above this, a median is not even that of whole sentences.
_LONGEST_MEDIAN_MS = 30_000


def mostly_numbers(contents: CorpusTables) -> bool:
    return bool(contents.sentences["text"].str.contains(r"\pL").mean() < 0.5)


def problems(contents: CorpusTables, layout: Layout, source: CorpusFiles) -> Iterator[str]:
    """Yield the reasons why a corpus cannot be analysed."""
    yield from source.problems
    words = list(islice(chain.from_iterable(contents.words), 5_000))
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


def report_gaps(frame: pd.DataFrame, source: CorpusFiles) -> None:
    """Warn of positions that no reader has, since the model will not see those words."""
    passages, positions = codes_of(frame, "passage"), frame["position"].to_numpy()
    inside = ~changes(passages, codes_of(frame, "reader"))[1:]
    leaps = inside & (np.diff(positions) > 1)
    if not 0 < leaps.sum() < inside.sum() / 2:  # mostly leaps: they count something else
        return
    suspects = np.isin(passages, passages[1:][leaps])
    spans = (
        pd.Series(positions[suspects]).groupby(passages[suspects]).agg(["min", "max", "nunique"])
    )
    gaps = spans.index[spans["max"] - spans["min"] >= spans["nunique"]]
    if len(gaps):
        source.doubt(
            f"Sentences or texts whose positions have gaps: {len(gaps):,} (first: "
            f"{frame['passage'].cat.categories[gaps[0]]!r}). Words may be missing from them."
        )


def check_one_wording(ids: pd.Series, frame: pd.DataFrame, source: CorpusFiles) -> None:
    """With no reader to disagree, two wordings under one id show only in regions that recur."""
    if "reader" in frame:
        return
    regions = pd.DataFrame({"id": ids, "region": frame["region"]})
    regions = regions[changes(ids.array.codes, codes_of(frame, "region"))]
    counts = regions[regions["region"] != ""].value_counts().loc[lambda counts: counts > 0]
    recurs = (counts > 1).groupby("id", observed=True).mean() > 0.5
    if 0 < recurs.mean() < 0.5:
        source.problems.append(
            f"{source}: the regions of {some_of(recurs.index[recurs])} come twice, as if it had "
            "two wordings. Remove one, or give each its own id with --column sentence_id=NAME."
        )


def check_units(rows: NamedRows, source: CorpusFiles) -> None:
    """Compare the readers' times, since a program may count microseconds on only some machines."""
    names = [name for name in rows.values if name in rows.durations or TIME_NAME.search(name)]
    names = [name for name in names if name in rows.measures or not rows.measures]
    if "reader" not in rows.frame or not names:
        return
    frame = rows.frame[["reader", *names]][:: 1 + len(rows.frame) // 50_000]
    by_reader = frame[names].where(frame[names] > 0).groupby(frame["reader"], observed=True)
    for name, medians in by_reader.median().where(by_reader.count() > 2).items():
        if medians.max() > 50 * medians.min() and (frame[name] < 0).mean() < 0.1:
            in_micro = medians.max() > _LONGEST_MEDIAN_MS
            is_long = medians > np.sqrt(medians.max() * medians.min())
            odd = medians[is_long == in_micro].dropna()
            source.problems.append(
                f"{source}: the times of reader {some_of(odd.index, 20)} are in another unit than "
                f"the other readers'. Their median {name} is {odd.median():,.6g}, which looks like "
                f"{'microseconds' if in_micro else 'seconds'}. Convert them to milliseconds, or "
                "leave these readers out with --where."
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
    for name in dict.fromkeys((TOTAL, FIRST_PASS, *contents.durations)):
        times = table[name].to_numpy() if name in table else np.empty(0)
        times = times[times > 0]
        if not len(times):
            continue
        median = float(np.median(times[:: 1 + len(times) // 20_000]))
        long = source.count("implausibly long durations", (times > LONGEST_PLAUSIBLE_MS).sum())
        shortest, longest = PLAUSIBLE_MEDIAN_MS
        source.count("measures in another unit", not shortest <= median <= longest)
        if median < shortest:
            notify(f"The median {name} is {median:.3g}: it looks like seconds, not milliseconds.")
        elif median > longest:
            source.doubt(
                f"The median {name} is {median:,.0f}, too long for milliseconds per word: it "
                "looks like microseconds, or like sums over sentences or readers.",
                sign="unit" if median > _LONGEST_MEDIAN_MS else None,
            )
        elif long:
            notify(f"Values of {name} over {LONGEST_PLAUSIBLE_MS:,} ms, which are kept: {long:,}.")
    if TOTAL in table and FIRST_PASS in table:
        over = (table[FIRST_PASS] > table[TOTAL] * 1.001).sum()
        if count := source.count("first pass above total", over):
            under = (table[FIRST_PASS] * 1.001 < table[TOTAL]).sum()
            source.doubt(
                f"First-pass times above their total: {count:,}. Are the two columns swapped?",
                {
                    "columns": {
                        TOTAL: contents.columns.get(FIRST_PASS),
                        FIRST_PASS: contents.columns.get(TOTAL),
                    }
                },
                sign="swapped" if count > 10 * under and count > len(table) / 20 else None,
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
        _doubt_markup(contents, source)
        _doubt_running_times(contents, source)


def _doubt_markup(contents: CorpusTables, source: CorpusFiles) -> None:
    texts = contents.sentences["text"]
    marks = texts.str.extract(r"(</\w+>|<br */?>|&#?\w{2,6};|^\+(?= )|(?<=\S)\|| [/|*] )")[0]
    if marks.notna().mean() > 0.1:
        first = marks.first_valid_index()
        source.doubt(
            f"Sentences with HTML or marks, such as {marks[first]!r} in {texts[first][:80]!r}: "
            f"{marks.count():,}. Models read these. If the readers saw none, remove them.",
            *[{"where": {f"{contents.columns.get('word')}!": "+"}}] * (marks[first] == "+"),
            sign="markup",
        )
    elif np.mean([text.startswith(f"{before} ") for before, text in pairwise(["", *texts])]) > 0.5:
        source.doubt(
            "Most texts are the one before and more, so a row may be a screen of a growing "
            "sentence. If so, give its new word in a column word.",
            sign="markup",
        )


def _doubt_running_times(contents: CorpusTables, source: CorpusFiles) -> None:
    rows = contents.word_readings[:5_000]
    for name in contents.durations[:1]:
        steps = rows[name].diff()[rows["position"].diff() > 0].dropna()
        if len(steps) > 50 and (steps > 50).mean() > 0.95:
            source.doubt(
                f"{name} rises from each word to the next, so it may be the time since the trial "
                "began. If so, give the differences.",
                sign="unit",
            )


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
            "Every sentence has one word. If the rows are the words of a text, name their column "
            "with --column word=NAME.",
            {"columns": {"text": None, "word": text}},
            # A list of words is a corpus too, but has no full stops.
            sign="one-word" if sentences["text"].str.contains("[.!?]$").any() else None,
        )
    elif sentences["text"].duplicated(keep=False).mean() > 0.5:
        _doubt_independence(contents, source)


def _doubt_independence(contents: CorpusTables, source: CorpusFiles) -> None:
    texts = contents.sentences["text"]
    remedy = "--column reader=NAME names them" if contents.readings.empty else "check their ids"
    source.doubt(
        f"The {len(texts):,} sentences are copies of only {texts.nunique():,} texts, and copies "
        f"are not independent. If they are different people's readings, {remedy}.",
        *other_ids(source, readers=True) if contents.readings.empty else (),
        sign="copies" if len(texts) >= 3 * texts.nunique() else None,
    )


def _doubt_words(contents: CorpusTables, layout: Layout, source: CorpusFiles) -> None:
    sentences, texts = contents.words, contents.sentences["text"]
    words = list(islice(chain.from_iterable(sentences), 5_000))
    if max(map(len, sentences)) == 1:
        source.doubt(
            "Every sentence has one word. Check the sentence_id column, or use "
            "--column text=NAME if each row is a sentence.",
            {"columns": {"word": None, "text": contents.columns.get("word")}},
            sign="one-word" if texts.str.contains("[.!?]$").any() else None,
        )
        return
    if sum(" " in word for word in words) > len(words) / 4 and source.options.regions is None:
        source.doubt("Many interest areas hold several words. Each area counts as one word.")
    if texts.duplicated(keep=False).mean() > 0.5:
        _doubt_independence(contents, source)
    is_punctuated = texts.str.contains(r"\pP( |$)").mean() > 0.25
    if not is_punctuated and not any("punctuation" in doubt.message for doubt in source.doubts):
        source.doubt(
            "The words carry almost no punctuation. If the readers saw some, models do not read "
            "what they read."
        )
    _doubt_first_words(contents, source, is_punctuated=is_punctuated)
    if not layout.is_own:
        return
    twice = [word for before, word in pairwise(words) if word == before and word.isalpha()]
    by_chance = (pd.Series(words).value_counts(normalize=True) ** 2).sum()
    if len(twice) > 2 + len(words) * (1 / 30 + 2 * by_chance):
        source.doubt(
            f"Words that stand twice in a row, as {twice[0]!r} does: {len(twice):,}. If a row is a "
            "fixation, sum the durations for each word.",
            sign="re-readings",
        )
    ids = contents.columns.get("sentence_id")
    if ids and mostly_several(sentences, source.options.language):
        source.doubt(
            f"Most ids in {ids} hold several sentences, which count as one. To split them, name it "
            "with --column document=NAME instead.",
            {"columns": {"sentence_id": None, "document": ids}},
            sign="several-sentences",
        )


def _doubt_first_words(contents: CorpusTables, source: CorpusFiles, *, is_punctuated: bool) -> None:
    sentences, remedy = contents.sentences, "Give the whole sentences with --stimuli FILE."
    is_capital = sentences["text"].str.contains(r"^\PL*\p{Lu}")
    is_lower = sentences["text"].str.contains(r"^\PL*\p{Ll}")
    opens = ~sentences.get("document", sentences["sentence_id"]).duplicated()
    is_late = contents.first_position > 1 and contents.word_readings["position"].min() == 1
    if is_late and is_capital.mean() < 0.5:
        source.doubt(
            f"No sentence has a row before position {contents.first_position:g}, so their first "
            f"words may be missing. {remedy}",
            sign="first-words",
        )
    elif (is_punctuated or is_capital.any()) and max(is_lower.mean(), is_lower[opens].mean()) > 0.5:
        what = "sentences" if is_lower.mean() > 0.5 else "texts"
        source.doubt(
            f"Most {what} start in lower case, so their first words may be missing. {remedy}"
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
            "is a copy of another, remove it, or leave it out with --where.",
            {"where": {"reader!": ",".join(same.index[same.duplicated()])}},
            # Means that were written into every reader's rows give the right items.
            sign="copies" if len(by_reader.drop_duplicates()) > 1 else None,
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
                "They count as real. If they are missing, empty those cells.",
                sign="missing-code",
            )
