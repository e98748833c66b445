"""Compare an agent of your own with the papers', and find the load that each can serve.

python examples/compare_agents.py   # writes results/compare-agents; run it again to resume
"""

import numpy as np

import cellular_dsa_env as dsa
from cellular_dsa_baselines import compare, usable_load


class Sticky(dsa.CompiledAgent):
    """Keeps an order of channels, and sends one that fails to the back."""

    def start(self, station):
        self.rank = np.zeros(station.n_channels)

    def choose(self, call, rng):
        return dsa.best_free_channel(self.rank, call.busy, rng)

    def learn(self, call, channel, outcome):
        if outcome == dsa.Outcome.ACCEPTED:
            self.rank[channel] += 1
        elif outcome == dsa.Outcome.LOW_SINR:
            self.rank[channel] = -1


agents = ["wolf", "sensing", Sticky()]
study = compare(
    "grid9", agents, loads=[6, 12, 18], seeds=10, hours=24, out="results/compare-agents"
)
print(study.differences("wolf").query("metric == 'dropping'").to_string(index=False))

usable = usable_load("grid9", agents, seeds=10, hours=24)
print(usable)
print(usable.ratios("wolf").to_string(index=False))
