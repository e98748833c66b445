"""Event counts, and the rates that the model defines on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Ints
from cellular_dsa_env.engine.extensions import (
    ARRIVED,
    COMPLETED,
    DELIVERED_MBIT,
    GAVE_UP,
    TRANSFER_S,
)
from cellular_dsa_env.engine.world import N_TALLIES, Event
from cellular_dsa_env.results.measures import MEASURES, Measure, limits_of
from cellular_dsa_env.scenario import Scenario

CAUSES = {
    "low_sinr": Event.LOW_SINR,
    "busy": Event.BUSY,
    "refused": Event.REFUSED,
    "no_station": Event.NO_STATION,
    "out_of_reach": Event.OUT_OF_REACH,
}


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts for each station, user or bin of time, as numpy arrays. A rate of no calls is NaN."""

    N_EVENTS: ClassVar[int] = N_TALLIES

    counts: Ints  # (..., event)

    def total(self, rows: Any = slice(None)) -> Tally:
        """Sum all rows, or those that an index or a mask selects."""
        return Tally(self.counts[rows].sum(axis=0))

    @property
    def offered(self) -> Ints:
        """New calls. Handovers are not among them."""
        return self.accepted + self.blocked

    @property
    def accepted(self) -> Ints:
        return self.counts[..., Event.ACCEPTED]

    @property
    def blocked(self) -> Ints:
        return np.asarray(sum(self.blocked_by_cause.values()))

    @property
    def blocked_by_cause(self) -> dict[str, Ints]:
        return {cause: self.counts[..., event] for cause, event in CAUSES.items()}

    @property
    def dropped(self) -> Ints:
        return self.counts[..., Event.DROPPED]

    @property
    def handovers(self) -> Ints:
        """Requests to take over a call, failed ones included."""
        return self.counts[..., Event.HANDED_OVER] + self.reassigned + self.failed_handovers

    @property
    def reassigned(self) -> Ints:
        """Moves of calls that had become too weak to another channel."""
        return self.counts[..., Event.REASSIGNED]

    @property
    def failed_handovers(self) -> Ints:
        return self.counts[..., Event.HANDOVER_FAILED]

    @property
    def blocking(self) -> Floats:
        """BP: blocked over offered."""
        return MEASURES["blocking"].share_in(self)

    @property
    def dropping(self) -> Floats:
        """DP: dropped over accepted."""
        return MEASURES["dropping"].share_in(self)

    def serviceable(self, scenario: Scenario) -> NDArray[np.bool_]:
        """Whether there were calls, with every counted measure within the scenario's limit."""
        limits = {each: limit for each, limit in limits_of(scenario).items() if each.events}
        within = [~(measure.share_in(self) > limit) for measure, limit in limits.items()]
        had_calls = ~np.isnan(next(iter(limits)).share_in(self))
        return np.all([had_calls, *within], axis=0)

    def columns(self, measures: Iterable[Measure] = ()) -> dict[str, NDArray[Any]]:
        """Give the usual counts and rates, and those of `measures`, by their columns' names."""
        columns = self._usual_columns()
        for measure in measures:
            if measure.events:
                columns |= {name: getattr(self, name) for name in measure.events}
                columns[measure.name] = measure.share_in(self)
        return columns

    def _usual_columns(self) -> dict[str, NDArray[Any]]:
        names = ("offered", "accepted", "blocked", "dropped", "blocking", "dropping")
        return (
            {name: getattr(self, name) for name in names}
            | {f"blocked_{cause}": count for cause, count in self.blocked_by_cause.items()}
            | {"handovers": self.handovers, "failed_handovers": self.failed_handovers}
        )


@dataclass(frozen=True, eq=False)
class FileTally(Tally):
    """A tally of file traffic, in which every attempt counts as a call that is offered."""

    sums: Floats  # (..., sum) in the order of the next five properties

    def total(self, rows: Any = slice(None)) -> FileTally:
        return FileTally(self.counts[rows].sum(axis=0), self.sums[rows].sum(axis=0))

    @property
    def files(self) -> Ints:
        """Files that arrived."""
        return self.sums[..., ARRIVED].astype(np.int64)

    @property
    def completed(self) -> Ints:
        return self.sums[..., COMPLETED].astype(np.int64)

    @property
    def gave_up(self) -> Ints:
        """Files that failed `max_attempts` times."""
        return self.sums[..., GAVE_UP].astype(np.int64)

    @property
    def delivered_mbit(self) -> Floats:
        """What the attempts that have ended delivered, interrupted ones included."""
        return self.sums[..., DELIVERED_MBIT]

    @property
    def transfer_s(self) -> Floats:
        """The time that files took to complete or to give up, waits included."""
        return self.sums[..., TRANSFER_S]

    @property
    def retransmission(self) -> Floats:
        """Failed attempts, blocked or interrupted, over failed and completed ones."""
        return MEASURES["retransmission"].share_in(self)

    def _usual_columns(self) -> dict[str, NDArray[Any]]:
        names = ("files", "completed", "gave_up", "delivered_mbit", "retransmission")
        return super()._usual_columns() | {name: getattr(self, name) for name in names}
