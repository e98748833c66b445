"""A learner that numba compiles into the event loop: only the base class differs."""

import numpy as np

import cellular_dsa_env as dsa


class DropShy(dsa.CompiledAgent):
    rate = 0.02
    drop_cost = 10.0

    def start(self, station):
        self.values = np.zeros(station.n_channels)

    def choose(self, call, rng):
        return dsa.best_free_channel(self.values, call.busy, rng)

    def learn(self, call, channel, outcome):
        if outcome == dsa.Outcome.ACCEPTED:
            self.values[channel] += self.rate * (1 - self.values[channel])
        elif outcome == dsa.Outcome.LOW_SINR:
            self.values[channel] += self.rate * (-4 - self.values[channel])

    def on_drop(self, channel):
        self.values[channel] += self.rate * (-self.drop_cost - self.values[channel])


if __name__ == "__main__":
    result = dsa.simulate("grid49", DropShy(), hours=500, warmup_hours=100, seed=0)
    print(result)
    print("The middle station's best channels:", np.argsort(-result.agents[24].values)[:5])
