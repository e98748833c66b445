"""`play`: agents that go through `env.step`, as any outside learner does."""

import dataclasses
import secrets
from typing import Any

import numpy as np

from cellular_dsa_env.agent import NEEDS, Agent, declared_needs
from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.envs.parallel import ParallelEnv
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.running.player import Player
from cellular_dsa_env.running.station_agents import (
    Agents,
    StationAgents,
    check_fit,
    one_per_station,
)


def play(env: Any, agent: Agents, seed: int | None = 0) -> Result:
    """Run one episode of a parallel env. For one seed, the counts are those of `simulate`.

    Args:
        env: A `parallel_env`, wrapped or not, that observes whatever the agents need.
        agent: One agent for every controlled station to copy, or a list with one for each station.
        seed: The episode's seed.
    """
    core = getattr(env, "unwrapped", env)
    if not isinstance(core, ParallelEnv):
        raise ValueError(f"play takes a parallel_env, not {type(core).__name__}")
    setup = core.setup
    everyone = one_per_station(agent, setup.scenario.n_stations)
    agents = [None if other else own for own, other in zip(everyone, setup.others, strict=True)]
    for station in setup.stations:
        _check_needs(agents[station], station, core)
    with isolated(secrets.randbits(32) if seed is None else seed, [*agents, *setup.others]):
        return _play(env, core, agents, seed)


def _play(env: Any, core: ParallelEnv, agents: list[Agent | None], seed: int | None) -> Result:
    setup = core.setup
    stations = {f"bs_{station}": station for station in setup.stations}
    observations, _ = env.reset(seed=seed)
    episode = core.episode
    check_fit(agents, setup.scenario, episode.seed)
    station_agents = StationAgents(
        agents, setup.scenario, episode.network, len(episode.timetable.patterns)
    )
    player = Player(station_agents, setup.layout, episode.world.rng)
    listeners = [name for name, station in stations.items() if hasattr(agents[station], "on_drop")]
    while env.agents:
        caller, actions = core.caller, {}
        if caller is not None:
            row = observations[caller]
            row = row["observations"] if setup.dict_observations else row
            actions[caller] = player.choose(stations[caller], _checked_row(row, core))
        observations, _, _, _, infos = env.step(actions)
        if caller is not None:
            player.learn(infos[caller]["outcome"], infos[caller].get("drops_caused", 0))
        for name in listeners:
            for channel in infos[name].get("dropped_channels", ()):
                player.on_drop(stations[name], channel)

    result = core.result()
    return dataclasses.replace(
        result,
        agents=tuple(
            own or other for own, other in zip(station_agents.agents, result.agents, strict=True)
        ),
        needs=tuple(need for need in NEEDS if need in {*station_agents.needs, *result.needs}),
    )


def _check_needs(agent: Agent | None, station: int, env: ParallelEnv) -> None:
    if agent is None:
        raise AgentError(f"station {station} has no agent")
    given = {*env.layout.blocks, "drops_caused" * env.setup.tells_drops_caused}
    observe = [need for need in declared_needs(agent) if need not in ("site_plan", "shared_memory")]
    if not given.issuperset(observe):
        raise AgentError(f"{agent.name} needs an env that is made with observe={observe}")


def _checked_row(row: Any, env: ParallelEnv) -> Floats32:
    """Compiled code is about to read it, and a wrapper may have changed it."""
    if row.shape != (env.layout.size,):
        raise ValueError(f"a wrapper has changed the shape of the observations to {row.shape}")
    return np.ascontiguousarray(row, np.float32)
