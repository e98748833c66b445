"""Many episodes that take their steps together, in one compiled call."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Masks, Records
from cellular_dsa_env.engine import loop
from cellular_dsa_env.engine.rewards import FEEDBACK, TOTALS
from cellular_dsa_env.engine.stepping import Interface
from cellular_dsa_env.engine.timed import Timing, run_timed_steps
from cellular_dsa_env.engine.vector_step import (
    Worlds,
    observe_worlds,
    report_step,
    report_worlds,
    step_worlds,
)
from cellular_dsa_env.jit.compiling import bind
from cellular_dsa_env.running.blanks import Blanks
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.threads import sum_over_threads


@dataclass(slots=True)
class Step:
    """Fresh arrays, by episode. In timed steps they are then by station, and masks are empty."""

    rows: Floats32
    masks: Masks
    feedback: Records
    rewards: Floats
    costs: Floats
    ended: list[int]  # the episodes that this step has ended


class Lockstep:
    """In a step, each episode decides one call.

    Attributes:
        resting: For each episode, whether it sits out steps.
        callers: For each episode, the station of its last observation.
    """

    def __init__(self, episodes: Sequence[Episode], interface: Interface, threads: int = 1) -> None:
        self.episodes, self.interface, size = list(episodes), interface, len(episodes)
        self.resting, self.callers = np.zeros(size, np.bool_), np.zeros(size, np.int64)
        self.worlds = Worlds(
            worlds=tuple(episode.world for episode in episodes),
            interface=interface,
            resting=self.resting,
            status=np.zeros(size, np.int64),
            callers=self.callers,
        )
        self._row_shape: tuple[int, ...] = size, interface.scale.size
        self._mask_shape = size, episodes[0].layout.n_actions
        masks, numbers = np.empty(self._mask_shape, np.int8), np.empty(size)
        self._small_outputs = Blanks((masks, np.empty(size, FEEDBACK), numbers, numbers))
        edges = np.linspace(0, size, min(threads, size) + 1).astype(int).tolist()
        self._shares = list(itertools.pairwise(edges))
        self._bound: dict[Any, Callable[..., int]] = {}  # by the type of the actions

    def replace(self, episodes: Mapping[int, Episode]) -> None:
        """Put new episodes in some places."""
        for index, episode in episodes.items():
            self.episodes[index], self.resting[index] = episode, False
        self.worlds.worlds = tuple(episode.world for episode in self.episodes)

    def observe(self, indices: Sequence[int] | Ints, rows: Floats32, masks: Masks) -> None:
        """Write the observations of some episodes."""
        report_worlds(self.worlds, np.array(indices, np.int64), rows, masks)

    def observe_all(self) -> tuple[Floats32, Masks]:
        """Every episode's observation and mask."""
        rows, masks = self._blanks()
        self.observe(np.arange(len(rows)), rows, masks)
        return rows, masks

    def observe_stations(self, interface: Interface, indices: Sequence[int] | Ints) -> Floats32:
        """In some episodes, what each station of an interface observes."""
        shape = len(indices), len(interface.stations), interface.scale.size
        rows = np.empty(shape, np.float32)
        observe_worlds(self.worlds, interface, np.array(indices, np.int64), rows)
        return rows

    def step(self, actions: Any) -> Step:
        """Takes a writable, contiguous int64 for each episode. A bad one changes nothing."""
        rows, ended = np.empty(self._row_shape, np.float32), []
        masks, feedback, rewards, costs = self._small_outputs.take()
        if self._run(step_worlds, (actions, rows, masks, feedback, rewards, costs)):
            for index, status in self._interrupted():
                episode = self.episodes[index]
                episode.run_to_decision(status)
                report_step(self.worlds, index, rows, masks, feedback, rewards, costs)
                if episode.ended:
                    ended.append(index)
        return Step(rows, masks, feedback, rewards, costs, ended)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}

    def _blanks(self) -> tuple[Floats32, Masks]:
        return np.empty(self._row_shape, np.float32), np.empty(self._mask_shape, np.int8)

    def _interrupted(self) -> list[tuple[int, int]]:
        indices = np.flatnonzero(self.worlds.status)
        return list(zip(indices.tolist(), self.worlds.status[indices].tolist(), strict=True))

    def _run(self, function: Any, arguments: tuple[Any, ...]) -> int:
        """Let each thread run the function on its share of the worlds."""
        actions = arguments[0]
        if (run := self._bound.get(actions.dtype)) is None:
            run = self._bound[actions.dtype] = bind(function, (self.worlds,), (0, 0, *arguments))
        if len(self._shares) == 1:
            return run(0, len(self.episodes), *arguments)
        return sum_over_threads(run, [share + arguments for share in self._shares])


class TimedLockstep(Lockstep):
    """In a step, each episode runs for `step_seconds`, with its stations' scores deciding."""

    def __init__(
        self,
        episodes: Sequence[Episode],
        interface: Interface,
        threads: int = 1,
        *,
        step_seconds: float,
    ) -> None:
        super().__init__(episodes, interface, threads)
        size, stations = len(episodes), interface.stations
        everyone = np.arange(episodes[0].scenario.n_stations)
        self._timing = Timing(
            end_s=np.zeros(size),
            slots=np.searchsorted(stations, everyone),
            masks=np.zeros(self._mask_shape, np.int8),
        )
        self._row_shape, self._mask_shape = (size, len(stations), interface.scale.size), (size, 0)
        self._step_s = float(step_seconds)
        self._n_steps = np.rint([episode.world.now_s / self._step_s for episode in episodes])
        self._nothing_earned = np.zeros((size, len(everyone)), TOTALS)
        self._nothing_earned["station"] = everyone

    def replace(self, episodes: Mapping[int, Episode]) -> None:
        super().replace(episodes)
        self._n_steps[list(episodes)] = 0

    def observe(self, indices: Sequence[int] | Ints, rows: Floats32, masks: Masks) -> None:
        rows[indices] = self.observe_stations(self.interface, indices)

    def step(self, actions: Any) -> Step:
        """Takes writable, contiguous float32 or float64 scores, by episode, station and action."""
        self._n_steps += 1
        np.multiply(self._n_steps, self._step_s, out=self._timing.end_s)
        rows, masks = self._blanks()
        totals, ended = self._nothing_earned.view(np.uint8).copy().view(TOTALS), []
        arguments = actions, self._timing, rows, totals
        if self._run(run_timed_steps, arguments):
            for index, status in self._interrupted():
                self._finish_step(index, status, arguments)
                self.observe([index], rows, masks)
                if self.episodes[index].ended:
                    ended.append(index)
        if rows.shape[1] < totals.shape[1]:
            totals = totals.take(self.interface.stations, axis=1)
        costs = totals["drops_suffered"].astype(np.float64)
        return Step(rows, masks, totals, totals["reward"].copy(), costs, ended)

    def _finish_step(self, index: int, status: int, arguments: tuple[Any, ...]) -> None:
        """Evictions at the very end of a step are left to the next, as arrivals are."""
        episode, end_s = self.episodes[index], self._timing.end_s[index]
        world = episode.world
        while status != loop.WAITING:
            episode.handle_status(status)
            if episode.ended or (status == loop.OUT_OF_TIME and world.now_s >= end_s):
                return
            if episode.on_progress is not None:
                episode.on_progress(
                    max(world.now_s / episode.end_s, world.steps / world.step_limit)
                )
            run_timed_steps(self.worlds, index, index + 1, *arguments)
            status = self.worlds.status[index]


def in_lockstep(
    episodes: Sequence[Episode], interface: Interface, step_seconds: float | None, threads: int = 1
) -> Lockstep:
    """Call by call or, with `step_seconds`, in timed steps."""
    if step_seconds is None:
        return Lockstep(episodes, interface, threads)
    return TimedLockstep(episodes, interface, threads, step_seconds=step_seconds)
