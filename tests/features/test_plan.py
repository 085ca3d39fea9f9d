import json

import numpy as np
import pytest

from horsa.errors import InputError, collect_notices
from horsa.features.options import FEATURES, FeatureOptions
from horsa.features.yngve import dependencies
from tests.features.helpers import columns, make_corpus

ENGLISH = make_corpus(["The dog saw the cat.", "Yes."])


def names(corpus, **options):
    return list(columns(corpus, **options))


def test_english_has_all_three_by_default(parser):
    features = columns(ENGLISH)

    assert tuple(features) == FEATURES
    for feature in features.values():
        assert feature.values.dtype == np.float64
        assert feature.values.shape == (2,)
        recorded = json.loads(feature.provenance.model_dump_json())
        assert all(recorded[key] for key in ("source", "unit", "citation", "label", "summary"))


def test_features_can_be_chosen():
    assert names(ENGLISH, features=["word_senses", "word_senses"]) == ["word_senses"]
    assert names(ENGLISH, features="none") == []


def test_another_language_never_gets_english_values():
    with collect_notices() as notices:
        found = names(make_corpus(["Der Hund war still."], "de"))

    assert found == ["log_frequency"]
    assert [notice.split(":")[0] for notice in notices] == [
        "word_senses is left out",
        "yngve is left out",
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"features": ["none", "yngve"]},
        {"features": "none", "trees": "trees.txt"},
        {"features": "yngve", "frequencies": "counts.txt"},
    ],
)
def test_contradictory_settings_are_refused(options):
    with pytest.raises(InputError, match="--features"):
        FeatureOptions(**options)


@pytest.mark.parametrize("setting", ["trees", "frequencies"])
def test_a_missing_file_is_refused_before_any_parsing(tmp_path, monkeypatch, setting):
    monkeypatch.delattr(dependencies, "parse")

    with pytest.raises(InputError, match=r"absent\.txt does not exist"):
        names(ENGLISH, **{setting: tmp_path / "absent.txt"})


def test_the_corpuss_encoding_flag_is_not_offered_as_the_remedy(write):
    with pytest.raises(InputError, match="--encoding is for the corpus only"):
        names(ENGLISH, features="yngve", trees=write("(S (X собака))", encoding="cp1251"))
