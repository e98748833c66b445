"""The figures by which 3GPP calibrates a simulator's large-scale model."""

from typing import NamedTuple

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.generation.network import draw_network
from cellular_dsa_env.settings import ScenarioSettings


class LinkLevels(NamedTuple):
    """For each user, its link with its strongest cell.

    Attributes:
        coupling_loss_db: The path loss, walls and shadowing, less the antenna's gain.
        sinr_db: The wideband SINR at the user, while every cell sends at the full power.
        sir_db: The same without the noise.
    """

    coupling_loss_db: Floats
    sinr_db: Floats
    sir_db: Floats


def link_levels(scenario: ScenarioSettings, seed: int = 0) -> LinkLevels:
    """Draw a layout, and return its users' coupling loss, wideband SINR and SIR."""
    network = draw_network(scenario, seed)
    home, snr_db = network.best_station, network.best_snr_db.astype(float)
    is_other = np.arange(scenario.n_stations) != home[:, None]
    interference = network.snr.sum(axis=1, dtype=float, where=is_other)
    with np.errstate(divide="ignore"):
        return LinkLevels(
            network.cells.power_dbm[home] - scenario.radio.noise_dbm - snr_db,
            snr_db - 10 * np.log10(1 + interference),
            snr_db - 10 * np.log10(interference),
        )
