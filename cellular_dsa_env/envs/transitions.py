"""Each station's own transitions, from one of its calls to its next."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Masks
from cellular_dsa_env.engine.rewards import FEEDBACK, TOTALS
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.engine.worlds import collect_earnings, feedback_by_station
from cellular_dsa_env.envs.setup import Setup
from cellular_dsa_env.running.lockstep import Lockstep, Step
from cellular_dsa_env.running.policy_caller import with_stations
from cellular_dsa_env.running.stepper import Stepper, interface_of


class Transitions(NamedTuple):
    """Arrays with a row for each transition.

    Attributes:
        rewards: All that the station earned from the action until its next call.
        next_observations: At the station's next call or, if `truncated`, at the episode's end.
        truncated: The episode ended before the station could act again.
        n_steps: How many steps the transition spans; 1 if the action was that of the last step.
        seconds: How much simulated time it spans.
    """

    observations: Floats32
    masks: Masks
    actions: Ints
    rewards: Floats
    next_observations: Floats32
    next_masks: Masks
    truncated: NDArray[np.bool_]
    envs: Ints
    stations: Ints
    n_steps: Ints
    seconds: Floats

    @classmethod
    def join(cls, parts: Iterable["Transitions"]) -> "Transitions":
        """The transitions of several steps, end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class OpenTransitions:
    """For each env and station, the transition that its last call began.

    Attributes:
        completed: Those that the last step completed.
    """

    def __init__(self, setup: Setup, num_envs: int) -> None:
        self._setup, self._n_steps = setup, 0
        self._rows = np.zeros((num_envs, 0, setup.layout.size), np.float32)
        self._masks = np.zeros((num_envs, 0, setup.layout.n_actions), np.int8)
        self._totals = np.zeros((num_envs, 0), TOTALS)
        self._actions, self._step_taken = np.zeros((2, num_envs, 0), np.int64)  # 0 if none is open
        self._began_s, self._now_s = np.zeros((num_envs, 0)), np.zeros(num_envs)
        self._callers, self._everyone = np.zeros(num_envs, np.int64), np.arange(num_envs)
        none = self._everyone[:0]
        self._nothing = self._complete(none, none, self._rows[none, none], self._masks[none, none])
        self.completed = self._nothing

    def begin(self, lockstep: Lockstep, envs: Sequence[int], rows: Floats32, masks: Masks) -> None:
        """These envs have begun episodes."""
        episodes = [lockstep.episodes[env] for env in envs]
        most = max(episode.scenario.n_stations for episode in episodes)
        for name in "_rows", "_masks", "_totals", "_actions", "_step_taken", "_began_s":
            setattr(self, name, with_stations(getattr(self, name), most))
        chosen = np.array(envs)
        self._step_taken[chosen] = 0
        self._now_s[chosen] = [episode.world.now_s for episode in episodes]
        self._open(chosen, lockstep.callers[chosen], rows[chosen], masks[chosen])

    def forget_completed(self) -> None:
        """A reset completes none."""
        self.completed = self._nothing

    def follow(self, lockstep: Lockstep, actions: Ints, step: Step) -> None:
        """Enter a step that has just been taken."""
        self._n_steps += 1
        deciding = np.flatnonzero(step.feedback["outcome"] != Outcome.IDLE.value)
        deciders = deciding, self._callers[deciding]
        self._actions[deciders], self._step_taken[deciders] = actions[deciding], self._n_steps
        self._add_earnings(lockstep)
        last = [self._complete_all(lockstep, env) for env in step.ended]
        callers = lockstep.callers
        envs = np.flatnonzero(self._step_taken[self._everyone, callers])
        self.completed = self._complete(envs, callers[envs], step.rows[envs], step.masks[envs])
        if last:
            self.completed = Transitions.join([self.completed, *last])
        self._open(self._everyone, callers, step.rows, step.masks)

    def _add_earnings(self, lockstep: Lockstep) -> None:
        if self._setup.reward_fn is None:
            collect_earnings(lockstep.worlds, self._totals, self._now_s)
            return
        collect_earnings(lockstep.worlds, np.zeros_like(self._totals), self._now_s)
        feedback = np.empty(self._totals.shape, FEEDBACK)
        feedback_by_station(lockstep.worlds, feedback)
        self._totals["reward"] += self._setup.rewards(feedback)

    def _open(self, envs: Ints, stations: Ints, rows: Floats32, masks: Masks) -> None:
        self._callers[envs] = stations
        self._rows[envs, stations], self._masks[envs, stations] = rows, masks
        self._totals["reward"][envs, stations] = 0.0
        self._began_s[envs, stations] = self._now_s[envs]

    def _complete(
        self, envs: Ints, stations: Ints, rows: Floats32, masks: Masks, truncated: bool = False
    ) -> Transitions:
        at = envs, stations
        return Transitions(
            observations=self._rows[at],
            masks=self._masks[at],
            actions=self._actions[at],
            rewards=self._totals["reward"][at],
            next_observations=rows,
            next_masks=masks,
            truncated=np.full(len(envs), truncated),
            envs=envs,
            stations=stations,
            n_steps=self._n_steps + 1 - self._step_taken[at],
            seconds=self._now_s[envs] - self._began_s[at],
        )

    def _complete_all(self, lockstep: Lockstep, env: int) -> Transitions:
        stations = np.flatnonzero(self._step_taken[env])
        viewer = Stepper(lockstep.episodes[env], interface_of(self._setup.layout, stations))
        rows, masks, _ = viewer.observe_stations()
        completed = self._complete(np.full(len(stations), env), stations, rows, masks, True)
        self._step_taken[env] = 0
        return completed
