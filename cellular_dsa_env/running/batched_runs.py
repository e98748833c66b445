"""Runs of one policy that advance together, each with the result that it would have alone."""

from collections.abc import Callable, Generator
from typing import Any

from cellular_dsa_env.engine.arena import Arena
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.observation import BLOCKS, ObservationLayout
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.agent_copies import needs_of
from cellular_dsa_env.running.isolation import generator_states, isolated
from cellular_dsa_env.running.probing import Probe
from cellular_dsa_env.running.run import Simulation

MAX_RUNS = 256  # in a group; more are no faster
MAX_LINKS = 250_000_000  # users x stations, over a group's layouts: 1 GB
PROBE_GROWTH = 1.5  # the policy is probed again once the runs are this many times as long

Runs = dict[int, Simulation]
Finished = Generator[tuple[int, Result | Exception]]


class _NotBatchableError(Exception):
    """The policy has made a run depend on the others in its group."""


def finish_all(runs: Runs) -> Finished:
    """Yield each run's number with its result or its error, as they finish."""
    policies = next(iter(runs.values())).policies if runs else []
    if not policies:
        yield from ((number, _attempt(run.alone)) for number, run in runs.items())
        return
    kinds: dict[Any, list[int]] = {}
    for number, run in runs.items():
        kinds.setdefault(number if run.has_python_agents else _kind(run), []).append(number)
    batcher = _Batcher(Probe(policies))
    for numbers in kinds.values():
        links = max(runs[n].scenario.n_users * runs[n].scenario.n_stations for n in numbers)
        yield from batcher.finish({n: runs[n] for n in numbers}, min(MAX_RUNS, MAX_LINKS // links))


def _kind(run: Simulation) -> object:
    """Return what runs must have in common to share a batch."""
    layout = ObservationLayout(run.scenario, set(BLOCKS).intersection(needs_of(run.agents)))
    return len(run.agents), layout.n_actions, repr(layout.slices), layout.high.tobytes()


class _Batcher:
    """Calls the user's own policies until they show state, and then a fresh copy for each run."""

    def __init__(self, probe: Probe) -> None:
        self._probe, self._arena = probe, Arena()
        self._can_batch, self._keeps_state, self._mixes_runs = True, False, False
        self._refusal: AgentError | None = None

    def finish(self, runs: Runs, group_size: int) -> Finished:
        waiting = list(runs)
        while waiting:
            size = max(group_size, 1) if self._can_batch else 1
            group, waiting = {number: runs[number] for number in waiting[:size]}, waiting[size:]
            if len(group) > 1:
                yield from self._finish_group(group)
            else:
                yield from ((number, self._alone(number, run)) for number, run in group.items())

    def _alone(self, number: int, run: Simulation) -> Result | Exception:
        if self._keeps_state:
            fresh = run.with_policies(self._probe.fresh_policies())
            return self._refusal or _attempt(fresh.alone, number)
        self._probe.forget_questions()
        outcome = _attempt(run.alone, number, self._probe)
        self._look_for_state()
        if self._mixes_runs and isinstance(outcome, Exception):
            return AgentError(
                f"the rows of {run.policies[0].name} depend on each other, as in a torch network "
                f"without .eval(), and alone one fails with {outcome!r}"
            )
        return self._refusal or outcome

    def _finish_group(self, runs: Runs) -> Finished:
        """Run a group together. If it fails, its unfinished runs begin again in smaller groups."""
        unfinished = dict(runs)
        self._probe.forget_questions()
        try:
            with isolated(0):
                for number, outcome in self._advance(runs):
                    del unfinished[number]
                    yield number, outcome
            return
        except _NotBatchableError:
            self._can_batch = False
        except Exception:
            pass
        self._look_for_state()
        yield from self.finish(unfinished, (len(unfinished) + 1) // 2)

    def _advance(self, runs: Runs) -> Finished:
        """Hold each result back until a probe has found the policies fit to share a batch."""
        probe, first = self._probe, next(iter(runs.values()))
        untouched = generator_states()
        episodes = {number: run.begin(self._arena) for number, run in runs.items()}
        held: dict[int, AgentError | None] = {}
        probed_at = 0
        for steps, ended in first.advance(episodes, probe):
            if generator_states() != untouched:
                raise _NotBatchableError
            held |= ended
            is_due = steps >= PROBE_GROWTH * probed_at and (held or probe.has_changed)
            if not (is_due or len(held) == len(episodes) > 0):
                continue
            if probe.keeps_state():
                raise _NotBatchableError
            if probe.mixes_runs():
                self._mixes_runs = True
                raise _NotBatchableError
            probed_at, needs = steps, probe.needs(first.n_policy_stations) if held else set()
            for number, error in held.items():
                episode = episodes.pop(number)
                yield number, error or _attempt(runs[number].result, episode, needs)
            held, untouched = {}, generator_states()  # whoever hears of a result may draw

    def _look_for_state(self) -> None:
        if self._probe.keeps_state():
            self._can_batch, self._keeps_state = False, True
            try:
                self._probe.check_repeatable()
            except AgentError as error:
                self._refusal = error


def _attempt(function: Callable[..., Result], *arguments: Any) -> Result | Exception:
    try:
        return function(*arguments)
    except Exception as error:
        return error
