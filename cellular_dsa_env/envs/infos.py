"""What the infos of a step hold."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.results.result import Result

Info = dict[str, Any]
RATES = "blocking", "dropping"
NOT_LAST: Info = dict.fromkeys(RATES, 0.0) | {"TimeLimit.truncated": False}


class Infos:
    """The infos of one env.

    Attributes:
        counts: The fields of a timed step's totals that its infos show.
    """

    def __init__(
        self, layout: ObservationLayout, are_fixed: bool, is_timed: bool, tells_drops_caused: bool
    ) -> None:
        self.are_fixed, self._n_channels = are_fixed, layout.n_channels
        caused = ("drops_caused",) * tells_drops_caused
        self.counts = "accepted", "blocked", "drops_suffered", *caused
        self._blank: Info = dict.fromkeys(self.counts if is_timed else caused, 0)
        if not is_timed:
            self._blank |= {"outcome": Outcome.IDLE, "dropped_channels": ()}
        self._blank |= NOT_LAST

    def fixed(self, info: Info) -> Info:
        """The info with every key, and with its dropped channels as a count for each channel."""
        info = self._blank | info
        if isinstance(channels := info.get("dropped_channels"), tuple):
            info["dropped_channels"] = np.bincount(np.array(channels, int), None, self._n_channels)
        return info

    def with_drop(self, info: Info, channel: int) -> Info:
        """A new info, with one more dropped channel."""
        channels = info.get("dropped_channels", ())
        if isinstance(channels, tuple):
            return info | {"dropped_channels": (*channels, channel)}
        return info | {"dropped_channels": channels + (np.arange(self._n_channels) == channel)}

    def dropped_channels(self, info: Info) -> list[int]:
        """The channel of each drop that an info tells of."""
        channels: Any = info.get("dropped_channels", ())
        if self.are_fixed:
            channels = np.repeat(range(self._n_channels), channels).tolist()
        return list(channels)

    def one_for_each(self, totals: Records | Info) -> list[Info]:
        """The counts of a timed step, for each station or each env."""
        columns = [totals[name].tolist() for name in self.counts]
        return [dict(zip(self.counts, row)) for row in zip(*columns)]

    def of_team(self, totals: Records) -> Info:
        """The counts of a timed step, summed over the stations."""
        return {name: totals[name].sum(axis=-1) for name in self.counts}


def last_info(result: Result) -> Info:
    """What the last step of an episode adds."""
    return {name: getattr(result, name) for name in RATES} | {"TimeLimit.truncated": True}
