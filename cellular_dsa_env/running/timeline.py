"""Counts over time, in a fixed number of bins however long the run."""

import math

import numpy as np

from cellular_dsa_env.arrays import Ints
from cellular_dsa_env.engine.world import N_TALLIES, World
from cellular_dsa_env.running.plan import HOUR_S, MAX_TIMELINE_BINS, Plan

DEFAULT_BINS = 1024  # of an hour each; a longer run gets wider ones


def open_timeline(world: World, plan: Plan, end_s: float) -> None:
    """The timeline starts when the warm-up ends."""
    world.timeline_start_s = plan.warmup_hours * HOUR_S
    world.timeline_bin_s = (plan.bin_hours or 1.0) * HOUR_S
    most = MAX_TIMELINE_BINS if plan.bin_hours else DEFAULT_BINS
    wanted = (end_s - world.timeline_start_s) / world.timeline_bin_s
    world.timeline_counts = np.zeros((int(min(most, wanted + 2)), N_TALLIES), np.int64)


def timeline_end_s(world: World) -> float:
    """When the last bin ends."""
    return world.timeline_start_s + world.timeline_bin_s * len(world.timeline_counts)


def widen_timeline(world: World) -> None:
    """Merge the bins in pairs, which frees half of them."""
    counts = world.timeline_counts
    half = len(counts) // 2
    counts[:half], counts[half:] = counts.reshape(half, 2, -1).sum(axis=1), 0
    world.timeline_bin_s *= 2


def read_timeline(world: World) -> tuple[np.typing.NDArray[np.float64], Ints]:
    """The edges in hours of the bins that have begun, and a copy of their counts."""
    start_s, bin_s = world.timeline_start_s, world.timeline_bin_s
    if not world.counting:
        return np.array([start_s / HOUR_S]), world.timeline_counts[:0].copy()
    n_bins = max(1, math.ceil((world.now_s - start_s) / bin_s - 1e-9))
    counts = world.timeline_counts[:n_bins].copy()
    counts[-1] += world.timeline_counts[n_bins : n_bins + 1].sum(axis=0)  # at the last instant
    edges_s = np.append(start_s + bin_s * np.arange(n_bins), world.now_s)
    return edges_s / HOUR_S, counts
