"""Lists of sites and of users, in metres or in latitude and longitude."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import limits
from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers import antennas, remarks
from cellular_dsa_env.importers.antennas import Cells
from cellular_dsa_env.importers.cropping import Cropped, near_setting, read_places
from cellular_dsa_env.importers.data import Data, digest_of
from cellular_dsa_env.importers.geography import projection_around
from cellular_dsa_env.importers.positions import (
    DEGREES,
    LOOKS_LIKE_DEGREES,
    POSITION_ROLES,
    Points,
    read_positions,
)
from cellular_dsa_env.importers.source import PlaceSource, SiteSource, names_a_file
from cellular_dsa_env.importers.tables import Table, inline_table

NAMES = ("name", "site_name", "station", "site", "site_id", "id", "cell")
INLINE_KEYS = ("name", "x_m", "y_m", "latitude", "longitude")
MAX_REACH_M = 500_000  # the projection stretches distances by 0.1% this far from its centre
SMALLEST_SPREAD_M = 10


class Places(Data):
    """Points on a map. `coordinates` holds x and y, or longitude and latitude."""

    def __init__(self, rows: Cropped) -> None:
        table, self.coordinates, self.in_degrees, self.notes = rows
        self.origin, self.lines = table.origin, np.array(table.lines)  # for messages
        self.names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.coordinates)

    def in_metres(self, coordinates: Points) -> Points:
        """Positions on this list's map: for degrees, metres east and north of its centre."""
        if not self.in_degrees:
            return coordinates.copy()
        return np.column_stack(projection_around(self.coordinates)(*coordinates.T))

    def as_setting(self) -> list[dict[str, Any]]:
        keys = ("longitude", "latitude") if self.in_degrees else ("x_m", "y_m")
        rows = [dict(zip(keys, point, strict=True)) for point in self.coordinates.tolist()]
        if not self.names:
            return rows
        return [{"name": name, **row} for name, row in zip(self.names, rows, strict=True)]

    def _keep(self, rows: NDArray[np.intp]) -> None:
        self.coordinates, self.lines = self.coordinates[rows], self.lines[rows]

    def _seal(self) -> None:
        self.coordinates.flags.writeable = False
        self.digest = digest_of(self.coordinates, repr((self.in_degrees, self.names)))

    def _refuse_degrees_as_metres(self, table: Table) -> None:
        is_tiny = 0 < np.ptp(self.coordinates, axis=0).max() < SMALLEST_SPREAD_M
        if not self.in_degrees and is_tiny and np.abs(self.coordinates).max() <= 180:
            raise table.error(LOOKS_LIKE_DEGREES)


class Users(Places):
    """Users have no names, and may share a position."""

    def __init__(self, source: Any) -> None:
        if names_a_file(source):
            options = PlaceSource.parse(source, (*POSITION_ROLES, "user"))
            rows = read_places(options, limits.MAX_USERS)
        else:
            rows = _inline_places(source, INLINE_KEYS)
        super().__init__(rows)
        if rows.table.path:  # rows in line may well be two users side by side
            self._refuse_degrees_as_metres(rows.table)
        if (column := rows.table.find("user")) is not None:  # as a matrix or a trace numbers them
            self._keep(rows.table.order_by_user(column))
        self._seal()


class Sites(Places):
    """Masts. Rows at one position are one mast, as the sectors and carriers of a site are.

    `digest` covers the masts alone, and `cells_digest` their antennas. `labels` are the
    `names`, or else `bs_0`, `bs_1`, ...
    """

    def __init__(self, source: Any) -> None:
        options = None
        if names_a_file(source):
            options = SiteSource.parse(source, (*POSITION_ROLES, "name", *antennas.CELL_ROLES))
            rows = read_places(options, limits.MAX_SITE_ROWS)
        else:
            rows = _inline_places(source, (*INLINE_KEYS, *antennas.CELL_KEYS))
        super().__init__(rows)
        self._refuse_degrees_as_metres(rows.table)
        first_rows, site_of_row = self._merge_rows(options.merge_m if options else 0)
        self._name(rows.table, first_rows)
        self.xy_m = self.in_metres(self.coordinates)
        self.check_reach(self)
        if len(self) > limits.MAX_STATIONS:
            raise rows.table.error(
                f"{len(self):,} stations are over the limit of {limits.MAX_STATIONS:,}; keep "
                f"fewer by `where` or {near_setting(self.coordinates, self.in_degrees)}"
            )
        self.antennas = antennas.read_antennas(rows.table, site_of_row, self.labels)
        if options:
            self._remark(rows.table, options)
        self._seal()

    @property
    def cells(self) -> Cells | None:
        """The cells, if the list describes antennas."""
        return self.antennas.cells

    @property
    def cells_digest(self) -> str:
        return (
            digest_of(repr(antennas.cell_rows(self.cells)), self.cells.site) if self.cells else ""
        )

    def as_setting(self) -> list[dict[str, Any]]:
        masts = super().as_setting()
        if self.cells is None:
            return masts
        cells = zip(self.cells.site, antennas.cell_rows(self.cells), strict=True)
        return [masts[site] | cell for site, cell in cells]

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
                f"the limit is {MAX_REACH_M // 1000} km. Keep one region, as in "
                f'{{ file = "...", {near_setting(self.coordinates, True)} }}'
            )

    def _merge_rows(self, merge_m: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Keep each mast's first row. Returns those rows, and every row's mast."""
        _, first, same = np.unique(self.coordinates, axis=0, return_index=True, return_inverse=True)
        leader = first[same.ravel()]
        if merge_m:
            leader = _first_within(self.in_metres(self.coordinates), merge_m)
        first_rows, site_of_row = np.unique(leader, return_inverse=True)
        if len(first_rows) < len(self):
            where = f"within {merge_m:g} m" if merge_m else "at one position"
            self.notes += (
                f"The {len(self)} rows of the site list make {len(first_rows)} masts, "
                f"because rows {where} are one mast.",
            )
        self._keep(first_rows)
        return first_rows, site_of_row

    def _name(self, table: Table, first_rows: NDArray[np.intp]) -> None:
        self.labels = tuple(f"bs_{site}" for site in range(len(self)))
        if (column := table.find(*NAMES)) is not None:
            names = table.columns[column]
            given = [names[row] or self.labels[site] for site, row in enumerate(first_rows)]
            self.names = self.labels = _numbered_apart(given)
            if list(self.names) != given:
                self.notes += ("Sites that share a name were numbered, as in 'Hill (2)'.",)

    def _remark(self, table: Table, options: SiteSource) -> None:
        filtered = {table.headed(heading, "where") for heading in options.where}
        self.notes += (
            *remarks.on_mixed_rows(table, filtered),
            *(() if options.merge_m else remarks.on_twins(self.xy_m, self.labels)),
            *remarks.on_strays(self.xy_m, self.labels, self.coordinates, self.in_degrees),
            *(() if self.names else remarks.on_missing_names(table)),
        )


def _inline_places(rows: Any, keys: tuple[str, ...]) -> Cropped:
    table, coordinates, unit = read_positions(inline_table(rows, keys, ("x_m", "y_m")))
    return Cropped(table, coordinates, unit is DEGREES)


def _first_within(xy_m: Points, distance_m: float) -> NDArray[np.intp]:
    """For each point, the first that stands for it. A street of close sites does not chain up."""
    from scipy.spatial import KDTree

    tree, leader = KDTree(xy_m), np.full(len(xy_m), -1)
    for row, point in enumerate(xy_m):
        if leader[row] < 0:
            near = np.array(tree.query_ball_point(point, distance_m))
            leader[near[leader[near] < 0]] = row
    return leader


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
