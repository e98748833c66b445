"""How a level in decibels was spread over a run's attempts."""

import math
from typing import NamedTuple

import numpy as np

from cellular_dsa_env.arrays import Floats, Ints
from cellular_dsa_env.engine.counting import HISTOGRAM_REACH_DB, HISTOGRAM_STEP_DB


class Distribution(NamedTuple):
    """`counts[i]` attempts had the level `levels[i]`, to the nearest 0.5 dB."""

    levels: Floats
    counts: Ints

    @classmethod
    def of(cls, histogram: Ints) -> Distribution:
        """Make one from the engine's bins, keeping those that are not empty."""
        (bins,) = histogram.nonzero()
        return cls(bins * HISTOGRAM_STEP_DB - HISTOGRAM_REACH_DB, histogram[bins])

    @property
    def cdf(self) -> Floats:
        """The share of the attempts at each level or below."""
        return np.asarray(self.counts.cumsum() / self.counts.sum())

    def quantile(self, share: float) -> float:
        """Find the lowest level with this share of the attempts at or below it. NaN without any."""
        if not 0 <= share <= 1:
            raise ValueError(f"a quantile is from 0 to 1, not {share!r}")
        return float(self.levels[self.cdf.searchsorted(share)]) if self.counts.any() else math.nan
