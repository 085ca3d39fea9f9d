"""Dependency parses from spaCy's small English model, cached block by block, and then mended."""

import functools
import re
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module, metadata
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from horsa.features.feature import Unavailable
from horsa.features.words import plain
from horsa.runtime.cache import Arrays, fingerprint
from horsa.runtime.work import Work

MODEL = "en_core_web_sm"
BLOCK_SENTENCES = 256

_UNUSED_COMPONENTS = ["ner", "lemmatizer", "attribute_ruler", "senter"]
_HYPHENATED = re.compile(r"\b\w+(-\w+)+")
# Some corpora make two interest areas of "well- known"; "pre- and post-war" is meant as it is.
_SPLIT_AT_HYPHEN = re.compile(r"(?<=\w)- (?=\w)(?!(?:and|or|to) )")
_QUOTATION_MARK = re.compile(r"[“”„«»]|''|^'|(?<=[.,;:!?])'(?!\w)")
_SINGLE_QUOTED = re.compile(r"(?<![\w.])'(\w(?:[^']|'\w)*)'(?!\w)")
_REMEDY = (
    f"Run `python -m spacy download {MODEL}`, install conda-forge's spacy-model-{MODEL}, "
    "or give --trees."
)


class Token(NamedTuple):
    word: str
    tag: str
    relation: str
    #: The place of its head in the sentence; its own place if it is a root.
    head: int


def parser_version() -> str:
    """Return the model's version, without the seconds that importing spaCy takes."""
    try:
        return metadata.version(MODEL)
    except metadata.PackageNotFoundError:
        raise Unavailable(f"no parser is installed. {_REMEDY}") from None


def parse(texts: Sequence[str], work: Work) -> Iterator[tuple[int, list[Token]]]:
    """Yield the number and the parse of each text, in any order."""
    starts = range(0, len(texts), BLOCK_SENTENCES)
    blocks = [texts[start : start + BLOCK_SENTENCES] for start in starts]
    # The first part changes whenever _parse_block comes to store something else for a text.
    parser = ("dependencies 2", MODEL, parser_version(), metadata.version("spacy"))
    keys = [fingerprint(parser, block) for block in blocks]
    for number, stored in work.here().named("Parsing").run(_parse_block, blocks, keys, "blocks"):
        tokens = list(map(Token, *(stored[field].tolist() for field in Token._fields)))
        end = 0
        for row, length in enumerate(stored["lengths"].tolist(), start=starts[number]):
            yield row, tokens[end : end + length]
            end += length


def _parse_block(texts: Sequence[str]) -> Arrays:
    parser = _load_parser()
    unparsed = (_limit_sentence_starts(parser.make_doc(_as_in_training(text))) for text in texts)
    documents = [_join_hyphenated(document) for document in parser.pipe(unparsed, batch_size=64)]
    tokens = [token for document in documents for token in document]
    return {
        "word": np.array([token.text for token in tokens], dtype=str),
        "tag": np.array([token.tag_ for token in tokens], dtype=str),
        "relation": np.array([token.dep_ for token in tokens], dtype=str),
        "head": np.array([token.head.i for token in tokens], dtype=np.int32),
        "lengths": np.array([len(document) for document in documents], dtype=np.int32),
    }


def _as_in_training(text: str) -> str:
    """Use the typography that the model knows best.

    >>> print(_as_in_training("‘It’s ours,’ said the dogs’ ‘owner’."))
    "It's ours," said the dogs' "owner".
    """
    text = _SPLIT_AT_HYPHEN.sub("-", " ".join(plain(text).split()))
    return _QUOTATION_MARK.sub('"', _SINGLE_QUOTED.sub(r'"\1"', text))


def _limit_sentence_starts(document: Any) -> Any:
    """Let the parser split a corpus's sentence only after a full stop, "!" or "?"."""
    after_stop = False
    for previous, token in pairwise(document):
        after_stop = not previous.text.strip(".!?") or (after_stop and previous.is_punct)
        if not after_stop:
            token.is_sent_start = False
    return document


def _join_hyphenated(document: Any) -> Any:
    """Make "well-known" one word again, as it is in the Penn Treebank."""
    with document.retokenize() as retokenizer:
        for match in _HYPHENATED.finditer(document.text):
            span = document.char_span(*match.span())
            if span is not None and len(span) > 1:
                retokenizer.merge(span)
    return document


@functools.cache
def _load_parser() -> Any:
    try:
        with warnings.catch_warnings():
            # spaCy imports every plug-in that is installed, and old ones warn as they compile.
            warnings.filterwarnings("ignore", message=".*invalid escape sequence")
            return import_module(MODEL).load(exclude=_UNUSED_COMPONENTS)
    except (ImportError, OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise Unavailable(f"spaCy's {MODEL} does not load ({cause}). {_REMEDY}") from error


SUBJECTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"}

_LOOSE_CLAUSES = {"parataxis", "ccomp", "advcl", "dep", "conj"}
# For the start of a conjunct's tag, the relations of the words that it can be coordinated with.
_PEERS = {"NN": {"dobj", "pobj", "attr"}, "IN": {"prep", "agent"}}


def repair(parse: Sequence[Token]) -> list[Token]:
    """Return the parse with each such word moved to the nearest place where it fits."""
    tokens = list(parse)
    for step in (_link_conjunction, _match_conjunct, _uncross):
        for place in range(len(tokens)):
            step(tokens, place)
    return tokens


def _link_conjunction(tokens: list[Token], place: int) -> None:
    """Make the clause after "and" a conjunct, and put "and" beside it."""
    link = tokens[place]
    if link.relation != "cc" or place + 1 == len(tokens):
        return
    if any(word > place for word in _dependents(tokens, link.head, {"conj"})):
        return
    clause = place + 1
    while place < tokens[clause].head != clause:
        clause = tokens[clause].head
    token = tokens[clause]
    is_clause = token.relation in _LOOSE_CLAUSES and _dependents(tokens, clause, SUBJECTS)
    if is_clause and token.head < place and not _is_within(tokens, token.head, place):
        tokens[clause] = token._replace(relation="conj")
        _attach(tokens, place, token.head)


def _match_conjunct(tokens: list[Token], place: int) -> None:
    """Coordinate a noun or a preposition with the last of its kind, never with a verb."""
    token = tokens[place]
    if token.relation != "conj" or not tokens[token.head].tag.startswith("VB"):
        return
    links = [word for word in _dependents(tokens, token.head, {"cc"}) if word < place]
    # One with a subject or a clause of its own is more likely part of a misread sentence.
    if not links or _dependents(tokens, place, SUBJECTS | {"relcl"}):
        return
    moved = (links[-1], place)
    for peer in reversed(range(token.head + 1, links[-1])):
        is_peer = tokens[peer].relation in _PEERS.get(token.tag[:2], ())
        if is_peer and not any(_is_within(tokens, peer, word) for word in moved):
            for word in moved:
                _attach(tokens, word, peer)
            return


def _uncross(tokens: list[Token], place: int) -> None:
    """Raise a phrase that is cut off from its head, as in "saw [a man] today [who sang]"."""
    head = tokens[place].head
    while tokens[head].head != head and not all(
        tokens[word].relation == "punct" or _is_within(tokens, word, head)
        for word in range(min(place, head) + 1, max(place, head))
    ):
        head = tokens[head].head
    _attach(tokens, place, head)


def _attach(tokens: list[Token], place: int, head: int) -> None:
    tokens[place] = tokens[place]._replace(head=head)


def _dependents(tokens: list[Token], head: int, relations: set[str]) -> list[int]:
    return [
        place
        for place, token in enumerate(tokens)
        if token.head == head and token.relation in relations
    ]


def _is_within(tokens: list[Token], place: int, head: int) -> bool:
    while place not in (head, tokens[place].head):
        place = tokens[place].head
    return place == head
