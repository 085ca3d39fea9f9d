"""What the reports of all analyses share: the conclusion as text, the page, and the folder."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup
from rich.console import RenderableType
from rich.table import Table

from horsa.report import html
from horsa.report.pictures import Picture
from horsa.report.spreadsheet import write_csv
from horsa.report.text import terminal_text
from horsa.result.conclusion.statements import Conclusion, SmallTable, Statement, by_topic
from horsa.result.record import Record

PAGE = "report.html"
_OPENING = f"Open {PAGE} in a browser. It starts with the answer, and works offline."
# The container writes these after the views.
_STORED = {
    "study.toml": "The settings, and in its first line the command that repeats the study",
    "manifest.json": "How the result came about: versions, checksums and notices",
    "tables/": "The stored tables, from which `horsa report` writes the other files again",
}


@dataclass(frozen=True)
class File:
    name: str
    #: Its line in README.txt.
    holds: str
    #: A table becomes CSV. A file with nothing in it is not written.
    content: pd.DataFrame | str


class Report(ABC):
    """An analysis's record, for people. A subclass says only what there is to show."""

    #: The address of the page of a comparison that this is part of.
    part_of: str | None = None

    def __init__(self, record: Record, title: str, *conclusions: Conclusion) -> None:
        """There is a conclusion for each question that the analysis asked."""
        self.record, self.title, self.conclusions = record, title, conclusions
        self.conclusion = conclusions[0]

    @abstractmethod
    def methods(self) -> str:
        """Return a paragraph for a paper."""

    @abstractmethod
    def references(self) -> list[str]:
        """List what that paragraph cites."""

    def facts(self) -> dict[str, dict[str, str]]:
        """Return what it takes to repeat the study, under headings."""
        manifest = self.record.manifest
        groups = {f"Model {label}": model for label, model in manifest["models"].items()}
        groups |= {"Settings": manifest["settings"], "Software": manifest["software"]}
        return {title: facts for title, values in groups.items() if (facts := html.facts(values))}

    def pictures(self) -> list[Picture]:
        """List the figures that the page shows as images."""
        return []

    def tables(self) -> list[html.TextTable]:
        """List the tables that the page shows as they are, the main one first."""
        return []

    def terminal_table(self) -> RenderableType | None:
        """Return the main table, for `--verbose`."""
        for shown in self.tables()[:1]:
            table = Table(box=None, pad_edge=False)
            for column in shown.columns:
                table.add_column(terminal_text(column))
            for row in shown.rows:
                table.add_row(*map(terminal_text, row))
            return table
        return None

    def html_table(self) -> Markup:
        """Return the main table, for a notebook."""
        return Markup().join(html.part("text_table", one) for one in self.tables()[:1])

    def json_tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that `--json` prints."""
        declared = self.record.declared()
        return {name: one for name, one in self.record.tables().items() if declared[name].csv}

    def draw(self, folder: Path) -> None:
        """Save the figures. The folder is made only if there is one."""
        from horsa.report.figures import write_pictures  # Matplotlib is slow to import

        write_pictures([one for one in self.pictures() if one.panels], folder)

    def page(self, figures: Path | None = None) -> str:
        """Return report.html, which shows the pictures that are in the folder of figures."""
        return self.framed("frame.html", figures)

    def files(self) -> Iterator[File]:
        """Yield the folder's files but for the page, the figures and the declared tables."""
        yield from ()

    def other_contents(self) -> dict[str, str]:
        """Describe what the folder holds that the report does not write."""
        return dict(_STORED)

    def text(self) -> str:
        """Return the whole conclusion as plain text."""
        parts = []
        for found in self.conclusions:
            parts += [found.headline, found.scope, *found.doubts, _aligned(found.table)]
            sections = by_topic(found.details()).items()
            parts += [*("\n- ".join([topic, *lines]) for topic, lines in sections), found.next_step]
        return "\n\n".join(filter(None, parts))

    def details(self) -> list[Statement]:
        """List what the conclusions say after their first screens, each statement once."""
        said = (one for found in self.conclusions for one in found.details(first_screen=False))
        return list({(one.topic, one.text): one for one in said}.values())

    def notebook(self) -> str:
        """Return the conclusion and the main table without scripts, which notebooks do not run."""
        return html.render("notebook.html", report=self)

    def framed(
        self, template: str, figures: Path | None, scripts: Sequence[str] = (), **values: Any
    ) -> str:
        """Fill frame.html, or one that extends it. The page holds all it needs, to work offline."""
        images = [
            (
                picture,
                {kind: _encoded(figures / f"{picture.name}.{kind}") for kind in ("png", "pdf")},
            )
            for picture in self.pictures()
            if figures
        ]
        return html.render(
            template,
            report=self,
            about=self.record.manifest,
            images=images,
            has_charts=bool(scripts),
            scripts=list(map(html.asset, [*scripts, "copy.js"])),
            **values,
        )

    def as_json(self, folder: Path) -> dict[str, Any]:
        first, *others = map(_as_json, self.conclusions)
        return {
            "out": str(folder),
            "verdict": first,
            **({"verdicts": [first, *others]} if others else {}),
            **{name: rows.to_dict("records") for name, rows in self.json_tables().items()},
            "manifest": self.record.manifest,
        }

    def write(self, folder: Path) -> None:
        """Write everything that is for people into an existing folder."""
        figures, contents = folder / "figures", {}
        self.draw(figures)
        _write_text(self.page(figures), folder / PAGE)
        if figures.exists():
            contents["figures/"] = "The figures, as PDF and PNG"
        methods = "\n\n".join([self.methods(), *self.references()]) + "\n"
        written = File("methods.txt", "A methods paragraph, with its references", methods)
        for file in (*self._declared_tables(), *self.files(), written):
            if len(file.content):
                write = _write_text if isinstance(file.content, str) else write_csv
                write(file.content, folder / file.name)
                contents[file.name] = file.holds
        contents |= self.other_contents()
        width = max(map(len, contents))
        lines = [f"{name:<{width}}  {holds}" for name, holds in contents.items()]
        _write_text("\n".join([_OPENING, "", *lines, ""]), folder / "README.txt")

    def _declared_tables(self) -> Iterator[File]:
        for name, declared in self.record.declared().items():
            if declared.csv and len(getattr(self.record, name).columns) > 1:  # more than ids
                yield File(f"{name}.csv", declared.about, self.record.for_people(name))


def _as_json(found: Conclusion) -> dict[str, Any]:
    titled = [{"title": topic, "lines": own} for topic, own in by_topic(found.details()).items()]
    return {"headline": found.headline, "sections": titled, **asdict(found)}


def _encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode() if path.exists() else ""


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def _aligned(table: SmallTable) -> str:
    rows = [table.headings, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
