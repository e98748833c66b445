"""Named columns of text, with errors that say where, and a report of what was read."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing, suggestion
from cellular_dsa_env.importers.sheets import Sheet

Texts = NDArray[np.object_]
Values = NDArray[np.float64]

MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|inf(inity)?", re.IGNORECASE)
BLANKS = {"", "-", "\u2013", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "\\n"}
MOST_KINDS = 8  # a column with so few values may tell operators or radios apart
MOST_REPORTED = 30


def plain_heading(text: str) -> str:
    """Return a heading without case or punctuation: 'Time (s)' and 'TIME-S' are 'time_s'."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def has_word(heading: str, words: Collection[str]) -> bool:
    """Return whether a plain heading holds one of these words."""
    return any(word in words for word in heading.split("_"))


@dataclass(frozen=True)
class Table:
    """Cells as text, by column and row. Rows given in line have no path and no sheet."""

    headings: list[str]
    columns: Texts
    lines: NDArray[np.int_]
    path: Path | None = None
    sheet: Sheet | None = None
    roles: Mapping[str, int] = field(default_factory=dict)  # the columns that the user has named
    filters: Collection[int] = ()  # those in `where`
    uses: dict[int, str] = field(default_factory=dict)  # shared by the chunks of one file
    n_read: int = 0  # the rows before any were left out

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def origin(self) -> str:
        """What stands before the number of a line in a message."""
        return f"{self.path}, {self.sheet.row_word}" if self.sheet else "row"

    @property
    def plain_headings(self) -> list[str]:
        """The plain headings, with the role that the user has given a column in place of its."""
        given = {column: role for role, column in self.roles.items()}
        return [given.get(i, plain_heading(text)) for i, text in enumerate(self.headings)]

    def take(self, kept: NDArray[np.bool_]) -> Self:
        """Return the table with only some of its rows."""
        return replace(self, columns=self.columns[:, kept], lines=self.lines[kept])

    def with_column(self, column: int, cells: Sequence[str]) -> Self:
        columns = self.columns.copy()
        columns[column] = cells
        return replace(self, columns=columns)

    def headed(self, heading: int | str, setting: str) -> int:
        """Return the column that a setting names, by its heading or its number from 1."""
        if isinstance(heading, int):
            return heading - 1
        plain = [plain_heading(text) for text in self.headings]
        for headings, text in ((self.headings, heading), (plain, plain_heading(heading))):
            if headings.count(text) == 1:
                return headings.index(text)
        found = listing(self.headings, 40)
        raise self.error(f"`{setting}` needs one column {heading!r}, but the headings are {found}")

    def find(self, *names: str) -> int | None:
        """Return the column that the user has given one of these roles, or the first so headed."""
        headings = self.plain_headings
        for name in sorted(names, key=lambda name: name not in self.roles):
            if headings.count(name) > 1 and name not in self.roles:
                raise self.error(f"two columns are headed {name!r}")
            if name in self.roles or name in headings:
                return self.roles[name] if name in self.roles else headings.index(name)
        return None

    def use(self, column: int, meaning: str) -> int:
        """Record for the report what a column is taken for, and return it."""
        self.uses[column] = meaning
        return column

    def filled(self, column: int) -> NDArray[np.bool_]:
        """Return for each row whether its cell is neither empty nor a word for 'no value'."""
        cells = self.columns[column]
        return ~np.fromiter(map(BLANKS.__contains__, map(str.lower, cells)), bool, len(cells))

    def has_numbers(self, column: int) -> bool:
        return any(map(NUMBER.fullmatch, self.columns[column]))

    def numbers(self, columns: Sequence[int], *, small: bool = False) -> Values:
        """Return these columns as (rows, columns). `small` says that no value reaches 1000."""
        mark = self._decimal_mark(columns, small)
        values = np.empty((len(self), len(columns)))
        for place, column in enumerate(columns):
            cells = self.columns[column].tolist()
            if mark != "." or not "".join(cells).isascii():
                cells = [cell.replace(mark, ".").replace("\u2212", "-") for cell in cells]
            read: list[float] = []
            try:
                read.extend(map(float, cells))  # keeps those before a bad one, which tells its row
            except ValueError:
                raise self.cell_error(len(read), column, "is not a number") from None
            values[:, place] = read
        return values

    def numbers_or_nan(self, column: int, *, small: bool = False) -> Values:
        """Return a column that may have blanks."""
        values, filled = np.full(len(self), np.nan), self.filled(column)
        alone = replace(self, headings=[self.headings[column]], columns=self.columns[[column]])
        values[filled] = alone.take(filled).numbers([0], small=small)[:, 0]
        return values

    def order_by_user(self, column: int) -> NDArray[np.intp]:
        """Return the rows of users 0, 1, 2, ..., whose numbers stand in this column."""
        users = self.numbers([self.use(column, "the user's number")])[:, 0]
        order = users.argsort(kind="stable")
        complaint = "breaks the numbering: list each of 0, 1, 2, ... once"
        self.check(users == order.argsort(), column, complaint)
        return order

    def check(self, valid: NDArray[np.bool_], column: int, complaint: str) -> None:
        """Refuse the first row of a column that is not valid."""
        if not valid.all():
            raise self.cell_error(int(valid.argmin()), column, complaint)

    def refuse_totals(self, values: Values) -> None:
        """Refuse a last row whose values are each the sum of three or more above."""
        above = values[:-1]
        is_sum = np.isclose(above.sum(axis=0), values[-1], rtol=1e-6) & np.isfinite(values[-1])
        is_sum &= values[-1].any()  # a layout around its origin adds up to that
        if self.path and is_sum.all() and np.count_nonzero(above, axis=0).min() >= 3:
            where = f"{self.origin} {self.lines[-1]}"
            raise ScenarioError(f"{where} holds the totals of the rows above; delete it")

    def error(self, cause: str) -> ScenarioError:
        return ScenarioError(f"{self.path}: {cause}" if self.path else cause)

    def cell_error(self, row: int, column: int, complaint: str) -> ScenarioError:
        cell = f"{self.headings[column]} {self.columns[column, row][:60]!r}"
        return ScenarioError(f"{self.origin} {self.lines[row]}: {cell} {complaint}")

    def report(self, outcome: str) -> Iterator[str]:
        """Yield lines that say how many rows of a file were kept, and what each column became."""
        if self.path is None or self.sheet is None:
            return
        yield f"{self.path.name}: kept {len(self):,} of {self.n_read:,} rows, as {outcome}."
        labels = [text or f"column {n}" for n, text in enumerate(self.headings, 1)]
        by_use: dict[str, list[str]] = {}
        uses = dict.fromkeys(self.filters, "a filter") | self.uses
        for column, use in sorted(uses.items()):
            by_use.setdefault(use, []).append(labels[column])
        yield f"Read {', '.join(f'{listing(by_use[use], 4)} as {use}' for use in by_use)}."
        unread = [n for n in range(len(labels)) if n not in uses]
        ignored = [n for n in unread if self.headings[n] or self.filled(n).any()]
        if ignored:
            yield f"Ignored {listing((labels[n] for n in ignored), MOST_REPORTED)}."
        yield from self._on_kinds_of_rows(ignored)
        if self.sheet.remark:
            yield self.sheet.remark

    def _on_kinds_of_rows(self, ignored: list[int]) -> Iterator[str]:
        """Yield the values of ignored columns that sort the rows into a few kinds."""
        kinds = {self.headings[n]: sorted({*self.columns[n]} - {""}) for n in ignored}
        few = min(MOST_KINDS, len(self) - 1)
        if mixed := [name for name in kinds if name and 1 < len(kinds[name]) <= few]:
            shown = "; ".join(f"{name!r} has {listing(kinds[name], 3)}" for name in mixed[:4])
            key, value = (json.dumps(t, ensure_ascii=False) for t in (mixed[0], kinds[mixed[0]][0]))
            yield f"Rows differ: {shown}. Choose among them as in where = {{ {key} = {value} }}."

    def _decimal_mark(self, columns: Sequence[int], small: bool) -> str:
        """Return the table's one decimal mark. 1.234 alone does not tell it: that may be 1234."""
        has_commas_between = self.sheet is None or self.sheet.delimiter == ","
        mark = "." if has_commas_between and not small else None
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
    """Return one table of the rows of several that have the same headings."""
    return replace(
        chunks[0],
        columns=np.hstack([chunk.columns for chunk in chunks]),
        lines=np.hstack([chunk.lines for chunk in chunks]),
        n_read=sum(chunk.n_read for chunk in chunks),
    )


def inline_table(rows: Any, known: Sequence[str], positional: Sequence[str]) -> Table:
    """Return a table of a list of rows, each a mapping or the `positional` columns in order."""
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
    columns = [[str(record.get(key, "")) for record in records] for key in headings]
    return Table(headings, np.array(columns, object), np.arange(1, len(records) + 1))
