"""One run of `simulate`, whoever decides in it."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cellular_dsa_env.agent import CompiledAgent
from cellular_dsa_env.engine.world import NONE
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.policy import Policy
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.actors import Actors, policies_in, without_policies
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.running.lockstep import Step, in_lockstep
from cellular_dsa_env.running.plan import Plan
from cellular_dsa_env.running.player import Player
from cellular_dsa_env.running.recorder import Recorder
from cellular_dsa_env.running.sharing import needs_of
from cellular_dsa_env.running.station_agents import check_fit, one_per_station
from cellular_dsa_env.running.stepper import Stepper, interface_of
from cellular_dsa_env.scenario import load_scenario

STEPS_BETWEEN_REPORTS = 1024
Ended = dict[int, AgentError | None]  # by run, with the error that ended it early


class Run:
    """Made from the arguments of `simulate`, by name."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.scenario, self.seed = load_scenario(given["scenario"]), given["seed"]
        self.agents = agents = one_per_station(given["agent"], self.scenario.n_stations)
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
        names = given.keys() & {field.name for field in dataclasses.fields(Plan)}
        plan = Plan(**{name: given[name] for name in names})
        self._plan = plan.in_timed_steps(self.step_seconds, self.scenario)
        self._recording = given["record"], given["record_every_hours"]
        self._progress = given["progress"]

    def begin(self) -> Episode:
        """A new episode, run up to the first decision of anyone who is not compiled."""
        check_fit(self.policies, self.scenario, self.seed)
        needs = needs_of(self.policies)
        copied, recorder = without_policies(self.agents), Recorder(*self._recording)
        episode = Episode(self.scenario, self._plan, self.seed, copied, needs, recorder)
        episode.world.every_request_is_a_step = True
        episode.on_progress = self._progress
        if self.step_seconds is None:
            episode.run_to_decision()
        return episode

    def result(self, episode: Episode) -> Result:
        """Of an episode that has ended."""
        if not episode.world.counting:
            hours = self._plan.warmup_hours
            raise ValueError(f"the run ended before its warm-up of {hours:g} h did")
        result = episode.result()
        pairs = zip(result.agents, self.agents, strict=True)
        return dataclasses.replace(result, agents=tuple(copy or own for copy, own in pairs))

    def alone(self, number: int = 0) -> Result:
        """Run from start to end. Policies know the run by its `number`."""
        with isolated(self.seed, self.agents):
            episode = self.begin()
            if self.has_python_agents:
                self._run_with_python_agents(episode, number)
            elif self.policies:
                for ended in self.advance({number: episode}):
                    if error := ended.get(number):
                        raise error
            return self.result(episode)

    def advance(self, episodes: dict[int, Episode]) -> Iterator[Ended]:
        """Run episodes with this run's policies to their ends, reporting now and then."""
        numbers, everyone = list(episodes), list(episodes.values())
        actors = Actors(self.agents, everyone, everyone[0].layout, numbers)
        interface = interface_of(everyone[0].layout, actors.stations)
        live = np.flatnonzero([not episode.ended for episode in everyone])
        yield {number: None for number, episode in episodes.items() if episode.ended}
        while len(live):
            lockstep = in_lockstep([everyone[run] for run in live], interface, self.step_seconds)
            step = Step(*lockstep.observe_all(), np.empty(0), [])
            faults: dict[int, AgentError] = {}
            steps = 0
            while not (faults or step.ended):
                actions, faults = actors.act(step.rows, step.masks, lockstep.callers, live)
                step = lockstep.step(actions)
                if (steps := steps + 1) % STEPS_BETWEEN_REPORTS == 1:
                    yield {}
            leaving = sorted({*step.ended, *faults})
            yield {numbers[live[place]]: faults.get(place) for place in leaving}
            live = np.delete(live, leaving)

    def _run_with_python_agents(self, episode: Episode, number: int) -> None:
        player = Player(episode.station_agents, episode.layout, episode.world.rng)
        actors = Actors(self.agents, [episode], episode.layout, [number])
        at_policies, has_files = set(actors.stations.tolist()), self.scenario.has_files
        stepper = Stepper(episode, interface_of(episode.layout, range(len(self.agents))))
        row, mask, summary = stepper.observe_caller()
        while True:
            caller, decider, outcome, _, drops_caused, n_drops = summary
            if decider != NONE and decider not in at_policies:
                player.learn(outcome, drops_caused)
            for station, channel in stepper.drops(n_drops) if n_drops else ():
                player.on_drop(station, channel)
            if has_files:
                player.tell_of_deliveries(stepper.deliveries())
            if episode.ended:
                return
            if caller in at_policies:
                row, mask, summary = stepper.step_caller(actors.choose(caller, row, mask))
            else:
                row, mask, summary = stepper.step_caller(player.choose(caller, row))
