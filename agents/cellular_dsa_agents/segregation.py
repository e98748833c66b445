"""Channel segregation, in which neighbours drift apart by favouring what has worked."""

import numpy as np

from cellular_dsa_agents.parameters import NonNegative, Positive
from cellular_dsa_env import Call, CompiledAgent, Outcome, Station, best_free_channel, compiled


class Segregation(CompiledAgent, cache=True):
    """Takes the free channel with the highest share of successes so far.

    Attributes:
        prior_trials: Each channel starts as if it had succeeded this often, so all get tried.
        drop_weight: A drop counts as this many failed trials.
        priority: Each channel's successes over its trials.
    """

    name = "segregation"
    prior_trials: Positive = 10.0
    drop_weight: NonNegative = 2.0

    def start(self, station: Station) -> None:
        self.priority = np.ones(station.n_channels)
        self.trials = np.full(station.n_channels, self.prior_trials)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.priority, call.busy, rng)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        if outcome == Outcome.ACCEPTED or outcome == Outcome.LOW_SINR:
            count_trials(self, channel, 1.0, outcome == Outcome.ACCEPTED)

    def on_drop(self, channel: int) -> None:
        count_trials(self, channel, self.drop_weight, False)


@compiled
def count_trials(agent: Segregation, channel: int, trials: float, success: bool) -> None:
    """Add so many trials, all with one result, to the channel's record."""
    agent.trials[channel] += trials
    agent.priority[channel] += trials / agent.trials[channel] * (success - agent.priority[channel])
