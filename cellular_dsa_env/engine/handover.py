"""Why a call in progress changes station: it moves, or its station fails."""

import numpy as np

from cellular_dsa_env.engine.lifecycle import drop, drop_doomed, request_channel
from cellular_dsa_env.engine.radio import interference_at, join_channel, leave_channel
from cellular_dsa_env.engine.timers import set_timer
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.generation.timetable import Fate
from cellular_dsa_env.jit.compiling import outlined


@outlined
def move(world: World, index: int) -> None:
    """A call reaches the end of its leg. It asks a better station for a channel, or stays."""
    call = world.calls[index]
    leave_channel(world, index)
    call.position = world.leg_end_user[call.leg]
    call.leg = world.leg_next[call.leg]
    call.move_s = np.inf if call.leg == NONE else call.move_s + world.leg_duration_s[call.leg]
    set_timer(world, index, min(call.end_s, call.move_s))

    call.signal = world.snr[call.position, call.station]
    best = world.serving_station[call.position]
    if best != NONE and world.snr[call.position, best] > call.signal * world.hysteresis:
        request_channel(world, index, best, True)
        return
    call.interference = interference_at(world, call.station, call.channel)
    if join_channel(world, index):
        drop_doomed(world, call.channel)


@outlined
def evict_oldest(world: World) -> None:
    """Hand over or drop the oldest call at a station in an outage. The others wait their turn."""
    calls = world.calls
    oldest = NONE
    for index in range(world.records_used):
        station = calls[index].station
        stranded = station != NONE and world.fate[station] != Fate.FINISH.value
        if stranded and (oldest == NONE or calls[index].number < calls[oldest].number):
            oldest = index
    if oldest == NONE:
        world.evicting = False
        return

    call = calls[oldest]
    leave_channel(world, oldest)
    best = world.serving_station[call.position]
    if world.fate[call.station] == Fate.HAND_OVER.value and best != NONE:
        request_channel(world, oldest, best, True)
    else:
        call.channel = NONE
        drop(world, oldest)
