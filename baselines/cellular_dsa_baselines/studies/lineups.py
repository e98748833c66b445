"""More than one agent under a label: trained copies, or different agents at different stations."""

import copy
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_env import Agent, AgentError, CompiledAgent, Policy, needs_of
from cellular_dsa_env.digests import digest
from cellular_dsa_env.scenario import MAX_STATIONS

Spec = Agent | str | Path


class ByStation:
    """Different agents at different stations of one network.

    Args:
        agents: A list with an agent for each station, or the agent for all that `at` leaves out.
        at: Agents by a station's number, or by a range or a tuple of numbers.
    """

    def __init__(self, agents: Spec | Iterable[Spec], at: Mapping[Any, Spec] | None = None) -> None:
        is_list = isinstance(agents, Iterable) and not isinstance(agents, str)
        if is_list == bool(at) or not isinstance(at, Mapping | None):
            raise AgentError("write ByStation([agent, ...]) or ByStation(agent, {stations: agent})")
        given: Any = agents
        others: list[Spec] = [] if is_list else [given]
        placed = dict(enumerate(given)) if is_list else _one_by_one(at or {})
        self.specs = list(dict.fromkeys([*others, *placed.values()]))
        self.members = [load_agent(spec) for spec in self.specs]
        places = {spec: place for place, spec in enumerate(self.specs)}
        self.places = {station: places[spec] for station, spec in placed.items()}
        self.is_list = is_list

    @property
    def name(self) -> str:
        """The names of its agents."""
        return " + ".join(dict.fromkeys(agent.name for agent in self.members))

    @property
    def needs(self) -> tuple[str, ...]:
        """Whatever any of its agents needs."""
        return needs_of(self.members)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter that any of its agents has."""
        return {name: value for each in self.members for name, value in each.parameters.items()}

    def with_parameters(self, **changes: Any) -> Self:
        """Make a copy in which each agent takes those of the changes that are its parameters."""
        changed = copy.copy(self)
        changed.members = [
            each.with_parameters(**own) if own else each
            for each in self.members
            for own in [{name: changes[name] for name in changes if name in each.parameters}]
        ]
        return changed

    def for_stations(self, n_stations: int) -> list[Agent]:
        """Make the list that `simulate` takes."""
        if self.is_list and len(self.places) != n_stations:
            raise AgentError(f"there are {n_stations} stations, but {len(self.places)} agents")
        if (last := max(self.places, default=0)) >= n_stations:
            raise AgentError(f"there is no station {last}: they are 0 to {n_stations - 1}")
        return [self.members[self.places.get(station, 0)] for station in range(n_stations)]


class Copies(tuple["Spec | ByStation", ...]):
    """Copies of an agent that were trained with different seeds. Each runs on every seed."""

    def __new__(cls, agents: Iterable[Spec | ByStation]) -> Self:
        if isinstance(agents, str) or not isinstance(agents, Iterable):
            raise AgentError(f"Copies takes a list of agents, not {agents!r:.60}")
        return super().__new__(cls, agents)


Lineup = Agent | ByStation


def members_of(lineup: Any) -> list[Any]:
    """List the distinct agents in one network."""
    return lineup.members if isinstance(lineup, ByStation) else [lineup]


def is_batched(lineup: Lineup) -> bool:
    """Whether its runs advance together, so that a policy is called once for many."""
    members = members_of(lineup)
    can_batch = all(isinstance(agent, Policy | CompiledAgent) for agent in members)
    return can_batch and any(isinstance(agent, Policy) for agent in members)


def agent_fingerprint(lineup: Lineup) -> str:
    """Return a digest of the agents' classes, parameters and attributes, however they were made."""
    agents = [(type(each), each.parameters, _attributes(each)) for each in members_of(lineup)]
    return digest((agents, sorted(lineup.places.items()) if isinstance(lineup, ByStation) else ()))


def _attributes(agent: Agent) -> list[tuple[str, Any]]:
    names = vars(agent).keys() - agent.parameters.keys() - vars(Agent).keys() - {"_arguments"}
    return [(name, vars(agent)[name]) for name in sorted(names)] + [("needs", agent.needs)]


def _one_by_one(at: Mapping[Any, Spec]) -> dict[int, Spec]:
    placed: dict[int, Spec] = {}
    for stations, spec in at.items():
        for station in stations if isinstance(stations, range | tuple) else [stations]:
            if not (isinstance(station, Integral) and 0 <= int(station) < MAX_STATIONS):
                raise AgentError(f"{station!r:.60} is not a station's number")
            if int(station) in placed:
                raise AgentError(f"station {station} is given two agents")
            placed[int(station)] = spec
    return placed
