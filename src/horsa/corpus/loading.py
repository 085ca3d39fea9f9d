"""Reading a corpus, from wherever it is, and describing it for `horsa inspect`."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from horsa.corpus import checks
from horsa.corpus.assembly import from_sentence_rows, from_strings, from_text_files, from_word_rows
from horsa.corpus.corpus import Corpus, CorpusProvenance, check_unchanged, column_checksums
from horsa.corpus.covariates import from_item_rows
from horsa.corpus.layout import ITEMS, REGION_WORDS, SENTENCES, TEXT, WORDS, CorpusTables, Layout
from horsa.corpus.locating import OPEN_CORPORA, CorpusSource, is_list, locate
from horsa.corpus.options import Format, ReadOptions
from horsa.corpus.recognition import find_other_format, recognise, rows_from
from horsa.corpus.rows import read_rows
from horsa.corpus.source import CorpusFiles, Doubt, Mend, Mendable
from horsa.corpus.text import language_of
from horsa.corpus.words import with_repetition
from horsa.errors import HorsaWarning, InputError, collect_notices, notify, quietly, some_of
from horsa.options import storable
from horsa.rsa.vectors import FEWEST_SENTENCES

#: Each trial of a mend reads the corpus again.
_MOST_TRIALS = 10
_WRONG_COLUMNS = {"copies", "one-word", "re-readings", "several-sentences", "swapped"}
_MISSING = (
    "lost trials",
    "words without a row",
    "rows without a word",
    "rows without an id",
    "readings with other words",
    "missing total_fixation",
    "missing first_pass",
    "sentences with a missing measure",
)
_DUPLICATES = ("duplicate sentences", "repeated rows", "re-readings")
_IMPLAUSIBLE = ("measures in another unit", "implausibly long durations", "first pass above total")


def read_corpus(source: CorpusSource, **options: Any) -> Corpus:
    """Read an eye-tracking corpus, a table of words or sentences, or a text.

    Parameters
    ----------
    source : path, str, DataFrame or list of str
        A file, a folder or zip archive of files, the name of an open corpus (such as "provo"),
        a table, or a list with one sentence in each string. "FILE:NAME" is one data frame of R
        data, or one sheet of a workbook.
    **options
        The settings below. `format` may also be a `Format` of your own. In `columns`, an id may
        join several columns, as in "book+chapter", and a name that is not horsa's makes a further
        measure. In `where`, a text is split at commas, a list's items are not, and a "!" after the
        column drops the rows instead: ``{"list": [1, 2], "practice!": 1}``.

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
    return _read_soundly(source, options, FEWEST_SENTENCES)


def _read_soundly(source: CorpusSource, options: dict[str, Any], fewest: int) -> Corpus:
    corpus, problems = read_with_problems(source, options)
    if fewest <= len(corpus) < FEWEST_SENTENCES:
        problems = [one for one in problems if f"at least {FEWEST_SENTENCES} are needed" not in one]
    if problems:
        raise InputError(problems[0])
    return corpus


def as_corpus(
    source: Corpus | CorpusSource, options: dict[str, Any], *, fewest: int = FEWEST_SENTENCES
) -> Corpus:
    """Read a corpus for long work, or check one that has been read."""
    if isinstance(source, Corpus) and options:
        raise InputError(f"The corpus is read already; give {some_of(options)} to read_corpus.")
    corpus = source if isinstance(source, Corpus) else _read_soundly(source, options, fewest)
    check_unchanged(corpus)
    if signs := corpus.provenance.get("signs"):
        raise InputError(f"{corpus.name} may have been misread. {' '.join(signs)}")
    return corpus


def read_with_problems(given: CorpusSource, settings: dict[str, Any]) -> tuple[Corpus, list[str]]:
    """Read a corpus, and list whatever keeps it from being analysed."""
    options = _options(settings)
    with collect_notices() as notices:
        name, address, source = locate(given, options)
        try:
            layout, contents, problems = _checked(given, source)
        except Mendable as error:
            raise InputError(f"{error}{_advice(given, source, error.mends)}") from None
        language = options.language or contents.language or language_of(contents.words)
        doubts, signs = [], []
        for doubt in source.doubts:
            # A published corpus's defect is not the user's to mend.
            if layout.is_own and doubt.sign and doubt.sign not in options.accept:
                advice = _advice(given, source, doubt.mends)
                signs.append(
                    f"{doubt.message} If all is as it should be, use --accept {doubt.sign}.{advice}"
                )
                doubts.append(signs[-1])
            else:
                doubts.append(doubt.message)
            notify(doubts[-1])
    sentences = contents.sentences
    if contents.words:
        sentences = with_repetition(sentences, contents.words, contents.readings)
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
            if storable(value) != storable(getattr(defaults, key))
        },
        columns=dict(contents.columns),
        strict_first_pass=bool(contents.strict_first_pass),
        files=source.checksums(),
        citation=credit.citation,
        licence=credit.licence,
        counts={label: count for label, count in source.counts.items() if count},
        notices=notices,
        doubts=doubts,
        signs=signs,
        row=_row(layout, contents),
        own_columns=list(contents.own_columns),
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


def _checked(given: Any, source: CorpusFiles) -> tuple[Layout, CorpusTables, list[str]]:
    layout, contents = _read(given, source)
    if source.options.stimuli is not None and layout.name not in (WORDS.name, SENTENCES.name):
        raise InputError(f"The format {layout.name} has its own text. Leave out --stimuli.")
    if layout is ITEMS:
        return layout, contents, []
    checks.report_oddities(contents, source)
    checks.report_doubts(contents, layout, source)
    return layout, contents, list(checks.problems(contents, layout, source))


def _advice(given: Any, source: CorpusFiles, mends: Sequence[Mend]) -> str:
    """Return the first command that reads the files soundly, following one mend by another."""
    waiting, met = list(map(source.mended, mends)), set()
    for _ in range(_MOST_TRIALS):
        if not waiting:
            break
        trial, faults = waiting.pop(0), []
        try:
            with quietly():
                _, contents, problems = _checked(given, trial)
            faults = [doubt for doubt in trial.doubts if doubt.sign in _WRONG_COLUMNS]
            # An id that is too fine always reads, but makes copies.
            if not (problems or faults or contents.sentences["text"].duplicated().mean() > 0.4):
                return f" Try {trial.command()}"
        except InputError as error:
            faults = [Doubt(str(error), getattr(error, "mends", ()), None)]
        for fault in faults:
            if (remedy := fault.message[-60:]) not in met:  # another fault is a step forward
                met.add(remedy)
                waiting[:0] = map(trial.mended, fault.mends)
    return ""


def _row(layout: Layout, contents: CorpusTables) -> str:
    row = "a word" if len(contents.word_readings) else "a sentence"
    if REGION_WORDS in contents.word_readings:
        row = "a region of one or more words"
    return f"{layout.row or row}{', of one reader' * (len(contents.readings) > 0)}"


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
    if layout is ITEMS:
        assert chosen[0].table
        source.used.extend(source.files)
        return layout, from_item_rows(chosen[0].table, source)
    rows = read_rows(layout, chosen, source)
    if "text" in layout.columns:
        return layout, from_sentence_rows(rows, source)
    tables = from_word_rows(
        layout.prepare(rows, source) if layout.prepare else rows, layout, source
    )
    return replace(layout, row=getattr(chosen[0].table, "row", layout.row)), tables


def _refuse_column_settings(source: CorpusFiles) -> None:
    if source.options.where or source.options.measures or source.options.columns:
        raise InputError(
            f"{source} was read as a text, which has no columns for --column, --where or "
            "--measure. Leave them out."
        )


def inspect_corpus(source: CorpusSource, **options: Any) -> dict[str, Any]:
    """Describe a corpus in JSON values, even one that cannot be analysed.

    Notices are returned, not given as warnings. `problems` lists what would stop a run, and
    then what suggests a misreading.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HorsaWarning)
        corpus, problems = read_with_problems(source, options)
    provenance, sentences = corpus.provenance, corpus.sentences
    counts = provenance["counts"]
    read = counts.get("words with a reading")
    has_skips = read and "reader" in corpus.word_readings
    found = {
        "row": provenance["row"],
        "name": corpus.name,
        "format": provenance["format"],
        "language": corpus.language,
        "files": list(provenance["files"]),
        "columns": provenance["columns"],
        "own columns": provenance["own_columns"] or None,
        "rows": counts.get("rows"),
        "rows filtered out": counts.get("rows filtered out"),
        "readers": int(corpus.readings["reader"].nunique()),
        "documents": int(sentences["document"].nunique()) if "document" in sentences else 0,
        "sentences" if corpus.words else "items": len(sentences),
        "words": sum(map(len, corpus.words)) or None,
        "measures": list(corpus.measures),
        "medians": _medians(corpus),
        "skipping rate": round(counts.get("skipped words", 0) / read, 3) if has_skips else None,
        "missing data": _some(counts, _MISSING),
        "duplicates": _some(counts, _DUPLICATES),
        "implausible durations": _some(counts, _IMPLAUSIBLE),
        "sample sentences": _samples(corpus) if corpus.words else None,
        "citation": provenance["citation"],
        "licence": provenance["licence"],
        "notices": provenance["notices"],
        "problems": [*problems, *provenance["doubts"]],
    }
    return {label: value for label, value in found.items() if value is not None}


def _some(counts: dict[str, int], labels: tuple[str, ...]) -> dict[str, int]:
    return {label: counts[label] for label in labels if label in counts}


def _medians(corpus: Corpus) -> dict[str, float]:
    columns = {name: corpus.sentences[name].dropna() for name in corpus.measures}
    return {
        name: float(f"{column.median():.4g}") for name, column in columns.items() if len(column)
    }


def _samples(corpus: Corpus) -> dict[str, str]:
    """Show the first, middle and last sentence, since faults gather at a file's ends."""
    rows = corpus.sentences.iloc[sorted({0, len(corpus) // 2, len(corpus) - 1})]
    return dict(zip(rows["sentence_id"], rows["text"], strict=True))
