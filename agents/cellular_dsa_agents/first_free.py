"""First fit, which crowds every station onto the same channels."""

import numpy as np

from cellular_dsa_env import Call, CompiledAgent


class FirstFree(CompiledAgent, cache=True):
    """Takes the free channel with the lowest number."""

    name = "first-free"

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        for channel, busy in enumerate(call.busy):
            if not busy:
                return channel
        return call.refuse
