"""A corpus from rows that each hold a whole sentence."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from horsa.corpus.codes import changes, codes_of, in_order
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL
from horsa.corpus.named_rows import READ_TOGETHER, REMOVED_BEFORE, NamedRows
from horsa.corpus.read.usual_names import id_columns, measures_among
from horsa.corpus.reconcile.alignment import align
from horsa.corpus.reconcile.cuts import find_cuts
from horsa.corpus.reconcile.measures import no_readings, summarize
from horsa.corpus.reconcile.order import as_met, unordered_passages
from horsa.corpus.reconcile.passages import name_passages
from horsa.corpus.reconcile.repeats import first_readings
from horsa.corpus.reconcile.sentences import describe_sentences, split_words
from horsa.corpus.reconcile.shown import decoded
from horsa.corpus.reconcile.tables import CorpusTables
from horsa.errors import InputError, notify, some_of
from horsa.files.cells import from_codes, recode
from horsa.files.numbers import MISSING_CATEGORY


def from_sentence_rows(rows: NamedRows, source: CorpusFiles) -> CorpusTables:
    """Read one row per sentence, or per reader and sentence."""
    _refuse_word_settings(source)
    frame = rows.frame
    kinds = frame.dtypes.to_dict()
    numeric = [name for name in rows.values if kinds[name].kind == "f"]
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
    further = [name for name in rows.further if kinds[name].kind == "f"]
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
    missing = list(MISSING_CATEGORY) if source.path else [""]
    for name in rows.further:
        if kinds[name].kind != "f" and (frame.groupby(slots)[name].nunique() == 1).all():
            sentences[name] = firsts[name].astype("str").replace(missing, None).to_numpy()
    places = frame[frame.columns.intersection(["reader", REMOVED_BEFORE])]
    return CorpusTables(
        sentences=sentences,
        words=words,
        readings=readings,
        word_readings=no_readings(),
        measures=measures,
        columns={**rows.columns, **{name: rows.columns.get(name, name) for name in unasked}},
        cuts=find_cuts(places, slots, sentences, np.ones(len(ids), np.int64)),
        unordered_passages=unordered_passages(met, sentences),
    )


def _ids(frame: pd.DataFrame, texts: pd.Categorical) -> pd.Categorical:
    if "sentence_id" in frame:
        return frame["sentence_id"].array
    codes = in_order(texts, natural=False).codes if "reader" in frame else np.arange(len(frame))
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
