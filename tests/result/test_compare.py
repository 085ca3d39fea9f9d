import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import horsa
from horsa.inference.meta_analysis import COLUMNS
from tests.studies import WORDS, vectors, word_table

FAST = {"features": "none", "resamples": 0}


def result(seed, table=None, models=None, **options):
    table = word_table(seed=seed) if table is None else table
    return horsa.run(table, models or {"A": vectors(seed=seed)}, **FAST | options)


def of_words(table, seed=1, **options):
    count = (table["reader"] == "r0").sum()
    return result(seed, table, {"A": vectors(count, 2, seed=seed)}, unit="word", **options)


def self_paced(seed):
    table = word_table(seed=seed).drop(columns="first_pass")
    return result(seed, table.rename(columns={"total_fixation": "self_paced"}))


def linked(seed, guards=("log_frequency", "surprisal"), size=1, **options):
    """The times follow surprisal, and the first pair's agreement."""
    plain, rng = result(seed, **options), np.random.default_rng(seed)
    table, columns = plain.sentences[["sentence_id", "text"]], rng.normal(size=(3, 40))
    values = plain.agreement.iloc[:, 1]
    signal = columns[0] - size * (values - values.mean()) / values.std() + 0.3 * columns[1]
    corpus = horsa.read_corpus(table.assign(total_fixation=300 + 20 * signal))
    for name in guards:
        corpus.sentences[name] = columns[0 if name == "surprisal" else 2]
    return result(seed, corpus, **options)


class Network(horsa.Encoder):
    def __init__(self, checkpoint):
        self.settings = {"checkpoint": checkpoint}

    def encode(self, items):
        return list(vectors())


def with_model(found, **changes):
    model = found.manifest["models"]["A"] | {"context": "none", "revision": "abc"} | changes
    return replace(found, manifest=found.manifest | {"models": {"A": model}})


@pytest.fixture(scope="module")
def two():
    return {"one": result(1), "two": result(2)}


def test_effects_are_each_results_own_partial_correlations_and_never_sums(two):
    found = horsa.compare(two)
    assert set(found.effects["target"]) == {"total_fixation", "first_pass"}
    assert set(found.effects["predictor"]) == {"A1-A2", "A1-A3", "A2-A3", "A:mean"}
    for name, rows in found.effects.groupby("corpus"):
        both = rows.merge(two[name].correlations, on=["predictor", "target"])
        assert len(both) == 8
        np.testing.assert_allclose(both["partial_rho_x"], both["partial_rho_y"])
    assert found.effects["se"].between(0.1, 0.4).all()
    assert found.verdict.startswith("Over 2 corpora, no evidence")


def test_words_are_pooled_at_each_lag():
    results = {
        name: of_words(table.assign(document=table["sentence_id"]), seed, spillover=1)
        for seed, name in enumerate(["one", "two"], start=1)
        for table in [word_table(seed=seed)]
    }
    found = horsa.compare(results)
    assert found.pooled["lag"].tolist() == [0, 0, 1, 1] * 2
    own = found.effects.query("corpus == 'two'")
    both = own.merge(results["two"].correlations, on=["predictor", "target", "lag"])
    np.testing.assert_allclose(both["partial_rho_x"], both["partial_rho_y"])


def test_a_planted_link_holds_and_surprisal_is_pooled_beside_it():
    found = horsa.compare({str(seed): linked(seed) for seed in (1, 2, 3)})
    assert found.findings[["status", "predictor"]].to_numpy().tolist() == [["holds", "A1-A2"]]
    assert "longer reading" in found.verdict.splitlines()[0]
    assert (found.pooled.query("predictor == 'surprisal'")["rho"] > 0.6).tolist() == [True, True]
    assert found.transfer["same_sign"].all()
    assert "--baseline" not in found.verdict  # stored arrays have none


def test_pooling_does_not_cure_a_lacking_guard():
    results = {"a": linked(1), "b": linked(2, ["log_frequency"]), "c": linked(3)}

    found = horsa.compare(results)

    expected = ["provisional", "surprisal is not controlled (in b)"]
    assert found.findings[["status", "reason"]].to_numpy().tolist() == [expected]
    headline = found.verdict.splitlines()[0]
    assert "no finding is claimed" in headline
    assert expected[1] in headline
    assert "predicted" not in headline


def with_baseline(found, source):
    """Take the agreement of `source` for an untrained network's."""
    table = source.agreement.assign(baseline="untrained", seed=0)
    folds = source.reference_folds.query("kind == 'agreement'").assign(kind="untrained")
    folds = pd.concat([found.reference_folds, folds], ignore_index=True)
    return replace(found, baseline_agreement=table, reference_folds=folds)


@pytest.mark.slow
def test_a_baseline_is_pooled_as_its_model_is_and_stands_beside_the_link(tmp_path):
    results = {str(seed): with_model(linked(seed), baselines=["untrained"]) for seed in (1, 2, 3)}
    plain = horsa.compare(results)
    assert plain.baselines.empty
    assert "--baseline untrained" in plain.verdict

    found = horsa.compare(
        {name: with_baseline(one, one) for name, one in results.items()}, out=tmp_path
    )

    for name in ("effects", "pooled", "findings"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(plain, name))
    own = plain.pooled.query("method == 'common' and kind != 'feature'")
    assert found.baselines["predictor"].tolist() == own["predictor"].tolist()
    np.testing.assert_allclose(found.baselines[["rho", "p"]], own[["rho", "p"]])
    assert "an untrained network has that link too" in found.verdict.splitlines()[0]
    assert "--baseline" not in found.verdict
    for file in ("report.html", "pooled.tex"):
        assert "A1-A2, untrained" in (tmp_path / file).read_text(encoding="utf-8")


def test_a_baseline_that_ran_in_one_corpus_is_shown_as_such():
    unrelated = result(9)
    results = {"a": with_baseline(linked(1), unrelated), "b": linked(2), "c": linked(3)}

    found = horsa.compare(results)

    alone = replace(results["a"], agreement=unrelated.agreement).analyze().correlations
    both = found.baselines.merge(alone, on=["predictor", "target"], suffixes=("", "_alone"))
    assert both["k"].tolist() == [1] * 4
    np.testing.assert_allclose(both["rho"], both["partial_rho"])
    assert "in 1 of 3 corpora" in found.verdict
    assert "untrained" not in found.verdict.splitlines()[0]


@pytest.mark.slow
def test_a_baselines_seeds_are_averaged():
    def first_and_last(texts):
        ends = [[WORDS.index(text.split()[k]) for k in (0, 1, -1)] for text in texts]
        return vectors(len(WORDS))[:, ends].sum(axis=2)

    options = {"models": {"F": first_and_last}, "baselines": "shuffled", "baseline_seeds": 2}
    one = result(1, **options)
    mean = one.baseline_agreement.groupby("sentence_id", sort=False)[list(one.pairs["pair"])].mean()

    found = horsa.compare({"a": one, "b": result(2, models=options["models"])}).baselines

    both = found.merge(
        replace(one, agreement=mean.reset_index()).analyze().correlations,
        on=["predictor", "target"],
    )
    assert both["baseline"].tolist() == ["shuffled"] * 8
    np.testing.assert_allclose(both["rho_x"], both["partial_rho"], atol=0.005)


def test_the_bound_is_corrected_by_each_results_ceiling(two):
    def with_ceiling(one, split_half, ceiling):
        changes = {"partial_split_half": split_half, "partial_ceiling": ceiling}
        return replace(one, ceilings=one.ceilings.assign(**changes))

    def findings(*ceiling):
        return horsa.compare({n: with_ceiling(one, *ceiling) for n, one in two.items()}).findings

    found = findings(0.5, 0.8)
    np.testing.assert_allclose(found["corrected_bound"], found["bound"] / 0.8)
    assert (findings(-0.1, np.nan)["corrected_bound"] == 1).all()
    assert findings(np.nan, np.nan)["corrected_bound"].isna().all()


def test_pairs_match_whatever_the_models_order_and_means_cover_the_same_pairs():
    def models(seed):
        return {"A": vectors(seed=seed), "B": vectors(layers=2, seed=seed + 9)}

    one, straight = result(1, models=models(1)), result(2, models=models(2))
    turned = result(2, models=dict(reversed(models(2).items())))
    expected, found = (horsa.compare({"x": one, "y": y}).pooled for y in (straight, turned))
    pd.testing.assert_frame_equal(found, expected)

    fewer = result(2, pairs="adjacent")
    with pytest.warns(horsa.HorsaWarning, match="lack the pairs 'A1-A3'"):
        found = horsa.compare({"x": result(1), "y": fewer}).pooled
    expected = horsa.compare({"x": result(1, pairs="adjacent"), "y": fewer}).pooled
    pd.testing.assert_frame_equal(found, expected)


def test_self_paced_times_are_pooled_apart_unless_they_are_joined(two):
    three = two | {"paced": self_paced(3)}
    found = horsa.compare(three)
    assert "that could be pooled" in found.verdict.splitlines()[0]
    apart = found.findings.set_index("target")
    assert apart["k"].to_dict() == {"total_fixation": 2, "first_pass": 2, "self_paced": 0}
    joined = horsa.compare(three, join_times=True).findings.set_index("target")
    assert joined["k"].to_dict() == {"total_or_self_paced": 3, "first_pass": 2}
    with pytest.raises(horsa.InputError, match=r"share a measure.*join_times"):
        horsa.compare({"one": two["one"], "paced": three["paced"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controls": "n_words"}, r"controls.*default in one, n_words in other"),
        ({"normalize": "length"}, r"normalize.*none in one, length in other"),
        ({"distance": "cosine"}, r"distance of A \(correlation in one, cosine in other"),
        ({"comparison": "pearson"}, "tau-a in one, pearson in other"),
        ({"models": {"A": vectors(layers=4)}}, r"number of layers of A \(3 in one, 4 in other"),
        ({"models": {"A": "tfidf"}}, "kind of model A"),
        ({"models": {"B": vectors()}}, "same label"),
    ],
)
def test_another_method_is_refused_by_name(two, options, message):
    with pytest.raises(horsa.InputError, match=message):
        horsa.compare({"one": two["one"], "other": result(2, **options)})


@pytest.mark.parametrize("name", ["revision", "pooling", "start_token"])
def test_another_model_is_refused_by_name(two, name):
    results = {"a": with_model(two["one"]), "b": with_model(two["two"], **{name: "else"})}
    with pytest.raises(horsa.InputError, match=f"the {name.replace('_', ' ')} of A .* else in b"):
        horsa.compare(results)


def test_an_encoder_with_other_settings_is_refused():
    def by(seed, checkpoint):
        return result(seed, models={"N": Network(checkpoint)})

    one = by(1, "small")
    assert set(horsa.compare({"a": one, "b": by(2, "small")}).pooled["k"]) == {2}
    with pytest.raises(horsa.InputError, match=r"the settings of N .*small.* in a, .*large.* in b"):
        horsa.compare({"a": one, "b": by(2, "large")})


def with_skips(seed):
    table = word_table(seed=seed).assign(first_pass_skip=0)
    table.loc[::7, ["total_fixation", "first_pass", "first_pass_skip"]] = 0, 0, 1
    return table


@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
@pytest.mark.parametrize(("name", "value"), [("skipped", "missing"), ("first_pass", "strict")])
def test_times_that_were_made_in_another_way_are_refused(name, value):
    other = result(2, with_skips(2), **{name: value})
    with pytest.raises(horsa.InputError, match=rf"{name}.* in a, {value} in b"):
        horsa.compare({"a": result(1, with_skips(1)), "b": other})
    # Self-paced reading has neither skips nor a first pass.
    found = horsa.compare({"a": self_paced(1), "b": other}, join_times=True)
    assert set(found.pooled["k"]) == {2}


def test_another_sample_is_named(two):
    with pytest.warns(horsa.HorsaWarning, match=r"sample.*none in a, 20 in b"):
        horsa.compare({"a": two["one"], "b": result(2, sample=20)})


def read_by(*readers):
    """The same texts, under other ids and with other names for their readers."""
    own = word_table(seed=1).query("reader in @readers")
    names = own["reader"] + "".join(readers)
    return own.assign(reader=names, sentence_id=own["sentence_id"] + readers[0])


def as_sentences(table):
    sentences = horsa.read_corpus(table).sentences
    return sentences[["text"]].assign(total_fixation=sentences["total_fixation"].round())


COPIES = {
    "one reader": lambda _: read_by("r1", "r2"),
    "punctuation": lambda table: table.assign(word=table["word"].str.title() + ","),
    "unit": lambda table: table.assign(total_fixation=table["total_fixation"] * 2.5),
    "name": lambda table: table.rename(columns={"total_fixation": "self_paced"}),
    "rounded means": as_sentences,
    "sentence breaks": lambda table: table.assign(
        sentence_id=table.groupby("reader").cumcount() * 40 // (len(table) // 2)
    ),
}


@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
@pytest.mark.parametrize("change", COPIES)
def test_the_same_readings_are_refused_in_any_guise(change):
    table = read_by("r0", "r1").drop(columns="first_pass")
    results = {"a": result(1, table), "b": result(1, COPIES[change](table))}
    with pytest.raises(horsa.InputError, match="same readings"):
        horsa.compare(results, join_times=True)


@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
@pytest.mark.parametrize("run", [lambda table: result(1, table), lambda t: of_words(t)])
def test_other_readers_of_the_same_texts_add_less_than_other_texts_would(run):
    first, rng = word_table(readers=1, seed=1), np.random.default_rng(0)
    again = first.assign(
        word=first["word"].str.upper() + ",", sentence_id=first["sentence_id"] + "x"
    )
    again[["total_fixation", "first_pass"]] += rng.integers(-15, 15, (len(first), 2))

    found = horsa.compare({"a": run(first), "b": run(again)})

    own = found.effects.groupby(["target", "predictor", "lag"], sort=False)["se"].mean()
    pooled = found.pooled.query("method == 'common'")["se"]
    assert (pooled.to_numpy() / own).between(0.9, 1.15).all()  # and not 0.71
    assert "a and b share texts" in found.verdict


def test_corpora_too_small_for_a_standard_error_claim_nothing(tmp_path):
    tiny = {str(k): result(k, word_table(5, seed=k), {"A": vectors(5, seed=k)}) for k in (1, 2)}
    found = horsa.compare(tiny, out=tmp_path)
    assert set(found.findings["status"]) == {"untested"}
    assert "No finding is claimed" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_result_of_0_1_0_is_pooled_with_a_new_one():
    old = horsa.load(Path(__file__).parent / "format-1" / "result")
    settings = {name: old.manifest["settings"][name] for name in ("controls", "categorical")}
    (label, *_), depth = old.manifest["models"], old.layers["depth"].iloc[0]
    corpus = horsa.read_corpus(word_table(seed=5))
    for name in set(settings["controls"] or ()) - {"default", *corpus.sentences}:
        corpus.sentences[name] = np.arange(40) % 3
    new = result(5, corpus, {label: vectors(layers=depth)}, **settings)
    found = horsa.compare({"old": old, "new": new})
    assert set(found.pooled["k"]) == {2}
    assert found.manifest["corpora"]["old"]["horsa_version"] == "0.1.0"


@pytest.mark.parametrize(
    ("given", "message"),
    [(["a", "b"], "by name"), ({"a": "x"}, "two or more"), ({"a": 1, "b": 2}, "Give a Result")],
)
def test_what_is_not_several_results_is_refused(given, message):
    with pytest.raises(horsa.InputError, match=message):
        horsa.compare(given)


@pytest.mark.slow
def test_a_saved_comparison_keeps_names_as_text_and_notices_damage(two, tmp_path):
    found = horsa.compare(dict(zip(["<b>$x_$", "=1&2"], two.values(), strict=True)), out=tmp_path)
    again = horsa.Comparison.load(tmp_path)
    assert again.manifest == found.manifest
    for name in COLUMNS:
        pd.testing.assert_frame_equal(getattr(again, name), getattr(found, name))
    assert "<b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert r"\$x\_\$ & =1\&2" in (tmp_path / "pooled.tex").read_text(encoding="utf-8")
    with pytest.raises(horsa.InputError, match="holds a comparison"):
        horsa.load(tmp_path)
    with pytest.raises(horsa.InputError, match="may not replace"):
        two["one"].save(tmp_path)

    manifest = json.loads((tmp_path / "manifest.json").read_text())
    for change, message in (
        ({"format_version": 3}, "Upgrade"),
        ({"unit": None}, "damaged: unit"),
        ({"targets": {}}, "damaged: targets"),
        ({"tables": manifest["tables"] | {"pooled": "0"}}, "pooled.parquet has changed"),
    ):
        (tmp_path / "manifest.json").write_text(json.dumps(manifest | change))
        with pytest.raises(horsa.InputError, match=message):
            horsa.Comparison.load(tmp_path)


@pytest.mark.filterwarnings("ignore::horsa.HorsaWarning")
def test_the_same_readings_of_words_are_refused_however_skips_are_counted():
    table = word_table(seed=1)
    table.loc[table.groupby(["reader", "sentence_id"]).head(1).index, ["total_fixation"]] = 0
    table = table.drop(columns="first_pass")
    both = {skipped: of_words(table, skipped=skipped) for skipped in ("zero", "missing")}

    with pytest.raises(horsa.InputError, match="same readings"):
        horsa.compare(both)


def test_surprisal_that_only_some_corpora_control_is_named(two):
    columns = {"one": word_table(seed=1), "two": word_table(seed=2)}
    table = columns["one"]
    table["surprisal"] = table.groupby("reader").cumcount() % 7
    results = {name: of_words(own, seed) for seed, (name, own) in enumerate(columns.items())}

    found = horsa.compare(results)

    assert "have these controls: surprisal." in found.verdict
    assert "have these controls" not in horsa.compare(two).verdict


def test_surprisal_with_another_word_boundary_is_refused():
    def computed(seed, boundary):
        covariates = pd.DataFrame({"sentence_id": [f"s{n}" for n in range(40)], "surprisal": 1.0})
        found = result(seed, covariates=covariates, word_boundary=boundary)
        features = {"surprisal": {"source": "gpt2", "unit": "bits", "revision": "abc"}}
        return replace(found, manifest=found.manifest | {"features": features})

    with pytest.raises(horsa.InputError, match=r"\(leading in one, trailing in two\)"):
        horsa.compare({"one": computed(1, None), "two": computed(2, "trailing")})
