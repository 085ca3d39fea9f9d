"""The readouts of words that a study asks of its models, as a table with a row per item."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from horsa.data.items import Items, id_column
from horsa.data.variables import tie_rounding
from horsa.encoders.checked import CheckedModel, WordReadout
from horsa.errors import InputError, notify
from horsa.features.feature import summed_up
from horsa.inference.tables import with_columns
from horsa.result.run import READOUT_COLUMNS
from horsa.runtime.cache import Arrays
from horsa.runtime.work import Work

#: A model's label, and a readout's name.
Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Readouts:
    """Ask before any model is run: each then gives its readouts and vectors in one pass."""

    items: Items
    asked: Mapping[Key, WordReadout]
    #: The same of each baseline, by its kind and seed.
    baselines: Mapping[tuple[str, int], Mapping[Key, WordReadout]]
    _found: dict[WordReadout, Arrays] = field(default_factory=dict)

    @classmethod
    def ask(
        cls,
        items: Items,
        models: Sequence[CheckedModel],
        names: Sequence[str],
        baselines: Sequence[tuple[str, int]] = (),
        *,
        with_agreement: bool,
    ) -> Self:
        """A model that serves for agreement alone is passed over, if another gives the readouts."""
        causal = [model for model in models if model.ask] if names else []
        for model in (model for model in models if names and not model.ask):
            cause = f"{model.label} cannot give {' or '.join(names)}, since it is no causal model"
            if not (causal and with_agreement):
                raise InputError(f"{cause} with its head. Use one such as openai-community/gpt2.")
            notify(f"{cause}. It is used for agreement only.")

        def of(models: Sequence[CheckedModel | None]) -> dict[Key, WordReadout]:
            return {(m.label, name): m.ask(name) for m in models if m and m.ask for name in names}

        others = {run: of([model.baseline(*run) for model in causal]) for run in baselines}
        return cls(items, of(causal), {run: own for run, own in others.items() if own})

    @property
    def columns(self) -> pd.DataFrame:
        rows = (
            {"name": f"{label}:{column}", "readout": name, "model": label, "layer": layer}
            for (label, name), readout in self.asked.items()
            for column, layer in readout.layers.items()
        )
        return with_columns(rows, READOUT_COLUMNS)

    @property
    def provenance(self) -> dict[str, dict[str, Any]]:
        """By model, and then by readout."""
        found: dict[str, dict[str, Any]] = {}
        for (label, name), readout in self.asked.items():
            found.setdefault(label, {})[name] = readout.provenance
        return found

    def of_words(self, readout: WordReadout, work: Work) -> Arrays:
        if readout not in self._found:
            self._found[readout] = readout.compute(work)
        return self._found[readout]

    def table(self, work: Work) -> pd.DataFrame:
        """Return the id and a column for each readout and layer. A sentence has its words' mean."""
        return self._table(self.asked, work, "")

    def baseline_table(self, work: Work) -> pd.DataFrame:
        tables = [
            self._table(own, work, f" ({kind}, seed {seed})").assign(baseline=kind, seed=seed)
            for (kind, seed), own in self.baselines.items()
        ]
        return pd.concat(tables, ignore_index=True) if tables else self._table({}, work, "")

    def _table(self, asked: Mapping[Key, WordReadout], work: Work, remark: str) -> pd.DataFrame:
        ids = pd.array(self.items.ids if asked else [], dtype="str")
        with work.timed("readouts"):
            columns = dict(self._values(asked, work, remark))
        return pd.DataFrame({id_column(self.items.unit): ids, **columns}, copy=False)

    def _values(
        self, asked: Mapping[Key, WordReadout], work: Work, remark: str
    ) -> Iterator[tuple[str, np.ndarray]]:
        for (label, _), readout in asked.items():
            spans = readout.items.spans
            for column, words in self.of_words(
                readout, work.named(f"Scoring {label}{remark}")
            ).items():
                values = (
                    words[spans[:, 0]] if self.items.unit == "word" else summed_up(words, spans)
                )
                yield f"{label}:{column}", tie_rounding(values)
