"""One conclusion over several corpora."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from horsa.inference.synthesis import COLUMNS, typed
from horsa.keywords import takes_settings
from horsa.result.comparison.manifest import ComparisonManifest
from horsa.result.comparison.storage import read_comparison, write_comparison
from horsa.result.result import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    """The results of several corpora, pooled. `horsa.compare` and `horsa.run_corpora` make one.

    Attributes
    ----------
    manifest : mapping
        The corpora, models, settings and notices, as JSON values.
    effects : DataFrame
        A row per corpus, target and predictor: `partial_rho`, and `fisher_z` with its `se`.
    pooled : DataFrame
        A row per target, predictor and `method`: `rho`, its 95% interval, `p` and heterogeneity.
    transfer : DataFrame
        A row per corpus, target and model: the pair that the other corpora choose, tested on it.
    findings : DataFrame
        The conclusion for each target and model: a status, an interval and a bound.
    baselines : DataFrame
        A row per `baseline`, target and predictor: its common effect where that baseline ran.
    results : mapping of str to Result
        Each corpus's own result. After `Comparison.load` it is empty, and the manifest gives
        their folders.
    """

    manifest: Mapping[str, Any]
    effects: pd.DataFrame
    pooled: pd.DataFrame
    transfer: pd.DataFrame
    findings: pd.DataFrame
    baselines: pd.DataFrame = field(default_factory=lambda: typed("baselines", ()))
    results: Mapping[str, Result] = field(default_factory=dict)

    @classmethod
    @takes_settings()
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a saved comparison. Its results are not needed.

        Raises
        ------
        InputError
            If the folder holds no comparison, a damaged one, or one from a newer horsa.
        """
        manifest, tables = read_comparison(Path(folder).expanduser())
        return cls(manifest=manifest, **tables)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        from horsa.report.comparison.conclusion import conclusion

        found = conclusion(self)
        sections = ("\n- ".join([section.title, *section.lines]) for section in found.sections)
        return "\n\n".join([found.headline, *sections])

    @takes_settings()
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the comparison's tables, CSV files, LaTeX table, forest plot and page.

        An earlier comparison there is replaced as a whole, and other files beside it are kept.

        Raises
        ------
        InputError
            If the folder cannot be written, or holds other files and no comparison.
        """
        from horsa.report.comparison.write import write_views

        tables = {name: getattr(self, name) for name in COLUMNS}
        views = partial(write_views, self)
        write_comparison(self.manifest, tables, Path(folder).expanduser(), views)

    def __repr__(self) -> str:
        return f"<horsa.Comparison of {', '.join(map(repr, self.provenance.corpora))}>"

    # This serves the report, and is not part of the public interface.

    @cached_property
    def provenance(self) -> ComparisonManifest:
        return ComparisonManifest.model_validate(dict(self.manifest))
