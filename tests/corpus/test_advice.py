"""Signs of a misreading stop a run, and every command that a message suggests works."""

import json
import re
import shlex
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest

from horsa.cli.main import main
from horsa.corpus.loading import as_corpus, inspect_corpus, read_corpus
from horsa.errors import InputError
from tests.corpus.formats import builders
from tests.corpus.samples import TEXTS, saved, word_table

TABLE = word_table()
SENTENCES = pd.DataFrame({"text": TEXTS.values(), "rating": range(5)})
LOOKED_TWICE = (
    pd.concat([TABLE, TABLE.query("position <= 2")])
    .sort_index()
    .query("reader == 'r1'")[["sentence_id", "word"]]
)
SIGNS = [
    ("first-words", TABLE[TABLE["position"] > 1].assign(word=lambda t: t["word"].str.strip(".,"))),
    ("missing-code", TABLE.assign(total_fixation=[9999, *TABLE["total_fixation"][1:]])),
    (
        "swapped",
        TABLE.assign(first_pass=TABLE["total_fixation"], total_fixation=TABLE["first_pass"]),
    ),
    (
        "unit",
        TABLE.drop(columns="first_pass").assign(total_fixation=TABLE["total_fixation"] * 1000),
    ),
    ("copies", pd.concat([TABLE, TABLE.query("reader == 'r2'").assign(reader="x")])),
    ("copies", pd.concat([SENTENCES] * 3)),
    ("one-word", pd.DataFrame({"text": " ".join(TEXTS.values()).split()})),
    ("several-sentences", word_table(texts={n: f"Part {n} begins. It ends." for n in "123"})),
    ("markup", TABLE.assign(word=TABLE["word"].mask(TABLE["position"] == 2, "<b>so</b>"))),
    ("markup", pd.concat([TABLE.query("position == 1").assign(position=0, word="+"), TABLE])),
    ("markup", pd.DataFrame({"text": accumulate(TEXTS["01"].split(), "{} {}".format)})),
    ("unit", TABLE.assign(total_fixation=TABLE["position"] * 2000 + TABLE.index % 7)),
    ("re-readings", LOOKED_TWICE.assign(total_fixation=range(2000, 2000 + len(LOOKED_TWICE)))),
    ("re-readings", TABLE.assign(trial=TABLE.pipe(lambda t: t["reader"].str[1]), reader="x")),
]


@pytest.mark.parametrize(("sign", "table"), SIGNS, ids=[sign for sign, _ in SIGNS])
def test_a_sign_of_a_misreading_stops_a_run_until_it_is_accepted(sign, table):
    for given in (table, read_corpus(table)):
        with pytest.raises(InputError, match=f"may have been misread.*--accept {sign}"):
            as_corpus(given, {})
    assert as_corpus(table, {"accept": [sign]}).provenance["doubts"]


def test_a_defect_of_the_corpus_stops_nothing(tmp_path):
    bare = TABLE.assign(word=TABLE["word"].str.strip(".,“”"))
    assert "no punctuation" in as_corpus(bare, {}).provenance["doubts"][0]
    table = builders.plain()
    builders.provo(table[table["index"] > 1], tmp_path)
    assert "first words may be missing" in as_corpus(tmp_path, {}).provenance["doubts"][0]
    assert len(as_corpus(pd.DataFrame({"text": ["bear", "barn", "spoon"]}), {})) == 3


def lab_table(rng):
    """Return a Latin square under names that horsa may not know, and with some faults."""
    parts = [
        word_table(
            [f"p{reader}"], {item: f"The {kind} cat {item} ran off."}, seed=4 * reader + item
        ).assign(kind=kind, list=reader % 2)
        for reader in range(4)
        for item in range(4)
        for kind in [["old", "shy"][(reader + item) % 2]]
    ]
    table = pd.concat(parts).drop(columns=["first_pass", *["position"] * rng.integers(2)])
    table["total_fixation"] += 100
    if rng.random() < 0.3:
        table.iloc[-1, 0] = ""
    names = {
        "reader": ["reader", "subj", "who"],
        "sentence_id": ["sentence_id", "item"],
        "kind": ["cond", "Type"],
        "word": ["word", "token", "text"],
        "total_fixation": ["total_fixation", "rt", "IA_DWELL_TIME"],
    }
    table = table.rename(columns={name: rng.choice(own) for name, own in names.items()})
    return table.assign(
        **{f"norm{n}": rng.integers(9, size=len(table)) for n in range(13 * rng.integers(2))}
    )


def check_advice(path, capsys):
    """Run what the messages suggest, and return how many commands that was."""
    try:
        messages = inspect_corpus(path)["problems"]
    except InputError as error:
        messages = [str(error)]
    commands = re.findall("`horsa (inspect .*?)`", " ".join(messages))
    for command in commands:
        assert main([*shlex.split(command), "--json"]) == 0, command
        found = json.loads(capsys.readouterr().out)
        assert (found["sentences"], found["readers"], found["problems"]) == (8, 4, []), command
    return len(commands)


@pytest.mark.slow
def test_every_suggested_command_reads_its_file_rightly(tmp_path, capsys):
    tables = (lab_table(np.random.default_rng(seed)) for seed in range(40))
    assert sum(check_advice(saved(t, tmp_path / "my data.csv"), capsys) for t in tables) >= 15


def test_one_mend_is_followed_by_the_next(tmp_path, capsys):
    parts = [
        word_table([reader], {item: f"The {kind} cat {item} ran." for item in "1234"}, seed).assign(
            Type=kind
        )
        for seed, (reader, kind) in enumerate(zip("pqrs", ["old", "shy"] * 2, strict=True))
    ]
    table = pd.concat(parts).rename(columns={"word": "token", "sentence_id": "item"})
    assert check_advice(saved(table, tmp_path / "t.csv"), capsys) == 1


def test_only_a_total_is_suggested_as_one():
    table = TABLE.rename(columns={"total_fixation": "Dwell", "first_pass": "FirstFixDuration"})
    table = table[sorted(table, reverse=True)].assign(**{f"norm{n}": 1 for n in range(13)})
    with pytest.raises(InputError, match=r"Try --column total_fixation=Dwell$"):
        read_corpus(table)
