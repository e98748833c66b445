"""What a run found."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.agent import Agent
from cellular_dsa_env.arrays import Floats, Floats32, Ints, Records
from cellular_dsa_env.results.distribution import Distribution
from cellular_dsa_env.results.measures import MEASURES, WORST_SERVED_SHARE, limits_of, measures_of
from cellular_dsa_env.results.tally import FileTally, Tally
from cellular_dsa_env.results.throughput import THROUGHPUTS, mean_and_p5, user_throughputs_mbps
from cellular_dsa_env.scenario import Scenario

if TYPE_CHECKING:  # pandas takes longer to import than most runs take
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Everything here concerns the calls that arrived after the warm-up.

    So `accepted == finished + dropped + active`. A rate of no calls is NaN.
    With file traffic, each attempt counts as a call, and the tallies are `FileTally`s.

    Attributes:
        hours: The simulated time, warm-up included.
        agents: Each station's agent as the run left it; None where an env's user decided.
        needs: Whatever anyone could see beyond the default observation.
        by_station: The counts behind `stations`, which need no pandas.
        by_user: The counts behind `users`.
        by_time: The counts behind `timeline`, in the bins between `bin_edges_hours`.
        best_snr_db: For each user, the SNR of its strongest link at full power.
        best_station: For each user, the station of that link.
        sinr_db: The SINR of each attempt on a free channel, whether it was admitted or not.
        power_dbm: The transmit power of those attempts.
        harm_by_incumbent: For each incumbent, the share of its time on in which it was harmed.
        throughputs_by_time: For files, the users' mean and 5th-percentile throughput in each bin.
        finished: Calls that lasted their holding time, or files that were completed.
        active: Calls still in progress.
        recorded: For each name in `record`, its values by snapshot and then by station.
        recorded_hours: When those snapshots were taken.
        log: The records behind `events` and `calls`, if `log_calls` was set.
    """

    scenario: Scenario
    seed: int
    hours: float
    warmup_hours: float
    agents: tuple[Agent | None, ...]
    needs: tuple[str, ...]
    by_station: Tally
    by_user: Tally
    by_time: Tally
    bin_edges_hours: Floats
    finished: int
    active: int
    station_xy_m: Floats
    user_xy_m: Floats
    best_snr_db: Floats32
    best_station: Ints
    sinr_db: Distribution
    power_dbm: Distribution
    harm_by_incumbent: Floats
    throughputs_by_time: Floats
    recorded: dict[str, NDArray[Any]]
    recorded_hours: Floats
    log: Records | None

    @cached_property
    def _total(self) -> Tally:
        return self.by_time.total()

    @property
    def offered(self) -> int:
        """New calls. Handovers are not among them."""
        return int(self._total.offered)

    @property
    def accepted(self) -> int:
        """New calls that got a channel."""
        return int(self._total.accepted)

    @property
    def blocked(self) -> int:
        """New calls that got no channel, for any cause."""
        return int(self._total.blocked)

    @property
    def blocked_by_cause(self) -> dict[str, int]:
        """Blocked calls by `low_sinr`, `busy`, `refused`, `no_station` and `out_of_reach`."""
        return {cause: int(count) for cause, count in self._total.blocked_by_cause.items()}

    @property
    def dropped(self) -> int:
        """Accepted calls that were cut off by interference, a failed handover or an outage."""
        return int(self._total.dropped)

    @property
    def handovers(self) -> int:
        """Requests to take over a call, failed ones included."""
        return int(self._total.handovers)

    @property
    def failed_handovers(self) -> int:
        """Handovers that got no channel. Each is a drop too."""
        return int(self._total.failed_handovers)

    @property
    def blocking(self) -> float:
        """BP: blocked over offered."""
        return float(self._total.blocking)

    @property
    def dropping(self) -> float:
        """DP: dropped over accepted."""
        return float(self._total.dropping)

    @property
    def reassigned(self) -> int:
        """Moves of calls that had become too weak to another channel. They count as handovers."""
        return int(self._total.reassigned)

    @property
    def reassignment(self) -> float:
        """Reassigned over accepted."""
        return float(MEASURES["reassignment"].share_in(self._total))

    @property
    def serviceable(self) -> bool:
        """Whether the network had calls, and kept within all the scenario's limits of service."""
        limits = limits_of(self.scenario).items()
        exceeds = any(getattr(self, measure.name) > limit for measure, limit in limits)
        return bool(self._total.serviceable(self.scenario)) and not exceeds

    @property
    def harm(self) -> float:
        """The harm to the incumbent that suffered most. NaN if none was ever on."""
        return float(np.fmax.reduce(self.harm_by_incumbent, initial=math.nan))

    @property
    def retransmission(self) -> float:
        """For files, failed attempts over failed and completed ones."""
        return float(_of_files(self._total).retransmission)

    @property
    def gave_up(self) -> int:
        """Files that failed `max_attempts` times, and were abandoned."""
        return int(_of_files(self._total).gave_up)

    @property
    def carried_mbps(self) -> float:
        """For files, the bits that were delivered, over the time since the warm-up."""
        return float(self._per_second(_of_files(self._total).delivered_mbit))

    @property
    def throughput_mbps(self) -> float:
        """For files, the mean of the users' throughputs."""
        return mean_and_p5(self._user_throughputs_mbps)[0]

    @property
    def throughput_p5_mbps(self) -> float:
        """For files, the 5th percentile of the users' throughputs."""
        return mean_and_p5(self._user_throughputs_mbps)[1]

    @cached_property
    def _user_throughputs_mbps(self) -> Floats:
        return user_throughputs_mbps(_of_files(self.by_user).sums, self.scenario.files.file_mbit)

    def _per_second(self, amount: Floats) -> Floats:
        return amount / (3600 * max(self.hours - self.warmup_hours, 0) or math.nan)

    @property
    def serviceable_share(self) -> float:
        """The share of serviceable stations, among those that were offered calls."""
        serviceable = self.by_station.serviceable(self.scenario)[self.by_station.offered > 0]
        return float(serviceable.mean()) if len(serviceable) else math.nan

    @property
    def worst_users_blocking(self) -> float:
        """BP of the calls of the 5% of users with the weakest links: those at the cells' edges.

        They are picked by their links and not by their luck, so a short run is not biased.
        """
        weakest_first = np.argsort(self.best_snr_db, kind="stable")
        worst = weakest_first[: math.ceil(WORST_SERVED_SHARE * len(weakest_first))]
        return float(self.by_user.total(worst).blocking)

    @cached_property
    def stations(self) -> DataFrame:
        """One row for each station. `serviceable` is missing for one that had no calls."""
        from cellular_dsa_env.results import frames

        agents = [agent.name if agent else "external" for agent in self.agents]
        frame = frames.station_frame(self.scenario, agents, self.station_xy_m, self.by_station)
        if isinstance(self.by_station, FileTally):
            frame["carried_mbps"] = self._per_second(self.by_station.delivered_mbit)
            own_users = (self.best_station == station for station in frame.index)
            frame[[*THROUGHPUTS]] = [mean_and_p5(self._user_throughputs_mbps[u]) for u in own_users]
        return frame

    @cached_property
    def users(self) -> DataFrame:
        """One row for each user."""
        from cellular_dsa_env.results import frames

        frame = frames.user_frame(self.scenario, self.user_xy_m, self.by_user)
        if isinstance(self.by_user, FileTally):
            frame["throughput_mbps"] = self._user_throughputs_mbps
        return frame

    @cached_property
    def timeline(self) -> DataFrame:
        """One row for each bin of time. A drop is in the bin in which it happened."""
        from cellular_dsa_env.results import frames

        frame = frames.time_frame(self.scenario, self.bin_edges_hours, self.by_time)
        if isinstance(self.by_time, FileTally):
            frame["carried_mbps"] = frame["delivered_mbit"] / (3600 * np.diff(self.bin_edges_hours))
            frame[[*THROUGHPUTS]] = self.throughputs_by_time
        return frame

    @cached_property
    def events(self) -> DataFrame:
        """One row for each request, drop and end of a call, in order. Needs `log_calls`."""
        from cellular_dsa_env.results import frames

        return frames.event_frame(self._kept_log())

    @cached_property
    def calls(self) -> DataFrame:
        """One row for each call or attempt, with its outcome and its end. Needs `log_calls`."""
        from cellular_dsa_env.results import frames

        return frames.call_frame(self._kept_log())

    def _kept_log(self) -> Records:
        if self.log is None:
            raise ValueError("this run kept no log of its calls: pass log_calls=True")
        return self.log

    def to_dict(self) -> dict[str, Any]:
        """Give the totals as plain values, ready for JSON. NaN becomes None."""
        names = ["seed", "hours", "warmup_hours", "offered", "accepted", "blocked", "dropped"]
        names += ["finished", "active", "handovers", "failed_handovers", "serviceable"]
        for measure in measures_of(self.scenario):
            names += [*measure.events, measure.name]
        if isinstance(self._total, FileTally):
            names.append("gave_up")
        totals = {name: np.asarray(getattr(self, name)).item() for name in names}
        return {
            "scenario": self.scenario.name,
            self.scenario.load_key: self.scenario.load,
            "agents": list(dict.fromkeys(agent.name for agent in self.agents if agent)),
            "needs": list(self.needs),
            **{name: None if value != value else value for name, value in totals.items()},
            "blocked_by_cause": self.blocked_by_cause,
        }

    def __repr__(self) -> str:
        figures = [f"{self.offered:,} {self.scenario.traffic_kind.request}s"]
        for measure in limits_of(self.scenario):
            figures.append(f"{measure.short_label} {measure.text(getattr(self, measure.name))}")
        if isinstance(self._total, FileTally):
            figures.append(f"user throughput {self.throughput_mbps:.3g} Mbit/s")
        figures.append(f"{self.serviceable_share:.0%} of stations serviceable")
        return f"<Result of {self.scenario.name}: {', '.join(figures)}>"


def _of_files(tally: Tally) -> FileTally:
    if not isinstance(tally, FileTally):
        raise AttributeError("this measure is of file traffic: give the scenario an offered_mbps")
    return tally
