"""Named columns of text, from a file or from rows given in line, with errors that say where."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing, suggestion

MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
BLANKS = {"", "-", "\u2013", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "\\n"}


def plain_heading(text: str) -> str:
    """'Time (s)', 'time-s' and ' TIME_S ' are all 'time_s'."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def has_word(heading: str, words: Collection[str]) -> bool:
    """Whether a plain heading holds one of these words."""
    return any(word in words for word in heading.split("_"))


@dataclass(frozen=True)
class Table:
    """Cells as text, column by column."""

    headings: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int]
    path: Path | None = None
    origin: str = "row"  # what stands before the number of a line in a message
    delimiter: str = ","
    roles: Mapping[str, int] = field(default_factory=dict)  # the columns that the user has named
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def plain_headings(self) -> list[str]:
        """With the role that the user has given a column in place of its heading."""
        given = {column: role for role, column in self.roles.items()}
        return [given.get(i, plain_heading(text)) for i, text in enumerate(self.headings)]

    def take(self, kept: NDArray[np.bool_]) -> Self:
        """The table with only some of its rows."""
        if kept.all():
            return self
        flags = kept.tolist()
        columns: list[Sequence[str]] = [list(compress(each, flags)) for each in self.columns]
        return replace(self, columns=columns, lines=list(compress(self.lines, flags)))

    def headed(self, heading: str, setting: str) -> int:
        """The column whose heading a setting quotes."""
        plain = [plain_heading(text) for text in self.headings]
        for headings, text in ((self.headings, heading), (plain, plain_heading(heading))):
            if headings.count(text) == 1:
                return headings.index(text)
        found = listing(self.headings, 40)
        raise self.error(f"`{setting}` needs one column {heading!r}, but the headings are {found}")

    def find(self, *names: str) -> int | None:
        """The column that the user has given one of these roles, or else the first so headed."""
        for name in names:
            if name in self.roles:
                return self.roles[name]
        headings = [plain_heading(heading) for heading in self.headings]
        for name in names:
            if headings.count(name) > 1:
                raise self.error(f"two columns are headed {name!r}")
            if name in headings:
                return headings.index(name)
        return None

    def require(self, *names: str) -> int:
        """Like `find`, for a column that must be there."""
        column = self.find(*names)
        if column is None:
            raise self.error(f"there is no column {names[0]!r}")
        return column

    def filled(self, column: int) -> NDArray[np.bool_]:
        """For each row, whether its cell is neither empty nor a word for 'no value'."""
        cells = self.columns[column]
        return ~np.fromiter(map(BLANKS.__contains__, map(str.lower, cells)), bool, len(cells))

    def numbers(self, columns: Sequence[int], *, small: bool = False) -> NDArray[np.float64]:
        """These columns as (rows, columns). `small` says that no value reaches a thousand."""
        mark = self._decimal_mark(columns, small)
        values = np.empty((len(self), len(columns)))
        for place, column in enumerate(columns):
            cells = self.columns[column]
            if mark != "." or not "".join(cells).isascii():
                cells = [cell.replace(mark, ".").replace("\u2212", "-") for cell in cells]
            read: list[float] = []
            try:
                read.extend(map(float, cells))  # keeps those before a bad one, which tells its row
            except ValueError:
                raise self.cell_error(len(read), column, "is not a number") from None
            values[:, place] = read
        return values

    def numbers_or_nan(self, column: int, *, small: bool = False) -> NDArray[np.float64]:
        """A column that may have blanks."""
        cells = [cell if cell.lower() not in BLANKS else "nan" for cell in self.columns[column]]
        return self.with_column(column, cells).numbers([column], small=small)[:, 0]

    def with_column(self, column: int, cells: Sequence[str]) -> Self:
        return replace(self, columns=[*self.columns[:column], cells, *self.columns[column + 1 :]])

    def check(self, valid: NDArray[np.bool_], column: int, complaint: str) -> None:
        """Refuse the first row of a column that is not valid."""
        if not valid.all():
            raise self.cell_error(int(valid.argmin()), column, complaint)

    def order_by_user(self, column: int) -> NDArray[np.intp]:
        """The rows of users 0, 1, 2, ..., whose numbers stand in this column."""
        users = self.numbers([column])[:, 0]
        order = users.argsort(kind="stable")
        complaint = "breaks the numbering: list each of 0, 1, 2, ... once"
        self.check(users == order.argsort(), column, complaint)
        return order

    def error(self, cause: str) -> ScenarioError:
        return ScenarioError(f"{self.path}: {cause}" if self.path else cause)

    def cell_error(self, row: int, column: int, complaint: str) -> ScenarioError:
        cell = f"{self.headings[column]} {self.columns[column][row]!r}"
        return ScenarioError(f"{self.origin} {self.lines[row]}: {cell} {complaint}")

    def _decimal_mark(self, columns: Sequence[int], small: bool) -> str:
        """The table's one decimal mark. 1.234 alone does not tell it: that may be 1234."""
        mark = "." if self.delimiter == "," and not small else None
        if (mark or small) and not any("," in "".join(self.columns[each]) for each in columns):
            return "."
        marked = [
            (row, column, cell)
            for column in columns
            for row, cell in enumerate(self.columns[column])
            if "," in cell or (mark is None and "." in cell)
        ]
        telling = (cell for *_, cell in marked if small or not MAY_BE_THOUSANDS.fullmatch(cell))
        mark = mark or next(("," if "," in cell else "." for cell in telling), None)
        for row, column, cell in marked:
            if mark is None:
                complaint = "may hold thousands or decimals; use commas between cells, as in 1.5,2"
                raise self.cell_error(row, column, complaint)
            if ("." if mark == "," else ",") in cell:
                complaint = f"is not a plain number with {mark!r} as its decimal mark"
                raise self.cell_error(row, column, complaint)
        return mark or "."


def joined(chunks: Sequence[Table]) -> Table:
    """One table of the rows of several that have the same headings."""
    parts = zip(*(chunk.columns for chunk in chunks), strict=True)
    lines = [line for chunk in chunks for line in chunk.lines]
    return replace(chunks[0], columns=[list(chain(*part)) for part in parts], lines=lines)


def inline_table(rows: Any, known: Sequence[str], positional: Sequence[str]) -> Table:
    """A table from a list of rows, each a mapping or the `positional` columns in order."""
    if not isinstance(rows, list | tuple) or not rows:
        raise ScenarioError("give the path of a file, or a list of one or more rows")
    records = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, list | tuple) and len(row) == len(positional):
            row = dict(zip(positional, row, strict=True))
        if not isinstance(row, Mapping):
            raise ScenarioError(f"row {number} must be a table or [{', '.join(positional)}]")
        for key in row.keys() - set(known):
            raise ScenarioError(f"row {number}: unknown key {key!r}{suggestion(str(key), known)}")
        records.append(row)
    headings = [key for key in known if any(key in record for record in records)]
    columns: list[Sequence[str]] = [[str(row.get(key, "")) for row in records] for key in headings]
    return Table(headings, columns, range(1, len(records) + 1))
