"""What programs may rely on. A release may add to these lists, and never takes away."""

from functools import reduce
from inspect import Parameter, signature
from pathlib import Path

import pandas as pd
import pytest

import horsa
from horsa.cli.main import main
from horsa.settings import GROUPS, names_in

#: Arguments after a * are given by name only.
FUNCTIONS = {
    "agreement": "layers distance comparison threads * normalize sample seed lengths",
    "compare": "results * out join_times equivalence",
    "run_corpora": "corpora models * out join_times progress",
    "Result.disagreements": "self a b * n adjust",
    "encode": "corpus model * label progress",
    "from_rsatoolbox": "rdms * descriptor sentence_ids",
    "load": "folder *",
    "score": "corpus models * out progress readouts unit",
    "contrast": "corpus models * out progress contrasts critical readouts",
    "evaluate": "subjects models * corpus out progress by covariates distance comparison",
    "rdm": "x distance * normalize lengths",
    "read_corpus": "source *",
    "rsm": "layers comparison * distance normalize threads sample seed",
    "run": "corpus models * out progress",
    "to_rsatoolbox": "rdms * sentence_ids measure",
    "Result.analyze": "self * threads",
    "Result.to_long": "self * pairs",
    "Result.save": "self folder *",
    "plot.heatmap": "result target * controlled model lag ax",
    "plot.layer_groups": "result target * model ax",
    "plot.rsm": "result * ax",
    "plot.scatter": "result target * pair lag ax",
}

FLAGS = {
    "demo": "--json --quiet --out --verbose",
    "compare": "--json --quiet --verbose --out --join-times --equivalence",
    "run": """
        --json --quiet --model --out --format --column --where --measure --skipped
        --empty-cells --first-pass --language --encoding --decimal --first-sentences
        --layers --pooling --truncate --device --dtype --trust-remote-code --allow-pickle
        --distance --model-distance --normalize --comparison --rsm-comparison --pairs
        --sample --baseline --baseline-seeds --sample-seed --features --frequencies --trees
        --yngve --yngve-punctuation --surprisal --target --control --categorical --resamples
        --seed --anova-ungrouped --covariates --exclude-readers --exclude-sentences
        --threads --scheduler --no-cache --no-start-token --unit --context --spillover
        --word-boundary --equivalence --verbose --join-times --odd-readings --regions
        --frequency-columns --predictor --stimuli --separator --accept
    """,
    "score": "--json --quiet --model --out --readout --layers --unit --context --word-boundary",
    "contrast": "--json --quiet --verbose --model --out --contrast --critical --readout --stimuli",
    "evaluate": "--json --quiet --verbose --subjects --model --out --by --covariates --distance",
    "inspect": """
        --json --quiet --format --column --where --measure --skipped --empty-cells
        --first-pass --language --encoding --decimal --first-sentences --odd-readings --regions
    """,
    "report": "--json --quiet --verbose",
    "cache": "--json --quiet --clear",
}

SETTINGS = """
    format columns where measures skipped empty_cells first_pass language encoding
    decimal first_sentences layers pooling truncate device dtype trust_remote_code
    allow_pickle distance distances normalize comparison rsm_comparison pairs sample
    baselines baseline_seeds sample_seed features frequencies trees yngve
    yngve_punctuation surprisal targets controls categorical resamples seed
    anova_ungrouped covariates exclude_readers exclude_sentences threads scheduler cache
    unit context spillover word_boundary equivalence
    start_token odd_readings regions frequency_columns predictors stimuli separator accept
"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_keep_their_arguments(name):
    ordered, named = (part.split() for part in FUNCTIONS[name].split("*"))
    found = signature(reduce(getattr, name.split("."), horsa)).parameters
    by_place = [p.name for p in found.values() if p.kind is Parameter.POSITIONAL_OR_KEYWORD]
    assert by_place[: len(ordered)] == ordered
    assert set(named) <= set(found)


def test_every_public_name_is_promised_here():
    classes = {"Corpus", "HorsaWarning", "InputError", "Result"}
    classes |= {"Comparison", "Encoder", "Feature", "Format", "Model"}
    assert set(horsa.__all__) == {name.split(".")[0] for name in FUNCTIONS} | classes
    assert all(isinstance(getattr(horsa, name), type) for name in classes)
    assert issubclass(horsa.InputError, ValueError)


@pytest.mark.parametrize("command", FLAGS)
def test_commands_keep_their_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    lines = capsys.readouterr().out.splitlines()
    assert set(FLAGS[command].split()) <= {line.split()[0] for line in lines if line[:4] == "  --"}


def test_settings_keep_their_names():
    assert set(SETTINGS.split()) <= set(names_in(*GROUPS.values()))


@pytest.mark.parametrize("name", ["run", "encode", "Result.analyze"])
def test_signatures_and_help_show_the_settings(name):
    function = reduce(getattr, name.split("."), horsa)
    own = signature(function.__wrapped__).parameters
    settings = set(signature(function).parameters) - set(own)

    assert {"seed", "pooling"} & settings
    assert all(f"\n{setting} : " in function.__doc__ for setting in settings)
    assert name != "run" or settings == set(names_in(*GROUPS.values()))


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_tables_keep_their_columns(version):
    stored = Path(__file__).parent / "result" / version / "result"
    result = horsa.run(stored / "study.toml", surprisal="none")
    tables = list((stored / "tables").iterdir())
    assert tables
    for path in tables:
        assert set(pd.read_parquet(path).columns) <= set(getattr(result, path.stem).columns)
