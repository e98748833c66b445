"""Where the stations stand, which is what gives a station's number its meaning."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import Scenario
from cellular_dsa_env.scenario import Stream, place_stations, random_stream


def has_fixed_sites(scenario: Scenario) -> bool:
    """Whether every seed puts the stations in the same places."""
    return scenario.layout.kind != "random" or scenario.layout_seed is not None


def site_pattern(scenario: Scenario, seed: int) -> NDArray[np.float32]:
    """Compute the stations' positions, without their origin and their scale."""
    layout_seed = seed if scenario.layout_seed is None else scenario.layout_seed
    xy_m, _ = place_stations(scenario, random_stream(layout_seed, Stream.LAYOUT))
    xy_m = xy_m - xy_m.min(axis=0)
    return np.asarray(xy_m / (xy_m.max() or 1.0), np.float32)
