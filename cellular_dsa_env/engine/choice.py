"""Choosing the best free channel: the inner loop of almost every agent."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32


def best_free_channel(
    values: NDArray[Any], busy: Floats32, rng: np.random.Generator, at_least: float = -np.inf
) -> int:
    """The free channel with the highest value, ties broken at random.

    Gives the action that refuses the call if no free channel has a value of `at_least`.
    It works alike in compiled and plain Python agents.
    """
    return _best_free_channel(values, busy, rng.random(), at_least)


def _search(values: NDArray[Any], busy: Floats32, draw: float, at_least: float) -> int:
    if len(values) != len(busy):
        raise IndexError("best_free_channel needs one value for each channel")
    # Two branch-free passes, which the compiler vectorises, settle all but ties.
    highest = _LOWEST
    for channel in range(len(busy)):
        highest = max(highest, _rank(values[channel], busy[channel]))
    ties = best = 0
    for channel in range(len(busy)):
        tied = _rank(values[channel], busy[channel]) == highest
        ties += tied
        best += channel if tied else 0
    if highest == _LOWEST:
        return len(busy)
    if ties > 1:
        ties_to_pass, best = int(draw * ties), 0
        for channel in range(len(busy)):
            ties_to_pass -= _rank(values[channel], busy[channel]) == highest
            best += ties_to_pass >= 0
    if np.isnan(values[best]):
        raise ValueError("best_free_channel was given a value that is NaN")
    return best if values[best] >= at_least else len(busy)


def _as_rank(value: float, busy: float) -> int:
    """An integer that orders as the value does, with NaN highest and a busy channel lowest."""
    bits = int(np.float64(value + 0.0).view(np.int64))
    magnitude = bits & _HIGHEST
    rank = -magnitude if value < 0 else magnitude
    return _LOWEST if busy else rank


_HIGHEST = np.iinfo(np.int64).max
_LOWEST = np.iinfo(np.int64).min
_rank: Callable[[float, float], int] = numba.njit(_as_rank, forceinline=True)
_best_free_channel: Callable[..., int] = numba.njit(_search)
register_jitable(forceinline=True)(best_free_channel)
