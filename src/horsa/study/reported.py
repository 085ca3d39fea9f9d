"""What every analysis offers its users: the verdict, a notebook's view, and a saved folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from horsa.encoders.options import Model
from horsa.errors import InputError
from horsa.report.views import PAGE, Report
from horsa.result.folder import RESULT, check_destination, is_member, own_files
from horsa.result.record import Record
from horsa.result.storage import store
from horsa.study.keywords import takes_settings
from horsa.study.study_file import Study, recorded_study


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reported(Record):
    REPORT: ClassVar[Callable[..., Report]]

    def report(self) -> Report:
        return type(self).REPORT(self)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words, with what could undo it."""
        return self.report().text()

    @takes_settings()
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write its folder: the tables, CSV files, figures, report and study file.

        An earlier one there is replaced as a whole, and other files beside it are kept.

        Raises
        ------
        InputError
            If the folder cannot be written, or holds other files and nothing of this kind.
        """
        path = Path(folder).expanduser()
        stored = self._as_saved_in(path)

        def write_rest(draft: Path) -> None:
            report = stored.report()
            report.part_of = f"../../{PAGE}" if is_member(path) else None
            report.write(draft)
            if study := stored._study():
                (draft / "study.toml").write_text(study, encoding="utf-8")

        store(stored, path, write_rest)

    def _as_saved_in(self, folder: Path) -> "Reported":
        return self

    def _study(self) -> str | None:
        return recorded_study(self.COMMAND, self.manifest)

    def __repr__(self) -> str:
        return f"<horsa's {self.KIND}, with the tables {', '.join(self.declared())}>"

    def _repr_html_(self) -> str:
        return self.report().notebook()


def check_out(folder: Path, study: Study, kind: str = RESULT) -> None:
    check_destination(folder, kind)
    replaced = {os.path.realpath(path) for path in own_files(folder)}
    for given in (
        study.corpus,
        *(Model.of(model).spec for model in study.models.values()),
        *study.options.values(),
    ):
        if isinstance(given, str | os.PathLike) and os.path.realpath(given) in replaced:
            raise InputError(
                f"The new {kind} would replace its input {given}. Choose another --out."
            )
