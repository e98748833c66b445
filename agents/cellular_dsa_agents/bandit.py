"""What the bandit agents have in common: each channel's fading record of rewards."""

import numpy as np

from cellular_dsa_agents.parameters import NonNegative, Positive, Share
from cellular_dsa_env import Call, CompiledAgent, Outcome, Station, compiled


class DiscountedBandit(CompiledAgent):
    """An acceptance earns 1 and an SINR failure 0. Old attempts fade, as neighbours learn too.

    Attributes:
        discount: Each attempt multiplies the weight of all earlier ones by this.
        prior_attempts: Successes that each channel is credited with, and that never fade.
        drop_penalty: What a drop takes from its channel's rewards.
        rewards: Each channel's discounted sum of rewards.
        attempts: Each channel's discounted number of attempts.
    """

    discount: Share = 0.99999
    prior_attempts: Positive = 10.0
    drop_penalty: NonNegative = 2.0

    def start(self, station: Station) -> None:
        self.rewards = np.zeros(station.n_channels)
        self.attempts = np.zeros(station.n_channels)
        self.scores = np.zeros(station.n_channels)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        if outcome != Outcome.ACCEPTED and outcome != Outcome.LOW_SINR:
            return
        rewards, attempts, discount = self.rewards, self.attempts, self.discount
        for each in range(len(rewards)):
            rewards[each] *= discount
            attempts[each] *= discount
        rewards[channel] += outcome == Outcome.ACCEPTED
        attempts[channel] += 1.0

    def on_drop(self, channel: int) -> None:
        self.rewards[channel] -= self.drop_penalty


@compiled
def estimate(agent: DiscountedBandit, channel: int) -> tuple[float, float]:
    """A channel's mean reward, and the number of attempts behind it."""
    attempts = agent.attempts[channel] + agent.prior_attempts
    rewards = agent.rewards[channel] + agent.prior_attempts
    return rewards / attempts, attempts
