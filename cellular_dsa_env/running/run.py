"""One run of `simulate`, whoever decides in it."""

import copy
import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from cellular_dsa_env.agent import NEEDS, Agent, CompiledAgent
from cellular_dsa_env.engine.arena import Arena
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.policy import Policy
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.agent_caller import AgentCaller
from cellular_dsa_env.running.agent_copies import needs_of
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.form_check import check_forms
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.running.lockstep import in_lockstep
from cellular_dsa_env.running.plan import Plan
from cellular_dsa_env.running.policy_caller import PolicyCallers, policies_in, without_policies
from cellular_dsa_env.running.probing import Probe
from cellular_dsa_env.running.recorder import Recorder
from cellular_dsa_env.running.station_agents import Agents, check_fit, one_per_station
from cellular_dsa_env.running.stepper import interface_of
from cellular_dsa_env.scenario import Scenario

STEPS_BETWEEN_REPORTS = 1024
Ended = dict[int, AgentError | None]  # by run, with the error that ended it early


class Simulation:
    """One run of `simulate`, whose arguments these are. The others are those of a `Plan`."""

    def __init__(
        self,
        scenario: Scenario,
        agent: Agents,
        seed: int,
        record: str | Sequence[str] = (),
        record_every_hours: float = 1.0,
        progress: Callable[[float], None] | None = None,
        **plan: Any,
    ) -> None:
        self.scenario, self.seed = scenario, seed
        self.agents = agents = one_per_station(agent, scenario.n_stations)
        if None in agents:
            raise AgentError(f"station {agents.index(None)} has no agent")
        self.policies = policies_in(agents)
        self.has_python_agents = not all(isinstance(a, CompiledAgent | Policy) for a in agents)
        paces = {policy.step_seconds for policy in self.policies}
        if len(paces := paces | {None} if self.has_python_agents else paces) > 1:
            raise AgentError(
                "a policy with step_seconds can share a network only with compiled agents, "
                "and with policies of the same step_seconds"
            )
        self.step_seconds = next(iter(paces), None)
        self._plan = Plan(**plan).in_timed_steps(self.step_seconds, scenario)
        self._recording, self._progress = (record, record_every_hours), progress
        self.n_policy_stations = sum(isinstance(agent, Policy) for agent in agents)

    def with_policies(self, policies: list[Policy]) -> Simulation:
        """Return the same run, with these in the places of its own policies."""
        changed, others = copy.copy(self), dict(zip(map(id, self.policies), policies, strict=True))
        changed.agents = [others.get(id(agent), agent) for agent in self.agents]
        changed.policies = policies
        return changed

    def begin(self, arena: Arena | None = None) -> Episode:
        """Return a new episode, run up to the first decision of anyone who is not compiled."""
        check_fit(self.policies, self.scenario, self.seed)
        check_forms(self.agents, self.scenario, self._plan, self.seed)
        needs = needs_of(self.policies)
        copied, recorder = without_policies(self.agents), Recorder(*self._recording)
        episode = Episode(
            self.scenario, self._plan, self.seed, copied, needs, recorder, None, arena
        )
        episode.world.every_request_is_a_step = True
        episode.on_progress = self._progress
        if self.step_seconds is None:
            episode.run_to_decision()
        return episode

    def result(self, episode: Episode, needs: Collection[str] = ()) -> Result:
        """Return the result of an episode that has ended, in which policies showed these needs."""
        if not episode.world.counting:
            hours = self._plan.warmup_hours
            raise ValueError(f"the run ended before its warm-up of {hours:g} h did")
        return completed(episode.result(), self.agents, needs)

    def alone(self, number: int = 0, probe: Probe | None = None) -> Result:
        """Run from start to end. Policies know the run by its `number`."""
        with isolated(self.seed, self.agents):
            episode = self.begin()
            if probe is None and self.policies:
                probe = Probe(self.policies)
            if self.has_python_agents:
                callers = PolicyCallers(self.agents, [episode], episode.layout, [number], probe)
                AgentCaller(episode.station_agents, episode).play(callers.choose)
            elif probe:
                for _, ended in self.advance({number: episode}, probe):
                    if error := ended.get(number):
                        raise error
            return self.result(episode, probe.needs(self.n_policy_stations) if probe else ())

    def advance(self, episodes: dict[int, Episode], probe: Probe) -> Iterator[tuple[int, Ended]]:
        """Run episodes with this run's policies to their ends. Yield the steps now and then."""
        numbers, everyone = list(episodes), list(episodes.values())
        callers = PolicyCallers(self.agents, everyone, everyone[0].layout, numbers, probe)
        interface = interface_of(everyone[0].layout, callers.stations)
        live, steps = np.flatnonzero([not episode.ended for episode in everyone]), 0
        yield steps, {number: None for number, episode in episodes.items() if episode.ended}
        while len(live):
            lockstep = in_lockstep([everyone[run] for run in live], interface, self.step_seconds)
            rows, masks = lockstep.observe_all()
            faults: dict[int, AgentError] = {}
            ended: list[int] = []
            while not (faults or ended):
                actions, faults = callers.act(rows, masks, lockstep.callers, live)
                step = lockstep.step(actions)
                rows, masks, ended = step.rows, step.masks, step.ended
                if (steps := steps + 1) % STEPS_BETWEEN_REPORTS == 0:
                    yield steps, {}
            leaving = sorted({*ended, *faults})
            yield steps, {numbers[live[place]]: faults.get(place) for place in leaving}
            live = np.delete(live, leaving)


def completed(result: Result, agents: Sequence[Agent | None], needs: Collection[str]) -> Result:
    """Add to an episode's result the agents that decided outside it, and their needs."""
    pairs = zip(result.agents, agents, strict=True)
    return dataclasses.replace(
        result,
        agents=tuple(outside if inside is None else inside for inside, outside in pairs),
        needs=tuple(need for need in NEEDS if need in result.needs or need in needs),
    )
