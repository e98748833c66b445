"""The spectrum sensing baseline: the Q-CAC paper, section V."""

from typing import ClassVar

import numpy as np

from cellular_dsa_env import Call, CompiledAgent, Station, best_free_channel


class Sensing(CompiledAgent, cache=True):
    """Takes the free channel with the highest SINR, and refuses if that is too low to admit.

    Attributes:
        margin_db: How far above the admission threshold the SINR must be.
    """

    name = "sensing"
    needs: ClassVar[tuple[str, ...]] = ("sensing",)
    margin_db: float = 0.0

    def start(self, station: Station) -> None:
        self.least_sinr_db = station.admission_sinr_db + self.margin_db
        self.sinr_db = np.zeros(station.n_channels)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        sinr_db, snr_db = self.sinr_db, call.snr_db
        for channel, interference_db in enumerate(call.interference_db):
            sinr_db[channel] = snr_db - interference_db
        return best_free_channel(sinr_db, call.busy, rng, self.least_sinr_db)
