"""National grids, distances on the globe, and the flat map on which a network is simulated."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers.positions import Points

if TYPE_CHECKING:
    from pyproj import Proj, Transformer

LEAST_METRES_PER_DEGREE = 110_000  # of latitude


def centre_of(degrees: Points) -> tuple[float, float]:
    """Return the median longitude and latitude."""
    longitudes, latitudes = degrees.T
    # Measured from the first site, so that a network may straddle the 180th meridian.
    longitude = longitudes[0] + np.median((longitudes - longitudes[0] + 180) % 360 - 180)
    return float(longitude), float(np.median(latitudes))


def projection_around(degrees: Points) -> Proj:
    """Return a map from longitude and latitude to metres east and north of these points' centre."""
    from pyproj import Proj

    longitude, latitude = centre_of(degrees)
    return Proj(proj="aeqd", lon_0=longitude, lat_0=latitude, ellps="WGS84")


def are_within(degrees: Points, centre: Points, radius_m: float) -> NDArray[np.bool_]:
    """Return for each point whether it is this near to the centre."""
    within: NDArray[np.bool_] = (
        np.abs(degrees[:, 1] - centre[1]) * LEAST_METRES_PER_DEGREE <= radius_m
    )
    if within.any():
        east_m, north_m = projection_around(centre[None])(*degrees[within].T.tolist())
        within[within] = np.hypot(east_m, north_m) <= radius_m
    return within


def is_grid(crs: str | int) -> bool:
    """Return whether coordinates in this system are lengths, and not degrees."""
    source = _to_wgs84(crs).source_crs
    return source is not None and source.is_projected


def to_degrees(coordinates: Points, crs: str | int) -> Points:
    """Return longitude and latitude in WGS 84, infinite for a point that the system cannot hold."""
    return np.column_stack(_to_wgs84(crs).transform(*coordinates.T.tolist()))


@cache
def _to_wgs84(crs: str | int) -> Transformer:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        raise ScenarioError(f'crs {crs!r} is not known; give a code such as "EPSG:27700"') from None
