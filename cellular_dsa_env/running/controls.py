"""Stepping an episode from outside, one decision at a time."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cellular_dsa_env.engine import loop, reporting
from cellular_dsa_env.engine.compiling import bind
from cellular_dsa_env.engine.reporting import FEEDBACK, Masks, Summary, View
from cellular_dsa_env.engine.world import Floats32, Ints, Records
from cellular_dsa_env.running.episode import Episode


class Controls:
    """The engine's entry points for one episode. Each is compiled only if it is used."""

    def __init__(self, episode: Episode, view: View) -> None:
        self.episode, self.view = episode, view

    def decide(self, action: int) -> None:
        """Settle the waiting request, and run on to the next that is decided outside."""
        self._submit(action)
        if status := self._advance():
            self.episode.settle(status)

    @cached_property
    def report_caller(self) -> Callable[[Floats32, Masks], Summary]:
        """Fills a row and a mask for the station with the call."""
        blanks = np.empty(0, np.float32), np.empty(0, np.int8)
        return bind(reporting.report_caller, (self.episode.world, self.view), blanks)

    @cached_property
    def report_stations(self) -> Callable[[Floats32, Masks], Summary]:
        """Fills a row and a mask for each station of the view."""
        blanks = np.empty((0, 0), np.float32), np.empty((0, 0), np.int8)
        return bind(reporting.report_stations, (self.episode.world, self.view), blanks)

    def feedback(self, stations: Ints) -> Records:
        """What the last step meant for each of `stations`."""
        feedback = np.empty(len(stations), FEEDBACK)
        reporting.report_feedback(self.episode.world, self.view, stations, feedback)
        return feedback

    def drops(self, count: int) -> list[tuple[int, int]]:
        """The station and channel of each call that interference dropped in the last step."""
        drops = self.episode.world.drop_report[:count].tolist()
        return [(station, channel) for station, channel in drops if channel >= 0]

    @cached_property
    def _submit(self) -> Callable[[int], None]:
        return bind(loop.submit, (self.episode.world,), (0,))

    @cached_property
    def _advance(self) -> Callable[[], int]:
        return bind(loop.advance, (self.episode.world,), ())

    def __reduce__(self) -> tuple[Any, ...]:
        return Controls, (self.episode, self.view)
