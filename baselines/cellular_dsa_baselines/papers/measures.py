"""What the claims measure: arrays with a row for each layout, and estimates made of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import (
    COUNTS,
    TAIL,
    Estimate,
    Floats,
    mean_interval,
    share_interval,
)
from cellular_dsa_baselines.studies.comparison import Comparison

RESAMPLES = 2000
SHORT = {"blocking": "BP", "dropping": "DP"}


class Measured(NamedTuple):
    """Our value, its 95% interval over layouts, and the range of 95% of single layouts."""

    value: float
    low: float
    high: float
    single_low: float = np.nan
    single_high: float = np.nan


def mean_of(values: Any) -> Measured:
    """The mean of one value for each layout."""
    return _measured(mean_interval(values), values)


def share_of(shares: Any, trials: Any) -> Measured:
    """The mean of one share for each layout, each of so many trials."""
    return _measured(share_interval(shares, trials), shares)


def share_of_stations(is_counted: Any) -> Measured:
    """From truth values by layout and station."""
    return share_of(is_counted.mean(axis=1), is_counted.shape[1])


def of_mean_curves(statistic: Callable[..., Any], *curves: Floats) -> Measured:
    """A statistic of the means over layouts, with the percentile interval of a bootstrap.

    `statistic` gets each array of `curves` with resamples in place of its layouts.
    """
    layouts = len(curves[0])
    draws = np.random.default_rng(0).multinomial(layouts, [1 / layouts] * layouts, RESAMPLES)
    weights = np.vstack([np.ones(layouts), draws]) / layouts
    value, *resampled = statistic(*(np.tensordot(weights, each, axes=1) for each in curves))
    return Measured(value, *middle_range(resampled))


def middle_range(values: Any) -> tuple[float, float]:
    """The range that holds the middle 95% of the values."""
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="nearest")
    return low, high


def by_layout(table: pd.DataFrame, column: str, across: str | None = None, **where: Any) -> Floats:
    """A study's column with a row for each layout and, if given, a column for each of `across`."""
    for name, value in where.items():
        table = table[table[name] == value]
    wide = (
        table[column]
        if across is None
        else table.pivot(index="seed", columns=across, values=column)
    )
    return np.asarray(wide, float)


def rates_between(study: Comparison, start: float, end: float) -> pd.DataFrame:
    """Like the study's `runs`, for the calls between two hours."""
    timeline = study.timeline
    inside = timeline[(timeline["start_hours"] >= start) & (timeline["end_hours"] <= end)]
    counts = [name for pair in COUNTS.values() for name in pair]
    sums = inside.groupby(["agent", *study.axes, "seed"], sort=False)[counts].sum().reset_index()
    return sums.assign(**{rate: sums[part] / sums[whole] for rate, (part, whole) in COUNTS.items()})


def at_crossing(dropping: Floats, limit: float, values: Floats) -> Floats:
    """For each row of DP by load, the value where DP rises through its limit for the last time.

    Between two loads, both are taken to follow a power law. NaN stands for no crossing.
    """
    rises = (dropping[:, :-1] <= limit) & (dropping[:, 1:] > limit)
    before = (rises.shape[1] - 1 - rises[:, ::-1].argmax(axis=1))[:, None]
    logs = np.log(np.maximum(np.broadcast_arrays(dropping, values), 1e-12))
    (dp_0, value_0), (dp_1, value_1) = (
        np.take_along_axis(logs, (before + step)[None], axis=2)[..., 0] for step in (0, 1)
    )
    way = (np.log(limit) - dp_0) / np.where(rises.any(axis=1), dp_1 - dp_0, np.nan)
    return np.asarray(np.exp(value_0 + way * (value_1 - value_0)))


def _measured(estimate: Estimate, values: Any) -> Measured:
    return Measured(
        float(estimate.mean), float(estimate.low), float(estimate.high), *middle_range(values)
    )
