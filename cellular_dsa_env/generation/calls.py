"""The calls that are offered to the network, which never depend on any decision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.layout import hotspot_centre_m
from cellular_dsa_env.generation.load_cycle import Seconds, SeriesCallers, load_cycle
from cellular_dsa_env.generation.movement import N_HEADINGS
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.generation.streams import Stream, random_stream
from cellular_dsa_env.settings import ScenarioSettings

BLOCK_SIZE = 8192

Indices = NDArray[np.int32]


class CallBlock(NamedTuple):
    """Consecutive calls, one element of each array for each."""

    time_s: Seconds  # from the start of the run, never decreasing
    user: Indices
    duration_s: Seconds
    first_leg: Indices  # -1 for a call that stays where it is


class CallSource:
    """All calls of one run, block by block. A copy or a pickle continues identically."""

    def __init__(self, scenario: ScenarioSettings, network: Network, seed: int) -> None:
        self._traffic = scenario.traffic
        self._n_users = scenario.n_users
        self._peak_rate_per_s = scenario.load_erlangs / scenario.traffic.mean_holding_s
        self._cumulative_shares = _cumulative_call_shares(scenario, network)
        self._cycle = load_cycle(scenario)
        self._series_callers = _series_callers(scenario, network)
        self._rng = random_stream(seed, Stream.TRAFFIC)
        self._moving_share = scenario.mobility.moving_share
        moves = scenario.mobility.speed_kmh > 0 and self._moving_share > 0
        self._movement_rng = random_stream(seed, Stream.MOVEMENT) if moves else None
        self._peak_time_s = 0.0  # the last call's time, had the load always been at its peak
        self._n_replayed = 0

    def next_block(self) -> CallBlock:
        """The next calls, in fresh arrays. Empty only if there will never be another."""
        if (trace := self._traffic.trace) is not None:
            rows = slice(self._n_replayed, self._n_replayed + BLOCK_SIZE)
            time_s, duration_s = trace.time_s[rows].copy(), trace.duration_s[rows].copy()
            user = trace.user[rows].copy()
            self._n_replayed += len(user)
        elif self._peak_rate_per_s < 1e-100:  # nothing in any run; the times would overflow
            time_s, user, duration_s = np.empty(0), np.empty(0, np.int32), np.empty(0)
        else:
            time_s = self._draw_times()
            user, duration_s = self._draw_users(time_s), self._draw_durations()
        return CallBlock(time_s, user, duration_s, self._draw_first_legs(user))

    def _draw_times(self) -> Seconds:
        time_s = self._rng.standard_exponential(BLOCK_SIZE)
        time_s *= 1 / self._peak_rate_per_s
        time_s[0] += self._peak_time_s
        time_s.cumsum(out=time_s)
        self._peak_time_s = float(time_s[-1])
        return self._cycle.stretch(time_s) if self._cycle else time_s

    def _draw_users(self, time_s: Seconds) -> Indices:
        if self._series_callers is not None:
            return self._series_callers.draw(time_s, self._rng)
        if self._cumulative_shares is None:
            return self._rng.integers(self._n_users, size=BLOCK_SIZE, dtype=np.int32)
        users = self._cumulative_shares.searchsorted(self._rng.random(BLOCK_SIZE), side="right")
        return users.astype(np.int32)

    def _draw_durations(self) -> Seconds:
        mean_s, cv = self._traffic.mean_holding_s, self._traffic.holding_cv
        match self._traffic.holding:
            case "exponential":
                return mean_s * self._rng.standard_exponential(BLOCK_SIZE)
            case "fixed":
                return np.full(BLOCK_SIZE, mean_s)
            case "gamma":
                return self._rng.gamma(1 / cv**2, mean_s * cv**2, BLOCK_SIZE)
            case "lognormal":
                variance = math.log1p(cv**2)
                return mean_s * self._rng.lognormal(-variance / 2, math.sqrt(variance), BLOCK_SIZE)

    def _draw_first_legs(self, user: Indices) -> Indices:
        if self._movement_rng is None:
            return np.full(len(user), -1, np.int32)
        # One draw decides whether a call moves and, scaled up, where it heads.
        draw = self._movement_rng.random(len(user))
        heading = np.minimum(draw * (N_HEADINGS / self._moving_share), N_HEADINGS).astype(np.int32)
        legs: Indices = (user * N_HEADINGS + heading + 1) * (heading < N_HEADINGS) - 1
        return legs


def call_shares(scenario: ScenarioSettings, network: Network) -> NDArray[np.float64]:
    """Each user's share of the offered load, in the long run."""
    if (trace := scenario.traffic.trace) is not None:
        busy_s = np.bincount(trace.user, trace.duration_s, scenario.n_users)
        return np.asarray(busy_s / busy_s.sum())
    if callers := _series_callers(scenario, network):
        return callers.shares
    if (cumulative := _cumulative_call_shares(scenario, network)) is not None:
        return np.diff(cumulative, prepend=0)
    return np.full(scenario.n_users, 1 / scenario.n_users)


def _series_callers(scenario: ScenarioSettings, network: Network) -> SeriesCallers | None:
    series = scenario.traffic.load_series
    return SeriesCallers(scenario, network) if series and series.stations else None


def _cumulative_call_shares(
    scenario: ScenarioSettings, network: Network
) -> NDArray[np.float64] | None:
    """Return the running sum of listed users' shares under hotspots. None if all call alike."""
    layout, hotspots = scenario.layout, scenario.traffic.hotspots
    if not hotspots or layout.users is None:
        return None
    background = max(0, 1 - sum(hotspot.share for hotspot in hotspots))
    shares = np.full(scenario.n_users, background / scenario.n_users)
    for index, hotspot in enumerate(hotspots):
        centre_m = hotspot_centre_m(scenario, hotspot, network.station_xy_m)
        distance_m = network.area.distances_m(network.user_xy_m, centre_m[None])[:, 0]
        inside = distance_m <= hotspot.radius_m
        if not inside.any():
            raise ScenarioError(f"traffic.hotspots[{index}] has no user within its radius_m")
        shares[inside] += hotspot.share / inside.sum()
    cumulative: NDArray[np.float64] = shares.cumsum()
    return cumulative / float(cumulative[-1])
