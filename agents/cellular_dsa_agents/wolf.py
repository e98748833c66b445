"""Stateless Q-learning with Win-or-Learn-Fast rates: the Q-CAC paper, section III."""

import numpy as np

from cellular_dsa_agents.parameters import Share
from cellular_dsa_env import Call, CompiledAgent, Outcome, Station, best_free_channel, compiled


class WoLFQ(CompiledAgent, cache=True):
    """Takes the free channel with the highest Q-value. Equal rates give a fixed-rate learner.

    Attributes:
        success_rate: The learning rate after an acceptance.
        failure_rate: The learning rate after an SINR failure.
        q: The Q-value of each channel.
    """

    name = "wolf"
    success_rate: Share = 0.05
    failure_rate: Share = 0.2

    def start(self, station: Station) -> None:
        self.q = np.zeros(station.n_channels)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.q, call.busy, rng)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        learn_from_attempt(self, channel, outcome)


@compiled
def learn_from_attempt(agent: WoLFQ, channel: int, outcome: Outcome) -> None:
    """Equation 2, Q'(c) = Q(c) + alpha (r - Q(c)), if a channel was tried."""
    q = agent.q
    if outcome == Outcome.ACCEPTED:
        q[channel] += agent.success_rate * (1.0 - q[channel])
    elif outcome == Outcome.LOW_SINR:
        q[channel] += agent.failure_rate * (-1.0 - q[channel])
