"""Discounted UCB, the upper confidence bound for rewards that drift."""

import math

import numpy as np

from cellular_dsa_agents.bandit import DiscountedBandit, estimate
from cellular_dsa_agents.parameters import NonNegative
from cellular_dsa_env import Call, best_free_channel


class DiscountedUCB(DiscountedBandit, cache=True):
    """Takes the free channel with the highest upper bound on its mean reward.

    Attributes:
        exploration: c in the bound, mean + c sqrt(log(1 + all attempts) / its attempts).
    """

    name = "ucb"
    exploration: NonNegative = 0.01

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        all_attempts = 0.0
        for channel in range(call.n_channels):
            all_attempts += self.attempts[channel]
        width = self.exploration * math.sqrt(math.log1p(all_attempts))
        for channel in range(call.n_channels):
            mean, attempts = estimate(self, channel)
            self.scores[channel] = mean + width / math.sqrt(attempts)
        return best_free_channel(self.scores, call.busy, rng)
