"""The PettingZoo parallel env."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo

from cellular_dsa_env.engine.stepping import Summary
from cellular_dsa_env.envs.base import ResetNeededError
from cellular_dsa_env.envs.infos import one_for_each
from cellular_dsa_env.envs.stations import ByAgent, StationsEnv
from cellular_dsa_env.running.agent_caller import OUTCOMES, checked_action


class ParallelEnv(StationsEnv, pettingzoo.ParallelEnv):
    """Every station is present at every step. Unless steps are timed, only `env.caller` chooses."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed, options)
        self.agents = list(self._stations)
        if self.config.step_seconds:
            rows = self._stepper.observe_stations()[0]
            observations = dict(zip(self.agents, rows))
            infos: ByAgent = {name: {} for name in self.agents}
        else:
            observations, infos, _ = self._observe()
            for info in infos.values():  # given any key but the mask, TorchRL expects no others
                del info["cost"]
        return observations, self._fix(infos)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Carry out the caller's action, which is all it needs, or everyone's in a timed step."""
        if not self._is_running:
            raise ResetNeededError.for_step(self._has_begun)
        step = self._step_by_time if self.config.step_seconds else self._step_by_call
        observations, rewards, infos = step(actions)
        truncations = self._falses.copy()
        if self._stepper.episode.ended:
            self._end(truncations, infos)
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return observations, rewards, self._falses.copy(), truncations, self._fix(infos)

    def _step_by_time(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        names = self.possible_agents
        try:
            scores = np.array([actions[name] for name in names], np.float64)
        except KeyError, TypeError, IndexError, ValueError:
            scores = None
        if scores is None or scores.shape[1:] != (self.layout.refuse,):
            raise ValueError(
                f"in a timed step, actions must be a dict with {self.layout.refuse} scores "
                f"for each of the {len(names)} agents"
            )
        rows, rewards, totals = self._take_timed_step(scores)
        parts = rows, rewards.tolist(), one_for_each(self.config.infos.of_stations(totals))
        return tuple(dict(zip(names, part)) for part in parts)

    def _step_by_call(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        decider = self.caller  # None in an episode that has no calls at all
        self._stepper.decide(0 if decider is None else self._action_of(decider, actions))
        observations, infos, (_, outcome, reward, caused, n_drops, n_deliveries) = self._observe()
        rewards = self._zeros.copy()
        if decider is not None:
            rewards.update(self._rewards(decider, reward, n_drops + n_deliveries))
            info = infos[decider]
            info["outcome"], info["dropped_channels"] = OUTCOMES[outcome], ()
            if self.config.tells_drops_caused:
                info["drops_caused"] = caused
        if n_drops or n_deliveries:
            self._tell_of_events(infos, n_drops, n_deliveries)
        return observations, rewards, infos

    def _action_of(self, caller: str, actions: Mapping[str, Any]) -> int:
        try:
            action = actions[caller]
        except KeyError, TypeError, IndexError:
            raise ValueError(
                f"{caller} has the call, so actions must be a dict with its action"
            ) from None
        return checked_action(action, self._stations[caller], self.layout.refuse)

    def _observe(self) -> tuple[ByAgent, ByAgent, Summary]:
        rows, masks, summary = self._stepper.observe_stations()
        self.caller = self._names.get(summary[0])
        # Copies of a dict with the right keys never have to grow, which saves a tenth of a step.
        observations: ByAgent = self._zeros.copy()
        infos: ByAgent = self._zeros.copy()
        for name, row, mask in zip(self._stations, rows, masks):
            observations[name], infos[name] = row, {"action_mask": mask, "cost": 0.0}
        if self.config.row_key:
            observations.update(zip(self._stations, map(self.config.observation, rows, masks)))
        return observations, infos, summary
