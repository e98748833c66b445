"""Which stations take an env's actions, and which agents run the others."""

from collections.abc import Iterable

from cellular_dsa_env.agent import Agent, CompiledAgent
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.running.station_agents import Agents, one_per_station
from cellular_dsa_env.scenario import Scenario

Stations = Iterable[int | str] | int | str | None


def controlled_stations(scenario: Scenario, controlled: Stations) -> list[int]:
    """The stations' numbers, in order."""
    everyone = range(scenario.n_stations)
    if controlled is None:
        return list(everyone)
    if isinstance(controlled, str) or not isinstance(controlled, Iterable):
        controlled = [controlled]
    by_agent_name = {f"bs_{station}": station for station in everyone}
    stations = scenario.station_numbers(by_agent_name.get(str(each), each) for each in controlled)
    if not stations or any(station not in everyone or station is True for station in stations):
        raise ValueError(f"controlled must list one station or more, not {stations}")
    return sorted({int(station) for station in stations})


def other_agents(
    scenario: Scenario, controlled: list[int], others: Agents | None
) -> list[Agent | None]:
    """For each station its compiled agent, or None if it is controlled."""
    agents = one_per_station(others, scenario.n_stations)
    if others is not None and len(controlled) == len(agents):
        raise AgentError("others has no station to run: name the learners' stations in controlled")
    for station in controlled:
        agents[station] = None
    for station in sorted(set(range(len(agents))) - set(controlled)):
        if not isinstance(agents[station], CompiledAgent):
            raise AgentError(
                f"station {station} is not controlled, so others must give it a CompiledAgent, "
                f"such as cellular_dsa_agents.WoLFQ(), not {agents[station]!r}"
            )
    return agents
