"""Users indoors: their floors, depths and walls, after 3GPP TR 38.901, clause 7.4.3."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.settings import Propagation

FEWEST_FLOORS, MOST_FLOORS, FLOOR_HEIGHT_M = 4, 8, 3.0
MAX_DEPTH_M, LOSS_DB_PER_M = 25.0, 0.5
LOW_LOSS_SPREAD_DB, HIGH_LOSS_SPREAD_DB = 4.4, 6.5
INDOOR_SHADOWING_DB = 7.0


class Buildings(NamedTuple):
    """For each user, as columns that broadcast over its links. Outdoors, depth and loss are 0."""

    is_indoors: NDArray[np.bool_]
    height_m: Floats32
    depth_m: Floats32
    loss_db: Floats32

    def of(self, users: slice) -> Buildings:
        """Select some users."""
        return Buildings._make(column[users] for column in self)


def draw_buildings(
    settings: Propagation, f_ghz: float, n_users: int, rng: np.random.Generator
) -> Buildings:
    """Draw who is indoors, and where."""
    shape = n_users, 1
    is_indoors = rng.random(shape) < settings.indoor_share
    is_high_loss = rng.random(shape) < settings.high_loss_share
    floor = rng.integers(rng.integers(FEWEST_FLOORS, MOST_FLOORS + 1, shape))
    depth_m = MAX_DEPTH_M * np.minimum(rng.random(shape), rng.random(shape))
    low_db, high_db = wall_losses_db(f_ghz)
    wall_db = rng.normal(
        np.where(is_high_loss, high_db, low_db),
        np.where(is_high_loss, HIGH_LOSS_SPREAD_DB, LOW_LOSS_SPREAD_DB),
    )
    return Buildings(
        is_indoors,
        np.asarray(settings.user_height_m + is_indoors * FLOOR_HEIGHT_M * floor, np.float32),
        np.asarray(is_indoors * depth_m, np.float32),
        np.asarray(is_indoors * (wall_db + LOSS_DB_PER_M * depth_m), np.float32),
    )


def wall_losses_db(f_ghz: float) -> tuple[float, float]:
    """Return the median loss through the outer wall of a low-loss and of a high-loss building."""
    glass, coated_glass, concrete = (
        10 ** (-loss_db / 10) for loss_db in (2 + 0.2 * f_ghz, 23 + 0.3 * f_ghz, 5 + 4 * f_ghz)
    )
    return (
        5 - 10 * math.log10(0.3 * glass + 0.7 * concrete),
        5 - 10 * math.log10(0.7 * coated_glass + 0.3 * concrete),
    )
