"""Users who fill their station's cell: the land that is nearer to its mast than to any other."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.generation.cells import Cells
from cellular_dsa_env.generation.crowding import cell_radii_m, turned_to_sectors, widest_cell_m

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

N_SLICES = 120  # of a station's wedge or full circle
REACH_PER_GAP = 0.6  # every point of a triangle is within 0.58 of its longest side of a corner


class Territory:
    """The masts' Voronoi cells within a rectangle, each cut off where it runs into empty land."""

    def __init__(self, station_xy_m: Values, bounds_m: tuple[float, float, float, float]) -> None:
        self._masts_m, mast_of_station = np.unique(station_xy_m, axis=0, return_inverse=True)
        self._mast_of_station = mast_of_station.ravel()
        self._low_m, self._high_m = np.reshape(bounds_m, (2, 2))
        self._mast_of_gap, self._gaps_m = _gaps_to_adjacent_masts(self._masts_m)
        reach_m = REACH_PER_GAP * np.hypot(*self._gaps_m.T)
        is_near = reach_m <= widest_cell_m(self._masts_m)
        self._radii_m = cell_radii_m(self._masts_m)
        np.maximum.at(self._radii_m, self._mast_of_gap[is_near], reach_m[is_near])

    def spread(self, unit: Values, cells: Cells, home: Indices) -> Values:
        """Map points that are uniform in the unit square to ones uniform in their home's cell."""
        n_stations = len(self._mast_of_station)
        stations, slices = np.divmod(np.arange(n_stations * N_SLICES), N_SLICES)
        middles = (slices + 0.5) / N_SLICES
        areas = np.square(self._to_edge_m(middles, cells, stations)).sum(axis=1)
        shares = areas / np.bincount(stations, areas)[stations]
        # Each station's shares add up to 1, so one table serves as every station's distribution.
        place = np.interp(
            home + unit[:, 1], np.append(0, shares.cumsum()), np.arange(len(shares) + 1) / N_SLICES
        )
        offsets_m = np.sqrt(unit[:, :1]) * self._to_edge_m(place - home, cells, home)
        return np.asarray(self._masts_m[self._mast_of_station[home]] + offsets_m)

    def _to_edge_m(self, across: Values, cells: Cells, stations: Indices) -> Values:
        """Return the way from each station to its cell's edge, from 0 to 1 across its wedge."""
        turns = turned_to_sectors(np.column_stack([across, across]), cells, stations)[:, 1]
        directions = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
        masts = self._mast_of_station[stations]
        xy_m = self._masts_m[masts]
        # In reciprocal distances, a border that a ray never meets is simply 0 or less.
        walls_m = np.where(directions > 0, self._high_m, self._low_m) - xy_m
        nearness = np.maximum(np.maximum(*(directions / walls_m).T), 1 / self._radii_m[masts])
        borders = 2 * self._gaps_m / np.square(self._gaps_m).sum(axis=1, keepdims=True)
        starts = self._mast_of_gap.searchsorted(np.arange(len(self._masts_m) + 1))
        gap, end, rays = starts[masts], starts[masts + 1], np.arange(len(masts))
        while len(rays := rays[gap[rays] < end[rays]]):
            towards = np.einsum("ij,ij->i", directions[rays], borders[gap[rays]])
            nearness[rays] = np.maximum(nearness[rays], towards)
            gap += 1
        return np.asarray(directions / nearness[:, None])


def _gaps_to_adjacent_masts(masts_m: Values) -> tuple[Indices, Values]:
    """Return, mast by mast, its number and the way to each mast whose cell borders on its own."""
    from scipy.spatial import Delaunay

    centred_m = masts_m - masts_m.mean(axis=0)
    # Three distant points let one mast, or masts in a line, be triangulated too.
    distant_m = (10 * np.abs(centred_m).max() + 1e4) * np.array([(-2, -1), (2, -1), (0, 2)])
    starts, others = Delaunay(np.vstack([centred_m, distant_m])).vertex_neighbor_vertices
    own = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    is_real = np.maximum(own, others) < len(masts_m)
    return own[is_real], masts_m[others[is_real]] - masts_m[own[is_real]]
