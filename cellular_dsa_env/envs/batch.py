"""Many episodes stepped in one compiled call: the core of both vector envs."""

import weakref
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32, Ints, Masks
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.vector_step import observe_busy
from cellular_dsa_env.envs.attributes import HasConfig
from cellular_dsa_env.envs.base import ResetNeededError
from cellular_dsa_env.envs.config import EnvConfig
from cellular_dsa_env.envs.playing import check_needs
from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.envs.seeds import Seeds
from cellular_dsa_env.envs.transitions import OpenTransitions
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.jit.structs import arrays_in
from cellular_dsa_env.policy import Policy, as_array, memory_of
from cellular_dsa_env.rendering import Renderer
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.lockstep import Lockstep, Step, in_lockstep
from cellular_dsa_env.running.plan import is_within
from cellular_dsa_env.running.policy_caller import PolicyCallers, PolicyMemory
from cellular_dsa_env.scenario import StationGraph

MAX_ENVS = 16_384
MAX_THREADS = 256
MAX_BYTES = 16_000_000_000
MAX_LINKS = 1_000_000_000  # users x stations, over all the layouts: 4 GB
_INT64 = np.dtype(np.int64)


class _Memories(weakref.WeakKeyDictionary[Policy, PolicyMemory]):
    """Each lasts as long as its policy. In a deep copy it belongs to the same policy."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memories, (dict(self),)


class EnvBatch:
    """Env `i` behaves as a single-agent env does. The adapters decide when to reset it.

    Attributes:
        last_results: For each env, the result of the last episode that it finished.
    """

    def __init__(self, config: EnvConfig, threads: int, transitions: bool) -> None:
        self.config, self.num_envs, self._threads = config, len(config.sources), threads
        _check_links(self.config)
        self.last_results: list[Result | None] = [None] * self.num_envs
        self.transitions = None
        if transitions:
            self.config.refuse_timed("transitions=True")
            self.transitions = OpenTransitions(self.config, self.num_envs)
        self._seeds = [Seeds() for _ in range(self.num_envs)]
        self._renderers = [Renderer() for _ in range(self.num_envs)]
        self._lockstep: Lockstep | None = None
        self._has_checked_state = False
        self._callers: PolicyCallers | None = None  # of the policy that acted last
        self._memories = _Memories()

    @property
    def lockstep(self) -> Lockstep:
        """The current episodes. Those that are over rest until they are reset."""
        return self._require_episodes()

    def reset(self, seeds: dict[int, int | None]) -> tuple[Floats32, Masks]:
        """Begin an episode in each env of `seeds`, and observe all the envs."""
        if len(seeds) < self.num_envs:
            self._require_episodes()
        _check_links(self.config)
        self._begin(seeds)
        rows, masks = self.lockstep.observe_all()
        self._note_beginnings(list(seeds), rows, masks)
        if self.transitions:
            self.transitions.forget_completed()
        return rows, masks

    def restart(self, envs: list[int], step: Step) -> None:
        """Begin the next episode in some envs, and put its first observation in `step`."""
        self._begin(dict.fromkeys(envs))
        self.lockstep.observe(envs, step.rows, step.masks)
        self._note_beginnings(envs, step.rows, step.masks)

    def step(self, given: Any) -> Step:
        """Step each env that is not resting. A bad action leaves all of them unchanged."""
        if (lockstep := self._lockstep) is None:
            raise ResetNeededError.for_step(has_begun=False)
        config = self.config
        if config.step_seconds:
            actions: Any = config.checked_scores(given, self.num_envs)
        else:
            actions = self._checked(given)
        step = lockstep.step(actions)
        self._masks = step.masks
        if config.reward_fn is not None:
            step.rewards = config.rewards(step.feedback)
        for index in step.ended:
            lockstep.resting[index] = True
            self.last_results[index] = lockstep.episodes[index].result()
        if self.transitions:
            self.transitions.follow(actions, step)
        return step

    def callers(self) -> Ints | None:
        """Return the stations of the last observations."""
        if self._lockstep is None or self.config.step_seconds:
            return None
        return self._lockstep.callers.copy()

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the masks of the last observations."""
        self.config.refuse_timed("action_masks()")
        self._require_episodes()
        return self._masks.astype(np.bool_)

    def act(self, policy: Policy) -> NDArray[Any]:
        """Return the policy's action for each env. Those that rest get zeros, which are ignored."""
        lockstep, config = self.lockstep, self.config
        if self._callers is None or self._callers.callers[0].policy is not policy:
            if not isinstance(policy, Policy):
                raise AgentError(f"act takes a Policy, not {policy!r:.60}")
            check_needs(policy, config)
            agents = [policy if other is None else None for other in config.others]
            everyone = range(self.num_envs)
            self._callers = PolicyCallers(agents, lockstep.episodes, config.layout, everyone)
            if (caller := self._callers.callers[0]).memory:
                caller.memory = self._memories.setdefault(policy, caller.memory)
        rows, masks = lockstep.observe_all()
        live = np.flatnonzero([not episode.ended for episode in lockstep.episodes])
        shape = (*rows.shape[:2], config.layout.refuse) if config.step_seconds else len(rows)
        if not len(live):
            return np.zeros(shape, np.float32 if config.step_seconds else np.int64)
        chosen = self._callers.act_or_raise(rows[live], masks[live], lockstep.callers[live], live)
        actions = np.zeros(shape, chosen.dtype)
        actions[live] = chosen
        return actions

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callers": None}

    def state(self) -> Floats32:
        """Return each env's global state."""
        everyone = np.arange(self.num_envs)
        rows = self._of_one_size().observe_stations(self.config.state_interface, everyone)
        return rows.reshape(self.num_envs, -1)

    def busy_channels(self) -> Floats32:
        """Return the slice `busy` by env and station."""
        shape = self.num_envs, len(self.config.others), self.config.layout.n_channels
        observe_busy(self._of_one_size().worlds, busy := np.empty(shape, np.float32))
        return busy

    def _of_one_size(self) -> Lockstep:
        if not self._has_checked_state:
            for episode in self.lockstep.episodes:
                self.config.check_state(episode.scenario)
            self._has_checked_state = True
        return self.lockstep

    def render(self, mode: str | None) -> list[Any]:
        """Return a frame, or text, for each env."""
        pairs = zip(self._renderers, self.lockstep.episodes, strict=True)
        return [renderer.render(episode, mode) for renderer, episode in pairs]

    def close(self) -> None:
        """Close the windows, if there are any."""
        for renderer in self._renderers:
            renderer.close()

    def _require_episodes(self) -> Lockstep:
        if self._lockstep is None:
            raise ResetNeededError("no episode has begun: call reset() first")
        return self._lockstep

    def _begin(self, seeds: dict[int, int | None]) -> None:
        # All begin before any is replaced, so that a bad seed leaves the episodes as they were.
        config = self.config
        begun: dict[int, Episode] = {}
        for index, seed in seeds.items():
            begun[index] = config.begin(self._seeds[index].next(seed), index)
            if self._lockstep is None and len(begun) == 1:
                _check_memory(begun[index], self.num_envs)
        if self._lockstep is None:
            episodes = list(begun.values())
            self._lockstep = in_lockstep(
                episodes, config.interface, config.step_seconds, self._threads
            )
        self._lockstep.replace(begun)
        self._has_checked_state = False

    def _note_beginnings(self, envs: list[int], rows: Floats32, masks: Masks) -> None:
        self._masks = masks
        if envs and self.transitions:
            self.transitions.begin(self.lockstep, envs, rows, masks)
        for memory in self._memories.values() if envs else ():
            memory.clear(envs)

    def _checked(self, given: Any) -> Ints:
        """Return the actions as whole numbers, one for each env. The engine checks their range."""
        actions = given if type(given) is np.ndarray else as_array(given)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions must have the shape ({self.num_envs},), not {actions.shape}")
        if actions.dtype is _INT64 and actions.flags.carray:
            return actions
        if actions.dtype.kind not in "iu":
            station = self.lockstep.episodes[0].world.waiting_station
            raise InvalidActionError(station, actions[0], self.config.layout.refuse)
        return actions.astype(np.int64)


class HasBatch(HasConfig):
    """What both vector envs offer.

    Attributes:
        last_results: For each env, the result of the last episode that it finished, or None.
    """

    def _make_batch(
        self,
        scenario: Scenarios,
        num_envs: int,
        threads: int,
        arguments: Mapping[str, Any],
        transitions: bool = False,
    ) -> None:
        for name, count, most in (
            ("num_envs", num_envs, MAX_ENVS),
            ("threads", threads, MAX_THREADS),
        ):
            if not is_within(count, Integral, 1, most):
                raise ValueError(f"{name} must be a whole number from 1 to {most}, not {count!r}")
        self.config = EnvConfig(type(self), scenario, arguments, int(num_envs))
        self._batch = EnvBatch(self.config, int(threads), transitions)
        self.layout, self.last_results = self.config.layout, self._batch.last_results

    @property
    def caller(self) -> Any:
        """For each env, the station of its last observation. None before a reset, or if timed."""
        return self._batch.callers()

    def state(self) -> Floats32:
        """Return for each env the observations of all its stations, end to end."""
        return self._batch.state()

    def busy_channels(self) -> Floats32:
        """Return the slice `busy` of `state()`, by env, station and channel, at less cost."""
        return self._batch.busy_channels()

    def act(self, policy: Policy) -> NDArray[Any]:
        """Return a policy's next actions, with the memory and the draws of `simulate`."""
        return self._batch.act(policy)

    def neighbour_memory(self, memory: Any, observations: Any) -> Any:
        """Gather the memory of each row's neighbours, as `Batch.neighbour_memory` does.

        Args:
            memory: An array or a torch tensor, by env and station. A tensor keeps its gradient.
            observations: As `reset` or `step` gave them. They must have the block `neighbours`.
        """
        if "neighbours" not in self.layout.blocks:
            raise ValueError("neighbour_memory needs an env that observes 'neighbours'")
        rows = as_array(observations[key] if (key := self.config.row_key) else observations)
        neighbours = rows[..., self.layout["neighbours"]].astype(np.int64)
        return memory_of(neighbours, np.arange(len(rows)), memory)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return each caller's free channels and the refusal."""
        return self._batch.action_masks()

    def station_graphs(self) -> list[StationGraph]:
        """Return for each env each station's neighbours in its current layout."""
        return [episode.station_graph for episode in self._batch.lockstep.episodes]

    def results(self) -> list[Result]:
        """Return each env's counts so far, as `simulate` would report it."""
        return [episode.result() for episode in self._batch.lockstep.episodes]


def _check_memory(episode: Episode, n_envs: int) -> None:
    """Refuse so many episodes like this one if they would be too large, their links apart."""
    world, plan, scenario = episode.world, episode.plan, episode.scenario
    n_bytes = sum(array.nbytes for array in arrays_in(world)) - world.gains.nbytes
    n_bytes += 2 * plan.logged_calls(scenario) * world.log.itemsize  # a start and an end for each
    if n_envs * n_bytes > MAX_BYTES:
        raise ValueError(
            f"{n_envs:,} envs would take about {n_envs * n_bytes / 1e9:,.0f} GB, but the limit is "
            f"{MAX_BYTES / 1e9:.0f}: use fewer" + ", or leave out log_calls" * plan.log_calls
        )


def _check_links(config: EnvConfig) -> None:
    links = 0
    for source, n_envs in Counter(config.sources).items():
        scenario = source.scenario
        n_layouts = n_envs if scenario.layout_seed is None or source.draws else 1
        links += n_layouts * scenario.n_users * scenario.n_stations
    if links > MAX_LINKS:
        raise ValueError(
            f"{len(config.sources)} envs would hold {links:,} links, but the limit is "
            f"{MAX_LINKS:,}: use fewer, or set layout_seed so that they share one layout"
        )
