"""A corpus: sentences, their words, what readers did on them, and where that came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from horsa.corpus.layout import REGION_WORDS
from horsa.corpus.words import (
    check_passages,
    describe_words,
    has_context,
    report_clashes,
    with_own_columns,
    word_ids,
    word_means,
    words_table,
)
from horsa.data.items import ITEM, ItemOptions, Items, runs
from horsa.errors import InputError, notify, some_of
from horsa.options import Recorded
from horsa.runtime.cache import fingerprint


class CorpusProvenance(Recorded):
    name: str
    language: str
    #: The path or name that finds it again; None for a DataFrame or a list.
    source: str | None
    format: str
    #: The settings of `read_corpus` that differ from their defaults.
    options: dict[str, Any]
    #: The file's column for each of horsa's.
    columns: dict[str, str]
    #: None in a result of 0.1.0, which says only what was asked for.
    strict_first_pass: bool | None = None
    #: The SHA-256 of each file that was read.
    files: dict[str, str]
    citation: str | None
    licence: str | None
    counts: dict[str, int]
    notices: list[str]
    #: Those of the notices which suggest that the files were misread.
    doubts: list[str] = Field(default_factory=list)
    #: Those of the doubts which stop a run, since they were not accepted.
    signs: list[str] = Field(default_factory=list)
    #: What a row of the files was taken for.
    row: str | None = None
    #: The user's columns that name or describe the items, such as item and condition.
    own_columns: list[str] = Field(default_factory=list)
    #: Passages whose sentences may not stand in the order in which they were read.
    unordered_passages: list[str] = Field(default_factory=list)
    #: The words before which some of their passage is missing, by `word_id`.
    cuts: list[str] = Field(default_factory=list)
    #: A checksum of each column of the sentences, as they were read.
    sentence_columns: dict[str, str]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Corpus:
    """Sentences and their reading measures, as `read_corpus` returns them.

    Attributes
    ----------
    name : str
    language : str
        An ISO 639 code. It is "und" for a text that is not English, and was not recognised.
    sentences : DataFrame
        One row per sentence, in corpus order: `sentence_id`, `text`, `n_words`, `word_length`
        (mean letters a word); `document`, `trial` (mean order of presentation) and `n_readers`
        where the corpus tells them; `passage` where what was read in one go is not the document
        (or, without one, the sentence); each measure per word and as `<measure>_sum`; any
        further columns; and, where sentences share a document or passage, `repetition`.
        Items without text have `item_id` and their own columns, and no `words`.
    words : tuple of tuple of str
        Each sentence's words. Its `text` has them as they were shown, which is how models read it.
    measures : tuple of str
        The columns of `sentences` that are reading measures.
    readings : DataFrame
        One row per reader and sentence: `reader`, `sentence_id`, `trial` if known, and the
        measures. It has no rows if the corpus has no readers.
    word_readings : DataFrame
        One row per reader and word: `reader` (unless the values are averages), `sentence_id`,
        `position` (from 1), `word`, `skipped`, `first_pass_skipped`, and the measures, with
        NaN for missing. It has no rows if the corpus has no values for words. Where regions were
        split, `region_words` counts the words that share a region's time equally.
    provenance : mapping
        `source`, `format`, `options`, `columns`, `strict_first_pass`, `files` (with SHA-256),
        `citation`, `licence`, `counts`, `notices`, `doubts` (the notices that suggest a
        misreading), `signs` (the doubts that stop a run), `row`, `own_columns`,
        `unordered_passages`, `cuts` and `sentence_columns` (checksums), as JSON values.
    """

    name: str
    language: str
    sentences: pd.DataFrame
    words: tuple[tuple[str, ...], ...]
    measures: tuple[str, ...]
    readings: pd.DataFrame
    word_readings: pd.DataFrame
    provenance: Mapping[str, Any]

    def items(self, unit: str = "sentence", *, context: str | None = None) -> Items:
        """Return the sentences or the words as items, with what is known of each.

        `context` is what a model reads at once: "none" (each sentence alone) or "passage". By
        default it is "none" for sentences and "passage" for words.
        """
        options = ItemOptions(unit=unit, context=context)
        if not self.words:
            if unit == "word" or context == "passage":
                raise InputError(f"{self.name} has no text. Leave out --unit and --context.")
            return Items(unit=ITEM, table=self.sentences)
        context = options.context or ("passage" if unit == "word" else "none")
        words = words_table(self.sentences, self.words)
        if context == "passage":
            check_passages(words, self.provenance.get("unordered_passages", ()))
            if options.context and not has_context(self.sentences):
                notify("Each passage is one sentence, so --context passage adds no context.")
        cuts = self._cuts(words) if unit == "word" or context == "passage" else ()
        spans, table = runs(words["sentence_id"]), self.sentences
        if unit == "word":
            spans = np.arange(len(words))[:, None] + np.arange(2)
            table = self._word_table(describe_words(words, cuts))
            own = self.provenance.get("own_columns", ())
            table = with_own_columns(table, self.sentences, self.word_readings, own)
        return Items(
            unit=unit,
            context=context,
            language=self.language,
            words=words,
            spans=spans,
            table=table,
            cuts=cuts,
        )

    def _cuts(self, words: pd.DataFrame) -> tuple[int, ...]:
        if not (ids := self.provenance.get("cuts")):
            return ()
        notify(
            f"The corpus lacks words that were read before {some_of(ids, 3)}, since positions "
            "have gaps or --where removed them. No lag and no model's context goes across such a "
            "cut. --exclude-sentences leaves sentences out without cutting their passage."
        )
        return tuple(np.flatnonzero(word_ids(words).isin(ids)).tolist())

    def _word_table(self, words: pd.DataFrame) -> pd.DataFrame:
        if len(self.word_readings):
            report_clashes(self.word_readings, self.measures)
            if REGION_WORDS in self.word_readings:
                notify("Words that were read in one region with others have no time of their own.")
            return words.join(word_means(self.word_readings), on="word_id")
        if self.measures:
            raise InputError(
                f"The corpus {self.name!r} has its measures ({some_of(self.measures, 3)}) for "
                "whole sentences only, but --unit word needs them for each word. Use --unit "
                "sentence, or give a table with a row per word."
            )
        return words

    def __len__(self) -> int:
        return len(self.sentences)

    def __repr__(self) -> str:
        return (
            f"<Corpus {self.name!r}: {len(self):,} sentences, "
            f"{self.readings['reader'].nunique():,} readers, "
            f"measures: {', '.join(self.measures) or 'none'}>"
        )


def column_checksums(sentences: pd.DataFrame) -> dict[str, str]:
    floats = sentences.select_dtypes(float)  # of which there can be thousands
    values = dict(zip(floats, floats.to_numpy().T.copy(), strict=True))
    for name, column in sentences.drop(columns=floats.columns).items():
        values[name] = pd.util.hash_pandas_object(column).to_numpy()
    return {name: fingerprint(values[name])[:16] for name in sentences}


def check_unchanged(corpus: Corpus) -> None:
    """Refuse sentences that were sorted, filtered or edited: the other tables would not follow."""
    now, as_read = column_checksums(corpus.sentences), corpus.provenance["sentence_columns"]
    if changed := [name for name in as_read if now.get(name) != as_read[name]]:
        raise InputError(
            f"corpus.sentences has changed since it was read ({some_of(changed, 3)}), and no "
            "longer matches the corpus's words and readings. Use exclude_sentences or covariates, "
            "or make a new corpus of it with read_corpus(corpus.sentences)."
        )
