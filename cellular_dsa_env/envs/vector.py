"""The native Gymnasium vector env."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.envs.base import ResetNeededError
from cellular_dsa_env.envs.batch import Batch, Step
from cellular_dsa_env.envs.setup import Blocks, HasSetup, RewardFunction, Setup, Stations
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.station_agents import Agents
from cellular_dsa_env.scenario import Scenario

Flags = NDArray[np.bool_]
Infos = dict[str, Any]


class VectorEnv(HasSetup, gymnasium.vector.VectorEnv[Any, Any, Any]):
    """Many single-agent envs, stepped in one compiled call. It takes every env's arguments too.

    Args:
        scenario: A scenario, a preset's name or a TOML file.
        num_envs: How many there are. After `reset(seed=s)`, env `i` has the seed `s + i`.
        autoreset_mode: When an env whose episode is over begins the next.
        max_episode_steps: End episodes after this many steps too, as `TimeLimit` would.

    Attributes:
        last_results: For each env, the result of the last episode that it finished, or None.
    """

    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        scenario: Scenario | str | Path = "grid49",
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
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
        self.closed = True  # Gymnasium 1.2 closes even an env whose arguments were refused
        self.setup = setup = Setup(locals())
        if max_episode_steps is not None:
            setup.plan = setup.plan.cut_short(max_episode_steps, setup.scenario)
        self._batch = Batch(setup, num_envs)
        self.layout, self.num_envs = setup.layout, int(num_envs)
        self.last_results = self._batch.last_results
        self.render_mode = render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = setup.observation_space()
        self.single_action_space = setup.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.closed = False
        self._everyone = np.ones(num_envs, np.bool_)
        self._ended: set[int] = set()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, Infos]:
        """Begin an episode in every env, or in those of `options["reset_mask"]`."""
        if not isinstance(seed, Sequence | np.ndarray):
            seed = [None if seed is None else seed + index for index in range(self.num_envs)]
        chosen = (options or {}).get("reset_mask", [True] * self.num_envs)
        for name, values in ("seed", seed), ("reset_mask", chosen):
            if len(values) != self.num_envs:
                raise ValueError(f"{name} must have an entry for each of {self.num_envs} envs")
        rows, masks = self._batch.blanks()
        for index in np.flatnonzero(np.logical_not(chosen)).tolist():
            rows[index], masks[index], _ = self._batch.stepper(index).observe_caller()
        seeds = {index: seed[index] for index in np.flatnonzero(chosen).tolist()}
        self._batch.reset(seeds, rows, masks)
        self._ended -= seeds.keys()
        if self.render_mode == "human":
            self.render()
        return self._batch.observations(rows, masks), self._infos(action_mask=masks)

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Infos]:
        """Carry out one action in each env."""
        restarting = self._ended
        if restarting and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeededError.for_step(has_begun=True)
        step = self._batch.step(actions)
        self._ended = set(step.ended)
        truncations = self._batch.resting.copy()
        infos = self._infos(
            action_mask=step.masks,
            outcome=step.feedback["outcome"],
            drops_suffered=step.feedback["drops_suffered"],
        )
        if self.setup.tells_drops_caused:
            infos |= self._infos(drops_caused=step.feedback["drops_caused"])
        if restarting:
            truncations[list(restarting)] = step.rewards[list(restarting)] = 0
            self._batch.reset(dict.fromkeys(restarting), step.rows, step.masks)
        if step.ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            infos |= self._final_infos(step, infos, truncations)
            self._batch.reset(dict.fromkeys(step.ended), step.rows, step.masks)
            self._ended = set()
        if self.render_mode == "human":
            self.render()
        terminations = np.zeros(self.num_envs, np.bool_)
        observations = self._batch.observations(step.rows, step.masks)
        return observations, step.rewards, terminations, truncations, infos

    def action_masks(self) -> Flags:
        """Each caller's free channels and the refusal."""
        return self._batch.action_masks()

    def results(self) -> list[Result]:
        """Each env's current episode so far, as `simulate` would report it."""
        return self._batch.results()

    def render(self) -> Any:
        """A frame, or text, for each env."""
        return self.render_mode and tuple(self._batch.render(self.render_mode))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the windows, if there are any."""
        self._batch.close()

    def _infos(self, **entries: Any) -> Infos:
        """Gymnasium pairs each entry with one that says which envs have it."""
        for name in tuple(entries):
            entries["_" + name] = self._everyone.copy()
        return entries

    def _final_infos(self, step: Step, infos: Infos, ended: Flags) -> Infos:
        observations = np.full(self.num_envs, None)
        for index in step.ended:
            observations[index] = self._batch.observations(
                step.rows[index].copy(), step.masks[index].copy()
            )
        final = {name: (ended if name[0] == "_" else value).copy() for name, value in infos.items()}
        flags = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": observations, "final_info": final, **flags}
