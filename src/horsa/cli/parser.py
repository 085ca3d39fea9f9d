"""The commands, their flags and their help."""

import argparse
from typing import Any

import horsa
from horsa.cli.flags import add_flags
from horsa.corpus.options import ReadOptions
from horsa.settings import GROUPS

_TITLES = {
    "reading": "reading the corpus",
    "items": "sentences or words",
    "encoding": "encoding",
    "geometry": "comparing layers",
    "features": "linguistic features",
    "analysis": "statistics",
    "selection": "adding and leaving out",
    "machine": "where the work is done",
}

_CORPUS = "A file, a folder of files, or the name of an open corpus"

_JOIN_TIMES = "Over several corpora, pool self-paced times with total fixation times."

_EXAMPLES = """examples:
  horsa demo
  horsa inspect readers/
  horsa run readers/ --model B=google-bert/bert-large-uncased --out out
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


def make_parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        # An abbreviation would stop working when a later release adds a flag.
        "allow_abbrev": False,
    }
    parser = argparse.ArgumentParser(
        prog="horsa",
        description="On which sentences do layers disagree, and are those hard to read?",
        epilog=_EXAMPLES,
        **style,
    )
    parser.add_argument("--version", action="version", version=f"horsa {horsa.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, text: str, **more: Any) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text, **style, **more)
        own.add_argument("--json", action="store_true", help="Print the outcome as JSON.")
        own.add_argument("--quiet", action="store_true", help="Show no progress and no notices.")
        if name in ("demo", "run", "compare", "report"):
            own.add_argument(
                "--verbose", action="store_true", help="Print Table 1 and every check."
            )
        return own

    demo = command("demo", "Run the analysis on a small sample of real reading data.")
    demo.add_argument(
        "--out",
        metavar="DIR",
        default="horsa-demo",
        help="The result's folder. Default: horsa-demo.",
    )

    run = command(
        "run",
        "Run the analysis on a corpus, or on several and pool them.",
        usage="horsa run CORPUS [CORPUS ...] --model [LABEL=]SPEC [--model ...] --out DIR [flags]",
        epilog=_RUN_EXAMPLES,
    )
    run.add_argument(
        "corpora", nargs="+", metavar="CORPUS", help=f"{_CORPUS}; or a study file (.toml)."
    )
    run.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="[LABEL=]SPEC",
        help="A Hugging Face name[@revision] or folder, an ELMo folder, tfidf, reading:MEASURE, "
        "or a file of arrays. B=... names the layers B1, B2 and so on.",
    )
    run.add_argument("--out", metavar="DIR", help="The result's folder.")
    run.add_argument("--join-times", action="store_true", help=_JOIN_TIMES)
    for name, group in GROUPS.items():
        add_flags(run, _TITLES[name], group)

    compare = command("compare", "Pool the results of several corpora, and reach one conclusion.")
    compare.add_argument("folders", nargs="+", metavar="DIR", help="--out folders of `horsa run`.")
    compare.add_argument("--out", metavar="DIR", required=True, help="The comparison's folder.")
    compare.add_argument("--join-times", action="store_true", help=_JOIN_TIMES)
    compare.add_argument(
        "--equivalence",
        metavar="RHO",
        type=float,
        help="The partial correlation below which a link is negligible. Default: the results'.",
    )

    inspect = command("inspect", "Show what is understood of a corpus, without a model.")
    inspect.add_argument("corpus", metavar="CORPUS", help=f"{_CORPUS}.")
    add_flags(inspect, _TITLES["reading"], ReadOptions)

    report = command("report", "Write a stored result's report, figures and CSV files again.")
    report.add_argument(
        "folder", metavar="DIR", help="The --out folder of `horsa run` or `horsa compare`."
    )

    cache = command("cache", "Show the size of the cache, or clear it.")
    cache.add_argument("--clear", action="store_true", help="Remove everything in it.")
    return parser
