"""What the parallel, AEC and single-agent envs have in common."""

from functools import cached_property
from typing import Any, Literal

from gymnasium import spaces
from gymnasium.error import ResetNeeded

from cellular_dsa_env.arrays import Floats, Floats32, Records
from cellular_dsa_env.envs.attributes import HasSetup
from cellular_dsa_env.envs.control import Stations
from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.envs.seeds import Seeds
from cellular_dsa_env.envs.setup import Blocks, Options, RewardFunction, Setup
from cellular_dsa_env.rendering import Renderer
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.lockstep import Lockstep, in_lockstep
from cellular_dsa_env.running.station_agents import Agents
from cellular_dsa_env.running.stepper import Stepper
from cellular_dsa_env.scenario import StationGraph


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
        scenario: A scenario, a preset's name or a TOML file, or a function of a random generator
            that draws one at each reset.
        hours: The length of an episode. By default the scenario's `episode_hours`, or no limit
            if `max_cycles` is given.
        max_cycles: End an episode after this many steps.
        warmup_hours: `result()` leaves out the calls that arrive before this time.
        observe: Optional blocks: `sensing`, `would_drop`, `station_id`, `topology`, `neighbours`,
            `incumbents`, `icic_flags`. Also `drops_caused`, which is added to the infos.
        controlled: The stations that take actions, by number, as `bs_3` or by their site's name.
            By default, all.
        others: A compiled agent for each other station to copy, afresh in every episode, or a
            list with one entry for every station.
        drop_penalty: What each dropped call takes off the reward.
        drop_blame: Who pays it: the `victim`'s station, or the `culprit` whose decision caused it.
        harm_penalty: What an admission costs for each incumbent that it harms.
        mbit_reward: With files, pay this for each Mbit delivered, in place of +1 and -1.
        reward_fn: Replaces the reward. It maps an array of feedback records to one of rewards.
        step_seconds: Take timed steps of this length, in which every station scores the channels.
        dict_observations: Observe a dict of `observations` and `action_mask`. With
            `"observation"`, that is the first key.
        fixed_infos: Give every info the same keys and shapes.
        log_calls: Keep every call, for `result().calls`.
        render_mode: `rgb_array`, `human`, `ansi` or None.
        **overrides: Settings of the scenario, as for `load_scenario`.

    Attributes:
        layout: The named slices of an observation.
    """

    _has_agents = False

    def __init__(
        self,
        scenario: Scenarios = "grid49",
        *,
        hours: float | None = None,
        max_cycles: int | None = None,
        warmup_hours: float = 0.0,
        observe: Blocks = None,
        controlled: Stations = None,
        others: Agents | None = None,
        drop_penalty: float = 0.0,
        drop_blame: Literal["victim", "culprit"] = "victim",
        harm_penalty: float = 0.0,
        mbit_reward: float = 0.0,
        reward_fn: RewardFunction | None = None,
        step_seconds: float | None = None,
        dict_observations: bool | str = False,
        fixed_infos: bool = False,
        log_calls: bool = False,
        render_mode: str | None = None,
        **overrides: Any,
    ) -> None:
        self.setup = Setup(locals(), has_agents=self._has_agents)
        self.layout, self.render_mode = self.setup.layout, render_mode
        self._seeds = Seeds()
        self._stepper: Stepper
        self._timed: Lockstep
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

    def station_graph(self) -> StationGraph:
        """Each station's neighbours in this episode's layout."""
        return self.episode.station_graph

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of `state()`."""
        return self.setup.state_space()

    def state(self) -> Floats32:
        """The global view: the observations of all stations, controlled or not, end to end."""
        if self._state_stepper is None:
            self.setup.check_state(self.episode.scenario)
            self._state_stepper = Stepper(self.episode, self.setup.state_interface)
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

    def _begin(self, seed: int | None, options: Options) -> None:
        setup = self.setup
        setup.take_options(options)
        self._stepper = Stepper(setup.begin(self._seeds.next(seed)), setup.interface)
        if setup.step_seconds:
            self._timed = in_lockstep([self._stepper.episode], setup.interface, setup.step_seconds)
        self._has_begun = self._is_running = True
        self._state_stepper = None
        if self.render_mode == "human":
            self.render()

    def _take_timed_step(self, scores: Any) -> tuple[Floats32, Floats, Records]:
        """For each station, its next observation, its reward and its totals."""
        step = self._timed.step(self.setup.checked_scores(scores))
        return step.rows[0], self.setup.rewards(step.feedback[0]), step.feedback[0]
