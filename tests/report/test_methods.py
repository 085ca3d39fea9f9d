from dataclasses import replace

import pytest

from horsa.encoders.windows import POOLINGS
from horsa.inference.tables import make_table
from horsa.report import grid, methods
from horsa.report.methods import methods_paragraph, references
from horsa.rsa.agreement import COMPARISONS
from horsa.rsa.rsm import RSM_COMPARISONS
from tests.report.records import shaped


def changed(record, part, **values):
    return replace(record, manifest={**record.manifest, part: {**record.manifest[part], **values}})


@pytest.mark.parametrize(
    "phrase",
    [
        "horsa 0.1.0",
        "40 sentences, with data from 2 readers",
        "B was lab/model (revision 0a1b2c3; layers 1 to 6; mean over the text's tokens)",
        "correlation distance",
        "36 pairs of layers",
        "Kendall's τ-a",
        "controlled for number of words, word length and log frequency",
        "50 resamples (seed 0)",
        "https://huggingface.co/lab/model/tree/0a1b2c3",
        "below 0.025 (0.05 divided among 2 measures)",
        "10-fold cross-validation, repeated 10 times",
        "noise ceiling was the square root of the Spearman-Brown reliability",
    ],
)
def test_it_states_the_settings(phrase):
    assert phrase in methods_paragraph(shaped("full"))


def test_it_claims_nothing_that_was_not_done():
    text = methods_paragraph(shaped("one pair"))
    for word in ("resamples", "Partial", "baseline", "summed", "sample of", "We computed", "cut"):
        assert word not in text
    assert "Spearman" not in methods_paragraph(shaped("nothing"))


def test_it_discloses_samples_exclusions_cuts_and_baselines():
    record = changed(shaped("excluded"), "geometry", sample=20, rsm_sentences=30)
    record = changed(record, "excluded", readers=["r2"])
    record = changed(record, "settings", normalize="zscore", first_pass="strict")
    record = changed(record, "corpus", strict_first_pass=True)
    record = changed(record, "models", B={**record.manifest["models"]["B"], "truncated": ["s3"]})
    baseline = {"baseline": "untrained", "seed": 0, "n": 38}
    text = methods_paragraph(replace(record, baselines=make_table("baselines", [baseline])))
    for phrase in (
        "a random sample of 20 sentences",
        "a random sample of 30 sentences",
        "1 reader after the exclusion of 1 reader",
        "2 sentences in the RDMs but out of the correlations",
        "z-scored",
        "no first pass if a later word",
        "1 sentence cut",
        "random weights (1 seed)",
    ):
        assert phrase in text


def test_an_older_result_is_not_taken_at_its_settings_word():
    record = changed(shaped("full"), "settings", skipped="missing", first_pass="strict")
    text = methods_paragraph(record)
    assert "Skipped" not in text
    assert "had no first pass" not in text
    assert "does not record whether" in text


def test_each_source_is_cited_once():
    feature = {"unit": "bits", "source": "a model", "citation": "Someone (2001)."}
    record = changed(shaped("one pair"), "features", n_words=feature, word_length=feature)
    assert references(record)[1:] == ["The makers of Sample corpus (2020).", "Someone (2001)."]
    assert references(record)[0].startswith("Abdou")


@pytest.mark.parametrize(
    ("spec", "on_hub", "paper"),
    [
        ("google-bert/bert-large-uncased", True, "Devlin et al. (2019)"),
        ("bert-base-cased", True, "Devlin et al. (2019)"),
        ("openai-community/gpt2-xl", True, "Radford et al. (2019)"),
        ("FacebookAI/xlm-roberta-base", True, "Conneau et al. (2020)"),
        ("someone/bert-base-uncased", True, None),
        ("/models/gpt2", False, None),
        ("gpt2", False, None),
    ],
)
def test_a_paper_is_cited_for_its_own_models_only(spec, on_hub, paper):
    record = shaped("excluded")
    model = {"spec": spec, "pinned": f"{spec}@0a1b2c3" if on_hub else spec}
    record = changed(record, "models", B=record.manifest["models"]["B"] | model)
    text = methods_paragraph(record)
    assert (f"https://huggingface.co/{spec}/tree/0a1b2c3" in text) == on_hub
    assert (f"described by {paper}" in text) if paper else ("described" not in text)
    assert [one.split(". ", 2)[:2] for one in references(record)[2:]] == (
        [paper.split(". ")] if paper else []
    )


def test_a_models_own_citation_is_given():
    record = shaped("excluded")
    record = changed(
        record, "models", B=record.manifest["models"]["B"] | {"citation": "Li (2020)."}
    )
    assert "described in Li (2020)." in methods_paragraph(record)


def test_every_choice_has_a_name_in_prose():
    assert set(grid.COMPARISON_NAMES) == {*COMPARISONS, *RSM_COMPARISONS}
    assert set(methods._POOLINGS) == set(POOLINGS)
