"""Fractional power control, in the form in which the engine applies it."""

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.settings import Radio


def power_control_factors(radio: Radio, full_power_dbm: Floats) -> Floats:
    """For each station, k such that p0 + alpha loss is k SNR ** -alpha of the full power.

    The SNR is that at full power. Without power control, there are none.
    """
    if radio.p0_dbm is None:
        return np.empty(0)
    budget_db = full_power_dbm - radio.noise_dbm  # less the SNR, it is the loss
    return np.asarray(10 ** ((radio.p0_dbm + radio.alpha * budget_db - full_power_dbm) / 10))


def controlled_snr(radio: Radio, snr: Floats, full_power_dbm: Floats) -> Floats:
    """The linear SNR of links under power control, from their SNR at these full powers."""
    if radio.p0_dbm is None:
        return snr
    return np.minimum(power_control_factors(radio, full_power_dbm) * snr ** (1 - radio.alpha), snr)
