"""What the infos of a step hold."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.stepper import Delivery

Info = dict[str, Any]


class Infos:
    """The infos of one env.

    Attributes:
        counts: The fields of a timed step's totals that its infos show.
        rates: The measures of the result that the last step's infos show.
        not_last: What stands for them before it, in fixed infos.
    """

    def __init__(
        self,
        layout: ObservationLayout,
        are_fixed: bool,
        is_timed: bool,
        tells_drops_caused: bool,
        has_files: bool,
        has_incumbents: bool,
    ) -> None:
        self.are_fixed, self._n_channels = are_fixed, layout.n_channels
        caused = ("drops_caused",) * tells_drops_caused
        self.counts = (
            "accepted",
            "blocked",
            "drops_suffered",
            *caused,
            *["delivered_mbit"] * has_files,
        )
        self.has_files = has_files
        of_files = ["retransmission", "throughput_mbps"] * has_files
        self.rates = "blocking", "dropping", *of_files, *["harm"] * has_incumbents
        self.not_last: Info = dict.fromkeys(self.rates, 0.0) | {"TimeLimit.truncated": False}
        self._blank: Info = dict.fromkeys(self.counts if is_timed else caused, 0)
        if not is_timed:
            self._blank |= {"outcome": Outcome.IDLE, "dropped_channels": ()}
        self._blank |= self.not_last | ({"delivered_mbit": 0.0} if has_files else {})

    def last(self, result: Result) -> Info:
        """What the last step of an episode adds. NaN would fail PettingZoo's seed test."""
        rates = {name: float(np.nan_to_num(getattr(result, name))) for name in self.rates}
        return rates | {"TimeLimit.truncated": True}

    def with_delivery(self, info: Info, delivery: Delivery) -> Info:
        """A new info, with the bits of one more attempt that has ended."""
        info = info | {"delivered_mbit": info.get("delivered_mbit", 0.0) + delivery.mbit}
        if delivery.completion and not self.are_fixed:  # their number varies
            info["completions"] = (*info.get("completions", ()), delivery.completion)
        return info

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
