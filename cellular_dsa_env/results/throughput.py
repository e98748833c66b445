"""User throughput: the sum of the sizes of a user's files, over the sum of their times."""

import math

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.engine.extensions import COMPLETED, TRANSFER_S

THROUGHPUTS = ("throughput_mbps", "throughput_p5_mbps")


def user_throughputs_mbps(user_sums: Floats, file_mbit: float) -> Floats:
    """Divide each user's bits by its time, with that of files that gave up. NaN if none ended."""
    with np.errstate(invalid="ignore"):
        return np.asarray(file_mbit * user_sums[:, COMPLETED] / user_sums[:, TRANSFER_S])


def mean_and_p5(throughputs_mbps: Floats) -> tuple[float, float]:
    """Compute the mean and the 5th percentile over the users that have a throughput."""
    known = throughputs_mbps[~np.isnan(throughputs_mbps)]
    return (float(known.mean()), float(np.quantile(known, 0.05))) if len(known) else (math.nan,) * 2
