"""Files fetched once from their makers, checked, and kept in the cache."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from horsa.errors import InputError
from horsa.runtime.cache import CACHE_REMEDY, writing_to

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Download:
    """A file's name in the cache, its address, and its checksum as "sha256:..." or "md5:..."."""

    name: str
    url: str
    checksum: str


def fetch(downloads: Sequence[Download], folder: Path) -> list[Path]:
    """Return the files in `folder`, downloading those that are absent or damaged."""
    import requests

    changed = []
    with writing_to(folder, CACHE_REMEDY):
        folder.mkdir(parents=True, exist_ok=True)
        for index, file in enumerate(downloads):
            if _is_intact(file, folder):
                continue
            try:
                _download(file, folder)
            except requests.RequestException as error:
                status = error.response.status_code if error.response is not None else None
                raise _unreachable(downloads[index:], folder, status) from error
            if not _is_intact(file, folder):
                changed.append(file)
    if changed:
        raise InputError(
            f"The file at {changed[0].url} does not match its checksum: the download failed, or "
            f"its makers have revised it. It was kept as {folder / changed[0].name}. Try again, "
            f"or, to use it as it is, give the folder {folder} in place of the corpus's name."
        )
    return [folder / file.name for file in downloads]


def _is_intact(file: Download, folder: Path) -> bool:
    import pooch

    algorithm, _, digest = file.checksum.partition(":")
    path = folder / file.name
    return path.is_file() and pooch.file_hash(str(path), algorithm) == digest


def _download(file: Download, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")  # it would repeat what the messages here say
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=_TIMEOUT_SECONDS)
    # Pooch is given no checksum, since it would delete a file that fails it.
    with TemporaryDirectory(prefix=".", dir=folder) as draft:
        arrived = pooch.retrieve(file.url, None, file.name, draft, downloader=downloader)
        Path(arrived).replace(folder / file.name)


def _unreachable(lacking: Sequence[Download], folder: Path, status: int | None) -> InputError:
    cause = f"the server answered {status}" if status else "the connection failed"
    if (folder / lacking[0].name).exists():
        cause += (
            ", and the copy in the cache does not match its checksum (to use it as it is, give "
            f"the folder {folder} in place of the corpus's name)"
        )
    places = "; ".join(f"{file.url} as {folder / file.name}" for file in lacking)
    return InputError(f"Cannot download {lacking[0].name}: {cause}. By hand, save {places}.")
