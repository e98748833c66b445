"""A yardstick that uses GLOBAL INFORMATION: no real station knows what a call would drop."""

import numpy as np

from cellular_dsa_agents.parameters import NonNegative
from cellular_dsa_env import Call, CompiledAgent, Station, best_free_channel


class AllKnowing(CompiledAgent, cache=True):
    """Uses global information: takes the first channel that admits the call and drops no other.

    Taking the first packs calls tightly, which leaves quiet channels for weak callers. It is
    greedy, so it is a yardstick and not an upper bound.

    Attributes:
        margin_db: The SINR that the first channel must have to spare, which moving calls need.
            If none has that much, it takes the harmless channel with the highest SINR.
    """

    name = "all-knowing"
    needs = ("sensing", "would_drop")
    margin_db: NonNegative = 0.0

    def start(self, station: Station) -> None:
        self.admission_sinr_db = station.admission_sinr_db
        self.spare_db = np.zeros(station.n_channels)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        for channel, interference_db in enumerate(call.interference_db):
            spare_db = call.snr_db - interference_db - self.admission_sinr_db
            self.spare_db[channel] = -np.inf if call.would_drop[channel] else spare_db
            if self.spare_db[channel] >= self.margin_db and not call.busy[channel]:
                return channel
        return best_free_channel(self.spare_db, call.busy, rng, 0.0)
