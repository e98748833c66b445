"""The runs that wait for a worker, and which of them go together."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from cellular_dsa_baselines.studies.lineups import members_of
from cellular_dsa_baselines.studies.runs import Group, RunSpec, Workload
from cellular_dsa_env import CompiledAgent, Policy

MAX_GROUP = 64  # more are little faster, and a study that is killed loses the groups under way


class Waiting:
    """The agents take turns. A policy's runs go in groups, so that it is called once for many."""

    def __init__(self, workload: Workload, runs: Iterable[RunSpec] = ()) -> None:
        self._is_policy = [
            any(isinstance(agent, Policy) for agent in members)
            and all(isinstance(agent, Policy | CompiledAgent) for agent in members)
            for members in map(members_of, workload.agents)
        ]
        self._by_agent: dict[int, deque[RunSpec]] = {}
        self._n_of_policies = 0  # that wait or are under way
        for run in runs:
            self.add(run)

    def add(self, run: RunSpec) -> None:
        self._by_agent.setdefault(run.agent, deque()).append(run)
        self._n_of_policies += self._is_policy[run.agent]

    def take(self, n_workers: int) -> Group:
        """The next runs: as many as leave the other workers an equal share."""
        runs = self._by_agent.pop(agent := next(iter(self._by_agent)))
        share = min(math.ceil(self._n_of_policies / n_workers), MAX_GROUP)
        size = min(share, len(runs)) if self._is_policy[agent] else 1
        group = tuple(runs.popleft() for _ in range(size))
        if runs:
            self._by_agent[agent] = runs
        return group

    def end(self, run: RunSpec) -> None:
        """A run that was taken has its outcome."""
        self._n_of_policies -= self._is_policy[run.agent]

    def __bool__(self) -> bool:
        return bool(self._by_agent)

    def __iter__(self) -> Iterator[RunSpec]:
        return (run for runs in self._by_agent.values() for run in runs)
