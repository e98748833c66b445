"""What the parallel, AEC and single-agent envs have in common."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from cellular_dsa_env.arrays import Floats32, Masks
from cellular_dsa_env.engine.reporting import View
from cellular_dsa_env.envs.seeds import Seeds
from cellular_dsa_env.envs.setup import Setup
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.rendering import Renderer
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.stepper import Stepper
from cellular_dsa_env.scenario import Scenario


class ResetNeededError(ResetNeeded, RuntimeError):
    """The env has no episode under way."""

    @classmethod
    def for_step(cls, has_begun: bool) -> "ResetNeededError":
        """The error for a step before the first reset, or after the end."""
        cause = "the episode is over" if has_begun else "no episode has begun"
        return cls(f"{cause}: call reset() before step()")


class BaseEnv:
    """An env of one episode at a time. A copy or a pickle continues identically.

    Attributes:
        scenario: The scenario, with any overrides.
        layout: The named slices of an observation.
    """

    def __init__(self, scenario: Scenario | str | Path = "grid49", **arguments: Any) -> None:
        self.setup = Setup(scenario, **arguments)
        self.scenario, self.layout = self.setup.scenario, self.setup.layout
        self.render_mode = self.setup.render_mode
        self._seeds = Seeds()
        self._stepper: Stepper
        self._state_stepper: Stepper | None = None
        self._has_begun = self._is_running = False
        self._renderer = Renderer(self.render_mode)

    @property
    def max_cycles(self) -> int | None:
        """The most steps in an episode. A new value holds from the next reset."""
        return self.setup.plan.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.setup.plan = dataclasses.replace(self.setup.plan, max_cycles=steps)

    @property
    def episode(self) -> Episode:
        """The episode that is under way, or that has just ended."""
        self._require_episode()
        return self._stepper.episode

    def result(self) -> Result:
        """The episode so far, as `simulate` would report it."""
        return self.episode.result()

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of `state()`."""
        layout, n_stations = self._state_layout, self.scenario.n_stations
        return spaces.Box(np.tile(layout.low, n_stations), np.tile(layout.high, n_stations))

    def state(self) -> Floats32:
        """The global view: the observations of all stations, controlled or not, end to end."""
        if self._state_stepper is None:
            everyone = range(self.scenario.n_stations)
            self._state_stepper = self._stepper_for(everyone, self._state_layout)
        return self._state_stepper.observe_stations()[0].ravel()

    def render(self, mode: str | None = None) -> Any:
        """A frame, or text, in the env's `render_mode`. RLlib passes that as `mode`."""
        return self.render_mode and self._renderer.render(self.episode)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _require_episode(self) -> None:
        if not self._has_begun:
            raise ResetNeededError("no episode has begun: call reset() first")

    def _begin(self, seed: int | None) -> None:
        self._stepper = self.setup.begin(self._seeds.next(seed))
        self._has_begun = self._is_running = True
        self._state_stepper = None
        if self.render_mode == "human":
            self.render()

    def _stepper_for(self, stations: Sequence[int], layout: ObservationLayout) -> Stepper:
        """For looking at stations other than those of a step."""
        return Stepper(self.episode, View(offsets=layout.offsets, stations=np.array(stations)))

    @cached_property
    def _state_layout(self) -> ObservationLayout:
        """The other blocks would only repeat what the rows say together."""
        blocks = [block for block in self.layout.blocks if block in ("sensing", "would_drop")]
        return ObservationLayout(self.scenario, blocks)


def with_mask(row: Floats32, mask: Masks) -> dict[str, Any]:
    """An observation as `dict_observations` gives it."""
    return {"observations": row, "action_mask": mask}
