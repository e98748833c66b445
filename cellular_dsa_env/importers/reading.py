"""Finding the table in a file, and reading the rows of it that are asked for."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers.inputs import record_input
from cellular_dsa_env.importers.sheets import MAPS, TEXTS, WORKBOOKS, Sheet, sheets_in
from cellular_dsa_env.importers.source import Source
from cellular_dsa_env.importers.tables import Table, Texts, joined, plain_heading
from cellular_dsa_env.importers.unpacking import check_size, unpack
from cellular_dsa_env.limits import MAX_CSV_BYTES

HEADER_SEARCH_LINES = 50
CHUNK_CELLS = 300_000
VALUE = re.compile(r"^\W*[NSEW]?\W*\d[^a-zA-Z]*[NSEW]?$|\d[.,:]\d")  # a number, an angle or a time
OPENCELLID_RADIOS = {"GSM", "UMTS", "LTE", "NR", "CDMA"}
OPENCELLID_HEADER = (
    "radio,mcc,net,area,cell,unit,lon,lat,range,samples,changeable,created,updated,averageSignal"
)


class Header(NamedTuple):
    """How to know a table's header. `fit` scores plain headings, with 0 for no header."""

    fit: Callable[[list[str]], int]
    wanted: str
    example: str  # of `headings`


class Found(NamedTuple):
    """A row that may be the header, after `start` lines. An implied header is not in the file."""

    fit: int
    headings: list[str]
    sheet: Sheet
    start: int
    is_implied: bool = False


def read_table(path: Path, source: Source, header: Header) -> Table:
    """Return all the rows that `where` keeps."""
    return joined(list(read_chunks(path, source, header, MAX_CSV_BYTES)))


def read_chunks(path: Path, source: Source, header: Header, limit_bytes: int) -> Iterator[Table]:
    """Yield the rows that `where` keeps, some thousands at a time, so the rest take no memory."""
    record_input(path)
    complaint, n_kept = f"{path} has no rows under its header", 0
    with _blaming(path), TemporaryDirectory() as folder:
        sheets = _sheets_of(unpack(path, Path(folder), limit_bytes), source)
        for chunk in _chunks_under(_find_header(path, sheets, source, header), path, source):
            for heading, wanted in source.where.items():
                cells = chunk.columns[chunk.headed(heading, "where")]
                if len(cells) and not n_kept:
                    values = listing(sorted(set(cells)))
                    complaint = f"{path}: `where` keeps no row: {heading} has {values}"
                chunk = chunk.take(_matching(cells, wanted))
            n_kept += len(chunk)
            yield chunk
    if not n_kept:
        raise ScenarioError(complaint)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ScenarioError, MemoryError:
        raise
    except Exception as error:  # each format's library has errors of its own
        cause = getattr(error, "strerror", None) or error
        mend = "; give its `encoding`" if isinstance(error, UnicodeError) else ""
        raise ScenarioError(f"cannot read {path}: {cause}{mend}") from None


def _sheets_of(files: list[Path], source: Source) -> list[Sheet]:
    files = [file for file in files if file.suffix.lower() in TEXTS + WORKBOOKS + MAPS] or files
    named = [file for file in files if file.name == source.sheet]
    sheets = []
    for file in named or files:
        if file.suffix.lower() in WORKBOOKS + MAPS:  # which are held whole
            check_size(file, MAX_CSV_BYTES)
        sheets += sheets_in(file, source)
    if source.sheet is None or named:
        return sheets
    if source.sheet not in (names := dict.fromkeys(sheet.name for sheet in sheets)):
        raise ValueError(f"it has no sheet {source.sheet!r}, only {listing(names)}")
    return [sheet for sheet in sheets if sheet.name == source.sheet]


def _find_header(path: Path, sheets: list[Sheet], source: Source, header: Header) -> Found:
    rows = [found for sheet in sheets for found in _possible_headers(sheet, source, header)]
    best = max(rows, key=lambda row: (row.fit, sum(map(bool, row.headings))), default=None)
    if best is None or not best.fit:
        raise ScenarioError(f"{path} {_no_header(source, header, best)}")
    if len(rivals := dict.fromkeys(row.sheet.name for row in rows if row.fit == best.fit)) > 1:
        raise ScenarioError(
            f"{path} has the tables {listing(rivals)}; "
            f'choose one, as in {{ file = "...", sheet = "{best.sheet.name}" }}'
        )
    return best


def _possible_headers(sheet: Sheet, source: Source, header: Header) -> Iterator[Found]:
    """Yield each of the first rows with its fit, or an implied header where the data begin."""
    named = {role: column for role, column in source.headings.items() if column != ""}
    are_numbered = all(isinstance(column, int) for column in named.values())
    rows, has_header = dict(_first_rows(sheet)), False
    is_opencellid = any(_is_like_opencellid(r) and r[0] in OPENCELLID_RADIOS for r in rows.values())
    for start, row in rows.items():
        is_implied = is_opencellid and not has_header and _is_like_opencellid(row)
        headings = OPENCELLID_HEADER.split(",") if is_implied else row
        plain = [plain_heading(heading) for heading in headings]
        cells = [_named_cell(headings, column) for column in named.values()]
        fit = 0 if None in cells else header.fit([*plain, *named])
        if fit and not header.fit(plain) and any(VALUE.search(cell or "") for cell in cells):
            if has_header or not are_numbered:
                fit = 0
            else:
                headings, is_implied = [f"column {n + 1}" for n in range(len(row))], True
        has_header |= bool(fit) and all(cells)
        yield Found(fit, headings, sheet, start, is_implied)
        if is_implied:
            return


def _first_rows(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    for start in range(HEADER_SEARCH_LINES):
        with suppress(csv.Error):  # a title need not be valid CSV
            yield from ((start, row) for _, row in islice(sheet.rows(start), 1))


def _is_like_opencellid(row: list[str]) -> bool:
    width = OPENCELLID_HEADER.count(",") + 1
    return len(row) >= width and not any(row[width:]) and row[1][:3].isdigit()


def _named_cell(row: list[str], column: int | str) -> str | None:
    if isinstance(column, int):
        return row[column - 1] if 1 <= column <= len(row) else None
    return next((cell for cell in row if plain_heading(cell) == plain_heading(column)), None)


def _no_header(source: Source, header: Header, likeliest: Found | None) -> str:
    if likeliest is None or not any(likeliest.headings):
        return f"has no header line with {header.wanted}"
    cells = listing(filter(None, likeliest.headings), 40)
    for role, column in source.headings.items():
        if column != "" and _named_cell(likeliest.headings, column) is None:
            return f"has no column {column!r} for headings.{role}; its headings are {cells}"
    mend = f"its headings are {cells}. Name the columns"
    if sum(bool(VALUE.search(cell)) for cell in likeliest.headings) > 1:
        mend = f'a row is {cells}. Give the columns\' numbers, from 1, in place of each "..."'
    return (
        f"has no header line with {header.wanted}; {mend}, as in "
        f"headings = {header.example}. {likeliest.sheet.hint}"
    ).strip()


def _chunks_under(found: Found, path: Path, source: Source) -> Iterator[Table]:
    sheet, headings, width = found.sheet, found.headings, len(found.headings)
    if found.start:
        above = f"The table starts at {sheet.row_word} {found.start + 1}."
        sheet = sheet._replace(remark=f"{above} {sheet.remark}".strip())
    table = Table(headings, np.empty((width, 0), object), np.empty(0, int), path, sheet)
    table = replace(table, filters={table.headed(name, "where") for name in source.where})
    roles = {role: table.headed(name, "headings") for role, name in source.headings.items() if name}
    rows = islice(sheet.rows(found.start), not found.is_implied, None)
    while True:
        cells: list[str] = []  # flat, since a list for each row doubles the time and the memory
        lines = []
        for line, row in rows:
            if len(row) != width:
                if any(row[width:]):
                    raise ValueError(f"line {line}: {len(row)} cells under {width} headings")
                row = (row + [""] * width)[:width]
            if any(row) and row != headings:
                cells += row
                lines.append(line)
                if len(cells) > CHUNK_CELLS:
                    break
        if not lines:
            return
        columns = np.array(cells, object).reshape(-1, width).T
        yield replace(table, columns=columns, lines=np.array(lines), roles=roles, n_read=len(lines))


def _matching(cells: Texts, wanted: object) -> NDArray[np.bool_]:
    """Return which cells are wanted. Letter case makes no difference, and 2 matches '02'."""
    choices = wanted if isinstance(wanted, list | tuple) else [wanted]
    texts = {str(choice).casefold() for choice in choices}
    matches = set()
    for cell in set(cells):
        with suppress(ValueError):
            if cell.casefold() in texts or float(cell.replace(",", ".")) in choices:
                matches.add(cell)
    return np.fromiter(map(matches.__contains__, cells), bool, len(cells))
