"""`Policy`: a function of a batch of observations, as an agent."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.agent import NEEDS, Agent
from cellular_dsa_env.arrays import Floats, Floats32, Ints
from cellular_dsa_env.engine.draws import fill_uniform
from cellular_dsa_env.errors import AgentError, suggestion
from cellular_dsa_env.observation import BLOCKS, ObservationLayout
from cellular_dsa_env.parameters import unknown_parameter
from cellular_dsa_env.scenario import StationGraph

MIN_STEP_S, MAX_STEP_S = 1e-3, 1e9
TORCH_MIN_ROWS = 8  # with fewer, its matrix products round otherwise


@dataclass(eq=False)
class Batch:
    """What a policy decides from: a row for each waiting call or, in timed steps, each station.

    Attributes:
        observations: The flat rows of an env that is made with the policy's `observe`.
        masks: For each row, the actions that are allowed. In timed steps, all are.
        stations: For each row, the station's number.
        runs: For each row, the number of its run among those that advance together.
        layout: The named slices of a row.
        memory: For each row, what the policy left here at that station's last turn in that run.
    """

    observations: Floats32
    masks: NDArray[np.bool_]
    stations: Ints
    runs: Ints
    layout: ObservationLayout
    memory: Any
    _keys: Callable[[], Ints]  # for each row: its run's key, its decision's number, its station
    _state: Callable[[], Floats32] | None
    _graphs: Callable[[], dict[int, StationGraph]] | None
    _neighbour_memory: Callable[[], Floats32] | None
    _n_draws: int = 0

    def __len__(self) -> int:
        return len(self.observations)

    @cached_property
    def state(self) -> Floats32:
        """For each row, the `state()` of its network. Needs `global_state=True`."""
        if self._state is None:
            raise AgentError("batch.state is there only for a Policy with global_state=True")
        return self._state()

    @cached_property
    def graphs(self) -> dict[int, StationGraph]:
        """For each of `runs`, its network's station graph. Needs the block `neighbours`."""
        if self._graphs is None:
            raise AgentError("batch.graphs is there only for a Policy that observes 'neighbours'")
        return self._graphs()

    @cached_property
    def neighbour_memory(self) -> Floats32:
        """By row and neighbour, the memory that each station of the slice `neighbours` last left.

        It is zero where there is no neighbour, or one that another agent runs.
        """
        if self._neighbour_memory is None:
            raise AgentError(
                "batch.neighbour_memory is there only for a Policy that observes 'neighbours' "
                "and has a memory for each station"
            )
        return self._neighbour_memory()

    def random(self, *shape: int) -> Floats:
        """Return uniform numbers from 0 to 1 for each row.

        They follow from its run's seed, its decision's number and the count of this batch's earlier
        draws, so that other rows make no difference.
        """
        numbers = np.empty((len(self), math.prod(shape)))
        fill_uniform(self._row_keys, self._n_draws, numbers)
        self._n_draws += 1
        return numbers.reshape(len(self), *shape)

    def sample(self, logits: Any) -> Ints:
        """Draw an allowed action for each row, with `random`, from the softmax of the logits."""
        logits = as_array(logits)
        if logits.shape != self.masks.shape:
            raise AgentError(f"logits must have the shape {self.masks.shape}, not {logits.shape}")
        allowed = np.where(self.masks, logits, -np.inf)
        highest = allowed.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            raise AgentError("batch.sample was given logits that are NaN or infinite")
        cumulative = np.exp(allowed - highest).cumsum(axis=1, dtype=np.float64)
        return np.asarray(
            (cumulative > (self.random() * cumulative[:, -1])[:, None]).argmax(axis=1)
        )

    @cached_property
    def _row_keys(self) -> Ints:
        return self._keys()

    def _take(self, rows: slice | Ints) -> Batch:
        """Return a batch of copies of some rows, which stays valid while the runs go on."""
        return Batch(
            observations=self.observations[rows].copy(),
            masks=self.masks[rows].copy(),
            stations=self.stations[rows].copy(),
            runs=self.runs[rows].copy(),
            layout=self.layout,
            memory=None if self.memory is None else self.memory[rows].copy(),
            _keys=self._row_keys[rows].copy,
            _state=self._state and self.state[rows].copy,
            _graphs=self._graphs and self.graphs.copy,
            _neighbour_memory=self._neighbour_memory and self.neighbour_memory[rows].copy,
        )


class Policy(Agent):
    """A function of a `Batch`, as an agent. All its stations and runs call the one function.

    Args:
        act: Returns an action for each row, as an array, a list or a torch tensor. With
            `step_seconds`, it returns for each row a score for every action but the refusal.
        observe: The optional blocks of the observation, as for an env.
        name: What tables call it. By default, `Policy`.
        memory: The length or shape of a row of `batch.memory`, which starts as float32 zeros.
        memory_per: Whether each `station` of a run has its own memory, or the `run` has one.
        global_state: Fill `batch.state`. Results record this in `needs`.
        step_seconds: Act in timed steps of this length, as in an env with this argument.
        min_rows: Fill a smaller batch with copies of its last row, because matrix libraries
            round otherwise for very few rows. By default 8 if `act` uses torch, and else 1.
            A timed batch is never filled.
    """

    def __init__(
        self,
        act: Callable[[Batch], Any],
        observe: str | Collection[str] | None = (),
        *,
        name: str | None = None,
        memory: int | Sequence[int] | None = None,
        memory_per: Literal["station", "run"] = "station",
        global_state: bool = False,
        step_seconds: float | None = None,
        min_rows: int | None = None,
    ) -> None:
        if not callable(act):
            raise AgentError(f"a Policy takes a function of a batch, not {act!r:.60}")
        observe = {observe} if isinstance(observe, str) else set(observe or ())
        for block in observe - {*BLOCKS, "drops_caused"}:
            hint = suggestion(str(block), BLOCKS) or f"; the blocks are {', '.join(BLOCKS)}"
            raise AgentError(f"there is no block {block!r} to observe{hint}")
        shape = None if memory is None else tuple(np.atleast_1d(memory).tolist())
        if not all(map(_is_count, shape or ())):
            raise AgentError(f"memory must be a length or a shape, not {memory!r:.60}")
        if memory_per not in ("station", "run") or (memory_per == "run" and step_seconds):
            raise AgentError("memory_per must be 'station' or, without step_seconds, 'run'")
        if not (min_rows is None or _is_count(min_rows)):
            raise AgentError(f"min_rows must be a whole number above 0, not {min_rows!r}")
        check_step_seconds(step_seconds, observe)
        self.act, self.observe = act, tuple(block for block in NEEDS if block in observe)
        self.memory, self.memory_per, self.global_state = shape, memory_per, bool(global_state)
        self.step_seconds, self.min_rows = step_seconds, min_rows
        beyond = {"global_state": global_state, "shared_memory": shape and memory_per == "run"}
        needs = tuple(need for need in NEEDS if need in observe or beyond.get(need))
        vars(self).update(name=name or self.name, needs=needs)

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that say how `act` is called."""
        names = "observe", "memory", "memory_per", "global_state", "step_seconds", "min_rows"
        return {name: getattr(self, name) for name in names}

    def with_parameters(self, **changes: Any) -> Self:
        """Return a policy of the same function, with some arguments changed."""
        for name in changes.keys() - self.parameters.keys():
            raise unknown_parameter(type(self), name, self.parameters)
        policy = object.__new__(type(self))
        vars(policy).update(vars(self))
        Policy.__init__(policy, self.act, name=self.name, **self.parameters | changes)
        return policy

    def __repr__(self) -> str:
        return f"<Policy {self.name}>"


def check_step_seconds(step_seconds: Any, observe: Collection[str]) -> None:
    """Refuse timed steps that cannot be run."""
    if step_seconds is None:
        return
    is_number = isinstance(step_seconds, Real) and not isinstance(step_seconds, bool)
    if not (is_number and MIN_STEP_S <= step_seconds <= MAX_STEP_S):
        raise ValueError(
            f"step_seconds must be a number from {MIN_STEP_S:g} to {MAX_STEP_S:g}, "
            f"not {step_seconds!r}"
        )
    for block in {"would_drop", "incumbents"}.intersection(observe):
        raise ValueError(f"{block} describes a waiting call, and none waits at a timed step")


def memory_of(neighbours: Ints, runs: Ints, memory: Any) -> Any:
    """Gather from a memory by run and station. The first axis of `neighbours` is that of `runs`."""
    gathered = memory[runs.reshape(-1, *[1] * (neighbours.ndim - 1)), neighbours]
    gathered[neighbours < 0] = 0
    return gathered


def as_array(values: Any) -> NDArray[Any]:
    """Make an array of a list, an array, or a torch tensor on any device and with any gradient."""
    return np.asarray(values.numpy(force=True) if hasattr(values, "detach") else values)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0
