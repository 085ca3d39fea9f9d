"""Reading a corpus, from wherever it is."""

from dataclasses import fields, replace
from typing import Any

import pandas as pd

from horsa.corpus.corpus import Corpus, check_unchanged, column_checksums
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.format import Format
from horsa.corpus.formats.layout import Layout
from horsa.corpus.formats.plain import SENTENCES, TEXT, WORDS
from horsa.corpus.locating import CorpusSource, is_list, locate
from horsa.corpus.open_corpora import OPEN_CORPORA
from horsa.corpus.options import ReadOptions
from horsa.corpus.provenance import CorpusProvenance
from horsa.corpus.read.other_formats import find_other_format, rows_from
from horsa.corpus.read.recognition import recognise
from horsa.corpus.read.rows import read_rows
from horsa.corpus.reconcile import checks
from horsa.corpus.reconcile.doubts import report_doubts
from horsa.corpus.reconcile.language import language_of
from horsa.corpus.reconcile.sentence_tables import from_sentence_rows
from horsa.corpus.reconcile.tables import CorpusTables
from horsa.corpus.reconcile.texts import from_strings, from_text_files
from horsa.corpus.reconcile.word_tables import from_word_rows
from horsa.corpus.word_items import with_repetition
from horsa.errors import InputError, collect_notices, some_of
from horsa.keywords import takes_settings
from horsa.options import storable


@takes_settings()
def read_corpus(source: CorpusSource, **options: Any) -> Corpus:
    """Read an eye-tracking corpus, a table of words or sentences, or a text.

    Parameters
    ----------
    source : path, str, DataFrame or list of str
        A file, a folder or zip archive of files, the name of an open corpus (such as "provo"),
        a table, or a list with one sentence in each string. "FILE:NAME" is one data frame of R
        data, or one sheet of a workbook.
    format : str or Format, optional
        The name of a built-in or installed format, or one of your own. By default it is
        recognised from the contents.
    columns : mapping, optional
        The file's column for each of horsa's, as in ``{"word": "IA_LABEL"}``. An id may join
        several, as in "book+chapter". A name that is not horsa's makes a further measure.
    where : mapping, optional
        Rows to keep, as in ``{"lang": "en", "list": [1, 2]}``. A text is split at commas, and
        a list's items are not. A "!" after the column drops the rows instead:
        ``{"practice!": 1}``.
    measures : sequence of str, optional
        Further numeric columns to read as reading measures.
    skipped : {"zero", "missing"}, default "zero"
        Whether a skipped word counts as 0 ms, or is left out of means.
    empty_cells : {"missing", "skipped"}, optional
        What an empty duration means. By default, what the format says, or else missing.
    first_pass : {"corpus", "strict"}, default "corpus"
        The corpus's own first pass, or 0 wherever a later word was fixated first.
    odd_readings : {"refuse", "drop"}, default "refuse"
        What to do where a few readers had other words than the rest under the same id.
    regions : {"split", "keep"}, optional
        Whether rows that hold several words are split. By default they are, unless they are rare.
    language : str, optional
        The text's ISO 639 code. By default the format's, or else it is told from the words.
    encoding : str, optional
        The files' encoding, where it cannot be told.
    decimal : {"point", "comma"}, optional
        The decimal mark, where it cannot be told.
    first_sentences : int, optional
        Use only this many sentences, from the start of the corpus.

    Returns
    -------
    Corpus

    Raises
    ------
    InputError
        If the corpus cannot be read beyond doubt, or has fewer than 3 sentences.

    Warns
    -----
    HorsaWarning
        For whatever was repaired, left out or assumed. `Corpus.provenance` keeps the messages.
    """
    corpus, problems = read_with_problems(source, options)
    if problems:
        raise InputError(problems[0])
    return corpus


def as_corpus(source: Corpus | CorpusSource, options: dict[str, Any]) -> Corpus:
    """Read a corpus, or check one that has been read."""
    if not isinstance(source, Corpus):
        return read_corpus(source, **options)
    if options:
        raise InputError(f"The corpus is read already; give {some_of(options)} to read_corpus.")
    check_unchanged(source)
    return source


def read_with_problems(given: CorpusSource, settings: dict[str, Any]) -> tuple[Corpus, list[str]]:
    """Read a corpus, and list whatever keeps it from being analysed."""
    options = _options(settings)
    with collect_notices() as notices:
        name, address, source = locate(given, options)
        layout, contents = _read(given, source)
        problems = list(checks.problems(contents, layout, source))
        language = options.language or contents.language or language_of(contents.words)
        checks.report_oddities(contents, source)
        report_doubts(contents, layout, source)
    sentences = with_repetition(contents.sentences, contents.words, contents.readings)
    credit = OPEN_CORPORA.get(address or "") or layout
    defaults = ReadOptions()
    provenance = CorpusProvenance(
        name=name,
        language=language,
        source=address,
        format=layout.name,
        options={
            key: storable(value)
            for key, value in vars(options).items()
            if value != getattr(defaults, key)
        },
        columns=dict(contents.columns),
        strict_first_pass=bool(contents.strict_first_pass),
        files=source.checksums(),
        citation=credit.citation,
        licence=credit.licence,
        counts={label: count for label, count in source.counts.items() if count},
        notices=notices,
        doubts=source.doubts,
        unordered_passages=list(contents.unordered_passages),
        cuts=list(contents.cuts),
        sentence_columns=column_checksums(sentences),
    )
    corpus = Corpus(
        name=name,
        language=language,
        sentences=sentences,
        words=contents.words,
        measures=contents.measures,
        readings=contents.readings,
        word_readings=contents.word_readings,
        provenance=provenance.model_dump(exclude={"name", "language"}),
    )
    return corpus, problems


def _options(settings: dict[str, Any]) -> ReadOptions:
    known = [setting.name for setting in fields(ReadOptions)]
    if unknown := [name for name in settings if name not in known]:
        raise InputError(
            f"A corpus has no setting {some_of(unknown)}. Its settings are {some_of(known, 20)}."
        )
    return ReadOptions(**settings)


def _read(given: Any, source: CorpusFiles) -> tuple[Layout, CorpusTables]:
    if is_list(given):
        if source.options.format not in (None, TEXT.name):
            raise InputError("A list of strings has no format. Leave out --format.")
        _refuse_column_settings(source)
        return TEXT, from_strings(given, source)
    if (other := find_other_format(source)) is not None:
        return _read_with(other, source)
    return _read_layout(source, given if isinstance(given, pd.DataFrame) else None)


def _read_with(other: Format, source: CorpusFiles) -> tuple[Layout, CorpusTables]:
    """Another's format gives a plain table, which gets every check that such a table does."""
    rows = rows_from(other, source)
    source.used.extend(source.files)
    options = replace(
        source.options,
        format=(WORDS if "word" in rows else SENTENCES).name,
        language=source.options.language or getattr(other, "language", None),
    )
    stand_in = f"{source}, as the format {other.name} read it"
    layout, tables = _read_layout(replace(source, options=options, stand_in=stand_in), rows)
    credit: dict[str, Any] = {key: getattr(other, key, None) for key in ("citation", "licence")}
    language = options.language or tables.language
    return replace(layout, name=other.name, **credit), replace(tables, language=language)


def _read_layout(source: CorpusFiles, frame: pd.DataFrame | None) -> tuple[Layout, CorpusTables]:
    layout, chosen = recognise(source, frame)
    if layout is TEXT:
        _refuse_column_settings(source)
        return layout, from_text_files([c.file for c in chosen if c.file], source)
    if "text" in layout.columns:
        return layout, from_sentence_rows(read_rows(layout, chosen, source), source)
    prepare = layout.prepare or (lambda rows, _: rows)
    return layout, from_word_rows(
        prepare(read_rows(layout, chosen, source), source), layout, source
    )


def _refuse_column_settings(source: CorpusFiles) -> None:
    if source.options.where or source.options.measures or source.options.columns:
        raise InputError(
            f"{source} was read as a text, which has no columns for --column, --where or "
            "--measure. Leave them out."
        )
