"""What the user gave as a corpus: a path, an open corpus's name, a table or a list of strings."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from horsa.corpus.formats import eye_tracking, self_paced
from horsa.corpus.layout import Layout
from horsa.corpus.options import ReadOptions
from horsa.corpus.recognition import TABLE_SUFFIXES
from horsa.corpus.source import CorpusFiles
from horsa.errors import InputError, notify, some_of
from horsa.io.streams import File, holds_result, list_files, split_part
from horsa.runtime.cache import Cache
from horsa.runtime.download import Download, fetch


@dataclass(frozen=True)
class OpenCorpus:
    """Where a corpus is published, and on what terms."""

    citation: str | None
    licence: str | None
    downloads: tuple[Download, ...]


def _published(layout: Layout, *downloads: Download) -> OpenCorpus:
    return OpenCorpus(layout.citation, layout.licence, downloads)


_GECO = "https://expsy.ugent.be/downloads/geco/files"
_NATURAL_STORIES = (
    "https://raw.githubusercontent.com/languageMIT/naturalstories/"
    "4700daad696e942f5aba23c957a7423d0de66612"
)

OPEN_CORPORA = {
    "geco": _published(
        eye_tracking.GECO,
        Download(
            "MonolingualReadingData.xlsx",
            f"{_GECO}/MonolingualReadingData.xlsx",
            "sha256:f795b2c76bf70cc52650cb3b269c7a9bf7330193f58399c5af02323ecb7d1d73",
        ),
        Download(
            "EnglishMaterial.xlsx",
            f"{_GECO}/EnglishMaterial.xlsx",
            "sha256:22b5ed0d2611ff7014377ab1c9ebee297cc563c8a5b75070b0d0f13b63006363",
        ),
    ),
    "meco": OpenCorpus(
        eye_tracking.MECO_L1_CITATION,
        "CC BY 4.0",
        (
            Download(
                "joint_l1_data_trimmed_version2.1.rda",
                "https://osf.io/download/6996d71d00304e86926568b7/",
                "sha256:fcbd4af5aee2127016a307f242e4a30c9569c94682b172dc5930198608065c00",
            ),
        ),
    ),
    "meco-l2": OpenCorpus(
        eye_tracking.MECO_L2_CITATION,
        "see https://osf.io/q9h43/",
        (
            Download(
                "joint_data_l2_trimmed_version2.0.rda",
                "https://osf.io/download/re7uy/",
                "md5:3d10225781faf413467104dcc4e071e0",
            ),
        ),
    ),
    "natural-stories": _published(
        self_paced.NATURAL_STORIES,
        Download(
            "processed_wordinfo.tsv",
            f"{_NATURAL_STORIES}/naturalstories_RTS/processed_wordinfo.tsv",
            "sha256:047d2a0b84eff99d90535d1517f7fa7d466b81fbd60e990f2f08caac04d8aa56",
        ),
        Download(
            "all-parses-aligned.txt.penn",
            f"{_NATURAL_STORIES}/parses/penn/all-parses-aligned.txt.penn",
            "sha256:2937f60e07b38eb8cf3f9cf7b8c66dd1bbd81d773e352f8202515cbcdf9ddb2e",
        ),
    ),
    "onestop": _published(
        eye_tracking.ONESTOP,
        Download(
            "ia_Paragraph.csv.zip",
            "https://osf.io/download/4ajc8/",
            "md5:9b9548e49efdc7dbf63d4f3a5dc3af22",
        ),
    ),
    "potec": _published(
        eye_tracking.POTEC,
        Download(
            "reading_measures_merged.zip",
            "https://osf.io/download/3ywhz/",
            "md5:b7ada7ca91f3a807d873598b821de88d",
        ),
    ),
    "provo": _published(
        eye_tracking.PROVO,
        Download(
            "Provo_Corpus-Eyetracking_Data.csv",
            "https://osf.io/download/a32be/",
            "sha256:38aedcb29bc9171009916eb2bcc2375729f104a2a1005c64a563da94b611b9e7",
        ),
    ),
    "ucl": _published(
        eye_tracking.UCL,
        Download(
            "13428_2012_313_MOESM1_ESM.zip",
            "https://static-content.springer.com/esm/art%3A10.3758%2Fs13428-012-0313-y/"
            "MediaObjects/13428_2012_313_MOESM1_ESM.zip",
            "md5:77e3c0cacccb0a074a55d23aa8531ca5",
        ),
    ),
}


def fetch_corpus(name: str) -> list[Path]:
    """Return an open corpus's files, downloading those that the cache lacks."""
    corpus = OPEN_CORPORA[name]
    paths = fetch(corpus.downloads, Cache("corpora").folder / name)
    notify(f"Please cite {corpus.citation} Licence: {corpus.licence}.")
    return paths


CREDIT = (
    "A sample of OneStop Eye Movements (Berzak, Malmaud, Shubi, Meiri, Lion and Levy, 2025), from "
    "its makers' package scanpath-studio 0.44.0. Data CC BY 4.0; text CC BY-SA 4.0."
)


def demo_path() -> Path:
    """Return the embedded file: 2 readers, and 12 paragraphs of Guardian articles."""
    return Path(__file__).with_name("data") / "onestop-sample.csv"


CorpusSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Sequence[str]

_FILE_SUFFIXES = {*TABLE_SUFFIXES, ".zip", ".gz", ".bz2", ".xz", ".toml"}


def is_list(given: Any) -> bool:
    return (
        isinstance(given, list | tuple | pd.Series | np.ndarray) and getattr(given, "ndim", 1) == 1
    )


def locate(given: Any, options: ReadOptions) -> tuple[str, str | None, CorpusFiles]:
    """Return the corpus's name, the address that finds it again, and its files."""
    if isinstance(given, pd.DataFrame):
        return "DataFrame", None, CorpusFiles(None, (), options)
    if is_list(given):
        _check_strings(list(given))
        return "sentences", None, CorpusFiles(None, (), options, "The list")
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(
            f"A corpus is a path, a name, a DataFrame or a list of strings, not {given!r:.60}."
        )
    path, part = split_part(os.path.expanduser(given))  # noqa: PTH111 (never raises)
    name = os.fspath(given).lower()
    # After `horsa run provo --out provo`, the name must still mean the corpus.
    is_result = holds_result(path)
    if is_result and name not in OPEN_CORPORA:
        raise InputError(
            f"{path} holds a result, not a corpus. To repeat its study, give {path / 'study.toml'}."
        )
    if is_result or not os.path.lexists(path):
        if name not in OPEN_CORPORA:
            raise InputError(
                f"{path} does not exist, and is not the name of an open corpus "
                f"({', '.join(OPEN_CORPORA)}). Check the path."
            )
        paths = fetch_corpus(name)
        files = tuple(file for path in paths for file in list_files(path))
        return name, name, CorpusFiles(paths[0].parent, files, options)
    source = CorpusFiles(path, tuple(replace(f, part=part) for f in list_files(path)), options)
    absolute = path.resolve()
    if part:
        return part, f"{absolute}:{part}", source
    return absolute.name if path.is_dir() else File(path).stem, str(absolute), source


def _check_strings(entries: list[Any]) -> None:
    if not entries:
        raise InputError("The list of sentences is empty. Give one string for each sentence.")
    if all(map(_is_address, entries)):
        raise InputError(
            f"The list holds files or corpora ({some_of(entries, 3)}), but a list is read as one "
            "sentence an entry. Give one file, or the folder that holds them all."
        )
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, str):
            raise InputError(
                f"Entry {number:,} of the list is {entry!r:.60}, not text. Give each sentence as "
                "one string, with spaces between its words."
            )


def _is_address(entry: Any) -> bool:
    if not isinstance(entry, str):
        return isinstance(entry, os.PathLike)
    is_file_name = PurePath(entry).suffix.lower() in _FILE_SUFFIXES
    return is_file_name or entry in OPEN_CORPORA or os.path.lexists(entry)
