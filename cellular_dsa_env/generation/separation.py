"""How far apart the stations are, as a planner would reckon it."""

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.settings import ScenarioSettings


def station_separation(scenario: ScenarioSettings, network: Network) -> Floats32:
    """For each pair of stations, metres or, without positions, the mean loss in dB."""
    if scenario.layout.kind == "schematic":
        return _mean_loss_between_cells_db(scenario, network)
    gaps_m = (np.subtract.outer(each, each) for each in network.station_xy_m.T)
    return np.asarray(np.hypot(*network.area.shortest(*gaps_m)), np.float32)


def _mean_loss_between_cells_db(scenario: ScenarioSettings, network: Network) -> Floats32:
    budget_db = scenario.radio.tx_power_dbm - scenario.radio.noise_dbm
    loss_db = budget_db - 10 * np.log10(network.snr)
    cell = network.snr.argmax(axis=1)
    between_db = np.full((scenario.n_stations,) * 2, loss_db.max(), np.float32)
    for station in np.unique(cell):
        between_db[station] = loss_db[cell == station].mean(axis=0)
    return np.minimum(between_db, between_db.T)
