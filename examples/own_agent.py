"""A learner in plain Python. It also runs as `--agent examples/own_agent.py:EpsilonGreedy`."""

import numpy as np

import cellular_dsa_env as dsa


class EpsilonGreedy(dsa.Agent):
    epsilon = 0.001
    rate = 0.05

    def start(self, station):
        self.values = np.zeros(station.n_channels)

    def choose(self, call, rng):
        if rng.random() < self.epsilon:
            return rng.integers(call.n_channels)
        return dsa.best_free_channel(self.values, call.busy, rng)

    def learn(self, call, channel, outcome):
        if outcome == dsa.Outcome.ACCEPTED:
            self.values[channel] += self.rate * (1 - self.values[channel])
        elif outcome == dsa.Outcome.LOW_SINR:
            self.values[channel] += self.rate * (-4 - self.values[channel])


if __name__ == "__main__":
    print(dsa.simulate("grid9", EpsilonGreedy(), hours=24, seed=0))
    print(dsa.play(dsa.parallel_env("grid9", hours=24), EpsilonGreedy(), seed=0))
