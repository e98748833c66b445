"""What a planner would measure: each station's traffic, and how much it disturbs the others."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.generation.calls import call_shares
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.settings import ScenarioSettings


def station_loads_erlangs(scenario: ScenarioSettings, network: Network) -> NDArray[np.float64]:
    """The part of `load_erlangs` that each station is offered while all are on."""
    home = network.snr.argmax(axis=1)
    shares = np.bincount(home, call_shares(scenario, network), scenario.n_stations)
    return scenario.load_erlangs * shares.astype(np.float64)


def interference_matrix(scenario: ScenarioSettings, network: Network) -> Floats32:
    """From 0 to 1, how likely a call in one cell (row) is to block its channel in another."""
    snr, n_stations = network.snr, scenario.n_stations
    home = snr.argmax(axis=1)
    n_users = np.bincount(home, minlength=n_stations)
    log_signal = np.log(snr[np.arange(len(snr)), home])
    typical = np.bincount(home, log_signal, n_stations) / np.maximum(n_users, 1)
    typical[n_users == 0] = log_signal.mean()
    tolerated = np.exp(typical) / 10 ** (scenario.radio.admission_sinr_db / 10)
    matrix = np.zeros((n_stations, n_stations), np.float32)
    for station, users in enumerate(np.split(home.argsort(), n_users.cumsum()[:-1])):
        if len(users):
            heard = snr[users]
            matrix[station] = (heard / (heard + tolerated)).mean(axis=0)
    np.fill_diagonal(matrix, 0)
    return matrix
