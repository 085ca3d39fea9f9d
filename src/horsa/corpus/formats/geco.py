"""GECO, the Ghent corpus of a whole novel: the makers' workbooks, and a well-known export.

The novel is one text, so its screens serve as documents.
"""

from dataclasses import replace

import pandas as pd

from horsa.corpus.codes import renamed
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL, Layout
from horsa.corpus.named_rows import NamedRows
from horsa.corpus.reconcile.language import looks_english
from horsa.errors import InputError, notify, some_of
from horsa.files.cells import as_text, recode

# The word ends sentence 1-283. From it to the end of part 1, the published ids stand a row early.
_FIRST_SHIFTED, _ITS_SENTENCE = "1-41-87", "1-283"


def _material(source: CorpusFiles, language: str) -> pd.DataFrame | None:
    """Return the word list, indexed by WORD_ID. It lacks punctuation and about 2,000 words."""
    names = ("SENTENCE_ID", "WORD")
    # The Dutch material calls the word's id IA_ID.
    table = source.companion_table(
        "EnglishMaterial" if language == "en" else "DutchMaterial",
        ("WORD_ID", *names),
        ("IA_ID", *names),
    )
    if table is None:
        return None
    words = pd.DataFrame({name: table.text(name) for name in names})
    words = words.set_index(table.text(table.find("WORD_ID") or "IA_ID"))
    words = words[~words.index.duplicated()]
    sentences = words["SENTENCE_ID"]
    if language == "en" and sentences.get(_FIRST_SHIFTED, _ITS_SENTENCE) != _ITS_SENTENCE:
        shifted = (words.index == _FIRST_SHIFTED).cumsum().astype(bool)
        shifted &= words.index.str.startswith("1-")
        sentences = sentences.mask(shifted, sentences.shift())
        notify(f"GECO's shifted sentence ids, from word {_FIRST_SHIFTED} on, were put right.")
    return words.assign(SENTENCE_ID=sentences.where(sentences.str.fullmatch(r"\d+-\d+"), ""))


def _look_up(ids: pd.Categorical, values: pd.Series) -> pd.Categorical:
    return recode(ids, lambda distinct: values.reindex(distinct).fillna(""))


def _add_sentences(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    frame = rows.frame
    if "LANGUAGE" in frame and frame["LANGUAGE"].nunique() > 1:
        raise InputError(
            f"{source} holds texts in several languages: {some_of(frame['LANGUAGE'].unique())}. "
            "Choose one, as in --where LANGUAGE=Dutch."
        )
    language = "nl" if looks_english(frame["word"].iloc[:5000]) is False else "en"
    material = _material(source, language)
    if material is None:
        notify("GECO's material file is not beside the data, so a sentence splitter cut the text.")
        return replace(rows, language=language)
    sentences = _look_up(frame["WORD_ID"].array, material["SENTENCE_ID"])
    return replace(
        rows,
        frame=frame.assign(sentence_id=sentences),
        columns={**rows.columns, "sentence_id": "SENTENCE_ID of the material"},
        language=language,
    )


GECO = Layout(
    name="geco",
    recognised_by=("PP_NR", "PART", "TRIAL", "WORD_ID_WITHIN_TRIAL", "WORD_ID", "WORD"),
    columns={
        "reader": "PP_NR",
        "document": "PART+TRIAL",
        "passage": "PART+TRIAL",
        "position": "WORD_ID_WITHIN_TRIAL",
        "word": "WORD",
        "first_pass_skip": "WORD_SKIP",
    },
    measures={TOTAL: "WORD_TOTAL_READING_TIME", FIRST_PASS: "WORD_GAZE_DURATION"},
    durations=("WORD_FIRST_FIXATION_DURATION", "WORD_GO_PAST_TIME", "WORD_SELECTIVE_GO_PAST_TIME"),
    empty_is_skipped=(TOTAL, FIRST_PASS),
    fixed_order=True,
    companions="Material|SubjectInformation",
    carried=("WORD_ID", "LANGUAGE"),
    prepare=_add_sentences,
    citation=(
        "Cop, Dirix, Drieghe and Duyck (2017). Presenting GECO. Behavior Research Methods "
        "49:602-615."
    ),
    licence="not stated",
)


def _restore_export(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """Take screens and positions from the original word ids, and letter case from the material."""
    frame = rows.frame
    ids = frame["word_id_orig"].array
    if not (valid := ids.categories.str.fullmatch(r"\d+-\d+-\d{1,9}")).all():
        raise InputError(
            f"{source}: word_id_orig is {ids.categories[~valid][0]!r}, not part-trial-position. "
            "A spreadsheet may have turned it into a date; restore the original file."
        )
    screens = renamed(ids, r"-\d+$", "")
    frame = frame.assign(
        reader=renamed(frame["reader"].array, "-relfix-feats$", ""),
        passage=screens,
        document=screens,
        position=ids.categories.str.replace(r".*-", "", regex=True).astype(float)[ids.codes],
    )
    source.doubt(
        "This export of GECO lacks about 2,000 words (many are names) and all punctuation, so a "
        "model does not see the text that the readers saw."
    )
    material = _material(source, "en")
    if material is None:
        notify("The words are in lower case, since EnglishMaterial is not beside the files.")
        return replace(rows, frame=frame)
    cased = _look_up(ids, material["WORD"])
    listed = cased != ""
    words = as_text(pd.Series(cased).astype("str").where(listed, frame["word"].astype("str").array))
    # The export files the words that have no sentence under one false id.
    has_sentence = ~listed | (_look_up(ids, material["SENTENCE_ID"]) != "")
    sentences = as_text(frame["sentence_id"].where(has_sentence))
    return replace(rows, frame=frame.assign(word=words, sentence_id=sentences))


EXPORT = replace(
    GECO,
    recognised_by=("sentence_id", "word_id_orig", "word", "TRT"),
    columns={"reader": "file", "sentence_id": "sentence_id", "word": "word"},
    measures={TOTAL: "TRT"},
    empty_is_skipped=(),
    language="en",
    carried=("word_id_orig",),
    prepare=_restore_export,
)
