"""The Gymnasium env, in which one shared policy decides every call."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.engine.stepping import ALL_AS_ONE
from cellular_dsa_env.envs.base import BaseEnv, ResetNeededError, with_mask
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.running.player import OUTCOMES, checked_action


class SingleAgentEnv(BaseEnv, gymnasium.Env[Any, Any]):
    """Each observation is that of the station with the call, so every sample is a decision.

    Attributes:
        caller: The number of the station that the last observation belongs to.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}

    def _make_spaces(self) -> None:
        self.observation_space = self.setup.observation_space()
        self.action_space = self.setup.action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. A seed gives the layout and the calls that `simulate` has for it."""
        self._begin(seed)
        super().reset(seed=None if seed is None else int(seed))
        row, mask, (caller, *_) = self._stepper.observe_caller()
        self.caller, self._mask = caller, mask
        return with_mask(row, mask) if self.setup.dict_observations else row, {"action_mask": mask}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Carry out the caller's action, and run on to the next call at a controlled station."""
        if not self._is_running:
            raise ResetNeededError.for_step(self._has_begun)
        stepper, setup = self._stepper, self.setup
        action = checked_action(action, self.caller, self.layout.refuse)
        row, mask, (caller, _, outcome, reward, caused, n_drops) = stepper.step_caller(action)
        self.caller, self._mask = caller, mask
        info = {"action_mask": mask, "outcome": OUTCOMES[outcome], "dropped_channels": ()}
        if n_drops:
            info["dropped_channels"] = tuple(channel for _, channel in stepper.drops(n_drops))
        if setup.tells_drops_caused:
            info["drops_caused"] = caused
        if is_last := stepper.episode.ended:
            self._is_running, info["TimeLimit.truncated"] = False, True
        if setup.reward_fn is not None:
            reward = setup.rewards(stepper.feedback(ALL_AS_ONE)).item()
        if self.render_mode == "human":
            self.render()
        return (
            with_mask(row, mask) if setup.dict_observations else row,
            reward,
            False,
            is_last,
            info,
        )

    def action_masks(self) -> NDArray[np.bool_]:
        """The caller's free channels and the refusal, as MaskablePPO asks for them."""
        self._require_episode()
        return self._mask.astype(np.bool_)
