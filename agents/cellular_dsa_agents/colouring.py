"""Regular reuse patterns: dividing stations into groups that may share channels."""

import bisect

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import SitePlan


def colour_stations(plan: SitePlan, max_colours: int) -> NDArray[np.int64]:
    """Each station's colour, with stations of one colour as far apart as DSATUR can keep them."""
    separation = plan.separation.round(1)  # a grid's equal distances must compare equal
    distances = np.append(np.unique(separation), np.inf)
    too_far = bisect.bisect(
        distances, False, key=lambda distance: _dsatur(separation < distance, max_colours) is None
    )
    colours = _dsatur(separation < distances[too_far - 1], max_colours)
    assert colours is not None  # the shortest distance sets no two stations in conflict
    return colours


def _dsatur(conflicts: NDArray[np.bool_], max_colours: int) -> NDArray[np.int64] | None:
    """Colour next the station with the fewest colours left. None if one has none left."""
    n_stations = len(conflicts)
    colours = np.zeros(n_stations, np.int64)
    taken_nearby = np.zeros((min(max_colours, n_stations), n_stations), np.bool_)
    saturation = np.zeros(n_stations)
    for _ in range(n_stations):
        station = saturation.argmax()
        colour = colours[station] = taken_nearby[:, station].argmin()
        if taken_nearby[colour, station]:
            return None
        saturation += conflicts[station] & ~taken_nearby[colour]
        saturation[station] = -np.inf
        taken_nearby[colour] |= conflicts[station]
    return colours
