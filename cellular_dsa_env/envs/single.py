"""The Gymnasium env, in which one shared policy decides every call."""

import functools
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.engine.stepping import ALL_AS_ONE
from cellular_dsa_env.envs.base import BaseEnv, ResetNeededError
from cellular_dsa_env.envs.infos import Info
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.running.agent_caller import OUTCOMES, checked_action


class SingleAgentEnv(BaseEnv, gymnasium.Env[Any, Any]):
    """Each observation is that of the station with the call, so every sample is a decision.

    In timed steps, observations and actions have a row for each controlled station.

    Attributes:
        caller: The number of the station that the last observation belongs to.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}

    def _make_spaces(self) -> None:
        self.observation_space = self.config.observation_space(is_team=True)
        self.action_space = self.config.action_space(is_team=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        config, info = self.config, Info()
        if config.step_seconds:
            observation = self._stepper.observe_stations()[0]
        else:
            row, mask, (caller, *_) = self._stepper.observe_caller()
            self.caller, self._mask, info["action_mask"] = caller, mask, mask
            observation = config.observation(row, mask)
        return observation, config.infos.fixed(info) if config.infos.are_fixed else info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Carry out the caller's action, and run on to the next call at a controlled station."""
        if not self._is_running:
            raise ResetNeededError.for_step(self._has_begun)
        stepper, config = self._stepper, self.config
        if config.step_seconds:
            row, rewards, totals = self._take_timed_step(action)
            reward, info = rewards.sum().item(), config.infos.of_team(totals)
        else:
            action = checked_action(action, self.caller, self.layout.refuse)
            row, mask, summary = stepper.step_caller(action)
            self.caller, outcome, reward, caused, n_drops, n_deliveries = summary
            self._mask = mask
            info = {
                "action_mask": mask,
                "outcome": OUTCOMES[outcome],
                "dropped_channels": (),
                "cost": 0.0,
            }
            if n_drops:
                channels = [channel for _, channel in stepper.drops(n_drops)]
                info = functools.reduce(config.infos.with_drop, channels, info)
            if n_deliveries:
                info = functools.reduce(config.infos.with_delivery, stepper.deliveries(), info)
            if config.tells_drops_caused:
                info["drops_caused"] = caused
            if config.reward_fn is not None:
                reward = config.rewards(stepper.feedback(ALL_AS_ONE)).item()
            if config.row_key:
                row = config.observation(row, mask)
        if is_last := stepper.episode.ended:
            self._is_running = False
            info |= config.infos.last(self.result())
        if self.render_mode == "human":
            self.render()
        return (
            row,
            reward,
            False,
            is_last,
            config.infos.fixed(info) if config.infos.are_fixed else info,
        )

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the caller's free channels and the refusal, as MaskablePPO asks for them."""
        self._require_episode()
        self.config.refuse_timed("action_masks()")
        return self._mask.astype(np.bool_)
