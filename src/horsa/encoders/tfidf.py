"""Sentences as tf-idf bags of words."""

import unicodedata
from dataclasses import replace

from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from horsa.data.items import Items
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.plugged import open_encoder
from horsa.encoders.protocol import Encoder
from horsa.errors import InputError


class TfIdf(Encoder):
    """Weighs each word by its count and its smoothed inverse frequency over the sentences."""

    label = "tf-idf"
    # Correlation distance would order the sentences that share no word by their length.
    distance = "cosine"

    def encode(self, items: Items) -> csr_array:
        if items.unit == "word":
            raise InputError(
                "To tf-idf, all different words are equally far apart. Do without that model, "
                "or use --unit sentence."
            )
        # scikit-learn's own tokens would lose "I" and "a", and cut Indic words at their vowels.
        vectorizer = TfidfVectorizer(analyzer=lambda words: [term(word) for word in words])
        return csr_array(vectorizer.fit_transform(items.words_in(items.spans)))


def open_tfidf(request: Request) -> CheckedModel:
    request.require_vectors()
    model = open_encoder(TfIdf(), request, "tfidf")
    own = {"kind": "tfidf", "vocabulary": model.widths[0]}
    return replace(model, provenance=model.provenance | own)


def term(word: str) -> str:
    """Return a word without case or the punctuation around it. Punctuation alone is kept.

    >>> [term(word) for word in ["“Don’t,”", "e-mail.", "--"]]
    ["don't", 'e-mail', '--']
    """
    word = unicodedata.normalize("NFC", word).casefold().replace("’", "'")
    marks = "".join(mark for mark in word if unicodedata.category(mark)[0] in "PZ")
    return word.strip(marks) or word
