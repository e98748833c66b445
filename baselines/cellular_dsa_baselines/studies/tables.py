"""A study's estimates as text: `mean (low-high)`, for a terminal, Markdown and LaTeX."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cellular_dsa_baselines.markdown import escaped, markdown_table

LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*`"}  # the end of the last row would take the first two
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class TextTable(NamedTuple):
    """The first `n_names` cells of a row are texts that name it, and the others are estimates."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int
    notes: Sequence[str] = ()

    def to_markdown(self) -> str:
        header, *rows = [[*map(escaped, cells)] for cells in (self.header, *self.rows)]
        notes = map(escaped, self.notes)
        return "\n\n".join([escaped(self.title), markdown_table(header, rows), *notes]) + "\n"

    def to_latex(self) -> str:
        def line(names: Sequence[str], estimates: Sequence[str] = ()) -> str:
            return " & ".join([*map(_latex, names), *map(_latex_estimate, estimates)]) + r" \\"

        columns = "l" * self.n_names + "r" * (len(self.header) - self.n_names)
        lines = [
            *(f"% {' '.join(text.split())}" for text in (self.title, *self.notes)),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(self.header), r"\hline"),
            *(line(cells[: self.n_names], cells[self.n_names :]) for cells in self.rows),
            *(r"\hline", r"\end{tabular}"),
        ]
        return "\n".join(lines) + "\n"


def estimate_cell(row: Any, decimals: int, scale: float = 1, is_difference: bool = False) -> str:
    """Write `mean (low-high)` or, for a difference, `mean +/-margin`."""
    mean, low, high = (scale * value for value in (row.mean, row.low, row.high))
    form = f".{decimals}f"
    if mean != mean:
        return "-"
    text = format(mean, "+" * is_difference + form)
    if low != low:
        return text
    if is_difference:
        return f"{text} +/-{max(high - mean, mean - low):{form}}"
    return f"{text} ({low:{form}}-{high:{form}})"


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(LATEX_ESCAPES))


def _latex_estimate(cell: str) -> str:
    return cell.replace("-", "--").replace("inf", r"$\infty$")
