import json
from types import SimpleNamespace

import pandas as pd
import pytest

from horsa import read_corpus
from horsa.errors import InputError
from horsa.options import FROM_PYTHON
from tests.corpus.formats import builders
from tests.corpus.installing import install
from tests.corpus.samples import assert_reads_as, notices, saved, word_table


class Lab:
    name, citation, licence, language = "lab", "Us (2020).", "CC0", "de"

    def recognises(self, path):
        return path.suffix == ".json"

    def read(self, path):
        return pd.DataFrame(json.loads(path.read_text()))


class Greedy(Lab):
    def recognises(self, path):
        return True


@pytest.fixture
def file(tmp_path):
    word_table().to_json(tmp_path / "data.json", orient="records")
    return tmp_path / "data.json"


@pytest.mark.parametrize(("given", "stored"), [(Lab(), FROM_PYTHON), ("lab", "lab"), (None, None)])
def test_a_format_is_given_named_or_recognised(tmp_path, monkeypatch, file, given, stored):
    install(tmp_path / "site", monkeypatch, "horsa.formats", lab=f"{__name__}:Lab")

    corpus = read_corpus(file, format=given)

    assert_reads_as(corpus, word_table())
    found = json.loads(json.dumps(corpus.provenance))
    assert [found[key] for key in ("format", "citation", "licence")] == ["lab", "Us (2020).", "CC0"]
    assert (corpus.language, list(found["files"])) == ("de", ["data.json"])
    assert found["options"].get("format") == stored


def test_the_settings_apply_to_its_rows(file):
    corpus = read_corpus(file, format=Lab(), where={"reader": "r1"}, language="en")

    assert_reads_as(corpus, word_table().query("reader == 'r1'"))
    assert corpus.language == "en"


def test_a_format_may_give_sentences(file):
    rows = pd.DataFrame({"text": ["A b.", "C.", "D e."], "rating": [1, 2, 3]})

    corpus = read_corpus(file, format=SimpleNamespace(name="rated", read=lambda path: rows))

    assert corpus.sentences["rating"].tolist() == [1, 2, 3]


def test_a_known_corpus_goes_before_an_installed_format(tmp_path, monkeypatch):
    install(tmp_path / "site", monkeypatch, "horsa.formats", lab=f"{__name__}:Greedy")
    (folder := tmp_path / "corpus").mkdir()
    builders.potec_older(builders.plain(), folder)

    assert read_corpus(folder).provenance["format"] == "potec"


def test_two_claims_need_a_choice(tmp_path, monkeypatch, file):
    both = {"lab": f"{__name__}:Lab", "greedy": f"{__name__}:Greedy"}
    install(tmp_path / "site", monkeypatch, "horsa.formats", **both)

    with pytest.raises(InputError, match=r"'greedy', 'lab'\. Choose one"):
        read_corpus(file)


@pytest.mark.parametrize("target", ["absent_module:X", "math:pi"])
def test_a_broken_plug_in_stops_only_who_asks_for_it(tmp_path, monkeypatch, target):
    install(tmp_path / "site", monkeypatch, "horsa.formats", broken=target)
    path = saved(word_table(), tmp_path / "t.csv")

    assert "'broken' failed, and was passed over" in notices(read_corpus(path))
    with pytest.raises(InputError, match="Repair or uninstall"):
        read_corpus(path, format="broken")


@pytest.mark.parametrize(
    ("rows", "about", "message"),
    [
        (None, {}, "gave None"),
        (pd.DataFrame({"token": ["a"]}), {}, "gave the columns 'token'"),
        (word_table().assign(first_pass=-1), {}, "as the format mine read it.* is negative"),
        (word_table(), {"name": "provo"}, "a name of its own"),
        (word_table(), {"citation": 3}, "citation .* is 3"),
    ],
)
def test_a_wrong_format_is_explained(file, rows, about, message):
    with pytest.raises(InputError, match=message):
        read_corpus(file, format=SimpleNamespace(**{"name": "mine", **about}, read=lambda _: rows))


def test_a_format_needs_a_path():
    with pytest.raises(InputError, match="reads files"):
        read_corpus(word_table(), format=Lab())
