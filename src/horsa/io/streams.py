"""The bytes and the text of a file, in a folder or a zip archive, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import re
import string
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import IO, Any

import chardet

from horsa.errors import InputError, notify, some_of
from horsa.io import limits

ZIP_SIGNATURE = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError)


@dataclass(frozen=True)
class File:
    """A file on disk, or one member of the zip archive at `path`."""

    path: Path
    member: str | None = None
    #: The data frame or sheet that was named as FILE:NAME.
    part: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return str(self.path) if self.member is None else f"{self.path}/{self.member}"

    @property
    def name(self) -> str:
        """The file's own name, less a suffix that only tells of compression."""
        return _PACKED_SUFFIX.sub("", PurePosixPath(self.member or self.path.name).name)

    @property
    def is_bare(self) -> bool:
        """Whether a library can open `path` itself, and seek in it."""
        return self.member is None and self.name == self.path.name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


FileLike = str | os.PathLike[str] | File


def split_part(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Return the path, and the NAME of FILE:NAME if only that file exists."""
    file, _, part = os.fspath(given).rpartition(":")
    is_part = not os.path.lexists(given) and os.path.isfile(file)  # noqa: PTH113 (never raises)
    return (Path(file), part or None) if is_part else (Path(given), None)


def one_file(path: FileLike) -> File:
    """Return the file at `path`, or the only file in the zip archive there."""
    if isinstance(path, File):
        return path
    path, part = split_part(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one file in it.")
    files = list_files(path)
    if len(files) != 1:
        names = some_of(file.name for file in files)
        raise InputError(f"{path} holds {len(files)} files ({names}). Unpack it and name one.")
    return File(path, files[0].member, part)


def list_files(path: Path) -> list[File]:
    """List the files at `path`, going into folders and zip archives, and passing hidden ones.

    A result that was saved inside the folder is passed too, or it would be read as more data.
    """
    with _reading(path):
        if not path.is_dir():
            return _members(path)
        files: list[File] = []
        for folder, folders, names in os.walk(path, onerror=_raise):
            folders[:] = sorted(
                name
                for name in folders
                if not (_is_hidden(name) or holds_result(Path(folder, name)))
            )
            for name in sorted(names):
                if not _is_hidden(name):
                    found = Path(folder, name)
                    files += _members(found) if found.suffix.lower() == ".zip" else [File(found)]
            _check_count(len(files), path)
        return files


def holds_result(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("study.toml", "tables"))  # noqa: PTH110


@contextmanager
def open_bytes(file: File, *, whole: bool = False) -> Iterator[IO[bytes]]:
    """Open a file's unpacked bytes, to be read once from the start, and perhaps held `whole`."""
    with _reading(file), ExitStack() as stack:
        size = declared = _size_on_disk(file.path)
        stream: Any = stack.enter_context(file.path.open("rb"))
        if file.member is not None:
            archive = stack.enter_context(zipfile.ZipFile(stream))
            entry = archive.getinfo(file.member)
            if entry.flag_bits & 1:
                raise InputError(f"{file.path} is locked with a password. Unpack it first.")
            size, declared = entry.compress_size, entry.file_size
            check_unpacked(file, declared, size)
            stream = stack.enter_context(archive.open(entry))
        if whole:
            _check_whole(file, declared)
        start = stream.peek(8)
        for signature, decompress in _DECOMPRESSORS.items():
            if re.match(signature, start):
                stream = stack.enter_context(decompress(stream))
        yield io.BufferedReader(_Metered(stream, file, size))


def read_start(file: File, size: int) -> bytes:
    """Return a file's first unpacked bytes."""
    with open_bytes(file) as stream:
        return stream.read(size)


def read_bytes(file: File) -> bytes:
    """Return all of a file's unpacked bytes."""
    whole = io.BytesIO()
    with open_bytes(file, whole=True) as stream:
        while block := stream.read(1 << 24):
            whole.write(block)
            _check_whole(file, whole.tell())  # a compressed stream declares no size
    return whole.getvalue()


def _check_whole(file: File, size: int) -> None:
    if size > limits.MAX_WHOLE_BYTES:
        raise _too_large(file, limits.MAX_WHOLE_BYTES, "a file that is read whole")


def check_unpacked(file: File, unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks to more than any real one does."""
    if unpacked > limits.MAX_UNPACKED_BYTES:
        raise _too_large(file, limits.MAX_UNPACKED_BYTES, "an unpacked file")
    if unpacked > max(limits.SMALL_UNPACKED_BYTES, packed * limits.MAX_PACKING_RATIO):
        raise InputError(
            f"{file} unpacks to over {limits.MAX_PACKING_RATIO} times its size, which is the "
            "limit. If it is real data, unpack it first, or save it without compression."
        )


class Allowance:
    """Adds up the parts of a file that a library is about to unpack, and applies the limits."""

    def __init__(self, file: File) -> None:
        self._file, self._packed = file, file.path.stat().st_size
        self._taken = 0

    def take(self, size: int) -> None:
        self._taken += size
        if self._taken > self._packed:  # or else nothing is packed
            check_unpacked(self._file, self._taken, self._packed)


class _Metered(io.RawIOBase):
    """Counts bytes as they are unpacked, since compressed streams do not declare a size."""

    def __init__(self, stream: IO[bytes], file: File, packed: int) -> None:
        self._stream, self._file, self._packed, self._given = stream, file, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(len(buffer))
        self._given += len(block)
        check_unpacked(self._file, self._given, self._packed)
        buffer[: len(block)] = block
        return len(block)


@contextmanager
def _reading(place: File | Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{place} does not exist. Check the path.") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {place}: {error.strerror}.") from error
        raise InputError(
            f"{place} is damaged or cut short ({error}). Copy or download it again."
        ) from error


def _members(path: Path) -> list[File]:
    _size_on_disk(path)
    with path.open("rb") as stream:
        if stream.read(4) != ZIP_SIGNATURE:
            return [File(path)]
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(archive.namelist())
    except UnicodeDecodeError as error:
        raise zipfile.BadZipFile("unreadable names") from error
    if _WORKBOOK_PARTS.intersection(names):
        return [File(path)]
    _check_count(len(names), path)
    return [
        File(path, name)
        for name in names
        if name and not name.endswith("/") and not any(map(_is_hidden, PurePosixPath(name).parts))
    ]


def _size_on_disk(path: Path) -> int:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Save its contents to one.")
    if size > limits.MAX_FILE_BYTES:
        raise _too_large(path, limits.MAX_FILE_BYTES, "a file")
    return size


def _too_large(place: File | Path, limit: int, kind: str) -> InputError:
    return InputError(
        f"{place} is larger than {limit / limits.GIGABYTE:g} GB, the limit for {kind}. "
        "Keep only the columns that you need, or split it."
    )


def _check_count(count: int, path: Path) -> None:
    if count > limits.MAX_FILES:
        raise InputError(
            f"{path} holds over {limits.MAX_FILES:,} files, which is the limit. "
            "Name the folder that holds only the corpus."
        )


def _is_hidden(name: str) -> bool:
    # "~$" marks the lock file of a workbook that is open in Excel.
    return name.startswith((".", "~$", "__MACOSX"))


def _raise(error: OSError) -> None:
    raise error


_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_CODECS = (*_MARKED, "ascii", "utf-8", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK = 1 << 14

_LOWER, _CAPITAL = "[a-zƒšœžµß-öø-ÿ]", "[ŠŒŽŸÀ-ÖØ-Þ]"
_SYMBOL = "[^A-Za-zƒˆŠŒŽšœžŸªµºÀ-ÖØ-öø-ÿ‘’“”–—…«»¡¿£€°§©®´·\u00a0\u00ad]"
#: What a word in another encoding looks like when it is read as Windows-1252.
_GARBLED = re.compile(
    f"\ufffd|.{_SYMBOL}|{_SYMBOL}.|[a-z][‘“”«»¡¿£€°§©®][a-z]|[À-ÿ]{{4}}|[ÃÂ][^A-Z]"
    # Mac Roman's accents and quotation marks turn into capitals: cafŽ, donÕt, ÒYes.
    f"|^[ÐÑÒÓÔÕŽ]$|{_LOWER}{_CAPITAL}|^{_CAPITAL}(?:[A-Z]|{_CAPITAL}){_LOWER}"
)


def read_text(path: FileLike, *, encoding: str | None = None, legacy: str | None = None) -> str:
    """Return a file's text, unpacked if it is compressed, with every line ending in "\\n"."""
    file = one_file(path)
    data = read_bytes(file)
    with decoding(file, encoding, legacy) as codec:
        return io.TextIOWrapper(io.BytesIO(data), codec).read().removeprefix("\ufeff")


@contextmanager
def open_text(file: File, codec: str, errors: str = "strict") -> Iterator[IO[str]]:
    """Open a file as text, with every line ending in "\\n"."""
    with open_bytes(file) as stream:
        yield io.TextIOWrapper(stream, codec, errors)


def codec_of(file: File, encoding: str | None, legacy: str | None, *, whole: bool = False) -> str:
    """Return the codec of a file's start, or of all of it. `legacy` stands for Windows-1252."""
    with open_bytes(file) as stream:
        blocks = iter(lambda: stream.read(_BLOCK), b"")
        sample = next(blocks, b"")
        if whole and sample.isascii():  # a table's first accent can come very late
            sample += next(filterfalse(bytes.isascii, blocks), b"")
        sample += next(blocks, b"")
    found: str | None = "ascii"
    if not sample or sample.translate(None, string.printable.encode()):  # chardet is slow to start
        found = chardet.detect(sample, include_encodings=_CODECS, compat_names=False)["encoding"]
    if encoding is not None and found not in _MARKED:
        try:
            "".encode(encoding)
        except (LookupError, ValueError) as error:
            raise InputError(
                f"--encoding {encoding} is not an encoding. Try utf-8, cp1252 or mac-roman."
            ) from error
        return encoding
    if found is None:
        raise InputError(f"{file} is not text, or a kind of table that horsa reads.")
    return {"ascii": "utf-8", "cp1252": legacy or "cp1252"}.get(found, found)


@contextmanager
def decoding(file: File, encoding: str | None, legacy: str | None) -> Iterator[str]:
    """Give the codec of a whole file, and explain a failure to decode it."""
    codec = codec_of(file, encoding, legacy, whole=True)
    if codec == "cp1252" and not (encoding or legacy):
        _check_accented_words(file)
    try:
        yield codec
    except UnicodeError as error:
        raise InputError(
            f"{file} is not valid {codec} text ({error}). Name its encoding with --encoding, "
            "or save it as UTF-8."
        ) from error


def _check_accented_words(file: File) -> None:
    """Refuse damaged words: chardet cannot tell the older encodings apart by a table's few."""
    first = ""
    with open_text(file, "cp1252", errors="replace") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(1 << 20), ""), start=1):
            words = () if line.isascii() else re.findall(r"[A-Za-z\x80-\U0010ffff]+", line)
            for word in filterfalse(str.isascii, words):
                first = first or word
                if _GARBLED.search(word):
                    raise InputError(
                        f"{file}, line {number:,}: the text is not UTF-8, and as Windows-1252 it "
                        f"reads {word[:40]!r}. Name its encoding, as in --encoding mac-roman or "
                        "--encoding cp1251, or save it as UTF-8."
                    )
    notify(
        f"Text that is not UTF-8 was read as Windows-1252, which gives {first[:40]!r}. "
        "If that is wrong, use --encoding."
    )
