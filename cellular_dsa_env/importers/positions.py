"""Which columns of a table hold positions, and what they say."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers.notation import degrees, split_point
from cellular_dsa_env.importers.reading import Header
from cellular_dsa_env.importers.sheets import POINT_HEADINGS
from cellular_dsa_env.importers.tables import Table, has_word
from cellular_dsa_env.limits import MAX_COORDINATE_M

Points = NDArray[np.float64]
Unit = tuple[tuple[str, ...], tuple[str, ...]]

MAP_POINTS: Unit = (POINT_HEADINGS[0],), (POINT_HEADINGS[1],)
METRES: Unit = ("x_m", "easting", "easting_m"), ("y_m", "northing", "northing_m")
DEGREES: Unit = (
    ("longitude", "lon", "lng", "long", "longitude_deg", "lon_deg"),
    ("latitude", "lat", "latitude_deg", "lat_deg"),
)
NO_UNIT: Unit = ("x",), ("y",)
UNITS = MAP_POINTS, METRES, DEGREES, NO_UNIT
HEIGHTS = ("z", "z_m", "height", "height_m")
COORDINATE_HEADINGS = frozenset(chain(*METRES, *DEGREES, *NO_UNIT, HEIGHTS))
# Words that make a longer heading, such as 'LATITUDE DD', one of degrees.
DEGREE_WORDS = (
    ("longitude", "lon", "lng", "long", "longitud", "longitudine", "längengrad"),
    ("latitude", "lat", "latitud", "latitudine", "breitengrad"),
)
LATITUDE_FIRST = re.compile(r"lat(itude)?_?(lon|lng)\w*|geo_?point\w*|gps\w*")
LONGITUDE_FIRST = re.compile(r"(lon|lng)[a-z]*_?lat\w*")
ONE_COLUMN = re.compile(r"position|(geo_?)?location|coord\w*|(the_)?geom\w*|wkt\w*|point")
SEXAGESIMAL_PARTS = ("min", "minutes"), ("sec", "seconds"), ("dir", "direction", "hem", "ns", "ew")
PAIR_ROLES = ("position", "latitude_longitude", "longitude_latitude")
POSITION_ROLES = ("latitude", "longitude", "x_m", "y_m", "x", "y", *PAIR_ROLES)

WANTED = "x_m and y_m, or latitude and longitude"


class Positions(NamedTuple):
    """The rows that have a position, and for each x and y, or longitude and latitude."""

    table: Table
    values: Points
    in_degrees: bool
    has_unit: bool = True

    def take(self, kept: NDArray[np.bool_]) -> Positions:
        return self._replace(table=self.table.take(kept), values=self.values[kept])


def _header_fit(headings: list[str]) -> int:
    if any(set(headings) & set(x) and set(headings) & set(y) for x, y in UNITS):
        return 3
    if any(re.search(r"\d_\d+$", heading) for heading in headings):  # a row with decimal numbers
        return 0
    return 2 if all(_with_degree_words(headings)) else bool(_point_columns(headings))


HEADER = Header(
    _header_fit,
    WANTED,
    '{ latitude = "...", longitude = "..." } or, with crs = "EPSG:..." if they are in a '
    'national grid, { x_m = "...", y_m = "..." }',
)


def read_positions(table: Table, *, prefer_degrees: bool = False) -> Positions:
    """Return the rows' positions. A file's rows that have none are left out."""
    if not len(table):
        return Positions(table, np.empty((0, 2)), in_degrees=False)
    halved, x, y, unit = _position_columns(table, prefer_degrees)
    if table.path:
        is_placed = halved.filled(x) & halved.filled(y)
        table, halved = table.take(is_placed), halved.take(is_placed)
    in_degrees = unit in (DEGREES, MAP_POINTS)
    values = _read_degrees(halved, x, y) if in_degrees else halved.numbers([x, y])
    limits = (180, 90) if in_degrees else (MAX_COORDINATE_M, MAX_COORDINATE_M)
    for axis, (column, limit) in enumerate(zip((x, y), limits, strict=True)):
        complaint = f"is not between {-limit:g} and {limit:g}"
        largest = np.abs(values[:, axis]).max(initial=0)
        if in_degrees and 1000 < largest < np.inf:
            complaint += "; give a national grid's `crs`, and in a table name its x_m and y_m"
        elif in_degrees and largest <= 180:
            complaint += "; are latitude and longitude swapped?"
        halved.check(np.abs(values[:, axis]) <= limit, column, complaint)
        if column < len(table.headings):
            table.use(column, (DEGREES if in_degrees else METRES)[axis][0])
    return Positions(table, values + 0.0, in_degrees, unit is not NO_UNIT)  # -0.0 becomes 0.0


def _position_columns(table: Table, prefer_degrees: bool) -> tuple[Table, int, int, Unit]:
    named = table.roles.keys() & set(POSITION_ROLES)
    units = [MAP_POINTS, DEGREES, METRES, NO_UNIT] if prefer_degrees else UNITS
    for unit in [each for each in units if not named or named & {each[0][0], each[1][0]}]:
        x, y = (table.find(*names) for names in unit)
        if x is not None and y is not None:
            return table, x, y, unit
    headings = table.plain_headings
    east, north = (_without_minutes(headings, each) for each in _with_degree_words(headings))
    if not named & set(PAIR_ROLES) and len(east) == len(north) == 1:
        return table, east[0], north[0], DEGREES
    for column in _point_columns(headings):
        if headings[column] in named or (not named and _holds_points(table, column)):
            return _with_halves(table, table.use(column, "position"))
    if not table.path:
        raise table.error(f"give {WANTED}")
    mend = f"Name the columns of the positions, as in headings = {HEADER.example}"
    for column in _point_columns(headings):
        raise table.cell_error(0, column, f"is not a point. Export shapes as centroids. {mend}")
    raise table.error(f"which of {listing(table.headings, 40)} hold the positions? {mend}")


def _with_degree_words(headings: list[str]) -> list[list[int]]:
    east, north = (
        {column for column, heading in enumerate(headings) if has_word(heading, words)}
        for words in DEGREE_WORDS
    )
    return [sorted(east - north), sorted(north - east)]


def _without_minutes(headings: list[str], columns: list[int]) -> list[int]:
    parts = set(chain(*SEXAGESIMAL_PARTS))
    return [each for each in columns if headings[each].rpartition("_")[2] not in parts]


def _point_columns(headings: list[str]) -> list[int]:
    patterns = LATITUDE_FIRST, LONGITUDE_FIRST, ONE_COLUMN
    return [i for each in patterns for i, text in enumerate(headings) if each.fullmatch(text)]


def _holds_points(table: Table, column: int) -> bool:
    """Return whether it does: a column such as 'location' may as well hold addresses."""
    cells = table.columns[column, table.filled(column)]
    return any(map(split_point, cells[:100]))


def _with_halves(table: Table, column: int) -> tuple[Table, int, int, Unit]:
    """Return the table with two more columns, for the east and north of the points in this one."""
    filled = table.filled(column)
    points = [
        split_point(cell) if is_filled else ("", "", True)
        for cell, is_filled in zip(table.columns[column], filled, strict=True)
    ]
    table.check(np.array([point is not None for point in points]), column, "is not a position")
    halves = [point for point in points if point]
    if not all(is_told for *_, is_told in halves) and _is_latitude_first(table, column, halves):
        halves = [(a, b, True) if is_told else (b, a, True) for a, b, is_told in halves]
    east, north, _ = zip(*halves, strict=True)
    headings = [*table.headings, *(f"{table.headings[column]}'s {axis}" for axis in "xy")]
    table = replace(table, headings=headings, columns=np.vstack([table.columns, [east, north]]))
    is_grid = any(re.match(r"-?\d{4,}([.,]\d*)?$", cell) for cell in east)
    return table, len(headings) - 2, len(headings) - 1, METRES if is_grid else DEGREES


def _is_latitude_first(table: Table, column: int, halves: list[tuple[str, str, bool]]) -> bool:
    heading = table.plain_headings[column]
    if LATITUDE_FIRST.fullmatch(heading) or LONGITUDE_FIRST.fullmatch(heading):
        return bool(LATITUDE_FIRST.fullmatch(heading))
    first, second = np.abs([[degrees(t, "EW") or 0 for t in pair[:2]] for pair in halves]).max(0)
    if max(first, second) > 90:
        return bool(first <= 90)
    raise table.error(
        f"which number in {table.headings[column]!r} is the latitude? Give headings = "
        f'{{ latitude_longitude = "{table.headings[column]}" }}, or longitude_latitude'
    )


def _read_degrees(table: Table, x: int, y: int) -> Points:
    for column in (x, y):
        table = _with_minutes_joined(table, column)
    with suppress(ScenarioError):  # plain decimals are much the commonest, and quick to read
        return table.numbers([x, y], small=True)
    values = np.empty((len(table), 2))
    for axis, (column, hemispheres) in enumerate(((x, "EW"), (y, "NS"))):
        values[:, axis] = np.array([degrees(c, hemispheres) for c in table.columns[column]], float)
        complaint = f"is not in degrees, as in 8.215 or 8°12'54\"{hemispheres[0]}"
        table.check(~np.isnan(values[:, axis]), column, complaint)
    return values


def _with_minutes_joined(table: Table, column: int) -> Table:
    """Join an angle that is spread over columns such as lat_deg, lat_min, lat_sec and lat_dir."""
    stem = re.sub("_deg(rees)?$", "", table.plain_headings[column])
    found = [table.find(*(f"{stem}_{end}" for end in ends)) for ends in SEXAGESIMAL_PARTS]
    if found[0] is None or not all(cell.lstrip("+-").isdigit() for cell in table.columns[column]):
        found[:2] = None, None  # beside decimal degrees, lat_min is a minimum
    parts = [table.use(each, f"part of {stem}") for each in found if each is not None]
    if not parts:
        return table
    return table.with_column(column, [" ".join(row) for row in table.columns[[column, *parts]].T])
