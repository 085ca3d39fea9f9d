"""Treebanks in CoNLL-U or CoNLL-X, as sentences without measures."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from horsa.corpus.layout import Layout
from horsa.corpus.source import CorpusFiles
from horsa.errors import InputError, notify
from horsa.io.streams import File, read_text
from horsa.io.tables import parsing

_NEEDLESS_SPACE = re.compile(r"(?<=[(\[]) | (?=(?:[.,;:!?)\]%]+|n't|'(?:s|re|ve|ll|d|m))(?: |$))")


def _text(sentence: Any) -> str:
    if text := sentence.metadata.get("text"):
        return text
    parts, covered = [], 0
    for token in sentence:
        number = token["id"]
        if isinstance(number, tuple) and number[1] == "-":  # one word, split into the next tokens
            covered = number[2]
        elif isinstance(number, tuple) or number <= covered:
            continue
        parts += [token["form"], "" if (token.get("misc") or {}).get("SpaceAfter") == "No" else " "]
    if "" in parts:
        return "".join(parts)
    notify("The treebank has no running text, so punctuation was joined to the words beside it.")
    return _NEEDLESS_SPACE.sub("", "".join(parts))


def _load(files: Sequence[File], source: CorpusFiles) -> pd.DataFrame:
    import conllu

    rows, has_documents = [], len(files) > 1
    for file in files:
        text, document = read_text(file, encoding=source.options.encoding), file.stem
        with parsing(file, "CoNLL"):
            # The other fields differ between the two standards, and are not needed.
            sentences = conllu.parse(
                text, field_parsers=dict.fromkeys(("head", "deps"), lambda *_: None)
            )
            for number, sentence in enumerate(filter(None, sentences), start=1):
                if sentence.metadata.keys() & {"newdoc", "newdoc id"}:
                    document = sentence.metadata.get("newdoc id") or f"{file.stem}-{number}"
                    has_documents = True
                name = sentence.metadata.get("sent_id") or str(number)
                if sum(token["id"] == 1 for token in sentence) > 1:
                    raise InputError(
                        f"{file}: sentence {name!r} starts again. End each with an empty line."
                    )
                rows.append((name, _text(sentence), document))
    table = pd.DataFrame(rows, columns=["sentence_id", "text", "document"])
    return table if has_documents else table.drop(columns="document")


CONLL = Layout(
    name="conll",
    recognised_by=(),
    starts_with=(
        rb"\s*(#[^\r\n]*[\r\n]+)*(1-\d+\t[^\r\n]*[\r\n]+)?"
        rb"1\t([^\t\r\n]+\t){5}(\d+|_)\t([^\t\r\n]+\t){2}[^\t\r\n]+(\r?\n|\r)([2#\r\n]|1\.1)"
    ),
    load=_load,
    columns={name: name for name in ("sentence_id", "text", "document")},
    measures={},
    is_own=True,
)
