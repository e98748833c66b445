"""Frequency planning from a network's traffic and its interference matrix."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import SitePlan

MAX_ROUNDS = 20
FIRST_ROUND_BLOCKING = 0.01
N_NEIGHBOURS = 256  # only so many of a station's worst interferers count, to bound the time
LEAST_LOAD_ERLANGS = 1e-6
# Interference drops calls too, and the usual limit on drops is a tenth of that on blocks.
INTERFERENCE_WEIGHT = 3.0


def plan_channels(
    plan: SitePlan, n_channels: int, *, spare: int = 0, one_each: bool = False
) -> NDArray[np.bool_]:
    """For each station, the channels that it owns.

    The stations take turns, until none changes. Each takes the channels on which it meets least
    interference, as many as lose the least traffic to a full cell and to interference together.
    `spare` channels of each station take no new calls.
    """
    load_erlangs = np.maximum(plan.load_erlangs, LEAST_LOAD_ERLANGS)
    conflict = INTERFERENCE_WEIGHT * (plan.interference + plan.interference.T)
    neighbours = [np.argsort(-row * load_erlangs)[:N_NEIGHBOURS].copy() for row in conflict]
    counts = np.arange(1, 2 if one_each else n_channels + 1)
    blocking = _erlang_b(load_erlangs, n_channels)[:, np.maximum(counts - spare, 0)]
    occupancy = np.zeros((len(load_erlangs), n_channels))  # Erlangs on each channel
    hardest_first = np.argsort(-load_erlangs * (conflict @ load_erlangs), kind="stable")
    for turn in range(MAX_ROUNDS):
        before = occupancy.copy()
        # The first to choose would otherwise take the whole band, and leave no quiet channel.
        full = np.maximum(blocking, FIRST_ROUND_BLOCKING) if turn == 0 else blocking
        for station in hardest_first:
            near = neighbours[station]
            risk = conflict[station, near] @ occupancy[near]
            quietest = risk.argsort(kind="stable")
            loss = full[station] + risk[quietest[: len(counts)]].cumsum() / counts
            count = counts[loss.argmin()]
            occupancy[station] = 0
            occupancy[station, quietest[:count]] = load_erlangs[station] / count
        if np.array_equal(occupancy, before):
            break
    return occupancy > 0


def estimate_loss(plan: SitePlan, owned: NDArray[np.bool_], spare: int = 0) -> float:
    """The Erlangs that an allocation should lose to full cells and, weighted, to interference."""
    load_erlangs, counts = plan.load_erlangs, owned.sum(axis=1)
    blocking = _erlang_b(load_erlangs, owned.shape[1])
    full = blocking[np.arange(len(counts)), np.maximum(counts - spare, 0)]
    occupancy = owned * (load_erlangs * (1 - full) / counts)[:, None]
    spoiled = occupancy * np.minimum(plan.interference.T @ occupancy.astype(np.float32), 1)
    return float(load_erlangs @ full + INTERFERENCE_WEIGHT * spoiled.sum())


def _erlang_b(load_erlangs: NDArray[np.float64], n_channels: int) -> NDArray[np.float64]:
    """For each load, the share of calls that find 0, 1, ... `n_channels` channels all busy."""
    blocking = np.ones((len(load_erlangs), n_channels + 1))
    for count in range(1, n_channels + 1):
        overflow = load_erlangs * blocking[:, count - 1]
        blocking[:, count] = overflow / (count + overflow)
    return blocking
