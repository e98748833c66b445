"""What the parallel, AEC and single-agent envs have in common."""

from functools import cached_property
from typing import Any

from gymnasium import spaces
from gymnasium.error import ResetNeeded

from cellular_dsa_env.arrays import Floats, Floats32, Records
from cellular_dsa_env.envs.attributes import HasConfig
from cellular_dsa_env.envs.config import EnvConfig, ResetOptions
from cellular_dsa_env.envs.options import takes_options
from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.envs.seeds import Seeds
from cellular_dsa_env.rendering import Renderer
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.lockstep import Lockstep, in_lockstep
from cellular_dsa_env.running.stepper import Stepper
from cellular_dsa_env.scenario import StationGraph


class ResetNeededError(ResetNeeded, RuntimeError):
    """The env has no episode under way."""

    @classmethod
    def for_step(cls, has_begun: bool) -> ResetNeededError:
        """Make the error for a step before the first reset, or after the end."""
        cause = "the episode is over" if has_begun else "no episode has begun"
        return cls(f"{cause}: call reset() before step()")


class BaseEnv(HasConfig):
    """An env of one episode at a time. A copy or a pickle continues identically.

    Args:
        scenario: A scenario, a preset's name or a TOML file, or a function of a random generator
            that draws one at each reset.
        **arguments: Those of `EnvOptions`, and settings of the scenario as for `load_scenario`.

    Attributes:
        layout: The named slices of an observation.
    """

    _has_agents = False

    @takes_options
    def __init__(self, scenario: Scenarios = "grid49", **arguments: Any) -> None:
        self.config = EnvConfig(type(self), scenario, arguments, has_agents=self._has_agents)
        self.layout, self.render_mode = self.config.layout, self.config.render_mode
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
        """Return the episode's counts so far, as `simulate` would report it."""
        return self.episode.result()

    def station_graph(self) -> StationGraph:
        """Return each station's neighbours in this episode's layout."""
        return self.episode.station_graph

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of `state()`."""
        return self.config.state_space()

    def state(self) -> Floats32:
        """Return the observations of all stations, controlled or not, end to end."""
        if self._state_stepper is None:
            self.config.check_state(self.episode.scenario)
            self._state_stepper = Stepper(self.episode, self.config.state_interface)
        return self._state_stepper.observe_stations()[0].ravel()

    def render(self, mode: str | None = None) -> Any:
        """Return a frame, or text, in the env's `render_mode`. RLlib passes that as `mode`."""
        return self.render_mode and self._renderer.render(self.episode, self.render_mode)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _require_episode(self) -> None:
        if not self._has_begun:
            raise ResetNeededError("no episode has begun: call reset() first")

    def _begin(self, seed: int | None, options: ResetOptions) -> None:
        config = self.config
        config.take_options(options)
        self._stepper = Stepper(config.begin(self._seeds.next(seed)), config.interface)
        if config.step_seconds:
            self._timed = in_lockstep(
                [self._stepper.episode], config.interface, config.step_seconds
            )
        self._has_begun = self._is_running = True
        self._state_stepper = None
        if self.render_mode == "human":
            self.render()

    def _take_timed_step(self, scores: Any) -> tuple[Floats32, Floats, Records]:
        """Take a step, and return each station's next observation, reward and totals."""
        step = self._timed.step(self.config.checked_scores(scores))
        return step.rows[0], self.config.rewards(step.feedback[0]), step.feedback[0]
