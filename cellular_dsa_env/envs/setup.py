"""The arguments that every env takes, and what follows from them."""

import dataclasses
import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from cellular_dsa_env.agent import Agent, CompiledAgent
from cellular_dsa_env.arrays import Floats, Records
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.rendering.modes import RENDER_MODES
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.plan import Plan, is_within
from cellular_dsa_env.running.station_agents import Agents, one_per_station
from cellular_dsa_env.running.stepper import Stepper, interface_of
from cellular_dsa_env.scenario import Network, Scenario, load_scenario

Blocks = str | Collection[str] | None
Stations = Iterable[int | str] | int | str | None
RewardFunction = Callable[[Records], ArrayLike]


class Setup:
    """Made from the `locals()` of an env's constructor, whose arguments `BaseEnv` describes."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        _refuse_misspelt_arguments(given["overrides"], given)
        penalty, blame = given["drop_penalty"], given["drop_blame"]
        self.reward_fn: RewardFunction | None = given["reward_fn"]
        self.dict_observations: bool = given["dict_observations"]
        _check_choice("drop_blame", blame, ["victim", "culprit"])
        _check_choice("render_mode", given["render_mode"], [*RENDER_MODES, None])
        if not is_within(penalty, Real, 0, 1e30):
            raise ValueError(f"drop_penalty must be a number, 0 or more, not {penalty!r}")
        if not (self.reward_fn is None or callable(self.reward_fn)):
            raise ValueError(f"reward_fn must be a function, not {self.reward_fn!r}")
        self.scenario = load_scenario(given["scenario"], **given["overrides"])
        self.plan = Plan(
            **{k: given[k] for k in ("hours", "warmup_hours", "max_cycles", "log_calls")}
        )
        self.plan.check(self.scenario)
        self._pinned_network: Network | None = None

        observe = given["observe"]
        self.needs = {observe} if isinstance(observe, str) else set(observe or ())
        self.tells_drops_caused = "drops_caused" in self.needs
        self.layout = ObservationLayout(self.scenario, self.needs - {"drops_caused"})
        if penalty and blame == "culprit":
            self.needs.add("drops_caused")
        self.stations = _controlled_stations(self.scenario, given["controlled"])
        self.others = _other_agents(self.scenario, self.stations, given["others"])
        paid_for = "drop_caused" if blame == "culprit" else "drop_suffered"
        self.interface = interface_of(self.layout, self.stations, **{paid_for: float(penalty)})

    def change_scenario(self, source: Scenario | str | Path) -> None:
        """Use another scenario from the next episode on, if it leaves the spaces as they are."""
        scenario = load_scenario(source)
        self.plan.check(scenario)
        old, new = self.layout, ObservationLayout(scenario, self.layout.blocks)
        if scenario.n_stations != len(self.others) or not np.array_equal(old.high, new.high):
            raise ValueError(
                f"{scenario.name} has other stations, actions or observations than "
                f"{self.scenario.name}, so it needs an env of its own"
            )
        self.scenario, self._pinned_network = scenario, None

    def observation_space(self) -> spaces.Space[Any]:
        """What one station observes."""
        box = spaces.Box(self.layout.low, self.layout.high)
        if not self.dict_observations:
            return box
        highest: Any = np.ones(self.layout.n_actions, np.int8)
        mask = spaces.Box(0, highest, dtype=highest.dtype)
        return spaces.Dict({"observations": box, "action_mask": mask})

    def action_space(self) -> spaces.Space[np.int64]:
        """A channel, or the refusal."""
        return spaces.Discrete(self.layout.n_actions)

    def begin(self, seed: int) -> Stepper:
        """A new episode, run up to its first decision."""
        episode = Episode(
            self.scenario, self.plan, seed, self.others, self.needs, network=self._pinned_network
        )
        if self.scenario.layout_seed is not None:
            self._pinned_network = episode.network
        episode.run_to_decision()
        return Stepper(episode, self.interface)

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


class HasSetup:
    """What every env shows of its arguments. Assigning one either takes effect or is refused."""

    setup: Setup

    @property
    def scenario(self) -> Scenario:
        """The scenario, with any overrides. A new one holds from the next reset."""
        return self.setup.scenario

    @scenario.setter
    def scenario(self, source: Scenario | str | Path) -> None:
        self.setup.change_scenario(source)

    @property
    def max_cycles(self) -> int | None:
        """The most steps in an episode. A new value holds from the next reset."""
        return self.setup.plan.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.setup.plan = dataclasses.replace(self.setup.plan, max_cycles=steps)

    def _refuse(self, _: object) -> None:
        raise AttributeError("an env's arguments are fixed, except for scenario and max_cycles")

    hours = warmup_hours = controlled = others = property(fset=_refuse)
    drop_penalty = drop_blame = reward_fn = dict_observations = log_calls = load_erlangs = hours


def _controlled_stations(scenario: Scenario, controlled: Stations) -> list[int]:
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


def _refuse_misspelt_arguments(overrides: Iterable[str], arguments: Iterable[str]) -> None:
    """Whatever is unknown goes to the scenario, which could only suggest one of its own keys."""
    for name in overrides:
        if name == "seed":
            raise ValueError("an env takes its seed at each reset(seed=...), not when it is made")
        for nearest in difflib.get_close_matches(name, list(arguments), n=1, cutoff=0.8):
            raise ValueError(f"there is no argument {name!r}; did you mean {nearest!r}?")
