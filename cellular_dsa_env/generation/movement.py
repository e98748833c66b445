"""Paths for moving calls, which hop between user positions so that all losses are known ahead.

The area is cut into narrow strips in four directions. A call travels along one strip from each
user position to the next, and at the edge turns back or wraps around. Every position lies on one
strip of each direction, so paths are nearly straight and favour no place.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.generation.area import Area, Points

# Along and across each strip, in units of the area's sides, so that strips close on a torus.
DIRECTIONS = (((1, 0), (0, 1)), ((0, 1), (1, 0)), ((1, 1), (-1, 1)), ((1, -1), (1, 1)))
N_HEADINGS = 2 * len(DIRECTIONS)
STRIP_WIDTH = 0.7  # of the mean spacing of users: the zigzag adds about 5% to a path
SHORTEST_LEG_M = 1.0


class Legs(NamedTuple):
    """Leg `user * N_HEADINGS + heading` starts at that user's position."""

    duration_s: NDArray[np.float64]
    end_user: NDArray[np.int32]
    next: NDArray[np.int32]


def build_legs(user_xy_m: Points, area: Area, speed_kmh: float) -> Legs:
    """The movement graph; empty at speed 0."""
    if speed_kmh == 0:
        return Legs(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))
    users = np.arange(len(user_xy_m))
    end_user = np.empty((len(users), N_HEADINGS), np.int32)
    end_heading = np.empty_like(end_user)
    for direction, (along, across) in enumerate(DIRECTIONS):
        ahead, behind = _neighbours(user_xy_m, area, along, across)
        forward, back = 2 * direction, 2 * direction + 1
        for heading, reverse, onward, backward in (
            (forward, back, ahead, behind),
            (back, forward, behind, ahead),
        ):
            at_edge = onward == users
            end_user[:, heading] = np.where(at_edge, backward, onward)
            end_heading[:, heading] = np.where(at_edge, reverse, heading)
    step_m = user_xy_m[end_user] - user_xy_m[:, None]
    length_m = np.maximum(np.hypot(*area.shortest(step_m[..., 0], step_m[..., 1])), SHORTEST_LEG_M)
    is_alone = end_user == users[:, None]
    next_leg = np.where(is_alone, -1, end_user * N_HEADINGS + end_heading)
    return Legs((length_m / (speed_kmh / 3.6)).ravel(), end_user.ravel(), next_leg.ravel())


def _neighbours(
    user_xy_m: Points, area: Area, along: tuple[int, int], across: tuple[int, int]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The next and the previous user on each user's strip: the user itself where there is none."""
    unit = area.in_sides(user_xy_m - area.corner_m)
    width_m = STRIP_WIDTH * math.sqrt(np.linalg.det(area.sides_m) / len(unit))
    n_strips = max(1, round(1 / (width_m * math.hypot(*(area.in_sides(np.eye(2)) @ across)))))
    strip = np.floor(unit @ across * n_strips)
    if area.wraps:
        strip %= n_strips
        progress = unit[:, 0 if along[0] else 1] % 1
    else:
        progress = user_xy_m @ (along @ area.sides_m)
    order = np.lexsort((progress, strip))
    first = np.flatnonzero(np.diff(strip[order], prepend=np.nan) != 0)
    last = np.append(first[1:], len(order)) - 1
    ahead, behind = np.empty_like(order), np.empty_like(order)
    ahead[order], behind[order] = np.roll(order, -1), np.roll(order, 1)
    ahead[order[last]] = order[first if area.wraps else last]
    behind[order[first]] = order[last if area.wraps else first]
    return ahead, behind
