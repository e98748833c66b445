"""95% intervals over seeds. Seeds lie along the last axis, and NaN stands for a missing run.

One seed shows nothing of the spread between seeds, so its interval is NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

TAIL = 0.025  # on each side
Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """A mean over seeds, its 95% interval, and the standard deviation of single runs."""

    mean: Any
    low: Any
    high: Any
    std: Any
    seeds: Any


def mean_interval(values: ArrayLike) -> Estimate:
    """Student's t interval."""
    values = np.asarray(values, float)
    seeds = (~np.isnan(values)).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=-1) / seeds
        squares = np.nansum((values - mean[..., None]) ** 2, axis=-1)
        std = np.sqrt(squares / np.maximum(seeds - 1, 0))
        margin = _t(seeds) * std / np.sqrt(seeds)
    return Estimate(mean, mean - margin, mean + margin, std, seeds)


def share_interval(shares: ArrayLike, trials: ArrayLike) -> Estimate:
    """Korn and Graubard's interval for the mean of shares, each of so many trials.

    It is Clopper and Pearson's, for the number of independent trials that would give the spread
    seen between seeds. That keeps it within [0, 1], and above zero width when nothing happened.
    """
    mean, _, _, std, seeds = mean_interval(shares)
    total = np.where(np.isnan(shares), 0, trials).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        independent = np.fmin(total, mean * (1 - mean) * seeds / std**2)
        independent *= (special.ndtri(1 - TAIL) / _t(seeds)) ** 2
    hits, misses = mean * independent, (1 - mean) * independent
    low = np.where(hits == 0, 0.0, special.betaincinv(hits, misses + 1, TAIL))
    high = np.where(misses == 0, 1.0, special.betaincinv(hits + 1, misses, 1 - TAIL))
    return Estimate(mean, low[()], high[()], std, seeds)


def difference_interval(differences: ArrayLike, trials: ArrayLike) -> Estimate:
    """For paired differences of shares: never narrower than what so many trials could hide."""
    mean, _, high, std, seeds = mean_interval(differences)
    unseen = share_interval(0 * np.asarray(differences), trials).high
    margin = np.maximum(high - mean, unseen)
    return Estimate(mean, np.maximum(mean - margin, -1), np.minimum(mean + margin, 1), std, seeds)


def amount_interval(amounts: ArrayLike) -> Estimate:
    """Student's t interval for what cannot be negative, such as a throughput."""
    estimate = mean_interval(amounts)
    return estimate._replace(low=np.maximum(estimate.low, 0))


def metric_interval(values: ArrayLike, trials: ArrayLike) -> Estimate:
    """For rows of shares, and for rows of amounts, whose trials are NaN."""
    return _by_kind(trials, share_interval(values, trials), amount_interval(values))


def metric_difference(differences: ArrayLike, trials: ArrayLike) -> Estimate:
    """For the paired differences of such rows."""
    return _by_kind(trials, difference_interval(differences, trials), mean_interval(differences))


def _by_kind(trials: ArrayLike, of_shares: Estimate, of_amounts: Estimate) -> Estimate:
    is_amount = np.isnan(trials).all(axis=-1)
    return Estimate(
        *(np.where(is_amount, *each) for each in zip(of_amounts, of_shares, strict=True))
    )


def ratio_interval(values: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The ratio of two means over the same seeds, by the delta method."""
    values, baseline = np.asarray(values, float), np.asarray(baseline, float)
    values, baseline = values + 0 * baseline, baseline + 0 * values  # missing in one, so in both
    scale = mean_interval(baseline).mean
    scale = np.where(scale > 0, scale, np.nan)[..., None]
    ratio = mean_interval(values).mean[..., None] / scale
    return amount_interval(ratio + (values - ratio * baseline) / scale)


def load_interval(passed: Floats, failed: Floats) -> Estimate:
    """For loads known only to lie between one that passed and one that failed, which may be inf."""
    high = np.inf if np.isinf(failed).any() else mean_interval(failed).high
    return amount_interval(passed)._replace(high=high)


def load_ratio_interval(
    passed: Floats, failed: Floats, baseline_passed: Floats, baseline_failed: Floats
) -> Estimate:
    """The ratio of two such loads over the same seeds."""
    low = 0.0 if np.isinf(baseline_failed).any() else ratio_interval(passed, baseline_failed).low
    high = np.inf if np.isinf(failed).any() else ratio_interval(failed, baseline_passed).high
    return ratio_interval(passed, baseline_passed)._replace(low=low, high=high)


def _t(seeds: NDArray[np.int_]) -> Floats:
    return np.asarray(special.stdtrit(np.where(seeds > 1, seeds - 1, np.nan), 1 - TAIL))
