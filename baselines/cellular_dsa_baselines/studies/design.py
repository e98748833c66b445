"""What a user asks of a study, checked before anything runs."""

import itertools
import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_baselines.intervals import Estimate
from cellular_dsa_baselines.lookup import load_agent, split_spec
from cellular_dsa_baselines.studies.runs import Failure
from cellular_dsa_baselines.studies.store import StudyError
from cellular_dsa_env import Agent, Scenario, ScenarioError, Tally, suggestion
from cellular_dsa_env.engine.world import N_TALLIES
from cellular_dsa_env.running.plan import Plan
from cellular_dsa_env.scenario.keys import FIELDS, LEAVES, SECTIONS

MAX_RUNS = 1_000_000
AGENT_PREFIX = "agent."
COLUMNS = {  # of a study's tables, in which a swept key is a column too
    *("agent", "seed", "baseline", "metric", "needs", "station", "start_hours", "end_hours"),
    *("serviceable", "serviceable_share", "worst_users_blocking"),
    *Tally(np.zeros((0, N_TALLIES), np.int64)).columns(),
    *Estimate._fields,
    *Failure._fields,
}

Spec = Agent | str | Path
Agents = Spec | Iterable[Spec] | Mapping[str, Spec]
Seeds = int | Iterable[int]


class Entry(NamedTuple):
    """An agent, and the text that named it, if any did."""

    agent: Agent
    spec: str | None


class Point(NamedTuple):
    """One combination of a load and swept values."""

    values: dict[str, Any]
    scenario: Scenario
    parameters: dict[str, Any]  # for the agents that have them

    @property
    def key(self) -> str:
        return point_key(self.values)


@dataclass(frozen=True)
class Design:
    """`options` are the other arguments of the function called `kind`."""

    kind: str
    scenario: Scenario
    entries: dict[str, Entry]
    seeds: list[int]
    points: list[Point]
    sweep: dict[str, list[Any]]
    options: dict[str, Any]

    def __post_init__(self) -> None:
        _check_size(len(self.entries) * len(self.seeds) * len(self.points))
        plan = Plan(self.options["hours"], self.options["warmup_hours"], None, self.bin_hours)
        for point in self.points:
            plan.check(point.scenario)

    @property
    def bin_hours(self) -> float | None:
        return self.options.get("bin_hours")


def point_key(values: Mapping[str, Any]) -> str:
    """The same text for the same values, in whatever order they were swept."""
    return json.dumps(values, sort_keys=True)


def read_agents(agents: Agents) -> dict[str, Entry]:
    """Each agent under its label: the key of a mapping, or else its spec or its name."""
    if isinstance(agents, Mapping):
        labels, specs = [str(label) for label in agents], list(agents.values())
    else:
        specs = _as_list(agents)
        labels = [_label(spec, specs) for spec in specs]
    _check_distinct("agent", labels, "; to label them yourself, pass {label: agent}")
    return {
        label: Entry(load_agent(spec), None if isinstance(spec, Agent) else str(spec))
        for label, spec in zip(labels, specs, strict=True)
    }


def read_seeds(seeds: Seeds) -> list[int]:
    """A count stands for the seeds from 0."""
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


def read_sweep(loads: Any, sweep: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    """The values for each key as JSON would give them back, with the loads first."""
    given = dict(sweep or {})
    if loads is not None:
        if "load_erlangs" in given:
            raise StudyError("the loads are given twice: as loads and in the sweep")
        given = {"load_erlangs": loads} | given
    plain = {key: _as_json(key, _as_list(values)) for key, values in given.items()}
    for key, values in plain.items():
        _check_distinct(key, [json.dumps(v) if isinstance(v, list | dict) else v for v in values])
    return plain


def points_of(
    scenario: Scenario, entries: Mapping[str, Entry], sweep: Mapping[str, list[Any]]
) -> list[Point]:
    """Every combination of the swept values."""
    _check_size(np.prod([len(values) for values in sweep.values()], dtype=float))
    parameters = {name for entry in entries.values() for name in entry.agent.parameters}
    for_agents = [key for key in sweep if _is_for_agents(key, parameters)]
    names = [(key in for_agents, key.rpartition(".")[2]) for key in sweep]
    for _, name in (each for each in names if names.count(each) > 1):
        raise StudyError(f"{name} is swept twice")
    _refuse_set_parameters(entries, {key.removeprefix(AGENT_PREFIX) for key in for_agents})
    scenarios: dict[str, Scenario] = {}
    points = []
    for combination in itertools.product(*sweep.values()):
        values = dict(zip(sweep, combination, strict=True))
        changes = {key: value for key, value in values.items() if key not in for_agents}
        if (name := point_key(changes)) not in scenarios:
            scenarios[name] = scenario.with_changes(**changes)
        load = {"load_erlangs": scenarios[name].load_erlangs}
        own = {key.removeprefix(AGENT_PREFIX): values[key] for key in for_agents}
        points.append(Point(load | values | load, scenarios[name], own))
    return points


def _refuse_set_parameters(entries: Mapping[str, Entry], swept: set[str]) -> None:
    """The sweep would win, and the rows would bear the name of a value that never ran."""
    for label, entry in entries.items():
        settings = split_spec(entry.spec or label)[1]
        for name in swept & {setting.partition("=")[0].strip() for setting in settings}:
            raise StudyError(f"{name} is swept, so agent {label} cannot set it too")


def _is_for_agents(key: str, parameters: set[str]) -> bool:
    is_setting = key in FIELDS or key in LEAVES or key in SECTIONS
    if is_setting and key in parameters:
        if key == LEAVES.get(key, key):
            return False
        raise StudyError(f"{key} is ambiguous: write {LEAVES[key]} or {AGENT_PREFIX}{key}")
    if not is_setting and key.removeprefix(AGENT_PREFIX) not in parameters:
        hint = suggestion(key.removeprefix(AGENT_PREFIX), [*parameters, *LEAVES])
        raise ScenarioError(f"{key!r} is neither a setting nor a parameter of these agents{hint}")
    if key in COLUMNS:
        raise StudyError(f"{key} is also a column of the results: write {AGENT_PREFIX}{key}")
    return not is_setting


def _label(spec: Spec, specs: list[Spec]) -> str:
    """Objects of one name are told apart by the parameters in which they differ."""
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
    is_single = isinstance(values, str | Mapping) or not isinstance(values, Iterable)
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


def _check_size(n_runs: Any) -> None:
    if n_runs > MAX_RUNS:
        raise StudyError(f"a study may have at most {MAX_RUNS:,} runs")
