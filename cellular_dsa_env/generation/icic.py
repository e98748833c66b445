"""Inter-cell interference coordination: which channels a station flags, and who hears of it."""

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.generation.power import own_links
from cellular_dsa_env.generation.propagation import path_loss
from cellular_dsa_env.settings import ScenarioSettings

FLAGGED_SHARE = 0.5  # of the mean power of a station's users
HEARD_OVER_NOISE_DB = 5.0


def flag_rules(scenario: ScenarioSettings, network: Network) -> tuple[Floats32, Floats32]:
    """Return, for each station, the least power that it flags, and which others hear its flags.

    They are those that would receive its mean power well enough, without shadowing. Sectors point
    down at their users and not at one another, so theirs go to neighbours in the station graph.
    """
    cells, count, home = network.cells, scenario.n_stations, network.best_station
    _, power = own_links(scenario.radio, network)
    n_users = np.bincount(home, minlength=count)
    mean_power = np.where(n_users, np.bincount(home, power, count) / np.maximum(n_users, 1), 1)

    if np.isnan(cells.azimuth_deg).all():
        snr_db = 10 * np.log10(mean_power)[:, None] + _snr_between_stations_db(scenario, network)
        hears = snr_db >= HEARD_OVER_NOISE_DB
    else:
        hears = np.zeros((count, count), np.bool_)
        neighbour, station = network.station_graph(scenario.reports.n_neighbours).edge_index
        hears[neighbour, station] = hears[station, neighbour] = True
    np.fill_diagonal(hears, False)
    return (FLAGGED_SHARE * mean_power).astype(np.float32), hears.astype(np.float32, order="C")


def _snr_between_stations_db(scenario: ScenarioSettings, network: Network) -> Floats32:
    """Return the SNR from each station at full power (rows) to each other, with both antennas."""
    radio, cells, xy_m = scenario.radio, network.cells, network.station_xy_m
    if scenario.propagation.model == "matrix":  # it has no such links, so users stand in
        nearest_users = network.snr.argmax(axis=0)
        return np.asarray(10 * np.log10(network.snr[nearest_users].T))
    distance_m = network.area.distances_m(xy_m, xy_m)
    even_odds = np.full_like(distance_m, 0.5)
    loss = path_loss(scenario.propagation, distance_m, radio.frequency_ghz, lambda: even_odds)
    budget_db = (cells.power_dbm + cells.gain_dbi - radio.noise_dbm)[:, None] + cells.gain_dbi
    return np.asarray(budget_db - loss.median_db)
