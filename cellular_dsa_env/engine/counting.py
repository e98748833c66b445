"""Counting and logging what happens to calls."""

from typing import Any

import numpy as np

from cellular_dsa_env.engine.radio import decibels
from cellular_dsa_env.engine.world import NONE, Event, World
from cellular_dsa_env.jit.compiling import entry_point, inlined

HISTOGRAM_STEP_DB = 0.5
HISTOGRAM_REACH_DB = 100.0  # on either side of 0; a level beyond it counts at the end
_REACH_DB = np.float32(HISTOGRAM_REACH_DB)


@inlined
def count_event(world: World, event: int, call: Any, station: int, channel: int) -> None:
    """Enter an event at `station`, unless the call arrived during the warm-up."""
    if not call.counted:
        return
    if event == Event.FINISHED.value:
        world.finished += 1
    else:
        column = event
        if Event.LOW_SINR.value <= event <= Event.REFUSED.value and not world.waiting_in_reach:
            column = Event.OUT_OF_REACH.value
        world.timeline_counts[time_bin(world), column] += 1
        world.user_counts[call.user, column] += 1
        if station != NONE:
            world.station_counts[station, column] += 1
    if world.log.size:
        entry = world.log[world.n_logged]
        world.n_logged += 1
        entry.time_s = world.now_s
        entry.event = event
        entry.call = call.number
        entry.user = call.user
        entry.station = station
        entry.channel = channel
        entry.sinr = world.tried_signal / (1.0 + world.tried_interference)
        varies = world.full_power_mw.size and station != NONE
        entry.power_mw = world.full_power_mw[station] * call.power if varies else np.nan


@inlined
def count_attempt(world: World, call: Any, station: int) -> None:
    """Note the SINR and the power with which a free channel was tried."""
    if call.counted:
        samples, sample = world.samples, world.n_samples
        samples[0, sample] = world.tried_signal / (1.0 + world.tried_interference)
        if world.full_power_mw.size:
            samples[1, sample] = world.full_power_mw[station] * call.power
        world.n_samples += 1
        if world.n_samples == samples.shape[1]:
            bin_samples(world)


@entry_point
def bin_samples(world: World) -> None:
    """Move the samples into the histograms. One by one, that would cost a tenth of a run."""
    for row in range(2 if world.full_power_mw.size else 1):
        samples, histogram = world.samples[row, : world.n_samples], world.histograms[row]
        for sample in range(samples.size):
            level_db = min(max(decibels(samples[sample]), -_REACH_DB), _REACH_DB)
            samples[sample] = (level_db + _REACH_DB) * np.float32(1 / HISTOGRAM_STEP_DB)
        for place in samples:
            histogram[np.uint32(place + np.float32(0.5))] += 1
    world.n_samples = 0


@inlined
def count_for_file(world: World, index: int, station: int, column: int, amount: float) -> None:
    """Add to one of the sums over files, unless the file arrived during the warm-up."""
    call, files = world.connections[index], world.files
    if call.counted:
        files.timeline_sums[time_bin(world), column] += amount
        files.user_sums[call.user, column] += amount
        if station != NONE:
            files.station_sums[station, column] += amount


@inlined
def time_bin(world: World) -> int:
    """The row of the timeline that the present falls in."""
    elapsed_bins = int((world.now_s - world.timeline_start_s) / world.timeline_bin_s)
    return min(elapsed_bins, len(world.timeline_counts) - 1)
