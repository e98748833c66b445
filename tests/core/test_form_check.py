"""A compiled agent's first calls are compared with its Python form: only rounding may differ."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ

BUSY = dsa.load_scenario("grid9", load_erlangs=30)


def run(cls, **options):
    agent = type(cls.__name__, (cls, dsa.CompiledAgent), {}, **options)()
    return dsa.simulate(BUSY, agent, max_cycles=2000)


class Linear(dsa.Agent):
    def start(self, station):
        self.weights = np.full((station.n_channels, station.n_channels), 0.1, np.float32)

    def choose(self, call, rng):
        values = (self.weights * (call.recent_outcomes + np.float32(0.3))).sum(axis=1)
        return dsa.best_free_channel(values, call.busy, rng)

    def learn(self, call, channel, outcome):
        if channel != call.refuse:
            seen = call.recent_outcomes + np.float32(0.3)
            error = (outcome == dsa.Outcome.ACCEPTED) - (self.weights[channel] * seen).sum()
            self.weights[channel] += 0.01 * error * seen


class Softmax(dsa.Agent):
    def start(self, station):
        self.logits, self.baseline = np.zeros(station.n_channels, np.float32), np.float32(0)

    def choose(self, call, rng):
        weights = np.exp(self.logits) * (1 - call.busy)
        return np.searchsorted(np.cumsum(weights), rng.random() * weights.sum())

    def learn(self, call, channel, outcome):
        reward = 1.0 if outcome == dsa.Outcome.ACCEPTED else -1.0
        self.baseline += 0.05 * (reward - self.baseline)
        if channel != call.refuse:
            self.logits[channel] += 0.1 * (reward - self.baseline)


class CountsInFloats(dsa.Agent):
    def start(self, station):
        self.wins, self.losses = np.zeros((2, station.n_channels), np.float32)

    def choose(self, call, rng):
        return dsa.best_free_channel(0.1 * self.wins - 0.3 * self.losses, call.busy, rng)

    def learn(self, call, channel, outcome):
        if channel != call.refuse:
            (self.wins if outcome == dsa.Outcome.ACCEPTED else self.losses)[channel] += 1


class Stateless(dsa.Agent):
    def choose(self, call, rng):
        return dsa.best_free_channel(0.1 * call.recent_outcomes + 7.0, call.busy, rng)


@pytest.mark.parametrize("cls", [Linear, Softmax, CountsInFloats, Stateless])
def test_rounding_refuses_no_float32_learner(cls):
    assert run(cls).offered == 2000


class Sorts(dsa.Agent):
    def choose(self, call, rng):
        pairs = [(call.busy[channel], channel) for channel in range(call.n_channels)]
        return sorted(pairs, key=lambda pair: pair[0])[0][1]


class Overflows(dsa.Agent):
    salt = 3

    def choose(self, call, rng):
        return 0

    def learn(self, call, channel, outcome):
        self.salt *= 3


class Broadcasts(dsa.Agent):
    def choose(self, call, rng):
        values = np.zeros(call.n_channels + 1)
        values -= call.busy
        return values.argmax()


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        (Sorts, r"Sorts.choose, at call 1 \(station \d\), returns \d+ when compiled but 0 in"),
        (Overflows, r"Overflows.learn, at call \d+ .* leaves self.salt .* check=False"),
        (Broadcasts, "call 1 .* ValueError in Python: .*broadcast.*test_form_check.py, line"),
    ],
)
def test_a_real_difference_names_its_call_unless_the_class_opts_out(cls, message):
    with pytest.raises(dsa.AgentError, match=message):
        run(cls)
    if cls is not Broadcasts:
        assert run(cls, check=False).offered == 2000


def test_envs_check_their_agents_too():
    agent = type("Sorts", (Sorts, dsa.CompiledAgent), {})()
    with pytest.raises(dsa.AgentError, match="when compiled"):
        dsa.SingleAgentEnv(BUSY, controlled=[0], others=agent).reset(seed=0)
    with pytest.raises(dsa.AgentError, match="when compiled"):
        dsa.play(dsa.parallel_env(BUSY), [agent] + [WoLFQ()] * 8)


def test_the_check_leaves_the_agents_globals_as_they_were():
    board = np.zeros(1)

    class Counts(dsa.Agent):
        def start(self, station):
            self.board = board

        def choose(self, call, rng):
            self.board[0] += 1
            return 0

    assert (run(Counts).needs, board[0]) == (("shared_memory",), 2000)
