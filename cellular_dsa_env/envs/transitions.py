"""Each station's own transitions in a vector env."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32, Ints, Masks
from cellular_dsa_env.engine import transitions
from cellular_dsa_env.engine.rewards import FEEDBACK, Prices
from cellular_dsa_env.engine.transitions import ENTRY, Ledger, Transitions
from cellular_dsa_env.engine.vector_step import feedback_by_station
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.envs.config import EnvConfig
from cellular_dsa_env.jit.compiling import bind
from cellular_dsa_env.running.blanks import Blanks
from cellular_dsa_env.running.lockstep import Lockstep, Step
from cellular_dsa_env.running.policy_caller import with_stations


class OpenTransitions:
    """For each env and station, the transition that its last call began.

    Attributes:
        completed: Those that the last step completed.
    """

    def __init__(self, config: EnvConfig, num_envs: int) -> None:
        self._config, layout = config, config.layout
        self._ledger = Ledger(
            entries=np.zeros((num_envs, 0), ENTRY),
            rows=np.zeros((num_envs, 0, layout.size), np.float32),
            masks=np.zeros((num_envs, 0, layout.n_actions), np.int8),
            prices=Prices(request=0.0) if config.reward_fn else config.interface.prices,
        )
        self._lockstep: Lockstep
        self._blanks = Blanks(self._blank(num_envs))
        self.forget_completed()

    def begin(self, lockstep: Lockstep, envs: Sequence[int], rows: Floats32, masks: Masks) -> None:
        """Note that these envs have begun episodes."""
        self._lockstep, ledger = lockstep, self._ledger
        most = max(lockstep.episodes[env].scenario.n_stations for env in envs)
        for name in "entries", "rows", "masks":
            setattr(ledger, name, with_stations(getattr(ledger, name), most))
        ledger.entries[envs] = 0
        transitions.open_transitions(lockstep.worlds, ledger, np.array(envs), rows, masks)

    def forget_completed(self) -> None:
        """Have no completed transitions, as after a reset."""
        self.completed = self._blank(0)

    def follow(self, actions: Ints, step: Step) -> None:
        """Enter a step that has just been taken. The envs that it ended must be resting."""
        if self._config.reward_fn is not None:
            self._share_out(step)
        out = Transitions(*self._blanks.take())
        self.completed = _first(self._follow_step(actions, step.rows, step.masks, out), out)
        if step.ended:
            self.completed = Transitions.join([self.completed, *map(self._last, step.ended)])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_follow_step"}

    @cached_property
    def _follow_step(self) -> Callable[[Ints, Floats32, Masks, Transitions], int]:
        out, fixed = self._blank(0), (self._lockstep.worlds, self._ledger)
        return bind(transitions.follow_step, fixed, (out.actions, out.observations, out.masks, out))

    def _share_out(self, step: Step) -> None:
        """Add `reward_fn`'s rewards to the ledger. In most envs only the decider earns."""
        earned, team, rewards = self._ledger.entries["reward"], step.feedback, step.rewards
        is_shared = (team["drops_suffered"] > 0) | (team["delivered_mbit"] > 0)
        alone = np.flatnonzero(~is_shared & (team["outcome"] != Outcome.IDLE.value))
        earned[alone, team["station"][alone]] += rewards[alone]
        if len(shared := np.flatnonzero(is_shared)):
            feedback = np.empty((len(shared), earned.shape[1]), FEEDBACK)
            feedback_by_station(self._lockstep.worlds, shared, feedback)
            earned[shared] += self._config.rewards_by_station(rewards[shared], feedback)

    def _last(self, env: int) -> Transitions:
        out = self._blank(self._ledger.entries.shape[1])
        return _first(transitions.complete_all(self._lockstep.worlds, self._ledger, env, out), out)

    def _blank(self, count: int) -> Transitions:
        layout = self._config.layout
        return Transitions(
            observations=np.empty((count, layout.size), np.float32),
            masks=np.empty((count, layout.n_actions), np.int8),
            actions=np.empty(count, np.int64),
            rewards=np.empty(count),
            next_observations=np.empty((count, layout.size), np.float32),
            next_masks=np.empty((count, layout.n_actions), np.int8),
            truncated=np.empty(count, np.bool_),
            envs=np.empty(count, np.int64),
            stations=np.empty(count, np.int64),
            n_steps=np.empty(count, np.int64),
            seconds=np.empty(count),
            costs=np.empty(count),
        )


def _first(count: int, out: Transitions) -> Transitions:
    return out if count == len(out.actions) else Transitions._make([array[:count] for array in out])
