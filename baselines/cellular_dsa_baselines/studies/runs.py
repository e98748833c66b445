"""One run of a study, and what is kept of it. Workers import no more than this."""

import contextlib
import hashlib
import json
import sys
import traceback
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.studies.lineups import ByStation, Lineup
from cellular_dsa_env import FileTally, Result, Scenario, Tally, simulate_many
from cellular_dsa_env.scenario import ScoringWindow

FORMAT_VERSION = 2
FILE_RATES = ("throughput_mbps", "throughput_p5_mbps", "carried_mbps")


class Run(NamedTuple):
    """`scenario` and `agent` are places in the study's lists. `changes` are a search's."""

    scenario: int
    agent: int
    seed: int
    window: ScoringWindow
    bin_hours: float | None = None
    changes: tuple[tuple[str, Any], ...] = ()
    max_cycles: int | None = None


Group = tuple[Run, ...]  # runs of one agent that a worker takes together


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
    """The counts of one run. The `counts` are those of a `Tally`, and the `sums` of a `FileTally`.

    The `rates` are those of `FILE_RATES`. A distribution is its levels above their counts.
    """

    station_counts: NDArray[np.int64]
    station_serviceable: NDArray[np.bool_]
    time_counts: NDArray[np.int64]
    bin_edges_hours: NDArray[np.float64]
    serviceable: bool
    serviceable_share: float
    worst_users_blocking: float  # in version 1, of the users with the highest BP
    needs: str = ""
    format_version: int = 1
    sinr_db: NDArray[np.float64] | None = None
    power_dbm: NDArray[np.float64] | None = None
    harm: float | None = None  # None without incumbents
    mean_holding_s: float | None = None
    station_sums: NDArray[np.float64] | None = None  # these five are None without files
    time_sums: NDArray[np.float64] | None = None
    rates: NDArray[np.float64] | None = None
    station_rates: NDArray[np.float64] | None = None
    time_rates: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, result: Result) -> Self:
        scenario, of_files = result.scenario, {}
        if isinstance(result.by_station, FileTally) and isinstance(result.by_time, FileTally):
            of_files = {
                "station_sums": result.by_station.sums,
                "time_sums": result.by_time.sums,
                "rates": np.array([getattr(result, name) for name in FILE_RATES]),
                "station_rates": result.stations[list(FILE_RATES)].to_numpy(),
                "time_rates": result.timeline[list(FILE_RATES)].to_numpy(),
            }
        return cls(
            station_counts=result.by_station.counts,
            station_serviceable=result.by_station.serviceable(scenario),
            time_counts=result.by_time.counts,
            bin_edges_hours=result.bin_edges_hours,
            serviceable=result.serviceable,
            serviceable_share=result.serviceable_share,
            worst_users_blocking=result.worst_users_blocking,
            needs=" ".join(result.needs),
            format_version=FORMAT_VERSION,
            sinr_db=np.array(result.sinr_db),
            power_dbm=np.array(result.power_dbm),
            harm=result.harm if scenario.sharing.incumbents else None,
            mean_holding_s=scenario.traffic.mean_holding_s,
            **of_files,
        )

    @property
    def total(self) -> Tally:
        """The whole network's counts."""
        return tally_of(self.time_counts, self.time_sums).total()

    @property
    def window(self) -> ScoringWindow:
        """The hours that were counted, free of the rounding of a clock in seconds."""
        return ScoringWindow(*(float(f"{edge:.12g}") for edge in self.bin_edges_hours[[-1, 0]]))

    @property
    def digest(self) -> str:
        """A hash of each station's counts, which a repeat of the run must give again."""
        tally = Tally(self.station_counts)
        counts = np.array([tally.accepted, tally.blocked, tally.dropped, tally.handovers])
        return hashlib.sha256(str(counts.tolist()).encode()).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(vars(self), default=np.ndarray.tolist).encode(), level=1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        fields = json.loads(zlib.decompress(stored))
        fields |= {name: np.array(each) for name, each in fields.items() if isinstance(each, list)}
        for name in ("station_counts", "time_counts"):
            if fields[name].shape[1] == 8:  # the first release counted no call as out of reach
                fields[name] = np.pad(fields[name], [(0, 0), (0, 1)])
        return cls(**fields)


class Workload(NamedTuple):
    """The distinct scenarios and agents to which a study's runs refer."""

    scenarios: Sequence[Scenario]
    agents: Sequence[Lineup]

    def perform(self, group: Group) -> list[Record | Failure]:
        """Simulate. Whatever an agent raises is the failure of the runs in which it does so."""
        outcomes: dict[Run, Record | Failure] = {}
        by_size: dict[int, dict[Run, Scenario]] = {}
        for run in group:
            scenario = self.scenarios[run.scenario]
            try:
                scenario = scenario.with_changes(**dict(run.changes)) if run.changes else scenario
                by_size.setdefault(scenario.n_stations, {})[run] = scenario
            except ValueError as error:
                outcomes[run] = Failure.of(error)
        for n_stations, runs in by_size.items():
            lineup = self.agents[group[0].agent]
            agents = lineup.for_stations(n_stations) if isinstance(lineup, ByStation) else lineup
            outcomes.update(zip(runs, _simulate(runs, agents), strict=True))
        return [outcomes[run] for run in group]


def _simulate(runs: dict[Run, Scenario], agents: Any) -> list[Record | Failure]:
    def options(run: Run) -> dict[str, Any]:
        return {"bin_hours": run.bin_hours, "max_cycles": run.max_cycles, **run.window._asdict()}

    try:
        with contextlib.redirect_stdout(sys.stderr):  # a user's agent may print
            results = simulate_many(
                [(each, r.seed, options(r)) for r, each in runs.items()], agents
            )
    except (Exception, SystemExit) as error:
        return [Failure.of(error)] * len(runs)
    return [Record.of(each) if isinstance(each, Result) else Failure.of(each) for each in results]


def tally_of(counts: NDArray[np.int64], sums: NDArray[np.float64] | None) -> Tally:
    """Of calls, or of files if there are sums."""
    return Tally(counts) if sums is None else FileTally(counts, sums)


def difference(outcome: Record | Failure, digest: str) -> str | None:
    """How the repeat of a run differs from the first time, if it does."""
    if isinstance(outcome, Failure):
        return f"fails with {outcome.error}"
    return None if outcome.digest == digest else "gives other counts"
