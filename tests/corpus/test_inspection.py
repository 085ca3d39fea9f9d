import json
import warnings

import pandas as pd

from horsa.corpus.formats import LAYOUTS
from horsa.corpus.loading import inspect_corpus
from horsa.corpus.locating import CREDIT, demo_path
from horsa.corpus.options import FORMAT_NAMES
from tests.corpus.samples import TEXTS, word_table


def test_inspection_shows_what_was_understood():
    table = word_table()
    in_seconds = table.assign(total_fixation=table["total_fixation"] / 1000).drop(
        columns="first_pass"
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = inspect_corpus(pd.concat([in_seconds, in_seconds.iloc[:2]]))

    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert [found[key] for key in ("format", "readers", "sentences", "words")] == [
        "words",
        3,
        5,
        26,
    ]
    assert found["columns"]["word"] == "word"
    assert found["skipping rate"] == round((table["total_fixation"] == 0).mean(), 3)
    assert found["duplicates"] == {"repeated rows": 2}
    assert found["implausible durations"] == {"measures in another unit": 1}
    assert found["sample sentences"] == {name: TEXTS[name] for name in ("s2", "s1", "é-1")}
    assert found["problems"] == []


def test_a_corpus_that_cannot_be_run_can_be_inspected():
    found = inspect_corpus(word_table(texts={"1": "Only one."}))
    assert found["sample sentences"] == {"1": "Only one."}
    assert "has 1 sentence, but" in found["problems"][0]


def test_the_demo_is_the_onestop_sample_with_its_credit():
    found = inspect_corpus(demo_path())
    assert [found[key] for key in ("format", "readers", "sentences", "words")] == [
        "onestop",
        2,
        80,
        1307,
    ]
    for text in (CREDIT, demo_path().with_name("NOTICE").read_text("utf-8")):
        assert all(part in text for part in ("Berzak", "CC BY 4.0", "CC BY-SA 4.0"))


def test_every_format_can_be_named():
    assert sorted({layout.name for layout in LAYOUTS}) == list(FORMAT_NAMES)
