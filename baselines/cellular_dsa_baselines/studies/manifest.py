"""A study's manifest: enough to run it again, and to tell whether a folder holds the same one."""

import base64
import contextlib
import copy
import inspect
import json
import platform
import tomllib
from collections.abc import Collection, Iterator, Mapping
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from pandas import json_normalize

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines.folders import replacing
from cellular_dsa_baselines.lookup import load_agent, model_folder, names_an_object, split_spec
from cellular_dsa_baselines.studies.database import Key, Manifest
from cellular_dsa_baselines.studies.design import Design, point_key
from cellular_dsa_baselines.studies.lineups import ByStation, Lineup, agent_fingerprint
from cellular_dsa_baselines.studies.migration import FORMAT_VERSION
from cellular_dsa_baselines.studies.pickling import PackingError, pack
from cellular_dsa_baselines.studies.runs import Record
from cellular_dsa_env import Agent, AgentError, Policy, Scenario
from cellular_dsa_env.digests import is_users_module
from cellular_dsa_env.scenario import ScoringWindow

LIBRARIES = ("cellular-dsa-env", "numpy", "numba", "scipy", "pandas")


def manifest_of(design: Design, folder: Path) -> Manifest:
    """Gather everything that decides the study's results, as JSON would give it back."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    scenarios, origin = design.workload.scenarios, design.origin
    manifest = {
        "format_version": FORMAT_VERSION,
        "kind": design.kind,
        "versions": versions,
        "options": design.options,
        "seeds": design.seeds,
        "sweep": design.sweep,
        "swept_settings": design.swept_settings,
        "points": [
            {"values": point.values, "fingerprint": scenarios[point.scenario].fingerprint()[:16]}
            for point in design.points.values()
        ],
        "scenario": origin.scenario if origin else _describe_scenario(design.scenario, folder),
        "agents": {
            name: {"label": entry.label, "copy": entry.copy}
            | _describe_agent(entry.agent, entry.spec)
            for name, entry in design.entries.items()
        },
    }
    return dict(json.loads(json.dumps(manifest, default=float)))


def fingerprints_of(manifest: Manifest) -> dict[str, str]:
    """Give the start of each point's fingerprint, by its key."""
    return {point_key(point["values"]): point["fingerprint"] for point in manifest["points"]}


def checks_of(records: Mapping[Key, Record]) -> dict[str, Manifest]:
    """Choose each agent's run to repeat: its busiest, which is likeliest to show a change."""
    by_calls = sorted(records, key=lambda key: (records[key].total.offered, key))
    return {
        label: {"point": key.point, "seed": key.seed}
        | {"window": records[key].window._asdict(), "counts": records[key].digest}
        for label, key in sorted({key.agent: key for key in by_calls}.items())
    }


def conflicts(old: Manifest, new: Manifest, agents_with_runs: Collection[str]) -> Iterator[str]:
    """Why the new study is not the old one. It may have more agents, seeds and swept values."""
    if old["kind"] != new["kind"]:
        yield f"it was made by {old['kind']}"
    for name, value in old["options"].items():
        if name not in ScoringWindow._fields and value != new["options"].get(name):
            yield f"its {name} is {value}, not {new['options'].get(name)}"
    for label, agent in old["agents"].items():
        if label not in new["agents"]:
            yield f"it has the agent {label}"
        elif label in agents_with_runs:  # mending an agent that never finished a run mixes nothing
            now = new["agents"][label]
            for key, was in agent["parameters"].items():
                if (value := now["parameters"].get(key, was)) != was:
                    yield f"its agent {label} had other parameters: {key}={was}, not {value}"
    if missing := set(old["seeds"]) - set(new["seeds"]):
        yield f"it has seed {min(missing)}"
    for point in old["points"]:
        if point not in new["points"]:
            yield _scenario_conflict(old, new, point["values"])


def _scenario_conflict(old: Manifest, new: Manifest, values: dict[str, Any]) -> str:
    defaults = _flat(tomllib.loads(Scenario().to_toml()))  # for settings that came later
    was, now = (defaults | _flat(each["scenario"]["settings"]) for each in (old, new))
    for key in was | now:
        if was.get(key) != now.get(key) and key != "format_version":
            return f"its {key} is {was.get(key)!r:.60}, not {now.get(key)!r:.60}"
    if any(values == point["values"] for point in new["points"]):
        return "a file or a function that its scenario names has changed"
    return "it has runs at " + ", ".join(f"{key}={value}" for key, value in values.items())


def _flat(settings: Manifest) -> dict[Any, Any]:
    return json_normalize(settings).to_dict("records")[0]


def save_matrix(scenario: Scenario, folder: Path) -> None:
    """Put a loss matrix in the folder, if it has no file and is too large for the manifest."""
    if (matrix := _loose_matrix(scenario, folder)) is not None:
        with replacing(matrix.path) as draft:
            np.save(draft, matrix.loss_db)


def _loose_matrix(scenario: Scenario, folder: Path) -> Any:
    matrix = copy.copy(scenario.propagation.loss_matrix_db)
    if matrix is None or matrix.path:
        return None
    matrix.path = folder.resolve() / "loss_matrix_db.npy"
    return matrix if isinstance(matrix.as_setting(), str) else None


def _describe_scenario(scenario: Scenario, folder: Path) -> Manifest:
    if (matrix := _loose_matrix(scenario, folder)) is not None:
        scenario = scenario.with_changes(loss_matrix_db=matrix)
    settings = tomllib.loads(scenario.to_toml())
    described = {"fingerprint": scenario.fingerprint()[:16], "settings": settings}
    return described | ({"pickle": _pickled(scenario)} if scenario.propagation.function else {})


def _describe_agent(agent: Lineup, given: object) -> Manifest:
    parameters = {name: value for name, value in agent.parameters.items() if _is_plain(value)}
    spec = None if isinstance(agent, ByStation) else _spec(agent, given, parameters)
    fingerprint = agent_fingerprint(agent)
    described: Manifest = {
        "name": agent.name,
        "spec": spec,
        "parameters": parameters,
        "needs": agent.needs,
        "fingerprint": fingerprint,
    }
    if isinstance(agent, ByStation):
        members = list(map(_describe_agent, agent.members, agent.specs))
        described |= {"is_list": agent.is_list, "places": list(agent.places.items())}
        described |= {"members": [{"spec": each["spec"]} for each in members], "parameters": {}}
        if not any("pickle" in each for each in members):
            return described
    with contextlib.suppress(AgentError, TypeError):  # the name may not be enough to make one
        is_by_name = spec and spec.partition(",")[0] in AGENTS
        if spec and is_by_name and agent_fingerprint(load_agent(spec)) == fingerprint:
            return described
    try:
        return described | {"pickle": _pickled(agent)}
    except PackingError:  # it can still run in this process
        return described | {"pickle": None}


def _spec(agent: Agent, given: object, parameters: dict[str, Any]) -> str | None:
    """Write what `load_agent` takes to make the agent again, from any folder."""
    agent_class: type[Agent] = type(agent)
    if isinstance(given, str | Path):
        name, settings = split_spec(str(given))
        if folder := model_folder(given):
            return ",".join([str(folder.resolve()), *settings])
        if names_an_object(given):
            place, _, attribute = name.rpartition(":")
            found = Path(place).resolve() if place.endswith(".py") else place
            return ",".join([f"{found}:{attribute}", *settings])
    module = agent_class.__module__
    if isinstance(agent, Policy) or module == "__main__" or "." in agent_class.__qualname__:
        return None
    file = getattr(inspect.getmodule(agent_class), "__file__", None)
    if file and is_users_module(module) and "." not in module:
        module = str(Path(file).resolve())
    is_shipped = AGENTS.get(agent_class.name) is agent_class
    source = agent_class.name if is_shipped else f"{module}:{agent_class.__name__}"
    settings = [f"{key}={json.dumps(each)}" for key, each in parameters.items() if each is not None]
    return ",".join([source, *settings])


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | str | None) or (isinstance(value, float) and isfinite(value))


def _pickled(value: object) -> str:
    return base64.b64encode(pack([value])).decode()
