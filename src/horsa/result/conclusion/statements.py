"""The type of a conclusion, and the topics of its statements."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from horsa.inference.findings import PROVISIONAL, UNTESTED

# These have places of their own. Any other topic is a heading over its statements. Only the next
# step may name a flag, and only the terminal shows it: a page's reader may have no command line.
ANSWER, SCOPE, NEXT_STEP = "The answer", "What was analysed", "What to try next"
#: What suggests that a corpus was misread. It is never left out for lack of room.
DOUBTS = "Doubts about the corpus"
# These go wherever the numbers go, and so under a table for a paper too.
ORIGIN, UNCLAIMED = "Where these numbers come from", "What is not a finding"

BASELINES = "For comparison"
FINDINGS = "The findings"
READING = "How to read this"


@dataclass(frozen=True)
class Statement:
    """One fact, as plain text."""

    topic: str
    text: str
    #: The values that the text gives, unrounded.
    numbers: Mapping[str, float]
    first_screen: bool


def say(topic: str, text: str, /, *, first_screen: object = False, **numbers: Any) -> Statement:
    """Make a statement. Undefined numbers are left out."""
    defined = {name: float(value) for name, value in numbers.items() if pd.notna(value)}
    return Statement(topic, text, defined, bool(first_screen))


@dataclass(frozen=True)
class SmallTable:
    headings: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    #: How many of the first columns hold names, and not numbers.
    names: int = 2


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    #: The answer, then the rest. Of those for the first screen, the most important come first.
    statements: tuple[Statement, ...]
    #: As in `findings`, but over all targets and models.
    status: str = UNTESTED
    #: The target that the answer speaks of.
    target: str | None = None
    #: Of a link that passes its test: "negative", "positive" or "mixed".
    direction: str | None = None
    #: A word for each reservation in the answer, such as "length" or "baseline".
    caveats: tuple[str, ...] = ()
    #: A row for each measure.
    table: SmallTable = SmallTable()

    @property
    def headline(self) -> str:
        return self.statements[0].text

    @property
    def scope(self) -> str:
        return " ".join(self.on(SCOPE))

    @property
    def doubts(self) -> list[str]:
        return self.on(DOUBTS)

    @property
    def next_step(self) -> str:
        return " ".join(self.on(NEXT_STEP))

    @property
    def cautions(self) -> list[str]:
        """What must be said beside any table of its numbers."""
        return [self.headline] * (self.status == PROVISIONAL) + self.on(ORIGIN, UNCLAIMED)

    def on(self, *topics: str) -> list[str]:
        return [one.text for one in self.statements if one.topic in topics]

    def details(self, first_screen: bool | None = None) -> list[Statement]:
        """List the statements that have no place of their own: all, or those of one kind."""
        return [
            one
            for one in self.statements
            if one.topic not in (ANSWER, SCOPE, DOUBTS, NEXT_STEP)
            and first_screen in (None, one.first_screen)
        ]


def by_topic(statements: Iterable[Statement]) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for one in statements:
        sections.setdefault(one.topic, []).append(one.text)
    return sections
