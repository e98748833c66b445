"""The PettingZoo parallel env."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo

from cellular_dsa_env.engine.reporting import Summary
from cellular_dsa_env.engine.world import NONE, Outcome
from cellular_dsa_env.envs.base import ResetNeededError, with_mask
from cellular_dsa_env.envs.stations import StationsEnv
from cellular_dsa_env.running.player import OUTCOMES, checked_action

ByAgent = dict[str, Any]


class ParallelEnv(StationsEnv, pettingzoo.ParallelEnv):
    """Every station is present at every step, and only `env.caller` has a real choice."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed)
        names = self._stations
        self.agents = list(names)
        self._zeros, self._falses = dict.fromkeys(names, 0.0), dict.fromkeys(names, False)
        observations, masks, _ = self._observe()
        return observations, {name: {"action_mask": mask} for name, mask in zip(names, masks)}

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Carry out the caller's action. The others are ignored, and may be left out."""
        if not self._is_running:
            raise ResetNeededError.for_step(self._has_begun)
        is_last = self._decide(self._callers_action(actions))
        observations, masks, (_, decider, outcome, reward, caused, n_drops) = self._observe()

        idle = Outcome.IDLE
        infos: ByAgent = {
            name: {"action_mask": mask, "outcome": idle, "dropped_channels": ()}
            for name, mask in zip(self._stations, masks)
        }
        if decider != NONE:
            infos[self._names[decider]]["outcome"] = OUTCOMES[outcome]
        for station, channel in self._controls.drops(n_drops) if n_drops else ():
            infos[self._names[station]]["dropped_channels"] += (channel,)
        if self.setup.tells_drops_caused:
            for station, name in self._names.items():
                infos[name]["drops_caused"] = caused if station == decider else 0

        rewards = self._zeros | self._rewards(decider, reward, n_drops)
        truncations = self._falses.copy()
        if is_last:
            self.agents, self.caller = [], None
            for name, info in infos.items():
                truncations[name] = info["TimeLimit.truncated"] = True
        return observations, rewards, self._falses.copy(), truncations, infos

    def _callers_action(self, actions: Mapping[str, Any]) -> int:
        caller, n_channels = self.caller, self.layout.n_channels
        if caller is None:  # the episode has no calls at all
            return n_channels
        try:
            action = actions[caller]
        except (KeyError, TypeError, IndexError):
            raise ValueError(
                f"{caller} has the call, so actions must be a dict with its action"
            ) from None
        return checked_action(action, self._stations[caller], n_channels)

    def _observe(self) -> tuple[ByAgent, Any, Summary]:
        names, layout = self._stations, self.layout
        rows = np.empty((len(names), layout.size), np.float32)
        masks = np.empty((len(names), layout.n_channels + 1), np.int8)
        summary = self._controls.report_stations(rows, masks)
        self.caller = self._names.get(summary[0])
        observations = map(with_mask, rows, masks) if self.setup.dict_observations else rows
        return dict(zip(names, observations)), masks, summary
