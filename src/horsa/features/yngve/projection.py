"""Turn a dependency parse into the phrase structure that the Penn Treebank would give it.

Each word is wrapped in phrases from the inside out. A dependent's relation says at which of those
levels it joins, and the dependents that join at one level are siblings in one phrase.
"""

from collections import deque
from collections.abc import Iterator, Sequence, Set
from itertools import accumulate

from horsa.features.yngve.dependencies import SUBJECTS, Token, repair
from horsa.features.yngve.trees import NO_PARENT, Leaf, Tree

# The levels. Each auxiliary has a verb phrase of its own, a step above the one that it governs.
BASE = 0  # the old dog; saw the cat; in the house
BASE_COORDINATION = 1  # could [run and jump]
MODIFIED = 2  # [the dog] in the house
AUXILIARY = 3  # could [run]
COORDINATION = 100  # [saw the cat] and [ran]
MODIFIED_COORDINATION = 101  # [the dog and the cat] that we saw
CLAUSE = 102  # then the dog [ran]
CLAUSE_COORDINATION = 103  # [the dog ran] and [the cat sat]
SUBORDINATE = 104  # because [the dog ran]
SUBORDINATE_COORDINATION = 105  # [because it ran] and [because it sat]
SERIES = 106  # [it rained]; [we left and they stayed]

_AUXILIARIES = {"aux", "auxpass"}
_SENTENCE_OPENERS = {"cc", "prep", "advcl", "intj"}
_PREMODIFIERS = {"compound", "nmod", "amod"}
_WH_TAGS = {"WDT", "WP", "WP$", "WRB"}
_NOUN_TAGS = ("NN", "PRP", "CD", "DT", "WP")
_BREAKS = {";", ":", "-", "--", "–", "—"}


def project(tokens: Sequence[Token]) -> Tree:
    """Return the phrase structure of a parse; it has several roots if the parse does."""
    parse = _Parse(repair(tokens))
    parents: list[int] = []
    leaves: dict[int, Leaf] = {}
    # Breadth first, which numbers each node after its parent and its left siblings.
    queue = deque((NO_PARENT, root, parse.phrases(root)) for root in parse.roots)
    while queue:
        parent, head, phrases = queue.popleft()
        node = len(parents)
        parents.append(parent)
        if not phrases:
            leaves[head] = Leaf(node, tokens[head].word, tokens[head].tag)
            continue
        for member in phrases.pop():
            queue.append((node, member, phrases if member == head else parse.phrases(member)))
    return Tree(parents, [leaves[place] for place in sorted(leaves)])


class _Parse:
    """A dependency parse, with the questions that decide where its words attach."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.roots = [place for place, token in enumerate(tokens) if token.head == place]
        self.dependents: list[list[int]] = [[] for _ in tokens]
        for place, head in enumerate(_treebank_heads(tokens)):
            if head != place:
                self.dependents[head].append(place)

    def phrases(self, head: int) -> list[list[int]]:
        """Return the members of each phrase around `head`, from the inside out."""
        left = [place for place in reversed(self.dependents[head]) if place < head]
        right = [place for place in self.dependents[head] if place > head]
        outermost = CLAUSE if self._is_verb(head) else BASE
        members: dict[int, list[int]] = {}
        for side, levels in (
            (left, self._left_levels(head, left)),
            (right, self._right_levels(head, right)),
        ):
            for place, level in zip(side, _settle(list(levels), outermost), strict=True):
                members.setdefault(level, [head]).append(place)
        return [sorted(members[level]) for level in sorted(members)]

    def _left_levels(self, head: int, left: list[int]) -> Iterator[int | None]:
        is_verb, has_subject = self._is_verb(head), self._has(head, SUBJECTS)
        auxiliaries = [place for place in left if self.tokens[place].relation in _AUXILIARIES]
        for place in left:
            relation = self.tokens[place].relation
            if relation == "preconj":
                yield COORDINATION
            elif relation in _AUXILIARIES:
                yield AUXILIARY + auxiliaries.index(place)
            elif relation == "mark" or (is_verb and self._is_wh_phrase(place)):
                yield SUBORDINATE
            elif relation in SUBJECTS:
                yield CLAUSE
            elif relation == "punct" or (auxiliaries and auxiliaries[-1] < place):
                yield None  # could [not] run
            elif relation == "ccomp" and self._is_set_off(head, place, _BREAKS):
                yield SERIES
            elif relation == "ccomp" and has_subject and not self._reports(head, place):
                yield CLAUSE_COORDINATION  # spaCy's label for "[it rained], so we left"
            elif is_verb:
                yield CLAUSE
            else:
                yield MODIFIED_COORDINATION if relation in _SENTENCE_OPENERS else BASE

    def _right_levels(self, head: int, right: list[int]) -> Iterator[int | None]:
        modifier = MODIFIED if self.tokens[head].tag.startswith(_NOUN_TAGS) else BASE
        # The parser often takes the subject of "It rained, said the man" for an object.
        has_clause_before = any(
            self.tokens[place].relation == "ccomp"
            for place in self.dependents[head]
            if place < head
        )
        is_inverted = has_clause_before and not self._has(head, SUBJECTS)
        for place in right:
            relation = self.tokens[place].relation
            if relation in ("punct", "cc"):
                yield None
            elif relation in SUBJECTS or (is_inverted and relation == "dobj"):
                yield CLAUSE
            elif self._has(place, SUBJECTS) and self._is_set_off(head, place, {";"}):
                yield SERIES
            elif relation == "conj":
                yield self._coordination_level(head, place)
                modifier = MODIFIED_COORDINATION
            else:
                yield BASE if relation == "case" else modifier

    def _coordination_level(self, head: int, conjunct: int) -> int:
        if self._has(conjunct, SUBJECTS):
            has_wh = any(map(self._is_wh_phrase, self.dependents[conjunct]))
            is_subordinate = has_wh or self._has(conjunct, {"mark"})
            return SUBORDINATE_COORDINATION if is_subordinate else CLAUSE_COORDINATION
        if self._is_verb(head):
            is_finite = self.tokens[conjunct].tag in ("VBD", "VBZ", "VBP", "MD")
            shares_auxiliary = not is_finite and not self._has(conjunct, _AUXILIARIES)
            return BASE_COORDINATION if shares_auxiliary else COORDINATION
        # Single words are coordinated within the phrase: fine mist or vapor.
        return COORDINATION if self.dependents[conjunct] else BASE

    def _is_verb(self, place: int) -> bool:
        token = self.tokens[place]
        return token.tag.startswith(("VB", "MD")) and token.relation != "amod"

    def _has(self, head: int, relations: Set[str]) -> bool:
        return any(self.tokens[place].relation in relations for place in self.dependents[head])

    def _is_wh_phrase(self, place: int) -> bool:
        words = [place] if self._is_verb(place) else [place, *self.dependents[place]]
        return any(self.tokens[word].tag in _WH_TAGS for word in words)

    def _is_set_off(self, head: int, clause: int, marks: Set[str]) -> bool:
        first, last = sorted((head, clause))
        between = (place for place in self.dependents[head] if first < place < last)
        return any(self.tokens[place].word in marks for place in between)

    def _reports(self, head: int, clause: int) -> bool:
        """Tell "It rained, she said" by a closing quote, or by nothing following but a subject."""
        if sum(token.word == '"' for token in self.tokens[clause:head]) % 2:
            return True
        after = (self.tokens[place].relation for place in self.dependents[head] if place > head)
        return set(after) <= SUBJECTS | {"punct"}


def _treebank_heads(tokens: Sequence[Token]) -> list[int]:
    """Return each word's head, where the treebank would attach it otherwise than spaCy."""
    heads = [token.head for token in tokens]
    with_subject = {token.head for token in tokens if token.relation in SUBJECTS}
    # In "a, b and c", spaCy hangs "and" and c on b. They are siblings of b, unless c shares
    # b's subject.
    continued = {
        token.head
        for place, token in enumerate(tokens)
        if token.relation == "conj"
        and tokens[token.head].relation == "conj"
        and (place in with_subject or token.head not in with_subject)
    }
    for place, token in enumerate(tokens):
        is_link = token.relation in ("conj", "cc", "punct")
        if is_link and token.head in continued and token.head < place:
            heads[place] = heads[token.head]
    # The words before a noun are siblings, where spaCy has "the [[mystery shopping] trips]".
    for place, token in reversed(list(enumerate(tokens))):
        in_compound = tokens[token.head].relation in ("compound", "nmod")
        if (
            token.relation in _PREMODIFIERS
            and in_compound
            and place < token.head < heads[token.head]
        ):
            heads[place] = heads[token.head]
    for place, token in enumerate(tokens):
        head = tokens[token.head]
        # An object and its predicate are a small clause: called [it fog].
        if token.relation == "oprd":
            for word in range(token.head + 1, place):
                if tokens[word].relation == "dobj" and heads[word] == token.head:
                    heads[word] = place
        # An adverb after a copula is in the verb phrase: was only [a wall].
        is_predicate = head.relation == "attr" and head.tag.startswith("NN")
        if token.relation in ("advmod", "neg") and is_predicate and head.head == place - 1:
            heads[place] = head.head
    # Closing punctuation belongs to the whole sentence, not to its last clause.
    roots = [place for place, head in enumerate(heads) if head == place]
    for place in reversed(range(len(tokens))):
        if tokens[place].relation != "punct" or place < roots[-1]:
            break
        heads[place] = roots[-1]
    return heads


def _settle(levels: list[int | None], outermost: int) -> Iterator[int]:
    """Complete the levels of one side's dependents, which are listed from the head outward.

    One without a level of its own joins the next one out. Phrases are unbroken, so none joins
    lower than one that is nearer to the head.
    """
    filled = []
    for level in reversed(levels):
        outermost = outermost if level is None else level
        filled.append(outermost)
    return accumulate(reversed(filled), max)
