"""The arguments that every env takes, and what follows from them."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from cellular_dsa_env.agent import Agent, CompiledAgent
from cellular_dsa_env.arrays import Floats, Records
from cellular_dsa_env.engine.reporting import View
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.rendering.modes import RENDER_MODES
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.plan import Plan, is_within
from cellular_dsa_env.running.station_agents import Agents, one_per_station
from cellular_dsa_env.running.stepper import Stepper
from cellular_dsa_env.scenario import Network, Scenario, load_scenario


class Setup:
    """Every env's constructor passes its arguments here.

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
    """

    _pinned_network: Network | None = None

    def __init__(
        self,
        scenario: Scenario | str | Path = "grid49",
        *,
        hours: float | None = None,
        max_cycles: int | None = None,
        warmup_hours: float = 0.0,
        observe: str | Collection[str] | None = None,
        controlled: Iterable[int | str] | int | str | None = None,
        others: Agents | None = None,
        drop_penalty: float = 0.0,
        drop_blame: Literal["victim", "culprit"] = "victim",
        reward_fn: Callable[[Records], ArrayLike] | None = None,
        dict_observations: bool = False,
        log_calls: bool = False,
        render_mode: str | None = None,
        **overrides: Any,
    ) -> None:
        _refuse_misspelt_arguments(overrides)
        _check_choice("drop_blame", drop_blame, ["victim", "culprit"])
        _check_choice("render_mode", render_mode, [*RENDER_MODES, None])
        if not is_within(drop_penalty, Real, 0, 1e30):
            raise ValueError(f"drop_penalty must be a number, 0 or more, not {drop_penalty!r}")
        if not (reward_fn is None or callable(reward_fn)):
            raise ValueError(f"reward_fn must be a function, not {reward_fn!r}")
        self.scenario = load_scenario(scenario, **overrides)
        self.plan = Plan(hours, warmup_hours, max_cycles, log_calls=log_calls)
        self.plan.check(self.scenario)
        self.reward_fn, self.render_mode = reward_fn, render_mode
        self.dict_observations = dict_observations

        self.needs = {observe} if isinstance(observe, str) else set(observe or ())
        self.tells_drops_caused = "drops_caused" in self.needs
        self.layout = ObservationLayout(self.scenario, self.needs - {"drops_caused"})
        if drop_penalty and drop_blame == "culprit":
            self.needs.add("drops_caused")

        self.stations = _controlled_stations(self.scenario, controlled)
        self.others = _other_agents(self.scenario, self.stations, others)
        self.view = View(
            offsets=self.layout.offsets,
            stations=np.array(self.stations),
            penalty_per_drop_caused=float(drop_penalty * (drop_blame == "culprit")),
            penalty_per_drop_suffered=float(drop_penalty * (drop_blame == "victim")),
        )

    def observation_space(self) -> spaces.Space[Any]:
        """What one station observes."""
        box = spaces.Box(self.layout.low, self.layout.high)
        if not self.dict_observations:
            return box
        highest: Any = np.ones(self.layout.n_channels + 1, np.int8)
        mask = spaces.Box(0, highest, dtype=highest.dtype)
        return spaces.Dict({"observations": box, "action_mask": mask})

    def action_space(self) -> spaces.Space[np.int64]:
        """A channel, or the refusal."""
        return spaces.Discrete(self.layout.n_channels + 1)

    def begin(self, seed: int) -> Stepper:
        """A new episode, run up to its first decision."""
        episode = Episode(
            self.scenario, self.plan, seed, self.others, self.needs, network=self._pinned_network
        )
        if self.scenario.layout_seed is not None:
            self._pinned_network = episode.network
        episode.run_to_decision()
        return Stepper(episode, self.view)

    def rewards(self, feedback: Records) -> Floats:
        """One reward for each feedback record."""
        if self.reward_fn is None:
            return np.array(feedback["reward"])
        rewards = np.array(self.reward_fn(feedback), np.float64)
        if rewards.shape != feedback.shape or not np.isfinite(rewards).all():
            raise ValueError(
                f"reward_fn must return {len(feedback)} finite numbers, one for each record, "
                f"not {rewards!r:.80}"
            )
        return rewards


def _controlled_stations(
    scenario: Scenario, controlled: Iterable[int | str] | int | str | None
) -> list[int]:
    everyone = range(scenario.n_stations)
    if controlled is None:
        return list(everyone)
    if isinstance(controlled, str) or not isinstance(controlled, Iterable):
        controlled = [controlled]
    by_agent_name = {f"bs_{station}": station for station in everyone}
    stations = scenario.station_numbers(by_agent_name.get(str(each), each) for each in controlled)
    if not stations or any(station not in everyone or station is True for station in stations):
        raise ValueError(f"controlled must list one station or more, not {stations}")
    return sorted({int(station) for station in stations})


def _other_agents(
    scenario: Scenario, controlled: list[int], others: Agents | None
) -> list[Agent | None]:
    agents = one_per_station(others, scenario.n_stations)
    if others is not None and len(controlled) == len(agents):
        raise AgentError("others has no station to run: name the learners' stations in controlled")
    for station in controlled:
        agents[station] = None
    for station in sorted(set(range(len(agents))) - set(controlled)):
        if not isinstance(agents[station], CompiledAgent):
            raise AgentError(
                f"station {station} is not controlled, so others must give it a CompiledAgent, "
                f"such as cellular_dsa_agents.WoLFQ(), not {agents[station]!r}"
            )
    return agents


def _check_choice(name: str, value: object, choices: list[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _refuse_misspelt_arguments(overrides: Iterable[str]) -> None:
    """Whatever is unknown goes to the scenario, which could only suggest one of its own keys."""
    arguments = list(inspect.signature(Setup).parameters)
    for name in overrides:
        if name == "seed":
            raise ValueError("an env takes its seed at each reset(seed=...), not when it is made")
        for nearest in difflib.get_close_matches(name, arguments, n=1, cutoff=0.8):
            raise ValueError(f"there is no argument {name!r}; did you mean {nearest!r}?")
