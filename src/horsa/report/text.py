"""Keep users' strings (sentences, ids, labels, column names) as text wherever they are shown."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from rich.text import Text

# Control characters, line separators, lone surrogates, and the marks that reorder what follows.
# Joiners are not among them: Persian and emoji need those.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # Braces, since after a line break \\ would take either for its own argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "ρ": r"$\rho$",
        "τ": r"$\tau$",
        "†": r"\dag{}",
        "−": "$-$",
        "…": r"\dots{}",
    }
)
NEEDS_BOOKTABS = "% Needs \\usepackage{booktabs}.\n"
_LONGEST_STEM = 60


def printable(text: object) -> str:
    r"""Spell out the characters that would act on a terminal instead of showing in it.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def terminal_text(text: object, style: str = "") -> Text:
    """Wrap a string so that rich prints it as it is: no markup, emoji codes or escapes."""
    return Text(printable(text), style=style)


def latex_text(text: object) -> str:
    r"""Escape a string for LaTeX's text mode.

    >>> print(latex_text("5% of $x_1$"))
    5\% of \$x\_1\$
    """
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX))


def latex_number(text: str) -> str:
    return latex_text(text).replace("+", "$+$")


def latex_row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def latex_table(
    head: Sequence[str],
    blocks: Iterable[tuple[str, Sequence[Sequence[str]]]],
    *,
    columns: str,
    caption: str,
    label: str,
    wide: bool = False,
) -> str:
    """Return a float with titled blocks of rows. All but the titles are LaTeX already."""
    environment = "table*" if wide else "table"
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering" + (r"\footnotesize\setlength{\tabcolsep}{3pt}" if wide else r"\small"),
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *head,
    ]
    for title, rows in blocks:
        across = rf"\multicolumn{{{len(rows[0])}}}{{l}}{{\emph{{{latex_text(title)}}}}}"
        lines += [r"\midrule", latex_row(across), *(latex_row(*row) for row in rows)]
    lines += [
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:horsa-{label}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """Give each name a harmless part of a file name, distinct even where case is ignored.

    >>> file_stems(["../Gaze", "gaze"])
    {'../Gaze': 'Gaze', 'gaze': 'gaze-2'}
    """
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        base = re.sub(r"\W+", "_", letters).strip("_")[:_LONGEST_STEM] or "column"
        stem, copy = base, 1
        while stem.lower() in taken:
            copy += 1
            stem = f"{base}-{copy}"
        taken.add(stem.lower())
        stems[name] = stem
    return stems
