"""Stepping an episode from outside, one decision at a time."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_env.arrays import Floats32, Ints, Masks, Records
from cellular_dsa_env.engine import loop, stepping
from cellular_dsa_env.engine.rewards import FEEDBACK, Prices
from cellular_dsa_env.engine.stepping import Interface, Summary
from cellular_dsa_env.jit.compiling import bind
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.running.blanks import Blanks
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.scenario import Scenario

Observed = tuple[Floats32, Masks, Summary]  # fresh observations and masks, and the last step
_LIKE_ROW_AND_MASK = np.empty(0, np.float32), np.empty(0, np.int8)


class Delivery(NamedTuple):
    """The end of a file's attempt. If it is complete, its channel, bits and seconds follow."""

    station: int
    mbit: float
    completion: tuple[int, float, float] | None


class Stepper:
    """The engine's entry points for one episode. Each is compiled only if it is used."""

    def __init__(self, episode: Episode, interface: Interface) -> None:
        self.episode, self.interface = episode, interface
        self._row_size, self._n_actions = interface.scale.size, episode.layout.n_actions
        self._blanks = Blanks((interface.scale, np.empty(self._n_actions, np.int8)))

    def step_caller(self, action: int) -> Observed:
        """`decide`, then `observe_caller`, in one compiled call."""
        row, mask = self._blanks.take()
        status, summary = self._step_world(action, row, mask)
        if status:
            self.episode.run_to_decision(status)
            return self.observe_caller()
        return row, mask, summary

    def decide(self, action: int) -> None:
        """Decide the waiting request, and run on to the next that is decided outside."""
        if status := self._decide(action):
            self.episode.run_to_decision(status)

    def observe_caller(self) -> Observed:
        """What the station with the call observes."""
        row, mask = np.empty(self._row_size, np.float32), np.empty(self._n_actions, np.int8)
        return row, mask, stepping.report_caller(self.episode.world, self.interface, row, mask)

    def observe_stations(self) -> Observed:
        """What each station of the interface observes."""
        n_stations = len(self.interface.stations)
        rows = np.empty((n_stations, self._row_size), np.float32)
        masks = np.empty((n_stations, self._n_actions), np.int8)
        return rows, masks, self._report_stations(rows, masks)

    def feedback(self, stations: Ints) -> Records:
        """What the last step meant for each of `stations`."""
        feedback = np.empty(len(stations), FEEDBACK)
        self._report_feedback(stations, feedback)
        return feedback

    def drops(self, count: int) -> list[tuple[int, int]]:
        """List the station of each call lost in the last step, and the channel to blame or NONE."""
        return list(self.episode.world.drop_report[:count].tolist())

    def deliveries(self) -> list[Delivery]:
        """Each attempt that ended in the last step, of those that had got a channel."""
        files = self.episode.world.files
        bits, ended = 1e6 * files.size_mbit, files.deliveries[: self.episode.world.n_deliveries]
        return [
            Delivery(station, mbit, None if channel < 0 else (channel, bits, seconds))
            for mbit, seconds, station, channel in ended.tolist()
        ]

    @cached_property
    def _decide(self) -> Callable[[int], int]:
        return bind(loop.decide, (self.episode.world,), (0,))

    @cached_property
    def _step_world(self) -> Callable[[int, Floats32, Masks], tuple[int, Summary]]:
        return bind(
            stepping.step_world, (self.episode.world, self.interface), (0, *_LIKE_ROW_AND_MASK)
        )

    @cached_property
    def _report_stations(self) -> Callable[[Floats32, Masks], Summary]:
        like = tuple(array[None] for array in _LIKE_ROW_AND_MASK)
        return bind(stepping.report_stations, (self.episode.world, self.interface), like)

    @cached_property
    def _report_feedback(self) -> Callable[[Ints, Records], None]:
        like = self.interface.stations, np.empty(0, FEEDBACK)
        return bind(stepping.report_feedback, (self.episode.world, self.interface), like)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, (self.episode, self.interface)


def interface_of(layout: ObservationLayout, stations: Iterable[int], **prices: float) -> Interface:
    """Make the interface through which these stations decide outside the loop."""
    offsets, scale = layout.offsets(layout.blocks), layout.scale
    stations = np.fromiter(stations, np.int64)
    return Interface(stations=stations, offsets=offsets, scale=scale, prices=Prices(**prices))


def state_layout(scenario: Scenario, layout: ObservationLayout) -> ObservationLayout:
    """Return the layout of a station's part in the global state, without redundant blocks."""
    return ObservationLayout(scenario, {"sensing", "would_drop"}.intersection(layout.blocks))
