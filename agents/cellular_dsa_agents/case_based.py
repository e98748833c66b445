"""Case-based reinforcement learning: the case-based paper, Algorithm 1."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_agents.qcac import QCAC, control_admission
from cellular_dsa_agents.wolf import learn_from_attempt
from cellular_dsa_env import Call, Outcome, Station, best_free_channel, compiled


class CaseBasedQ(QCAC, cache=True):
    """`wolf` with one Q-table for each on/off pattern of the network.

    Attributes:
        admission_control: Whether to run Q-CAC too, with the parameters of `qcac`.
        tables: The Q-tables, by pattern and channel.
        q: The Q-table that was used last.
    """

    name = "case-based"
    needs = ("topology",)
    admission_control: bool = False

    def start(self, station: Station) -> None:
        super().start(station)
        self.tables = np.zeros((station.n_patterns, station.n_channels))
        self.seen = np.zeros(station.n_patterns, np.bool_)
        self.pattern = -1

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        if call.pattern != self.pattern:
            _recall_case(self, call.pattern)
        return best_free_channel(self.q, call.busy, rng, self.threshold)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        learn_from_attempt(self, channel, outcome)
        if channel != call.refuse:
            self.tables[self.pattern, channel] = self.q[channel]
        if self.admission_control:
            control_admission(self, call, outcome)


@compiled
def _recall_case(agent: CaseBasedQ, pattern: int) -> None:
    """Take up the pattern's table. A new pattern starts from a copy of the table last used."""
    if agent.seen[pattern]:
        _copy(agent.tables[pattern], agent.q)
    else:
        _copy(agent.q, agent.tables[pattern])
    agent.seen[pattern] = True
    agent.pattern = pattern


@compiled
def _copy(source: NDArray[np.float64], target: NDArray[np.float64]) -> None:
    for channel in range(len(source)):  # `target[:] = source` takes seconds to compile
        target[channel] = source[channel]
