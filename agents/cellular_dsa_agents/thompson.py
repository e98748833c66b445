"""Thompson sampling, with a Gaussian belief about each channel."""

import math

import numpy as np

from cellular_dsa_agents.bandit import DiscountedBandit, estimate
from cellular_dsa_agents.parameters import NonNegative
from cellular_dsa_env import Call, best_free_channel


class ThompsonSampling(DiscountedBandit, cache=True):
    """Draws a plausible mean reward for each channel, and takes the best free one.

    Attributes:
        noise: The standard deviation that it assumes of one reward.
    """

    name = "thompson"
    noise: NonNegative = 0.05

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        for channel in range(call.n_channels):
            mean, attempts = estimate(self, channel)
            self.scores[channel] = mean + self.noise / math.sqrt(attempts) * rng.standard_normal()
        return best_free_channel(self.scores, call.busy, rng)
