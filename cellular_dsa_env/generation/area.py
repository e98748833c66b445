"""The land that a network covers: a rectangle or a cluster of hexagons, which may wrap around."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32

Points = NDArray[np.float64]
SIXTH_TURN = complex(0.5, math.sqrt(3) / 2)
TIER_TOLERANCE = 0.02  # of the spacing: how far a listed site may be from its place in the tiers


@dataclass(frozen=True, eq=False)
class Area:
    """A rectangle. If it wraps, opposite edges meet."""

    corner_m: Points
    size_m: Points
    wraps: bool

    @property
    def bounds_m(self) -> tuple[float, float, float, float]:
        """xmin, ymin, xmax, ymax."""
        (x, y), (width, height) = self.corner_m, self.size_m
        return float(x), float(y), float(x + width), float(y + height)

    @property
    def sides_m(self) -> Points:
        """As rows, the two steps after which an area that wraps repeats."""
        return np.diag(self.size_m)

    def in_sides(self, offset_m: Points) -> Points:
        """Return offsets as multiples of the two sides."""
        return offset_m / self.size_m

    def spread(self, unit: Points) -> Points:
        """Map points that are uniform in the unit square to ones uniform in the area."""
        return self.corner_m + unit * self.size_m

    def fold(self, xy_m: Points) -> Points:
        """Bring points inside: round the torus, or mirrored at the edge."""
        offset_m = xy_m - self.corner_m
        if self.wraps:
            return self.corner_m + offset_m % self.size_m
        return self.corner_m + self.size_m - np.abs(offset_m % (2 * self.size_m) - self.size_m)

    def shortest(self, east_m: Any, north_m: Any) -> tuple[Any, Any]:
        """Return the shortest steps that lead where these do, round the torus if there is one."""
        if not self.wraps:
            return east_m, north_m
        width_m, height_m = self.size_m.tolist()
        return (
            east_m - width_m * np.rint(east_m / width_m),
            north_m - height_m * np.rint(north_m / height_m),
        )

    def distance_outside_m(self, xy_m: tuple[float, float]) -> float:
        """Return how far a point is from the rectangle: 0 if it is inside."""
        return math.dist(xy_m, np.clip(xy_m, self.corner_m, self.corner_m + self.size_m))

    def gaps_m(self, from_xy_m: Points, to_xy_m: Points) -> tuple[Floats32, Floats32]:
        """Return how far east and north each of some points (rows) is of each other (columns)."""
        # Taken from the corner, so that float32 is exact enough for map coordinates too.
        starts, ends = ((each - self.corner_m).astype(np.float32) for each in (from_xy_m, to_xy_m))
        return self.shortest(*(starts[:, axis, None] - ends[:, axis].copy() for axis in (0, 1)))

    def distances_m(self, from_xy_m: Points, to_xy_m: Points) -> Floats32:
        """Return the distance from each of some points (rows) to each of some others (columns)."""
        squares, others = (np.square(gap, out=gap) for gap in self.gaps_m(from_xy_m, to_xy_m))
        squares += others
        return np.asarray(np.sqrt(squares, out=squares))


@dataclass(frozen=True, eq=False)
class TieredArea(Area):
    """The hexagons of sites in tiers around a centre. Copies of such a cluster tile the plane.

    Points of the plane are complex numbers here, so that a product turns and scales them.
    """

    centre_m: complex
    step_m: complex  # from the centre to one of its neighbours
    period_m: complex  # from the centre to that of an adjacent copy

    @classmethod
    def around(cls, sites_m: Points, wraps: bool) -> TieredArea | None:
        """Return the area of these sites if they form whole tiers, at any angle, or else None."""
        tiers = round(math.sqrt(len(sites_m) / 3) - 0.5)
        centre_m = complex((sites_m @ (1, 1j)).mean())
        offsets_m = sites_m @ (1, 1j) - centre_m
        if not offsets_m.any() or len(sites_m) != len(tiered_sites(tiers)):
            return None
        step_m = complex(max(offsets_m, key=abs)) / tiers
        places = _nearest_in_lattice(offsets_m / step_m, 1)
        is_filled = np.isin(tiered_sites(tiers).round(3), places.round(3)).all()
        if not is_filled or abs(offsets_m / step_m - places).max() > TIER_TOLERANCE:
            return None
        margin_m = abs(step_m) / math.sqrt(3)
        corner_m, size_m = sites_m.min(axis=0) - margin_m, np.ptp(sites_m, axis=0) + 2 * margin_m
        period_m = step_m * (tiers + 1 + tiers * SIXTH_TURN)
        return cls(corner_m, size_m, wraps, centre_m, step_m, period_m)

    @property
    def sides_m(self) -> Points:
        return as_points(self.period_m * np.array([1, SIXTH_TURN]))

    def in_sides(self, offset_m: Points) -> Points:
        return offset_m @ np.linalg.inv(self.sides_m)

    def spread(self, unit: Points) -> Points:
        return self._into_cluster(unit @ self.sides_m)

    def fold(self, xy_m: Points) -> Points:
        return self._into_cluster(xy_m) if self.wraps else super().fold(xy_m)

    def shortest(self, east_m: Any, north_m: Any) -> tuple[Any, Any]:
        if not self.wraps:
            return east_m, north_m
        gap_m = east_m + 1j * north_m
        gap_m -= _nearest_in_lattice(gap_m, self.period_m)
        return gap_m.real.copy(), gap_m.imag.copy()

    def _into_cluster(self, xy_m: Points) -> Points:
        site_m = _nearest_in_lattice(xy_m @ (1, 1j) - self.centre_m, self.step_m)
        return xy_m - as_points(_nearest_in_lattice(site_m, self.period_m))


def tiered_sites(tiers: int) -> NDArray[np.complex128]:
    """Return sites 1 apart: the centre, and then each tier anticlockwise from due east."""
    outer = [
        SIXTH_TURN**side * (tier + place * SIXTH_TURN**2)
        for tier in range(1, tiers + 1)
        for side in range(6)
        for place in range(tier)
    ]
    return np.array([0j, *outer])


def as_points(numbers: Any) -> Points:
    """Turn complex numbers into x and y, along a last axis."""
    return np.stack([numbers.real, numbers.imag], axis=-1)


def _nearest_in_lattice(points: Any, step: complex) -> Any:
    """Round to the hexagonal lattice of this step: the nearer of its two rectangular halves."""
    scaled, row = points / step, math.sqrt(3)
    first, second = (
        np.rint(moved.real) + 1j * row * np.rint(moved.imag / row) + shift
        for shift, moved in ((0, scaled), (SIXTH_TURN, scaled - SIXTH_TURN))
    )
    return step * np.where(abs(scaled - first) <= abs(scaled - second), first, second)
