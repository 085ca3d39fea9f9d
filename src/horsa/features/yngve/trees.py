"""A phrase-structure tree, the Yngve depths of its leaves, and those of the corpus's words."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from math import nan
from typing import NamedTuple

from horsa.features.words import letters

#: The parent of a node that has none.
NO_PARENT = -1


class Leaf(NamedTuple):
    node: int
    word: str
    tag: str

    @property
    def is_punctuation(self) -> bool:
        """Judge by the characters, since tag sets differ and parsers mistag curly quotes.

        A possessive apostrophe, and signs that are read aloud, are words.
        """
        return self.tag != "POS" and all(map(is_punctuation_mark, self.word))


def is_punctuation_mark(character: str) -> bool:
    is_mark = unicodedata.category(character)[0] == "P" or character in "`´"
    return is_mark and character not in "#%&@§‰"


@dataclass(frozen=True)
class Tree:
    """A tree as a flat list, so that no depth of nesting needs recursion.

    Nodes are numbered so that each follows its parent and its left siblings. Leaves are in the
    order of the text, and empty elements (traces) are not among them.
    """

    parents: list[int]
    leaves: list[Leaf]

    def words(self, *, punctuation: bool) -> list[Leaf]:
        return [leaf for leaf in self.leaves if punctuation or not leaf.is_punctuation]


def yngve_depths(tree: Tree, *, punctuation: bool) -> list[int]:
    """Return, for each word, the number of right siblings of all the nodes on its path.

    Nodes that hold no word do not count as siblings.
    """
    words = [leaf.node for leaf in tree.words(punctuation=punctuation)]
    is_word = set(words)
    # Going backwards, a node's children and right siblings have been counted before it is met.
    children = [0] * len(tree.parents)
    depths = [0] * len(tree.parents)
    for node, parent in reversed(list(enumerate(tree.parents))):
        if parent != NO_PARENT and (children[node] or node in is_word):
            depths[node] = children[parent]
            children[parent] += 1
    for node, parent in enumerate(tree.parents):
        if parent != NO_PARENT:
            depths[node] += depths[parent]
    return [depths[node] for node in words]


def word_depths(words: Sequence[str], leaves: Sequence[str], depths: Sequence[int]) -> list[float]:
    """Give each word the mean depth of the leaves that share its letters or signs.

    >>> word_depths(["We", "didn't", "--", "go."], ["We", "did", "n't", "go"], [1, 2, 1, 0])
    [1.0, 1.5, nan, 0.0]
    """
    (ours, word_at), (theirs, leaf_at) = _spelt(words), _spelt(leaves)
    blocks: Sequence[tuple[int, int, int]] = [(0, 0, len(ours))]
    if ours != theirs:  # a typo, or a sign that only one of the two has
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    shared: set[tuple[int, int]] = set()
    for here, there, size in blocks:
        shared.update(zip(word_at[here : here + size], leaf_at[there : there + size], strict=True))
    own: list[list[int]] = [[] for _ in words]
    for word, leaf in shared:
        own[word].append(depths[leaf])
    return [sum(found) / len(found) if found else nan for found in own]


def _spelt(parts: Sequence[str]) -> tuple[str, list[int]]:
    """Return the parts as one text, and the part that each of its characters comes from."""
    keys = list(map(_read_aloud, parts))
    return "".join(keys), [number for number, key in enumerate(keys) for _ in key]


@lru_cache(maxsize=1 << 16)
def _read_aloud(text: str) -> str:
    signs = (c for c in text if c.isprintable() and c != " " and not is_punctuation_mark(c))
    return "".join(letters(character) or character for character in signs)
