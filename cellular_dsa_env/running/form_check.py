"""Comparing a user's compiled agent with its Python form, on its first calls.

Each call is made in both forms from the same state, so that a difference cannot build up.
"""

import collections
import contextlib
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_env.agent import METHODS, Agent, CompiledAgent, state_of
from cellular_dsa_env.digests import GLOBAL_GENERATORS, digest, is_ours, is_users_module
from cellular_dsa_env.errors import AgentError, AgentIndexError
from cellular_dsa_env.running.agent_caller import AgentCaller
from cellular_dsa_env.running.agent_copies import distinct, needs_of
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.isolation import isolated, numba_generators_like
from cellular_dsa_env.running.plan import Plan
from cellular_dsa_env.running.station_agents import StationAgents, check_fit
from cellular_dsa_env.scenario import Scenario
from cellular_dsa_env.snapshots import Snapshot

CHECKED_CALLS = 5000
MAX_CHECK_S = 3.0  # a large network may take long in Python
TOLERANCE = 1e-3  # of the largest number in an attribute
NUDGE = 1e-5  # a hundred times the rounding of float32
N_NUDGES = 32

_n_checked: collections.Counter[Any] = collections.Counter()  # calls, by class and kind of traffic


class _Effect(NamedTuple):
    """What a call of a method returned, and the agent's numbers and arrays after it."""

    returned: Any
    state: dict[str, Any]


class _EnoughError(Exception):
    """The check has had its time."""


def check_forms(agents: Sequence[Agent | None], scenario: Scenario, plan: Plan, seed: int) -> None:
    """Raise `AgentError` if a class that has not been checked yet differs from its Python form."""
    classes = {type(agent) for agent in distinct(agents) if _wants_check(agent)}
    keys = {cls: (digest(cls, with_generators=False), scenario.load_key) for cls in classes}
    keys = {cls: key for cls, key in keys.items() if _n_checked[key] < CHECKED_CALLS}
    if not keys:
        return
    chosen = [agent if type(agent) in keys else None for agent in agents]
    check_fit(chosen, scenario, seed)
    # The copies have globals of their own, so the run proper starts from untouched ones.
    copies = Snapshot(chosen, uncompiled=True).copy()
    nobody, needs = [None] * len(agents), needs_of(chosen)
    episode = Episode(scenario, plan.cut_short(CHECKED_CALLS), seed, nobody, needs)
    with isolated(seed), numba_generators_like(*GLOBAL_GENERATORS), np.errstate(all="ignore"):
        started = StationAgents(copies, scenario, episode.network, len(episode.timetable.patterns))
        episode.run_to_decision()
        try:
            _BothForms(started, episode).play(lambda station, row, mask: int(mask.argmax()))
            n_calls = episode.world.steps
        except _EnoughError:
            n_calls = CHECKED_CALLS
    _n_checked.update(dict.fromkeys(keys.values(), n_calls))


def _wants_check(agent: Agent) -> bool:
    if not (isinstance(agent, CompiledAgent) and agent._checks_forms):
        return False
    methods = [getattr(agent, name) for name in METHODS if hasattr(agent, name)]
    return not all(is_ours(getattr(method, "__module__", None)) for method in methods)


class _BothForms(AgentCaller):
    """Goes on from what the compiled form did. Python goes first, since it cannot crash."""

    def __init__(self, agents: StationAgents, episode: Episode) -> None:
        super().__init__(agents, episode)
        self._memories = agents.memories
        self._deadline_s: float | None = None

    def call(self, station: int, method: str, *arguments: Any) -> Any:
        if not hasattr(agent := self.agents[station], method):
            return None
        memory = self._memories[station]
        before, draws, row = _numbers_of(agent, memory), self._generator_states(), self._row

        def in_python() -> _Effect:
            return _Effect(self.call_python(station, method, *arguments), _numbers_of(agent))

        def nudged(phase: float) -> _Effect:
            self._restore(
                agent, {name: _nudged(each, phase) for name, each in before.items()}, draws
            )
            self._call._row = np.where(row % 1 == 0, row, _nudged(row, phase))  # flags stay whole
            return in_python()

        place = f"{agent.name}.{method}, at call {self.n_calls} (station {station}),"
        try:
            plain = in_python()
        except Exception as error:
            raise _python_error(place, error) from error
        _put_back(agent, before)
        self.rng.bit_generator.state = draws[0]
        returned = self.call_compiled(station, method, *arguments)
        compiled = _Effect(returned, _numbers_of(agent, memory))
        if differences := _differences(plain, compiled):
            draws_after = self._generator_states()
            for difference in _unexplained(differences, nudged, plain):
                raise AgentError(
                    f"{place} {difference}: numba treats something there otherwise, such as the "
                    "order of a set or of ties, or an overflow. Rewrite it or, to take numba's "
                    "result, give the class check=False"
                )
            self._restore(agent, compiled.state, draws_after)
            self._call._row = row
        self._deadline_s = self._deadline_s or time.process_time() + MAX_CHECK_S
        if time.process_time() > self._deadline_s:
            raise _EnoughError
        return returned

    def _generator_states(self) -> tuple[Any, ...]:
        python, numpy = GLOBAL_GENERATORS
        return self.rng.bit_generator.state, python.getstate(), numpy.get_state()

    def _restore(self, agent: Agent, state: dict[str, Any], draws: tuple[Any, ...]) -> None:
        _put_back(agent, state)
        python, numpy = GLOBAL_GENERATORS
        self.rng.bit_generator.state = draws[0]
        python.setstate(draws[1])
        numpy.set_state(draws[2])


def _unexplained(
    differences: dict[str, str], nudged: Callable[[float], _Effect], plain: _Effect
) -> list[str]:
    """Return the differences that Python does not show when its floats' last digits are off."""
    left = dict(differences)
    for phase in np.random.default_rng(0).uniform(1e10, 1e11, N_NUDGES):
        with contextlib.suppress(Exception):
            for name in _differences(plain, nudged(phase)):
                left.pop(name, None)
        if not left:
            break
    return list(left.values())


def _nudged(value: Any, phase: float) -> Any:
    """Enlarge floats slightly, so that equal ones stay equal, and `int` gives what it gave."""
    array = np.asarray(value)
    if array.dtype.kind != "f":
        return value
    noise = np.nan_to_num(np.sin(array.astype(np.float64) * phase) ** 2)
    nudged = (array * (1 + NUDGE * noise)).astype(array.dtype)
    return nudged if isinstance(value, np.ndarray) else type(value)(nudged)


def _differences(plain: _Effect, compiled: _Effect) -> dict[str, str]:
    """Describe the other choice, or else each attribute that is off by more than the tolerance."""
    if plain.returned != compiled.returned:
        return {"": f"returns {compiled.returned} when compiled but {plain.returned} in Python"}
    return {
        name: f"leaves self.{name} at {other!s:.60} when compiled but {one!s:.60} in Python"
        for name, one in plain.state.items()
        if not _is_close(np.asarray(one), np.asarray(other := compiled.state.get(name, one)))
    }


def _is_close(one: Any, other: Any) -> bool:
    if np.array_equal(one, other):
        return True
    if one.shape != other.shape or np.result_type(one, other).kind not in "fc":
        return False
    largest = np.abs(other[np.isfinite(other)]).max(initial=0)
    return np.allclose(one, other, 0, TOLERANCE * largest + NUDGE**2, equal_nan=True)


def _numbers_of(agent: Agent, memory: Any = None) -> dict[str, Any]:
    """Copy what a call may change. `memory` has the numbers that compiled code has changed."""
    if memory is not None:
        memory.update_agent()
    return {
        name: value.copy() if isinstance(value, np.ndarray) else value
        for name, value in state_of(agent).items()
        if isinstance(value, int | float | np.number | np.bool_)
        or (isinstance(value, np.ndarray) and value.flags.writeable and value.dtype.kind in "biufc")
    }


def _put_back(agent: Agent, state: dict[str, Any]) -> None:
    for name in state_of(agent).keys() - state.keys():
        if np.isscalar(vars(agent)[name]) and not isinstance(vars(agent)[name], str):
            del vars(agent)[name]  # it had only its class's number
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            vars(agent)[name][...] = value
        else:
            vars(agent)[name] = value


def _python_error(place: str, error: Exception) -> AgentError:
    line = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if is_users_module(frame.f_globals.get("__name__")):
            line = f" ({frame.f_code.co_filename}, line {number})"
    kind = AgentIndexError if isinstance(error, IndexError) else AgentError
    return kind(f"{place} raises {type(error).__name__} in Python: {error}{line}")
