"""Calling policies: making their batches, keeping their memory, and checking what they return."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.agent import Agent
from cellular_dsa_env.arrays import Floats32, Ints, Masks
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.observation import BLOCKS, ObservationLayout
from cellular_dsa_env.policy import TORCH_MIN_ROWS, Batch, Policy, as_array, memory_of
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.probing import Probe
from cellular_dsa_env.running.stepper import Stepper, interface_of, state_layout
from cellular_dsa_env.scenario import StationGraph

FIRST_RUN = np.zeros(1, np.int64)


class PolicyMemory:
    """What a policy keeps in `batch.memory`, by run and station."""

    def __init__(self, policy: Policy, episodes: Sequence[Episode]) -> None:
        self.is_by_station, self._episodes = policy.memory_per == "station", episodes
        self.array = np.zeros((len(episodes), 1, *(policy.memory or ())), np.float32)
        self.clear(range(len(episodes)))

    def clear(self, runs: Sequence[int]) -> None:
        """Clear the memory of these runs, and make room for their stations."""
        self.array[runs] = 0
        if self.is_by_station:
            most = max(self._episodes[run].scenario.n_stations for run in runs)
            self.array = with_stations(self.array, most)


class PolicyCaller:
    """Calls one policy for some runs. It is given rows of `layout`, which may have more blocks.

    Attributes:
        memory: None if the policy has none.
    """

    def __init__(
        self,
        policy: Policy,
        episodes: Sequence[Episode],
        layout: ObservationLayout,
        numbers: Sequence[int],
        probe: Probe | None,
    ) -> None:
        self.policy, self.episodes, self._run_numbers = policy, episodes, np.array(numbers)
        scenario = episodes[0].scenario
        self.layout = ObservationLayout(scenario, set(BLOCKS).intersection(policy.observe))
        self._columns = None
        if self.layout.size != layout.size:
            self._columns = np.r_[tuple(layout[name] for name in self.layout.slices)]
        self._min_rows, self._probe = 1 if policy.step_seconds else policy.min_rows, probe
        self.memory = None if policy.memory is None else PolicyMemory(policy, episodes)
        is_by_station = self.memory and self.memory.is_by_station
        self._has_messages = is_by_station and "neighbours" in policy.observe
        self._state_layout = state_layout(scenario, self.layout)
        self._viewers: dict[int, Stepper] = {}

    def act(self, rows: Floats32, masks: Masks, stations: Ints, runs: Ints) -> NDArray[Any]:
        """Return numbers of the right shape, as yet unchecked."""
        policy, memory, size = self.policy, self.memory, len(rows)
        if self._columns is not None:
            rows = np.ascontiguousarray(rows[:, self._columns])
        if size < (self._min_rows or 1):
            repeated = np.minimum(np.arange(self._min_rows or 1), size - 1)
            rows, masks = rows[repeated], masks[repeated]
            stations, runs = stations[repeated], runs[repeated]
        slots = 0 * runs if memory and not memory.is_by_station else stations
        batch = Batch(
            rows,
            masks.view(np.bool_),
            stations.copy(),
            self._run_numbers[runs],
            self.layout,
            memory and memory.array[runs, slots],
            functools.partial(self._keys, runs, stations),
            functools.partial(self._state, runs) if policy.global_state else None,
            functools.partial(self._graphs, runs) if "neighbours" in policy.observe else None,
            self._messages(rows, runs) if self._has_messages else None,
        )
        returned = policy.act(batch) if self._min_rows else self._first_call(batch)
        left = batch.memory
        if self._probe is not None and self._probe.wants(policy, batch):
            given = dataclasses.replace(batch, memory=memory and memory.array[runs, slots])
            self._probe.note(policy, given, self._min_rows or 1)
        if memory:
            kept = self._numbers(left, (len(rows), *memory.array.shape[2:]), "leave memory")
            memory.array[runs[:size], slots[:size]] = kept[:size]
        if policy.step_seconds:
            return self._numbers(returned, masks.shape, "return each row's scores")
        return self._numbers(returned, (len(rows),), "return one action for each row")[:size]

    def _first_call(self, batch: Batch) -> Any:
        """Call the policy, and find out whether it uses torch."""
        self._min_rows = 1
        if (torch := sys.modules.get("torch")) is None:
            returned = self.policy.act(batch)
            self._min_rows = TORCH_MIN_ROWS if "torch" in sys.modules else 1
            return returned

        def note(
            _: Any, function: Callable[..., Any], __: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            self._min_rows = TORCH_MIN_ROWS
            return function(*args, **(kwargs or {}))

        with type("Watch", (torch.overrides.TorchFunctionMode,), {"__torch_function__": note})():
            return self.policy.act(batch)

    def _numbers(self, values: Any, shape: tuple[int, ...], duty: str) -> NDArray[Any]:
        try:
            array = as_array(values)
        except ValueError, TypeError, RuntimeError:  # parts of unequal shapes
            array = np.array(None)
        if array.dtype.kind not in "iuf":
            raise AgentError(f"{self.policy.name} must {duty} as numbers, not {_brief(values)}")
        if array.shape != shape:
            raise AgentError(
                f"{self.policy.name} must {duty} in the shape {shape}, not {array.shape}"
            )
        return array

    def _keys(self, runs: Ints, stations: Ints) -> Ints:
        by_run, step_s = {}, self.policy.step_seconds
        for run in set(runs.tolist()):
            episode = self.episodes[run]
            number = round(episode.world.now_s / step_s) if step_s else episode.world.n_decided
            by_run[run] = episode.policy_key, number
        return np.column_stack([[by_run[run] for run in runs.tolist()], stations])

    def _graphs(self, runs: Ints) -> dict[int, StationGraph]:
        return {
            int(self._run_numbers[run]): self.episodes[run].station_graph
            for run in set(runs.tolist())
        }

    def _messages(self, rows: Floats32, runs: Ints) -> Callable[[], Floats32]:
        neighbours = rows[:, self.layout["neighbours"]].astype(np.int64)
        return functools.partial(memory_of, neighbours, runs, self.memory and self.memory.array)

    def _state(self, runs: Ints) -> Floats32:
        each_once, places = np.unique(runs, return_inverse=True)
        for run in each_once.tolist():
            if run not in self._viewers or self._viewers[run].episode is not self.episodes[run]:
                everyone = range(self.episodes[run].scenario.n_stations)
                interface = interface_of(self._state_layout, everyone)
                self._viewers[run] = Stepper(self.episodes[run], interface)
        states = [self._viewers[run].observe_stations()[0].ravel() for run in each_once.tolist()]
        return np.array(states)[places]


class PolicyCallers:
    """The policies at the stations of some runs, each called once for all its rows.

    Args:
        episodes: Those of the runs. The caller may replace one.
        layout: Of the rows that will be given.
        numbers: By which the policies know the runs.
        probe: Is shown the batches.
    """

    def __init__(
        self,
        agents: Sequence[Agent | None],
        episodes: Sequence[Episode],
        layout: ObservationLayout,
        numbers: Sequence[int],
        probe: Probe | None = None,
    ) -> None:
        policies = policies_in(agents)
        self.callers = [PolicyCaller(each, episodes, layout, numbers, probe) for each in policies]
        owners = [policies.index(agent) if isinstance(agent, Policy) else -1 for agent in agents]
        self._owners, self._refuse = np.array(owners), layout.refuse
        self.stations = np.flatnonzero(self._owners >= 0)

    def act(
        self, rows: Floats32, masks: Masks, callers: Ints, runs: Ints
    ) -> tuple[NDArray[Any], dict[int, AgentError]]:
        """Return the actions for a `Lockstep`'s observations, and any errors by place in `runs`."""
        if rows.ndim == 3:
            return self._score(rows, runs)
        actions = self._ask(rows, masks, callers, runs)
        listed = actions.tolist()  # for a few rows, Python's checks are quicker than numpy's
        if actions.dtype.kind != "f" and 0 <= min(listed) <= max(listed) <= self._refuse:
            return actions.astype(np.int64), {}
        is_valid = (actions >= 0) & (actions <= self._refuse) & (np.floor(actions) == actions)
        faults = {row: self._fault(callers[row], actions[row]) for row in _rows(~is_valid)}
        return np.where(is_valid, actions, self._refuse).astype(np.int64), faults

    def act_or_raise(self, rows: Floats32, masks: Masks, callers: Ints, runs: Ints) -> NDArray[Any]:
        """Like `act`, but raise the first error."""
        actions, faults = self.act(rows, masks, callers, runs)
        for error in faults.values():
            raise error
        return actions

    def choose(self, station: int, row: Floats32, mask: Masks) -> int:
        """Return the action for one call in the first run."""
        return int(self.act_or_raise(row[None], mask[None], np.array([station]), FIRST_RUN)[0])

    def _score(self, rows: Floats32, runs: Ints) -> tuple[NDArray[Any], dict[int, AgentError]]:
        n_runs, n_stations, size = rows.shape
        stations = np.tile(self.stations, n_runs)
        masks = np.ones((len(stations), self._refuse), np.int8)
        scores = self._ask(rows.reshape(-1, size), masks, stations, runs.repeat(n_stations))
        bad_rows = _rows(np.isnan(scores).any(axis=1))[::-1] if np.isnan(scores.min()) else []
        faults = {row // n_stations: self._fault(stations[row], scores[row]) for row in bad_rows}
        return as_scores(scores).reshape(n_runs, n_stations, -1), faults

    def _ask(self, rows: Floats32, masks: Masks, stations: Ints, runs: Ints) -> NDArray[Any]:
        if len(self.callers) == 1:
            return self.callers[0].act(rows, masks, stations, runs)
        is_timed = self.callers[0].policy.step_seconds
        actions, owners = np.zeros(masks.shape if is_timed else len(rows)), self._owners[stations]
        for owner in np.unique(owners).tolist():
            own = owners == owner
            actions[own] = self.callers[owner].act(rows[own], masks[own], stations[own], runs[own])
        return actions

    def _fault(self, station: int, action: Any) -> AgentError:
        name = self.callers[self._owners[station] if len(self.callers) > 1 else 0].policy.name
        if action.ndim:
            return AgentError(f"{name} gave station {station} a score that is NaN")
        return AgentError(
            f"{name} chose {'NaN' if np.isnan(action) else f'{action:g}'} at station {station}, "
            f"but an action is a whole number from 0 to {self._refuse}"
        )


def policies_in(agents: Sequence[Agent | None]) -> list[Policy]:
    """Return each policy once."""
    return list(dict.fromkeys(agent for agent in agents if isinstance(agent, Policy)))


def without_policies(agents: Sequence[Agent | None]) -> list[Agent | None]:
    """Return the agents of which each station gets a copy."""
    return [None if isinstance(agent, Policy) else agent for agent in agents]


def as_scores(values: NDArray[Any]) -> NDArray[Any]:
    """Return scores in a type that the engine takes. Only float32 is kept so, as 1e-60 shows."""
    return np.require(values, np.float32 if values.dtype == np.float32 else np.float64, ["C", "W"])


def with_stations(array: NDArray[Any], n_stations: int) -> NDArray[Any]:
    """Widen an array by run and station with zeros, if it has too few stations."""
    if (missing := n_stations - array.shape[1]) <= 0:
        return array
    more = np.zeros((len(array), missing, *array.shape[2:]), array.dtype)
    return np.concatenate([array, more], axis=1, dtype=array.dtype)


def _rows(chosen: NDArray[np.bool_]) -> list[int]:
    return list(np.flatnonzero(chosen).tolist())


def _brief(value: Any) -> str:
    return " ".join(repr(value).split())[:60]
