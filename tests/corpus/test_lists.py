from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.errors import InputError

TEXTS = ["The  cafe\u0301 closed.", "null", "See notes.txt"]


@pytest.mark.parametrize("kind", [list, tuple, np.array, lambda t: pd.Series(t, [5, 3, 1])])
def test_a_list_is_read_as_a_text_file_is(tmp_path, kind):
    (tmp_path / "t.txt").write_text("\n".join(TEXTS), "utf-8")

    corpus = read_corpus(kind(TEXTS))

    pd.testing.assert_frame_equal(corpus.sentences, read_corpus(tmp_path / "t.txt").sentences)
    assert corpus.items("word").texts == ["The", "café", "closed.", "null", "See", "notes.txt"]
    assert (corpus.measures, corpus.provenance["source"]) == ((), None)


def test_a_line_break_does_not_end_an_entry():
    assert read_corpus(["One.\nTwo.", *TEXTS], first_sentences=3).words[0] == ("One.", "Two.")


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "is empty"),
        ([*TEXTS, " \n"], {}, "Entry 4 of the list is empty"),
        ([*TEXTS, None], {}, "Entry 4 of the list is None, not text"),
        ([["A", "b"], ["c"], ["d"]], {}, "Entry 1 .* not text"),
        (["a.csv", "my data/b.xlsx", Path("c")], {}, "holds files"),
        (["provo", "meco", "ucl"], {}, "holds files or corpora"),
        (TEXTS[:2], {}, "The list has 2 sentences"),
        (TEXTS, {"where": {"a": "b"}}, "no columns"),
        (TEXTS, {"format": "words"}, "no format"),
    ],
)
def test_a_bad_list_is_explained(given, options, message):
    with pytest.raises(InputError, match=message):
        read_corpus(given, **options)
