"""Sentences as tf-idf bags of words."""

import unicodedata

from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from horsa.encoders.sentences import Sentences
from horsa.encoders.source import Source


def open_tfidf(label: str, sentences: Sentences) -> Source:
    """Weigh each word by its count and its smoothed inverse frequency over the sentences."""
    # scikit-learn's own tokens would lose "I" and "a", and cut Indic words at their vowels.
    vectorizer = TfidfVectorizer(analyzer=lambda words: [term(word) for word in words])
    vectors = csr_array(vectorizer.fit_transform(sentences.words))
    vectors.sort_indices()
    return Source(
        label=label,
        layers=(1,),
        depth=1,
        widths=(vectors.shape[1],),
        # Correlation distance would order the sentences that share no word by their length.
        distance="cosine",
        provenance={"kind": "tfidf", "spec": "tfidf", "vocabulary": vectors.shape[1]},
        compute=lambda work: [vectors],
    )


def term(word: str) -> str:
    """Return a word without case or the punctuation around it. Punctuation alone is kept.

    >>> [term(word) for word in ["“Don’t,”", "e-mail.", "--"]]
    ["don't", 'e-mail', '--']
    """
    word = unicodedata.normalize("NFC", word).casefold().replace("’", "'")
    marks = "".join(mark for mark in word if unicodedata.category(mark)[0] in "PZ")
    return word.strip(marks) or word
