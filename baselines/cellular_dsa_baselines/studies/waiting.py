"""The runs that wait for a worker, and which of them go together."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from cellular_dsa_baselines.studies.lineups import is_batched
from cellular_dsa_baselines.studies.runs import Group, RunSpec, Workload

MAX_GROUP = 128  # more are little faster, and a study that is killed loses the groups under way


class Waiting:
    """The agents take turns. A policy's runs go in groups, so that it is called once for many."""

    def __init__(self, workload: Workload, runs: Iterable[RunSpec] = ()) -> None:
        self._is_policy = [is_batched(lineup) for lineup in workload.agents]
        self._by_agent: dict[int, deque[RunSpec]] = {}
        self._n_of_policies = 0  # that wait or are under way
        for run in runs:
            self.add(run)

    def add(self, run: RunSpec) -> None:
        self._by_agent.setdefault(run.agent, deque()).append(run)
        self._n_of_policies += self._is_policy[run.agent]

    def take(self, n_workers: int) -> Group:
        """Take the next runs: as many as leave the other workers an equal share."""
        runs = self._by_agent.pop(agent := next(iter(self._by_agent)))
        share = min(math.ceil(self._n_of_policies / n_workers), MAX_GROUP)
        size = min(share, len(runs)) if self._is_policy[agent] else 1
        group = tuple(runs.popleft() for _ in range(size))
        if runs:
            self._by_agent[agent] = runs
        return group

    def end(self, run: RunSpec) -> None:
        """Note that a run which was taken has its outcome."""
        self._n_of_policies -= self._is_policy[run.agent]

    def __bool__(self) -> bool:
        return bool(self._by_agent)

    def __iter__(self) -> Iterator[RunSpec]:
        return (run for runs in self._by_agent.values() for run in runs)
