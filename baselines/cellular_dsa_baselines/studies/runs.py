"""One run of a study, and what is kept of it. Workers import no more than this."""

import contextlib
import json
import random
import sys
import traceback
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.studies.fingerprint import is_our_module
from cellular_dsa_env import Agent, CompiledAgent, Scenario, Tally, compiled, simulate


class Run(NamedTuple):
    """`scenario` and `agent` are places in the study's lists. `load_erlangs` is a search's."""

    scenario: int
    agent: int
    seed: int
    hours: float | None
    warmup_hours: float
    bin_hours: float | None = None
    load_erlangs: float | None = None


class Failure(NamedTuple):
    """Why a run gave no result."""

    error: str
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        gist = " ".join(f"{type(error).__name__}: {error}".split())
        return cls(gist, "".join(traceback.format_exception(error)))


@dataclass(frozen=True, eq=False)
class Record:
    """The counts of one run. `station_counts` and `time_counts` are those of a `Tally`."""

    station_counts: NDArray[np.int64]
    station_serviceable: NDArray[np.bool_]
    time_counts: NDArray[np.int64]
    bin_edges_hours: NDArray[np.float64]
    serviceable: bool
    serviceable_share: float
    worst_users_blocking: float

    @property
    def total(self) -> Tally:
        """The whole network's counts."""
        return Tally(self.time_counts).total()

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(vars(self), default=np.ndarray.tolist).encode(), level=1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        fields = json.loads(zlib.decompress(stored))
        fields |= {name: np.array(each) for name, each in fields.items() if isinstance(each, list)}
        return cls(**fields)


def perform(run: Run, scenarios: Sequence[Scenario], agents: Sequence[Agent]) -> Record | Failure:
    """Simulate. Whatever an agent raises is the failure of this run alone."""
    scenario, agent = scenarios[run.scenario], agents[run.agent]
    try:
        if run.load_erlangs is not None:
            scenario = scenario.with_changes(load_erlangs=run.load_erlangs)
        with _isolated(agent, run.seed):
            result = simulate(
                scenario,
                agent,
                hours=run.hours,
                warmup_hours=run.warmup_hours,
                seed=run.seed,
                bin_hours=run.bin_hours,
            )
    except (Exception, SystemExit) as error:
        return Failure.of(error)
    return Record(
        station_counts=result.by_station.counts,
        station_serviceable=result.by_station.serviceable(scenario),
        time_counts=result.by_time.counts,
        bin_edges_hours=result.bin_edges_hours,
        serviceable=result.serviceable,
        serviceable_share=result.serviceable_share,
        worst_users_blocking=result.worst_users_blocking,
    )


@contextlib.contextmanager
def _isolated(agent: Agent, seed: int) -> Iterator[None]:
    """A user's agent may print, or draw from the global generators, whichever worker runs it."""
    if is_our_module(type(agent).__module__):
        yield
        return
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if isinstance(agent, CompiledAgent):
        _seed_numba(seed % 2**32)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@compiled
def _seed_numba(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
