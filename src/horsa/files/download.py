"""Files fetched once from their makers, checked, and kept in the cache."""

import sys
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


def fetch(download: Download, folder: Path) -> Path:
    """Return the file in `folder`, downloading it if it is absent or damaged."""
    import pooch
    import requests

    by_hand = f"Download {download.url} yourself, and save it as {folder / download.name}."
    # Its log would repeat what the messages here say.
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=_TIMEOUT_SECONDS)
    with writing_to(folder, CACHE_REMEDY):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            found = pooch.retrieve(
                download.url, download.checksum, download.name, folder, downloader=downloader
            )
        except requests.RequestException as error:
            status = error.response.status_code if error.response is not None else None
            cause = f"the server answered {status}" if status else "there is no connection"
            if (folder / download.name).exists():
                cause += ", and the copy in the cache does not match its checksum"
            raise InputError(f"Cannot download {download.name}: {cause}. {by_hand}") from error
        except ValueError as error:
            raise InputError(
                f"The file at {download.url} does not match its checksum, so it was not kept. Try "
                "again. If its makers have revised it, download it yourself and give its path."
            ) from error
    return Path(found)
