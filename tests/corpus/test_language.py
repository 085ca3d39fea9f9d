"""The language of a text that nobody has named."""

import pytest

from horsa import read_corpus

TEXTS = {
    "de": "Der Hund lief durch den Garten. | Sie wollte nicht nach Hause. | Es regnete lange.",
    "nl": "De hond liep door de tuin. | Zij wilde niet naar huis. | Het regende de hele dag.",
    "fr": "Le chien a traversé le jardin. | Elle n'a pas voulu rentrer. | Il a plu hier soir.",
    "es": "El perro corrió por el jardín. | Ella no quería volver a casa. | Llovió todo el día.",
    "ru": "Собака бежала через сад. | Она не хотела идти домой. | Весь день шёл дождь.",
    "en": "bear | chisel | celery | igloo | pliers | barn | lettuce | airplane | beetle | spoon",
    "und": "Rhedodd y ci drwy'r ardd. | Doedd hi ddim eisiau mynd adref. | Roedd hi'n bwrw glaw.",
}


@pytest.mark.parametrize(
    "code", [pytest.param(code, marks=[pytest.mark.slow] * (code != "de")) for code in TEXTS]
)
def test_the_language_is_told_from_the_words(code):
    assert read_corpus(TEXTS[code].split("|") * 4).language == code


def test_a_named_language_is_believed():
    assert read_corpus(TEXTS["de"].split("|"), language="en").language == "en"
