"""Random values for every link: independent, or correlated between users who stand close."""

import math

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.area import Area, Points

N_WAVES = 128


class IndependentField:
    """A new draw for each pair of user and station."""

    def __init__(self, n_stations: int, rng: np.random.Generator) -> None:
        self.values_per_user = n_stations
        self._rng = rng

    def normal(self, user_xy_m: Points) -> Floats32:
        return self._rng.standard_normal((len(user_xy_m), self.values_per_user), np.float32)

    def uniform(self, user_xy_m: Points) -> Floats32:
        return self._rng.random((len(user_xy_m), self.values_per_user), np.float32)


class CorrelatedField:
    """For each station, a Gaussian map whose correlation is exp(-distance / correlation_m).

    That is Gudmundson's model. Each map is a sum of plane waves with normal amplitudes, whose wave
    numbers sample the model's spectrum, so the cost is linear in the number of users.
    """

    def __init__(
        self, n_stations: int, rng: np.random.Generator, correlation_m: float, area: Area
    ) -> None:
        self.values_per_user = max(n_stations, N_WAVES)
        # In the plane, the share of the spectrum above k is 1 / sqrt(1 + (k correlation_m)^2).
        above = (np.arange(N_WAVES) + 1 - rng.random(N_WAVES)) / N_WAVES
        wave_number = np.sqrt(above**-2 - 1) / correlation_m
        golden_angle = math.pi * (3 - math.sqrt(5))  # spreads the directions evenly
        angle = golden_angle * np.arange(N_WAVES) + 2 * math.pi * rng.random()
        cycles_per_m = wave_number * np.array([np.cos(angle), np.sin(angle)]) / (2 * math.pi)
        if area.wraps:  # a whole number of cycles across the area leaves no seam
            cycles_per_m = np.linalg.solve(area.sides_m, np.rint(area.sides_m @ cycles_per_m))
        self._cycles_per_m = cycles_per_m
        self._amplitudes = rng.standard_normal((2, N_WAVES, n_stations), np.float32)
        self._amplitudes /= math.sqrt(N_WAVES)

    def normal(self, user_xy_m: Points) -> Floats32:
        cycles = user_xy_m @ self._cycles_per_m
        cycles -= np.rint(cycles)  # what is left fits float32, whose sines are far faster
        phase = cycles.astype(np.float32) * (2 * math.pi)
        in_phase, quadrature = self._amplitudes
        values: Floats32 = np.cos(phase) @ in_phase + np.sin(phase) @ quadrature
        return values

    def uniform(self, user_xy_m: Points) -> Floats32:
        # The normal distribution function, to within 0.0002 (Page's approximation).
        z = self.normal(user_xy_m)
        values: Floats32 = 0.5 + 0.5 * np.tanh(math.sqrt(2 / math.pi) * z * (1 + 0.044715 * z * z))
        return values
