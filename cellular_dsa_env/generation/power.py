"""Fractional power control, in the form in which the engine applies it."""

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.generation.network import Network
from cellular_dsa_env.settings import Radio


def power_control_factors(radio: Radio, full_power_dbm: Floats) -> Floats:
    """For each station, k such that p0 + alpha loss is k SNR ** -alpha of the full power.

    The SNR is that at full power. Without power control, there are none.
    """
    if radio.p0_dbm is None:
        return np.empty(0)
    budget_db = full_power_dbm - radio.noise_dbm  # less the SNR, it is the loss
    return np.asarray(10 ** ((radio.p0_dbm + radio.alpha * budget_db - full_power_dbm) / 10))


def own_links(radio: Radio, network: Network) -> tuple[Floats, Floats]:
    """Return each user's SNR at full power, and the share of that power which its link uses."""
    home = network.best_station
    snr = network.snr[np.arange(len(home)), home].astype(np.float64)
    if radio.p0_dbm is None:
        return snr, np.ones(len(snr))
    factors = power_control_factors(radio, network.cells.power_dbm)
    return snr, np.minimum(1, factors[home] * snr**-radio.alpha)


def controlled_snr(radio: Radio, snr: Floats, full_power_dbm: Floats) -> Floats:
    """The linear SNR of links under power control, from their SNR at these full powers."""
    if radio.p0_dbm is None:
        return snr
    return np.minimum(power_control_factors(radio, full_power_dbm) * snr ** (1 - radio.alpha), snr)
