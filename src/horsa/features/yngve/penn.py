"""Read bracketed trees, as the Penn Treebank and parsers write them, and find each sentence's."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path

from horsa.errors import InputError, notify, some_of
from horsa.features.words import letters
from horsa.features.yngve.trees import NO_PARENT, Leaf, Tree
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
    trees = _with_their_punctuation(_tree_texts(text, source))
    return [_flattened(tree.split(" "), line) for line, tree in trees]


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
            yield line[0][0], f"( VROOT {' '.join(text for _, text in line)} )"
        else:
            yield from line


def _is_punctuation(tree: str) -> bool:
    words = _LEAF.findall(_ESCAPED_BRACKET.sub("-", tree))
    return bool(words) and not any(map(str.isalnum, "".join(words)))


def _tree_texts(text: str, source: str) -> Iterator[tuple[int, int, str]]:
    """Yield each tree's first and last line, and its tokens joined by spaces."""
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


def _flattened(tokens: list[str], line: int) -> PennTree:
    """The tokens' brackets balance. What follows an opening one, if no bracket, is its label."""
    tree, opened = PennTree([], [], line), [(NO_PARENT, "")]
    for before, token in pairwise(["", *tokens]):
        node, (parent, tag) = len(tree.parents), opened[-1]
        if token == "(":
            tree.parents.append(parent)
            opened.append((node, ""))
        elif token == ")":
            opened.pop()
        elif before == "(":
            opened[-1] = parent, token
        else:
            tree.parents.append(parent)
            if tag != "-NONE-":
                word = _ESCAPED_BRACKET.sub(lambda name: _BRACKETS[name[0].upper()], token)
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


#: A sentence may differ from its tree by this many letters; by one only if it is short.
MAX_TYPOS = 2
SHORT_SENTENCE_LETTERS = 20


def match_trees(
    ids: Sequence[str], sentences: Sequence[Sequence[str]], trees: Sequence[PennTree], source: str
) -> list[Sequence[PennTree]]:
    """Return each sentence's tree, or its several trees where a parser split it.

    Words are compared by their letters and digits alone, so it does not matter how a parser splits
    contractions or writes punctuation. The trees must be in the corpus's order, but the file may
    also hold trees of sentences that were filtered out of the corpus.
    """
    index = _Index(trees)
    keys = [letters("".join(words)) for words in sentences]
    in_corpus = set(keys)
    matched: list[Sequence[PennTree]] = []
    misspelt: list[str] = []
    place = 0
    for row, (words, key) in enumerate(zip(sentences, keys, strict=True)):
        span = index.find(key, start=place)
        if span is None:
            # A near match is the last resort, since two stimuli may differ by one letter.
            elsewhere = index.find(key, start=0)
            is_spare = place < len(trees) and index.keys[place] not in in_corpus
            if elsewhere or not is_spare or not _is_misspelt(words, _words(trees[place])):
                problem = (
                    _out_of_order(ids, row, trees[elsewhere.start], trees[place - 1])
                    if elsewhere
                    else _no_tree(ids[row], words, trees[place:])
                )
                raise InputError(f"{source}: {problem}")
            span = range(place, place + 1)
            misspelt.append(ids[row])
        matched.append(trees[span.start : span.stop])
        place = span.stop
    if misspelt:
        notify(
            f"{len(misspelt):,} sentence(s) were matched to trees that are spelt slightly "
            f"differently: {some_of(misspelt)}."
        )
    if unused := len(trees) - sum(map(len, matched)):
        notify(f"{unused:,} tree(s) in {source} belong to no sentence of the corpus.")
    return matched


class _Index:
    """The letters of all trees as one text, in which a sentence may span several trees."""

    def __init__(self, trees: Sequence[PennTree]) -> None:
        self.keys = [letters("".join(_words(tree))) for tree in trees]
        self._failed = {place for place, tree in enumerate(trees) if not tree.leaves}
        self._text = "".join(self.keys)
        self._offsets = list(accumulate(map(len, self.keys), initial=0))
        self._boundaries = set(self._offsets)

    def find(self, key: str, *, start: int) -> range | None:
        """Return the first run of trees from `start` on that has exactly these letters."""
        if start in self._failed or (not key and self.keys[start : start + 1] == [""]):
            return range(start, start + 1)
        offset = self._offsets[start]
        while key and (offset := self._text.find(key, offset)) >= 0:
            if {offset, offset + len(key)} <= self._boundaries:
                first = bisect_left(self._offsets, offset, lo=start)
                return range(first, bisect_left(self._offsets, offset + len(key)))
            offset += 1
        return None


def _words(tree: PennTree) -> list[str]:
    return [leaf.word for leaf in tree.leaves]


def _is_misspelt(words: Sequence[str], leaves: Sequence[str]) -> bool:
    """Say whether the two differ by a letter or two, and by no whole word."""
    ours, theirs = letters("".join(words)), letters("".join(leaves))
    limit = MAX_TYPOS if len(ours) >= SHORT_SENTENCE_LETTERS else 1
    if abs(len(ours) - len(theirs)) > limit:
        return False
    edits = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    changes = [(range(a, b), range(c, d)) for edit, a, b, c, d in edits if edit != "equal"]
    if sum(max(len(old), len(new)) for old, new in changes) > limit:
        return False
    return not any(_covers_word(old, words) or _covers_word(new, leaves) for old, new in changes)


def _covers_word(change: range, words: Iterable[str]) -> bool:
    offsets = accumulate((len(letters(word)) for word in words), initial=0)
    return any(change.start <= start < end <= change.stop for start, end in pairwise(offsets))


def _out_of_order(ids: Sequence[str], row: int, found: PennTree, previous: PennTree) -> str:
    return (
        f"sentence {ids[row]!r} comes after sentence {ids[row - 1]!r} in the corpus, but no tree "
        f"with its words comes after line {previous.line}; there is one at line {found.line}. "
        "Give --trees a tree for every sentence, in the corpus's order."
    )


def _no_tree(sentence_id: str, words: Sequence[str], remaining: Sequence[PennTree]) -> str:
    instead = (
        f"The tree in its place, at line {remaining[0].line}, reads {_quote(_words(remaining[0]))}"
        if remaining
        else "The file ends before it"
    )
    return (
        f"no tree has the words of sentence {sentence_id!r}, {_quote(words)}. {instead}. "
        "Give --trees a tree for every sentence, in the corpus's order."
    )


def _quote(words: Sequence[str]) -> str:
    return repr(textwrap.shorten(" ".join(words), 200, placeholder=" …"))
