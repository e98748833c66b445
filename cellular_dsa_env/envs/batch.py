"""Many episodes stepped in one compiled call: the core of both vector envs."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Masks, Records
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.rewards import FEEDBACK
from cellular_dsa_env.engine.stepping import ALL_AS_ONE, Worlds, step_worlds
from cellular_dsa_env.envs.base import ResetNeededError, with_mask
from cellular_dsa_env.envs.seeds import Seeds
from cellular_dsa_env.envs.setup import Setup
from cellular_dsa_env.jit.compiling import bind
from cellular_dsa_env.rendering import Renderer
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.plan import is_within
from cellular_dsa_env.running.stepper import Stepper

MAX_ENVS = 16_384
MAX_LINKS = 1_000_000_000  # users x stations, over all the layouts: 4 GB


class Step(NamedTuple):
    """Fresh arrays, by env."""

    rows: Floats32
    masks: Masks
    rewards: Floats
    feedback: Records
    ended: list[int]  # the envs whose episodes this step has ended


class Batch:
    """Env `i` behaves as a single-agent env does. The adapters decide when to reset it.

    Attributes:
        resting: For each env, whether its episode is over. It then sits out steps.
        last_results: For each env, the result of the last episode that it finished.
    """

    def __init__(self, setup: Setup, num_envs: int) -> None:
        _check_size(setup, num_envs)
        self.setup, self.num_envs = setup, int(num_envs)
        self.resting = np.ones(num_envs, np.bool_)
        self.last_results: list[Result | None] = [None] * num_envs
        self._seeds = [Seeds() for _ in range(num_envs)]
        self._renderers = [Renderer() for _ in range(num_envs)]
        self._steppers: dict[int, Stepper] = {}
        self._status = np.zeros(num_envs, np.int64)
        self._step_worlds: Callable[..., int] | None = None

    def stepper(self, index: int) -> Stepper:
        """The stepper for one env's current episode."""
        if index not in self._steppers:
            raise ResetNeededError("no episode has begun: call reset() first")
        return self._steppers[index]

    def reset(self, seeds: dict[int, int | None], rows: Floats32, masks: Masks) -> None:
        """Begin an episode in each env of `seeds`, and write its first observation."""
        # All begin before any is replaced, so that a bad seed leaves the episodes as they were.
        begun = {i: self.setup.begin(self._seeds[i].next(seed)) for i, seed in seeds.items()}
        self._steppers |= begun
        self._step_worlds, self._masks = None, masks
        for index, stepper in begun.items():
            rows[index], masks[index], _ = stepper.observe_caller()
            self.resting[index] = False

    def blanks(self) -> tuple[Floats32, Masks]:
        """Room for every env's observation and mask."""
        layout = self.setup.layout
        rows = np.empty((self.num_envs, layout.size), np.float32)
        return rows, np.empty((self.num_envs, layout.n_actions), np.int8)

    def step(self, actions: Any) -> Step:
        """Step each env that is not resting. A bad action leaves all of them unchanged."""
        step_all = self._step_worlds or self._bind_worlds()
        rows, masks = self.blanks()
        feedback = np.empty(self.num_envs, FEEDBACK)
        ended = []
        if step_all(self._checked(actions), rows, masks, feedback):
            for index in np.flatnonzero(self._status).tolist():
                stepper = self._steppers[index]
                stepper.episode.run_to_decision(self._status[index])
                rows[index], masks[index], _ = stepper.observe_caller()
                feedback[index] = stepper.feedback(ALL_AS_ONE)[0]
                if stepper.episode.ended:
                    ended.append(index)
        rewards, self._masks = self.setup.rewards(feedback), masks
        for index in ended:
            self.resting[index] = True
            self.last_results[index] = self._steppers[index].episode.result()
        return Step(rows, masks, rewards, feedback, ended)

    def observations(self, rows: Floats32, masks: Masks) -> Any:
        """Rows as the user has asked to observe them."""
        return with_mask(rows, masks) if self.setup.dict_observations else rows

    def action_masks(self) -> NDArray[np.bool_]:
        """The masks of the last observations."""
        self.stepper(0)
        return self._masks.astype(np.bool_)

    def results(self) -> list[Result]:
        """The current episodes so far, as `simulate` would report them."""
        return [self.stepper(index).episode.result() for index in range(self.num_envs)]

    def render(self, mode: str | None) -> list[Any]:
        """A frame, or text, for each env."""
        return [
            each.render(self.stepper(i).episode, mode) for i, each in enumerate(self._renderers)
        ]

    def close(self) -> None:
        """Close the windows, if there are any."""
        for renderer in self._renderers:
            renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step_worlds": None}

    def _bind_worlds(self) -> Callable[..., int]:
        if len(self._steppers) < self.num_envs:
            raise ResetNeededError.for_step(has_begun=False)
        worlds = Worlds(
            worlds=tuple(self._steppers[index].episode.world for index in range(self.num_envs)),
            interface=self.setup.interface,
            resting=self.resting,
            status=self._status,
        )
        like = self._status, *self.blanks(), np.empty(0, FEEDBACK)
        self._step_worlds = bind(step_worlds, (worlds,), like)
        return self._step_worlds

    def _checked(self, given: Any) -> NDArray[np.int64]:
        """Whole numbers, one for each env. The engine checks their range."""
        actions = np.asarray(given)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions must have the shape ({self.num_envs},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            station = self._steppers[0].episode.world.waiting_station
            raise InvalidActionError(station, actions[0], self.setup.layout.refuse)
        return np.ascontiguousarray(actions, np.int64)


def _check_size(setup: Setup, num_envs: int) -> None:
    if not is_within(num_envs, Integral, 1, MAX_ENVS):
        raise ValueError(f"num_envs must be a whole number from 1 to {MAX_ENVS}, not {num_envs!r}")
    scenario = setup.scenario
    n_layouts = int(num_envs) if scenario.layout_seed is None else 1
    if (links := n_layouts * scenario.n_users * scenario.n_stations) > MAX_LINKS:
        raise ValueError(
            f"{num_envs} envs would hold {links:,} links, but the limit is {MAX_LINKS:,}: "
            "use fewer, or set layout_seed so that they share one layout"
        )
