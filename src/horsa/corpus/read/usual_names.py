"""What labs call their columns."""

import re
from collections.abc import Iterable, Sequence

from horsa.corpus.named_rows import TEXT_FEATURES
from horsa.files.headers import name_key

_NUMBER = "(id|nr|no|num|number|index|idx)"
_PATTERNS = {
    "reader": rf"(reader|subj|subject|participant|pp|ppt|worker|person)({_NUMBER}|name|code)?|md5",
    "sentence": rf"(sent|sentence){_NUMBER}?",
    "row": "id",
    "item": rf"(item|stim|stimulus){_NUMBER}?",
    "document": rf"(text|doc|document|story|article|para|paragraph|passage){_NUMBER}?",
    "experiment": rf"(exp|expt|experiment){_NUMBER}?",
    "condition": rf"(cond|condition){_NUMBER}?",
    "position": rf"(word|token|ia|region)({_NUMBER}|pos|position)|roi|zone|region|wnum",
    "order": rf"(trial|list|block|session){_NUMBER}?",
    "skipped": "(is|was|word|ia|total|firstpass|firstrun|fp)?skip(ped|ping)?",
    "fixations": "(is|was)?fixated|(n|num|number|numberof)fix(ation)?s?|(word|ia)?fix(ation)?count",
    "word": "token|eachword|words|form|region|content",
    "text": "sentence|sentences|sent|text|(sentence|item|full)text|fullsentence|stimulus",
}
_NOT_IDS = ("skipped", "fixations", "word", "text")


def called(columns: Iterable[str], *kinds: str) -> list[str]:
    """Return the columns that have a usual name for one of the kinds, the first kind's first.

    >>> called(["RT", "ItemNumber", "subj", "sent_id"], "sentence", "item")
    ['sent_id', 'ItemNumber']
    """
    keys = {column: name_key(column).replace("_", "") for column in columns}
    patterns = [re.compile(_PATTERNS[kind]) for kind in kinds]
    return list(
        dict.fromkeys(c for pattern in patterns for c in keys if pattern.fullmatch(keys[c]))
    )


def id_columns(columns: Iterable[str]) -> list[str]:
    """Return the columns that number or name something, and so measure nothing."""
    columns = list(columns)
    known = called(columns, *(kind for kind in _PATTERNS if kind not in _NOT_IDS))
    return [c for c in columns if c in known or re.search(r"[ _.-](?i:id|nr)$|[a-z]I[Dd]$", c)]


def measures_among(columns: Sequence[str], *, has_others: bool = False) -> tuple[str, ...]:
    """Return the numeric columns that are measures unasked. Features are, if nothing else is."""
    ids = set(id_columns(columns))
    values = tuple(name for name in columns if name not in ids)
    measures = tuple(name for name in values if name not in TEXT_FEATURES)
    return measures if measures or has_others else values
