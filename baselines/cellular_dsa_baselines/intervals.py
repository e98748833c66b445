"""95% intervals over seeds. Seeds lie along the last axis, and NaN stands for a missing run.

One seed shows nothing of the spread between seeds, so its interval is NaN.
`training` is the margin that trained copies add, from `over_copies`.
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


class Bounds(NamedTuple):
    """By copy and seed, the values that a search found, and what they are known to lie between."""

    found: Floats
    least: Floats
    most: Floats  # may be inf


def over_copies(values: ArrayLike) -> tuple[Floats, Floats]:
    """Average values by copy and seed over the copies, and give the margin for training's luck.

    Every copy runs on every seed. The spread of the copies' means includes their noise from seed
    to seed, which the seeds' means include too, so that is taken out once.
    """
    values = np.asarray(values, float)
    by_seed = mean_interval(values.swapaxes(-1, -2)).mean
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = values - by_seed[..., None, :]
        by_copy = mean_interval(centred).mean
        copies, n_runs = mean_interval(by_copy), (~np.isnan(values)).sum(axis=(-1, -2))
        freedom = n_runs - copies.seeds - (~np.isnan(by_seed)).sum(axis=-1) + 1
        noise = np.nansum((centred - by_copy[..., None]) ** 2, axis=(-1, -2)) / np.fmax(freedom, 1)
        squared = (copies.high - copies.mean) ** 2 - special.ndtri(TAIL) ** 2 * noise / n_runs
    return by_seed, np.sqrt(np.fmax(squared, 0))


def mean_interval(values: ArrayLike, training: ArrayLike = 0.0) -> Estimate:
    """Compute Student's t interval."""
    values = np.asarray(values, float)
    seeds = (~np.isnan(values)).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=-1) / seeds
        squares = np.nansum((values - mean[..., None]) ** 2, axis=-1)
        std = np.sqrt(squares / np.maximum(seeds - 1, 0))
        margin = np.hypot(_t(seeds) * std / np.sqrt(seeds), training)
    return Estimate(mean, mean - margin, mean + margin, std, seeds)


def share_interval(shares: ArrayLike, trials: ArrayLike, training: ArrayLike = 0.0) -> Estimate:
    """Compute Korn and Graubard's interval for the mean of shares, each of so many trials.

    It is Clopper and Pearson's, for the number of independent trials that would give the spread
    seen between seeds. That keeps it within [0, 1], and above zero width when nothing happened.
    """
    mean, _, _, std, seeds = mean_interval(shares)
    total = np.where(np.isnan(shares), 0, trials).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = std**2 / seeds + (np.asarray(training) / _t(seeds)) ** 2
        independent = np.fmin(total, mean * (1 - mean) / variance)
        independent *= (special.ndtri(1 - TAIL) / _t(seeds)) ** 2
    hits, misses = mean * independent, (1 - mean) * independent
    low = np.where(hits == 0, 0.0, special.betaincinv(hits, misses + 1, TAIL))
    high = np.where(misses == 0, 1.0, special.betaincinv(hits + 1, misses, 1 - TAIL))
    return Estimate(mean, low[()], high[()], std, seeds)


def difference_interval(
    differences: ArrayLike, trials: ArrayLike, training: ArrayLike = 0.0
) -> Estimate:
    """Estimate a paired difference of shares, no more narrowly than so many trials allow."""
    mean, _, high, std, seeds = mean_interval(differences, training)
    unseen = share_interval(0 * np.asarray(differences), trials).high
    margin = np.maximum(high - mean, unseen)
    return Estimate(mean, np.maximum(mean - margin, -1), np.minimum(mean + margin, 1), std, seeds)


def amount_interval(amounts: ArrayLike, training: ArrayLike = 0.0) -> Estimate:
    """Compute Student's t interval for what cannot be negative, such as a throughput."""
    estimate = mean_interval(amounts, training)
    return estimate._replace(low=np.maximum(estimate.low, 0))


def metric_interval(values: ArrayLike, trials: ArrayLike, training: ArrayLike) -> Estimate:
    """Estimate rows of shares, and rows of amounts, whose trials are NaN."""
    return _by_kind(
        trials, share_interval(values, trials, training), amount_interval(values, training)
    )


def metric_difference(differences: ArrayLike, trials: ArrayLike, training: ArrayLike) -> Estimate:
    """Estimate the paired differences of rows of shares and of amounts."""
    of_shares = difference_interval(differences, trials, training)
    return _by_kind(trials, of_shares, mean_interval(differences, training))


def _by_kind(trials: ArrayLike, of_shares: Estimate, of_amounts: Estimate) -> Estimate:
    is_amount = np.isnan(trials).all(axis=-1)
    return Estimate(
        *(np.where(is_amount, *each) for each in zip(of_amounts, of_shares, strict=True))
    )


def ratio_interval(
    values: ArrayLike, baseline: ArrayLike, trainings: tuple[Any, Any] = (0.0, 0.0)
) -> Estimate:
    """Compute the ratio of two means over the same seeds, by the delta method."""
    values, baseline = np.asarray(values, float), np.asarray(baseline, float)
    values, baseline = values + 0 * baseline, baseline + 0 * values  # missing in one, so in both
    scale = mean_interval(baseline).mean
    scale = np.where(scale > 0, scale, np.nan)[..., None]
    ratio = mean_interval(values).mean[..., None] / scale
    training = np.hypot(trainings[0], ratio[..., 0] * trainings[1]) / scale[..., 0]
    return amount_interval(ratio + (values - ratio * baseline) / scale, training)


def bounded_interval(bounds: Bounds) -> Estimate:
    """Estimate the mean of what a search found, widened by the search's precision."""
    with np.errstate(invalid="ignore"):
        found, least, most = (amount_interval(*over_copies(each)) for each in bounds)
    return found._replace(low=least.low, high=np.inf if np.isinf(most.mean) else most.high)


def bounded_ratio(own: Bounds, baseline: Bounds) -> Estimate:
    """Compute the ratio of two such means over the same seeds."""

    def ratio(values: Floats, theirs: Floats) -> Estimate:
        with np.errstate(invalid="ignore"):
            (above, first), (below, second) = over_copies(values), over_copies(theirs)
            is_known = not (np.isinf(above).any() or np.isinf(below).any())
            return ratio_interval(above if is_known else np.nan * above, below, (first, second))

    low = 0.0 if np.isinf(baseline.most).any() else ratio(own.least, baseline.most).low
    high = np.inf if np.isinf(own.most).any() else ratio(own.most, baseline.least).high
    return ratio(own.found, baseline.found)._replace(low=low, high=high)


def load_interval(passed: Floats, failed: Floats) -> Estimate:
    """Estimate loads that lie between one that passed and one that failed, which may be inf."""
    return bounded_interval(_of_loads(passed, failed))


def load_ratio_interval(
    passed: Floats, failed: Floats, baseline_passed: Floats, baseline_failed: Floats
) -> Estimate:
    """Compute the ratio of two such loads over the same seeds."""
    return bounded_ratio(_of_loads(passed, failed), _of_loads(baseline_passed, baseline_failed))


def _of_loads(passed: Floats, failed: Floats) -> Bounds:
    return Bounds(*np.atleast_2d(passed, passed, failed))


def _t(seeds: NDArray[np.int_]) -> Floats:
    return np.asarray(special.stdtrit(np.where(seeds > 1, seeds - 1, np.nan), 1 - TAIL))
