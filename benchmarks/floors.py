"""Envs that simulate nothing: the least that each API can cost."""

from typing import Any

import numpy as np


class EmptyParallelEnv:
    """Returns fresh arrays, masks and dicts of the right sizes, as a parallel env must."""

    def __init__(self, names: list[str], observation_size: int, n_actions: int) -> None:
        self.agents, self.caller = names, names[0]
        self._shapes = (len(names), observation_size), (len(names), n_actions)
        self._zeros, self._falses = dict.fromkeys(names, 0.0), dict.fromkeys(names, False)

    def step(self, actions: dict[str, int]) -> tuple[dict[str, Any], ...]:
        rows, masks = np.zeros(self._shapes[0], np.float32), np.ones(self._shapes[1], np.int8)
        observations: dict[str, Any] = self._zeros.copy()
        infos: dict[str, Any] = self._zeros.copy()
        for name, row, mask in zip(self.agents, rows, masks):
            observations[name], infos[name] = row, {"action_mask": mask}
        return observations, self._zeros.copy(), self._falses.copy(), self._falses.copy(), infos


class EmptySingleEnv:
    """The same, for one agent."""

    def __init__(self, observation_size: int, n_actions: int) -> None:
        self._observation_size, self._n_actions = observation_size, n_actions

    def step(self, action: int) -> tuple[Any, ...]:
        info = {"action_mask": np.ones(self._n_actions, np.int8)}
        return np.zeros(self._observation_size, np.float32), 0.0, False, False, info
