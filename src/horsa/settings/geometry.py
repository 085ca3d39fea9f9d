"""The settings of the first and second order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from horsa.data.layers import PRECOMPUTED
from horsa.encoders.checked import BASELINES
from horsa.errors import InputError
from horsa.options import Options, option
from horsa.rsa.agreement import COMPARISONS
from horsa.rsa.distances import ANGULAR, DISTANCES
from horsa.rsa.normalization import NORMALIZATIONS
from horsa.rsa.rsm import RSM_COMPARISONS


@dataclass(frozen=True, kw_only=True)
class GeometryOptions(Options):
    """How layers are compared."""

    distance: str | None = option(
        None,
        "The distance between sentences or words. Default: correlation, but cosine for tf-idf.",
        choices=DISTANCES,
    )
    distances: Mapping[str, str] = option(
        {}, "One model's own distance.", flag="model-distance", metavar="LABEL=DISTANCE"
    )
    normalize: str = option(
        "none",
        "What is done to each dimension, over sentences or words, first. length takes sentence "
        "length out of it and z-scores it.",
        choices=NORMALIZATIONS,
    )
    comparison: str = option(
        "tau-a", "The measure of an item's agreement between two layers.", choices=COMPARISONS
    )
    rsm_comparison: str = option(
        "tau-a", "The measure between whole matrices, for the RSM.", choices=RSM_COMPARISONS
    )
    pairs: tuple[str, ...] = option(
        ("all",),
        "The pairs of layers: all, adjacent, within, between, matched (by relative depth), or "
        "names such as B11-B12.",
        metavar="PAIRS",
    )
    sample: int | None = option(
        None,
        "Compare each sentence or word with a seeded sample of K others, in linear time.",
        metavar="K",
        minimum=2,
    )
    baselines: tuple[str, ...] = option(
        (),
        "Encode again with seeded random weights, or with each sentence's words shuffled.",
        flag="baseline",
        choices=BASELINES,
    )
    baseline_seeds: int = option(1, "How many seeds each baseline gets.", metavar="N", minimum=1)
    sample_seed: int | None = option(
        None,
        "The seed of sampled items and of baselines, if it should differ from --seed.",
        metavar="N",
        minimum=0,
    )

    def check_unit(self, unit: str) -> None:
        if self.normalize == "length" and unit != "sentence":
            raise InputError(
                "--normalize length takes a sentence's number of words out of its vector, so it "
                "does not apply to --unit word. Use --normalize zscore, or leave it out."
            )

    def beside(self, unit: str, distances: Iterable[str]) -> list[str]:
        """Return the normalisations whose result stands beside the study's own, and can differ."""
        of_vectors = set(distances) - {PRECOMPUTED}
        is_plain, of_sentences = self.normalize == "none", unit == "sentence"
        applies = {
            "center": of_sentences and is_plain and not of_vectors.isdisjoint(ANGULAR),
            "zscore": not of_sentences and is_plain,
            "length": of_sentences and self.normalize != "length",
        }
        return [name for name in applies if applies[name] and of_vectors]
