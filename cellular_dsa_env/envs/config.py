"""What follows from an env's arguments: its spaces, its episodes and its rewards."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from cellular_dsa_env.arrays import Floats, Floats32, Masks, Records
from cellular_dsa_env.engine.arena import Arena
from cellular_dsa_env.engine.stepping import Interface
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.envs.control import controlled_stations, other_agents
from cellular_dsa_env.envs.infos import Infos
from cellular_dsa_env.envs.options import EnvOptions
from cellular_dsa_env.envs.scenarios import Scenarios, sources_of
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.policy import as_array
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.form_check import check_forms
from cellular_dsa_env.running.plan import Plan
from cellular_dsa_env.running.policy_caller import as_scores
from cellular_dsa_env.running.stepper import interface_of, state_layout
from cellular_dsa_env.scenario import Scenario

ResetOptions = Mapping[str, Any] | None


class EnvConfig:
    """The checked arguments of one env, or of a vector of them.

    Args:
        env: The class that was given the keywords in `arguments`.
        has_agents: Whether each station is an agent, so that their number cannot change.
    """

    def __init__(
        self,
        env: type,
        scenario: Scenarios,
        arguments: Mapping[str, Any],
        n_envs: int = 1,
        has_agents: bool = False,
    ) -> None:
        options, settings = EnvOptions.split(arguments, env)
        self.reward_fn, self.step_seconds = options.reward_fn, options.step_seconds
        self.row_key, self.render_mode = options.row_key, options.render_mode
        self.sources = sources_of(scenario, n_envs, settings)
        self.plan = Plan(
            options.hours, options.warmup_hours, options.max_cycles, log_calls=options.log_calls
        )
        self.tells_drops_caused = "drops_caused" in options.observed
        self.layout = ObservationLayout(self.scenario, options.observed - {"drops_caused"})
        self.infos = Infos(self.layout, options, [source.scenario for source in self.sources])
        self._traffic_kind = self.scenario.traffic_kind
        if options.mbit_reward and "delivered_mbit" not in self._traffic_kind.amounts:
            raise ValueError(
                "mbit_reward has no effect on calls: give the scenario an offered_mbps"
            )
        # A function may draw a scenario with incumbents later.
        if options.harm_penalty and "harm" not in self.infos.rates and not callable(scenario):
            raise ValueError("harm_penalty has no effect without incumbents")
        self.needs = options.observed
        self.needs |= {"drops_caused"} if options.prices.get("drop_caused") else set()
        self.needs |= {"incumbents"} if options.harm_penalty else set()
        self.stations = controlled_stations(self.scenario, options.controlled)
        self.others = other_agents(self.scenario, self.stations, options.others)
        self.interface = interface_of(self.layout, self.stations, **options.prices)
        self._counts_stations = has_agents or self.step_seconds or options.controlled is not None
        self._arena = Arena() if n_envs > 1 else None
        self._first_name = self.scenario.name
        self._first_levels_db = tuple(self.scenario.radio.power_levels_db)
        for source in set(self.sources):
            self._check_fit(source.scenario)

    @property
    def scenario(self) -> Scenario:
        """The first env's scenario, which sets the spaces."""
        return self.sources[0].scenario

    def change_scenario(self, given: Scenarios, chosen: Iterable[int] | None = None) -> None:
        """Use other scenarios from the next episode on, if they leave the spaces as they are."""
        sources = sources_of(given, len(self.sources), {})
        for source in set(sources):
            self._check_fit(source.scenario)
        for index in range(len(sources)) if chosen is None else chosen:
            self.sources[index] = sources[index]

    def take_options(self, options: ResetOptions, chosen: Iterable[int] | None = None) -> None:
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
        if scenario.traffic_kind != self._traffic_kind:
            raise ValueError("one env cannot have both calls and files as its traffic")
        has_other_stations = self._counts_stations and scenario.n_stations != len(self.others)
        if has_other_stations or not (is_alike and np.array_equal(old.high, new.high)):
            raise ValueError(
                f"{scenario.name} has other stations, actions or observations than "
                f"{self._first_name}, so it needs an env of its own"
            )

    def observation_space(self, is_team: bool = False) -> spaces.Space[Any]:
        """Make the space of one station's observation or, in timed steps, of a team's."""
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
        """Make the space of a channel or the refusal or, in timed steps, of scores."""
        if self.step_seconds is None:
            return spaces.Discrete(self.layout.n_actions)
        return spaces.Box(-1.0, 1.0, (len(self.stations),) * is_team + (self.layout.refuse,))

    @cached_property
    def state_interface(self) -> Interface:
        """The interface through which the global state is observed."""
        return interface_of(state_layout(self.scenario, self.layout), range(len(self.others)))

    def state_space(self) -> spaces.Box:
        """Make the space of one network's global state."""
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
        """Refuse something that only call-by-call steps have, if steps are timed."""
        if self.step_seconds:
            raise ValueError(f"{what} is for call-by-call steps, but this env has step_seconds")

    def observation(self, row: Floats32, mask: Masks) -> Any:
        """Return a row, or many, in the form that the user has asked for."""
        return {self.row_key: row, "action_mask": mask} if self.row_key else row

    def begin(self, seed: int, index: int = 0) -> Episode:
        """Begin an episode for one env, and run it up to its first step."""
        source = self.sources[index]
        if (scenario := source.draw(seed)) is not source.scenario:
            self._check_fit(scenario)
            source.scenario, source.network = scenario, None
        plan = self.plan.in_timed_steps(self.step_seconds, scenario)
        others = self.others if self._counts_stations else [None] * scenario.n_stations
        check_forms(others, scenario, plan, seed)
        episode = Episode(
            scenario, plan, seed, others, self.needs, None, source.network, self._arena
        )
        if scenario.layout_seed is not None:
            source.network = episode.network
        if self.step_seconds is None:
            episode.run_to_decision()
        return episode

    def checked_scores(self, given: Any, n_envs: int | None = None) -> Floats32:
        """Check the actions of a timed step, and return them by env, station and action."""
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
        """Return one reward for each feedback record."""
        if self.reward_fn is None:
            return feedback["reward"].copy()
        rewards = np.array(self.reward_fn(feedback.ravel()), np.float64)
        if rewards.shape != (feedback.size,) or not np.isfinite(rewards).all():
            raise ValueError(
                f"reward_fn must return {feedback.size} finite numbers, one for each record, "
                f"not {rewards!r:.80}"
            )
        return rewards.reshape(feedback.shape)

    def rewards_by_station(self, totals: Floats, feedback: Records) -> Floats:
        """Share each network's reward for a step among the stations of its row of `feedback`.

        A station that did not decide gets what its drops and deliveries add to `reward_fn`. The
        one that decided gets the rest, so that every interface has the same total.
        """
        rewards, decided = np.zeros(feedback.shape), feedback["outcome"] != Outcome.IDLE.value
        touched = ~decided & ((feedback["drops_suffered"] > 0) | (feedback["delivered_mbit"] > 0))
        if touched.any():
            untouched = feedback[touched]
            untouched[["reward", "drops_suffered", "delivered_mbit"]] = 0
            rewards[touched] = self.rewards(feedback[touched]) - self.rewards(untouched)
        return np.where(decided, (totals - rewards.sum(axis=1))[:, None], rewards)
