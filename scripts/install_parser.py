"""Install spaCy's English model: from its makers, or else conda-forge's build of it."""

import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import pyarrow

MAKERS = (
    "https://github.com/explosion/spacy-models/releases/download/"
    "en_core_web_sm-3.8.0/en_core_web_sm-3.8.0-py3-none-any.whl"
)
BUILD = "spacy-model-en_core_web_sm-3.8.0-pyhd8ed1ab_0"
CONDA_FORGE = f"https://conda.anaconda.org/conda-forge/noarch/{BUILD}.conda"
CONDA_FORGE_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


def from_makers() -> bool:
    command = [sys.executable, "-m", "pip", "install", "--retries", "0", "--no-deps", MAKERS]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def from_conda_forge() -> None:
    """A conda package is a zip around a zstd tar, so no conda program is needed."""
    pooch.get_logger().setLevel("WARNING")
    with TemporaryDirectory() as folder:
        package = pooch.retrieve(CONDA_FORGE, f"sha256:{CONDA_FORGE_SHA256}", path=folder)
        with zipfile.ZipFile(package) as outer:
            packed = pyarrow.BufferReader(outer.read(f"pkg-{BUILD}.tar.zst"))
    site = Path(sysconfig.get_path("purelib"))
    with tarfile.open(fileobj=pyarrow.CompressedInputStream(packed, "zstd"), mode="r|") as inner:
        for member in inner:
            if member.name.startswith("site-packages/") and (data := inner.extractfile(member)):
                target = site / member.name.removeprefix("site-packages/")
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(data.read())


if __name__ == "__main__" and not from_makers():
    try:
        from_conda_forge()
    except (OSError, ValueError) as error:
        sys.exit(f"Could not get en_core_web_sm, so Yngve scores will need --trees: {error}")
