"""The paper's Table 1: its rows, their layout as plain text, and that for a terminal and LaTeX."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from horsa.inference.tables import PAIR_KINDS
from horsa.report.text import (
    NEEDS_BOOKTABS,
    latex_number,
    latex_row,
    latex_table,
    latex_text,
    printable,
    terminal_text,
)
from horsa.result.conclusion.statements import Conclusion
from horsa.result.conclusion.wording import (
    at_lag,
    signed,
)
from horsa.result.run import RunRecord
from horsa.result.targets import (
    controls_of,
    describe_controls,
    describe_threshold,
    family_rows,
    first_defined,
    is_duration,
    length_of,
    main_targets,
    name_with_unit,
    prose_name,
    split_form,
    targets_in_twos,
    threshold,
    unit_of,
)

#: A predictor and its lag.
Key = tuple[str, int]

_ROWS_PER_BLOCK = 3
_LABEL_WIDTH = 29  # what is left of 80 columns
_CELL_WIDTH = 7
_STRONGEST = "Strongest"
_UNDER_CONTROL = "Strongest under control"
_NOTHING_TO_SHOW = "Table 1 is empty: this result has no pair of layers or feature to correlate."
_MARKS = {"p_bonferroni": ("*", "Bonferroni"), "p_maxstat": ("†", "max-statistic permutation")}
_PANEL_TITLES = {"per word": "Per word", "summed": "Summed (controlled: per word)"}


@dataclass(frozen=True)
class Cell:
    number: str
    marks: str = ""
    #: The column of a correlation, and whether it is the partial one.
    target: str | None = None
    controlled: bool = False


@dataclass(frozen=True)
class Row:
    """A predictor's ρ with length, then its raw and controlled ρ for each target of the panel."""

    predictor: str
    label: str
    cells: tuple[Cell, ...]
    lag: int = 0


@dataclass(frozen=True)
class Block:
    title: str
    rows: tuple[Row, ...]

    @property
    def controlled(self) -> bool:
        """Whether its rows were picked for their partial ρ."""
        return self.title == _UNDER_CONTROL


@dataclass(frozen=True)
class Panel:
    title: str
    picked_by: str
    headings: tuple[str, ...]
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Layout:
    caption: str
    panels: tuple[Panel, ...]
    notes: tuple[str, ...]


def table1(result: RunRecord) -> pd.DataFrame:
    """Take Table 1's rows from `correlations`, in the order shown, and name each one's block."""
    wanted = [
        (title, predictor, lag, target)
        for _, targets in targets_in_twos(result)
        for title, predictors in _choose_blocks(result, targets)
        for predictor, lag in predictors
        for target in targets
    ]
    keys = pd.DataFrame(wanted, columns=["block", "predictor", "lag", "target"])
    keys = keys.astype(dict.fromkeys(keys, "str") | {"lag": "int64"})
    found = result.correlations
    return keys.merge(found, on=["predictor", "lag", "target"])[["block", *found.columns]]


def _choose_blocks(result: RunRecord, targets: list[str]) -> Iterator[tuple[str, list[Key]]]:
    """Yield the title and the predictors of each block of one panel.

    Each panel picks its own strongest pairs: those per word are often not those for the sum.
    """
    target, models = first_defined(result, targets), list(result.layers["model"].unique())
    blocks = [_between(result, *two, target) for two in combinations(models, 2)]
    blocks += [
        (f"{_STRONGEST} within {model}", _strongest(result, _pairs(result, model, model), target))
        for model in models
    ]
    yield from blocks
    if any(controls_of(result, name) for name in targets):
        yield _UNDER_CONTROL, _under_control(result, targets)
    else:
        shown = {key for _, keys in blocks for key in keys}
        picked = [k for k in _of_findings(result, targets) if k[0] in set(result.pairs["pair"])]
        yield "Pairs of the findings", [key for key in picked if key not in shown]
    others = [k for k in _of_findings(result, targets) if k[0] not in set(result.pairs["pair"])]
    yield "Other predictors, strongest under control", others
    yield "Features", [(n, 0) for n in result.provenance.features if (n, 0) not in others]


def _of_findings(result: RunRecord, targets: list[str]) -> list[Key]:
    """A sum has no finding of its own, and takes that of its mean."""
    judged = {*targets, *(result.provenance.variables[name].mean for name in targets)}
    rows = result.findings[result.findings["target"].isin(judged)].dropna(subset="predictor")
    return list(dict.fromkeys(zip(rows["predictor"], rows["lag"], strict=True)))


def _under_control(result: RunRecord, targets: list[str]) -> list[Key]:
    """Take the strongest pairs over a panel's targets, and the pair of every finding."""
    rows = pd.concat(family_rows(result, name) for name in targets).dropna(subset="partial_rho")
    ranked = rows.sort_values("partial_rho", key=abs, ascending=False, kind="stable")
    keys = list(dict.fromkeys(zip(ranked["predictor"], ranked["lag"], strict=True)))
    wanted = {*keys[:_ROWS_PER_BLOCK], *_of_findings(result, targets)}
    return [key for key in keys if key in wanted]


def _pairs(result: RunRecord, first: str, second: str) -> pd.DataFrame:
    a, b = result.pairs["model_a"], result.pairs["model_b"]
    return result.pairs[((a == first) & (b == second)) | ((a == second) & (b == first))]


def _between(result: RunRecord, first: str, second: str, target: str) -> tuple[str, list[Key]]:
    """Pair two models' last layers from the top down, as in E1-B22, E2-B23, E3-B24."""
    pairs = _pairs(result, first, second)
    named = {frozenset((row.name_a, row.name_b)): row.pair for row in pairs.itertuples()}
    layers = result.layers.sort_values("layer", ascending=False)
    tops = (layers.loc[layers["model"] == model, "name"] for model in (first, second))
    sides = [frozenset(names) for names in zip(*tops, strict=False)][:_ROWS_PER_BLOCK]
    last = [(named[names], 0) for names in reversed(sides) if names in named]
    if last:
        return f"Last layers of {first} and {second}", last
    return f"{_STRONGEST} between {first} and {second}", _strongest(result, pairs, target)


def _strongest(result: RunRecord, pairs: pd.DataFrame, target: str) -> list[Key]:
    rows = result.correlations
    rows = rows[(rows["target"] == target) & rows["predictor"].isin(pairs["pair"])]
    ranked = rows.sort_values("rho", key=abs, ascending=False, kind="stable")
    return list(zip(ranked["predictor"], ranked["lag"], strict=True))[:_ROWS_PER_BLOCK]


def lay_out(result: RunRecord, conclusion: Conclusion) -> Layout:
    rows = table1(result)
    if rows.empty:
        return Layout(_NOTHING_TO_SHOW, (), ())
    panels = []
    for form, targets in targets_in_twos(result):
        headings = tuple(split_form(result, target)[0] for target in targets)
        blocks = _blocks(result, rows, targets)
        panels.append(
            Panel(
                _PANEL_TITLES.get(form, f"Per {result.unit}"),
                first_defined(result, targets),
                headings,
                blocks,
            )
        )
    low, high = int(rows["n"].min()), int(rows["n"].max())
    count = f"{high:,}" if low == high else f"{low:,} to {high:,}"
    caption = f"Spearman's ρ across {count} {result.unit}s"
    return Layout(caption, tuple(panels), (*conclusion.cautions, *_notes(result, rows, panels)))


def _blocks(result: RunRecord, rows: pd.DataFrame, targets: list[str]) -> tuple[Block, ...]:
    return tuple(
        Block(
            title,
            tuple(
                _row(result, predictor, lag, found.set_index("target").reindex(targets))
                for (predictor, lag), found in block.groupby(["predictor", "lag"], sort=False)
            ),
        )
        for title, block in rows[rows["target"].isin(targets)].groupby("block", sort=False)
    )


def _row(result: RunRecord, predictor: str, lag: int, found: pd.DataFrame) -> Row:
    known = found.dropna(subset="kind").iloc[0]
    cells = [Cell(signed(known["rho_length"]))]
    for _, values in found.iterrows():
        cells += [_cell(values, prefix, threshold(result)) for prefix in ("", "partial_")]
    label = prose_name(result, predictor) if known["kind"] == "feature" else predictor
    return Row(predictor, at_lag(label, lag), tuple(cells), lag)


def _cell(values: pd.Series, prefix: str, alpha: float) -> Cell:
    marks = (mark for column, (mark, _) in _MARKS.items() if values[prefix + column] < alpha)
    return Cell(signed(values[prefix + "rho"]), "".join(marks), str(values.name), bool(prefix))


def _notes(result: RunRecord, rows: pd.DataFrame, panels: list[Panel]) -> tuple[str, ...]:
    targets = main_targets(result)
    notes = []
    if rows["kind"].isin(PAIR_KINDS).any():
        sign = "a higher value of the target"
        if all(is_duration(result, target) for target in targets):
            sign = "longer reading, as the hypothesis predicts"
        notes.append(
            f"A pair's predictor is its agreement. Negative ρ: lower agreement goes with {sign}."
        )
    if rows["lag"].any():
        notes.append("At lag k, the predictor is that of the word k words before the one read.")
    if not rows["kind"].isin(PAIR_KINDS).all():
        notes.append("For any other predictor, positive ρ: it and the target rise together.")
    if set(result.provenance.analysis.divided) & set(targets):
        notes.append("Under control a sum is taken per word, so those values are not of sums.")
    length = (
        f"Length: ρ with the {prose_name(result, name)}. " if (name := length_of(result)) else ""
    )
    notes.append(length + describe_controls(result, targets))
    is_word = result.unit == "word"  # whose test draws from a distribution, and permutes nothing
    alpha = f"{threshold(result):.3g}"
    tests = [
        f"{mark} {name.removesuffix(' permutation') if is_word else name} p < {alpha}"
        for column, (mark, name) in _MARKS.items()
        if rows[[column, f"partial_{column}"]].notna().any(axis=None)
    ]
    if tests:
        notes.append(
            f"{'; '.join(tests)}; corrected over all predictors of a target. "
            f"The threshold, {describe_threshold(result)}, is that of the findings"
            f"{', which rest on † under control' if len(tests) > 1 else ''}."
        )
        if (result.provenance.analysis.n_documents or 0) > 1:
            notes.append(
                f"Bonferroni, as in the paper, ignores that {result.unit}s share "
                f"{result.provenance.analysis.group}s."
            )
    if units := [name_with_unit(result, name) for name in targets if unit_of(result, name)]:
        notes.append(f"Targets: {', '.join(units)}.")
    if (rows["block"].str.startswith(_STRONGEST) & (rows["block"] != _UNDER_CONTROL)).any():
        names = " or ".join(dict.fromkeys(split_form(result, one.picked_by)[0] for one in panels))
        notes.append(f"{_STRONGEST}: picked for raw |ρ| with {names}, which flatters them.")
    if (rows["block"] == _UNDER_CONTROL).any():
        notes.append("Under control: picked for partial |ρ|, with the pair of every finding.")
    return tuple(notes)


def table1_terminal(layout: Layout) -> RenderableType:
    """Return Table 1 for rich to print. It fits 80 columns."""
    if not layout.panels:
        return terminal_text(layout.caption)
    return Group(
        terminal_text(f"Table 1. {layout.caption}", "bold"),
        *map(_terminal_panel, layout.panels),
        *(terminal_text(note, "dim") for note in layout.notes),
    )


def _terminal_panel(panel: Panel) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    labels = [panel.title, *(block.title for block in panel.blocks)]
    labels += [f"  {row.label}" for block in panel.blocks for row in block.rows]
    width = min(_LABEL_WIDTH, max(cell_len(printable(label)) for label in labels))
    table.add_column(terminal_text(panel.title), width=width, overflow="fold")
    table.add_column("length", width=_CELL_WIDTH)
    for heading in panel.headings:
        # rich has no cell that spans columns, so one column holds both of a target's numbers.
        header = Text.assemble(terminal_text(heading), f"\n{'ρ':<{_CELL_WIDTH}} controlled")
        table.add_column(header, width=_CELL_WIDTH + len(" controlled") + 1, overflow="fold")
    for block in panel.blocks:
        table.add_row(terminal_text(block.title, "italic"))
        for row in block.rows:
            length, *cells = map(_terminal_cell, row.cells)
            both = (Text(" ").join(cells[at : at + 2]) for at in range(0, len(cells), 2))
            table.add_row(terminal_text(f"  {row.label}"), length, *both)
    return table


def _terminal_cell(cell: Cell) -> Text:
    return terminal_text(
        f"{cell.number:>5}{cell.marks}".ljust(_CELL_WIDTH), "bold" if cell.marks else ""
    )


def table1_latex(layout: Layout) -> str:
    """Return a float for each panel, since LaTeX cannot break one over pages."""
    floats = []
    for number, panel in enumerate(layout.panels, start=1):
        notes = (
            latex_text(" ".join(layout.notes)) if number == 1 else r"See Table~\ref{tab:horsa-1}."
        )
        floats.append(_latex_panel(panel, f"{latex_text(layout.caption)}. {notes}", str(number)))
    return NEEDS_BOOKTABS + "".join(floats) if floats else ""


def _latex_panel(panel: Panel, caption: str, label: str) -> str:
    count = len(panel.headings)
    headings = (rf"\multicolumn{{2}}{{c}}{{{latex_text(text)}}}" for text in panel.headings)
    head = [
        latex_row("", "", *headings),
        " ".join(rf"\cmidrule(lr){{{3 + 2 * at}-{4 + 2 * at}}}" for at in range(count)),
        latex_row(latex_text(panel.title), "length", *[r"$\rho$", "controlled"] * count),
    ]
    blocks = (
        (block.title, [[latex_text(row.label), *map(_latex_cell, row.cells)] for row in block.rows])
        for block in panel.blocks
    )
    columns = rf"l{'r' * (1 + 2 * count)}@{{\qquad}}"
    return latex_table(head, blocks, columns=columns, caption=caption, label=label)


def _latex_cell(cell: Cell) -> str:
    # The marks take no width, so that the digits line up.
    marks = rf"\rlap{{\textsuperscript{{{latex_text(cell.marks)}}}}}" if cell.marks else ""
    return latex_number(cell.number) + marks
