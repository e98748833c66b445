"""The Stable-Baselines3 vector env. Importing this file imports torch."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.envs.batch import Batch
from cellular_dsa_env.envs.setup import Blocks, HasSetup, RewardFunction, Setup, Stations
from cellular_dsa_env.extras import needs_extra
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.player import OUTCOMES
from cellular_dsa_env.running.station_agents import Agents
from cellular_dsa_env.scenario import Scenario

with needs_extra("sb3"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

FIRST_TRAINING_SEED = 2**32


class SB3VecEnv(HasSetup, VecEnv):
    """Many single-agent envs, stepped in one compiled call, in SB3's conventions.

    Args:
        exact_seeds: After `seed(s)`, give env `i` the very seed `s + i`. By default 2**32 is added
            to a smaller seed, so that training never meets a layout or a call that is scored.

    Attributes:
        last_results: For each env, the result of the last episode that it finished, or None.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path = "grid49",
        num_envs: int = 1,
        *,
        exact_seeds: bool = False,
        hours: float | None = None,
        max_cycles: int | None = None,
        warmup_hours: float = 0.0,
        observe: Blocks = None,
        controlled: Stations = None,
        others: Agents | None = None,
        drop_penalty: float = 0.0,
        drop_blame: Literal["victim", "culprit"] = "victim",
        reward_fn: RewardFunction | None = None,
        dict_observations: bool = False,
        log_calls: bool = False,
        render_mode: str | None = None,
        **overrides: Any,
    ) -> None:
        self.setup = setup = Setup(locals())
        self._batch = Batch(setup, num_envs)
        self._seed_shift = 0 if exact_seeds else FIRST_TRAINING_SEED
        self.layout, self.render_mode = setup.layout, render_mode
        self.last_results = self._batch.last_results
        super().__init__(num_envs, setup.observation_space(), setup.action_space())
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}

    def reset(self) -> Any:
        """Begin an episode in every env, with the seeds of the last call of `seed`."""
        rows, masks = self._batch.blanks()
        shift, seeds = self._seed_shift, self._seeds
        seeds = [seed + shift if seed is not None and 0 <= seed < shift else seed for seed in seeds]
        self._batch.reset(dict(enumerate(seeds)), rows, masks)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [{"action_mask": mask} for mask in masks]
        if self.render_mode == "human":
            self.get_images()
        return self._batch.observations(rows, masks)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        """Carry out the actions. An env whose episode ends begins the next at once."""
        batch = self._batch
        rows, masks, rewards, feedback, ended = batch.step(self._actions)
        dones = batch.resting.copy()
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "outcome": OUTCOMES[outcome]}
            for mask, outcome in zip(masks, feedback["outcome"].tolist())
        ]
        if batch.setup.tells_drops_caused:
            for info, drops_caused in zip(infos, feedback["drops_caused"].tolist()):
                info["drops_caused"] = drops_caused
        for index in ended:
            last = batch.observations(rows[index].copy(), masks[index].copy())
            infos[index] |= {"terminal_observation": last, "TimeLimit.truncated": True}
            self.reset_infos[index] = {"action_mask": masks[index]}
        if ended:
            batch.reset(dict.fromkeys(ended), rows, masks)
        if self.render_mode == "human":
            self.get_images()
        return batch.observations(rows, masks), rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Each caller's free channels and the refusal."""
        return self._batch.action_masks()

    def results(self) -> list[Result]:
        """Each env's current episode so far, as `simulate` would report it."""
        return self._batch.results()

    def get_images(self) -> list[Any]:
        return self._batch.render(self.render_mode)

    def close(self) -> None:
        self._batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Each env has its own entry of `last_results`. They share all other attributes."""
        value, is_own = getattr(self, attr_name), attr_name in ("last_results", "reset_infos")
        return [value[index] if is_own else value for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the envs are fixed when they are made")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """The envs' methods are `action_masks`, `result` and `render`."""
        methods: dict[str, Any] = {
            "action_masks": self.action_masks,
            "result": self.results,
            "render": self.get_images,
        }
        if method_name not in methods:
            raise AttributeError(
                f"the envs have no method {method_name}, only {', '.join(methods)}"
            )
        values = methods[method_name](*args, **kwargs)
        return list(values) if indices is None else [values[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
