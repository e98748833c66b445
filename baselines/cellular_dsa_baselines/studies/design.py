"""What a user asks of a study, checked before anything runs."""

import itertools
import json
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_baselines.loads import window_at_load
from cellular_dsa_baselines.lookup import load_agent, split_spec
from cellular_dsa_baselines.studies.database import SHORT_SHARE, Key, Manifest, StudyError
from cellular_dsa_baselines.studies.lineups import ByStation, Copies, Lineup, Spec
from cellular_dsa_baselines.studies.runs import RunSpec, Workload
from cellular_dsa_baselines.studies.swept_keys import AGENT_PREFIX, agents_keys
from cellular_dsa_env import Agent, Scenario, load_scenario
from cellular_dsa_env.scenario import ScoringWindow

MAX_RUNS = 1_000_000
LENGTH_SETTINGS = {"episode_hours", "scoring_hours", "warmup_calls"}

Labelled = Spec | ByStation | Copies
Agents = Labelled | Iterable[Labelled] | Mapping[str, Labelled | Sequence[Spec | ByStation]]
Seeds = int | Iterable[int]


class Entry(NamedTuple):
    """An agent, the text that named it if any did, and which of its label's copies it is."""

    agent: Lineup
    spec: str | Path | None
    label: str
    copy: int


class SweepPoint(NamedTuple):
    """One combination of a load and swept values."""

    values: dict[str, Any]
    scenario: int  # a place in the workload
    agents: dict[str, int]  # and each label's
    at_own_load: Scenario  # which sets the window, so that loads are judged alike


class Origin(NamedTuple):
    """What a repeat takes from a stored comparison, so that the sweep means what it meant."""

    scenario: Manifest
    scenario_with: Callable[..., Scenario]
    swept_settings: list[str]


class Design:
    """A study's runs. `options` are the other arguments of the function called `kind`."""

    def __init__(
        self,
        kind: str,
        scenario: Scenario,
        agents: Agents,
        seeds: Seeds,
        sweep: dict[str, list[Any]],
        options: dict[str, Any],
        origin: Origin | None = None,
    ) -> None:
        if "offered_mbps" in sweep and scenario.offered_mbps is None and origin is None:
            scenario = scenario.with_changes(offered_mbps=sweep["offered_mbps"][0])
        self.kind, self.scenario, self.sweep, self.origin = kind, scenario, sweep, origin
        self.entries, self.seeds = _read_agents(agents, scenario.n_stations), _read_seeds(seeds)
        _check_size(math.prod(map(len, (self.entries, self.seeds, *sweep.values()))))
        parameters = {name for entry in self.entries.values() for name in entry.agent.parameters}
        if origin is None:
            self.scenario_with: Callable[..., Scenario] = partial(load_scenario, scenario)
            for_agents = agents_keys(scenario, sweep, parameters)
        else:
            self.scenario_with = origin.scenario_with
            for_agents = [key for key in sweep if key not in origin.swept_settings]
        if any(entry.copy for entry in self.entries.values()):
            for key in {"copy", "copies"}.intersection(for_agents):
                raise StudyError(
                    f"{key} is also a column of the results: write {AGENT_PREFIX}{key}"
                )
        self.swept_settings = [key for key in sweep if key not in for_agents]
        self.points, self.workload = _expand(self.scenario_with, self.entries, sweep, for_agents)
        for key in LENGTH_SETTINGS & sweep.keys() if options["hours"] is not None else ():
            raise StudyError(f"{key} is swept, so hours cannot be given too")
        width: Any = options.get("bin_hours")
        if not (width is None or (isinstance(width, Real) and 0 < float(width) < math.inf)):
            raise StudyError(f"bin_hours must be a number above 0, not {width!r}")
        self._set_options(options)

    def run(self, key: Key) -> RunSpec:
        """Describe a key's run. A search has one point, whose values its keys replace."""
        name = key.point if key.point in self.points else next(iter(self.points))
        point, values = self.points[name], {} if name == key.point else json.loads(key.point)
        share = values.pop(SHORT_SHARE, 1)
        window = ScoringWindow(*(share * hours for hours in self._windows[name]))
        changes = tuple(each for each in values.items() if each not in point.values.items())
        timing = window, self.options.get("bin_hours")
        return RunSpec(point.scenario, point.agents[key.agent], key.seed, *timing, changes)

    def __contains__(self, key: Key) -> bool:
        return key.agent in self.entries and (key.point in self.points or self.kind != "compare")

    def _set_options(self, options: dict[str, Any]) -> None:
        given, scenarios = (options["hours"], options["warmup_hours"]), self.workload.scenarios
        self._windows = {
            name: window_at_load(point.at_own_load, scenarios[point.scenario], *given)
            for name, point in self.points.items()
        }
        self.options = json.loads(json.dumps(options, default=float))
        for name in ScoringWindow._fields:
            if len(values := {getattr(each, name) for each in self._windows.values()}) == 1:
                self.options[name] = values.pop()


def point_key(values: Mapping[str, Any]) -> str:
    """Make the same text for the same values, in whatever order they were swept."""
    return json.dumps(values, sort_keys=True)


def _read_agents(agents: Agents, n_stations: int) -> dict[str, Entry]:
    """Load each agent under its label: the key of a mapping, or else its spec or its name.

    A label's first copy bears the label alone, so that a stored study can be given more.
    """
    if isinstance(agents, Mapping):
        labels, given = [str(label) for label in agents], list(agents.values())
    else:
        given = _as_list(agents)
        labels = [_label(spec, given) for spec in given]
    _check_distinct("agent", labels, "; to label them yourself, pass {label: agent}")
    entries = [
        Entry(
            spec if isinstance(spec, ByStation) else load_agent(spec),
            spec if isinstance(spec, str | Path) else None,
            label,
            copy,
        )
        for label, specs in zip(labels, given, strict=True)
        for copy, spec in enumerate(_copies(label, specs, n_stations))
    ]
    names = [each.label + f" (copy {each.copy})" * (each.copy > 0) for each in entries]
    _check_distinct("agent", names)
    return dict(zip(names, entries, strict=True))


def _copies(label: str, given: Any, n_stations: int) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [given]
    if not isinstance(given, Copies) and len(given) == n_stations > 1:
        raise StudyError(
            f"{label} has as many agents as there are stations: "
            "write Copies([...]) for trained copies, or ByStation([...]) for one at each station"
        )
    if not given or len({s if isinstance(s, str | Path) else id(s) for s in given}) < len(given):
        raise StudyError(
            f"{label} must list distinct copies, at least one; "
            "for different agents at different stations, write ByStation([...])"
        )
    return list(given)


def _read_seeds(seeds: Seeds) -> list[int]:
    """Check the seeds. A count stands for the seeds from 0."""
    if _is_whole(seeds) and seeds >= 1:  # type: ignore[operator]
        seeds = range(seeds)  # type: ignore[arg-type]
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        raise StudyError(f"seeds must be a count, 1 or more, or a list of seeds, not {seeds!r}")
    listed = list(itertools.islice(seeds, MAX_RUNS + 1))
    _check_size(len(listed))
    for seed in listed:
        if not (_is_whole(seed) and 0 <= seed < 2**63):
            raise StudyError(f"a seed must be a whole number, 0 or more, not {seed!r}")
    _check_distinct("seed", listed)
    return [int(seed) for seed in listed]


def read_sweep(load_key: str, loads: Any, sweep: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    """Give the values for each key as JSON would give them back, with the loads first."""
    given = dict(sweep or {})
    if loads is not None:
        if load_key in given:
            raise StudyError("the loads are given twice: as loads and in the sweep")
        given = {load_key: loads} | given
    plain = {key: _as_json(key, _as_list(values)) for key, values in given.items()}
    for key, values in plain.items():
        _check_distinct(key, [json.dumps(v) if isinstance(v, list | dict) else v for v in values])
    return plain


def _expand(
    make_scenario: Callable[..., Scenario],
    entries: Mapping[str, Entry],
    sweep: Mapping[str, list[Any]],
    for_agents: list[str],
) -> tuple[dict[str, SweepPoint], Workload]:
    """List every combination of the swept values, and the distinct scenarios and agents in them."""
    load_key = make_scenario().load_key
    names = [(key in for_agents, key.rpartition(".")[2]) for key in sweep]
    for _, name in (each for each in names if names.count(each) > 1):
        raise StudyError(f"{name} is swept twice")
    _refuse_set_parameters(entries, {key.removeprefix(AGENT_PREFIX) for key in for_agents})
    scenarios: dict[str, tuple[int, Scenario]] = {}
    agents: dict[tuple[str, str], tuple[int, Lineup]] = {}

    def scenario_with(changes: dict[str, Any]) -> tuple[int, Scenario]:
        if (name := point_key(changes)) not in scenarios:
            scenarios[name] = len(scenarios), make_scenario(**changes)
        return scenarios[name]

    def place_of(label: str, swept: dict[str, Any]) -> int:
        agent = entries[label].agent
        own = {name: value for name, value in swept.items() if name in agent.parameters}
        if (name := (label, point_key(own))) not in agents:
            agents[name] = len(agents), agent.with_parameters(**own) if own else agent
        return agents[name][0]

    points = {}
    for combination in itertools.product(*sweep.values()):
        values = dict(zip(sweep, combination, strict=True))
        changes = {key: value for key, value in values.items() if key not in for_agents}
        swept = {key.removeprefix(AGENT_PREFIX): values[key] for key in for_agents}
        place, changed = scenario_with(changes)
        _, at_own_load = scenario_with({key: changes[key] for key in changes if key != load_key})
        if changed.load_key != load_key:
            raise StudyError("a study is of calls or of files, but this sweep has both")
        load = {load_key: changed.load}
        for lineup in (entry.agent for entry in entries.values()):
            if isinstance(lineup, ByStation):
                lineup.for_stations(changed.n_stations)
        places = {label: place_of(label, swept) for label in entries}
        point = SweepPoint(load | values | load, place, places, at_own_load)
        points[point_key(point.values)] = point
    return points, Workload([s for _, s in scenarios.values()], [a for _, a in agents.values()])


def _refuse_set_parameters(entries: Mapping[str, Entry], swept: set[str]) -> None:
    """Refuse a parameter that is both set and swept, since its label would mislead."""
    for label, entry in entries.items():
        specs = entry.agent.specs if isinstance(entry.agent, ByStation) else [entry.spec or label]
        settings = [
            each
            for spec in specs
            if isinstance(spec, str | Path)
            for each in split_spec(str(spec))[1]
        ]
        for name in swept & {setting.partition("=")[0].strip() for setting in settings}:
            raise StudyError(f"{name} is swept, so agent {label} cannot set it too")


def _label(spec: Labelled, specs: list[Labelled]) -> str:
    """Label an agent. Objects of one name are told apart by their parameters."""
    if isinstance(spec, list | tuple) and not (isinstance(spec, Copies) and spec):
        raise StudyError("several agents need one label: write {label: Copies([agent, ...])}")
    if isinstance(spec, Copies):
        return _label(spec[0], [])
    if isinstance(spec, ByStation):
        return spec.name
    if not isinstance(spec, Agent):
        return str(spec)
    namesakes = [each for each in specs if isinstance(each, Agent) and each.name == spec.name]
    differing = [
        f"{name}={value}"
        for name, value in spec.parameters.items()
        if isinstance(value, int | float | str)
        and any(each.parameters.get(name) != value for each in namesakes)
    ]
    return ",".join([spec.name, *differing])


def _as_list(values: Any) -> list[Any]:
    is_single = isinstance(values, str | Mapping | Copies) or not isinstance(values, Iterable)
    return [values] if is_single else list(values)


def _as_json(key: str, values: list[Any]) -> list[Any]:
    def plain(value: object) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        raise StudyError(f"{key} can be swept over numbers, texts and lists, not {value!r:.60}")

    return list(json.loads(json.dumps(values, default=plain)))


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _check_distinct(what: str, values: list[Any], hint: str = "") -> None:
    if not values:
        raise StudyError(f"a study needs at least one {what}")
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        raise StudyError(f"{what} {value} is given twice{hint}")


def _check_size(n_runs: int) -> None:
    if n_runs > MAX_RUNS:
        raise StudyError(f"a study may have at most {MAX_RUNS:,} runs")
