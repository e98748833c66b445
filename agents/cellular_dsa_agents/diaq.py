"""Distributed ICIC accelerated Q-learning, from the paper of that name."""

import numpy as np

from cellular_dsa_agents.completion_q import CompletionQ
from cellular_dsa_agents.parameters import NonNegative
from cellular_dsa_env import Call, Station, best_free_channel


class DIAQ(CompletionQ, cache=True):
    """`completion-q`, choosing by Q less a penalty on the channels that a neighbour flags.

    Attributes:
        flag_penalty: Q-values lie within -1 and 1, so 3 puts every flagged channel last.
    """

    name = "diaq"
    needs = ("icic_flags",)
    flag_penalty: NonNegative = 3.0

    def start(self, station: Station) -> None:
        super().start(station)
        self.masked_q = np.zeros(station.n_channels)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        for channel, flagged in enumerate(call.flagged):
            self.masked_q[channel] = self.q[channel] - self.flag_penalty * flagged
        return best_free_channel(self.masked_q, call.busy, rng)
