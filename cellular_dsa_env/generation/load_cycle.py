"""How the offered load varies over time, by a daily profile or by a load series."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.settings import ScenarioSettings

DAY_S = 86_400.0

Seconds = NDArray[np.float64]


class LoadCycle(NamedTuple):
    """Periods of constant load, which repeat."""

    length_s: float
    edges: NDArray[np.float64]  # of the periods, as shares of the cycle
    at_peak_s: Seconds  # for each edge, how long the peak load would take to offer as many calls

    def stretch(self, peak_time_s: Seconds) -> Seconds:
        """Slow the clock wherever the load is below its peak. Arrivals stay Poisson."""
        cycles = peak_time_s / self.at_peak_s[-1]
        whole = np.floor(cycles)
        part = np.interp(cycles - whole, self.at_peak_s / self.at_peak_s[-1], self.edges)
        time_s: Seconds = self.length_s * (whole + part)
        return time_s


def load_cycle(scenario: ScenarioSettings) -> LoadCycle | None:
    """None if the load is constant."""
    if (series := scenario.traffic.load_series) is not None:
        load = series.shared_among(scenario.series_columns).sum(axis=1)
        at_peak_s = np.append(0, np.cumsum(load / load.max() * np.diff(series.edges_s)))
        return LoadCycle(float(series.edges_s[-1]), series.edges_s / series.edges_s[-1], at_peak_s)
    if profile := scenario.traffic.daily_profile:
        at_peak_s = np.cumsum([0, *profile]) * (DAY_S / len(profile) / max(profile))
        return LoadCycle(DAY_S, np.linspace(0, 1, len(profile) + 1), at_peak_s)
    return None


def mean_load_erlangs(scenario: ScenarioSettings) -> float:
    """The load over a whole cycle, where `load_erlangs` is its peak."""
    traffic = scenario.traffic
    if traffic.load_series is not None and (cycle := load_cycle(scenario)):
        return scenario.load_erlangs * float(cycle.at_peak_s[-1]) / cycle.length_s
    profile = traffic.daily_profile or (1.0,)
    return scenario.load_erlangs * sum(profile) / len(profile) / max(profile)


class SeriesCallers:
    """Who calls when a series gives each station's load: a user whose strongest station it is."""

    def __init__(self, scenario: ScenarioSettings, network: Network) -> None:
        series, column_of_station = scenario.traffic.load_series, scenario.series_columns
        assert series is not None
        self._edges_s = series.edges_s
        load = series.shared_among(column_of_station)
        self._cumulative_load = np.append(0, load.cumsum())  # by period, then by column
        columns, first_station, group = np.unique(
            column_of_station, return_index=True, return_inverse=True
        )
        group_of_user = group[network.best_station]
        # A station that is no user's strongest borrows the user that it hears best.
        deserted = np.setdiff1d(np.arange(len(columns)), group_of_user)
        borrowed = network.snr[:, first_station[deserted]].argmax(axis=0)
        group_of_user = np.append(group_of_user, deserted)
        users = np.append(np.arange(scenario.n_users), borrowed)
        self._users = users[group_of_user.argsort(kind="stable")].astype(np.int32)
        self._counts = np.bincount(group_of_user)
        self._starts = self._counts.cumsum() - self._counts
        each_user = np.diff(series.edges_s) @ load / self._counts
        self._shares = np.bincount(users, each_user[group_of_user])

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each user's share of all calls."""
        return self._shares / float(self._shares.sum())

    def draw(self, time_s: Seconds, rng: np.random.Generator) -> NDArray[np.int32]:
        n_groups = len(self._counts)
        period = self._edges_s.searchsorted(time_s % self._edges_s[-1], side="right") - 1
        low, high = (self._cumulative_load[(period + end) * n_groups] for end in (0, 1))
        slot = self._cumulative_load.searchsorted(rng.uniform(low, high), side="right") - 1
        group = (slot - period * n_groups).clip(0, n_groups - 1)
        return np.asarray(self._users[self._starts[group] + rng.integers(self._counts[group])])
