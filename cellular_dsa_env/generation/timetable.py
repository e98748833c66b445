"""Which stations are on when: the schedule and the outages as one sequence of phases."""

import itertools
import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.settings import ScenarioSettings


class Fate(IntEnum):
    """What becomes of the calls at a station that is off. Where two apply, the higher holds."""

    FINISH = 0
    HAND_OVER = 1
    DROP = 2


FATES = {"finish": Fate.FINISH, "hand-over": Fate.HAND_OVER, "drop": Fate.DROP}
ON = -1  # a station's state is this or the fate of its calls
SAME_INSTANT_S = 1e-6  # hours 0.1 + 0.2 and 0.3 must not leave a sliver of a phase between them
State = NDArray[np.int8]


class Phase(NamedTuple):
    """A stretch of time in which no station is switched."""

    start_s: float
    end_s: float  # inf if the phase never ends
    pattern: int  # a row of `Timetable.patterns`
    fate: NDArray[np.int8]  # (S,): a `Fate` for each station that is off, and 0 for the others


class Timetable:
    """Phases 0, 1, 2, ... of a scenario.

    `patterns` is bool (P, S): the distinct sets of stations that are on, by first appearance.
    """

    def __init__(self, scenario: ScenarioSettings) -> None:
        schedule = scenario.schedule
        self._cycle_states = _cycle_states(scenario)
        self._offsets_s = [0.0, *itertools.accumulate(3600 * p.hours for p in schedule.phases)]
        self._repeats = schedule.repeat and len(schedule.phases) > 1
        outages = schedule.outages
        self._outage_starts_s = 3600 * np.array([outage.start_hours for outage in outages])
        lengths_s = 3600 * np.array([outage.hours or math.inf for outage in outages])
        self._outage_ends_s = self._outage_starts_s + lengths_s
        self._outage_states = [_switched_off(scenario, o.stations, o.calls) for o in outages]
        self._opening = self._opening_phases()

        # After the opening, one more cycle shows every pattern that can still appear.
        count = len(self._opening) + self._repeats * len(self._cycle_states)
        on = (self._state(*self._start(index)) == ON for index in range(count))
        distinct = dict.fromkeys(pattern.tobytes() for pattern in on)
        self._pattern_numbers = {key: number for number, key in enumerate(distinct)}
        self.patterns = np.array([np.frombuffer(key, np.bool_) for key in distinct])

    def phase(self, index: int) -> Phase:
        """The phase with this number. There is none after one that never ends."""
        start_s, step = self._start(index)
        if index < 0 or start_s == math.inf:
            raise IndexError(f"there is no phase {index}")
        state = self._state(start_s, step)
        pattern = self._pattern_numbers[(state == ON).tobytes()]
        return Phase(start_s, self._start(index + 1)[0], pattern, np.maximum(state, 0))

    def _start(self, index: int) -> tuple[float, int]:
        """When a phase starts, and in which step of the schedule, counting through repeats."""
        if index < len(self._opening):
            return self._opening[index]
        step = self._opening[-1][1] + 1 + index - len(self._opening)
        return self._step_start_s(step), step

    def _step_start_s(self, step: int) -> float:
        cycle, place = divmod(step, len(self._cycle_states))
        if cycle and not self._repeats:
            return math.inf
        return cycle * self._offsets_s[-1] + self._offsets_s[place]

    def _state(self, time_s: float, step: int) -> State:
        state = self._cycle_states[step % len(self._cycle_states)]
        time_s += SAME_INSTANT_S
        is_under_way = (self._outage_starts_s <= time_s) & (time_s < self._outage_ends_s)
        for outage in is_under_way.nonzero()[0]:
            state = np.maximum(state, self._outage_states[outage])
        return state

    def _opening_phases(self) -> list[tuple[float, int]]:
        """The starts of the phases until outages, and a schedule that is run once, are over."""
        edges_s = {*self._outage_starts_s.tolist(), *self._outage_ends_s.tolist()} - {math.inf}
        if not self._repeats:
            edges_s.add(self._step_start_s(len(self._cycle_states) - 1))
        starts, step = [(0.0, 0)], 0
        for edge_s in sorted(edges_s):
            while self._step_start_s(step + 1) <= edge_s + SAME_INSTANT_S:
                step += 1
                starts.append((self._step_start_s(step), step))
            if edge_s > starts[-1][0] + SAME_INSTANT_S:
                starts.append((edge_s, step))
        return starts


def _cycle_states(scenario: ScenarioSettings) -> list[State]:
    states = []
    for phase in scenario.schedule.phases:
        off = phase.off or ()
        if phase.on is not None:
            off = tuple(set(range(scenario.n_stations)) - set(scenario.station_numbers(phase.on)))
        states.append(_switched_off(scenario, off, phase.calls))
    return states or [np.full(scenario.n_stations, ON, np.int8)]


def _switched_off(scenario: ScenarioSettings, stations: tuple[int | str, ...], calls: str) -> State:
    state = np.full(scenario.n_stations, ON, np.int8)
    state[scenario.station_numbers(stations)] = FATES[calls]
    return state
