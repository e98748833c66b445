"""What a planner would measure: each station's traffic, and how much it disturbs the others."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32
from cellular_dsa_env.generation.calls import call_shares
from cellular_dsa_env.generation.links import chunks
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.generation.power import own_links
from cellular_dsa_env.generation.propagation import linear
from cellular_dsa_env.settings import ScenarioSettings


def station_loads_erlangs(scenario: ScenarioSettings, network: Network) -> Floats:
    """The load that each station is offered while all are on."""
    shares = call_shares(scenario, network)
    if scenario.has_files:
        return _by_station(network, _file_loads_erlangs(scenario, network, scenario.load * shares))
    return scenario.load_erlangs * _by_station(network, shares)


def _file_loads_erlangs(scenario: ScenarioSettings, network: Network, user_mbps: Floats) -> Floats:
    """Each user's bits over its rate, amid the mean interference of the others at their best."""
    files, radio = scenario.files, scenario.radio
    own_snr, power = own_links(scenario.radio, network)

    def erlangs_at(sinr: Floats) -> Floats:
        useful = np.clip(sinr, linear(radio.admission_sinr_db), linear(files.max_sinr_db))
        bits_per_hz = files.efficiency * np.log1p(useful) / np.log(2)
        return np.asarray(user_mbps / (bits_per_hz * files.channel_khz / 1000))

    least = erlangs_at(power * own_snr)
    spread = np.maximum(_by_station(network, least), scenario.n_channels)[network.best_station]
    interference = _from_other_cells(network, power * least / spread, radio.link == "downlink")
    return erlangs_at(power * own_snr / (1 + interference))


def _from_other_cells(network: Network, sent: Floats, downlink: bool) -> Floats:
    """What each user's link receives, given the mean power that each link puts on a channel."""
    home, by_station = network.best_station, _by_station(network, sent)
    heard = np.zeros(len(home) if downlink else len(by_station))
    for users in chunks(*network.snr.shape):
        snr = network.snr[users].astype(np.float64)
        snr[np.arange(len(snr)), home[users]] = 0
        if downlink:
            heard[users] = snr @ by_station
        else:
            heard += sent[users] @ snr
    return heard if downlink else heard[home]


def _by_station(network: Network, of_users: Floats) -> Floats:
    return np.bincount(network.best_station, of_users, network.snr.shape[1]).astype(np.float64)


def interference_matrix(scenario: ScenarioSettings, network: Network) -> Floats32:
    """From 0 to 1, how likely a call in one cell (row) is to block its channel in another."""
    snr, home, n_stations = network.snr, network.best_station, scenario.n_stations
    n_users = np.bincount(home, minlength=n_stations)

    def typical_in_cell(values: NDArray[np.float64]) -> NDArray[np.float64]:
        logs = np.log(values)
        means = np.bincount(home, logs, n_stations) / np.maximum(n_users, 1)
        return np.asarray(np.exp(np.where(n_users, means, logs.mean())))

    own_snr, power = own_links(scenario.radio, network)
    tolerated = power * own_snr / linear(scenario.radio.admission_sinr_db)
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
