"""The event-driven PettingZoo AEC env."""

from typing import Any

import numpy as np
import pettingzoo

from cellular_dsa_env.engine.reporting import Summary, View
from cellular_dsa_env.envs.base import ResetNeededError, with_mask
from cellular_dsa_env.envs.stations import StationsEnv
from cellular_dsa_env.running.player import OUTCOMES, checked_action


class AECEnv(StationsEnv, pettingzoo.AECEnv):
    """The selected agent is the station with the call. A step touches only those it concerns.

    `last()` tells a station what has happened since its previous turn: the reward, the outcome
    of that turn, and the channels of the calls that it has lost.
    """

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed)
        names = self._stations
        self.agents = list(names)
        self.rewards = dict.fromkeys(names, 0.0)
        self._cumulative_rewards = dict.fromkeys(names, 0.0)
        self._last_rewards: dict[str, float] = {}
        self.terminations = dict.fromkeys(names, False)
        self.truncations = dict.fromkeys(names, False)
        self._skip_agent_selection = None
        self._idle_mask = np.eye(1, self.layout.n_channels + 1, self.layout.n_channels, np.int8)[0]
        self.infos: dict[str, Any] = {
            name: {"action_mask": self._idle_mask.copy()} for name in names
        }
        self._select_caller()
        self._amend_info(self.agent_selection, action_mask=self._mask)

    def observe(self, agent: str) -> Any:
        """What a station observes now."""
        if agent == self.caller:
            row, mask = self._row.copy(), self._mask
        else:
            view = View(offsets=self.layout.offsets, stations=np.array([self._stations[agent]]))
            (row,), (mask,) = self._observe_all(view, self.layout)
        return with_mask(row, mask.copy()) if self.setup.dict_observations else row

    def step(self, action: Any) -> None:
        """Carry out the selected station's action; None, once the episode is over."""
        if not self._is_running:
            if not self.agents:
                raise ResetNeededError.for_step(self._has_begun)
            self._was_dead_step(action)
            return
        name = self.agent_selection
        is_last = self._decide(checked_action(action, self._stations[name], self.layout.n_channels))
        _, decider, outcome, reward, caused, n_drops = self._select_caller()

        self._cumulative_rewards[name] = 0.0
        for rewarded in self._last_rewards:
            self.rewards[rewarded] = 0.0
        self._last_rewards = self._rewards(decider, reward, n_drops)
        for rewarded, reward in self._last_rewards.items():
            self.rewards[rewarded] = reward
            self._cumulative_rewards[rewarded] += reward

        info = self.infos[name] = {
            "action_mask": self._idle_mask.copy(),
            "outcome": OUTCOMES[outcome],
            "dropped_channels": (),
        }
        if self.setup.tells_drops_caused:
            info["drops_caused"] = caused
        for station, channel in self._controls.drops(n_drops) if n_drops else ():
            earlier = self.infos[self._names[station]].get("dropped_channels", ())
            self._amend_info(self._names[station], dropped_channels=(*earlier, channel))
        self._amend_info(self.agent_selection, action_mask=self._mask)
        if is_last:
            for name in self.agents:
                self.truncations[name] = True
                self._amend_info(name, **{"TimeLimit.truncated": True})

    def _select_caller(self) -> Summary:
        self._row = np.empty(self.layout.size, np.float32)
        self._mask = np.empty(self.layout.n_channels + 1, np.int8)
        summary = self._controls.report_caller(self._row, self._mask)
        self.agent_selection = self._names[summary[0]]
        self.caller = None if self._controls.episode.ended else self.agent_selection
        return summary

    def _amend_info(self, name: str, **entries: Any) -> None:
        """In a new dict, since the user may have kept the old one."""
        self.infos[name] = self.infos[name] | entries
