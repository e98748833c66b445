"""Random draws that follow from a key and a place alone, however often or seldom they are made."""

from statistics import NormalDist

import numpy as np

from cellular_dsa_env.arrays import Floats, Floats32, Ints
from cellular_dsa_env.jit.compiling import entry_point, inlined

QUANTILE_BITS = 12
NORMALS_PER_KEY = 64 // QUANTILE_BITS
N_QUANTILES = 2**QUANTILE_BITS
NORMAL_QUANTILES = np.array(
    [NormalDist().inv_cdf((rank + 0.5) / N_QUANTILES) for rank in range(N_QUANTILES)], np.float32
)


@inlined
def subkey(key: int, place: int) -> int:
    """Return SplitMix64's output, so many steps on from `key`."""
    bits = np.uint64(key) + np.uint64(place) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def uniform(key: int, place: int) -> float:
    """Return a draw from 0 up to 1."""
    return float(np.uint64(subkey(key, place)) >> np.uint64(11)) * 2.0**-53


@entry_point
def fill_uniform(keys: Ints, draw: int, numbers: Floats) -> None:
    """Fill each row with draws from 0 up to 1, which follow from its keys and `draw` alone."""
    for row in range(len(keys)):
        key = subkey(0, draw + 1)
        for part in keys[row]:
            key = subkey(key, part + 1)
        for place in range(numbers.shape[1]):
            numbers[row, place] = uniform(key, place + 1)


@inlined
def add_normal_errors(key: int, spread: float, values: Floats32) -> None:
    """Add to each value one of the normal distribution's equally likely quantiles."""
    for start in range(0, values.size, NORMALS_PER_KEY):
        bits = subkey(key, start)
        for index in range(start, min(start + NORMALS_PER_KEY, values.size)):
            values[index] += np.float32(spread) * NORMAL_QUANTILES[bits & (N_QUANTILES - 1)]
            bits >>= QUANTILE_BITS
