"""Lists of sites and of users, in metres or in latitude and longitude."""

from abc import abstractmethod
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.files.data import Data, digest_of
from cellular_dsa_env.files.tables import Table, inline_table, read_csv
from cellular_dsa_env.limits import MAX_COORDINATE_M

METRES = ("x_m", "easting", "easting_m"), ("y_m", "northing", "northing_m")
DEGREES = (
    ("longitude", "lon", "lng", "long", "longitude_deg", "lon_deg"),
    ("latitude", "lat", "latitude_deg", "lat_deg"),
)
NO_UNIT = ("x",), ("y",)
HEIGHTS = ("z", "z_m", "height", "height_m")
COORDINATE_HEADINGS = frozenset(chain(*METRES, *DEGREES, *NO_UNIT, HEIGHTS))
NAMES = ("name", "site_name", "station", "site", "site_id", "id", "cell")
WANTED = "x_m and y_m, or latitude and longitude"
MAX_REACH_M = 500_000  # the projection stretches distances by 0.1% this far from its centre
SMALLEST_SPREAD_M = 10
LOOKS_LIKE_DEGREES = (
    "the positions look like degrees: head them longitude and latitude, "
    "or give metres under x_m and y_m"
)


class Places(Data):
    """Points on a map. `coordinates` holds x and y, or longitude and latitude."""

    def __init__(self, source: Any) -> None:
        if isinstance(source, str):
            table = read_csv(Path(source), _is_header, WANTED)
        else:
            known = ("name", "x_m", "y_m", "latitude", "longitude")
            table = inline_table(source, known, ("x_m", "y_m"))
        self.coordinates, self.in_degrees = _read_coordinates(table)
        self.origin, self.lines = table.origin, np.array(table.lines)  # for messages
        self.names: tuple[str, ...] = ()
        self._tidy(table)
        self.coordinates.flags.writeable = False
        self.digest = digest_of(self.coordinates, repr((self.in_degrees, self.names)))

    @abstractmethod
    def _tidy(self, table: Table) -> None:
        """Put the rows in their final order, and name them."""

    def _refuse_degrees_as_metres(self, table: Table) -> None:
        is_tiny = 0 < np.ptp(self.coordinates, axis=0).max() < SMALLEST_SPREAD_M
        if not self.in_degrees and is_tiny and np.abs(self.coordinates).max() <= 180:
            raise table.error(LOOKS_LIKE_DEGREES)

    def __len__(self) -> int:
        return len(self.coordinates)

    def in_metres(self, coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
        """Positions on this list's map: for degrees, metres east and north of its centre."""
        if not self.in_degrees:
            return coordinates.copy()
        from pyproj import Proj

        longitudes, latitudes = self.coordinates.T
        # Measured from the first site, so that a network may straddle the 180th meridian.
        longitude = longitudes[0] + np.median((longitudes - longitudes[0] + 180) % 360 - 180)
        projection = Proj(proj="aeqd", lon_0=longitude, lat_0=np.median(latitudes), ellps="WGS84")
        return np.column_stack(projection(*coordinates.T))

    def as_setting(self) -> list[dict[str, Any]]:
        keys = ("longitude", "latitude") if self.in_degrees else ("x_m", "y_m")
        rows = [dict(zip(keys, point, strict=True)) for point in self.coordinates.tolist()]
        if not self.names:
            return rows
        return [{"name": name, **row} for name, row in zip(self.names, rows, strict=True)]


class Users(Places):
    """Users have no names, and may share a position."""

    def _tidy(self, table: Table) -> None:
        if table.path:  # rows in line may well be two users side by side
            self._refuse_degrees_as_metres(table)
        if (column := table.find("user")) is not None:  # as a loss matrix or a trace numbers them
            order = table.order_by_user(column)
            self.coordinates, self.lines = self.coordinates[order], self.lines[order]


class Sites(Places):
    """Masts. Rows at one position are one mast, as the sectors and carriers of a site are."""

    def _tidy(self, table: Table) -> None:
        self._refuse_degrees_as_metres(table)
        kept = np.sort(np.unique(self.coordinates, axis=0, return_index=True)[1])
        if len(kept) < len(self):
            self.notes += (
                f"The {len(self)} rows of the site list make {len(kept)} stations, "
                "because rows at one position are one mast.",
            )
        self.coordinates, self.lines = self.coordinates[kept], self.lines[kept]
        column = table.find(*NAMES)
        if column is not None:
            given = [table.columns[column][row] or f"bs_{i}" for i, row in enumerate(kept)]
            self.names = _numbered_apart(given)
            if list(self.names) != given:
                self.notes += ("Sites that share a name were numbered, as in 'Hill (2)'.",)
        self.xy_m = self.in_metres(self.coordinates)
        self.check_reach(self)

    def check_reach(self, places: Places, prefix: str = "") -> None:
        """Refuse degrees so far from these sites that one flat map cannot hold them."""
        if not places.in_degrees:
            return
        reach_m = np.hypot(*self.in_metres(places.coordinates).T)
        row = reach_m.argmax()
        if reach_m[row] > MAX_REACH_M:
            longitude, latitude = places.coordinates[row]
            raise ScenarioError(
                f"{prefix}{places.origin} {places.lines[row]}: latitude {latitude:g}, longitude "
                f"{longitude:g} is {reach_m[row] / 1000:.0f} km from the centre of the sites; "
                f"the limit is {MAX_REACH_M // 1000} km"
            )


def _is_header(headings: set[str]) -> bool:
    return any(headings & set(x) and headings & set(y) for x, y in (METRES, DEGREES, NO_UNIT))


def _read_coordinates(table: Table) -> tuple[NDArray[np.float64], bool]:
    for unit in (METRES, DEGREES, NO_UNIT):
        x, y = (table.find(*names) for names in unit)
        if x is not None and y is not None:
            break
    else:
        raise table.error(f"give {WANTED}")
    values = table.numbers([x, y], small=unit is DEGREES) + 0.0  # -0.0 becomes 0.0
    limits = (180, 90) if unit is DEGREES else (MAX_COORDINATE_M, MAX_COORDINATE_M)
    for column, limit, numbers in zip((x, y), limits, values.T, strict=True):
        table.check(np.abs(numbers) <= limit, column, f"is not between {-limit:g} and {limit:g}")
    if unit is NO_UNIT and np.abs(values).max() <= 180:
        raise table.error(LOOKS_LIKE_DEGREES)
    return values, unit is DEGREES


def _numbered_apart(names: list[str]) -> tuple[str, ...]:
    unique: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in unique:
            copies[name] += 1
            candidate = f"{name} ({copies[name] + 1})"
        unique[candidate] = None
    return tuple(unique)
