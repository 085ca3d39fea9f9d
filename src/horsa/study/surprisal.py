"""Where a study's surprisal comes from.

Reading times follow surprisal, and so does agreement. So a study of reading times has it unasked.
"""

from collections.abc import Iterator

from horsa.data.variables import ItemTable
from horsa.encoders.checked import CheckedModel
from horsa.encoders.options import Model
from horsa.errors import InputError, notify
from horsa.features.options import ENGLISH_SURPRISAL, NONE
from horsa.features.surprisal import Surprisal, SurprisalModel
from horsa.study.models import StudyModels


def choose_surprisal(models: StudyModels, known: ItemTable) -> SurprisalModel | None:
    """Return the checked model that is to give surprisal, if horsa is to compute it."""
    options, language = models.settings.features, models.items.language
    has_column = Surprisal.name in known.variables
    if spec := options.surprisal_model:
        if has_column:
            raise InputError(
                f"The study has a measure or covariate called surprisal, and --surprisal names "
                f"{spec}. Rename that column, or use it with --surprisal none."
            )
        return _named(spec, models, asked=True)
    targets = models.settings.analysis.targets or known.having("measure")
    has_time = any(known.variables[name].duration for name in targets if name in known.variables)
    is_declined = options.surprisal == NONE or set(options.features) <= {NONE}
    if has_column or is_declined or not has_time:
        return None
    if own := next(_predicting(models), None):
        return SurprisalModel.of(models.given(own.label), own, asked=False)
    if language == "en":
        return _named(ENGLISH_SURPRISAL, models, asked=False)
    notify(
        f"surprisal is left out: horsa has no default model for the language {language!r}. "
        "Name a causal one with --surprisal MODEL."
    )
    return None


def _predicting(models: StudyModels) -> Iterator[CheckedModel]:
    return (model for model in models.networks() if model.surprisal)


def _named(spec: str, models: StudyModels, *, asked: bool) -> SurprisalModel:
    """One of the study's own models keeps its settings, so that one pass gives its vectors too."""
    options, checking = models.settings.encoding, models.checking
    found = SurprisalModel.named(spec, models.items, options, checking, asked=asked)
    revision = found.opened.provenance["revision"]
    own = next((one for one in _predicting(models) if one.provenance["revision"] == revision), None)
    if own and Model.of(models.specs[own.label]).settings:
        return SurprisalModel.of(spec, own, asked=asked)
    return found
