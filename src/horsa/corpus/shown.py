"""From the words of a table's rows to the words that the readers saw."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, groupby, pairwise
from operator import itemgetter
from urllib.parse import unquote

import numpy as np
import pandas as pd

from horsa.corpus.alignment import NOWHERE, Alignment, Places, by_omission
from horsa.corpus.codes import Indices, codes_of, paired, ranks_in_runs
from horsa.corpus.layout import FULL_TEXT, REGION_WORDS, NamedRows
from horsa.corpus.measures import PLAUSIBLE_MEDIAN_MS, readers_differ
from horsa.corpus.source import CorpusFiles
from horsa.corpus.text import Words, bare, is_unspaced
from horsa.errors import notify, some_of
from horsa.io.table import RENUMBERED

_ESCAPE = re.compile("%(2C|0A|0D|25)")
_MARKER = re.compile(r"(?i)^(<s>|<[bs]os>) ?| ?(</s>|<eo[sl]>)$")
_JOINT = re.compile(r"[\s_]+")
#: Below this share of texts, a word with a space or an underscore is a name, not a region.
_FEWEST_WITH_REGIONS = 0.1
_CLOSING = re.compile(r"[.,;:!?…)\]”’%。，、；：！？）」』]+|n['’]t|['’](s|re|ve|ll|d|m)")
_OPENING = re.compile(r"[(\[“‘¿¡（「『]+")
_STOPS = tuple(".,;:!?。，、；：！？")
_SHORTEST_MS = PLAUSIBLE_MEDIAN_MS[0]


def _unescaped(text: str) -> str:
    return " ".join(_ESCAPE.sub(lambda escape: unquote(escape[0]), text).split())


def decoded(passages: Sequence[Words]) -> list[Words]:
    """Undo Ibex's escapes, and remove marks of a text's start and end. A mark alone leaves ""."""
    changes: dict[str, str] = {}
    distinct = dict.fromkeys(chain.from_iterable(passages))
    if escaped := [word for word in distinct if "%2C" in word]:
        notify(f"Ibex's %2C was read as the comma that it stands for, as in {escaped[0][:60]!r}.")
        changes = {word: _unescaped(word) for word in distinct if "%" in word}
    marked = [words for words in passages if _MARKER.search(words[0]) or _MARKER.search(words[-1])]
    if 2 * len(marked) > len(passages):
        changes |= {w: _MARKER.sub("", changes.get(w, w)) for w in distinct if _MARKER.search(w)}
        first = next(filter(None, map(_MARKER.search, distinct)))[0].strip()
        notify(f"Marks of a text's start or end, such as {first}, were removed from the words.")
    if not changes:
        return list(passages)
    mended = (tuple(changes.get(word, word) for word in words) for words in passages)
    return [new if any(new) else old for new, old in zip(mended, passages, strict=True)]


def as_shown(
    frame: pd.DataFrame,
    alignment: Alignment,
    rows: NamedRows,
    source: CorpusFiles,
) -> tuple[pd.DataFrame, Alignment]:
    """Mend the words, and give each a row."""
    if source.options.regions != "keep" and _marks_stand_apart(alignment.passages):
        frame, alignment = _with_marks_joined(frame, alignment, rows, source)
    texts = alignment.by_word(frame, FULL_TEXT)
    passages = decoded(alignment.passages)
    parts = {"": (), **_regions(passages, source)}
    if passages == alignment.passages and len(parts) == 1 and texts is None:
        return frame, alignment
    sizes = np.array([len(parts.get(w, (w,))) for w in chain.from_iterable(passages)])
    passages = [tuple(chain.from_iterable(parts.get(w, (w,)) for w in ws)) for ws in passages]
    places = np.arange(sizes.sum())
    if texts is not None:
        positions = np.zeros(len(sizes), np.int64)
        if "position" in frame:
            placed = alignment.slots != NOWHERE
            positions[alignment.slots[placed]] = frame["position"][placed].clip(-1, 1e9)
        texts = np.array([text.replace("_", " ") for text in texts]) if len(parts) > 1 else texts
        hints = np.repeat(texts, sizes).tolist(), np.repeat(positions, sizes).tolist()
        passages, places = _completed(passages, *hints, source)
    copies = np.where(alignment.slots == NOWHERE, 0, sizes[alignment.slots])
    order = np.repeat(np.arange(len(frame)), copies)
    within = ranks_in_runs(np.cumsum(copies) - copies, len(order))
    slots = places[(np.cumsum(sizes) - sizes)[alignment.slots[order]] + within]
    frame = frame.take(order).reset_index(drop=True)
    if len(parts) > 1:
        times = [name for name in rows.values if _adds_up(frame[name], slots, rows)]
        frame[times] = frame[times].div(copies[order], axis=0)
        if others := [name for name in rows.measures if name not in times]:
            source.doubt(
                f"{some_of(others)} does not look like a time, so each word of a region got the "
                "region's whole value. Name a time with --column total_fixation=NAME."
            )
        frame[REGION_WORDS] = copies[order]
    return frame, replace(alignment, passages=passages, slots=slots, moved=alignment.moved[order])


def _marks_stand_apart(passages: Sequence[Words]) -> bool:
    """Tell a tokenised text from one that spaces some marks, as French does."""
    words = Counter(chain.from_iterable(passages[:2_000]))
    alone = sum(words[mark] for mark in _STOPS)
    attached = sum(count for word, count in words.items() if word.endswith(_STOPS)) - alone
    are_letters = all(len(word) == 1 for word in words) and not is_unspaced(passages)
    return not are_letters and alone > 2 * attached and 2 * alone >= len(passages[:2_000])


def _hosts(words: Words) -> list[int]:
    """Return the word that each row belongs to. A mark beside no word stays one itself."""
    hosts, quotes = list(range(len(words))), [at for at, word in enumerate(words) if word == '"']
    opening, closing = (quotes[::2], quotes[1::2]) if len(quotes) % 2 == 0 else ((), ())
    for at, word in enumerate(words):
        if at and (_CLOSING.fullmatch(word) or at in closing) and bare(words[hosts[at - 1]]):
            hosts[at] = hosts[at - 1]
    for at in reversed(range(len(words) - 1)):
        if (_OPENING.fullmatch(words[at]) or at in opening) and bare(words[hosts[at + 1]]):
            hosts[at] = hosts[at + 1]
    return hosts


def _with_marks_joined(
    frame: pd.DataFrame, alignment: Alignment, rows: NamedRows, source: CorpusFiles
) -> tuple[pd.DataFrame, Alignment]:
    """Join punctuation to its word, which also gets the time that was spent on it."""
    passages, hosts = [], list[int]()
    for words in alignment.passages:
        own = _hosts(words)
        runs = groupby(zip(own, words, strict=True), itemgetter(0))
        passages.append(tuple("".join(word for _, word in run) for _, run in runs))
        hosts += [len(hosts) + host for host in own]
    is_host, placed = np.arange(len(hosts)) == hosts, alignment.slots != NOWHERE
    if not source.count(RENUMBERED, (~is_host).sum()):
        return frame, alignment
    notify(
        "Punctuation in rows of its own was joined to its word, and their times were added. "
        "--regions keep counts each row as one word."
    )
    # Positions would now show gaps where there are none.
    frame, given = frame[placed].drop(columns="position", errors="ignore"), alignment.slots[placed]
    slots, keep = (np.cumsum(is_host) - 1)[hosts][given], is_host[given]
    for name in rows.values:
        if name == "surprisal" or _adds_up(frame[name], given, rows):
            sums = frame[name].groupby(paired(codes_of(frame, "reader"), slots)).transform("sum")
            frame[name] = sums.where(frame[name].notna())
    moved = alignment.moved[placed][keep]
    return frame[keep], replace(alignment, passages=passages, slots=slots[keep], moved=moved)


def _adds_up(column: pd.Series, slots: Indices, rows: NamedRows) -> bool:
    """Tell a time, which the words of a region share, from a value that describes them all."""
    if column.name in rows.durations:
        return True
    differ = readers_differ(column.to_numpy(), slots)
    is_readers_own = differ is not False if column.name in rows.measures else bool(differ)
    return is_readers_own and column.min() >= 0 and column[column > 0].median() >= _SHORTEST_MS


def _regions(passages: Sequence[Words], source: CorpusFiles) -> dict[str, Words]:
    """Return the words of each row that holds several, if such rows are to be split."""
    joined = (w for w in dict.fromkeys(chain.from_iterable(passages)) if _JOINT.search(w))
    regions = {word: tuple(filter(None, _JOINT.split(word))) for word in joined}
    regions = {word: own for word, own in regions.items() if sum(map(bool, map(bare, own))) > 1}
    if not regions or source.options.regions == "keep":
        return {}
    share = np.mean([not regions.keys().isdisjoint(words) for words in passages])
    rows = np.mean([word in regions for word in chain.from_iterable(passages)])
    is_rare = len(regions) < 2 or share < _FEWEST_WITH_REGIONS or rows < 0.01
    if is_rare and source.options.regions is None:
        (source.doubt if len(regions) > 1 else notify)(
            f"A few rows may hold several words, and count as one each: {some_of(regions, 3)}. "
            "--regions split splits them."
        )
        return {}
    notify(
        f"Rows that hold several words, such as {some_of(regions, 2)}, were split. Their time "
        "counts once in the sentence's sum. --regions keep counts each row as one word."
    )
    return regions


def _completed(
    passages: Sequence[Words], texts: list[str], positions: list[int], source: CorpusFiles
) -> tuple[list[Words], Indices]:
    """Add what the rows lack of their sentences' texts. Return the new place of every word."""
    whole: list[str] = []
    places: list[int] = []
    ends, changed, different = [0], [], []
    owners = defaultdict(set)
    for words, start in zip(passages, accumulate(map(len, passages), initial=0), strict=False):
        owners[texts[start]].add(words)
    for words in passages:
        own = texts[len(places) : len(places) + len(words)]
        for text, run in groupby(zip(own, words, strict=True), itemgetter(0)):
            given = tuple(word for _, word in run)
            full = tuple(_MARKER.sub("", _unescaped(text)).split())
            # A text that changes with every word, or spans several ids, is a context.
            least = 1 if len(given) == 1 < len(words) else 0.5 * (len(owners[text]) > 1)
            hint = positions[len(places) : len(places) + len(given)]
            if (found := _fitted(given, full, hint, least)) is None:
                # A column of that name may also hold an id, a context, or other tokens.
                if len(full) > 2 and bare("".join(full)) != bare("".join(given)):
                    different.append(text)
                full, found = given, range(len(given))
            fuller = list(full)
            for place, word in zip(found, given, strict=True):
                if word.casefold() not in full[place].casefold() or full[place] == word.lower():
                    fuller[place] = word
            if tuple(fuller) != given:
                changed.append(" ".join(fuller))
            places += [len(whole) + place for place in found]
            whole += fuller
        ends.append(len(whole))
    if changed:
        notify(
            f"Sentences that were completed from the column with their text: {len(changed):,} "
            f"(first: {changed[0][:80]!r}). Words without a row have no time."
        )
    if different:
        source.doubt(
            f"Sentences whose rows hold other words than the column with their text: "
            f"{len(different):,} (first: {different[0][:80]!r}). Models read the rows' words. "
            "If those are only some of the words, --column position=NAME tells which.",
            sign="other-words" if source.options.stimuli is not None else None,
        )
    return [tuple(whole[start:end]) for start, end in pairwise(ends)], np.array(places)


def _fitted(given: Words, full: Words, positions: Sequence[int], least: float) -> Places | None:
    """Place the rows' words in the text, unless that only has its punctuation apart."""
    words, shown = tuple(map(bare, given)), tuple(map(bare, full))
    spare = len(shown) - len(words)
    if spare < 0 or len(words) < least * len(shown) or (spare and "".join(words) == "".join(shown)):
        return None
    for first in (1, 0) if len(set(positions)) == len(words) else ():
        found = [position - first for position in positions]
        if (
            found[0] >= 0
            and found[-1] < len(shown)
            and found == sorted(found)
            and tuple(shown[at] for at in found) == words
        ):
            return found
    starts = [at for at in range(spare + 1) if shown[at : at + len(words)] == words]
    if len(starts) == 1:
        return range(starts[0], starts[0] + len(words))
    places = by_omission(words, shown, least)
    return None if places is None or NOWHERE in places else places
