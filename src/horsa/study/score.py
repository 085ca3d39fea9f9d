"""What models say of each word or sentence, as a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.corpus.corpus import Corpus
from horsa.corpus.loading import as_corpus
from horsa.corpus.words import has_context
from horsa.data.items import Items, id_column
from horsa.encoders.options import WORD_READOUTS
from horsa.errors import InputError
from horsa.inference.inputs import group_names, mean_name
from horsa.inference.options import AGREEMENT
from horsa.report.spreadsheet import write_csv
from horsa.runtime.cache import atomic_file, writing_to
from horsa.runtime.work import Progress, Work, open_work, silent, split_client
from horsa.settings import SCORE, Settings
from horsa.study.keywords import takes_settings
from horsa.study.models import StudyModels
from horsa.study.readouts import Readouts
from horsa.study.second_order import LayerAnalysis, layer_table, pair_table

_IDS = {"word": ["word_id", "sentence_id", "position", "word"], "sentence": ["sentence_id", "text"]}
#: What horsa works out of a text for its own statistics.
_MADE = (
    *("passage", "word_type", "word_length", "passage_position", "punctuation", "capital"),
    *("repetitions", "repetition", "n_words"),
)


@takes_settings(SCORE)
def score(
    corpus: Any,
    models: Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return what models say of each word: its surprisal, or other readouts of the same pass.

    Parameters
    ----------
    corpus : Corpus, DataFrame, list of str, path or name
        Whatever `read_corpus` takes or returns. It needs no reading times.
    models : mapping of str to model
        As for `run`. Every readout but agreement needs a causal language model.
    out : path, optional
        A .csv or .parquet file to write the table to.
    progress : callable, optional
    **options
        `readouts`, and the settings of reading, encoding and comparing layers. `unit` is "word"
        by default. A sentence has the mean of its words' values.

    Returns
    -------
    DataFrame
        A row for each word or sentence, in corpus order: its ids, the corpus's own columns, and
        then the readouts, as in `G:surprisal`, `G:lens0` and `G1-G2`.

    Raises
    ------
    InputError
        For anything wrong with the inputs, or a readout that a model cannot give.
    """
    given, client = split_client(options)
    settings, (asked,), reading = SCORE.read(given)
    path = None if out is None else _checked_out(Path(out).expanduser(), corpus)
    corpus = as_corpus(corpus, reading, fewest=3 if AGREEMENT in asked.readouts else 1)
    if settings.items.unit == "sentence":
        settings = _as_for_words(settings, corpus)
    # Scores need no times, so measures that only sentences have do not rule words out.
    items = replace(corpus, measures=()).items(settings.items.unit, context=settings.items.context)
    scoring = Scoring.check(models, corpus, items, settings, asked.readouts, client)
    with open_work(settings.machine, client, progress or silent) as work:
        scores = scoring.tables(work)[0].drop(columns=id_column(items.unit))
    known = _known(corpus, items).rename(columns={name: f"corpus_{name}" for name in scores})
    table = pd.concat([known, scores], axis=1)
    if path:
        with writing_to(path), atomic_file(path) as partial:
            (pd.DataFrame.to_parquet if path.suffix == ".parquet" else write_csv)(table, partial)
    return table


def _checked_out(path: Path, corpus: Any) -> Path:
    if path.suffix not in (".csv", ".parquet") or os.path.isdir(path):  # noqa: PTH112 (never raises)
        raise InputError(f"--out is {path}, but scores go into one file: a .csv or a .parquet.")
    if isinstance(corpus, str | os.PathLike) and os.path.realpath(corpus) == os.path.realpath(path):
        raise InputError(f"The scores would replace their input {corpus}. Choose another --out.")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise PermissionError("permission denied")
    return path


def _as_for_words(settings: Settings, corpus: Corpus) -> Settings:
    """Have sentences read as words are, so that each has the mean of its words' own scores."""
    context = settings.items.context or ("passage" if has_context(corpus.sentences) else None)
    boundary = settings.encoding.boundary_for("word")
    return replace(
        settings,
        items=replace(settings.items, context=context),
        encoding=replace(settings.encoding, word_boundary=boundary),
    )


def _known(corpus: Corpus, items: Items) -> pd.DataFrame:
    """Return the ids and the corpus's own columns. Words get those of their sentences too."""
    table = items.table
    if items.unit == "word" and corpus.word_readings.empty:
        lacking = corpus.sentences.columns.difference([*table, "text"], sort=False)
        table = table.join(corpus.sentences.set_index("sentence_id")[lacking], on="sentence_id")
    ids = _IDS[items.unit]
    return table[[*ids, *table.columns.difference([*ids, *_MADE], sort=False)]]


@dataclass(frozen=True, eq=False)
class Scoring:
    """Some readouts, agreement among them, that have been checked against their models."""

    models: StudyModels
    readouts: Readouts
    layers: LayerAnalysis

    @classmethod
    def check(
        cls,
        specs: Mapping[str, Any],
        corpus: Corpus,
        items: Items,
        settings: Settings,
        names: Sequence[str],
        client: Any,
    ) -> "Scoring":
        here = settings.machine.runs_here(client)
        models = StudyModels(specs, corpus, items, settings, here, names)
        opened, of_words = models.open_all(), [name for name in names if name in WORD_READOUTS]
        readouts = Readouts.ask(
            items, opened, of_words, settings.baseline_runs, with_agreement=AGREEMENT in names
        )
        compared = opened if AGREEMENT in names else []
        pairs = pair_table(layers := layer_table(compared), settings.geometry.pairs)
        analysis = LayerAnalysis(items, compared, layers, pairs, settings, only_agreement=True)
        return cls(models, readouts, analysis)

    @property
    def columns(self) -> pd.DataFrame:
        """The `name`, `readout`, `model` and `layer` of each column of scores."""
        pairs = self.layers.pairs
        means = group_names(pairs).unique()
        names = {"name": [*pairs["pair"], *map(mean_name, means)], "readout": AGREEMENT}
        agreement = pd.DataFrame({**names, "model": [*group_names(pairs), *means]})
        return pd.concat([self.readouts.columns, agreement], ignore_index=True)

    def tables(self, work: Work) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the models' scores, and those of their baselines by `baseline` and `seed`."""
        found, key = self.layers.tables(work), id_column(self.readouts.items.unit)
        return (
            _joined(self.readouts.table(work), self._with_means(found["agreement"]), [key]),
            _joined(
                self.readouts.baseline_table(work),
                self._with_means(found["baseline_agreement"]),
                ["baseline", "seed", key],
            ),
        )

    def _with_means(self, agreement: pd.DataFrame) -> pd.DataFrame:
        pairs = self.layers.pairs[self.layers.pairs["pair"].isin(agreement.columns)]
        by_group = pairs["pair"].groupby(group_names(pairs), sort=False)
        means = {
            mean_name(str(g)): agreement[own].mean(axis=1, skipna=False) for g, own in by_group
        }
        return pd.concat([agreement, pd.DataFrame(means)], axis=1)


def _joined(first: pd.DataFrame, second: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return (
        first.merge(second, "left", keys)
        if len(first) and len(second)
        else max(first, second, key=len)
    )
