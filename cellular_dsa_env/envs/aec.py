"""The event-driven PettingZoo AEC env."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pettingzoo

from cellular_dsa_env.envs.base import ResetNeededError
from cellular_dsa_env.envs.stations import StationsEnv
from cellular_dsa_env.running.agent_caller import OUTCOMES, checked_action
from cellular_dsa_env.running.stepper import Stepper, interface_of


class AECEnv(StationsEnv, pettingzoo.AECEnv):
    """The selected agent is the station with the call. A step touches only those it concerns.

    `last()` tells a station what has happened since its previous turn: the reward, the outcome
    of that turn, and the calls that it has lost.
    """

    agent_selection = ""
    _unseen: list[Any] = []

    def _make_spaces(self) -> None:
        if self.config.step_seconds:
            raise ValueError(
                "in timed steps all stations act at once: use parallel_env, and "
                "pettingzoo.utils.parallel_to_aec if you need turns"
            )
        super()._make_spaces()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed, options)
        names, n_actions = self._stations, self.layout.n_actions
        self.agents = list(names)
        self.rewards, self._cumulative_rewards = self._zeros.copy(), self._zeros.copy()
        self.terminations, self.truncations = self._falses.copy(), self._falses.copy()
        self._paid: Iterable[str] = ()
        self._skip_agent_selection = None
        self._idle_masks = {name: np.eye(1, n_actions, n_actions - 1, np.int8)[0] for name in names}
        self.infos: dict[str, Any] = {
            name: {"action_mask": mask} for name, mask in self._idle_masks.items()
        }
        self._probe = Stepper(self.episode, interface_of(self.layout, [0]))
        row, mask, (caller, *_) = self._stepper.observe_caller()
        self.agent_selection = self._names[caller]
        self.caller = None if self.episode.ended else self.agent_selection
        self.infos[self.agent_selection]["action_mask"] = mask
        self._fix(self.infos)
        self._unseen = [row]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Yield each selected agent in turn. A generator costs less than PettingZoo's iterator."""
        self._require_episode()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def observe(self, agent: str) -> Any:
        """Return what a station observes now."""
        if self._unseen and agent == self.caller:
            row = self._unseen.pop()
        else:
            self._require_episode()
            self._probe.interface.stations[0] = self._stations[agent]
            row = self._probe.observe_stations()[0][0]
        if self.config.row_key:
            return self.config.observation(row, self.infos[agent]["action_mask"].copy())
        return row

    def step(self, action: Any) -> None:
        """Carry out the selected station's action; None, once the episode is over."""
        if not self._is_running:
            if not self.agents:
                raise ResetNeededError.for_step(self._has_begun)
            self._was_dead_step(action)
            return
        name, stepper, infos = self.agent_selection, self._stepper, self.infos
        action = checked_action(action, self._stations[name], self.layout.refuse)
        row, mask, summary = stepper.step_caller(action)
        caller, outcome, reward, caused, n_drops, n_deliveries = summary
        self._unseen = [row]
        self.caller = self.agent_selection = selected = self._names[caller]

        rewards, owed = self.rewards, self._cumulative_rewards
        for paid in self._paid:
            rewards[paid] = 0.0
        if (n_events := n_drops + n_deliveries) or self.config.reward_fn:
            owed[name] = 0.0
            self._paid = step_rewards = self._rewards(name, reward, n_events)
            for paid, reward in step_rewards.items():
                rewards[paid] = reward
                owed[paid] += reward
        else:
            rewards[name] = owed[name] = reward
            self._paid = (name,)

        # Always in new dicts, since the user may have kept the old ones
        infos[name] = {
            "action_mask": self._idle_masks[name],
            "outcome": OUTCOMES[outcome],
            "dropped_channels": (),
            "cost": 0.0,
        }
        if self.config.tells_drops_caused:
            infos[name]["drops_caused"] = caused
        if self.config.infos.are_fixed:
            infos[name] = self.config.infos.fixed(infos[name])
        if n_events:
            self._tell_of_events(infos, n_drops, n_deliveries)
        info = infos[selected] = infos[selected].copy()
        info["action_mask"] = mask
        info.setdefault("cost", 0.0)
        if stepper.episode.ended:
            self._end(self.truncations, infos)
        if self.render_mode == "human":
            self.render()
