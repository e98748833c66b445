"""Starting a station's agent, or bringing one that has run before up to date."""

import copy
import dataclasses
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_env.agent import Agent, Station, state_of
from cellular_dsa_env.aliasing import offset_of, owner_of
from cellular_dsa_env.digests import digest
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.parameters import scalar_parameters
from cellular_dsa_env.running.isolation import isolated


class LastRun(NamedTuple):
    """Where an agent last ran. `team` is the first station that had a copy of its original."""

    station: Station
    patterns: str | None  # a digest of the on/off patterns, if it knew them by number
    team: int


def start(agent: Agent, now: LastRun) -> None:
    """Call `start`, unless the agent has learned something, which it then keeps."""
    if type(agent).choose is Agent.choose:
        raise AgentError(f"{agent.name} has no method choose(self, call, rng)")
    station, past = now.station, agent._past
    sizes = {"channels": station.n_channels}
    if agent.sets_power:
        sizes["levels of power"] = len(station.power_levels_db)
    if "topology" in agent.needs:
        sizes |= {"stations": station.n_stations, "on/off patterns": station.n_patterns}
    if agent._started_with is None:
        agent.start(station)
        agent._started_with = sizes
    for what, size in agent._started_with.items():
        if size != sizes[what]:
            raise AgentError(f"{agent.name} has learned with {size} {what}, not {sizes[what]}")
    if past and past.patterns != now.patterns:
        raise AgentError(f"{agent.name} has learned with other on/off patterns")
    if past:
        _renew_facts(agent, past.station, station)
    agent._past = now


def _renew_facts(agent: Agent, old: Station, new: Station) -> None:
    """Update each attribute that `start` would now set otherwise than it did."""
    causes = [
        f"station.{field.name}"
        for field in dataclasses.fields(Station)
        if getattr(old, field.name) != getattr(new, field.name)
    ]
    parameters = scalar_parameters(agent)
    causes += [
        name for name, value in parameters.items() if value != agent._checked.get(name, value)
    ]
    if not causes:
        return
    before, after = _restarted(agent, old, agent._checked), _restarted(agent, new, parameters)
    changed = {
        name
        for name in (before.keys() | after.keys()) - set(causes)
        if _mark(before.get(name)) != _mark(after.get(name))
    }
    again = _restarted(agent, old, agent._checked) if changed else {}
    for name in sorted(changed):
        if _mark(again.get(name)) != _mark(before.get(name)):
            continue  # drawn at random
        value = after.get(name)
        is_view = (
            isinstance(value, np.ndarray)
            and value.flags.writeable
            and any(owner_of(value) is owner_of(each) for key, each in after.items() if key != name)
        )
        if is_view or _mark(vars(agent).get(name)) != _mark(before.get(name)):
            raise AgentError(
                f"{agent.name} cannot go on from what it learned: its {name} depends on "
                f"{' or '.join(causes)}, which has changed"
            )
        setattr(agent, name, value)


def _restarted(agent: Agent, station: Station, parameters: Any) -> dict[str, Any]:
    scratch = copy.deepcopy(agent, {id(each): each for each in (agent._past, agent._arguments)})
    vars(scratch).update(parameters)
    with isolated(0):
        scratch.start(station)
    return state_of(scratch)


def _mark(value: Any) -> tuple[str, int]:
    """Return a digest of the value, with its offset if it is writable."""
    can_change = isinstance(value, np.ndarray) and value.flags.writeable
    return digest(value), offset_of(value) if can_change else 0
