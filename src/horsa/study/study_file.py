"""A study as a TOML file: its corpus or corpora, its models and its settings."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from horsa.corpus.corpus import Corpus
from horsa.encoders.options import OWN_SETTINGS, Model
from horsa.errors import InputError, notify, some_of
from horsa.features.options import NONE
from horsa.io.streams import read_text
from horsa.options import FROM_PYTHON
from horsa.result.comparison import ComparisonManifest, Member
from horsa.result.observations import EXCLUDED
from horsa.result.run import Manifest
from horsa.result.storage import table_path
from horsa.settings import (
    GROUPS,
    NOT_LABELS,
    OTHER_GROUPS,
    Question,
    absolute,
    locate,
    with_absolute_paths,
)

STUDY_VERSION = 2
#: The table of an evaluation's sets of subjects. A `Study` has it among its options.
SUBJECTS = "subjects"

_RUN_CODE = ("trust_remote_code", "allow_pickle", "scheduler")

_BACKSLASH_HINT = " In a path, write / for each backslash, or use 'single quotes'."

_KEYS = ["sentence_id", "text"]
_REMEDY = "Correct [added_columns] in the study file, or remove it to do without those columns."


@dataclass(frozen=True)
class AddedColumns:
    """Where a repeat finds them: in the earlier result's table of sentences."""

    file: Path
    names: tuple[str, ...]

    def add_to(self, corpus: Corpus) -> Corpus:
        sentences, stored = corpus.sentences, self._read()
        if taken := [name for name in self.names if name in sentences]:
            raise InputError(f"The corpus has the columns {some_of(taken)} already. {_REMEDY}")
        rows = pd.MultiIndex.from_frame(stored[_KEYS]).get_indexer(
            pd.MultiIndex.from_frame(sentences[_KEYS])
        )
        if (rows < 0).any():
            raise InputError(
                f"{self.file} has no {some_of(self.names)} for the sentences "
                f"{some_of(sentences['sentence_id'][rows < 0])}, or has other texts. {_REMEDY}"
            )
        added = stored[list(self.names)].iloc[rows].set_axis(sentences.index)
        return replace(corpus, sentences=sentences.join(added))

    def _read(self) -> pd.DataFrame:
        try:
            stored = pd.read_parquet(self.file)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is not a whole Parquet file"
            raise InputError(
                f"Cannot read {self.file}, which holds the study's columns {some_of(self.names)}: "
                f"{cause}. {_REMEDY}"
            ) from error
        if lacking := [name for name in (*_KEYS, *self.names) if name not in stored]:
            raise InputError(f"{self.file} has no column {some_of(lacking)}. {_REMEDY}")
        if stored["sentence_id"].duplicated().any():
            raise InputError(f"{self.file} has a sentence_id twice. {_REMEDY}")
        return stored


@dataclass(frozen=True)
class Study:
    corpus: Any
    models: Mapping[str, Any]
    options: Mapping[str, Any]
    out: str | os.PathLike[str] | None
    added_columns: AddedColumns | None = None


@dataclass(frozen=True)
class Corpora:
    """A study of several corpora: each one's own study, by name."""

    studies: Mapping[str, Study]
    out: str | os.PathLike[str] | None
    join_times: bool = False


def check_members(members: object, join_times: object) -> None:
    if not isinstance(members, Mapping) or not all(isinstance(n, str) and n for n in members):
        raise InputError('Give the corpora by name, as in {"zuco": ..., "ucl": ...}.')
    if len(members) < 2:
        raise InputError(f"A comparison needs two or more corpora, but there is {len(members)}.")
    if not isinstance(join_times, bool):
        raise InputError(f"join_times must be true or false, but it is {join_times!r}.")


def is_study_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def resolve(given: Study) -> Study | Corpora:
    """If the corpus is a study file, return what it describes with the rest laid over it."""
    stored = _stored(given)
    if not isinstance(stored, Corpora):
        return _resolved(stored, given)
    studies = {name: resolve_study(_resolved(own, given)) for name, own in stored.studies.items()}
    return replace(stored, studies=studies, out=stored.out if given.out is None else given.out)


def resolve_study(given: Study) -> Study:
    """Resolve a study that must be of one corpus."""
    if isinstance(stored := _stored(given), Corpora):
        raise InputError(
            f"{given.corpus} has several corpora, where one is needed. Give it alone to "
            "`horsa run`, or in Python to horsa.run_corpora."
        )
    return _resolved(stored, given)


def _stored(given: Study) -> Study | Corpora | None:
    return _read_study(Path(given.corpus).expanduser()) if is_study_file(given.corpus) else None


def _resolved(stored: Study | None, given: Study) -> Study:
    given = replace(given, options=with_absolute_paths(given.options))
    if stored is None:
        return given
    for name in _RUN_CODE:
        if stored.options.get(name) and name not in given.options:
            raise InputError(
                f"{given.corpus} sets {name}, which lets others' code run here. A file alone "
                f"cannot allow that: if you trust them, add --{name.replace('_', '-')}."
            )
    _report_own_settings(stored, given)
    study = _laid_over(stored, given)
    _check_complete(study)
    return study


def _report_own_settings(stored: Study, given: Study) -> None:
    """A flag replaces the study's setting, and so does not reach a model that has its own."""
    for label, model in stored.models.items():
        own = Model.of(model).settings if label not in given.models else {}
        for name in (name for name in own if name in given.options):
            notify(
                f"The model {label} keeps its own setting of {name} from {given.corpus}. "
                "To change it, edit that model's table there."
            )


def _laid_over(stored: Study, given: Study) -> Study:
    options = dict(given.options)
    for name, table in stored.options.items():
        if isinstance(table, Mapping) and isinstance(options.get(name), Mapping):
            options[name] = {**table, **options[name]}
    return Study(
        stored.corpus,
        {**stored.models, **given.models},
        {**stored.options, **options},
        stored.out if given.out is None else given.out,
        given.added_columns or stored.added_columns,
    )


def _read_study(path: Path) -> Study | Corpora:
    """Read and check a study. Its relative paths start from the file's own folder."""
    text = read_text(path)
    try:
        return _described(tomllib.loads(text), path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except RecursionError as error:
        raise InputError(
            f"{path} has lists or tables nested too deeply to read. A setting is a single value, "
            "or one list or table of values."
        ) from error
    except ValueError as error:  # a TOMLDecodeError, or a number of thousands of digits
        hint = _BACKSLASH_HINT if re.search(r'"[^"\n]*\\', text) else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error


def _described(values: dict[str, Any], folder: Path) -> Study | Corpora:
    if not isinstance(version := values.pop("format_version", STUDY_VERSION), int | float):
        raise InputError(f"its format_version is {version!r}. Write a number, without quotes.")
    if version not in range(1, STUDY_VERSION + 1):
        raise InputError(
            f"its format_version is {version!r}, but this horsa reads 1 to {STUDY_VERSION}. "
            "Upgrade it."
        )
    return _corpora(values, folder) if "corpora" in values else _study(values, folder)


def _corpora(values: dict[str, Any], folder: Path) -> Corpora:
    tables, join_times = values.pop("corpora"), values.pop("join_times", False)
    if not isinstance(tables, dict) or not all(isinstance(own, dict) for own in tables.values()):
        raise InputError('each corpus needs a table: [corpora.NAME], and in it corpus = "PATH".')
    if stray := [name for name in ("corpus", "added_columns") if name in values]:
        raise InputError(f"it has [corpora.NAME] tables, so {stray[0]} belongs in those.")
    check_members(tables, join_times)
    common, studies = _study({**values, "corpus": ""}, folder), {}
    for name, table in tables.items():
        try:
            if "out" in table or "join_times" in table or "corpus" not in table:
                raise InputError(
                    'it needs corpus = "PATH", and out and join_times must stand above any '
                    "[table]. Write a name that has a dot in quotes."
                )
            own = _study(table, folder, common.options)
        except InputError as error:
            raise InputError(f"[corpora.{name}]: {error}") from error
        studies[name] = replace(_laid_over(common, own), corpus=own.corpus, out=None)
    return Corpora(studies, common.out, join_times)


def _study(values: dict[str, Any], folder: Path, common: Mapping[str, Any] | None = None) -> Study:
    added = (
        _added_columns(values.pop("added_columns"), folder) if "added_columns" in values else None
    )
    corpus, models, out = (
        values.pop("corpus", None),
        values.pop("models", {}),
        values.pop("out", None),
    )
    subjects = {SUBJECTS: _subjects(values.pop(SUBJECTS), folder)} if SUBJECTS in values else {}
    if not (isinstance(corpus, str) or (corpus is None and subjects)) or not isinstance(
        out, str | None
    ):
        raise InputError('it needs corpus = "PATH" above any [table], and any out must be a path.')
    if not isinstance(models, dict) or not all(map(_is_model, models.items())):
        raise InputError(
            'models must be a [models] table with lines such as B = "NAME", and the settings must '
            "stand above it."
        )
    Question((*GROUPS.values(), *OTHER_GROUPS)).read({**(common or {}), **values})
    if corpus is not None:
        corpus = absolute(corpus, folder) if is_study_file(corpus) else locate(corpus, folder)
    return Study(
        corpus,
        {label: _model(label, spec, folder) for label, spec in models.items()},
        with_absolute_paths(values, folder) | subjects,
        None if out is None else absolute(out, folder),
        added,
    )


def _added_columns(table: Any, folder: Path) -> AddedColumns:
    match table:
        case {"file": str(file), "names": [*names]} if len(table) == 2 and names:
            return AddedColumns(Path(absolute(file, folder)), tuple(dict.fromkeys(map(str, names))))
    raise InputError('[added_columns] needs file = "PATH" and names = ["COLUMN"], and no more.')


def _subjects(table: Any, folder: Path) -> dict[str, list[str]]:
    if not isinstance(table, dict):
        raise InputError('subjects must be a [subjects] table with lines such as IT = "FILE".')
    lists = {name: own if isinstance(own, list) else [own] for name, own in table.items()}
    return {name: [locate(str(one), folder) for one in own] for name, own in lists.items()}


def _is_model(line: tuple[str, Any]) -> bool:
    return isinstance(line[1], str | dict) and line[0] not in NOT_LABELS


def _model(label: str, given: str | dict[str, Any], folder: Path) -> str | Model:
    if isinstance(given, str):
        return locate(given, folder)
    if not isinstance(spec := given.pop("spec", None), str):
        raise InputError(
            f'[models.{label}] needs spec = "NAME". Write a label that has a dot in quotes.'
        )
    if unknown := [name for name in given if name not in OWN_SETTINGS]:
        raise InputError(
            f"[models.{label}] has {some_of(unknown)}, but a model's own settings are "
            f"{', '.join(OWN_SETTINGS)}. The study's settings must stand above any [table]."
        )
    try:
        return Model(locate(spec, folder), **given)
    except InputError as error:
        raise InputError(f"[models.{label}]: {error}") from error


def _check_complete(study: Study) -> None:
    """Refuse a study that still holds a stand-in for something given in Python."""
    specs = [(label, Model.of(model).spec) for label, model in study.models.items()]
    for name, value in [("corpus", study.corpus), *study.options.items(), *specs]:
        if isinstance(value, str) and value == FROM_PYTHON:
            raise InputError(
                f"In this study, {name} was a Python object. Save it to a file, and put that "
                f"file's path in place of {FROM_PYTHON}."
            )


def recorded_study(command: str, manifest: Mapping[str, Any], **changes: Any) -> str:
    """Write the study that a manifest records, with its models pinned."""
    corpus = manifest.get("corpus")
    settings = {
        name: value for name, value in (manifest["settings"] | changes).items() if value is not None
    }
    study = {
        "format_version": STUDY_VERSION,
        **({"corpus": corpus["source"] or FROM_PYTHON} if corpus else {}),
        **settings,
        "models": {
            label: {"spec": one["pinned"], **one["settings"]}
            if one.get("settings")
            else one["pinned"]
            for label, one in manifest["models"].items()
        },
    }
    return f"# Repeat this study: horsa {command} study.toml --out DIR\n" + tomli_w.dumps(study)


def study_text(provenance: Manifest, sentence_columns: Iterable[str] = ()) -> str:
    changes: dict[str, Any] = {"surprisal": None}
    # A model that was loaded in Python has no name. Given again, it is the default source again.
    if provenance.settings.get("surprisal") != FROM_PYTHON:
        surprisal = provenance.features.get("surprisal")
        changes["surprisal"] = (surprisal and surprisal.pinned) or NONE
    if added := _columns_added(provenance, sentence_columns):
        file = table_path(Path(), "sentences").as_posix()
        changes["added_columns"] = {"file": file, "names": added}
    return recorded_study("run", provenance.model_dump(), **changes)


def corpora_text(about: ComparisonManifest) -> str:
    """Spell each study out, since a later run may replace the results and their study files."""
    study = {
        "format_version": STUDY_VERSION,
        "join_times": about.join_times,
        "equivalence": about.equivalence,
        "corpora": {name: _corpus_table(member) for name, member in about.corpora.items()},
    }
    return "# Repeat these studies: horsa run study.toml --out DIR\n" + tomli_w.dumps(study)


def _corpus_table(member: Member) -> dict[str, Any]:
    if member.study is None:
        return {"corpus": f"{member.folder}/study.toml"}
    common = ("format_version", "equivalence")
    table = {name: value for name, value in member.study.items() if name not in common}
    if added := table.get("added_columns"):
        table["added_columns"] = added | {"file": f"{member.folder}/{added.get('file')}"}
    return table


def _columns_added(provenance: Manifest, columns: Iterable[str]) -> list[str]:
    """Return the columns of a result's sentences that neither a file nor horsa gave."""
    explained = {
        *provenance.corpus.sentence_columns,
        *provenance.covariates.columns,
        *provenance.derived,
        *(name for name, feature in provenance.features.items() if not feature.supplied),
        EXCLUDED,
    }
    return [name for name in columns if name not in explained]
