"""How a round's results steer the next round's load and cost of a drop."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from cellular_dsa_baselines.loads import full_load
from cellular_dsa_env import Scenario, limits_of

COST_GAIN = 0.4  # how hard an imbalance of BP and DP is corrected


class LimitRatios(NamedTuple):
    """BP and DP over their limits, kept near 1 so that one odd round cannot throw the training."""

    blocking: float
    dropping: float

    @classmethod
    def of(cls, rates: Any, scenario: Scenario) -> Self:
        """Read a result, or anything with its rates.

        The first counted measure stands for BP, and the one that is nearest its limit among the
        others for DP. Files have only one, which stands for both.
        """
        first, *others = (
            float(np.clip(np.nan_to_num(getattr(rates, measure.name)) / max(limit, 1e-9), 0.5, 2))
            for measure, limit in limits_of(scenario).items()
            if measure.events
        )
        return cls(first, max(others, default=first))

    def next_load(self, load: float, scenario: Scenario) -> float:
        """Step towards the usable load, but no further than all the channels can carry."""
        factor = math.pow(self.blocking * self.dropping * max(self), -0.1)
        return min(load * factor, full_load(scenario))
