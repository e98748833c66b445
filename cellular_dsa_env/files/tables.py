"""Named columns from a CSV file or from rows given in line, with errors that say where."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, suggestion
from cellular_dsa_env.limits import MAX_CSV_BYTES

DELIMITERS = "\t;|,"  # the comma last, since it is the likeliest to stand inside a heading
HEADER_SEARCH_LINES = 50
TOTALS = {"total", "totals", "grand_total", "sum"}
MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def plain_heading(text: str) -> str:
    """'Time (s)', 'time-s' and ' TIME_S ' are all 'time_s'."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    """Cells as text, column by column."""

    headings: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int]
    path: Path | None = None
    delimiter: str = ","

    @property
    def origin(self) -> str:
        """What stands before the number of a line in a message."""
        return f"{self.path}, line" if self.path else "row"

    def find(self, *names: str) -> int | None:
        """The column headed by the first of these names that the table has."""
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

    def numbers(self, columns: Sequence[int], *, small: bool = False) -> NDArray[np.float64]:
        """These columns as (rows, columns). `small` says that no value reaches a thousand."""
        mark = self._decimal_mark(columns, small)
        values = np.empty((len(self.lines), len(columns)))
        for place, column in enumerate(columns):
            read = []
            try:
                for cell in self.columns[column]:
                    read.append(float(cell.replace(mark, ".").replace("\u2212", "-")))
            except ValueError:
                raise self.cell_error(len(read), column, "is not a number") from None
            values[:, place] = read
        return values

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


def read_csv(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Table:
    """The table under the first line whose headings satisfy `is_header`."""
    try:
        if path.stat().st_size > MAX_CSV_BYTES:
            raise ScenarioError(f"{path} is over the limit of {MAX_CSV_BYTES // 10**6} MB")
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        for start, line in enumerate(islice(lines, HEADER_SEARCH_LINES)):
            if is_header({plain_heading(cell) for cell in re.split(f"[{DELIMITERS}]", line)}):
                return _read_rows(path, lines, start)
    except OSError as error:
        raise ScenarioError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ScenarioError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    raise ScenarioError(f"{path} has no header line with {wanted}")


def _read_rows(path: Path, lines: list[str], start: int) -> Table:
    body: list[str] = []  # flat, since a list for each row doubles the time and the memory
    numbers = []
    number = start + 1
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    try:
        delimiter = sniffer.sniff(lines[start].replace('"', ""), DELIMITERS).delimiter
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        headings = [cell.strip() for cell in next(reader)]
        width = len(headings)
        number += 1
        for cells in reader:
            number = start + reader.line_num
            row = list(map(str.strip, cells))
            if len(row) != width:
                if any(row[width:]):
                    raise csv.Error(f"{len(row)} cells under {width} headings")
                row = (row + [""] * width)[:width]
            if any(row) and row != headings:
                body += row
                numbers.append(number)
            number += 1
    except csv.Error as error:
        raise ScenarioError(f"{path}, line {number}: {error}") from None
    if not body:
        raise ScenarioError(f"{path} has no rows under its header")
    if TOTALS.intersection(map(plain_heading, body[-width:])):
        raise ScenarioError(f"{path}, line {numbers[-1]}: this looks like totals; delete the row")
    return Table(
        headings, [body[column::width] for column in range(width)], numbers, path, delimiter
    )


def inline_table(rows: Any, known: Sequence[str], positional: Sequence[str]) -> Table:
    """A table from a list of rows, each a mapping or the `positional` columns in order."""
    if not isinstance(rows, list | tuple) or not rows:
        raise ScenarioError("give the path of a CSV file, or a list of one or more rows")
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
