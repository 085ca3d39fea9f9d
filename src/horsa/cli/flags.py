"""Flags, made from the settings' own declarations."""

import argparse
from collections.abc import Mapping
from typing import Any

from horsa.errors import InputError
from horsa.options import Options


def add_flags(parser: argparse.ArgumentParser, title: str, group: type[Options]) -> None:
    """Add a group's flags. One that is not given is absent, so a study file's value can stand."""
    section = parser.add_argument_group(title)
    for setting in group.declared():
        kind, default, text = setting.kind, setting.default, setting.help
        if setting.choices:
            text += f" {'Any' if kind is tuple else 'One'} of: {', '.join(setting.choices)}."
        if kind is not bool and (default or default == 0):
            text += f" Default: {','.join(default) if kind is tuple else default}."
        how: dict[str, Any] = {"metavar": setting.metavar}
        if kind is bool:
            how = {"action": "store_false" if default else "store_true"}
            text = f"Do not {text[0].lower()}{text[1:]}" if default else text
        elif kind in (int, float):
            how["type"] = kind
        elif kind is not str:
            how["action"] = "append"
        section.add_argument(
            setting.flag,
            dest=setting.name,
            default=argparse.SUPPRESS,
            help=text.replace("%", "%%"),
            **how,
        )


def given_options(arguments: argparse.Namespace, *groups: type[Options]) -> dict[str, Any]:
    """Return the settings that were given, as their Python values."""
    options = {}
    for group in groups:
        for setting in group.declared():
            if setting.name not in arguments:
                continue
            value, kind = getattr(arguments, setting.name), setting.kind
            if kind is tuple:
                value = _listed(value)
            elif kind is Mapping:
                value = _assignments(setting.flag, value)
            options[setting.name] = value
    return options


def _listed(values: list[str]) -> tuple[str, ...]:
    return tuple(item.strip() for value in values for item in value.split(",") if item.strip())


def _assignments(flag: str, values: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values:
        key, equals, item = value.partition("=")
        if not equals or not key:
            raise InputError(f"{flag} takes NAME=VALUE, but got {value!r}.")
        if found.setdefault(key, item) != item:
            raise InputError(f"{flag} gives {key!r} twice, as {found[key]!r} and {item!r}.")
    return found
