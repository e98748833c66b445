"""The floor that any learner should beat."""

import numpy as np

from cellular_dsa_env import Call, CompiledAgent, Station, best_free_channel


class RandomChoice(CompiledAgent, cache=True):
    """Takes any free channel, all being equally likely."""

    name = "random"

    def start(self, station: Station) -> None:
        self.indifference = np.zeros(station.n_channels)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.indifference, call.busy, rng)
