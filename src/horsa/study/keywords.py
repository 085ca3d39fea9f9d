"""Settings as Python users meet them: as keywords in messages, in signatures and in help.

A message names a setting by its flag, alone or with a value: "--sample 2000". The word after a
flag is a value if the setting's declaration knows it, and prose otherwise (`is_value`). A test
holds every message in the source to that. The command line shows messages as they are written.
"""

import functools
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import ParamSpec, TypeVar

from horsa.corpus.loading import read_corpus as _read_corpus
from horsa.errors import InputError, wording
from horsa.options import Setting
from horsa.settings import READ, SETTINGS, Question

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

BY_FLAG = {setting.flag: setting for setting in SETTINGS}

#: Flags that stand for a function's own arguments.
ARGUMENTS = {
    "--model": "models",
    "--subjects": "subjects",
    "--out": "out",
    "--join-times": "join_times",
}

_WORD = r"""(?!--)[^\s'"`(]*[^\s'"`().,;:]"""

#: A flag, with the word after it and any repeats of that flag. What is in backticks is a command.
MENTION = re.compile(
    rf"""`[^`]*`|(?<![\w'"-])(?P<flag>--[a-z][a-z-]*)(?P<rest> {_WORD}(?: (?P=flag) {_WORD})*)?"""
)


def in_keywords(message: str) -> str:
    """Spell the flags in a message as keywords.

    >>> in_keywords("Use --no-cache, --sample 2000 or --baseline untrained; --target names it.")
    'Use cache=False, sample=2000 or baselines=["untrained"]; `targets` names it.'
    >>> in_keywords("Use --where a=1 --where b=2, or run `horsa cache --clear`.")
    'Use where={"a": "1", "b": "2"}, or run `horsa cache --clear`.'
    """
    return MENTION.sub(_spelt, message)


def is_value(setting: Setting, word: str) -> bool:
    """Tell a setting's value from prose, which is plain lower-case words."""
    if setting.kind is bool:
        return False
    if setting.kind is Mapping:
        return "=" in word
    return word in (*setting.choices, *setting.words) or not (word.isalpha() and word.islower())


def _spelt(mention: re.Match[str]) -> str:
    flag, rest = mention["flag"], mention["rest"] or ""
    if flag in ARGUMENTS:
        return f"`{ARGUMENTS[flag]}`{in_keywords(rest)}"
    if flag not in BY_FLAG:
        return mention[0]
    setting, words = BY_FLAG[flag], rest.split()[::2]
    if words and all(is_value(setting, one) for one in words):
        return f"{setting.name}={_literal(setting, words)}"
    named = f"{setting.name}={not setting.default}" if setting.kind is bool else f"`{setting.name}`"
    return named + in_keywords(rest)


def _literal(setting: Setting, words: list[str]) -> str:
    """Write a flag's values as Python."""
    if setting.kind is Mapping:
        return json.dumps(dict(word.split("=", 1) for word in words), ensure_ascii=False)
    if setting.kind is tuple:
        return json.dumps(",".join(words).split(","), ensure_ascii=False)
    return json.dumps(words[-1], ensure_ascii=False) if setting.kind is str else words[-1]


def takes_settings(
    question: Question | None = None,
) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, Value]]:
    """Mark a public function: its messages name keywords, and its help lists these settings."""

    def decorate(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
        @functools.wraps(function)
        def public(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
            if wording.get() is not None:  # the command line, or a public function further out
                return function(*args, **kwargs)
            token = wording.set(in_keywords)
            try:
                return function(*args, **kwargs)
            except InputError as error:
                error.args = (in_keywords(str(error)),)
                raise
            finally:
                wording.reset(token)

        if question:
            settings = question.declared()
            public.__signature__ = _signature(function, settings)  # type: ignore[attr-defined]
            public.__doc__ = _with_settings(inspect.getdoc(function) or "", settings)
        return public

    return decorate


def _signature(function: Callable[..., object], settings: list[Setting]) -> inspect.Signature:
    signature, named = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    added = [inspect.Parameter(one.name, named, default=one.default) for one in settings]
    return signature.replace(parameters=[*own, *added])


def _with_settings(docstring: str, settings: list[Setting]) -> str:
    lines = ["Other Parameters", "----------------"]
    for setting in settings:
        text = in_keywords(setting.help)
        text += f" Choices: {', '.join(setting.choices)}." if setting.choices else ""
        lines.append(f"{setting.name} : default {setting.default!r}")
        lines += textwrap.wrap(text, 96, initial_indent="    ", subsequent_indent="    ")
    return "\n".join([docstring, "", *lines])


# corpus/ lies below the settings, so its public function is marked from here.
read_corpus = takes_settings(READ)(_read_corpus)
read_corpus.__module__ = __name__  # where pickle looks for it, as for a pool of processes
