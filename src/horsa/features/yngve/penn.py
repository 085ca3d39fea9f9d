"""Read bracketed trees, as the Penn Treebank and constituency parsers write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from horsa.errors import InputError
from horsa.features.yngve.tree import NO_PARENT, Leaf, Tree
from horsa.io.streams import read_text

#: Treebank sentences nest a few dozen brackets deep.
MAX_TREE_DEPTH = 1_000

_TOKEN = re.compile(r"[()]|[^\s()]+")
_LEAF = re.compile(r"([^\s()]+) \)")
_COMMENT_MARKS = ("#", ";", "%", "*x*")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPED_BRACKET = re.compile("|".join(_BRACKETS), re.IGNORECASE)
# Natural Stories' aligned trees write England/1.10.1 for a part of word 10 of story 1.
_POSITION = re.compile(r"(?<=.)/\d+\.\d+(\.\w+)?$")
_ESCAPE_ADVICE = "Brackets in the text must be written -LRB- and -RRB-."


@dataclass(frozen=True)
class PennTree(Tree):
    """A tree with the line on which it starts. One without leaves stands for a failed parse."""

    line: int


def read_trees(path: Path) -> list[PennTree]:
    """Return a file's trees, whether each takes one line or several."""
    trees = parse_trees(read_text(path), str(path))
    if not any(tree.leaves for tree in trees):
        raise InputError(f"{path} has no trees. Give --trees a file like (S (NP I) (VP ran)).")
    return trees


def parse_trees(text: str, source: str) -> list[PennTree]:
    """Return the trees of a text. `source` names it in errors."""
    # These are slow to import, and needed only for --trees.
    from unittest.mock import patch

    import nltk

    # NLTK's own limit protects its recursive methods, none of which is called here.
    with patch.object(
        import_module("nltk.tree.tree"), "MAX_TREE_DEPTH", MAX_TREE_DEPTH + 1, create=True
    ):
        texts = _with_their_punctuation(_tree_texts(text, source))
        return [_flattened(nltk.Tree.fromstring(tree), line) for line, tree in texts]


def _with_their_punctuation(trees: Iterator[tuple[int, int, str]]) -> Iterator[tuple[int, str]]:
    """NEGRA and TIGER leave punctuation beside the root. It belongs to its line's one tree."""
    lines: list[list[tuple[int, str]]] = []
    last_line = 0
    for start, end, text in trees:
        if start != last_line:
            lines.append([])
        lines[-1].append((start, text))
        last_line = end
    for line in lines:
        if len(line) > 1 and sum(not _is_punctuation(text) for _, text in line) <= 1:
            yield line[0][0], f"(VROOT {' '.join(text for _, text in line)})"
        else:
            yield from line


def _is_punctuation(tree: str) -> bool:
    words = _LEAF.findall(_ESCAPED_BRACKET.sub("-", tree))
    return bool(words) and not any(map(str.isalnum, "".join(words)))


def _tree_texts(text: str, source: str) -> Iterator[tuple[int, int, str]]:
    """Yield each tree's first and last line and its text. NLTK reads one, and knows no lines."""
    tokens: list[str] = []
    depth = start = 0
    for number, line in enumerate(text.split("\n"), start=1):
        if not depth and line.lstrip().startswith(_COMMENT_MARKS):
            continue
        for match in _TOKEN.finditer(line):
            token = match[0]
            if not depth:
                if token != "(":
                    raise InputError(f"{source}, line {number}: {_outside_a_tree(token)}")
                tokens, start = [], number
            if token == ")" and tokens[-2:-1] == ["("] and tokens[-1] not in "()":
                raise InputError(
                    f"{source}, line {number}: ({tokens[-1][:40]}) needs both a label and a "
                    f"word. {_ESCAPE_ADVICE}"
                )
            tokens.append(token)
            depth += (token == "(") - (token == ")")
            if depth > MAX_TREE_DEPTH:
                raise InputError(
                    f"{source}, line {start}: the tree that starts here is deeper than "
                    f"the limit of {MAX_TREE_DEPTH:,} brackets. Check that its brackets balance."
                )
            if not depth:
                yield start, number, " ".join(tokens)
    if depth:
        raise InputError(
            f"{source}, line {start}: the tree that starts here is unbalanced, with "
            f"{depth:,} more ( than ). {_ESCAPE_ADVICE}"
        )


def _flattened(root: Any, line: int) -> PennTree:
    tree, waiting = PennTree([], [], line), [(root, NO_PARENT, "")]
    while waiting:
        part, parent, tag = waiting.pop()
        node = len(tree.parents)
        tree.parents.append(parent)
        if not isinstance(part, str):
            waiting += [(child, node, part.label()) for child in reversed(part)]
        elif tag != "-NONE-":
            word = _ESCAPED_BRACKET.sub(lambda name: _BRACKETS[name[0].upper()], part)
            tree.leaves.append(Leaf(node, word, tag))
    return _without_positions(tree)


def _outside_a_tree(token: str) -> str:
    if token == ")":
        return f"the tree that ends here is unbalanced, with more ) than (. {_ESCAPE_ADVICE}"
    return (
        f"{token[:40]!r} is outside any tree. --trees takes only bracketed trees, such as "
        "(S (NP I) (VP ran)), and comment lines that start with #."
    )


def _without_positions(tree: PennTree) -> PennTree:
    if not all(_POSITION.search(leaf.word) for leaf in tree.leaves):
        return tree
    leaves = [leaf._replace(word=_POSITION.sub("", leaf.word)) for leaf in tree.leaves]
    return replace(tree, leaves=leaves)
