"""What the infos of a step hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.world import NONE, Outcome
from cellular_dsa_env.envs.options import EnvOptions
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.results.measures import measures_of
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.stepper import Delivery
from cellular_dsa_env.scenario import Scenario

Info = dict[str, Any]


class Infos:
    """The infos of one env.

    Attributes:
        extras: The fields of a step's feedback that infos show only in some envs.
        counts: The fields of a timed step's totals that its infos show.
        rates: The measures of the result that the last step's infos show.
        not_last: What stands for them before it, in fixed infos.
    """

    def __init__(
        self, layout: ObservationLayout, options: EnvOptions, scenarios: Sequence[Scenario]
    ) -> None:
        self.are_fixed, self._n_channels = bool(options.fixed_infos), layout.n_channels
        distinct = {id(scenario): scenario for scenario in scenarios}.values()
        measures = [measure for scenario in distinct for measure in measures_of(scenario)]
        self.rates = tuple(dict.fromkeys(each.name for each in measures if each.is_in_infos))
        extras: Info = {"drops_caused": 0} if "drops_caused" in options.observed else {}
        extras |= dict.fromkeys(scenarios[0].traffic_kind.amounts, 0.0)
        self.extras = tuple(extras)
        self.counts = "accepted", "blocked", "drops_suffered", *extras
        self.not_last: Info = dict.fromkeys(self.rates, 0.0) | {"TimeLimit.truncated": False}
        of_calls = {"outcome": Outcome.IDLE, "dropped_channels": ()}
        self._blank: Info = dict.fromkeys(self.counts, 0) if options.step_seconds else of_calls
        self._blank |= extras | self.not_last | {"cost": 0.0}

    def last(self, result: Result) -> Info:
        """Return what the last step of an episode adds. NaN would fail PettingZoo's seed test."""
        rates = {name: float(np.nan_to_num(getattr(result, name))) for name in self.rates}
        return rates | {"TimeLimit.truncated": True}

    def with_delivery(self, info: Info, delivery: Delivery) -> Info:
        """Return a new info, with the bits of one more attempt that has ended."""
        info = info | {"delivered_mbit": info.get("delivered_mbit", 0.0) + delivery.mbit}
        if delivery.completion and not self.are_fixed:  # their number varies
            info["completions"] = (*info.get("completions", ()), delivery.completion)
        return info

    def fixed(self, info: Info) -> Info:
        """Return the info with every key, and its dropped channels as a count for each channel."""
        info = self._blank | info
        if isinstance(channels := info.get("dropped_channels"), tuple):
            info["dropped_channels"] = np.bincount(np.array(channels, int), None, self._n_channels)
        return info

    def with_drop(self, info: Info, channel: int) -> Info:
        """Return a new info with one more drop. It has a channel if interference caused it."""
        info = info | {"cost": info.get("cost", 0.0) + 1.0}
        if channel == NONE:
            return info
        channels = info.get("dropped_channels", ())
        if isinstance(channels, tuple):
            return info | {"dropped_channels": (*channels, channel)}
        return info | {"dropped_channels": channels + (np.arange(self._n_channels) == channel)}

    def dropped_channels(self, info: Info) -> list[int]:
        """List the channel of each drop that an info tells of."""
        channels: Any = info.get("dropped_channels", ())
        if self.are_fixed:
            channels = np.repeat(range(self._n_channels), channels).tolist()
        return list(channels)

    def of_stations(self, totals: Records) -> Info:
        """Return the counts of a timed step, each as an array of the shape of `totals`."""
        counts = {name: totals[name] for name in self.counts}
        return counts | {"cost": totals["drops_suffered"].astype(np.float64)}

    def of_team(self, totals: Records) -> Info:
        """Return the counts of a timed step, summed over the stations."""
        return {name: counts.sum(axis=-1) for name, counts in self.of_stations(totals).items()}


def one_for_each(arrays: Info) -> list[Info]:
    """Turn an info of arrays into a list of infos of numbers."""
    columns = [array.tolist() for array in arrays.values()]
    return [dict(zip(arrays, row)) for row in zip(*columns)]
