"""What the parallel, AEC and single-agent envs have in common."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from cellular_dsa_env.arrays import Floats32, Masks
from cellular_dsa_env.envs.seeds import Seeds
from cellular_dsa_env.envs.setup import Blocks, HasSetup, RewardFunction, Setup, Stations
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.rendering import Renderer
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.station_agents import Agents
from cellular_dsa_env.running.stepper import Stepper, interface_of
from cellular_dsa_env.scenario import Scenario


class ResetNeededError(ResetNeeded, RuntimeError):
    """The env has no episode under way."""

    @classmethod
    def for_step(cls, has_begun: bool) -> "ResetNeededError":
        """The error for a step before the first reset, or after the end."""
        cause = "the episode is over" if has_begun else "no episode has begun"
        return cls(f"{cause}: call reset() before step()")


class BaseEnv(HasSetup):
    """An env of one episode at a time. A copy or a pickle continues identically.

    Args:
        scenario: A scenario, a preset's name or a TOML file.
        hours: The length of an episode. By default the scenario's `episode_hours`, or no limit
            if `max_cycles` is given.
        max_cycles: End an episode after this many steps.
        warmup_hours: `result()` leaves out the calls that arrive before this time.
        observe: Optional blocks: `sensing`, `would_drop`, `station_id`, `topology`. Also
            `drops_caused`, which is added to the infos.
        controlled: The stations that take actions, by number, as `bs_3` or by their site's name.
            By default, all.
        others: A compiled agent for each other station to copy, afresh in every episode, or a
            list with one entry for every station.
        drop_penalty: What each dropped call takes off the reward.
        drop_blame: Who pays it: the `victim`'s station, or the `culprit` whose decision caused it.
        reward_fn: Replaces the reward. It maps an array of feedback records to one of rewards.
        dict_observations: Observe a dict of `observations` and `action_mask`.
        log_calls: Keep every call, for `result().calls`.
        render_mode: `rgb_array`, `human`, `ansi` or None.
        **overrides: Settings of the scenario, as for `load_scenario`.

    Attributes:
        layout: The named slices of an observation.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path = "grid49",
        *,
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
        self.setup = Setup(locals())
        self.layout, self.render_mode = self.setup.layout, render_mode
        self._seeds = Seeds()
        self._stepper: Stepper
        self._state_stepper: Stepper | None = None
        self._has_begun = self._is_running = False
        self._renderer = Renderer()
        self._make_spaces()

    def _make_spaces(self) -> None:
        raise NotImplementedError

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
        return self.render_mode and self._renderer.render(self.episode, self.render_mode)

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
        return Stepper(self.episode, interface_of(layout, stations))

    @cached_property
    def _state_layout(self) -> ObservationLayout:
        """The other blocks would only repeat what the rows say together."""
        blocks = [block for block in self.layout.blocks if block in ("sensing", "would_drop")]
        return ObservationLayout(self.scenario, blocks)


def with_mask(row: Floats32, mask: Masks) -> dict[str, Any]:
    """An observation as `dict_observations` gives it."""
    return {"observations": row, "action_mask": mask}
