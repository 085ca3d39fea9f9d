"""What each command does. The table in `arguments.py` names these functions."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.filesize import decimal

import horsa
from horsa.cli.arguments import given_options
from horsa.cli.output import print_facts, print_json
from horsa.cli.terminal import showing_progress
from horsa.corpus.loading import inspect_corpus
from horsa.corpus.locating import CREDIT, demo_path
from horsa.encoders.options import parse_model
from horsa.errors import InputError, notify, quietly
from horsa.io.streams import File
from horsa.report.terminal import print_brief, print_in_full
from horsa.report.text import terminal_text
from horsa.report.views import Report
from horsa.result.comparison import COMPARISON
from horsa.result.conclusion.wording import shortened
from horsa.result.folder import holding_result, kind_in
from horsa.runtime.cache import SECTIONS, Cache, cache_root
from horsa.study.reported import Reported
from horsa.study.results import Comparison, Result
from horsa.study.study_file import Corpora, Study, resolve, resolve_study

# It is causal, so it gives surprisal too, and has not seen the words after a word.
_DEMO_MODEL = "distilbert/distilgpt2"
_DEMO_DESIGN: dict[str, Any] = {
    "contrasts": {"Garden path": ("no_comma", "comma")},
    "readouts": ["surprisal", "lens"],
}
_DEMO_SETTINGS: dict[str, Any] = {
    "unit": "word",
    "targets": "total_fixation",
    "features": "log_frequency",
}


def run(arguments: Namespace, out: Console, err: Console) -> None:
    options, models = given_options(arguments), _models(arguments.model)
    given = {
        name: Study(corpus, models, options, arguments.out)
        for name, corpus in _by_name(arguments.corpora).items()
    }
    if len(given) == 1:
        study = resolve(*given.values())
    else:
        study = Corpora({name: resolve_study(one) for name, one in given.items()}, arguments.out)
    if not study.out:
        raise InputError("Say where the result should go, with --out DIR.")
    if isinstance(study, Corpora):
        _run_corpora(study, Path(study.out), arguments, out, err)
    elif arguments.join_times:
        raise InputError("--join-times is for pooling several corpora. Add one, or leave it out.")
    else:
        _show(_run_study(study, arguments, err).report(), Path(study.out), arguments, out)


def _by_name(paths: list[str]) -> dict[str, str]:
    """Name each corpus or result by its file or folder, or by its whole path if two are alike."""
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice, so it would count twice. Give it once.")
    names = [_name(Path(os.path.abspath(path))) for path in paths]  # noqa: PTH100 (drops "..")
    short = [
        name if name and names.count(name) == 1 else path
        for name, path in zip(names, paths, strict=True)
    ]
    return dict(zip(short if len(set(short)) == len(paths) else paths, paths, strict=True))


def _name(path: Path) -> str:
    if path.name == "study.toml":
        return path.parent.name
    return File(path).stem if os.path.isfile(path) else path.name  # noqa: PTH113 (never raises)


def _models(texts: list[str], flag: str = "--model") -> Mapping[str, str]:
    models, kind = {}, "models" if flag == "--model" else "sets"
    for text in texts:
        label, spec = parse_model(text)
        if label in models:
            raise InputError(f"Two {kind} are labelled {label}. Give each its own: A=..., B=...")
        if spec == text and label != spec:
            notify(f"{spec} is labelled {label}; {flag} LABEL={spec} gives it another label.")
        models[label] = spec
    return models


def _run_study(study: Study, arguments: Namespace, err: Console) -> Result:
    from horsa.study.run import run_study  # slow to import, and `inspect` does without it

    with showing_progress(err, quiet=arguments.quiet) as progress:
        return run_study(study, progress)


def _run_corpora(
    study: Corpora, folder: Path, arguments: Namespace, out: Console, err: Console
) -> None:
    from horsa.study.corpora import run_each_and_pool

    study = replace(study, join_times=study.join_times or arguments.join_times)
    with showing_progress(err, quiet=arguments.quiet) as progress:
        comparison = run_each_and_pool(study, progress)
    _show(comparison.report(), folder, arguments, out)


def score(arguments: Namespace, out: Console, err: Console) -> None:
    models, options = _models(arguments.model), given_options(arguments)
    with showing_progress(err, quiet=arguments.quiet) as progress:
        table = horsa.score(
            arguments.corpus, models, out=arguments.out, progress=progress, **options
        )
    if arguments.json:
        print_json({"out": arguments.out, "rows": len(table), "columns": list(table)})
    else:
        columns = shortened(", ".join(table), 1000)
        print_facts(out, {"table": arguments.out, "rows": len(table), "columns": columns})


def contrast(arguments: Namespace, out: Console, err: Console) -> None:
    _ask(horsa.contrast, arguments, out, err)


def evaluate(arguments: Namespace, out: Console, err: Console) -> None:
    # In a list, even a single array is a set of its own.
    sets = {name: [spec] for name, spec in _models(arguments.subjects, "--subjects").items()}
    _ask(partial(horsa.evaluate, sets), arguments, out, err)


def _ask(
    question: Callable[..., Reported], arguments: Namespace, out: Console, err: Console
) -> None:
    corpus, models, options = arguments.corpus, _models(arguments.model), given_options(arguments)
    if not (folder := arguments.out or resolve_study(Study(corpus, models, options, None)).out):
        raise InputError("Say where the result should go, with --out DIR.")
    with showing_progress(err, quiet=arguments.quiet) as progress:
        found = question(corpus=corpus, models=models, out=folder, progress=progress, **options)
    _show(found.report(), Path(folder), arguments, out)


def compare(arguments: Namespace, out: Console, err: Console) -> None:
    comparison = horsa.compare(
        _by_name(arguments.folders),
        out=arguments.out,
        join_times=arguments.join_times,
        equivalence=arguments.equivalence,
    )
    _show(comparison.report(), Path(arguments.out), arguments, out)


def _show(report: Report, folder: Path, arguments: Namespace, out: Console) -> None:
    if arguments.json:
        print_json(report.as_json(folder))
    elif arguments.verbose:
        print_in_full(out, report, folder)
    else:
        print_brief(out, report, folder)


def demo(arguments: Namespace, out: Console, err: Console) -> None:
    folder, models = Path(arguments.out), {"G": _DEMO_MODEL}
    paths = folder / "garden-paths"
    # The results keep the notices, which concern data that the user did not choose.
    with showing_progress(err, quiet=arguments.quiet) as progress, quietly():
        reading = horsa.run(demo_path(), models, out=folder, progress=progress, **_DEMO_SETTINGS)
        sentences = demo_path().with_name("garden-paths.csv")
        effect = horsa.contrast(sentences, models, out=paths, progress=progress, **_DEMO_DESIGN)
    if arguments.json:
        print_json(reading.report().as_json(folder) | {"contrast": effect.report().as_json(paths)})
        return
    for question, result, place in (
        ("Is a model misled by “While the cook was stirring the soup boiled over”?", effect, paths),
        ("Are words on which its layers disagree read more slowly?", reading, folder),
    ):
        out.print(terminal_text(question, "bold underline"))
        _show(result.report(), place, arguments, out)
        out.print()
    out.print(terminal_text(CREDIT))


def inspect(arguments: Namespace, out: Console, err: Console) -> None:
    facts = inspect_corpus(arguments.corpus, **given_options(arguments))
    if arguments.json:
        print_json(facts)
    else:
        print_facts(out, facts)


def report(arguments: Namespace, out: Console, err: Console) -> None:
    folder = Path(arguments.folder).expanduser()
    with holding_result(folder) if folder.is_dir() else nullcontext():  # finishes a broken-off swap
        kind = kind_in(folder)
    stored = Comparison.load(folder) if kind == COMPARISON else horsa.load(folder)
    stored.save(folder)
    _show(stored.report(), folder, arguments, out)


def cache(arguments: Namespace, out: Console, err: Console) -> None:
    sections = [Cache(section) for section in SECTIONS]
    before = sum(one.size() for one in sections)
    for one in sections if arguments.clear else ():
        one.clear()
    sizes = {one.section: one.size() for one in sections}
    sizes["total"] = sum(sizes.values())
    if arguments.clear:
        sizes["cleared"] = before - sizes["total"]
    facts: dict[str, Any] = {"folder": str(cache_root())}
    if arguments.json:
        print_json(facts | {"bytes": sizes})
    else:
        print_facts(out, facts | {name: decimal(size) for name, size in sizes.items()})
