"""One run's agents: a started copy for each station, and its seat in the engine."""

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
from cellular_dsa_env.engine.methods import AgentError, Memory, Method, blank_call
from cellular_dsa_env.engine.structs import Opaque, fields_of
from cellular_dsa_env.engine.world import Blocks, Seat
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


class Team:
    """The originals are never changed. One that has run before goes on from what it learned."""

    def __init__(
        self,
        originals: Sequence[Agent | None],
        scenario: Scenario,
        network: Network,
        n_patterns: int,
    ) -> None:
        self.needs = frozenset(need for agent in originals if agent for need in agent.needs)
        plan = _site_plan(scenario, network) if "site_plan" in self.needs else None
        facts = len(originals), scenario.n_channels, n_patterns, scenario.radio.admission_sinr_db
        self._agents = _copies(originals)
        self._memories: dict[int, Memory] = {}
        for index, agent in enumerate(self._agents):
            if agent is not None:
                _start(agent, Station(index, *facts, plan if "site_plan" in agent.needs else None))
            if isinstance(agent, CompiledAgent):
                self._memories[index] = _memory_of(agent)
        self.seats = self._seat_everyone(scenario.n_channels)

    @property
    def agents(self) -> list[Agent | None]:
        """The live agents, with the numbers that compiled code has changed brought up to date."""
        for index, memory in self._memories.items():
            vars(self._agents[index]).update(fields_of(memory))
        return self._agents

    def _seat_everyone(self, n_channels: int) -> tuple[Seat, ...]:
        call, nobody = blank_call(n_channels), Opaque(Memory())
        no_method = Method(object, "choose", nobody.struct._numba_type_)
        no_methods = dict.fromkeys(("choose", "learn", "on_drop"), no_method)
        outside = Seat(external=True, memory=nobody, call=call, needs=Blocks(), **no_methods)
        seats = [outside] * len(self._agents)
        kinds: dict[Any, dict[str, Any]] = {}
        for index, memory in self._memories.items():
            agent_class: Any = type(self._agents[index])
            kind = agent_class, memory._numba_type_
            if kind not in kinds:
                needs = {need: True for need in agent_class.needs if need in Blocks._defaults}
                methods = {name: Method(agent_class, name, kind[1]) for name in no_methods}
                kinds[kind] = {"needs": Blocks(**needs), **methods}
            seats[index] = Seat(external=False, memory=Opaque(memory), call=call, **kinds[kind])
        return tuple(seats)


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


def _site_plan(scenario: Scenario, network: Network) -> SitePlan:
    if scenario.layout.kind == "schematic":
        return SitePlan(_mean_loss_between_cells_db(scenario, network))
    xmin, ymin, xmax, ymax = network.bounds_m
    squares = np.zeros((scenario.n_stations,) * 2, np.float32)
    for position_m, size_m in zip(network.station_xy_m.T, (xmax - xmin, ymax - ymin), strict=True):
        gap_m = abs(position_m[:, None] - position_m)
        squares += (
            np.minimum(gap_m, size_m - gap_m) if scenario.layout.wrap_around else gap_m
        ) ** 2
    return SitePlan(np.sqrt(squares))


def _mean_loss_between_cells_db(scenario: Scenario, network: Network) -> Any:
    budget_db = scenario.radio.tx_power_dbm - scenario.radio.noise_dbm
    loss_db = budget_db - 10 * np.log10(network.snr)
    cell = network.snr.argmax(axis=1)
    between_db = np.full((scenario.n_stations,) * 2, loss_db.max(), np.float32)
    for station in np.unique(cell):
        between_db[station] = loss_db[cell == station].mean(axis=0)
    return np.minimum(between_db, between_db.T)
