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
    """Return the action on a free channel that has the highest value, ties broken at random.

    `values` has one for each action but the refusal: each channel, or for an agent that sets the
    power, each channel at each level. If none that is free reaches `at_least`, the answer is
    `len(values)`, the refusal. It works alike in compiled and plain Python agents.
    """
    return _best_free_channel(values, busy, rng.random(), at_least)


def _choose(values: NDArray[Any], busy: Floats32, draw: float, at_least: float) -> int:
    if len(values) == len(busy):
        return _search(values, busy, draw, at_least)
    if len(values) < len(busy) or len(values) % len(busy):
        raise IndexError("best_free_channel needs one value for each action but the refusal")
    by_action = np.empty(len(values), busy.dtype)
    for action in range(len(values)):
        by_action[action] = busy[action % len(busy)]
    return _search(values, by_action, draw, at_least)


def _best(values: NDArray[Any], busy: Floats32, draw: float, at_least: float) -> int:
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
    """Return an integer that orders as the value does, with NaN highest and busy lowest."""
    bits = int(np.float64(value + 0.0).view(np.int64))
    magnitude = bits & _HIGHEST
    rank = -magnitude if value < 0 else magnitude
    return _LOWEST if busy else rank


_HIGHEST = np.iinfo(np.int64).max
_LOWEST = np.iinfo(np.int64).min
_rank: Callable[[float, float], int] = numba.njit(_as_rank, forceinline=True)
_search: Callable[..., int] = numba.njit(_best)
_best_free_channel: Callable[..., int] = numba.njit(_choose)
register_jitable(forceinline=True)(best_free_channel)
