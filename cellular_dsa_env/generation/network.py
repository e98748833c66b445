"""One drawn world: positions, the strength of every link, and the paths of moving calls."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.layout import Area, Points, place_stations, place_users
from cellular_dsa_env.generation.movement import build_legs
from cellular_dsa_env.generation.propagation import Loss, path_loss
from cellular_dsa_env.generation.shadowing import CorrelatedField, IndependentField
from cellular_dsa_env.generation.streams import Stream, random_stream
from cellular_dsa_env.settings import ScenarioSettings

CHUNK_VALUES = 2**14  # temporary arrays this small stay in the cache and are not paged in afresh
CHUNK_MIN_USERS = 64
SNR_RANGE_DB = 375  # float32 holds no more


@dataclass(frozen=True, eq=False)
class Network:
    """The U users and S stations of one layout.

    A moving call is on a leg. After `leg_duration_s[leg]` it jumps to the position of user
    `leg_end_user[leg]` and goes on along `leg_next[leg]`, or stops if that is -1.
    """

    station_xy_m: Points  # (S, 2)
    user_xy_m: Points  # (U, 2)
    bounds_m: tuple[float, float, float, float]  # xmin, ymin, xmax, ymax
    snr: Floats32  # (U, S): received power over noise, linear
    leg_duration_s: NDArray[np.float64]  # the three are empty when nothing moves
    leg_end_user: NDArray[np.int32]
    leg_next: NDArray[np.int32]

    @cached_property
    def best_snr_db(self) -> Floats32:
        """For each user, the SNR of its strongest link at full power."""
        return np.asarray(10 * np.log10(self.snr.max(axis=1)))

    def serving_stations(self, on: NDArray[np.bool_]) -> NDArray[np.int32]:
        """For each user, the station with the least loss among those on; -1 if none is."""
        serving = np.full(len(self.snr), -1, np.int32)
        candidates = np.flatnonzero(on)
        if len(candidates) == self.snr.shape[1]:
            serving[:] = self.snr.argmax(axis=1)
        elif len(candidates):
            for users in _chunks(*self.snr.shape):
                serving[users] = candidates[self.snr[users].take(candidates, axis=1).argmax(axis=1)]
        return serving


def draw_network(scenario: ScenarioSettings, seed: int) -> Network:
    """Draw the layout for a seed, or for the scenario's `layout_seed` if it has one."""
    pinned = scenario.layout_seed
    rng = random_stream(seed if pinned is None else pinned, Stream.LAYOUT)
    station_xy_m, area = place_stations(scenario, rng)
    user_xy_m, area = place_users(scenario, station_xy_m, area, rng)
    snr = _draw_snr(scenario, station_xy_m, user_xy_m, area, rng)
    legs = build_legs(user_xy_m, area, scenario.mobility.speed_kmh)
    return Network(station_xy_m, user_xy_m, area.bounds_m, snr, *legs)


def _draw_snr(
    scenario: ScenarioSettings,
    station_xy_m: Points,
    user_xy_m: Points,
    area: Area,
    rng: np.random.Generator,
) -> Floats32:
    radio, settings = scenario.radio, scenario.propagation
    shadowing = _field(scenario, area, rng)
    sight = _field(scenario, area, rng.spawn(1)[0])
    snr = np.empty((len(user_xy_m), len(station_xy_m)), np.float32)
    for users in _chunks(len(snr), shadowing.values_per_user):
        xy_m = user_xy_m[users]
        if settings.loss_matrix_db is not None:
            loss = Loss(settings.loss_matrix_db.loss_db[users], 0.0)
        else:
            distance_m = area.distances_m(xy_m, station_xy_m)
            loss = path_loss(
                settings, distance_m, radio.frequency_ghz, partial(sight.uniform, xy_m)
            )
        snr_db = (radio.tx_power_dbm - radio.noise_dbm) - loss.median_db
        spread_db = loss.spread_db if settings.shadowing_db is None else settings.shadowing_db
        if isinstance(spread_db, np.ndarray) or spread_db:
            snr_db -= spread_db * shadowing.normal(xy_m)
        snr_db.clip(-SNR_RANGE_DB, SNR_RANGE_DB, out=snr_db)
        np.exp(snr_db * (math.log(10) / 10), out=snr[users])
    return snr


def _field(
    scenario: ScenarioSettings, area: Area, rng: np.random.Generator
) -> IndependentField | CorrelatedField:
    if correlation_m := scenario.propagation.shadowing_correlation_m:
        return CorrelatedField(scenario.n_stations, rng, correlation_m, area)
    return IndependentField(scenario.n_stations, rng)


def _chunks(n_users: int, values_per_user: int) -> Iterator[slice]:
    size = max(CHUNK_MIN_USERS, CHUNK_VALUES // values_per_user)
    return (slice(start, start + size) for start in range(0, n_users, size))
