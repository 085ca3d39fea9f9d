"""What a result records of its corpus."""

from typing import Any

from horsa.recorded import Recorded


class CorpusProvenance(Recorded):
    name: str
    language: str
    #: The path or name that finds it again; None for a DataFrame or a list.
    source: str | None
    format: str
    #: The settings of `read_corpus` that differ from their defaults.
    options: dict[str, Any]
    #: The file's column for each of horsa's.
    columns: dict[str, str]
    #: None in a result of 0.1.0, which says only what was asked for.
    strict_first_pass: bool | None = None
    #: The SHA-256 of each file that was read.
    files: dict[str, str]
    citation: str | None
    licence: str | None
    counts: dict[str, int]
    notices: list[str]
    #: Those of the notices which suggest that the files were misread.
    doubts: list[str] = []
    #: Passages whose sentences may not stand in the order in which they were read.
    unordered_passages: list[str] = []
    #: The words before which some of their passage is missing, by `word_id`.
    cuts: list[str] = []
    #: A checksum of each column of the sentences, as they were read.
    sentence_columns: dict[str, str]
