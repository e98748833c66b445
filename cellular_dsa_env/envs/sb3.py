"""The Stable-Baselines3 vector env. Importing this file imports torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Masks
from cellular_dsa_env.envs.batch import HasBatch
from cellular_dsa_env.envs.infos import Info, one_for_each
from cellular_dsa_env.envs.options import takes_options
from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.extras import needs_extra
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.running.agent_caller import OUTCOMES
from cellular_dsa_env.running.lockstep import Step

with needs_extra("sb3"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

FIRST_TRAINING_SEED = 2**32


class SB3VecEnv(HasBatch, VecEnv):
    """Many single-agent envs, stepped in one compiled call, in SB3's conventions.

    Args:
        exact_seeds: After `seed(s)`, give env `i` the very seed `s + i`. By default 2**32 is added
            to a smaller seed, so that training never meets a layout or a call that is scored.
        threads: How many threads share the envs. It changes no result.
    """

    @takes_options
    def __init__(
        self,
        scenario: Scenarios = "grid49",
        num_envs: int = 1,
        *,
        exact_seeds: bool = False,
        threads: int = 1,
        **arguments: Any,
    ) -> None:
        self._make_batch(scenario, num_envs, threads, arguments)
        self._seed_shift = 0 if exact_seeds else FIRST_TRAINING_SEED
        self.render_mode, config = self.config.render_mode, self.config
        spaces = config.observation_space(is_team=True), config.action_space(is_team=True)
        super().__init__(num_envs, *spaces)
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}

    def reset(self) -> Any:
        """Begin an episode in every env, as the last calls of `seed` and `set_options` say."""
        shift, seeds, options = self._seed_shift, self._seeds, self._options
        seeds = [seed + shift if seed is not None and 0 <= seed < shift else seed for seed in seeds]
        self._reset_options()
        for own in {id(each): each for each in options}.values():
            self.config.take_options(own, [i for i, each in enumerate(options) if each is own])
        rows, masks = self._batch.reset(dict(enumerate(seeds)))
        self._reset_seeds()
        self.reset_infos = [self._first_info(mask) for mask in masks]
        if self.render_mode == "human":
            self.get_images()
        return self.config.observation(rows, masks)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        """Carry out the actions. An env whose episode ends begins the next at once."""
        batch, config = self._batch, self.config
        step = batch.step(self._actions)
        rows, masks, ended = step.rows, step.masks, step.ended
        dones, infos = batch.lockstep.resting.copy(), self._infos(step)
        for index in ended:
            last = config.observation(rows[index].copy(), masks[index].copy())
            result: Any = self.last_results[index]
            infos[index] |= {"terminal_observation": last, **config.infos.last(result)}
            self.reset_infos[index] = self._first_info(masks[index])
        if ended:
            batch.restart(ended, step)
        if config.infos.are_fixed:
            infos = [config.infos.not_last | info for info in infos]
        if self.render_mode == "human":
            self.get_images()
        rewards = step.rewards.sum(axis=1) if config.step_seconds else step.rewards
        return config.observation(rows, masks), rewards.astype(np.float32), dones, infos

    def _first_info(self, mask: Masks) -> Info:
        return {} if self.config.step_seconds else {"action_mask": mask}

    def _infos(self, step: Step) -> list[Info]:
        if self.config.step_seconds:
            return one_for_each(self.config.infos.of_team(step.feedback))
        outcomes, costs = step.feedback["outcome"].tolist(), step.costs.tolist()
        infos: list[Info] = [
            {"action_mask": mask, "outcome": OUTCOMES[outcome], "cost": cost}
            for mask, outcome, cost in zip(step.masks, outcomes, costs)
        ]
        for name in self.config.infos.extras:
            for info, value in zip(infos, step.feedback[name].tolist()):
                info[name] = value
        return infos

    def get_images(self) -> list[Any]:
        return self._batch.render(self.render_mode)

    def close(self) -> None:
        self._batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute for each env. All but a few, such as `last_results`, are shared."""
        value = getattr(self, attr_name)
        is_own = attr_name in ("last_results", "reset_infos", "caller") and value is not None
        return [value[index] if is_own else value for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the envs are fixed when they are made")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call `action_masks`, `result` or `render`, and return each env's value."""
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
