"""One run's agents: a started copy for each station."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellular_dsa_env.agent import (
    Agent,
    CompiledAgent,
    SitePlan,
    Station,
    mutable_defaults,
    parameter_types,
)
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.generation.separation import station_separation
from cellular_dsa_env.jit.methods import Memory, Method
from cellular_dsa_env.jit.structs import fields_of
from cellular_dsa_env.running.signatures import signatures
from cellular_dsa_env.scenario import Network, Scenario

Agents = Agent | Sequence[Agent | None]


def one_per_station(agents: Agents | None, n_stations: int) -> list[Agent | None]:
    """The agent that each station is to copy, or None where there is none."""
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        agents = [agents] * n_stations
    for agent in agents:
        if isinstance(agent, type) and issubclass(agent, Agent):
            raise AgentError(f"pass an agent, not its class: {agent.__name__}()")
        if not isinstance(agent, Agent | None):
            raise AgentError(
                f"{agent!r:.60} is not an agent: pass an instance of a subclass of Agent, "
                "such as cellular_dsa_agents.QCAC()"
            )
    if len(agents) != n_stations:
        raise AgentError(f"there are {n_stations} stations, but {len(agents)} agents were given")
    return list(agents)


def check_fit(agents: Sequence[Agent | None], scenario: Scenario, seed: int) -> None:
    """Let each distinct agent refuse the network, on a copy so that it learns nothing from it."""
    for agent in {id(agent): agent for agent in agents if agent}.values():
        copy.copy(agent).check_fit(scenario, seed)


class StationAgents:
    """The originals are never changed. One that has run before goes on from what it learned."""

    def __init__(
        self,
        originals: Sequence[Agent | None],
        scenario: Scenario,
        network: Network,
        n_patterns: int,
    ) -> None:
        self.needs = frozenset(need for agent in originals if agent for need in agent.needs)
        plan = (
            SitePlan(station_separation(scenario, network)) if "site_plan" in self.needs else None
        )
        facts = len(originals), scenario.n_channels, n_patterns, scenario.radio.admission_sinr_db
        self._agents = _copies(originals)
        self.memories: dict[int, Memory] = {}
        self.methods: dict[int, dict[str, Method]] = {}
        kinds: dict[Any, dict[str, Method]] = {}
        for index, agent in enumerate(self._agents):
            if agent is not None:
                _start(agent, Station(index, *facts, plan if "site_plan" in agent.needs else None))
            if isinstance(agent, CompiledAgent):
                self.memories[index] = _memory_of(agent)
                kind = type(agent), self.memories[index]._numba_type_, frozenset(agent.needs)
                if kind not in kinds:
                    kinds[kind] = {
                        each.name: Method(kind[0], each, kind[1], agent._cache_on_disk)
                        for each in signatures(kind[2])
                    }
                self.methods[index] = kinds[kind]

    @property
    def agents(self) -> list[Agent | None]:
        """The live agents, with the numbers that compiled code has changed brought up to date."""
        for index, memory in self.memories.items():
            vars(self._agents[index]).update(fields_of(memory))
        return self._agents


def _copies(originals: Sequence[Agent | None]) -> list[Agent | None]:
    shared: dict[int, Any] = {}  # by the id of the original value, as deepcopy's memo is
    for agent in filter(None, originals):
        for name in agent.shared:
            if not hasattr(agent, name):
                raise AgentError(f"{agent.name} shares {name!r}, which its __init__ does not set")
            if id(value := getattr(agent, name)) not in shared:
                shared[id(value)] = copy.deepcopy(value)
    return [agent and _copy(agent, dict(shared)) for agent in originals]


def _copy(agent: Agent, memo: dict[int, Any]) -> Agent:
    """A table left on the class would be one for all stations, and would outlive the run."""
    own = copy.deepcopy(agent, memo)
    agent_class: type = type(agent)
    for name in mutable_defaults(agent_class) - vars(own).keys():
        setattr(own, name, copy.deepcopy(getattr(agent, name), memo))
    return own


def _start(agent: Agent, station: Station) -> None:
    if type(agent).choose is Agent.choose:
        raise AgentError(f"{agent.name} has no method choose(self, call, rng)")
    sizes = {"channels": station.n_channels}
    if "topology" in agent.needs:
        sizes |= {"stations": station.n_stations, "on/off patterns": station.n_patterns}
    if agent._started_with is None:
        agent.start(station)
        agent._started_with = sizes
    for what, size in agent._started_with.items():
        if size != sizes[what]:
            raise AgentError(f"{agent.name} has learned with {size} {what}, not {sizes[what]}")


def _memory_of(agent: CompiledAgent) -> Memory:
    declared = {name: getattr(agent, name) for name in parameter_types(type(agent))}
    fields: dict[str, Any] = {}
    for name, value in (declared | vars(agent)).items():
        if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
            fields[name] = np.ascontiguousarray(value)
        elif isinstance(value, int | float | np.bool_ | np.integer | np.floating):
            fields[name] = np.asarray(value).item()
    return Memory(**fields)
