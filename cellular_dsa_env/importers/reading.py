"""Finding the table in a file, and reading the rows of it that are asked for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers import sheets
from cellular_dsa_env.importers.sheets import RowError, Sheet
from cellular_dsa_env.importers.source import Source
from cellular_dsa_env.importers.tables import Table, joined, plain_heading
from cellular_dsa_env.importers.unpacking import check_size, plain_size, unpacked
from cellular_dsa_env.limits import MAX_CSV_BYTES

HEADER_SEARCH_LINES = 50
CHUNK_CELLS = 300_000
TOTALS = {"total", "totals", "grand_total", "sum"}
OPENCELLID_RADIOS = {"GSM", "UMTS", "LTE", "NR", "CDMA"}
OPENCELLID_HEADER = (
    "radio,mcc,net,area,cell,unit,lon,lat,range,samples,changeable,created,updated,averageSignal"
)


class Header(NamedTuple):
    """How to know a table's header. `fit` scores plain headings, with 0 for no header."""

    fit: Callable[[list[str]], int]
    wanted: str
    example: str = ""  # of `headings`, if the setting takes it


class Found(NamedTuple):
    """A row that may be the header, after `start` lines. An implied header is not in the file."""

    fit: int
    headings: list[str]
    sheet: Sheet
    start: int
    is_implied: bool

    @property
    def merit(self) -> tuple[int, bool, int]:
        return self.fit, not self.is_implied, sum(map(bool, self.headings))


def read_table(source: Source, header: Header, limit_bytes: int = MAX_CSV_BYTES) -> Table:
    """All the rows that `where` keeps."""
    table = joined(list(read_chunks(source, header, limit_bytes)))
    refuse_totals(table)
    return table


def refuse_totals(table: Table) -> None:
    if TOTALS.intersection(plain_heading(column[-1]) for column in table.columns):
        where = f"{table.origin} {table.lines[-1]}"
        raise ScenarioError(f"{where}: this looks like totals; delete the row")


def read_chunks(source: Source, header: Header, limit_bytes: int) -> Iterator[Table]:
    """The rows that `where` keeps, some thousands at a time, so that the rest take no memory."""
    with _blaming(source.file), unpacked(source.file, limit_bytes) as files:
        found = _find_header(source, header, files, limit_bytes)
        seen: dict[str, set[str]] = {heading: set() for heading in source.where}
        n_kept = 0
        for chunk in _chunks_under(found, source):
            for heading, wanted in source.where.items():
                cells = chunk.columns[chunk.headed(heading, "where")]
                seen[heading].update(islice(set(cells), 100 - min(len(seen[heading]), 100)))
                chunk = chunk.take(_matching(cells, wanted))
            if len(chunk):
                n_kept += len(chunk)
                yield chunk
    if not n_kept and any(seen.values()):
        values = "; ".join(f"{key} has {listing(sorted(seen[key]))}" for key in seen if seen[key])
        raise ScenarioError(f"{source.file}: `where` keeps no row: {values}")
    if not n_kept:
        raise ScenarioError(f"{source.file} has no rows under its header")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ScenarioError, MemoryError):
        raise
    except RowError as error:
        raise ScenarioError(f"{path}, line {error.args[0]}: {error.args[1]}") from None
    except UnicodeError as error:
        raise ScenarioError(f"cannot read {path}: {error}; give its `encoding`") from None
    except Exception as error:  # each format's library has errors of its own
        cause = getattr(error, "strerror", None) or error
        raise ScenarioError(f"cannot read {path}: {cause}") from None


def _find_header(source: Source, header: Header, files: list[Path], limit_bytes: int) -> Found:
    known = sheets.TEXTS + sheets.WORKBOOKS + sheets.MAPS
    files = [file for file in files if file.suffix.lower() in known] or files
    files = [file for file in files if file.name == source.sheet] or files
    candidates: list[Sheet] = []
    for file in files:
        limit = limit_bytes if sheets.is_text(file) else MAX_CSV_BYTES
        check_size(source.file, plain_size(file), limit)
        candidates += sheets.sheets_in(file, source.encoding)
    if source.sheet not in (None, *(file.name for file in files)):
        names = listing(dict.fromkeys(sheet.name for sheet in candidates))
        candidates = [sheet for sheet in candidates if sheet.name == source.sheet]
        if not candidates:
            raise ScenarioError(f"{source.file} has no sheet {source.sheet!r}, only {names}")
    rows = [found for sheet in candidates for found in _possible_headers(sheet, source, header)]
    best = max(rows, key=lambda found: found.merit, default=None)
    if best is None or not best.fit:
        raise ScenarioError(f"{source.file} {_no_header(source, header, best)}")
    rivals = dict.fromkeys(found.sheet.name for found in rows if found.fit == best.fit)
    if len(rivals) > 1:
        raise ScenarioError(
            f"{source.file} has the tables {listing(rivals)}; "
            f'choose one, as in {{ file = "...", sheet = "{best.sheet.name}" }}'
        )
    return best


def _possible_headers(sheet: Sheet, source: Source, header: Header) -> Iterator[Found]:
    named = {plain_heading(heading) for heading in source.headings.values()}
    rows = dict(_first_rows(sheet))
    is_opencellid = any(
        _is_like_opencellid(row) and row[0] in OPENCELLID_RADIOS for row in rows.values()
    )
    for start, row in rows.items():
        is_implied = is_opencellid and _is_like_opencellid(row)
        headings = OPENCELLID_HEADER.split(",") if is_implied else row
        plain = [plain_heading(heading) for heading in headings]
        fit = header.fit([*plain, *source.headings]) if named.issubset(plain) else 0
        yield Found(fit, headings, sheet, start, is_implied)


def _first_rows(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    for start in range(HEADER_SEARCH_LINES):
        with suppress(RowError):  # a title need not be valid CSV
            for _, cells in islice(sheet.rows(start), 1):
                yield start, _composed([cell.strip() for cell in cells])


def _is_like_opencellid(row: list[str]) -> bool:
    width = OPENCELLID_HEADER.count(",") + 1
    return len(row) >= width and not any(row[width:]) and row[1][:3].isdigit()


def _composed(texts: list[str]) -> list[str]:
    """A Mac may store an accent apart from its letter, so that equal names compare unequal."""
    return texts if "".join(texts).isascii() else [normalize("NFC", text) for text in texts]


def _no_header(source: Source, header: Header, likeliest: Found | None) -> str:
    if likeliest is None or not any(likeliest.headings):
        return f"has no header line with {header.wanted}"
    found = f"its headings are {listing(filter(None, likeliest.headings), 40)}"
    plain = set(map(plain_heading, likeliest.headings))
    for role, heading in source.headings.items():
        if plain_heading(heading) not in plain:
            return f"has no column {heading!r} for headings.{role}; {found}"
    mend = f'. Name the columns, as in {{ file = "...", headings = {header.example} }}'
    return f"has no header line with {header.wanted}; {found}{mend if header.example else ''}"


def _chunks_under(found: Found, source: Source) -> Iterator[Table]:
    sheet, headings, width = found.sheet, found.headings, len(found.headings)
    origin = f"{source.file}, {sheet.row_word}"
    empty = Table(headings, [], [], source.file, origin, sheet.delimiter, {}, sheet.notes)
    roles = {role: empty.headed(heading, "headings") for role, heading in source.headings.items()}
    rows = islice(sheet.rows(found.start), not found.is_implied, None)
    while True:
        body: list[str] = []  # flat, since a list for each row doubles the time and the memory
        numbers = []
        for number, cells in rows:
            row = list(map(str.strip, cells))
            if len(row) != width:
                if any(row[width:]):
                    raise RowError(number, f"{len(row)} cells under {width} headings")
                row = (row + [""] * width)[:width]
            if any(row) and row != headings:
                body += row
                numbers.append(number)
                if len(body) > CHUNK_CELLS:
                    break
        if not body:
            return
        columns: list[Sequence[str]] = [_composed(body[column::width]) for column in range(width)]
        yield replace(empty, columns=columns, lines=numbers, roles=roles)


def _matching(cells: Sequence[str], wanted: object) -> NDArray[np.bool_]:
    """Letter case makes no difference, and 2 matches '02' and '2.0'."""
    choices = wanted if isinstance(wanted, list | tuple) else [wanted]
    texts = {str(choice).casefold() for choice in choices}
    matches = set()
    for cell in set(cells):
        with suppress(ValueError):
            if cell.casefold() in texts or float(cell.replace(",", ".")) in choices:
                matches.add(cell)
    return np.fromiter(map(matches.__contains__, cells), bool, len(cells))
