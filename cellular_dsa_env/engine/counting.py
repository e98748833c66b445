"""Counting and logging what happens to calls."""

from typing import Any

from cellular_dsa_env.engine.world import NONE, Event, World
from cellular_dsa_env.jit.compiling import inlined

LOG_FLUSH_ENTRIES = 16_384


@inlined
def count_event(world: World, event: int, call: Any, station: int, channel: int) -> None:
    """Enter an event at `station`, unless the call arrived during the warm-up."""
    if not call.counted:
        return
    if event == Event.FINISHED.value:
        world.finished += 1
    else:
        world.timeline_counts[time_bin(world), event] += 1
        world.user_counts[call.user, event] += 1
        if station != NONE:
            world.station_counts[station, event] += 1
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


@inlined
def time_bin(world: World) -> int:
    """The row of the timeline that the present falls in."""
    elapsed_bins = int((world.now_s - world.timeline_start_s) / world.timeline_bin_s)
    return min(elapsed_bins, len(world.timeline_counts) - 1)
