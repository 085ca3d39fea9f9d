"""A causal model reads a start token first."""

import json
import tomllib

import numpy as np
import pytest
from tokenizers import processors

import horsa
from horsa.cli.main import main
from tests.encoders.support import make_tokenizer, means_by_definition, save_model
from tests.studies import QUICK_FLAGS, word_table

QUICK = {"features": ["none"], "resamples": 0}
START = "<|end|>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    word_table(n=12).to_csv(folder / "words.csv", index=False)
    save_model(folder / "gpt", "gpt2")
    return folder


@pytest.fixture(scope="module")
def runs(folder):
    """The result with a start token (True), and without."""
    models = {"G": str(folder / "gpt")}
    return {
        True: horsa.run(folder / "words.csv", models, **QUICK),
        False: horsa.run(folder / "words.csv", models, start_token=False, **QUICK),
    }


def run(folder, model, **options):
    return horsa.run(folder / "words.csv", {"G": str(model)}, **QUICK, **options)


def start_of(result):
    return result.manifest["models"]["G"]["start_token"]


@pytest.mark.parametrize("added", [True, False])
def test_it_is_read_but_not_pooled(folder, runs, added):
    result = runs[added]
    means = means_by_definition(folder / "gpt", result.sentences["text"], start_token=added)

    for layer in (1, 2, 3):
        expected = (1 - np.corrcoef(means[layer])).sum(axis=1) / 11
        np.testing.assert_allclose(result.row_means[f"G{layer}"], expected, atol=1e-5)
    assert start_of(result) == (START if added else None)
    assert not np.allclose(result.row_means["G2"], runs[not added].row_means["G2"], atol=1e-3)


def test_baselines_get_it_too_and_a_tokenizers_own_is_not_doubled(folder, tmp_path):
    tokenizer = make_tokenizer("bytes")
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        f"{START} $A", special_tokens=[(START, 0)]
    )
    baselines = ["untrained", "shuffled"]

    own = run(folder, save_model(tmp_path, "gpt2", tokenizer=tokenizer), baselines=baselines)
    added = run(folder, folder / "gpt", baselines=baselines)

    assert (start_of(own), start_of(added)) == (None, START)
    assert own.row_means.equals(added.row_means)
    assert own.baseline_agreement.equals(added.baseline_agreement)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [("bert", {}), ("t5", {}), ("xlnet", {}), ("llama", {"is_causal": False})],
)
def test_a_model_that_looks_both_ways_gets_none(folder, tmp_path, architecture, settings):
    model = save_model(tmp_path, architecture, tokenizer=make_tokenizer("bytes"), **settings)

    assert start_of(run(folder, model)) is None


def test_it_counts_against_the_window(folder, runs, tmp_path):
    sentences, tokenizer = runs[True].sentences, make_tokenizer("bytes")
    lengths = sentences["text"].map(lambda text: len(tokenizer.encode(text)))
    model = save_model(tmp_path, "gpt2", n_positions=int(lengths.max()))
    longest = sentences["sentence_id"][lengths == lengths.max()].tolist()

    with pytest.raises(horsa.InputError, match=f"'{longest[0]}'.*truncate=True"):
        run(folder, model)
    assert run(folder, model, truncate=True).manifest["models"]["G"]["truncated"] == longest
    assert run(folder, model, start_token=False).manifest["models"]["G"]["truncated"] == []


@pytest.mark.parametrize("cause", ["outside its 290 tokens", "no token that starts"])
def test_a_model_that_cannot_have_one_runs_with_a_notice(folder, tmp_path, cause):
    tokenizer = make_tokenizer("bytes")
    if "outside" in cause:
        tokenizer.add_special_tokens({"bos_token": "<s>"})
    else:
        tokenizer.eos_token = None

    result = run(folder, save_model(tmp_path, "llama", tokenizer=tokenizer, vocab_size=290))

    assert start_of(result) is None
    assert cause in " ".join(result.manifest["notices"])


def write_study(folder, head):
    (folder / "study.toml").write_text(
        f'{head}\ncorpus = "words.csv"\nfeatures = ["none"]\nresamples = 0\n[models]\nG = "gpt"'
    )
    return folder / "study.toml"


@pytest.mark.parametrize(
    ("head", "added"),
    [
        ("", True),
        ("format_version = 1", True),
        ("format_version = 2", True),
        ("format_version = 1\nstart_token = false", False),
    ],
)
def test_a_study_file_of_any_version_has_it_unless_it_says_no(folder, runs, head, added):
    result = horsa.run(write_study(folder, head))

    assert result.row_means.equals(runs[added].row_means)
    assert result.manifest["settings"]["start_token"] is added


def test_the_command_line_has_the_flag(folder, runs, tmp_path):
    out = ["--out", str(tmp_path)]
    given = [str(folder / "words.csv"), "--model", f"G={folder / 'gpt'}", *QUICK_FLAGS]
    assert main(["run", *given, "--no-start-token", *out]) == 0
    assert horsa.load(tmp_path).row_means.equals(runs[False].row_means)


def test_a_new_result_repeats_with_it(runs, tmp_path):
    runs[True].analyze(seed=1).save(tmp_path)

    assert tomllib.loads((tmp_path / "study.toml").read_text())["format_version"] == 2
    assert horsa.run(tmp_path / "study.toml").row_means.equals(runs[True].row_means)


@pytest.mark.parametrize("reanalysed", [False, True])
@pytest.mark.slow
def test_a_result_from_before_repeats_without_it(runs, tmp_path, reanalysed):
    runs[False].save(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["format_version"] = 1
    del manifest["settings"]["start_token"], manifest["models"]["G"]["start_token"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    old = horsa.load(tmp_path)
    (old.analyze(seed=1) if reanalysed else old).save(tmp_path)

    assert not horsa.load(tmp_path).manifest["settings"].get("start_token")
    assert horsa.run(tmp_path / "study.toml").row_means.equals(runs[False].row_means)
