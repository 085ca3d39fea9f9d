"""From rows of words, rows of sentences or lines of text to a corpus's tables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.alignment import NOWHERE, Alignment, align
from horsa.corpus.checks import check_one_wording, check_units, report_gaps
from horsa.corpus.codes import (
    Indices,
    changes,
    codes_of,
    in_design,
    in_order,
    paired,
    stable_order,
    take_rows,
)
from horsa.corpus.columns import TIME_NAME, id_columns, measures_among
from horsa.corpus.layout import (
    FIRST_PASS,
    FULL_TEXT,
    READ_TOGETHER,
    REGION_WORDS,
    REMOVED_BEFORE,
    SELF_PACED,
    TOTAL,
    WORDS,
    CorpusTables,
    Layout,
    NamedRows,
)
from horsa.corpus.measures import check_first_pass, no_readings, per_reader, settle_skips, summarize
from horsa.corpus.passages import (
    CUT_COLUMNS,
    as_met,
    count_renumbered,
    find_cuts,
    name_passages,
    unordered_passages,
    with_passages,
)
from horsa.corpus.repeats import first_readings
from horsa.corpus.shown import as_shown, decoded
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import Words, cut_passages, describe_sentences, language_of, split_words
from horsa.corpus.words import as_numbers
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import MISSING_CATEGORY, as_text, from_codes, recode
from horsa.io.streams import File, read_text

_READING = ["reader", "sentence_id"]


def from_word_rows(rows: NamedRows, layout: Layout, source: CorpusFiles) -> CorpusTables:
    """Order, align, cut and average a corpus's rows."""
    rows = _with_measures(rows, source)
    check_units(rows, source)
    is_strict = check_first_pass(rows, layout, source)
    ids_are_sentences = "sentence_id" in rows.frame and "passage" not in rows.frame
    # Where horsa tells the texts apart itself, those of a plain table are its documents.
    texts_are_passages = "passage" in rows.frame or not (ids_are_sentences or layout is WORDS)
    frame = with_passages(_with_words(rows, source), rows.values, source)
    rows = replace(rows, frame=frame.iloc[:0].copy())
    met = as_met(frame) if layout.is_own and ids_are_sentences else None
    frame = first_readings(frame, rows.values, source, sort_ids=not layout.is_own)
    first_position = frame["position"].min() if "position" in frame else 1
    has_texts = FULL_TEXT in frame and " " in frame[FULL_TEXT].iloc[0]
    if layout.is_own and "position" in frame and not has_texts:
        report_gaps(frame, source)
    alignment = align(frame, rows.texts, source, exact=layout.is_own)
    if layout.is_own:
        frame, alignment = as_shown(frame, alignment, rows, source)
    language = source.options.language or rows.language or language_of(alignment.passages)
    if ids_are_sentences:
        ids, words = alignment.ids, alignment.passages
    else:
        labels = alignment.by_word(frame, "sentence_id")
        ids, words = cut_passages(alignment.ids, alignment.passages, labels, language)
    were_cut = 1 < len(alignment.ids) < len(words)
    documents = _of_sentences(frame, "document", alignment, words, by_text=were_cut)
    passages = _of_sentences(frame, READ_TOGETHER, alignment, words, by_text=texts_are_passages)
    limit = source.options.first_sentences
    ids, words = ids[:limit], words[:limit]
    regions = source.options.regions
    hyphens = layout.splits_at_hyphens and not has_texts and regions != "keep"
    if hyphens and layout.is_own and regions is None:  # the space may have been shown
        hyphens, ends = False, (word for own in words for word in own[:-1] if word[1:][-1:] == "-")
        if first := next(ends, None):
            notify(
                f"Rows that end in a hyphen, as {first!r} does, are read with a space after them. "
                "If they are parts of one word, use --regions split."
            )
    sentences = describe_sentences(ids, words, source, hyphens=hyphens)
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
    placing = ["passage", "word", "position", "document", "sentence_id", READ_TOGETHER, FULL_TEXT]
    frame = take_rows(frame.drop(columns=placing, errors="ignore"), order)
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
    if "region" in rows.labels:
        check_one_wording(word_readings["sentence_id"], frame, source)

    trials = frame["trial"].to_numpy() if "trial" in frame else None
    if trials is None and layout.fixed_order:
        trials = sentence_of + 1.0
    readings = per_reader(word_readings, n_words, trials) if "reader" in frame else no_readings()
    if trials is not None and "reader" not in frame:
        sentences["trial"] = pd.Series(trials).groupby(sentence_of).mean()
    means, _ = summarize(word_readings, readings, lengths=sentences)
    sentences = sentences.join(means, on="sentence_id")
    varying = _add_labels(sentences, frame, rows, sentence_of, ~alignment.moved[order], source)
    for name, column in varying.items():
        word_readings[name] = column
        if name == "region" or not len(readings):
            continue
        by_reading = word_readings[[*_READING, name]].drop_duplicates()
        if not by_reading.duplicated(_READING).any():
            readings = readings.merge(by_reading.astype("str"), how="left", on=_READING)
    return CorpusTables(
        sentences=sentences,
        own_columns=[*rows.labels, *id_columns(rows.further)],
        durations=[name for name in rows.measures if name in (*rows.durations, SELF_PACED)]
        or list(filter(TIME_NAME.search, rows.measures)),
        first_position=first_position,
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


def _add_labels(
    sentences: pd.DataFrame,
    frame: pd.DataFrame,
    rows: NamedRows,
    sentence_of: Indices,
    trusted: NDArray[np.bool_],
    source: CorpusFiles,
) -> dict[str, pd.Categorical]:
    """Add the labels on which each sentence's trusted rows agree, and return the others."""
    varying = {}
    for name in rows.labels:
        # A DataFrame has missing values of its own, so there NA is a label.
        labels, missing = frame[name].array, MISSING_CATEGORY if source.path else [""]
        labels = labels.remove_categories(labels.categories.intersection(missing))
        found = np.full(len(sentences), -1, labels.codes.dtype)
        found[sentence_of] = labels.codes
        found[sentence_of[trusted]] = labels.codes[trusted]
        # A region is a word's, even if only the critical word has a row.
        is_of_words = name == "region" and "text" not in frame
        if is_of_words or (found[sentence_of] != labels.codes)[trusted].any():
            varying[name] = labels
        else:
            shared = pd.Series(from_codes(found, labels.categories)).astype("str")
            sentences[name] = as_numbers(shared, name)
    return varying


def _with_measures(rows: NamedRows, source: CorpusFiles) -> NamedRows:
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
    if rows.measures or not (measures := measures_among(rows.further)):
        return rows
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


def _of_sentences(
    frame: pd.DataFrame, column: str, alignment: Alignment, words: list[Words], *, by_text: bool
) -> list[str] | None:
    """Return each sentence's first id in `column`, or else, `by_text`, that of its uncut text."""
    by_word = alignment.by_word(frame, column)
    if by_word is None:
        if not by_text:
            return None
        by_word = np.repeat(np.array(alignment.ids, object), list(map(len, alignment.passages)))
    spans = pairwise(accumulate(map(len, words), initial=0))
    return [next(filter(None, by_word[start:end]), "") for start, end in spans]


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


def from_sentence_rows(rows: NamedRows, source: CorpusFiles) -> CorpusTables:
    """Read one row per sentence, or per reader and sentence."""
    _refuse_word_settings(source)
    frame = rows.frame
    numeric, further = list(rows.values), rows.further
    check_units(rows, source)
    _refuse_totals_row(frame, numeric, source)
    texts = recode(frame["text"].array, lambda texts: [" ".join(split_words(t)) for t in texts])
    # As a passage of one long word, a sentence gets the checks that any reading does.
    frame = frame.assign(word=texts, passage=_ids(frame, texts), position=1.0)
    met = as_met(frame[frame.columns.intersection(["reader", "passage"])])
    frame = first_readings(frame, numeric, source, sort_ids=False)
    alignment = align(frame, {}, source, exact=True)
    ids = alignment.ids[: source.options.first_sentences]
    words = tuple(split_words(text) for (text,) in decoded(alignment.passages)[: len(ids)])
    if not all(words):
        raise InputError(
            f"{source}: sentence {ids[words.index(())]!r} has no text. Remove its row."
        )
    sentences = describe_sentences(ids, words, source)
    keep = np.flatnonzero(alignment.slots < len(ids))
    keep = keep[np.lexsort([alignment.slots[keep], codes_of(frame, "reader")[keep]])]
    frame, slots = frame.take(keep), alignment.slots[keep]
    # A renumbered row's other ids may be wrong too, so a sentence's own come from one that is not.
    ranked = np.lexsort([alignment.moved[keep], slots])
    firsts = frame.take(ranked[changes(slots[ranked])])
    if "document" in frame:
        sentences["document"] = firsts["document"].astype("str").to_numpy()
    if READ_TOGETHER in frame:
        name_passages(sentences, firsts[READ_TOGETHER].tolist())
    values = _both_forms(frame[numeric], sentences["n_words"].to_numpy()[slots])
    unasked = measures_among(further, has_others=bool(rows.measures))
    no_measures = set(further).difference(unasked)
    if unexplained := [name for name in id_columns(further) if name not in rows.columns.values()]:
        notify(f"{some_of(unexplained)} looks like an id, so it is kept, but as no measure.")
    measures = tuple(name for name in values if name not in no_measures)
    if "trial" in frame:
        values.insert(0, "trial", frame["trial"])
    values.insert(0, "sentence_id", sentences["sentence_id"].to_numpy()[slots])
    readings = no_readings()
    if "reader" in frame:
        values.insert(0, "reader", frame["reader"].astype("str"))
        readings = values.astype({"sentence_id": "str"}).reset_index(drop=True)
        values = summarize(no_readings(), readings)[0].reset_index()
    sentences = sentences.join(values.set_index("sentence_id"), on="sentence_id")
    varying = _add_labels(sentences, frame, rows, slots, ~alignment.moved[keep], source)
    if len(readings):
        readings = readings.join(pd.DataFrame(varying, dtype="str"))
    places = frame[frame.columns.intersection(["reader", REMOVED_BEFORE])]
    return CorpusTables(
        sentences=sentences,
        words=words,
        readings=readings,
        word_readings=no_readings(),
        measures=measures,
        own_columns=[*rows.labels, *id_columns(further)],
        columns={**rows.columns, **{name: rows.columns.get(name, name) for name in unasked}},
        cuts=find_cuts(places, slots, sentences, np.ones(len(ids), np.int64)),
        unordered_passages=unordered_passages(met, sentences),
    )


def _ids(frame: pd.DataFrame, texts: pd.Categorical) -> pd.Categorical:
    if "sentence_id" in frame:
        return frame["sentence_id"].array
    codes = in_design(frame, texts) if "reader" in frame else np.arange(len(frame))
    return from_codes(codes, [str(number + 1) for number in range(int(codes.max()) + 1)])


def _both_forms(values: pd.DataFrame, n_words: np.ndarray) -> pd.DataFrame:
    """Give the two fixation measures per word and summed, whichever form the table has."""
    forms = {}
    for name in (TOTAL, FIRST_PASS):
        summed = f"{name}_sum"
        if name in values:
            forms[name] = values[name]
            forms[summed] = values[summed] if summed in values else values[name] * n_words
            if summed not in values:
                notify(
                    f"{name} is taken as the mean per word. If it is the sentence's total, "
                    f"call the column {summed}."
                )
        elif summed in values:
            forms[name], forms[summed] = values[summed] / n_words, values[summed]
    rest = values.drop(columns=list(forms), errors="ignore")
    return pd.concat([pd.DataFrame(forms, index=values.index), rest], axis=1)


def _refuse_word_settings(source: CorpusFiles) -> None:
    options = source.options
    if options.skipped != "zero" or options.first_pass != "corpus" or options.empty_cells:
        raise InputError(
            f"{source} has one row per sentence, but --skipped, --first-pass and --empty-cells "
            "need values for each word. Leave them out."
        )


def _refuse_totals_row(frame: pd.DataFrame, numeric: Sequence[str], source: CorpusFiles) -> None:
    last = frame.iloc[-1]
    labels = [last[name] for name in ("text", "sentence_id", "reader") if name in frame]
    named = any(re.fullmatch(r"(?i)(grand )?(totals?|sum|mean|average):?", text) for text in labels)
    above = frame[list(numeric)].iloc[:-1]
    if named and any(
        np.isclose(last[name], [above[name].sum(), above[name].mean()], 1e-3).any()
        for name in numeric
    ):
        raise InputError(f"{source}: the last row holds totals, not a sentence. Remove it.")


def from_text_files(files: Sequence[File], source: CorpusFiles) -> CorpusTables:
    """Read one sentence a line. Of several files, each is a document."""
    source.used.extend(files)
    ids, words, documents = [], [], []
    for file in files:
        lines = as_text(read_text(file, encoding=source.options.encoding).split("\n"))
        found = [sentence for line in lines if (sentence := split_words(line))]
        if not found:
            raise InputError(f"{file} is empty. Check that it was saved in full.")
        name = source.short_name(file).removesuffix(file.suffix)
        prefix = f"{name}-" if len(files) > 1 else ""
        ids += [f"{prefix}{number}" for number in range(1, len(found) + 1)]
        words += found
        documents += [name] * len(found)
    return _without_readers(ids, words, documents if len(files) > 1 else None, source)


def from_strings(texts: Sequence[str], source: CorpusFiles) -> CorpusTables:
    """Take each string for one sentence."""
    words = [split_words(text) for text in as_text(list(texts))]
    if not all(words):
        raise InputError(f"Entry {words.index(()) + 1:,} of the list is empty. Remove it.")
    return _without_readers([str(n) for n in range(1, len(words) + 1)], words, None, source)


def _without_readers(
    ids: list[str], words: list[Words], documents: list[str] | None, source: CorpusFiles
) -> CorpusTables:
    limit = source.options.first_sentences
    sentences = describe_sentences(ids[:limit], words[:limit], source)
    if documents is not None:
        sentences["document"] = documents[:limit]
    return CorpusTables(
        sentences=sentences,
        words=tuple(words[:limit]),
        readings=no_readings(),
        word_readings=no_readings(),
        measures=(),
        columns={},
    )
