"""Inter-cell interference coordination: which channels a station flags, and who hears of it."""

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.cells import antenna_gains_db
from cellular_dsa_env.generation.layout import Area
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.generation.power import power_control_factors
from cellular_dsa_env.generation.propagation import path_loss
from cellular_dsa_env.settings import ScenarioSettings

FLAGGED_SHARE = 0.5  # of the mean power of a station's users
HEARD_OVER_NOISE_DB = 5.0


def flag_rules(scenario: ScenarioSettings, network: Network) -> tuple[Floats32, Floats32]:
    """For each station, the least power that it flags, and which other stations hear its flags.

    They are those that would receive its mean power well enough, without shadowing.
    """
    radio, cells, count = scenario.radio, network.cells, scenario.n_stations
    home = network.best_station
    power = np.ones(len(home))
    if len(factors := power_control_factors(radio, cells.power_dbm)):
        snr = network.snr.max(axis=1).astype(float)
        power = np.minimum(1, factors[home] * snr**-radio.alpha)
    n_users = np.bincount(home, minlength=count)
    mean_power = np.where(n_users, np.bincount(home, power, count) / np.maximum(n_users, 1), 1)

    snr_db = 10 * np.log10(mean_power)[:, None] + _snr_between_stations_db(scenario, network)
    hears = snr_db >= HEARD_OVER_NOISE_DB
    np.fill_diagonal(hears, False)
    return (FLAGGED_SHARE * mean_power).astype(np.float32), hears.astype(np.float32, order="C")


def _snr_between_stations_db(scenario: ScenarioSettings, network: Network) -> Floats32:
    """From each station at full power (rows) to each other, with both their antennas."""
    radio, cells, xy_m = scenario.radio, network.cells, network.station_xy_m
    if scenario.propagation.model == "matrix":  # it has no such links, so users stand in
        nearest_users = network.snr.argmax(axis=0)
        return np.asarray(10 * np.log10(network.snr[nearest_users].T))
    low_m, high_m = np.reshape(network.bounds_m, (2, 2))
    area = Area(low_m, high_m - low_m, scenario.layout.wrap_around)
    distance_m = area.distances_m(xy_m, xy_m)
    even_odds = np.full_like(distance_m, 0.5)
    loss = path_loss(scenario.propagation, distance_m, radio.frequency_ghz, lambda: even_odds)
    gaps_m = area.gaps_m(xy_m, xy_m)
    gain_db = antenna_gains_db(scenario.antenna, cells, gaps_m, cells.height_m[:, None])
    budget_db = cells.power_dbm[:, None] - radio.noise_dbm
    return np.asarray(budget_db + gain_db + gain_db.T - loss.median_db)
