"""Yngve scores: how much of a sentence's structure is still to come at each word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from horsa.data.items import Items
from horsa.features.feature import SUMMARIES, Unavailable, WordValues
from horsa.features.options import FeatureOptions
from horsa.features.yngve import dependencies
from horsa.features.yngve.penn import match_trees, read_trees
from horsa.features.yngve.projection import project
from horsa.features.yngve.trees import Tree, word_depths, yngve_depths
from horsa.runtime.cache import file_checksum
from horsa.runtime.work import Work

#: Each sentence's number and its trees, in any order; and where they come from.
Parses = tuple[Iterable[tuple[int, Sequence[Tree]]], dict[str, Any]]


@dataclass(frozen=True)
class Yngve:
    options: FeatureOptions
    work: Work

    name = "yngve"
    citation = (
        "Yngve, V. H. (1960). A model and an hypothesis for language structure. "
        "Proceedings of the American Philosophical Society, 104(5), 444-466."
    )

    @property
    def summary(self) -> str:
        return self.options.yngve

    def word_values(self, items: Items) -> WordValues:
        """A sentence's score sums up its tree's leaves, of which a word may hold several."""
        sentences, path = items.words_in(items.sentences), self.options.trees
        parses, origin = (
            _from_parser(sentences, items.language, self.work)
            if path is None
            else _from_file(sentences, items.words["sentence_id"].unique().tolist(), Path(path))
        )
        punctuation = self.options.yngve_punctuation
        of_words, of_sentences = np.full(len(items.words), np.nan), np.full(len(sentences), np.nan)
        for row, trees in parses:
            leaves = [leaf.word for tree in trees for leaf in tree.words(punctuation=punctuation)]
            depths = [d for tree in trees for d in yngve_depths(tree, punctuation=punctuation)]
            if depths:
                of_sentences[row] = SUMMARIES[self.summary](depths)
                of_words[slice(*items.sentences[row])] = word_depths(sentences[row], leaves, depths)
        label, unit = "Yngve score", f"{self.summary} of word depths"
        if items.unit == "word":
            label, unit = "Yngve depth", "depth"
        unit += f", {'with' if punctuation else 'without'} punctuation"
        return WordValues(of_words, {**origin, "label": label, "unit": unit}, of_sentences)


def _from_file(sentences: Sequence[Sequence[str]], ids: Sequence[str], path: Path) -> Parses:
    matched = match_trees(ids, sentences, read_trees(path), str(path))
    source = {"source": f"the trees in {path.name}", "files": {path.name: file_checksum(path)}}
    return enumerate(matched), {"method": "trees", **source}


def _from_parser(sentences: Sequence[Sequence[str]], language: str, work: Work) -> Parses:
    if language != "en":
        raise Unavailable(
            f"the parser is English, and the corpus's language is {language!r}. "
            "--trees takes trees in any language."
        )
    parser = f"{dependencies.MODEL} {dependencies.parser_version()}"
    texts = list(map(" ".join, sentences))
    parses = dependencies.parse(texts, work)
    source = f"spaCy's dependency parse ({parser}), projected to phrase structure"
    trees = ((row, [project(tokens)]) for row, tokens in parses)
    return trees, {"method": "projection", "source": source}
