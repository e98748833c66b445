"""One run of a study, and what is kept of it. Workers import no more than this."""

import contextlib
import hashlib
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.studies.lineups import ByStation, Lineup
from cellular_dsa_env import FileTally, Result, Scenario, Tally, measures_of, simulate_many
from cellular_dsa_env.scenario import ScoringWindow
from cellular_dsa_env.snapshots import Snapshot


class RunSpec(NamedTuple):
    """`scenario` and `agent` are places in the study's lists. `changes` are a search's."""

    scenario: int
    agent: int
    seed: int
    window: ScoringWindow
    bin_hours: float | None = None
    changes: tuple[tuple[str, Any], ...] = ()
    max_cycles: int | None = None


Group = tuple[RunSpec, ...]  # runs of one agent that a worker takes together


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
    """What is kept of one run.

    The `counts` are those of a `Tally`, and the `sums` of a `FileTally`. A distribution is its
    levels above their counts. `measures` has all the scenario's, and `station_measures` and
    `time_measures` those that do not follow from the counts. A record is outdated if a measure
    has since changed its meaning.
    """

    station_counts: NDArray[np.int64]
    station_serviceable: NDArray[np.bool_]
    time_counts: NDArray[np.int64]
    bin_edges_hours: NDArray[np.float64]
    serviceable: bool
    measures: dict[str, float]
    needs: str = ""
    sinr_db: NDArray[np.float64] | None = None
    power_dbm: NDArray[np.float64] | None = None
    mean_holding_s: float | None = None
    station_sums: NDArray[np.float64] | None = None
    time_sums: NDArray[np.float64] | None = None
    station_measures: dict[str, Any] = field(default_factory=dict)
    time_measures: dict[str, Any] = field(default_factory=dict)
    is_outdated: bool = False

    @classmethod
    def of(cls, result: Result) -> Self:
        scenario, measures = result.scenario, measures_of(result.scenario)
        uncounted = [each.name for each in measures if each.is_local and not each.events]
        return cls(
            station_counts=result.by_station.counts,
            station_serviceable=result.by_station.serviceable(scenario),
            time_counts=result.by_time.counts,
            bin_edges_hours=result.bin_edges_hours,
            serviceable=result.serviceable,
            measures={each.name: getattr(result, each.name) for each in measures},
            needs=" ".join(result.needs),
            sinr_db=np.array(result.sinr_db),
            power_dbm=np.array(result.power_dbm),
            mean_holding_s=scenario.traffic.mean_holding_s,
            station_sums=getattr(result.by_station, "sums", None),
            time_sums=getattr(result.by_time, "sums", None),
            station_measures={name: result.stations[name].to_numpy() for name in uncounted},
            time_measures={name: result.timeline[name].to_numpy() for name in uncounted},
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


class Workload(NamedTuple):
    """The distinct scenarios and agents to which a study's runs refer."""

    scenarios: Sequence[Scenario]
    agents: Sequence[Lineup]

    def perform(self, group: Group) -> list[Record | Failure]:
        """Simulate. Whatever an agent raises is the failure of the runs in which it does so."""
        outcomes: dict[RunSpec, Record | Failure] = {}
        by_size: dict[int, dict[RunSpec, Scenario]] = {}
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


def _simulate(runs: dict[RunSpec, Scenario], agents: Any) -> list[Record | Failure]:
    def options(run: RunSpec) -> dict[str, Any]:
        return {"bin_hours": run.bin_hours, "max_cycles": run.max_cycles, **run.window._asdict()}

    try:
        with contextlib.redirect_stdout(sys.stderr):  # a user's agent may print
            fresh = Snapshot(agents).copy()  # with its own globals, which it may change
            results = simulate_many([(each, r.seed, options(r)) for r, each in runs.items()], fresh)
    except (Exception, SystemExit) as error:
        return [Failure.of(error)] * len(runs)
    return [Record.of(each) if isinstance(each, Result) else Failure.of(each) for each in results]


def tally_of(counts: NDArray[np.int64], sums: NDArray[np.float64] | None) -> Tally:
    """Make a tally of calls, or of files if there are sums."""
    return Tally(counts) if sums is None else FileTally(counts, sums)


def difference(outcome: Record | Failure, digest: str) -> str | None:
    """Say how the repeat of a run differs from the first time, if it does."""
    if isinstance(outcome, Failure):
        return f"fails with {outcome.error}"
    return None if outcome.digest == digest else "gives other counts"
