"""The arguments that every env takes, and what follows from them."""

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from cellular_dsa_env.arrays import Floats, Floats32, Masks, Records
from cellular_dsa_env.engine.stepping import Interface
from cellular_dsa_env.envs.control import controlled_stations, other_agents
from cellular_dsa_env.envs.infos import Infos
from cellular_dsa_env.envs.scenarios import Scenarios, sources_of
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.policy import as_array, check_step_seconds
from cellular_dsa_env.rendering.modes import RENDER_MODES
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.form_check import check_forms
from cellular_dsa_env.running.plan import Plan, is_within
from cellular_dsa_env.running.policy_caller import as_scores
from cellular_dsa_env.running.stepper import interface_of, state_layout
from cellular_dsa_env.scenario import Scenario

Blocks = str | Collection[str] | None
RewardFunction = Callable[[Records], ArrayLike]
Options = Mapping[str, Any] | None
ROW_KEYS = "observations", "observation"  # RLlib's, and PettingZoo's own


class Setup:
    """Made from the `locals()` of an env's constructor, whose arguments `BaseEnv` describes.

    Attributes:
        scenario: The first env's, which sets the spaces.
    """

    def __init__(self, given: Mapping[str, Any], n_envs: int = 1, has_agents: bool = False) -> None:
        _refuse_misspelt_arguments(given["overrides"], given)
        self.reward_fn: RewardFunction | None = given["reward_fn"]
        self.step_seconds: float | None = given["step_seconds"]
        as_dict = given["dict_observations"]
        _check_choice("dict_observations", as_dict, [False, True, None, *ROW_KEYS])
        self.row_key: str | None = as_dict if as_dict in ROW_KEYS else as_dict and ROW_KEYS[0]
        _check_choice("render_mode", given["render_mode"], [*RENDER_MODES, None])
        if not (self.reward_fn is None or callable(self.reward_fn)):
            raise ValueError(f"reward_fn must be a function, not {self.reward_fn!r}")
        self.sources = sources_of(given["scenario"], n_envs, given["overrides"])
        self.plan = Plan(
            **{k: given[k] for k in ("hours", "warmup_hours", "max_cycles", "log_calls")}
        )

        observe = given["observe"]
        self.needs = {observe} if isinstance(observe, str) else set(observe or ())
        check_step_seconds(self.step_seconds, self.needs)
        if self.step_seconds and self.row_key:
            raise ValueError("timed steps have no action mask for dict_observations to hold")
        self.tells_drops_caused = "drops_caused" in self.needs
        self.layout = ObservationLayout(self.scenario, self.needs - {"drops_caused"})
        has_files = self.scenario.has_files
        # A function may draw a scenario with incumbents later.
        has_incumbents = any(source.scenario.sharing.incumbents for source in self.sources)
        prices = _prices(given, has_files, has_incumbents or callable(given["scenario"]))
        self.needs |= {"drops_caused"} if prices.get("drop_caused") else set()
        self.needs |= {"incumbents"} if prices["harm"] else set()
        self.stations = controlled_stations(self.scenario, given["controlled"])
        self.others = other_agents(self.scenario, self.stations, given["others"])
        self.interface = interface_of(self.layout, self.stations, **prices)
        self.infos = Infos(
            self.layout,
            bool(given["fixed_infos"]),
            bool(self.step_seconds),
            self.tells_drops_caused,
            has_files,
            has_incumbents,
        )
        self._counts_stations = has_agents or self.step_seconds or given["controlled"] is not None
        self._first_name = self.scenario.name
        self._first_levels_db = tuple(self.scenario.radio.power_levels_db)
        for source in set(self.sources):
            self._check_fit(source.scenario)

    @property
    def scenario(self) -> Scenario:
        return self.sources[0].scenario

    def change_scenario(self, given: Scenarios, chosen: Iterable[int] | None = None) -> None:
        """Use other scenarios from the next episode on, if they leave the spaces as they are."""
        sources = sources_of(given, len(self.sources), {})
        for source in set(sources):
            self._check_fit(source.scenario)
        for index in range(len(sources)) if chosen is None else chosen:
            self.sources[index] = sources[index]

    def take_options(self, options: Options, chosen: Iterable[int] | None = None) -> None:
        """Follow the options of a reset. PettingZoo's tests pass unknown ones, which may stay."""
        for name in set(options or ()) - {"scenario"}:
            if difflib.get_close_matches(str(name), ["scenario"], cutoff=0.8):
                raise ValueError(f"there is no reset option {name!r}; did you mean 'scenario'?")
        if options and "scenario" in options:
            self.change_scenario(options["scenario"], chosen)

    def _check_fit(self, scenario: Scenario) -> None:
        self.plan.in_timed_steps(self.step_seconds, scenario).check(scenario)
        old, new = self.layout, ObservationLayout(scenario, self.layout.blocks)
        is_alike = (old.slices, old.n_actions) == (new.slices, new.n_actions)
        if scenario.has_files != self.infos.has_files:
            raise ValueError("one env cannot have both calls and files as its traffic")
        has_other_stations = self._counts_stations and scenario.n_stations != len(self.others)
        if has_other_stations or not (is_alike and np.array_equal(old.high, new.high)):
            raise ValueError(
                f"{scenario.name} has other stations, actions or observations than "
                f"{self._first_name}, so it needs an env of its own"
            )

    def observation_space(self, is_team: bool = False) -> spaces.Space[Any]:
        """What one station observes or, in timed steps, a team of them all."""
        repeats = (len(self.stations), 1) if is_team and self.step_seconds else 1
        box = spaces.Box(np.tile(self.layout.low, repeats), np.tile(self.layout.high, repeats))
        # A saved model keeps its space, and so these.
        vars(box).update(blocks=self.layout.blocks, power_levels_db=self._first_levels_db)
        if not self.row_key:
            return box
        highest: Any = np.ones(self.layout.n_actions, np.int8)
        mask = spaces.Box(0, highest, dtype=highest.dtype)
        return spaces.Dict({self.row_key: box, "action_mask": mask})

    def action_space(self, is_team: bool = False) -> spaces.Space[Any]:
        """A channel, or the refusal. In timed steps, a score for each but the refusal."""
        if self.step_seconds is None:
            return spaces.Discrete(self.layout.n_actions)
        return spaces.Box(-1.0, 1.0, (len(self.stations),) * is_team + (self.layout.refuse,))

    @cached_property
    def state_interface(self) -> Interface:
        """For observing the global state."""
        return interface_of(state_layout(self.scenario, self.layout), range(len(self.others)))

    def state_space(self) -> spaces.Box:
        """Of the global state of one network."""
        layout, n_stations = state_layout(self.scenario, self.layout), len(self.others)
        return spaces.Box(np.tile(layout.low, n_stations), np.tile(layout.high, n_stations))

    def check_state(self, scenario: Scenario) -> None:
        """Refuse a state that would be outside its space."""
        if scenario.n_stations != len(self.others):
            raise ValueError(
                f"state() has room for the {len(self.others)} stations of {self._first_name}, "
                f"but {scenario.name} has {scenario.n_stations}"
            )

    def refuse_timed(self, what: str) -> None:
        """For what only call-by-call steps have."""
        if self.step_seconds:
            raise ValueError(f"{what} is for call-by-call steps, but this env has step_seconds")

    def observation(self, row: Floats32, mask: Masks) -> Any:
        """A row, or many, as the user has asked to observe it."""
        return {self.row_key: row, "action_mask": mask} if self.row_key else row

    def begin(self, seed: int, index: int = 0) -> Episode:
        """A new episode for one env, run up to its first step."""
        source = self.sources[index]
        if (scenario := source.draw(seed)) is not source.scenario:
            self._check_fit(scenario)
            source.scenario, source.network = scenario, None
        plan = self.plan.in_timed_steps(self.step_seconds, scenario)
        others = self.others if self._counts_stations else [None] * scenario.n_stations
        check_forms(others, scenario, plan, seed)
        episode = Episode(scenario, plan, seed, others, self.needs, network=source.network)
        if scenario.layout_seed is not None:
            source.network = episode.network
        if self.step_seconds is None:
            episode.run_to_decision()
        return episode

    def checked_scores(self, given: Any, n_envs: int | None = None) -> Floats32:
        """The actions of a timed step, by env, station and action."""
        shape = ((n_envs,) if n_envs else ()) + (len(self.stations), self.layout.refuse)
        scores = as_array(given)
        if scores.shape != shape or scores.dtype.kind not in "biuf":
            raise ValueError(
                f"a timed step takes scores in the shape {shape}, not {scores.dtype} {scores.shape}"
            )
        scores = as_scores(scores).reshape(-1, *shape[-2:])
        if np.isnan(scores.min()):
            station = self.stations[np.argwhere(np.isnan(scores))[0, 1]]
            raise ValueError(f"station {station} gave a score that is NaN")
        return scores

    def rewards(self, feedback: Records) -> Floats:
        """One reward for each feedback record."""
        if self.reward_fn is None:
            return feedback["reward"].copy()
        rewards = np.array(self.reward_fn(feedback.ravel()), np.float64)
        if rewards.shape != (feedback.size,) or not np.isfinite(rewards).all():
            raise ValueError(
                f"reward_fn must return {feedback.size} finite numbers, one for each record, "
                f"not {rewards!r:.80}"
            )
        return rewards.reshape(feedback.shape)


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


def _prices(given: Mapping[str, Any], has_files: bool, has_incumbents: bool) -> dict[str, float]:
    _check_choice("drop_blame", given["drop_blame"], ["victim", "culprit"])
    drop = "drop_caused" if given["drop_blame"] == "culprit" else "drop_suffered"
    names = {drop: "drop_penalty", "harm": "harm_penalty", "mbit": "mbit_reward"}
    for name in names.values():
        if not is_within(given[name], Real, 0, 1e30):
            raise ValueError(f"{name} must be a number, 0 or more, not {given[name]!r}")
    if given["mbit_reward"] and not has_files:
        raise ValueError("mbit_reward has no effect on calls: give the scenario an offered_mbps")
    if given["harm_penalty"] and not has_incumbents:
        raise ValueError("harm_penalty has no effect without incumbents")
    prices = {price: float(given[name]) for price, name in names.items()}
    return prices | {"request": 0.0 if prices["mbit"] else 1.0}
