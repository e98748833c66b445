"""Event counts, and the rates that the model defines on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Ints
from cellular_dsa_env.engine.world import Event
from cellular_dsa_env.scenario import Scenario

CAUSES = {
    "low_sinr": Event.LOW_SINR,
    "busy": Event.BUSY,
    "refused": Event.REFUSED,
    "no_station": Event.NO_STATION,
}


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts for each station, user or bin of time, as numpy arrays. A rate of no calls is NaN."""

    counts: Ints  # (..., event)

    def total(self, rows: Any = slice(None)) -> "Tally":
        """The sum over all rows, or over those that an index or a mask selects."""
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
        return self.counts[..., Event.HANDED_OVER] + self.failed_handovers

    @property
    def failed_handovers(self) -> Ints:
        return self.counts[..., Event.HANDOVER_FAILED]

    @property
    def blocking(self) -> Floats:
        """BP: blocked over offered."""
        return _share(self.blocked, self.offered)

    @property
    def dropping(self) -> Floats:
        """DP: dropped over accepted."""
        return _share(self.dropped, self.accepted)

    def serviceable(self, scenario: Scenario) -> NDArray[np.bool_]:
        """Whether there were calls, with BP and DP within the scenario's limits."""
        limits = scenario.service
        return (self.blocking <= limits.max_blocking) & ~(self.dropping > limits.max_dropping)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Every count and rate, by the name of its column in a data frame."""
        names = ("offered", "accepted", "blocked", "dropped", "blocking", "dropping")
        return (
            {name: getattr(self, name) for name in names}
            | {f"blocked_{cause}": count for cause, count in self.blocked_by_cause.items()}
            | {"handovers": self.handovers, "failed_handovers": self.failed_handovers}
        )


def _share(part: Ints, whole: Ints) -> Floats:
    # A station or a bin can drop calls that were accepted elsewhere, or earlier.
    with np.errstate(invalid="ignore"):
        return part / np.maximum(whole, part)
