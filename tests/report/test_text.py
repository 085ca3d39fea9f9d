import re

import pytest
from rich.console import Console

from horsa.report.text import file_stems, latex_text, printable, terminal_text
from tests.report.records import HOSTILE


@pytest.mark.parametrize("text", ["plain", "é-1", "你好", "می\u200cخواهم", "a\\b", "no\xa0break"])
def test_ordinary_text_is_unchanged(text):
    assert printable(text) == text


def test_no_character_can_act_on_a_terminal():
    controls = "".join(map(chr, [*range(32), *range(127, 160), 0x2028, 0x202E, 0x2066, 0xDC80]))
    assert printable(controls).isprintable()


@pytest.mark.parametrize("text", HOSTILE)
def test_rich_prints_text_as_it_is(text):
    console = Console(width=200, force_terminal=True, color_system="standard")
    with console.capture() as captured:
        console.print(terminal_text(text))
    assert captured.get() == printable(text) + "\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$x$", r"\$x\$"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1em]*", "{[}1em{]}{*}"),
        ("a--b", "a-{}-b"),
        ("a\n%b", r"a\textbackslash{}n\%b"),
        ("B11-B12", "B11-B12"),
    ],
)
def test_latex_escapes(text, expected):
    assert latex_text(text) == expected


def test_file_stems_are_harmless_and_distinct():
    names = [*HOSTILE, "..", "", "/", "a/b", "a_b", "A_B", "a_b-2", "x" * 999, "x" * 1000]
    stems = list(file_stems(names).values())
    assert len({stem.lower() for stem in stems}) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,70}", stem) for stem in stems)
