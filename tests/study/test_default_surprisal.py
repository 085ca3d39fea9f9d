"""Where a reading time is a target, surprisal is a feature and a control without being asked."""

import tomllib

import numpy as np
import pandas as pd
import pytest
import transformers

import horsa
from horsa.encoders.transformer import forward
from horsa.study.study_file import study_text
from tests.encoders.support import save_model
from tests.studies import assert_same_tables, vectors, word_table

N = 14
QUICK = {"features": ["log_frequency"], "resamples": 0}
TABLE, ARRAYS = word_table(n=N, readers=3), {"A": vectors(N)}
LAGS = {"surprisal", "surprisal_lag1", "surprisal_lag2"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    kinds = {"english": "gpt2", "first": "gpt2", "second": "llama", "masked": "bert"}
    return {
        name: save_model(folder / name, kind, seed=seed)
        for seed, (name, kind) in enumerate(kinds.items())
    }


@pytest.fixture(autouse=True)
def english(saved, monkeypatch, no_default_download):
    monkeypatch.setattr("horsa.study.surprisal.ENGLISH_SURPRISAL", saved["english"])


def run(table=TABLE, models=ARRAYS, **options):
    return horsa.run(table, models, **QUICK | options)


def source(result):
    feature = result.manifest["features"].get("surprisal")
    return feature and feature.get("source", "column")


def controls(result, target="total_fixation"):
    return set(result.manifest["analysis"]["controls"][target])


def with_column(name="surprisal"):
    values = np.random.default_rng(1).uniform(1, 12, len(TABLE) // 3)
    return TABLE.assign(**{name: np.tile(values, 3)})


@pytest.mark.parametrize(
    ("asked", "column", "models", "language", "expected"),
    [
        ("second", True, ["first"], "en", "second"),
        (None, True, ["first"], "en", "column"),
        (None, False, ["masked", "first", "second"], "en", "first"),
        (None, False, ["second"], "de", "second"),
        (None, False, ["masked"], "en", "english"),
        (None, False, ["masked"], "de", None),
        ("none", False, ["first"], "en", None),
        ("none", True, ["first"], "en", "column"),
    ],
)
@pytest.mark.slow
def test_the_sources_have_an_order(saved, asked, column, models, language, expected):
    result = run(
        with_column() if column else TABLE,
        {name: saved[name] for name in models},
        surprisal=saved.get(asked, asked),
        language=language,
    )

    assert source(result) == saved.get(expected, expected)
    assert ("surprisal" in controls(result)) == bool(expected)


@pytest.mark.slow
def test_the_default_gives_what_naming_the_model_gives(saved):
    assert_same_tables(run(), run(surprisal=saved["english"]))


def test_it_is_not_computed_without_features_or_without_a_reading_time():
    assert source(run(features=["none"])) is None
    assert source(run(targets=["log_frequency"])) is None
    assert source(run(TABLE[["reader", "sentence_id", "word"]].assign(ok=1), measures="ok")) is None


@pytest.mark.parametrize("name", ["surprisal", "log_frequency"])
@pytest.mark.parametrize("through", ["corpus", "covariates"])
@pytest.mark.slow
def test_an_own_column_is_a_feature_with_lags_even_without_features(name, through):
    table, options = with_column(name), {"unit": "word", "features": ["none"]}
    if through == "covariates":
        one = table.query("reader == 'r0'")
        ids = one["sentence_id"] + ":" + (one.groupby("sentence_id").cumcount() + 1).astype(str)
        table, options["covariates"] = TABLE, pd.DataFrame({"word_id": ids, name: one[name]})

    result = run(table, {"A": vectors(len(TABLE) // 3)}, **options)

    assert result.manifest["features"] == {name: {"supplied": True}}
    assert {name, f"{name}_lag1", f"{name}_lag2"} <= controls(result)


@pytest.mark.parametrize("unit", ["sentence", "word"])
@pytest.mark.slow
def test_a_named_model_replaces_the_own_column_for_good(saved, unit):
    options = {"unit": unit, "surprisal": saved["first"], "models": {"M": saved["masked"]}}

    replaced, plain = (run(table, **options) for table in (with_column(), TABLE))

    assert "own surprisal is not used" in " ".join(replaced.manifest["notices"])
    assert_same_tables(*(one.analyze(exclude_readers=["r1"]) for one in (replaced, plain)))


@pytest.mark.parametrize(("value", "found"), [("high", "'high'"), (np.nan, "no values")])
def test_an_own_column_without_numbers_is_refused(value, found):
    covariates = pd.DataFrame({"sentence_id": TABLE["sentence_id"].unique(), "surprisal": value})

    with pytest.raises(horsa.InputError, match=f"surprisal .* needs numbers, but it has {found}"):
        run(covariates=covariates)


def test_a_model_that_cannot_be_had_stops_the_run_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr("horsa.study.surprisal.ENGLISH_SURPRISAL", str(tmp_path))

    def slow(sentences):
        raise AssertionError("the long work has begun")

    with pytest.raises(horsa.InputError, match=r'surprisal="none" or features=\["none"\]'):
        run(models={"F": slow})
    with pytest.raises(horsa.InputError, match=r'is not a model.*surprisal="none"'):
        run(models={"F": slow}, surprisal=tmp_path)


def test_a_sentence_too_long_for_it_does_not_stop_the_run(monkeypatch, tmp_path):
    short = save_model(tmp_path, "gpt2", n_positions=6)
    monkeypatch.setattr("horsa.study.surprisal.ENGLISH_SURPRISAL", short)

    assert run().manifest["features"]["surprisal"]["words_left_out"] == 0


@pytest.mark.slow
def test_the_settings_of_other_models_do_not_stop_it(saved):
    result = run(models={"M": saved["masked"]}, pooling="cls", layers="M2-3", start_token=False)

    assert result.sentences["surprisal"].equals(run().sentences["surprisal"])


@pytest.mark.slow
def test_a_model_of_the_run_gives_it_in_one_pass_and_again_from_the_study_file(
    saved, tmp_path, monkeypatch
):
    built, build = [], forward.build
    monkeypatch.setattr(forward, "build", lambda *given: built.append(given) or build(*given))
    TABLE.to_csv(tmp_path / "words.csv", index=False)
    models = {"G": horsa.Model(saved["first"], dtype="bfloat16")}

    first = run(tmp_path / "words.csv", models, unit="word", cache=False)

    assert len(built) == 1
    assert first.manifest["features"]["surprisal"]["dtype"] == "bfloat16"
    assert controls(first) >= LAGS
    (tmp_path / "study.toml").write_text(text := study_text(first.provenance))
    assert tomllib.loads(text)["surprisal"] == saved["first"]
    assert_same_tables(horsa.run(tmp_path / "study.toml", cache=False), first)


@pytest.mark.parametrize("surprisal", [None, "none"])
@pytest.mark.slow
def test_the_study_file_pins_the_source(saved, tmp_path, monkeypatch, surprisal):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "none").mkdir()
    TABLE.to_csv("words.csv", index=False)
    first = run("words.csv", {"M": saved["masked"]}, surprisal=surprisal)
    (tmp_path / "study.toml").write_text(study_text(first.provenance))
    monkeypatch.setattr("horsa.study.surprisal.ENGLISH_SURPRISAL", saved["second"])

    assert_same_tables(horsa.run("study.toml"), first)


@pytest.mark.slow
def test_a_loaded_model_gives_it_too(saved, tmp_path):
    network = transformers.AutoModelForCausalLM.from_pretrained(saved["first"])
    models = {"G": (network, transformers.AutoTokenizer.from_pretrained(saved["first"]))}
    TABLE.to_csv(tmp_path / "words.csv", index=False)

    first = run(tmp_path / "words.csv", models)

    expected = run(surprisal=saved["first"]).sentences["surprisal"]
    np.testing.assert_allclose(first.sentences["surprisal"], expected, rtol=1e-5)
    (tmp_path / "study.toml").write_text(study_text(first.provenance))
    assert_same_tables(horsa.run(tmp_path / "study.toml", models), first)


@pytest.mark.slow
def test_several_corpora_get_the_same_model(saved):
    corpora = {"a": TABLE, "b": word_table(n=N, readers=3, seed=1)}

    pooled = horsa.run_corpora(corpora, ARRAYS, **QUICK)

    assert [source(result) for result in pooled.results.values()] == [saved["english"]] * 2


@pytest.mark.parametrize("named", [False, True])
def test_it_is_asked_of_a_model_of_the_run_before_the_one_pass(saved, monkeypatch, named):
    built, build = [], forward.build
    monkeypatch.setattr(forward, "build", lambda *given: built.append(given) or build(*given))

    result = run(
        models={"G": saved["first"]}, surprisal=saved["first"] if named else None, cache=False
    )

    assert (len(built), source(result)) == (1, saved["first"])
    assert "surprisal" in controls(result)
