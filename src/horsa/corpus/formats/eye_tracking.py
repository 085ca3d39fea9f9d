"""Eye-tracking corpora that are tables of words, and Data Viewer's interest-area reports."""

import re
from dataclasses import replace

import pandas as pd

from horsa.corpus.codes import is_among, renamed
from horsa.corpus.layout import FIRST_PASS, TOTAL, Layout, NamedRows
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.corpus.text import looks_english
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import as_text, recode
from horsa.io.table import name_key

_AREAS = {
    # This is the order of presentation. It does not name the item.
    "trial": "TRIAL_INDEX",
    "position": "IA_ID",
    "word": "IA_LABEL",
    # A word with IA_SKIP = 1 may still have been fixated later.
    "first_pass_skip": "IA_SKIP",
}

DATAVIEWER = Layout(
    name="dataviewer",
    recognised_by=("IA_LABEL",),
    columns={
        "reader": "RECORDING_SESSION_LABEL",
        "document": "document",
        "sentence_id": "sentence_id",
        **_AREAS,
    },
    measures={TOTAL: "IA_DWELL_TIME", FIRST_PASS: "IA_FIRST_RUN_DWELL_TIME"},
    durations=(
        "IA_FIRST_FIXATION_DURATION",
        "IA_REGRESSION_PATH_DURATION",
        "IA_SELECTIVE_REGRESSION_PATH_DURATION",
        "IA_SECOND_RUN_DWELL_TIME",
        "IA_LAST_RUN_DWELL_TIME",
    ),
    empty_is_skipped=(FIRST_PASS,),
    is_own=True,
    carried=("IA_FIRST_FIX_PROGRESSIVE",),
    prepare=lambda rows, _: _with_skip_flag(rows),
)


def _with_skip_flag(rows: NamedRows) -> NamedRows:
    frame = rows.frame
    if "first_pass_skip" in frame or "IA_FIRST_FIX_PROGRESSIVE" not in frame:
        return rows
    progressive = frame["IA_FIRST_FIX_PROGRESSIVE"].isin(["1", "1.0", "1,00", "1.00"])
    return replace(rows, frame=frame.assign(first_pass_skip=~progressive))


def _doubt_backward_numbers(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """The last word of text 18 carries another word's row of the norms, and so its sentence."""
    rows = _with_skip_flag(rows)
    if "sentence_id" in map(name_key, source.options.columns):
        return rows
    frame = rows.frame
    ids = frame["sentence_id"].array
    numbers = pd.to_numeric(ids.categories.str.replace(".*-", "", regex=True), errors="coerce")
    words = frame.assign(number=numbers[ids.codes]).sort_values("position", kind="stable")
    highest = words.groupby(["reader", "passage"], observed=True)["number"].cummax()
    backward = (words["number"] < highest).sort_index()
    if not backward.any():
        return rows
    first = frame[backward].iloc[0]
    notify(
        f"Sentence numbers that go backwards were ignored (first: {first['word']!r} in text "
        f"{first['passage']}). Such a word joins a sentence beside it."
    )
    return replace(
        rows, frame=frame.assign(sentence_id=as_text(frame["sentence_id"].mask(backward)))
    )


PROVO = replace(
    DATAVIEWER,
    name="provo",
    recognised_by=("Participant_ID", "Text_ID", "IA_ID", "IA_LABEL", "Sentence_Number"),
    columns={
        "reader": "Participant_ID",
        "document": "Text_ID",
        "passage": "Text_ID",
        "sentence_id": "Text_ID+Sentence_Number",
        # Word and Word_Number come from the cloze norms, and have gaps and spreadsheet damage.
        **_AREAS,
    },
    language="en",
    legacy_encoding="latin-1",
    is_own=False,
    companions="Predictability_Norms",
    prepare=_doubt_backward_numbers,
    citation=(
        "Luke and Christianson (2018). The Provo Corpus. Behavior Research Methods 50. "
        "doi:10.3758/s13428-017-0908-4."
    ),
    licence="CC BY 4.0",
)


def _one_regime(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """Keep ordinary reading, unless the file has none or the user has chosen."""
    if "question_preview" not in rows.frame or source.filters_on("question_preview"):
        return rows
    previewed = is_among(rows.frame["question_preview"].array, ["True"])
    if previewed.all() or not previewed.any():
        return rows
    source.count("rows filtered out", previewed.sum())
    notify(
        "Readers who saw the question before the text were left out. "
        "--where question_preview=True chooses them instead."
    )
    return replace(rows, frame=rows.frame[~previewed].reset_index(drop=True))


ONESTOP = replace(
    DATAVIEWER,
    name="onestop",
    recognised_by=(
        *("participant_id", "article_batch", "article_id", "paragraph_id", "difficulty_level"),
        *("IA_ID", "IA_LABEL"),
    ),
    columns={
        "reader": "participant_id",
        "document": "article_batch+article_id",
        "passage": "article_batch+article_id+paragraph_id+difficulty_level",
        **_AREAS,
    },
    where={"practice_trial!": "True", "repeated_reading_trial!": "True"},
    language="en",
    is_own=False,
    carried=("question_preview",),
    prepare=_one_regime,
    citation=(
        "Berzak, Malmaud, Shubi, Meiri, Lion and Levy (2025). OneStop: A 360-Participant English "
        "Eye Tracking Dataset with Different Reading Regimes. Scientific Data. "
        "doi:10.1038/s41597-025-06272-2."
    ),
    licence="data CC BY 4.0, text CC BY-SA 4.0",
)


_COPCO_READERS = r"^participant_stats\.csv$"
#: P01 to P22 are all native readers without dyslexia.
_LATER_COPCO_READER = re.compile(r"P(2[3-9]|[3-9]\d)")


def _copco_readers(source: CorpusFiles) -> pd.DataFrame | None:
    """Read the groups. The table gained a column as each group joined the corpus."""
    names = ("subj", "dyslexia", "native_language")
    table = source.companion_table(_COPCO_READERS, names, names[:2], names[:1])
    if table is None:
        return None
    readers = pd.DataFrame({name: table.text(name) for name in names if table.find(name)})
    return readers.drop_duplicates("subj").set_index("subj", drop=False)


def _refuse_mixed_groups(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """Its makers analyse readers with dyslexia and non-native readers apart."""
    ids = rows.frame["reader"].unique().astype("str")
    if len(ids) < 2 or source.filters_on("reader", "file", "subj"):
        return rows
    readers = _copco_readers(source)
    if readers is None or "native_language" not in readers or not set(ids) <= set(readers.index):
        if later := [name for name in ids if _LATER_COPCO_READER.fullmatch(name)]:
            raise InputError(
                f"{source}: from P23 on, CopCo has readers with dyslexia and non-native readers, "
                f"and the group of {some_of(later)} is not known. Put the latest "
                "participant_stats.csv into the folder, or choose readers with --where reader=."
            )
        return rows
    typical = {"dyslexia": "no", "native_language": "Danish"}
    for column, value in typical.items():
        is_typical = readers.loc[ids, column].str.contains(value, case=False)
        if is_typical.nunique() > 1 and not source.filters_on(column):
            raise Mendable(
                f"{source} mixes readers who differ in {column}, whom CopCo's makers analyse "
                "apart. Choose one group with --where, or name several to have them together.",
                {"where": {column: value}},
            )
    return rows


COPCO = Layout(
    name="copco",
    recognised_by=("speechId", "paragraphId", "sentenceId", "wordId", "word"),
    columns={
        "reader": "file",
        "document": "speechId",
        "sentence_id": "speechId+paragraphId+sentenceId",
        "trial": "trialId",
        "position": "wordId",
        "word": "word",
    },
    read_together="speechId+paragraphId",  # a screen, and a trial
    measures={TOTAL: "word_total_fix_dur", FIRST_PASS: "word_first_pass_dur"},
    durations=("word_first_fix_dur", "word_go_past_time", "word_mean_fix_dur"),
    empty_is_skipped=(TOTAL, FIRST_PASS),
    never_fixated=("number_of_fixations", 0),
    language="da",
    companions=_COPCO_READERS,
    about_readers=_copco_readers,
    prepare=_refuse_mixed_groups,
    citation=(
        "Hollenstein, Barrett and Björnsdóttir (2022). The Copenhagen Corpus of Eye Tracking "
        "Recordings from Natural Reading of Danish Texts. LREC."
    ),
    licence="CC BY 4.0",
)


# The word ends sentence 1-283. From it to the end of part 1, the published ids stand a row early.
_FIRST_SHIFTED, _ITS_SENTENCE = "1-41-87", "1-283"


def _geco_material(source: CorpusFiles, language: str) -> pd.DataFrame | None:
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


def _add_geco_sentences(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    frame = rows.frame
    if "LANGUAGE" in frame and frame["LANGUAGE"].nunique() > 1:
        raise InputError(
            f"{source} holds texts in several languages: {some_of(frame['LANGUAGE'].unique())}. "
            f"Choose one, as in --where LANGUAGE={frame['LANGUAGE'].iloc[0]}."
        )
    language = "nl" if looks_english(frame["word"].iloc[:5000]) is False else "en"
    material = _geco_material(source, language)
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


# The novel is one text, so its screens serve as documents.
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
    prepare=_add_geco_sentences,
    citation=(
        "Cop, Dirix, Drieghe and Duyck (2017). Presenting GECO. Behavior Research Methods "
        "49:602-615."
    ),
    licence="not stated",
)


def _restore_geco_export(rows: NamedRows, source: CorpusFiles) -> NamedRows:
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
    material = _geco_material(source, "en")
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


GECO_EXPORT = replace(
    GECO,
    recognised_by=("sentence_id", "word_id_orig", "word", "TRT"),
    columns={"reader": "file", "sentence_id": "sentence_id", "word": "word"},
    measures={TOTAL: "TRT"},
    empty_is_skipped=(),
    language="en",
    carried=("word_id_orig",),
    prepare=_restore_geco_export,
)


MECO_L1_CITATION = (
    "Siegelman et al. (2022). Behavior Research Methods 54(6). doi:10.3758/s13428-021-01772-6."
)
MECO_L2_CITATION = "Kuperman et al. (2023). Studies in Second Language Acquisition 45(1):3-37."

_MECO_ISO_CODES = {
    "ba": "eu",
    "bp": "pt",
    "ch": "zh",
    "du": "nl",
    "ee": "et",
    "ge": "de",
    "gr": "el",
    "ic": "is",
    "se": "sr",
    "sp": "es",
}


def _find_meco_language(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """`lang` is the readers' first language, which in the L2 part is not that of the text."""
    if "lang" not in rows.frame:
        return rows
    sites = dict(list(rows.frame["word"].groupby(rows.frame["lang"], observed=True)))
    if all(looks_english(words.iloc[:5000]) for words in sites.values()):
        return replace(rows, language="en")
    # Sites that share a language are told apart after an underscore, as in ge_po.
    codes = {str(site).partition("_")[0] for site in sites}
    if len(codes) > 1:
        raise InputError(
            f"{source} holds texts in several languages: {some_of(sorted(map(str, sites)), 30)}. "
            f"Choose one, as in --where lang={'en' if 'en' in sites else min(map(str, sites))}."
        )
    (code,) = codes
    return replace(rows, language=_MECO_ISO_CODES.get(code, code))


def _meco_columns(text: str, position: str, word: str) -> dict[str, str]:
    return {
        "reader": "uniform_id",
        "document": text,
        "passage": text,
        "sentence_id": f"{text}+sentnum",
        # Everyone read the texts in the order of their numbers.
        "trial": text,
        "position": position,
        "word": word,
        "first_pass_skip": "firstrun.skip",
    }


MECO_1 = Layout(
    name="meco",
    recognised_by=("uniform_id", "trialid", "ianum", "ia"),
    columns=_meco_columns("trialid", "ianum", "ia"),
    measures={TOTAL: "dur", FIRST_PASS: "firstrun.dur"},
    durations=("firstrun.gopast", "firstrun.gopast.sel", "firstfix.dur"),
    empty_is_skipped=(TOTAL, FIRST_PASS),
    never_fixated=("skip", 1),
    splits_at_hyphens=True,
    carried=("lang",),
    prepare=_find_meco_language,
    citation=f"L1: {MECO_L1_CITATION} L2: {MECO_L2_CITATION}",
    licence="L1: CC BY 4.0; L2: see https://osf.io/q9h43/",
)

MECO_2 = replace(
    MECO_1,
    recognised_by=("uniform_id", "itemid", "wordnum", "word"),
    # Here trialid is shifted for some readers.
    columns=_meco_columns("itemid", "wordnum", "word"),
)

MECO_SENTENCES = replace(
    MECO_1,
    recognised_by=("uniform_id", "sentnum", "sent", "sent.nwords"),
    refusal=(
        "this is MECO's sentence table, which cuts each sentence's text to 10 characters, so no "
        "model can read it. Use MECO's word table (joint_data_trimmed), which has the full text."
    ),
)


POTEC = Layout(
    name="potec",
    recognised_by=(
        *("reader_id", "text_id", "sent_index_in_text", "word_index_in_sent", "word_with_punct"),
    ),
    columns={
        "reader": "reader_id",
        "document": "text_id",
        "sentence_id": "text_id+sent_index_in_text",
        "trial": "trial",
        "position": "word_index_in_sent",
        "word": "word_with_punct",
    },
    measures={TOTAL: "TFT", FIRST_PASS: "FPRT"},
    durations=("FRT", "FFD", "SFD", "FD", "RRT", "RPD_inc", "RPD_exc", "RBRT"),
    first_pass_is_strict=True,
    language="de",
    citation="Jakobi, Kern, Reich, Haller and Jäger. PoTeC. https://osf.io/dn5hp/.",
    licence="measures CC BY 4.0; the texts are under their publishers' copyright",
)

POTEC_OLDER = replace(
    POTEC,
    recognised_by=("reader", "itemid", "SentenceIndex", "WordIndexInSentence", "WORD"),
    columns={
        "reader": "reader",
        "document": "itemid",
        "sentence_id": "itemid+SentenceIndex",
        "trial": "trial",
        "position": "WordIndexInSentence",
        "word": "WORD",
    },
)


def _add_ucl_totals(rows: NamedRows, source: CorpusFiles) -> NamedRows:
    """There is no column of total times, so sum the fixations on each word."""
    if TOTAL in rows.measures:
        return rows
    fixations = source.companion_table(
        r"eyetracking\.fix", ("subj_nr", "sent_nr", "word_pos", "fix_duration")
    )
    if fixations is None:
        notify("There is no total fixation time, since eyetracking.fix.txt is not beside the file.")
        return rows
    durations = fixations.numbers("fix_duration")
    if (negative := durations < 0).any():
        place = fixations.place(int(negative.argmax()), "fix_duration")
        raise InputError(f"{place}: the duration is negative. Restore the original file.")
    keys = [fixations.text("subj_nr"), fixations.text("sent_nr"), fixations.numbers("word_pos")]
    # A fixation on no word has NaN for its position, and so drops out.
    totals = pd.Series(durations).groupby(keys).sum()
    frame = rows.frame
    words = pd.MultiIndex.from_arrays(
        [frame["reader"].astype("str"), frame["sentence_id"].astype("str"), frame["position"]]
    )
    return replace(
        rows,
        frame=frame.assign(**{TOTAL: totals.reindex(words, fill_value=0).to_numpy()}),
        measures=(TOTAL, *rows.measures),
        durations=(TOTAL, *rows.durations),
        columns={**rows.columns, TOTAL: "fix_duration, summed"},
    )


UCL = Layout(
    name="ucl",
    recognised_by=("subj_nr", "sent_nr", "word_pos", "word", "RTfirstpass"),
    columns={
        "reader": "subj_nr",
        "sentence_id": "sent_nr",
        "trial": "sent_pos",
        "position": "word_pos",
        "word": "word",
    },
    measures={FIRST_PASS: "RTfirstpass"},
    durations=("RTfirstfix", "RTrightbound", "RTgopast"),
    first_pass_is_strict=True,
    language="en",
    companions=r"stimuli|selfpacedreading|eyetracking\.(fix|subj)",
    prepare=_add_ucl_totals,
    citation=(
        "Frank, Fernandez Monsalve, Thompson and Vigliocco (2013). Reading time data for "
        "evaluating broad-coverage models of English sentence processing. Behavior Research "
        "Methods 45:1182-1190. doi:10.3758/s13428-012-0313-y."
    ),
    licence="not stated",
)
