"""A study's manifest: enough to run it again, and to tell whether a folder holds the same one."""

import base64
import contextlib
import copy
import inspect
import json
import platform
import tomllib
from collections.abc import Collection, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines.lookup import load_agent, split_spec
from cellular_dsa_baselines.studies.design import Design, Entry
from cellular_dsa_baselines.studies.fingerprint import (
    SIMULATOR_DIGEST,
    Fingerprint,
    is_users_module,
)
from cellular_dsa_baselines.studies.pickling import pack
from cellular_dsa_baselines.studies.store import FORMAT_VERSION
from cellular_dsa_env import Agent, AgentError, Scenario
from cellular_dsa_env.files.data import MAX_INLINE_VALUES
from cellular_dsa_env.files.own_loss import LossMatrix

Manifest = dict[str, Any]
LIBRARIES = ("cellular-dsa-env", "numpy", "numba", "scipy", "pandas")


def manifest_of(design: Design, folder: Path) -> Manifest:
    """Everything that decides the study's results, as JSON would give it back."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    manifest = {
        "format_version": FORMAT_VERSION,
        "kind": design.kind,
        "versions": versions | {"simulator": SIMULATOR_DIGEST},
        "options": design.options,
        "seeds": design.seeds,
        "sweep": design.sweep,
        "points": [
            {"values": point.values, "fingerprint": point.scenario.fingerprint()[:16]}
            for point in design.points
        ],
        "scenario": _describe_scenario(design.scenario, folder),
        "agents": {label: _describe_agent(entry) for label, entry in design.entries.items()},
    }
    return dict(json.loads(json.dumps(manifest, default=float)))


def conflicts(old: Manifest, new: Manifest, agents_with_runs: Collection[str]) -> Iterator[str]:
    """Why the new study is not the old one. It may have more agents, seeds and swept values."""
    if old["kind"] != new["kind"]:
        yield f"it was made by {old['kind']}"
    for name, value in old["options"].items():
        if value != new["options"].get(name):
            yield f"its {name} is {value}, not {new['options'].get(name)}"
    if old["versions"]["simulator"] != new["versions"]["simulator"]:
        yield "it was run with another version of the simulator or the shipped agents"
    if old["versions"]["numpy"] != new["versions"]["numpy"]:  # its random streams may change
        yield f"it was run with numpy {old['versions']['numpy']}"
    for label, agent in old["agents"].items():
        if label not in new["agents"]:
            yield f"it has the agent {label}"
        # Mending an agent that never finished a run mixes nothing.
        elif (
            label in agents_with_runs
            and agent["fingerprint"] != new["agents"][label]["fingerprint"]
        ):
            yield f"its agent {label} had other parameters, weights or code"
    if missing := set(old["seeds"]) - set(new["seeds"]):
        yield f"it has seed {min(missing)}"
    for point in old["points"]:
        if point not in new["points"]:
            yield _scenario_conflict(old, new, point["values"])


def _scenario_conflict(old: Manifest, new: Manifest, values: dict[str, Any]) -> str:
    was, now = (_flat(each["scenario"]["settings"]) for each in (old, new))
    for key in was | now:
        if was.get(key) != now.get(key):
            return f"its {key} is {was.get(key)!r:.60}, not {now.get(key)!r:.60}"
    if any(values == point["values"] for point in new["points"]):
        return "a file or a function that its scenario names has changed"
    return "it has runs at " + ", ".join(f"{key}={value}" for key, value in values.items())


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    tables = {
        name: each if isinstance(each, dict) else {"": each} for name, each in settings.items()
    }
    return {
        f"{name}.{leaf}".strip("."): v for name, each in tables.items() for leaf, v in each.items()
    }


def loose_matrix(scenario: Scenario, folder: Path) -> LossMatrix | None:
    """A loss matrix that has no file and is too large for JSON, with a place in the folder."""
    matrix = copy.copy(scenario.propagation.loss_matrix_db)
    if matrix is None or matrix.path or matrix.loss_db.size <= MAX_INLINE_VALUES:
        return None
    matrix.path = folder.resolve() / "loss_matrix_db.npy"
    return matrix


def _describe_scenario(scenario: Scenario, folder: Path) -> Manifest:
    if (matrix := loose_matrix(scenario, folder)) is not None:
        scenario = scenario.with_changes(loss_matrix_db=matrix)
    described = {
        "fingerprint": scenario.fingerprint()[:16],
        "settings": tomllib.loads(scenario.to_toml()),
    }
    return described | ({"pickle": _pickled(scenario)} if scenario.propagation.function else {})


def _describe_agent(entry: Entry) -> Manifest:
    agent = entry.agent
    parameters = {name: value for name, value in agent.parameters.items() if _is_plain(value)}
    spec, fingerprint = _spec(entry, parameters), Fingerprint(agent).digest
    described = {
        "name": agent.name,
        "spec": spec,
        "parameters": parameters,
        "needs": agent.needs,
        "fingerprint": fingerprint,
    }
    with contextlib.suppress(AgentError, TypeError):  # the name may not be enough to make one
        is_by_name = spec and spec.partition(",")[0] in AGENTS
        if spec and is_by_name and Fingerprint(load_agent(spec)).digest == fingerprint:
            return described
    return described | {"pickle": _pickled(agent)}


def _spec(entry: Entry, parameters: dict[str, Any]) -> str | None:
    """What `load_agent` takes to make the agent again, from any folder."""
    agent_class: type[Agent] = type(entry.agent)
    name, given = split_spec(entry.spec or "")
    if name and name not in AGENTS and Path(name).is_dir():
        return ",".join([str(Path(name).resolve()), *given])
    module = agent_class.__module__
    if module == "__main__" or "." in agent_class.__qualname__:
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
    return isinstance(value, int | float | str | None)


def _pickled(value: object) -> str:
    return base64.b64encode(pack([value])).decode()
