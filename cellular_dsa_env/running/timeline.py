"""Counts over time, in a fixed number of bins however long the run."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.engine.extensions import N_FILE_SUMS
from cellular_dsa_env.engine.world import N_TALLIES, World
from cellular_dsa_env.results.tally import FileTally, Tally
from cellular_dsa_env.results.throughput import mean_and_p5, user_throughputs_mbps
from cellular_dsa_env.running.plan import HOUR_S, MAX_TIMELINE_BINS, Plan

DEFAULT_BINS = 1024  # a longer run gets wider ones
FILE_BIN_S = 60.0  # calls get an hour


class Timeline:
    """It starts when the warm-up ends. The engine counts into its bins.

    Users' throughputs cannot be summed there, so with files the loop pauses after every bin.
    """

    def __init__(self, world: World, plan: Plan, end_s: float) -> None:
        self._world = world
        world.timeline_start_s = plan.warmup_hours * HOUR_S
        span_s, bin_s = end_s - world.timeline_start_s, FILE_BIN_S if world.has_files else HOUR_S
        while world.has_files and DEFAULT_BINS * bin_s < span_s < math.inf:
            bin_s *= 2
        world.timeline_bin_s = plan.bin_hours * HOUR_S if plan.bin_hours else bin_s
        most = MAX_TIMELINE_BINS if plan.bin_hours else DEFAULT_BINS
        n_bins = int(min(most, span_s / world.timeline_bin_s + 2))
        world.timeline_counts = np.zeros((n_bins, N_TALLIES), np.int64)
        self._throughputs: list[Any] = []  # of each bin that is over
        if world.has_files:
            world.files.timeline_sums = np.zeros((n_bins, N_FILE_SUMS))
            self._earlier_sums = world.files.user_sums.copy()

    @property
    def next_s(self) -> float:
        """When `update` next has something to do."""
        world = self._world
        n_bins = len(self._throughputs) + 1 if world.has_files else len(world.timeline_counts)
        return world.timeline_start_s + world.counting * world.timeline_bin_s * n_bins

    def update(self) -> None:
        """End a bin of files if that is due. Merge the bins in pairs once all are used."""
        world = self._world
        if world.now_s < self.next_s:
            return
        if world.has_files:
            self._throughputs.append(self._latest_throughputs())
            self._earlier_sums = world.files.user_sums.copy()
            if len(self._throughputs) < len(world.timeline_counts):
                return
            self._throughputs = _pair_means(np.array(self._throughputs))
            _merge_pairs(world.files.timeline_sums)
        _merge_pairs(world.timeline_counts)
        world.timeline_bin_s *= 2

    def read(self) -> tuple[Floats, Tally, Floats]:
        """The edges in hours of the bins that have begun, their counts, and their throughputs."""
        world = self._world
        start_s, bin_s = world.timeline_start_s, world.timeline_bin_s
        n_bins = world.counting * max(1, math.ceil((world.now_s - start_s) / bin_s - 1e-9))
        edges_s = np.append(start_s + bin_s * np.arange(n_bins), max(world.now_s, start_s))
        counts = _first_bins(world.timeline_counts, n_bins)
        if not world.has_files:
            return edges_s / HOUR_S, Tally(counts), np.empty((0, 2))
        tally = FileTally(counts, _first_bins(world.files.timeline_sums, n_bins))
        throughputs = np.array([*self._throughputs, self._latest_throughputs()])
        return edges_s / HOUR_S, tally, throughputs[:n_bins]

    def _latest_throughputs(self) -> tuple[float, float]:
        files = self._world.files
        return mean_and_p5(
            user_throughputs_mbps(files.user_sums - self._earlier_sums, files.size_mbit)
        )


def _pair_means(bins: Floats) -> list[Floats]:
    """Average the bins in pairs. One in which no file ended is NaN, and is left out."""
    first, second = bins[0::2], bins[1::2]
    return list((np.fmin(first, second) + np.fmax(first, second)) / 2)


def _merge_pairs(bins: NDArray[Any]) -> None:
    half = len(bins) // 2
    bins[:half], bins[half:] = bins.reshape(half, 2, -1).sum(axis=1), 0


def _first_bins(bins: NDArray[Any], count: int) -> NDArray[Any]:
    first = bins[:count].copy()
    first[-1:] += bins[count : count + 1].sum(axis=0)  # what happened at the very last instant
    return first
