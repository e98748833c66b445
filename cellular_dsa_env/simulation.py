"""`simulate`: a whole run in one call."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cellular_dsa_env.agent import CompiledAgent
from cellular_dsa_env.engine.world import NONE
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.running.plan import Plan
from cellular_dsa_env.running.player import Player
from cellular_dsa_env.running.recorder import Recorder
from cellular_dsa_env.running.station_agents import Agents, one_per_station
from cellular_dsa_env.running.stepper import Stepper, interface_of
from cellular_dsa_env.scenario import Scenario, load_scenario


def simulate(
    scenario: Scenario | str | Path,
    agent: Agents,
    *,
    hours: float | None = None,
    warmup_hours: float = 0.0,
    seed: int = 0,
    max_cycles: int | None = None,
    bin_hours: float | None = None,
    log_calls: bool = False,
    record: str | Sequence[str] = (),
    record_every_hours: float = 1.0,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Run agents on a scenario.

    Args:
        scenario: A scenario, a preset's name or a TOML file.
        agent: One agent for every station to copy, or a list with one for each. They are left
            as they are. Pass an earlier `result.agents` to go on from what those have learned.
        hours: How long to run, warm-up included. By default the scenario's `episode_hours`,
            or no limit if `max_cycles` is given.
        warmup_hours: Calls that arrive before this time are left out of the result.
        seed: Fixes the layout, the traffic and the agents' randomness.
        max_cycles: Stop after this many channel requests.
        bin_hours: The width of the timeline's bins. By default an hour, doubled as often as it
            takes to stay within 1,024 bins.
        log_calls: Keep every call, for `result.calls` and `result.events`.
        record: Attributes of the agents, such as `"q"`, to keep in `result.recorded`.
        record_every_hours: The time between those snapshots.
        progress: Called now and then with the share of the run that is done.
    """
    scenario = load_scenario(scenario)
    agents = one_per_station(agent, scenario.n_stations)
    if None in agents:
        raise AgentError(f"station {agents.index(None)} has no agent")
    plan = Plan(hours, warmup_hours, max_cycles, bin_hours, log_calls)
    with isolated(seed, agents):
        episode = Episode(
            scenario, plan, seed, agents, recorder=Recorder(record, record_every_hours)
        )
        episode.world.every_request_is_a_step = True
        episode.on_progress = progress
        if all(isinstance(each, CompiledAgent) for each in agents):
            episode.run_to_decision()
        else:
            _run_with_python_agents(episode)
        result = episode.result()
    if not episode.world.counting:
        raise ValueError(f"the run ended before its warm-up of {warmup_hours:g} h did")
    return result


def _run_with_python_agents(episode: Episode) -> None:
    player = Player(episode.station_agents, episode.layout, episode.world.rng)
    stepper = Stepper(episode, interface_of(episode.layout, range(episode.scenario.n_stations)))
    episode.run_to_decision()
    row, _, summary = stepper.observe_caller()
    while True:
        caller, decider, outcome, _, drops_caused, n_drops = summary
        if decider != NONE:
            player.learn(outcome, drops_caused)
        for station, channel in stepper.drops(n_drops) if n_drops else ():
            player.on_drop(station, channel)
        if episode.ended:
            return
        row, _, summary = stepper.step_caller(player.choose(caller, row))
