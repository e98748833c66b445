"""What a planner would measure: each station's traffic, and how much it disturbs the others."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.calls import call_shares
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.generation.power import power_control_factors
from cellular_dsa_env.settings import ScenarioSettings


def station_loads_erlangs(scenario: ScenarioSettings, network: Network) -> NDArray[np.float64]:
    """The part of `load_erlangs` that each station is offered while all are on."""
    shares = np.bincount(network.best_station, call_shares(scenario, network), scenario.n_stations)
    return scenario.load_erlangs * shares.astype(np.float64)


def interference_matrix(scenario: ScenarioSettings, network: Network) -> Floats32:
    """From 0 to 1, how likely a call in one cell (row) is to block its channel in another."""
    snr, home, n_stations = network.snr, network.best_station, scenario.n_stations
    n_users = np.bincount(home, minlength=n_stations)

    def typical_in_cell(values: NDArray[np.float64]) -> NDArray[np.float64]:
        logs = np.log(values)
        means = np.bincount(home, logs, n_stations) / np.maximum(n_users, 1)
        return np.asarray(np.exp(np.where(n_users, means, logs.mean())))

    own_snr = snr[np.arange(len(snr)), home].astype(np.float64)
    power = np.ones(len(snr))  # as a share of the full power
    if len(factors := power_control_factors(scenario.radio, network.cells.power_dbm)):
        power = np.minimum(power, factors[home] * own_snr**-scenario.radio.alpha)
    tolerated = power * own_snr / 10 ** (scenario.radio.admission_sinr_db / 10)
    cell_power, cell_tolerated = typical_in_cell(power), typical_in_cell(tolerated)
    matrix = np.zeros((n_stations, n_stations), np.float32)
    for station, users in enumerate(np.split(home.argsort(), n_users.cumsum()[:-1])):
        if not len(users):
            continue
        if scenario.radio.link == "downlink":  # these users hear the other stations
            heard = snr[users] * cell_power
            matrix[:, station] = (heard / (heard + tolerated[users, None])).mean(axis=0)
        else:
            heard = snr[users] * power[users, None]
            matrix[station] = (heard / (heard + cell_tolerated)).mean(axis=0)
    np.fill_diagonal(matrix, 0)
    return matrix
