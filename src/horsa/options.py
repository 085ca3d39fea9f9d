"""How settings are declared, and the base of what a result records of how it came about.

A setting is declared once, as a field of its stage's `Options`. Its flag, its keyword, its key in
a study file and its help follow from that, and pydantic checks its values.

A field is a `str`, `int`, `float` or `bool`, a `tuple[str, ...]` (a flag that repeats, or takes a
comma-separated list) or a `Mapping[str, str]` (a flag that repeats, as KEY=VALUE), and may also
allow `None`.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    Tag,
    TypeAdapter,
    ValidationError,
)

from horsa.errors import InputError, some_of
from horsa.plugins import plugin_names

#: Stands for an array, function or other object, which a file cannot hold.
FROM_PYTHON = "<given in Python>"


class Recorded(BaseModel):
    """Typed JSON values. Keys that a subclass does not name are kept as they are."""

    model_config = ConfigDict(extra="allow", strict=True, frozen=True)


class Lacking(ValueError):
    """A key that the other keys call for. The message is its name."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """All that is known of one setting. The first four follow from its field."""

    name: str
    #: str, int, float, bool, tuple or Mapping.
    kind: type
    optional: bool
    flag: str
    default: Any
    help: str
    choices: Iterable[str] = ()
    #: Values with a meaning of their own, for a setting that takes any text.
    words: tuple[str, ...] = ()
    #: A group of entry points whose names are choices too.
    plugins: str | None = None
    #: Instances of this are taken as they are, in place of a name.
    objects: type | None = None
    #: Whether a mapping takes a list in place of a value too.
    lists: bool = False
    minimum: float | None = None
    #: Whether it is a file or folder.
    path: bool = False
    metavar: str = "NAME"

    def checked(self, value: Any) -> Any:
        """Return a value in its plain form, or say what is wrong with it."""
        if value is None and self.optional:
            return None
        if self.objects:
            if isinstance(value, self.objects) or (isinstance(value, str) and value == FROM_PYTHON):
                return (value,) if self.kind is tuple else value
            if self.kind is tuple and _is_list(value):
                return tuple(part for item in value for part in self.checked(item))
        try:
            value = _adapter(self.kind, self.lists, self.minimum).validate_python(value)
        except ValidationError as error:
            raise InputError(_explained(self.name, value, self.kind, error.errors()[0])) from None
        self._check_choices(value if self.kind is tuple else (value,))
        return value

    def _check_choices(self, values: Iterable[Any]) -> None:
        """Entry points are slow to list, so they are asked only for a name that is not built in."""
        choices = self.choices
        for value in values if choices else ():
            if value not in choices and self.plugins:
                choices = (*self.choices, *plugin_names(self.plugins))
            if value not in choices:
                raise InputError(
                    f"{self.name} cannot be {value!r}. Choose from {some_of(choices, 30)}."
                )


def option(default: Any, help: str, *, flag: str | None = None, **about: Any) -> Any:
    """Declare a setting. `flag` defaults to the field's name; `Setting` explains the rest."""
    declared = {"default": default, "help": help, "flag": flag, **about}
    return field(default_factory=lambda: default, metadata=declared)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A stage's settings, which are checked when they are made."""

    def __post_init__(self) -> None:
        for setting in self.declared():
            object.__setattr__(self, setting.name, setting.checked(getattr(self, setting.name)))

    @classmethod
    @cache
    def declared(cls) -> tuple[Setting, ...]:
        hints = get_type_hints(cls)
        return tuple(_setting(one.name, hints[one.name], **one.metadata) for one in fields(cls))


def _setting(name: str, hint: Any, *, flag: str | None, **about: Any) -> Setting:
    members = get_args(hint) if get_origin(hint) is UnionType else (hint,)
    (kind,) = (get_origin(member) or member for member in members if member is not NoneType)
    stem = flag or name.replace("_", "-")
    flag = f"--no-{stem}" if about["default"] is True else f"--{stem}"
    return Setting(name=name, kind=kind, optional=NoneType in members, flag=flag, **about)


def storable(value: Any) -> Any:
    """Return a setting as a JSON value, with a stand-in for each object."""
    if isinstance(value, Mapping):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [storable(item) for item in value]
    return value if isinstance(value, str | int | float | None) else FROM_PYTHON


_KIND_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    tuple: "a list",
    Mapping: "a table of names and values",
}


def _is_list(value: Any) -> bool:
    is_flat = getattr(value, "ndim", 1) == 1
    return is_flat and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _plain_number(value: Any) -> Any:
    """NumPy's numbers are numbers too."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return value if isinstance(value, bool) else None
    return int(value) if isinstance(value, Integral) else float(value)


def _plain_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_text(value: Any) -> Any:
    """Leave alone what `str` would turn into text that nobody meant, such as "[1, 2]" or "None"."""
    is_several = isinstance(value, Iterable | slice) and getattr(value, "ndim", 1) != 0
    is_unfit = not isinstance(value, str) and (is_several or value is None or callable(value))
    return value if is_unfit else str(value)


def _as_list(value: Any) -> list[Any] | None:
    if isinstance(value, str | Integral):
        return [value]
    if isinstance(value, set | frozenset):  # whose order changes from one process to the next
        return sorted(value, key=str)
    return list(value) if _is_list(value) else None


def _refuse_mask(texts: list[str]) -> list[str]:
    if len(texts) > 2 and set(texts) <= {"True", "False"}:  # True would match the value 1
        raise ValueError("is a mask of rows. List the values themselves.")
    return texts


_Text = Annotated[StrictStr, BeforeValidator(_as_text)]
_Texts = Annotated[list[_Text], BeforeValidator(_as_list)]
_TextOrTexts = Annotated[
    Annotated[_Text, Tag("one")] | Annotated[_Texts, AfterValidator(_refuse_mask), Tag("list")],
    Discriminator(lambda value: "list" if _is_list(value) else "one"),
]


@cache
def _adapter(kind: type, lists: bool, minimum: float | None) -> TypeAdapter[Any]:
    bounded = (Field(ge=minimum), BeforeValidator(_plain_number))
    types: dict[type, Any] = {
        bool: StrictBool,
        int: Annotated[StrictInt, *bounded],
        float: Annotated[StrictFloat, *bounded],
        str: Annotated[StrictStr, BeforeValidator(_plain_path)],
        tuple: Annotated[_Texts, AfterValidator(tuple)],
        Mapping: dict[_Text, _TextOrTexts] if lists else dict[_Text, _Text],
    }
    return TypeAdapter(types[kind])


def _explained(name: str, value: Any, kind: type, fault: Mapping[str, Any]) -> str:
    """Word the first fault that pydantic found."""
    path = fault["loc"]
    if fault["type"] == "greater_than_equal":
        return f"{name} is {value}, but it must be at least {fault['ctx']['ge']:g}."
    if not path:
        return f"The setting {name} must be {_KIND_NAMES[kind]}, but it is {value!r}."
    place = f"{name}[{path[0]!r}]" if kind is Mapping else name
    if fault["type"] == "value_error":
        return f"The setting {place} {fault['ctx']['error']}"
    if path[-1] == "[key]":
        what = f"A name in {name}"
    else:
        what = f"An item of {place}" if kind is tuple or len(path) > 2 else f"The setting {place}"
    return f"{what} must be one text or number, but it is {fault['input']!r:.80}."
