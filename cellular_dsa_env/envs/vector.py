"""The native Gymnasium vector env."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.engine.transitions import Transitions
from cellular_dsa_env.envs.base import ResetNeededError
from cellular_dsa_env.envs.batch import HasBatch
from cellular_dsa_env.envs.infos import Info
from cellular_dsa_env.envs.options import takes_options
from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.running.blanks import Blanks
from cellular_dsa_env.running.lockstep import Step

Flags = NDArray[np.bool_]


class VectorEnv(HasBatch, gymnasium.vector.VectorEnv[Any, Any, Any]):
    """Many single-agent envs, stepped in one compiled call. It takes every env's arguments too.

    Args:
        scenario: A scenario, a preset's name, a TOML file, a function that draws one, or a list
            with one of those for each env.
        num_envs: How many there are. After `reset(seed=s)`, env `i` has the seed `s + i`.
        autoreset_mode: When an env whose episode is over begins the next.
        max_episode_steps: End episodes after this many steps too, as `TimeLimit` would.
        transitions: Follow each station from call to call, for `transitions()`.
        threads: How many threads share the envs. It changes no result.
    """

    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    @takes_options
    def __init__(
        self,
        scenario: Scenarios = "grid49",
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        transitions: bool = False,
        threads: int = 1,
        **arguments: Any,
    ) -> None:
        self.closed = True  # Gymnasium 1.2 closes even an env whose arguments were refused
        self._make_batch(scenario, num_envs, threads, arguments, transitions)
        config = self.config
        if max_episode_steps is not None:
            config.plan = config.plan.cut_short(max_episode_steps)
        self.num_envs, self.render_mode = int(num_envs), config.render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = config.observation_space(is_team=True)
        self.single_action_space = config.action_space(is_team=True)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.closed = False
        self._ended: list[int] = []
        self._feedback_keys = "outcome", "drops_suffered", *config.infos.extras
        self._flag_keys = ["_" + name for name in ("action_mask", "cost", *self._feedback_keys)]
        everyone = np.ones(num_envs, np.bool_)
        self._flags = Blanks(
            (*[everyone] * len(self._flag_keys), ~everyone, ~everyone), filled=True
        )

    @cached_property
    def single_state_space(self) -> gymnasium.spaces.Box:
        """The space of a row of `state()`."""
        return self.config.state_space()

    @cached_property
    def state_space(self) -> gymnasium.Space[Any]:
        """The space of `state()`."""
        return batch_space(self.single_state_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, Info]:
        """Begin an episode in every env, or in those of `options["reset_mask"]`."""
        if not isinstance(seed, Sequence | np.ndarray):
            seed = [None if seed is None else seed + index for index in range(self.num_envs)]
        chosen = (options or {}).get("reset_mask", [True] * self.num_envs)
        for name, values in ("seed", seed), ("reset_mask", chosen):
            if len(values) != self.num_envs:
                raise ValueError(f"{name} must have an entry for each of {self.num_envs} envs")
        seeds = {index: seed[index] for index in np.flatnonzero(chosen).tolist()}
        self.config.take_options(options, seeds)
        rows, masks = self._batch.reset(seeds)
        self._ended = [index for index in self._ended if index not in seeds]
        if self.render_mode == "human":
            self.render()
        infos = {} if self.config.step_seconds else self._infos(action_mask=masks)
        return self.config.observation(rows, masks), infos

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        """Carry out one action in each env. Its reward is the sum over the controlled stations."""
        restarting, config = self._ended, self.config
        if restarting and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeededError.for_step(has_begun=True)
        step = self._batch.step(actions)
        feedback, rewards, self._ended = step.feedback, step.rewards, step.ended
        *flags, terminations, truncations = self._flags.take()
        if restarting:
            rewards[restarting] = 0
            self._batch.restart(restarting, step)
        if config.step_seconds:
            infos = config.infos.of_team(feedback)
            infos["station_rewards"], rewards = rewards, rewards.sum(axis=1)
            infos = self._infos(**infos, station_costs=step.costs)
        else:
            infos = dict(zip(self._flag_keys, flags))
            infos["action_mask"], infos["cost"] = step.masks, step.costs
            for name in self._feedback_keys:
                infos[name] = feedback[name]
        if step.ended or config.infos.are_fixed:
            truncations[step.ended] = True
            infos |= self._rates(step.ended, truncations)
        if step.ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            infos |= self._final_infos(step, infos, truncations)
            self._batch.restart(step.ended, step)
            self._ended = []
        if self.render_mode == "human":
            self.render()
        observations = config.observation(step.rows, step.masks)
        return observations, rewards, terminations, truncations, infos

    def transitions(self) -> Transitions:
        """Return the transitions that the last step completed. Needs `transitions=True`."""
        if self._batch.transitions is None:
            raise ValueError("make the env with transitions=True, so that it follows each station")
        return self._batch.transitions.completed

    def render(self) -> Any:
        """Return a frame, or text, for each env."""
        return self.render_mode and tuple(self._batch.render(self.render_mode))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the windows, if there are any."""
        self._batch.close()

    def _infos(self, **entries: Any) -> Info:
        """Pair each entry with one that says which envs have it, as Gymnasium does."""
        return entries | {"_" + name: np.ones(self.num_envs, np.bool_) for name in entries}

    def _rates(self, ended: list[int], has_ended: Flags) -> Info:
        infos: Info = {}
        results = [self.last_results[index] for index in ended]
        last = [self.config.infos.last(result) for result in results if result]
        for name in self.config.infos.rates:
            infos[name], infos["_" + name] = np.full(self.num_envs, np.nan), has_ended.copy()
            infos[name][ended] = [info[name] for info in last]
        return infos

    def _final_infos(self, step: Step, infos: Info, ended: Flags) -> Info:
        observations = np.full(self.num_envs, None)
        for index in step.ended:
            observations[index] = self.config.observation(
                step.rows[index].copy(), step.masks[index].copy()
            )
        final = {name: (ended if name[0] == "_" else value).copy() for name, value in infos.items()}
        flags = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": observations, "final_info": final, **flags}
