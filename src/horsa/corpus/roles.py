"""Readers, sentences and positions in a plain table that has its own names for them.

A usual name only nominates a column. It is taken if its values bear the name out.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from horsa.corpus.codes import (
    Indices,
    changes,
    combinations,
    constant,
    in_design,
    joined,
    renamed,
    unique_within,
)
from horsa.corpus.columns import called, other_ids
from horsa.corpus.layout import FULL_TEXT, READ_TOGETHER, Layout
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.corpus.text import mostly_several
from horsa.errors import notify, some_of
from horsa.io.cells import to_floats
from horsa.io.table import name_key

#: Columns by the names that the file gives them.
Nominees = Mapping[str, pd.Categorical]


def settle_roles(
    frame: pd.DataFrame, nominees: Nominees, labels: Mapping[str, str], source: CorpusFiles
) -> dict[str, str]:
    """Add the roles that the nominees prove to have, and return the column behind each."""
    found: dict[str, str] = {}
    if not nominees:
        return found
    ids = {name: column for name, column in nominees.items() if _can_be_id(column)}
    _settle_reader(frame, ids, found, source)
    unused = called(ids, "sentence", "item", *["row"] * ("text" in frame))
    ids = {name: column for name, column in ids.items() if not (column == "").any()}
    if "sentence_id" not in frame and "word" in frame:
        if (name := labels.get("condition", "")) in nominees:  # a filler may have none
            ids[name] = renamed(nominees[name], "^$", "NA")
        _settle_item(frame, ids, labels, found, source)
    elif "sentence_id" not in frame:
        _settle_row_id(frame, ids, found)
    if "sentence_id" in frame or "text" in frame:
        _settle_document(frame, nominees, found)
    if "word" in frame and "position" not in frame:
        _settle_position(frame, ids, found)
    if found:
        listed = ", ".join(f"{role}={column}" for role, column in found.items())
        notify(f"These columns were known by their names: {listed}. --column chooses others.")
    unused = [name for name in unused if "condition" not in labels or name != labels.get("item")]
    if unused and "sentence_id" not in frame and not set(unused) & set(found.values()):
        notify(
            f"{some_of(unused)} looks like an id, but was not used, so horsa numbered the "
            "sentences itself. To use it: --column sentence_id=NAME, with + before any "
            "other column that is needed to tell the sentences apart."
        )
    return found


def _can_be_id(column: pd.Categorical) -> bool:
    used = column.categories[np.flatnonzero(np.bincount(column.codes))]
    return len(used) > 1 and (used.str.count(" ") < 2).mean() > 0.5


def _varies(column: pd.Series | pd.Categorical | Indices, within: Indices) -> float:
    """Return the share of rows in whose group the column has more than one value."""
    values = getattr(getattr(column, "array", column), "codes", column)
    last = np.zeros(within.max() + 1, np.int64)
    last[within] = values
    varies = np.zeros(len(last), bool)
    varies[within[last[within] != values]] = True
    return float(varies[within].mean())


def _present(frame: pd.DataFrame, *roles: str) -> list[pd.Series]:
    return [pd.Series(constant("", len(frame))), *(frame[role] for role in roles if role in frame)]


def _settle_reader(
    frame: pd.DataFrame, ids: Nominees, found: dict[str, str], source: CorpusFiles
) -> None:
    """Readers read the same texts, which a subject in any other sense does not."""
    files = combinations(*_present(frame, "reader"))
    names = [name for name in called(ids, "reader") if _varies(ids[name], files)]
    if not names:
        return
    if "text" in frame:
        shown = combinations(frame["text"])
    else:
        places = [ids[name] for name in called(ids, "sentence", "item", "document")]
        places += _present(frame, "sentence_id", "document")[1:]
        shown = combinations(frame["word"], *(places or [frame["word"].shift()]))
    fitting = [name for name in names if _varies(ids[name], shown) > 0.5]
    if not fitting:
        notify(
            f"{some_of(names)} was not taken for the readers, since few texts recur. If it names "
            "them, use --column reader=NAME."
        )
        return
    finest = max(fitting, key=lambda name: len(ids[name].categories))
    if any(
        _varies(ids[name], combinations(ids[finest]))
        or _varies(ids[finest], combinations(ids[name]))
        for name in set(fitting) - {finest}
    ):
        raise Mendable(
            f"{source}: {some_of(fitting)} could each name the readers, and they differ. Choose "
            "one with --column reader=NAME.",
            {"columns": {"reader": finest}},
        )
    if (ids[finest] == "").any():
        raise Mendable(
            f"{source}: {finest} names the readers, but is empty in some rows. Fill it in, or "
            "leave such rows out.",
            {"where": {f"{finest}!": ""}},
        )
    frame["reader"], found["reader"] = ids[finest], finest


def _settle_row_id(frame: pd.DataFrame, ids: Nominees, found: dict[str, str]) -> None:
    texts = combinations(frame["text"])
    n_sentences = in_design(frame, texts).max() + 1 if "reader" in frame else len(frame)
    for name in called(ids, "sentence", "row", "item"):
        keys = combinations(ids[name])
        if keys.max() + 1 == n_sentences and not _varies(texts, keys):
            frame["sentence_id"], found["sentence_id"] = ids[name], name
            return


def _settle_item(
    frame: pd.DataFrame,
    ids: Nominees,
    labels: Mapping[str, str],
    found: dict[str, str],
    source: CorpusFiles,
) -> None:
    has_texts = "document" in frame or "passage" in frame
    items = [*ids.keys() & {labels.get("item")}, *called(ids, "item", "document")]
    names = called(ids, "sentence") + items * (not has_texts)
    if not names:
        return
    parts, readers = names[:1], _present(frame, "reader", "document", "passage")
    own = combinations(*readers, ids[names[0]])
    # Numbering may restart in each experiment or text.
    parts[:0] = [name for name in called(ids, "experiment") if _varies(ids[name], own)]
    texts = [n for n in items if n not in parts and _varies(ids[n], own)]
    outer = [] if has_texts else texts[:1]
    conditions = [*ids.keys() & {labels.get("condition")}, *called(ids, "condition")]
    choices = [parts, *([*parts, name] for name in dict.fromkeys(conditions))]
    if conditions and _makes_versions(
        frame, [ids[n] for n in (*outer, *parts)], ids[conditions[0]]
    ):
        is_design = conditions[0] == labels.get("condition")
        # Words cannot tell the conditions apart if they are the same, or if everyone read all.
        choices = choices[is_design or bool(_varies(ids[conditions[0]], own)) :]
    orders = [None, *_present(frame, "position")[1:], *map(ids.get, called(ids, "position"))]
    # In a long table, some of the items tell as much as all.
    some = ids[names[0]].codes % np.int32(1 + len(frame) // 50_000) == 0
    sampled = [None if order is None else order[some] for order in orders]
    scores = [
        max(
            _agreement(frame[some], [ids[n][some] for n in (*outer, *one)], order)
            for order in sampled
        )
        for one in choices
    ]
    parts = choices[scores.index(max(scores))]
    # Trials and documents tell the texts apart as well, so only a sure id may replace them.
    has_other_way = has_texts or "trial" in frame
    if max(scores) < (1 if has_other_way and not found else 0.6):
        if has_other_way or "reader" not in frame:
            return
        raise Mendable(
            f"{source}: {names[0]} looks like the sentences' id, but its words differ between "
            "readers. Name every column that tells them apart with --column sentence_id=A+B. If a "
            "row is a fixation, sum the durations for each word.",
            *other_ids(source, readers=False, **found, sentence_id="+".join([*outer, *parts])),
        )
    column = joined([ids[name] for name in parts])
    readings = combinations(*readers, *(ids[name] for name in outer), column)
    are_critical = FULL_TEXT in frame and changes(frame[FULL_TEXT].array.codes).mean() > 0.9
    if len(frame) < 2 * (readings.max() + 1) and not are_critical:  # it numbers the rows
        return
    sample = frame["word"][readings < 50].astype("str").groupby(readings[readings < 50]).agg(tuple)
    role = "document" if mostly_several(sample.tolist(), source.options.language) else "sentence_id"
    if role == "document" and (has_texts or outer):
        return
    if outer:
        frame["document"], found["document"] = ids[outer[0]], outer[0]
    frame[role], found[role] = column, "+".join(parts)


def _makes_versions(frame: pd.DataFrame, ids: list[Any], condition: pd.Categorical) -> bool:
    """Tell the conditions of whole items from those of their words, which begin no sentence."""
    ids = [*_present(frame, "document", "passage"), *ids]
    readings = combinations(*_present(frame, "reader"), *ids)
    if not _varies(condition, readings):
        return bool(_varies(condition, combinations(*ids)))
    firsts = frame["word"][changes(readings, condition.codes)].astype("str")
    return bool(firsts.str.contains(r"^\PL*\p{Ll}").mean() < 0.2)


def _settle_document(frame: pd.DataFrame, nominees: Nominees, found: dict[str, str]) -> None:
    """Take a column for the documents if most of its values hold several of a reader's ids."""
    if "document" in frame or "passage" in frame:
        return
    used = {name for joint in found.values() for name in joint.split("+")}
    texts = sorted(called(nominees, "document"), key=lambda name: "para" in name.casefold())
    items = called(nominees, "item") if "word" in frame else []
    readers, sentences = _present(frame, "reader"), frame.get("sentence_id", frame.get("text"))
    for name in (*texts, *items):
        column = nominees[name]
        if name in used or (column == "").any():
            continue
        if _varies(sentences, combinations(*readers, column)) <= 0.5:
            continue
        is_nested = not _varies(column, combinations(sentences))
        if name in items:
            fits = is_nested and not _are_versions(frame, column)
        else:  # sentence ids may restart in each text
            fits = is_nested or _varies(column, combinations(*readers, sentences)) > 0
        if fits:
            frame["document"], found["document"] = column, name
            return


def _are_versions(frame: pd.DataFrame, items: pd.Categorical) -> bool:
    """The conditions of an item have the same words in the same places, as a text's do not."""
    if len(items.unique()) < 2:
        return True
    words = frame.assign(item=items, before=frame["word"].shift())
    readings = combinations(*_present(frame, "reader", "sentence_id"))
    words["place"] = (
        frame["position"] if "position" in frame else words.groupby(readings).cumcount()
    )
    words = words.drop_duplicates(["sentence_id", "place"])
    return bool(words.duplicated(["item", "place", "word", "before"]).mean() > 0.1)


def _agreement(frame: pd.DataFrame, parts: Sequence[pd.Categorical], order: Any) -> float:
    """Return the share of readings that have the usual words of their id, in the usual order."""
    items = combinations(*_present(frame, "document", "passage"), *parts)
    readings = combinations(*_present(frame, "reader"), pd.Series(items))
    places = frame.groupby(readings).cumcount() if order is None else order
    hashes = pd.util.hash_array(combinations(frame["word"], places)) >> np.uint64(24)
    rows = pd.DataFrame({"item": items, "words": hashes}).groupby(readings)
    votes = rows.agg({"item": "first", "words": "sum"}).value_counts()
    return float(votes.groupby("item").max().sum() / votes.sum())


def _settle_position(frame: pd.DataFrame, ids: Nominees, found: dict[str, str]) -> None:
    """Positions are needed only where the rows are out of order, or lack words."""
    named = [role for role in ("sentence_id", "document", "passage") if role in frame] or ["trial"]
    for name in called(ids, "position"):
        readings = combinations(*_present(frame, "reader", *named))
        positions = pd.Series(to_floats(ids[name].categories, ".")[ids[name].codes])
        goes_on = (np.diff(positions) == 1) | changes(readings)[1:]
        if goes_on.all() and positions.min() <= 1:
            continue
        rows = positions.groupby(readings)
        counts_words = ((rows.max() - rows.min() + 1) == rows.size()).mean() > 0.5
        is_needed = (rows.diff().dropna() != 1).any() or positions.min() > 1
        if counts_words and (rows.nunique() == rows.size()).all() and is_needed:
            frame["position"], found["position"] = positions.to_numpy(), name
            return


def settle_ids(frame: pd.DataFrame, layout: Layout, source: CorpusFiles) -> None:
    """Make sentence ids unique, where their numbering restarts in each text."""
    for role in ("document", "passage", "sentence_id"):
        if layout.is_own and role in frame and "reader" in frame:
            _merge_decimal_forms(frame, role)
    if layout.is_own and _restarts(frame, READ_TOGETHER, ("document", "sentence_id", "position")):
        passages = frame[READ_TOGETHER].array
        documents = frame["document"].array if "document" in frame else passages
        frame["passage"] = unique_within(documents, passages)
    outer = next((role for role in ("passage", "document") if role in frame), None)
    is_users = layout.is_own or "sentence_id" in map(name_key, source.options.columns)
    if outer and is_users and "sentence_id" in frame:
        given = frame["sentence_id"].array
        frame["sentence_id"] = unique = unique_within(frame[outer].array, given)
        if unique is not given:
            notify(f"Sentence ids recur in several texts, so each is prefixed: {unique[0]!r}.")
    is_placed = layout.is_own and {"passage", "position"} <= set(frame)
    if is_placed and _restarts(frame, "sentence_id", ("passage", "position")):
        # Positions count within the sentence, so that is where readers must agree.
        frame[READ_TOGETHER] = frame.pop("passage")
    if unplaced := source.counts.get("rows without an id"):
        notify(f"Rows without a reader, a text or a position were left out: {unplaced:,}.")


def _merge_decimal_forms(frame: pd.DataFrame, role: str) -> None:
    """One empty cell makes pandas write a reader's ids as 1.0. No reader then has both forms."""
    given = frame[role].array
    plain = renamed(given, r"(\d)[.,]0+(-|$)", r"\1\2")
    if len(plain.categories) == len(given.categories):
        return
    forms = pd.DataFrame({"reader": frame["reader"], "given": given, "plain": plain})
    if not forms.drop_duplicates().duplicated(["reader", "plain"]).any():
        frame[role] = plain
        odd = given.categories.difference(plain.categories)[0]
        notify(f"Some readers' ids end in .0, as {odd!r} does. They were matched without it.")


def _restarts(frame: pd.DataFrame, within: str, ids: Sequence[str]) -> bool:
    """Tell whether the same `ids` hold other words wherever the column `within` differs."""
    if within not in frame or (frame[within] == "").any():
        return False
    if "sentence_id" not in frame:
        if "position" not in frame:
            return False
        ids = (*ids, "trial")
    place = [name for name in ("reader", *ids) if name in frame]
    firsts = frame.drop_duplicates([*place, within])
    versions = firsts.drop_duplicates([*place, "word" if "word" in frame else "text"])
    return bool(versions.duplicated(place).any())
