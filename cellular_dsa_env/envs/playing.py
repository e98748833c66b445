"""`play`: agents that go through `env.step`, as any outside learner does."""

import secrets
from typing import Any

import numpy as np

from cellular_dsa_env.agent import Agent, declared_needs
from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.envs.config import EnvConfig
from cellular_dsa_env.envs.parallel import ParallelEnv
from cellular_dsa_env.envs.stations import ByAgent
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.observation import BLOCKS
from cellular_dsa_env.policy import Policy
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.agent_caller import AgentCaller
from cellular_dsa_env.running.agent_copies import needs_of
from cellular_dsa_env.running.form_check import check_forms
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.running.policy_caller import (
    FIRST_RUN,
    PolicyCallers,
    policies_in,
    without_policies,
)
from cellular_dsa_env.running.probing import Probe
from cellular_dsa_env.running.run import completed
from cellular_dsa_env.running.station_agents import (
    Agents,
    StationAgents,
    check_fit,
    one_per_station,
)
from cellular_dsa_env.running.stepper import Stepper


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
    config = core.config
    everyone = one_per_station(agent, config.scenario.n_stations)
    agents = [own if other is None else None for own, other in zip(everyone, config.others)]
    for station in config.stations:
        if (own := agents[station]) is None:
            raise AgentError(f"station {station} has no agent")
        check_needs(own, config)

    seed_of_draws = secrets.randbits(32) if seed is None else seed
    with isolated(seed_of_draws, [*agents, *config.others]):
        observations, _ = env.reset(seed=seed)
        episode, policies = core.episode, policies_in(agents)
        check_fit(agents, episode.scenario, episode.seed)
        check_forms(agents, episode.scenario, episode.plan, episode.seed)
        n_patterns = len(episode.timetable.patterns)
        copies = StationAgents(
            without_policies(agents), episode.scenario, episode.network, n_patterns
        )
        probe = Probe(policies)
        callers = PolicyCallers(agents, [episode], config.layout, [0], probe)
        if config.step_seconds:
            _play_by_time(env, observations, callers)
        else:
            _play_by_call(env, observations, callers, copies)
        needs = {*copies.needs, *needs_of(policies), *probe.needs(len(callers.stations))}
        return completed(completed(core.result(), copies.agents, needs), agents, ())


def _play_by_call(
    env: Any, observations: ByAgent, callers: PolicyCallers, copies: StationAgents
) -> None:
    core, agents = env.unwrapped, copies.agents
    config, at_policies = core.config, set(callers.stations.tolist())
    stations = {f"bs_{station}": station for station in config.stations}
    agent_caller = AgentCaller(copies, core.episode, config.layout)
    listeners = [name for name, station in stations.items() if hasattr(agents[station], "on_drop")]
    viewer = Stepper(core.episode, config.interface)
    while env.agents:
        caller, actions = core.caller, {}
        if caller is not None:
            row = observations[caller]
            row = _checked_row(row[config.row_key] if config.row_key else row, core)
            if (station := stations[caller]) in at_policies:
                actions[caller] = callers.choose(station, row, viewer.observe_caller()[1])
            else:
                actions[caller] = agent_caller.choose(station, row)
        observations, _, _, _, infos = env.step(actions)
        if caller is not None and station not in at_policies:
            agent_caller.learn(infos[caller]["outcome"], infos[caller].get("drops_caused", 0))
        for name in listeners:
            for channel in config.infos.dropped_channels(infos[name]):
                agent_caller.call(stations[name], "on_drop", channel)
        if core.episode.world.n_deliveries:
            agent_caller.tell_of_deliveries(viewer.deliveries())


def _play_by_time(env: Any, observations: ByAgent, callers: PolicyCallers) -> None:
    core = env.unwrapped
    names, no_masks = core.possible_agents, np.empty((1, 0), np.int8)
    while env.agents:
        rows = np.array([[_checked_row(observations[name], core) for name in names]])
        [scores] = callers.act_or_raise(rows, no_masks, FIRST_RUN, FIRST_RUN)
        observations = env.step(dict(zip(names, scores, strict=True)))[0]


def check_needs(agent: Agent, config: EnvConfig) -> None:
    """Refuse an agent that needs another kind of env."""
    if (step_seconds := getattr(agent, "step_seconds", None)) != config.step_seconds:
        raise AgentError(f"{agent.name} needs an env that is made with {step_seconds=}")
    observable = {*BLOCKS, *["drops_caused"] * (not isinstance(agent, Policy))}
    observe = [need for need in declared_needs(agent) if need in observable]
    if not {*config.layout.blocks, "drops_caused" * config.tells_drops_caused}.issuperset(observe):
        raise AgentError(f"{agent.name} needs an env that is made with observe={observe}")


def _checked_row(row: Any, env: ParallelEnv) -> Floats32:
    """Return the row in the shape and type that compiled code reads, whatever a wrapper did."""
    if row.shape != (env.layout.size,):
        raise ValueError(f"a wrapper has changed the shape of the observations to {row.shape}")
    return np.ascontiguousarray(row, np.float32)
