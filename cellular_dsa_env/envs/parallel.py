"""The PettingZoo parallel env."""

from collections.abc import Mapping
from typing import Any

import pettingzoo

from cellular_dsa_env.engine.stepping import Summary
from cellular_dsa_env.envs.base import ResetNeededError, with_mask
from cellular_dsa_env.envs.stations import ByAgent, StationsEnv
from cellular_dsa_env.running.player import OUTCOMES, checked_action


class ParallelEnv(StationsEnv, pettingzoo.ParallelEnv):
    """Every station is present at every step, and only `env.caller` has a real choice."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed)
        self.agents = list(self._stations)
        return self._observe()[:2]

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Carry out the caller's action. The others are ignored, and may be left out."""
        if not self._is_running:
            raise ResetNeededError.for_step(self._has_begun)
        decider = self.caller  # None in an episode that has no calls at all
        self._stepper.decide(0 if decider is None else self._action_of(decider, actions))
        observations, infos, (_, _, outcome, reward, caused, n_drops) = self._observe()
        rewards, truncations = self._zeros.copy(), self._falses.copy()
        if decider is not None:
            rewards.update(self._rewards(decider, reward, n_drops))
            info = infos[decider]
            info["outcome"], info["dropped_channels"] = OUTCOMES[outcome], ()
            if self.setup.tells_drops_caused:
                info["drops_caused"] = caused
        if n_drops:
            self._tell_of_drops(infos, n_drops)
        if self._stepper.episode.ended:
            self._end(truncations, infos)
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return observations, rewards, self._falses.copy(), truncations, infos

    def _action_of(self, caller: str, actions: Mapping[str, Any]) -> int:
        try:
            action = actions[caller]
        except (KeyError, TypeError, IndexError):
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
            observations[name], infos[name] = row, {"action_mask": mask}
        if self.setup.dict_observations:
            observations.update(zip(self._stations, map(with_mask, rows, masks)))
        return observations, infos, summary
