"""The guard channel scheme, which blocks new calls so that handovers find room."""

import numpy as np

from cellular_dsa_agents.fixed_reuse import FixedReuse
from cellular_dsa_agents.parameters import Count
from cellular_dsa_env import Call, best_free_channel


class GuardChannel(FixedReuse, cache=True):
    """`fixed-reuse`, keeping the last free channels of its group for handovers.

    Attributes:
        guard_channels: A new call is refused unless more channels than this are free.
    """

    name = "guard-channel"
    guard_channels: Count = 1

    def spare_channels(self) -> int:
        return self.guard_channels

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        free = 0
        for channel, owned in enumerate(self.owned):
            free += owned > call.busy[channel]
        if free <= self.guard_channels and not call.handover:
            return call.refuse
        return best_free_channel(self.owned, call.busy, rng, 1.0)
