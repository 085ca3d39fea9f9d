"""A corpus from rows that each hold one reader's values for one word."""

from dataclasses import replace

import numpy as np
import pandas as pd

from horsa.corpus.codes import (
    Indices,
    changes,
    codes_of,
    in_order,
    paired,
    stable_order,
    take_rows,
)
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import Layout
from horsa.corpus.formats.plain import WORDS
from horsa.corpus.named_rows import FULL_TEXT, READ_TOGETHER, REGION_WORDS, NamedRows
from horsa.corpus.read.usual_names import measures_among
from horsa.corpus.reconcile.alignment import Alignment, align
from horsa.corpus.reconcile.cuts import CUT_COLUMNS, count_renumbered, find_cuts
from horsa.corpus.reconcile.language import language_of
from horsa.corpus.reconcile.matching import NOWHERE, Words
from horsa.corpus.reconcile.measures import no_readings, per_reader, summarize
from horsa.corpus.reconcile.order import as_met, unordered_passages
from horsa.corpus.reconcile.passages import name_passages, with_passages
from horsa.corpus.reconcile.repeats import first_readings
from horsa.corpus.reconcile.sentences import cut_passages, describe_sentences
from horsa.corpus.reconcile.shown import as_shown
from horsa.corpus.reconcile.skips import check_first_pass, settle_skips
from horsa.corpus.reconcile.tables import CorpusTables
from horsa.errors import InputError, notify, some_of
from horsa.files.cells import from_codes, recode


def from_word_rows(rows: NamedRows, layout: Layout, source: CorpusFiles) -> CorpusTables:
    """Order, align, cut and average a corpus's rows."""
    rows = _with_measures(rows, layout, source)
    is_strict = check_first_pass(rows, layout, source)
    ids_are_sentences = "sentence_id" in rows.frame and "passage" not in rows.frame
    # Where horsa tells the texts apart itself, those of a plain table are its documents.
    texts_are_passages = "passage" in rows.frame or not (ids_are_sentences or layout is WORDS)
    frame = with_passages(_with_words(rows, source), rows.values, source)
    rows = replace(rows, frame=frame.iloc[:0].copy())
    met = as_met(frame) if layout.is_own and ids_are_sentences else None
    frame = first_readings(frame, rows.values, source, sort_ids=not layout.is_own)
    if layout.is_own and "position" in frame:
        _report_gaps(frame, source)
    alignment = align(frame, rows.texts, source, exact=layout.is_own)
    if layout.is_own:
        texts = _by_word(frame, FULL_TEXT, alignment)
        frame, alignment = as_shown(frame, alignment, texts, rows, source)
    language = source.options.language or rows.language or language_of(alignment.passages)
    if ids_are_sentences:
        ids, words = alignment.ids, alignment.passages
    else:
        labels = _by_word(frame, "sentence_id", alignment)
        ids, words = cut_passages(
            alignment.ids,
            alignment.passages,
            None if labels is None else list(labels),
            language,
            source,
        )
    documents = _documents(frame, alignment, words)
    passages = _passages(frame, alignment, words, texts_are_passages)
    limit = source.options.first_sentences
    ids, words = ids[:limit], words[:limit]
    sentences = describe_sentences(ids, words, source)
    if documents is not None:
        sentences["document"] = documents[:limit]
    if passages is not None:
        name_passages(sentences, passages[:limit])

    n_words = sentences["n_words"].to_numpy()
    order = _word_order(frame, alignment.slots, int(n_words.sum()))
    slots = alignment.slots[order]
    passage_of = np.repeat(np.arange(len(alignment.ids)), list(map(len, alignment.passages)))
    places = take_rows(frame[frame.columns.intersection(CUT_COLUMNS)], order)
    cuts = find_cuts(places, slots, sentences, n_words)
    count_renumbered(places, slots, n_words, source)
    frame = frame.drop(
        columns=[
            "passage",
            "word",
            "position",
            "document",
            "sentence_id",
            READ_TOGETHER,
            FULL_TEXT,
        ],
        errors="ignore",
    )
    frame = take_rows(frame, order)
    word_readings = _word_readings(frame, slots, ids, words)
    readers, sentence_of = codes_of(frame, "reader"), word_readings["sentence_id"].array.codes
    groupings = {
        "sentence": np.flatnonzero(changes(readers, sentence_of)),
        "passage": np.flatnonzero(changes(readers, passage_of[slots])),
    }
    for name, column in settle_skips(frame, rows, groupings, slots, source).items():
        word_readings[name] = column
    if REGION_WORDS in frame:
        word_readings[REGION_WORDS] = frame[REGION_WORDS]

    trials = frame["trial"].to_numpy() if "trial" in frame else None
    if trials is None and layout.fixed_order:
        trials = sentence_of + 1.0
    readings = per_reader(word_readings, n_words, trials) if "reader" in frame else no_readings()
    if trials is not None and "reader" not in frame:
        sentences["trial"] = pd.Series(trials).groupby(sentence_of).mean()
    means, _ = summarize(word_readings, readings, lengths=sentences)
    return CorpusTables(
        sentences=sentences.join(means, on="sentence_id"),
        words=tuple(words),
        readings=readings,
        word_readings=word_readings,
        measures=tuple(form for name in rows.measures for form in (name, f"{name}_sum")),
        columns=rows.columns,
        language=language,
        strict_first_pass=is_strict,
        cuts=cuts,
        unordered_passages=() if met is None else unordered_passages(met, sentences),
    )


def _with_measures(rows: NamedRows, layout: Layout, source: CorpusFiles) -> NamedRows:
    if clashes := [name for name in rows.measures if f"{name}_sum" in rows.measures]:
        raise InputError(
            f"{clashes[0]}_sum is computed from {clashes[0]}, so it cannot name another measure. "
            "Give that one a new name with --column NEW=COLUMN."
        )
    empty = [name for name in rows.measures if rows.frame[name].isna().all()]
    if empty and len(empty) == len(rows.measures):
        raise InputError(f"{source} has no value at all for {some_of(empty)}. Check the export.")
    if empty:
        notify(f"There is no value at all for {some_of(empty)}, so it is left out.")
        return replace(
            rows,
            measures=tuple(name for name in rows.measures if name not in empty),
            durations=tuple(name for name in rows.durations if name not in empty),
        )
    if rows.measures:
        return rows
    measures = measures_among(rows.further)
    if not measures:
        raise InputError(
            f"{source} has no column {' or '.join(map(repr, layout.measures.values()))}. Name one "
            "with --column total_fixation=NAME, --column first_pass=NAME or --measure NAME."
        )
    notify(
        f"There is no total_fixation or first_pass column, so the measures are "
        f"{some_of(measures)}. --column total_fixation=NAME or --measure NAME chooses."
    )
    further = tuple(name for name in rows.further if name not in measures)
    return replace(rows, measures=measures, further=further)


def _with_words(rows: NamedRows, source: CorpusFiles) -> pd.DataFrame:
    """Drop interest areas that hold no word, unless the text will tell what they held."""
    words = recode(
        rows.frame["word"].array,
        lambda words: words.str.replace(r"[\t\n\r]+", " ", regex=True).where(
            ~words.str.isspace(), ""
        ),
    )
    frame = rows.frame.assign(word=words)
    empty = np.asarray(words == "")
    if rows.texts or not empty.any():
        return frame
    if empty.all():
        raise InputError(
            f"{source}: the column of words is empty. Name it with --column word=NAME."
        )
    source.count("rows without a word", empty.sum())
    hint = " pandas reads words such as null as NaN unless keep_default_na=False."
    notify(f"Rows without a word were left out: {empty.sum():,}.{'' if source.path else hint}")
    return frame[~empty]


def _report_gaps(frame: pd.DataFrame, source: CorpusFiles) -> None:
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


def _by_word(frame: pd.DataFrame, column: str, alignment: Alignment) -> np.ndarray | None:
    """Return the id that most readers have for each word, or "" if none has one."""
    if column not in frame:
        return None
    labels = frame[column].array
    usable = (alignment.slots != NOWHERE) & ~alignment.moved & np.asarray(labels != "")
    slots, codes = alignment.slots[usable], labels.codes[usable]
    found = np.full(sum(map(len, alignment.passages)), -1, codes.dtype)
    found[slots] = codes
    if (differs := found[slots] != codes).any():
        disputed = np.isin(slots, slots[differs])
        votes = pd.DataFrame({"slot": slots[disputed], "code": codes[disputed]}).value_counts()
        winners = votes.reset_index().drop_duplicates("slot")
        found[winners["slot"]] = winners["code"]
    return np.append(labels.categories.to_numpy(object), "")[found]


def _documents(frame: pd.DataFrame, alignment: Alignment, words: list[Words]) -> list[str] | None:
    """Return each sentence's document. Without that column, texts that were cut are documents."""
    by_word = _by_word(frame, "document", alignment)
    if by_word is None:
        if not 1 < len(alignment.ids) < len(words):
            return None
        by_word = _text_ids(alignment)
    return _of_first_words(by_word, words)


def _passages(
    frame: pd.DataFrame, alignment: Alignment, words: list[Words], texts_are_passages: bool
) -> list[str] | None:
    """Return what each sentence was read with, if the rows tell more than its document does."""
    by_word = _by_word(frame, READ_TOGETHER, alignment)
    if by_word is None and texts_are_passages:
        by_word = _text_ids(alignment)
    return None if by_word is None else _of_first_words(by_word, words)


def _text_ids(alignment: Alignment) -> np.ndarray:
    return np.repeat(np.array(alignment.ids, object), list(map(len, alignment.passages)))


def _of_first_words(by_word: np.ndarray, words: list[Words]) -> list[str]:
    """A first word may have no row, and so no id."""
    sizes = np.array(list(map(len, words)))
    spans = zip((np.cumsum(sizes) - sizes).tolist(), sizes.tolist(), strict=True)
    return [next(filter(None, by_word[start : start + size]), "") for start, size in spans]


def _word_order(frame: pd.DataFrame, slots: Indices, n_slots: int) -> Indices:
    """Return the rows that have a word, by reader and then in corpus order."""
    kept = np.flatnonzero((slots != NOWHERE) & (slots < n_slots))
    return kept[stable_order(paired(codes_of(frame, "reader"), slots)[kept])]


def _word_readings(
    frame: pd.DataFrame, slots: Indices, ids: list[str], words: list[Words]
) -> pd.DataFrame:
    sizes = np.array(list(map(len, words)))
    sentence_of = np.repeat(np.arange(len(ids), dtype=np.int32), sizes)
    positions = np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes)[sentence_of] + 1
    codes, vocabulary = pd.factorize(np.array([word for s in words for word in s], object))
    columns = {
        "sentence_id": from_codes(sentence_of[slots], ids),
        "position": positions.astype(np.int32)[slots],
        "word": from_codes(codes.astype(np.int32)[slots], vocabulary),
    }
    if "reader" in frame:
        columns = {"reader": in_order(frame["reader"].array, natural=False), **columns}
    return pd.DataFrame(columns, copy=False)
