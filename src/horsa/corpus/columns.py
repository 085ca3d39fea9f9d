"""Deciding from a file's header which of its columns stands for what."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from horsa.corpus.layout import DESIGN, FIRST_PASS, REGION_WORDS, TEXT_FEATURES, TOTAL, Layout
from horsa.corpus.options import ReadOptions, Where
from horsa.corpus.source import CorpusFiles, Mend
from horsa.errors import InputError, notify, some_of
from horsa.io.table import Table, TableFile, is_unnamed, name_key

_NUMBER = "(id|nr|no|num|number|index|idx)"
_PATTERNS = {
    "reader": rf"(reader|subj|subject|participant|pp|ppt|worker|person)({_NUMBER}|name|code)?|md5",
    "sentence": rf"(sent|sentence){_NUMBER}?",
    "row": "id",
    "item": rf"(item|stim|stimulus){_NUMBER}?",
    "document": rf"(text|doc|document|story|article|para|paragraph|passage){_NUMBER}?",
    "experiment": rf"(exp|expt|experiment){_NUMBER}?",
    "condition": rf"(cond|condition){_NUMBER}?",
    "position": rf"(word|token|ia|region)({_NUMBER}|pos|position)|roi|zone|region|wnum|pos(ition)?",
    "fixation": f"(current)?fix(ation)?{_NUMBER}|currentfixduration",
    "time": "rts?|readingtime|maze|selfpaced",
    "order": rf"(trial|list|block|session){_NUMBER}?",
    "skipped": "(is|was|word|ia|total|firstpass|firstrun|fp)?skip(ped|ping)?",
    "fixations": "(is|was)?fixated|(n|num|number|numberof)fix(ation)?s?|(word|ia)?fix(ation)?count",
    "word": "token|eachword|words|form|region|content",
    "text": "sentence|sentences|sent|text|(sentence|item|full)text|fullsentence|stimulus",
}
_NOT_IDS = ("skipped", "fixations", "time", "word", "text")
TIME_NAME = re.compile(r"(?i)time|dur|dwell|gaze|latenc|(?<![a-z])[ft]?rts?(?![a-z])")


def called(columns: Iterable[str], *kinds: str) -> list[str]:
    """Return the columns that have a usual name for one of the kinds, the first kind's first.

    >>> called(["RT", "ItemNumber", "subj", "sent_id"], "sentence", "item")
    ['sent_id', 'ItemNumber']
    """
    keys = {column: name_key(column).replace("_", "") for column in columns}
    patterns = [re.compile(_PATTERNS[kind]) for kind in kinds]
    return list(
        dict.fromkeys(c for pattern in patterns for c in keys if pattern.fullmatch(keys[c]))
    )


def id_columns(columns: Iterable[str]) -> list[str]:
    """Return the columns that number or name something, and so measure nothing."""
    columns = list(columns)
    known = called(columns, *(kind for kind in _PATTERNS if kind not in _NOT_IDS))
    return [c for c in columns if c in known or re.search(r"(^|[ _.-])(?i:id|nr)$|[a-z]I[Dd]$", c)]


def times_among(table: TableFile) -> list[str]:
    """Return the columns whose first cells look like milliseconds, those named like times first."""
    names = []
    for name in set(table.head).difference(id_columns(table.columns)):
        values = [
            float(cell) for cell in table.head[name] if re.fullmatch(r"[1-9][0-9]*\.?[0-9]*", cell)
        ]
        if len(set(values)) > 1 and 100 <= median(values) <= 5_000:
            names.append(name)
    return sorted(names, key=lambda name: (not TIME_NAME.search(name), table.columns.index(name)))


def other_ids(source: CorpusFiles, *, readers: bool, **found: str) -> list[Mend]:
    """List the columns that could name the `readers`, or else tell a sentence's versions apart."""
    if not source.tables:
        return []
    (table,), ids = source.tables, source.columns | found
    if "text" in ids and " " not in "".join(table.head.get(ids["text"], " ")):
        return [{"columns": {"text": None, "word": ids["text"]}}]
    used = {*times_among(table), *(part for names in ids.values() for part in names.split("+"))}
    # Such a column stays the same over the first words.
    first = 3 if "word" in ids else 1
    spare = [
        n for n in table.columns if n not in used and len(set(table.head.get(n, "")[:first])) < 2
    ]
    if readers:
        spare = [n for n in spare if 2 * len(set(table.head.get(n, ""))) <= len(table.sample)]
        return [
            {"columns": {"reader": n}} for n in sorted(spare, key=lambda n: id_columns([n]) != [])
        ]
    role = "document" if "document" in ids and "sentence_id" not in ids else "sentence_id"
    spare = list(dict.fromkeys([*called(spare, "condition", "experiment", "document"), *spare]))
    return [{"columns": {role: f"{ids[role]}+{name}"}} for name in spare if role in ids]


def measures_among(columns: Sequence[str], *, has_others: bool = False) -> tuple[str, ...]:
    """Return the numeric columns that are measures unasked. Features are, if nothing else is."""
    ids = set(id_columns(columns))
    values = tuple(name for name in columns if name not in ids)
    measures = tuple(name for name in values if name not in TEXT_FEATURES)
    return measures if measures or has_others else values


ID_ROLES = ("reader", "document", "passage", "sentence_id")
NUMBER_ROLES = ("position", "trial", "first_pass_skip")
ROLES = (*ID_ROLES, *NUMBER_ROLES, "word", "text")
#: Columns that horsa makes itself.
COMPUTED = (
    *("n_words", "word_length", "n_readers", "repetition"),
    *("skipped", "first_pass_skipped", REGION_WORDS),
)
#: Stands for the name of the file that a row comes from.
FILE_NAME = "file"

#: Further columns of a table of words are read unasked only if they are this few.
MOST_UNASKED = 12


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The file's columns behind each of horsa's."""

    roles: Mapping[str, tuple[str, ...]]
    measures: Mapping[str, str]
    #: Those of `TEXT_FEATURES` that the file has, however many other columns it has.
    features: Mapping[str, str]
    #: The columns that tell what was read in one go, if any do.
    read_together: tuple[str, ...]
    #: Columns that are kept as text, whatever they hold, by the names that they get.
    labels: Mapping[str, str]
    #: Columns that are read if they prove to be useful.
    unasked: tuple[str, ...]
    #: Columns whose usual names suggest a role that no column has yet.
    nominees: tuple[str, ...]
    #: Columns that mark skipped words, with the values by which they do.
    skip_marks: Mapping[str, tuple[str, ...]]
    #: In a table of words, the column that may hold each sentence in full.
    full_text: str | None
    where: Where

    def described(self) -> dict[str, str]:
        roles = {role: "+".join(names) for role, names in self.roles.items()}
        return {**roles, **self.measures, **self.features}


def plan_columns(table: TableFile, layout: Layout, options: ReadOptions, *, files: int) -> Plan:
    """Match a format's description and the user's settings with a table's header."""
    asked = _asked(options)
    if layout.name == "sentences" and "text" not in asked and not table.find("text"):
        asked["text"] = "sentence"
    full_text = asked.pop("text", None) if layout.name == "words" else None
    roles = _roles(table, layout, {role: asked[role] for role in ROLES if role in asked})
    by_file = layout.columns.get("reader") == FILE_NAME or (
        files > 1 and not any(FILE_NAME in names for names in roles.values())
    )
    if "reader" not in roles and by_file:
        roles["reader"] = (FILE_NAME,)
    taken = {part for names in roles.values() for part in names}
    measures = {
        name: found
        for name, column in layout.measures.items()
        if (found := table.find(column)) and found not in taken
    }
    for name, column in asked.items():
        if name not in (*ROLES, *DESIGN, *TEXT_FEATURES):
            measures[name] = _required(table, column, f"--column {name}")
    for column in options.measures:
        found = _required(table, {**asked, **measures}.get(column, column), "--measure")
        if found not in measures.values():
            measures[_free_name(column)] = found
    if not measures and layout.name == "words":
        measures = {name: name for name in called(table.columns, "time")[:1] if name not in taken}
    measures = dict(
        sorted(measures.items(), key=lambda item: (item[0] != TOTAL, item[0] != FIRST_PASS))
    )
    taken.update(measures.values())
    features = _features(table, asked, taken, measures)
    taken.update(features.values())
    free = [name for name in table.columns if name not in taken and is_single(table, name)]
    # With n_words it is a table that horsa wrote.
    if layout.is_own and "repetition" in free and "n_words" not in free:
        notify(
            "The column repetition was not read, since horsa makes its own. To use it, give it "
            "another name."
        )
    if full_text is not None:
        full_text = _required(table, full_text, "--column text")
    elif layout.name == "words":
        full_text = next(iter(called(free, "text")), None)
    shown = roles.get("word", roles.get("text", ()))
    labels = _labels(table, layout, asked, roles, {*measures.values(), *shown, full_text})
    return Plan(
        labels=labels,
        nominees=_nominees(free, roles, labels) if layout.name in ("words", "sentences") else (),
        full_text=full_text,
        skip_marks=_skip_marks(table, layout, roles),
        roles=roles,
        measures=measures,
        features=features,
        read_together=_read_together(table, layout, roles, taken),
        unasked=_unasked(
            table, layout, {*taken, *labels.values()}, {*measures, *features, *labels}
        ),
        where=_filters(table, layout, options),
    )


def _labels(
    table: TableFile,
    layout: Layout,
    asked: Mapping[str, str],
    roles: Mapping[str, tuple[str, ...]],
    taken: Collection[str | None],
) -> dict[str, str]:
    """Find the columns of a lab's design, which are kept however wide its table is."""
    labels = {n: _required(table, asked[n], f"--column {n}") for n in DESIGN if n in asked}
    if not layout.is_own or table.is_numbered:
        return labels
    for name in DESIGN:
        found = None if name in asked else table.find(name) or table.find(name.replace("_", ""))
        if found and found not in (*taken, *labels.values()):
            labels[name] = found
    taken = {*taken, *labels.values()}
    parts = roles.get("sentence_id", ())
    names = [*(parts if len(parts) > 1 else ()), *layout.labels]
    if "word" in roles:
        names += called(table.columns, "item", "condition", "experiment")
    for name in names:
        if name in table.columns and name not in taken and name_key(name) not in (*ROLES, *labels):
            labels[name] = name
    return {name: column for name, column in labels.items() if is_single(table, column)}


def _features(
    table: TableFile, asked: Mapping[str, str], taken: set[str], measures: Mapping[str, str]
) -> dict[str, str]:
    features = {}
    for name in TEXT_FEATURES:
        if name in measures:
            continue
        if name in asked:
            features[name] = _required(table, asked[name], f"--column {name}")
        elif (found := table.find(name)) and found not in taken:
            features[name] = found
    return features


def _skip_marks(
    table: TableFile, layout: Layout, roles: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    if layout.never_fixated:
        column, value = layout.never_fixated
        return {column: (str(value),)} if table.find(column) else {}
    if not layout.is_own or "word" not in roles:
        return {}
    names = [name for name in table.columns if is_single(table, name)]
    flags = [*called(names, "skipped"), *roles.get("first_pass_skip", ())]
    counts = called(names, "fixations")
    return dict.fromkeys(flags, ("1", "yes")) | dict.fromkeys(counts, ("0", "no"))


def is_single(table: Table | TableFile, name: str) -> bool:
    return [table.columns[index] for index in table.places[name_key(name)]].count(name) == 1


def _nominees(
    free: list[str], roles: Mapping[str, tuple[str, ...]], labels: Mapping[str, str]
) -> tuple[str, ...]:
    kinds = ["reader"] if roles.get("reader", (FILE_NAME,)) == (FILE_NAME,) else []
    if "sentence_id" not in roles:
        kinds += ["sentence", "row", "item", "document", "experiment", "condition"]
    elif "document" not in roles:
        kinds += ["document", "item"]
    if "word" in roles and "position" not in roles:
        kinds += ["position"]
    names = [*called(free, *kinds), *(labels[n] for n in kinds if n in labels.keys() & DESIGN)]
    return tuple(name for name in dict.fromkeys(names) if name_key(name) != "passage")


def _asked(options: ReadOptions) -> dict[str, str]:
    asked = {}
    for name, column in options.columns.items():
        key = name_key(name)
        if key in (*ROLES, *DESIGN, TOTAL, FIRST_PASS):
            asked[key] = column
        else:
            asked[_free_name(name)] = column
    return asked


def _free_name(name: str) -> str:
    # Near misses of the ids would otherwise be averaged as though they were measures.
    slips = ("sentence", "subject", "participant", "doc", "id", "words", "token")
    if not name or name in (*ROLES, *COMPUTED) or name_key(name) in slips:
        raise InputError(
            f"{name!r} cannot be the name of a measure. --column takes reader, document, "
            "passage, sentence_id, position, trial, word, text, total_fixation, first_pass, "
            "first_pass_skip, item, condition, region, critical_position, or a new name for a "
            "further measure."
        )
    return name_key(name) if name_key(name) in TEXT_FEATURES else name


def _roles(
    table: TableFile, layout: Layout, asked: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    roles = {}
    for role in ROLES:
        if role in asked:
            parts = [asked[role]] if table.find(asked[role]) else asked[role].split("+")
            if len(parts) > 1 and role not in ID_ROLES:
                raise InputError(f"--column {role} takes one column, not {asked[role]!r}.")
            roles[role] = tuple(
                part
                if part == FILE_NAME and role in ID_ROLES and not table.find(part)
                else _required(table, part, f"--column {role}")
                for part in parts
            )
        elif role in layout.columns:
            found = [table.find(part) for part in layout.columns[role].split("+")]
            if all(found) and not set(found) & set(asked.values() if layout.is_own else ()):
                roles[role] = tuple(map(str, found))
    return roles


def _read_together(
    table: TableFile, layout: Layout, roles: Mapping[str, tuple[str, ...]], taken: set[str]
) -> tuple[str, ...]:
    if "passage" in roles:
        # In a table of words that role says it already, and a copy would double its memory.
        return roles["passage"] if "text" in roles else ()
    found = [table.find(part) for part in (layout.read_together or "").split("+") if part]
    is_something_else = layout.is_own and set(found) & taken
    return tuple(map(str, found)) if all(found) and not is_something_else else ()


def _required(table: TableFile, name: str, flag: str) -> str:
    found = table.find(name)
    if found is None:
        raise InputError(
            f"{table.name} has no column {name!r} ({flag}). It has {some_of(table.columns, 30)}."
        )
    return found


def _unasked(table: TableFile, layout: Layout, taken: set[str], names: set[str]) -> tuple[str, ...]:
    reserved = {*ROLES, *COMPUTED, *names}
    if "text" not in layout.columns:
        reserved.update(f"{name}_sum" for name in (*table.columns, *names))
    rest = tuple(
        name
        for name in table.columns
        if name not in taken and name_key(name) not in reserved and name not in reserved
        if not is_unnamed(name) and is_single(table, name)
    )
    is_read = "text" in layout.columns or (layout.name == "words" and len(rest) <= MOST_UNASKED)
    return rest if is_read and not table.is_numbered else ()


def _filters(table: TableFile, layout: Layout, options: ReadOptions) -> Where:
    own = {name_key(key.removesuffix("!")) for key in options.where}
    defaults = {
        key: values
        for key, values in layout.where.items()
        if name_key(key.removesuffix("!")) not in own and table.find(key.removesuffix("!"))
    }
    return {**defaults, **options.where}
