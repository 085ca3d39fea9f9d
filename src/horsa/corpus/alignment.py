"""Making sure that readers are averaged only on the same words.

Readers who have the same words under the same id share a version, so the work below is done once
per version, however many readers there are.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import attrgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import (
    Indices,
    changes,
    codes_of,
    ranks_in_runs,
    run_lengths,
    sequence_numbers,
)
from horsa.corpus.columns import other_ids
from horsa.corpus.repeats import reading_keys, whose
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.corpus.text import Words, bare
from horsa.errors import notify, some_of

#: For each of a reader's words, its index among the words shown, or NOWHERE.
Places = Sequence[int]
NOWHERE = -1

#: Past this share of readings, disagreement is no quirk of a corpus: the files are mixed up.
MOST_LEFT_OUT = 0.2


@dataclass(frozen=True, slots=True)
class Version:
    """A passage as some of its readers have it."""

    passage: int
    words: Words
    positions: NDArray[np.float64] | None
    readers: int
    #: The most passages that any of these readers has; one who lacks some may be renumbered.
    coverage: int


@dataclass(frozen=True, slots=True)
class Shown:
    """The words that a passage is taken to have."""

    words: Words
    positions: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False)
class Alignment:
    """The passages' words, and for each row its index among all of them, or NOWHERE."""

    ids: list[str]
    passages: list[Words]
    slots: Indices
    #: Rows that were filed under another passage's id, so that their other ids are wrong too.
    moved: NDArray[np.bool_]

    def by_word(self, frame: pd.DataFrame, column: str) -> np.ndarray | None:
        """Return the id that most readers have for each word, or "" if none has one."""
        if column not in frame:
            return None
        labels = frame[column].array
        usable = (self.slots != NOWHERE) & ~self.moved & np.asarray(labels != "")
        slots, codes = self.slots[usable], labels.codes[usable]
        found = np.full(sum(map(len, self.passages)), -1, codes.dtype)
        found[slots] = codes
        if (differs := found[slots] != codes).any():
            disputed = np.isin(slots, slots[differs])
            votes = pd.DataFrame({"slot": slots[disputed], "code": codes[disputed]}).value_counts()
            winners = votes.reset_index().drop_duplicates("slot")
            found[winners["slot"]] = winners["code"]
        return np.append(labels.categories.to_numpy(object), "")[found]


def align(
    frame: pd.DataFrame, texts: Mapping[str, Words], source: CorpusFiles, *, exact: bool
) -> Alignment:
    """Find each row's word. `frame` is sorted by reader, passage and position.

    With `exact`, case and punctuation count, and a reading that fits nowhere is an error.
    """
    starts = np.flatnonzero(changes(reading_keys(frame)))
    lengths = run_lengths(starts, len(frame))
    version_of, versions = _versions(frame, starts, lengths)
    key: Callable[[Words], Words] = tuple if exact else lambda words: tuple(map(bare, words))
    ids = frame["passage"].cat.categories.tolist()
    known = set(ids)
    ids += [name for name in texts if name not in known]
    shown = [Shown((), None)] * len(ids)
    by_passage = attrgetter("passage")
    for passage, group in groupby(sorted(versions, key=by_passage), by_passage):
        shown[passage] = _shown(list(group), key)
    shown = [Shown(texts[n], None) if n in texts else s for n, s in zip(ids, shown, strict=True)]

    targets, places = _place(versions, shown, key, exact=exact)
    target = targets[version_of]
    moved = (target != codes_of(frame, "passage")[starts]) & (target != NOWHERE)
    if moved.any():  # a reader who has the sentence under its own id cannot have it again
        pairs = pd.DataFrame({"reader": codes_of(frame, "reader")[starts], "target": target})
        target[moved & pairs.duplicated(keep=False).to_numpy()] = NOWHERE
        moved &= target != NOWHERE
    if (lost := target == NOWHERE).any():
        version = versions[version_of[lost.argmax()]]
        difference = first_difference(version.words, shown[version.passage].words)
        _report_unmatched(frame, starts[lost], lost.mean(), difference, source, exact=exact)
    if count := source.count("renumbered readings", moved.sum()):
        readers = some_of(frame["reader"].iloc[starts[moved]].unique()) if "reader" in frame else ""
        notify(f"Renumbered readings were matched by their words: {count:,}, of reader {readers}.")

    used = np.bincount(target[~lost], minlength=len(ids)) > 0
    sizes = np.array([len(passage.words) for passage in shown]) * used
    first_place = np.cumsum([0, *(len(version.words) for version in versions)])
    index = np.repeat(first_place[version_of] - starts, lengths)
    index += np.arange(len(frame))
    slots = places[index]
    nowhere = (slots == NOWHERE) | np.repeat(lost, lengths)
    placed = lengths - np.add.reduceat(nowhere, starts, dtype=np.int64)
    _report_partial(frame, starts, np.where(lost, 0, sizes[target] - placed), source)
    slots += np.repeat((np.cumsum(sizes) - sizes)[target], lengths)
    slots[nowhere] = NOWHERE
    return Alignment(
        ids=[name for name, keep in zip(ids, used, strict=True) if keep],
        passages=[passage.words for passage, keep in zip(shown, used, strict=True) if keep],
        slots=slots,
        moved=np.repeat(moved, lengths),
    )


def _versions(
    frame: pd.DataFrame, starts: Indices, lengths: Indices
) -> tuple[Indices, list[Version]]:
    passages, words = frame["passage"].array.codes, frame["word"].array.codes
    positions = frame["position"].to_numpy() if "position" in frame else None
    version_of = sequence_numbers(starts, passages, words, positions)
    _, first, counts = np.unique(version_of, return_index=True, return_counts=True)
    readers = codes_of(frame, "reader")[starts]
    coverage = np.zeros(len(first), np.int64)
    np.maximum.at(coverage, version_of, np.bincount(readers)[readers])
    vocabulary = frame["word"].cat.categories.to_numpy(object)
    return version_of, [
        Version(
            int(passages[start]),
            tuple(vocabulary[words[start : start + length]]),
            None if positions is None else positions[start : start + length],
            count,
            covered,
        )
        for start, length, count, covered in zip(
            *(array.tolist() for array in (starts[first], lengths[first], counts, coverage)),
            strict=True,
        )
    ]


def _shown(versions: Sequence[Version], key: Callable[[Words], Words]) -> Shown:
    """Settle a passage's words: all that its readers have if they agree, else the majority's."""
    votes: Counter[Words] = Counter()
    for version in versions:
        votes[version.words] += version.readers
    if len(votes) == 1:
        return Shown(versions[0].words, versions[0].positions)
    ranked = sorted(versions, key=lambda v: (-votes[v.words], -v.coverage, len(v.words)))
    if union := _union(ranked, key):
        return union
    best = ranked[0]
    for version in ranked:  # rows get lost more often than words get added
        is_fuller = len(version.words) > len(best.words)
        is_tied = votes[version.words] == votes[best.words]
        if is_fuller and is_tied and by_omission(key(best.words), key(version.words)):
            best = version
    return Shown(best.words, best.positions)


def _union(versions: Sequence[Version], key: Callable[[Words], Words]) -> Shown | None:
    """Put the versions together by position, if they differ only in which rows they lack."""
    longest = max(versions, key=lambda version: len(version.words)).positions
    found: dict[float, tuple[str, str]] = {}
    for version in versions:
        positions = version.positions
        if positions is None or longest is None:
            return None
        if len(positions) > 2 and (positions[0] > longest[-1] or positions[-1] < longest[0]):
            return None  # positions run on through each reader's session
        for position, word, plain in zip(
            positions.tolist(), version.words, key(version.words), strict=True
        ):
            if found.setdefault(position, (word, plain))[1] != plain:
                return None
    order = sorted(found)
    return Shown(tuple(found[position][0] for position in order), np.array(order))


def _place(
    versions: Sequence[Version],
    shown: Sequence[Shown],
    key: Callable[[Words], Words],
    *,
    exact: bool,
) -> tuple[Indices, Indices]:
    """Return each version's true passage, and the places of all versions' words, end to end."""
    targets = np.array([version.passage for version in versions])
    sizes = np.array([len(version.words) for version in versions])
    firsts = np.cumsum(sizes) - sizes
    places = ranks_in_runs(firsts, sizes.sum())
    by_words: defaultdict[Words, list[int]] = defaultdict(list)
    for number, version in enumerate(versions):
        passage = shown[version.passage]
        if version.words == passage.words or key(version.words) == key(passage.words):
            continue
        if not by_words:
            for index, other in enumerate(shown):
                by_words[key(other.words)].append(index)
        words, expected = key(version.words), key(passage.words)
        found = _by_position(version, passage, words, expected)
        elsewhere = by_words.get(words, [])
        if len(elsewhere) == 1 and (found is None or len(words) > 2):
            targets[number] = elsewhere[0]
            continue
        if found is None and not elsewhere:
            found = by_letters(words, expected)
            # Gapless positions prove that a word was not shown, rather than that its row is lost.
            if found is None and not (exact and version.positions is not None):
                found = by_omission(words, expected)
        if found is None:
            targets[number] = NOWHERE
        else:
            places[firsts[number] : firsts[number] + sizes[number]] = found
    return targets, places


def _by_position(version: Version, passage: Shown, words: Words, expected: Words) -> Places | None:
    if version.positions is None or passage.positions is None:
        return None
    index = {position: place for place, position in enumerate(passage.positions.tolist())}
    places = [index.get(position, NOWHERE) for position in version.positions.tolist()]
    fits = all(
        place != NOWHERE and expected[place] == word
        for place, word in zip(places, words, strict=True)
    )
    return places if fits else None


def _report_unmatched(
    frame: pd.DataFrame,
    rows: Indices,
    share: float,
    difference: str,
    source: CorpusFiles,
    *,
    exact: bool,
) -> None:
    first = f"{whose(frame, rows[0])}: {difference}"
    readers = (
        f", of reader {some_of(frame['reader'].iloc[rows].unique(), 30)}"
        if "reader" in frame
        else ""
    )
    if (exact and source.options.odd_readings != "drop") or share > MOST_LEFT_OUT:
        remedy = "leave them out with --odd-readings drop"
        if share > MOST_LEFT_OUT:
            remedy = "choose rows with --where, since they are too many to drop"
        raise Mendable(
            f"{source}: {first}, and no other id matches these words uniquely. Readings that "
            f"disagree: {len(rows):,}{readers}. Correct the file, give each version of a sentence "
            f"its own id (--column sentence_id=A+B), or {remedy}.",
            *other_ids(source, readers=False),
        )
    source.count("readings with other words", len(rows))
    notify(
        f"Readings with other words than the rest were left out: {len(rows):,} (first: {first})."
    )


def _report_partial(
    frame: pd.DataFrame, starts: Indices, absent: Indices, source: CorpusFiles
) -> None:
    if count := source.count("words without a row", absent.sum()):
        notify(
            "Readings that lack rows, or cut the words differently, were matched word by word: "
            f"{np.count_nonzero(absent):,} (first: {whose(frame, starts[(absent > 0).argmax()])}). "
            f"Words that count as missing there, not as skipped: {count:,}."
        )


def by_omission(words: Words, shown: Words, least: float = 0.5) -> Places | None:
    """Place words if they are at `least` a share of those shown. One that fits twice gets no place.

    >>> by_omission(("a", "b", "c"), ("a", "b", "b", "c"))
    [0, -1, 3]
    """
    earliest = _subsequence(words, shown)
    latest = _subsequence(words[::-1], shown[::-1])
    if earliest is None or latest is None or len(words) < least * len(shown):
        return None
    return [
        first if first == len(shown) - 1 - last else NOWHERE
        for first, last in zip(earliest, reversed(latest), strict=True)
    ]


def by_letters(words: Words, shown: Words) -> Places | None:
    """Place words if the same letters are only cut differently, as at a line break.

    >>> by_letters(("a", "well-", "known", "fact"), ("a", "well-known", "fact"))
    [0, -1, -1, 2]
    """
    if "".join(words).replace(" ", "") != "".join(shown).replace(" ", ""):
        return None
    places = {span: index for index, span in enumerate(_spans(shown))}
    return [places.pop(span, NOWHERE) for span in _spans(words)]


def first_difference(words: Words, shown: Words) -> str:
    """Say where two sequences of words part."""
    words, shown = (tuple(" ".join(sequence).split(" ")) for sequence in (words, shown))
    index = next(
        (i for i, pair in enumerate(zip(words, shown, strict=False)) if pair[0] != pair[1]),
        min(len(words), len(shown)),
    )
    found, expected = (repr(s[index]) if index < len(s) else "nothing" for s in (words, shown))
    return f"word {index + 1} is {found} where others have {expected}"


def _subsequence(words: Words, shown: Words) -> list[int] | None:
    places, start = [], 0
    for word in words:
        try:
            start = shown.index(word, start) + 1
        except ValueError:
            return None
        places.append(start - 1)
    return places


def _spans(words: Words) -> list[tuple[int, int]]:
    ends = list(accumulate(len(word.replace(" ", "")) for word in words))
    return list(zip([0, *ends], ends, strict=False))
