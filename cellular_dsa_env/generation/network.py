"""One drawn world: positions, the strength of every link, and the paths of moving calls."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32, Ints, Ints32
from cellular_dsa_env.generation.area import Area, Points
from cellular_dsa_env.generation.buildings import draw_buildings
from cellular_dsa_env.generation.cells import Cells, cells_of
from cellular_dsa_env.generation.layout import (
    check_incumbents_places,
    place_stations,
    place_users,
)
from cellular_dsa_env.generation.links import Links, Terminals, chunks, fill_incumbent_links
from cellular_dsa_env.generation.movement import build_legs
from cellular_dsa_env.generation.streams import Stream, random_stream
from cellular_dsa_env.settings import ScenarioSettings

STATION_BITS = 14  # enough to number every station

NO_LINK_DB = 256.0


class StationGraph(NamedTuple):
    """Each station's neighbours: the other stations that its users hear best, strongest first.

    Attributes:
        neighbours: By station and rank, a station's number, or -1 where there are no more.
        margin_db: By station and rank, how much weaker its users hear that one, on average.
            Where there is no neighbour it is `NO_LINK_DB`.
    """

    neighbours: Ints32
    margin_db: Floats32

    @property
    def edge_index(self) -> Ints:
        """Each edge as a column (neighbour, station), the form that PyTorch Geometric takes."""
        station, rank = np.nonzero(self.neighbours >= 0)
        return np.stack([self.neighbours[station, rank], station])


@dataclass(frozen=True, eq=False)
class Network:
    """The U users and S stations of one layout.

    A moving call is on a leg. After `leg_duration_s[leg]` it jumps to the position of user
    `leg_end_user[leg]` and goes on along `leg_next[leg]`, or stops if that is -1.
    """

    station_xy_m: Points  # (S, 2)
    user_xy_m: Points  # (U, 2)
    area: Area
    cells: Cells  # each station's site, azimuth, height, gain and full power
    gains: Floats32  # `snr`, and then a row and a column for each incumbent
    leg_duration_s: NDArray[np.float64]  # the three are empty when nothing moves
    leg_end_user: NDArray[np.int32]
    leg_next: NDArray[np.int32]

    @property
    def bounds_m(self) -> tuple[float, float, float, float]:
        """xmin, ymin, xmax, ymax."""
        return self.area.bounds_m

    @property
    def snr(self) -> Floats32:
        """By user and station, the received power over the noise at full power, linear."""
        return self.gains[: len(self.user_xy_m), : len(self.station_xy_m)]

    @cached_property
    def best_station(self) -> Ints:
        """For each user, the station of its strongest link."""
        return np.asarray(self.snr.argmax(axis=1))

    @cached_property
    def best_snr_db(self) -> Floats32:
        """For each user, the SNR of its strongest link at full power."""
        return np.asarray(10 * np.log10(self.snr[np.arange(len(self.snr)), self.best_station]))

    def serving_stations(self, on: NDArray[np.bool_]) -> NDArray[np.int32]:
        """For each user, the station with the least loss among those on; -1 if none is."""
        serving = np.full(len(self.snr), -1, np.int32)
        candidates = np.flatnonzero(on)
        if len(candidates) == self.snr.shape[1]:
            serving[:] = self.best_station
        elif len(candidates):
            for users in chunks(*self.snr.shape):
                serving[users] = candidates[self.snr[users].take(candidates, axis=1).argmax(axis=1)]
        return serving

    def strongest_stations(self, on: NDArray[np.bool_], count: int) -> Ints32:
        """For each user, so many stations that are on, strongest first, and -1 after the last."""
        strongest = np.full((len(self.snr), count), -1, np.int32)
        candidates = np.flatnonzero(on)
        for users in chunks(*self.snr.shape):
            snr = self.snr[users].take(candidates, axis=1)
            strongest[users, : len(candidates)] = candidates[_highest(snr, count)]
        return strongest

    def station_graph(self, n_neighbours: int = 8) -> StationGraph:
        """Who interferes with whom, for a graph network."""
        n_stations, home = len(self.station_xy_m), self.best_station
        neighbours = np.full((n_stations, n_neighbours), -1, np.int32)
        margin_db = np.full(neighbours.shape, NO_LINK_DB, np.float32)
        ends = np.bincount(home, minlength=n_stations).cumsum()
        for station, users in enumerate(np.split(home.argsort(), ends[:-1])):
            if not len(users):  # then the user who hears it best speaks for it
                users = self.snr[:, station].argmax(axis=0, keepdims=True)
            mean_db = 10 * np.log10(self.snr[users]).mean(axis=0)
            others = np.argsort(-mean_db, kind="stable")
            others = others[others != station][:n_neighbours]
            neighbours[station, : len(others)] = others
            margin_db[station, : len(others)] = mean_db[station] - mean_db[others]
        return StationGraph(neighbours, margin_db)


def _highest(snr: Floats32, count: int) -> Ints:
    """In each row, the columns of the highest values, in order. Of equals, the first is first."""
    # Positive floats order as their bits do, so one integer holds both the value and the column.
    keys = np.arange(snr.shape[1]) - (snr.view(np.int32).astype(np.int64) << STATION_BITS)
    if count < snr.shape[1]:
        keys = np.partition(keys, count, axis=1)[:, :count]
    return np.asarray(np.sort(keys, axis=1) % (1 << STATION_BITS))


def draw_network(scenario: ScenarioSettings, seed: int) -> Network:
    """Draw the layout for a seed, or for the scenario's `layout_seed` if it has one."""
    layout_seed = seed if scenario.layout_seed is None else scenario.layout_seed
    rng = random_stream(layout_seed, Stream.LAYOUT)
    station_xy_m, area = place_stations(scenario, rng)
    user_xy_m, area = place_users(scenario, station_xy_m, area, rng)
    check_incumbents_places(scenario, area)
    cells, n_incumbents = cells_of(scenario), len(scenario.sharing.incumbents)
    n_users, n_stations = len(user_xy_m), len(station_xy_m)
    gains = np.empty((n_users + n_incumbents, n_stations + n_incumbents), np.float32)
    links = Links(scenario, cells, station_xy_m, area, rng)
    settings, buildings = scenario.propagation, None
    if settings.indoor_share:
        rng = random_stream(layout_seed, Stream.BUILDINGS)
        buildings = draw_buildings(settings, scenario.radio.frequency_ghz, n_users, rng)
    users = Terminals(user_xy_m, settings.user_height_m, buildings)
    links.fill(gains[:n_users, :n_stations], users)
    if n_incumbents:
        rng = random_stream(layout_seed, Stream.INCUMBENT_LINKS)
        fill_incumbent_links(gains, scenario, links, users, area, rng)
    legs = build_legs(user_xy_m, area, scenario.mobility.speed_kmh)
    return Network(station_xy_m, user_xy_m, area, cells, gains, *legs)
