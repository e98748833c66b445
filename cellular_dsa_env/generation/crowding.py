"""Users who follow the stations: an operator builds densely where many people are."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.generation.cells import Cells
from cellular_dsa_env.settings import ScenarioSettings

N_NEIGHBOURS = 6
RADIUS_PER_SPACING = 0.55  # a disc of this radius has about the area of a square or hexagonal cell
MIN_SECTORS = 3  # a mast's one or two sectors are no wider than one of three
LONE_RADIUS_M = 1000.0
# A remote site serves its own surroundings, not all the land up to the next town.
MAX_RADIUS_OVER_MEDIAN = 3
ALWAYS_ALLOWED_RADIUS_M = 2000.0


def home_stations(scenario: ScenarioSettings, n_users: int) -> NDArray[np.intp]:
    """The station of each of so many users, in the proportions of `users_per_station`."""
    given = scenario.layout.users_per_station
    cumulative = np.cumsum(given if isinstance(given, tuple) else np.ones(scenario.n_stations))
    return np.asarray(
        cumulative.searchsorted((np.arange(n_users) + 0.5) / n_users * cumulative[-1])
    )


def turned_to_sectors(
    unit: NDArray[np.float64], cells: Cells, home: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Narrow each point's second number, its turns anticlockwise from east, to its home's wedge."""
    n_sectors = np.maximum(np.bincount(cells.site)[cells.site], MIN_SECTORS)
    turns = (90 - cells.azimuth_deg[home]) / 360 + (unit[:, 1] - 0.5) / n_sectors[home]
    return np.column_stack([unit[:, 0], np.where(np.isnan(turns), unit[:, 1], turns)])


def cell_radii_m(station_xy_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each station's users spread, from the distances to the masts around it."""
    from scipy.spatial import KDTree

    masts_m = np.unique(station_xy_m, axis=0)
    if len(masts_m) == 1:
        return np.full(len(station_xy_m), LONE_RADIUS_M)
    ranks = range(2, min(N_NEIGHBOURS + 1, len(masts_m)) + 1)  # the nearest is the mast itself
    distance_m = np.asarray(KDTree(masts_m).query(station_xy_m, k=list(ranks))[0])
    radius_m = RADIUS_PER_SPACING * np.sqrt(np.square(distance_m).mean(axis=1))
    return np.asarray(np.minimum(radius_m, widest_cell_m(station_xy_m)))


def widest_cell_m(station_xy_m: NDArray[np.float64]) -> float:
    """Return the largest radius that any cell among these stations may have."""
    from scipy.spatial import KDTree

    # By the nearest mast, so that one stray in a short list does not widen every cell.
    tree = KDTree(np.unique(station_xy_m, axis=0))
    usual_m = float(np.median(tree.query(station_xy_m, k=[2])[0]))
    return max(MAX_RADIUS_OVER_MEDIAN * usual_m, ALWAYS_ALLOWED_RADIUS_M)
