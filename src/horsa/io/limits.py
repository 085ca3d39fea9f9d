"""Sizes past which an input is refused. Each lies well above the largest real corpus."""

GIGABYTE = 10**9

MAX_FILE_BYTES = 16 * GIGABYTE
MAX_UNPACKED_BYTES = 32 * GIGABYTE
#: Real tables shrink by up to about 50 to 1. The rule starts at `SMALL_UNPACKED_BYTES`.
MAX_PACKING_RATIO = 400
SMALL_UNPACKED_BYTES = 50_000_000
#: For what must be held whole: a text, a workbook, R data.
MAX_WHOLE_BYTES = 4 * GIGABYTE
#: Set by python-calamine, which reads workbooks.
MAX_SHEET_CELLS = 100_000_000
MAX_FILES = 20_000
MAX_ROWS = 50_000_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_SENTENCE_WORDS = 5_000
