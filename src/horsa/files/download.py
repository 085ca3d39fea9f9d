"""Files fetched once from their makers, checked, and kept in the cache."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from horsa.errors import InputError
from horsa.files.atomic import writing_to
from horsa.files.cache import CACHE_REMEDY

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Download:
    """A file's name in the cache, its address, and its checksum as "sha256:..." or "md5:..."."""

    name: str
    url: str
    checksum: str


def fetch(downloads: Sequence[Download], folder: Path) -> list[Path]:
    """Return the files in `folder`, downloading those that are absent or damaged."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")  # it would repeat what the messages here say
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=_TIMEOUT_SECONDS)
    with writing_to(folder, CACHE_REMEDY):
        folder.mkdir(parents=True, exist_ok=True)
        for index, file in enumerate(downloads):
            try:
                pooch.retrieve(file.url, file.checksum, file.name, folder, downloader=downloader)
            except requests.RequestException as error:
                status = error.response.status_code if error.response is not None else None
                raise _unreachable(downloads[index:], folder, status) from error
            except ValueError as error:
                raise InputError(
                    f"The file at {file.url} does not match its checksum, so it was not kept. Try "
                    "again. If its makers have revised it, download it yourself and give its path."
                ) from error
    return [folder / file.name for file in downloads]


def _unreachable(lacking: Sequence[Download], folder: Path, status: int | None) -> InputError:
    cause = f"the server answered {status}" if status else "the connection failed"
    if (folder / lacking[0].name).exists():
        cause += ", and the copy in the cache does not match its checksum"
    places = "; ".join(f"{file.url} as {folder / file.name}" for file in lacking)
    return InputError(f"Cannot download {lacking[0].name}: {cause}. By hand, save {places}.")
