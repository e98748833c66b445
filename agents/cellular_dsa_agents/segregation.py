"""Channel segregation, in which neighbours drift apart by favouring what has worked."""

import numpy as np

from cellular_dsa_agents.parameters import NonNegative, Positive, Share
from cellular_dsa_env import Call, CompiledAgent, Outcome, Station, best_free_channel, compiled


class Segregation(CompiledAgent, cache=True):
    """Takes the free channel with the highest share of successes so far.

    Attributes:
        prior_trials: Each channel starts as if it had been tried this often.
        prior_priority: The share of successes in those trials.
        drop_weight: A drop counts as this many failed trials.
        priority: Each channel's successes over its trials.
    """

    name = "segregation"
    prior_trials: Positive = 10.0
    prior_priority: Share = 0.5
    drop_weight: NonNegative = 3.0

    def start(self, station: Station) -> None:
        self.priority = np.full(station.n_channels, self.prior_priority)
        self.trials = np.full(station.n_channels, self.prior_trials)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.priority, call.busy, rng)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        if outcome == Outcome.ACCEPTED or outcome == Outcome.LOW_SINR:
            _count_trials(self, channel, 1.0, outcome == Outcome.ACCEPTED)

    def on_drop(self, channel: int) -> None:
        _count_trials(self, channel, self.drop_weight, False)


@compiled
def _count_trials(agent: Segregation, channel: int, trials: float, success: bool) -> None:
    agent.trials[channel] += trials
    agent.priority[channel] += trials / agent.trials[channel] * (success - agent.priority[channel])
