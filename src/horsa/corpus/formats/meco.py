"""MECO, the Multilingual Eye-movement Corpus: native (L1) and second-language (L2) readers."""

from dataclasses import replace

from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, TOTAL, Layout
from horsa.corpus.named_rows import NamedRows
from horsa.corpus.reconcile.language import looks_english
from horsa.errors import InputError, some_of

L1_CITATION = (
    "Siegelman et al. (2022). Behavior Research Methods 54(6). doi:10.3758/s13428-021-01772-6."
)
L2_CITATION = "Kuperman et al. (2023). Studies in Second Language Acquisition 45(1):3-37."

_ISO_CODES = {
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


def _find_language(rows: NamedRows, source: CorpusFiles) -> NamedRows:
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
            "Choose one, as in --where lang=en."
        )
    (code,) = codes
    return replace(rows, language=_ISO_CODES.get(code, code))


def _columns(text: str, position: str, word: str) -> dict[str, str]:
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


VERSION_1 = Layout(
    name="meco",
    recognised_by=("uniform_id", "trialid", "ianum", "ia"),
    columns=_columns("trialid", "ianum", "ia"),
    measures={TOTAL: "dur", FIRST_PASS: "firstrun.dur"},
    durations=("firstrun.gopast", "firstrun.gopast.sel", "firstfix.dur"),
    empty_is_skipped=(TOTAL, FIRST_PASS),
    never_fixated=("skip", 1),
    carried=("lang",),
    prepare=_find_language,
    citation=f"L1: {L1_CITATION} L2: {L2_CITATION}",
    licence="L1: CC BY 4.0; L2: see https://osf.io/q9h43/",
)

VERSION_2 = replace(
    VERSION_1,
    recognised_by=("uniform_id", "itemid", "wordnum", "word"),
    # Here trialid is shifted for some readers.
    columns=_columns("itemid", "wordnum", "word"),
)

SENTENCE_TABLE = replace(
    VERSION_1,
    recognised_by=("uniform_id", "sentnum", "sent", "sent.nwords"),
    refusal=(
        "this is MECO's sentence table, which cuts each sentence's text to 10 characters, so no "
        "model can read it. Use MECO's word table (joint_data_trimmed), which has the full text."
    ),
)
