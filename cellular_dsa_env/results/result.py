"""What a run found."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.agent import Agent
from cellular_dsa_env.arrays import Floats, Floats32, Records
from cellular_dsa_env.results.tally import Tally
from cellular_dsa_env.scenario import Scenario

if TYPE_CHECKING:  # pandas takes longer to import than most runs take
    from pandas import DataFrame

WORST_SERVED_SHARE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Everything here concerns the calls that arrived after the warm-up.

    So `accepted == finished + dropped + active`. A rate of no calls is NaN.

    Attributes:
        hours: The simulated time, warm-up included.
        agents: Each station's agent as the run left it; None where an env's user decided.
        needs: Whatever anyone could see beyond the default observation.
        by_station: The counts behind `stations`, which need no pandas.
        by_user: The counts behind `users`.
        by_time: The counts behind `timeline`, in the bins between `bin_edges_hours`.
        best_snr_db: For each user, the SNR of its strongest link at full power.
        finished: Calls that lasted their holding time.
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
        """Blocked calls by `low_sinr`, `busy`, `refused` and `no_station`."""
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
    def serviceable(self) -> bool:
        """Whether the network had calls, with BP and DP within the scenario's limits."""
        return bool(self._total.serviceable(self.scenario))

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
    def stations(self) -> "DataFrame":
        """One row for each station. `serviceable` is missing for one that had no calls."""
        from cellular_dsa_env.results import frames

        agents = [agent.name if agent else "external" for agent in self.agents]
        return frames.station_frame(self.scenario, agents, self.station_xy_m, self.by_station)

    @cached_property
    def users(self) -> "DataFrame":
        """One row for each user."""
        from cellular_dsa_env.results import frames

        return frames.user_frame(self.user_xy_m, self.by_user)

    @cached_property
    def timeline(self) -> "DataFrame":
        """One row for each bin of time. A drop is in the bin in which it happened."""
        from cellular_dsa_env.results import frames

        return frames.time_frame(self.bin_edges_hours, self.by_time)

    @cached_property
    def events(self) -> "DataFrame":
        """One row for each request, drop and end of a call, in order. Needs `log_calls`."""
        from cellular_dsa_env.results import frames

        return frames.event_frame(self._kept_log())

    @cached_property
    def calls(self) -> "DataFrame":
        """One row for each call, with its outcome and how it ended. Needs `log_calls`."""
        from cellular_dsa_env.results import frames

        return frames.call_frame(self._kept_log())

    def _kept_log(self) -> Records:
        if self.log is None:
            raise ValueError("this run kept no log of its calls: pass log_calls=True")
        return self.log

    def to_dict(self) -> dict[str, Any]:
        """The totals as plain values, ready for JSON. NaN becomes None."""
        names = (
            *("seed", "hours", "warmup_hours", "offered", "accepted", "blocked", "dropped"),
            *("finished", "active", "handovers", "failed_handovers", "blocking", "dropping"),
            *("serviceable", "serviceable_share", "worst_users_blocking"),
        )
        totals = {name: np.asarray(getattr(self, name)).item() for name in names}
        return {
            "scenario": self.scenario.name,
            "load_erlangs": self.scenario.load_erlangs,
            "agents": list(dict.fromkeys(agent.name for agent in self.agents if agent)),
            "needs": list(self.needs),
            **{name: None if value != value else value for name, value in totals.items()},
            "blocked_by_cause": self.blocked_by_cause,
        }

    def __repr__(self) -> str:
        return (
            f"<Result of {self.scenario.name}: {self.offered:,} calls, BP {self.blocking:.2%}, "
            f"DP {self.dropping:.3%}, {self.serviceable_share:.0%} of stations serviceable>"
        )
