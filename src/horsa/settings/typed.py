"""The settings as typed keywords, for editors and type checkers. A test keeps them complete."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

Names: TypeAlias = str | Iterable[str | int]
File: TypeAlias = str | os.PathLike[str]


class EncodeKeywords(TypedDict, total=False):
    format: Any
    columns: Mapping[str, str]
    where: Mapping[str, Any]
    measures: Names
    skipped: Literal["zero", "missing"]
    empty_cells: Literal["missing", "skipped"] | None
    first_pass: Literal["corpus", "strict"]
    odd_readings: Literal["refuse", "drop"]
    regions: Literal["split", "keep"] | None
    language: str | None
    encoding: str | None
    separator: Literal["tab", "semicolon", "comma", "bar", "space"] | None
    decimal: Literal["point", "comma"] | None
    first_sentences: int | None
    unit: Literal["sentence", "word"]
    context: Literal["none", "passage"] | None
    layers: Names | int
    pooling: str
    start_token: bool
    word_boundary: Literal["leading", "trailing"] | None
    truncate: bool
    device: str
    dtype: Literal["float32", "bfloat16"]
    trust_remote_code: bool
    allow_pickle: bool
    threads: int | None
    scheduler: Any
    cache: bool


class AnalysisKeywords(TypedDict, total=False):
    targets: Names | None
    controls: Names | None
    categorical: Names
    spillover: int | None
    equivalence: float
    resamples: int
    seed: int
    anova_ungrouped: Literal["omit", "out"]
    covariates: Any
    exclude_readers: Names
    exclude_sentences: Names


class RunKeywords(EncodeKeywords, AnalysisKeywords, total=False):
    distance: str | None
    distances: Mapping[str, str]
    normalize: Literal["none", "center", "zscore", "length"]
    comparison: str
    rsm_comparison: str
    pairs: Names
    sample: int | None
    baselines: Names
    baseline_seeds: int
    sample_seed: int | None
    features: str | Iterable[Any]
    frequencies: File | None
    frequency_columns: Names
    trees: File | None
    yngve: Literal["mean", "sum", "max"]
    yngve_punctuation: bool
    surprisal: File | None
