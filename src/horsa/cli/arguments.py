"""The table of commands, and the parser that follows from it and from the declared settings.

A command is an entry of `COMMANDS`, and the function of that name in `commands.py`. The two are
apart so that `--help` need not import what the commands do.
"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import horsa
from horsa.corpus.options import ReadOptions
from horsa.data.items import ItemOptions
from horsa.encoders.options import EncodingOptions
from horsa.errors import InputError
from horsa.features.options import FeatureOptions
from horsa.inference.options import AnalysisOptions
from horsa.options import Options, Setting
from horsa.runtime.work import MachineOptions
from horsa.settings import (
    CONTRAST,
    EVALUATE,
    READ,
    RUN,
    SCORE,
    SETTINGS,
    ContrastOptions,
    EvaluationOptions,
    GeometryOptions,
    Question,
    ReadoutOptions,
    SelectionOptions,
)

_TITLES: dict[type[Options], str] = {
    ContrastOptions: "the design",
    EvaluationOptions: "the items' gaps",
    ReadoutOptions: "what the models give",
    ReadOptions: "reading the corpus",
    ItemOptions: "sentences or words",
    EncodingOptions: "encoding",
    GeometryOptions: "comparing layers",
    FeatureOptions: "linguistic features",
    AnalysisOptions: "statistics",
    SelectionOptions: "adding and leaving out",
    MachineOptions: "where the work is done",
}

_CORPUS = "A file, a folder of files, or the name of an open corpus"

_EXAMPLES = """examples:
  horsa demo
  horsa inspect readers/
  horsa run readers/ --model B=google-bert/bert-large-uncased --out out
  horsa score stimuli.csv --model G=openai-community/gpt2 --out words.csv
  horsa contrast times.csv --model G=openai-community/gpt2 --contrast npz=AMB,UNAMB --out out
  horsa evaluate --subjects IT=fmri.npz --model M=models.npz --distance precomputed --out out
  horsa compare out-zuco out-ucl --out both
  horsa report out

`horsa COMMAND --help` lists a command's flags."""

_RUN_EXAMPLES = """examples:
  The paper's analysis, with controls:
    horsa run readers/ --model B=google-bert/bert-large-uncased --out out
  Two models, an untrained baseline, and surprisal from a model of your choice:
    horsa run provo --model B=google-bert/bert-base-cased --model T=tfidf \\
      --baseline untrained --surprisal distilbert/distilgpt2 --out out
  The same again with other controls; nothing is encoded twice:
    horsa run out/study.toml --control n_words,surprisal --out out2
  Several corpora, each with its own result, and one conclusion:
    horsa run provo readers/ --model B=google-bert/bert-base-cased --out out

A flag that takes a list can be repeated, or given values with commas between them."""


@dataclass(frozen=True)
class Command:
    help: str
    #: Its own arguments, each with what argparse's `add_argument` takes.
    arguments: Mapping[str, Mapping[str, Any]]
    #: The settings whose flags it has.
    question: Question = field(default_factory=lambda: Question(()))
    usage: str | None = None
    examples: str | None = None


def _switch(text: str) -> dict[str, Any]:
    return {"action": "store_true", "help": text}


_COMMON = {
    "--json": _switch("Print the outcome as JSON."),
    "--quiet": _switch("Show no progress and no notices."),
}
_VERBOSE = _switch("Print the main table and every check.")
_JOIN_TIMES = _switch("Over several corpora, pool self-paced and maze times with total fixation.")
_OUT = {"metavar": "DIR", "help": "The result's folder."}
_MODEL = {
    "action": "append",
    "default": [],
    "metavar": "[LABEL=]SPEC",
    "help": "A Hugging Face name[@revision] or folder, an ELMo folder, tfidf, reading:MEASURE, "
    "or a file of arrays. B=... names the layers B1, B2 and so on.",
}

COMMANDS = {
    "demo": Command(
        "Find a garden-path effect in a small model, and test it on real reading times.",
        {
            "--verbose": _VERBOSE,
            "--out": {
                "metavar": "DIR",
                "default": "horsa-demo",
                "help": "The result's folder. Default: horsa-demo.",
            },
        },
    ),
    "run": Command(
        "Run the analysis on a corpus, or on several and pool them.",
        {
            "corpora": {
                "nargs": "+",
                "metavar": "CORPUS",
                "help": f"{_CORPUS}; or a study file (.toml).",
            },
            "--verbose": _VERBOSE,
            "--model": _MODEL,
            "--out": _OUT,
            "--join-times": _JOIN_TIMES,
        },
        question=RUN,
        usage="horsa run CORPUS [CORPUS ...] --model [LABEL=]SPEC [--model ...] --out DIR [flags]",
        examples=_RUN_EXAMPLES,
    ),
    "score": Command(
        "Write each word's surprisal, or other readouts of a model, as a table.",
        {
            "corpus": {"metavar": "CORPUS", "help": f"{_CORPUS}. It needs no reading times."},
            "--model": _MODEL,
            "--out": {"metavar": "FILE", "required": True, "help": "A .csv or .parquet file."},
        },
        question=SCORE,
        usage="horsa score CORPUS --model [LABEL=]SPEC [--readout NAME] --out FILE [flags]",
    ),
    "contrast": Command(
        "Test whether a model shows an experiment's effect at the critical word.",
        {
            "corpus": {
                "metavar": "CORPUS",
                "help": "A table with item, condition, and region or critical_position; or a study "
                "file (.toml).",
            },
            "--verbose": _VERBOSE,
            "--model": _MODEL,
            "--out": _OUT,
        },
        question=CONTRAST,
        usage="horsa contrast CORPUS --model [LABEL=]SPEC --contrast NAME=A,B --out DIR [flags]",
    ),
    "evaluate": Command(
        "Score models against a group of subjects, and find the items on which they fail.",
        {
            "corpus": {
                "nargs": "?",
                "metavar": "CORPUS",
                "help": "The items' texts, for models that read them; or a study file (.toml).",
            },
            "--verbose": _VERBOSE,
            "--subjects": {
                **_MODEL,
                "help": "A set of subjects, such as one brain region: a file of arrays, some of "
                "its arrays as in FILE:IT_*, or a folder with a file for each subject.",
            },
            "--model": _MODEL,
            "--out": _OUT,
        },
        question=EVALUATE,
        usage="horsa evaluate [CORPUS] --subjects [LABEL=]SPEC --model [LABEL=]SPEC --out DIR",
    ),
    "compare": Command(
        "Pool the results of several corpora, and reach one conclusion.",
        {
            "folders": {"nargs": "+", "metavar": "DIR", "help": "--out folders of `horsa run`."},
            "--verbose": _VERBOSE,
            "--out": {"metavar": "DIR", "required": True, "help": "The comparison's folder."},
            "--join-times": _JOIN_TIMES,
            "--equivalence": {
                "metavar": "RHO",
                "type": float,
                "help": "The partial correlation below which a link is negligible. "
                "Default: the results'.",
            },
        },
    ),
    "inspect": Command(
        "Show what is understood of a corpus, without a model.",
        {"corpus": {"metavar": "CORPUS", "help": f"{_CORPUS}."}},
        question=READ,
    ),
    "report": Command(
        "Write a stored result's report, figures and CSV files again.",
        {
            "folder": {
                "metavar": "DIR",
                "help": "The --out folder of any other command.",
            },
            "--verbose": _VERBOSE,
        },
    ),
    "cache": Command(
        "Show the size of the cache, or clear it.",
        {"--clear": _switch("Remove everything in it.")},
    ),
}


def make_parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        # An abbreviation would stop working when a later release adds a flag.
        "allow_abbrev": False,
    }
    parser = argparse.ArgumentParser(
        prog="horsa",
        description="Relate language models to reading times, experiments and groups of subjects.",
        epilog=_EXAMPLES,
        **style,
    )
    parser.add_argument("--version", action="version", version=f"horsa {horsa.__version__}")
    parsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        own = parsers.add_parser(
            name,
            help=command.help,
            description=command.help,
            usage=command.usage,
            epilog=command.examples,
            **style,
        )
        for argument, how in {**_COMMON, **command.arguments}.items():
            own.add_argument(argument, **how)
        for group in command.question.groups:
            section = own.add_argument_group(_TITLES[group])
            for setting in command.question.declared(group):
                section.add_argument(setting.flag, **_as_argument(setting))
    return parser


def _as_argument(setting: Setting) -> dict[str, Any]:
    """A flag that is not given is absent, so that a study file's value can stand."""
    how = {"dest": setting.name, "default": argparse.SUPPRESS, "help": _help(setting)}
    if setting.kind is bool:
        return {**how, "action": "store_false" if setting.default else "store_true"}
    if setting.kind in (tuple, Mapping):
        return {**how, "metavar": setting.metavar, "action": "append"}
    return {**how, "metavar": setting.metavar, "type": setting.kind}


def _help(setting: Setting) -> str:
    text, default, is_list = setting.help, setting.default, setting.kind is tuple
    if setting.choices:
        text += f" {'Any' if is_list else 'One'} of: {', '.join(setting.choices)}."
    if default is True:
        text = f"Do not {text[0].lower()}{text[1:]}"
    elif setting.kind is not bool and (default or default == 0):
        text += f" Default: {','.join(default) if is_list else default}."
    return text.replace("%", "%%")


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were given, as their Python values."""
    given = (setting for setting in SETTINGS if setting.name in arguments)
    return {setting.name: _value(setting, getattr(arguments, setting.name)) for setting in given}


def _value(setting: Setting, given: Any) -> Any:
    if setting.kind is tuple:
        return tuple(item.strip() for item in ",".join(given).split(",") if item.strip())
    return _assignments(setting.flag, given) if setting.kind is Mapping else given


def _assignments(flag: str, values: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values:
        key, equals, item = value.partition("=")
        if not equals or not key:
            raise InputError(f"{flag} takes NAME=VALUE, but got {value!r}.")
        if found.setdefault(key, item) != item:
            raise InputError(f"{flag} gives {key!r} twice, as {found[key]!r} and {item!r}.")
    return found
