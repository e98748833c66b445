"""Standard inter-cell interference coordination: the DIAQ paper's baseline."""

import numpy as np

from cellular_dsa_env import Call, CompiledAgent, Station, best_free_channel


class ICIC(CompiledAgent, cache=True):
    """Takes a random free channel that no neighbour flags, and refuses if there is none."""

    name = "icic"
    needs = ("icic_flags",)

    def start(self, station: Station) -> None:
        self.allowed = np.zeros(station.n_channels)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        for channel, flagged in enumerate(call.flagged):
            self.allowed[channel] = 1.0 - flagged
        return best_free_channel(self.allowed, call.busy, rng, 1.0)
