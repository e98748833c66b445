"""One run's agents: a started copy for each station."""

import copy
from collections.abc import Sequence
from typing import Any

from cellular_dsa_env.agent import Agent, SitePlan, Station
from cellular_dsa_env.digests import digest
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.generation.separation import station_separation
from cellular_dsa_env.generation.survey import interference_matrix, station_loads_erlangs
from cellular_dsa_env.parameters import scalar_parameters
from cellular_dsa_env.running import agent_copies
from cellular_dsa_env.running.memories import compile_agents
from cellular_dsa_env.running.starting import LastRun, start
from cellular_dsa_env.scenario import Network, Scenario, Timetable

Agents = Agent | Sequence[Agent | None]


def one_per_station(agents: Agents | None, n_stations: int) -> list[Agent | None]:
    """Return the agent that each station is to copy, or None where there is none."""
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        agents = [agents] * n_stations
    for agent in agents:
        if isinstance(agent, type) and issubclass(agent, Agent):
            raise AgentError(f"pass an agent, not its class: {agent.__name__}()")
        if not isinstance(agent, Agent | None):
            raise AgentError(
                f"{agent!r:.60} is not an agent: pass an instance of a subclass of Agent, "
                "such as cellular_dsa_agents.QCAC(), or wrap a function of a batch in Policy"
            )
    if len(agents) != n_stations:
        raise AgentError(f"there are {n_stations} stations, but {len(agents)} agents were given")
    return list(agents)


def check_fit(agents: Sequence[Agent | None], scenario: Scenario, seed: int) -> None:
    """Let each distinct agent refuse the network, on a copy so that it learns nothing from it."""
    for agent in agent_copies.distinct(agents):
        copy.copy(agent).check_fit(scenario, seed)


class StationAgents:
    """A started copy for each station. An agent that has run goes on from what it learned."""

    def __init__(
        self,
        originals: Sequence[Agent | None],
        scenario: Scenario,
        network: Network,
        n_patterns: int,
    ) -> None:
        self._needs = frozenset(agent_copies.needs_of(originals))
        plan = _site_plan(scenario, network) if "site_plan" in self._needs else None
        patterns = digest(Timetable(scenario).patterns) if "topology" in self._needs else None
        radio = scenario.radio
        facts = len(originals), scenario.n_channels, n_patterns, radio.admission_sinr_db
        more = radio.drop_sinr_db, radio.link, radio.power_levels_db, scenario.has_files
        self._agents, self._peers = agent_copies.station_copies(originals)
        agent_copies.link(self._peers)
        teams: dict[Any, int] = {}
        for index, agent in enumerate(self._agents):
            if agent is not None:
                station = Station(
                    index,
                    *facts,
                    plan if "site_plan" in agent.needs else None,
                    *more,
                    radio.reassign,
                )
                team = teams.setdefault(
                    agent._past.team if agent._past else id(originals[index]), index
                )
                start(
                    agent, LastRun(station, patterns if "topology" in agent.needs else None, team)
                )
        with_own_needs = [each for each in self._agents if "needs" in getattr(each, "__dict__", ())]
        self._needs |= set(agent_copies.needs_of(with_own_needs))
        self.watch_classes()
        self.memories, self.methods = compile_agents(self._agents)

    def watch_classes(self) -> None:
        """From now on, take a change to the agents' classes or globals for shared memory."""
        self._class_digest = agent_copies.class_digest(self._agents)

    @property
    def needs(self) -> frozenset[str]:
        """Those that are declared, and `shared_memory` once a class or a global has changed."""
        changed = self._class_digest != agent_copies.class_digest(self._agents)
        return self._needs | {"shared_memory"} if changed else self._needs

    @property
    def agents(self) -> list[Agent | None]:
        """The live agents, with the numbers that compiled code has changed brought up to date."""
        for memory in self.memories.values():
            memory.update_agent()
        for agent in agent_copies.distinct(self._agents):
            agent._checked = scalar_parameters(agent)
        return self._agents

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        agent_copies.link(self._peers)


def _site_plan(scenario: Scenario, network: Network) -> SitePlan:
    layout = scenario.layout
    plan = SitePlan(
        station_separation(scenario, network),
        interference_matrix(scenario, network),
        station_loads_erlangs(scenario, network),
        layout.kind in ("grid", "hex") and scenario.n_stations == layout.rows * layout.columns,
    )
    for array in (plan.separation, plan.interference, plan.load_erlangs):
        array.flags.writeable = False
    return plan
