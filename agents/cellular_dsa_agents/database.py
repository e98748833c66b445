"""The simplest way to share a band with incumbents: ask their database."""

import numpy as np

from cellular_dsa_agents.sensing import Sensing
from cellular_dsa_env import Call, best_free_channel


class Database(Sensing, cache=True):
    """`sensing`, among the channels on which the database says that the call harms no incumbent."""

    name = "database"
    needs = ("sensing", "incumbents")

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        for channel, would_harm in enumerate(call.would_harm):
            sinr_db = call.snr_db - call.interference_db[channel]
            self.sinr_db[channel] = -np.inf if would_harm else sinr_db
        return best_free_channel(self.sinr_db, call.busy, rng, self.least_sinr_db)
