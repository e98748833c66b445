"""The Gymnasium env, in which one shared policy decides every call."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.engine.reporting import Summary
from cellular_dsa_env.engine.world import NONE
from cellular_dsa_env.envs.base import BaseEnv, ResetNeededError, with_mask
from cellular_dsa_env.envs.setup import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.running.player import OUTCOMES, checked_action
from cellular_dsa_env.scenario import Scenario


class SingleAgentEnv(BaseEnv, gymnasium.Env[Any, Any]):
    """Each observation is that of the station with the call, so every sample is a decision.

    Attributes:
        caller: The number of the station that the last observation belongs to.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}

    def __init__(self, scenario: Scenario | str | Path = "grid49", **arguments: Any) -> None:
        super().__init__(scenario, **arguments)
        self.observation_space = self.setup.observation_space()
        self.action_space = self.setup.action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed)
        super().reset(seed=None if seed is None else int(seed))
        observation, _ = self._observe()
        return observation, {"action_mask": self._mask}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Carry out the caller's action, and run on to the next call at a controlled station."""
        if not self._is_running:
            raise ResetNeededError.for_step(self._has_begun)
        is_last = self._decide(checked_action(action, self.caller, self.layout.n_channels))
        observation, (_, _, outcome, reward, caused, n_drops) = self._observe()
        info = {"action_mask": self._mask, "outcome": OUTCOMES[outcome], "dropped_channels": ()}
        if n_drops:
            info["dropped_channels"] = tuple(
                channel for _, channel in self._controls.drops(n_drops)
            )
        setup = self.setup
        if setup.tells_drops_caused:
            info["drops_caused"] = caused
        if setup.reward_fn is not None:
            reward = setup.rewards(self._controls.feedback(np.array([NONE]))).item()
        if is_last:
            info["TimeLimit.truncated"] = True
        return observation, reward, False, is_last, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The caller's free channels and the refusal, as MaskablePPO asks for them."""
        if not self._has_begun:
            raise ResetNeededError("no episode has begun: call reset() first")
        return self._mask.astype(np.bool_)

    def _observe(self) -> tuple[Any, Summary]:
        row = np.empty(self.layout.size, np.float32)
        mask = self._mask = np.empty(self.layout.n_channels + 1, np.int8)
        summary = self._controls.report_caller(row, mask)
        self.caller: int = summary[0]
        return with_mask(row, mask) if self.setup.dict_observations else row, summary
