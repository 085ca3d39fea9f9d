"""Write docs/python.md from the docstrings, and docs/settings.md from the declared settings."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from docstring_parser import Docstring, DocstringStyle, parse

import horsa
from horsa.options import Setting
from horsa.settings import CONTRAST, EVALUATE, GROUPS, RUN, SCORE, Question

DOCS = Path(__file__).resolve().parents[1] / "docs"
GENERATED = "<!-- Written by scripts/write_reference.py. Change the source, and run that. -->"

TOPICS = {
    "Running a study": (
        "run",
        "score",
        "contrast",
        "evaluate",
        "run_corpora",
        "compare",
        "load",
        "Model",
    ),
    "Results": ("Result", "Comparison"),
    "Single stages": ("read_corpus", "Corpus", "encode", "rdm", "agreement", "rsm"),
    "Figures": tuple(f"plot.{name}" for name in horsa.plot.__all__),
    "rsatoolbox": ("to_rsatoolbox", "from_rsatoolbox"),
    "Plug-ins": ("Feature", "Encoder", "Format"),
    "Errors and notices": ("InputError", "HorsaWarning"),
}
COMMANDS = {"run": RUN, "score": SCORE, "contrast": CONTRAST, "evaluate": EVALUATE}
METHODS = {
    "Result": ("verdict", "analyze", "disagreements", "to_long", "save"),
    "Comparison": ("verdict", "save", "load"),
    "Feature": ("word_values",),
    "Encoder": ("encode",),
    "Format": ("read",),
}
GROUP_TITLES = {
    "reading": "[Reading a corpus](corpora.md)",
    "items": "[Items](words.md)",
    "encoding": "[Models](models.md)",
    "geometry": "[Distances and agreement](method.md)",
    "features": "[Features](features.md)",
    "analysis": "[Statistics](statistics.md)",
    "selection": "[What is added or left out](reference.md#adding-and-leaving-out)",
    "machine": "[The machine](performance.md)",
}


def one_line(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", r"\|")


def call_of(name: str, function: Callable[..., Any], doc: Docstring) -> str:
    """The signature without types, and with the study's settings as one `**options`."""
    settings = {one.arg_name for one in doc.params if one.args[0] == "other_param"}
    given = inspect.signature(function).parameters.values()
    own = [one.replace(annotation=one.empty) for one in given if one.name not in settings]
    own = [one for one in own if one.name != "self"]
    own += [inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)] if settings else []
    return f"{name}{inspect.Signature(own)}"


def entry(name: str, level: str) -> Iterator[str]:
    thing: Any = horsa
    for part in name.split("."):
        thing = getattr(thing, part)
    doc = parse(inspect.getdoc(thing) or "", DocstringStyle.NUMPYDOC)
    yield f"{level} {name}"
    if inspect.isroutine(thing) or name == "Model":
        yield f"`{call_of(name, thing, doc)}`"
    yield from filter(None, [doc.short_description, doc.long_description])
    rows = [
        f"| `{one.arg_name}` | {one_line(one.type_name)} | {one_line(one.description)} |"
        for one in doc.params
        if one.args[0] != "other_param"
    ]
    if rows:
        first = "attribute" if doc.params[0].args[0] == "attribute" else "parameter"
        yield "\n".join([f"| {first} | type | meaning |", "| --- | --- | --- |", *rows])
    if settings := [f"`{one.arg_name}`" for one in doc.params if one.args[0] == "other_param"]:
        is_command = len(settings) in (len(one.declared()) for one in COMMANDS.values())
        taken = "those of its command" if is_command else ", ".join(settings)
        yield f"**[Settings](settings.md)**: {taken}."
    for one in [*doc.many_returns, *doc.raises]:
        label = one.args[0].capitalize()
        yield f"**{label}** `{one.type_name}`. {one_line(one.description)}".strip()
    for method in METHODS.get(name, ()):
        yield from entry(f"{name}.{method}", f"{level}#")


def python_page() -> Iterator[str]:
    yield "# Python"
    yield (
        "These names are public; all others may change. `help(horsa.run)` shows the same text, "
        "and [Settings](settings.md) lists what `**options` can be."
    )
    for topic, names in TOPICS.items():
        yield f"## {topic}"
        for name in names:
            yield from entry(name, "###")


def setting_row(setting: Setting) -> str:
    default, choices = setting.default, setting.choices
    shown = ", ".join(default) if isinstance(default, tuple) else default
    shown = "" if shown in (None, {}) else str(shown).lower()
    text = one_line(setting.help)
    text += f" Choices: {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return f"| `{setting.name}` | `{setting.flag}` | {shown} | {text} |"


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "These are the settings of `horsa run`, and then of the other commands. "
        "Each has a flag, and one name in Python and in a "
        "[study file](reference.md#study-files). A list's flag can be repeated, or take commas. "
        "A flag that begins with `--no-` sets its setting to false."
    )
    for name, group in GROUPS.items():
        yield f"## {GROUP_TITLES[name]}"
        yield settings_table(group.declared())
    for name, question in COMMANDS.items():
        yield from () if question is RUN else other_command(name, question)


def settings_table(settings: Iterable[Setting]) -> str:
    head = ["| setting | flag | default | meaning |", "| --- | --- | --- | --- |"]
    return "\n".join([*head, *map(setting_row, settings)])


def other_command(name: str, question: Question) -> Iterator[str]:
    own, taken = question.declared(), {one.name for one in question.declared()}
    lacking = ", ".join(f"`{one.name}`" for one in RUN.declared() if one.name not in taken)
    yield f"## horsa {name}"
    yield settings_table(one for one in own if one not in RUN.declared())
    yield f"It also takes those above, except {lacking}."


def pages() -> dict[str, str]:
    made = {"python.md": python_page(), "settings.md": settings_page()}
    return {name: "\n\n".join([GENERATED, *parts]) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8")
