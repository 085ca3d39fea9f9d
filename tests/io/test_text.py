import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest
from matplotlib.image import imsave

from horsa.errors import HorsaWarning, InputError
from horsa.io import limits, streams
from horsa.io.streams import list_files, read_text

TEXT = "Le café “naïve” – don’t pay £5.\nStraße, Größe, señor, Åse\n"


@pytest.mark.parametrize(
    "codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_unicode_is_told_from_the_bytes(tmp_path, codec, newline):
    text = TEXT + "plain words\n" * 20
    (tmp_path / "t").write_bytes(text.replace("\n", newline).encode(codec))
    assert read_text(tmp_path / "t") == text


def test_windows_1252_is_read_with_a_notice(tmp_path):
    (tmp_path / "t").write_bytes(TEXT.encode("cp1252"))
    with pytest.warns(HorsaWarning, match="Windows-1252.*café"):
        assert read_text(tmp_path / "t") == TEXT


@pytest.mark.filterwarnings("ignore:Text that is not UTF-8")
@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32"])
def test_an_accent_may_come_very_late(tmp_path, codec):
    text = "plain words\n" * 100_000 + "café\n"
    (tmp_path / "t").write_bytes(text.encode(codec))
    assert read_text(tmp_path / "t") == text


@pytest.mark.parametrize("before", range((1 << 14) - 3, (1 << 14) + 1))
def test_the_only_accent_may_lie_across_two_blocks(tmp_path, before):
    text = "a" * before + "’" + "b" * 100_000
    (tmp_path / "t").write_text(text, "utf-8")
    assert read_text(tmp_path / "t") == text


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        *(
            ("mac-roman", text)
            for text in ["café", "don’t", "“Yes", "a — b", "naïve", "maître", "für"]
        ),
        ("cp1251", "привет"),
        ("cp1250", "była"),
        ("shift-jis", "これは日本語です"),
    ],
)
def test_other_encodings_are_refused_until_named(tmp_path, codec, text):
    (tmp_path / "t").write_bytes(f"first\n{text}".encode(codec))
    with pytest.raises(InputError, match=r"line 2.*--encoding"):
        read_text(tmp_path / "t")
    assert read_text(tmp_path / "t", encoding=codec) == f"first\n{text}"


def test_utf8_with_one_bad_byte_is_not_garbled(tmp_path):
    (tmp_path / "t").write_bytes("café\n".encode() + b"caf\xe9\n")
    with pytest.raises(InputError, match="--encoding"):
        read_text(tmp_path / "t")


@pytest.mark.parametrize("encoding", ["klingon", "ascii", "hex"])
def test_a_wrong_encoding_is_an_error(tmp_path, encoding):
    (tmp_path / "t").write_bytes(TEXT.encode())
    with pytest.raises(InputError, match="--encoding"):
        read_text(tmp_path / "t", encoding=encoding)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression_is_told_from_the_bytes(tmp_path, module):
    packed = module.compress(TEXT.encode())
    (tmp_path / "t").write_bytes(packed)
    assert read_text(tmp_path / "t") == TEXT
    (tmp_path / "t").write_bytes(packed[:-12])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_text(tmp_path / "t")


def test_a_zip_is_read_if_it_holds_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("folder/t.txt", TEXT)
        archive.writestr("__MACOSX/folder/._t.txt", "")
    assert read_text(tmp_path / "t.zip") == TEXT
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("u.txt", TEXT)
    with pytest.raises(InputError, match="holds 2 files"):
        read_text(tmp_path / "t.zip")


def test_what_is_no_text_file_is_named(tmp_path):
    imsave(tmp_path / "picture", np.eye(8), format="png")
    for name, cause in [("picture", "is not text"), ("absent", "does not exist"), ("", "folder")]:
        with pytest.raises(InputError, match=cause):
            read_text(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES", "MAX_WHOLE_BYTES"])
def test_sizes_past_a_limit_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    (tmp_path / "t.gz").write_bytes(gzip.compress(TEXT.encode()))
    with pytest.raises(InputError, match="the limit"):
        read_text(tmp_path / "t.gz")


@pytest.mark.parametrize("name", ["big.conllu", "big.zip"])
def test_a_declared_size_is_refused_before_anything_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 1000)
    monkeypatch.setattr(streams, "_Metered", lambda *_: pytest.fail("the file was opened"))
    (tmp_path / "big.conllu").write_text("a" * 1001)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "big.conllu", "big.conllu")
    with pytest.raises(InputError, match="a file that is read whole"):
        read_text(tmp_path / name)


def test_a_file_that_unpacks_absurdly_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_UNPACKED_BYTES", 1000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a" * 5_000_000))
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t", b"a" * 5_000_000)
    for name in ("t.gz", "t.zip"):
        with pytest.raises(InputError, match="400 times its size"):
            read_text(tmp_path / name)


def test_a_folder_of_too_many_files_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 2)
    for name in ("a", "b", ".hidden"):
        (tmp_path / name).touch()
    assert [file.name for file in list_files(tmp_path)] == ["a", "b"]
    (tmp_path / "c").touch()
    with pytest.raises(InputError, match="over 2 files"):
        list_files(tmp_path)
