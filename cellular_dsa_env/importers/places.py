"""Lists of sites and of users, in metres or in latitude and longitude."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import limits
from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers import antennas
from cellular_dsa_env.importers.cropping import near_setting, read_places
from cellular_dsa_env.importers.data import Data, digest_of
from cellular_dsa_env.importers.geography import projection_around
from cellular_dsa_env.importers.positions import POSITION_ROLES, Points, read_positions
from cellular_dsa_env.importers.source import PlaceSource, SiteSource
from cellular_dsa_env.importers.tables import Table, counted, inline_table

NAMES = ("name", "site_name", "station", "site", "site_id", "id", "cell")
INLINE_KEYS = ("name", "x_m", "y_m", "latitude", "longitude")
MAX_REACH_M = 500_000  # the projection stretches distances by 0.1% this far from its centre
SMALLEST_SPREAD_M = 10
TWIN_DISTANCE_M = 10
STRAY_FACTOR = 4  # a stray is this many times as far from the centre as four in five of the sites
LEAST_STRAY_DISTANCE_M = 5000
LOOKS_LIKE_DEGREES = (
    "the positions look like degrees: head them longitude and latitude, or give "
    'headings = { longitude = "...", latitude = "..." }, or metres under x_m and y_m'
)


class Places(Data):
    """Points on a map. `coordinates` holds x and y, or longitude and latitude."""

    names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.coordinates)

    def in_metres(self, coordinates: Points) -> Points:
        """Return positions on this list's map: for degrees, metres east and north of its centre."""
        if not self.in_degrees:
            return coordinates.copy()
        return np.column_stack(projection_around(self.coordinates)(*coordinates.T))

    def as_setting(self) -> Any:
        keys = ("longitude", "latitude") if self.in_degrees else ("x_m", "y_m")
        rows = [dict(zip(keys, point, strict=True)) for point in self.coordinates.tolist()]
        if not self.names:
            return rows
        return [{"name": name, **row} for name, row in zip(self.names, rows, strict=True)]

    def _read(self, source: PlaceSource, inline_keys: Sequence[str], max_rows: int) -> Table:
        if source.file is None:
            placed = read_positions(inline_table(source.data, inline_keys, ("x_m", "y_m")))
        else:
            placed, remarks = read_places(source.file, source, max_rows)
            self.notes = tuple(remarks)
        table, self.coordinates, self.in_degrees, has_unit = placed
        self.origin, self.lines = table.origin, table.lines  # for messages
        is_tiny = 0 < np.ptp(self.coordinates, axis=0).max() < SMALLEST_SPREAD_M
        is_tiny &= bool(source.file or isinstance(source, SiteSource))  # users may be side by side
        may_be_degrees = not self.in_degrees and np.abs(self.coordinates).max() <= 180
        if may_be_degrees and (is_tiny or not has_unit):
            raise table.error(LOOKS_LIKE_DEGREES)
        return table

    def _keep(self, rows: NDArray[np.intp]) -> None:
        self.coordinates, self.lines = self.coordinates[rows], self.lines[rows]

    def _seal(self, report: Iterator[str]) -> None:
        self.notes = (*report, *self.notes)
        self.coordinates.flags.writeable = False
        self.digest = digest_of(self.coordinates, repr((self.in_degrees, self.names)))


class Users(Places):
    """Users have no names, and may share a position."""

    def __init__(self, given: Any) -> None:
        source = PlaceSource.parse(given, (*POSITION_ROLES, "user"))
        table = self._read(source, INLINE_KEYS, limits.MAX_USERS)
        if (column := table.find("user")) is not None:  # as a matrix or a trace numbers them
            self._keep(table.order_by_user(column))
        self._seal(table.report("users"))


class Sites(Places):
    """Masts. Rows at one position are one mast, as the sectors and carriers of a site are.

    `digest` covers the masts alone, and `cells_digest` their antennas. `labels` are the
    `names`, or else `bs_0`, `bs_1`, ...
    """

    def __init__(self, given: Any) -> None:
        source = SiteSource.parse(given, (*POSITION_ROLES, "name", *antennas.CELL_ROLES))
        table = self._read(source, (*INLINE_KEYS, *antennas.CELL_KEYS), limits.MAX_SITE_ROWS)
        first_rows, site_of_row = np.unique(self._leading_rows(source.merge_m), return_inverse=True)
        self._keep(first_rows)
        self.xy_m = self.in_metres(self.coordinates)
        self.check_reach(self)
        if len(self) > limits.MAX_STATIONS:
            raise table.error(
                f"{len(self):,} stations are over the limit of {limits.MAX_STATIONS:,}; keep "
                f"fewer by `where` or {near_setting(self.coordinates, self.in_degrees)}"
            )
        self._name(table, first_rows)
        self.antennas = antennas.read_antennas(table, source, site_of_row, self.labels)
        self.cells, self.is_from_file = self.antennas.cells, source.file is not None
        if self.is_from_file:
            self.notes += tuple(self._on_twins_and_strays(source.merge_m))
        cells = f" with {counted(len(self.cells.site), 'cell')}" if self.cells else ""
        self._seal(table.report(f"{counted(len(self), 'mast')}{cells}"))

    @property
    def cells_digest(self) -> str:
        return digest_of(repr(self.cells.rows()), self.cells.site) if self.cells else ""

    def as_setting(self) -> Any:
        masts = super().as_setting()
        if (cells := self.cells) is None:
            return masts
        rows = [masts[site] | row for site, row in zip(cells.site, cells.rows(), strict=True)]
        return rows if cells.are_usual() else {"strict": False, "data": rows}

    def check_reach(self, places: Places, prefix: str = "") -> None:
        """Refuse degrees so far from these sites that one flat map cannot hold them."""
        if not places.in_degrees:
            return
        reach_m = np.hypot(*self.in_metres(places.coordinates).T)
        if reach_m[row := reach_m.argmax()] <= MAX_REACH_M:
            return
        longitude, latitude = places.coordinates[row]
        mend = f'Keep one region, as in {{ file = "...", {near_setting(self.coordinates, True)} }}'
        if np.hypot(*self.in_metres(np.array([[latitude, longitude]]))[0]) <= MAX_REACH_M:
            mend = "Its latitude and longitude seem to be swapped"
        raise ScenarioError(
            f"{prefix}{places.origin} {places.lines[row]}: latitude {latitude:g}, longitude "
            f"{longitude:g} is {reach_m[row] / 1000:.0f} km from the centre of the sites; "
            f"the limit is {MAX_REACH_M // 1000} km. {mend}"
        )

    def _leading_rows(self, merge_m: float) -> NDArray[np.intp]:
        """Return for each row the first of its mast. A street of close sites does not chain up."""
        if not merge_m:
            unique = np.unique(self.coordinates, axis=0, return_index=True, return_inverse=True)
            return unique[1][unique[2].ravel()]
        from scipy.spatial import KDTree

        xy_m = self.in_metres(self.coordinates)
        tree, leader = KDTree(xy_m), np.full(len(xy_m), -1)
        for row, point in enumerate(xy_m):
            if leader[row] < 0:
                near = np.array(tree.query_ball_point(point, merge_m))
                leader[near[leader[near] < 0]] = row
        return leader

    def _name(self, table: Table, first_rows: NDArray[np.intp]) -> None:
        self.labels = tuple(f"bs_{site}" for site in range(len(self)))
        if (column := table.find(*NAMES)) is None:
            return
        unique: dict[str, None] = {}
        copies: Counter[str] = Counter()
        given = table.columns[table.use(column, "name"), first_rows]
        for name in np.where(given == "", self.labels, given):
            candidate = name
            while candidate in unique:
                copies[name] += 1
                candidate = f"{name} ({copies[name] + 1})"
            unique[candidate] = None
        self.names = self.labels = tuple(unique)

    def _on_twins_and_strays(self, merge_m: float) -> Iterator[str]:
        from scipy.spatial import KDTree

        labels = np.array(self.labels, object)
        is_twin = np.ravel(KDTree(self.xy_m).query(self.xy_m, k=[2])[0]) < TWIN_DISTANCE_M
        if is_twin.any() and not merge_m:
            yield (
                f"{listing(labels[is_twin], 2)} are within {TWIN_DISTANCE_M} m of another mast. "
                f"To join such twins, give merge_m = {TWIN_DISTANCE_M}."
            )
        reach_m = np.hypot(*(self.xy_m - np.median(self.xy_m, axis=0)).T)
        usual_m = np.quantile(reach_m, 0.8, method="lower")
        radius_m = max(STRAY_FACTOR * usual_m, LEAST_STRAY_DISTANCE_M)
        if (reach_m > radius_m).any():
            yield (
                f"Stray sites stretch the area: {listing(labels[reach_m > radius_m], 3)}. To leave "
                f"them out, give {near_setting(self.coordinates, self.in_degrees, radius_m)}."
            )
